//! Says what holds for one image, most urgent first.

use super::applied::applied;
use super::standing::Standing;
use super::warnings;
use crate::api::{ImageStatus, Reason, State, WarningReason};
use crate::image::Version;
use crate::plan::candidates::listing;
use crate::plan::cause::Cause;
use crate::plan::context::Context;
use crate::plan::gate::{self, Verdict};
use crate::plan::head_branch::BranchPlan;
use crate::plan::image_plan::{Decision, ImagePlan};
use crate::plan::input::Input;
use crate::plan::ledger::{self, Ledger, Shown, Stored};
use crate::plan::rollback;

pub struct ImageReport {
    /// It has the first of `causes`.
    pub status: ImageStatus,
    /// In order of precedence. Conditions see them all.
    pub causes: Vec<Cause>,
    pub warnings: Vec<(WarningReason, String)>,
    /// Whether it rests on the last status until some input has come.
    pub is_provisional: bool,
    /// Whether its last write has only now been made.
    pub has_written: bool,
}

/// `all` has each of the policy's images with its next ledger, this one among them.
pub fn report(
    context: Context<'_>,
    stored: Stored<'_>,
    plan: ImagePlan<'_>,
    next: &Ledger,
    all: &[(ImagePlan<'_>, Ledger)],
) -> ImageReport {
    let last = stored.shown(plan.alias);
    let branch = BranchPlan::all(context, all).into_iter().find(|branch| branch.has(plan.alias));
    let of_write = match branch.as_ref().and_then(|branch| branch.obstacle(plan.alias)) {
        Some(obstacle) => vec![obstacle],
        None => before_rollout(plan, next),
    };
    let rollout = rollout(plan);
    let standing =
        Standing::new(plan, next, &last, stored.is_same_request(), of_write.iter().chain(&rollout));

    let mut causes = Vec::from_iter(standing.cause.clone());
    causes.extend(of_write.into_iter().filter(|cause| !standing.replaces(cause)));
    let shows_rollout = causes.is_empty() || is_own_rollout(plan, &standing);
    causes.extend(rollout.filter(|cause| shows_rollout && !standing.replaces(cause)));
    causes.extend(plan.decision.into_iter().flat_map(|decision| decision.chosen.holds.clone()));
    if causes.is_empty() {
        causes.extend(plan.image.ok().map(listing));
    }
    causes.sort_by_key(|cause| cause.precedence());

    let cause = causes.first().cloned();
    let is_same_reason = |(now, last): (&Cause, &Cause)| (now.state, now.reason) == (last.state, last.reason);
    let since = last.since.filter(|_| cause.as_ref().zip(last.cause.as_ref()).is_some_and(is_same_reason));
    let shown = Shown {
        applied: applied(plan, next, &causes, &standing),
        cause,
        since: since.or(Some(context.time())),
        warnings: warnings::of_image(
            plan,
            next,
            all,
            branch.as_ref(),
            last.warnings,
            stored.is_same_request(),
        ),
    };
    ImageReport {
        status: ledger::to_status(plan.alias, next, &shown),
        warnings: shown.warnings,
        causes,
        is_provisional: standing.is_resuming,
        has_written: plan
            .decision
            .and_then(|decision| decision.observed.last_write.as_ref())
            .is_some_and(|write| write.is_new),
    }
}

/// Whether the rollout is that of landfall's own write, which nothing is about to replace. How any other fares must
/// not hide what landfall is doing.
fn is_own_rollout(plan: ImagePlan<'_>, standing: &Standing) -> bool {
    // A proof that is only being repeated replaces nothing.
    let is_proved_anew = plan.found_at().is_some() && (!standing.is_resuming || standing.cause.is_some());
    let is_being_replaced = plan.due().is_some() || is_proved_anew || plan.live_proposal().is_some();
    plan.decision.is_some_and(|decision| decision.observed.own_write().is_some()) && !is_being_replaced
}

/// What the steps have to say about the next write.
fn before_rollout(plan: ImagePlan<'_>, next: &Ledger) -> Vec<Cause> {
    let mut causes: Vec<Cause> = match &plan.located.destination {
        Ok(destination) => destination.outage().into_iter().collect(),
        Err(cause) => vec![cause.clone()],
    };
    causes.extend(plan.unscanned());
    let Some(Decision { observed, gated, sharing, .. }) = plan.decision else { return causes };
    let as_rollback = |cause| rollback::explain(observed, plan.aim(), cause);
    match &gated.verdict {
        Verdict::Nothing => {}
        Verdict::Undecided(reading) => {
            causes.extend(reading.clone().into_iter().chain(without_registry(plan)))
        }
        Verdict::Stop(cause) => causes.push(as_rollback(cause.clone())),
        Verdict::Write(_) | Verdict::Proposed if let Some(objection) = &sharing.objection => {
            causes.push(as_rollback(objection.clone()))
        }
        Verdict::Proposed => {
            causes.extend(plan.proposal().map(|proposal| as_rollback(proposal.cause.clone())))
        }
        Verdict::Write(_) => causes.extend(next.intent.as_ref().map(|intent| {
            let is_other_version = observed.intent.as_ref().is_some_and(|tried| tried.to != intent.to);
            as_rollback(match observed.destination.outcome(intent) {
                Input::Failed(refusal) if !is_other_version => refusal,
                Input::Failed(_) | Input::Ready(()) | Input::Awaited => {
                    let slot = observed.destination.slot.describe();
                    Cause::new(Reason::AwaitingWrite, format!("writing {} to the {slot}", intent.to))
                }
            })
        })),
    }
    if let Some(Input::Failed(cause)) = plan.forge() {
        causes.push(cause);
    }
    causes
}

/// What the ledger alone can say about the version that was last aimed at.
fn without_registry(plan: ImagePlan<'_>) -> Option<Cause> {
    let observed = plan.decision?.observed;
    let aim = plan.aim().filter(|aim| !observed.is_current(aim))?;
    if let Some(proposal) = observed.proposal.as_ref().filter(|proposal| proposal.settles(aim)) {
        let is_suspended = observed.context.facts.policy.spec.suspend;
        return (!is_suspended).then(|| rollback::explain(observed, Some(aim), proposal.cause.clone()));
    }
    // Guards may have aimed at another version than the latest, which only the registry's answer tells.
    if observed.image.is_guarded && !matches!(plan.candidates.scan, Input::Failed(_)) {
        return None;
    }
    let lost = observed.last_write.as_ref().filter(|write| aim.is(&write.record.to));
    let overruled = observed.overruled.as_ref().filter(|overruled| overruled.version == aim.to_string());
    let rank = |version: &Version| observed.image.selector.precedence_of(version);
    let edited = overruled.filter(|_| observed.current.as_ref().and_then(rank) <= rank(aim));
    let undone = lost.and_then(|lost| gate::undone(observed, lost, aim));
    undone.or(edited.map(|_| gate::edited(observed, aim))).or(rollback::rolled_back(observed, aim))
}

fn rollout(plan: ImagePlan<'_>) -> Option<Cause> {
    let Decision { observed, gated, sharing, .. } = plan.decision?;
    let cause = observed.rollout.as_ref()?.cause.clone();
    let stop = match &gated.verdict {
        Verdict::Stop(stop) => Some(stop),
        Verdict::Proposed => observed.proposal.as_ref().map(|proposal| &proposal.cause),
        Verdict::Write(_) => sharing.objection.as_ref(),
        Verdict::Nothing | Verdict::Undecided(_) => None,
    };
    // The failure comes first, and would hide why nothing is done about it.
    let cause = match stop.filter(|stop| stop.state != State::Pending && rollback::owed(observed).is_some()) {
        Some(stop) => cause.reworded(format!("{} stops that: {}", stop.reason, stop.message)),
        None => cause,
    };
    let cause = match observed.own_write().and_then(|write| write.approved_by.as_ref()) {
        Some(approver) => cause.reworded(format!("{} (approved by {approver})", cause.message)),
        None => cause,
    };
    Some(rollback::explain(observed, plan.aim(), cause))
}
