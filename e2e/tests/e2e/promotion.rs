//! Promotion from one policy to the next.

use anyhow::{Result, ensure};
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::{Image, Lab, NAMESPACE, Programs, Scenario, eventually, project};
use serde_json::{Value, json};

use crate::approval::{approvals, approver, run_as};
use crate::guides::blocks;
use crate::pull_requests::{merge, requests};
use crate::{API, HELM, assert_says, message, settled, until_says, update};

crate::tests![the_guide, fan_in_by_patch_and_pull_request, across_clusters, across_namespaces, bad_upstreams];

/// `API`, from the images of `source`, with more fields for the spec.
pub fn follower(source: &Scenario, more: &str) -> String {
    source.expand(&format!("{{{API}, {more}}}"))
}

/// Another Application on the chart and the images of `s`, with a namespace of its own.
pub async fn environment(s: &Scenario, suffix: &str) -> Result<Scenario> {
    let own = s.child(suffix).await?;
    let values = s.expand(&std::fs::read_to_string(project("e2e/fixtures/repository/chart/values.yaml"))?);
    own.commit(&[("chart/values.yaml", &values)]).await?;
    own.create_application(HELM).await?;
    own.until_deployed().await?;
    Ok(own)
}

/// The YAML of the guide's steps, for this scenario and with soaks of seconds.
fn guide(s: &Scenario) -> Result<Vec<String>> {
    let is_a_step = |block: &String| !block.starts_with("spec:") && !block.contains("ImageUpdateApproval");
    let shorten = |block: String| block.replace("soak: 10m", "soak: 1s").replace("soak: 2h", "soak: 6s");
    Ok(blocks(s, "promotion", "yaml")?.into_iter().filter(is_a_step).map(shorten).collect())
}

async fn the_guide(s: Scenario) -> Result<()> {
    let (dev, staging, prod) = tokio::try_join!(s.child("dev"), s.child("staging"), s.child("prod"))?;
    s.push("api", "1.0.0").await?;
    let (files, manifests): (Vec<String>, Vec<String>) =
        guide(&s)?.into_iter().partition(|it| it.starts_with("# "));
    let paths = |file: &String| {
        let names = file.lines().next().unwrap().split(' ').skip(1);
        names.map(|path| (path.to_owned(), file.clone())).collect::<Vec<_>>()
    };
    s.repository().commit(&files.iter().flat_map(paths).collect::<Vec<_>>()).await?;
    let (user, kubeconfig) = approver(&s).await?;
    for manifest in manifests {
        s.apply(
            &manifest.replace("kind: Group, name: release-managers", &format!("kind: User, name: '{user}'")),
        )
        .await?;
    }
    for stage in [&dev, &staging, &prod] {
        stage.until("{reason: Running, releases: [{running: {}}]}").await?;
    }

    let digest = s.push("api", "1.1.0").await?;
    let arguments = ["wait", &prod.name, "--image=api=1.1.0", "--timeout=5m"];
    let waiting = s.landfall(&arguments);
    let approving = async {
        until_says(&prod, "reason: AwaitingApproval", "landfall approve").await?;
        let (code, text, _) = s.landfall(&["explain", &prod.name]).await?;
        assert_eq!(code, 3);
        assert_says(
            &text,
            &[
                &format!("✓ Upstream    what has run healthy for 6s in {}", staging.name),
                "… Approval",
                "· Write",
            ],
        );
        let made = run_as(&s, &kubeconfig, &["approve", &prod.name]).await?;
        assert_says(&made, &[&format!("api  1.0.0 → 1.1.0@{digest}"), &format!("Approved by {user},")]);
        anyhow::Ok(())
    };
    let ((code, ..), ()) = tokio::try_join!(waiting, approving)?;
    assert_eq!(code, 0);
    let status =
        prod.until(&format!("{{reason: Running, history: [{{to: 1.1.0, approvedBy: '{user}'}}]}}")).await?;
    assert_says(message(&status, "api"), &[&format!("(approved by {user})")]);
    let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let healthy_since = time(&staging.status().await?["releases"][1]["running"]["since"]);
    assert!(time(&status["history"][0]["writtenAt"]).duration_since(healthy_since).as_secs() >= 6);
    let commits = s.repository().commits().await?;
    assert_says(&commits.last().unwrap().1.message, &[&format!("\n\nApproved-by: {user}")]);
    eventually("the approval to go", || async { approvals(&prod, 0).await }).await?;

    // It passes dev, and fails in staging only.
    staging.patch_policy("spec: {suspend: true, rolloutTimeout: 3s}").await?;
    s.push("api", "1.2.0").await?;
    dev.until("{reason: Running, images: [{live: [1.2.0]}]}").await?;
    s.lab.failing.add(&s.expand("${IMAGES}/api:1.2.0"));
    staging.patch_policy("spec: {suspend: false}").await?;
    staging.until("images: [{rejected: [{version: 1.2.0}]}]").await?;
    staging.patch_policy("spec: {rolloutTimeout: 15m}").await?;
    staging.until("{reason: RolledBack, images: [{live: [1.1.0]}]}").await?;
    until_says(&prod, "{reason: AwaitingUpstream, images: [{desired: 1.1.0}]}", "is Stalled (RolledBack)")
        .await?;

    let written = || [&dev, &staging, &prod].map(|stage| stage.writes("imageupdatepolicies").len());
    s.scans("api", 3).await?;
    let before = written();
    s.scans("api", 4).await?;
    assert_eq!(written(), before, "a settled chain writes");
    assert_says(&s.repository().file("main", "envs/prod/kustomization.yaml").await?, &["1.1.0"]);
    Ok(())
}

