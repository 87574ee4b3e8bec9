//! One run: it takes landfall's possible steps in a random order, between the incidents.

use std::cell::RefCell;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use super::environment::{Kill, SimulatedEnvironment, Surroundings};
use super::operator::Operator;
use super::oracle::Oracle;
use super::oracle::promise::Promise;
use super::scenario::{PolicyId, tag};
use super::world::argocd::SyncResult;
use super::world::{Outage, World};
use crate::controller::requeue::Requeue;

const STEP_TIME: Duration = Duration::from_millis(20);
/// More steps than this, with no incident between, are a loop.
const MOST_STEPS: usize = 1000;
/// Long enough for a slow render, and for the refreshes that follow a commit.
const SETTLING_TIME: Duration = Duration::from_secs(100);
/// While the API server refuses, landfall tries again without end. This is long enough to see it do so.
const RETRYING_TIME: Duration = Duration::from_secs(7);

#[derive(Clone, Copy)]
enum Step {
    WatchApplications,
    WatchPolicies,
    Reconcile(PolicyId),
    Scan,
    Fetch,
    Push,
    AskForge,
    EndRenders,
}

pub struct Run {
    runtime: Runtime,
    pub world: World,
    pub oracle: Oracle,
    pub operator: Operator,
    pub kill: Option<Kill>,
    /// The minor version of the last release.
    pub releases: u32,
    /// Whether the clock has been set since all policies last ran, so that their timers are off.
    pub was_clock_set: bool,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let mut world = World::new(seed);
        Self {
            runtime: Builder::new_current_thread().enable_time().start_paused(true).build().unwrap(),
            operator: Operator::start(&mut world.api),
            oracle: Oracle::default(),
            world,
            kill: None,
            releases: 0,
            was_clock_set: false,
        }
    }

    pub fn play(&mut self) {
        self.let_incidents_happen();
        self.become_quiet();
    }

    pub fn tell(&mut self, what: impl std::fmt::Display) {
        if self.oracle.breach.is_none() {
            self.world.tell(what);
        }
    }

    pub fn restart(&mut self) {
        self.tell("landfall restarts");
        self.kill = None;
        self.operator = Operator::start(&mut self.world.api);
    }

    /// Takes a few steps, which may leave landfall in the middle of anything.
    pub fn work_a_little(&mut self) {
        for _ in 0..self.world.random.u8(..12) {
            self.step();
        }
    }

    /// Works until only a timer or a render is left to wait for.
    pub fn work_until_idle(&mut self) {
        let is_idle = (0..MOST_STEPS).any(|_| !self.step());
        self.oracle.require(is_idle, Promise::ComesToRest, || "it works without end".into());
    }

    /// Works until nothing is left to do in the near future.
    pub fn settle(&mut self) {
        self.work_until(
            self.world.elapsed + if self.is_refused() { RETRYING_TIME } else { SETTLING_TIME },
            true,
        );
        if self.world.outages.is_empty() && !self.was_clock_set {
            self.oracle.judge_open_requests(&self.world);
        }
    }

    /// Lets this much time pass, in which landfall does all that falls due.
    pub fn work_for(&mut self, time: Duration) {
        let end = self.world.elapsed + time;
        if self.is_refused() {
            self.work_until_idle();
        } else {
            self.work_until(end, false);
        }
        self.world.pass(end.saturating_sub(self.world.elapsed));
        self.oracle.observe(&self.world);
    }

    fn is_refused(&self) -> bool {
        self.world.is_down(Outage::ApiServer) || self.world.is_down(Outage::Admission)
    }

    /// Returns once nothing is due before the deadline.
    fn work_until(&mut self, deadline: Duration, awaits_renders: bool) {
        for _ in 0..MOST_STEPS {
            self.work_until_idle();
            let timer = self.next_timer().filter(|timer| *timer <= deadline);
            let render =
                self.operator.workers.renderer.next_end().filter(|end| awaits_renders || *end <= deadline);
            match timer.into_iter().chain(render).min().filter(|_| self.oracle.breach.is_none()) {
                Some(next) => self.world.pass(next.saturating_sub(self.world.elapsed)),
                None => return,
            }
        }
        self.oracle.require(false, Promise::ComesToRest, || "it renders or wakes without end".into());
    }

    pub fn next_timer(&self) -> Option<Duration> {
        self.operator.timers.values().min().copied()
    }

    /// Returns whether Argo CD had anything to do, for any Application.
    pub fn step_argocd(&mut self, result: SyncResult) -> bool {
        self.oracle.observe(&self.world);
        let mut has_moved = false;
        for application in 0..self.world.argocd.len() {
            has_moved |= self.oracle.breach.is_none() && self.world.step_argocd(application, result);
        }
        self.oracle.observe(&self.world);
        has_moved
    }

    /// Returns `false` if there is no step to take now, or a promise has been broken.
    fn step(&mut self) -> bool {
        let steps = self.possible_steps();
        let Some(step) = self.world.random.choice(steps).filter(|_| self.oracle.breach.is_none()) else {
            return false;
        };
        self.world.pass(STEP_TIME);
        self.oracle.observe(&self.world);
        let Self { world, operator, .. } = self;
        let workers = &mut operator.workers;
        match step {
            Step::WatchApplications => {
                let (index, application) = world.api.application_events.pop_front().unwrap();
                operator.watch_application(index, application);
            }
            Step::WatchPolicies => {
                let (id, policy) = world.api.policy_events.pop_front().unwrap();
                operator.watch_policy(id, policy);
            }
            Step::Reconcile(policy) => self.reconcile(policy),
            Step::Scan => operator.queue.extend(workers.scanner.step(world)),
            Step::Fetch => operator.queue.extend(workers.git.fetch(world)),
            Step::Push => self.push(),
            Step::AskForge => {
                operator.queue.extend(workers.pull_requests.step(world));
                // The real task, too, has the repository fetched before it tells of a merge.
                operator.queue.extend(workers.git.fetch(world));
            }
            Step::EndRenders => operator.queue.extend(workers.renderer.step(world)),
        }
        true
    }

    fn possible_steps(&mut self) -> Vec<Step> {
        let Self { world, operator: Operator { timers, queue, workers, .. }, .. } = self;
        queue.extend(timers.extract_if(.., |_, timer| *timer <= world.elapsed).map(|(policy, _)| policy));
        let can_watch = |watch| !world.is_down(Outage::ApiServer) && !world.is_down(watch);
        let steps = [
            (
                Step::WatchApplications,
                can_watch(Outage::ApplicationWatch) && !world.api.application_events.is_empty(),
            ),
            (Step::WatchPolicies, can_watch(Outage::PolicyWatch) && !world.api.policy_events.is_empty()),
            (Step::Scan, workers.scanner.has_work()),
            (Step::Fetch, workers.git.is_fetch_due),
            (Step::Push, workers.git.can_push(world)),
            (Step::AskForge, workers.pull_requests.has_work()),
            (Step::EndRenders, workers.renderer.next_end().is_some_and(|end| end <= world.elapsed)),
        ];
        let mut steps: Vec<Step> = steps.into_iter().filter(|step| step.1).map(|step| step.0).collect();
        // Reconciles cost nearly all of the test's time, so they mostly wait until the others have had their turn.
        if steps.is_empty() || world.one_in(3) {
            steps.extend(queue.iter().copied().map(Step::Reconcile));
        }
        steps
    }

    fn reconcile(&mut self, policy: PolicyId) {
        let Operator { reconciler, watched, workers, queue, outdated, timers, .. } = &mut self.operator;
        queue.remove(&policy);
        let environment = SimulatedEnvironment(RefCell::new(Surroundings {
            policy,
            world: &mut self.world,
            oracle: &mut self.oracle,
            workers,
            watched,
            kill: self.kill,
            is_killed: false,
            patched: None,
            has_gathered: false,
            has_applied: false,
        }));
        let requeue = self.runtime.block_on(reconciler.reconcile(&environment, &policy.key()));
        let Surroundings { is_killed, has_applied, .. } = environment.0.into_inner();
        if has_applied {
            outdated.remove(&policy);
        } else {
            outdated.insert(policy);
        }
        match requeue {
            Requeue::After(wait) => timers.insert(policy, self.world.elapsed + wait),
            Requeue::Behind | Requeue::PutOff(..) => {
                queue.insert(policy);
                timers.remove(&policy)
            }
            Requeue::OnChange | Requeue::Never => timers.remove(&policy),
        };
        if is_killed {
            self.restart();
        }
    }

    fn push(&mut self) {
        let Operator { workers, watched, queue, outdated, .. } = &mut self.operator;
        let behind = &*queue | &*outdated;
        if self.kill != Some(Kill::BeforeNextWrite) {
            queue.extend(workers.git.fetch(&self.world));
            for pushed in workers.git.push(&mut self.world) {
                let tags = pushed.after.each_ref().map(|version| tag(version));
                self.world.tell(format!("  {} PUSHES {tags:?}", pushed.policy.name()));
                if pushed.is_on_base && !behind.contains(&pushed.policy) {
                    self.oracle.judge_push(&self.world, &watched.policies, &pushed);
                }
                self.oracle.note_write(pushed.policy, &pushed.before, &pushed.after);
            }
            queue.extend(workers.git.fetch(&self.world));
        }
        if self.kill.is_some() {
            self.restart();
        }
    }
}
