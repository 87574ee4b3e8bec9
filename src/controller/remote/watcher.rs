//! The task that watches one policy of another cluster, for all that follow it with one kubeconfig.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::Api;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::{self, Event};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};

use super::client::{self, WATCH_SECONDS};
use crate::api::{Finding, ImageUpdatePolicy, PolicyRef, Reason};
use crate::argocd::Application;
use crate::controller::cache::{argo_resource, to_json};
use crate::controller::upstreams::{RemoteAnswer, RemoteCopy};
use crate::plan::clearance::{RemotePolicy, UpstreamRequest};
use crate::runtime::{Backoff, Topic, TopicKind};

const RETRY: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(15) };
/// The Secret is read again after so long, in case it now names another cluster.
const LONGEST_CONNECTION: Duration = Duration::from_secs(600);

pub struct RemoteWatches;

impl TopicKind for RemoteWatches {
    const TASK: &'static str = "upstream watch";
    type Key = RemotePolicy;
    type Request = UpstreamRequest;
    type Answer = RemoteAnswer;
    type Progress = ();
    type State = ();

    fn key(_: &PolicyRef, request: &UpstreamRequest) -> RemotePolicy {
        request.policy.clone()
    }

    fn replaces(_: &UpstreamRequest, _: &UpstreamRequest) -> bool {
        true
    }
}

/// Each state of one object, from its first list on. `None` while it does not exist.
type States = BoxStream<'static, Result<Option<Value>, Finding>>;

pub struct RemoteWatcher {
    kube: kube::Client,
    limit: Duration,
    topic: Arc<Topic<RemoteWatches>>,
    answer: Option<RemoteAnswer>,
    /// The last copy, which the next follows. The answer has it too, unless only its generation is new.
    application: Option<Application>,
    /// Since the last answer that was no failure.
    failures: u32,
}

impl RemoteWatcher {
    pub fn new(kube: kube::Client, limit: Duration, topic: Arc<Topic<RemoteWatches>>) -> Self {
        Self { kube, limit, topic, answer: None, application: None, failures: 0 }
    }

    pub async fn run(mut self) {
        loop {
            let Err(finding) = self.watch().await else { continue };
            self.failures += 1;
            // A watch that has expired or was cut off is no outage, unless the next fails too.
            if self.failures > 1 || finding.reason == Reason::UpstreamInvalid {
                self.answer = Some(Err(finding));
            }
            let until = Instant::now() + RETRY.after(self.failures);
            while Instant::now() < until {
                self.publish();
                tokio::time::timeout_at(until, self.topic.changed()).await.ok();
            }
        }
    }

    /// Lists and then watches, until it is time for a new list.
    async fn watch(&mut self) -> Result<(), Finding> {
        let (read_at, ends) = (Timestamp::now(), Instant::now() + LONGEST_CONNECTION);
        let topic = self.topic.clone();
        let RemotePolicy { kubeconfig, namespace, name, .. } = &topic.key;
        let remote = client::connect(&self.kube, kubeconfig, self.limit).await?;
        let mut policies = states(&remote, namespace, ApiResource::erase::<ImageUpdatePolicy>(&()), name);
        let mut policy = read(policies.try_next().await?.flatten())?;
        let application_name = |policy: &Option<Arc<ImageUpdatePolicy>>| {
            Some(policy.as_ref()?.spec.application_ref.name.clone())
        };
        let watched = application_name(&policy);
        let mut applications = match &watched {
            Some(name) => states(&remote, namespace, argo_resource("Application"), name),
            None => stream::once(async { Ok(None) }).chain(stream::pending()).boxed(),
        };
        let mut application = self.follow(applications.try_next().await?.flatten(), None);
        let started = Instant::now();
        while application_name(&policy) == watched {
            let copy = |policy| RemoteCopy { policy, application: application.clone(), read_at };
            self.answer = Some(Ok(policy.clone().map(copy)));
            self.publish();
            tokio::select! {
                state = policies.try_next() => policy = read(self.lasted(started, state)?)?,
                state = applications.try_next() => {
                    let state = self.lasted(started, state)?;
                    application = self.follow(state, application);
                }
                () = topic.changed() => {}
                () = sleep(self.until_read(read_at)) => break,
                () = sleep_until(ends) => break,
            }
        }
        self.failures = 0;
        Ok(())
    }

