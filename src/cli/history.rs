//! `landfall history`

use anstyle::Style;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::Serialize;

use super::cluster::Place;
use super::output::Output;
use super::table::table;
use crate::api::{HistoryEntry, ImageStatus, PolicyStatus, Rejected};
use crate::image::brief;

#[derive(clap::Args)]
#[command(after_help = "A policy keeps its last ten writes.")]
pub struct Arguments {
    /// The ImageUpdatePolicy.
    policy: String,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    write: &'a HistoryEntry,
    outcome: String,
}

#[tokio::main]
pub async fn execute(arguments: Arguments) -> anyhow::Result<()> {
    let cluster = arguments.place.connect().await?;
    let status = cluster.policy(&arguments.policy).await?.status.unwrap_or_default();
    let entries: Vec<Entry> = (status.history.iter().enumerate())
        .map(|(index, write)| Entry { write, outcome: outcome(&status, index, write) })
        .collect();
    arguments.output.show(&entries, || {
        if entries.is_empty() {
            eprintln!("Policy {} has written nothing.", arguments.policy);
            return Ok(String::new());
        }
        let header = ["WRITTEN", "IMAGE", "FROM", "TO", "OUTCOME", "LANDED", "APPROVED BY", "COMMIT"];
        Ok(table(&header, &entries.iter().map(row).collect::<Vec<_>>()))
    })
}

fn outcome(status: &PolicyStatus, index: usize, write: &HistoryEntry) -> String {
    let image = status.image(&write.alias);
    let failure = |version: &String| {
        let mut rejected = image.into_iter().flat_map(|image| &image.rejected);
        rejected.find(|rejected| rejected.version == *version).map(|rejected| rejected.reason)
    };
    let next = status.history.iter().skip(index + 1).find(|later| later.alias == write.alias);
    let goes_back = |image: &ImageStatus| {
        let is_undone =
            |it: &&Rejected| Some(&it.version) == write.from.as_ref() && it.time <= write.written_at;
        image
            .rejected
            .iter()
            .filter(is_undone)
            .any(|it| it.fallback.as_ref().is_none_or(|good| *good == write.to))
    };
    let outcome = match (&write.applied_at, failure(&write.to), next, image) {
        (Some(_), ..) => "Landed".into(),
        (None, Some(reason), ..) => format!("Failed ({reason})"),
        (None, None, None, Some(image)) if image.desired.as_ref() == Some(&write.to) => {
            format!("{} ({})", image.state, image.reason)
        }
        (None, ..) => "Replaced".into(),
    };
    if image.is_some_and(goes_back) { format!("{outcome}, as a rollback") } else { outcome }
}

fn row(Entry { write, outcome }: &Entry<'_>) -> (Style, Vec<String>) {
    let time = |time: &Time| format!("{:.0}", time.0);
    let cells = vec![
        time(&write.written_at),
        write.alias.clone(),
        write.from.as_deref().map(brief).unwrap_or_default(),
        brief(&write.to),
        outcome.clone(),
        write.applied_at.as_ref().map(time).unwrap_or_default(),
        write.approved_by.clone().unwrap_or_default(),
        format!("{:.7}", write.commit.as_deref().unwrap_or_default()),
    ];
    (Style::new(), cells)
}
