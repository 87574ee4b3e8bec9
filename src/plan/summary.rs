//! Sums a policy's images up into its status: columns, conditions, warnings and history.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::Context;
use super::decision::Decision;
use crate::api::{
    Finding, HistoryEntry, ImageStatus, PolicyStatus, PullRequestStatus, Reason, State, Truth, Warning,
    WarningReason, transition_time,
};
use crate::argocd::image_updater::IMAGE_LIST;
use crate::argocd::ownership::Writable;

const HISTORY: usize = 10;

/// A finding, and the image that it is about.
type Cause<'a> = (&'a ImageStatus, &'a Finding);

pub fn status(
    context: Context<'_>,
    writable: Option<Writable<'_>>,
    decisions: Vec<Decision<'_>>,
) -> PolicyStatus {
    let mut causes: Vec<Cause> = decisions
        .iter()
        .flat_map(|decision| decision.findings.iter().map(|finding| (&decision.status, finding)))
        .collect();
    causes.sort_by_key(|(_, finding)| finding.precedence());
    let first = causes.first();
    let applied = decisions.iter().filter(|decision| decision.status.applied == Truth::True).count();
    let is_provisional = decisions.iter().any(|decision| decision.is_provisional);
    let status = PolicyStatus {
        observed_generation: context.facts.policy.metadata.generation,
        observed_retry: None,
        application_uid: context
            .facts
            .application
            .map(|app| app.uid.clone())
            .or(context.previous.application_uid.clone()),
        applied: format!("{applied}/{}", decisions.len()),
        state: first.map(|(_, finding)| finding.state),
        reason: first.map(|(_, finding)| finding.reason),
        message: first.map(describe).unwrap_or_default(),
        conditions: conditions(context, &causes),
        pull_request: pull_request(&decisions),
        warnings: warnings(context, writable, &decisions),
        history: history(context, &decisions),
        images: decisions.into_iter().map(|decision| image(context, decision)).collect(),
    };
    // Conditions see all of an image's findings, and the stored status has only the first.
    let previous = context.previous;
    let stands = is_provisional
        && (&status.images, status.observed_generation) == (&previous.images, previous.observed_generation);
    if stands { PolicyStatus { conditions: previous.conditions.clone(), ..status } } else { status }
}

fn describe((image, finding): &Cause<'_>) -> String {
    format!("{}: {}", image.alias, finding.message)
}

fn image(context: Context<'_>, decision: Decision<'_>) -> ImageStatus {
    let before = decision.status;
    let Some(Finding { state, reason, message }) = decision.findings.into_iter().next() else {
        return before;
    };
    let since = before.since.clone().filter(|_| (before.state, before.reason) == (state, reason));
    ImageStatus { state, reason, message, since: since.or_else(|| Some(context.time())), ..before }
}

/// `causes` is in order of precedence.
fn conditions(context: Context<'_>, causes: &[Cause<'_>]) -> Vec<Condition> {
    let first = |test: &dyn Fn(&Cause) -> bool| causes.iter().find(|cause| test(cause));
    let in_state = |states: &[State]| first(&|(_, finding)| states.contains(&finding.state));
    let applied = |truth: Truth| first(&|(image, _)| image.applied == truth);
    let unchecked = first(&|(image, finding)| match finding.reason {
        Reason::Proving => image.target.is_none(),
        reason => matches!(reason, Reason::Scanning | Reason::ApplicationNotObserved),
    });

    // A condition is decided by the first of its cases that has a cause.
    let condition = |name: &str, cases: &[(Option<&Cause>, Truth)], otherwise: Truth, quiet: &str| {
        let decided = cases.iter().find_map(|(cause, truth)| Some(((*cause)?, *truth)));
        let status = decided.map_or(otherwise, |(_, truth)| truth).to_string();
        let cause = decided.map(|(cause, _)| cause);
        let last_transition_time =
            transition_time(&context.previous.conditions, name, &status, context.time());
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

fn pull_request(decisions: &[Decision<'_>]) -> Option<PullRequestStatus> {
    let with_request = decisions.iter().filter_map(|decision| {
        let is_open = decision.findings.iter().any(|finding| finding.reason == Reason::AwaitingMerge);
        Some((is_open, decision.status.proposed_write.as_ref()?.pull_request.clone()?))
    });
    with_request.max().map(|(_, url)| PullRequestStatus { url })
}

fn warnings(
    context: Context<'_>,
    writable: Option<Writable<'_>>,
    decisions: &[Decision<'_>],
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(writable) = writable {
        let app = writable.application();
        let mut warn =
            |reason: WarningReason, message: String| warnings.push(Warning { reason, alias: None, message });
        if !app.auto_sync {
            warn(
                WarningReason::AutoSyncOff,
                format!(
                    "auto-sync is off for Application {}, so each update waits until someone syncs it",
                    app.name
                ),
            );
        }
        let is_patched = super::git::place::settings(context.facts.policy).is_none();
        if let Some(parent) = writable.parent().filter(|_| is_patched && app.has_several_sources()) {
            warn(
                WarningReason::ChildSources,
                format!(
                    "the next sync of the parent, Application {parent}, replaces spec.sources of {} and wipes what \
                     landfall writes there; set writeBack.method to Git, or use a single spec.source",
                    app.name
                ),
            );
        }
    }
    warnings.extend(old_tool(context));
    for decision in decisions {
        warnings.extend(decision.warnings.iter().map(|(reason, message)| Warning {
            reason: *reason,
            alias: Some(decision.status.alias.clone()),
            message: message.clone(),
        }));
    }
    warnings
}

fn old_tool(context: Context<'_>) -> Option<Warning> {
    let (app, updaters) = (context.facts.application?, &context.facts.relatives.image_updaters);
    let remedies = updaters.iter().map(|name| format!("take it out of ImageUpdater {name}"));
    let remedies: Vec<String> =
        remedies.chain(app.has_image_list.then(|| format!("remove its annotation {IMAGE_LIST}"))).collect();
    (!remedies.is_empty()).then(|| Warning {
        reason: WarningReason::ManagedByImageUpdater,
        alias: None,
        message: format!(
            "argocd-image-updater still manages Application {}, so both tools may write its images; {}",
            app.name,
            remedies.join(", and ")
        ),
    })
}

fn history(context: Context<'_>, decisions: &[Decision<'_>]) -> Vec<HistoryEntry> {
    let mut history = context.previous.history.clone();
    for Decision { status, wrote, .. } in decisions {
        let Some(write) = &status.last_write else { continue };
        if *wrote {
            history.push(HistoryEntry {
                alias: status.alias.clone(),
                from: write.from.clone(),
                to: write.to.clone(),
                written_at: write.time.clone(),
                applied_at: None,
                commit: write.commit.clone(),
            });
        }
        let is_desired =
            status.desired.as_ref().is_some_and(|desired| write.to == *desired || write.digest == *desired);
        let entry = history.iter_mut().rfind(|entry| entry.alias == status.alias && entry.to == write.to);
        if let Some(entry) = entry.filter(|entry| is_desired && entry.applied_at.is_none()) {
            entry.applied_at.clone_from(&status.landed_at);
        }
    }
    history.split_off(history.len().saturating_sub(HISTORY))
}
