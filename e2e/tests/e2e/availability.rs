//! Replicas, shards and namespaces.

use anyhow::{Result, ensure};
use kube::api::{Patch, PatchParams};
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::git_proxy::{Fault, PUSH, PUSH_LISTING};
use landfall_e2e::{Operator, Scenario, eventually, plain_http};
use serde_json::json;

use crate::operator::{freeze, thaw};
use crate::pair::Pair;
use crate::{API, HELM, assert_says, message};

crate::tests![paused_leader, handover, deleted_lease, shards, some_namespaces, all_namespaces];

async fn until_leading(pod: &Operator, leads: bool) -> Result<()> {
    pod.until_metric("landfall_leader ", |value| value == f64::from(u8::from(leads))).await
}

/// No Lease runs out and no interval passes while a test waits.
async fn handover(s: Scenario) -> Result<()> {
    let (pair, [first, second]) = Pair::install(s, "leaderElection: {leaseSeconds: 3600}").await?;
    first.start().await?;
    second.start().await?;
    let pair = pair.settle("1h").await?;
    assert_eq!(
        (first.metric("landfall_leader ").await?, second.metric("landfall_leader ").await?),
        (1.0, 0.0)
    );

    pair.push("1.1.0").await?;
    assert_eq!(pair.hint(&second).await?, [1, 1]);
    pair.until_landed("1.1.0").await?;
    assert_eq!(second.metric("landfall_reconcile_seconds_count").await?, 0.0);
    let stranger =
        plain_http()?.post(format!("{}/hints", first.probes)).bearer_auth("guess").json(&json!([]));
    assert_eq!(stranger.send().await?.status(), 401);

    // No webhook tells the next leader of this.
    pair.push("1.2.0").await?;
    assert!(first.stop("TERM").await?.success());
    pair.until_landed("1.2.0").await?;

    first.start().await?;
    pair.push("1.3.0").await?;
    assert_eq!(pair.hint(&first).await?, [1, 1]);
    pair.landed_once(&["1.1.0", "1.2.0", "1.3.0"]).await
}

async fn paused_leader(s: Scenario) -> Result<()> {
    let (pair, [first, second]) = Pair::start(s, "leaderElection: {leaseSeconds: 9}").await?;
    freeze(&pair.patched).await?;
    pair.git.set(Fault::Before(PUSH_LISTING));
    pair.push("1.1.0").await?;
    pair.git.until_held().await?;
    pair.patched.until("reason: WriteRefused").await?;

    // When it wakes, its push and its patch are due and would go through. The next leader has been told to wait.
    until_leading(&first, true).await?;
    first.signal("STOP").await?;
    for s in pair.both() {
        s.patch_policy("spec: {suspend: true}").await?;
    }
    until_leading(&second, true).await?;
    for s in pair.both() {
        s.events_until("Suspended").await?;
    }
    thaw(&pair.patched).await?;
    pair.git.set(Fault::None);
    let before = pair.writes().len();
    first.signal("CONT").await?;
    until_leading(&first, false).await?;
    until_renewed(&pair.patched, 2).await?;
    assert_eq!((pair.git.count(PUSH), pair.writes().len()), (0, before));
    assert_says(&first.log(), &["lost the Lease"]);

    for s in pair.both() {
        s.patch_policy("spec: {suspend: false}").await?;
    }
    pair.until_landed("1.1.0").await?;
    second.stop("KILL").await?;
    pair.push("1.2.0").await?;
    pair.landed_once(&["1.1.0", "1.2.0"]).await
}

/// Lets time pass, by the renewals of the Lease.
async fn until_renewed(s: &Scenario, count: usize) -> Result<()> {
    let renewals = || s.sibling("landfall-own").writes("leases").len();
    let wanted = renewals() + count;
    let renewed = || async {
        ensure!(renewals() >= wanted);
        Ok(())
    };
    eventually("the Lease to be renewed", renewed).await
}

async fn deleted_lease(mut s: Scenario) -> Result<()> {
    let [first, second] =
        s.own_release("{replicas: 2, leaderElection: {leaseSeconds: 15}}").await?.pods(Some("own")).await?;
    first.start().await?;
    second.start().await?;
    let (leases, name) =
        (s.lab.cluster.api("coordination.k8s.io/v1", "Lease", &s.name), s.sibling("landfall-own"));
    // The standby finds it gone before the leader can.
    first.signal("STOP").await?;
    leases.delete(&name.name, &Default::default()).await?;
    let missed = || async {
        let requests = s.lab.cluster.audit(&format!("leases/{}", name.name));
        // The first was the leader's, before there was a Lease.
        ensure!(requests.iter().filter(|entry| entry["responseStatus"]["code"] == 404).count() >= 2);
        Ok(())
    };
    eventually("the standby to look", missed).await?;
    first.signal("CONT").await?;
    let made = eventually("the Lease", || async { Ok(leases.get(&name.name).await?) }).await?;
    assert_eq!(made.data["spec"]["holderIdentity"], first.name);
    Ok(())
}

