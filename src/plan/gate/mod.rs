//! The step that says whether a chosen version may be written now. The order of all checks is here.

mod checks;
mod proof;
mod verdict;

use std::collections::BTreeSet;

pub use checks::{edited, undone};
pub use verdict::{Gated, Verdict};

use super::cause::Cause;
use super::choose::{self, ChoiceOutcome, Chosen, Motive};
use super::ledger::Proof;
use super::locate::claims::{self, GroupWrite};
use super::locate::discovery::Discovery;
use super::observe::Observed;
use crate::api::{Reason, State};
use checks::Candidate;

type Check = fn(Candidate<'_>) -> Option<Verdict>;

/// The first check that objects decides for its image.
const IS_WANTED: &[Check] =
    &[checks::is_asked_for, checks::was_undone, checks::awaits_render, checks::downgrade, checks::overruled];
const IS_POSSIBLE: &[Check] = &[
    checks::signature,
    checks::cannot_compare,
    checks::misfit,
    checks::obstacle,
    checks::unsigned,
    checks::is_proposed,
];
// The proof comes here, so that a dry run is proved, only what works is approved, and a write is ready when its
// window opens.
const IS_DUE: &[Check] = &[
    checks::dry_run,
    checks::approval,
    checks::window,
    checks::soak,
    checks::other_rollout,
    checks::earlier_push,
];

/// One image of a group.
pub struct GateInput<'a> {
    pub observed: &'a Observed<'a>,
    pub discovery: &'a Discovery,
    pub chosen: &'a Chosen,
}

/// One result for each member. After each of the three rounds, one member that is stopped stops them all.
/// `all_images` are the policy's images that have a destination.
pub fn gate(members: &[GateInput<'_>], all_images: &[&Observed<'_>]) -> Vec<Gated> {
    let clash = check_destinations(members);
    let start = |member: &GateInput<'_>| Gated {
        verdict: clash.clone().unwrap_or_else(|| match &member.chosen.outcome {
            ChoiceOutcome::Take(_) => Verdict::Write(Proof::Unproven(None)),
            ChoiceOutcome::Stay => Verdict::Nothing,
            ChoiceOutcome::Undecided(cause) => Verdict::Undecided(cause.clone()),
            ChoiceOutcome::Refused(cause) => Verdict::Stop(cause.clone()),
        }),
        signature: None,
        trial: None,
        uses: Vec::new(),
        learned: None,
        chart: None,
        wake_at: None,
    };
    let round = |all: Vec<Gated>, run: fn(Candidate<'_>, Gated) -> Gated| {
        let check = |(member, gated): (&GateInput<'_>, Gated)| match (member.chosen.choice(), &gated.verdict)
        {
            (Some(choice), Verdict::Write(_)) => run(
                Candidate { observed: member.observed, discovery: member.discovery, choice, all_images },
                gated,
            ),
            _ => gated,
        };
        keep_together(members, members.iter().zip(all).map(check).collect())
    };
    [before_proof, prove, after_proof].into_iter().fold(members.iter().map(start).collect(), round)
}

fn first_objection(checks: &[Check], candidate: Candidate<'_>) -> Option<Verdict> {
    checks.iter().find_map(|check| check(candidate))
}

fn before_proof(candidate: Candidate<'_>, gated: Gated) -> Gated {
    if let Some(verdict) = first_objection(IS_WANTED, candidate) {
        return Gated { verdict, ..gated };
    }
    let signature = checks::to_verify(candidate).cloned();
    Gated { verdict: first_objection(IS_POSSIBLE, candidate).unwrap_or(gated.verdict), signature, ..gated }
}

fn prove(candidate: Candidate<'_>, gated: Gated) -> Gated {
    let proof::ProofOutcome { result, query, learned, chart } = proof::prove(candidate);
    let uses = result.as_ref().map(Proof::uses).unwrap_or_default().into();
    let verdict = match result {
        Ok(proof @ Proof::Unproven(_)) => checks::other_line(candidate).unwrap_or(Verdict::Write(proof)),
        Ok(_) if let Some(held) = chart.as_ref().and_then(|chart| checks::destructive(candidate, chart)) => {
            held
        }
        result => result.map_or_else(Verdict::Stop, Verdict::Write),
    };
    Gated { verdict, trial: query, uses, learned, chart, ..gated }
}

fn after_proof(candidate: Candidate<'_>, gated: Gated) -> Gated {
    let context = candidate.observed.context;
    let heeds_windows = context.may_write() && candidate.choice.motive != Motive::Rollback;
    let wake_at = heeds_windows.then(|| context.windows.for_writes().changes_at()).flatten();
    Gated { verdict: first_objection(IS_DUE, candidate).unwrap_or(gated.verdict), wake_at, ..gated }
}

/// A release may have several groups.
fn check_destinations(members: &[GateInput<'_>]) -> Option<Verdict> {
    let groups: BTreeSet<&str> = members.iter().filter_map(|member| member.observed.image.group).collect();
    groups.into_iter().find_map(|group| {
        let in_group = members.iter().filter(|member| member.observed.image.group == Some(group));
        let writes = in_group.filter_map(|GateInput { observed, chosen, .. }| {
            Some(GroupWrite {
                alias: observed.image.alias,
                destination: observed.destination,
                version: &chosen.choice()?.version,
            })
        });
        claims::check_group(group, &writes.collect::<Vec<_>>()).err().map(checks::at_gate)
    })
}

/// Stops the members that have passed so far, if another has not.
fn keep_together(members: &[GateInput<'_>], all: Vec<Gated>) -> Vec<Gated> {
    let stopped = members.iter().zip(&all).filter_map(|(GateInput { observed, .. }, gated)| {
        let cause: &Cause = match &gated.verdict {
            Verdict::Stop(cause) | Verdict::Undecided(Some(cause)) => cause,
            Verdict::Proposed => &observed.proposal.as_ref().filter(|proposal| !proposal.is_live())?.cause,
            Verdict::Nothing | Verdict::Undecided(None) | Verdict::Write(_) => return None,
        };
        Some((observed.image.alias, cause.clone()))
    });
    // What needs a person comes before what ends by itself.
    let Some((alias, cause)) = stopped.min_by_key(|(_, cause)| cause.state == State::Pending) else {
        return all;
    };
    let hold = |(member, gated): (&GateInput<'_>, Gated)| {
        let (Some(choice), Verdict::Write(_)) = (member.chosen.choice(), &gated.verdict) else {
            return gated;
        };
        let waits = choose::waits_for(member.observed, &choice.version, alias, &cause);
        let verdict = if waits.reason == Reason::Scanning {
            Verdict::Undecided(Some(waits))
        } else {
            Verdict::Stop(waits)
        };
        Gated { verdict, ..gated }
    };
    members.iter().zip(all).map(hold).collect()
}
