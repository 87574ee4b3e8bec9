//! One run of a chain. Between incidents, the processes and Argo CD take their steps in a random order.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use tokio::runtime::{Builder, Runtime};

use super::process::Process;
use super::world::{NAMES, Settings, World};

/// More steps than this are a loop.
const MOST_STEPS: usize = 2000;

pub struct Run {
    runtime: Runtime,
    pub world: World,
    /// For each environment. `None` while its landfall is down.
    pub processes: Vec<Option<Process>>,
    /// The minor version of the last release.
    pub releases: u32,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        Self::adjusted(seed, |_| {})
    }

    pub fn adjusted(seed: u64, adjust: impl FnOnce(&mut Settings)) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut settings = Settings::draw(&mut random);
        adjust(&mut settings);
        let mut world = World::new(settings, random);
        world.changes.clear();
        let processes = (0..NAMES.len()).map(|stage| Some(Process::start(stage, &world))).collect();
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        Self { runtime, world, processes, releases: 0 }
    }

    pub fn deliver_changes(&mut self) {
        for change in std::mem::take(&mut self.world.changes) {
            self.processes.iter_mut().flatten().for_each(|process| process.watch(&change));
        }
    }

    /// Returns `false` if neither landfall nor Argo CD has anything to do now.
    pub fn step(&mut self) -> bool {
        self.deliver_changes();
        let mut actors: Vec<(usize, bool)> =
            (0..NAMES.len()).flat_map(|it| [(it, true), (it, false)]).collect();
        self.world.random.shuffle(&mut actors);
        // Landfall is mostly quicker than Argo CD.
        if self.world.random.u8(..4) > 0 {
            actors.sort_by_key(|(_, is_argocd)| *is_argocd);
        }
        for (stage, is_argocd) in actors {
            let now = self.world.now;
            let is_due =
                |process: &&mut Process| process.is_due || process.timer.is_some_and(|timer| timer <= now);
            match self.processes[stage].as_mut().filter(is_due) {
                _ if self.world.breach.is_some() => return false,
                _ if is_argocd && self.world.step_argocd(stage) => {
                    self.world.now += SignedDuration::from_secs(2)
                }
                Some(process) if !is_argocd => process.reconcile(&self.runtime, &mut self.world),
                _ => continue,
            }
            return true;
        }
        false
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.processes.iter().flatten().filter_map(|process| process.timer).min()
    }

    /// Lets this much time pass, in which all is done that falls due.
    pub fn work_for(&mut self, time: SignedDuration) {
        let end = self.world.now + time;
        for _ in 0..MOST_STEPS {
            if !self.step() {
                let next = self.next_timer().filter(|timer| *timer <= end && self.world.breach.is_none());
                self.world.now = self.world.now.max(next.unwrap_or(end));
                if next.is_none() {
                    return;
                }
            }
        }
        self.world.require(false, || "it works without end".into());
    }

    pub fn wake_all(&mut self) {
        self.processes.iter_mut().flatten().for_each(|process| process.is_due = true);
    }
}
