//! The step that makes the next ledger. Whatever it has no news of, it keeps.

use super::choose::Choice;
use super::clock::stored;
use super::context::Context;
use super::decide;
use super::gate::Verdict;
use super::image_plan::{Decision, ImagePlan};
use super::input::Input;
use super::ledger::{Attempt, Fallback, Landed, Ledger, Proof, Timers, WriteRecord};
use super::locate::Drift;
use super::locate::discovery::source_identity;
use super::observe::{self, Observed};
use super::proof::ProofError;
use super::rollback_cause::as_quote;
use super::{provenance, rollback};
use crate::api::{Claim, Followed, ProofRecord, ProposalEnd, Reason, Refusal, State};
use crate::argocd::Application;

const LANDINGS: usize = 5;
const OFFERED: usize = 5;

pub fn advance(context: Context<'_>, plan: ImagePlan<'_>) -> Ledger {
    let next = Ledger {
        discovered: plan.discovery.found.clone(),
        claim: plan.located.claim.clone(),
        latest: plan.candidates.latest.clone(),
        proof: proof(plan),
        ..plan.ledger.clone()
    };
    let Some(decision @ Decision { observed, chosen, .. }) = plan.decision else {
        return without_destination(context, plan, next);
    };
    Ledger {
        target: Some(observed.destination.slot.target().clone()),
        seen: chosen.seen.clone().unwrap_or(next.seen),
        awaiting_approval: awaiting_approval(decision),
        offered: offered(decision),
        desired: observed.current.clone(),
        live: observed.live.clone(),
        rendered: observed.rendered.rendered.clone(),
        overruled: observed.overruled.clone(),
        claim: next.claim.map(|claim| Claim { due: decide::due_write(decision), ..claim }),
        intent: intent(decision),
        proposal: proposal(decision),
        last_write: observed
            .last_write
            .as_ref()
            .map(|write| provenance::with_known(observed, write.record.clone())),
        failed_sync: observed.rollout.as_ref().and_then(|rollout| rollout.failed_sync.clone()),
        degraded_since: observed.rollout.as_ref().and_then(|rollout| Some(rollout.degraded?.since)),
        healthy_since: observed.rollout.as_ref().and_then(|rollout| Some(rollout.soak?.since)),
        landed_at: observed.landed_at,
        landings: landings(observed),
        last_good: observed.current.clone().filter(|_| observed.has_landed()).or(next.last_good),
        rejected: rollback::rejected(observed, decision.stopped.as_deref()),
        ..next
    }
}

/// A blocked image still shows what its Pods run.
fn without_destination(context: Context<'_>, plan: ImagePlan<'_>, mut next: Ledger) -> Ledger {
    let has_lost_place = plan.located.destination.as_ref().is_err_and(|cause| cause.precedence() == 0);
    if let Some(claim) = &mut next.claim {
        claim.due =
            plan.ledger.claim.as_ref().and_then(|before| before.due.clone()).filter(|_| !has_lost_place);
    }
    if let Some(proposal) = next.proposal.as_mut().filter(|_| has_lost_place && context.may_write()) {
        proposal.ended.get_or_insert(ProposalEnd::Withdrawn);
    }
    // What happens to a rollout meanwhile is judged afterwards as if landfall had been down.
    let followed = next.last_write.as_mut().and_then(|write| write.timers.followed.as_mut());
    if let Some(followed) = followed.filter(|_| has_lost_place || context.facts.policy.spec.suspend) {
        followed.generation = -1;
    }
    // An outage of git leaves `live` alone, so that Pods which come meanwhile are noticed afterwards.
    let is_blocked = plan.located.destination.as_ref().is_err_and(|cause| {
        cause.precedence() == 0 || (cause.state == State::Blocked && plan.ledger.desired.is_none())
    });
    match (context.facts.application, plan.image) {
        (None, _) => Ledger { desired: None, live: Vec::new(), failed_sync: None, ..next },
        (Some(_), Err(_)) => Ledger { live: Vec::new(), ..next },
        (Some(app), Ok(image)) if is_blocked => Ledger {
            live: observe::versions(&app.pod_images, |pod| pod.repository == *image.repository()),
            ..next
        },
        (Some(_), Ok(_)) => next,
    }
}

