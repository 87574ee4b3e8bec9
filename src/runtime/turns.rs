//! Who goes next, where many wait for a few slots.
//!
//! Every other slot goes to whoever has waited longest, so nobody waits more than twice as long as in a plain queue.
//! The rest go by rank, so one Application's update does not wait behind a whole fleet's.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// The lower goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32, Reverse<Timestamp>);

impl Rank {
    /// For work that nobody waits for.
    pub const LAST: Self = Self(u32::MAX, Reverse(Timestamp::MIN));

    /// For work on news that has come to a `crowd` of images. Of crowds of about one size, the latest goes first.
    pub fn of_news(crowd: usize, since: Timestamp) -> Self {
        Self(crowd.max(1).ilog2(), Reverse(since))
    }

    /// Crowds of about one size go by arrival.
    pub fn of_crowd(crowd: usize) -> Self {
        Self::of_news(crowd, Timestamp::MIN)
    }

    /// Whether it is for 16 images or more, or for nobody.
    pub fn is_bulk(self) -> bool {
        self.0 >= Self::of_crowd(16).0
    }

    pub fn has_smaller_crowd(self, other: Self) -> bool {
        self.0 < other.0
    }
}

pub struct FairQueue<T> {
    by_arrival: BTreeMap<u64, (Rank, T)>,
    by_rank: BTreeSet<(Rank, u64)>,
    arrivals: u64,
    is_oldests_turn: bool,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { by_arrival: BTreeMap::new(), by_rank: BTreeSet::new(), arrivals: 0, is_oldests_turn: false }
    }
}

impl<T> FairQueue<T> {
    /// Returns its ticket.
    pub fn push(&mut self, rank: Rank, item: T) -> u64 {
        self.arrivals += 1;
        self.by_arrival.insert(self.arrivals, (rank, item));
        self.by_rank.insert((rank, self.arrivals));
        self.arrivals
    }

    /// Gives an item a better rank. It keeps its place by arrival.
    pub fn promote(&mut self, ticket: u64, rank: Rank) {
        if let Some((old, _)) = self.by_arrival.get_mut(&ticket).filter(|(old, _)| rank < *old) {
            self.by_rank.remove(&(std::mem::replace(old, rank), ticket));
            self.by_rank.insert((rank, ticket));
        }
    }

    pub fn best(&self) -> Option<Rank> {
        self.by_rank.first().map(|(rank, _)| *rank)
    }

    pub fn pop(&mut self) -> Option<T> {
        let ticket = match self.is_oldests_turn {
            true => *self.by_arrival.first_key_value()?.0,
            false => self.by_rank.first()?.1,
        };
        self.is_oldests_turn = !self.is_oldests_turn;
        self.remove(ticket)
    }

    pub fn remove(&mut self, ticket: u64) -> Option<T> {
        let (rank, item) = self.by_arrival.remove(&ticket)?;
        self.by_rank.remove(&(rank, ticket));
        Some(item)
    }
}

/// A semaphore whose waiters stand in a [`FairQueue`].
#[derive(Clone)]
pub struct Turns(Arc<Mutex<Slots>>);

struct Slots {
    free: usize,
    waiting: FairQueue<oneshot::Sender<Turn>>,
}

/// Its slot goes to the next when it is dropped.
pub struct Turn(Option<Turns>);

impl Turns {
    pub fn new(slots: usize) -> Self {
        Self(Arc::new(Slots { free: slots, waiting: FairQueue::default() }.into()))
    }

    pub async fn take(&self, rank: Rank) -> Turn {
        let (sender, receiver) = oneshot::channel();
        {
            let mut slots = self.0.lock();
            if slots.free > 0 {
                slots.free -= 1;
                return Turn(Some(self.clone()));
            }
            slots.waiting.push(rank, sender);
        }
        receiver.await.unwrap_or(Turn(None))
    }
}

impl Turn {
    /// Gives the slot up after `share`, while `work` goes on. So a server that hangs takes no slot from others.
    pub async fn for_at_most<T>(self, share: Duration, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if let Ok(result) = tokio::time::timeout(share, &mut work).await {
            return result;
        }
        drop(self);
        work.await
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Some(turns) = self.0.take() else { return };
        loop {
            let mut slots = turns.0.lock();
            let Some(next) = slots.waiting.pop() else { return slots.free += 1 };
            drop(slots);
            match next.send(Self(Some(turns.clone()))) {
                Ok(()) => return,
                // It has stopped waiting.
                Err(mut unused) => drop(unused.0.take()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[test]
    fn a_lone_update_passes_a_fleet_and_no_rank_starves() {
        let mut queue = FairQueue::default();
        queue.push(Rank::LAST, 'z');
        "abc".chars().for_each(|name| _ = queue.push(Rank::of_news(40, Timestamp::UNIX_EPOCH), name));
        queue.push(Rank::of_news(60, Timestamp::MAX), 'n');
        let ticket = queue.push(Rank::LAST, 'l');
        queue.promote(ticket, Rank::of_news(1, Timestamp::UNIX_EPOCH));
        assert_eq!(std::iter::from_fn(|| queue.pop()).collect::<String>(), "lznabc");
    }

    #[tokio::test(start_paused = true)]
    async fn a_slot_outlasts_neither_its_share_nor_a_waiter_that_has_left() {
        let (turns, start, second) = (Turns::new(1), Instant::now(), Duration::from_secs(1));
        let hanging = turns.take(Rank::LAST).await.for_at_most(second, sleep(second * 60));
        assert!(turns.take(Rank::LAST).now_or_never().is_none());
        let (_, waited) = tokio::join!(hanging, turns.take(Rank::LAST).map(|_| start.elapsed()));
        assert_eq!((waited, turns.0.lock().free), (second, 1));
    }
}
