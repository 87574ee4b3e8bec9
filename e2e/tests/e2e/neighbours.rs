//! No policy waits for another's work, and a fetch costs about what is new. `make bench` has the times.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::git_proxy::{Fault, GitProxy};
use landfall_e2e::neighbours::Neighbours;
use landfall_e2e::{Distribution, Image, NAMESPACE, Scenario, eventually};
use serde_json::{Value, json};

use crate::git_faults::{behind, proxy};
use crate::{API, HELM, SHARED_KEY, assert_says, by_git, message, settled, update};

crate::tests![
    case_97_large_values,
    case_98_merge_commit,
    case_99_near_commits,
    case_100_newest_build,
    case_101_hanging_login,
    case_102_hanging_webhook,
    case_103_busy_branch,
    warm_up,
    a_fleet_loses_no_record,
];

/// What `fill` adds for 1,000 files, compressed.
const SNAPSHOT_BYTES: usize = 750_000;

const RENDERS: &str = r#"landfall_queue_depth{queue="render"}"#;
const PUT_OFF: &str = r#"landfall_queue_depth{queue="status"}"#;

/// A policy that has settled, and scans each second.
async fn subject(s: &Scenario, repo_url: &str, spec: &str) -> Result<[Member; 1]> {
    s.push("api", "1.0.0").await?;
    let mut member = Member::new(s.name.clone(), repo_url, vec![s.expand("${IMAGES}/api")], s.yaml(spec)?);
    (member.labels, member.spec["interval"]) = (s.labels.clone(), "1s".into());
    let members = [member];
    fleet::create(&s.lab, &members).await?;
    fleet::until(&s.lab, &members, "Running").await.map(|_| members)
}

async fn is_written(s: &Scenario, tag: &str) -> Result<()> {
    s.push("api", tag).await?;
    s.until(&format!("{{reason: AwaitingRefresh, images: [{{desired: {tag}}}]}}")).await.map(drop)
}

/// The operator ends when it has lost its Lease.
async fn case_97_large_values(mut s: Scenario) -> Result<()> {
    let [pod] = s.own_release("leaderElection: {leaseSeconds: 9}").await?.pods(Some("own")).await?;
    pod.start().await?;
    let [small] = subject(&s, &s.expand("${GIT}"), "{}").await?;
    let neighbours = Neighbours { lab: &s.lab, of: &small };
    let large = neighbours.with_large_values().await?;
    is_written(&s, "1.1.0").await?;
    fleet::until(&s.lab, &large, "AwaitingRefresh").await?;
    neighbours.edit_values(&large, 1).await?;
    is_written(&s, "1.2.0").await?;
    assert_eq!(pod.metric("landfall_leader ").await?, 1.0);
    Ok(())
}

/// The policy writes to git with proof, so one snapshot must serve both.
async fn case_98_merge_commit(s: Scenario) -> Result<()> {
    let (proxy, repository) = (proxy(&s).await?, s.repository());
    s.commit(&[]).await?;
    repository.fill(1000, 100).await?;
    behind_filled(&s, &proxy).await?;
    assert_eq!(update(&s, "1.1.0").await?["images"][0]["lastWrite"]["proved"], true);
    let first = proxy.bytes();
    ensure!((SNAPSHOT_BYTES..2 * SNAPSHOT_BYTES).contains(&first), "{first} bytes at first");

    for (age, tag) in [(3, "1.2.0"), (70, "1.3.0")] {
        repository.merge_old_branch(age).await?;
        assert_eq!(update(&s, tag).await?["images"][0]["lastWrite"]["proved"], true);
    }
    let more = proxy.bytes() - first;
    ensure!(more < SNAPSHOT_BYTES / 4, "{more} bytes for two merges");
    Ok(())
}

async fn behind_filled(s: &Scenario, proxy: &GitProxy) -> Result<()> {
    s.push("api", "1.0.0").await?;
    s.create_application(&format!("source: {{repoURL: '{}', path: chart}}", proxy.url(&s.name))).await?;
    s.until_deployed().await?;
    s.policy(&by_git("secretRef: {name: '${NAME}'}")).await?;
    s.until("reason: Running").await.map(drop)
}