async fn shards(mut s: Scenario) -> Result<()> {
    let release = s.own_release("shards: [own, other]").await?;
    let ([own], [other]) = (release.pods(Some("own")).await?, release.pods(Some("other")).await?);
    tokio::try_join!(own.start(), other.start())?;
    let label = format!("lab.example.com/{}", s.name);
    let in_other = |suffix: &str| Scenario {
        labels: json!({ "landfall.dev/shard": "side", &label: "other" }),
        ..s.sibling(suffix)
    };
    let (rival, parent) = (in_other("rival"), in_other("parent"));
    s.push("api", "1.0.0").await?;
    s.deploy(HELM).await?;
    s.policy(&format!("{{interval: 1h, {API}}}")).await?;
    s.until("reason: Running").await?;

    rival
        .policy(&s.expand(&format!("{{applicationRef: {{name: '${{NAME}}'}}, interval: 1h, {API}}}")))
        .await?;
    assert_says(
        message(&rival.until("reason: PolicyConflict").await?, "api"),
        &[&format!("policy {}", s.name)],
    );
    // Only the child, whose policy is in another shard, says that this is a parent.
    parent.create_observed(&parent.name, HELM, &json!({ "sourceType": "Helm" })).await?;
    let id = format!("{}:argoproj.io/Application:argocd/{}", parent.name, s.name);
    s.patch_application(
        &json!({ "metadata": { "annotations": { "argocd.argoproj.io/tracking-id": id } } }).to_string(),
    )
    .await?;
    parent.policy(API).await?;
    parent.until("reason: ParentApplication").await?;
    own.until_metric("landfall_images{", |count| count == 1.0).await?;
    other.until_metric("landfall_images{", |count| count == 2.0).await?;

    let (http, image) = (s.lab.certificates.client()?, s.expand("${IMAGES}/api"));
    s.push("api", "1.1.0").await?;
    other.hint(&http, &image).await?;
    s.until("{reason: Running, images: [{live: [1.1.0]}]}").await?;

    let moved = Patch::Merge(json!({ "metadata": { "labels": { &label: "other" } } }));
    s.policies().patch(&s.name, &PatchParams::default(), &moved).await?;
    own.until_metric("landfall_images{", |count| count == 0.0).await?;
    s.push("api", "1.2.0").await?;
    own.hint(&http, &image).await?;
    s.until("{reason: Running, history: [{to: 1.1.0}, {to: 1.2.0}]}").await?;
    assert_eq!(
        (own.metric("landfall_writes_total").await?, other.metric("landfall_writes_total").await?),
        (1.0, 1.0)
    );

    s.policies().delete(&s.name, &Default::default()).await?;
    rival.until("reason: Running").await.map(drop)
}

/// One in each of two new namespaces, with an update due.
async fn tenants(s: &Scenario) -> Result<Vec<Member>> {
    s.push("api", "1.1.0").await?;
    let mut members = Vec::new();
    for team in ["a", "b"] {
        let namespace = Scenario::new(&s.lab, &format!("{}-{team}", s.name)).await?.name;
        let member =
            Member::new("shop".into(), &s.expand("${GIT}"), vec![s.expand("${IMAGES}/api")], json!({}));
        members.push(Member { namespace, ..member });
    }
    Ok(members)
}

async fn may(pod: &Operator, s: &Scenario, request: &str) -> bool {
    let request = s.expand(request);
    let arguments: Vec<&str> =
        ["--kubeconfig", &pod.kubeconfig, "auth", "can-i"].into_iter().chain(request.split(' ')).collect();
    s.lab.cluster.kubectl(&arguments).await.is_ok()
}

async fn some_namespaces(mut s: Scenario) -> Result<()> {
    let mut members = tenants(&s).await?;
    let [pod] =
        s.own_release("applicationNamespaces: ['${NAME}-a', '${NAME}-b']").await?.pods(Some("own")).await?;
    members.iter_mut().for_each(|member| member.labels = s.labels.clone());
    fleet::create(&s.lab, &members).await?;
    // A namespace that is out of reach does not stop the others.
    let (bindings, name) = (
        s.lab.cluster.api("rbac.authorization.k8s.io/v1", "RoleBinding", &members[1].namespace),
        format!("{}-landfall", s.name),
    );
    let mut binding = json!(bindings.get(&name).await?);
    bindings.delete(&name, &Default::default()).await?;
    pod.start().await?;
    fleet::until(&s.lab, &members[..1], "AwaitingRefresh").await?;
    assert_says(&pod.log(), &["RBAC", &members[1].namespace]);
    binding["metadata"] = json!({ "name": name, "namespace": members[1].namespace });
    s.apply(&binding.to_string()).await?;
    fleet::until(&s.lab, &members[1..], "AwaitingRefresh").await?;

    assert!(may(&pod, &s, "get secrets --namespace=${NAME}-a").await);
    assert!(!may(&pod, &s, "list secrets --namespace=${NAME}-a").await);
    assert!(!may(&pod, &s, "patch applications.argoproj.io --namespace=default").await);
    assert!(!may(&pod, &s, "update leases/another --namespace=${NAME}").await);
    Ok(())
}

async fn all_namespaces(mut s: Scenario) -> Result<()> {
    let mut members = tenants(&s).await?;
    let [pod] = s.own_release("applicationNamespaces: ['*']").await?.pods(Some("own")).await?;
    members.iter_mut().for_each(|member| member.labels = s.labels.clone());
    pod.start().await?;
    fleet::create(&s.lab, &members).await?;
    for member in members {
        fleet::until(&s.lab, &[member], "AwaitingRefresh").await?;
    }
    assert!(!may(&pod, &s, "list secrets --namespace=default").await);
    assert!(!may(&pod, &s, "get configmaps/argocd-cm --namespace=default").await);
    Ok(())
}
