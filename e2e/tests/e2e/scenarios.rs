//! The failures that landfall exists to end.

use anyhow::Result;
use landfall_e2e::{Image, Scenario};
use serde_json::json;

use crate::{API, HELM, MANY_NAMES, assert_says, commit_many_images, conditions, message, settled};

crate::tests![
    ignored_key,
    ignored_key_without_proof,
    no_rollout_without_auto_sync,
    no_rollout_when_shadowed,
    no_rollout_when_renamed,
    no_rollout_with_one_image_value,
    many_images,
    custom_resource,
    app_of_apps,
    failed_presync_job,
    image_that_only_a_hook_gets,
];

const WRONG_KEY: &str = "alias: api, repository: '${IMAGES}/api', target: {helm: {tag: image.tag}}";

async fn ignored_key(s: Scenario) -> Result<()> {
    s.push("api", "1.1.0").await?;
    s.deploy(HELM).await?;
    s.policy(&format!("images: [{{{WRONG_KEY}, pullSecretRef: {{name: regcerd}}}}]")).await?;
    let status = s.until("{state: Blocked, reason: CredentialsInvalid}").await?;
    assert_says(message(&status, "api"), &["Secret regcerd does not exist"]);

    s.policy(&format!("images: [{{{WRONG_KEY}}}]")).await?;
    let status =
        s.until("{state: Blocked, reason: NoEffect, images: [{latest: 1.1.0, desired: 1.0.0}]}").await?;
    let cause = "image.tag is not read by chart api-1.4.0; the tag of ${IMAGES}/api comes from api.image.tag. \
                 Set target to {helm: {tag: api.image.tag}}";
    assert_eq!(message(&status, "api"), s.expand(cause));
    assert_eq!(conditions(&status), ["False", "False", "False", "False"]);
    let before = (s.lab.operator.renders(&s.name), s.events_until("NoEffect").await?);
    s.scans("api", 3).await?;
    assert_eq!((s.lab.operator.renders(&s.name), s.events_until("NoEffect").await?), before);
    assert_eq!(s.patches().len(), 0);

    s.policy("images: [{alias: api, repository: '${IMAGES}/api'}]").await?;
    let status =
        s.until("{reason: Running, images: [{live: [1.1.0], target: {helm: {tag: api.image.tag}}}]}").await?;
    assert_eq!(conditions(&status), ["True", "False", "True", "False"]);
    s.until_running("api", &["${IMAGES}/api:1.1.0"]).await
}

async fn ignored_key_without_proof(s: Scenario) -> Result<()> {
    s.push("api", "1.1.0").await?;
    s.deploy(HELM).await?;
    s.policy("{preflight: Disabled, images: [{alias: api, repository: '${IMAGES}/api'}]}").await?;
    let status = s.until("{state: Blocked, reason: TargetUnknown, images: [{latest: 1.1.0}]}").await?;
    assert_says(message(&status, "api"), &["target.helm", "never guesses"]);

    s.policy(&format!("{{preflight: Disabled, images: [{{{WRONG_KEY}}}]}}")).await?;
    let status =
        s.until("{state: Stalled, reason: NoEffect, images: [{desired: 1.1.0, live: [1.0.0]}]}").await?;
    assert_says(message(&status, "api"), &["Helm key image.tag", "Pods run 1.0.0", "target.helm"]);
    assert_eq!(conditions(&status), ["True", "False", "False", "True"]);
    s.scans("api", 3).await?;
    assert_eq!((s.patches().len(), s.lab.operator.renders(&s.name).len()), (1, 0));
    assert!(!s.events_until("NoEffect").await?.contains(&"Running".into()));
    Ok(())
}

const PROD: &str = "select: {strategy: Digest, tag: prod}";

