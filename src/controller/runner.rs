//! Runs the reconciles of the policies that are woken, on `kube`'s `Controller`: as `admission` lets them in, each once
//! however often it was woken, and never beside itself.
//!
//! The cache has the policies, compressed. The `Controller`'s store has only a stub with each one's name.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::channel::oneshot;
use futures::{FutureExt, Stream, StreamExt, stream};
use kube::core::{ObjectMeta, PartialObjectMeta, PartialObjectMetaExt};
use kube::runtime::controller::{Action, Config, Controller};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;

use super::admission::Admission;
use super::requeue::Requeue;
use crate::api::{ImageUpdatePolicy, PolicyRef};
use crate::runtime::Rank;
use crate::telemetry::Backlog;

/// How long a reconcile may keep its slot.
const SHARE: Duration = Duration::from_secs(1);
/// With those that have given up their slots, as all do while the API server hangs.
const MOST_AT_ONCE: u16 = 512;
/// How long a shutdown waits for the reconciles under way. To cut one off loses nothing.
const GRACE: Duration = Duration::from_secs(5);
const AFTER_PANIC: Duration = Duration::from_secs(60);

type Stub = PartialObjectMeta<ImageUpdatePolicy>;

/// The `Controller` would pass a panic on, and so end with it.
#[derive(Debug, thiserror::Error)]
#[error("the reconcile has panicked")]
struct Panicked;

pub async fn run<F>(
    woken: impl Stream<Item = PolicyRef>,
    rank: impl Fn(&PolicyRef) -> Rank + Send + Sync + 'static,
    reconcile: impl Fn(PolicyRef) -> F,
    shutdown: impl Future<Output = ()>,
) where
    F: Future<Output = Requeue> + Send + 'static,
{
    let (runner, triggers) = Runner::new(rank);
    run_with(runner, triggers, woken, reconcile, shutdown).await;
}

async fn run_with<F>(
    runner: Arc<Runner>,
    triggers: UnboundedReceiver<ObjectRef<Stub>>,
    woken: impl Stream<Item = PolicyRef>,
    reconcile: impl Fn(PolicyRef) -> F,
    shutdown: impl Future<Output = ()>,
) where
    F: Future<Output = Requeue> + Send + 'static,
{
    let store = runner.state.lock().stubs.as_reader();
    let reconcile_stub = |stub: Arc<Stub>, runner: Arc<Runner>| {
        let mut policy = PolicyRef::new(stub.metadata.name.as_deref().unwrap_or_default());
        policy.namespace.clone_from(&stub.metadata.namespace);
        let has_slot = runner.state.lock().admission.start(&policy);
        let work = has_slot.then(|| Box::pin(reconcile(policy.clone())));
        async move {
            let Some(work) = work else {
                runner.wake(policy);
                return Ok(Action::await_change());
            };
            runner.follow(&policy, work).await
        }
    };
    let after_panic = |stub: Arc<Stub>, error: &Panicked, _| {
        let ObjectMeta { namespace, name: policy, .. } = &stub.metadata;
        tracing::error!(namespace, policy, %error, "will try again");
        Action::requeue(AFTER_PANIC)
    };

    let (stop, stopped) = oneshot::channel::<()>();
    let controller = Controller::for_stream(stream::empty(), store)
        .reconcile_on(triggers)
        .with_config(Config::default().concurrency(MOST_AT_ONCE))
        .graceful_shutdown_on(stopped.map(drop))
        .run(reconcile_stub, after_panic, runner.clone());
    let grace = async {
        shutdown.await;
        drop(stop);
        tokio::time::sleep(GRACE).await;
    };
    // The end of a backlog of renders need not wake any policy.
    let look_again = async {
        loop {
            tokio::time::sleep(SHARE).await;
            runner.change(|_| {});
        }
    };
    tokio::select! {
        biased;
        () = grace => {}
        () = controller.for_each(async |_| {}) => {}
        () = woken.for_each(async |policy| runner.wake(policy)) => {}
        () = look_again => {}
    }
}

struct Runner {
    state: Mutex<RunnerState>,
    rank: Box<dyn Fn(&PolicyRef) -> Rank + Send + Sync>,
    triggers: UnboundedSender<ObjectRef<Stub>>,
}

struct RunnerState {
    admission: Admission,
    /// The `Controller` reconciles only what is in its store. So a policy has a stub from its first admission until a
    /// reconcile has found it gone.
    stubs: Writer<Stub>,
}

impl Runner {
    fn new(
        rank: impl Fn(&PolicyRef) -> Rank + Send + Sync + 'static,
    ) -> (Arc<Self>, UnboundedReceiver<ObjectRef<Stub>>) {
        let (triggers, triggered) = unbounded();
        let mut stubs = Writer::default();
        // The `Controller` waits for the end of a first list.
        stubs.apply_watcher_event(&Event::InitDone);
        let state = RunnerState { admission: Admission::default(), stubs }.into();
        (Arc::new(Self { state, rank: Box::new(rank), triggers }), triggered)
    }

    fn wake(&self, policy: PolicyRef) {
        let rank = (self.rank)(&policy);
        self.change(|state| state.admission.wake(policy, rank));
    }

