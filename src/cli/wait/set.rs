//! Waits for the versions of all policies of a set.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use kube::ResourceExt;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher;
use serde_json::Value;

use super::verdict::{Awaited, VersionReport, WaitOutcome};
use super::waiter::{self, Waiter};
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet, Reason, SetStatus, Skipped};
use crate::cli::changes::{Seen, changes, named};
use crate::cli::cluster::{Cluster, read_policy};
use crate::cli::exit::refuse_flag;
use crate::cli::output::{FAINT, styled};
use crate::cli::subject;
use crate::controller::to_json;

pub struct SetWaiter {
    set: ImageUpdatePolicySet,
    /// Empty for each image's latest.
    given: Vec<Awaited>,
    /// By the policy's name. `None` until they have been listed.
    waiters: Option<BTreeMap<String, Waiter>>,
}

impl SetWaiter {
    pub fn new(set: ImageUpdatePolicySet, given: Vec<Awaited>) -> Self {
        Self { set, given, waiters: None }
    }

    pub fn images(&self) -> impl Iterator<Item = &VersionReport> {
        self.waiters.iter().flat_map(BTreeMap::values).flat_map(|waiter| &waiter.images)
    }

    /// It has not landed while the set has policies still to make or to change.
    pub fn outcome(&self) -> WaitOutcome {
        let of_set = if self.is_whole() { WaitOutcome::Landed } else { WaitOutcome::Waiting };
        waiter::outcome(self.images()).max(of_set)
    }

    pub async fn follow(&mut self, cluster: &Cluster) -> anyhow::Result<()> {
        let name = self.set.name_any();
        let mut sets = changes(cluster.api(&ApiResource::erase::<ImageUpdatePolicySet>(&())), named(&name));
        let members = watcher::Config::default().labels(&subject::members_selector(&self.set));
        let mut policies = changes(cluster.api(&ApiResource::erase::<ImageUpdatePolicy>(&())), members);
        while self.outcome() == WaitOutcome::Waiting {
            if let Some(why) = self.status().and_then(refusal) {
                anyhow::bail!("the set {name} is Blocked: {why}");
            }
            tokio::select! {
                seen = sets.try_next() => {
                    let Some(set) = seen?.and_then(Seen::only) else { anyhow::bail!("the set {name} has been deleted") };
                    self.set = subject::read_set(set)?;
                }
                seen = policies.try_next() => seen?.map_or(Ok(()), |seen| self.see(seen))?,
            }
        }
        for awaited in self.given.iter().filter(|it| self.images().all(|image| image.alias != it.alias())) {
            anyhow::ensure!(!self.is_whole(), "no policy of the set has the alias {}", awaited.alias());
        }
        for Skipped { application, message, .. } in self.status().iter().flat_map(|status| &status.skipped) {
            anstream::eprintln!("{}", styled(FAINT, format!("the set skips {application}: {message}")));
        }
        Ok(())
    }

    fn status(&self) -> Option<&SetStatus> {
        self.set.status.as_ref().filter(|status| status.observed_generation == self.set.metadata.generation)
    }

    /// Whether each policy that the set counts has been seen, and is made from its present template.
    fn is_whole(&self) -> bool {
        self.status().zip(self.waiters.as_ref()).is_some_and(|(status, waiters)| {
            let counted: i32 = status.states.values().sum();
            status.outdated == 0 && counted > 0 && usize::try_from(counted) == Ok(waiters.len())
        })
    }

    fn see(&mut self, seen: Seen<DynamicObject>) -> anyhow::Result<()> {
        let waiters = self.waiters.get_or_insert_default();
        let changed: Vec<(String, Option<Value>)> = match seen {
            Seen::Changed(policy) => vec![(policy.name_any(), Some(to_json(policy)))],
            Seen::Deleted(policy) => vec![(policy.name_any(), None)],
            Seen::All(all) => {
                let all: BTreeMap<String, Value> =
                    all.into_iter().map(|it| (it.name_any(), to_json(it))).collect();
                waiters.retain(|name, _| all.contains_key(name));
                all.into_iter().map(|(name, policy)| (name, Some(policy))).collect()
            }
        };
        for (name, policy) in changed {
            let before = waiters.remove(&name);
            let Some(policy) = policy.map(|policy| read_policy(&policy, &name)).transpose()? else {
                continue;
            };
            let awaited = awaited_in(&policy, &self.given);
            let is_same = |waiter: &Waiter| {
                waiter.images.iter().map(|it| &*it.alias).eq(awaited.iter().map(Awaited::alias))
            };
            let waiter = match before.filter(is_same) {
                Some(mut waiter) => {
                    waiter.see(&policy);
                    waiter
                }
                None => Waiter::new(&policy, awaited, true),
            };
            waiters.insert(name, waiter);
        }
        Ok(())
    }
}

/// Those of `given` whose alias the policy has.
fn awaited_in(policy: &ImageUpdatePolicy, given: &[Awaited]) -> Vec<Awaited> {
    let aliases = || policy.spec.images.iter().map(|image| image.alias.as_str());
    if given.is_empty() {
        return aliases().map(Awaited::latest).collect();
    }
    let own: Vec<Awaited> =
        given.iter().filter(|it| aliases().any(|alias| alias == it.alias())).cloned().collect();
    own.iter().try_for_each(|awaited| awaited.check(policy)).unwrap_or_else(|why| refuse_flag(&why));
    own
}

/// Why the set cannot make its policies, or has none to make.
fn refusal(status: &SetStatus) -> Option<&str> {
    let is_refused = status.reason == Some(Reason::WriteRefused) && status.outdated > 0;
    (status.states.is_empty() || is_refused).then_some(&status.message)
}
