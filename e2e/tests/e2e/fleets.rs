//! Sets for Applications whose images differ: variables and `discover`.

use anyhow::Result;
use landfall_e2e::{NAMESPACE, Scenario};
use serde_json::json;

use crate::sets::{apply, sets, until, until_policies};
use crate::{HELM, assert_says, commit_containers};

crate::tests![each_prod_follows_its_staging, a_sidecar_beside_a_teams_policy];

/// The sets of staging come from `migrate`.
async fn each_prod_follows_its_staging(s: Scenario) -> Result<()> {
    s.commit(&[]).await?;
    let generator = |env: &str, annotations: serde_json::Value| {
        let parameters = "[{name: api.image.repository, value: '${IMAGES}/{{service}}'}]";
        let spec = format!(
            "{{source: {{path: chart, helm: {{parameters: {parameters}}}}}, destination: {{namespace: '${{NAME}}-{{{{service}}}}-{env}'}}}}"
        );
        let labels = json!({ "service": "{{service}}", "fleet": format!("{}-{env}", s.name) });
        let metadata = json!({ "name": format!("{}-{{{{service}}}}-{env}", s.name), "labels": labels, "annotations": annotations });
        let elements = json!([{ "service": "cart" }, { "service": "pay" }]);
        let template =
            json!({ "metadata": metadata, "spec": s.application_manifest(&s.name, &spec)?["spec"] });
        anyhow::Ok(json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
            "metadata": { "name": format!("{}-{env}", s.name), "namespace": NAMESPACE },
            "spec": { "generators": [{ "list": { "elements": elements } }], "template": template },
        }))
    };
    for service in ["cart", "pay"] {
        s.push(service, "1.0.0").await?;
        for env in ["staging", "prod"] {
            s.child(&format!("{service}-{env}")).await?;
        }
    }
    let old = |key: &str| format!("argocd-image-updater.argoproj.io/{key}");
    let annotations = json!({
        old("image-list"): s.expand("app=${IMAGES}/{{service}}:1.x"), old("write-back-method"): "git",
        old("app.helm.image-tag"): "api.image.tag", old("app.helm.image-name"): "api.image.repository",
    });
    let file = s
        .lab
        .programs
        .write(&format!("{}.json", s.name), s.expand(&generator("staging", annotations)?.to_string()))?;
    let (_, migrated, report) = s.landfall(&["migrate", "--filename", &file]).await?;
    assert_says(&migrated, &["kind: ImageUpdatePolicySet", "/${app.labels.service}"]);
    assert_says(&report, &[&s.expand("set ${NAME}-staging")]);
    let mut staging = s.yaml(&migrated)?;
    staging["spec"]["template"]["spec"]["interval"] = "1s".into();
    staging["spec"]["template"]["spec"]["writeBack"]["git"] = json!({ "copyEntries": true });
    s.apply(&staging.to_string()).await?;
    for env in ["staging", "prod"] {
        s.apply(&generator(env, json!({}))?.to_string()).await?;
    }
    let prod = |upstream: &str| {
        format!(
            "{{selector: {{matchLabels: {{fleet: '${{NAME}}-prod'}}}}, template: {{spec: {{
               promotion: {{from: [{{name: '${{NAME}}-{upstream}-staging'}}], soak: 1s}}, writeBack: {{method: Git, git: {{copyEntries: true}}}},
               images: [{{alias: app, repository: '${{IMAGES}}/${{app.labels.service}}', target: {{helm: {{tag: api.image.tag}}}}}}]}}}}}}"
        )
    };
    apply(&s, &prod("${app.label.service}")).await?;
    let status = until(&s, "{state: Blocked, reason: InvalidSpec}").await?;
    assert_says(status["message"].as_str().unwrap(), &["${app.label.service} is no variable"]);
    assert_eq!(s.landfall(&["wait", &s.name]).await?.0, 1);
    apply(&s, &prod("${app.labels.service}")).await?;
    until(&s, "{applied: 2/2, state: Applied}").await?;

    s.push("cart", "1.1.0").await?;
    s.sibling("cart-prod").until("{reason: Running, images: [{live: [1.1.0]}]}").await?;
    s.sibling("pay-prod").until("{reason: Running, images: [{live: [1.0.0]}]}").await?;
    s.push("pay", "1.1.0").await?;
    let (code, text, _) = s.landfall(&["wait", &s.name, "--image=app=1.1.0"]).await?;
    assert_eq!(code, 0);
    assert_says(&text, &[&s.expand("${NAME}-pay-prod app 1.1.0 has landed")]);
    until(&s, "state: Applied").await?;
    assert_eq!(s.landfall(&["explain", &s.name]).await?.0, 0);

    let mut stray = s.application_manifest("${NAME}-stray", HELM)?;
    stray["metadata"]["labels"] = json!({ "fleet": "${NAME}-prod" });
    stray["spec"]["syncPolicy"] = json!({});
    s.apply(&stray.to_string()).await?;
    until(&s, "{matched: 3, applied: 2/2, state: Held, reason: InvalidSpec}").await?;
    let (code, text, _) = s.landfall(&["explain", &s.expand("iups/${NAME}")]).await?;
    assert_eq!(code, 3);
    assert_says(
        &text,
        &[&s.expand("Skipped (InvalidSpec): ${NAME}-stray: it has no label service"), "✓ Upstream"],
    );
    for name in [s.name.clone(), s.sibling("staging").name] {
        sets(&s).delete(&name, &Default::default()).await?;
    }
    Ok(())
}

async fn a_sidecar_beside_a_teams_policy(s: Scenario) -> Result<()> {
    let app = s.child("app").await?;
    for image in ["api", "proxy", "agent"] {
        app.push(image, "1.0.0").await?;
    }
    commit_containers(&app, &["api", "proxy"], "1.0.0").await?;
    // It has no Pod until it is synced.
    app.create_application("{source: {path: kustomize}, syncPolicy: null}").await?;
    app.policy("images: [{alias: api, repository: '${IMAGES}/api'}]").await?;
    let discover = "[{repository: '${IMAGES}-app/*', select: {range: 1.x}}]";
    apply(
        &s,
        &format!(
            "{{namePatterns: ['${{NAME}}-*'], discover: {discover}, template: {{spec: {{images: null}}}}}}"
        ),
    )
    .await?;
    let suffix = format!("app-{}", s.name);
    until_policies(&s, &[&suffix]).await?;
    let platform = s.sibling(&suffix);
    platform.until("images: [{alias: proxy}]").await?;

    app.patch_application("{spec: {syncPolicy: {automated: {}}}}").await?;
    app.until_deployed().await?;
    tokio::try_join!(app.push("api", "1.1.0"), app.push("proxy", "1.2.0"))?;
    app.until("{reason: Running, images: [{live: [1.1.0]}]}").await?;
    platform.until("{reason: Running, images: [{alias: proxy, live: [1.2.0]}]}").await?;
    until(&s, "{matched: 1, state: Applied, skipped: null}").await?;

    commit_containers(&app, &["api", "agent"], "1.0.0").await?;
    app.refresh().await?;
    platform.until("images: [{alias: agent}]").await?;
    sets(&s).delete(&s.name, &Default::default()).await?;
    Ok(())
}
