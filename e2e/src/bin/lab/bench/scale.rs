//! What an update of the whole fleet costs.

use std::time::Instant;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use landfall_e2e::Programs;

use super::patches::Patches;
use super::peer::Peer;
use super::table::{Row, Table};
use super::wait::until;
use super::workload::{INTERVAL, WRITTEN, Workload};

/// The default of `limits.renders`.
const RENDERS: usize = 3;

pub struct Point {
    pub size: usize,
    /// From the webhooks until all are patched.
    pub seconds: f64,
    /// Of the operator's own process, from its start until all have landed.
    pub cpu_seconds: f64,
    pub peak_memory: f64,
}

pub async fn grow_and_update(fleet: &mut Workload<'_>, size: usize) -> Result<Point> {
    fleet.prove(true).await?;
    fleet.grow(size).await?;
    update(fleet).await
}

async fn update(fleet: &mut Workload<'_>) -> Result<Point> {
    let (lab, size) = (fleet.lab, fleet.members.len());
    println!("Updating all {size}, with proof {}…", if fleet.is_proved { "on" } else { "off" });
    fleet.restart().await?;
    let renders = lab.operator.metric("landfall_render_seconds_count").await?;
    fleet.release(lab.operator.id().await?).await?;
    let seconds = until_patched(fleet).await?;
    let renders = lab.operator.metric("landfall_render_seconds_count").await? - renders;
    fleet.until_images(WRITTEN, 2 * size).await?;
    fleet.roll_out().await?;
    fleet.until_settled(0).await?;
    let usage = lab.operator.usage().await?;
    println!(
        "  {seconds:.1} s, {renders} renders, {:.1?} of CPU, {:.0} MiB at the peak and {:.0} now",
        usage.cpu, usage.peak_memory, usage.memory
    );
    Ok(Point { size, seconds, cpu_seconds: usage.cpu.as_secs_f64(), peak_memory: usage.peak_memory })
}

/// Sends the webhooks for a release. Returns the seconds until the whole fleet has it.
pub async fn until_patched(fleet: &Workload<'_>) -> Result<f64> {
    let (start, tag, http) = (Instant::now(), fleet.tag(), fleet.lab.certificates.client()?);
    let mut patches = Patches::watch(fleet.lab).await?;
    tokio::try_join!(fleet.send_webhooks(&http), patches.until(&fleet.members, &tag))?;
    Ok(start.elapsed().as_secs_f64())
}

/// The rows for 1,000 Applications.
pub async fn compare(
    fleet: &mut Workload<'_>,
    proved: &Point,
    peer: Option<&Peer<'_>>,
    table: &mut Table,
) -> Result<()> {
    fleet.prove(false).await?;
    let renders = bare_renders(fleet).await?;
    let unproved = update(fleet).await?;
    let requests = requests_per_interval(fleet).await?;
    let peer = match peer {
        Some(peer) => Some(peer.update(fleet).await?),
        None => None,
    };
    let (peer, factor) = (peer.as_ref(), proved.seconds / (unproved.seconds + renders));
    table.add(Row {
        work: "1,000 Applications patched, after a push to every repository".into(),
        measured: format!(
            "{:.1} s: {factor:.2} times the sum of the next row and 1,000 bare renders of {renders:.1} s",
            proved.seconds
        ),
        target: "at most 1.2 times",
        holds: Some(factor <= 1.2),
        ..Row::default()
    });
    table.add(Row {
        work: "The same, with proof off".into(),
        measured: format!("{:.1} s", unproved.seconds),
        peer: peer.map(|peer| format!("{:.1} s", peer.seconds)),
        target: "faster than the peer",
        holds: peer.map(|peer| unproved.seconds < peer.seconds),
    });
    table.add(Row {
        work: "Peak memory at 1,000".into(),
        measured: format!("{:.0} MiB, and {:.0} with proof off", proved.peak_memory, unproved.peak_memory),
        peer: peer.map(|peer| format!("{:.0} MiB", peer.peak_memory)),
        target: "at most a third of the peer's",
        holds: peer.map(|peer| proved.peak_memory * 3.0 <= peer.peak_memory),
    });
    table.add(Row {
        work: "Registry requests per interval at 1,000, with proof off".into(),
        measured: requests.to_string(),
        peer: peer.map(|peer| peer.requests.to_string()),
        target: "at most 150, and 1/30 of the peer's",
        holds: Some((1..=150).contains(&requests) && peer.is_none_or(|peer| requests * 30 <= peer.requests)),
    });
    Ok(())
}

async fn requests_per_interval(fleet: &Workload<'_>) -> Result<usize> {
    println!("Counting requests for an interval…");
    let requests = || fleet.lab.gitea.requests("/v2/");
    // From the middle of an interval, so that no round falls on an edge.
    let earlier = requests();
    until("a scan", || async { Ok(requests() > earlier) }).await?;
    tokio::time::sleep(INTERVAL / 2).await;
    let before = requests();
    tokio::time::sleep(INTERVAL).await;
    Ok(requests() - before)
}

/// The seconds for one `helm template` of each Application's chart, as many at once as landfall runs.
async fn bare_renders(fleet: &Workload<'_>) -> Result<f64> {
    println!("Rendering each with plain helm…");
    let start = Instant::now();
    let renders = stream::iter(&fleet.members).map(async |member| {
        let (chart, mut helm) = (format!("work/fleet/{}", member.path), fleet.lab.programs.command("helm"));
        let arguments = ["template", &member.name, &chart, "--set-string=i0.tag=2.0.0,i1.tag=2.0.0"];
        Programs::run(helm.args(arguments)).await.map(drop)
    });
    renders.buffer_unordered(RENDERS).try_collect::<()>().await?;
    Ok(start.elapsed().as_secs_f64())
}

pub fn growth(points: &[Point], table: &mut Table) {
    let [small, .., large] = points else { return };
    let factor = large.seconds / small.seconds;
    table.add(Row {
        work: "All patched, at 500 and at 5,000".into(),
        measured: format!("{:.1} s, {:.1} s: {factor:.1} times", small.seconds, large.seconds),
        target: "at most 11 times",
        holds: Some(factor <= 11.0),
        ..Row::default()
    });
    table.add(Row {
        work: "Peak memory at 5,000".into(),
        measured: format!("{:.0} MiB", large.peak_memory),
        target: "at most 120 MiB",
        holds: Some(large.peak_memory <= 120.0),
        ..Row::default()
    });
}
