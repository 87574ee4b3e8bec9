//! Random runs of a chain: dev, two stagings, and a prod that follows both. Each has its own process of landfall, as
//! if in a shard, and runs the real reconcile and the real cache. `SEED=n` replays one run and prints it.

mod incidents;
mod oracle;
mod process;
mod run;
mod traps;
mod world;

use std::collections::BTreeSet;

use run::Run;

const RUNS: u64 = 60;

/// The runs together must come to each of these, or they prove too little.
const REASONS: [&str; 5] = ["AwaitingUpstream", "AwaitingApproval", "Barred", "RolledBack", "Soaking"];

#[test]
fn nothing_reaches_a_follower_without_its_soak_and_approval() {
    let number = |name: &str| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let seeds = number("SEED").map_or(0..number("RUNS").unwrap_or(RUNS), |seed| seed..seed + 1);
    let (mut reasons, mut breaches) = (BTreeSet::new(), Vec::new());
    for seed in seeds.clone() {
        let mut run = Run::new(seed);
        run.play();
        if number("SEED").is_some() {
            println!("{:?}\n{}", run.world.settings, run.world.story.join("\n"));
        }
        reasons.append(&mut run.world.reasons);
        breaches.extend(run.world.breach.map(|breach| format!("SEED={seed}: {breach}")));
    }
    assert!(breaches.is_empty(), "{} runs: {breaches:#?}", breaches.len());
    let missed: Vec<&str> = REASONS.into_iter().filter(|reason| !reasons.contains(*reason)).collect();
    assert!(missed.is_empty() || seeds.count() == 1, "no run came to {missed:?}");
}
