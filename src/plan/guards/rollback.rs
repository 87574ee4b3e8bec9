//! Going back from a version that has failed. A write can be undone while it has a `fallback`. It loses that
//! as soon as a failure could not be put down to it, and a rollback falls back on itself, so there is no loop.

use super::{Choice, Motive, Step, Verdict};
use crate::api::{Finding, Reason, Rejected, Rollback, State, Write};
use crate::image::Version;
use crate::plan::Context;
use crate::plan::case::Case;
use crate::plan::memory::{Fate, how_to_clear};
use crate::plan::situation::Situation;

const REJECTED: usize = 8;

/// Takes their fallback from the writes that are past blame, and rejects the others if any of them has failed.
pub fn review(context: Context<'_>, cases: &mut [Case<'_>]) {
    // An image that git has yet to answer for may be part of the same write.
    let may_act = !context.facts.policy.spec.suspend
        && !context.facts.policy.spec.dry_run
        && cases.iter().all(|case| !case.awaits_git);
    let mut all: Vec<&mut Situation> = cases.iter_mut().filter_map(|case| case.situation.as_mut()).collect();
    let spared: Vec<&str> =
        all.iter().filter(|at| holds_group_back(at)).filter_map(|at| at.image.group).collect();
    for at in &mut all {
        let is_spared = is_past_blame(at) || at.image.group.is_some_and(|group| spared.contains(&group));
        at.memory.iter_mut().filter(|_| is_spared).for_each(|memory| memory.write.fallback = None);
        if let Some(good) = at.current.as_ref().filter(|_| at.landed).map(ToString::to_string) {
            at.rejected.retain(|rejected| rejected.version != good);
        }
        // It is how the Application is at the merge that counts.
        let proposed = at.proposal.as_ref().filter(|proposal| proposal.is_live());
        if let Some((fallback, proposal)) =
            proposed.map(|proposal| fallback(at, &proposal.version)).zip(at.proposal.as_mut())
        {
            proposal.write.fallback = fallback;
        }
    }

    let failure = all.iter().find_map(|at| failure(at)).filter(|_| may_act);
    for at in &mut all {
        let suspect = revocable(at).filter(|_| owed(at).is_none());
        if let Some((write, reason)) = suspect.zip(failure) {
            let (repository, version) = (write.repository.clone(), write.to.clone());
            at.rejected.push(Rejected { repository, version, reason, time: context.time() });
            at.rejected.drain(..at.rejected.len().saturating_sub(REJECTED));
        }
    }
    let is_open =
        |at: &Situation<'_>| owed(at).is_some() || (watched(at).is_some() && at.is_in(State::Pending));
    let rolling_out = all.iter().find(|at| is_open(at)).map(|at| at.image.alias);
    all.into_iter().for_each(|at| at.rolling_out = rolling_out);
}

