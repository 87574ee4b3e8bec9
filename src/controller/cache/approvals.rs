//! The `ImageUpdateApproval`s, and the admission policy that vouches for their `by`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use kube::ResourceExt;

use super::name::{Name, link};
use crate::api::ImageUpdateApproval;
use crate::plan::clearance::Approval;

/// An admission policy and its binding have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AdmissionPart {
    Policy,
    Binding,
}

#[derive(Default)]
pub struct Approvals {
    pub(super) all: HashMap<Name, Approval>,
    by_policy: HashMap<Name, BTreeSet<Name>>,
    /// When each was created.
    pub(super) admission: BTreeMap<(AdmissionPart, Name), Timestamp>,
}

impl Approvals {
    /// Those that name the policy, newest first.
    pub fn of(&self, policy: &Name) -> Vec<Approval> {
        let names = self.by_policy.get(policy).into_iter().flatten();
        let mut found: Vec<Approval> = names.filter_map(|name| self.all.get(name).cloned()).collect();
        for approval in &mut found {
            approval.is_verified = self.checked_since().is_some_and(|since| since < approval.created);
        }
        found.sort_by_key(|approval| std::cmp::Reverse(approval.created));
        found
    }

    /// Stores or removes one. Returns the policies that this concerns.
    pub(super) fn put(&mut self, name: Name, new: Option<ImageUpdateApproval>) -> Vec<Name> {
        let new = new.filter(|it| it.metadata.deletion_timestamp.is_none()).map(|approval| Approval {
            name: approval.name_any(),
            uid: approval.uid().unwrap_or_default(),
            created: approval.creation_timestamp().map(|time| time.0).unwrap_or_default(),
            spec: approval.spec,
            is_verified: false,
        });
        let policy_of = |approval: &Approval| Name::new(&name.namespace, &approval.spec.policy_ref.name);
        let before = self.all.remove(&name).as_ref().map(policy_of);
        let after = new.as_ref().map(policy_of);
        for (policy, is_present) in [(&before, false), (&after, true)] {
            policy.iter().for_each(|policy| link(&mut self.by_policy, policy.clone(), &name, is_present));
        }
        self.all.extend(new.map(|new| (name, new)));
        before.into_iter().chain(after).collect()
    }

    /// The same for a part of the admission policy.
    pub(super) fn put_admission(
        &mut self,
        part: (AdmissionPart, Name),
        created: Option<Timestamp>,
    ) -> Vec<Name> {
        match created {
            Some(created) => self.admission.insert(part, created),
            None => self.admission.remove(&part),
        };
        self.by_policy.keys().cloned().collect()
    }

    /// An approval from before that was not checked.
    fn checked_since(&self) -> Option<Timestamp> {
        let bindings = self.admission.iter().filter(|((part, _), _)| *part == AdmissionPart::Binding);
        let policy = |name: &Name| self.admission.get(&(AdmissionPart::Policy, name.clone()));
        bindings.filter_map(|((_, name), bound)| Some(*policy(name)?.max(bound))).min()
    }
}
