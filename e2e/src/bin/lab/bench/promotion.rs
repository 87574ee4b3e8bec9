//! From the end of an upstream's soak until a watch shows the follower's patch.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use landfall_e2e::NAMESPACE;
use landfall_e2e::fleet::{self, Member};
use serde_json::json;

use super::latency::row;
use super::patches::Patches;
use super::table::Table;
use super::workload::{Workload, chart, preflight};

const CHAINS: usize = 100;
const SOAK: Duration = Duration::from_secs(5);
/// Between the landings of two upstreams.
const PAUSE: Duration = Duration::from_millis(250);

pub async fn measure(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Timing {CHAINS} promotions…");
    let (lab, paths) = (fleet.lab, ["private/promoted".to_owned()]);
    let (mut upstreams, mut followers) = (Vec::new(), Vec::new());
    for index in 0..CHAINS {
        let (name, mut spec) = (format!("staging-{index}"), json!({ "preflight": preflight(true) }));
        upstreams.push(fleet.member(name.clone(), "promoted", &paths, spec.clone()));
        spec["promotion"] = json!({ "from": [{ "name": name }], "soak": format!("{}s", SOAK.as_secs()) });
        followers.push(fleet.member(format!("prod-{index}"), "promoted", &paths, spec));
    }
    let all: Vec<Member> = [upstreams.clone(), followers.clone()].concat();
    lab.gitea.repository("promoted").commit(&chart("chart", &all[0].images)).await?;
    fleet.push(&all[0], "1.0.0").await?;
    fleet.create(&all, "1.0.0").await?;
    fleet::until(lab, &upstreams, "Running").await?;
    fleet.push(&all[0], "1.1.0").await?;
    lab.operator.hint(&lab.certificates.client()?, &all[0].images[0]).await?;
    fleet::until(lab, &upstreams, "AwaitingRefresh").await?;
    fleet.until_warm().await?;

    let mut patches = Patches::watch(lab).await?;
    let landings = async {
        for upstream in upstreams.chunks(1) {
            fleet::land(lab, upstream, "1.1.0").await?;
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    };
    let (patched, ()) = tokio::try_join!(patches.until(&followers, "1.1.0"), landings)?;
    let (policies, mut times) =
        (lab.cluster.api("landfall.dev/v1alpha1", "ImageUpdatePolicy", NAMESPACE), Vec::new());
    for (upstream, follower) in upstreams.iter().zip(&followers) {
        let releases = policies.get(&upstream.name).await?.data["status"]["releases"].take();
        let since = releases.as_array().into_iter().flatten().find_map(|it| it["running"]["since"].as_str());
        let end = since.context("no release is running")?.parse::<Timestamp>()? + SOAK;
        times.push(patched[&follower.name].duration_since(end).try_into().context("a patch before the end")?);
    }
    table.add(row("A promotion, from the end of the soak to the patch".into(), &mut times));
    fleet.remove(&all).await
}
