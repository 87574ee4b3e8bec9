//! Publishes changes of state as log lines, and as Events. Those go one at a time and beside the reconciles,
//! so that they delay no write.
//!
//! `kube`'s `Recorder` would fold Events with one reason into a series that keeps the first note, and so
//! hide which image and version a later one is about.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Resource, ResourceExt};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::deferral::LONGEST_DELAY;
use crate::api::{Finding, ImageUpdatePolicy};
use crate::plan;
use crate::runtime::{Supervisor, Task, Term};
use crate::telemetry::metrics::{Queue, QueuedItem};
use crate::telemetry::{Backlog, Trace};

/// With a longer queue, reconciles wait. So from half of this on, Events are put off no more.
const QUEUED: usize = 16_384;
const DEADLINE: Duration = Duration::from_secs(10);

pub struct EventPublisher {
    queue: mpsc::Sender<QueueItem>,
    _task: Task,
}

enum QueueItem {
    Publish(Box<(ObjectReference, plan::Event, Timestamp)>, QueuedItem),
    /// Dropped once all before it are done.
    Flush(oneshot::Sender<()>),
}

impl EventPublisher {
    pub fn new(kube: kube::Client, instance: String, term: Term, supervisor: &Supervisor) -> Self {
        let (queue, queued) = mpsc::channel(QUEUED);
        // The queue outlasts a panic of the task.
        let queued = Arc::new(Mutex::new(queued));
        let start = move || term.clone().run(create_all(kube.clone(), instance.clone(), queued.clone()));
        Self { queue, _task: supervisor.spawn("events", start) }
    }

    pub async fn publish(&self, policy: &ImageUpdatePolicy, events: Vec<plan::Event>, cause: Option<&Trace>) {
        for event in events {
            let Finding { state, reason, message } = &event.finding;
            let namespace = policy.namespace();
            let trace_id = cause.map(Trace::id);
            tracing::info!(namespace, policy = policy.name_any(), %state, %reason, trace_id, "{message}");
            if event.is_only_logged {
                continue;
            }
            let what = (policy.object_ref(&()), event, Timestamp::now());
            self.queue.send(QueueItem::Publish(what.into(), Queue::Event.enter())).await.ok();
        }
    }

    /// Returns once all Events that were published before have been sent.
    pub async fn flushed(&self) {
        let (mark, done) = oneshot::channel();
        self.queue.send(QueueItem::Flush(mark)).await.ok();
        done.await.ok();
    }
}

async fn create_all(kube: kube::Client, instance: String, queued: Arc<Mutex<mpsc::Receiver<QueueItem>>>) {
    let mut queued = queued.lock().await;
    while let Some(item) = queued.recv().await {
        match item {
            QueueItem::Publish(what, _waiting) => {
                let may_wait = || Timestamp::now().duration_since(what.2) < LONGEST_DELAY;
                while Backlog::ReconcilesOrRenders.exists() && may_wait() && queued.len() < QUEUED / 2 {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                create(&kube, &instance, *what).await;
            }
            QueueItem::Flush(done) => drop(done),
        }
    }
}

/// An Event that fails or panics is not tried again: the log and the status have all that it says.
async fn create(
    kube: &kube::Client,
    instance: &str,
    (policy, event, time): (ObjectReference, plan::Event, Timestamp),
) {
    let plan::Event { is_warning, finding: Finding { state, reason, message }, images, .. } = event;
    let (aliases, versions): (Vec<String>, Vec<String>) = images.into_iter().unzip();
    let annotations = [("landfall.dev/alias", aliases), ("landfall.dev/version", versions)];
    let annotations = Some(annotations.map(|(name, each)| (name.into(), each.join(","))).into());
    let namespace = policy.namespace.clone().unwrap_or_default();
    let name = policy.name.clone().unwrap_or_default();
    let event = Event {
        metadata: ObjectMeta {
            generate_name: Some(format!("{name:.50}-")),
            annotations,
            ..ObjectMeta::default()
        },
        regarding: Some(policy),
        type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
        reason: Some(reason.to_string()),
        action: Some(state.to_string()),
        note: Some(message),
        event_time: Some(MicroTime(time)),
        reporting_controller: Some("landfall.dev/landfall".into()),
        reporting_instance: Some(instance.into()),
        ..Event::default()
    };
    let api = Api::<Event>::namespaced(kube.clone(), &namespace);
    let error = match tokio::time::timeout(DEADLINE, api.create(&PostParams::default(), &event)).await {
        Ok(Ok(_)) => return,
        Ok(Err(error)) => error.to_string(),
        Err(late) => late.to_string(),
    };
    tracing::warn!(namespace, policy = name, error, "cannot create an Event");
}
