//! The decision: facts in; a status, writes and a wake-up time out. No I/O, and time is an argument.
//!
//! Each step is a module, and returns a value that later steps only read:
//!
//! | Step | Says for each image |
//! | --- | --- |
//! | `ledger` | what is remembered of it, from the status |
//! | `candidates` | which versions the registry offers |
//! | `locate` | where its version is written, and whether it may claim that place |
//! | `observe` | what is there, what runs, and what became of the last write |
//! | `choose` | which version it should have |
//! | `gate` | whether that may be written now |
//! | `advance` | what is remembered from now on |
//! | `report` | what the status says |
//! | `effects` | what to write, and what to ask next |
//!
//! `decide` runs `choose` and `gate` for each group. `scan`, `git`, `proof`, `builds` and `clearance` have the queries that a plan
//! makes of the outside, and their answers. `releases` records what has run, and `upstream` reads that for a follower.

mod advance;
mod approvals;
mod blame;
pub(crate) mod builds;
mod candidates;
mod cause;
mod choose;
pub(crate) mod clearance;
mod clock;
mod commit_style;
mod context;
mod decide;
mod effects;
mod exact;
mod facts;
mod gate;
pub mod git;
mod groups;
mod head_branch;
mod healthy_run;
mod image;
mod image_plan;
mod input;
mod ledger;
mod locate;
mod observe;
pub mod proof;
mod provenance;
mod releases;
mod render_queries;
mod report;
mod rollback;
pub(crate) mod rollback_cause;
pub mod scan;
mod upstream;
pub(crate) mod what_if;
mod windows;

use jiff::Timestamp;

pub use facts::{Facts, PatchOutcome};
pub(crate) use groups::{divide as units, is_one_group};
pub(crate) use input::Input;
pub(crate) use ledger::Ledger;
pub(crate) use locate::claims::{is_about_to_claim, is_shared_kind};
pub(crate) use locate::discovery::as_last_planned;
pub(crate) use provenance::Build;
pub use report::{Event, events};
pub(crate) use report::{changes, is_only_preparing, is_only_recording};

use crate::api::{Finding, ImageSpec, PolicyStatus, Reason, Step};
use crate::argocd::ApplicationPatch;
use crate::argocd::ownership::{self, Writable};
use crate::schedule::Schedule;
use cause::Cause;
use clearance::{Approval, Clearances, UpstreamRequest};
use context::Context;
use image::Image;
use image_plan::ImagePlan;
use ledger::Stored;
use locate::discovery::{self, Discovery};
use observe::{Observed, Refresh};
use upstream::Upstreams;
use windows::Windows;

#[derive(Debug)]
pub struct Plan {
    /// To be stored before `patch` is sent.
    pub status: PolicyStatus,
    pub patch: Option<ApplicationPatch>,
    /// Whether to ask Argo CD to compare the Application again.
    pub refresh: bool,
    /// The same for its parent.
    pub refresh_parent: bool,
    /// To be passed on once `status` is stored.
    pub git: git::GitRequests,
    /// What the scanner should look for.
    pub wants: Vec<scan::ScanRequest>,
    /// What the renderer should find out.
    pub renders: proof::RenderRequests,
    /// When the plan changes even if no fact does.
    pub wake_at: Option<Timestamp>,
    /// The policies of other clusters to watch.
    pub(crate) upstreams: Vec<UpstreamRequest>,
    /// What the renderer should have ready.
    pub(crate) baseline: Option<proof::Baseline>,
    /// The builds whose labels to read, with what is known of them.
    pub(crate) builds: Vec<Build>,
    /// To be deleted once `status` is stored.
    pub(crate) spent_approvals: Vec<Approval>,
}

/// `None` if the Application is a copy from before landfall's last write, which says nothing about it.
///
/// It knows of no upstream policy and no approval, so it writes nothing that needs one.
pub fn plan(facts: Facts<'_>) -> Option<Plan> {
    let policy = &facts.policy.clone().folded();
    let plan = plan_with(Facts { policy, ..facts }, &Clearances::default())?;
    Some(Plan { status: policy.unfolded(plan.status), ..plan })
}

/// The policies of `facts` are folded, and so is the status that it returns.
pub(crate) fn plan_with(facts: Facts<'_>, clearances: &Clearances) -> Option<Plan> {
    let stored = Stored::new(facts.policy, facts.application);
    if facts.application.is_some_and(|app| app.generation < Ledger::written_generation(stored.status)) {
        return None;
    }
    let given = &facts.policy.spec.images;
    let ledgers: Vec<Ledger> = given.iter().map(|spec| stored.ledger(&spec.alias)).collect();

    let writable = writable(facts, &ledgers);
    let app = writable.as_ref().ok().map(Writable::application);
    let discover = |(spec, ledger)| discovery::discover(facts, stored, app, spec, ledger);
    let discoveries: Vec<Discovery> = given.iter().zip(&ledgers).map(discover).collect();
    let policy = &*discovery::with_targets(facts.policy, discoveries.iter().map(Discovery::target));
    let facts = Facts { policy, ..facts };

    let schedule = Schedule::parse(&policy.spec.windows).map_err(image::invalid);
    let parse = |spec| parse_image(facts, schedule.as_ref().err(), spec, stored.retry);
    let images: Vec<_> = policy.spec.images.iter().map(parse).collect();
    let for_selection = |(ledger, image): (Ledger, &Result<Image, Cause>)| match image {
        Ok(image) => ledger.for_selection(&image.selection_hash),
        Err(_) => ledger,
    };
    let ledgers: Vec<Ledger> = ledgers.into_iter().zip(&images).map(for_selection).collect();
    let windows = Windows::new(facts, schedule.unwrap_or_default());
    let upstreams = &Upstreams::new(facts, &clearances.upstreams);
    let context =
        Context { facts, images: &images, ledgers: &ledgers, windows: &windows, clearances, upstreams };
    Some(run_steps(context, stored, writable, &discoveries))
}

