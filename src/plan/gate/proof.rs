//! Asks for a render with the write, and makes of the answer what `preflight` says.

use super::checks::Candidate;
use crate::api::{ChartProof, Finding, Preflight, ProofRecord, Reason, Refusal, Step};
use crate::plan::cause::Cause;
use crate::plan::input::Input;
use crate::plan::ledger::{Ledger, Proof};
use crate::plan::locate::discovery::source_identity;
use crate::plan::locate::{self, Obstacle};
use crate::plan::observe::Observed;
use crate::plan::proof::{
    GUESSED, ProofError, RenderPurpose, RenderQuery, RenderResult, TrialOutcome, TrialWrite,
};
use crate::plan::render_queries;

/// The result of proving a write: allowed, allowed with a warning, or stopped.
pub struct ProofOutcome {
    pub result: Result<Proof, Cause>,
    pub query: Option<RenderQuery>,
    pub learned: Option<ProofRecord>,
    pub chart: Option<Box<ChartProof>>,
}

pub fn prove(candidate: Candidate<'_>) -> ProofOutcome {
    let Candidate { observed, choice, discovery, .. } = candidate;
    let (facts, destination) = (observed.context.facts, observed.destination);
    // A write that could cost a setting needs a proof, whatever `preflight` says.
    let risk = match destination.obstacle() {
        Some(Obstacle::UnlessProved(finding)) => Some(Cause::at(Step::Proof, finding)),
        Some(Obstacle::Certain(_)) | None => None,
    };
    if !render_queries::is_enabled(facts) {
        return ProofOutcome {
            result: risk.map_or(Ok(Proof::Unproven(None)), Err),
            query: None,
            learned: None,
            chart: None,
        };
    }
    let query = match trial(candidate, risk.is_some()) {
        Ok(query) => query,
        Err(why) => {
            return ProofOutcome {
                result: unproven(candidate, &why),
                query: None,
                learned: None,
                chart: None,
            };
        }
    };

    let answer = match render_queries::answer(facts, &query) {
        Input::Ready(result) => Input::Ready(TrialOutcome::of(result)),
        Input::Awaited => Input::Awaited,
        Input::Failed(error) => Input::Failed(error),
    };
    // Of a change to an anchor, the render says best what it would harm.
    let is_refused = matches!(answer, Input::Failed(ProofError::Refused(_)));
    let risk = risk.filter(|_| !(is_refused && destination.slot.is_anchored));
    let record = |refused: Option<&Finding>| ProofRecord {
        source: Some(source_identity(destination.app(), destination.slot.index())),
        refusal: refused.map(|finding| Refusal {
            basis: discovery.refusal_basis.clone(),
            version: Some(choice.version.to_string()),
            reason: finding.reason,
            message: finding.message.clone(),
        }),
    };
    let learned = match &answer {
        Input::Ready(TrialOutcome::Unnamed | TrialOutcome::NoBaseline(_)) => {
            Some(ProofRecord { refusal: observed.ledger.proof.refusal.clone(), ..record(None) })
        }
        Input::Ready(_) => Some(record(None)),
        Input::Failed(ProofError::Refused(finding)) => Some(record(Some(risk.as_deref().unwrap_or(finding)))),
        Input::Awaited | Input::Failed(ProofError::Unknown(_)) => None,
    };
    let unjudged = |why: &str| refused_before(candidate).map_or_else(|| unproven(candidate, why), Err);
    let result = match (answer, risk, under_way(candidate)) {
        (
            Input::Failed(_)
            | Input::Ready(TrialOutcome::Unnamed | TrialOutcome::NoBaseline(_) | TrialOutcome::Guessed),
            Some(risk),
            _,
        ) => Err(risk),
        (Input::Failed(ProofError::Refused(finding)), ..) => Err(Cause::at(Step::Proof, finding.clone())),
        (Input::Ready(TrialOutcome::Unnamed), _, None) => {
            unjudged(&format!("the rendered manifests do not name {}", observed.image.repository()))
        }
        (Input::Ready(TrialOutcome::NoBaseline(_)), _, None) => {
            unjudged("the source does not render without it, so there is nothing to compare")
        }
        (Input::Ready(TrialOutcome::Guessed), _, None) => unproven(candidate, GUESSED),
        (Input::Ready(TrialOutcome::Proved(uses)), _, Some(Proof::Unproven(_))) => Ok(Proof::Proved(uses)),
        (Input::Ready(TrialOutcome::Proved(uses)), _, None) => {
            knows_current_version(candidate).map(|()| Proof::Proved(uses))
        }
        (.., Some(proof)) => Ok(proof),
        (Input::Failed(ProofError::Unknown(why)), ..) => {
            waits(candidate, why).map_or_else(|| unproven(candidate, why), Err)
        }
        (Input::Awaited, ..) => {
            let message = format!(
                "rendering the source with {} in the {}",
                choice.version,
                destination.slot.describe()
            );
            Err(Cause::awaiting(Step::Proof, message))
        }
    };
    let chart = match render_queries::answer(facts, &query) {
        Input::Ready(RenderResult::Shown(rendered)) => rendered.chart.clone(),
        _ => None,
    };
    ProofOutcome { result, query: Some(query), learned, chart }
}