async fn case_99_near_commits(s: Scenario) -> Result<()> {
    const JOB: &str = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {jobTemplate:
      {spec: {template: {spec: {containers: [{name: report, image: '${IMAGES}/api:{{ .Values.i0.tag }}'}]}}}}}}";
    let (proxy, repository) = (GitProxy::start(&s.lab.gitea.url).await?, s.repository());
    let chart = "{apiVersion: v2, name: jobs, version: 1.0.0}";
    s.commit(&[("jobs/Chart.yaml", chart), ("jobs/templates/report.yaml", JOB)]).await?;
    repository.fill(1000, 30).await?;
    s.push("api", "1.0.0").await?;

    let mut members = Vec::new();
    for age in [4, 9, 0, 7, 2, 5, 1, 8, 3, 6] {
        let (name, images) = (format!("{}-{age}", s.name), vec![s.expand("${IMAGES}/api")]);
        let member = Member::new(name, &proxy.url(&s.name), images, json!({ "preflight": "Auto" }));
        let member = Member { path: "jobs".into(), ..member };
        let revision = repository.served(&["rev-parse", &format!("main~{age}")]).await?;
        let job = json!({ "group": "batch", "version": "v1", "kind": "CronJob", "name": "report", "status": "Synced" });
        let status = json!({ "summary": null, "resources": [job], "sync": { "revision": revision.trim() } });
        let mut application = member.application();
        json_patch::merge(&mut application["status"], &status);
        s.apply(&format!("{application}\n---\n{}", member.policy())).await?;
        members.push(member);
    }
    fleet::until(&s.lab, &members, "Rendered").await?;
    ensure!(proxy.bytes() < 2 * SNAPSHOT_BYTES, "{} bytes for ten commits", proxy.bytes());
    Ok(())
}

/// At the registry's rate, dating all tags takes five minutes.
async fn case_100_newest_build(mut s: Scenario) -> Result<()> {
    let port = s.lab.programs.free_port();
    let registry = Distribution::start(&s.lab.programs, port, &json!({ "auth": null })).await?;
    let values = format!(
        "config: {{allowedRegistries: [plain.example.com],
           registries: [{{host: plain.example.com, url: 'http://127.0.0.1:{port}', requestsPerSecond: 10}}]}}"
    );
    let [pod] = s.own_release(&values).await?.pods(Some("own")).await?;
    pod.start().await?;
    registry.pusher().push(&s.name, "1.0.0", &Image::default()).await?;
    registry.add_tags(&s.name, "1.0.0", 3000)?;
    let (images, spec) = (vec![format!("plain.example.com/{}", s.name)], json!({ "interval": "2s" }));
    let member = Member::new(s.name.clone(), &s.expand("${GIT}"), images, spec);
    let members = [Member { labels: s.labels.clone(), ..member }];
    fleet::create(&s.lab, &members).await?;
    s.until("reason: Running").await?;

    Neighbours { lab: &s.lab, of: &members[0] }.with_newest_build().await?;
    let before = pod.metric("landfall_registry_request_seconds_count").await?;
    pod.until_metric("landfall_registry_request_seconds_count", |count| count > before + 50.0).await?;
    registry.pusher().push(&s.name, "1.1.0", &Image::default()).await?;
    s.until("{reason: AwaitingRefresh, images: [{desired: 1.1.0}]}").await?;
    assert_eq!(s.sibling("newest").status().await?["images"][0]["latest"], Value::Null);
    Ok(())
}

/// The hanging request is given up only after `limits.gitTimeout`, which is longer than any wait here.
async fn case_101_hanging_login(mut s: Scenario) -> Result<()> {
    let values = "config: {limits: {requestTimeout: 5s, gitTimeout: 10m}}";
    let [pod] = s.own_release(values).await?.pods(Some("own")).await?;
    pod.start().await?;
    let proxy = proxy(&s).await?;
    s.commit(&[]).await?;
    let spec = "writeBack: {method: Git, git: {secretRef: {name: '${NAME}'}}}";
    let [good] = subject(&s, &proxy.url(&s.name), spec).await?;
    let hanging = [Neighbours { lab: &s.lab, of: &good }.with_hanging_login(&proxy).await?];
    is_written(&s, "1.1.0").await?;
    let status = fleet::until(&s.lab, &hanging, "GitFailed").await?.remove(0);
    assert_says(message(&status, "i0"), &["no answer for 5s", "the login"]);
    is_written(&s, "1.2.0").await
}

/// The operator has 16 slots, so more patches hang at once only if each has given its slot up.
async fn case_102_hanging_webhook(mut s: Scenario) -> Result<()> {
    let [pod] = s.own_release("{}").await?.pods(Some("own")).await?;
    pod.start().await?;
    let [free] = subject(&s, &s.expand("${GIT}"), "{}").await?;
    let webhook = Neighbours { lab: &s.lab, of: &free }.with_hanging_webhook().await?;
    webhook.until_open(17).await?;
    is_written(&s, "1.1.0").await?;
    s.lab.cluster.kubectl(&["delete", "validatingwebhookconfiguration", &s.name]).await?;
    let members = webhook.members.clone();
    drop(webhook);
    fleet::until(&s.lab, &members, "AwaitingRefresh").await.map(drop)
}

