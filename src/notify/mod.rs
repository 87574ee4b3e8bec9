//! Delivers the notices in the policies' outboxes. Each notifier has a `queue` and a `task` of its own, so none can
//! hold up another, and no reconcile waits for any.
//!
//! A `receiver` is what a notifier's Secret leads to: a `chat`, a `webhook` or a `forge`.

mod chat;
mod failure;
mod forge;
mod http;
mod message;
mod pace;
mod queue;
mod receiver;
mod status;
mod task;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use kube::ResourceExt;
use parking_lot::Mutex;

pub use message::Subject;

use crate::api::{ImageUpdateNotifier, Notice, PolicyRef};
use crate::notices::Dropped;
use crate::runtime::{Supervisor, Task, Term};
use crate::telemetry::metrics;
use message::Message;
use queue::Queue;
use task::NotifierTask;

/// What a policy owes, as it is stored.
#[derive(Default)]
pub struct Outgoing {
    pub subject: Subject,
    pub notices: Vec<Notice>,
    /// Whether a notice that is new must wait, since its links are still being read.
    pub is_held: bool,
    pub dropped: Vec<Dropped>,
}

/// A queue has its task once its notifier is known.
type Served = (Arc<Queue>, Option<Task>);

pub struct Dispatcher {
    kube: kube::Client,
    /// For one request.
    limit: Duration,
    wake: UnboundedSender<PolicyRef>,
    term: Term,
    supervisor: Supervisor,
    /// By namespace, and then by name.
    queues: Mutex<BTreeMap<String, BTreeMap<String, Served>>>,
}

impl Dispatcher {
    /// `wake` receives each policy of which a notice has been delivered.
    pub fn new(
        kube: kube::Client,
        limit: Duration,
        wake: UnboundedSender<PolicyRef>,
        term: Term,
        supervisor: Supervisor,
    ) -> Self {
        Self { kube, limit, wake, term, supervisor, queues: Mutex::default() }
    }

    /// Runs a task for each of the notifiers that `list` gives, and for no other. It is called under the lock, so that
    /// it has each notifier for which a policy has queued something.
    pub fn serve(&self, list: impl FnOnce() -> Vec<Arc<ImageUpdateNotifier>>) {
        let mut queues = self.queues.lock();
        let mut before = std::mem::take(&mut *queues);
        for notifier in list() {
            let (namespace, name) = (notifier.namespace().unwrap_or_default(), notifier.name_any());
            let (queue, task) =
                before.get_mut(&namespace).and_then(|own| own.remove(&name)).unwrap_or_default();
            queue.set_notifier(notifier);
            let task = task.unwrap_or_else(|| self.start(queue.clone()));
            queues.entry(namespace).or_default().insert(name, (queue, Some(task)));
        }
    }

    fn start(&self, queue: Arc<Queue>) -> Task {
        let (kube, limit, wake, term) = (self.kube.clone(), self.limit, self.wake.clone(), self.term.clone());
        self.supervisor.spawn("notifier", move || {
            Box::pin(
                term.clone().run(NotifierTask::new(kube.clone(), limit, queue.clone(), wake.clone()).run()),
            )
        })
    }

    /// Replaces all that the policy owed before.
    pub fn want(&self, policy: &PolicyRef, Outgoing { subject, notices, is_held, dropped }: Outgoing) {
        let mut queues = self.queues.lock();
        let namespace = policy.namespace.as_deref().unwrap_or_default();
        for name in notices.iter().flat_map(|notice| &notice.notifiers) {
            queues.entry(namespace.into()).or_default().entry(name.clone()).or_default();
        }
        let message = |notice| Arc::new(Message { subject: subject.clone(), notice });
        let messages: Vec<Arc<Message>> = notices.into_iter().map(message).collect();
        for (name, (queue, _)) in queues.get(namespace).into_iter().flatten() {
            let own = messages.iter().filter(|message| message.notice.notifiers.contains(name));
            queue.replace(policy, own, is_held);
            for Dropped { notice, why } in dropped.iter().filter(|it| it.notice.notifiers.contains(name)) {
                let what = format!("{}, since {why}", message(notice.clone()).summary());
                tracing::warn!(namespace, notifier = name, policy = policy.name, "dropped a message: {what}");
                metrics::notified("dropped", 1);
                queue.record_drop(what);
            }
        }
    }

    /// Each is a notifier's name and a notice's id.
    pub fn delivered(&self, policy: &PolicyRef) -> Vec<(String, String)> {
        let queues = self.queues.lock();
        let own = queues.get(policy.namespace.as_deref().unwrap_or_default()).into_iter().flatten();
        own.flat_map(|(name, (queue, _))| queue.delivered(policy).into_iter().map(|id| (name.clone(), id)))
            .collect()
    }
}
