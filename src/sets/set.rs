//! One set during a plan: the changes that it needs, and the tally of its policies.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::facts::{Change, Facts, Plan, attempt};
use super::member::{Member, Wanted};
use super::summary::Tally;
use super::template::{Draft, Template};
use crate::api::{Finding, ImageUpdatePolicySet, Reason};
use crate::argocd::Application;
use crate::argocd::selection::Selection;

pub(super) struct Set<'a> {
    pub resource: &'a ImageUpdatePolicySet,
    /// An invalid set leaves its policies as they are.
    pub parsed: Result<(Selection, Template), Finding>,
}

#[derive(Default)]
pub(super) struct Outcome {
    changes: Vec<(String, Change)>,
    wanted: HashMap<String, Wanted>,
    pub to_render: Vec<String>,
    pub tally: Tally,
}

impl<'a> Set<'a> {
    pub fn new(resource: &'a ImageUpdatePolicySet) -> Self {
        let spec = &resource.spec;
        let parsed = Selection::new(&spec.name_patterns, &spec.exclude_name_patterns, spec.selector.as_ref())
            .and_then(|selection| Ok((selection, Template::parse(resource)?)))
            .map_err(|why| Finding::new(Reason::InvalidSpec, why));
        Self { resource, parsed }
    }

    /// The set that chooses first is the least.
    pub fn rank(&self) -> impl Ord + use<'a> {
        let created = self.resource.metadata.creation_timestamp.as_ref().map(|time| time.0);
        (Reverse(self.resource.spec.priority.unwrap_or_default()), created, &self.resource.metadata.name)
    }

    pub fn owns(&self, policy: &Member) -> bool {
        policy.owner().is_some() && policy.owner() == self.resource.metadata.uid.as_deref()
    }

    /// Sees to it that the policy `name` is the draft. `present` is that of this set or of another.
    pub fn keep(
        &self,
        facts: &Facts<'_>,
        outcome: &mut Outcome,
        app: &Application,
        (name, present): (&str, Option<&Member>),
        draft: Draft<'_>,
    ) {
        let print = &draft.print();
        let change = match present {
            None => Change::Create,
            Some(policy) if policy.is_edited_away_from(print, &app.name) => {
                outcome.tally.count(name, policy.standing);
                return outcome.tally.skip(&app.name, Reason::EditedElsewhere, || {
                    "someone has edited its policy, which is left so; delete the policy to get the template back".into()
                });
            }
            Some(policy) if self.owns(policy) && policy.is_made_from(print) => {
                return outcome.tally.count(name, policy.standing);
            }
            Some(policy) => Change::Update(policy.clone().into()),
        };
        outcome.wanted.insert(name.into(), draft.wanted.into_owned().for_application(&app.name));
        self.change(facts, outcome, name, change);
    }

    pub fn change(&self, facts: &Facts<'_>, outcome: &mut Outcome, policy: &str, change: Change) {
        if let Some(words) = facts.refusals.get(&attempt(self.resource, policy)) {
            return outcome.tally.refuse(policy, words);
        }
        if matches!(change, Change::Create | Change::Update(_)) {
            outcome.tally.count_outdated(policy, Reason::AwaitingWrite);
        }
        outcome.changes.push((policy.into(), change));
    }

    pub fn finish(self, facts: &Facts<'_>, Outcome { changes, wanted, to_render, tally }: Outcome) -> Plan {
        Plan { changes, wanted, to_render, status: tally.status(self.resource, self.parsed.err(), facts.now) }
    }
}
