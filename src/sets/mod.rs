//! What the `ImageUpdatePolicySet`s of one namespace need: policies to make, change or remove, and their own
//! statuses. No I/O, and time is an argument.
//!
//! All sets are planned together, since an Application goes to one of them.

mod member;
mod summary;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use kube::ResourceExt;

pub use member::{Member, made, released};

use crate::api::{Finding, ImageUpdatePolicySet, Reason, SetStatus};
use crate::argocd::Application;
use crate::argocd::selection::Selection;
use member::Print;
use summary::{Standing, Tally};

pub struct Facts<'a> {
    pub sets: &'a [&'a ImageUpdatePolicySet],
    /// Each with whether it is a parent.
    pub applications: &'a [(&'a Application, bool)],
    /// All policies, by name.
    pub policies: &'a BTreeMap<&'a str, &'a Member>,
    /// The writes that the API server has lately refused: by the set's UID and generation and the policy's
    /// name, its words. They are not planned again.
    pub refusals: &'a HashMap<Attempt, String>,
    pub now: Timestamp,
}

pub type Attempt = (String, Option<i64>, String);

pub fn attempt(set: &ImageUpdatePolicySet, policy: &str) -> Attempt {
    (set.uid().unwrap_or_default(), set.metadata.generation, policy.into())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Create,
    /// Only if the policy is still this.
    Update(Box<Member>),
    /// The same.
    Delete(Box<Member>),
    /// The same. It is a person's from now on.
    Release(Box<Member>),
}

#[derive(Debug)]
pub struct Plan {
    /// Each with the policy's name.
    pub changes: Vec<(String, Change)>,
    pub status: SetStatus,
}

struct Set<'a> {
    resource: &'a ImageUpdatePolicySet,
    /// An invalid set leaves its policies as they are.
    parsed: Result<(Selection, Print), Finding>,
    changes: Vec<(String, Change)>,
    tally: Tally,
}

/// One plan for each of `facts.sets`.
pub fn plan(facts: &Facts<'_>) -> Vec<Plan> {
    let mut sets: Vec<Set> = facts.sets.iter().map(|set| Set::new(set)).collect();
    let working: Vec<&str> = sets
        .iter()
        .filter(|set| set.parsed.is_ok())
        .filter_map(|set| set.resource.metadata.uid.as_deref())
        .collect();
    // A policy whose set is gone, invalid or unknown is left as if a person had written it.
    let is_ours = |policy: &Member| policy.owner().is_some_and(|owner| working.contains(&owner));
    let mut by_hand: HashMap<&str, &str> = HashMap::new();
    for (name, policy) in
        facts.policies.iter().rev().filter(|(_, policy)| !is_ours(policy) || policy.is_declared())
    {
        by_hand.extend([(policy.application(), *name), (*name, *name)]);
    }

    let mut unwanted: BTreeMap<&str, &Member> = facts.policies.clone();
    for &(app, is_parent) in facts.applications {
        let (name, labels) = (app.name.as_str(), app.labels());
        let mut selecting: Vec<&mut Set> = sets
            .iter_mut()
            .filter(|set| set.parsed.as_ref().is_ok_and(|(selection, _)| selection.has(name, &labels)))
            .collect();
        selecting.sort_by_key(|set| rank(set.resource));
        let Some(first) = selecting.first().map(|set| set.resource) else { continue };
        for (place, set) in selecting.into_iter().enumerate() {
            set.tally.matched += 1;
            match by_hand.get(name) {
                _ if is_parent => set.tally.skip(name, Reason::ParentApplication, || {
                    "it deploys other Applications, and landfall never writes to a parent".into()
                }),
                Some(policy) => set.tally.skip(name, Reason::PolicyConflict, || {
                    format!("policy {policy} is not this set's, and is left alone; delete it to let the set make one")
                }),
                None if place > 0 => set.tally.skip(name, Reason::PolicyConflict, || {
                    format!("set {} selects it too, and has a higher priority or is older", first.name_any())
                }),
                None => set.keep(facts, app, unwanted.remove(name)),
            }
        }
    }
    for (name, policy) in unwanted.into_iter().filter(|(_, policy)| is_ours(policy)) {
        if let Some(set) = sets.iter_mut().find(|set| set.resource.metadata.uid.as_deref() == policy.owner())
        {
            let change = if policy.is_declared() { Change::Release } else { Change::Delete };
            set.change(facts, name, change(policy.clone().into()));
        }
    }
    let close = |Set { resource, parsed, changes, tally }: Set| Plan {
        changes,
        status: tally.status(resource, parsed.err(), facts.now),
    };
    sets.into_iter().map(close).collect()
}

fn rank(set: &ImageUpdatePolicySet) -> impl Ord + use<'_> {
    let created = set.metadata.creation_timestamp.as_ref().map(|time| time.0);
    (Reverse(set.spec.priority.unwrap_or_default()), created, &set.metadata.name)
}

impl<'a> Set<'a> {
    fn new(resource: &'a ImageUpdatePolicySet) -> Self {
        let spec = &resource.spec;
        let parsed = Selection::new(&spec.name_patterns, &spec.exclude_name_patterns, spec.selector.as_ref())
            .and_then(|selection| Ok((selection, Print::of_template(&spec.template)?)))
            .map_err(|why| Finding::new(Reason::InvalidSpec, why));
        Self { resource, parsed, changes: Vec::new(), tally: Tally::default() }
    }

    /// Sees to it that the Application has this set's policy. `present` is that of this set or of another.
    fn keep(&mut self, facts: &Facts<'_>, app: &Application, present: Option<&Member>) {
        let (name, Ok((_, wanted))) = (&app.name, &self.parsed) else { return };
        let is_own = |policy: &Member| policy.owner() == self.resource.metadata.uid.as_deref();
        match present {
            None if !app.is_observed() => {
                self.tally.count(name, Standing::pending(Reason::ApplicationNotObserved))
            }
            None => self.change(facts, name, Change::Create),
            Some(policy) if policy.is_edited_away_from(wanted, name) => {
                self.tally.count(name, policy.standing);
                self.tally.skip(name, Reason::EditedElsewhere, || {
                    "someone has edited its policy, which is left so; delete the policy to get the template back".into()
                });
            }
            Some(policy) if is_own(policy) && policy.is_made_from(wanted) => {
                self.tally.count(name, policy.standing)
            }
            Some(policy) => self.change(facts, name, Change::Update(policy.clone().into())),
        }
    }

    fn change(&mut self, facts: &Facts<'_>, policy: &str, change: Change) {
        if let Some(words) = facts.refusals.get(&attempt(self.resource, policy)) {
            return self.tally.refuse(policy, words);
        }
        if matches!(change, Change::Create | Change::Update(_)) {
            self.tally.count(policy, Standing::pending(Reason::AwaitingWrite));
        }
        self.changes.push((policy.into(), change));
    }
}
