//! Lists the repository, once for each login, and fetches what has moved. The logins do so side by side.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::state::{Activity, Errand, Fetched, Listed, Outage, RepositoryWorker};
use crate::git::access::RepoLogin;
use crate::git::error::GitError;
use crate::git::mirror::blocking;
use crate::git::needs::Needs;
use crate::plan::git::Remote;
use crate::runtime::Backoff;

const FIRST_RETRY: Duration = Duration::from_secs(3);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// For a repository that is over the size limit, since each try downloads that much.
const TOO_LARGE_RETRY: Duration = Duration::from_secs(600);

/// Which of the idle remotes to list. One in an outage is listed only when its retry is due or a new request needs it.
#[derive(Clone, Copy, PartialEq)]
pub enum FetchScope {
    /// And then to push what is due.
    ForPush,
    All,
    /// Only those in an outage.
    Retries,
}

/// What waits for one listing.
#[derive(Default)]
struct Demand {
    remotes: Vec<Remote>,
    needs: Needs,
    waiters: Vec<oneshot::Sender<()>>,
}

impl RepositoryWorker {
    pub async fn start_fetches(&mut self, scope: FetchScope) {
        let mut by_login: Vec<(Arc<RepoLogin>, Demand)> = Vec::new();
        for (remote, demand) in self.demands(scope) {
            match self.context.credentials.resolve(&remote).await {
                Ok(login) => match by_login.iter_mut().find(|(other, _)| Arc::ptr_eq(other, &login)) {
                    Some((_, all)) => all.add(demand),
                    None => by_login.push((login, demand)),
                },
                Err(error) => {
                    let Demand { remotes, waiters, .. } = demand;
                    self.finish_fetch(Fetched {
                        remotes,
                        listed: Err(error),
                        revisions: vec![],
                        waiters,
                        is_for_push: false,
                    })
                    .await;
                }
            }
        }
        by_login.into_iter().for_each(|(login, demand)| self.start_fetch(login, demand, scope));
    }

    fn demands(&mut self, scope: FetchScope) -> HashMap<Remote, Demand> {
        let (now, topic) = (Instant::now(), self.topic.clone());
        let mut subscribers = topic.lock();
        let in_use: HashSet<&Remote> = subscribers.all().map(|it| &it.request.query.remote).collect();
        self.views.retain(|remote, view| in_use.contains(remote) || !matches!(view.activity, Activity::Idle));
        let asking =
            subscribers.all().filter(|it| scope != FetchScope::Retries && it.progress.wants_listing());
        let asking: HashSet<Remote> = asking.map(|it| it.request.query.remote.clone()).collect();
        let is_due = |remote: &Remote| match self.views.get(remote).and_then(|view| view.outage.as_ref()) {
            Some(outage) => outage.retry_at <= now || asking.contains(remote),
            None => scope != FetchScope::Retries,
        };

        let mut demands: HashMap<Remote, Demand> = HashMap::new();
        for subscription in subscribers.all_mut() {
            let (request, progress) = (&subscription.request, &mut subscription.progress);
            let remote = &request.query.remote;
            if self.is_idle(remote) && is_due(remote) {
                let new = || Demand { remotes: vec![remote.clone()], ..Demand::default() };
                let demand = demands.entry(remote.clone()).or_insert_with(new);
                progress.needs_fetch = false;
                demand.waiters.append(&mut progress.fetch_waiters);
                demand.needs.requests.push(request.clone());
                demand.needs.in_doubt.extend(progress.in_doubt.then(|| request.clone()));
            }
        }
        if scope != FetchScope::Retries {
            self.last_fetch = Some(now);
        }
        demands
    }

