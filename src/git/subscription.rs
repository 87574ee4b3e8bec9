//! git's topics: one for each repository, with a subscription for each image that a policy keeps in it.

use std::collections::VecDeque;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::file_state::CachedRead;
use super::notes::CachedNotes;
use crate::api::{Finding, PolicyRef};
use crate::plan::git::{FileAnswer, FileNotes, FileRequest, Intent, Remote};
use crate::runtime::{Backoff, Subscribers, Subscription, Subscriptions, TopicKind};
use crate::telemetry::Trace;

/// Queued changes are pushed after this much quiet, so that updates which come together go in one push. The longer they
/// have been coming, the longer the quiet must be, up to four times this.
const QUIET: Duration = Duration::from_millis(250);
/// Without any quiet, they are pushed this long after the first.
const LONGEST_WAIT: Duration = Duration::from_secs(8);
const FIRST_RETRY: Duration = Duration::from_secs(3);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
const KNOWN_COMMITS: usize = 1024;

pub struct Repositories;

impl TopicKind for Repositories {
    const TASK: &'static str = "git repository";
    /// The identity of the repository's URL.
    type Key = String;
    type Request = FileRequest;
    type Answer = (FileAnswer, FileNotes);
    type Progress = FileProgress;
    type State = RepositoryState;

    fn key(_: &PolicyRef, request: &FileRequest) -> String {
        request.query.remote.url.identity()
    }

    fn replaces(new: &FileRequest, old: &FileRequest) -> bool {
        new.alias == old.alias
    }

    fn on_request(
        state: &mut RepositoryState,
        subscription: &mut Subscription<Self>,
        old: Option<&FileRequest>,
    ) {
        let Subscription { request: new, progress, .. } = subscription;
        if new.change.is_some() {
            let now = Instant::now();
            state.queued = Some((state.queued.map_or(now, |(first, _)| first), now));
        }
        let Some(old) = old else { return };
        let is_same_destination = old.query.remote == new.query.remote
            && old.query.base == new.query.base
            && old.query.side == new.query.side
            && old.query.retry == new.query.retry;
        let names_unknown_commit = old.query.revisions.iter().zip(&new.query.revisions).any(|(old, new)| {
            old != new && new.as_ref().is_some_and(|commit| !state.known_commits.contains(commit))
        });
        let is_hydrated_anew = old.query.last_hydration != new.query.last_hydration;
        progress.needs_fetch |= !is_same_destination || names_unknown_commit || is_hydrated_anew;
        if old.query != new.query {
            progress.cached_read = None;
            progress.cached_notes = CachedNotes::default();
        }
        let replaced =
            |request: &FileRequest| request.change.as_ref().filter(|it| it.is_upkeep)?.replaces.clone();
        if !is_same_destination || old.intent != new.intent || replaced(old) != replaced(new) {
            progress.outcome = None;
            progress.retry = None;
        }
        // A new setting, such as another author, may be what mends a failed push.
        if old.change.as_ref().zip(new.change.as_ref()).is_some_and(|(old, new)| old != new) {
            progress.retry = None;
        }
    }

    /// The new worker has an empty mirror, and the old one may have pushed without recording it.
    fn on_restart(subscribers: &mut Subscribers<Self>) {
        subscribers.state.known_commits.clear();
        for subscription in subscribers.all_mut() {
            subscription.progress.in_doubt |= subscription.is_unpushed();
            subscription.progress.needs_fetch = true;
            subscription.progress.cached_read = None;
        }
    }
}

#[derive(Default)]
pub struct RepositoryState {
    /// When the first and the last change came that have not been tried.
    pub queued: Option<(Instant, Instant)>,
    /// Commits that need no fetch: the mirror has them, or the server has not.
    known_commits: VecDeque<String>,
}

impl RepositoryState {
    pub fn add_known_commits(&mut self, commits: impl IntoIterator<Item = String>) {
        for commit in commits {
            if !self.known_commits.contains(&commit) {
                self.known_commits.push_front(commit);
            }
        }
        self.known_commits.truncate(KNOWN_COMMITS);
    }
}

