//! What all renders share: the pool that they run in, and the cache of their results.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tracing::Instrument;

use super::cache::Cache;
use super::error::RenderError;
use super::fetch::SourceFetcher;
use super::process;
use crate::argocd::recipe::RenderRecipe;
use crate::config::Limits;
use crate::git::RepoCredentials;
use crate::registry::{OpenChart, Registries};
use crate::runtime::WeakMap;
use crate::telemetry::metrics::{self, Queue};

const CACHED_BYTES: usize = 16 << 20;
/// How long a render that has hit a limit is cached. It is tried again after that, since it may only have
/// been short of CPU.
const LIMIT_KEPT: Duration = Duration::from_secs(600);

type Output = Result<Arc<str>, RenderError>;

pub struct RenderPool {
    pub(super) fetcher: SourceFetcher,
    pub(super) limits: Limits,
    scratch: PathBuf,
    permits: Arc<Semaphore>,
    /// A semaphore for each source, so that one never takes the whole pool, however many Applications share
    /// it.
    sources: WeakMap<String, Semaphore>,
    /// What each recipe has printed, by its fingerprint and the policy's `landfall.dev/retry`.
    outputs: Cache<(String, Option<String>), Output>,
}

/// The right to run one render at a time.
pub(super) struct RenderPermit {
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

impl RenderPool {
    pub fn new(
        kube: kube::Client,
        credentials: Arc<RepoCredentials>,
        registries: Arc<Registries>,
        scratch: &Path,
        limits: Limits,
    ) -> Self {
        Self {
            fetcher: SourceFetcher::new(kube, credentials, registries, scratch, limits),
            limits,
            scratch: scratch.into(),
            permits: Arc::new(Semaphore::new(limits.renders.get().min(Semaphore::MAX_PERMITS))),
            sources: WeakMap::default(),
            outputs: Cache::new(CACHED_BYTES),
        }
    }

    /// For the scanner, which thus shares indexes and logins with the renders.
    pub fn chart_opener(self: &Arc<Self>) -> OpenChart {
        let pool = self.clone();
        Arc::new(move |chart, not_before| {
            let pool = pool.clone();
            Box::pin(async move { pool.fetcher.chart_versions(&chart, not_before).await })
        })
    }

    pub(super) async fn permit(&self, source: String) -> RenderPermit {
        let _waiting = Queue::Render.enter();
        let share = (self.limits.renders.get() - 1).clamp(1, Semaphore::MAX_PERMITS);
        let own = self.sources.get_or_insert_with(source, || Semaphore::new(share)).acquire_owned().await;
        RenderPermit { _permits: [own.ok(), self.permits.clone().acquire_owned().await.ok()] }
    }

    pub(super) async fn output(&self, recipe: &Arc<RenderRecipe>, retry: &Option<String>) -> Output {
        let key = (recipe.fingerprint.clone(), retry.clone());
        match self.outputs.get(&key) {
            Some((at, Err(RenderError::Limit(_)))) if at.elapsed() > LIMIT_KEPT => {}
            None => {}
            Some((_, output)) => return output,
        }
        let output = self.fresh_output(recipe).await;
        if !matches!(output, Err(RenderError::Outage(_))) {
            self.outputs.put(
                key,
                Instant::now(),
                output.clone(),
                output.as_ref().map_or(0, |text| text.len()),
            );
        }
        output
    }

    pub(super) async fn fresh_output(&self, recipe: &Arc<RenderRecipe>) -> Output {
        let started = Instant::now();
        let tool = recipe.tool.program().unwrap_or("none");
        let run = process::run(recipe.clone(), self.scratch.clone(), self.limits);
        let output = run.instrument(tracing::info_span!("render", tool)).await;
        metrics::rendered(tool, output.is_ok(), started.elapsed());
        tracing::debug!(source = recipe.details.title, took = ?started.elapsed(), succeeded = output.is_ok(), "rendered");
        output
    }
}