    fn start_fetch(
        &mut self,
        login: Arc<RepoLogin>,
        Demand { remotes, needs, waiters }: Demand,
        scope: FetchScope,
    ) {
        let Some(connection) = remotes.first().map(|remote| self.connection(&remote.url, &login)) else {
            return;
        };
        let mirrors = self.context.mirrors.clone();
        let overdue_at = Instant::now().checked_add(mirrors.limits.request_timeout);
        for remote in &remotes {
            self.views.entry(remote.clone()).or_default().activity =
                Activity::Fetching(connection.clone().into(), overdue_at);
        }
        let revisions =
            needs.requests.iter().flat_map(|request| request.query.revisions.iter().flatten().cloned());
        let revisions = revisions.collect::<BTreeSet<String>>().into_iter().collect();
        let fetch = blocking(move || {
            let mirror = mirrors.of(&connection.url)?;
            Ok(Listed { login, listing: needs.fetch(&mirror, &connection)?.into(), mirror })
        });
        let is_for_push = scope == FetchScope::ForPush;
        self.errands.spawn(async move {
            Errand::Fetch(Fetched { remotes, listed: fetch.await, revisions, waiters, is_for_push })
        });
    }

    pub async fn finish_fetch(
        &mut self,
        Fetched { remotes, listed, revisions, waiters, is_for_push }: Fetched,
    ) {
        let interval = self.topic.lock().interval();
        // A listing that outlasts the interval is still followed by a pause.
        self.last_fetch =
            self.last_fetch.max(Instant::now().checked_sub(interval / 2).filter(|_| listed.is_ok()));
        for remote in &remotes {
            let view = self.views.entry(remote.clone()).or_default();
            view.activity = Activity::Idle;
            match &listed {
                Ok(listed) => (view.listed, view.outage) = (Some(listed.clone()), None),
                Err(error) => self.record_outage(remote, error, interval),
            }
        }
        if let Ok(listed) = &listed {
            self.topic.lock().state.add_known_commits(listed.listing.tips().chain(revisions));
        }
        self.answer().await;
        for waiter in waiters {
            waiter.send(()).ok();
        }
        if let Some(listed) = listed.ok().filter(|_| is_for_push) {
            self.start_push(remotes, listed).await;
        }
    }

    /// A server that hangs would otherwise show no cause until `limits.gitTimeout`.
    pub fn note_overdue(&mut self) {
        let (now, limit) = (Instant::now(), self.context.mirrors.limits.request_timeout);
        let mut overdue = Vec::new();
        for (remote, view) in &mut self.views {
            if let Activity::Fetching(connection, overdue_at) = &mut view.activity
                && overdue_at.take_if(|at| *at <= now).is_some()
                && !connection.has_listed()
            {
                view.activity = Activity::Overdue;
                let cause = format!("no answer for {limit:?}; check the server, and the login");
                let finding = GitError::unreachable(&remote.url, cause).finding();
                view.outage.get_or_insert(Outage { finding, failures: 0, retry_at: now });
                overdue.push(remote.clone());
            }
        }
        overdue.iter().for_each(|remote| self.answer_with_failure(remote));
    }

    fn record_outage(&mut self, remote: &Remote, error: &GitError, interval: Duration) {
        tracing::debug!(%error, "cannot read a git repository");
        self.answer_with_failure(remote);
        let view = self.views.entry(remote.clone()).or_default();
        let failures = view.outage.as_ref().map_or(0, |outage| outage.failures).saturating_add(1);
        let wait = match error {
            GitError::TooLarge { .. } => TOO_LARGE_RETRY,
            _ => Backoff { first: FIRST_RETRY, longest: interval.min(LONGEST_RETRY) }.after(failures),
        };
        let retry_at = Instant::now() + wait.mul_f64(0.75 + fastrand::f64() / 2.0);
        view.outage = Some(Outage { finding: error.finding(), failures, retry_at });
    }

    /// A failure also answers the requests that have come meanwhile. Otherwise a server that hangs would show no cause
    /// for as long as Argo CD's revisions keep changing.
    fn answer_with_failure(&self, remote: &Remote) {
        for subscription in self.topic.lock().all_mut().filter(|it| it.request.query.remote == *remote) {
            subscription.progress.needs_fetch = false;
        }
    }
}

impl Demand {
    fn add(&mut self, other: Self) {
        self.remotes.extend(other.remotes);
        self.needs.requests.extend(other.needs.requests);
        self.needs.in_doubt.extend(other.needs.in_doubt);
        self.waiters.extend(other.waiters);
    }
}