async fn no_rollout_without_auto_sync(s: Scenario) -> Result<()> {
    s.deploy("source: {path: kustomize}").await?;
    s.patch_application("{spec: {syncPolicy: {automated: {enabled: false}}}}").await?;
    s.push("web", "test").await?;
    s.policy(&format!("images: [{{alias: web, repository: '${{IMAGES}}/web', {PROD}}}]")).await?;
    s.until("{reason: NoMatchingTag, warnings: [{reason: AutoSyncOff}], images: [{discovered: {target: {kustomize: {name: '${IMAGES}/web'}}}}]}").await?;
    let digest = s.push("web", "prod").await?;

    let waiting = "{state: Pending, reason: AwaitingManualSync, warnings: [{reason: AutoSyncOff}]}";
    let status = s.until(waiting).await?;
    assert_eq!(status["images"][0]["desired"], format!("prod@{digest}"));
    assert_eq!(conditions(&status), ["True", "True", "False", "False"]);
    s.scans("web", 3).await?;
    let events = s.events_until("AwaitingManualSync").await?;
    // The scan and the search for the target may end in either order.
    let since: Vec<String> = events.into_iter().skip_while(|reason| reason != "NoMatchingTag").collect();
    assert_eq!(since, ["NoMatchingTag", "Proving", "AwaitingWrite", "AwaitingRefresh", "AwaitingManualSync"]);

    s.sync().await?;
    s.until("{reason: Running, warnings: [{reason: AutoSyncOff}]}").await?;
    s.until_running("web", &[&format!("${{IMAGES}}/web:prod@{digest}")]).await
}

async fn no_rollout_when_shadowed(s: Scenario) -> Result<()> {
    s.commit(&[("kustomize/.argocd-source.yaml", "kustomize: {images: ['${IMAGES}/web:prod']}")]).await?;
    let status = is_stopped(&s, "{}", "Shadowed").await?;
    assert_says(
        message(&status, "web"),
        &["kustomize.images in /kustomize/.argocd-source.yaml", "remove that list"],
    );

    // The fix in git is all that it takes.
    s.commit(&[("kustomize/.argocd-source.yaml", "{}")]).await?;
    runs_latest(&s).await
}

async fn no_rollout_when_renamed(s: Scenario) -> Result<()> {
    let kustomization =
        "{resources: [web.yaml], images: [{name: web, newName: '${IMAGES}/web', newTag: prod}]}";
    let manifest =
        include_str!("../../fixtures/repository/kustomize/web.yaml").replace("${IMAGES}/web:1.0.0", "web");
    s.commit(&[("kustomize/kustomization.yaml", kustomization), ("kustomize/web.yaml", &manifest)]).await?;
    let status = is_stopped(&s, "{kustomize: {name: '${IMAGES}/web'}}", "NoEffect").await?;
    assert_says(
        message(&status, "web"),
        &["newName in /kustomize/kustomization.yaml", "{kustomize: {name: web}}"],
    );

    s.policy(&format!("images: [{{alias: web, repository: '${{IMAGES}}/web', {PROD}}}]")).await?;
    s.until("images: [{target: {kustomize: {name: web}}}]").await?;
    runs_latest(&s).await
}

async fn is_stopped(s: &Scenario, target: &str, reason: &str) -> Result<serde_json::Value> {
    s.create_application("source: {path: kustomize}").await?;
    s.until_deployed().await?;
    let digest = s.push("web", "prod").await?;
    s.policy(&format!("images: [{{alias: web, repository: '${{IMAGES}}/web', {PROD}, target: {target}}}]"))
        .await?;
    let status = s
        .until(&format!(
            "{{state: Blocked, reason: {reason}, images: [{{latest: 'prod@{digest}', live: [prod]}}]}}"
        ))
        .await?;
    assert_eq!(s.patches().len(), 0);
    Ok(status)
}

async fn runs_latest(s: &Scenario) -> Result<()> {
    let status = s.until("{reason: Running, applied: 1/1}").await?;
    s.until_running("web", &[&format!("${{IMAGES}}/web:{}", status["images"][0]["latest"].as_str().unwrap())])
        .await
}

