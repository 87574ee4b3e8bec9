//! From a webhook to the patch with proof on, beside the fetch and the two renders that it needs.

use std::time::Instant;

use anyhow::Result;
use landfall_e2e::{Image, Programs};
use serde_json::json;

use super::latency::{after_webhook, percentile};
use super::table::{Row, Table};
use super::workload::{APPLICATIONS, POLICIES, Workload, chart};

const ROUNDS: usize = 30;

pub async fn measure(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Timing {ROUNDS} proved updates…");
    let (lab, path) = (fleet.lab, "private/proved");
    let members = [fleet.member(
        "proved".into(),
        "proved",
        &[path.into()],
        json!({ "interval": "1h", "preflight": "Required" }),
    )];
    let (member, repository) = (&members[0], lab.gitea.repository("proved"));
    let run = async |program: &str, arguments: &[&str]| {
        Programs::run(lab.programs.command(program).args(arguments)).await
    };
    repository.commit(&chart("chart", &member.images)).await?;
    run("git", &["clone", "--quiet", "--bare", &member.repo_url, "floor.git"]).await?;
    lab.gitea.push(path, "1.0.0", &Image::default()).await?;
    fleet.create(&members, "1.0.0").await?;
    fleet.until_settled(1).await?;

    let (http, mut proved, mut floors) = (lab.certificates.client()?, Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        // A new chart each time, so that nothing comes from a cache.
        let tag = format!("1.{round}.0");
        repository
            .commit(&[("chart/Chart.yaml".into(), format!("{{apiVersion: v2, name: shop, version: {tag}}}"))])
            .await?;
        lab.gitea.push(path, &tag, &Image::default()).await?;

        let start = Instant::now();
        run("git", &["-C", "floor.git", "fetch", "--quiet", "origin", "main:main"]).await?;
        for tag in ["1.0.0", &tag] {
            run("helm", &["template", "work/proved/chart", &format!("--set-string=i0.tag={tag}")]).await?;
        }
        floors.push(start.elapsed());
        proved.push(after_webhook(fleet, &http, member, &tag).await?);
    }
    let (median, floor) = (percentile(&mut proved, 50), percentile(&mut floors, 50));
    table.add(Row {
        work: "Webhook to patch at 1,000, p50, with proof".into(),
        measured: format!(
            "{median:.0} ms: {:.2} times a fetch and two renders of {floor:.0} ms",
            median / floor
        ),
        target: "at most 1.5 times",
        holds: Some(median <= 1.5 * floor),
        ..Row::default()
    });
    fleet.delete(POLICIES, &members).await?;
    fleet.delete(APPLICATIONS, &members).await
}
