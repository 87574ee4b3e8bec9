//! What a reconcile tells the queue.

use std::time::Duration;

use crate::telemetry::Backlog;

/// A timer does not follow the clock when that is set. So each policy runs after between half of this and all of it.
const LONGEST_SLEEP: Duration = Duration::from_secs(1800);

/// When a policy must run again, if nothing wakes it before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    After(Duration),
    /// Nothing is due until a fact changes.
    OnChange,
    /// Its patch is made, and others wait for theirs. The status records it after those.
    Behind,
    /// Its status waits for the end of this backlog, and this long at most.
    PutOff(Backlog, Duration),
    /// The policy is gone, or in another shard.
    Never,
}

impl Requeue {
    /// What the policy's timer is set to. `None` for no timer.
    pub fn timer(self) -> Option<Duration> {
        let longest = LONGEST_SLEEP.mul_f64(0.5 + fastrand::f64() / 2.0);
        match self {
            Self::After(wait) | Self::PutOff(_, wait) => Some(wait.min(longest)),
            Self::OnChange => Some(longest),
            Self::Behind | Self::Never => None,
        }
    }
}
