//! Upgrading from the released landfall, commit 97cc6f8. `left-by-release.yaml` has what that binary has
//! stored in each case. With `RELEASED` set the binary runs in place of the record, and with `RECORD` too, the
//! record is written anew.

mod case;
mod record;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use landfall_e2e::{Scenario, documents, has, project};
use serde_json::{Value, json};

use crate::all_pass;
use crate::pull_requests::requests;
use case::{CASES, Case};
use record::Record;

crate::tests![upgrade];

const RECORD: &str = "e2e/fixtures/upgrade/left-by-release.yaml";
const HEADER: &str = "# What landfall at commit 97cc6f8 leaves. The test `upgrade` writes it anew with RELEASED and RECORD set.\n";
/// How many cases roll out at once, so that they do not starve the other tests.
const ROLLOUTS: usize = 5;

async fn upgrade(mut s: Scenario) -> Result<()> {
    // The released binary knows no such key.
    let [mut pod] = s.own_release("config: {warmUpAfter: null}").await?.pods(Some("own")).await?;
    let cases =
        try_join_all(CASES.map(|(name, situation, method)| Case::deploy(&s, name, situation, method)))
            .await?;

    if let Some(released) = std::env::var_os("RELEASED") {
        pod.wrapper = Some(format!(r#"shift; exec '{}' "$@""#, project("").join(released).display()));
        pod.start().await?;
        for_each(&cases, ROLLOUTS, Case::reach_situation).await?;
        ensure!(pod.stop("TERM").await?.success());
        pod.wrapper = None;
        if std::env::var_os("RECORD").is_some() {
            let records = try_join_all(cases.iter().map(Record::take)).await?;
            let records: BTreeMap<_, _> = cases.iter().map(|case| case.name).zip(records).collect();
            std::fs::write(project(RECORD), HEADER.to_owned() + &serde_saphyr::to_string(&records)?)?;
        }
    } else {
        let records = documents(&std::fs::read_to_string(project(RECORD))?)?.remove(0);
        let records: BTreeMap<String, Record> = serde_json::from_value(records)?;
        for_each(&cases, ROLLOUTS, async |case| {
            records.get(case.name).context("it has no record")?.replay(case).await
        })
        .await?;
    }

    let before =
        try_join_all(cases.iter().map(async |case| anyhow::Ok((case.name, Snapshot::take(case).await?))))
            .await?;
    let before: BTreeMap<_, _> = before.into_iter().collect();
    pod.start().await?;
    for_each(&cases, cases.len(), async |case| before[case.name].stands(case).await).await?;
    for_each(&cases, ROLLOUTS, Case::update_again).await
}

/// Runs a step for each case, so many side by side. The error names each case that has failed.
async fn for_each(cases: &[Case], at_once: usize, step: impl AsyncFn(&Case) -> Result<()>) -> Result<()> {
    let steps = stream::iter(cases).map(async |case| step(case).await.context(case.name));
    all_pass(steps.buffer_unordered(at_once).collect::<Vec<_>>().await)
}

/// What an upgrade must leave alone.
struct Snapshot {
    /// The branches, the pull requests, and how many writes of each kind landfall has tried.
    outside: Value,
    /// For each policy: its status, and how often landfall has written that.
    statuses: Vec<(Value, usize)>,
    renders: usize,
}

impl Snapshot {
    async fn take(case: &Case) -> Result<Self> {
        let s = &case.s;
        let mut outside = json!({ "branches": s.repository().served(&["show-ref", "--heads"]).await? });
        for request in requests(s).await? {
            outside[request["url"].to_string()] =
                json!([request["state"], request["title"], request["body"]]);
        }
        for write in [
            "POST /shop/${NAME}.git/git-receive-pack",
            "POST /api/v1/repos/shop/${NAME}/",
            "PATCH /api/v1/repos/shop/${NAME}/",
        ] {
            outside[write] = s.lab.gitea.requests(&s.expand(write)).into();
        }
        let mut statuses = Vec::new();
        for policy in case.policies() {
            outside[&policy.name] = json!({ "patches": policy.writes("applications").len(), "events": policy.writes("events").len() });
            let stored = policy
                .writes("imageupdatepolicies")
                .into_iter()
                .filter(|entry| entry["responseStatus"]["code"] == 200);
            statuses.push((policy.status().await?, stored.count()));
        }
        Ok(Self { outside, statuses, renders: s.lab.operator.renders(&s.name).len() })
    }

    /// Lets the new release work on the case, and fails if it does more than add fields to a status: `version` at once,
    /// `claim` when git has answered, and what follows from that.
    async fn stands(&self, case: &Case) -> Result<()> {
        case.until_examined(self.renders).await?;
        let now = Self::take(case).await?;
        for ((before, writes_before), (after, writes)) in self.statuses.iter().zip(&now.statuses) {
            ensure!(has(after, before), "the status has changed: {}", json_patch::diff(before, after));
            ensure!(
                writes - writes_before <= 3,
                "the status was written {} times, and is {after}",
                writes - writes_before
            );
        }
        ensure!(now.outside == self.outside, "there was {}\nand there is {}", self.outside, now.outside);
        Ok(())
    }
}
