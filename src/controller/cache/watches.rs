//! The watches that keep the cache current: one for each kind and namespace.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, select_all};
use futures::{FutureExt, Stream, StreamExt, stream};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::kinds::{Kind, Trimmed};
use super::policies::Packed;
use super::{Cache, Name, Settings};
use crate::argocd::{Application, ApplicationSet, Project};

/// A page is held whole as text, and an Application can be large.
const PAGE_SIZE: u32 = 100;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unknown,
    /// Its CRD or the right to it is missing. It goes on trying.
    OutOfReach,
    Listed,
}

/// Starts all watches. The future is ready once work can start: when each namespace is either listed or out of
/// reach, so that one which has been deleted does not stop the others, and at least one is listed.
pub fn watch_all(
    kube: &kube::Client,
    cache: &Arc<Cache>,
    settings: &Settings,
    tasks: &mut JoinSet<()>,
) -> impl Future<Output = ()> + use<> {
    let within = |namespace: Option<&String>| Watch {
        kube: kube.clone(),
        cache: cache.clone(),
        namespace: namespace.cloned(),
    };
    let projects = within(Some(&settings.argocd_namespace)).spawn::<Project>(tasks, Vec::new());
    let mut namespaces: Vec<Option<&String>> = settings.watch_namespaces.iter().map(Some).collect();
    namespaces.extend(namespaces.is_empty().then_some(None));
    let policies = namespaces.into_iter().map(|namespace| {
        let applications = within(namespace).spawn::<Application>(tasks, Vec::new());
        let sets = within(namespace).spawn::<ApplicationSet>(tasks, Vec::new());
        within(namespace).spawn::<Result<Packed, String>>(tasks, vec![applications, sets, projects.clone()])
    });
    let policies: Vec<_> = policies.collect();
    async move {
        join_all(policies.iter().map(|policies| until(policies.clone(), |now| now != Progress::Unknown)))
            .await;
        select_all(
            policies.into_iter().map(|policies| until(policies, |now| now == Progress::Listed).boxed()),
        )
        .await;
    }
}

async fn until(mut progress: watch::Receiver<Progress>, test: fn(Progress) -> bool) -> Progress {
    progress.wait_for(|now| test(*now)).await.map_or(Progress::Unknown, |now| *now)
}

struct Watch {
    kube: kube::Client,
    cache: Arc<Cache>,
    /// `None` for all.
    namespace: Option<String>,
}

impl Watch {
    /// It starts when all of `after` are listed.
    fn spawn<T: Kind>(
        self,
        tasks: &mut JoinSet<()>,
        after: Vec<watch::Receiver<Progress>>,
    ) -> watch::Receiver<Progress> {
        let (progress, seen) = watch::channel(Progress::Unknown);
        tasks.spawn(async move {
            for other in after {
                if until(other.clone(), |now| now != Progress::Unknown).await == Progress::OutOfReach {
                    progress.send_replace(Progress::OutOfReach);
                }
                until(other, |now| now == Progress::Listed).await;
            }
            self.run::<T>(progress).await;
        });
        seen
    }

    async fn run<T: Kind>(self, progress: watch::Sender<Progress>) {
        let api: Api<Trimmed<T>> = match &self.namespace {
            Some(namespace) => Api::namespaced_with(self.kube.clone(), namespace, &T::resource()),
            None => Api::all_with(self.kube.clone(), &T::resource()),
        };
        let about = T::WITHOUT.map_or(T::NAME.into(), |without| format!("{}, so {without}", T::NAME));
        let mut events = std::pin::pin!(events(api, watcher::Config::default().page_size(PAGE_SIZE), &about));
        let mut list = List::default();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Apply(object)) => {
                    let (name, object) = object.into_parts();
                    T::put(&mut self.cache.0.write(), name, Some(object));
                }
                Ok(Event::Delete(object)) => T::put(&mut self.cache.0.write(), object.into_parts().0, None),
                Ok(Event::Init) => list = List::default(),
                Ok(Event::InitApply(object)) => list.add(object, &self.cache),
                Ok(Event::InitDone) => {
                    std::mem::take(&mut list).apply(&self.cache, self.namespace.as_deref());
                    progress.send_replace(Progress::Listed);
                }
                Err(error) if is_out_of_reach(&error) && *progress.borrow() == Progress::Unknown => {
                    progress.send_replace(T::WITHOUT.map_or(Progress::OutOfReach, |_| Progress::Listed));
                }
                Err(_) => {}
            }
        }
    }
}

/// A list counts only when it is whole, so that no policy is judged without its rivals. Only what differs from
/// the cache is held until then.
struct List<T> {
    names: HashSet<Name>,
    changed: Vec<(Name, Box<T>)>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { names: HashSet::new(), changed: Vec::new() }
    }
}

impl<T: Kind> List<T> {
    fn add(&mut self, object: Trimmed<T>, cache: &Cache) {
        let (name, object) = object.into_parts();
        if !object.is_cached(&name, &cache.read()) {
            self.changed.push((name.clone(), object.into()));
        }
        self.names.insert(name);
    }

    fn apply(self, cache: &Cache, namespace: Option<&str>) {
        let mut content = cache.0.write();
        for name in T::names(&content) {
            if namespace.is_none_or(|namespace| *namespace == *name.namespace) && !self.names.contains(&name)
            {
                T::put(&mut content, name, None);
            }
        }
        self.changed.into_iter().for_each(|(name, object)| T::put(&mut content, name, Some(*object)));
    }
}

/// A watch that never ends. It logs the first failure of a row, and waits ever longer after each.
pub fn events<K>(
    api: Api<K>,
    config: watcher::Config,
    about: &str,
) -> impl Stream<Item = watcher::Result<Event<K>>> + Send
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let namespace = api.namespace().map(ToOwned::to_owned);
    let start = (watcher::watcher(api, config).boxed(), None::<(Duration, bool)>, namespace);
    stream::unfold(start, move |(mut events, mut failure, namespace)| async move {
        let mut event = events.next().await?;
        // Each try starts so, whatever becomes of it.
        if let Ok(Event::Init) = event {
            return Some((event, (events, failure, namespace)));
        }
        match &mut event {
            Ok(_) => failure = None,
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {
                tracing::debug!(namespace, kind = about, "the watch expired")
            }
            Err(error) => {
                let is_refused = is_out_of_reach(error);
                match (failure.is_some_and(|(_, was_refused)| was_refused == is_refused), is_refused) {
                    (true, _) => {}
                    (false, true) => {
                        tracing::error!(namespace, %error, "cannot list the kind {about}; check that its CRD is installed, and landfall's RBAC")
                    }
                    (false, false) => {
                        tracing::warn!(namespace, %error, kind = about, "the watch failed, and will be started again")
                    }
                }
                let wait = failure.map_or(FIRST_RETRY, |(wait, _)| LONGEST_RETRY.min(wait * 2));
                failure = Some((wait, is_refused));
                tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            }
        }
        Some((event, (events, failure, namespace)))
    })
}

fn is_out_of_reach(error: &watcher::Error) -> bool {
    matches!(error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if matches!(status.code, 403 | 404))
}
