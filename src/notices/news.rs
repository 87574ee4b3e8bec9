//! All that is worth a message in one status, whether or not it has been told.

use jiff::{SignedDuration, Timestamp};

use crate::api::{ImageStatus, NoticeEvent, NoticeImage, PolicyStatus, Reason, Rejected, State, Told, Write};
use crate::image::{Digest, Version};
use crate::plan::Ledger;
use crate::plan::rollback_cause::{self, RollbackCause};

/// How long a cause that often ends by itself must have lasted.
const PASSING: SignedDuration = SignedDuration::from_mins(2);

/// One event of one image.
pub struct News<'a> {
    pub event: NoticeEvent,
    /// What tells it from other news.
    pub identity: Told,
    pub image: NoticeImage,
    pub write: Option<&'a Write>,
    pub cause: Option<(Reason, &'a str)>,
    pub due: Due,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Due {
    Now,
    /// Another image of its write is still on its way.
    WithItsWrite,
    At(Timestamp),
}

impl News<'_> {
    /// Whether one message tells of both.
    pub fn goes_with(&self, other: &Self) -> bool {
        let reason = |news: &Self| news.cause.map(|(reason, _)| reason);
        self.event == other.event
            && match (self.write, other.write) {
                (Some(one), Some(two)) if self.event == NoticeEvent::AwaitingMerge => {
                    one.pull_request == two.pull_request
                }
                (Some(one), Some(two)) => is_one_write(one, two),
                _ => reason(self) == reason(other),
            }
    }
}

pub fn all(status: &PolicyStatus) -> Vec<News<'_>> {
    let of_image = |image| {
        [written(image), stalled(image), landed(status, image), awaiting_merge(image)]
            .into_iter()
            .chain([awaiting_approval(image), blocked(image)])
    };
    status.images.iter().flat_map(of_image).flatten().collect()
}

fn is_one_write(one: &Write, other: &Write) -> bool {
    (&one.commit, one.application_generation) == (&other.commit, other.application_generation)
}

fn written(image: &ImageStatus) -> Option<News<'_>> {
    Some(of_write(NoticeEvent::Written, image, image.last_write.as_ref()?))
}

/// A rollback is told like any other write: once it has landed.
fn landed<'a>(status: &PolicyStatus, image: &'a ImageStatus) -> Option<News<'a>> {
    let has_landed = |image: &ImageStatus| Ledger::of(status, &image.alias).last_write_landed_at().is_some();
    let write = image.last_write.as_ref().filter(|_| has_landed(image))?;
    let is_on_its_way = |other: &ImageStatus| {
        (other.state == State::Pending || other.reason == Reason::RolledBack)
            && other.last_write.as_ref().is_some_and(|its| is_one_write(its, write))
            && !has_landed(other)
    };
    let news = of_write(NoticeEvent::Landed, image, write);
    Some(News {
        event: if news.image.rollback { NoticeEvent::RolledBack } else { NoticeEvent::Landed },
        due: if status.images.iter().any(is_on_its_way) { Due::WithItsWrite } else { Due::Now },
        ..news
    })
}

/// Only a write of landfall's can stall. One that is rolled back at once never shows its own reason in the status.
fn stalled(image: &ImageStatus) -> Option<News<'_>> {
    let write = image.last_write.as_ref()?;
    let version: Version = write.to.parse().ok()?;
    let rejected = rollback_cause::find(&image.rejected, &write.repository, &version);
    let is_desired =
        image.desired.as_ref().and_then(|it| it.parse().ok()).is_some_and(|it: Version| it.is(&version));
    let cause = match (image.state, image.reason) {
        (State::Stalled, reason)
            if reason == Reason::Reverted || (is_desired && reason != Reason::RolledBack) =>
        {
            (reason, image.message.as_str())
        }
        _ => failure(rejected.filter(|rejected| rejected.time >= write.time && !is_rollback(image, write))?),
    };
    Some(News { cause: Some(cause), ..of_write(NoticeEvent::Stalled, image, write) })
}

fn awaiting_merge(image: &ImageStatus) -> Option<News<'_>> {
    let is_open = |write: &&Write| match image.reason {
        Reason::AwaitingMerge => true,
        Reason::PullRequestClosed | Reason::EditedElsewhere => false,
        _ => write.pull_request.is_some() && write.ended.is_none(),
    };
    let write = image.proposed_write.as_ref().filter(is_open)?;
    let mut news = of_write(NoticeEvent::AwaitingMerge, image, write);
    // A rebuild of the branch gives it another commit.
    news.identity.key = Digest::short(&format!("{} {:?}", write.to, write.pull_request));
    Some(news)
}

fn awaiting_approval(image: &ImageStatus) -> Option<News<'_>> {
    let version = image.awaiting_approval.as_ref()?;
    let cause = (image.reason == Reason::DestructiveChange).then_some((image.reason, image.message.as_str()));
    Some(News { cause, ..unwritten(NoticeEvent::AwaitingApproval, image, Some(version), version) })
}

fn blocked(image: &ImageStatus) -> Option<News<'_>> {
    use Reason::*;
    let reason = Some(image.reason).filter(|_| image.state == State::Blocked)?;
    let may_pass = matches!(
        reason,
        RegistryUnavailable | RepositoryNotFound | GitFailed | UpstreamUnavailable | ApplicationNotFound
    );
    let version = image.concerned().filter(|version| Some(*version) != image.desired.as_deref() && !may_pass);
    let since = image.since.as_ref().filter(|_| may_pass).and_then(|since| since.0.checked_add(PASSING).ok());
    Some(News {
        cause: Some((reason, &image.message)),
        due: since.map_or(Due::Now, Due::At),
        ..unwritten(NoticeEvent::Blocked, image, version, &format!("{reason} {version:?}"))
    })
}

fn is_rollback(image: &ImageStatus, write: &Write) -> bool {
    write.fallback.as_ref() == Some(&write.to) || RollbackCause::of_write(image, write).is_some()
}

fn failure(rejected: &Rejected) -> (Reason, &str) {
    (rejected.reason, &rejected.message)
}

fn of_write<'a>(event: NoticeEvent, image: &'a ImageStatus, write: &'a Write) -> News<'a> {
    let key = format!("{} {} {:?} {:?}", write.to, write.time.0, write.commit, write.application_generation);
    let rollback = is_rollback(image, write);
    let failed = write.from.as_ref().filter(|_| rollback).and_then(|from| from.parse().ok());
    let mut news = unwritten(event, image, Some(&write.to), &key);
    news.image.repository.clone_from(&write.repository);
    news.image.from.clone_from(&write.from);
    news.image.provenance.clone_from(&write.provenance);
    news.image.rollback = rollback;
    let rejected =
        failed.and_then(|failed| rollback_cause::find(&image.rejected, &write.repository, &failed));
    News { write: Some(write), cause: rejected.map(failure), ..news }
}

fn unwritten<'a>(event: NoticeEvent, image: &ImageStatus, to: Option<&str>, key: &str) -> News<'a> {
    let alias = image.alias.clone();
    News {
        event,
        identity: Told { alias: alias.clone(), event, key: Digest::short(key) },
        image: NoticeImage {
            alias,
            from: image.desired.clone(),
            to: to.map(Into::into),
            ..Default::default()
        },
        write: None,
        cause: None,
        due: Due::Now,
    }
}
