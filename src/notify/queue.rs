//! What the policies owe to one notifier. It mirrors their outboxes, which bound it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::message::Message;
use crate::api::{ImageUpdateNotifier, PolicyRef};
use crate::runtime::Backoff;

/// For a message that the receiver has refused, while it may take others.
const SET_ASIDE: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_secs(300) };

/// A message's time, and then the order in which it was queued.
pub type Position = (Timestamp, u64);

#[derive(Default)]
pub struct Queue {
    content: Mutex<Content>,
    changed: Notify,
}

#[derive(Default)]
struct Content {
    notifier: Option<Arc<ImageUpdateNotifier>>,
    waiting: BTreeMap<Position, Waiting>,
    /// The ids in each policy's outbox. One that is not in `waiting` has been delivered.
    owed: HashMap<PolicyRef, Vec<(String, Position)>>,
    queued: u64,
    /// How many were dropped since the task last asked, and the last of them.
    dropped: Option<(usize, String)>,
}

struct Waiting {
    policy: PolicyRef,
    message: Arc<Message>,
    since: Instant,
    refusals: u32,
    not_before: Instant,
}

impl Queue {
    pub fn notifier(&self) -> Option<Arc<ImageUpdateNotifier>> {
        self.content.lock().notifier.clone()
    }

    pub fn set_notifier(&self, notifier: Arc<ImageUpdateNotifier>) {
        self.content.lock().notifier = Some(notifier);
        self.changed.notify_one();
    }

    /// For the task. Returns once anything may have changed since this last returned.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Replaces all that the policy owes. While it `is_held`, no message is added.
    pub fn replace<'a>(
        &self,
        policy: &PolicyRef,
        messages: impl Iterator<Item = &'a Arc<Message>>,
        is_held: bool,
    ) {
        let content = &mut *self.content.lock();
        let mut before = content.owed.remove(policy).unwrap_or_default();
        let mut owed = Vec::new();
        for message in messages {
            if let Some(known) = before.extract_if(.., |(id, _)| *id == message.notice.id).next() {
                content.waiting.entry(known.1).and_modify(|waiting| waiting.message = message.clone());
                owed.push(known);
            } else if !is_held {
                content.queued += 1;
                let (position, now) = ((message.notice.time.0, content.queued), Instant::now());
                let (policy, message) = (policy.clone(), message.clone());
                owed.push((message.notice.id.clone(), position));
                content
                    .waiting
                    .insert(position, Waiting { policy, message, since: now, refusals: 0, not_before: now });
                self.changed.notify_one();
            }
        }
        before.iter().for_each(|(_, position)| drop(content.waiting.remove(position)));
        content.owed.extend((!owed.is_empty()).then(|| (policy.clone(), owed)));
    }

    /// The ids of those that are still in the policy's outbox.
    pub fn delivered(&self, policy: &PolicyRef) -> Vec<String> {
        let content = self.content.lock();
        let owed = content.owed.get(policy).into_iter().flatten();
        owed.filter(|(_, position)| !content.waiting.contains_key(position))
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// How many wait, and since when the first does.
    pub fn backlog(&self) -> Option<(usize, Instant)> {
        let waiting = &self.content.lock().waiting;
        Some((waiting.len(), waiting.first_key_value()?.1.since))
    }

    /// The oldest that are not set aside. The error is when the next is due, if any waits.
    pub fn oldest(&self, most: usize) -> Result<Vec<(Position, Arc<Message>)>, Option<Instant>> {
        let (waiting, now) = (&self.content.lock().waiting, Instant::now());
        let due = waiting.iter().filter(|(_, waiting)| waiting.not_before <= now).take(most);
        let due: Vec<_> = due.map(|(position, waiting)| (*position, waiting.message.clone())).collect();
        if due.is_empty() { Err(waiting.values().map(|waiting| waiting.not_before).min()) } else { Ok(due) }
    }

    /// Returns the policies that must hear of it.
    pub fn record_delivery(&self, positions: &[Position]) -> Vec<PolicyRef> {
        let waiting = &mut self.content.lock().waiting;
        positions.iter().filter_map(|position| Some(waiting.remove(position)?.policy)).collect()
    }

    /// Lets later messages go first for a while.
    pub fn set_aside(&self, position: Position) {
        if let Some(waiting) = self.content.lock().waiting.get_mut(&position) {
            waiting.refusals += 1;
            waiting.not_before = Instant::now() + SET_ASIDE.after(waiting.refusals);
        }
    }

    /// For when the notifier or its Secret has changed.
    pub fn forget_refusals(&self) {
        for waiting in self.content.lock().waiting.values_mut() {
            (waiting.refusals, waiting.not_before) = (0, waiting.since);
        }
    }

    pub fn record_drop(&self, what: String) {
        let dropped = &mut self.content.lock().dropped;
        *dropped = Some((dropped.as_ref().map_or(0, |(count, _)| *count) + 1, what));
        self.changed.notify_one();
    }

    pub fn take_drops(&self) -> Option<(usize, String)> {
        self.content.lock().dropped.take()
    }
}
