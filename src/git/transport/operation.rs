//! One fetch or push, as the HTTP and SSH transports see it: its login, its deadline and its size limit.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use git2::transport::Service;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::argocd::RepoUrl;
use crate::config::Limits;
use crate::git::access::RepoLogin;
use crate::git::error::GitError;
use crate::runtime::Term;

/// How much of a server's error message, or of its hooks' output, is kept.
pub const MAX_MESSAGE_BYTES: usize = 4096;

/// The program that the server runs: one for a fetch, and one for a push.
#[derive(Clone, Copy)]
pub enum GitProgram {
    UploadPack,
    ReceivePack,
}

impl GitProgram {
    pub fn of(service: Service) -> Self {
        match service {
            Service::UploadPackLs | Service::UploadPack => Self::UploadPack,
            Service::ReceivePackLs | Service::ReceivePack => Self::ReceivePack,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::UploadPack => "git-upload-pack",
            Self::ReceivePack => "git-receive-pack",
        }
    }

    pub fn rejected(self, url: &RepoUrl, words: String) -> GitError {
        let action = match self {
            Self::UploadPack => "be read",
            Self::ReceivePack => "take a push",
        };
        GitError::Rejected { url: url.to_string(), action: action.into(), words }
    }
}

/// One listing of refs with its fetch, or one push.
pub struct Operation {
    pub url: RepoUrl,
    pub login: Arc<RepoLogin>,
    pub limits: Limits,
    pub runtime: Handle,
    /// Its sender is dropped when nobody waits for the result any more.
    pub alive: watch::Receiver<()>,
    pub term: Term,
    pub deadline: Instant,
    pub received: AtomicU64,
    /// The transport's first error. libgit2 passes on only an error's text, so the typed error is kept here.
    pub failure: Mutex<Option<GitError>>,
    pub seen: Arc<Seen>,
    /// For a push: what to take for the server's refs, without asking.
    pub assumed_refs: Option<Vec<(String, git2::Oid)>>,
}

/// What the operations of one connection have seen of the server.
#[derive(Default)]
pub struct Seen {
    pub has_listed: AtomicBool,
    pub was_redirected: AtomicBool,
}

impl Operation {
    /// Blocks until `work` ends, the deadline passes, or the result is no longer wanted.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T, GitError>>) -> io::Result<T> {
        let Self { url, limits, runtime, alive, term, .. } = self;
        let unwanted = || Err(GitError::unreachable(url, "it is no longer wanted"));
        let work = async { term.within(work).await.unwrap_or_else(unwanted) };
        let mut alive = alive.clone();
        let late = |_| {
            Err(GitError::unreachable(
                url,
                format!(
                    "no end within {:?}; check the server, or raise limits.gitTimeout",
                    limits.git_timeout
                ),
            ))
        };
        let in_time = async { tokio::time::timeout_at(self.deadline, work).await.unwrap_or_else(late) };
        let outcome = runtime.block_on(async {
            tokio::select! {
                biased;
                _ = alive.changed() => unwanted(),
                outcome = in_time => outcome,
            }
        });
        outcome.map_err(|error| {
            self.failure.lock().get_or_insert(error);
            io::Error::other("the connection failed")
        })
    }

    /// Fails once more has been received than a mirror may hold.
    pub fn count_received(&self, bytes: usize) -> Result<(), GitError> {
        let bytes = bytes as u64;
        let limit = self.limits.mirror_bytes;
        if self.received.fetch_add(bytes, Ordering::Relaxed) + bytes > limit {
            return Err(GitError::TooLarge { url: self.url.to_string(), limit });
        }
        Ok(())
    }
}
