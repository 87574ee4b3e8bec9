//! Whether a policy still wants the version that it has proposed. If not, that leaves the branch.

use crate::api::{Reason, State};
use crate::plan::approvals;
use crate::plan::cause::Cause;
use crate::plan::gate::Verdict;
use crate::plan::image_plan::Decision;
use crate::plan::ledger::Fallback;

/// For the images of one group, which leave together.
pub fn review(group: &mut [Decision<'_>]) {
    let is_unwanted = group.iter().any(is_unwanted);
    for decision in group {
        decision.withdraws = is_unwanted && decision.observed.live_proposal().is_some();
    }
}

fn is_unwanted(Decision { observed, gated, sharing, .. }: &Decision<'_>) -> bool {
    let Some(proposal) = observed.live_proposal().filter(|_| observed.context.may_write()) else {
        return false;
    };
    let (image, write) = (observed.image, &proposal.write);
    let is_barred = write.digest.as_ref().is_some_and(|digest| approvals::bar(observed, digest).is_some());
    // This needs no registry, so an outage does not keep a version on offer that has been pinned away.
    let is_ruled_out = match &image.pin {
        Some(pin) => !write.to.satisfies(pin),
        None => {
            write.fallback != Fallback::IsRollback
                && !image.is_pinned
                && (is_barred || !image.selector.could_choose(Some(&write.to)))
        }
    };
    match (&gated.verdict, &sharing.objection) {
        // Another version is about to take its place.
        (Verdict::Write(_), None) => false,
        _ if is_ruled_out => true,
        (Verdict::Nothing, _) => true,
        (Verdict::Stop(cause), _) | (_, Some(cause)) => !is_passing(cause),
        (Verdict::Undecided(_) | Verdict::Proposed, None) => false,
    }
}

/// Whether it ends by itself, or may be an outage's.
fn is_passing(cause: &Cause) -> bool {
    cause.state == State::Pending
        || matches!(cause.reason, Reason::OutsideWindow | Reason::GroupIncomplete | Reason::RenderFailed)
        || matches!(cause.reason, Reason::AwaitingUpstream | Reason::UpstreamUnavailable)
}
