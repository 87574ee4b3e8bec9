//! What a task has yet to put into its notifier's status. The leaders of all shards write there, so each adds only its
//! own news to what it finds.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::failure::{Failure, FailureReason};
use super::receiver::Delivery;
use crate::api::{NotifierRecord, NotifierStatus, NotifierTest, transition_time};

const READY: &str = "Ready";

#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    /// The Secret can be used, and nothing has been sent with it.
    Configured,
    Delivered,
    Failed(Failure),
}

#[derive(Default, PartialEq)]
pub struct StatusNews {
    pub readiness: Option<Readiness>,
    pub test: Option<NotifierTest>,
    delivery: Option<NotifierRecord>,
    skipped: Option<NotifierRecord>,
    failure: Option<NotifierRecord>,
    dropped: Option<(i64, NotifierRecord)>,
}

fn now() -> Time {
    Time(Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default())
}

fn record(message: String) -> NotifierRecord {
    NotifierRecord { time: now(), message }
}

impl StatusNews {
    pub fn add_delivery(&mut self, delivery: Delivery) {
        match delivery {
            Delivery::Made(what) => {
                (self.readiness, self.delivery) = (Some(Readiness::Delivered), Some(record(what)))
            }
            Delivery::Skipped(why) => self.skipped = Some(record(why)),
        }
    }

    pub fn add_failure(&mut self, failure: Failure) {
        self.failure = Some(record(failure.message.clone()));
        self.readiness = Some(Readiness::Failed(failure));
    }

    pub fn add_drops(&mut self, count: usize, last: String) {
        let before = self.dropped.as_ref().map_or(0, |(count, _)| *count);
        self.dropped = Some((before.saturating_add_unsigned(count as u64), record(last)));
    }

    /// For the notifier of this generation.
    pub fn added_to(&self, before: &NotifierStatus, generation: Option<i64>) -> NotifierStatus {
        let mut status = before.clone();
        let shown =
            before.conditions.iter().find(|it| it.type_ == READY && it.observed_generation == generation);
        let is_of_delivery = |shown: &Condition| {
            shown.status == "True"
                || FailureReason::OF_DELIVERY.iter().any(|reason| format!("{reason:?}") == shown.reason)
        };
        let ready = match &self.readiness {
            // That a Secret can be read says less than the last delivery did, before a restart or in another shard.
            Some(Readiness::Configured) if shown.is_some_and(is_of_delivery) => None,
            Some(Readiness::Configured) => {
                Some(("True", "Configured".into(), "nothing has been sent yet".into()))
            }
            Some(Readiness::Delivered) => {
                Some(("True", "Delivered".into(), "the last message was delivered".into()))
            }
            Some(Readiness::Failed(failure)) => {
                Some(("False", format!("{:?}", failure.reason), failure.message.clone()))
            }
            None => None,
        };
        if let Some((truth, reason, message)) = ready {
            status.observed_generation = generation;
            status.conditions = vec![Condition {
                type_: READY.into(),
                status: truth.into(),
                reason,
                message,
                observed_generation: generation,
                last_transition_time: transition_time(&before.conditions, READY, truth, now()),
            }];
        }
        // A failure that goes on keeps the time at which it began.
        let is_new = |failure: &NotifierRecord| shown.is_none_or(|shown| shown.message != failure.message);
        status.last_failure = self.failure.clone().filter(is_new).or(status.last_failure);
        status.last_delivery = self.delivery.clone().or(status.last_delivery);
        status.last_skipped = self.skipped.clone().or(status.last_skipped);
        status.last_test = self.test.clone().or(status.last_test);
        if let Some((count, last)) = &self.dropped {
            status.dropped = status.dropped.saturating_add(*count);
            status.last_dropped = Some(last.clone());
        }
        status
    }
}
