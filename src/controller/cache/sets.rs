//! The `ImageUpdatePolicySet`s of all shards, and the facts for their plans.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{Name, Objects};
use crate::api::ImageUpdatePolicySet;
use crate::argocd::Application;
use crate::sets::{self, Attempt, Facts, Plan, RenderedImages};

impl Objects {
    /// Whether a set is still what a plan was made for.
    pub fn is_current_set(&self, name: &Name, set: &ImageUpdatePolicySet) -> bool {
        let version = |set: &ImageUpdatePolicySet| (set.uid(), set.metadata.generation);
        self.sets.get(name).is_some_and(|cached| version(cached) == version(set))
    }

    /// The sets of the shard, each with its plan.
    pub fn plan_sets<'r>(
        &self,
        refusals: &HashMap<Attempt, String>,
        rendered: impl Fn(&Application) -> RenderedImages<'r>,
        now: Timestamp,
    ) -> Vec<(Arc<ImageUpdatePolicySet>, Plan)> {
        let is_own = |set: &ImageUpdatePolicySet| self.policies.shard.has(set.labels());
        let namespaces: BTreeSet<&str> =
            self.sets.iter().filter(|(_, set)| is_own(set)).map(|(name, _)| &*name.namespace).collect();
        let plan = |namespace: &str| {
            let all: Vec<_> = self
                .sets
                .iter()
                .filter(|(name, _)| *name.namespace == *namespace)
                .map(|(_, set)| set)
                .collect();
            let plans = sets::plan_with(
                &Facts {
                    sets: &all.iter().map(|set| &***set).collect::<Vec<_>>(),
                    applications: &self.applications.within(namespace),
                    policies: &self.policies.within(namespace),
                    refusals,
                    now,
                },
                &rendered,
            );
            all.into_iter().cloned().zip(plans)
        };
        namespaces.into_iter().flat_map(plan).filter(|(set, _)| is_own(set)).collect()
    }
}
