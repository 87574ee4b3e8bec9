//! Which of the woken policies may reconcile now. kube's `Controller` would take them in order of arrival, and let each
//! keep its slot for as long as the API server takes.
//!
//! A reconcile gives its slot up after its share of time. That policy's next one then waits among the slow.

use std::collections::{HashMap, HashSet};

use crate::api::PolicyRef;
use crate::runtime::{FairQueue, Rank};
use crate::telemetry::metrics::{Queue, QueuedItem};

/// For each lane. Reconciles wait only for the API server, so this bounds the load on it.
pub const SLOTS: usize = 16;

#[derive(Clone, Copy)]
enum Lane {
    Quick,
    Slow,
}

enum Stage {
    Waiting {
        lane: Lane,
        ticket: u64,
        /// A wake moves it forward only with a better rank than this.
        known: Rank,
        _queued: QueuedItem,
    },
    Admitted(Lane),
    /// `slot` is `None` once it has been given up. `again` is set if it has been woken meanwhile.
    Running {
        slot: Option<Lane>,
        again: Option<Rank>,
    },
}

#[derive(Default)]
pub struct Admission {
    stages: HashMap<Box<PolicyRef>, Stage>,
    slow: HashSet<PolicyRef>,
    /// For each lane: those that wait, and how many slots are taken.
    lanes: [(FairQueue<Box<PolicyRef>>, usize); 2],
}

impl Admission {
    /// However often it is woken before its reconcile starts, it runs once.
    pub fn wake(&mut self, policy: PolicyRef, rank: Rank) {
        match self.stages.get_mut(&policy) {
            Some(Stage::Waiting { lane, ticket, known, .. }) if rank < *known => {
                self.lanes[*lane as usize].0.promote(*ticket, rank);
            }
            Some(Stage::Waiting { .. } | Stage::Admitted(_)) => {}
            Some(Stage::Running { again, .. }) => *again = Some(again.map_or(rank, |known| known.min(rank))),
            None => self.enqueue(policy, rank, rank),
        }
    }

    fn enqueue(&mut self, policy: PolicyRef, rank: Rank, known: Rank) {
        let lane = if self.slow.contains(&policy) { Lane::Slow } else { Lane::Quick };
        let ticket = self.lanes[lane as usize].0.push(rank, policy.clone().into());
        let _queued = Queue::Reconcile.enter();
        self.stages.insert(policy.into(), Stage::Waiting { lane, ticket, known, _queued });
    }

    /// The next policy that has got a slot.
    pub fn admit(&mut self) -> Option<PolicyRef> {
        [Lane::Quick, Lane::Slow].into_iter().find_map(|lane| {
            let (waiting, taken) = &mut self.lanes[lane as usize];
            let policy = (*taken < SLOTS).then(|| waiting.pop())??;
            *taken += 1;
            self.stages.insert(policy.clone(), Stage::Admitted(lane));
            Some(*policy)
        })
    }

    /// Returns `false` if it has no slot, as when its timer has run out.
    pub fn start(&mut self, policy: &PolicyRef) -> bool {
        let Some(stage) = self.stages.get_mut(policy) else { return false };
        let Stage::Admitted(lane) = *stage else { return false };
        *stage = Stage::Running { slot: Some(lane), again: None };
        true
    }

    /// Its reconcile has had its share of time. A slow one keeps its slot.
    pub fn overrun(&mut self, policy: &PolicyRef) {
        if let Some(Stage::Running { slot: slot @ Some(Lane::Quick), .. }) = self.stages.get_mut(policy) {
            *slot = None;
            self.lanes[Lane::Quick as usize].1 -= 1;
        }
    }

    /// With `behind`, it has acted on the news of that rank, and runs again after all that wait. The echo of its own
    /// write does not move it forward.
    pub fn finish(&mut self, policy: &PolicyRef, was_slow: bool, behind: Option<Rank>) {
        _ = if was_slow { self.slow.insert(policy.clone()) } else { self.slow.remove(policy) };
        let Some(Stage::Running { slot, again }) = self.stages.remove(policy) else { return };
        slot.into_iter().for_each(|lane| self.lanes[lane as usize].1 -= 1);
        behind.into_iter().for_each(|known| self.enqueue(policy.clone(), Rank::LAST, known));
        again.into_iter().for_each(|rank| self.wake(policy.clone(), rank));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_follows_the_patches_of_others_unless_there_is_news() {
        let fleet = Rank::of_crowd(1000);
        for (woken_with, is_last) in [(fleet, true), (Rank::of_crowd(1), false)] {
            let (mut admission, first) = (Admission::default(), PolicyRef::new("first"));
            let later = Rank::of_crowd(4000);
            admission.wake(first.clone(), fleet);
            admission.admit();
            admission.start(&first);
            (1..SLOTS).for_each(|other| admission.wake(PolicyRef::new(&other.to_string()), later));
            admission.finish(&first, false, Some(fleet));
            admission.wake(first.clone(), woken_with);
            assert_eq!(std::iter::from_fn(|| admission.admit()).last() == Some(first), is_last);
        }
    }
}
