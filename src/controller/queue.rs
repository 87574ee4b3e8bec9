//! Runs the policies that are woken: in order, each once however often it was woken, and never beside itself.
//!
//! `kube`'s `Controller` would keep every policy parsed, take them in no order, and not tell how many wait.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt};
use tokio::task::JoinSet;
use tokio_util::time::{DelayQueue, delay_queue};

use crate::telemetry::metrics::{Queue, Waiting};

/// Reconciles wait only for the API server, so this bounds the load on it.
const CONCURRENCY: usize = 16;
/// How long a shutdown waits for those under way. To cut one off loses nothing.
const GRACE: Duration = Duration::from_secs(5);
const AFTER_PANIC: Duration = Duration::from_secs(60);

enum Turn {
    Queued,
    Running { is_woken: bool },
    Asleep(delay_queue::Key),
}

struct Turns<K> {
    all: HashMap<K, Turn>,
    queued: VecDeque<(K, Waiting)>,
    timers: DelayQueue<K>,
}

/// `work` returns after how long to run again unwoken.
pub async fn run<K, F>(
    mut woken: impl Stream<Item = K> + Unpin,
    work: impl Fn(K) -> F,
    stop: impl Future<Output = ()>,
) where
    K: Clone + Eq + Hash + Send + 'static,
    F: Future<Output = Option<Duration>> + Send + 'static,
{
    let mut turns = Turns::<K> { all: HashMap::new(), queued: VecDeque::new(), timers: DelayQueue::new() };
    let (mut running, mut stop) = (JoinSet::new(), std::pin::pin!(stop));
    loop {
        while running.len() < CONCURRENCY
            && let Some(key) = turns.next()
        {
            let work = AssertUnwindSafe(work(key.clone())).catch_unwind();
            running.spawn(work.map(|wait| (key, wait.unwrap_or(Some(AFTER_PANIC)))));
        }
        tokio::select! {
            () = &mut stop => break,
            Some(key) = woken.next() => turns.wake(key),
            Some(Ok((key, wait))) = running.join_next() => turns.end(key, wait),
            Some(due) = turns.timers.next() => turns.enqueue(due.into_inner()),
        }
    }
    tokio::time::timeout(GRACE, running.join_all()).await.ok();
}

impl<K: Clone + Eq + Hash> Turns<K> {
    fn wake(&mut self, key: K) {
        match self.all.get_mut(&key) {
            Some(Turn::Queued) => {}
            Some(Turn::Running { is_woken }) => *is_woken = true,
            Some(Turn::Asleep(timer)) => {
                self.timers.remove(timer);
                self.enqueue(key);
            }
            None => self.enqueue(key),
        }
    }

    fn enqueue(&mut self, key: K) {
        self.all.insert(key.clone(), Turn::Queued);
        self.queued.push_back((key, Queue::Reconcile.enter()));
    }

    fn next(&mut self) -> Option<K> {
        let (key, _) = self.queued.pop_front()?;
        self.all.insert(key.clone(), Turn::Running { is_woken: false });
        Some(key)
    }

    fn end(&mut self, key: K, wait: Option<Duration>) {
        match (self.all.remove(&key), wait) {
            (Some(Turn::Running { is_woken: true }), _) => self.enqueue(key),
            (_, Some(wait)) => {
                let timer = self.timers.insert(key.clone(), wait);
                self.all.insert(key, Turn::Asleep(timer));
            }
            (_, None) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::stream;
    use parking_lot::Mutex;
    use tokio::time::{Instant, sleep, sleep_until};

    use super::*;

    /// When each run starts. A run takes 10 s, `t` asks for another after 100 s, and `p` panics.
    async fn starts(wakes: &[(u64, char)]) -> Vec<(u64, char)> {
        let (start, seen) = (Instant::now(), Mutex::new(Vec::new()));
        let woken = stream::iter(wakes)
            .then(|(at, key)| sleep_until(start + Duration::from_secs(*at)).map(|()| *key));
        let work = |key: char| {
            seen.lock().push((start.elapsed().as_secs(), key));
            async move {
                sleep(Duration::from_secs(10)).await;
                assert_ne!(key, 'p', "on purpose");
                (key == 't').then_some(Duration::from_secs(100))
            }
        };
        run(Box::pin(woken.fuse()), work, sleep(Duration::from_secs(200))).await;
        seen.into_inner()
    }

    #[tokio::test(start_paused = true)]
    async fn no_wake_is_lost_and_none_runs_twice() {
        assert_eq!(starts(&[(0, 'a'), (1, 'a'), (2, 'a'), (3, 'b')]).await, [(0, 'a'), (3, 'b'), (10, 'a')]);
        assert_eq!(starts(&[(0, 't'), (50, 't')]).await, [(0, 't'), (50, 't'), (160, 't')]);
        assert_eq!(starts(&[(0, 'p')]).await, [(0, 'p'), (70, 'p'), (140, 'p')]);
        let many: Vec<(u64, char)> = ('A'..='J').chain('0'..='9').chain(['9']).map(|key| (0, key)).collect();
        assert_eq!(starts(&many).await[CONCURRENCY..], [(10, '6'), (10, '7'), (10, '8'), (10, '9')]);
    }
}
