//! Mistakes in a policy: refused at `kubectl apply`, or shown on the one image that has them.

use anyhow::Result;
use landfall_e2e::{Scenario, documents, project};
use serde_json::json;

use crate::{API, HELM, assert_says, message};

crate::tests![
    mistyped_application,
    mistyped_images,
    refused_at_apply,
    documented_policies_apply,
    explained_fields
];

async fn mistyped_application(s: Scenario) -> Result<()> {
    s.push("api", "1.1.0").await?;
    s.deploy(HELM).await?;
    s.policy(&format!("{{applicationRef: {{name: shpo}}, {API}}}")).await?;
    let status = s.until("{state: Blocked, reason: ApplicationNotFound}").await?;
    assert_says(message(&status, "api"), &["no Application shpo in namespace argocd", "applicationRef.name"]);
    s.policy(API).await?;
    s.until("{reason: Running, images: [{live: [1.1.0]}]}").await.map(drop)
}

async fn mistyped_images(s: Scenario) -> Result<()> {
    s.push("api", "1.1.0").await?;
    s.push("tool", "1.0.0").await?;
    s.deploy(HELM).await?;
    let cases = [
        (
            "pullSecretRef: {name: regcerd}",
            "CredentialsInvalid",
            ["Secret regcerd does not exist", "pullSecretRef.name"],
        ),
        ("repository: '${IMAGES}/tol'", "RepositoryNotFound", ["/tol", "spelling"]),
        (
            "{repository: '${IMAGES}/tol', select: {strategy: Digest, tag: a}}",
            "RepositoryNotFound",
            ["/tol", "spelling"],
        ),
        ("repository: '${IMAGES}/Tool'", "InvalidSpec", ["/Tool", "lower case"]),
        (
            "repository: down.example.com/tool",
            "RegistryUnavailable",
            ["down.example.com: Connection refused", "check the host"],
        ),
        ("select: {range: '1.y'}", "InvalidSpec", ["select.range \"1.y\"", "such as 1.x"]),
        (
            "select: {range: '9.x'}",
            "NoMatchingTag",
            ["1 tag (1.0.0): outside select.range", "correct select"],
        ),
        ("select: {include: '^(v'}", "InvalidSpec", ["select.include \"^(v\"", "unclosed group"]),
        ("select: {exclude: ['[a']}", "InvalidSpec", ["select.exclude", "such as *-debug"]),
        ("select: {strategy: Digest, tag: prdo}", "NoMatchingTag", ["no tag prdo", "select.tag"]),
        ("target: {helm: {tag: 'a=b,c'}}", "InvalidSpec", ["\"a=b,c\"", "backslash"]),
        ("target: {source: charts}", "TargetUnknown", ["no source charts", "0 (Helm)"]),
    ];
    let good = s.yaml(API)?["images"][0].clone();
    let image = |index: usize| json!({ "alias": format!("a{index}"), "repository": "${IMAGES}/tool", "target": { "helm": { "tag": format!("key{index}") } } });
    let (mut images, mut expected) =
        (vec![good.clone()], vec![json!({ "reason": "Running", "live": ["1.1.0"] })]);
    for (index, (mistake, reason, _)) in cases.iter().enumerate() {
        images.push(image(index));
        json_patch::merge(&mut images[index + 1], &s.yaml(mistake)?);
        expected.push(json!({ "state": "Blocked", "reason": reason }));
    }
    s.policy(&json!({ "images": images }).to_string()).await?;
    let status = s.until(&json!({ "applied": "1/13", "images": expected }).to_string()).await?;
    for (index, (_, _, parts)) in cases.iter().enumerate() {
        assert_says(message(&status, &format!("a{index}")), parts);
    }

    let mended: Vec<_> = [good].into_iter().chain((0..cases.len()).map(image)).collect();
    s.policy(&json!({ "images": mended, "dryRun": true, "preflight": "Disabled" }).to_string()).await?;
    let expected: Vec<_> = [json!({})]
        .into_iter()
        .chain(cases.map(|_| json!({ "reason": "DryRun", "latest": "1.0.0" })))
        .collect();
    s.until(&json!({ "images": expected }).to_string()).await.map(drop)
}

