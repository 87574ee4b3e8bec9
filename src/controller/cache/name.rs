//! What the cache calls an object.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use crate::api::{ImageUpdatePolicy, PolicyRef, Upstream};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub namespace: Box<str>,
    pub name: Box<str>,
}

impl Name {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// `None` for one in another cluster.
    pub fn of_upstream(follower: &ImageUpdatePolicy, upstream: &Upstream) -> Option<Self> {
        let namespace = upstream.namespace.as_ref().or(follower.metadata.namespace.as_ref())?;
        upstream.kubeconfig_secret_ref.is_none().then(|| Self::new(namespace, &upstream.name))
    }

    pub fn of(policy: &PolicyRef) -> Self {
        Self::new(policy.namespace.as_deref().unwrap_or_default(), &policy.name)
    }
}

/// Enters a name into an index under `key`, or takes it out.
pub fn link<K: Eq + Hash>(index: &mut HashMap<K, BTreeSet<Name>>, key: K, name: &Name, is_present: bool) {
    if is_present {
        index.entry(key).or_default().insert(name.clone());
    } else if index.get_mut(&key).is_some_and(|names| names.remove(name) && names.is_empty()) {
        index.remove(&key);
    }
}
