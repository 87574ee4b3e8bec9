//! The guards that a chosen version must pass, and the write that follows if it does.

use super::{Choice, Motive, Step, Verdict, rollback};
use crate::api::{Finding, Reason, Write};
use crate::argocd::rollout;
use crate::image::Version;
use crate::plan::clock::stored;
use crate::plan::memory::{Fate, Memory, how_to_clear};
use crate::plan::situation::Situation;

pub struct Attempt<'a> {
    at: &'a Situation<'a>,
    choice: Choice,
    /// The last write, if it has been undone and the choice is no newer.
    lost: Option<&'a Memory>,
    verdict: &'a mut Verdict,
}

impl<'a> Attempt<'a> {
    /// `None` once the verdict has its step.
    pub fn open(at: &'a Situation<'a>, verdict: &'a mut Verdict) -> Option<Self> {
        let choice = verdict.choice.clone().filter(|_| verdict.step.is_none())?;
        let lost = at
            .memory
            .as_ref()
            .filter(|memory| memory.fate != Fate::InPlace && !choice.supersedes(at, memory));
        Some(Self { at, choice, lost, verdict })
    }

    pub fn write(self) -> Write {
        let Self { at, choice, lost, verdict } = self;
        let again = lost.filter(|memory| memory.fate == Fate::Wiped).map(|memory| &memory.write);
        let (git, version) = (at.place.git.as_ref(), &choice.version);
        // A pull request that has ended for this version does not speak for a retry.
        let tried = [
            at.memory.as_ref().map(|memory| &memory.version),
            at.proposal.as_ref().map(|proposal| &proposal.version),
        ];
        let is_retry = git.is_some() && tried.into_iter().flatten().any(|tried| version.is(tried));
        Write {
            repository: at.image.repository().canonical(),
            from: match (&at.current, again) {
                (Some(current), _) if !current.is(version) => Some(current.to_string()),
                (_, again) => again.and_then(|write| write.from.clone()),
            },
            to: version.to_string(),
            digest: choice.digest.as_ref().map(ToString::to_string).unwrap_or_default(),
            fallback: rollback::fallback(at, version),
            built: choice.created.map(stored),
            time: at.context.time(),
            attempts: again.map_or(1 + i32::from(is_retry), |write| write.attempts + 1),
            // An owner resets to its own value, not to one that landfall wrote in between.
            replaced: at.own().map_or(&at.seen.reading.entry, |memory| &memory.write.replaced).clone(),
            proved: verdict.leave.proved,
            doubt: verdict.leave.doubt.clone(),
            selection_hash: at.image.choice_hash.clone(),
            application_generation: None,
            refreshed_after: None,
            rollout: None,
            repo_url: git.map(|git| git.url().to_string()),
            branch: git.map(|git| git.sight.branch.clone()),
            commit: None,
            pull_request: None,
            refreshes: None,
        }
    }

    /// What a parameter would replace, a render can tell. A file's edit is refused before there is one to render.
    fn is_for_proof(&self, obstacle: &Finding) -> bool {
        self.at.place.git.is_none() && obstacle.reason == Reason::TouchesOtherFields
    }
}

fn stop(reason: Reason, message: String) -> Option<Step> {
    Some(Step::Stop(Finding::new(reason, message)))
}

pub fn is_asked_for(Attempt { at, choice, lost, .. }: &mut Attempt<'_>) -> Option<Step> {
    // Just after a wipe the Pods still run the wiped version, which must not pass for settled.
    let wiped = lost.is_some_and(|memory| memory.fate == Fate::Wiped && !at.landed);
    (choice.standing.is_eq() && !wiped).then_some(Step::Nothing)
}

pub fn was_undone(Attempt { at, choice, lost, .. }: &mut Attempt<'_>) -> Option<Step> {
    undone(at, (*lost)?, &choice.version).map(Step::Stop)
}

/// landfall does not fight: a wiped value is written once more, and an edited one never.
pub fn undone(at: &Situation<'_>, lost: &Memory, best: &Version) -> Option<Finding> {
    let (slot, reading, written) = (&at.place.slot, &at.seen.reading, &lost.version);
    let clear = how_to_clear();
    match (lost.fate, lost.write.attempts) {
        (_, 0) | (Fate::Wiped, 1) | (Fate::InPlace, _) => None,
        (Fate::Wiped, _) => {
            let (wiper, remedy) = at.place.writable.wiper_and_remedy(slot);
            let message =
                format!("{wiper} wiped {written} from the {} twice; {remedy}. {clear}", slot.describe());
            Some(Finding::new(Reason::Reverted, message))
        }
        (Fate::Edited, _) => {
            let what = slot.describe();
            let edit = match reading.entry.clone().or(reading.version.as_ref().map(ToString::to_string)) {
                Some(now) => format!("changed the {what} from {written} to {now:?}"),
                None => format!("removed {written} from the {what}"),
            };
            Some(Finding::new(
                Reason::EditedElsewhere,
                format!("someone {edit}, so {best} is not written. {clear}"),
            ))
        }
    }
}