fn awaiting_approval(Decision { observed, chosen, gated, .. }: &Decision<'_>) -> Option<String> {
    let choice = chosen.choice().and_then(Choice::exact).map(|version| version.to_string());
    let may_wait = observed.context.facts.policy.needs_approval() || observed.image.is_chart();
    let before = observed.ledger.awaiting_approval.clone().filter(|_| may_wait);
    match &gated.verdict {
        Verdict::Stop(cause) if cause.reason.awaits_approval() => choice,
        Verdict::Stop(cause) if cause.is_awaiting() => {
            before.filter(|before| Some(before) == choice.as_ref())
        }
        Verdict::Undecided(_) => before,
        Verdict::Nothing | Verdict::Stop(_) | Verdict::Proposed | Verdict::Write(_) => None,
    }
}

fn offered(decision @ Decision { observed, .. }: &Decision<'_>) -> Vec<String> {
    let is_written = observed.last_write.as_ref().is_some_and(|write| write.is_new);
    let mut all = if is_written { Vec::new() } else { observed.ledger.offered.clone() };
    if let Some(newest) = awaiting_approval(decision) {
        all.retain(|version| *version != newest);
        all.push(newest);
    }
    all.split_off(all.len().saturating_sub(OFFERED))
}

fn intent(Decision { observed, chosen, gated, .. }: &Decision<'_>) -> Option<WriteRecord> {
    // A push that is under way when a window closes still reaches the server.
    let under_way = || observed.intent.clone().filter(|_| observed.destination.writes_in_background());
    match &gated.verdict {
        Verdict::Write(proof) => {
            let mut write = new_write(observed, chosen.choice()?, proof.clone());
            write.summary = match (&gated.chart, &observed.intent) {
                (Some(chart), _) => chart.summary.iter().map(|line| as_quote(line)).collect(),
                (None, old) => {
                    old.iter().filter(|old| old.to == write.to).flat_map(|old| old.summary.clone()).collect()
                }
            };
            // An intent keeps its time while it waits, so that waiting does not change the status.
            let waiting = observed.intent.clone().filter(|old| {
                let WriteRecord { time, timers, provenance, .. } = old.clone();
                *old == WriteRecord { time, timers, provenance, ..write.clone() }
            });
            let mut write = waiting.unwrap_or(write);
            let earlier =
                observed.intent.as_ref().filter(|old| (&old.to, &old.digest) == (&write.to, &write.digest));
            write.provenance = earlier.and_then(|old| old.provenance.clone());
            Some(provenance::with_known(observed, write))
        }
        Verdict::Undecided(_) if observed.context.may_write() => under_way(),
        Verdict::Stop(cause)
            if matches!(
                cause.reason,
                Reason::OutsideWindow | Reason::GroupIncomplete | Reason::AwaitingWrite
            ) =>
        {
            under_way()
        }
        Verdict::Nothing | Verdict::Proposed | Verdict::Stop(_) | Verdict::Undecided(_) => {
            under_way().filter(|intent| observed.destination.may_be_writing(intent))
        }
    }
}

/// What Argo CD deploys before the merge is not this write.
fn proposal(Decision { observed, withdraws, .. }: &Decision<'_>) -> Option<WriteRecord> {
    let mut write = observed.proposal.as_ref()?.write.clone();
    if *withdraws {
        write.ended = Some(ProposalEnd::Withdrawn);
    }
    let now = followed(observed.destination.app());
    let is_stale =
        |then: &&mut Followed| then.deployments != now.deployments && write.fallback != Fallback::None;
    if let Some(then) = write.timers.followed.as_mut().filter(is_stale) {
        *then = now;
    }
    Some(write)
}

