//! What the sets of a namespace are planned from, and what their plans say.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use kube::ResourceExt;

use super::member::{Member, Wanted};
use crate::api::{ImageUpdatePolicySet, SetStatus};
use crate::argocd::Application;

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
    /// For each policy that is created or updated, by its name.
    pub(crate) wanted: HashMap<String, Wanted>,
    /// The Applications whose images a render should find.
    pub(crate) to_render: Vec<String>,
}