/// The second upstream is in another shard, whose landfall is down for a while.
async fn fan_in_by_patch_and_pull_request(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    let (mut other, prod) = tokio::try_join!(environment(&s, "other"), environment(&s, "prod"))?;
    let [pod] = other.own_release("{}").await?.pods(Some("own")).await?;
    pod.start().await?;
    other.policy(&follower(&s, "dryRun: true")).await?;
    let promotion = |soak: &str| {
        format!("promotion: {{from: [{{name: {}}}, {{name: {}}}], soak: {soak}}}", s.name, other.name)
    };
    let by_request = "writeBack: {method: Git, git: {target: HelmValues, pullRequest: {}}}";
    prod.policy(&follower(&s, &format!("{}, {by_request}", promotion("1h")))).await?;
    prod.until("reason: Running").await?;

    update(&s, "1.1.0").await?;
    until_says(&prod, "reason: AwaitingUpstream", "there it is Held (DryRun) with 1.0.0").await?;
    other.patch_policy("spec: {dryRun: false}").await?;
    until_says(&prod, "reason: AwaitingUpstream", "is promoted if that lasts until").await?;

    // Its status goes on saying that the release runs.
    pod.stop("KILL").await?;
    other.crash(&s.expand("${IMAGES}/api:1.1.0")).await?;
    other.until_application(&json!({ "health": { "status": "Progressing" } })).await?;
    prod.patch_policy(&format!("spec: {{{}}}", promotion("2s"))).await?;
    s.scans("api", 4).await?;
    until_says(&prod, "reason: AwaitingUpstream", "check that its landfall runs").await?;
    assert_eq!(requests(&prod).await?.len(), 0);
    other.recover(&s.expand("${IMAGES}/api:1.1.0")).await?;
    pod.start().await?;
    prod.until("{reason: AwaitingMerge, images: [{proposedWrite: {to: 1.1.0}}]}").await?;

    s.patch_policy(&format!("spec: {{{}}}", API.replace("alias: api", "alias: api, pin: 1.0.0"))).await?;
    until_says(&prod, "reason: AwaitingUpstream", "1.1.0 has been reverted").await?;
    eventually("the request to be closed", || async {
        ensure!(requests(&prod).await?[0]["state"] == "closed");
        Ok(())
    })
    .await?;
    s.patch_policy(&format!("spec: {{{API}}}")).await?;
    prod.until("{reason: AwaitingMerge, images: [{proposedWrite: {to: 1.1.0}}]}").await?;
    merge(&prod, 2, "squash").await?;
    prod.until("{reason: Running, images: [{live: [1.1.0]}]}").await.map(drop)
}

/// The upstream has a lab of its own: an API server, an Argo CD, a registry and a landfall.
async fn across_clusters(s: Scenario) -> Result<()> {
    let (programs, _cleanup) = Programs::new()?;
    let (far, ()) = tokio::try_join!(Lab::start(programs), settled(&s, HELM, API))?;
    let staging = Scenario::new(&far, &s.name).await?;
    settled(&staging, HELM, API).await?;
    staging
        .apply(
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: follower, namespace: argocd}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: follower, namespace: argocd},
  rules: [{apiGroups: [landfall.dev, argoproj.io], resources: [imageupdatepolicies, applications], verbs: [list, watch]}]}",
        )
        .await?;
    let path = far.cluster.kubeconfig("follower", &far.cluster.token(NAMESPACE, "follower").await?)?;
    let flat = far.cluster.kubectl(&["config", "view", "--flatten", "--kubeconfig", &path]).await?;
    s.secret(&s.name, json!({ "kubeconfig": flat })).await?;
    let from = "{name: '${NAME}', kubeconfigSecretRef: {name: '${NAME}'}}";
    s.policy(&follower(&s, &format!("promotion: {{from: [{from}], soak: 3s}}"))).await?;
    until_says(&s, "reason: UpstreamUnavailable", "may not list and watch imageupdatepolicies").await?;
    far.cluster
        .kubectl(&[
            "create",
            "rolebinding",
            "follower",
            "--role=follower",
            "--serviceaccount=argocd:follower",
        ])
        .await?;
    s.until("reason: Running").await?;

    let build = Image { content: Some("1.1.0".into()), ..Image::default() };
    staging.push_built("api", "1.1.0", &build).await?;
    until_says(&s, "reason: AwaitingUpstream", "does not have it").await?;
    let digest = s.push_built("api", "1.1.0-copy", &build).await?;
    s.push("api", "1.1.0").await?;
    until_says(&s, "reason: AwaitingUpstream", "1.1.0 is another image in").await?;
    let outage = async { s.until("reason: UpstreamUnavailable").await.map(drop) };
    far.cluster.restart_api_server(outage).await?;
    s.patch_policy(&format!("spec: {{{}}}", API.replace("alias: api", "alias: api, pinDigest: true")))
        .await?;
    s.until(&format!("{{applied: 1/1, images: [{{live: ['1.1.0@{digest}']}}]}}")).await?;
    assert_eq!(s.patches().len(), 1);
    Ok(())
}

