//! 5,000 Applications when nothing happens, and a look at all of them.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use landfall_e2e::Programs;

use super::table::{Row, Table};
use super::workload::Workload;

/// Three intervals.
const IDLE: Duration = Duration::from_secs(90);

pub async fn measure(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    fleet.until_warm().await?;
    println!("Idling for {IDLE:?}…");
    let (operator, audit) = (&fleet.lab.operator, fleet.lab.programs.log_path("audit"));
    std::fs::File::options().write(true).open(&audit)?.set_len(0)?;
    let before = operator.usage().await?;
    tokio::time::sleep(IDLE).await;
    let after = operator.usage().await?;
    let share = 100.0 * (after.cpu - before.cpu).div_duration_f64(IDLE);
    let mut writes = fleet.lab.cluster.audit(r#""username":"system:serviceaccount:landfall:"#);
    let renewals = writes.extract_if(.., |entry| entry["objectRef"]["resource"] == "leases").count();
    table.add(Row {
        work: format!("Idle for {} s at 5,000", IDLE.as_secs()),
        measured: format!(
            "{} writes beside {renewals} to the Lease; {share:.1}% of a core; from {:.0} MiB to {:.0}",
            writes.len(),
            before.memory,
            after.memory
        ),
        target: "no other write; under 2%; within 5%",
        holds: Some(writes.is_empty() && renewals > 0 && share < 2.0 && after.memory <= before.memory * 1.05),
        ..Row::default()
    });

    let start = Instant::now();
    let rows = Programs::run(operator.as_user()?.args(["status", "-A"])).await?.lines().count();
    let seconds = start.elapsed().as_secs_f64();
    ensure!(rows > 2 * fleet.members.len(), "`landfall status` has printed {rows} lines");
    table.add(Row {
        work: "`landfall status -A` at 5,000".into(),
        measured: format!("{seconds:.1} s"),
        target: "under 2 s",
        holds: Some(seconds < 2.0),
        ..Row::default()
    });
    Ok(())
}
