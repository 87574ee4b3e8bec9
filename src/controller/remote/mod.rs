//! Watches upstream policies in other clusters, each with its Application.

mod client;
mod kubeconfig;
mod watcher;

use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;

use super::upstreams::RemoteAnswer;
use crate::api::PolicyRef;
use crate::plan::clearance::{RemotePolicy, UpstreamRequest};
use crate::runtime::{Subscriptions, Supervisor};
use watcher::{RemoteWatcher, RemoteWatches};

pub struct RemoteUpstreams(Subscriptions<RemoteWatches>);

impl RemoteUpstreams {
    /// `limit` is the time for one request.
    pub fn new(
        kube: kube::Client,
        limit: Duration,
        wake: UnboundedSender<PolicyRef>,
        supervisor: Supervisor,
    ) -> Self {
        let worker = move |topic| RemoteWatcher::new(kube.clone(), limit, topic).run();
        Self(Subscriptions::new(wake, supervisor, |_| (), worker))
    }

    /// Replaces all that the policy wanted before.
    pub fn want(&self, policy: &PolicyRef, requests: Vec<UpstreamRequest>) {
        self.0.subscribe(policy, requests);
    }

    pub fn answers(&self, policy: &PolicyRef) -> Vec<(RemotePolicy, RemoteAnswer)> {
        self.0.read(policy, |(), it| Some((it.request.policy.clone(), it.answer()?.clone())))
    }
}
