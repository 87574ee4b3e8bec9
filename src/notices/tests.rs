use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::*;
use crate::api::{ImageUpdatePolicy, Notice, PolicyStatus};

/// A policy with the images `api` and `web`, and a notifier `chat`.
struct Story {
    policy: ImageUpdatePolicy,
    status: Value,
    recipients: Vec<Recipient>,
    delivered: Vec<(String, String)>,
    dropped: Vec<&'static str>,
    now: Timestamp,
    wake_at: Option<Timestamp>,
}

fn yaml(text: &str) -> Value {
    let text = text.replace("NOW", "'2026-01-01T00:00:00Z'");
    serde_saphyr::from_str(&text).unwrap()
}

fn recipient(name: &str, spec: &str) -> Recipient {
    let spec = yaml(&format!("{{secretRef: {{name: a}}, {spec}}}"));
    Recipient { name: name.into(), spec: serde_json::from_value(spec).ok() }
}

/// A write that is rolling out. Those with one generation are one write.
fn written(to: &str, generation: usize) -> String {
    format!(
        "{{state: Pending, reason: RollingOut, desired: {to}, landedAt: null, lastWrite: {{repository: r, from: 1.0.0,
          to: {to}, digest: '', time: NOW, attempts: 1, selectionHash: '', applicationGeneration: {generation}}}}}"
    )
}

const LANDED: &str = "{state: Applied, reason: Running, landedAt: NOW}";

impl Story {
    fn new() -> Self {
        let image = |alias| {
            yaml(&format!(
                "{{alias: {alias}, state: Applied, reason: Running, message: m, applied: 'True', desired: 1.0.0, landedAt: NOW}}"
            ))
        };
        let policy = yaml(
            "{metadata: {name: shop, namespace: argocd, uid: u, resourceVersion: '1'}, spec: {applicationRef: {name: shop},
              images: [{alias: api, repository: r}, {alias: web, repository: r}]}}",
        );
        Self {
            policy: serde_json::from_value(policy).unwrap(),
            status: json!({ "api": image("api"), "web": image("web") }),
            recipients: vec![recipient("chat", "type: Slack")],
            delivered: Vec::new(),
            dropped: Vec::new(),
            now: "2026-01-01T00:00:00Z".parse().unwrap(),
            wake_at: None,
        }
    }

    /// Merges the changes into the images' statuses, and returns the new notices.
    fn step(&mut self, changes: &str) -> String {
        json_patch::merge(&mut self.status, &yaml(&format!("{{{changes}}}")));
        let mut status: PolicyStatus =
            serde_json::from_value(json!({ "images": [self.status["api"], self.status["web"]] })).unwrap();
        status.state =
            status.images.iter().min_by_key(|it| it.reason.precedence(it.state)).map(|it| it.state);
        let (policy, recipients, delivered) = (&self.policy, &self.recipients, &self.delivered);
        let outcome =
            next(Facts { policy, status: &status, recipients, delivered, builds: &[], now: self.now });
        let before = self.notices();
        status.outbox = outcome.outbox;
        self.wake_at = outcome.wake_at;
        self.dropped.extend(outcome.dropped.iter().map(|dropped| dropped.why));
        self.policy.status = Some(status);
        self.policy.metadata.resource_version.as_mut().unwrap().push('1');
        let new = self.notices().into_iter().filter(|notice| before.iter().all(|old| old.id != notice.id));
        let said = |notice: Notice| {
            let aliases: Vec<_> = notice.images.iter().map(|image| image.alias.as_str()).collect();
            format!("{} {}", notice.event, aliases.join("+"))
        };
        new.map(said).collect::<Vec<_>>().join(", ")
    }

    fn notices(&self) -> Vec<Notice> {
        self.policy.status.clone().and_then(|status| status.outbox).unwrap_or_default().notices
    }

    fn play(&mut self, steps: &[(&str, &str)]) {
        for (changes, expected) in steps {
            assert_eq!(self.step(changes), *expected, "after {changes}");
        }
    }
}

#[test]
fn one_message_tells_of_one_write_and_what_ran_before_is_no_news() {
    let write = written("1.1.0", 2);
    Story::new().play(&[
        ("", ""),
        (&format!("api: {write}, web: {write}"), ""),
        (&format!("api: {LANDED}"), ""),
        (&format!("web: {LANDED}"), "Landed api+web"),
        ("api: {state: Pending, reason: Scanning}", ""),
        (&format!("api: {LANDED}"), ""),
    ]);
}