async fn refused_at_apply(s: Scenario) -> Result<()> {
    let image = |fields: &str| format!("images: [{{alias: a, repository: down.example.com/a, {fields}}}]");
    let spec = |fields: &str| format!("{{{fields}, {}}}", image("pinDigest: false"));
    let named = |repository: &str| format!("images: [{{alias: a, repository: '{repository}'}}]");
    let many =
        (0..101).map(|index| json!({ "alias": format!("a{index}"), "repository": "down.example.com/a" }));
    for (policy, says) in [
        ("images: []".into(), "at least 1 items"),
        (json!({ "images": many.collect::<Vec<_>>() }).to_string(), "at most 100 items"),
        ("images: [{alias: a, repository: down.example.com/a}, {alias: a, repository: down.example.com/b}]".into(), "duplicate entries for key [alias=\"a\"]"),
        ("images: [{alias: 'a b', repository: down.example.com/a}]".into(), "must start with a letter or digit"),
        (named("down.example.com/a:1.0"), "no tag and no digest"),
        (named("down.example.com/a@sha256"), "no tag and no digest"),
        (named("https://down.example.com/a"), "remove the scheme"),
        (spec("interval: 500ms"), "at least 1s"),
        (spec("interval: 1d"), "at least 1s"),
        (spec("rolloutTimeout: soon"), "such as 30s"),
        (spec("degradedFor: 1d"), "such as 0s, 30s"),
        (spec("degradedFor: -5s"), "such as 0s, 30s"),
        (spec("healthyFor: a while"), "such as 0s, 30s"),
        (spec("healthyFor: '10'"), "such as 0s, 30s"),
        (spec("applicationRef: {name: argocd/shop}"), "no namespace"),
        (spec("preflight: Always"), "supported values"),
        (spec("writeBack: {method: Svn}"), "supported values"),
        (spec("writeBack: {git: {}}"), "only with method Git"),
        (spec("writeBack: {method: Git, git: {repoURL: 'file:///srv/a'}}"), "must be an https://"),
        (spec("writeBack: {method: Git, git: {repoURL: 'https://a:b@git.example.com/a'}}"), "no password"),
        (spec("writeBack: {method: Git, git: {branch: a, pushBranch: a, pullRequest: {}}}"), "two branches"),
        (spec("writeBack: {method: Git, git: {target: Manifest, copyEntries: true}}"), "only with target OverrideFile"),
        (spec("writeBack: {method: Git, git: {commit: {author: {name: 'a <b>', email: c}}}}"), "author.name"),
        (spec("windows: [{kind: allow, schedule: '0 9 * * *', duration: 1h}]"), "supported values"),
        (spec("windows: [{kind: Deny, schedule: '0 0 9 * * *', duration: 1h}]"), "five fields"),
        (spec("windows: [{kind: Deny, schedule: '0 9 * * *', duration: 1d}]"), "such as 30s"),
        (spec("windows: [{kind: Deny, schedule: '0 9 * * *', duration: 1h, timeZone: Europe/Berln}]"), "name of a time zone"),
        (spec("windows: [{kind: Deny, schedule: '0 9 * * *', duration: 1h, timeZone: '+02:00'}]"), "name of a time zone"),
        (spec("rollback: Always"), "supported values"),
        (image("select: {minAge: 3d}"), "such as 30s"),
        (image("pin: 'down.example.com/a:1.0'"), "with no repository"),
        (image("verify: {}"), "cosign: Required"),
        (image("group: a, select: {strategy: Digest, tag: a}"), "remove group"),
        (image("select: {strategy: Digest}"), "set tag"),
        (image("select: {tag: prod}"), "only with strategy Digest"),
        (image("select: {strategy: Digest, tag: 'a b'}"), "must be one tag"),
        (image("select: {strategy: Digest, tag: a, include: a}"), "remove include and exclude"),
        (image("select: {strategy: Natural}"), "set include"),
        (image("select: {strategy: Alphabetical}"), "set include"),
        (image("select: {strategy: NewestBuild, range: 1.x}"), "only with strategy Semver"),
        (image("select: {platforms: [arm64]}"), "select.platforms[0]"),
        (image("target: {helm: {tag: a}, kustomize: {}}"), "one of helm, kustomize and plugin"),
        (image("target: {helm: {repository: a}}"), "needs tag"),
        (image("target: {helm: {digest: a}}"), "digest alone works only with strategy Digest"),
        (image("target: {helm: {image: a, tag: b}}"), "holds the whole reference"),
        (image("target: {plugin: {repository: A}}"), "needs either tag"),
    ] {
        let error = s.policy(&policy).await.expect_err(&policy);
        let kube::Error::Api(status) = error.downcast()? else { panic!("the API server did not answer") };
        assert_says(&status.message, &[says]);
    }
    Ok(())
}

/// Without being stored, so that no registry in an example is ever asked.
async fn documented_policies_apply(s: Scenario) -> Result<()> {
    let mut files = vec![project("README.md")];
    for folder in ["docs", "examples"] {
        files.extend(std::fs::read_dir(project(folder))?.map(|entry| entry.unwrap().path()));
    }
    let mut policies = Vec::new();
    for file in files {
        let text = std::fs::read_to_string(&file)?;
        let blocks = text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
        if file.extension().unwrap() == "yaml" {
            policies.extend(documents(&text)?);
            continue;
        }
        for block in blocks {
            let is_ours = |document: &serde_json::Value| {
                ["ImageUpdatePolicy", "ImageUpdateNotifier"]
                    .iter()
                    .any(|kind| document["kind"].to_string().contains(kind))
            };
            policies.extend(documents(block)?.into_iter().filter(is_ours));
        }
    }
    assert!(policies.len() >= 10, "only {} policies were found", policies.len());
    for policy in policies {
        let (api, name) = s.lab.cluster.api_of(&policy);
        let parameters = kube::api::PatchParams::apply("lab").validation_strict().dry_run();
        api.patch(name, &parameters, &kube::api::Patch::Apply(&policy)).await?;
    }
    Ok(())
}

async fn explained_fields(s: Scenario) -> Result<()> {
    let explain = || s.lab.cluster.kubectl(&["explain", "iup.spec.images.select"]);
    let text = landfall_e2e::eventually("the published schema", explain).await?;
    assert_says(&text, &["How to choose the version", "NewestBuild", "allowDowngrade"]);
    Ok(())
}
