//! Proves writes: renders the sources before and after them, and judges the difference.

mod attempt;
mod no_effect;

pub use no_effect::NoEffectCause;

use super::discovery::TargetTester;
use super::error::RenderError;
use super::judge::{Miss, Write, WriteFault};
use super::output::Render;
use super::queried_uses::QueriedUses;
use super::session::RenderSession;
use crate::api::Target;
use crate::argocd::Slot;
use crate::argocd::files::FileTarget;
use crate::json::text;
use crate::plan::is_one_group;
use crate::plan::proof::{GUESSED, ProofError, QueriedImage, RenderAnswer, TrialOutcome};
use attempt::{AttemptError, Passed, attempt};
use no_effect::NoEffect;

/// Why a write is not proved.
pub(crate) enum NotProved {
    NoEffect(NoEffect),
    /// The source renders with the write, which cannot be judged. With why, in words and as an outcome.
    Unjudged(String, TrialOutcome),
    Other(ProofError),
}

impl From<NotProved> for ProofError {
    fn from(error: NotProved) -> Self {
        match error {
            NotProved::NoEffect(no_effect) => Self::Refused(no_effect.finding()),
            NotProved::Unjudged(why, _) => Self::Unknown(why),
            NotProved::Other(error) => error,
        }
    }
}

/// One answer for each write. They are tried together first, since they are written together. If that fails,
/// each group, and then each write, is tried on top of those before it that have passed.
pub async fn prove(session: &mut RenderSession<'_>, writes: &[Write<'_>]) -> Vec<RenderAnswer> {
    let mut have_failed_together = false;
    if writes.len() > 1 {
        match attempt(session, writes).await {
            Ok(all) => return writes.iter().map(|(image, _)| all.answer(image)).collect(),
            Err(error) => {
                have_failed_together = !matches!(error, AttemptError::Render(RenderError::Outage(_)))
            }
        }
    }

    let mut passed: Vec<Write> = Vec::new();
    let mut group_answers: Vec<(Write, RenderAnswer)> = Vec::new();
    let mut answers = Vec::new();
    for write in writes {
        let (image, trial) = write;
        let group: Vec<Write> =
            writes.iter().copied().filter(|(_, other)| is_one_group(&trial.group, &other.group)).collect();
        let is_tried = have_failed_together && group.len() == writes.len();
        if group.len() > 1 && group.first() == Some(write) && !is_tried {
            match attempt(session, &[group.as_slice(), &passed].concat()).await {
                Ok(all) => {
                    passed.extend(&group);
                    group_answers.extend(group.iter().map(|member| (*member, all.answer(member.0))));
                }
                // Tried one by one, members that share a key would be refused for moving each other.
                Err(AttemptError::Render(outage @ RenderError::Outage(_))) => {
                    group_answers.extend(group.iter().map(|member| (*member, Err(outage.clone().into()))));
                }
                Err(_) => {}
            }
        }
        if let Some((_, answer)) = group_answers.iter().find(|(member, _)| member == write) {
            answers.push(answer.clone());
            continue;
        }
        let result = prove_one(session, *write, &passed).await;
        passed.extend(result.is_ok().then_some(*write));
        answers.push(match result {
            Err(NotProved::Unjudged(_, outcome)) => Ok(outcome.into()),
            result => result.map_err(ProofError::from).and_then(|passed| passed.answer(image)),
        });
    }
    answers
}

/// A target that a search has found, for a write of a made-up version.
pub struct TargetToTry {
    pub image: QueriedImage,
    pub source: usize,
    pub target: Target,
    pub with_digest: bool,
    /// For a write to git: the slot there, the file, and the source by which the Application reads it.
    pub file: Option<(Slot, FileTarget, usize)>,
}

/// Proves writes to these targets together.
pub async fn try_targets(session: &mut RenderSession<'_>, targets: &[TargetToTry]) -> Result<(), NotProved> {
    let mut trials = Vec::new();
    for TargetToTry { image, source, target, with_digest, file } in targets {
        let before = session.baseline(&[*source]).await.map_err(|error| NotProved::Other(error.into()))?;
        let tester =
            TargetTester { session, image, source: *source, before: &before, with_digest: *with_digest };
        let mut trial = tester.trial(target, 0).ok_or_else(|| {
            NotProved::Other(ProofError::Unknown("no version like the current one can be made up".into()))
        })?;
        if let Some((slot, file, reader)) = file.clone() {
            (trial.slot, trial.file) = (slot, Some((file, reader)));
            trial.slot.is_anchored = true;
        }
        trial
            .slot
            .check_fit(&trial.version)
            .map_err(|misfit| NotProved::Other(ProofError::Refused(misfit)))?;
        trials.push((image, trial));
    }
    let writes: Vec<Write> = trials.iter().map(|(image, trial)| (*image, trial)).collect();
    let Some((first, others)) = writes.split_first() else { return Ok(()) };
    prove_one(session, *first, others).await?.confirmed().map_err(NotProved::Other)
}

/// Tries one write on top of `others`, and says why it fails.
async fn prove_one(
    session: &mut RenderSession<'_>,
    write: Write<'_>,
    others: &[Write<'_>],
) -> Result<Passed, NotProved> {
    // A message names the first write of an attempt.
    let error = match attempt(session, &[&[write], others].concat()).await {
        Ok(passed) => return Ok(passed),
        Err(AttemptError::Fault(WriteFault::Missed(miss), after)) => {
            if matches!(miss, Miss::Unchanged | Miss::Elsewhere(_))
                && may_lack_objects(session, write.0, &after).await
            {
                return Err(NotProved::Unjudged(GUESSED.into(), TrialOutcome::Guessed));
            }
            return Err(NotProved::NoEffect(no_effect::explain(session, write, miss, &after).await));
        }
        Err(AttemptError::Refused(finding) | AttemptError::Fault(WriteFault::Harm(finding), _)) => {
            ProofError::Refused(finding)
        }
        Err(AttemptError::Fault(WriteFault::Unseen(why), _)) => {
            return Err(NotProved::Unjudged(why, TrialOutcome::Unnamed));
        }
        Err(AttemptError::NoBaseline(error)) => {
            return Err(NotProved::Unjudged(
                error.to_string(),
                TrialOutcome::NoBaseline(write.1.version.to_string()),
            ));
        }
        Err(AttemptError::Render(error)) => error.into(),
    };
    Err(NotProved::Other(error))
}

/// Whether a chart may have left the image's object out of our render, and not out of Argo CD's, for an API that only
/// the destination has.
async fn may_lack_objects(session: &mut RenderSession<'_>, image: &QueriedImage, after: &Render) -> bool {
    if !after.guesses_capabilities() {
        return false;
    }
    let spec = session.spec();
    let all: Vec<usize> = spec.rendered().collect();
    let lacks =
        |render: &Render, kind: &str| render.manifests.objects.iter().all(|it| text(it, "/kind") != kind);
    QueriedUses::of(image, after).own.is_empty()
        || session
            .baseline(&all)
            .await
            .map_or(true, |render| spec.remote_kinds().any(|kind| lacks(&render, kind)))
}
