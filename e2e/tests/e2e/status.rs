//! What the status says while a rollout goes well or badly, and that it is silent when nothing happens.

use anyhow::Result;
use landfall_e2e::Scenario;

use crate::{API, HELM, assert_says, conditions, message, settled, update};

crate::tests![
    settled_policy_is_silent,
    timed_out_then_degraded,
    paused_rollout,
    broken_render,
    dry_run_and_suspend
];

async fn settled_policy_is_silent(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    assert_eq!(s.writes("applications").len(), 0, "what runs already needs no write");
    let status = update(&s, "1.1.0").await?;
    assert!(status["history"][0]["appliedAt"].is_string() && status["warnings"].is_null(), "{status}");
    let table = s.lab.cluster.kubectl(&["get", "iup", &s.name]).await?;
    let words: Vec<&str> = table.split_whitespace().take(12).collect();
    assert_eq!(
        words,
        [
            "NAME",
            "APPLICATION",
            "APPLIED",
            "STATE",
            "REASON",
            "VERSION",
            "AGE",
            &s.name,
            &s.name,
            "1/1",
            "Applied",
            "Running"
        ]
    );
    s.lab.cluster.kubectl(&["wait", "--for=condition=UpdateApplied", "iup", &s.name]).await?;

    // With blocked and held images beside it, and Argo CD comparing again.
    s.policy(
        "images:
          - {alias: api, repository: '${IMAGES}/api', target: {helm: {tag: api.image.tag}}}
          - {alias: old, repository: '${IMAGES}/api', select: {range: 0.x}, target: {helm: {tag: old}}}
          - {alias: gone, repository: '${IMAGES}/gone', target: {helm: {tag: gone}}}
          - {alias: down, repository: down.example.com/api, target: {helm: {tag: down}}}",
    )
    .await?;
    s.until("images: [{reason: Running}, {reason: NoMatchingTag}, {reason: RepositoryNotFound}, {reason: RegistryUnavailable}]").await?;
    s.scans("api", 2).await?;
    let writes =
        || ["imageupdatepolicies", "applications", "events"].map(|resource| s.writes(resource).len());
    let before = writes();
    assert!(before.iter().all(|count| *count > 0), "the audit log sees each kind of write");
    s.refresh().await?;
    s.scans("api", 8).await?;
    assert_eq!(writes(), before);
    Ok(())
}

async fn timed_out_then_degraded(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    s.lab.failing.add(&s.expand("${IMAGES}/api:1.1.0"));
    s.push("api", "1.1.0").await?;
    s.until("{state: Pending, reason: RollingOut, images: [{live: [1.0.0, 1.1.0]}]}").await?;

    // With no scan due, only the deadline can wake the policy.
    s.patch_policy("spec: {interval: 1h, rolloutTimeout: 8s, degradedFor: 1s}").await?;
    let status = s.until("{state: Stalled, reason: TimedOut}").await?;
    assert_says(message(&status, "api"), &["within 8s", "Progressing"]);

    s.patch_application("spec: {source: {helm: {valuesObject: {progressDeadlineSeconds: 1}}}}").await?;
    let status = s.until("{state: Stalled, reason: Degraded}").await?;
    assert_eq!(conditions(&status), ["True", "False", "False", "True"]);

    s.patch_application("spec: {source: {helm: {valuesObject: null}}}").await?;
    s.patch_policy("spec: {interval: 1s, rolloutTimeout: 15m}").await?;
    let status = update(&s, "1.1.1").await?;
    assert!(status["history"][0]["appliedAt"].is_null() && status["history"][1]["appliedAt"].is_string());
    Ok(())
}

async fn paused_rollout(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    s.patch_application("spec: {source: {helm: {valuesObject: {paused: true}}}}").await?;
    s.push("api", "1.1.0").await?;
    s.until("{state: Pending, reason: RolloutPaused, images: [{desired: 1.1.0, live: [1.0.0]}]}").await?;
    s.patch_application("spec: {source: {helm: {valuesObject: null}}}").await?;
    s.until("{reason: Running, images: [{live: [1.1.0]}]}").await.map(drop)
}

async fn broken_render(s: Scenario) -> Result<()> {
    let guard = r#"{{ if eq .Values.api.image.tag "1.1.0" }}{{ fail "1.1.0 is not supported" }}{{ end }}"#;
    s.commit(&[("chart/templates/guard.yaml", guard)]).await?;
    s.create_application(HELM).await?;
    s.until_deployed().await?;
    s.push("api", "1.1.0").await?;
    s.policy(API).await?;
    let status = s.until("{state: Blocked, reason: RenderFailed}").await?;
    assert_says(message(&status, "api"), &["does not render with 1.1.0", "1.1.0 is not supported"]);
    assert_eq!(s.patches().len(), 0);

    s.patch_policy("spec: {preflight: Disabled}").await?;
    let status = s.until("{state: Stalled, reason: ComparisonFailed}").await?;
    assert_says(message(&status, "api"), &["1.1.0 is not supported"]);
    s.patch_policy("spec: {preflight: Auto}").await?;
    update(&s, "1.1.1").await.map(drop)
}

async fn dry_run_and_suspend(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    s.patch_policy("spec: {dryRun: true}").await?;
    s.until("{reason: Running}").await?;
    s.push("api", "1.1.0").await?;
    let status = s.until("{state: Held, reason: DryRun, images: [{latest: 1.1.0, desired: 1.0.0}]}").await?;
    assert_says(message(&status, "api"), &["would write 1.1.0 in place of 1.0.0"]);
    assert_eq!(conditions(&status), ["True", "True", "True", "False"]);

    s.patch_policy("spec: {dryRun: false, suspend: true}").await?;
    s.until("{state: Held, reason: Suspended, applied: 1/1}").await?;
    s.push("api", "1.2.0").await?;
    // Another policy's scans mark the time.
    s.push("clock", "1.0.0").await?;
    s.policy_named(&s.sibling("clock").name, "images: [{alias: clock, repository: '${IMAGES}/clock'}]")
        .await?;
    s.scans("clock", 2).await?;
    let requests = || s.lab.gitea.requests(&s.expand("/v2/shop/${NAME}/api/"));
    let before = requests();
    s.scans("clock", 3).await?;
    assert_eq!((requests(), s.writes("applications").len()), (before, 0));

    s.patch_policy("spec: {suspend: false}").await?;
    s.until("{reason: Running, history: [{from: 1.0.0, to: 1.2.0}]}").await.map(drop)
}
