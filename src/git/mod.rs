//! git, beside the reconciler. Each repository has a `worker` task and a `mirror`, and each pull request a task
//! of its own. Policies talk to both through `runtime::Subscriptions`.

mod access;
mod bisect;
mod commit;
mod context;
mod delivery;
mod error;
mod file_state;
mod forge;
mod forge_api;
mod head_state;
mod history;
mod job;
mod listing;
mod mirror;
mod mirror_reader;
mod needs;
mod notes;
mod pull_request_task;
mod readers;
mod scratch;
mod signing;
mod snapshots;
mod subscription;
mod transport;
mod worker;

use std::sync::Arc;

use futures::channel::mpsc::UnboundedSender;

pub use access::{RepoCredentials, RequestingApp, SecretData};
pub use error::GitError;
pub use forge_api::{RateLimit, default_api, owner_and_name};
pub use mirror::Mirrors;
pub use scratch::Scratch;
pub use snapshots::Snapshots;

use crate::api::PolicyRef;
use crate::plan::git::{GitAnswers, GitRequests};
use crate::runtime::{Subscriptions, Supervisor, Term, Topic};
use crate::telemetry::Trace;
use context::GitContext;
use forge::PullRequestReconciler;
use forge_api::Budgets;
use pull_request_task::{PullRequestTask, PullRequests};
use subscription::{Repositories, RepositoryState};

pub struct Git {
    repositories: Arc<Subscriptions<Repositories>>,
    pull_requests: Arc<Subscriptions<PullRequests>>,
}

impl Git {
    pub fn new(
        credentials: Arc<RepoCredentials>,
        mirrors: Arc<Mirrors>,
        wake: UnboundedSender<PolicyRef>,
        term: Term,
        supervisor: Supervisor,
    ) -> Self {
        let limits = mirrors.limits;
        let context = Arc::new(GitContext { credentials: credentials.clone(), mirrors, term: term.clone() });
        let repositories = Arc::new(Subscriptions::new(
            wake.clone(),
            supervisor.clone(),
            |_| RepositoryState::default(),
            move |topic| worker::run(context.clone(), topic),
        ));
        let pull_requests = Arc::new_cyclic(|pull_requests| {
            let (repositories, pull_requests) = (repositories.clone(), pull_requests.clone());
            let budgets = Arc::new(Budgets::default());
            let task = move |topic: Arc<Topic<PullRequests>>| {
                let policy = topic.key.policy.clone();
                let reconciler = PullRequestReconciler::new(
                    credentials.clone(),
                    budgets.clone(),
                    limits.request_timeout,
                    policy,
                );
                let (repositories, pull_requests) = (repositories.clone(), pull_requests.clone());
                PullRequestTask { topic, reconciler, repositories, pull_requests, term: term.clone() }.run()
            };
            Subscriptions::new(wake, supervisor, |_| (), task)
        });
        Self { repositories, pull_requests }
    }

    /// Replaces all that the policy wanted before.
    pub fn want(&self, policy: &PolicyRef, requests: GitRequests, causes: &[Trace]) {
        let watches = requests.watches(self.pull_requests.read(policy, |(), it| Some((*it.request).clone())));
        self.repositories.subscribe_with(policy, requests.files, |progress| progress.causes = causes.into());
        self.pull_requests.subscribe(policy, watches);
    }

    pub fn answers(&self, policy: &PolicyRef) -> GitAnswers {
        // Pull requests first: one is reported merged only after the repository has been read again.
        let noted: Vec<_> =
            self.pull_requests.read(policy, |(), subscription| subscription.answer().cloned());
        let request_notes = noted.iter().filter_map(|noted| noted.notes.clone()).collect();
        let requests = noted.into_iter().map(|noted| noted.answer).collect();
        let by_alias: Vec<_> = self.repositories.read(policy, |_, subscription| {
            let (answer, mut notes) = subscription.answer()?.clone();
            notes.idle_intent.take_if(|_| subscription.request.change.is_some());
            let alias = &subscription.request.alias;
            Some(((alias.clone(), answer), (alias.clone(), notes)))
        });
        let (files, notes) = by_alias.into_iter().unzip();
        GitAnswers { requests, files, notes, request_notes }
    }

    /// How many changes have not been pushed.
    pub fn unpushed(&self) -> usize {
        let topics = self.repositories.topics();
        topics.iter().map(|topic| topic.lock().all().filter(|it| it.is_unpushed()).count()).sum()
    }
}
