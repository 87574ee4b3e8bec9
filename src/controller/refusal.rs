//! A patch that the API server has refused, and when it is sent again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use jiff::Timestamp;

use crate::api::ImageUpdatePolicy;
use crate::plan::PatchOutcome;

const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// 2 s, 4 s, 8 s and so on.
const WAITS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(2))
    .with_max_delay(LONGEST_WAIT)
    .without_max_times();

pub struct RefusedPatch {
    pub outcome: PatchOutcome,
    waits: ExponentialBackoff,
    /// The policy's generation and retry annotation then. A change of either ends the wait.
    generation: Option<i64>,
    retry: Option<String>,
}

impl RefusedPatch {
    /// The next patch waits twice as long as after the `earlier` refusal.
    pub fn new(
        earlier: Option<Box<Self>>,
        policy: &ImageUpdatePolicy,
        message: String,
        now: Timestamp,
    ) -> Box<Self> {
        let mut waits = earlier.map_or_else(|| WAITS.build(), |refused| refused.waits);
        let outcome = PatchOutcome::Refused { message, retry_at: now + waits.next().unwrap_or(LONGEST_WAIT) };
        Box::new(Self {
            outcome,
            waits,
            generation: policy.metadata.generation,
            retry: policy.retry().cloned(),
        })
    }

    pub fn is_for(&self, policy: &ImageUpdatePolicy) -> bool {
        self.generation == policy.metadata.generation && self.retry.as_ref() == policy.retry()
    }
}
