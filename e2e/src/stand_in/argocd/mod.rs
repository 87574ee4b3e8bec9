//! A stand-in for Argo CD's application controller and repo server. It plays 3.5, or the [`Version`] that an
//! Application names.
//!
//! It fetches from git, renders with the real `helm` and `kustomize`, applies, and writes the status
//! fields that Argo CD does, in the same order. It knows no `SyncFail` hooks, no hook deletion policies and
//! no `PruneLast`. The same tests run against the real one.

mod application;
mod auto_sync;
mod compare;
pub mod diff;
mod generate_paths;
mod health;
mod hydrator;
mod options;
pub mod render;
mod resource;
mod sync;
mod tasks;
mod tracking;
mod tree;
mod version;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::text;
use crate::{Cluster, Programs};
use application::is_skipped;
use compare::POLL;
use tracking::tracker;
pub use version::Version;
use worker::Worker;

/// How often to look again while a retry or a self-heal is backing off.
const TICK: Duration = Duration::from_millis(500);

/// Runs one worker for each Application, and wakes it when the Application or anything it deploys changes.
pub async fn run(cluster: Cluster, programs: Programs) {
    let mut changes = stream::select_all(tree::WATCHED.map(|(version, kind)| {
        let events = watcher(cluster.api(version, kind, ""), watcher::Config::default()).default_backoff();
        events.touched_objects().map(move |object| (kind, object)).boxed()
    }));
    let mut workers = JoinSet::new();
    // By UID: the name, the destination namespace, and the way to wake it.
    let mut known: HashMap<String, (String, String, Arc<Notify>)> = HashMap::new();
    while let Some((kind, object)) = changes.next().await {
        let Ok(object) = object else { continue };
        let object = json!(object);
        let metadata = &object["metadata"];
        let (name, uid) = (text(&metadata["name"]), text(&metadata["uid"]));
        if kind == "Application" && !known.contains_key(uid) {
            let wake = Arc::new(Notify::new());
            let worker = Worker::new(&cluster, &programs, name, uid);
            workers.spawn(worker.run(wake.clone()));
            known.insert(
                uid.into(),
                (name.into(), text(&object["spec"]["destination"]["namespace"]).into(), wake),
            );
        }
        let tracker = tracker(&object).unwrap_or_default();
        for (app_uid, (app, destination, wake)) in &known {
            if app_uid == uid || app == tracker || (kind == "Pod" && metadata["namespace"] == **destination) {
                wake.notify_one();
            }
        }
    }
}

impl Worker {
    async fn run(mut self, wake: Arc<Notify>) {
        loop {
            self.backing_off = false;
            match self.step().await {
                Ok(true) => {}
                Ok(false) => return,
                // A conflict with another writer, mostly.
                Err(_) => self.backing_off = true,
            }
            tokio::time::timeout(if self.backing_off { TICK } else { POLL }, wake.notified()).await.ok();
        }
    }

    /// Returns whether the Application still exists.
    async fn step(&mut self) -> Result<bool> {
        let Some(app) = self.cluster.applications().get_opt(&self.name).await? else { return Ok(false) };
        let mut app = json!(app);
        if app["metadata"]["uid"] != *self.uid {
            return Ok(false);
        }

        if app["spec"]["sourceHydrator"].is_object() && Version::of(&app).has_hydrator() && !is_skipped(&app)
        {
            app = self.hydrate(app).await?;
        }
        if app["operation"].is_object() && !is_skipped(&app) {
            app = self.operate(&app).await?;
        }
        self.compare(&app).await?;
        Ok(true)
    }
}