#[test]
fn a_landing_is_told_though_the_rest_of_its_write_stalls_or_it_is_replaced() {
    let write = written("1.1.0", 2);
    let start = [(&*format!("api: {write}, web: {write}"), ""), (&format!("api: {LANDED}"), "")];
    let mut story = Story::new();
    story.play(&start);
    story.play(&[
        ("web: {state: Stalled, reason: Degraded}", "Landed api, Stalled web"),
        ("web: {state: Pending, reason: RollingOut}", ""),
        ("web: {state: Stalled, reason: TimedOut}", ""),
        (&format!("web: {LANDED}"), "Landed web"),
    ]);
    let mut story = Story::new();
    story.play(&start);
    story.play(&[(&format!("api: {}", written("1.2.0", 3)), "Landed api")]);
}

#[test]
fn a_rollback_is_told_only_once_it_has_landed() {
    let rejected =
        "rejected: [{repository: r, version: 1.1.0, reason: Degraded, message: crashes, time: NOW}]";
    let back = "desired: 1.0.0, lastWrite: {from: 1.1.0, to: 1.0.0, applicationGeneration: 3}";
    let mut story = Story::new();
    story.play(&[
        (&format!("api: {}", written("1.1.0", 2)), ""),
        (&format!("api: {{state: Stalled, reason: RolledBack, {rejected}}}"), "Stalled api"),
        (&format!("api: {{{back}}}"), ""),
        ("api: {landedAt: NOW}", "RolledBack api"),
        ("api: {state: Applied, reason: Running, rejected: null}", ""),
    ]);
    assert!(story.notices().iter().all(|notice| notice.message == "crashes"));
}

#[test]
fn a_short_outage_is_no_news_and_repeats_none() {
    let (waits, down) = (
        "api: {state: Held, reason: AwaitingApproval}",
        "api: {state: Blocked, reason: GitFailed, since: NOW}",
    );
    let mut story = Story::new();
    story.play(&[
        ("api: {state: Held, reason: AwaitingApproval, awaitingApproval: 1.1.0}", "AwaitingApproval api"),
        (down, ""),
        (waits, ""),
        (down, ""),
    ]);
    assert_eq!(story.wake_at, Some(story.now + SignedDuration::from_mins(2)));
    story.now = story.wake_at.unwrap();
    story.play(&[("", "Blocked api"), ("", ""), (waits, ""), (down, "Blocked api")]);
    story.play(&[("web: {state: Blocked, reason: NoEffect}", "Blocked web")]);
    let command = story.notices()[0].command.clone();
    assert_eq!(command.as_deref(), Some("landfall approve shop --namespace argocd --image api=1.1.0"));
}

#[test]
fn a_notice_stays_until_each_of_its_notifiers_has_it_or_is_gone() {
    let mut story = Story::new();
    story.recipients.extend([
        recipient("hook", "type: Webhook, events: [Written, Landed]"),
        recipient("forge", "type: Gitea, events: [Written, Landed]"),
        Recipient { name: "other-team".into(), spec: None },
    ]);
    story.play(&[
        ("", ""),
        (&format!("api: {}", written("1.1.0", 2)), "Written api"),
        (&format!("api: {LANDED}"), "Landed api"),
    ]);
    let owed = |story: &Story| story.notices().iter().map(|it| it.notifiers.join(" ")).collect::<Vec<_>>();
    assert_eq!(owed(&story), ["hook", "chat hook forge"]);
    story.delivered = story.notices().iter().map(|notice| ("hook".into(), notice.id.clone())).collect();
    story.recipients.retain(|recipient| recipient.name != "forge");
    story.recipients[0].spec = None;
    story.now += SignedDuration::from_hours(2);
    story.step("");
    assert_eq!(owed(&story), ["chat"]);
    story.recipients.clear();
    story.step("");
    assert_eq!((story.policy.status.unwrap().outbox, story.dropped), (None, vec![]));
}

#[test]
fn the_outbox_is_bounded_and_says_what_it_drops() {
    let mut story = Story::new();
    for minor in 1..=60 {
        story.step(&format!("api: {}", written(&format!("1.{minor}.0"), minor)));
        story.step(&format!("api: {LANDED}"));
    }
    assert_eq!((story.notices().len(), story.notices()[0].images[0].to.as_deref()), (50, Some("1.11.0")));
    assert_eq!(story.dropped, ["its policy has too many later ones waiting"; 10]);
    story.now += SignedDuration::from_hours(25);
    story.step("");
    assert_eq!(
        (story.notices().len(), story.dropped.len(), story.dropped[59]),
        (0, 60, "it has waited for a day")
    );
}
