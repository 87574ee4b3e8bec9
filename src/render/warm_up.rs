//! Renders each policy's sources as they are, while nothing else needs a render. The proof of its next write then finds
//! the render before that write in the pool's cache, and takes one run instead of two.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::pool::RenderPool;
use super::session::RenderSession;
use crate::api::PolicyRef;
use crate::plan::proof::Baseline;
use crate::runtime::Rank;
use crate::telemetry::Backlog;
use crate::telemetry::metrics::{Queue, QueuedItem};

/// How long the sources must have stayed as they are, by default. A rollout changes them several times.
const QUIET: Duration = Duration::from_secs(30);
const WHILE_BUSY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct WarmUp {
    state: Mutex<WarmUpState>,
    changed: Notify,
}

/// When it was asked for, and a number that makes that unique.
type Position = (Instant, u64);

#[derive(Default)]
struct WarmUpState {
    /// The identity of what each policy has asked for last, and its position while it waits.
    asked: HashMap<Box<PolicyRef>, (u64, Position)>,
    waiting: BTreeMap<Position, (Box<Baseline>, QueuedItem)>,
    count: u64,
}

impl WarmUp {
    /// Replaces what the policy wanted before. The same again costs nothing.
    pub fn want(&self, policy: &PolicyRef, baseline: Option<Baseline>) {
        let WarmUpState { asked, waiting, count } = &mut *self.state.lock();
        if asked.get(policy).map(|(identity, _)| *identity) == baseline.as_ref().map(|it| it.identity) {
            return;
        }
        asked.remove(policy).and_then(|(_, position)| waiting.remove(&position));
        if let Some(baseline) = baseline {
            *count += 1;
            let position = (Instant::now(), *count);
            asked.insert(policy.clone().into(), (baseline.identity, position));
            waiting.insert(position, (baseline.into(), Queue::WarmUp.enter()));
            self.changed.notify_waiters();
        }
    }

    /// It leaves one of the pool's slots free, if that has several.
    pub async fn run(self: Arc<Self>, pool: Arc<RenderPool>, quiet: Option<Duration>) {
        let workers = (pool.limits.renders.get() - 1).clamp(1, 8);
        join_all((0..workers).map(|_| self.work(&pool, quiet.unwrap_or(QUIET)))).await;
    }

    async fn work(&self, pool: &RenderPool, quiet: Duration) {
        loop {
            let changed = self.changed.notified();
            match self.take_due(quiet) {
                Ok((asked_at, baseline, _queued)) => Box::pin(render(pool, &baseline, asked_at)).await,
                Err(Some(wait)) => sleep(wait).await,
                Err(None) => changed.await,
            }
        }
    }

    /// The error says how long to wait, unless nothing is wanted.
    fn take_due(&self, quiet: Duration) -> Result<(Instant, Box<Baseline>, QueuedItem), Option<Duration>> {
        let waiting = &mut self.state.lock().waiting;
        let first = waiting.first_entry().ok_or(None)?;
        let (asked_at, _) = *first.key();
        if asked_at.elapsed() < quiet {
            return Err(Some(quiet.saturating_sub(asked_at.elapsed())));
        }
        if Queue::Render.depth() > 0 || Backlog::Reconciles.exists() {
            return Err(Some(WHILE_BUSY));
        }
        let (baseline, queued) = first.remove();
        Ok((asked_at, baseline, queued))
    }
}

/// A failure is left for a proof to meet and to report.
async fn render(pool: &RenderPool, baseline: &Baseline, asked_at: Instant) {
    let mut session = RenderSession::new(pool, &baseline.input, asked_at).await.ranked(Rank::LAST);
    for source in &baseline.sources {
        session.warm(*source).await.ok();
    }
}
