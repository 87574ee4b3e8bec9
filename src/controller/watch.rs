//! A watch that never ends. It logs the first of several failures in a row, and backs off after each.

use std::fmt::Debug;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

use crate::runtime::Backoff;

const RETRY: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(8) };
/// How often to ask whether a CRD that few clusters have has been installed.
const NOT_INSTALLED_RETRY: Duration = Duration::from_secs(120);

/// How much a kind matters. The text says what follows if it cannot be listed.
#[derive(Clone, Copy, PartialEq)]
pub enum Importance {
    Required,
    Wanted(&'static str),
    /// Most clusters do not have its CRD.
    IfInstalled(&'static str),
    /// The cluster may be too old for it, and the chart may give no right to it.
    IfAllowed,
}

pub fn events<K>(
    api: Api<K>,
    config: watcher::Config,
    kind: &'static str,
    importance: Importance,
) -> impl Stream<Item = watcher::Result<Event<K>>> + Send
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let failures = WatchFailures { namespace: api.namespace().map(Into::into), kind, importance, last: None };
    let start = (watcher::watcher(api, config).boxed(), failures, None::<Duration>);
    stream::unfold(start, |(mut events, mut failures, pause)| async move {
        if let Some(pause) = pause {
            tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
        }
        let event = events.next().await?;
        let pause = match &event {
            // Each try starts with this event, even one that then fails.
            Ok(Event::Init) => None,
            Ok(_) => {
                failures.last = None;
                None
            }
            Err(error) => failures.record(error),
        };
        Some((event, (events, failures, pause)))
    })
}

struct WatchFailures {
    namespace: Option<String>,
    kind: &'static str,
    importance: Importance,
    /// How many have come in a row, and whether the last was a refusal.
    last: Option<(u32, bool)>,
}

impl WatchFailures {
    /// Returns how long to wait.
    fn record(&mut self, error: &watcher::Error) -> Option<Duration> {
        let Self { namespace, kind, .. } = &*self;
        let is_refused = is_out_of_reach(error);
        if matches!(error, watcher::Error::WatchError(status) if status.code == 410) {
            tracing::debug!(namespace, kind, "the watch expired");
            return None;
        }
        if is_not_installed(error, self.importance) {
            return Some(NOT_INSTALLED_RETRY);
        }
        match self.importance {
            _ if self.last.is_some_and(|(_, was_refused)| was_refused == is_refused) => {}
            Importance::IfAllowed => {}
            _ if !is_refused => {
                tracing::warn!(namespace, %error, kind, "the watch failed, and will be started again")
            }
            Importance::Required => {
                tracing::error!(namespace, %error, "cannot list the kind {kind}; check that its CRD is installed, and landfall's RBAC")
            }
            Importance::Wanted(so) | Importance::IfInstalled(so) => {
                tracing::error!(namespace, %error, "cannot list the kind {kind}, so {so}; check that its CRD is installed, and landfall's RBAC")
            }
        }
        let failures = self.last.map_or(0, |(failures, _)| failures).saturating_add(1);
        self.last = Some((failures, is_refused));
        Some(RETRY.after(failures))
    }
}

/// Whether its CRD or the right to it is missing.
pub fn is_out_of_reach(error: &watcher::Error) -> bool {
    matches!(refusal(error), Some(403 | 404))
}

/// Whether it cannot be listed, and that is no fault.
pub fn is_not_installed(error: &watcher::Error, importance: Importance) -> bool {
    matches!(
        (importance, refusal(error)),
        (Importance::IfInstalled(_), Some(404)) | (Importance::IfAllowed, Some(403 | 404))
    )
}

fn refusal(error: &watcher::Error) -> Option<u16> {
    match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status)) => Some(status.code),
        watcher::Error::WatchStartFailed(kube::Error::Api(status)) | watcher::Error::WatchError(status)
            if status.code == 404 =>
        {
            Some(404)
        }
        _ => None,
    }
}
