//! What the tests of charts do and assert. Each test's chart has the test's name.

use anyhow::{Result, ensure};
use landfall_e2e::{NAMESPACE, PASSWORD, Scenario, USER, eventually};
use serde_json::{Value, json};

pub const CHART: &str = "charts: [{alias: shop}]";

pub const CLAIM: (&str, &str) = (
    "templates/data.yaml",
    "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: data}, spec: {replicas: 0, serviceName: data,
  selector: {matchLabels: {app: data}}, template: {metadata: {labels: {app: data}}, spec: {containers: [{name: a, image: 'a:1'}]}}}}",
);

const DEPLOYMENT: &str = r#"{apiVersion: apps/v1, kind: Deployment, metadata: {name: api}, spec: {selector: {matchLabels: {app: api}},
  template: {metadata: {labels: {app: api}}, spec: {containers: [{name: api, image: "${IMAGES}/api:{{ .Values.image.tag }}"}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {version: "{{ .Chart.Version }}", color: "{{ .Values.color }}"}}"#;

/// Writes the chart with these files added or replaced, and returns its folder.
pub fn write_chart(s: &Scenario, files: &[(&str, &str)]) -> Result<String> {
    let folder = format!("{}-source", s.name);
    let root = s.lab.programs.dir().join(&folder);
    std::fs::remove_dir_all(&root).ok();
    std::fs::create_dir_all(root.join("templates"))?;
    let usual = [
        ("Chart.yaml", "{apiVersion: v2, name: ${NAME}, version: 0.0.0}"),
        ("values.yaml", "{image: {tag: 1.0.0}, color: red}"),
        ("templates/all.yaml", DEPLOYMENT),
    ];
    for (path, content) in usual.iter().chain(files) {
        std::fs::write(root.join(path), s.expand(content))?;
    }
    Ok(folder)
}

/// Into the organisation `shop`. Returns its Helm repository.
pub async fn publish(s: &Scenario, version: &str, files: &[(&str, &str)]) -> Result<String> {
    s.lab.gitea.publish_chart(&write_chart(s, files)?, version, "shop").await
}

pub fn source(s: &Scenario, url: &str, version: &str) -> String {
    format!("repoURL: '{url}', chart: {}, targetRevision: '{version}'", s.name)
}

/// One of Argo CD's repository Secrets, with the lab's login.
pub async fn register(s: &Scenario, name: &str, mut data: Value) -> Result<()> {
    json_patch::merge(&mut data, &json!({ "name": name, "username": USER, "password": PASSWORD }));
    let labels = json!({ "argocd.argoproj.io/secret-type": "repository" });
    let metadata = json!({ "name": s.sibling(name).name, "namespace": NAMESPACE, "labels": labels });
    s.apply(
        &json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data })
            .to_string(),
    )
    .await
}

/// Waits until the status says that the version has landed, and checks that the cluster has it.
pub async fn until_landed(s: &Scenario, version: &str) -> Result<Value> {
    let tag = version.replace('+', "_");
    let status =
        s.until(&format!("charts: [{{applied: 'True', desired: '{tag}', live: ['{tag}']}}]")).await?;
    assert_eq!(
        s.lab.cluster.api("v1", "ConfigMap", &s.name).get("chart").await?.data["data"]["version"],
        version
    );
    Ok(status)
}

/// Waits until the chart has this reason, with `part` in its message.
pub async fn until_chart(s: &Scenario, reason: &str, part: &str) -> Result<Value> {
    let is_said = || async {
        let status = s.status().await?;
        let chart = &status["charts"][0];
        ensure!(
            chart["reason"] == reason && chart["message"].as_str().unwrap().contains(part),
            "it is {status}"
        );
        Ok(status)
    };
    eventually(&format!("the chart of {} to be {reason}, and say {part:?}", s.name), is_said).await
}