pub struct FileProgress {
    /// What the answer's file state was read from.
    pub cached_read: Option<CachedRead>,
    pub cached_notes: CachedNotes,
    /// Whether the server must be asked before the request is answered.
    pub needs_fetch: bool,
    /// The callers of `refetch`. Each is told once the answers are from a new listing.
    pub fetch_waiters: Vec<oneshot::Sender<()>>,
    /// Whether the intent may have been pushed without landfall knowing: before a restart, or on a connection
    /// that was lost.
    pub in_doubt: bool,
    /// The commit of the intent, or why it could not be pushed.
    pub outcome: Option<(Intent, Result<String, Finding>)>,
    pub retry: Option<PushRetry>,
    pub causes: Vec<Trace>,
}

impl Default for FileProgress {
    fn default() -> Self {
        Self {
            cached_read: None,
            cached_notes: CachedNotes::default(),
            needs_fetch: true,
            fetch_waiters: Vec::new(),
            in_doubt: true,
            outcome: None,
            retry: None,
            causes: Vec::new(),
        }
    }
}

impl FileProgress {
    pub fn wants_listing(&self) -> bool {
        self.needs_fetch || !self.fetch_waiters.is_empty()
    }
}

/// When a push that has failed is tried again.
#[derive(Clone, Copy)]
pub struct PushRetry {
    pub at: Instant,
    failures: u32,
}

impl Subscription<Repositories> {
    /// Whether it has a change that has not been pushed.
    pub fn is_unpushed(&self) -> bool {
        self.request.change.is_some() && !matches!(self.progress.outcome, Some((_, Ok(_))))
    }

    /// Puts the next push off, for longer after each failure.
    pub fn back_off(&mut self) {
        let failures = self.progress.retry.map_or(0, |retry| retry.failures).saturating_add(1);
        let longest = self.request.interval.clamp(FIRST_RETRY, LONGEST_RETRY);
        let at = Instant::now() + Backoff { first: FIRST_RETRY, longest }.after(failures);
        self.progress.retry = Some(PushRetry { at, failures });
    }
}

impl Subscribers<Repositories> {
    /// The shortest of any request. It is capped, so that adding it to a time cannot overflow.
    pub fn interval(&self) -> Duration {
        self.all().map(|it| it.request.interval).fold(Duration::from_secs(u32::MAX.into()), Duration::min)
    }

    /// Of the remotes that `can_push`. A change of another stays queued.
    pub fn next_push(&mut self, can_push: impl Fn(&Remote) -> bool) -> Option<Instant> {
        let unpushed = || self.all().filter(|it| it.is_unpushed() && it.request.intent.is_some());
        let ready = || unpushed().filter(|it| can_push(&it.request.query.remote));
        let retry = ready().filter_map(|it| Some(it.progress.retry?.at)).min();
        let has_untried = ready().any(|it| it.progress.retry.is_none());
        if unpushed().all(|it| it.progress.retry.is_some()) {
            self.state.queued = None;
        }
        let queued = has_untried.then(|| {
            let (first, last) = *self.state.queued.get_or_insert((Instant::now(), Instant::now()));
            (first + LONGEST_WAIT).min(last + (QUIET + (last - first) / 2).min(QUIET * 4))
        });
        retry.into_iter().chain(queued).min()
    }
}

