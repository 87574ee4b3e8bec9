//! A walk down some versions, best first, to one that no guard stands against. It ends at a version that was rolled
//! back, and at the current one.

use jiff::Timestamp;

use super::age::Ages;
use super::choice::Choice;
use super::chosen::{ChoiceOutcome, Chosen};
use super::group::GroupMember;
use crate::api::{Reason, Rejected, Step};
use crate::image::{Tag, Version};
use crate::plan::cause::Cause;
use crate::plan::clock::earliest;
use crate::plan::scan::TagDetail;
use crate::plan::{approvals, rollback};

/// What each image of a group would get together.
pub type Row<'a> = Vec<(&'a Tag, TagDetail)>;

/// Whether a version that failed beside other images may be tried again alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Now,
    Later,
}

pub enum End {
    Take(Vec<Choice>),
    Stay,
    /// With what the scanner has yet to read.
    Unread(&'static str),
}

/// Each list has one entry for each member.
pub struct Walk<'a> {
    pub members: Vec<GroupMember<'a>>,
    pub ages: Vec<Ages<'a>>,
    /// All but the outcome, which the end of the walk gives.
    pub chosen: Vec<Chosen>,
    retry: Retry,
}

impl<'a> Walk<'a> {
    pub fn new(members: &[GroupMember<'a>], retry: Retry) -> Self {
        let ages = members.iter().map(|member| Ages::new(member.observed)).collect();
        Self { chosen: vec![ChoiceOutcome::Stay.into(); members.len()], members: members.into(), ages, retry }
    }

    pub fn finish(self, end: &End) -> Vec<Chosen> {
        let finish = |(index, ((member, ages), chosen)): (usize, ((&GroupMember, Ages), Chosen))| {
            let outcome = match end {
                End::Take(choices) => {
                    choices.get(index).cloned().map_or(ChoiceOutcome::Stay, ChoiceOutcome::Take)
                }
                End::Stay => ChoiceOutcome::Stay,
                End::Unread(what) => {
                    let message = format!("reading {what} of {}", member.observed.image.repository());
                    let outcome = ChoiceOutcome::Undecided(Some(Cause::awaiting(Step::Registry, message)));
                    return Chosen { outcome, holds: Vec::new(), ..chosen };
                }
            };
            Chosen { outcome, seen: Some(ages.finish()), ..chosen }
        };
        self.members.iter().zip(self.ages).zip(self.chosen).enumerate().map(finish).collect()
    }

    /// The error is the end of the walk.
    pub fn choices(&self, row: &Row<'_>) -> Result<Vec<Choice>, End> {
        let choices = self.members.iter().zip(row).map(|(member, (tag, detail))| member.choice(tag, detail));
        choices.collect::<Option<_>>().ok_or(End::Unread("the build time of the current version"))
    }

    /// For each member that shows no other.
    pub fn hold(&mut self, hold: &Cause) {
        for chosen in self.chosen.iter_mut().filter(|chosen| chosen.holds.is_empty()) {
            chosen.holds.push(hold.clone());
        }
    }

    /// `None` if the row is barred or too young, so that the walk goes on.
    pub fn consider(&mut self, row: &Row<'_>, choices: Vec<Choice>) -> Option<End> {
        if self.has_failed(&choices) {
            let all = self.members.iter().zip(&choices).zip(self.chosen.iter_mut().zip(&mut self.ages));
            for (((member, choice), (chosen, ages)), (tag, detail)) in all.zip(row) {
                chosen.holds.extend(rollback::rolled_back(member.observed, &choice.version));
                ages.keep(tag, detail);
            }
            return Some(End::Stay);
        }
        if let Some(hold) = self.barred(row, &choices) {
            self.hold(&hold);
            return None;
        }
        let Some((ripe_at, hold)) = self.youngest(row, &choices) else { return Some(End::Take(choices)) };
        for chosen in self.chosen.iter_mut() {
            chosen.wake_at = earliest([chosen.wake_at, Some(ripe_at)]);
        }
        self.hold(&hold);
        None
    }

    /// Whether the versions have been rolled back. Of a release, any one may have been the cause: so another release
    /// is tried, unless it has all of them.
    fn has_failed(&self, choices: &[Choice]) -> bool {
        let all = || self.members.iter().map(|member| member.observed).zip(choices);
        let has_all_of = |failure: &Rejected| {
            all().all(|(observed, choice)| {
                let own = rollback::rejection(observed, &choice.version);
                observed.rejected.iter().all(|other| other.time != failure.time || Some(other) == own)
            })
        };
        all().filter(|(_, choice)| choice.rank.is_ne()).any(|(observed, choice)| {
            rollback::rejection(observed, &choice.version).is_some_and(|rejected| {
                (!rejected.retry_alone || self.retry == Retry::Later)
                    && (!observed.image.is_promoted() || has_all_of(rejected))
            })
        })
    }

    fn barred(&mut self, row: &Row<'_>, choices: &[Choice]) -> Option<Cause> {
        let all = self.members.iter().zip(&mut self.chosen).zip(row.iter().zip(choices));
        all.filter(|(_, (_, choice))| choice.rank.is_ne()).find_map(
            |((member, chosen), ((tag, detail), _))| {
                let rejection = approvals::bar(member.observed, &detail.digest)?;
                // The tag is free again once it is pushed again.
                chosen.details.push(Version::tagged((*tag).clone(), None));
                let message = format!(
                    "{} has rejected {tag} of {}; push another build, or delete ImageUpdateApproval {}",
                    rejection.author(),
                    member.observed.image.alias,
                    rejection.name
                );
                Some(Cause::new(Reason::Barred, message))
            },
        )
    }

    /// The image of the row that must wait longest, if any must.
    fn youngest(&mut self, row: &Row<'_>, choices: &[Choice]) -> Option<(Timestamp, Cause)> {
        let mut young = Vec::new();
        for ((GroupMember { observed, .. }, ages), ((tag, detail), choice)) in
            self.members.iter().zip(&mut self.ages).zip(row.iter().zip(choices))
        {
            let was_written =
                observed.last_write.as_ref().is_some_and(|write| choice.version.is(&write.record.to));

            if choice.rank.is_eq() || was_written || choice.is_unasked_downgrade(observed) {
                ages.keep(tag, detail);
            } else if let Some((start, ripe_at)) =
                ages.measure(tag, detail).filter(|(_, ripe_at)| *ripe_at > observed.context.facts.now)
            {
                let whose =
                    if row.len() > 1 { format!(" of {}", observed.image.alias) } else { String::new() };
                let event = if detail.created.is_some() { "built" } else { "first seen" };
                let message = format!(
                    "{}{whose} was {event} at {start}, so select.minAge holds it until {ripe_at}",
                    choice.version
                );
                young.push((ripe_at, Cause::new(Reason::TooYoung, message)));
            }
        }
        young.into_iter().max_by_key(|(ripe_at, _)| *ripe_at)
    }
}
