//! The task that keeps one policy's pull request open and up to date, and reports what becomes of it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::forge::{Pass, PullRequestReconciler, Report};
use super::subscription::Repositories;
use crate::api::{Finding, PolicyRef};
use crate::argocd::RepoUrl;
use crate::plan::git::{
    PullRequest, PullRequestAnswer, PullRequestNotes, PullRequestQuery, PullRequestState, PullRequestWatch,
};
use crate::runtime::{Backoff, Subscriptions, Term, Topic, TopicKind};

const RETRY: Backoff = Backoff { first: Duration::from_secs(3), longest: Duration::from_secs(3600) };
/// With `RETRY`, these take close to three hours.
const MOST_CALL_OFFS: u32 = 12;

/// One topic, with one subscription, for each policy and pair of branches.
pub struct PullRequests;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PullRequestKey {
    pub policy: PolicyRef,
    url: RepoUrl,
    base: String,
    head: String,
}

#[derive(Clone, PartialEq)]
pub struct NotedAnswer {
    pub answer: PullRequestAnswer,
    /// With the request's page.
    pub(crate) notes: Option<(String, PullRequestNotes)>,
}

impl TopicKind for PullRequests {
    const TASK: &'static str = "pull request";
    type Key = PullRequestKey;
    type Request = PullRequestWatch;
    type Answer = NotedAnswer;
    type Progress = ();
    type State = ();

    fn key(policy: &PolicyRef, PullRequestWatch { query, .. }: &PullRequestWatch) -> PullRequestKey {
        PullRequestKey {
            policy: policy.clone(),
            url: query.remote.url.clone(),
            base: query.base.clone(),
            head: query.head.clone(),
        }
    }

    fn replaces(_: &PullRequestWatch, _: &PullRequestWatch) -> bool {
        true
    }
}

/// What a task works with. When its policy leaves, the task is dropped wherever it stands, and this with it.
pub struct PullRequestTask {
    pub topic: Arc<Topic<PullRequests>>,
    pub reconciler: PullRequestReconciler,
    pub repositories: Arc<Subscriptions<Repositories>>,
    pub pull_requests: Weak<Subscriptions<PullRequests>>,
    pub term: Term,
}

impl PullRequestTask {
    /// Each pass starts by asking the forge, so after a panic it finds a pull request that it had just opened.
    pub async fn run(mut self) {
        let topic = self.topic.clone();
        let PullRequestKey { policy, url, .. } = &topic.key;
        let mut failures: u32 = 0;
        let mut reported_end = None;
        loop {
            let Some(watch) = topic.lock().of(policy).first().map(|it| it.request.clone()) else { return };
            let is_wanted = {
                let (topic, watch) = (topic.clone(), watch.clone());
                Arc::new(move || topic.lock().all().any(|it| it.request.query == watch.query))
            };
            let Some(pass) = self.term.within(self.reconciler.reconcile(&watch.query, is_wanted)).await
            else {
                return;
            };
            failures = if matches!(pass, Pass::Failed(_)) { failures.saturating_add(1) } else { 0 };
            let (found, wait) = match pass {
                Pass::Superseded => continue,
                Pass::Failed(finding) => (Err(finding), Some(RETRY.after(failures).min(watch.interval))),
                Pass::RateLimited(finding, pause) => (Err(finding), Some(pause)),
                Pass::Done(report) => {
                    let wait = wait_after(report.as_ref(), &watch);
                    (Ok(report), wait)
                }
            };
            let answer = NotedAnswer::new(&watch.query, found);

            // A merge that the mirror has not seen yet would look like one that was reverted.
            let end = end_of(&answer.answer.request);
            if end.is_some() && end != reported_end {
                self.repositories.refetch(policy, &url.identity()).await;
            }
            reported_end = end;
            if let Some(subscription) = topic.lock().find(policy, &watch) {
                topic.publish(policy, subscription, answer);
            }

            let has_changed = topic.until(|subscribers| subscribers.all().any(|it| it.request != watch));
            if timeout(wait.unwrap_or(Duration::MAX), has_changed).await.is_ok() {
                failures = 0;
            }
        }
    }
}

/// The forge would go on to merge for a policy that is deleted, or can no longer judge its branch. After a panic or
/// at the end of a term the policy is still subscribed, and the next task takes over.
impl Drop for PullRequestTask {
    fn drop(&mut self) {
        let has_left = self.topic.lock().all().next().is_none();
        let Some((reconciler, query)) = self.reconciler.for_calling_off().filter(|_| has_left) else {
            return;
        };
        let calling_off = call_off(reconciler, query, self.topic.key.clone(), self.pull_requests.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(self.term.clone().run(calling_off));
        }
    }
}

/// Gives way to the policy's next task, should it come back.
async fn call_off(
    mut reconciler: PullRequestReconciler,
    query: PullRequestQuery,
    key: PullRequestKey,
    pull_requests: Weak<Subscriptions<PullRequests>>,
) {
    let policy = key.policy.clone();
    let is_wanted = Arc::new(move || pull_requests.upgrade().is_some_and(|all| all.topic(&key).is_none()));
    // A request to merge may have been under way.
    let mut wait = Duration::from_secs(1);
    for attempt in 1..=MOST_CALL_OFFS {
        sleep(wait).await;
        if !is_wanted() {
            return;
        }
        wait = RETRY.after(attempt);
        let problem = match reconciler.reconcile(&query, is_wanted.clone()).await {
            Pass::Superseded => return,
            Pass::Done(report) => report.and_then(|report| report.request.incomplete),
            Pass::Failed(finding) => Some(finding.message),
            Pass::RateLimited(finding, pause) => {
                wait = pause;
                Some(finding.message)
            }
        };
        let Some(problem) = problem else { return };
        tracing::warn!(
            policy = policy.name,
            namespace = policy.namespace,
            attempt,
            problem,
            "a pull request may still be merged automatically"
        );
    }
}

impl NotedAnswer {
    fn new(query: &PullRequestQuery, found: Result<Option<Report>, Finding>) -> Self {
        let report = found.as_ref().ok().and_then(Option::as_ref);
        let notes = report.map(|report| (report.request.url.clone(), report.notes.clone()));
        let request = found.map(|report| report.map(|report| report.request));
        Self { answer: PullRequestAnswer { query: query.clone(), request }, notes }
    }
}

/// `None` if only a new query can give the task anything to do.
fn wait_after(report: Option<&Report>, watch: &PullRequestWatch) -> Option<Duration> {
    match report.filter(|report| report.request.state == PullRequestState::Open) {
        None if watch.query.close.is_some() => None,
        Some(Report { next_pass: Some(wait), .. }) => Some((*wait).max(RETRY.first).min(watch.interval)),
        _ => Some(watch.interval),
    }
}

/// The page and the state of a pull request that is merged or closed.
fn end_of(found: &Result<Option<PullRequest>, Finding>) -> Option<(String, PullRequestState)> {
    let request = found.as_ref().ok()?.as_ref()?;
    (request.state != PullRequestState::Open).then(|| (request.url.clone(), request.state))
}