async fn no_rollout_with_one_image_value(s: Scenario) -> Result<()> {
    s.deploy("source: {path: chart, helm: {valuesObject: {wholeImage: '${IMAGES}/api:prod'}}}").await?;
    let digest = s.push("api", "prod").await?;
    let policy = |key: &str| {
        format!(
            "images: [{{alias: api, repository: '${{IMAGES}}/api', {PROD}, target: {{helm: {{{key}}}}}}}]"
        )
    };
    s.policy(&policy("tag: api.image.tag")).await?;
    let status = s.until("{state: Blocked, reason: NoEffect}").await?;
    assert_says(message(&status, "api"), &["the whole reference", "{helm: {image: wholeImage}}"]);
    assert_eq!(s.patches().len(), 0);

    s.policy(&policy("image: wholeImage")).await?;
    s.until("{reason: Running}").await?;
    s.until_running("api", &[&format!("${{IMAGES}}/api:prod@{digest}")]).await
}

async fn many_images(s: Scenario) -> Result<()> {
    commit_many_images(&s).await?;
    s.create_application(
        "source: {path: kustomize, kustomize: {images: ['registry.example.com:5000/other:7']}}",
    )
    .await?;
    s.until_deployed().await?;
    for name in MANY_NAMES {
        for tag in ["v1.1.14", "v1.1.15", "v2.0.0"] {
            s.push(name, tag).await?;
        }
    }

    let images = MANY_NAMES.map(|name| json!({ "alias": name, "repository": format!("${{IMAGES}}/{name}"), "select": { "range": "1.x.x" } }));
    s.policy(&json!({ "images": images }).to_string()).await?;
    let history = MANY_NAMES.map(|name| json!({ "alias": name, "from": "v1.1.14", "to": "v1.1.15" }));
    s.until(&json!({ "applied": "4/4", "history": history }).to_string()).await?;
    assert_eq!(s.patches().len(), 1, "one write carries all");

    // One image moves on; the other three stay applied, and keep their entries.
    s.push("worker", "v1.1.16").await?;
    s.until("{applied: 4/4, images: [{}, {}, {live: [v1.1.16]}, {}]}").await?;
    let now = [
        "${IMAGES}/api:v1.1.15",
        "${IMAGES}/web:v1.1.15",
        "${IMAGES}/worker:v1.1.16",
        "${IMAGES}/cron:v1.1.15",
    ];
    s.until_running("web", &now).await?;
    let entries: Vec<String> =
        ["registry.example.com:5000/other:7"].iter().chain(&now).map(|entry| s.expand(entry)).collect();
    assert_eq!(s.application().await?["spec"]["source"]["kustomize"]["images"], json!(entries));
    Ok(())
}

async fn custom_resource(s: Scenario) -> Result<()> {
    let built = |created: &str| Image { created: created.into(), ..Image::default() };
    s.push_built("service", "0000000", &built("2026-01-01T00:00:00Z")).await?;
    s.push_built("service", "1234567", &built("2026-02-01T00:00:00Z")).await?;
    s.deploy("source: {path: run-service}").await?;
    let select = "select: {strategy: NewestBuild, include: '^[0-9a-f]{7}$'}";
    s.policy(&format!("images: [{{alias: service, repository: '${{IMAGES}}/service', {select}}}]")).await?;

    let status =
        s.until("{state: Applied, reason: Rendered, history: [{from: '0000000', to: '1234567'}]}").await?;
    assert_eq!(conditions(&status), ["True", "False", "True", "False"]);
    assert!(status["history"][0]["appliedAt"].is_string());
    let service = s.lab.cluster.api("run.example.com/v1", "RunService", &s.name).get("service").await?;
    assert_eq!(
        service.data["spec"]["template"]["containers"][0]["image"],
        s.expand("${IMAGES}/service:1234567")
    );
    Ok(())
}

