//! What all renders share: the pool that they run in, and the cache of their results.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use tracing::Instrument;

use super::cache::Cache;
use super::error::RenderError;
use super::fetch::SourceFetcher;
use super::process;
use crate::argocd::recipe::RenderRecipe;
use crate::config::Limits;
use crate::git::{Mirrors, RepoCredentials};
use crate::registry::{OpenChart, Registries};
use crate::runtime::{Rank, Turn, Turns, WeakMap};
use crate::telemetry::metrics::{self, Queue};

const CACHED_BYTES: usize = 16 << 20;
/// How long a render that has hit a limit is cached. It is tried again after that, since it may only have
/// been short of CPU.
const LIMIT_KEPT: Duration = Duration::from_secs(600);

/// A recipe's fingerprint, and the policy's `landfall.dev/retry`.
type OutputKey = (String, Option<String>);
type Output = Result<Arc<str>, RenderError>;

pub struct RenderPool {
    pub(super) fetcher: SourceFetcher,
    pub(super) limits: Limits,
    scratch: PathBuf,
    mirrors: Arc<Mirrors>,
    permits: Turns,
    /// Turns for each source, so that one never takes the whole pool, however many Applications share
    /// it.
    sources: WeakMap<String, Turns>,
    /// What each recipe has printed, compressed. Manifests shrink to about a tenth.
    outputs: Cache<OutputKey, Result<Arc<[u8]>, RenderError>>,
    /// Of equal recipes, one runs and the others wait for its output.
    running: WeakMap<OutputKey, Mutex<()>>,
}

/// The right to run one render at a time.
pub(super) struct RenderPermit {
    _source: Arc<Turns>,
    _turns: [Turn; 2],
}

impl RenderPool {
    pub fn new(
        kube: kube::Client,
        credentials: Arc<RepoCredentials>,
        registries: Arc<Registries>,
        scratch: &Path,
        limits: Limits,
    ) -> Self {
        let mirrors = Arc::new(Mirrors::new(scratch, limits));
        Self {
            fetcher: SourceFetcher::new(kube, credentials, registries, mirrors.clone(), scratch, limits),
            mirrors,
            running: WeakMap::default(),
            limits,
            scratch: scratch.into(),
            permits: Turns::new(limits.renders.get()),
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

    /// For the writers, which thus fetch nothing that a render has.
    pub fn mirrors(&self) -> Arc<Mirrors> {
        self.mirrors.clone()
    }

    pub(super) async fn permit(&self, source: String, rank: Rank) -> RenderPermit {
        let _waiting = Queue::Render.enter();
        let source =
            self.sources.get_or_insert_with(source, || Turns::new((self.limits.renders.get() - 1).max(1)));
        RenderPermit { _turns: [source.take(rank).await, self.permits.take(rank).await], _source: source }
    }

    pub(super) async fn output(
        &self,
        recipe: &Arc<RenderRecipe>,
        retry: &Option<String>,
        rank: Rank,
    ) -> Output {
        let key = (recipe.fingerprint.clone(), retry.clone());
        let running = self.running.get_or_insert_with(key.clone(), Mutex::default);
        let _alone = running.lock().await;
        match self.outputs.get(&key) {
            Some((at, Err(RenderError::Limit(_)))) if at.elapsed() > LIMIT_KEPT => {}
            None => {}
            Some((_, packed)) => {
                let packed = packed?;
                let text =
                    spawn_blocking(move || std::io::read_to_string(DeflateDecoder::new(&*packed))).await?;
                return text.map(Into::into).map_err(|error| RenderError::Outage(error.to_string()));
            }
        }
        let output = self.fresh_output(recipe, rank).await;
        let packed = match output.clone() {
            Ok(text) => Ok(spawn_blocking(move || pack(&text)).await?),
            Err(RenderError::Outage(_)) => return output,
            Err(error) => Err(error),
        };
        let size = packed.as_ref().map_or(0, |bytes| bytes.len());
        self.outputs.put(key, Instant::now(), packed, size);
        output
    }

    /// Whether the recipe has been run. That keeps its output from being dropped for longer.
    pub(super) fn has_output(&self, recipe: &RenderRecipe, retry: &Option<String>) -> bool {
        self.outputs.get(&(recipe.fingerprint.clone(), retry.clone())).is_some()
    }

    pub(super) async fn fresh_output(&self, recipe: &Arc<RenderRecipe>, rank: Rank) -> Output {
        let started = Instant::now();
        let tool = recipe.tool.program().unwrap_or("none");
        let run = process::run(recipe.clone(), self.scratch.clone(), self.limits, rank);
        let output = run.instrument(tracing::info_span!("render", tool)).await;
        metrics::rendered(tool, output.is_ok(), started.elapsed());
        tracing::debug!(source = recipe.details.title, took = ?started.elapsed(), succeeded = output.is_ok(), "rendered");
        output
    }
}

fn pack(text: &str) -> Arc<[u8]> {
    let mut packed = Vec::new();
    // Neither end can fail.
    DeflateEncoder::new(text.as_bytes(), Compression::default()).read_to_end(&mut packed).ok();
    packed.into()
}