async fn across_namespaces(mut s: Scenario) -> Result<()> {
    let [pod] = s.own_release("applicationNamespaces: ['${NAME}']").await?.pods(Some("own")).await?;
    pod.start().await?;
    settled(&s, HELM, API).await?;
    s.policy(&follower(&s, "promotion: {from: [{name: staging, namespace: '${NAME}'}]}")).await?;
    s.push("api", "1.1.0").await?;
    let image = json!({ "alias": "api" });
    let staging = Member {
        namespace: s.name.clone(),
        labels: s.labels.clone(),
        image,
        ..Member::new("staging".into(), &s.expand("${GIT}"), vec![s.expand("${IMAGES}/api")], json!({}))
    };
    let application = staging.application().to_string().replace("1.0.0", "1.1.0");
    s.apply(&format!("{application}\n---\n{}", staging.policy())).await?;
    fleet::until(&s.lab, &[staging], "Running").await?;
    let consent = async |namespaces: &str| {
        let annotation = format!("landfall.dev/promote-to={namespaces}");
        s.lab
            .cluster
            .kubectl(&["annotate", "--overwrite", "iup", "staging", "--namespace", &s.name, &annotation])
            .await
    };
    consent("argo, argocd-other").await?;
    s.scans("api", 2).await?;
    until_says(&s, "reason: UpstreamInvalid", "does not consent").await?;
    consent("team, argo*").await?;
    s.until("{reason: Running, images: [{live: [1.1.0]}]}").await.map(drop)
}

async fn bad_upstreams(s: Scenario) -> Result<()> {
    settled(&s, HELM, API).await?;
    let prod = environment(&s, "prod").await?;
    update(&s, "1.1.0").await?;
    let marker = s.lab.programs.dir().join("exec-has-run");
    let kubeconfig = json!({
        "current-context": "a", "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
        "clusters": [{ "name": "a", "cluster": { "server": "https://127.0.0.1:1" } }],
        "users": [{ "name": "a", "user": { "exec": { "apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [marker] } } }],
    });
    s.secret(&s.name, json!({ "kubeconfig": kubeconfig.to_string() })).await?;
    let from = |entry: &str| follower(&s, &format!("promotion: {{from: [{{name: '${{NAME}}'}}, {entry}]}}"));
    for (policy, said) in [
        (from("{name: absent}"), "absent does not exist in namespace argocd"),
        (from("{name: '${NAME}-prod'}"), "has a cycle"),
        (from("{name: any, namespace: team}"), "landfall.dev/promote-to: argocd"),
        (from("{name: any, kubeconfigSecretRef: {name: '${NAME}'}}"), "exec, which would run a program"),
        (from("{name: any, kubeconfigSecretRef: {name: absent}}"), "Secret absent does not exist"),
    ] {
        prod.policy(&policy).await?;
        until_says(&prod, "{state: Blocked, reason: UpstreamInvalid}", said).await?;
    }
    prod.policy(&from("{name: '${NAME}'}").replace("alias: api", "alias: app")).await?;
    assert_says(
        message(&prod.until("reason: UpstreamInvalid").await?, "app"),
        &["has no alias app, only api"],
    );
    assert_eq!(s.landfall(&["wait", &prod.name, "--image=app=1.1.0"]).await?.0, 1);
    assert!(prod.patches().is_empty() && !marker.exists());
    s.until("reason: Running").await?;

    // A cycle of two ends when one link goes.
    prod.policy(&from("{name: '${NAME}'}")).await?;
    prod.until("{reason: Running, images: [{live: [1.1.0]}]}").await?;
    s.policy(&follower(&s, "promotion: {from: [{name: '${NAME}-prod'}]}")).await?;
    for member in [&s, &prod] {
        until_says(member, "reason: UpstreamInvalid", "has a cycle").await?;
    }
    s.policy(API).await?;
    prod.until("reason: Running").await.map(drop)
}
