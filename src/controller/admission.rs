//! Which of the woken policies may reconcile now. kube's `Controller` would take them in order of arrival, and let each
//! keep its slot for as long as the API server takes.
//!
//! A reconcile gives its slot up after its share of time. That policy's next one then waits among the slow.

use std::collections::{HashMap, HashSet};

use super::requeue::Requeue;
use crate::api::PolicyRef;
use crate::runtime::{FairQueue, Rank};
use crate::telemetry::Backlog;
use crate::telemetry::metrics::{Queue, QueuedItem};

/// Reconciles wait only for the API server, so this bounds the load on it.
pub const SLOTS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Quick,
    Slow,
    PutOff,
}

impl Lane {
    /// Statuses that were put off leave most of the API server to the next update.
    fn slots(self) -> usize {
        if self == Self::PutOff { 2 } else { SLOTS }
    }
}

enum Stage {
    Waiting {
        lane: Lane,
        ticket: u64,
        /// A wake moves it forward only with a better rank than this.
        known: Rank,
        _queued: QueuedItem,
    },
    PutOff {
        backlog: Backlog,
        ticket: u64,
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
    /// How many slots each lane has taken.
    taken: [usize; 3],
    /// For the quick lane and the slow one.
    waiting: [FairQueue<Box<PolicyRef>>; 2],
    /// By the backlog that they wait for.
    put_off: [FairQueue<Box<PolicyRef>>; 2],
}

impl Admission {
    /// However often it is woken before its reconcile starts, it runs once.
    pub fn wake(&mut self, policy: PolicyRef, rank: Rank) {
        match self.stages.get_mut(&policy) {
            Some(Stage::Waiting { lane, ticket, known, .. }) if rank < *known => {
                self.waiting[*lane as usize].promote(*ticket, rank);
            }
            Some(Stage::Waiting { .. } | Stage::Admitted(_)) => {}
            Some(Stage::Running { again, .. }) => *again = Some(again.map_or(rank, |known| known.min(rank))),
            Some(Stage::PutOff { backlog, ticket, .. }) => {
                self.put_off[*backlog as usize].remove(*ticket);
                self.enqueue(policy, rank, rank);
            }
            None => self.enqueue(policy, rank, rank),
        }
    }

    fn enqueue(&mut self, policy: PolicyRef, rank: Rank, known: Rank) {
        let lane = if self.slow.contains(&policy) { Lane::Slow } else { Lane::Quick };
        let ticket = self.waiting[lane as usize].push(rank, policy.clone().into());
        let _queued = Queue::Reconcile.enter();
        self.stages.insert(policy.into(), Stage::Waiting { lane, ticket, known, _queued });
    }

    /// The next policy that has got a slot.
    pub fn admit(&mut self, exists: impl Fn(Backlog) -> bool) -> Option<PolicyRef> {
        let lanes = [Lane::Quick, Lane::Slow, Lane::PutOff].into_iter();
        let (lane, policy) =
            lanes.filter(|lane| self.taken[*lane as usize] < lane.slots()).find_map(|lane| {
                let mut over = Backlog::ALL.into_iter().filter(|backlog| !exists(*backlog));
                let next = match lane {
                    Lane::PutOff => over.find_map(|backlog| self.put_off[backlog as usize].pop()),
                    Lane::Quick | Lane::Slow => self.waiting[lane as usize].pop(),
                };
                Some((lane, next?))
            })?;
        self.taken[lane as usize] += 1;
        self.stages.insert(policy.clone(), Stage::Admitted(lane));
        Some(*policy)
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
        if let Some(Stage::Running { slot, .. }) = self.stages.get_mut(policy)
            && let Some(lane) = slot.take_if(|lane| *lane != Lane::Slow)
        {
            self.taken[lane as usize] -= 1;
        }
    }

    /// It has acted on news of this `rank`. If it goes behind the others, the echo of its own write does not move it forward.
    pub fn finish(&mut self, policy: &PolicyRef, was_slow: bool, rank: Rank, next: Option<Requeue>) {
        _ = if was_slow { self.slow.insert(policy.clone()) } else { self.slow.remove(policy) };
        let Some(Stage::Running { slot, again }) = self.stages.remove(policy) else { return };
        slot.into_iter().for_each(|lane| self.taken[lane as usize] -= 1);
        match next {
            Some(Requeue::Behind) => self.enqueue(policy.clone(), Rank::LAST, rank),
            Some(Requeue::PutOff(backlog, _)) => {
                let ticket = self.put_off[backlog as usize].push(rank, policy.clone().into());
                self.stages.insert(
                    policy.clone().into(),
                    Stage::PutOff { backlog, ticket, _queued: Queue::Status.enter() },
                );
            }
            _ => {}
        }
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
            admission.admit(|_| false);
            admission.start(&first);
            (1..SLOTS).for_each(|other| admission.wake(PolicyRef::new(&other.to_string()), later));
            admission.finish(&first, false, fleet, Some(Requeue::Behind));
            admission.wake(first.clone(), woken_with);
            assert_eq!(std::iter::from_fn(|| admission.admit(|_| false)).last() == Some(first), is_last);
        }
    }

    #[test]
    fn a_status_that_is_put_off_waits_for_the_end_of_the_backlog_or_for_a_wake_and_runs_once() {
        for is_woken in [false, true] {
            let (mut admission, policy) = (Admission::default(), PolicyRef::new("shop"));
            admission.wake(policy.clone(), Rank::default());
            admission.admit(|_| true);
            admission.start(&policy);
            admission.finish(
                &policy,
                false,
                Rank::default(),
                Some(Requeue::PutOff(Backlog::Reconciles, Default::default())),
            );
            if is_woken {
                admission.wake(policy, Rank::default());
            }
            let admitted = [true, false, false].map(|has_backlog| admission.admit(|_| has_backlog).is_some());
            assert_eq!(admitted, [is_woken, !is_woken, false]);
        }
    }
}
