//! Finds who has approved a choice or else, under `approval: Manual`, an older version that someone has.

use super::choice::{Choice, Motive};
use super::chosen::{ChoiceOutcome, Chosen};
use super::group::{self, GroupMember};
use super::offer::{self, Offer};
use super::walk::{Retry, Walk};
use crate::api::ApprovalDecision;
use crate::image::Digest;
use crate::plan::approvals;
use crate::plan::clearance::Approval;
use crate::plan::clock::earliest;
use crate::plan::exact::ExactVersion;
use crate::plan::observe::Observed;

/// `best` is what the members would get with no approval needed. `releases` are those that have passed, if they are
/// promoted.
pub fn prefer(
    members: &[GroupMember<'_>],
    mut best: Vec<Chosen>,
    releases: Option<Vec<&Offer>>,
    retry: Retry,
) -> Vec<Chosen> {
    let is_decided = best.iter().all(|it| matches!(it.outcome, ChoiceOutcome::Take(_) | ChoiceOutcome::Stay));
    if sign(members, &mut best) || !is_decided {
        return best;
    }
    let in_ranking = if releases.is_none() { in_ranking(members) } else { Vec::new() };
    let offers = releases.into_iter().flatten().chain(&in_ranking).filter(|offer| {
        let moving =
            members.iter().zip(&offer.versions).filter(|(it, version)| !offer::is_current(it, version));
        let moving: Vec<_> = moving.map(|(member, version)| (member, &version.digest)).collect();
        covering(&moving).is_some()
    });
    let mut walk = Walk::new(members, retry);
    let end = offer::run(&mut walk, offers);
    let mut approved = walk.finish(&end);
    sign(members, &mut approved);
    best.into_iter().zip(approved).map(merge).collect()
}

/// A chart's version may need an approval whatever the policy says, and for a rollback or a pin too. This notes who has
/// given one.
pub fn note_for_chart(observed: &Observed<'_>, chosen: &mut Chosen) {
    let ChoiceOutcome::Take(choice) = &mut chosen.outcome else { return };
    if !observed.image.is_chart() || choice.approved_by.is_some() || choice.lacks_approval(observed) {
        return;
    }
    if choice.digest.is_none() {
        let known = observed.found.and_then(|found| found.details.get(&choice.version)?.as_ref());
        choice.digest = known.map(|detail| detail.digest.clone());
    }
    if choice.motive == Motive::Rollback {
        chosen.details.push(choice.version.clone());
    }
    let names_it = |approval: &&Approval| {
        approval.version_of(observed).is_some_and(|it| Some(&it) == choice.exact().as_ref())
            && !approval.is_spent_for(observed)
    };
    let approval = approvals::with_decision(observed, ApprovalDecision::Approve).find(names_it);
    choice.approved_by = approval.map(Approval::author).or_else(|| approver_of_last_write(observed, choice));
}

/// A write that has been wiped is made again on the same approval.
fn approver_of_last_write(observed: &Observed<'_>, choice: &Choice) -> Option<String> {
    let last = &observed.last_write.as_ref()?.record;
    last.approved_by.clone().filter(|_| choice.version.is(&last.to) && last.digest == choice.digest)
}

/// The approved version if there is one, with all that either walk asks and remembers.
fn merge((mut best, approved): (Chosen, Chosen)) -> Chosen {
    best.details.extend(approved.details);
    if let Some(seen) = &mut best.seen {
        let more: Vec<_> = approved.seen.into_iter().flatten().filter(|it| !seen.contains(it)).collect();
        seen.extend(more);
    }
    best.wake_at = earliest([best.wake_at, approved.wake_at]);
    match approved.outcome {
        ChoiceOutcome::Stay | ChoiceOutcome::Refused(_) => best,
        ChoiceOutcome::Undecided(_) => Chosen { outcome: approved.outcome, seen: None, ..best },
        ChoiceOutcome::Take(_) => Chosen { outcome: approved.outcome, ..best },
    }
}

/// Notes the approver in each choice. Returns whether there is a choice, and it needs no further approval.
fn sign(members: &[GroupMember<'_>], all: &mut [Chosen]) -> bool {
    let mut open: Vec<(&GroupMember, &mut Choice)> = Vec::new();
    for (member, chosen) in members.iter().zip(all) {
        let ChoiceOutcome::Take(choice) = &mut chosen.outcome else { return false };
        choice.approved_by = approver_of_last_write(member.observed, choice);
        if choice.approved_by.is_none() && choice.rank.is_ne() {
            open.push((member, choice));
        }
    }
    let digests = open.iter().filter_map(|(member, choice)| Some((*member, choice.digest.as_ref()?)));
    let author = covering(&digests.collect::<Vec<_>>()).map(Approval::author);
    for (_, choice) in &mut open {
        choice.approved_by.clone_from(&author);
    }
    open.is_empty() || author.is_some()
}

/// One approval for all of them, so that no combination is written that nobody has seen.
fn covering<'a>(digests: &[(&GroupMember<'a>, &Digest)]) -> Option<&'a Approval> {
    approvals::with_decision(digests.first()?.0.observed, ApprovalDecision::Approve).find(|approval| {
        digests.iter().all(|(GroupMember { observed, .. }, digest)| {
            approval.version_of(observed).is_some_and(|approved| approved.digest == **digest)
                && !approval.is_spent_for(observed)
        })
    })
}

/// The candidates that an approval names, best first, with its digests.
fn in_ranking(members: &[GroupMember<'_>]) -> Vec<Offer> {
    let approvals =
        members.first().map(|it| approvals::with_decision(it.observed, ApprovalDecision::Approve));
    let named: Vec<Vec<Option<ExactVersion>>> = (approvals.into_iter().flatten())
        .map(|approval| members.iter().map(|member| approval.version_of(member.observed)).collect())
        .collect();
    let mut offers = Vec::new();
    for tags in group::common(members).take_while(|_| !named.is_empty()) {
        for versions in &named {
            let fitting = members.iter().zip(&tags).zip(versions).map(|((member, tag), version)| {
                let staying = || {
                    let current = member.observed.current.as_ref().filter(|it| it.tag() == Some(tag))?;
                    // Where no digest is written, none is looked at.
                    let digest = current.digest().unwrap_or(&member.found.digest).clone();
                    Some(ExactVersion { tag: (*tag).clone(), digest })
                };
                version.clone().filter(|version| version.tag == **tag).or_else(staying)
            });
            offers.extend(fitting.collect::<Option<_>>().map(|versions| Offer { versions, is_best: false }));
        }
    }
    offers
}
