//! A chart's version in each of its places.

use anyhow::{Context, Result};
use landfall_e2e::{Renderer, Scenario, eventually};
use serde_json::json;

use crate::approval::approvals;
use crate::chart_steps::*;
use crate::pull_requests::{merge, requests};
use crate::{assert_says, parameters};

crate::tests![
    packaged_beside_its_image,
    oci_chart,
    oci_artifact,
    in_a_parents_manifest,
    dependency_with_a_lock,
    helm_charts_entry
];

async fn packaged_beside_its_image(s: Scenario) -> Result<()> {
    let url = publish(&s, "1.0.0", &[]).await?;
    s.push("api", "1.0.0").await?;
    s.create_application(&format!("source: {{{}}}", source(&s, &url, "1.x"))).await?;
    s.until_deployed().await?;
    s.policy("{charts: [{alias: shop, select: {limit: Minor}}], images: [{alias: api, repository: '${IMAGES}/api'}]}").await?;
    until_chart(&s, "InvalidSpec", "put the version that runs there, 1.0.0").await?;
    s.patch_application("spec: {source: {targetRevision: 1.0.0}}").await?;
    until_landed(&s, "1.0.0").await?;
    s.push("api", "1.1.0").await?;
    s.until("{applied: 2/2, images: [{alias: api, live: [1.1.0]}]}").await?;

    for version in ["2.0.0", "1.2.0-rc.1"] {
        publish(&s, version, &[]).await?;
    }
    let arguments = ["wait", &s.name, "--chart=shop=1.1.0+build.7"];
    let newer = [("values.yaml", "{image: {tag: 1.2.0}, color: red}")];
    let ((code, text, _), _) =
        tokio::try_join!(s.landfall(&arguments), publish(&s, "1.1.0+build.7", &newer))?;
    assert!(code == 0 && text.contains("1.1.0+build.7 is deployed"), "{text}");
    let status = until_landed(&s, "1.1.0+build.7").await?;
    assert_eq!(s.application().await?["spec"]["source"]["targetRevision"], "1.1.0+build.7");
    assert_eq!(parameters(&s).await?, json!({ "image.tag": "1.1.0" }));
    assert_eq!(status["warnings"][0]["reason"], "BehindChart");
    assert_says(&status["warnings"].to_string(), &["/api 1.1.0 in place of 1.2.0"]);
    s.until("{applied: 2/2, reason: Running, history: [{alias: api}, {alias: shop, from: 1.0.0}]}").await?;
    let (code, text, _) = s.landfall(&["explain", &s.name]).await?;
    assert!(code == 0 && text.contains(&format!("/helm/{}, every 1s", s.name)), "{text}");

    let moved = "{apiVersion: v1, kind: Pod, metadata: {name: api}, spec: {containers: [{name: a, image: '${IMAGES}/api:1.3.0'}]}}";
    publish(&s, "1.3.0", &[("templates/all.yaml", moved)]).await?;
    until_chart(&s, "NoEffect", "the Helm key image.tag would stop working").await?;
    assert_eq!(s.patches().len(), 2);
    Ok(())
}

/// It is private, and the second of two sources. Only a webhook can bring the next version.
async fn oci_chart(s: Scenario) -> Result<()> {
    let publish = async |version| s.lab.gitea.publish_chart(&write_chart(&s, &[])?, version, "private").await;
    publish("1.0.0").await?;
    let url = format!("{}/private/charts", s.lab.gitea.address);
    register(
        &s,
        "oci",
        json!({ "type": "helm", "url": url, "enableOCI": "true", "insecureOCIForceHttp": "true" }),
    )
    .await?;
    s.repository().commit(&[("own.yaml".into(), "color: blue".into())]).await?;
    let chart = format!("{{{}, helm: {{valueFiles: [$values/own.yaml]}}}}", source(&s, &url, "1.0.0"));
    s.create_application(&format!("sources: [{{ref: values}}, {chart}]")).await?;
    s.until_deployed().await?;
    s.policy(&format!("{{interval: 1h, {CHART}}}")).await?;
    until_landed(&s, "1.0.0").await?;
    publish("1.1.0+b").await?;
    assert_eq!(s.lab.operator.hint(&s.lab.certificates.client()?, &format!("{url}/{}", s.name)).await?, 1);
    until_landed(&s, "1.1.0+b").await?;
    assert_eq!(s.application().await?["spec"]["sources"][1]["targetRevision"], "1.1.0+b");
    Ok(())
}