    /// A watch that fails at once, where the list has not, must be backed off from too.
    fn lasted(
        &mut self,
        started: Instant,
        state: Result<Option<Option<Value>>, Finding>,
    ) -> Result<Option<Value>, Finding> {
        if started.elapsed() > RETRY.first {
            self.failures = 0;
        }
        state.map(Option::flatten)
    }

    /// The copy to publish, which stays `published` unless it differs from that.
    fn follow(
        &mut self,
        state: Option<Value>,
        published: Option<Arc<Application>>,
    ) -> Option<Arc<Application>> {
        self.application =
            state.map(|json| Application::from_json(&json).following(self.application.as_ref()));
        let now = self.application.as_ref()?;
        published.filter(|before| !before.differs_from(now)).or_else(|| Some(now.clone().into()))
    }

    /// How long it is until a follower needs a later list than that of `read_at`.
    fn until_read(&self, read_at: Timestamp) -> Duration {
        let wanted =
            self.topic.lock().all().filter_map(|it| it.request.read_at).filter(|at| *at > read_at).min();
        let wait = |at: Timestamp| at.duration_since(Timestamp::now()).try_into().unwrap_or_default();
        wanted.map_or(LONGEST_CONNECTION, wait).min(LONGEST_CONNECTION)
    }

    fn publish(&self) {
        let Some(answer) = &self.answer else { return };
        for (policy, own) in self.topic.lock().by_policy() {
            own.iter_mut().for_each(|subscription| self.topic.publish(policy, subscription, answer.clone()));
        }
    }
}

fn read(state: Option<Value>) -> Result<Option<Arc<ImageUpdatePolicy>>, Finding> {
    let unreadable = |error| Finding::new(Reason::UpstreamInvalid, format!("{error}; upgrade landfall here"));
    state
        .map(|json| ImageUpdatePolicy::read(&json).map(|policy| policy.folded().into()).map_err(unreadable))
        .transpose()
}

fn states(remote: &kube::Client, namespace: &str, resource: ApiResource, name: &str) -> States {
    let api: Api<DynamicObject> = Api::namespaced_with(remote.clone(), namespace, &resource);
    let config = watcher::Config::default().fields(&format!("metadata.name={name}")).timeout(WATCH_SECONDS);
    let mut listed = None;
    let state = move |event| {
        std::future::ready(match event {
            Ok(Event::Init) => None,
            Ok(Event::InitApply(object)) => {
                listed = Some(to_json(object));
                None
            }
            Ok(Event::InitDone) => Some(Ok(listed.take())),
            Ok(Event::Apply(object)) => Some(Ok(Some(to_json(object)))),
            Ok(Event::Delete(_)) => Some(Ok(None)),
            Err(error) => Some(Err(unavailable(&resource, error))),
        })
    };
    watcher::watcher(api, config).filter_map(state).boxed()
}

fn unavailable(resource: &ApiResource, error: watcher::Error) -> Finding {
    use watcher::Error::{InitialListFailed, WatchError, WatchFailed, WatchStartFailed};
    let code = match &error {
        InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status)) => {
            Some(status.code)
        }
        WatchFailed(kube::Error::Api(status)) | WatchError(status) => Some(status.code),
        _ => None,
    };
    // The server's own words are not repeated: the kubeconfig may name one that its author cannot otherwise reach.
    let message = match (code, &error) {
        (Some(401), _) => "its cluster refuses the login; renew that in the Secret".into(),
        (Some(403), _) => {
            format!("the login may not list and watch {} there; grant it that", resource.plural)
        }
        (Some(404), _) => format!("its server has no {}; check the kubeconfig's server", resource.plural),
        (Some(code), _) => format!("its server answers with status {code}; it is tried again"),
        (
            None,
            InitialListFailed(kube::Error::Service(cause)) | WatchStartFailed(kube::Error::Service(cause)),
        ) => {
            format!(
                "its server cannot be reached, and is tried again; check the kubeconfig and the network: {cause}"
            )
        }
        (None, _) => "its server does not answer as an API server does; it is tried again".into(),
    };
    Finding::new(Reason::UpstreamUnavailable, message)
}
