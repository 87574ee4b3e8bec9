//! What a plan asks of the outside: the patch or the commits, and what to scan, read and render next.

mod contents;
mod git;
mod pull_request;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::{SignedDuration, Timestamp};

use super::clock::earliest;
use super::context::Context;
use super::facts::PatchOutcome;
use super::git::GitRequests;
use super::image::Image;
use super::image_plan::ImagePlan;
use super::ledger::Ledger;
use super::observe::Refresh;
use super::proof::{Baseline, RenderQuery, RenderRequests};
use super::report::ImageReport;
use super::scan::{DetailRequest, ScanRequest};
use super::{provenance, releases, render_queries};
use crate::api::{Reason, Release};
use crate::argocd::ApplicationPatch;

/// How long a write waits for the policy's other scans in flight, so that images move together.
const GATHER: SignedDuration = SignedDuration::from_secs(2);

pub struct Effects {
    pub patch: Option<ApplicationPatch>,
    pub git: GitRequests,
    pub refreshes: Vec<Refresh>,
    pub scans: Vec<ScanRequest>,
    pub renders: RenderRequests,
    pub baseline: Option<Baseline>,
    pub wake_at: Option<Timestamp>,
}

/// Each plan comes with its next ledger.
pub fn all(
    context: Context<'_>,
    images: &[(ImagePlan<'_>, Ledger)],
    reports: &[ImageReport],
    releases: &[Release],
) -> Effects {
    let plans: Vec<ImagePlan> = images.iter().map(|(plan, _)| *plan).collect();
    let write_at = write_at(context, &plans);
    let is_now = write_at.is_some_and(|at| at <= context.facts.now);
    let rollouts = plans.iter().filter_map(|plan| plan.decision?.observed.rollout.as_ref());
    Effects {
        patch: patch(&plans).filter(|_| is_now),
        git: git::requests(context, images, is_now),
        refreshes: rollouts.filter_map(|rollout| rollout.refresh).collect(),
        scans: plans
            .iter()
            .filter(|_| !context.facts.policy.spec.suspend)
            .filter_map(|plan| scan(plan, releases))
            .collect(),
        renders: RenderRequests {
            questions: plans
                .iter()
                .zip(reports)
                .flat_map(|(plan, report)| render_queries(plan, report))
                .collect(),
            known: images.iter().filter_map(|(_, next)| next.rendered.clone()).collect(),
            interval: context.interval().unwrap_or_default(),
            gathering_until: gathering_until(&plans),
        },
        baseline: baseline(context, &plans),
        wake_at: earliest(plans.iter().map(wake_at).chain([write_at.filter(|_| !is_now)])),
    }
}

/// When the writes that are due may be made, all together. `None` if there are none, while a render may add one,
/// or while a commit waits for its link.
fn write_at(context: Context<'_>, plans: &[ImagePlan<'_>]) -> Option<Timestamp> {
    if plans.iter().all(|plan| plan.due().is_none())
        || plans.iter().any(|plan| plan.is_proving() || provenance::is_awaited(plan))
    {
        return None;
    }
    Some(match context.facts.last_patch {
        Some(PatchOutcome::Refused { retry_at, .. }) => *retry_at,
        _ => gathering_until(plans).unwrap_or(context.facts.now),
    })
}

/// Until when new versions wait for the policy's other images, if the registry or git is being read for any.
fn gathering_until(plans: &[ImagePlan<'_>]) -> Option<Timestamp> {
    let first_found = plans.iter().filter_map(ImagePlan::found_at).min()?;
    let is_gathering = plans.iter().any(|plan| plan.found_at().is_none() && plan.is_scanning());
    first_found.checked_add(GATHER).ok().filter(|_| is_gathering)
}

/// One patch for all writes that are due in the Application itself.
fn patch(plans: &[ImagePlan<'_>]) -> Option<ApplicationPatch> {
    let due =
        plans.iter().filter_map(|plan| Some((plan.decision?.observed.destination, &plan.due()?.version)));
    let due: Vec<_> = due.filter(|(destination, _)| destination.file().is_none()).collect();
    let writable = due.first()?.0.writable;
    Some(writable.patch(due.iter().map(|(destination, version)| (&destination.slot, *version))))
}

fn scan(plan: &ImagePlan<'_>, earlier: &[Release]) -> Option<ScanRequest> {
    let current = plan.decision.and_then(|decision| decision.observed.current.as_ref());
    let details = plan.decision.map(|decision| DetailRequest {
        details: (releases::unresolved(plan, earlier).into_iter())
            .chain(decision.chosen.details.iter().chain(decision.observed.unresolved()).cloned())
            .collect(),
        signature: decision.gated.signature.clone(),
    });
    plan.image.ok()?.scan_request(current, details.unwrap_or_default())
}

fn render_queries(plan: &ImagePlan<'_>, report: &ImageReport) -> Vec<RenderQuery> {
    // A new version of the chart may have moved the key.
    let has_stopped_working = report.causes.iter().any(|cause| {
        matches!(cause.reason, Reason::NoEffect | Reason::NotVisibleInPods | Reason::TouchesOtherImages)
            || (cause.reason == Reason::TargetUnknown && plan.image.is_ok_and(Image::is_chart))
    });
    let is_open = plan.discovery.search.as_ref().is_some_and(|search| search.ready().is_none());
    let search = plan.discovery.query.clone().filter(|_| is_open || has_stopped_working);
    let trial = plan.decision.and_then(|decision| decision.gated.trial.clone());
    let current = plan.decision.and_then(|decision| decision.observed.rendered.query.clone());
    [search, trial, current].into_iter().flatten().collect()
}

fn baseline(context: Context<'_>, plans: &[ImagePlan<'_>]) -> Option<Baseline> {
    let facts = context.facts;
    let is_proved = render_queries::is_enabled(facts) && !facts.policy.spec.suspend;
    let destinations =
        || plans.iter().filter(|_| is_proved).filter_map(|plan| Some(plan.decision?.observed.destination));
    let first = destinations().next()?;
    let (app, (spec, _)) = (first.app(), first.trial_input(facts.argocd_namespace).ok()?);
    let sources: BTreeSet<usize> = destinations().map(|destination| destination.slot.index()).collect();
    let basis = (app.render_basis(), &sources, facts.policy.retry());
    Some(Baseline {
        identity: BuildHasherDefault::<DefaultHasher>::default().hash_one(basis),
        input: render_queries::input(facts.policy, app, spec),
        sources: sources.into_iter().collect(),
    })
}

fn wake_at(plan: &ImagePlan<'_>) -> Option<Timestamp> {
    let Some(decision) = plan.decision else { return plan.located.wake_at };
    let rollout = decision.observed.rollout.as_ref().and_then(|rollout| rollout.wake_at);
    // An automatic merge heeds the windows, this policy's and those of the policies that must agree.
    let context = decision.observed.context;
    let window = decision.observed.live_proposal().and_then(|_| context.windows.for_writes().changes_at());
    earliest([rollout, decision.chosen.wake_at, decision.gated.wake_at, window, decision.sharing.wake_at])
}
