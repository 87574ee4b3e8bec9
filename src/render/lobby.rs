//! Where policies wait by name while many others wait for renders. A policy's queries and its task take several times the
//! memory of all else that is kept of it, so it is woken to put them again when there is room.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::api::PolicyRef;
use crate::runtime::{FairQueue, Rank};
use crate::telemetry::metrics::{Queue, QueuedItem};

/// How many may wait with their queries.
const ROOM: usize = 64;
const CALL_INTERVAL: Duration = Duration::from_millis(200);
/// For how long room is kept for a policy that has been called.
const KEPT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Lobby(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    queue: FairQueue<Box<PolicyRef>>,
    queued: HashMap<Box<PolicyRef>, (Asked, u64, QueuedItem)>,
    called: HashMap<PolicyRef, (Asked, Instant)>,
}

/// A hash of what a policy wants rendered, and since when it does.
#[derive(Clone, Copy)]
struct Asked {
    what: u64,
    since: Instant,
}

impl Lobby {
    /// Returns since when the policy has waited for `what`, or `None` if it must go on waiting. `depth` is that of the
    /// queue of renders, with those who wait here.
    pub fn enter(&self, policy: &PolicyRef, what: u64, rank: Rank, depth: usize) -> Option<Instant> {
        let Waiting { queue, queued, called } = &mut *self.0.lock();
        let now = Asked { what, since: Instant::now() };
        let renewed = |before: Asked| if before.what == what { before } else { now };
        if let Some((asked, _)) = called.remove(policy) {
            return Some(renewed(asked).since);
        }
        if queue.best().map_or(depth < ROOM, |best| rank.has_smaller_crowd(best)) {
            queued.remove(policy).and_then(|(_, ticket, _)| queue.remove(ticket));
            return Some(now.since);
        }
        let (asked, ticket, _) = queued
            .entry(policy.clone().into())
            .or_insert_with(|| (now, queue.push(rank, policy.clone().into()), Queue::Render.enter()));
        *asked = renewed(*asked);
        queue.promote(*ticket, rank);
        None
    }

    pub fn leave(&self, policy: &PolicyRef) {
        let Waiting { queue, queued, called } = &mut *self.0.lock();
        called.remove(policy);
        queued.remove(policy).and_then(|(_, ticket, _)| queue.remove(ticket));
    }

    pub async fn run(self: Arc<Self>, wake: UnboundedSender<PolicyRef>) {
        loop {
            sleep(CALL_INTERVAL).await;
            // The receiver is gone only when the leader is stopping.
            self.call(Queue::Render.depth()).into_iter().for_each(|policy| _ = wake.unbounded_send(policy));
        }
    }

    /// Those for whom there is room now.
    fn call(&self, depth: usize) -> Vec<PolicyRef> {
        let Waiting { queue, queued, called } = &mut *self.0.lock();
        let expected = called.values().filter(|(_, at)| at.elapsed() < KEPT).count();
        let room = ROOM.saturating_sub(depth.saturating_sub(queued.len()) + expected);
        let next: Vec<PolicyRef> =
            std::iter::from_fn(|| queue.pop()).take(room).map(|policy| *policy).collect();
        for policy in &next {
            called.extend(queued.remove(policy).map(|(asked, ..)| (policy.clone(), (asked, Instant::now()))));
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_a_fleet(size: usize) -> Lobby {
        let lobby = Lobby::default();
        for index in 0..size {
            assert_eq!(
                lobby.enter(&PolicyRef::new(&index.to_string()), 1, Rank::of_crowd(size), ROOM + index),
                None
            );
        }
        lobby
    }

    #[tokio::test(start_paused = true)]
    async fn a_lone_update_passes_and_each_of_a_fleet_is_called_once_even_if_none_comes() {
        let lobby = with_a_fleet(100);
        assert!(lobby.enter(&PolicyRef::new("lone"), 1, Rank::of_crowd(1), ROOM + 100).is_some());
        lobby.leave(&PolicyRef::new("99"));
        assert_eq!([ROOM + 99, 10 + 99, 45].map(|depth| lobby.call(depth).len()), [0, ROOM - 10, 10]);
        sleep(KEPT).await;
        assert_eq!([35, 0].map(|depth| lobby.call(depth).len()), [35, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_fetch_from_the_time_of_the_wait_serves_only_what_was_asked_for_then() {
        let (start, lobby) = (Instant::now(), with_a_fleet(2));
        sleep(KEPT).await;
        let called = lobby.call(2);
        let since = [1, 2].map(|what| lobby.enter(&called[what - 1], what as u64, Rank::of_crowd(2), ROOM));
        assert_eq!(since, [Some(start), Some(start + KEPT)]);
    }
}
