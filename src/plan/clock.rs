//! What depends on time: when to plan again, a rollout's deadline, and when to ask Argo CD to look again.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::api::{Finding, Reason, Refreshes, RolloutClock, State, Write};
use crate::argocd::rollout::Progress;

/// The earliest time at which something changes even if no fact does.
#[derive(Clone, Copy, Default)]
pub struct Wake(Option<Timestamp>);

impl Wake {
    pub fn by(&mut self, time: Option<Timestamp>) {
        self.0 = self.0.into_iter().chain(time).min();
    }

    pub fn at(self) -> Option<Timestamp> {
        self.0
    }
}

/// A time as the API server stores it, so that a status equals itself when it is read back.
pub fn stored(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}

/// Advances the write's rollout clock, which changes only when counting starts or stops. Returns the
/// deadline while time counts.
pub fn deadline(
    write: &mut Write,
    progress: &Progress,
    timeout: SignedDuration,
    now: Timestamp,
) -> Option<Timestamp> {
    if matches!(progress.finding.state, State::Applied | State::Unverified) {
        // Whatever rolls out later is timed from when it is first seen.
        write.rollout = Some(RolloutClock::default());
    }
    if !progress.counts {
        if let Some(clock) = &mut write.rollout
            && let Some(since) = clock.running_since.take()
        {
            clock.spent_seconds += (now.as_second() - since.0.as_second()).max(0);
        }
        // A sync that is seen waiting is timed from when it goes on, not from when it was requested.
        if progress.sync_started.is_some() {
            write.rollout.get_or_insert_default();
        }
        return None;
    }
    let start = progress.sync_started.map_or(now, |started| started.max(write.time.0).min(now));
    let clock =
        write.rollout.get_or_insert(RolloutClock { spent_seconds: 0, running_since: Some(stored(start)) });
    let since = clock.running_since.get_or_insert(stored(now)).0;
    since.checked_add(timeout.saturating_sub(SignedDuration::from_secs(clock.spent_seconds))).ok()
}

pub fn timed_out(waiting: &Finding, timeout: SignedDuration) -> Finding {
    Finding::new(
        Reason::TimedOut,
        format!(
            "not landed within {timeout:#}; look at the Application's Pods, or raise rolloutTimeout. It stands at: {}",
            waiting.message
        ),
    )
}

/// When to ask for the assessment that `progress` lacks. It is asked for once for each sync.
pub fn refresh_at(write: &Write, progress: &Progress) -> Option<Timestamp> {
    let finished =
        progress.refresh_after.filter(|finished| write.refreshed_after != Some(stored(*finished)))?;
    finished.checked_add(SignedDuration::from_secs(1)).ok()
}

/// When to ask Argo CD to fetch a commit that it has not compared. A request that is made during a refresh
/// is lost, so it is repeated, twice at most.
pub fn fetch_at(write: &Write) -> Option<Timestamp> {
    let Some(Refreshes { count, last }) = &write.refreshes else { return Some(Timestamp::MIN) };
    let wait = [5, 30].get(usize::try_from(count - 1).ok()?)?;
    last.0.checked_add(SignedDuration::from_secs(*wait)).ok()
}

pub fn note_fetch(write: &mut Write, now: Timestamp) {
    let count = write.refreshes.as_ref().map_or(0, |refreshes| refreshes.count);
    write.refreshes = Some(Refreshes { count: count + 1, last: stored(now) });
}
