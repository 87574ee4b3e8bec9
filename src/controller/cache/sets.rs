//! The `ImageUpdatePolicySet`s of all shards, and the facts for their plans.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{Content, Name};
use crate::api::ImageUpdatePolicySet;
use crate::sets::{self, Attempt, Facts, Plan};

/// Without those that are being deleted, whose policies are the garbage collector's.
#[derive(Default)]
pub struct Sets(pub(super) BTreeMap<Name, Arc<ImageUpdatePolicySet>>);

impl Sets {
    pub fn is_current(&self, name: &Name, set: &ImageUpdatePolicySet) -> bool {
        let version = |set: &ImageUpdatePolicySet| (set.uid(), set.metadata.generation);
        self.0.get(name).is_some_and(|cached| version(cached) == version(set))
    }
}

impl Content {
    /// The sets of the shard, each with its plan.
    pub fn plan_sets(
        &self,
        refusals: &HashMap<Attempt, String>,
        now: Timestamp,
    ) -> Vec<(Arc<ImageUpdatePolicySet>, Plan)> {
        let is_own = |set: &ImageUpdatePolicySet| self.policies.shard.has(set.labels());
        let namespaces: BTreeSet<&str> =
            self.sets.0.iter().filter(|(_, set)| is_own(set)).map(|(name, _)| &*name.namespace).collect();
        let plan = |namespace: &str| {
            let all: Vec<_> = self
                .sets
                .0
                .iter()
                .filter(|(name, _)| *name.namespace == *namespace)
                .map(|(_, set)| set)
                .collect();
            let plans = sets::plan(&Facts {
                sets: &all.iter().map(|set| &***set).collect::<Vec<_>>(),
                applications: &self.applications.within(namespace),
                policies: &self.policies.within(namespace),
                refusals,
                now,
            });
            all.into_iter().cloned().zip(plans)
        };
        namespaces.into_iter().flat_map(plan).filter(|(set, _)| is_own(set)).collect()
    }
}
