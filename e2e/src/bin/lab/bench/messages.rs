//! How many chat messages a whole fleet makes when it lands together.

use anyhow::Result;
use landfall_e2e::NAMESPACE;
use landfall_e2e::receivers::{Receiver, Service};
use serde_json::{Value, json};

use super::table::{Row, Table};
use super::wait::until;
use super::workload::Workload;

/// The fleet must have been patched.
pub async fn measure(fleet: &Workload<'_>, table: &mut Table) -> Result<()> {
    println!("Counting the messages for its landing…");
    let (cluster, chat) = (&fleet.lab.cluster, Receiver::start(Service::GoogleChat).await?);
    let metadata = json!({ "name": "chat", "namespace": NAMESPACE });
    cluster.secret("chat", json!({ "url": chat.url() })).await?;
    let spec = json!({ "type": "GoogleChat", "secretRef": { "name": "chat" } });
    let notifier = json!({ "apiVersion": "landfall.dev/v1alpha1", "kind": "ImageUpdateNotifier", "metadata": metadata, "spec": spec });
    cluster.apply(&notifier.to_string()).await?;
    cluster.kubectl(&["wait", "iun/chat", "--for=condition=Ready"]).await?;

    fleet.roll_out().await?;
    let is_told = || async {
        Ok(chat.taken()?.iter().map(|(_, message)| landings(message)).sum::<usize>() >= fleet.members.len())
    };
    until("the messages", is_told).await?;
    let messages = chat.taken()?.len();
    table.add(Row {
        work: "Chat messages when those 1,000 land together".into(),
        measured: messages.to_string(),
        target: "at most 10",
        holds: Some(messages <= 10),
        ..Row::default()
    });
    cluster.kubectl(&["delete", "iun/chat"]).await?;
    fleet.until_settled(0).await
}

/// A digest has its count as the last word but one of its first line.
fn landings(message: &Value) -> usize {
    let title = message["text"].as_str().and_then(|text| text.lines().next());
    title.and_then(|title| title.rsplit(' ').nth(1)?.parse().ok()).unwrap_or(1)
}