/// Each list has one entry for each image of the policy, in order.
fn run_steps<'a>(
    context: Context<'a>,
    stored: Stored<'_>,
    writable: Result<Writable<'a>, Cause>,
    discoveries: &[Discovery],
) -> Plan {
    let known =
        context.facts.policy.spec.images.iter().zip(context.images).zip(context.ledgers).zip(discoveries);
    let inputs = known.map(|(((spec, image), ledger), discovery)| locate::ImageInputs {
        candidates: candidates::find(context.facts, image.as_ref(), ledger),
        image: image.as_ref(),
        spec,
        ledger,
        discovery,
    });
    let inputs: Vec<_> = inputs.collect();
    let located = locate::all(context, writable.as_ref().copied(), &inputs);
    let undecided: Vec<ImagePlan> =
        inputs.iter().zip(&located).map(|(inputs, located)| ImagePlan::new(inputs, located)).collect();

    let observed = observe_all(context, &undecided);
    let decisions = decide::all(context, &undecided, &observed);
    let plans: Vec<ImagePlan> = undecided
        .iter()
        .zip(&decisions)
        .map(|(plan, decision)| ImagePlan { decision: decision.as_ref(), ..*plan })
        .collect();

    let advanced: Vec<(ImagePlan, Ledger)> =
        plans.iter().map(|plan| (*plan, advance::advance(context, *plan))).collect();
    let reports: Vec<_> =
        advanced.iter().map(|(plan, next)| report::image(context, stored, *plan, next, &advanced)).collect();
    let effects = effects::all(context, &advanced, &reports, &stored.status.releases);
    Plan {
        status: report::status(context, stored, writable.ok(), &plans, reports),
        patch: effects.patch,
        refresh: effects.refreshes.contains(&Refresh::Own),
        refresh_parent: effects.refreshes.contains(&Refresh::Parent),
        git: effects.git,
        wants: effects.scans,
        renders: effects.renders,
        baseline: effects.baseline,
        wake_at: effects.wake_at,
        upstreams: context.upstreams.requests(context.facts.policy),
        builds: plans.iter().flat_map(provenance::builds).collect(),
        spent_approvals: report::spent_approvals(context, &plans),
    }
}

/// `None` for an image that has no destination.
fn observe_all<'a>(context: Context<'a>, plans: &[ImagePlan<'a>]) -> Vec<Option<Observed<'a>>> {
    let observe = |plan: &ImagePlan<'a>| {
        let destination = plan.located.destination.as_ref().ok()?;
        Some(observe::observe(context, plan.image.ok()?, destination, plan.ledger, plan.candidates))
    };
    // An image that git has yet to answer for may be part of the write that has failed.
    let may_reject = context.may_write() && !plans.iter().any(ImagePlan::is_unread);
    rollback::review(plans.iter().map(observe).collect(), may_reject)
}

fn writable<'a>(facts: Facts<'a>, ledgers: &[Ledger]) -> Result<Writable<'a>, Cause> {
    let policy = facts.policy;
    if let Some(unreadable) = unreadable(facts) {
        return Err(unreadable);
    }
    let Some(app) = facts.application else {
        let message = format!(
            "there is no Application {} in namespace {}; correct applicationRef.name, or create the policy in the \
             Application's namespace",
            policy.spec.application_ref.name,
            policy.metadata.namespace.as_deref().unwrap_or_default()
        );
        return Err(Cause::new(Reason::ApplicationNotFound, message));
    };
    let mut proved = Vec::new();
    for (chart, ledger) in ledgers.iter().filter_map(|it| Some((it.target.as_ref()?.chart.as_ref()?, it))) {
        let writes = [&ledger.intent, &ledger.proposal, &ledger.last_write].into_iter().flatten();
        proved.extend(writes.filter(|write| write.proof.is_proved()).map(|write| (chart, write.to.clone())));
    }
    Ok(ownership::check_with_charts(app, facts.relatives, &proved)?)
}

fn unreadable(facts: Facts<'_>) -> Option<Cause> {
    let message = format!(
        "this release of landfall cannot read the policy, so it writes nothing and keeps its targets; upgrade landfall, or correct {}",
        facts.policy.unreadable_field()?
    );
    Some(Cause::at(Step::Spec, Finding::new(Reason::InvalidSpec, message)))
}

fn parse_image<'a>(
    facts: Facts<'a>,
    bad_window: Option<&Finding>,
    spec: &'a ImageSpec,
    retry: Option<&String>,
) -> Result<Image<'a>, Cause> {
    match unreadable(facts).map(|cause| cause.finding).or(bad_window.cloned()) {
        Some(finding) => Err(finding),
        None => Image::parse(facts.policy, spec, retry),
    }
    .map(|image| image.read_for(spec, facts.application, facts.argocd_namespace))
    .map_err(|finding| Cause::at(Step::Spec, finding))
}