async fn app_of_apps(s: Scenario) -> Result<()> {
    let (child, sibling) = (s.sibling("api"), s.sibling("web"));
    let api = s.application_manifest(&child.name, HELM)?.to_string();
    let web = s.application_manifest(&sibling.name, "source: {path: kustomize}")?.to_string();
    s.commit(&[
        ("apps/api.yaml", &api),
        ("apps/web.yaml", &web),
        ("apps/kustomization.yaml", "resources: [api.yaml, web.yaml]"),
    ])
    .await?;
    s.push("api", "1.1.0").await?;

    // The policy is there first, so it also meets the parent before Argo CD has compared it.
    s.policy("images: [{alias: api, repository: '${IMAGES}/api'}]").await?;
    s.until("{reason: ApplicationNotFound, images: [{latest: 1.1.0}]}").await?;
    s.create_application("{source: {path: apps}, syncPolicy: {automated: {prune: true, selfHeal: true}}}")
        .await?;
    for app in [&s, &child, &sibling] {
        app.until_deployed().await?;
    }
    let status = s.until("{state: Blocked, reason: ParentApplication}").await?;
    assert_says(message(&status, "api"), &[&child.name, &sibling.name]);
    assert_eq!(conditions(&status)[0], "False");

    let specs = || async {
        anyhow::Ok([s.application().await?["spec"].clone(), sibling.application().await?["spec"].clone()])
    };
    let before = specs().await?;
    s.policy_named(&child.name, API).await?;
    child.until("{reason: Running, images: [{desired: 1.1.0}]}").await?;
    s.until_running("api", &["${IMAGES}/api:1.1.0"]).await?;
    assert_eq!(specs().await?, before);
    assert_eq!(
        [s.writes("applications").len(), sibling.writes("applications").len(), child.patches().len()],
        [0, 0, 1]
    );
    Ok(())
}

async fn failed_presync_job(s: Scenario) -> Result<()> {
    let no_retry = "syncPolicy: {retry: {limit: 0}}";
    settled(
        &s,
        &format!("{{source: {{path: chart, helm: {{valuesObject: {{migrationTag: same}}}}}}, {no_retry}}}"),
        API,
    )
    .await?;
    for tag in ["1.1.0", "1.2.0"] {
        s.lab.failing.add(&s.expand(&format!("${{IMAGES}}/api:{tag}")));
    }
    s.push("api", "1.1.0").await?;

    let status = s
        .until("{state: Stalled, reason: SyncFailed, images: [{applied: 'False', live: [1.0.0, 1.1.0]}]}")
        .await?;
    assert_eq!(conditions(&status), ["True", "False", "False", "True"]);
    assert_eq!(s.application().await?["status"]["health"]["status"], "Healthy");
    s.until_running("api", &["${IMAGES}/api:1.0.0"]).await?;

    s.patch_application("spec: {syncPolicy: {retry: {limit: 1, backoff: {duration: 2s}}}}").await?;
    s.push("api", "1.2.0").await?;
    let status = s.until("{reason: SyncFailed, images: [{desired: 1.2.0, live: [1.0.0]}]}").await?;
    assert_says(message(&status, "api"), &["sync of 1.2.0 failed", "completed unsuccessfully"]);
    let events = s.events_until("SyncFailed").await?;
    let since_write: Vec<&String> = events.iter().skip_while(|reason| *reason != "AwaitingWrite").collect();
    assert!(!since_write.is_empty() && !since_write.contains(&&"Running".into()), "{events:?}");

    crate::update(&s, "1.2.1").await.map(drop)
}

async fn image_that_only_a_hook_gets(s: Scenario) -> Result<()> {
    s.push("api", "1.1.0").await?;
    s.deploy("source: {path: chart, helm: {valuesObject: {migrationTag: 1.0.0}}}").await?;
    s.policy("images: [{alias: api, repository: '${IMAGES}/api', target: {helm: {tag: migrationTag}}}]")
        .await?;
    let status = s.until("{state: Blocked, reason: NoEffect}").await?;
    assert_says(message(&status, "api"), &["Deployment api"]);
    assert_eq!(s.patches().len(), 0);

    s.patch_policy("spec: {preflight: Disabled}").await?;
    s.until("{state: Stalled, reason: NoEffect, images: [{desired: 1.1.0}]}").await?;
    s.sync().await?;
    s.until_application(&json!({ "operationState": { "phase": "Succeeded" } })).await?;
    s.scans("api", 2).await?;
    let status = s.until("{state: Stalled, reason: NoEffect, images: [{live: [1.0.0, 1.1.0]}]}").await?;
    assert_says(message(&status, "api"), &["only Job migrate got it", "Deployment api still has 1.0.0"]);
    assert!(!s.events_until("NoEffect").await?.contains(&"Running".into()));
    Ok(())
}
