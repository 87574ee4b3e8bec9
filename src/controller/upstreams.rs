//! Gathers a policy's upstreams: from the cache, or from the watches of other clusters.

use std::sync::Arc;

use jiff::Timestamp;

use super::cache::{Cache, Name};
use crate::api::{Finding, ImageUpdatePolicy};
use crate::argocd::Application;
use crate::plan::Input;
use crate::plan::clearance::{RemotePolicy, UpstreamCopy};

/// What another cluster has. `None` if it has no such policy.
pub type RemoteAnswer = Result<Option<RemoteCopy>, Finding>;

#[derive(Clone, Debug, PartialEq)]
pub struct RemoteCopy {
    pub policy: Arc<ImageUpdatePolicy>,
    pub application: Option<Arc<Application>>,
    /// When both were last listed.
    pub read_at: Timestamp,
}

/// When a policy first saw the present health of each upstream's Application: by its UID, and the generation from which
/// it has that health.
#[derive(Default)]
pub struct HealthSightings(Vec<((String, i64), Timestamp)>);

impl HealthSightings {
    /// One for each entry of `promotion.from`, in order.
    pub fn gather(
        &mut self,
        follower: &ImageUpdatePolicy,
        cache: &Cache,
        remote: &[(RemotePolicy, RemoteAnswer)],
        now: Timestamp,
    ) -> Vec<Input<Option<UpstreamCopy>>> {
        let before = std::mem::take(&mut self.0);
        let mut copy = |policy, application: Option<Arc<Application>>, read_at| {
            let spell = application.as_ref().map(|app| (app.uid.clone(), app.health_log.seen_from));
            let seen =
                before.iter().find(|(known, _)| Some(known) == spell.as_ref()).map_or(now, |(_, at)| *at);
            self.0.extend(spell.map(|spell| (spell, seen)));
            UpstreamCopy { policy, application, health_seen_since: seen, read_at }
        };
        let mut all = Vec::new();
        for (upstream, elsewhere) in follower.upstreams().iter().zip(RemotePolicy::all_of(follower)) {
            all.push(match Name::of_upstream(follower, upstream) {
                Some(name) => Input::Ready(local(cache, &name).map(|(policy, app)| copy(policy, app, None))),
                None => {
                    let answer = remote.iter().find(|(asked, _)| Some(asked) == elsewhere.as_ref());
                    let as_copy = |it: RemoteCopy| copy(it.policy, it.application, Some(it.read_at));
                    answer.map(|(_, answer)| answer.clone().map(|found| found.map(as_copy))).into()
                }
            });
        }
        all
    }
}

fn local(cache: &Cache, name: &Name) -> Option<(Arc<ImageUpdatePolicy>, Option<Arc<Application>>)> {
    let cache = cache.read();
    let policy = cache.policies.upstream(name)?;
    let application = cache.applications.get(&Name::new(&name.namespace, &policy.spec.application_ref.name));
    Some((policy.into(), application.map(Arc::new)))
}
