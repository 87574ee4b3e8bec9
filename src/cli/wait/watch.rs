//! Follows some objects for `wait`, through restarts of the API server.

use std::collections::BTreeMap;

use futures::{Stream, StreamExt};
use kube::ResourceExt;
use kube::api::ApiResource;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use serde_json::Value;

use crate::cli::cluster::{Cluster, cause};
use crate::controller::to_json;

pub enum Seen {
    /// All that there are, by name.
    All(BTreeMap<String, Value>),
    /// `None` if it has been deleted.
    One(String, Option<Value>),
}

impl Seen {
    /// For a watch of a single name. `None` if that is gone.
    pub fn only(self) -> Option<Value> {
        match self {
            Self::All(all) => all.into_values().next(),
            Self::One(_, object) => object,
        }
    }
}

pub fn named(name: &str) -> watcher::Config {
    watcher::Config::default().fields(&format!("metadata.name={name}"))
}

pub fn changes(
    cluster: &Cluster,
    resource: &ApiResource,
    which: watcher::Config,
) -> impl Stream<Item = anyhow::Result<Seen>> + Unpin + use<> {
    let mut listed = BTreeMap::new();
    let change = move |event| {
        std::future::ready(match event {
            Ok(Event::Init) => {
                listed.clear();
                None
            }
            Ok(Event::InitApply(object)) => {
                listed.insert(ResourceExt::name_any(&object), to_json(object));
                None
            }
            Ok(Event::InitDone) => Some(Ok(Seen::All(std::mem::take(&mut listed)))),
            Ok(Event::Apply(object)) => Some(Ok(Seen::One(object.name_any(), Some(to_json(object))))),
            Ok(Event::Delete(object)) => Some(Ok(Seen::One(object.name_any(), None))),
            Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) if matches!(&error, kube::Error::Api(status) if matches!(status.code, 401 | 403)) => {
                Some(Err(cause(error).context("cannot watch the policy")))
            }
            // The API server may be restarting.
            Err(_) => None,
        })
    };
    watcher(cluster.api(resource), which).default_backoff().filter_map(change).boxed()
}
