//! Choosing a version on a real registry.

use anyhow::Result;
use landfall_e2e::{Image, Scenario};
use serde_json::json;

use crate::{API, HELM, assert_says, conditions, message, settled, update};

crate::tests![limit, every_strategy, downgrade_guard, pinned_digest];

async fn every_strategy(s: Scenario) -> Result<()> {
    let both = vec!["linux/amd64", "linux/arm64"];
    let mut digests = Vec::new();
    for (tag, day, platforms) in [
        ("1.0.0", 1, both.clone()),
        ("1.1.0", 2, vec!["linux/arm64"]),
        ("1.2.0", 3, vec!["linux/amd64"]),
        ("2.0.0-alpine", 4, both.clone()),
        ("build-9", 9, both.clone()),
        ("build-10", 5, vec!["linux/amd64"]),
        ("latest", 20, both),
    ] {
        digests.push(
            s.push_built(
                "api",
                tag,
                &Image { platforms, created: format!("2026-03-{day:02}T00:00:00Z"), ..Image::default() },
            )
            .await?,
        );
    }
    let latest_digest = format!("latest@{}", digests[6]);
    let cases = [
        ("{}", "1.2.0"),
        ("{range: '>=1.0 <1.2'}", "1.1.0"),
        ("{exclude: ['1.[12].*']}", "1.0.0"),
        ("{platforms: [linux/arm64]}", "1.1.0"),
        ("{platforms: [linux/arm64, linux/amd64]}", "1.0.0"),
        ("{include: '^(?<key>.+)-alpine$'}", "2.0.0-alpine"),
        ("{strategy: Natural, include: '^build-'}", "build-10"),
        ("{strategy: Alphabetical, include: '^build-'}", "build-9"),
        ("{strategy: NewestBuild}", "build-9"),
        ("{strategy: Digest, tag: latest}", &latest_digest),
    ];
    s.deploy(HELM).await?;
    let mut images = Vec::new();
    for (index, (select, _)) in cases.iter().enumerate() {
        let target = json!({ "helm": { "tag": format!("key{index}") } });
        images.push(json!({ "alias": format!("a{index}"), "repository": "${IMAGES}/api", "select": s.yaml(select)?, "target": target }));
    }
    s.policy(&json!({ "images": images, "dryRun": true }).to_string()).await?;
    s.until(&json!({ "images": cases.map(|(_, latest)| json!({ "latest": latest })) }).to_string()).await?;
    assert!(
        s.lab.gitea.requests(&s.expand("/v2/shop/${NAME}/api/tags/list?last=")) > 0,
        "the listing was paged"
    );
    Ok(())
}

async fn downgrade_guard(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    update(&s, "2.0.0").await?;
    let policy = |select: &str| {
        format!(
            "images: [{{alias: api, repository: '${{IMAGES}}/api', select: {select}, target: {{helm: {{tag: api.image.tag}}}}}}]"
        )
    };

    s.policy(&policy("{range: 1.x}")).await?;
    let status =
        s.until("{state: Held, reason: WouldDowngrade, images: [{latest: 1.0.0, desired: 2.0.0}]}").await?;
    assert_says(message(&status, "api"), &["allowDowngrade"]);
    assert_eq!(conditions(&status), ["True", "True", "True", "False"]);

    s.policy(&policy("{range: 1.x, allowDowngrade: true}")).await?;
    s.until("{reason: Running, history: [{to: 2.0.0}, {from: 2.0.0, to: 1.0.0}]}").await?;
    s.until_running("api", &["${IMAGES}/api:1.0.0"]).await
}

async fn pinned_digest(s: Scenario) -> Result<()> {
    s.deploy("source: {path: kustomize}").await?;
    s.policy("images: [{alias: web, repository: '${IMAGES}/web', pinDigest: true}]").await?;
    for tag in ["1.0.0", "1.0.0", "1.1.0"] {
        let version = format!("{tag}@{}", s.push("web", tag).await?);
        s.until(&format!("{{reason: Running, images: [{{live: ['{version}']}}]}}")).await?;
    }
    assert_eq!(s.patches().len(), 3);
    Ok(())
}

async fn limit(s: Scenario) -> Result<()> {
    for tag in ["1.0.1", "1.1.0", "1.1.1", "2.0.0"] {
        s.push("api", tag).await?;
    }
    s.deploy(crate::HELM).await?;
    s.policy(&crate::api_with("select: {limit: Patch}")).await?;
    s.until("{reason: Running, images: [{latest: 1.0.1, live: [1.0.1]}]}").await?;
    let (code, text, _) = s.landfall(&["wait", &s.name, "--image", "api=1.1.0"]).await?;
    assert!(code == 1 && text.contains("select.limit keeps to 1.0.x"), "{text}");

    s.patch_application("spec: {source: {helm: {parameters: [{name: api.image.tag, value: 3.0.0}]}}}")
        .await?;
    crate::until_says(&s, "{reason: NoMatchingTag}", "select.limit keeps to 3.0.x").await?;
    s.patch_application("spec: {source: {helm: {parameters: [{name: api.image.tag, value: 1.1.0}]}}}")
        .await?;
    s.until("{images: [{latest: 1.1.1}]}").await.map(drop)
}
