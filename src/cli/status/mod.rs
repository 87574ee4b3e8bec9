//! `landfall status`

mod listed;
mod row;
mod services;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use jiff::Timestamp;
use kube::api::{ApiResource, ListParams};
use kube::runtime::watcher;
use kube::{Api, ResourceExt};

use super::changes::{Seen, changes};
use super::cluster::{Place, cause};
use super::exit::refuse_flag;
use super::output::{Format, Output, print_if_read};
use crate::api::ImageUpdatePolicy;
use crate::argocd::selection::parse_selector;
use listed::Listed;
use row::Row;

/// How long a watch gathers changes, so that a burst costs few passes over all rows.
const GATHER: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Arguments {
    /// All namespaces.
    #[arg(short = 'A', long, env = "LANDFALL_ALL_NAMESPACES")]
    all_namespaces: bool,

    /// The labels that a policy must have, as for kubectl.
    #[arg(short = 'l', long, env = "LANDFALL_SELECTOR")]
    selector: Option<String>,

    /// Only the images and charts with this alias, or whose repository is or ends in this.
    #[arg(long, env = "LANDFALL_IMAGE", value_name = "NAME")]
    image: Option<String>,

    /// With image, each service's environments stand together, in the order of promotion.
    #[arg(long, env = "LANDFALL_BY", default_value = "state")]
    by: Order,

    /// Go on, and print each row that changes. In JSON, each is one line.
    #[arg(short, long, env = "LANDFALL_WATCH")]
    watch: bool,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Order {
    /// Trouble first.
    State,
    Image,
}

#[tokio::main(flavor = "current_thread")]
pub async fn execute(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { all_namespaces, selector, image, by, watch, place, output } = arguments;
    let selector = selector.map(|text| parse_selector(&text).unwrap_or_else(|why| refuse_flag(&why)));
    let selector = selector.unwrap_or_default();
    let cluster = place.connect().await?;
    let resource = &ApiResource::erase::<ImageUpdatePolicy>(&());
    let (api, scope) = match all_namespaces {
        true => (Api::all_with(cluster.kube.clone(), resource), "any namespace".into()),
        false => (
            Api::namespaced_with(cluster.kube.clone(), &cluster.namespace, resource),
            format!("namespace {}", cluster.namespace),
        ),
    };
    let view = View { image, by, has_namespaces: all_namespaces, output };
    if watch {
        return view.watch(api, watcher::Config::default().labels_from(&selector)).await;
    }
    let listed =
        listed::all(api, &selector).await.with_context(|| format!("cannot list the policies in {scope}"))?;
    let rows = view.rows(&listed);
    output.show(&rows, || {
        if rows.is_empty() {
            eprintln!("No such image or chart has a policy in {scope}.");
        }
        Ok(view.text(&rows))
    })
}

struct View {
    image: Option<String>,
    by: Order,
    has_namespaces: bool,
    output: Output,
}

impl View {
    fn rows<'a>(&self, policies: impl IntoIterator<Item = &'a Listed>) -> Vec<Row> {
        let mut rows: Vec<Row> = policies.into_iter().flat_map(|listed| Row::all(&listed.policy)).collect();
        rows.sort_by(|one, other| one.order().cmp(&other.order()));
        if self.by == Order::Image {
            services::sort(&mut rows);
        }
        rows.retain(|row| self.image.as_ref().is_none_or(|name| row.is_called(name)));
        rows
    }

    fn text(&self, rows: &[Row]) -> String {
        text::rows(rows, self.has_namespaces, Timestamp::now())
    }

    /// Prints all rows, and then those that change, as `kubectl get --watch` does.
    async fn watch(&self, api: Api<Listed>, which: watcher::Config) -> anyhow::Result<()> {
        // The watch would try a failing list again in silence.
        api.list_metadata(&ListParams::default().limit(1))
            .await
            .map_err(cause)
            .context("cannot list the policies")?;
        let mut changes = changes(api, which).ready_chunks(usize::from(u16::MAX));
        let mut policies: BTreeMap<(Option<String>, String), Listed> = BTreeMap::new();
        let mut shown: Option<Vec<Row>> = None;
        let name = |listed: &Listed| (listed.namespace(), listed.name_any());
        while let Some(all) = changes.next().await {
            for seen in all {
                match seen? {
                    Seen::All(all) => policies = all.into_iter().map(|it| (name(&it), it)).collect(),
                    Seen::Changed(it) => drop(policies.insert(name(&it), it)),
                    Seen::Deleted(it) => drop(policies.remove(&name(&it))),
                }
            }
            let rows = self.rows(policies.values());
            if !print_if_read(&self.news(shown.as_deref(), &rows)?)? {
                break;
            }
            shown = Some(rows);
            tokio::time::sleep(GATHER).await;
        }
        Ok(())
    }

    fn news(&self, shown: Option<&[Row]>, rows: &[Row]) -> anyhow::Result<String> {
        let news = Row::changes(shown.unwrap_or_default(), rows);
        Ok(match self.output.format {
            Format::Json => news
                .iter()
                .map(|row| Ok(serde_json::to_string(row)? + "\n"))
                .collect::<anyhow::Result<_>>()?,
            Format::Text => text::news(rows, &news, self.has_namespaces, shown.is_none(), Timestamp::now()),
        })
    }
}
