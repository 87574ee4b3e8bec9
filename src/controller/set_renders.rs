//! Renders the Applications of sets with `discover`, in the background, to find their images.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

use super::cache::{Cache, Name};
use crate::argocd::Application;
use crate::argocd::recipe::RenderSpec;
use crate::image::Repository;
use crate::plan::proof::RenderInput;
use crate::render::{RenderPool, RenderSession};
use crate::sets::RenderedImages;

/// One at a time, so that a commit to a large fleet's repository leaves the pool to the proofs.
const CONCURRENCY: usize = 1;
const AFTER_FAILURE: Duration = Duration::from_secs(300);

pub struct SetRenders {
    pool: Arc<RenderPool>,
    argocd_namespace: String,
    turns: Arc<Semaphore>,
    /// Each with the copy of the Application that it is for.
    all: HashMap<Name, (Arc<Application>, Progress)>,
    tasks: JoinSet<Option<Vec<Repository>>>,
}

enum Progress {
    Running(AbortHandle),
    Done(Box<[Repository]>),
    /// With when to try again.
    Failed(Instant),
}

impl SetRenders {
    pub fn new(pool: Arc<RenderPool>, argocd_namespace: String) -> Self {
        let turns = Semaphore::new(CONCURRENCY).into();
        Self { pool, argocd_namespace, turns, all: HashMap::new(), tasks: JoinSet::new() }
    }

    pub fn images(&self, app: &Application) -> RenderedImages<'_> {
        let entry = self.all.get(&Name::new(&app.namespace, &app.name));
        match entry.filter(|(rendered, _)| rendered.is_compared_like(app)) {
            Some((_, Progress::Done(images))) => RenderedImages::Known(images),
            Some((_, Progress::Failed(_))) => RenderedImages::Unknown,
            Some((_, Progress::Running(_))) | None => RenderedImages::Awaited,
        }
    }

    /// Starts the renders that are missing or out of date, and forgets all other Applications.
    pub fn want(&mut self, cache: &Cache, names: &HashSet<Name>) {
        let present = |name: &Name| cache.read().applications.shared(name).filter(|_| names.contains(name));
        self.all.retain(|name, (rendered, progress)| {
            let now = present(name).filter(|app| rendered.is_compared_like(app));
            match (now, progress) {
                (_, Progress::Failed(until)) if *until <= Instant::now() => false,
                (Some(app), _) => {
                    // The cache's copy, so that no second one is kept.
                    *rendered = app;
                    true
                }
                (None, Progress::Running(task)) => {
                    task.abort();
                    false
                }
                (None, _) => false,
            }
        });
        for name in names {
            let Some(app) = present(name).filter(|_| !self.all.contains_key(name)) else { continue };
            let render =
                render(self.pool.clone(), self.turns.clone(), app.clone(), self.argocd_namespace.clone());
            self.all.insert(name.clone(), (app, Progress::Running(self.tasks.spawn(render))));
        }
    }

    /// Takes in the renders that have ended.
    pub fn collect(&mut self) {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.record(ended);
        }
    }

    /// Returns when a render has ended, or one that has failed is due again.
    pub async fn changed(&mut self) {
        let retries = self.all.values().filter_map(|(_, progress)| match progress {
            Progress::Failed(until) => Some(*until),
            Progress::Running(_) | Progress::Done(_) => None,
        });
        let retry = retries.min();
        tokio::select! {
            Some(ended) = self.tasks.join_next_with_id() => self.record(ended),
            () = sleep_until(retry.unwrap_or_else(Instant::now)), if retry.is_some() => {}
            else => std::future::pending().await,
        }
    }

    fn record(&mut self, ended: Result<(tokio::task::Id, Option<Vec<Repository>>), tokio::task::JoinError>) {
        let (id, images) = ended.unwrap_or_else(|error| (error.id(), None));
        let mut all = self.all.values_mut().map(|(_, progress)| progress);
        if let Some(progress) = all.find(|it| matches!(it, Progress::Running(task) if task.id() == id)) {
            *progress = images
                .map_or(Progress::Failed(Instant::now() + AFTER_FAILURE), |it| Progress::Done(it.into()));
        }
    }
}

/// `None` unless every source renders.
async fn render(
    pool: Arc<RenderPool>,
    turns: Arc<Semaphore>,
    app: Arc<Application>,
    argocd_namespace: String,
) -> Option<Vec<Repository>> {
    let _turn = turns.acquire().await.ok()?;
    // Reading its sources makes a copy larger, and the cache has this one.
    let blueprint = RenderSpec::compared(&Application::clone(&app), &argocd_namespace);
    let input = RenderInput { blueprint, secret: None, retry: None };
    let mut session = Box::pin(RenderSession::new(&pool, &input, Instant::now())).await;
    let mut found = Vec::new();
    for index in input.blueprint.rendered() {
        let log = |error: &_| tracing::debug!(application = app.name, %error, "discover goes by the Pods");
        let render = Box::pin(session.baseline(&[index])).await.inspect_err(log).ok()?;
        let fields = render.manifests.image_uses.iter().filter(|image_use| image_use.is_field);
        found.extend(fields.filter_map(|image_use| Some(image_use.reference.as_ref()?.repository.clone())));
    }
    found.sort_by_cached_key(Repository::canonical);
    found.dedup();
    Some(found)
}
