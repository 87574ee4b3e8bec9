//! Fetching from one repository and pushing to it. The calls block.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use git2::{
    AutotagOption, Direction, ErrorClass, ErrorCode, FetchOptions, Oid, PushOptions, RemoteCallbacks,
    Repository,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::Instant;

use super::operation::{MAX_MESSAGE_BYTES, Operation, Seen};
use super::registration::with_remote;
use crate::argocd::RepoUrl;
use crate::config::Limits;
use crate::git::access::RepoLogin;
use crate::git::error::GitError;
use crate::git::listing::Listing;
use crate::runtime::Term;
use crate::telemetry::metrics;

/// One repository, and the login to reach it with.
#[derive(Clone)]
pub struct Connection {
    pub url: RepoUrl,
    login: Arc<RepoLogin>,
    limits: Limits,
    runtime: Handle,
    /// Its sender is dropped when nobody waits for the result any more.
    alive: watch::Receiver<()>,
    term: Term,
    seen: Arc<Seen>,
    is_hurried: bool,
}

pub struct FetchPlan {
    /// Refs, or commits by their ids.
    pub wanted: Vec<String>,
    /// How many commits to fetch from each tip. A server that cannot do that sends all.
    pub depth: i32,
    /// Commits that the mirror has, so that the server need not send their files. Fewer than twenty.
    pub have: Vec<Oid>,
}

pub struct RefUpdate {
    pub branch: String,
    /// The push is made only if the branch is still at this commit. `None` if it must not exist yet.
    pub old: Option<Oid>,
    pub new: Oid,
    pub force: bool,
}

pub struct PushResult {
    /// The branches that did not move, each with git's status for it.
    pub refused: HashMap<String, String>,
    /// What the server's hooks printed.
    pub words: String,
}

impl Connection {
    pub fn new(url: &RepoUrl, login: &Arc<RepoLogin>, limits: Limits, alive: watch::Receiver<()>) -> Self {
        Self {
            url: url.clone(),
            login: login.clone(),
            limits,
            runtime: Handle::current(),
            alive,
            term: Term::default(),
            seen: Arc::default(),
            is_hurried: false,
        }
    }

    /// Ties the connection to a leader's term: nothing is sent once that is over.
    pub fn during(self, term: Term) -> Self {
        Self { term, ..self }
    }

    /// A push over HTTP then takes one request: it does not ask where the branches are. The server still refuses to move
    /// one that is not where the update says.
    pub fn hurried(self, is_hurried: bool) -> Self {
        Self { is_hurried, ..self }
    }

    /// Whether the server has answered a listing of this connection, or of a clone of it.
    pub fn has_listed(&self) -> bool {
        self.seen.has_listed.load(Ordering::Relaxed)
    }

    /// Lists the server's refs, and fetches what `choose` picks from them, all on one connection.
    pub fn fetch(
        &self,
        repository: &Repository,
        choose: impl FnOnce(&Listing) -> FetchPlan,
    ) -> Result<Listing, GitError> {
        self.run("fetch", repository, None, |remote| {
            remote.connect(Direction::Fetch)?;
            self.seen.has_listed.store(true, Ordering::Relaxed);
            let (mut branches, mut others) = (BTreeMap::new(), BTreeMap::new());
            for head in remote.list()? {
                match head.name().strip_prefix("refs/heads/") {
                    Some(branch) => branches.insert(branch.into(), head.oid()),
                    // An annotated tag is followed by the commit that it points to.
                    None => others.insert(head.name().trim_end_matches("^{}").into(), head.oid()),
                };
            }
            let default = remote
                .default_branch()
                .ok()
                .map(|name| String::from_utf8_lossy(&name).replacen("refs/heads/", "", 1));
            let listing = Listing { default, branches, others };
            let FetchPlan { wanted, depth, have } = choose(&listing);
            if wanted.is_empty() {
                return Ok(listing);
            }
            // libgit2 tells the server that we have every commit that the refs reach. So the refs must be exactly
            // `have`, and `shallow` must end the history at each.
            for reference in repository.references()?.collect::<Vec<_>>() {
                reference?.delete()?;
            }
            for commit in &have {
                repository.reference(&format!("refs/have/{commit}"), *commit, true, "")?;
            }
            let cut_at = |commits: &[Oid]| {
                let lines: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
                std::fs::write(repository.path().join("shallow"), lines).map_err(|error| {
                    git2::Error::new(ErrorCode::GenericError, ErrorClass::Os, error.kind().to_string())
                })
            };
            cut_at(&have)?;
            let mut download = |depth: i32| {
                remote.download(
                    &wanted,
                    Some(FetchOptions::new().depth(depth).download_tags(AutotagOption::None)),
                )
            };
            match download(depth) {
                Err(error) if lacks_capability(&error) => cut_at(&[]).and_then(|()| download(0)),
                downloaded => downloaded,
            }?;
            Ok(listing)
        })
    }

