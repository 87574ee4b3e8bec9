//! The step that says which version each image should get. It chooses for all images that move together at
//! once, and calls them a group: an image that moves alone is a group of one.

mod age;
mod approved;
mod choice;
mod chosen;
mod group;
mod limit;
mod offer;
mod pin;
mod ranking;
mod release;
mod rollback;
mod walk;

pub use approved::note_for_chart;
pub use choice::{Choice, Motive};
pub use chosen::{ChoiceOutcome, Chosen};
pub use group::waits_for;
pub use rollback::choose as roll_back;
pub use walk::Retry;

use super::cause::Cause;
use super::observe::Observed;
use super::rollback::rolled_back;
use crate::api::{State, Step};
use group::GroupMember;
use release::Releases;

/// An image of a group that has no destination, or no answer from its registry.
pub struct Absent<'a> {
    pub alias: &'a str,
    pub cause: Cause,
}

/// One result for each of `images`, which are those of the group that have a destination.
///
/// A pin decides, or else the upstreams' releases, or else the registry's ranking.
pub fn choose(
    images: &[&Observed<'_>],
    absent: &[Absent<'_>],
    is_whole_group: bool,
    retry: Retry,
) -> Vec<Chosen> {
    let is_promoted = images.iter().any(|it| it.image.is_promoted() && !it.context.facts.policy.spec.suspend);
    let upstreams = match is_promoted.then(|| release::upstreams(images)).transpose() {
        Ok(upstreams) => upstreams,
        Err(cause) if cause.is_awaiting() => {
            return vec![ChoiceOutcome::Undecided(Some(cause)).into(); images.len()];
        }
        Err(cause) => return vec![ChoiceOutcome::Refused(cause).into(); images.len()],
    };
    let objections: Vec<_> = images.iter().map(|observed| limit::objection(observed)).collect();
    if objections.iter().any(Option::is_some) {
        return objections
            .into_iter()
            .map(|it| it.unwrap_or(ChoiceOutcome::Undecided(None)).into())
            .collect();
    }
    let Some(members) = GroupMember::all(images).filter(|_| is_whole_group) else {
        return images.iter().map(|observed| wait(observed, absent)).collect();
    };
    if let Some(pinned) = pin::choose(&members) {
        return pinned;
    }
    let releases = upstreams.as_ref().map(|upstreams| Releases::new(&members, upstreams));
    let best = releases.as_ref().map_or_else(|| ranking::choose(&members, retry), |it| it.choose(retry));
    if !images.iter().any(|observed| observed.context.facts.policy.needs_approval()) {
        return best;
    }
    approved::prefer(&members, best, releases.as_ref().map(|releases| releases.passed().collect()), retry)
}

fn wait(observed: &Observed<'_>, absent: &[Absent<'_>]) -> Chosen {
    let best = observed.found.map(|found| observed.image.version(&found.tag, &found.digest));
    let Some((best, first)) = best.filter(|best| !observed.is_current(best)).zip(absent.first()) else {
        // It has its own best version. The rest of its group may yet turn out to have a better one.
        let reading = absent
            .first()
            .filter(|_| observed.found.is_some() && absent.iter().all(|other| other.cause.is_awaiting()));
        let reading = reading.map(|other| {
            Cause::awaiting(Step::Choice, format!("waiting for {}, which moves with it", other.alias))
        });
        return ChoiceOutcome::Undecided(reading).into();
    };
    match absent.iter().find(|other| other.cause.state == State::Blocked) {
        Some(blocked) => Chosen {
            holds: rolled_back(observed, &best).into_iter().collect(),
            ..ChoiceOutcome::Refused(waits_for(observed, &best, blocked.alias, &blocked.cause)).into()
        },
        None => {
            let reading = Cause::awaiting(Step::Choice, "");
            ChoiceOutcome::Undecided(Some(waits_for(observed, &best, first.alias, &reading))).into()
        }
    }
}
