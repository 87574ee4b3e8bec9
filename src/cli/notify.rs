//! `landfall notify`. The operator sends the sample, so that it takes the way of a real message, and so that nobody
//! needs to read the Secret.

use std::time::Duration;

use anyhow::{Context, bail};
use futures::TryStreamExt;
use kube::api::{ApiResource, Patch, PatchParams};
use serde_json::json;

use super::changes::{changes, named};
use super::cluster::{Place, cause};
use super::output::{print, styled};
use crate::api::{ImageUpdateNotifier, NotifierTest, TEST_ANNOTATION};

/// Longer than the operator waits for a receiver by default.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub struct Arguments {
    /// Have this ImageUpdateNotifier send a sample. For a forge, it checks the token and marks no commit.
    #[arg(long, env = "LANDFALL_TEST", value_name = "NAME")]
    test: String,

    #[command(flatten)]
    place: Place,
}

#[tokio::main]
pub async fn execute(Arguments { test: name, place }: Arguments) -> anyhow::Result<()> {
    let cluster = place.connect().await?;
    let resource = &ApiResource::erase::<ImageUpdateNotifier>(&());
    cluster.existing(resource, &name).await?;
    let request = jiff::Timestamp::now().to_string();
    let patch = Patch::Merge(json!({ "metadata": { "annotations": { TEST_ANNOTATION: request } } }));
    let asked = cluster.api(resource).patch(&name, &PatchParams::default(), &patch).await;
    asked.map_err(cause).with_context(|| format!("cannot ask notifier {name} for a sample"))?;

    let answered = async {
        let mut changes = changes(cluster.api(resource), named(&name));
        loop {
            let notifier = changes.try_next().await?.and_then(|seen| seen.only());
            let test =
                notifier.context("the notifier has been deleted")?.pointer("/status/lastTest").cloned();
            let test = test.and_then(|test| serde_json::from_value::<NotifierTest>(test).ok());
            if let Some(test) = test.filter(|test| test.request == request) {
                return anyhow::Ok(test);
            }
        }
    };
    let test = tokio::time::timeout(PATIENCE, answered).await.ok().with_context(|| {
        format!("landfall has not answered; check that it runs and watches namespace {}", cluster.namespace)
    })??;
    let message = styled(anstyle::Style::new(), &test.message);
    if !test.passed {
        bail!("notifier {name} does not work: {message}");
    }
    print(&format!("Notifier {name} works: {message}.\n"))
}
