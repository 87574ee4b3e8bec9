//! Sums a policy's images up into its status: columns, conditions, warnings and history.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::image::ImageReport;
use super::{approvals, history, version, warnings};
use crate::api::{
    Finding, ImageStatus, PolicyStatus, ProposalEnd, PullRequestStatus, Reason, State, Truth, Warning,
    transition_time,
};
use crate::argocd::ownership::Writable;
use crate::plan::context::Context;
use crate::plan::image_plan::ImagePlan;
use crate::plan::ledger::Stored;
use crate::plan::{releases, upstream};

/// A finding, and the image that it is about.
type ImageFinding<'a> = (&'a ImageStatus, &'a Finding);

pub fn status(
    context: Context<'_>,
    stored: Stored<'_>,
    writable: Option<Writable<'_>>,
    plans: &[ImagePlan<'_>],
    images: Vec<ImageReport>,
) -> PolicyStatus {
    let (facts, last) = (context.facts, stored.status);
    let mut causes: Vec<_> =
        images.iter().flat_map(|image| image.causes.iter().map(|cause| (&image.status, cause))).collect();
    causes.sort_by_key(|(_, cause)| cause.precedence());
    let causes: Vec<ImageFinding> =
        causes.into_iter().map(|(image, cause)| (image, &cause.finding)).collect();
    let first = causes.first();
    let applied = images.iter().filter(|image| image.status.applied == Truth::True).count();
    // Conditions see all of an image's causes, and the stored status has only the first.
    let keeps_conditions = stored.is_same_spec
        && images.iter().any(|image| image.is_provisional)
        && images.iter().map(|image| verdict(&image.status)).eq(last.images.iter().map(verdict));
    let of_images = images.iter().flat_map(|image| {
        let alias = Some(image.status.alias.clone());
        image.warnings.iter().cloned().map(move |(reason, message)| Warning {
            reason,
            alias: alias.clone(),
            message,
        })
    });
    let unused = approvals::warnings(context, plans, &last.warnings);
    let mut status = PolicyStatus {
        observed_generation: facts.policy.metadata.generation,
        observed_retry: stored.retry.cloned(),
        application_uid: facts.application.map(|app| app.uid.clone()).or(last.application_uid.clone()),
        applied: format!("{applied}/{}", images.len()),
        state: first.map(|(_, finding)| finding.state),
        reason: first.map(|(_, finding)| finding.reason),
        version: first
            .map(|(first, _)| version::column(first, images.iter().map(|it| &it.status)))
            .unwrap_or_default(),
        message: first.map(describe).unwrap_or_default(),
        conditions: if keeps_conditions {
            last.conditions.clone()
        } else {
            conditions(context, &last.conditions, &causes)
        },
        charts: Vec::new(),
        pull_request: pull_request(&images),
        warnings: warnings::of_application(context, writable)
            .into_iter()
            .chain(unused)
            .chain(of_images)
            .collect(),
        history: history::next(last.history.clone(), &images),
        releases: releases::next(context, last, plans),
        upstream_uids: upstream::ancestors(facts.policy, &context.clearances.upstreams),
        outbox: last.outbox.clone(),
        images: images.into_iter().map(|image| image.status).collect(),
    };
    if status != *last {
        releases::book(&mut status.releases, context.time());
    }
    status
}

fn verdict(image: &ImageStatus) -> (&str, State, Reason, &str, Truth) {
    (&image.alias, image.state, image.reason, &image.message, image.applied)
}

fn describe((image, finding): &ImageFinding<'_>) -> String {
    format!("{}: {}", image.alias, finding.message)
}

/// `causes` is in order of precedence.
fn conditions(context: Context<'_>, before: &[Condition], causes: &[ImageFinding<'_>]) -> Vec<Condition> {
    let first = |test: &dyn Fn(&ImageFinding) -> bool| causes.iter().find(|cause| test(cause));
    let in_state = |states: &[State]| first(&|(_, finding)| states.contains(&finding.state));
    let applied = |truth: Truth| first(&|(image, _)| image.applied == truth);
    let unchecked = first(&|(image, finding)| match finding.reason {
        Reason::Proving => image.target.is_none(),
        reason => matches!(reason, Reason::Scanning | Reason::ApplicationNotObserved),
    });

    // A condition is decided by the first of its cases that has a cause.
    let condition = |name: &str, cases: &[(Option<&ImageFinding>, Truth)], otherwise: Truth, quiet: &str| {
        let decided = cases.iter().find_map(|(cause, truth)| Some(((*cause)?, *truth)));
        let status = decided.map_or(otherwise, |(_, truth)| truth).to_string();
        let cause = decided.map(|(cause, _)| cause);
        let last_transition_time = transition_time(before, name, &status, Time(context.time()));
        Condition {
            type_: name.into(),
            status,
            reason: cause
                .or(causes.first())
                .map(|(_, finding)| finding.reason)
                .unwrap_or_default()
                .to_string(),
            message: cause.map_or(quiet.into(), describe),
            observed_generation: context.facts.policy.metadata.generation,
            last_transition_time,
        }
    };
    use Truth::{False, True, Unknown};
    vec![
        condition(
            "Ready",
            &[(in_state(&[State::Blocked]), False), (unchecked, Unknown)],
            True,
            "nothing blocks any image",
        ),
        condition(
            "UpdatePending",
            &[(in_state(&[State::Pending, State::Held]), True)],
            False,
            "no image is pending or held",
        ),
        condition(
            "UpdateApplied",
            &[(applied(False), False), (applied(Unknown), Unknown)],
            True,
            "every image has landed",
        ),
        condition("Stalled", &[(in_state(&[State::Stalled]), True)], False, "no image is stalled"),
    ]
}

fn pull_request(images: &[ImageReport]) -> Option<PullRequestStatus> {
    let with_request = images.iter().filter_map(|image| {
        let is_open = image.causes.iter().any(|cause| cause.reason == Reason::AwaitingMerge);
        let proposed =
            image.status.proposed_write.as_ref().filter(|it| it.ended != Some(ProposalEnd::Withdrawn));
        Some((is_open, proposed?.pull_request.clone()?))
    });
    with_request.max().map(|(_, url)| PullRequestStatus { url })
}
