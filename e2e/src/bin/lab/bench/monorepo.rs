//! What an update fetches from a large repository in which others merge old branches.

use anyhow::Result;
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::git_proxy::GitProxy;
use landfall_e2e::{PASSWORD, USER};
use serde_json::json;

use super::table::{Row, Table};
use super::wait::until;
use super::workload::{Workload, chart, preflight};

const NAME: &str = "monorepo";

pub async fn measure(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Updating in a monorepo…");
    let (lab, repository) = (fleet.lab, fleet.lab.gitea.repository(NAME));
    let (proxy, http) = (GitProxy::start(&lab.gitea.url).await?, lab.certificates.client()?);
    let data = json!({ "url": proxy.server.url, "username": USER, "password": PASSWORD });
    lab.cluster.secret(NAME, data).await?;
    let write_back = json!({ "method": "Git", "git": { "secretRef": { "name": NAME } } });
    let spec = json!({ "interval": "1h", "preflight": preflight(true), "writeBack": write_back });
    let member = fleet.member(NAME.into(), NAME, &[format!("private/{NAME}")], spec);
    let members = [Member { repo_url: proxy.url(NAME), ..member }];
    repository.commit(&chart("chart", &members[0].images)).await?;
    repository.fill(20_000, 3000).await?;
    fleet.push(&members[0], "1.0.0").await?;
    fleet.create(&members, "1.0.0").await?;
    fleet::until(lab, &members, "Running").await?;

    let (first, mut most) = (proxy.bytes(), 0);
    for (number, age) in (1..).zip([3, 60, 600, 2000]) {
        let before = proxy.bytes();
        repository.merge_old_branch(age).await?;
        fleet.push(&members[0], &format!("1.{number}.0")).await?;
        lab.operator.hint(&http, &members[0].images[0]).await?;
        until("the commit", || async { Ok(repository.updates("main").await?.len() == number) }).await?;
        fleet::until(lab, &members, "AwaitingRefresh").await?;
        most = most.max(proxy.bytes() - before);
    }
    let [first, most] = [first, most].map(|bytes| bytes as f64 / 1e6);
    table.add(Row {
        work: "Fetched for an update in a monorepo of 20,000 files and 3,000 commits, after a merge".into(),
        measured: format!("at most {:.0} kB; the first fetch is {first:.0} MB", most * 1000.0),
        target: "at most 2 MB",
        holds: Some(most <= 2.0),
        ..Row::default()
    });
    fleet.remove(&members).await
}
