//! When a request to a host may start: within its rate and concurrency limits, and after any `Retry-After`.

use std::collections::HashMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until, timeout};

use super::RegistryError;
use crate::config::Registry;
use crate::runtime::{Rank, Turns};
use crate::telemetry::metrics::Queue;

const REQUESTS_PER_SECOND: NonZeroU32 = NonZeroU32::new(50).unwrap();
const CONCURRENCY: NonZeroU16 = NonZeroU16::new(16).unwrap();
/// A `Retry-After` up to this long is waited out. During a longer one, requests fail at once, so that the
/// status reports it.
pub const MAX_WAIT: Duration = Duration::from_secs(5);
/// A mistaken `Retry-After` must not stop updates for days.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// A hash of a login. Registries limit each account separately, so a `Retry-After` pauses only the login that
/// got it.
pub type AccountId = u64;
pub const ANONYMOUS: AccountId = 0;

tokio::task_local! {
    /// For the scan that a webhook asked for: how many images it serves. Its requests go before those of routine
    /// scans, and do not wait for all the scans of a fleet.
    pub static HINTED: Option<usize>;
}

pub struct Throttle {
    /// Requests of routine scans queue here first, so that one for a webhook has at most one of them before
    /// it.
    routine_queue: tokio::sync::Mutex<()>,
    /// One permit for each request that may be under way.
    slots: Semaphore,
    /// Held by the request that is the next to get a slot and to pass the rate limit.
    next: Turns,
    rate: DefaultDirectRateLimiter,
    /// When each account's pause ends, and the error to report until then.
    pauses: Mutex<HashMap<AccountId, (Instant, RegistryError)>>,
    last_answer: Mutex<Option<Instant>>,
    /// Signalled when a request times out and the host has answered no other in that time.
    hung: Notify,
}

impl Throttle {
    pub fn new(registry: &Registry) -> Self {
        Self {
            routine_queue: tokio::sync::Mutex::default(),
            slots: Semaphore::new(registry.concurrency.unwrap_or(CONCURRENCY).get().into()),
            next: Turns::new(1),
            rate: RateLimiter::direct(quota(registry.requests_per_second.unwrap_or(REQUESTS_PER_SECOND))),
            pauses: Mutex::default(),
            last_answer: Mutex::default(),
            hung: Notify::new(),
        }
    }

    /// Runs `request` when the limits allow. `Ok(None)` if it outlasts `limit`, or if the host is found to
    /// hang while it waits: then all its repositories report that at the first time-out, and not one after
    /// another.
    pub async fn run<T>(
        &self,
        account: AccountId,
        limit: Duration,
        request: impl Future<Output = T>,
    ) -> Result<Option<T>, RegistryError> {
        let waiting = Queue::Registry.enter();
        let _slot = tokio::select! {
            biased;
            () = self.hung.notified() => return Ok(None),
            slot = self.acquire(account) => slot?,
        };
        drop(waiting);
        let started = Instant::now();
        let outcome = timeout(limit, request).await.ok();
        let mut last_answer = self.last_answer.lock();
        match outcome {
            Some(_) => *last_answer = Some(Instant::now()),
            None if last_answer.is_none_or(|last| last <= started) => self.hung.notify_waiters(),
            None => {}
        }
        Ok(outcome)
    }

    async fn acquire(&self, account: AccountId) -> Result<Option<SemaphorePermit<'_>>, RegistryError> {
        loop {
            match self.pause_of(account) {
                Some((end, error)) if end > Instant::now() + MAX_WAIT => return Err(error),
                Some((end, _)) => sleep_until(end).await,
                None => {}
            }
            let crowd = HINTED.try_get().unwrap_or_default();
            let _head_of_queue = if crowd.is_some() { None } else { Some(self.routine_queue.lock().await) };
            let _turn = self.next.take(crowd.map_or(Rank::LAST, Rank::of_crowd)).await;
            let slot = self.slots.acquire().await.ok();
            self.rate.until_ready().await;
            if self.pause_of(account).is_none() {
                return Ok(slot);
            }
        }
    }

    pub fn pause(&self, account: AccountId, length: Duration, error: RegistryError) {
        let mut pauses = self.pauses.lock();
        let now = Instant::now();
        pauses.retain(|_, (end, _)| *end > now);
        let end = now + length.min(LONGEST_PAUSE);
        if pauses.get(&account).is_none_or(|(known, _)| *known < end) {
            pauses.insert(account, (end, error));
        }
    }

    pub fn pause_of(&self, account: AccountId) -> Option<(Instant, RegistryError)> {
        self.pauses.lock().get(&account).filter(|(end, _)| *end > Instant::now()).cloned()
    }
}

/// A fifth of `rate` may go in a burst, so that a short scan does not wait. The burst included, no second has
/// more than `rate` requests.
fn quota(rate: NonZeroU32) -> Quota {
    let burst = NonZeroU32::new(rate.get() / 5).unwrap_or(NonZeroU32::MIN);
    Quota::per_second(NonZeroU32::MIN.saturating_add(rate.get() - burst.get())).allow_burst(burst)
}

#[cfg(test)]
mod tests {
    use governor::clock::FakeRelativeClock;

    use super::*;

    /// In which order requests are sent that come at once, with this value of `HINTED` each.
    async fn order(hinted: &[Option<usize>]) -> Vec<usize> {
        let host = Registry::plain(crate::image::HostPattern::lenient("a"));
        let throttle = Throttle::new(&Registry { concurrency: Some(NonZeroU16::MIN), ..host });
        let order = Mutex::new(Vec::new());
        let send = |(number, crowd): (usize, &Option<usize>)| {
            let (throttle, order) = (&throttle, &order);
            HINTED.scope(*crowd, async move {
                throttle.run(0, MAX_WAIT, tokio::task::yield_now()).await.unwrap();
                order.lock().push(number);
            })
        };
        futures::future::join_all(hinted.iter().enumerate().map(send)).await;
        order.into_inner()
    }

    #[tokio::test]
    async fn a_hinted_request_goes_before_routine_ones_and_before_those_of_a_fleet() {
        assert_eq!(order(&[None, None, None, None, None, Some(40)]).await, [0, 1, 5, 2, 3, 4]);
        let beside_a_fleet = order(&[vec![Some(40); 7], vec![Some(1)]].concat()).await;
        assert!(beside_a_fleet[..4].contains(&7), "{beside_a_fleet:?}");
    }

    #[test]
    fn the_busiest_second_holds_the_rate_and_no_more() {
        for rate in [1, 2, 5, 9, 50, 200] {
            let clock = FakeRelativeClock::default();
            let limiter = RateLimiter::direct_with_clock(quota(rate.try_into().unwrap()), clock.clone());
            clock.advance(Duration::from_secs(10));
            let mut sent = 0;
            for _ in 0..999 {
                sent += std::iter::repeat_with(|| limiter.check()).take_while(Result::is_ok).count();
                clock.advance(Duration::from_millis(1));
            }
            assert_eq!(sent, rate as usize);
        }
    }
}