async fn oci_artifact(s: Scenario) -> Result<()> {
    publish(&s, "1.0.0", &[]).await?;
    let url = format!("oci://{}/shop/charts/{}", s.lab.gitea.address, s.name);
    register(&s, "oci", json!({ "type": "oci", "url": url, "insecureOCIForceHttp": "true" })).await?;
    s.create_application(&format!("source: {{repoURL: '{url}', path: ., targetRevision: 1.0.0}}")).await?;
    s.until_deployed().await?;
    s.policy("charts: [{alias: shop, select: {minAge: 1h}}]").await?;
    publish(&s, "1.1.0", &[]).await?;
    until_chart(&s, "TooYoung", "1.1.0 was built at").await?;
    s.policy(CHART).await?;
    until_landed(&s, "1.1.0").await.map(drop)
}

/// With the policy that `init` prints, and a pull request.
async fn in_a_parents_manifest(s: Scenario) -> Result<()> {
    let child = s.child("child").await?;
    let url = publish(&child, "1.0.0", &[]).await?;
    let spec =
        format!("source: {{{}, helm: {{valuesObject: {{color: blue}}}}}}", source(&child, &url, "1.0.0"));
    let manifest = format!("# the child\n{:#}\n", child.application_manifest(&child.name, &spec)?);
    s.repository().commit(&[("apps/child.yaml".into(), manifest.clone())]).await?;
    s.create_application("source: {path: apps}").await?;
    child.until_deployed().await?;
    let (_, printed, errors) = s.landfall(&["init", &child.name]).await?;
    assert_says(
        &(printed.clone() + &errors),
        &["target: ApplicationManifest", "Left out: it comes with the chart"],
    );
    let mut policy = s.yaml(&printed)?;
    assert_eq!(policy["spec"]["images"], json!(null));
    json_patch::merge(&mut policy["spec"], &s.yaml("{interval: 1s, writeBack: {git: {pullRequest: {}}}}")?);
    s.apply(&policy.to_string()).await?;
    until_landed(&child, "1.0.0").await?;

    let files = [
        ("values.yaml", "{image: {tag: 1.1.0}}"),
        (
            "templates/all.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {version: '{{ .Chart.Version }}'}}",
        ),
    ];
    publish(&child, "1.1.0", &files).await?;
    child.until("{reason: AwaitingMerge, warnings: [{reason: ValuesIgnored}]}").await?;
    assert_says(
        requests(&s).await?[0]["body"].as_str().unwrap(),
        &["`Removed: Deployment api`", "`Changed: ConfigMap chart`", "no longer reads these values: color;"],
    );
    merge(&s, 1, "squash").await?;
    until_landed(&child, "1.1.0").await?;
    assert_eq!(
        s.repository().file("main", "apps/child.yaml").await?.trim(),
        manifest.replace("1.0.0", "1.1.0").trim()
    );
    assert!(child.patches().is_empty());

    // A request for a destructive version lasts as long as its approval.
    publish(&child, "1.2.0", &[CLAIM]).await?;
    child.until("charts: [{proposedWrite: {to: 1.2.0}, reason: AwaitingMerge}]").await?;
    merge(&s, 2, "merge").await?;
    until_landed(&child, "1.2.0").await?;
    publish(&child, "1.3.0", &[]).await?;
    until_chart(&child, "DestructiveChange", "StatefulSet data").await?;
    s.landfall(&["approve", &child.name]).await?;
    child.until("reason: AwaitingMerge").await?;
    let approval = approvals(&child, 1).await?.remove(0);
    s.lab.cluster.kubectl(&["delete", "iua", approval["metadata"]["name"].as_str().unwrap()]).await?;
    let is_closed =
        || async { (requests(&s).await?[2]["state"] == "closed").then_some(()).context("it is open") };
    eventually("the request to be closed", is_closed).await
}