pub fn place_unknown(attempt: &mut Attempt<'_>) -> Option<Step> {
    attempt.at.unknown.clone().map(Step::Stop)
}

pub fn downgrade(Attempt { at, choice, .. }: &mut Attempt<'_>) -> Option<Step> {
    let current = at.current.as_ref().filter(|_| choice.is_unasked_downgrade(at))?;
    stop(
        Reason::WouldDowngrade,
        format!(
            "the best candidate, {}, ranks below the current {current}; widen select, or set \
             select.allowDowngrade to go back",
            choice.version
        ),
    )
}

/// A rollback restores what ran before, so it needs none.
pub fn signature(Attempt { at, choice, verdict, .. }: &mut Attempt<'_>) -> Option<Step> {
    let secret = at.image.query.keys.as_ref().filter(|_| choice.motive != Motive::Rollback)?;
    let version = &choice.version;
    verdict.asks.signature = version.digest().cloned();
    let answer = at.found.and_then(|found| found.signature.as_ref());
    match answer.filter(|(digest, _)| Some(digest) == version.digest()) {
        Some((_, Ok(()))) => None,
        Some((_, Err(instead))) => stop(
            Reason::SignatureInvalid,
            format!(
                "{version} {instead}; sign it with the key of Secret {}, or push a version that is signed",
                secret.name
            ),
        ),
        None => Some(Step::Unanswered(Some(Finding::new(
            Reason::Scanning,
            format!("checking the signature of {version}"),
        )))),
    }
}

/// Without a comparison the Application could be a parent, unless landfall's own write broke it.
pub fn cannot_compare(Attempt { at, .. }: &mut Attempt<'_>) -> Option<Step> {
    let app = at.place.writable.application();
    let own_doing = !at.landed && at.own().is_some();
    app.comparison_error().filter(|_| !own_doing).map(|error| Step::Stop(rollout::cannot_compare(app, error)))
}

pub fn obstacle(attempt: &mut Attempt<'_>) -> Option<Step> {
    attempt.at.place.obstacle().filter(|obstacle| !attempt.is_for_proof(obstacle)).map(Step::Stop)
}

pub fn is_proposed(attempt: &mut Attempt<'_>) -> Option<Step> {
    attempt.at.proposal.as_ref().filter(|proposal| proposal.settles(&attempt.choice.version))?;
    dry_run(attempt).or(Some(Step::Proposed))
}

pub fn proof(attempt: &mut Attempt<'_>) -> Option<Step> {
    let risk = attempt.at.place.obstacle().filter(|obstacle| attempt.is_for_proof(obstacle));
    let (question, leave) = attempt.at.prove(&attempt.choice, risk);
    attempt.verdict.questions.extend(question);
    leave.map(|leave| attempt.verdict.leave = leave).err().map(Step::Stop)
}

pub fn dry_run(Attempt { at, choice, .. }: &mut Attempt<'_>) -> Option<Step> {
    at.context.facts.policy.spec.dry_run.then_some(())?;
    let from = at.current.as_ref().map(|current| format!(" in place of {current}")).unwrap_or_default();
    let (version, slot) = (&choice.version, at.place.slot.describe());
    stop(Reason::DryRun, format!("would write {version}{from} to the {slot}; remove dryRun to let it"))
}

/// A rollback ends a change that a window has let in, so it waits for none.
pub fn window(Attempt { at, choice, verdict, .. }: &mut Attempt<'_>) -> Option<Step> {
    (choice.motive != Motive::Rollback).then_some(())?;
    let gate = at.context.windows.for_writes();
    verdict.wake.by(gate.changes_at());
    (!gate.is_open()).then_some(())?;
    stop(
        Reason::OutsideWindow,
        format!("{} waits: the policy's windows are closed {}", choice.version, gate.until()),
    )
}

/// Health is the whole Application's, so a write that joined a rollout could have another version blamed for it.
pub fn other_rollout(Attempt { at, choice, .. }: &mut Attempt<'_>) -> Option<Step> {
    let joins = choice.motive == Motive::Selection && rollback::fallback(at, &choice.version).is_none();
    let other = at.rolling_out.as_ref().filter(|_| joins && !at.place.writable.application().is_sound())?;
    stop(
        Reason::AwaitingWrite,
        format!(
            "{} waits for the rollout of {other} to end, so that a failure is put down to the right version",
            choice.version
        ),
    )
}
