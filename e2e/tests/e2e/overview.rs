//! `landfall status`, the column `VERSION`, and the annotations of Events.

use std::process::Stdio;

use anyhow::{Context, Result};
use landfall_e2e::{NAMESPACE, Scenario};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::notifications::as_team;
use crate::promotion::{environment, follower};
use crate::{API, HELM, assert_says, settled, update};

crate::tests![the_fleet_at_a_glance];

/// Each line, with one space between its cells and without the column `SINCE`.
async fn table(s: &Scenario, arguments: &[&str]) -> Result<Vec<String>> {
    let (code, output, errors) =
        s.landfall(&[&["status", "-l", &s.expand("team=${NAME}")], arguments].concat()).await?;
    assert_eq!(code, 0, "{errors}");
    let is_age =
        |word: &&str| word.strip_suffix(['s', 'm']).is_some_and(|number| number.parse::<u32>().is_ok());
    let line =
        |line: &str| line.split_whitespace().filter(|word| !is_age(word)).collect::<Vec<_>>().join(" ");
    Ok(output.replace(&s.expand("${IMAGES}"), "IMAGES").replace(&s.name, "shop").lines().map(line).collect())
}

async fn the_fleet_at_a_glance(mut s: Scenario) -> Result<()> {
    as_team(&mut s);
    settled(&s, HELM, API).await?;
    let (prod, lost) = (environment(&s, "a-prod").await?, s.sibling("lost"));
    prod.policy(&follower(&s, &format!("approval: Manual, promotion: {{from: [{{name: {}}}]}}", s.name)))
        .await?;
    lost.policy("images: [{alias: db, repository: '${IMAGES}/db'}]").await?;
    update(&s, "1.1.0").await?;
    tokio::try_join!(prod.until("reason: AwaitingApproval"), lost.until("reason: ApplicationNotFound"))?;

    let approve = "landfall approve shop-a-prod --namespace argocd --image api=1.1.0";
    let expected = [
        "POLICY IMAGE RUNS NEWEST STATE REASON SINCE WAITS FOR",
        "shop-lost db - - Blocked ApplicationNotFound landfall explain shop-lost --namespace argocd",
        &format!("shop-a-prod api 1.0.0 1.1.0 Held AwaitingApproval {approve}"),
        "shop api 1.1.0 1.1.0 Applied Running -",
    ];
    // The API server's cache may be a moment behind.
    let is_shown = || async {
        let lines = table(&s, &[]).await?;
        anyhow::ensure!(lines == expected, "it is {lines:?}");
        Ok(())
    };
    landfall_e2e::eventually("the table", is_shown).await?;
    assert_eq!(
        table(&s, &["-A", "--by", "image", "--image", "api"]).await?[1..],
        [
            "IMAGES/api argocd shop api 1.1.0 1.1.0 Applied Running -",
            &format!("IMAGES/api argocd shop-a-prod api 1.0.0 1.1.0 Held AwaitingApproval {approve}"),
        ]
    );
    assert_eq!(table(&s, &["-n", "default"]).await?, [""; 0]);
    assert_eq!(s.landfall(&["status", "-l", "team=a b"]).await?.0, 2);
    let columns = s.lab.cluster.kubectl(&["get", "iup", &s.name]).await?;
    assert_says(
        &columns.split_whitespace().collect::<Vec<_>>().join(" "),
        &["REASON VERSION AGE", "Running 1.1.0"],
    );

    let mut command = s.lab.operator.as_user()?;
    command.args(["status", "--watch", "-o", "json", "-l", &s.expand("team=${NAME}")]);
    let mut watch = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut until_row = async |expected: Value| {
        let read = async {
            while !landfall_e2e::has(
                &serde_json::from_str(&lines.next_line().await?.context("it has ended")?)?,
                &expected,
            ) {}
            anyhow::Ok(())
        };
        tokio::time::timeout(std::time::Duration::from_secs(90), read)
            .await
            .with_context(|| expected.to_string())?
    };
    until_row(json!({ "policy": s.name, "running": "1.1.0" })).await?;
    s.landfall(&approve.replace("shop", &s.name).split(' ').skip(1).collect::<Vec<_>>()).await?;
    until_row(json!({ "policy": prod.name, "running": "1.1.0", "state": "Applied", "waitsFor": null }))
        .await?;
    s.policies().delete(&lost.name, &Default::default()).await?;
    until_row(json!({ "policy": lost.name, "deleted": true })).await?;

    // Neither the version that ran at first nor the end of a suspension is an Event.
    s.patch_policy("spec: {suspend: true}").await?;
    s.until("reason: Suspended").await?;
    s.patch_policy("spec: {suspend: false}").await?;
    s.until("reason: Running").await?;
    s.patch_policy("spec: {suspend: true}").await?;
    s.until("reason: Suspended").await?;
    s.events_until("Suspended").await?;
    let mut events = s.lab.cluster.list("events.k8s.io/v1", "Event", NAMESPACE).await?;
    events.retain(|event| event["regarding"]["name"] == *s.name && event["reason"] == "Running");
    let annotations: Vec<&Value> = events.iter().map(|event| &event["metadata"]["annotations"]).collect();
    assert_eq!(annotations, [&json!({ "landfall.dev/alias": "api", "landfall.dev/version": "1.1.0" })]);
    Ok(())
}
