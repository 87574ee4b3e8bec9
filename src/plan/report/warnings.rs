//! What stops nothing, but may surprise.

use super::landing;
use crate::api::{Preflight, Step, Warning, WarningReason};
use crate::argocd::image_updater::IMAGE_LIST;
use crate::argocd::ownership::Writable;
use crate::image::Version;
use crate::plan::context::Context;
use crate::plan::gate::Verdict;
use crate::plan::head_branch::BranchPlan;
use crate::plan::image_plan::{Decision, ImagePlan};
use crate::plan::input::Input;
use crate::plan::ledger::{Ledger, Proof, WriteRecord};
use crate::plan::observe::Observed;
use crate::plan::{locate, rollback};

type ImageWarning = (WarningReason, String);

/// While an input is awaited for the same request, those of `last` stay that it could bring back.
pub fn of_image(
    plan: ImagePlan<'_>,
    next: &Ledger,
    all: &[(ImagePlan<'_>, Ledger)],
    branch: Option<&BranchPlan<'_>>,
    last: Vec<ImageWarning>,
    is_same_request: bool,
) -> Vec<ImageWarning> {
    let last = if is_same_request { last } else { Vec::new() };
    let unread = plan.located.destination.as_ref().err().filter(|cause| cause.is_awaiting());
    if unread.is_some_and(|cause| matches!(cause.step, Step::Git | Step::Claim)) {
        return last;
    }
    let earlier = |reasons: &[WarningReason]| -> Vec<ImageWarning> {
        last.iter().filter(|(reason, _)| reasons.contains(reason)).cloned().collect()
    };
    let mut warnings = match &plan.candidates.scan {
        Input::Ready(found) => found.warnings.clone(),
        Input::Awaited => earlier(&[WarningReason::TiedBuildTime, WarningReason::NoBuildTime]),
        Input::Failed(_) => Vec::new(),
    };
    let Some(Decision { observed, sharing, gated, .. }) = plan.decision else { return warnings };
    warnings.extend(observed.destination.warning());
    match &gated.chart {
        Some(chart) => warnings.extend(chart.warnings.clone()),
        // They stay while the version that they are about does.
        None if !matches!(gated.verdict, Verdict::Nothing) || observed.own_write().is_some() => {
            warnings.extend(earlier(&[WarningReason::ValuesIgnored, WarningReason::BehindChart]));
        }
        None => {}
    }
    match plan.forge() {
        Some(Input::Ready(warning)) => warnings.extend(warning),
        Some(Input::Awaited) => warnings.extend(earlier(&[WarningReason::PullRequestIncomplete])),
        Some(Input::Failed(_)) | None => {}
    }
    let foreign = branch.and_then(|branch| branch.warning(plan.alias));
    warnings.extend(foreign.map(|message| (WarningReason::PullRequestIncomplete, message)));
    match &sharing.warning {
        Some(message) => warnings.push((WarningReason::SharedFile, message.clone())),
        // It stays while the version that it is about does.
        None if sharing.is_awaited
            || (sharing.query.is_none() && (observed.own_write().is_some() || next.intent.is_some())) =>
        {
            warnings.extend(earlier(&[WarningReason::SharedFile]));
        }
        None => {}
    }
    let on_its_way = (next.intent.as_ref())
        .or(plan.live_proposal().map(|proposal| &proposal.write))
        .or(observed.own_write().filter(|_| !observed.has_landed()));
    warnings.extend(on_its_way.into_iter().flat_map(|write| of_write(observed, write)));
    match landing::partly_updated(plan, all) {
        None if plan.is_proving() || matches!(plan.candidates.scan, Input::Awaited) => {
            warnings.extend(earlier(&[WarningReason::PartlyUpdated]));
        }
        warning => warnings.extend(warning),
    }
    warnings.extend(landing::unhealthy(observed, all).or_else(|| landing::retrying(observed)));
    warnings
}

fn of_write(observed: &Observed<'_>, write: &WriteRecord) -> Vec<ImageWarning> {
    let (to, mut warnings) = (&write.to, Vec::new());
    if let Proof::Unproven(why) = &write.proof
        && observed.context.facts.policy.spec.preflight != Preflight::Disabled
    {
        let why = why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let message =
            format!("no render has proved that writing {to} changes the image, so only its rollout can{why}");
        warnings.push((WarningReason::Unproven, message));
    }
    warnings.extend(
        rollback::warn_if_impossible(observed, write).map(|message| (WarningReason::NoRollback, message)),
    );
    let is_ranked = |from: &Version| from.tag().is_some() || observed.image.selector.followed_tag().is_some();
    if !write.from.as_ref().is_some_and(is_ranked) {
        let message = format!("no current version was known, so nothing checked that {to} is no downgrade");
        warnings.push((WarningReason::CurrentVersionUnknown, message));
    }
    warnings
}

pub fn of_application(context: Context<'_>, writable: Option<Writable<'_>>) -> Vec<Warning> {
    let manual = (writable.filter(|writable| writable.synced_in_stages_by().is_none()))
        .map(|writable| writable.application())
        .filter(|app| !app.auto_sync)
        .map(|app| {
            let message = format!(
                "auto-sync is off for Application {}, so each update waits until someone syncs it",
                app.name
            );
            (WarningReason::AutoSyncOff, message)
        });
    let wiped = writable.and_then(|writable| locate::warning(context.facts.policy, writable));
    let all = [manual, wiped, image_updater(context)].into_iter().flatten();
    all.map(|(reason, message)| Warning { reason, alias: None, message }).collect()
}

fn image_updater(context: Context<'_>) -> Option<(WarningReason, String)> {
    let (app, updaters) = (context.facts.application?, &context.facts.relatives.image_updaters);
    let remedies = updaters.iter().map(|name| format!("take it out of ImageUpdater {name}"));
    let remedies: Vec<String> =
        remedies.chain(app.has_image_list.then(|| format!("remove its annotation {IMAGE_LIST}"))).collect();
    let message = format!(
        "argocd-image-updater still manages Application {}, so both tools may write its images; {}",
        app.name,
        remedies.join(", and ")
    );
    (!remedies.is_empty()).then_some((WarningReason::ManagedByImageUpdater, message))
}
