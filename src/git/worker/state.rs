//! What the task of one repository keeps between its cycles.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Span;

use crate::api::{Finding, PolicyRef};
use crate::argocd::RepoUrl;
use crate::git::access::RepoLogin;
use crate::git::context::GitContext;
use crate::git::error::GitError;
use crate::git::job::{PushJob, PushOutcome};
use crate::git::listing::Listing;
use crate::git::mirror::Mirror;
use crate::git::subscription::Repositories;
use crate::git::transport::Connection;
use crate::plan::git::Remote;
use crate::runtime::{Topic, Turns};

pub struct RepositoryWorker {
    pub context: Arc<GitContext>,
    pub topic: Arc<Topic<Repositories>>,
    pub views: HashMap<Remote, RemoteView>,
    /// When all logins last began to list the repository.
    pub last_fetch: Option<Instant>,
    /// The fetches and pushes under way: at most one for each remote.
    pub errands: JoinSet<Errand>,
    /// Logins push one after the other, or they would race each other.
    pub push_turn: Turns,
    /// Dropping it ends a fetch or push that is under way on another thread.
    alive: watch::Sender<()>,
}

/// What one URL and login have shown of the repository. A request is answered only from a listing that its own
/// login has made, so the shared mirror shows nobody more than they may read.
#[derive(Default)]
pub struct RemoteView {
    pub listed: Option<Listed>,
    pub outage: Option<Outage>,
    pub activity: Activity,
}

#[derive(Clone)]
pub struct Listed {
    pub login: Arc<RepoLogin>,
    pub listing: Arc<Listing>,
    /// It has the listing's commits.
    pub mirror: Arc<Mirror>,
}

#[derive(Default)]
pub enum Activity {
    #[default]
    Idle,
    /// With when to say so, if the server has not even listed its refs by then.
    Fetching(Box<Connection>, Option<Instant>),
    /// The same, once that has been said.
    Overdue,
    Pushing,
}

/// Set for as long as a remote cannot be listed.
pub struct Outage {
    pub finding: Finding,
    pub failures: u32,
    pub retry_at: Instant,
}

/// A fetch or a push that has ended, for the remotes that resolve to one login.
pub enum Errand {
    Fetch(Fetched),
    Push(Pushed),
}

pub struct Fetched {
    pub remotes: Vec<Remote>,
    pub listed: Result<Listed, GitError>,
    /// The commits of Argo CD's that were asked for.
    pub revisions: Vec<String>,
    pub waiters: Vec<oneshot::Sender<()>>,
    pub is_for_push: bool,
}

pub struct Pushed {
    pub remotes: Vec<Remote>,
    /// `None` if the delivery has broken off.
    pub listed: Option<Listed>,
    pub outcomes: Vec<(PushJob, PushOutcome)>,
    pub spans: HashMap<Arc<PolicyRef>, Span>,
}

impl RepositoryWorker {
    pub fn new(context: Arc<GitContext>, topic: Arc<Topic<Repositories>>) -> Self {
        Self {
            context,
            topic,
            views: HashMap::new(),
            last_fetch: None,
            errands: JoinSet::new(),
            push_turn: Turns::new(1),
            alive: watch::Sender::default(),
        }
    }

    pub fn connection(&self, url: &RepoUrl, login: &Arc<RepoLogin>) -> Connection {
        Connection::new(url, login, self.context.mirrors.limits, self.alive.subscribe())
            .during(self.context.term.clone())
    }

    pub fn is_idle(&self, remote: &Remote) -> bool {
        self.views.get(remote).is_none_or(|view| matches!(view.activity, Activity::Idle))
    }

    pub fn can_push(&self, remote: &Remote) -> bool {
        self.is_idle(remote) && self.views.get(remote).is_none_or(|view| view.outage.is_none())
    }
}
