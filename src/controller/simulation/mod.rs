//! Random runs of the real reconcile and the real cache, in a simulated world. `SEED=n` replays one run and
//! prints it, and `FROM=m RUNS=n` plays the seeds from m up to n.
//!
//! A `run` draws a `scenario`, and lets `incidents` happen to the `world`. The `operator` answers them with its
//! `workers`, and the `oracle` judges each write and each status. `chains` has runs of its own, for promotion and
//! approval.

mod chains;
mod disturbance;
mod environment;
mod incidents;
mod kinds;
mod operator;
mod oracle;
mod quiet;
mod run;
mod scenario;
mod workers;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use parking_lot::Mutex;

use oracle::promise::{Breach, Promise};
use run::Run;

const RUNS: u64 = 240;

/// The runs together must come to each of these, or they prove too little.
const REASONS: &str = "TooYoung OutsideWindow GroupIncomplete Pinned SignatureInvalid RolledBack Degraded \
                       SyncFailed TimedOut EditedElsewhere WouldDowngrade ParentApplication Reverted Suspended \
                       TouchesOtherImages RenderFailed PolicyConflict AwaitingMerge PullRequestClosed \
                       RegistryUnavailable GitFailed WriteRefused RolloutPaused Soaking NoEffect Rendered \
                       NotVisibleInPods DryRun ToldLanded ToldStalled ToldRolledBack";

fn play(seed: u64) -> Run {
    let mut run = Run::new(seed);
    if catch_unwind(AssertUnwindSafe(|| run.play())).is_err() {
        run.oracle.breach =
            Some(Breach { promise: Promise::NoPanic, detail: "see the message above".into() });
    }
    run
}

#[test]
fn no_run_breaks_a_promise() {
    let number = |name: &str| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    if let Some(seed) = number("SEED") {
        let run = play(seed);
        println!("{:?}\n{}", run.world.scenario, run.world.story.join("\n"));
        return assert_eq!(run.oracle.breach, None);
    }

    let mut reasons = BTreeSet::new();
    let mut breaches: BTreeMap<Promise, Vec<String>> = BTreeMap::new();
    let seeds = Mutex::new(number("FROM").unwrap_or(0)..number("RUNS").unwrap_or(RUNS));
    let play_some = || -> Vec<_> {
        std::iter::from_fn(|| seeds.lock().next()).map(|seed| (seed, play(seed).oracle)).collect()
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().unwrap().get();
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(play_some)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    for (seed, mut oracle) in outcomes {
        reasons.append(&mut oracle.reasons);
        if let Some(Breach { promise, detail }) = oracle.breach {
            breaches.entry(promise).or_default().push(format!("SEED={seed}: {detail}"));
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
    let missed: Vec<&str> = REASONS.split_whitespace().filter(|reason| !reasons.contains(*reason)).collect();
    assert!(missed.is_empty(), "no run came to {missed:?}");
}
