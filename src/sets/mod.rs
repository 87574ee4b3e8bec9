//! What the `ImageUpdatePolicySet`s of one namespace need: policies to make, change or remove, and their own
//! statuses. No I/O, and time is an argument.
//!
//! All sets are planned together, since each image of an Application goes to one of them.

mod claims;
mod discover;
mod division;
mod facts;
mod member;
mod set;
mod summary;
mod template;
#[cfg(test)]
mod tests;
pub(crate) mod variables;

pub(crate) use discover::RenderedImages;
pub use facts::{Attempt, Change, Facts, Plan, attempt};
pub use member::{Member, made, released};
pub(crate) use member::{SET_LABEL, Wanted};

use crate::api::Reason;
use crate::argocd::Application;
use division::{Bidder, Policies};
use set::{Outcome, Set};

/// One plan for each of `facts.sets`. It has no render, so `discover` goes by the Pods.
pub fn plan(facts: &Facts<'_>) -> Vec<Plan> {
    plan_with(facts, |_| RenderedImages::Unknown)
}

pub(crate) fn plan_with<'r>(
    facts: &Facts<'_>,
    rendered: impl Fn(&Application) -> RenderedImages<'r>,
) -> Vec<Plan> {
    let sets: Vec<Set> = facts.sets.iter().map(|set| Set::new(set)).collect();
    let mut outcomes: Vec<Outcome> = sets.iter().map(|_| Outcome::default()).collect();
    let mut policies = Policies::new(facts, &sets);
    for &(app, is_parent) in facts.applications {
        let labels = app.labels();
        let selecting = sets.iter().zip(&mut outcomes).filter_map(|(set, outcome)| {
            let (selection, template) = set.parsed.as_ref().ok()?;
            selection.has(&app.name, &labels).then_some(Bidder { set, template, outcome })
        });
        let mut bidders: Vec<Bidder> = selecting.collect();
        bidders.sort_by_key(|bidder| bidder.set.rank());
        if !is_parent {
            policies.divide(facts, app, rendered(app), bidders);
            continue;
        }
        for Bidder { outcome, .. } in bidders {
            outcome.tally.matched += 1;
            outcome.tally.skip(&app.name, Reason::ParentApplication, || {
                "it deploys other Applications, and landfall never writes to a parent; leave it out with excludeNamePatterns".into()
            });
        }
    }
    for (name, policy) in policies.unwanted {
        if let Some((set, outcome)) = sets.iter().zip(&mut outcomes).find(|(set, _)| set.owns(policy)) {
            let change = if policy.is_declared() { Change::Release } else { Change::Delete };
            set.change(facts, outcome, name, change(policy.clone().into()));
        }
    }
    sets.into_iter().zip(outcomes).map(|(set, outcome)| set.finish(facts, outcome)).collect()
}
