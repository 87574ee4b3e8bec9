//! What a policy's approvals allow and bar.

use super::clearance::Approval;
use super::exact::ExactVersion;
use super::observe::Observed;
use super::rollback_cause::as_quote;
use crate::api::ApprovalDecision;
use crate::image::Digest;

impl Approval {
    /// As the status and a commit give it.
    pub(super) fn author(&self) -> String {
        format!("{}{}", as_quote(&self.spec.by), if self.is_verified { "" } else { " (unverified)" })
    }

    pub(super) fn version_of(&self, observed: &Observed<'_>) -> Option<ExactVersion> {
        ExactVersion::among(&self.spec.images, observed.image.alias)
    }

    /// Whether its version of this image has been written, or a later write has passed it by.
    pub(super) fn is_spent_for(&self, observed: &Observed<'_>) -> bool {
        let Some((approved, current)) = self.version_of(observed).zip(observed.current.as_ref()) else {
            return false;
        };
        let selector = &observed.image.selector;
        let is_ahead = selector.precedence_of(&approved.version()) > selector.precedence_of(current);
        let is_behind_best = observed.found.is_some_and(|found| found.digest != approved.digest);
        let is_written_since =
            observed.last_write.as_ref().is_some_and(|last| self.created <= last.record.time);
        approved.is_meant_by(current) || (is_written_since && is_behind_best && !is_ahead)
    }
}

/// Those for this very policy, newest first.
pub fn with_decision<'a>(
    observed: &Observed<'a>,
    decision: ApprovalDecision,
) -> impl Iterator<Item = &'a Approval> + use<'a> {
    let uid = observed.context.facts.policy.metadata.uid.as_ref();
    let all = observed.context.clearances.approvals.iter();
    all.filter(move |it| Some(&it.spec.policy_ref.uid) == uid && it.spec.decision == decision)
}

/// The rejection of a digest, under whichever tag.
pub fn bar<'a>(observed: &Observed<'a>, digest: &Digest) -> Option<&'a Approval> {
    with_decision(observed, ApprovalDecision::Reject)
        .find(|rejection| rejection.version_of(observed).is_some_and(|barred| barred.digest == *digest))
}
