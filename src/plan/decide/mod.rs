//! Runs the steps `choose` and `gate` for one group at a time, and puts the result before the other Applications that
//! it would change. Two things take a second run: a newer version that may replace a rollback, and a version that is
//! tried again alone. What is decided then is held against what the policy has proposed.

mod consent;
mod readers;
mod replacement;
mod retry;
mod withdrawal;

pub use consent::due_write;

use super::choose::{self, Absent, Chosen, Retry};
use super::context::Context;
use super::gate::{self, GateInput};
use super::groups;
use super::image_plan::{Decision, ImagePlan, Sharing};
use super::observe::Observed;

/// The images that move together.
struct Group<'p, 'a> {
    /// Those that have a destination, each with its index in the policy.
    members: Vec<(usize, &'p ImagePlan<'a>, &'a Observed<'a>)>,
    absent: Vec<Absent<'a>>,
    is_whole: bool,
    /// Those of all groups that have a destination.
    all_images: Vec<&'a Observed<'a>>,
}

/// One result for each image of the policy, in order. It is `None` for one that has no destination.
pub fn all<'a>(
    context: Context<'_>,
    plans: &[ImagePlan<'a>],
    observed: &'a [Option<Observed<'a>>],
) -> Vec<Option<Decision<'a>>> {
    let new_group = |indexes: &Vec<usize>| Group::new(indexes, plans, observed);
    let groups: Vec<Group> = groups::divide(context.facts.policy).iter().map(new_group).collect();
    let decide = |group: &Group<'_, 'a>| group.decide(retry::under_way(&group.images()));
    let mut decided: Vec<Vec<Decision>> = groups.iter().map(decide).collect();

    let is_read = !plans.iter().any(ImagePlan::is_unread);
    for (index, group) in groups.iter().enumerate() {
        let may_retry =
            is_read && retry::is_due(&group.images()) && !decided.iter().flatten().any(retry::must_wait_for);
        if let Some(decisions) = decided.get_mut(index).filter(|_| may_retry) {
            *decisions = group.decide(Retry::Now);
        }
    }

    decided.iter_mut().for_each(|decisions| withdrawal::review(decisions));

    let mut all: Vec<Option<Decision>> = plans.iter().map(|_| None).collect();
    let members = groups.iter().flat_map(|group| &group.members);
    for ((index, ..), decision) in members.zip(decided.into_iter().flatten()) {
        if let Some(place) = all.get_mut(*index) {
            *place = Some(decision);
        }
    }
    all
}

impl<'p, 'a> Group<'p, 'a> {
    fn new(indexes: &[usize], plans: &'p [ImagePlan<'a>], observed: &'a [Option<Observed<'a>>]) -> Self {
        let member = |index: &usize| Some((*index, plans.get(*index)?, observed.get(*index)?.as_ref()?));
        let members: Vec<_> = indexes.iter().filter_map(member).collect();
        Self {
            absent: indexes.iter().filter_map(|index| absence(plans.get(*index)?)).collect(),
            is_whole: members.len() == indexes.len(),
            all_images: observed.iter().flatten().collect(),
            members,
        }
    }

    fn images(&self) -> Vec<&'a Observed<'a>> {
        self.members.iter().map(|(.., observed)| *observed).collect()
    }

    /// One result for each member.
    fn decide(&self, retry: Retry) -> Vec<Decision<'a>> {
        let images = self.images();
        let selected = self.gate(choose::choose(&images, &self.absent, self.is_whole, retry));
        match choose::roll_back(&images).filter(|_| self.is_whole) {
            Some(good) => replacement::pick(self.gate(good), selected),
            None => selected,
        }
    }

    fn gate(&self, mut chosen: Vec<Chosen>) -> Vec<Decision<'a>> {
        self.images()
            .into_iter()
            .zip(&mut chosen)
            .for_each(|(observed, it)| choose::note_for_chart(observed, it));
        let at_gate = (self.members.iter().zip(&chosen)).map(|((_, plan, observed), chosen)| GateInput {
            observed,
            discovery: plan.discovery,
            chosen,
        });
        let gated = gate::gate(&at_gate.collect::<Vec<_>>(), &self.all_images);
        let decided = self.images().into_iter().zip(chosen).zip(gated);
        let mut decisions: Vec<Decision> = decided
            .map(|((observed, chosen), gated)| Decision {
                observed,
                chosen,
                gated,
                stopped: None,
                sharing: Sharing::default(),
                withdraws: false,
            })
            .collect();
        readers::consult(&mut decisions);
        decisions
    }
}

/// Why no version can be chosen for an image, and so for its group.
fn absence<'a>(plan: &ImagePlan<'a>) -> Option<Absent<'a>> {
    let causes = plan.located.destination.as_ref().err().cloned().into_iter().chain(plan.unscanned());
    Some(Absent { alias: plan.alias, cause: causes.min_by_key(|cause| cause.precedence())? })
}
