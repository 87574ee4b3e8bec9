//! The next outbox: without what has been delivered, with what is new, and within its bounds.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use super::news::{self, Due, News};
use crate::api::{
    ImageUpdateNotifierSpec, ImageUpdatePolicy, Notice, NoticeEvent, NoticeImage, Outbox, PolicyStatus,
    State, Told,
};
use crate::image::{Digest, Version};
use crate::plan::Build;

const NOTICES: usize = 50;
/// Of their JSON together. An object in etcd may have 1.5 MiB.
const BYTES: usize = 128 << 10;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);

/// A notifier of the policy's namespace.
pub struct Recipient {
    pub name: String,
    /// `None` if it does not select the policy. It still gets what it was owed.
    pub spec: Option<ImageUpdateNotifierSpec>,
}

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// Folded, and with the status that was last stored.
    pub policy: &'a ImageUpdatePolicy,
    /// The status that is about to be stored.
    pub status: &'a PolicyStatus,
    pub recipients: &'a [Recipient],
    /// Each is a notifier's name and a notice's id.
    pub delivered: &'a [(String, String)],
    pub builds: &'a [Build],
    pub now: Timestamp,
}

pub struct Outcome {
    pub outbox: Option<Outbox>,
    pub dropped: Vec<Dropped>,
    /// When there is news even if the status stays as it is.
    pub wake_at: Option<Timestamp>,
}

pub struct Dropped {
    pub notice: Notice,
    pub why: &'static str,
}

pub fn next(facts: Facts<'_>) -> Outcome {
    let stored = facts.policy.status.as_ref().and_then(|status| status.outbox.clone());
    let Outbox { mut notices, mut told } = stored.unwrap_or_default();
    for Notice { id, notifiers, .. } in &mut notices {
        notifiers.retain(|name| {
            facts.recipients.iter().any(|recipient| recipient.name == *name)
                && !facts.delivered.iter().any(|delivered| (&delivered.0, &delivered.1) == (name, id))
        });
    }
    notices.retain(|notice| !notice.notifiers.is_empty());

    let (due, wake_at) = untold(facts, &told);
    for news in &due {
        told.retain(|other| (&other.alias, other.event) != (&news.identity.alias, news.identity.event));
        told.push(news.identity.clone());
    }
    told.retain(|told| may_come_again(facts.status, told));
    notices.extend(grouped(due).iter().filter_map(|group| notice(facts, group)));
    notices.iter_mut().flat_map(|notice| &mut notice.images).for_each(|image| add_provenance(facts, image));

    let dropped = bound(&mut notices, facts.now);
    let outbox = Some(Outbox { notices, told }).filter(|outbox| *outbox != Outbox::default());
    Outcome { outbox, dropped, wake_at }
}

/// The news to tell now, and when the next is due. What the last status had already is no news, be it that no notifier
/// was there to be told.
fn untold<'a>(facts: Facts<'a>, told: &[Told]) -> (Vec<News<'a>>, Option<Timestamp>) {
    if facts.recipients.iter().all(|recipient| recipient.spec.is_none()) {
        return (Vec::new(), None);
    }
    let before = facts.policy.status.as_ref().map(news::all).unwrap_or_default();
    let mut all = news::all(facts.status);
    let (old, waiting): (Vec<News>, Vec<News>) = before.into_iter().partition(|news| news.due == Due::Now);
    // A landing that waited for the rest of its write is told before a later write takes its place.
    let is_replaced = |news: &News| {
        news.due == Due::WithItsWrite && all.iter().all(|other| other.identity != news.identity)
    };
    let replaced: Vec<News> = waiting.into_iter().filter(is_replaced).collect();
    all.splice(..0, replaced.into_iter().map(|news| News { due: Due::Now, ..news }));
    all.retain(|news| {
        !told.contains(&news.identity)
            && old.iter().all(|old| old.identity != news.identity)
            && !notifiers(facts, news.event).is_empty()
    });

    let later = |news: &News| match news.due {
        Due::At(time) if time > facts.now => Some(time),
        _ => None,
    };
    let wake_at = all.iter().filter_map(later).min();
    all.retain(|news| news.due != Due::WithItsWrite && later(news).is_none());
    (all, wake_at)
}

