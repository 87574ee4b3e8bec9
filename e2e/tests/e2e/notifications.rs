//! `ImageUpdateNotifier`, with stand-ins for the chats.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::receivers::{Fault, Receiver, SIGNING_SECRET, Service, TOKEN};
use landfall_e2e::{NAMESPACE, Scenario, eventually};
use serde_json::{Value, json};

use crate::rollback::{IMPATIENT, push_failing};
use crate::{API, HELM, assert_says, settled, update};

crate::tests![none_is_lost, failing_receivers, a_burst_is_a_digest];

/// Gives the scenario's policies the label by which its notifiers select them.
pub fn as_team(s: &mut Scenario) {
    s.labels["team"] = s.name.clone().into();
}

/// A notifier for the team of `s`, with a Secret of its own name. Returns a view of it.
pub async fn notifier(s: &Scenario, suffix: &str, spec: &str, secret: Value) -> Result<Scenario> {
    let own = s.sibling(suffix);
    if secret.is_object() {
        s.secret(&own.name, secret).await?;
    }
    s.apply(&format!(
        "{{apiVersion: landfall.dev/v1alpha1, kind: ImageUpdateNotifier, metadata: {{name: {0}, namespace: {NAMESPACE}}},
          spec: {{selector: {{matchLabels: {{team: '${{NAME}}'}}}}, secretRef: {{name: {0}}}, {spec}}}}}",
        own.name
    ))
    .await?;
    until_notifier(&own, "conditions: [{type: Ready}]").await.map(|_| own)
}

pub async fn until_notifier(own: &Scenario, expected: &str) -> Result<Value> {
    own.until_status(
        &own.lab.cluster.api("landfall.dev/v1alpha1", "ImageUpdateNotifier", NAMESPACE),
        expected,
    )
    .await
}

async fn connected(s: &Scenario, suffix: &str, service: Service, more: &str) -> Result<(Receiver, Scenario)> {
    let receiver = Receiver::start(service).await?;
    let secret = json!({ "url": receiver.url() + "\n", "secret": SIGNING_SECRET });
    let own = notifier(s, suffix, &format!("type: {service:?}, {more}"), secret).await?;
    Ok((receiver, own))
}