async fn dependency_with_a_lock(s: Scenario) -> Result<()> {
    let url = publish(&s, "1.0.0", &[]).await?;
    publish(&s.sibling("idle"), "1.0.0", &[]).await?;
    // Argo CD adds an `http://` repository only by the name in its Secret.
    register(&s, "by-name", json!({ "type": "helm", "url": url })).await?;
    let chart = s.expand(&format!(
        "apiVersion: v2\r\nname: own\r\nversion: 1.0.0\r\ndependencies:\r\n\
         - {{name: ${{NAME}}-idle, alias: idle, version: 1.0.0, repository: '@by-name', condition: idle.on, enabled: true, tags: [a&b]}}\r\n\
         - name: ${{NAME}}\r\n  version: '>=1.0.0 <2' # ours\r\n  repository: {url}\r\n  import-values: [{{parent: b, child: image}}]\r\n"
    ));
    let (helm, folder) = (Renderer::new(&s.lab.programs, "lock"), s.lab.programs.dir().join("lock"));
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("Chart.yaml"), chart.replace("@by-name", &url))?;
    helm.build_dependencies("helm", &folder).await?;
    let lock = std::fs::read_to_string(folder.join("Chart.lock"))?;
    let files =
        [("own/Chart.yaml", &*chart), ("own/Chart.lock", &lock), ("own/values.yaml", "idle: {'on': false}")];
    s.repository().commit(&files.map(|(path, content)| (path.into(), content.into()))).await?;
    s.create_application("source: {path: own}").await?;
    s.until_deployed().await?;
    s.policy(CHART).await?;
    until_chart(&s, "TargetAmbiguous", &s.expand("dependency to one of: idle, ${NAME}")).await?;
    s.policy("charts: [{alias: shop, dependency: '${NAME}'}]").await?;
    until_chart(&s, "InvalidSpec", "set writeBack.method to Git").await?;
    s.patch_policy("spec: {writeBack: {method: Git}}").await?;

    for (version, written) in [("1.1.0", ">=1.0.0 <2"), ("2.0.0", "2.0.0")] {
        publish(&s, version, &[]).await?;
        until_landed(&s, version).await?;
        let expected = chart.replace(">=1.0.0 <2", written);
        assert_eq!(s.repository().file("main", "own/Chart.yaml").await?.trim(), expected.trim());
        std::fs::write(folder.join("Chart.yaml"), expected)?;
        std::fs::write(folder.join("Chart.lock"), s.repository().file("main", "own/Chart.lock").await?)?;
        for program in ["helm3", "helm"] {
            std::fs::remove_dir_all(folder.join("charts"))?;
            helm.build_dependencies(program, &folder).await?;
            assert!(folder.join(format!("charts/{}-{version}.tgz", s.name)).exists());
        }
    }
    assert_eq!(s.repository().updates("main").await?.len(), 2);

    let copy = s.expand("{apiVersion: v2, name: ${NAME}, version: 2.0.0}");
    s.patch_application("spec: {syncPolicy: null}").await?;
    s.repository().commit(&[(s.expand("own/charts/${NAME}/Chart.yaml"), copy)]).await?;
    until_chart(&s, "NoEffect", "would go on being used").await.map(drop)
}

async fn helm_charts_entry(s: Scenario) -> Result<()> {
    let url = publish(&s, "1.0.0", &[]).await?;
    let base = s.expand(&format!(
        "helmCharts:\n- name: ${{NAME}}\n  repo: {url}\n  version: 1.0.0 # ours\n  valuesInline: {{old: b}}\n"
    ));
    let files = [
        ("base/kustomization.yaml".into(), base.clone()),
        ("prod/kustomization.yaml".into(), "resources: [../base]".into()),
    ];
    s.repository().commit(&files).await?;
    s.create_application("source: {path: prod}").await?;
    s.until_deployed().await?;
    s.policy(&format!("{{writeBack: {{method: Git}}, {CHART}}}")).await?;
    until_landed(&s, "1.0.0").await?;
    publish(&s, "1.1.0", &[("values.yaml", "{image: {tag: 1.0.0}, old: a}")]).await?;
    assert_eq!(until_landed(&s, "1.1.0").await?["warnings"], json!(null));
    publish(&s, "1.2.0", &[]).await?;
    assert_says(
        &until_landed(&s, "1.2.0").await?["warnings"].to_string(),
        &["no longer reads these values: old;"],
    );
    assert_eq!(
        s.repository().file("main", "base/kustomization.yaml").await?.trim(),
        base.replace("1.0.0", "1.2.0").trim()
    );

    // Another environment on the same base.
    let other = s.child("other").await?;
    other.create_application(&s.expand("source: {repoURL: '${GIT}', path: base}")).await?;
    other.until_deployed().await?;
    publish(&s, "1.3.0", &[]).await?;
    s.until("warnings: [{reason: SharedFile}]").await?;
    until_landed(&s, "1.3.0").await?;

    // A person commits a version where Argo CD renders no change.
    s.patch_application("metadata: {annotations: {argocd.argoproj.io/manifest-generate-paths: .}}").await?;
    s.repository().commit(&[("base/kustomization.yaml".into(), base)]).await?;
    s.refresh().await?;
    s.until("charts: [{desired: 1.0.0, applied: Unknown, live: [1.3.0]}]").await.map(drop)
}