/// Whether the same news could leave the status and return without being new, as during an outage.
fn may_come_again(status: &PolicyStatus, told: &Told) -> bool {
    let Some(image) = status.image(&told.alias) else { return false };
    match told.event {
        NoticeEvent::Written => false,
        NoticeEvent::Blocked => matches!(image.state, State::Blocked | State::Pending | State::Stalled),
        _ => status.state != Some(State::Applied),
    }
}

fn notifiers(facts: Facts<'_>, event: NoticeEvent) -> Vec<String> {
    let is_told = |recipient: &&Recipient| recipient.spec.as_ref().is_some_and(|spec| spec.tells_of(event));
    facts.recipients.iter().filter(is_told).map(|recipient| recipient.name.clone()).collect()
}

fn grouped(all: Vec<News<'_>>) -> Vec<Vec<News<'_>>> {
    let mut groups: Vec<Vec<News>> = Vec::new();
    for news in all {
        match groups.iter_mut().find(|group| group.first().is_some_and(|first| first.goes_with(&news))) {
            Some(group) => group.push(news),
            None => groups.push(vec![news]),
        }
    }
    groups
}

fn notice(facts: Facts<'_>, group: &[News<'_>]) -> Option<Notice> {
    let (policy, first) = (facts.policy, group.first()?);
    let image = |news: &News| {
        let spec = policy.spec.images.iter().find(|spec| spec.alias == news.image.alias);
        let mut image = news.image.clone();
        image.provenance.iter_mut().for_each(|provenance| provenance.labels.clear());
        match spec.filter(|_| image.repository.is_empty()) {
            Some(spec) => NoticeImage { repository: spec.repository.clone(), ..image },
            None => image,
        }
    };
    let versions = group.iter().filter_map(|news| Some((&*news.image.alias, news.image.to.as_deref()?)));
    let cause = group.iter().find_map(|news| news.cause);
    let identity = format!("{:?} {:?}", policy.resource_version(), first.identity);
    Some(Notice {
        id: [policy.uid().unwrap_or_default(), identity].map(|part| Digest::short(&part)).concat(),
        event: first.event,
        time: Time(Timestamp::from_second(facts.now.as_second()).ok()?),
        notifiers: notifiers(facts, first.event),
        images: group.iter().map(image).collect(),
        reason: cause.map(|(reason, _)| reason),
        message: cause.map(|(_, message)| message.into()).unwrap_or_default(),
        command: (first.event == NoticeEvent::AwaitingApproval).then(|| policy.approve_command(versions)),
        commit: first.write.and_then(|write| write.commit.clone()),
        pull_request: group.iter().find_map(|news| news.write?.pull_request.clone()),
        approved_by: group.iter().find_map(|news| news.write?.approved_by.clone()),
    })
}

/// The labels of a version may be read only after its notice was made.
fn add_provenance(facts: Facts<'_>, image: &mut NoticeImage) {
    let to = image.to.as_ref().filter(|_| image.provenance.is_none() && !image.rollback);
    let Some(to) = to.and_then(|to| to.parse::<Version>().ok()) else { return };
    let build = facts.builds.iter().find(|build| build.alias == image.alias && to.satisfies(&build.version));
    image.provenance = build.and_then(|build| build.provenance.ready()?.clone());
    image.provenance.iter_mut().for_each(|provenance| provenance.labels.clear());
}

/// Takes out the oldest. The newest always stays.
fn bound(notices: &mut Vec<Notice>, now: Timestamp) -> Vec<Dropped> {
    let is_stale = |notice: &mut Notice| now.duration_since(notice.time.0) > LONGEST_WAIT;
    let stale = notices.extract_if(.., is_stale);
    let mut dropped: Vec<Dropped> =
        stale.map(|notice| Dropped { notice, why: "it has waited for a day" }).collect();
    let bytes = |notices: &[Notice]| serde_json::to_vec(notices).map_or(0, |json| json.len());
    while notices.len() > NOTICES || (notices.len() > 1 && bytes(notices) > BYTES) {
        dropped
            .push(Dropped { notice: notices.remove(0), why: "its policy has too many later ones waiting" });
    }
    dropped
}
