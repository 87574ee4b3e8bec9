//! Going back from a version that has failed. A write can be undone while it has a `Fallback`. It loses that as
//! soon as a failure could not be put down to it, and a rollback is never undone itself, so there is no loop.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::blame::{self, applies, failure, has_arrived, revocable};
use super::cause::{Cause, how_to_clear};
use super::groups::Unit;
use super::ledger::{Fallback, WriteRecord};
use super::locate::Drift;
use super::observe::Observed;
use super::rollback_cause;
use crate::api::{Reason, Rejected, State, StoppedWrite};
use crate::image::Version;

const REJECTED: usize = 8;

/// Takes their fallback from the writes that are past blame and, if `may_reject`, rejects the others once any of
/// them has failed. Health is the whole Application's, so it looks at all images together.
pub fn review(images: Vec<Option<Observed<'_>>>, may_reject: bool) -> Vec<Option<Observed<'_>>> {
    let images: Vec<_> = images.into_iter().map(|observed| observed.map(with_retries_ended)).collect();
    let holding_back = images.iter().flatten().filter(|observed| holds_group_back(observed));
    let spared: Vec<Unit> = holding_back.filter_map(|observed| observed.image.unit).collect();
    let images: Vec<_> =
        images.into_iter().map(|observed| Some(with_fallbacks(observed?, &spared))).collect();
    match Failure::among(&images).filter(|_| may_reject) {
        Some(failure) => {
            images.into_iter().map(|observed| Some(with_rejection(observed?, &failure))).collect()
        }
        None => images,
    }
}

/// What has become of the writes that can still be undone.
struct Failure {
    reason: Reason,
    /// What Argo CD says of it.
    message: String,
    /// Whether the writes are those of several images that are not one group.
    is_shared: bool,
}

impl Failure {
    fn among(images: &[Option<Observed<'_>>]) -> Option<Self> {
        let mut written = images.iter().flatten().filter(|observed| revocable(observed).is_some());
        let (failed, reason) = written.clone().find_map(|observed| Some((observed, failure(observed)?)))?;
        let is_apart = |other: &Observed| !other.image.moves_with(failed.image);
        let failed_sync = failed.rollout.as_ref().and_then(|rollout| rollout.failed_sync.as_ref());
        let message = failed_sync.map_or("", |sync| &sync.message);
        Some(Self { reason, message: rollback_cause::as_quote(message), is_shared: written.any(is_apart) })
    }
}

/// A write that is no rollback ends the image's wait for a retry. If it is that retry, or a part of another
/// release, its version is no longer rejected.
fn with_retries_ended(mut observed: Observed<'_>) -> Observed<'_> {
    let made = observed.last_write.as_ref().filter(|write| write.is_new).map(|write| &write.record);
    if let Some(write) = made.filter(|write| undone_by(&observed, write).is_none()).cloned() {
        let is_promoted = observed.image.is_promoted();
        let is_retried = |rejected: &Rejected| {
            (rejected.retry_alone || is_promoted)
                && rollback_cause::is_about(rejected, &write.repository, &write.to)
        };
        observed.rejected.retain(|rejected| !is_retried(rejected));
        for rejected in &mut observed.rejected {
            rejected.retry_alone = false;
        }
    }
    observed
}

fn with_fallbacks<'a>(mut observed: Observed<'a>, spared: &[Unit<'_>]) -> Observed<'a> {
    let is_spared =
        is_past_blame(&observed) || observed.image.unit.is_some_and(|unit| spared.contains(&unit));
    if let Some(write) = observed.last_write.as_mut().filter(|_| is_spared) {
        write.record.fallback = Fallback::None;
    }
    if let Some(good) = observed.current.as_ref().filter(|_| observed.has_landed()).map(ToString::to_string) {
        observed.rejected.retain(|rejected| rejected.version != good);
    }
    // It is how the Application is at the merge that counts.
    let at_merge = observed.live_proposal().map(|proposal| fallback(&observed, &proposal.write.to));
    if let Some((proposal, fallback)) = observed.proposal.as_mut().zip(at_merge) {
        proposal.write.fallback = fallback;
    }
    observed
}

fn with_rejection<'a>(mut observed: Observed<'a>, failure: &Failure) -> Observed<'a> {
    if let Some(write) = revocable(&observed).filter(|_| owed(&observed).is_none()) {
        observed.rejected.push(Rejected {
            repository: write.repository.clone(),
            version: write.to.to_string(),
            reason: failure.reason,
            message: failure.message.clone(),
            time: Time(observed.context.time()),
            fallback: write.good_version().map(ToString::to_string),
            retry_alone: failure.is_shared,
            stopped: Vec::new(),
        });
        observed.rejected.drain(..observed.rejected.len().saturating_sub(REJECTED));
    }
    observed
}

/// The rejections to store. Only one whose rollback is owed has `stopped`, which `None` leaves as it is.
pub fn rejected(observed: &Observed<'_>, stopped: Option<&[StoppedWrite]>) -> Vec<Rejected> {
    let owed = owed(observed);
    let next = |rejected: &Rejected| match owed.filter(|(own, _)| *own == rejected) {
        Some((_, good)) => Rejected {
            // Release 0.1.0 stored none.
            fallback: Some(good.to_string()),
            stopped: stopped.unwrap_or(&rejected.stopped).into(),
            ..rejected.clone()
        },
        None => Rejected { stopped: Vec::new(), ..rejected.clone() },
    };
    observed.rejected.iter().map(next).collect()
}

/// Whether its rollout may yet be rolled back, or is being.
pub fn is_undecided(observed: &Observed<'_>) -> bool {
    let is_watched = observed.own_write().is_some_and(|write| write.fallback != Fallback::None);
    owed(observed).is_some() || (is_watched && observed.is_rollout_in(State::Pending))
}

/// The rejection of a write that is still in place, and the version to put there.
pub fn owed<'a>(observed: &'a Observed<'_>) -> Option<(&'a Rejected, &'a Version)> {
    let write = revocable(observed)?;
    Some((rejection(observed, &write.to)?, write.good_version()?))
}

/// What a write of `version`, made now, could fall back on.
pub fn fallback(observed: &Observed<'_>, version: &Version) -> Fallback {
    if !applies(observed) {
        return Fallback::None;
    }
    // A write that replaces one that has yet to land has the same past.
    let inherited = observed.last_write.as_ref().and_then(|write| write.record.good_version());
    let running =
        observed.current.as_ref().filter(|_| observed.has_landed() && observed.destination.app().is_sound());
    // A bare tag that has moved would bring the same image again.
    let running = running.filter(|good| good.digest().is_some() || good.tag() != version.tag());
    // A key for the tag cannot take a version that is known only by its digest.
    let running = running.filter(|good| good.tag().is_some() || observed.destination.slot.can_hold(good));
    match inherited.or(running) {
        Some(good) if good.digest().is_none() && version.satisfies(good) => Fallback::IsRollback,
        good => Fallback::new(good.cloned(), version),
    }
}

pub fn rejection<'a>(observed: &'a Observed<'_>, version: &Version) -> Option<&'a Rejected> {
    rollback_cause::find(&observed.rejected, &observed.image.repository().canonical(), version)
}

/// The rejection that the write is the rollback of.
pub fn undone_by<'a>(observed: &'a Observed<'_>, write: &WriteRecord) -> Option<&'a Rejected> {
    rollback_cause::undone(&observed.rejected, &write.repository, write.from.as_ref()?, &write.to)
}

/// For a version that is not taken again, or not yet. `None` until its rollback has landed.
pub fn rolled_back(observed: &Observed<'_>, version: &Version) -> Option<Cause> {
    let Rejected { version, reason, time, retry_alone, .. } =
        rejection(observed, version).filter(|_| under_way(observed).is_none())?;
    let stays = observed
        .current
        .as_ref()
        .map(|current| {
            format!("; the {} stays at {current}", if observed.image.is_chart() { "chart" } else { "image" })
        })
        .unwrap_or_default();
    let next = if *retry_alone {
        "Other images were written with it, so it will be tried again alone, once the Application is healthy and no \
         other update is on its way"
            .into()
    } else {
        how_to_clear()
    };
    let message = format!("{version} ended {reason} and was rolled back at {}{stays}. {next}", time.0);
    Some(Cause::new(Reason::RolledBack, message))
}

/// Adds to a cause, which is about a write or its rollout, that this is a rollback or takes the place of one. `aim`
/// is the version that the image is to get.
pub fn explain(observed: &Observed<'_>, aim: Option<&Version>, cause: Cause) -> Cause {
    let owed = owed(observed);
    let Some(Rejected { version, reason, retry_alone, .. }) =
        under_way(observed).or(owed.map(|(rejected, _)| rejected))
    else {
        return cause;
    };
    let is_newer = |aim: &&Version| {
        owed.is_some_and(|(_, good)| !aim.satisfies(good)) && rejection(observed, aim).is_none()
    };
    let what = match aim.filter(is_newer) {
        Some(newer) => format!("{newer} is to replace {version}, which ended {reason}"),
        None if *retry_alone => format!(
            "rolling back from {version}, which ended {reason} beside other images and will be tried again alone"
        ),
        None => format!("rolling back from {version}, which ended {reason}"),
    };
    cause.reworded(format!("{what}: {}", cause.message))
}

/// The warning for a write that the policy would have undone if it fails, and that cannot be.
pub fn warn_if_impossible(observed: &Observed<'_>, write: &WriteRecord) -> Option<String> {
    (applies(observed) && write.fallback == Fallback::None && under_way(observed).is_none()).then(|| {
        format!(
            "{} will not be rolled back if it fails: the Application was not healthy before it, no earlier version is known to have landed, or it may have run healthy already",
            write.to
        )
    })
}

/// The rejection whose rollback has been written, and has not landed.
fn under_way<'a>(observed: &'a Observed<'_>) -> Option<&'a Rejected> {
    undone_by(observed, observed.own_write().filter(|_| !has_arrived(observed))?)
}

fn is_past_blame(observed: &Observed<'_>) -> bool {
    blame::is_past_blame(observed, owed(observed).is_some())
}

/// Whether it would stay where it is if its group were rolled back.
fn holds_group_back(observed: &Observed<'_>) -> bool {
    observed.last_write.as_ref().is_some_and(|write| match write.record.fallback {
        Fallback::To(_) | Fallback::IsRollback => is_past_blame(observed),
        Fallback::None => write.drift == Drift::InPlace && !has_arrived(observed),
    })
}