async fn case_103_busy_branch(s: Scenario) -> Result<()> {
    let (proxy, repository) = (proxy(&s).await?, s.repository());
    behind(&s, &proxy).await?;
    proxy.set(Fault::Slow(Duration::from_millis(300)));
    let someone_commits = async {
        let mut seconds = tokio::time::interval(Duration::from_secs(1));
        loop {
            seconds.tick().await;
            // It loses the race that landfall wins.
            repository.change(&[], &[&["commit", "--quiet", "--allow-empty", "--message=Busy"]]).await.ok();
        }
    };
    let five_updates = async {
        for minor in 1..=5 {
            s.push("api", &format!("1.{minor}.0")).await?;
            let is_pushed = || async {
                ensure!(repository.updates("main").await?.len() == minor, "it is {}", s.status().await?);
                Ok(())
            };
            eventually("the commit", is_pushed).await?;
        }
        Ok(())
    };
    tokio::select! {
        outcome = five_updates => outcome,
        never = someone_commits => never,
    }
}

async fn warm_up(mut s: Scenario) -> Result<()> {
    let [pod] = s.own_release("config: {warmUpAfter: 1s}").await?.pods(Some("own")).await?;
    pod.start().await?;
    settled(&s, HELM, API).await?;
    let has_rendered = async |count: f64| {
        pod.until_metric("landfall_render_seconds_count", |renders| renders == count).await?;
        pod.until_metric(r#"landfall_queue_depth{queue="warm_up"}"#, |depth| depth == 0.0).await
    };
    has_rendered(1.0).await?;
    assert_eq!(update(&s, "1.1.0").await?["images"][0]["lastWrite"]["proved"], true);
    has_rendered(2.0).await?;

    // What is ready is never used for a chart that has changed since.
    s.commit(&[SHARED_KEY]).await?;
    s.push("api", "1.2.0").await?;
    s.until("{state: Blocked, reason: TouchesOtherImages, images: [{desired: 1.1.0}]}").await.map(drop)
}

/// More wait for renders than there is room for, and the records of the first patches are put off behind them.
async fn a_fleet_loses_no_record(mut s: Scenario) -> Result<()> {
    let [pod] = s.own_release("config: {limits: {renders: 1}}").await?.pods(Some("own")).await?;
    let image = s.expand("${IMAGES}/api");
    let template = format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: api}}, spec: {{template: {{spec: {{containers: [{{name: api, image: '{image}:{{{{ .Values.i0.tag }}}}'}}]}}}}}}}}"
    );
    let chart = [
        ("small/Chart.yaml", "{apiVersion: v2, name: small, version: 1.0.0}"),
        ("small/templates/api.yaml", &template),
    ];
    s.repository().commit(&chart.map(|(path, text)| (path.to_owned(), text.to_owned()))).await?;
    let member = |index: usize| Member {
        path: "small".into(),
        labels: s.labels.clone(),
        ..Member::new(
            s.sibling(&index.to_string()).name,
            &s.expand("${GIT}"),
            vec![image.clone()],
            json!({ "preflight": "Auto" }),
        )
    };
    let members: Vec<Member> = (0..80).map(member).collect();
    s.push("api", "1.1.0").await?;
    fleet::create(&s.lab, &members).await?;
    pod.start().await?;

    // A person takes one patch back before it is on record. That must be noticed at once, and a kill must not undo it.
    pod.until_metric(PUT_OFF, |depth| depth > 1.0).await?;
    let unrecorded = || async {
        let policies = s.lab.cluster.list("landfall.dev/v1alpha1", "ImageUpdatePolicy", NAMESPACE).await?;
        let is_writing = |member: &&Member| {
            policies
                .iter()
                .any(|it| it["metadata"]["name"] == member.name && it["status"]["reason"] == "AwaitingWrite")
        };
        let own = Scenario {
            name: members.iter().find(is_writing).context("none is writing")?.name.clone(),
            ..s.clone()
        };
        ensure!(
            own.patches().len() == 1 && own.status().await?["reason"] == "AwaitingWrite",
            "{} is not that",
            own.name
        );
        Ok(own)
    };
    let edited = eventually("a patch that is not on record", unrecorded).await?;
    edited.patch_application("spec: {source: {helm: {parameters: [{name: i0.tag, value: 1.0.0}]}}}").await?;
    edited.until("reason: EditedElsewhere").await?;
    ensure!(pod.metric(RENDERS).await? > 16.0, "the edit has waited for the whole fleet");
    pod.restart().await?;

    // A fleet's renders yield to the other tests, so each part of them gets a deadline of its own.
    pod.until_metric("landfall_render_seconds_count", |renders| renders > 0.0).await?;
    for most in [50.0, 35.0, 20.0] {
        pod.until_metric(RENDERS, |depth| depth < most).await?;
    }
    let others: Vec<Member> = members.into_iter().filter(|member| member.name != edited.name).collect();
    for status in fleet::until(&s.lab, &others, "AwaitingRefresh").await? {
        let write = &status["images"][0]["lastWrite"];
        assert_eq!(json!([write["from"], write["to"], write["proved"]]), json!(["1.0.0", "1.1.0", true]));
    }
    edited.until("{reason: EditedElsewhere, images: [{desired: 1.0.0}]}").await?;
    assert_eq!(edited.patches().len(), 1);
    Ok(())
}