/// It needs no registry, which may be down with the rest.
pub fn choose(members: &[&Situation<'_>], verdicts: &mut [Verdict]) -> bool {
    if members.iter().all(|at| owed(at).is_none() || at.context.facts.policy.spec.suspend) {
        return false;
    }
    for (at, verdict) in members.iter().zip(verdicts) {
        verdict.choice =
            owed(at).map(|(rejected, good)| Choice::named(at, good, Motive::Rollback, rejected.time.0));
        verdict.step = verdict.choice.is_none().then_some(Step::Nothing);
    }
    true
}

/// What a write of `version`, made now, could fall back on.
pub fn fallback(at: &Situation<'_>, version: &Version) -> Option<String> {
    applies(at).then_some(())?;
    // A write that replaces one that has yet to land has the same past.
    let unlanded = at.memory.as_ref().and_then(|memory| memory.write.fallback.clone());
    let good = at.current.as_ref().filter(|_| at.landed && at.place.writable.application().is_sound());
    // A bare tag that has moved would bring the same image again.
    let good = good.filter(|good| good.digest().is_some() || good.tag() != version.tag());
    unlanded.or(good.map(ToString::to_string))
}

pub fn rejection<'a>(at: &'a Situation<'_>, version: &Version) -> Option<&'a Rejected> {
    let is_it = |bad: Version| version.satisfies(&bad) || bad.satisfies(version);
    let mut own =
        at.rejected.iter().filter(|rejected| rejected.repository == at.image.repository().canonical());
    own.find(|rejected| rejected.version.parse().is_ok_and(is_it))
}

/// For a version that is not taken again. `None` until its rollback has landed.
pub fn rolled_back(at: &Situation<'_>, version: &Version) -> Option<Finding> {
    let Rejected { version, reason, time, .. } =
        rejection(at, version).filter(|_| under_way(at).is_none())?;
    let to = at.current.as_ref().map(|current| format!("; the image stays at {current}")).unwrap_or_default();
    Some(Finding::new(
        Reason::RolledBack,
        format!("{version} ended {reason} and was rolled back at {}{to}. {}", time.0, how_to_clear()),
    ))
}

/// Says, of a finding about the write or its rollout, that it is a rollback's.
pub fn explain(at: &Situation<'_>, finding: Finding) -> Finding {
    let Some(Rejected { version, reason, .. }) = under_way(at).or(owed(at).map(|(rejected, _)| rejected))
    else {
        return finding;
    };
    let message = format!("rolling back from {version}, which ended {reason}: {}", finding.message);
    Finding { state: finding.state, ..Finding::new(finding.reason, message) }
}

/// The warning for a write that the policy would have undone if it fails, and that cannot be.
pub fn lacking(at: &Situation<'_>, write: &Write) -> Option<String> {
    (applies(at) && write.fallback.is_none() && under_way(at).is_none()).then(|| {
        format!(
            "{} will not be rolled back if it fails: the Application was not healthy before it, or no earlier version is known to have landed",
            write.to
        )
    })
}

/// A pin is the user's word, and would bring the version back at once.
fn applies(at: &Situation<'_>) -> bool {
    at.context.facts.policy.spec.rollback == Rollback::OnFailure && !at.image.is_pinned
}

fn watched<'a>(at: &'a Situation<'_>) -> Option<&'a Write> {
    at.own().map(|memory| &memory.write).filter(|write| write.fallback.is_some())
}

fn revocable<'a>(at: &'a Situation<'_>) -> Option<&'a Write> {
    watched(at).filter(|write| write.fallback.as_ref() != Some(&write.to))
}

/// The rejection of a write that is still in place, and the version to put there.
fn owed<'a>(at: &'a Situation<'_>) -> Option<(&'a Rejected, Version)> {
    let write = revocable(at)?;
    Some((rejection(at, &write.to.parse().ok()?)?, write.fallback.as_ref()?.parse().ok()?))
}

/// The rejection whose rollback has been written, and has not landed.
fn under_way<'a>(at: &'a Situation<'_>) -> Option<&'a Rejected> {
    let write = &at.own().filter(|_| !has_arrived(at))?.write;
    rejection(at, &write.from.as_ref()?.parse().ok()?)
}

fn has_arrived(at: &Situation<'_>) -> bool {
    at.is_in(State::Applied) || at.is_in(State::Unverified)
}

fn failure(at: &Situation<'_>) -> Option<Reason> {
    let reason = revocable(at).and(at.progress.as_ref())?.reason;
    match reason {
        Reason::Degraded => !at.place.writable.application().was_degraded_before_sync,
        reason => matches!(reason, Reason::SyncFailed | Reason::TimedOut),
    }
    .then_some(reason)
}

fn is_past_blame(at: &Situation<'_>) -> bool {
    let Some(memory) = &at.memory else { return false };
    let write = &memory.write;
    let is_rollback = write.fallback.as_ref() == Some(&write.to);
    // Trouble before its sync is not its doing, though it may be that of a write that it has replaced.
    let met_trouble = write.rollout.is_none()
        && write.from == write.fallback
        && at.is_in(State::Pending)
        && owed(at).is_none()
        && at.place.writable.application().is_failing();
    let is_idle = at.progress.as_ref().is_some_and(|progress| progress.reason == Reason::NoEffect);
    !applies(at)
        || memory.fate == Fate::Edited
        || (memory.fate == Fate::InPlace
            && (has_arrived(at) || is_idle || met_trouble || (is_rollback && at.is_in(State::Stalled))))
}

/// Whether it would stay where it is if its group were rolled back.
fn holds_group_back(at: &Situation<'_>) -> bool {
    at.memory.as_ref().is_some_and(|memory| match memory.write.fallback {
        Some(_) => is_past_blame(at),
        None => memory.fate == Fate::InPlace && !has_arrived(at),
    })
}