impl Subscriptions<Repositories> {
    /// Returns once the policy's answers are from a listing that was made after this call, or once it does not read
    /// the repository.
    pub async fn refetch(&self, policy: &PolicyRef, identity: &String) {
        while let Some(topic) = self.topic(identity) {
            let wait = |subscription: &mut Subscription<Repositories>| {
                let (waiter, fetched) = oneshot::channel();
                subscription.progress.fetch_waiters.push(waiter);
                fetched
            };
            let fetched: Vec<_> = topic.lock().of(policy).iter_mut().map(wait).collect();
            topic.notify_worker();
            // The waiters have to go with the topic, so this must not keep the topic alive.
            drop(topic);
            // It fails if the worker has ended or panicked. The next worker, if any, is asked again.
            if try_join_all(fetched).await.is_ok() {
                return;
            }
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use futures::channel::mpsc::unbounded;
    use serde_json::json;
    use tokio::time::{sleep, timeout};

    use super::*;
    use crate::api::Author;
    use crate::argocd::{Application, Reading, TargetSpec, files, ownership};
    use crate::plan::git::message::{Names, Update};
    use crate::plan::git::{Access, BaseBranch, Change, CommitStyle, FileQuery};
    use crate::runtime::{Supervisor, Topic};

    const MINUTE: Duration = Duration::from_secs(60);

    /// A request to push 1.1.0.
    pub fn request() -> FileRequest {
        let source = json!({"repoURL": "https://git.example.com/shop.git", "path": "app", "kustomize": {}});
        let app = Application::from_json(&json!({
            "metadata": {"name": "shop", "namespace": "argocd"},
            "spec": {"source": source},
            "status": {"sourceType": "Kustomize", "sync": {"comparedTo": {"source": source}}},
        }));
        let relatives = ownership::Relatives::default();
        let image = files::Request {
            git: &Default::default(),
            repository: &"registry.example.com/api".parse().unwrap(),
            target: &TargetSpec::parse(None).unwrap(),
            select: &Default::default(),
        };
        let writable = ownership::check(&app, &relatives).unwrap();
        let location = files::locate(writable, image, &[], &Arc::default(), "argocd").unwrap();
        let query = FileQuery {
            remote: Remote {
                url: location.url,
                access: Access::ArgoCd { project: "default".into(), tenant: None },
            },
            base: BaseBranch::Given("main".into()),
            side: None,
            target: location.target,
            with_digest: false,
            revisions: [None, None],
            created: None,
            selection_hash: String::new(),
            group: None,
            retry: None,
            last_hydration: None,
            author: String::new(),
        };
        let author = Author { name: "landfall".into(), email: "landfall@example.com".into() };
        let change = Change {
            follows_anchors: false,
            basis: Reading { entry: None, version: None, mirror: None },
            update: Update::default(),
            names: Names { application: "shop".into(), namespace: "argocd".into(), policy: "shop".into() },
            style: CommitStyle {
                author,
                template: None,
                sign_off: false,
                signing: None,
                signature_rule: None,
            },
            afresh: false,
            together: Vec::new(),
            replaces: None,
            is_upkeep: false,
            affected: Vec::new(),
            rollback: None,
            approved_by: None,
            provenance: None,
        };
        let intent = Intent { version: "1.1.0".parse().unwrap(), time: jiff::Timestamp::UNIX_EPOCH };
        FileRequest {
            alias: "api".into(),
            query,
            interval: MINUTE,
            intent: Some(intent),
            change: Some(change),
            readers: None,
        }
    }

    /// The first worker takes in hand all that a fetch and a push would, and panics. The next ones do nothing.
    /// Also returns the key of the one topic.
    fn with_panicking_worker() -> (Subscriptions<Repositories>, String) {
        let is_first = AtomicBool::new(true);
        let worker = move |topic: Arc<Topic<Repositories>>| {
            let is_first = is_first.swap(false, Ordering::Relaxed);
            async move {
                if is_first {
                    let mut subscribers = topic.lock();
                    for subscription in subscribers.all_mut() {
                        subscription.progress.needs_fetch = false;
                        subscription.progress.in_doubt = false;
                        subscription.progress.fetch_waiters.clear();
                    }
                    subscribers.state = RepositoryState::default();
                    panic!("on purpose");
                }
                std::future::pending().await
            }
        };
        let repositories =
            Subscriptions::new(unbounded().0, Supervisor::default(), |_| RepositoryState::default(), worker);
        repositories.subscribe(&PolicyRef::new("shop"), [request()]);
        (repositories, request().query.remote.url.identity())
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_panic_a_push_is_in_doubt_and_is_queued_again() {
        let (repositories, key) = with_panicking_worker();
        sleep(MINUTE).await;
        let topic = repositories.topic(&key).unwrap();
        let mut subscribers = topic.lock();
        let is_queued = subscribers.next_push(|_| true).is_some();
        let progress = &subscribers.all().next().unwrap().progress;
        assert_eq!([progress.in_doubt, progress.needs_fetch, is_queued], [true; 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_refetch_outlasts_a_panic_but_not_the_last_subscriber() {
        let (repositories, key) = with_panicking_worker();
        let policy = PolicyRef::new("shop");
        let mut refetch = std::pin::pin!(repositories.refetch(&policy, &key));
        assert!(timeout(MINUTE, &mut refetch).await.is_err(), "it has returned without a fetch");
        repositories.subscribe(&PolicyRef::new("shop"), []);
        assert!(timeout(MINUTE, refetch).await.is_ok(), "it waits for a worker that has ended");
    }
}
