//! The task of one repository. It starts each `fetch` and `push` that is due, and `answer`s as they end. They run beside
//! it, so a login that hangs holds up no other.

mod answer;
mod fetch;
mod push;
mod state;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::context::GitContext;
use super::subscription::Repositories;
use crate::runtime::Topic;
use fetch::FetchScope;
use state::{Activity, Errand, RepositoryWorker};

/// The least time between two listings that new requests ask for.
const LEAST_GAP: Duration = Duration::from_millis(250);

pub async fn run(context: Arc<GitContext>, topic: Arc<Topic<Repositories>>) {
    let mut worker = RepositoryWorker::new(context, topic);
    loop {
        worker.cycle().await;
        let due = worker.next_cycle();
        tokio::select! {
            Some(ended) = worker.errands.join_next() => match ended.map_err(|error| error.try_into_panic()) {
                Ok(Errand::Fetch(fetched)) => worker.finish_fetch(fetched).await,
                Ok(Errand::Push(pushed)) => worker.finish_push(pushed),
                // Its remotes would stay busy for ever, so the supervisor has to know.
                Err(Ok(panic)) => std::panic::resume_unwind(panic),
                // The runtime is shutting down.
                Err(Err(_)) => return,
            },
            () = sleep_until(due) => {}
            () = worker.topic.changed() => {}
        }
    }
}

impl RepositoryWorker {
    async fn cycle(&mut self) {
        self.note_overdue();
        self.answer().await;
        let (next_push, next_fetch) = (self.next_push(), self.next_fetch());
        let now = Instant::now();
        let scope = match next_push {
            Some(due) if due <= now => FetchScope::ForPush,
            _ if next_fetch <= now => FetchScope::All,
            _ => FetchScope::Retries,
        };
        self.start_fetches(scope).await;
    }

    /// When all logins that are idle list the repository next.
    fn next_fetch(&self) -> Instant {
        let subscribers = self.topic.lock();
        let is_asked_for =
            subscribers.all().any(|it| it.progress.wants_listing() && self.is_idle(&it.request.query.remote));
        let gap = if is_asked_for { LEAST_GAP } else { subscribers.interval() };
        self.last_fetch.map_or_else(Instant::now, |last| last + gap)
    }

    fn next_push(&self) -> Option<Instant> {
        self.topic.lock().next_push(|remote| self.can_push(remote))
    }

    fn next_cycle(&self) -> Instant {
        let own = self.views.values().filter_map(|view| match view.activity {
            Activity::Idle => Some(view.outage.as_ref()?.retry_at),
            Activity::Fetching(_, overdue_at) => overdue_at,
            Activity::Overdue | Activity::Pushing => None,
        });
        own.chain(self.next_push()).fold(self.next_fetch(), Instant::min)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;
    use axum::routing::get;
    use futures::StreamExt;
    use futures::channel::mpsc::unbounded;
    use futures::channel::oneshot;
    use tokio::time::timeout;

    use super::*;
    use crate::api::{PolicyRef, Reason};
    use crate::config::Limits;
    use crate::git::access::RepoCredentials;
    use crate::git::mirror::Mirrors;
    use crate::git::subscription::RepositoryState;
    use crate::git::subscription::tests::request;
    use crate::plan::git::{FileQuery, FileRequest};
    use crate::runtime::{Subscriptions, Supervisor, Term};

    const PATIENCE: Duration = Duration::from_secs(30);

    /// The stand-in is a git server that holds each listing until the test lets it fail, and an API server
    /// without any object.
    #[tokio::test]
    async fn a_query_that_changes_during_a_failing_fetch_is_told_of_the_failure() {
        let (hold, mut held) = unbounded();
        let listing = async move || {
            let (release, released) = oneshot::channel::<()>();
            hold.unbounded_send(release).unwrap();
            released.await.ok();
            StatusCode::SERVICE_UNAVAILABLE
        };
        let stand_in = axum::Router::new().route("/shop.git/info/refs", get(listing));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, stand_in).into_future());

        let kube = kube::Client::try_from(kube::Config::new(url.parse().unwrap())).unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let context = Arc::new(GitContext {
            credentials: RepoCredentials::new(kube, "argocd", PATIENCE).into(),
            mirrors: Mirrors::new(scratch.path(), Limits::default()).into(),
            term: Term::default(),
        });
        let changes: [fn(&mut FileQuery); 2] =
            [|query| query.revisions[0] = Some("1".repeat(40)), |query| query.retry = Some("1".into())];
        for change in changes {
            let (wake, mut woken) = unbounded();
            let context = context.clone();
            let repositories = Subscriptions::new(
                wake,
                Supervisor::default(),
                |_| RepositoryState::default(),
                move |topic| run(context.clone(), topic),
            );
            let policy = PolicyRef::new("shop");
            let mut request = FileRequest { intent: None, change: None, ..request() };
            request.query.remote.url = format!("{url}/shop.git").parse().unwrap();
            repositories.subscribe(&policy, [request.clone()]);
            let first_listing = timeout(PATIENCE, held.next()).await.unwrap();
            change(&mut request.query);
            repositories.subscribe(&policy, [request.clone()]);
            drop(first_listing);

            tokio::select! {
                biased;
                _ = woken.next() => {}
                _ = held.next() => panic!("the server is asked again, and the policy knows of no failure"),
            }
            let answers: Vec<_> =
                repositories.read(&policy, |_, it| it.answer().map(|(answer, _)| answer.clone()));
            assert_eq!(answers[0].query, request.query);
            assert_eq!(
                answers[0].sight.as_ref().err().map(|finding| finding.reason),
                Some(Reason::GitFailed)
            );
        }
    }
}
