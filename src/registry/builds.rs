//! Reads what images say of their builds, beside the scanner, so that it holds up no scan.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::throttle::HINTED;
use super::{Client, Registries};
use crate::api::{PolicyRef, Provenance};
use crate::image::Version;
use crate::plan::builds::{self, BuildAnswers, BuildQuery};
use crate::plan::scan::ScanOrigin;
use crate::runtime::{Subscriptions, Supervisor, Topic, TopicKind};

/// A commit waits for the answer, and so does a message. Each goes without a link if the registry takes longer.
const FOR_COMMIT: Duration = Duration::from_secs(5);
const FOR_MESSAGE: Duration = Duration::from_secs(20);
const KEPT: NonZeroUsize = NonZeroUsize::new(512).expect("not zero");

type Known = Mutex<LruCache<(ScanOrigin, Version), Arc<Provenance>>>;

struct BuildReads;

impl TopicKind for BuildReads {
    const TASK: &'static str = "image labels";
    type Key = BuildQuery;
    type Request = BuildQuery;
    type Answer = Arc<Provenance>;
    type Progress = ();
    type State = ();

    fn key(_: &PolicyRef, request: &BuildQuery) -> BuildQuery {
        request.clone()
    }

    fn replaces(new: &BuildQuery, old: &BuildQuery) -> bool {
        new == old
    }
}

pub struct BuildReader(Subscriptions<BuildReads>);

impl BuildReader {
    pub fn new(
        registries: Arc<Registries>,
        wake: UnboundedSender<PolicyRef>,
        supervisor: Supervisor,
    ) -> Self {
        let known = Arc::new(Known::new(LruCache::new(KEPT)));
        let worker = move |topic| serve(topic, registries.clone(), known.clone());
        Self(Subscriptions::new(wake, supervisor, |_| (), worker))
    }

    /// Replaces all that the policy wanted before.
    pub fn want(&self, policy: &PolicyRef, queries: Vec<BuildQuery>) {
        self.0.subscribe(policy, queries);
    }

    pub fn answers(&self, policy: &PolicyRef) -> BuildAnswers {
        self.0.read(policy, |(), it| Some(((*it.request).clone(), it.answer()?.clone())))
    }
}

async fn serve(topic: Arc<Topic<BuildReads>>, registries: Arc<Registries>, known: Arc<Known>) {
    let answer = Arc::new(
        HINTED
            .scope(topic.key.is_urgent.then_some(1), read_both(&topic.key, &registries, &known))
            .await
            .unwrap_or_default(),
    );
    loop {
        for (policy, own) in topic.lock().by_policy() {
            own.iter_mut().for_each(|subscription| topic.publish(policy, subscription, answer.clone()));
        }
        topic.changed().await;
    }
}

async fn read_both(query: &BuildQuery, registries: &Registries, known: &Known) -> Option<Provenance> {
    let client = registries.client(&query.origin).ok()?;
    let deadline = Instant::now() + if query.is_urgent { FOR_COMMIT } else { FOR_MESSAGE };
    let read = async |version: &Version| {
        timeout_at(deadline, read(&client, &query.origin, version, known)).await.ok().flatten()
    };
    let to = read(&query.to).await?;
    let from = match query.from.as_ref().filter(|_| to.source.is_some() && to.revision.is_some()) {
        Some(from) => read(from).await,
        None => None,
    };
    Some(builds::between(from.as_deref(), &to))
}

async fn read(
    client: &Client,
    origin: &ScanOrigin,
    version: &Version,
    known: &Known,
) -> Option<Arc<Provenance>> {
    let key = (origin.clone(), version.clone());
    if let Some(found) = known.lock().get(&key) {
        return Some(found.clone());
    }
    let warn = |error: &_| {
        let image = version.on(&origin.repository.canonical());
        tracing::warn!(image, %error, "cannot read an image's labels, so its update has no link to the source");
    };
    let found = Arc::new(builds::of_image(&client.labels(version).await.inspect_err(warn).ok()?));
    // A tag may move.
    if version.digest().is_some() {
        known.lock().put(key, found.clone());
    }
    Some(found)
}
