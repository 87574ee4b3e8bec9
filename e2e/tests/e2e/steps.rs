//! What the tests of many modules do and assert.

use anyhow::{Result, ensure};
use landfall_e2e::{Scenario, eventually};
use serde_json::{Value, json};

pub const HELM: &str = "source: {path: chart}";
pub const API: &str =
    "images: [{alias: api, repository: '${IMAGES}/api', target: {helm: {tag: api.image.tag}}}]";
pub const MANY_NAMES: [&str; 4] = ["api", "web", "worker", "cron"];

/// A file that makes `api.image.tag` move a second image, `db`, unless the value `dbTag` is set.
pub const SHARED_KEY: (&str, &str) = (
    "chart/templates/db.yaml",
    "{apiVersion: v1, kind: Pod, metadata: {name: db},
  spec: {containers: [{name: db, image: '${IMAGES}/db:{{ .Values.dbTag | default .Values.api.image.tag }}'}]}}",
);

/// The message of an image in a policy's status.
pub fn message<'a>(status: &'a Value, alias: &str) -> &'a str {
    let image = status["images"].as_array().into_iter().flatten().find(|image| image["alias"] == alias);
    image.and_then(|image| image["message"].as_str()).unwrap_or_default()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

/// Waits until the status has all that `expected` has, and the message of `api` has `part`. Returns that message.
pub async fn until_says(s: &Scenario, expected: &str, part: &str) -> Result<String> {
    let is_said = || async {
        let status = s.until(expected).await?;
        ensure!(message(&status, "api").contains(part), "it is {status}");
        Ok(message(&status, "api").to_owned())
    };
    eventually(&format!("the status of {} to say {part:?}", s.name), is_said).await
}

/// The error has every failure, and not only the first.
pub fn all_pass(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let failures: Vec<String> =
        outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// `Ready`, `UpdatePending`, `UpdateApplied` and `Stalled`.
pub fn conditions(status: &Value) -> [&str; 4] {
    ["Ready", "UpdatePending", "UpdateApplied", "Stalled"].map(|name| {
        let condition = status["conditions"].as_array().into_iter().flatten().find(|c| c["type"] == name);
        condition.and_then(|condition| condition["status"].as_str()).unwrap_or_default()
    })
}

/// `API`, written to git with these settings.
pub fn by_git(settings: &str) -> String {
    format!("{{writeBack: {{method: Git, git: {{{settings}}}}}, {API}}}")
}

/// Runs a test once for each write-back method, side by side. It is given the policy's `writeBack`.
pub async fn by_both_methods<F: Future<Output = Result<()>>>(
    s: Scenario,
    test: impl Fn(Scenario, &'static str) -> F,
) -> Result<()> {
    let in_git = Scenario::new(&s.lab, &format!("{}-git", s.name)).await?;
    let by_git = test(in_git, "writeBack: {method: Git, git: {target: HelmValues}}");
    tokio::try_join!(test(s, "writeBack: {method: Application}"), by_git).map(drop)
}

/// How many patches and commits landfall has made.
pub async fn writes(s: &Scenario) -> Result<usize> {
    Ok(s.patches().len() + s.repository().updates("main").await?.len())
}

/// `API`, with more fields for the image.
pub fn api_with(fields: &str) -> String {
    API.replace("alias: api", &format!("alias: api, {fields}"))
}

/// A Helm Application that runs `api:1.0.0`, and a policy that has seen that.
pub async fn settled(s: &Scenario, application: &str, policy: &str) -> Result<()> {
    s.push("api", "1.0.0").await?;
    s.deploy(application).await?;
    s.policy(policy).await?;
    s.until("{reason: Running, applied: 1/1}").await.map(drop)
}

/// Pushes a tag of `api`, and waits until only that runs and the status says so.
pub async fn update(s: &Scenario, tag: &str) -> Result<Value> {
    s.push("api", tag).await?;
    s.until(&format!("{{reason: Running, applied: 1/1, images: [{{desired: '{tag}', live: ['{tag}']}}]}}"))
        .await
}

/// Commits a Deployment with a container at `v1.1.14` for each of `MANY_NAMES`.
pub async fn commit_many_images(s: &Scenario) -> Result<()> {
    commit_containers(s, &MANY_NAMES, "v1.1.14").await
}

/// Commits a kustomization whose Deployment has a container at `tag` for each of the images.
pub async fn commit_containers(s: &Scenario, images: &[&str], tag: &str) -> Result<()> {
    let containers: Vec<Value> = images
        .iter()
        .map(|name| json!({ "name": name, "image": format!("${{IMAGES}}/{name}:{tag}") }))
        .collect();
    let mut deployment = s.yaml(include_str!("../../fixtures/repository/kustomize/web.yaml"))?;
    deployment["spec"]["template"]["spec"]["containers"] = json!(containers);
    s.commit(&[("kustomize/web.yaml", &deployment.to_string())]).await.map(drop)
}

/// The Helm parameters of the Application's one source, as a map.
pub async fn parameters(s: &Scenario) -> Result<Value> {
    let app = s.application().await?;
    let all = app["spec"]["source"]["helm"]["parameters"].as_array().into_iter().flatten();
    Ok(all.map(|entry| (entry["name"].as_str().unwrap_or_default(), entry["value"].clone())).collect())
}
