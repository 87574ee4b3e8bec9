//! The watches that keep the cache current: one for each kind and namespace.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::{join_all, select_all};
use futures::{FutureExt, StreamExt};
use kube::Api;
use kube::runtime::watcher::{self, Event};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::approval_kinds::Admission;
use super::argocd_settings::{MAIN_CONFIG_MAP, PARAMETERS_CONFIG_MAP, SET_CONTROLLER, SettingsPart};
use super::kinds::{Kind, Parsed, Trimmed};
use super::policies::PackedPolicy;
use super::{Cache, Name};
use crate::api::{ImageUpdateApproval, ImageUpdateNotifier, ImageUpdatePolicySet};
use crate::argocd::image_updater::ImageUpdater;
use crate::argocd::selection::Labels;
use crate::argocd::{Application, ApplicationSet, Project};
use crate::controller::settings::Settings;
use crate::controller::watch::{Importance, events, is_not_installed, is_out_of_reach};

/// A page is held whole as text, and an Application can be large.
const PAGE_SIZE: u32 = 100;

#[derive(Clone, Copy, PartialEq)]
enum ListProgress {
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
    let in_argocd = || within(Some(&settings.argocd_namespace));
    let installation = [
        in_argocd().spawn::<Project>(tasks, Vec::new()),
        in_argocd().spawn::<SettingsPart<MAIN_CONFIG_MAP>>(tasks, Vec::new()),
        in_argocd().spawn::<SettingsPart<PARAMETERS_CONFIG_MAP>>(tasks, Vec::new()),
        in_argocd().spawn::<SettingsPart<SET_CONTROLLER>>(tasks, Vec::new()),
        within(None).spawn::<Admission<false>>(tasks, Vec::new()),
        within(None).spawn::<Admission<true>>(tasks, Vec::new()),
    ];
    let mut namespaces: Vec<Option<&String>> = settings.watch_namespaces.iter().map(Some).collect();
    namespaces.extend(namespaces.is_empty().then_some(None));
    let policies = namespaces.into_iter().map(|namespace| {
        let applications = within(namespace).spawn::<Application>(tasks, Vec::new());
        let sets = within(namespace).spawn::<ApplicationSet>(tasks, Vec::new());
        let updaters = within(namespace).spawn::<ImageUpdater>(tasks, Vec::new());
        let approvals = within(namespace).spawn::<Parsed<ImageUpdateApproval>>(tasks, Vec::new());
        let notifiers = within(namespace).spawn::<Parsed<ImageUpdateNotifier>>(tasks, Vec::new());
        let policies = within(namespace).spawn::<Parsed<(PackedPolicy, Labels)>>(
            tasks,
            [applications, sets, updaters, approvals, notifiers]
                .into_iter()
                .chain(installation.clone())
                .collect(),
        );
        // A set that saw no Application would remove its policies.
        within(namespace).spawn::<Parsed<ImageUpdatePolicySet>>(tasks, vec![policies.clone()]);
        policies
    });
    let policies: Vec<_> = policies.collect();
    async move {
        join_all(policies.iter().map(|policies| until(policies.clone(), |now| now != ListProgress::Unknown)))
            .await;
        select_all(
            policies.into_iter().map(|policies| until(policies, |now| now == ListProgress::Listed).boxed()),
        )
        .await;
    }
}

async fn until(mut progress: watch::Receiver<ListProgress>, test: fn(ListProgress) -> bool) -> ListProgress {
    progress.wait_for(|now| test(*now)).await.map_or(ListProgress::Unknown, |now| *now)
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
        after: Vec<watch::Receiver<ListProgress>>,
    ) -> watch::Receiver<ListProgress> {
        let (progress, seen) = watch::channel(ListProgress::Unknown);
        tasks.spawn(async move {
            for other in after {
                if until(other.clone(), |now| now != ListProgress::Unknown).await == ListProgress::OutOfReach
                {
                    progress.send_replace(ListProgress::OutOfReach);
                }
                until(other, |now| now == ListProgress::Listed).await;
            }
            self.run::<T>(progress).await;
        });
        seen
    }

    async fn run<T: Kind>(self, progress: watch::Sender<ListProgress>) {
        let api: Api<Trimmed<T>> = match &self.namespace {
            Some(namespace) => Api::namespaced_with(self.kube.clone(), namespace, &T::resource()),
            None => Api::all_with(self.kube.clone(), &T::resource()),
        };
        let mut events = std::pin::pin!(events(
            api,
            T::narrow(watcher::Config::default().page_size(PAGE_SIZE)),
            T::NAME,
            T::IMPORTANCE
        ));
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
                    progress.send_replace(ListProgress::Listed);
                }
                Err(error) if is_not_installed(&error, T::IMPORTANCE) => {
                    List::<T>::default().apply(&self.cache, self.namespace.as_deref());
                    progress.send_replace(ListProgress::Listed);
                }
                Err(error) if is_out_of_reach(&error) && *progress.borrow() == ListProgress::Unknown => {
                    progress.send_replace(if T::IMPORTANCE == Importance::Required {
                        ListProgress::OutOfReach
                    } else {
                        ListProgress::Listed
                    });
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
