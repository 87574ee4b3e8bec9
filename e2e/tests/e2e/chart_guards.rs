//! What holds a chart's new version back, and what takes it back.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::{StatusCode, Uri};
use landfall_e2e::{Programs, Scenario, eventually};
use parking_lot::Mutex;
use serde_json::json;

use crate::approval::approvals;
use crate::chart_steps::*;
use crate::sets;

crate::tests![destructive_there_and_back, promoted_chart, bad_charts];

async fn deploy(s: &Scenario, source: &str) -> Result<()> {
    s.create_application(&format!("{{source: {{{source}}}, syncPolicy: {{automated: {{prune: true}}}}}}"))
        .await?;
    s.until_deployed().await
}

async fn destructive_there_and_back(s: Scenario) -> Result<()> {
    let url = publish(&s, "1.0.0", &[]).await?;
    deploy(&s, &source(&s, &url, "1.0.0")).await?;
    s.policy(&format!("{{rollback: OnFailure, rolloutTimeout: 5s, {CHART}}}")).await?;
    until_landed(&s, "1.0.0").await?;

    // It fails, and has brought a StatefulSet that a rollback would remove.
    s.lab.failing.add(&s.expand("${IMAGES}/api:1.1.0"));
    publish(&s, "1.1.0", &[CLAIM, ("values.yaml", "image: {tag: 1.1.0}")]).await?;
    until_chart(&s, "TimedOut", "DestructiveChange stops that: 1.0.0 waits for approval").await?;
    assert_eq!(s.patches().len(), 1);
    s.patch_policy("spec: {rolloutTimeout: 15m}").await?;
    let waiting =
        || async { s.until("{}").await?["charts"][0]["awaitingApproval"].as_str().map(drop).context("none") };
    eventually("the rollback's digest", waiting).await?;
    let (code, _, errors) = s.landfall(&["approve", &s.name]).await?;
    assert_eq!(code, 0, "{errors}");
    s.until("charts: [{reason: RolledBack, live: [1.0.0], lastWrite: {to: 1.0.0, approvedBy: admin}}]")
        .await?;

    publish(&s, "1.2.0", &[CLAIM]).await?;
    until_landed(&s, "1.2.0").await?;
    publish(&s, "2.0.0", &[]).await?;
    let status = until_chart(&s, "DestructiveChange", "since StatefulSet data is removed or renamed").await?;
    assert_eq!([&status["state"], &status["applied"]], ["Held", "1/1"]);
    s.policy("charts: [{alias: shop, pin: 1.0.0}]").await?;
    until_chart(&s, "DestructiveChange", "--chart shop=1.0.0").await?;
    s.policy(CHART).await?;
    until_chart(&s, "DestructiveChange", "--chart shop=2.0.0").await?;
    assert_eq!(s.patches().len(), 3);
    assert_eq!(s.landfall(&["approve", &s.name, "--chart=shop=2.0.0"]).await?.0, 0);
    assert_eq!(until_landed(&s, "2.0.0").await?["warnings"], json!(null));
    approvals(&s, 0).await.map(drop)
}

/// A set makes the follower's policy.
async fn promoted_chart(s: Scenario) -> Result<()> {
    let url = publish(&s, "1.0.0", &[]).await?;
    let (prod, source) = (s.child("prod").await?, source(&s, &url, "1.0.0"));
    tokio::try_join!(deploy(&s, &source), deploy(&prod, &source))?;
    let closed = "windows: [{kind: Deny, schedule: '* * * * *', duration: 1h}]";
    s.policy(&format!("{{{closed}, {CHART}}}")).await?;
    let spec = format!(
        "promotion: {{from: [{{name: '${{NAME}}'}}], soak: 2s}}, approval: Manual, images: null, {CHART}"
    );
    sets::apply(&s, &format!("{{namePatterns: ['${{NAME}}-prod'], template: {{spec: {{{spec}}}}}}}")).await?;
    sets::until_policies(&s, &["prod"]).await?;
    until_landed(&prod, "1.0.0").await?;
    publish(&s, "1.1.0", &[]).await?;
    until_chart(&s, "OutsideWindow", "1.1.0 waits").await?;
    until_chart(&prod, "AwaitingUpstream", "1.1.0").await?;
    s.policy(CHART).await?;
    until_chart(&prod, "AwaitingApproval", "--chart shop=1.1.0").await?;
    assert_eq!(s.landfall(&["approve", &prod.name]).await?.0, 0);
    until_landed(&prod, "1.1.0").await?;
    sets::until(&s, "{state: Applied, applied: 1/1}").await?;
    sets::sets(&s).delete(&s.name, &Default::default()).await?;
    Ok(())
}

