//! From a webhook to the patch, for one policy alone and beside each of four bad neighbours.

use std::cell::Cell;

use anyhow::Result;
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::git_proxy::{Fault, GitProxy};
use landfall_e2e::neighbours::Neighbours;
use landfall_e2e::{Distribution, Image};
use serde_json::json;

use super::latency::{after_webhook, percentile};
use super::table::{Row, Table};
use super::workload::{Workload, chart, preflight};

const NAME: &str = "subject";
const SAMPLES: usize = 15;

pub async fn measure(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Timing webhooks beside bad neighbours…");
    let lab = fleet.lab;
    let registry =
        Distribution::start(&lab.programs, lab.distribution_port, &json!({ "auth": null })).await?;
    let (proxy, pusher) = (GitProxy::start(&lab.gitea.url).await?, registry.pusher());
    pusher.push(NAME, "1.0.0", &Image::default()).await?;
    registry.add_tags(NAME, "1.0.0", 3000)?;
    let spec = json!({ "interval": "1h", "preflight": preflight(true) });
    let subject =
        [Member::new(NAME.into(), &proxy.url(NAME), vec![format!("plain.example.com/{NAME}")], spec)];
    lab.gitea.repository(NAME).commit(&chart("chart", &subject[0].images)).await?;
    fleet.create(&subject, "1.0.0").await?;
    fleet::until(lab, &subject, "Running").await?;

    let (neighbours, http, minor) =
        (Neighbours { lab, of: &subject[0] }, lab.certificates.client()?, Cell::new(0));
    // `edited` get other values before each webhook.
    let median = async |edited: &[Member]| {
        let mut times = Vec::new();
        for _ in 0..SAMPLES {
            minor.set(minor.get() + 1);
            let tag = format!("1.{}.0", minor.get());
            pusher.push(NAME, &tag, &Image::default()).await?;
            neighbours.edit_values(edited, minor.get()).await?;
            times.push(after_webhook(fleet, &http, &subject[0], &tag).await?);
        }
        anyhow::Ok(percentile(&mut times, 50))
    };
    let alone = median(&[]).await?;
    let mut add = |beside: &str, median: f64| {
        table.add(Row {
            work: format!("Webhook to patch, p50, beside {beside}"),
            measured: format!("{median:.0} ms: {:.1} times the {alone:.0} ms alone", median / alone),
            target: "at most 3 times",
            holds: Some(median <= 3.0 * alone),
            ..Row::default()
        });
    };

    let large = neighbours.with_large_values().await?;
    add("four Applications with 40 images and 300 kB of values", median(&large).await?);
    fleet.remove(&large).await?;

    let newest = neighbours.with_newest_build().await?;
    add("`NewestBuild` on its repository of 3,000 tags", median(&[]).await?);
    fleet.remove(&[newest]).await?;

    let hanging = neighbours.with_hanging_login(&proxy).await?;
    add("a login that hangs, for its git repository", median(&[]).await?);
    fleet.remove(&[hanging]).await?;
    proxy.set(Fault::None);

    let webhook = neighbours.with_hanging_webhook().await?;
    webhook.until_open(16).await?;
    add("48 Applications whose admission webhook hangs", median(&[]).await?);
    lab.cluster.kubectl(&["delete", "validatingwebhookconfiguration", NAME]).await?;
    fleet.remove(&webhook.members).await?;
    fleet.remove(&subject).await
}