    /// Triggers each policy that has a slot after the change.
    fn change(&self, change: impl FnOnce(&mut RunnerState)) {
        let state = &mut *self.state.lock();
        change(state);
        while let Some(policy) = state.admission.admit(Backlog::exists) {
            let stub = stub(&policy);
            let reference = ObjectRef::from_obj(&stub);
            state.stubs.apply_watcher_event(&Event::Apply(stub));
            // The `Controller` is gone only when the leader is stopping.
            self.triggers.unbounded_send(reference).ok();
        }
    }

    async fn follow(
        &self,
        policy: &PolicyRef,
        work: impl Future<Output = Requeue> + Unpin,
    ) -> Result<Action, Panicked> {
        let (rank, mut work) = ((self.rank)(policy), AssertUnwindSafe(work).catch_unwind());
        let (next, was_slow) = match tokio::time::timeout(SHARE, &mut work).await {
            Ok(next) => (next, false),
            Err(_) => {
                self.change(|state| state.admission.overrun(policy));
                (work.await, true)
            }
        };
        let is_gone = matches!(next, Ok(Requeue::Never));
        self.change(|state| {
            state.admission.finish(policy, was_slow && !is_gone, rank, next.as_ref().ok().copied());
            if is_gone {
                state.stubs.apply_watcher_event(&Event::Delete(stub(policy)));
            }
        });
        Ok(next.map_err(|_| Panicked)?.timer().map_or_else(Action::await_change, Action::requeue))
    }
}

fn stub(PolicyRef { name, namespace, .. }: &PolicyRef) -> Stub {
    ObjectMeta { name: Some(name.clone()), namespace: namespace.clone(), ..ObjectMeta::default() }
        .into_response_partial()
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep, sleep_until};

    use super::*;
    use crate::controller::admission::SLOTS;

    /// What a run of 200 s leaves.
    struct Run {
        /// The second at which each reconcile has started.
        starts: Vec<(u64, char)>,
        stubs_left: usize,
        ended: u64,
    }

    /// Wakes policies at the given seconds, 2 ms apart within one. A reconcile takes 10 s, and finds its policy
    /// gone if its name is a small letter. But `t` asks for another after 100 s, and `p` panics.
    async fn run_for(wakes: &[(u64, char)]) -> Run {
        let start = Instant::now();
        let woken = stream::iter(wakes.to_vec()).then(move |(second, name)| async move {
            sleep_until(start + Duration::from_secs(second)).await;
            sleep(Duration::from_millis(2)).await;
            PolicyRef::new(&name.to_string()).within("team")
        });
        let starts = Mutex::new(Vec::new());
        let reconcile = |policy: PolicyRef| {
            assert_eq!(policy.namespace.as_deref(), Some("team"));
            let name = policy.name.parse().unwrap();
            starts.lock().push((start.elapsed().as_secs(), name));
            async move {
                sleep(Duration::from_secs(10)).await;
                assert_ne!(name, 'p', "on purpose");
                match name {
                    't' => Requeue::After(Duration::from_secs(100)),
                    'a'..='z' => Requeue::Never,
                    _ => Requeue::After(Duration::from_secs(800)),
                }
            }
        };
        let (runner, triggers) = Runner::new(|_| Rank::default());
        let shutdown = sleep(Duration::from_secs(200));
        run_with(runner.clone(), triggers, woken.chain(stream::pending()), reconcile, shutdown).await;
        let stubs_left = runner.state.lock().stubs.as_reader().len();
        Run { starts: starts.into_inner(), stubs_left, ended: start.elapsed().as_secs() }
    }

    #[tokio::test(start_paused = true)]
    async fn no_wake_is_lost_and_none_runs_twice() {
        let starts = async |wakes| run_for(wakes).await.starts;
        assert_eq!(starts(&[(0, 'a'), (1, 'a'), (2, 'a'), (3, 'b')]).await, [(0, 'a'), (3, 'b'), (10, 'a')]);
        assert_eq!(starts(&[(0, 't'), (50, 't')]).await, [(0, 't'), (50, 't'), (160, 't')]);
        assert_eq!(starts(&[(0, 'p')]).await, [(0, 'p'), (70, 'p'), (140, 'p')]);
    }

    #[tokio::test(start_paused = true)]
    async fn case_102_reconciles_that_hang_hold_no_slot_and_then_wait_among_themselves() {
        let hanging = |second| ('A'..='Z').chain('0'..='9').map(move |name| (second, name));
        let wakes = hanging(0).chain([(3, 'a')]).chain(hanging(20)).chain([(21, 'b')]);
        let Run { starts, .. } = run_for(&wakes.collect::<Vec<_>>()).await;
        assert!(starts.contains(&(3, 'a')) && starts.contains(&(21, 'b')), "{starts:?}");
        let started = |second| starts.iter().filter(|(at, _)| *at == second).count();
        assert_eq!([20, 30, 40].map(started), [SLOTS, SLOTS, 4]);
    }

    #[tokio::test(start_paused = true)]
    async fn nothing_is_kept_of_a_policy_that_is_gone() {
        assert_eq!(run_for(&[(0, 'a'), (0, 't'), (1, 'a')]).await.stubs_left, 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_shutdown_starts_nothing_and_waits_five_seconds_at_most() {
        for (woken_at, ended) in [(0, 200), (193, 203), (199, 205)] {
            let run = run_for(&[(woken_at, 'a'), (woken_at, 'b')]).await;
            assert_eq!((run.starts.len(), run.ended), (2, ended));
        }
        assert_eq!(run_for(&[(193, 'a'), (194, 'a')]).await.starts, [(193, 'a')]);
    }
}