/// The proof of a push of this version that may be on its way. That stays until a render refuses it.
fn under_way(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Proof> {
    let is_auto = observed.context.facts.policy.spec.preflight == Preflight::Auto;
    let intent = observed.intent.as_ref().filter(|_| observed.destination.writes_in_background())?;
    (intent.to == choice.version && (intent.proof.is_proved() || is_auto)).then(|| intent.proof.clone())
}

/// The last refusal, if it was for this source and target.
fn last_refusal<'a>(Candidate { observed, discovery, .. }: Candidate<'a>) -> Option<&'a Refusal> {
    observed.ledger.proof.refusal.as_ref().filter(|refusal| refusal.basis == discovery.refusal_basis)
}

/// A refusal of this very write stands until a render proves it.
fn refused_before(candidate: Candidate<'_>) -> Option<Cause> {
    let refusal = last_refusal(candidate)
        .filter(|refusal| refusal.version == Some(candidate.choice.version.to_string()))?;
    Some(Cause::at(Step::Proof, Finding::new(refusal.reason, &refusal.message).blocking()))
}

/// An outage must not turn a no into a yes. So a refusal stands, and a source that has rendered before is waited
/// for. `why` says why there is no render now.
fn waits(candidate @ Candidate { observed, choice, .. }: Candidate<'_>, why: &str) -> Option<Cause> {
    let version = &choice.version;
    let is_auto = observed.context.facts.policy.spec.preflight == Preflight::Auto;
    let since = match (refused_before(candidate), last_refusal(candidate)) {
        (Some(refused), _) => return Some(refused),
        _ if observed.image.is_chart() => return None,
        (None, Some(Refusal { reason, .. })) => format!("the last one ended {reason}"),
        (None, None) if is_auto && has_rendered(observed) => "this source has been rendered before".into(),
        (None, None) => return None,
    };
    let message = format!(
        "{version} waits for a render, since {since}; mend the cause or, to write without a proof, give each image a \
         target and set preflight to Disabled: {why}"
    );
    Some(Cause::new(Reason::RenderFailed, message))
}

/// Whether the image's source has been rendered, for it or for another image of the policy.
fn has_rendered(observed: &Observed<'_>) -> bool {
    let app = observed.destination.app();
    let source = source_identity(app, observed.destination.slot.index());
    let is_this_source = |ledger: &Ledger| match ledger.proof.source.as_deref() {
        Some(Ledger::ANY_SOURCE) => std::ptr::eq(ledger, observed.ledger) || !app.has_several_sources(),
        known => known == Some(&source),
    };
    observed.context.ledgers.iter().any(is_this_source)
}

fn unproven(Candidate { observed, choice, .. }: Candidate<'_>, why: &str) -> Result<Proof, Cause> {
    // Unlike a wrong key, a chart can destroy data.
    if observed.image.is_chart() {
        let message = format!("{} is not written, since no render can prove it: {why}", choice.version);
        return Err(Cause::new(Reason::RenderFailed, message));
    }
    if observed.context.facts.policy.spec.preflight == Preflight::Auto {
        // A finding's message has a bounded length.
        return Ok(Proof::Unproven(Some(Finding::new(Reason::RenderFailed, why).message)));
    }
    let message = format!(
        "preflight is Required, and no render can prove {}; mend the cause, or set preflight to Auto: {why}",
        choice.version
    );
    Err(Cause::new(Reason::RenderFailed, message))
}

/// The source renders. So if only a render can tell the current version, and that one has failed, it is worth
/// waiting for: the write could be a downgrade.
fn knows_current_version(Candidate { observed, choice, .. }: Candidate<'_>) -> Result<(), Cause> {
    match &observed.rendered.render {
        Some(Input::Failed(why))
            if observed.is_rendered_only && observed.destination.inherited().is_none() =>
        {
            let message = format!(
                "{} waits for a render of what Argo CD has compared, which tells the current version; mend the cause, or refresh the Application: {why}",
                choice.version
            );
            Err(Cause::new(Reason::RenderFailed, message))
        }
        _ => Ok(()),
    }
}

/// The error says why no render could ever answer.
fn trial(Candidate { observed, choice, .. }: Candidate<'_>, is_strict: bool) -> Result<RenderQuery, String> {
    let (facts, destination) = (observed.context.facts, observed.destination);
    let (spec, file) = destination.trial_input(facts.argocd_namespace)?;
    let mut slot = destination.slot.clone();
    if observed.image.is_chart() {
        slot.dependents = locate::image_slots(observed.context, destination.writable, slot.index());
    }
    let write = TrialWrite {
        slot,
        version: choice.version.clone(),
        digest: choice.digest.clone(),
        group: observed.image.group.map(Into::into),
        file,
        is_strict,
    };
    Ok(render_queries::query(
        facts,
        destination.app(),
        spec,
        observed.image,
        RenderPurpose::Trial(write.into()),
    ))
}