    /// libgit2 reports success even where the server refuses a branch, so each is checked. A server can take long
    /// to list its refs, so `is_wanted` is asked after that, and nothing is sent if it says no. The result is then
    /// `None`.
    pub fn push(
        &self,
        repository: &Repository,
        updates: &[RefUpdate],
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<PushResult>, GitError> {
        let name = |update: &RefUpdate| format!("refs/heads/{}", update.branch);
        let specs: Vec<String> = updates
            .iter()
            .map(|update| format!("{}{}:{}", if update.force { "+" } else { "" }, update.new, name(update)))
            .collect();
        let mut refused: HashMap<String, String> =
            updates.iter().map(|update| (update.branch.clone(), "it has moved".into())).collect();
        let mut words = Vec::new();
        let mut has_moved = false;
        let mut is_withdrawn = false;
        let is_assumed = self.is_hurried && !self.seen.was_redirected.load(Ordering::Relaxed);
        let assumed = updates.iter().map(|update| Some((name(update), update.old?))).collect::<Option<_>>();
        let pushed = self.run("push", repository, assumed.filter(|_| is_assumed), |remote| {
            let mut callbacks = RemoteCallbacks::new();
            // Without this, a push after someone has reset the branch would bring the dropped commits back.
            callbacks.push_negotiation(|planned| {
                let is_expected = |plan: &git2::PushUpdate<'_>| {
                    updates.iter().any(|update| {
                        name(update).as_bytes() == plan.dst_refname_bytes()
                            && update.old.unwrap_or(Oid::ZERO_SHA1) == plan.src()
                    })
                };
                has_moved = !planned.iter().all(is_expected);
                is_withdrawn = !is_wanted();
                if has_moved || is_withdrawn {
                    Err(git2::Error::from_str("the push is called off"))
                } else {
                    Ok(())
                }
            });
            callbacks.push_update_reference(|reference, status| {
                let branch = reference.replacen("refs/heads/", "", 1);
                match status {
                    Some(status) => refused.insert(branch, self.login.sanitize(status.as_bytes())),
                    None => refused.remove(&branch),
                };
                Ok(())
            });
            callbacks.sideband_progress(|printed| {
                words.extend(printed.iter().take(MAX_MESSAGE_BYTES.saturating_sub(words.len())));
                true
            });
            match remote.push(&specs, Some(PushOptions::new().remote_callbacks(callbacks))) {
                Err(error) if error.code() == ErrorCode::NotFastForward => Ok(()),
                pushed => pushed,
            }
        });
        if is_withdrawn {
            return Ok(None);
        }
        pushed.or_else(|error| if has_moved { Ok(()) } else { Err(error) })?;
        Ok(Some(PushResult { refused, words: self.login.sanitize(&words) }))
    }

    fn run<T>(
        &self,
        name: &'static str,
        repository: &Repository,
        assumed_refs: Option<Vec<(String, Oid)>>,
        work: impl FnOnce(&mut git2::Remote<'_>) -> Result<T, git2::Error>,
    ) -> Result<T, GitError> {
        let started = Instant::now();
        let operation = Arc::new(Operation {
            url: self.url.clone(),
            login: self.login.clone(),
            limits: self.limits,
            runtime: self.runtime.clone(),
            alive: self.alive.clone(),
            term: self.term.clone(),
            deadline: started + self.limits.git_timeout,
            received: AtomicU64::new(0),
            failure: Mutex::default(),
            seen: self.seen.clone(),
            assumed_refs,
        });
        let outcome = with_remote(repository, &operation, work);
        metrics::git_operation(name, outcome.is_ok(), started.elapsed());
        outcome.map_err(|error| match operation.failure.lock().take() {
            Some(failure) => failure,
            None if matches!(error.class(), ErrorClass::Net | ErrorClass::Invalid) => {
                GitError::unreachable(&self.url, self.login.sanitize(error.message().as_bytes()))
            }
            None => error.into(),
        })
    }
}

/// libgit2 gives this class and code together only when a server lacks a capability that the fetch needs. With
/// a depth, that is `shallow`.
fn lacks_capability(error: &git2::Error) -> bool {
    error.class() == ErrorClass::Net && error.code() == ErrorCode::Invalid
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::routing::{get, post};

    use super::*;
    use crate::git::access::SecretData;

    /// The stand-in advertises one branch and no `shallow`, as in git's `gitprotocol-http`, and sends no pack.
    #[tokio::test]
    async fn a_server_without_shallow_fetches_is_asked_for_the_whole_history() {
        let commit = "1".repeat(40);
        let branch = format!("{commit} refs/heads/main\0ofs-delta\n");
        let refs = format!("001e# service=git-upload-pack\n0000{:04x}{branch}0000", branch.len() + 4);
        let advertise =
            async move || ([("content-type", "application/x-git-upload-pack-advertisement")], refs);
        let (record, requests) = std::sync::mpsc::channel();
        let stand_in = axum::Router::new()
            .route("/repo/info/refs", get(advertise))
            .route("/repo/git-upload-pack", post(async move |body: String| record.send(body).unwrap()));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/repo", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(axum::serve(listener, stand_in).into_future());

        super::super::register();
        let login =
            RepoLogin::new(Default::default(), &SecretData::default(), false, Duration::ZERO).unwrap();
        let alive = watch::Sender::default();
        let connection = Connection::new(&url, &login.into(), Limits::default(), alive.subscribe());
        let fetch = move || {
            let folder = tempfile::tempdir().unwrap();
            let shallow = FetchPlan { wanted: vec!["refs/heads/main".into()], depth: 1, have: Vec::new() };
            connection.fetch(&Repository::init_bare(&folder).unwrap(), |_| shallow).err()
        };
        let error = tokio::task::spawn_blocking(fetch).await.unwrap();

        let request = requests.try_recv().unwrap_or_else(|_| panic!("nothing was requested: {error:?}"));
        assert!(request.contains(&format!("want {commit}")) && !request.contains("deepen"), "{request}");
    }
}
