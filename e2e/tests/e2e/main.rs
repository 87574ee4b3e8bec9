//! landfall as a user meets it, in the lab. All tests share one lab, each under its own name.

mod availability;
mod bad_input;
mod cases;
mod chart;
mod control_plane;
mod credentials;
mod faults;
mod forges;
mod git_access;
mod git_faults;
mod git_kills;
mod git_targets;
mod git_updates;
mod guards;
mod health;
mod limits;
mod migrate;
mod operator;
mod ownership;
mod pair;
mod proof;
mod pull_requests;
mod rendering;
mod rollback;
mod scenarios;
mod sets;
mod signatures;
mod status;
mod strategies;
mod takeover;
mod targets;
mod telemetry;
mod tls;
mod tools;
mod webhooks;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use futures::future::LocalBoxFuture;
use landfall_e2e::{Lab, Programs, Scenario};
use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};
use tokio::sync::RwLock;

/// The tests mostly wait, so more of them run at once than there are cores.
const THREADS: usize = 7;

const HELM: &str = "source: {path: chart}";
const API: &str = "images: [{alias: api, repository: '${IMAGES}/api', target: {helm: {tag: api.image.tag}}}]";
const MANY_NAMES: [&str; 4] = ["api", "web", "worker", "cron"];

struct Test {
    module: &'static str,
    name: &'static str,
    /// Whether it disturbs the operator, and so runs while no other test does.
    alone: bool,
    run: fn(Scenario) -> LocalBoxFuture<'static, Result<()>>,
}

#[macro_export]
macro_rules! tests {
    ($($name:ident),* $(,)?) => { $crate::tests!(alone = false; $($name),*); };
    (alone = $alone:literal; $($name:ident),* $(,)?) => {
        pub const TESTS: &[$crate::Test] = &[$($crate::Test {
            module: module_path!(),
            name: stringify!($name),
            alone: $alone,
            run: |scenario| Box::pin($name(scenario)),
        }),*];
    };
}

fn main() -> Result<ExitCode> {
    landfall_e2e::isolate_real_argocd()?;
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(THREADS);
    let modules = [
        limits::TESTS,
        faults::TESTS,
        availability::TESTS,
        telemetry::TESTS,
        takeover::TESTS,
        sets::TESTS,
        migrate::TESTS,
        rollback::TESTS,
        guards::TESTS,
        signatures::TESTS,
        pull_requests::TESTS,
        cases::TESTS,
        proof::TESTS,
        rendering::TESTS,
        tools::TESTS,
        forges::TESTS,
        git_faults::TESTS,
        git_updates::TESTS,
        git_targets::TESTS,
        git_access::TESTS,
        ownership::TESTS,
        status::TESTS,
        scenarios::TESTS,
        targets::TESTS,
        strategies::TESTS,
        credentials::TESTS,
        webhooks::TESTS,
        tls::TESTS,
        bad_input::TESTS,
        chart::TESTS,
        health::TESTS,
        operator::TESTS,
        git_kills::TESTS,
        control_plane::TESTS,
    ];
    let names: Vec<String> =
        modules.iter().copied().flatten().map(|test| test.name.replace('_', "-")).collect();
    let trial = |test: &Test, lab: Option<(Arc<Lab>, tokio::runtime::Handle, Arc<RwLock<()>>)>| {
        let (run, alone, name, names) = (test.run, test.alone, test.name, names.clone());
        Trial::test(format!("{}::{name}", test.module.trim_start_matches("e2e::")), move || {
            let (lab, runtime, turns) = lab.ok_or("the lab is not up")?;
            let outcome = runtime.block_on(async {
                let _turn =
                    if alone { (Some(turns.write().await), None) } else { (None, Some(turns.read().await)) };
                let scenario = Scenario::new(&lab, &name.replace('_', "-")).await?;
                let outcome = run(scenario.clone()).await;
                scenario.end(&names).await.and(outcome)
            });
            outcome.map_err(|error| format!("{error:#}").into())
        })
    };

    let (programs, _cleanup) = Programs::new()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let all = || modules.iter().copied().flatten();
    let needed = !arguments.list && all().any(|test| !arguments.is_filtered_out(&trial(test, None)));
    let lab = if needed { Some(runtime.block_on(Lab::start(programs))?) } else { None };
    let shared = lab.map(|lab| (lab, runtime.handle().clone(), Arc::default()));
    Ok(libtest_mimic::run(&arguments, all().map(|test| trial(test, shared.clone())).collect()).exit_code())
}

/// The message of an image in a policy's status.
fn message<'a>(status: &'a Value, alias: &str) -> &'a str {
    let image = status["images"].as_array().into_iter().flatten().find(|image| image["alias"] == alias);
    image.and_then(|image| image["message"].as_str()).unwrap_or_default()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

/// `Ready`, `UpdatePending`, `UpdateApplied` and `Stalled`.
fn conditions(status: &Value) -> [&str; 4] {
    ["Ready", "UpdatePending", "UpdateApplied", "Stalled"].map(|name| {
        let condition = status["conditions"].as_array().into_iter().flatten().find(|c| c["type"] == name);
        condition.and_then(|condition| condition["status"].as_str()).unwrap_or_default()
    })
}

/// `API`, written to git with these settings.
fn by_git(settings: &str) -> String {
    format!("{{writeBack: {{method: Git, git: {{{settings}}}}}, {API}}}")
}

/// Runs a test once for each write-back method, side by side. It is given the policy's `writeBack`.
async fn by_both_methods<F: Future<Output = Result<()>>>(
    s: Scenario,
    test: impl Fn(Scenario, &'static str) -> F,
) -> Result<()> {
    let in_git = Scenario::new(&s.lab, &format!("{}-git", s.name)).await?;
    let by_git = test(in_git, "writeBack: {method: Git, git: {target: HelmValues}}");
    tokio::try_join!(test(s, "writeBack: {method: Application}"), by_git).map(drop)
}

/// How many patches and commits landfall has made.
async fn writes(s: &Scenario) -> Result<usize> {
    Ok(s.patches().len() + s.repository().updates("main").await?.len())
}

/// `API`, with more fields for the image.
fn api_with(fields: &str) -> String {
    API.replace("alias: api", &format!("alias: api, {fields}"))
}

/// A Helm Application that runs `api:1.0.0`, and a policy that has seen that.
async fn settled(s: &Scenario, application: &str, policy: &str) -> Result<()> {
    s.push("api", "1.0.0").await?;
    s.deploy(application).await?;
    s.policy(policy).await?;
    s.until("{reason: Running, applied: 1/1}").await.map(drop)
}

/// Pushes a tag of `api`, and waits until only that runs and the status says so.
async fn update(s: &Scenario, tag: &str) -> Result<Value> {
    s.push("api", tag).await?;
    s.until(&format!("{{reason: Running, applied: 1/1, images: [{{desired: '{tag}', live: ['{tag}']}}]}}"))
        .await
}

/// Commits a Deployment with a container at `v1.1.14` for each of `MANY_NAMES`.
async fn commit_many_images(s: &Scenario) -> Result<()> {
    let containers =
        MANY_NAMES.map(|name| json!({ "name": name, "image": format!("${{IMAGES}}/{name}:v1.1.14") }));
    let mut deployment = s.yaml(include_str!("../../fixtures/repository/kustomize/web.yaml"))?;
    deployment["spec"]["template"]["spec"]["containers"] = json!(containers);
    s.commit(&[("kustomize/web.yaml", &deployment.to_string())]).await.map(drop)
}
