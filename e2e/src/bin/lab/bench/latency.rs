//! From sending a webhook until a watch shows the patched Application, while the fleet goes on scanning.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use landfall_e2e::Image;
use landfall_e2e::fleet::Member;
use serde_json::json;

use super::patches::Patches;
use super::table::{Row, Table, with_proof};
use super::workload::{APPLICATIONS, HOST, POLICIES, Workload, chart, preflight};

const HOOKED: usize = 20;
const ROUNDS: usize = 10;
const REWRITES_PER_SECOND: u32 = 30;

pub async fn beside_a_bare_patch(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    let (mut hooked, mut bare) = measure(fleet, "quiet").await?;
    let (median, floor) = (percentile(&mut hooked, 50), percentile(&mut bare, 50));
    table.add(Row {
        work: "Webhook to patch at 1,000, p50".into(),
        measured: format!("{median:.0} ms: {:.1} times a bare patch of {floor:.1} ms", median / floor),
        target: "at most 10 times",
        holds: Some(median <= 10.0 * floor),
        ..Row::default()
    });
    Ok(())
}

pub async fn under_churn(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    // What Argo CD writes after a comparison that has found nothing. A late one does not put the next off.
    let (start, period) = (tokio::time::Instant::now(), Duration::from_secs(1) / REWRITES_PER_SECOND);
    let rewrite = |(member, turn): (&Member, u32)| {
        let member = [member.clone()];
        async move {
            tokio::time::sleep_until(start + period * turn).await;
            fleet
                .patch(
                    APPLICATIONS,
                    &member,
                    |_| json!({ "status": { "reconciledAt": format!("{:.0}", jiff::Timestamp::now()) } }),
                )
                .await
        }
    };
    let churn = stream::iter(fleet.members.iter().cycle().zip(0..))
        .map(rewrite)
        .buffer_unordered(32)
        .try_collect::<()>();
    let (mut hooked, _) = tokio::select! {
        measured = measure(fleet, if fleet.is_proved { "proved" } else { "busy" }) => measured?,
        failed = churn => return failed,
    };
    let (median, slow) = (percentile(&mut hooked, 50), percentile(&mut hooked, 99));
    table.add(Row {
        work: format!(
            "Webhook to patch at 5,000, with {REWRITES_PER_SECOND} status rewrites a second{}",
            with_proof(fleet.is_proved)
        ),
        measured: format!("p50 {median:.0} ms, p99 {slow:.0} ms"),
        target: if fleet.is_proved { "" } else { "p99 at most 500 ms" },
        holds: (!fleet.is_proved).then_some(slow <= 500.0),
        ..Row::default()
    });
    Ok(())
}

/// Each webhook's time, and that of a bare patch before it.
async fn measure(fleet: &Workload<'_>, prefix: &str) -> Result<(Vec<Duration>, Vec<Duration>)> {
    println!("Timing {} webhooks…", HOOKED * ROUNDS);
    let (lab, spec) = (fleet.lab, json!({ "interval": "1h", "preflight": preflight(fleet.is_proved) }));
    let path = |name: &str| format!("private/{name}");
    let (mut members, mut files) = (Vec::new(), Vec::new());
    for name in (0..HOOKED).map(|index| format!("{prefix}-{index}")) {
        lab.gitea.push(&path(&name), "1.0.0", &Image::default()).await?;
        files.extend(chart(&name, &[format!("{HOST}/{}", path(&name))]));
        members.push(Member {
            path: name.clone(),
            ..fleet.member(name.clone(), "hooked", &[path(&name)], spec.clone())
        });
    }
    lab.gitea.repository("hooked").commit(&files).await?;
    fleet.create(&members, "1.0.0").await?;
    fleet.until_settled(HOOKED).await?;

    let (http, mut hooked, mut bare) = (lab.certificates.client()?, Vec::new(), Vec::new());
    for (round, member) in (1..=ROUNDS).flat_map(|round| members.iter().map(move |member| (round, member))) {
        let tag = format!("1.{round}.0");
        lab.gitea.push(&path(&member.name), &tag, &Image::default()).await?;
        let patch = |_: &Member| json!([{ "op": "add", "path": "/spec/info", "value": [{ "name": member.name, "value": tag }] }]);
        // The last watch has taken the connection along, and a handshake is no part of a patch.
        lab.cluster.client.apiserver_version().await?;
        let start = Instant::now();
        fleet.patch(APPLICATIONS, &fleet.members[..1], patch).await?;
        bare.push(start.elapsed());
        hooked.push(after_webhook(fleet, &http, member, &tag).await?);
    }
    fleet.delete(POLICIES, &members).await?;
    fleet.delete(APPLICATIONS, &members).await.map(|()| (hooked, bare))
}

/// Sends a webhook, and returns how long it takes until the member has the tag.
pub async fn after_webhook(
    fleet: &Workload<'_>,
    http: &reqwest::Client,
    member: &Member,
    tag: &str,
) -> Result<Duration> {
    let mut patches = Patches::watch(fleet.lab).await?;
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
