//! `landfall init`: what it prints is applied, and takes the next release.

use anyhow::Result;
use landfall_e2e::{Scenario, documents};
use serde_json::{Value, json};

use crate::{assert_says, parameters};

crate::tests![
    init_and_apply,
    init_for_plain_manifests,
    init_with_an_override_file,
    init_for_shared_keys,
    init_for_a_child_with_sources,
];

/// Applies what `init` prints, and makes it scan each second.
async fn apply_init(s: &Scenario) -> Result<String> {
    let (code, policy, errors) = s.landfall(&["init", &s.name]).await?;
    assert_eq!((code, errors.as_str()), (0, ""));
    let (_, as_json, _) = s.landfall(&["init", &s.name, "-o", "json"]).await?;
    assert_eq!(documents(&policy)?, [serde_json::from_str::<Value>(&as_json)?]);
    s.apply(&policy).await?;
    s.patch_policy("spec: {interval: 1s}").await?;
    Ok(policy)
}

async fn init_and_apply(s: Scenario) -> Result<()> {
    let fixed = "{apiVersion: run.example.com/v1, kind: RunService, metadata: {name: a}, spec: {image: '${IMAGES}/fixed:3.0.0'}}";
    s.commit(&[("chart/templates/fixed.yaml", fixed)]).await?;
    s.create_application("sources: [{path: chart}, {path: kustomize}]").await?;
    s.until_deployed().await?;
    for (image, tag) in [("api", "1.0.1"), ("api", "1.1.0"), ("web", "1.0.2")] {
        s.push(image, tag).await?;
    }
    let policy = apply_init(&s).await?;
    assert_says(
        &policy,
        &[
            "# Now 1.0.0 in Deployment api. It takes new patches of 1.0.",
            "Left out: no value of chart",
            "# - alias: fixed",
        ],
    );
    s.until("{applied: 2/2, images: [{alias: api, live: [1.0.1], discovered: null}, {alias: web, live: [1.0.2]}]}").await?;

    let (code, _, errors) = s.landfall(&["init", "no-such-application"]).await?;
    assert_eq!(code, 1);
    assert_says(
        &errors,
        &["there is no Application no-such-application in namespace argocd", "some that are there"],
    );
    Ok(())
}

async fn init_with_an_override_file(s: Scenario) -> Result<()> {
    s.commit(&[("kustomize/.argocd-source.yaml", "kustomize: {images: ['${IMAGES}/web:1.0.0']}")]).await?;
    s.create_application("source: {path: kustomize}").await?;
    s.until_deployed().await?;
    assert_says(&apply_init(&s).await?, &["an override file there replaces", "target: OverrideFile"]);
    Ok(())
}

async fn init_for_plain_manifests(s: Scenario) -> Result<()> {
    // Case 87
    let service = "apiVersion: run.example.com/v1\nkind: RunService\nmetadata: {name: a}\nspec:\n  imageName: ${IMAGES}/db:1.0.0\n  \
                   proxyImage: ${IMAGES}/proxy:1.0.0\n  image: {repository: '${IMAGES}/job', tag: 1.0.0}\n";
    let web = include_str!("../../fixtures/repository/kustomize/web.yaml");
    s.commit(&[("plain/web.yaml", web), ("plain/service.yaml", service)]).await?;
    s.create_application("source: {path: plain}").await?;
    s.until_deployed().await?;
    for image in ["web", "db", "proxy", "job"] {
        s.push(image, "1.0.1").await?;
    }
    assert_says(&apply_init(&s).await?, &["target: Manifest"]);
    s.until("{applied: 4/4, history: [{}, {}, {}, {}]}").await?;
    assert_eq!(
        s.repository().file("main", "plain/service.yaml").await?,
        s.expand(service).replace("1.0.0", "1.0.1")
    );

    let plugin = s.sibling("plugin");
    s.create_observed(
        &plugin.name,
        "source: {path: plugin}",
        &json!({ "sourceType": "Plugin", "summary": { "images": ["tool:1.0.0"] } }),
    )
    .await?;
    let (code, policy, errors) = s.landfall(&["init", &plugin.name]).await?;
    assert_eq!((code, policy.as_str()), (1, ""));
    assert_says(&errors, &["a plugin renders this source", "tool is left out"]);
    Ok(())
}

/// Cases 83 to 85 and 89: one key with a suffix for each service, one image behind two keys, and a moving tag.
async fn init_for_shared_keys(s: Scenario) -> Result<()> {
    let pod = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: all}
spec:
  selector: {matchLabels: {app: all}}
  template:
    metadata: {labels: {app: all}}
    spec:
      containers:
        {{- range list "proxy" "web-proxy" }}
        - {name: {{ . }}, image: "${IMAGES}/demo:v{{ $.Values.default.tag }}-{{ . }}"}
        {{- end }}
        - {name: mail, image: "${IMAGES}/mail:{{ .Values.default.tag }}"}
        - {name: a, image: "{{ .Values.first.image }}"}
        - {name: b, image: "{{ .Values.second.image }}"}
        - {name: db, image: "{{ .Values.db.image }}"}
"#;
    let shell = "{image: '${IMAGES}/shell:7.2.4-debian-12-r3'}";
    let values = format!(
        "{{default: {{tag: 2.0.0}}, first: {shell}, second: {shell}, db: {{image: 'mongo:latest'}}}}"
    );
    let chart = "{apiVersion: v2, name: all, version: 1.0.0}";
    s.commit(&[("all/Chart.yaml", chart), ("all/values.yaml", &values), ("all/templates/pod.yaml", pod)])
        .await?;
    s.create_application("source: {path: all}").await?;
    s.until_deployed().await?;
    for (image, tag) in [
        ("demo", "v2.0.1-proxy"),
        ("demo", "v2.0.1-web-proxy"),
        ("mail", "2.0.1"),
        ("shell", "7.2.4-debian-12-r4"),
    ] {
        s.push(image, tag).await?;
    }
    let policy = apply_init(&s).await?;
    assert_says(
        &policy,
        &["alias: demo-web-proxy", "a third party moves the tag latest", "# - alias: mongo"],
    );
    assert_eq!(
        [policy.matches("group: demo-proxy").count(), policy.matches("group: shell-first").count()],
        [3, 2]
    );
    s.until("{reason: Running, applied: 5/5, history: [{}, {}, {}, {}, {}]}").await?;
    let shell = s.expand("${IMAGES}/shell:7.2.4-debian-12-r4");
    assert_eq!(
        parameters(&s).await?,
        json!({ "default.tag": "2.0.1", "first.image": shell, "second.image": shell })
    );
    Ok(())
}

/// Case 89
async fn init_for_a_child_with_sources(s: Scenario) -> Result<()> {
    let child = s.sibling("child");
    let manifest = s.application_manifest(&child.name, "sources: [{path: chart}, {path: kustomize}]")?;
    s.commit(&[("apps/child.yaml", &manifest.to_string())]).await?;
    s.create_application("source: {path: apps}").await?;
    child.until_deployed().await?;
    s.push("api", "1.0.1").await?;
    s.push("web", "1.0.0").await?;
    assert_says(&apply_init(&child).await?, &["its parent would wipe a patch", "target: OverrideFile"]);
    child.until("{applied: 2/2, warnings: null, images: [{live: [1.0.1]}, {}]}").await?;
    assert_eq!(child.patches().len(), 0);
    Ok(())
}