/// A web server for files stands in for a Helm repository that has faults.
async fn bad_charts(s: Scenario) -> Result<()> {
    let files: Arc<Mutex<HashMap<String, Vec<u8>>>> = Arc::default();
    let served = files.clone();
    let answer = async move |uri: Uri| served.lock().get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let _server =
        tokio::task::JoinSet::from_iter([
            axum::serve(listener, axum::Router::new().fallback(answer)).into_future()
        ]);
    let put = |path: &str, content: &[u8]| files.lock().insert(format!("/{path}"), content.into());
    let folder = s.lab.programs.dir().join("bad-charts");
    let archive = |version: &str| format!("{}-{version}.tgz", s.name);
    // It returns the index, which the caller serves.
    let add = async |version: &str, more: &[(&str, &str)]| {
        let helm = || s.lab.programs.command("helm");
        let chart = write_chart(&s, more)?;
        Programs::run(helm().args(["package", &chart, "--version", version, "--destination"]).arg(&folder))
            .await?;
        Programs::run(helm().args(["repo", "index"]).arg(&folder)).await?;
        put(&archive(version), &std::fs::read(folder.join(archive(version)))?);
        anyhow::Ok(std::fs::read_to_string(folder.join("index.yaml"))?)
    };
    let first = add("1.0.0", &[]).await?;
    put("index.yaml", first.as_bytes());
    deploy(&s, &source(&s, &url, "1.0.0")).await?;
    s.policy(CHART).await?;
    until_landed(&s, "1.0.0").await?;

    put("index.yaml", b"<html>Sign in</html>");
    until_chart(&s, "RepositoryNotFound", "is no valid index of charts").await?;
    let index = add("1.1.0", &[]).await?;
    put(&archive("1.1.0"), b"other bytes");
    put("index.yaml", index.as_bytes());
    until_chart(&s, "RenderFailed", "is listed with the digest").await?;
    put("index.yaml", index.replace("digest:", "other:").as_bytes());
    until_chart(&s, "RenderFailed", "package cannot be read").await?;
    let index = add("1.2.0", &[]).await?;
    files.lock().remove(&format!("/{}", archive("1.2.0")));
    put("index.yaml", index.as_bytes());
    until_chart(&s, "RenderFailed", "it answers HTTP 404").await?;
    put(
        "index.yaml",
        add("1.3.0", &[("templates/a.yaml", "{{ required `set domain` .Values.domain }}")]).await?.as_bytes(),
    );
    until_chart(&s, "RenderFailed", "set domain").await?;
    let child = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child}}";
    put("index.yaml", add("1.4.0", &[("templates/a.yaml", child)]).await?.as_bytes());
    until_chart(&s, "ParentApplication", "1.4.0 deploys Application child").await?;
    put("index.yaml", first.as_bytes());
    s.until("{reason: Running, charts: [{latest: 1.0.0}]}").await?;
    s.policy("charts: [{alias: shop, pin: 1.1.0}]").await?;
    until_chart(&s, "NoMatchingTag", "1.1.0").await?;
    assert!(s.patches().is_empty());
    s.patch_application(&format!("spec: {{source: {{repoURL: '{}'}}}}", url.replace("//", "//bot:marker@")))
        .await?;
    assert!(!until_chart(&s, "InvalidSpec", "holds a login").await?.to_string().contains("marker"));

    for (spec, said) in [
        ("{}", "set images, charts or both"),
        (
            "{charts: [{alias: a}], images: [{alias: a, repository: a}]}",
            "a chart and an image have one alias",
        ),
        ("images: [{alias: a, repository: a, target: {chart: {name: a}}}]", "a chart belongs in charts"),
    ] {
        assert!(format!("{:#}", s.policy(spec).await.unwrap_err()).contains(said), "{spec}");
    }
    Ok(())
}