/// One leader is killed while the receiver has yet to confirm, and the next hands over while the receiver is down.
async fn none_is_lost(mut s: Scenario) -> Result<()> {
    let values = "{replicas: 2, leaderElection: {leaseSeconds: 9}}";
    let [first, second] = s.own_release(values).await?.pods(Some("own")).await?;
    as_team(&mut s);
    first.start().await?;
    second.start().await?;
    let (hook, _) = connected(&s, "hook", Service::Webhook, "").await?;
    let (chat, _) = connected(&s, "chat", Service::Slack, "events: [Stalled, RolledBack]").await?;
    settled(&s, IMPATIENT, &format!("{{rollback: OnFailure, degradedFor: 1s, {API}}}")).await?;

    hook.set(Fault::TakeAndHang);
    update(&s, "1.1.0").await?;
    hook.until(&["dev.landfall.landed"]).await?;
    first.stop("KILL").await?;
    hook.set(Fault::Down);
    first.start().await?;
    push_failing(&s, "1.2.0").await?;
    s.until("outbox: {notices: [{event: Landed}, {event: Stalled}, {event: RolledBack}]}").await?;
    s.patch_policy("spec: {approval: Manual}").await?;
    s.until("reason: RolledBack").await?;
    let digest = s.push("api", "1.3.0").await?;
    s.until("reason: AwaitingApproval").await?;
    let leader = if first.metric("landfall_leader ").await? > 0.0 { &first } else { &second };
    assert!(leader.stop("TERM").await?.success());
    hook.set(Fault::None);

    let waiting = hook.until(&["dev.landfall.awaitingapproval", &format!("1.3.0@{digest}")]).await?;
    let command: Vec<&str> = waiting["data"]["command"].as_str().unwrap().split(' ').skip(1).collect();
    assert_eq!(s.landfall(&command).await?.0, 0);
    hook.until(&["dev.landfall.landed", r#""approvedBy":"admin"#]).await?;
    s.until("{reason: Running, outbox: null}").await?;

    let mut events: Vec<Value> = hook.taken()?.into_iter().map(|(_, event)| event).collect();
    assert_eq!(events[0], events[1], "the unconfirmed one comes again, unchanged");
    events.dedup();
    let told: Vec<String> = events.iter().map(|event| summary(&event["data"])).collect();
    assert_eq!(
        told,
        [
            "Landed 1.0.0 1.1.0 ",
            "Stalled 1.1.0 1.2.0 Degraded",
            "RolledBack 1.2.0 1.1.0 Degraded",
            "AwaitingApproval 1.1.0 1.3.0 ",
            "Landed 1.1.0 1.3.0 "
        ]
    );
    chat.until(&["has stalled in", "api 1.1.0 → 1.2.0", "`Degraded`"]).await?;
    chat.until(&["Rolled back in", "api 1.2.0 → 1.1.0"]).await?;
    assert!(chat.taken()?.iter().all(|(_, message)| !message.to_string().contains("Landed")));

    let (_, history, _) = s.landfall(&["history", &s.name]).await?;
    let outcomes = ["Landed", "Failed (Degraded)", "Landed, as a rollback", "admin"];
    assert_eq!(history.lines().count(), 5, "{history}");
    history.lines().skip(1).zip(outcomes).for_each(|(line, outcome)| assert_says(line, &[outcome]));
    Ok(())
}

fn summary(data: &Value) -> String {
    let image = &data["images"][0];
    let parts = [&data["event"], &image["from"], &image["to"], &data["reason"]];
    parts.map(|part| part.as_str().unwrap_or_default().split('@').next().unwrap()).join(" ")
}

async fn failing_receivers(mut s: Scenario) -> Result<()> {
    let values = "{log: 'info,landfall=trace', config: {limits: {requestTimeout: 4s}}}";
    let [pod] = s.own_release(values).await?.pods(Some("own")).await?;
    as_team(&mut s);
    pod.start().await?;
    let cases = [
        (Service::Slack, Fault::ErrorInSuccess, "Refused", "(channel_not_found)"),
        (Service::Teams, Fault::ErrorInSuccess, "Refused", "its answer does not"),
        (Service::Discord, Fault::Limit, "RateLimited", "429"),
        (Service::GoogleChat, Fault::Echo, "Refused", "404 Not Found;"),
        (Service::Webhook, Fault::Hang, "ReceiverUnavailable", "does not answer"),
    ];
    let mut failing = Vec::new();
    for (index, (service, fault, ..)) in cases.iter().enumerate() {
        failing.push(connected(&s, &index.to_string(), *service, "").await?);
        failing[index].0.set(*fault);
    }
    let (good, _) = connected(&s, "good", Service::Teams, "events: [Written]").await?;
    let without_secret = notifier(&s, "late", "type: Discord", Value::Null).await?;
    let gone = Receiver::start(Service::Slack).await?.url();
    let unreachable = notifier(&s, "gone", "type: Slack", json!({ "url": gone })).await?;
    let (code, _, errors) = s.landfall(&["notify", "--test", &without_secret.name]).await?;
    assert_eq!(code, 1);
    assert_says(&errors, &["there is no Secret failing-receivers-late in namespace argocd"]);

    settled(&s, HELM, API).await?;
    update(&s, "1.1.0").await?;
    good.until(&["Written, and not landed yet", "api 1.0.0 → 1.1.0"]).await?;
    let mut shown = Vec::new();
    for ((_, own), (.., reason, said)) in failing.iter().zip(cases) {
        let status =
            until_notifier(own, &format!("conditions: [{{status: 'False', reason: {reason}}}]")).await?;
        assert_says(status["lastFailure"]["message"].as_str().unwrap(), &[said]);
        shown.push(status);
    }
    shown.push(until_notifier(&unreachable, "conditions: [{reason: ReceiverUnavailable}]").await?);
    shown.push(s.status().await?);
    let shown = format!("{shown:?}{}{}", pod.log(), pod.metrics().await?);
    let hosts = failing.iter().map(|(receiver, _)| &receiver.server.url).chain([&gone]);
    for secret in hosts.map(|url| url.split('/').nth(2).unwrap()).chain([TOKEN, SIGNING_SECRET]) {
        ensure!(!shown.contains(secret), "{secret} has leaked");
    }

    let late = Receiver::start(Service::Discord).await?;
    s.secret(&without_secret.name, json!({ "url": late.url() })).await?;
    s.lab.cluster.kubectl(&["delete", "iun", &unreachable.name]).await?;
    failing.iter().for_each(|(receiver, _)| receiver.set(Fault::None));
    failing.push((late, without_secret));
    try_join_all(failing.iter().map(async |(receiver, own)| {
        receiver.until(&["Landed", "1.1.0"]).await?;
        until_notifier(
            own,
            "{conditions: [{status: 'True', reason: Delivered}], lastFailure: {}, dropped: 0}",
        )
        .await
    }))
    .await?;
    s.until("outbox: null").await?;
    let (receiver, own) = &failing[4];
    let (code, output, _) = s.landfall(&["notify", "--test", &own.name]).await?;
    assert_eq!((code, output.contains("works: sent")), (0, true), "{output}");
    receiver.until(&["dev.landfall.sample"]).await.map(drop)
}

/// `make bench` does the same with 1,000.
async fn a_burst_is_a_digest(mut s: Scenario) -> Result<()> {
    as_team(&mut s);
    s.push("api", "1.0.0").await?;
    let (chat, _) = connected(&s, "chat", Service::GoogleChat, "").await?;
    let (hook, _) = connected(&s, "hook", Service::Webhook, "").await?;
    let member = |index: usize| Member {
        labels: s.labels.clone(),
        ..Member::new(
            format!("{}-{index}", s.name),
            &s.expand("${GIT}"),
            vec![s.expand("${IMAGES}/api")],
            json!({ "interval": "1s" }),
        )
    };
    let members: Vec<Member> = (0..20).map(member).collect();
    fleet::create(&s.lab, &members).await?;
    fleet::until(&s.lab, &members, "Running").await?;
    s.push("api", "1.1.0").await?;
    fleet::until(&s.lab, &members, "AwaitingRefresh").await?;
    fleet::land(&s.lab, &members, "1.1.0").await?;

    let all_told = || async {
        let ids: BTreeMap<String, Value> =
            hook.taken()?.into_iter().map(|(_, it)| (it["subject"].to_string(), it)).collect();
        let texts: Vec<String> =
            chat.taken()?.iter().map(|(_, it)| it["text"].as_str().unwrap().into()).collect();
        let count =
            |text: &String| text.lines().next().unwrap().rsplit(' ').nth(1).unwrap().parse().unwrap_or(1);
        ensure!(
            ids.len() == 20 && texts.iter().map(count).sum::<usize>() == 20,
            "{} and {texts:?}",
            ids.len()
        );
        Ok(texts)
    };
    let texts = eventually("all landings to be told", all_told).await?;
    ensure!(texts.len() <= 6, "{texts:?}");
    Ok(())
}
