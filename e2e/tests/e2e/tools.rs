//! `landfall explain` and `wait`, as a person and a pipeline use them.

use anyhow::Result;
use landfall_e2e::Scenario;
use serde_json::{Value, json};

use crate::{API, HELM, assert_says, settled};

crate::tests![explain_marks_the_link, wait_for_a_build];

/// The exit code, and the first letter of each link's standing.
async fn explained(s: &Scenario) -> Result<(i32, String)> {
    let (code, report, _) = s.landfall(&["explain", &s.name, "--output=json"]).await?;
    let report: Value = serde_json::from_str(&report)?;
    let links = report["images"][0]["links"].as_array().into_iter().flatten();
    Ok((code, links.filter_map(|link| link["standing"].as_str()?.chars().next()).collect()))
}

async fn explain_marks_the_link(s: Scenario) -> Result<()> {
    s.deploy(HELM).await?;
    s.policy(&API.replace("api.image.tag", "image.tag")).await?;
    s.until("{reason: RepositoryNotFound}").await?;
    assert_eq!(explained(&s).await?, (1, "SNNNNN".into()));
    s.push("api", "nightly").await?;
    s.until("{reason: NoMatchingTag}").await?;
    assert_eq!(explained(&s).await?, (1, "PSNNNN".into()));

    s.push("api", "1.1.0").await?;
    s.until("{reason: NoEffect}").await?;
    let (code, text, _) = s.landfall(&["explain", &s.name]).await?;
    assert_says(
        &text,
        &[
            "api  Blocked (NoEffect)",
            "✓ Choice      1.1.0",
            "✗ Write",
            "↳ image.tag is not read",
            "· Pods        they run 1.0.0",
        ],
    );
    assert!(code == 1 && !text.contains('\u{1b}'));
    let coloured =
        s.lab.operator.as_user()?.args(["explain", &s.name]).env("CLICOLOR_FORCE", "1").output().await?;
    assert_says(&String::from_utf8(coloured.stdout)?, &["\u{1b}[31m✗"]);

    s.patch_application("spec: {syncPolicy: null}").await?;
    s.policy(API).await?;
    s.until("{reason: AwaitingManualSync}").await?;
    assert_eq!(explained(&s).await?, (3, "PPPPWN".into()));
    s.sync().await?;
    s.until("{reason: Running}").await?;
    assert_eq!(explained(&s).await?, (0, "PPPPPP".into()));
    Ok(())
}

async fn wait_for_a_build(s: Scenario) -> Result<()> {
    let policy = format!("{{degradedFor: 0s, {}}}", crate::api_with("select: {range: 1.x}"));
    settled(&s, "source: {path: chart, helm: {valuesObject: {progressDeadlineSeconds: 2}}}", &policy).await?;
    let wait = async |image: &str, timeout: &str| {
        s.landfall(&["wait", &s.name, "--image", image, "--timeout", timeout]).await
    };

    // The older version has landed, and that must not pass for this one.
    let (code, text, errors) = wait("api=1.1.0", "1s").await?;
    assert_eq!(code, 3);
    assert_says(&(text + &errors), &["has not seen it in the registry yet", "not landed within 1s"]);
    s.lab.failing.add(&s.expand("${IMAGES}/api:1.1.0"));
    let ((code, text, _), _) = tokio::try_join!(wait("api=1.1.0", "90s"), s.push("api", "1.1.0"))?;
    assert_eq!(code, 1);
    assert_says(&text, &["api 1.1.0 will not land (Degraded)"]);

    s.patch_application("spec: {source: {helm: {valuesObject: null}}}").await?;
    s.until("{reason: Degraded}").await?;
    let ((code, text, _), digest) = tokio::try_join!(wait("api=1.2.0", "90s"), s.push("api", "1.2.0"))?;
    assert_eq!((code, text.as_str()), (0, "api 1.2.0 has landed (Running): Pods run 1.2.0\n"));
    s.until_running("api", &["${IMAGES}/api:1.2.0"]).await?;

    for (image, expected, says) in [
        (format!("api=1.2.0@{digest}").as_str(), 0, "has landed"),
        ("api=2.0.0", 1, "never chooses it"),
        ("api=1.1.5", 1, "chooses 1.2.0 instead"),
        ("web=1.2.0", 2, "no alias web, only api"),
        ("api=shop/api:1.2.0", 2, "leave the repository out"),
    ] {
        let (code, text, errors) = wait(image, "90s").await?;
        assert!(
            code == expected && (text.clone() + &errors).contains(says),
            "{image}: {code} {text} {errors}"
        );
    }
    let (code, report, _) = s.landfall(&["wait", &s.name, "-o", "json"]).await?;
    let verdict = json!({ "alias": "api", "version": "1.2.0", "outcome": "Landed", "reason": "Running", "message": "Pods run 1.2.0" });
    assert_eq!(
        (code, serde_json::from_str(&report)?),
        (0, json!({ "outcome": "Landed", "images": [verdict] }))
    );
    Ok(())
}
