//! An image's way from the registry to its Pods, and the link at which it stands.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::api::{ImageSpec, ImageStatus, ImageUpdatePolicy, Promotion, Reason, State, Step, Use};
use crate::argocd::Application;
use crate::json::{at, text, texts};
use crate::yaml;

#[derive(Serialize)]
pub struct Chain {
    pub alias: String,
    pub state: State,
    pub reason: Reason,
    /// What is wrong, where, and what to do.
    pub message: String,
    pub links: Vec<ChainLink>,
}

#[derive(Serialize)]
pub struct ChainLink {
    pub link: Link,
    pub standing: LinkState,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Link {
    Registry,
    Upstream,
    Choice,
    Approval,
    Write,
    Comparison,
    Sync,
    Pods,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum LinkState {
    Passed,
    Waiting,
    Stopped,
    NotReached,
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Chain {
    pub fn new(
        policy: &ImageUpdatePolicy,
        spec: &ImageSpec,
        status: &ImageStatus,
        app: Option<&Value>,
    ) -> Self {
        let stop = stop(status, app);
        let of_app =
            |describe: fn(&Value) -> String| app.map_or("the Application cannot be read".into(), describe);
        let chart = status.discovered.as_ref().and_then(|found| found.target.chart.as_ref());
        let repository = chart.map_or(spec.repository.clone(), |chart| chart.repository(None).canonical());
        let has_approval = policy.needs_approval() || status.reason.awaits_approval();
        let details = [
            (Link::Registry, Some(format!("{repository}, every {}", policy.spec.interval))),
            (Link::Upstream, policy.spec.promotion.as_ref().map(upstream)),
            (Link::Choice, Some(choice(spec, status))),
            (Link::Approval, has_approval.then(|| approval(status))),
            (Link::Write, Some(write(status))),
            (Link::Comparison, Some(of_app(comparison))),
            (Link::Sync, Some(of_app(sync))),
            (Link::Pods, Some(pods(status, app))),
        ];
        let details = details.into_iter().filter_map(|(link, detail)| Some((link, detail?)));
        let step = |(link, detail): (Link, String)| {
            let standing = match (stop, status.state) {
                (Some(stop), _) if link > stop => LinkState::NotReached,
                (Some(stop), State::Blocked | State::Stalled) if link == stop => LinkState::Stopped,
                (Some(stop), _) if link == stop => LinkState::Waiting,
                _ => LinkState::Passed,
            };
            ChainLink { link, standing, detail }
        };
        let ImageStatus { alias, state, reason, message, .. } = status.clone();
        Self { alias, state, reason, message, links: details.map(step).collect() }
    }
}

/// The link at which the image stands. `None` if it has landed.
fn stop(status: &ImageStatus, app: Option<&Value>) -> Option<Link> {
    let is_syncing = app.is_some_and(|app| text(app, "/status/operationState/phase") == "Running");
    Some(match (status.step(), status.reason) {
        _ if status.state == State::Applied => return None,
        (_, Reason::GroupIncomplete) => Link::Choice,
        (_, Reason::AwaitingUpstream | Reason::UpstreamInvalid | Reason::UpstreamUnavailable) => {
            Link::Upstream
        }
        (_, Reason::AwaitingApproval | Reason::DestructiveChange) => Link::Approval,
        (_, Reason::RollingOut | Reason::TimedOut) if is_syncing => Link::Sync,
        (_, Reason::InvalidSpec) if status.latest.is_none() => Link::Choice,
        (_, Reason::NoMatchingTag) | (Step::Choice, _) => Link::Choice,
        (Step::Registry, _) => Link::Registry,
        (Step::Render, Reason::Proving) if status.desired != status.latest => Link::Write,
        (Step::Comparison, _) => Link::Comparison,
        (Step::Sync, _) => Link::Sync,
        (Step::Pods | Step::Render, _) => Link::Pods,
        (Step::Spec | Step::Application | Step::Target | Step::Git | Step::Claim, _)
        | (Step::Gate | Step::Proof | Step::Write | Step::PullRequest | Step::Later, _) => Link::Write,
    })
}

fn upstream(promotion: &Promotion) -> String {
    let names: Vec<String> = promotion.from.iter().map(ToString::to_string).collect();
    format!(
        "what has run healthy for {} in {}",
        promotion.soak.as_deref().unwrap_or("0s"),
        names.join(" and ")
    )
}

fn approval(status: &ImageStatus) -> String {
    let writes = [&status.pending_write, &status.proposed_write, &status.last_write];
    let approved =
        writes.into_iter().flatten().next().and_then(|it| Some((&it.to, it.approved_by.as_ref()?)));
    match (&status.awaiting_approval, approved) {
        (Some(version), _) => format!("{version} has none"),
        (None, Some((version, approver))) => format!("{version} was approved by {approver}"),
        (None, None) => "no version waits for one".into(),
    }
}

fn choice(spec: &ImageSpec, status: &ImageStatus) -> String {
    let best =
        format!("{}, by {}", status.latest.as_deref().unwrap_or("none"), yaml::flow(&json!(spec.select)));
    match &spec.pin {
        Some(pin) => format!("{pin}, by pin; without it, {best}"),
        None => best,
    }
}

fn write(status: &ImageStatus) -> String {
    let Some(target) = &status.target else { return "it has no target".into() };
    let place = format!(
        "{}{}",
        yaml::flow(&json!(target)),
        if status.discovered.is_some() { ", found by a render" } else { "" }
    );
    match status.last_write.as_ref().filter(|write| Some(&write.to) == status.desired.as_ref()) {
        Some(write) => {
            let commit =
                write.commit.as_ref().map(|commit| format!(" in commit {commit:.7}")).unwrap_or_default();
            format!(
                "{} was written to {place}{commit} at {}, {}",
                write.to,
                write.time.0,
                if write.proved { "proved" } else { "unproven" }
            )
        }
        None => format!(
            "{} is asked for; the target is {place}",
            status.desired.as_deref().unwrap_or("no known version")
        ),
    }
}

fn revisions(holder: &Value) -> String {
    let short =
        |revision: &str| if revision.len() == 40 { format!("{revision:.7}") } else { revision.into() };
    let all: Vec<String> = texts(holder, "/revisions")
        .chain(at(holder, "/revision").as_str())
        .filter(|revision| !revision.is_empty())
        .map(short)
        .collect();
    if all.is_empty() { String::new() } else { format!(" at {}", all.join(", ")) }
}

fn comparison(app: &Value) -> String {
    match text(app, "/status/sync/status") {
        "" => "Argo CD has made none".into(),
        result => {
            let drifted = Application::from_json(app).drifted();
            format!("{result}{}{drifted}", revisions(at(app, "/status/sync")))
        }
    }
}

fn sync(app: &Value) -> String {
    let state = at(app, "/status/operationState");
    let last = match (text(state, "/phase"), text(state, "/finishedAt")) {
        ("", _) => "none has run".into(),
        // Its message names the resource or hook that it waits for.
        ("Running", _) => match text(state, "/message") {
            "" => format!("running since {}", text(state, "/startedAt")),
            said => format!("running since {} ({said})", text(state, "/startedAt")),
        },
        (phase, end) => format!("{phase}{}, {end}", revisions(at(state, "/syncResult"))),
    };
    format!("{last}; auto-sync is {}", if Application::from_json(app).auto_sync { "on" } else { "off" })
}

fn pods(status: &ImageStatus, app: Option<&Value>) -> String {
    let images = match status.rendered.as_ref().filter(|rendered| !rendered.versions.is_empty()) {
        _ if status.target.as_ref().is_some_and(|target| target.chart.is_some()) => {
            format!("{} of the chart is deployed", status.live.first().map_or("no version", String::as_str))
        }
        _ if !status.live.is_empty() => format!("they run {}", status.live.join(", ")),
        Some(rendered) => format!(
            "none shows it; the manifests have {} ({})",
            rendered.versions.join(", "),
            rendered.kinds.join(", ")
        ),
        None => "none shows it".into(),
    };
    let Some(app) = app.map(Application::from_json) else { return images };
    let Some(health) = app.health else { return images };
    format!("{images}; the Application is {health}{}", app.holdups_or_suspects(&uses(status)))
}

/// Those of the last render, or else those that the proof of the last write found.
fn uses(status: &ImageStatus) -> Vec<Use> {
    let rendered = status.rendered.iter().map(|rendered| &rendered.uses);
    let proved = status.last_write.iter().map(|write| &write.uses);
    rendered.chain(proved).find(|uses| !uses.is_empty()).cloned().unwrap_or_default()
}
