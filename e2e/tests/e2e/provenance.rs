//! What an image was built from: in commits, pull requests and messages, and as a mark on its commit.

use anyhow::{Result, ensure};
use landfall_e2e::receivers::{Receiver, Service, TOKEN};
use landfall_e2e::{Image, Scenario, USER, eventually};
use reqwest::Method;
use serde_json::{Value, json};

use crate::notifications::{as_team, notifier, until_notifier};
use crate::pull_requests::{api, merge, requests};
use crate::rollback::IMPATIENT;
use crate::{API, HELM, assert_says, by_git};

crate::tests![links_to_the_change, commits_are_marked];

/// Commits to the repository of `code`, and pushes an image of `s` that is built from that. Returns the commit.
async fn build(s: &Scenario, code: &Scenario, tag: &str, platforms: &[&'static str]) -> Result<String> {
    code.repository().commit(&[("version".into(), tag.into())]).await?;
    let revision = code.repository().tip().await?;
    let labels = json!({
        "org.opencontainers.image.source": code.expand("${GIT}"),
        "org.opencontainers.image.revision": revision,
        "note": "by @everyone,\nfixes #1",
    });
    s.push_built("api", tag, &Image { labels, platforms: platforms.into(), ..Image::default() }).await?;
    Ok(revision)
}

async fn links_to_the_change(mut s: Scenario) -> Result<()> {
    as_team(&mut s);
    let (code, chat) = (s.sibling("code"), Receiver::start(Service::Slack).await?);
    notifier(&s, "chat", "type: Slack", json!({ "url": chat.url() })).await?;
    let old = build(&s, &code, "1.0.0", &["linux/amd64"]).await?;
    s.deploy(HELM).await?;
    let template =
        "{% for c in changes %}Ship {{ c.revision[:7] }} {{ c.labels.note }}{{ c.labels.none }}{% endfor %}";
    s.policy(&by_git(&format!("target: HelmValues, pullRequest: {{}}, commit: {{message: '{template}'}}")))
        .await?;
    s.until("reason: Running").await?;
    let new = build(&s, &code, "1.1.0", &["linux/arm64", "linux/amd64"]).await?;
    s.until("reason: AwaitingMerge").await?;

    let link = format!("{}/shop/{}/compare/{old}...{new}", s.lab.gitea.url, code.name);
    let request = requests(&s).await?.remove(0);
    assert_eq!(request["title"], format!("Ship {new:.7} by ＠everyone, fixes ＃1"));
    assert_says(request["body"].as_str().unwrap(), &[&format!("[changes]({link})")]);
    assert_eq!(
        api(&code, Method::GET, &format!("compare/{old}...{new}"), json!({})).await?["total_commits"],
        1
    );
    chat.until(&[
        "Waiting for a merge",
        &link,
        &format!("<{}|Pull request>", request["html_url"].as_str().unwrap()),
    ])
    .await?;
    merge(&s, 1, "rebase").await?;
    chat.until(&["Landed in", &link]).await?;
    assert_says(&s.repository().served(&["log", "-1", "main"]).await?, &[&format!("Changes in api: {link}")]);
    assert_eq!(
        s.lab.gitea.requests(&format!("GET /v2/shop/{}/api/blobs/", s.name)),
        2,
        "one config for each version"
    );
    Ok(())
}

/// The commit's marks on the real Gitea, newest first.
async fn marks(code: &Scenario, commit: &str) -> Result<Vec<Value>> {
    let path = format!("statuses/{commit}?sort=highestindex");
    Ok(serde_json::from_value(api(code, Method::GET, &path, json!({})).await?)?)
}

async fn until_marked(code: &Scenario, commit: &str, state: &str, description: &str) -> Result<()> {
    let marked = || async {
        let all = marks(code, commit).await?;
        ensure!(
            all.iter().any(|it| it["status"] == state && it["description"] == description),
            "they are {all:?}"
        );
        Ok(())
    };
    eventually(&format!("the mark {description:?}"), marked).await
}

async fn commits_are_marked(mut s: Scenario) -> Result<()> {
    as_team(&mut s);
    let (code, other) = (s.sibling("code"), s.sibling("other"));
    let scopes = json!({ "name": s.name, "scopes": ["write:repository"] });
    let token = s.lab.gitea.post(&format!("users/{}/tokens", USER), scopes).await?["sha1"].take();
    let gitea =
        notifier(&s, "gitea", "type: Gitea", json!({ "url": code.expand("${GIT}"), "token": token })).await?;
    let mut stand_ins = Vec::new();
    for (suffix, service) in [("hub", Service::GitHub), ("lab", Service::GitLab)] {
        let receiver = Receiver::start(service).await?;
        let secret =
            json!({ "url": format!("{}/shop/*", s.lab.gitea.url), "apiURL": receiver.url(), "token": TOKEN });
        notifier(&s, suffix, &format!("type: {service:?}"), secret).await?;
        stand_ins.push(receiver);
    }
    let first = build(&s, &code, "1.0.0", &["linux/amd64"]).await?;
    assert_says(&s.landfall(&["notify", "--test", &gitea.name]).await?.1, &["accepts the token"]);
    s.deploy(IMPATIENT).await?;
    s.policy(&format!("{{preflight: Disabled, rollback: OnFailure, degradedFor: 1s, {API}}}")).await?;
    s.until("reason: Running").await?;

    let good = build(&s, &code, "1.1.0", &["linux/amd64"]).await?;
    until_marked(&code, &good, "success", &format!("Runs in {}: api 1.0.0 → 1.1.0", s.name)).await?;
    s.lab.failing.add(&s.expand("${IMAGES}/api:1.2.0"));
    let bad = build(&s, &code, "1.2.0", &["linux/amd64"]).await?;
    until_marked(&code, &bad, "failure", &format!("Rolled back in {} (Degraded): api 1.2.0 → 1.1.0", s.name))
        .await?;
    stand_ins[0].until(&[&format!("/repos/shop/{}/statuses/{good}", code.name), "success"]).await?;
    stand_ins[1].until(&[&format!("/projects/shop%2F{}/statuses/{bad}", code.name), "\"failed\""]).await?;

    let foreign = build(&s, &other, "1.3.0", &["linux/amd64"]).await?;
    let why =
        format!("the Secret's url does not name the image's source, {}/shop/{}", s.lab.gitea.url, other.name);
    let skipped =
        json!({ "lastSkipped": { "message": format!("Landed of {} (api 1.1.0 → 1.3.0): {why}", s.name) } });
    until_notifier(&gitea, &skipped.to_string()).await?;
    assert_eq!((marks(&other, &foreign).await?, marks(&code, &first).await?), (vec![], vec![]));
    assert!(marks(&code, &good).await?.iter().all(|mark| mark["status"] == "success"));
    Ok(())
}