fn followed(app: &Application) -> Followed {
    Followed { generation: app.generation, deployments: app.deployments }
}

fn new_write(observed: &Observed<'_>, choice: &Choice, proof: Proof) -> WriteRecord {
    let (destination, version) = (observed.destination, &choice.version);
    let wiped =
        choice.lost_write(observed).filter(|lost| lost.drift == Drift::Wiped).map(|lost| &lost.record);
    // A pull request that has ended for this version does not speak for a retry.
    let earlier = [
        observed.last_write.as_ref().map(|last| &last.record),
        observed
            .proposal
            .as_ref()
            .filter(|proposal| !proposal.is_withdrawn())
            .map(|proposal| &proposal.write),
    ];
    let is_pushed_again =
        earlier.into_iter().flatten().any(|write| write.branch.is_some() && version.is(&write.to));
    let is_second = wiped.map_or(is_pushed_again, |wiped| wiped.attempt != Attempt::Cleared);
    let replaces = observed.current.clone().filter(|current| !current.is(version));
    WriteRecord {
        repository: observed.image.repository().canonical(),
        from: replaces.or_else(|| wiped?.from.clone()),
        to: version.clone(),
        digest: choice.digest.clone(),
        built: choice.created.map(stored),
        choice_hash: observed.image.choice_hash.clone(),
        time: observed.context.time(),
        attempt: if is_second { Attempt::Second } else { Attempt::First },
        fallback: rollback::fallback(observed, version),
        proof,
        // An owner resets to its own value, not to one that landfall wrote in between.
        replaced: observed.own_write().map_or(&destination.reading.entry, |write| &write.replaced).clone(),
        timers: Timers { followed: Some(followed(destination.app())), ..Timers::default() },
        application_generation: None,
        branch: destination.branch(),
        commit: None,
        pull_request: None,
        ended: None,
        approved_by: choice.approved_by.clone(),
        summary: Vec::new(),
        provenance: None,
    }
}

/// Only a render's answer changes what is known of renders.
fn proof(plan: ImagePlan<'_>) -> ProofRecord {
    if let Some(learned) = plan.decision.and_then(|decision| decision.gated.learned.clone()) {
        return learned;
    }
    let known = plan.ledger.proof.clone();
    let is_found = matches!(plan.discovery.search, Some(Input::Ready(())));
    let shows_image = |observed: &&Observed| {
        is_found || (observed.rendered.is_current() && !observed.rendered.versions().is_empty())
    };
    let rendered = plan.decision.map(|decision| decision.observed).filter(shows_image);
    let source = rendered
        .map(|observed| source_identity(observed.destination.app(), observed.destination.slot.index()));
    let refusal = match &plan.discovery.search {
        Some(Input::Failed(ProofError::Refused(finding))) => Some(Refusal {
            basis: plan.discovery.refusal_basis.clone(),
            version: None,
            reason: finding.reason,
            message: finding.message.clone(),
        }),
        _ => known.refusal.filter(|refusal| !is_found || refusal.version.is_some()),
    };
    ProofRecord { source: source.or(known.source), refusal }
}

fn landings(observed: &Observed<'_>) -> Vec<Landed> {
    let mut all = observed.ledger.landings.clone();
    if let Some((version, landed_at)) = observed.current.clone().zip(observed.landed_at) {
        let write = observed.own_write();
        let written_at = write.map(|write| write.time);
        let is_known = |last: &Landed| version.is(&last.version) && Some(last.time) >= written_at;
        if !all.last().is_some_and(is_known) || observed.last_write.as_ref().is_some_and(|write| write.is_new)
        {
            let of_pods = observed.rollout.as_ref().and_then(|rollout| rollout.pod_digest.clone());
            let digest = of_pods.or(write.and_then(|write| write.digest.clone()));
            // The clock may have been set back since the write.
            all.push(Landed {
                version,
                digest,
                time: written_at.map_or(landed_at, |written| written.max(landed_at)),
            });
        }
    }
    all.split_off(all.len().saturating_sub(LANDINGS))
}
