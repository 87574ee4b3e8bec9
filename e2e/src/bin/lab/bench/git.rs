//! 200 more Applications, in one git repository: their time, their pushes and listings, and memory.

use std::time::Duration;

use anyhow::Result;
use landfall_e2e::fleet::Member;
use landfall_e2e::{Image, Lab};
use serde_json::json;

use super::peer::Peer;
use super::table::{Row, Table};
use super::wait::until;
use super::workload::{APPLICATIONS, POLICIES, WRITTEN, Workload, chart, preflight};

const COUNT: usize = 200;
const IMAGE: &str = "private/by-git";
const INTERVAL: Duration = Duration::from_secs(5);
const INTERVALS: u32 = 3;
const RELEASES: usize = 10;

/// Beside the fleet, which must have proof on.
pub async fn measure(fleet: &Workload<'_>, peer: Option<&Peer<'_>>, table: &mut Table) -> Result<()> {
    println!("Updating {COUNT} Applications by git…");
    let (lab, interval) = (fleet.lab, format!("{}s", INTERVAL.as_secs()));
    let spec =
        json!({ "interval": interval, "preflight": preflight(true), "writeBack": { "method": "Git" } });
    let members: Vec<_> = (0..COUNT)
        .map(|index| fleet.member(format!("git-{index}"), "bench", &[IMAGE.into()], spec.clone()))
        .collect();
    let repository = lab.gitea.repository("bench");
    repository.commit(&chart("chart", &members[0].images)).await?;
    lab.gitea.push(IMAGE, "1.0.0", &Image::default()).await?;
    fleet.create(&members, "1.0.0").await?;
    fleet.until_settled(COUNT).await?;
    fleet.until_warm().await?;

    let seconds = release(fleet, &members, 1).await?;
    let pushes = lab.gitea.requests("POST /shop/bench.git/git-receive-pack");
    println!("  {seconds:.1} s, {pushes} pushes");
    fleet.patch(POLICIES, &members, |_| json!({ "spec": { "preflight": preflight(false) } })).await?;
    fleet.until_images(WRITTEN, COUNT).await?;
    let listings = idle_listings(lab).await?;
    println!("Updating them {} times more, with proof off…", RELEASES - 1);
    let mut memory = Vec::new();
    for number in 2..=RELEASES {
        repository.commit(&[("outside".into(), number.to_string())]).await?;
        release(fleet, &members, number).await?;
        memory.push(lab.operator.usage().await?.memory);
    }
    fleet.delete(POLICIES, &members).await?;
    let peer = match peer {
        Some(peer) => Some(by_peer(fleet, &members, peer).await?),
        None => None,
    };

    table.add(Row {
        work: "200 Applications in one git repository, committed and pushed".into(),
        measured: format!("{seconds:.1} s; pushes: {pushes}"),
        peer: peer.map(|peer| format!("{peer:.0} s: {:.1} times as long", peer / seconds)),
        target: "at most 3 pushes, and 8 times faster than the peer",
        holds: Some((1..=3).contains(&pushes) && peer.is_none_or(|peer| seconds * 8.0 <= peer)),
    });
    table.add(Row {
        work: "Requests to that repository per interval, when idle".into(),
        measured: format!("{listings:.1}"),
        target: "one ref listing",
        holds: Some(listings > 0.5 && listings <= 1.0),
        ..Row::default()
    });
    let (halfway, last) = (memory[RELEASES / 2 - 2], memory[RELEASES - 2]);
    table.add(Row {
        work: "Memory after 1,000 commits there and after 2,000, with proof off".into(),
        measured: format!("{halfway:.0} MiB, {last:.0} MiB"),
        target: "within a tenth",
        holds: Some(last <= halfway * 1.1),
        ..Row::default()
    });
    fleet.delete(APPLICATIONS, &members).await
}

/// Pushes the next version. Returns the seconds from the webhook until all have their commits.
async fn release(fleet: &Workload<'_>, members: &[Member], number: usize) -> Result<f64> {
    let (lab, http) = (fleet.lab, fleet.lab.certificates.client()?);
    let before = commits(lab).await?;
    lab.gitea.push(IMAGE, &format!("1.{number}.0"), &Image::default()).await?;
    let committed = until("the commits", || async { Ok(commits(lab).await? >= before + COUNT) });
    let (took, _) = tokio::try_join!(committed, lab.operator.hint(&http, &members[0].images[0]))?;
    fleet.until_images(WRITTEN, COUNT).await.map(|()| took.as_secs_f64())
}

/// The same Applications, in a new repository like the one that landfall started with.
async fn by_peer(fleet: &Workload<'_>, members: &[Member], peer: &Peer<'_>) -> Result<f64> {
    println!("The same with the peer…");
    let (lab, repository) = (fleet.lab, fleet.lab.gitea.repository("peer"));
    repository.commit(&chart("chart", &members[0].images)).await?;
    fleet
        .patch(
            APPLICATIONS,
            members,
            |_| json!({ "spec": { "source": { "repoURL": lab.gitea.git_url("peer") } } }),
        )
        .await?;
    peer.hand_over(fleet, members, Some("git")).await?;
    let _process = peer.start().await?;
    let committed = || async {
        Ok(repository.served(&["rev-list", "--count", "main"]).await?.trim().parse::<usize>()? > COUNT)
    };
    Ok(until("the peer's commits", committed).await?.as_secs_f64())
}

async fn commits(lab: &Lab) -> Result<usize> {
    Ok(lab.gitea.repository("bench").served(&["rev-list", "--count", "main"]).await?.trim().parse()?)
}

/// From just after a listing until half an interval after the last, so that none falls on an edge.
async fn idle_listings(lab: &Lab) -> Result<f64> {
    println!("Counting its listings for {INTERVALS} intervals…");
    let requests = || lab.gitea.requests("/shop/bench.git/");
    let earlier = requests();
    until("a listing", || async { Ok(requests() > earlier) }).await?;
    let before = requests();
    tokio::time::sleep(INTERVAL * INTERVALS + INTERVAL / 2).await;
    Ok((requests() - before) as f64 / f64::from(INTERVALS))
}
