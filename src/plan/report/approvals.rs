//! What becomes of a policy's approvals: they are spent, or get a warning if they let nothing through.

use crate::api::{ApprovalDecision, Warning, WarningReason};
use crate::plan::clearance::Approval;
use crate::plan::context::Context;
use crate::plan::gate::Verdict;
use crate::plan::image_plan::{Decision, ImagePlan};

const WARNINGS: usize = 5;

pub fn spent(context: Context<'_>, plans: &[ImagePlan<'_>]) -> Vec<Approval> {
    context
        .clearances
        .approvals
        .iter()
        .filter(|approval| is_spent(context, approval, plans))
        .cloned()
        .collect()
}

pub fn warnings(context: Context<'_>, plans: &[ImagePlan<'_>], before: &[Warning]) -> Vec<Warning> {
    let warn = |approval: &Approval| {
        let start = format!("ImageUpdateApproval {} has no effect: ", approval.name);
        let message = match misfit(context, approval).or_else(|| passed_over(approval, plans)) {
            Some(why) => format!("{start}{why}; delete it"),
            None if plans.iter().any(is_undecided) => {
                before.iter().find(|warning| warning.message.starts_with(&start))?.message.clone()
            }
            None => return None,
        };
        Some(Warning { reason: WarningReason::ApprovalUnused, alias: None, message })
    };
    let unspent = context.clearances.approvals.iter().filter(|approval| !is_spent(context, approval, plans));
    unspent.filter_map(warn).take(WARNINGS).collect()
}

fn is_undecided(plan: &ImagePlan<'_>) -> bool {
    let is_open = |decision: &Decision| matches!(decision.gated.verdict, Verdict::Undecided(_));
    plan.is_unread() || plan.is_proving() || plan.decision.is_some_and(is_open)
}

fn decision<'a>(plans: &[ImagePlan<'a>], alias: &str) -> Option<&'a Decision<'a>> {
    plans.iter().find(|plan| plan.alias == alias)?.decision
}

fn is_spent(context: Context<'_>, approval: &Approval, plans: &[ImagePlan<'_>]) -> bool {
    let is_spent = |alias: &str| decision(plans, alias).is_some_and(|it| approval.is_spent_for(it.observed));
    approval.spec.decision == ApprovalDecision::Approve
        && misfit(context, approval).is_none()
        && approval.spec.images.iter().all(|image| is_spent(&image.alias))
}

/// Why it is for something else than this policy.
fn misfit(context: Context<'_>, Approval { spec, .. }: &Approval) -> Option<String> {
    let policy = context.facts.policy;
    if policy.metadata.uid.as_ref() != Some(&spec.policy_ref.uid) {
        return Some(format!(
            "it is for a policy with the UID {}, and this one has another",
            spec.policy_ref.uid
        ));
    }
    let is_for_charts = spec.images.iter().all(|named| policy.is_chart(&named.alias));
    if spec.decision == ApprovalDecision::Approve && !policy.needs_approval() && !is_for_charts {
        return Some("the policy's approval is not Manual".into());
    }
    let unknown =
        spec.images.iter().find(|named| policy.spec.images.iter().all(|own| own.alias != named.alias))?;
    Some(format!("the policy has no alias {}", unknown.alias))
}

/// Why one of its images is not on its way to the version that it names.
fn passed_over(approval: &Approval, plans: &[ImagePlan<'_>]) -> Option<String> {
    let images = approval.spec.images.iter().filter(|_| approval.spec.decision == ApprovalDecision::Approve);
    let mut open = images.filter_map(|image| Some((image, decision(plans, &image.alias)?)));
    open.find_map(|(image, Decision { observed, chosen, gated, .. })| {
        let approved = approval.version_of(observed).filter(|_| !approval.is_spent_for(observed))?;
        let waiting = match &gated.verdict {
            Verdict::Stop(cause) if cause.reason.awaits_approval() => chosen.choice()?.exact(),
            Verdict::Nothing => None,
            _ => return None,
        };
        let alias = &image.alias;
        Some(match waiting {
            Some(waiting) if waiting.digest == approved.digest => {
                format!("{alias} moves together with other images, and one approval must name them all")
            }
            Some(waiting) if waiting.tag == approved.tag => {
                format!("it names {approved} of {alias}, and that tag is now {}", waiting.digest)
            }
            _ => format!("it names {approved} of {alias}, which the policy cannot take now"),
        })
    })
}
