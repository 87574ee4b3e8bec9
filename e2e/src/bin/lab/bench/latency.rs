//! From sending a webhook until a watch shows the patched Application, while the fleet is busy.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use landfall_e2e::fleet::Member;
use serde_json::json;

use super::patches::Patches;
use super::scale::until_patched;
use super::table::{Row, Table};
use super::workload::{APPLICATIONS, WRITTEN, Workload};

const HOOKED: usize = 20;
const SAMPLES: usize = 100;
const REWRITES_PER_SECOND: u32 = 30;

/// It leaves the fleet patched, and not rolled out.
pub async fn during_an_update(fleet: &mut Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Timing webhooks while all {} update…", fleet.members.len());
    let members = fleet.hooked("beside", HOOKED).await?;
    fleet.until_warm().await?;
    fleet.release(fleet.lab.operator.id().await?).await?;
    let (fleet, is_patched) = (&*fleet, Cell::new(false));
    let update = async { until_patched(fleet).await.map(|_| is_patched.set(true)) };
    let ((), mut times) = tokio::try_join!(update, sample(fleet, &members, |_| !is_patched.get()))?;
    table.add(row("Webhook to patch, while 1,000 others update".into(), &mut times));
    fleet.remove(&members).await?;
    fleet.until_images(WRITTEN, 2 * fleet.members.len()).await
}

pub async fn under_churn(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Timing {SAMPLES} webhooks while statuses are rewritten…");
    let members = fleet.hooked("busy", HOOKED).await?;
    // What Argo CD writes after a comparison that has found nothing. A late one does not put the next off.
    let (start, period) = (tokio::time::Instant::now(), Duration::from_secs(1) / REWRITES_PER_SECOND);
    let rewrite = async |(member, turn): (&Member, u32)| {
        tokio::time::sleep_until(start + period * turn).await;
        let status = json!({ "status": { "reconciledAt": format!("{:.0}", jiff::Timestamp::now()) } });
        fleet.patch(APPLICATIONS, std::slice::from_ref(member), |_| status.clone()).await
    };
    let churn = stream::iter(fleet.members.iter().cycle().zip(0..)).map(rewrite).buffer_unordered(32);
    let mut times = tokio::select! {
        times = sample(fleet, &members, |count| count < SAMPLES) => times?,
        failed = churn.try_collect::<()>() => return failed,
    };
    let work = format!("Webhook to patch at 5,000, with {REWRITES_PER_SECOND} status rewrites a second");
    table.add(row(work, &mut times));
    fleet.remove(&members).await
}

pub fn row(work: String, times: &mut [Duration]) -> Row {
    let (median, slow) = (percentile(times, 50), percentile(times, 99));
    Row {
        work,
        measured: format!("p50 {median:.0} ms, p99 {slow:.0} ms, of {}", times.len()),
        target: "p99 at most 1 s",
        holds: Some(slow <= 1000.0),
        ..Row::default()
    }
}

/// Updates one member after another, for as long as `goes_on` says when it is given the count.
async fn sample(
    fleet: &Workload<'_>,
    members: &[Member],
    goes_on: impl Fn(usize) -> bool,
) -> Result<Vec<Duration>> {
    let (http, mut times) = (fleet.lab.certificates.client()?, Vec::new());
    while goes_on(times.len()) {
        let member = &members[times.len() % members.len()];
        let tag = format!("1.{}.0", 1 + times.len() / members.len());
        fleet.push(member, &tag).await?;
        times.push(after_webhook(fleet, &http, member, &tag).await?);
    }
    Ok(times)
}

/// Sends a webhook, and returns how long it takes until the member has the tag.
pub async fn after_webhook(
    fleet: &Workload<'_>,
    http: &reqwest::Client,
    member: &Member,
    tag: &str,
) -> Result<Duration> {
    let mut patches = Patches::of(fleet.lab, member).await?;
    let start = Instant::now();
    tokio::try_join!(
        fleet.lab.operator.hint(http, &member.images[0]),
        patches.until(std::slice::from_ref(member), tag)
    )?;
    Ok(start.elapsed())
}

/// In milliseconds, by nearest rank.
pub fn percentile(samples: &mut [Duration], percent: usize) -> f64 {
    samples.sort();
    samples[(samples.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
}
