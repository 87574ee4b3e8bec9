//! Follows some objects, through restarts of the API server.

use std::fmt::Debug;

use futures::{Stream, StreamExt};
use kube::api::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::cluster::cause;
use crate::controller::to_json;

pub enum Seen<K> {
    /// All that there are.
    All(Vec<K>),
    Changed(K),
    Deleted(K),
}

impl Seen<DynamicObject> {
    /// For a watch of a single name. `None` if that is gone.
    pub fn only(self) -> Option<Value> {
        match self {
            Self::All(all) => all.into_iter().next().map(to_json),
            Self::Changed(object) => Some(to_json(object)),
            Self::Deleted(_) => None,
        }
    }
}

pub fn named(name: &str) -> watcher::Config {
    watcher::Config::default().fields(&format!("metadata.name={name}"))
}

pub fn changes<K>(api: Api<K>, which: watcher::Config) -> impl Stream<Item = anyhow::Result<Seen<K>>> + Unpin
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let mut listed = Vec::new();
    let change = move |event| {
        std::future::ready(match event {
            Ok(Event::Init) => {
                listed.clear();
                None
            }
            Ok(Event::InitApply(object)) => {
                listed.push(object);
                None
            }
            Ok(Event::InitDone) => Some(Ok(Seen::All(std::mem::take(&mut listed)))),
            Ok(Event::Apply(object)) => Some(Ok(Seen::Changed(object))),
            Ok(Event::Delete(object)) => Some(Ok(Seen::Deleted(object))),
            Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) if matches!(&error, kube::Error::Api(status) if matches!(status.code, 401 | 403)) => {
                Some(Err(cause(error).context("cannot watch")))
            }
            // The API server may be restarting.
            Err(_) => None,
        })
    };
    watcher(api, which).default_backoff().filter_map(change).boxed()
}
