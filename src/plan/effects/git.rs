//! What a plan asks of git: files to read, and commits to push.

use super::contents::{names, rollback_cause, update};
use super::pull_request;
use crate::api::GitWriteBack;
use crate::plan::commit_style;
use crate::plan::context::Context;
use crate::plan::git::{Change, FileRequest, GitRequests, Intent, PullRequestWatch};
use crate::plan::head_branch::{BranchPlan, ImageInGit};
use crate::plan::image_plan::ImagePlan;
use crate::plan::ledger::{Ledger, WriteRecord};
use crate::plan::locate::upkeep_time;

/// `may_push` is false while writes wait for the policy's other images.
pub fn requests(context: Context<'_>, plans: &[(ImagePlan<'_>, Ledger)], may_push: bool) -> GitRequests {
    let generation = context.facts.policy.metadata.generation;
    let Some((settings, interval)) = context.facts.policy.git_write_back().zip(context.interval()) else {
        return GitRequests { files: Vec::new(), requests: Some(Vec::new()), generation };
    };
    let mut watches: Vec<PullRequestWatch> = Vec::new();
    let mut pushes: Vec<Push> = Vec::new();
    for branch in BranchPlan::all(context, plans) {
        let query = pull_request::query(context, &settings, &branch);
        // A new version waits for the forge's answer to this very query. By then no automatic merge is armed, and it
        // is known whether a request is open.
        let answer =
            branch.file.forge_answer().filter(|it| Some(&it.query) == query.as_ref() && it.request.is_ok());
        let is_ready = !branch.has_due() || (may_push && (query.is_none() || answer.is_some()));
        if is_ready && branch.may_push() {
            pushes.extend(pushes_for(context, &settings, &branch));
        }
        watches.extend(query.map(|query| PullRequestWatch { query, interval }));
    }

    let file = |(plan, next): &(ImagePlan<'_>, Ledger)| {
        let push = pushes.iter().find(|push| push.change.update.alias == plan.alias);
        let stored = next.intent.as_ref().filter(|write| write.branch.is_some()).map(intent);
        Some(FileRequest {
            alias: plan.alias.into(),
            query: plan.located.file_query.clone()?,
            interval,
            intent: push.map(|push| push.intent.clone()).or(stored),
            change: push.map(|push| push.change.clone()),
            readers: plan.decision.and_then(|decision| decision.sharing.query.clone()),
        })
    };
    let is_unread = |plan: &ImagePlan<'_>| {
        plan.located.file_query.is_some() && plan.located.file.is_none() && is_awaited(context, plan)
    };
    GitRequests {
        files: plans.iter().filter_map(file).collect(),
        requests: (!plans.iter().any(|(plan, _)| is_unread(plan))).then_some(watches),
        generation,
    }
}

fn is_awaited(context: Context<'_>, plan: &ImagePlan<'_>) -> bool {
    context
        .facts
        .git
        .files
        .get(plan.alias)
        .is_none_or(|answer| Some(&answer.query) != plan.located.file_query.as_ref())
}

struct Push {
    intent: Intent,
    change: Change,
}

fn intent(write: &WriteRecord) -> Intent {
    Intent { version: write.to.clone(), time: write.time }
}

/// The writes that are due, and what else the head branch needs: all that it keeps if it starts anew, and on a
/// `pushBranch` the way back from each version that is withdrawn.
fn pushes_for(context: Context<'_>, settings: &GitWriteBack, branch: &BranchPlan<'_>) -> Vec<Push> {
    let afresh = branch.starts_afresh();
    let upkeep = |image: &ImageInGit<'_>| {
        let way_back = || {
            let withdrawn = image.withdrawn.filter(|_| !image.file.has_own_head())?;
            let to = image.file.state.inspection.reading.version.clone().or(withdrawn.from.clone())?;
            Some(WriteRecord { from: Some(withdrawn.to.clone()), to, provenance: None, ..withdrawn.clone() })
        };
        let write = image.kept.filter(|_| afresh).cloned().or_else(way_back)?;
        Some(WriteRecord { time: upkeep_time(&write), ..write })
    };
    let writes =
        branch.images.iter().filter_map(|image| Some((image, image.due.cloned().or_else(|| upkeep(image))?)));
    let writes: Vec<(&ImageInGit, WriteRecord)> = writes.collect();

    let push = |(image, write): &(&ImageInGit<'_>, WriteRecord)| {
        let file = image.file;
        let together = writes.iter().map(|(other, _)| other).filter(|other| {
            let is_group =
                image.plan.image.ok().zip(other.plan.image.ok()).is_some_and(|(a, b)| a.moves_with(b));
            other.plan.alias != image.plan.alias && (is_group || (afresh && branch.has_kept()))
        });
        let change = Change {
            update: update(image, write),
            afresh,
            together: together.map(|other| other.plan.alias.into()).collect(),
            basis: file.state.inspection.reading.clone(),
            names: names(context),
            style: commit_style::style(context, settings, file.parent, file.source, file.head().is_some()),
            replaces: branch.file.head_state().filter(|_| afresh).map(|head| head.tip.clone()),
            is_upkeep: image.due.is_none(),
            follows_anchors: file.state.inspection.slot.is_anchored,
            affected: image
                .plan
                .decision
                .map(|decision| decision.sharing.affected.clone())
                .unwrap_or_default(),
            rollback: rollback_cause(image, write),
            approved_by: write.approved_by.clone(),
            provenance: write.provenance.clone(),
        };
        Push { intent: intent(write), change }
    };
    writes.iter().map(push).collect()
}
