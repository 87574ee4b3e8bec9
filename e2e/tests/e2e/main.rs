//! landfall as a user meets it, in the lab. All tests share one lab, each under its own name.

mod advice;
mod approval;
mod argocd_versions;
mod availability;
mod bad_input;
mod built_in_workloads;
mod cases;
mod chart;
mod chart_guards;
mod chart_places;
mod chart_steps;
mod claims;
mod control_plane;
mod credentials;
mod custom_workloads;
mod diffs;
mod explaining;
mod failed_syncs;
mod faults;
mod fleets;
mod forges;
mod git_access;
mod git_faults;
mod git_kills;
mod git_targets;
mod git_updates;
mod going_back;
mod guards;
mod guides;
mod health;
mod hidden_changes;
mod history;
mod hydrate_to;
mod init;
mod installation;
mod later_release;
mod left_alone;
mod limits;
mod listing;
mod migrate;
mod missed_landings;
mod neighbours;
mod notifications;
mod operator;
mod outages;
mod overview;
mod ownership;
mod pair;
mod promotion;
mod proof;
mod provenance;
mod pull_requests;
mod rendering;
mod request_upkeep;
mod rollback;
mod scenarios;
mod sets;
mod shared_files;
mod signatures;
mod soak;
mod status;
mod steps;
mod strategies;
mod syncs;
mod takeover;
mod targets;
mod telemetry;
mod tls;
mod tools;
mod upgrade;
mod variant;
mod webhooks;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use landfall_e2e::{Lab, Programs, Scenario};
use libtest_mimic::{Arguments, Trial};
use tokio::sync::RwLock;

use listing::Test;
use steps::*;

/// The tests mostly wait, so more of them run at once than there are cores.
const THREADS: usize = 7;

fn main() -> Result<ExitCode> {
    landfall_e2e::isolate_real_argocd()?;
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(THREADS);
    let modules = [
        limits::TESTS,
        faults::TESTS,
        availability::TESTS,
        telemetry::TESTS,
        neighbours::TESTS,
        notifications::TESTS,
        provenance::TESTS,
        overview::TESTS,
        upgrade::TESTS,
        argocd_versions::TESTS,
        missed_landings::TESTS,
        hydrate_to::TESTS,
        outages::TESTS,
        history::TESTS,
        takeover::TESTS,
        promotion::TESTS,
        guides::TESTS,
        chart_guards::TESTS,
        chart_places::TESTS,
        approval::TESTS,
        fleets::TESTS,
        sets::TESTS,
        migrate::TESTS,
        custom_workloads::TESTS,
        soak::TESTS,
        built_in_workloads::TESTS,
        rollback::TESTS,
        going_back::TESTS,
        guards::TESTS,
        signatures::TESTS,
        pull_requests::TESTS,
        request_upkeep::TESTS,
        shared_files::TESTS,
        left_alone::TESTS,
        cases::TESTS,
        proof::TESTS,
        rendering::TESTS,
        tools::TESTS,
        init::TESTS,
        installation::TESTS,
        explaining::TESTS,
        diffs::TESTS,
        forges::TESTS,
        claims::TESTS,
        failed_syncs::TESTS,
        syncs::TESTS,
        hidden_changes::TESTS,
        advice::TESTS,
        later_release::TESTS,
        git_faults::TESTS,
        git_updates::TESTS,
        git_targets::TESTS,
        git_access::TESTS,
        ownership::TESTS,
        status::TESTS,
        scenarios::TESTS,
        targets::TESTS,
        strategies::TESTS,
        credentials::TESTS,
        webhooks::TESTS,
        tls::TESTS,
        bad_input::TESTS,
        chart::TESTS,
        health::TESTS,
        operator::TESTS,
        git_kills::TESTS,
        control_plane::TESTS,
    ];
    let names: Vec<String> =
        modules.iter().copied().flatten().map(|test| test.name.replace('_', "-")).collect();
    let trial = |test: &Test, lab: Option<(Arc<Lab>, tokio::runtime::Handle, Arc<RwLock<()>>)>| {
        let (run, alone, name, names) = (test.run, test.alone, test.name, names.clone());
        Trial::test(format!("{}::{name}", test.module.trim_start_matches("e2e::")), move || {
            let (lab, runtime, turns) = lab.ok_or("the lab is not up")?;
            let outcome = runtime.block_on(async {
                let _turn =
                    if alone { (Some(turns.write().await), None) } else { (None, Some(turns.read().await)) };
                let scenario = Scenario::new(&lab, &name.replace('_', "-")).await?;
                let outcome = run(scenario.clone()).await;
                scenario.end(&names).await.and(outcome)
            });
            // The harness shows failures only at the end, which is many minutes away.
            outcome
                .inspect_err(|error| eprintln!("{name}: {error:#}"))
                .map_err(|error| format!("{error:#}").into())
        })
    };

    let (programs, _cleanup) = Programs::new()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let all = || modules.iter().copied().flatten();
    let needed = !arguments.list && all().any(|test| !arguments.is_filtered_out(&trial(test, None)));
    let start = async {
        let lab = Lab::start(programs).await?;
        later_release::widen_crd(&lab).await.map(|()| lab)
    };
    let lab = if needed { Some(runtime.block_on(start)?) } else { None };
    let shared = lab.map(|lab| (lab, runtime.handle().clone(), Arc::default()));
    Ok(libtest_mimic::run(&arguments, all().map(|test| trial(test, shared.clone())).collect()).exit_code())
}
