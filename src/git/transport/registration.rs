//! Makes libgit2 use landfall's transports, through a URL scheme of their own.

use std::cell::RefCell;
use std::sync::{Arc, Once};

use git2::transport::Transport;
use git2::{Remote, Repository};

use super::operation::Operation;
use super::{http, ssh};
use crate::argocd::repo_url::Scheme;

const SCHEME: &str = "landfall";

thread_local! {
    /// The operation that this thread runs. libgit2 asks for a transport on the thread that called it, and
    /// has no way to pass it an argument.
    static CURRENT: RefCell<Option<Arc<Operation>>> = const { RefCell::new(None) };
}

pub fn register() {
    static ONCE: Once = Once::new();
    let make = |remote: &Remote<'_>| {
        let operation = CURRENT
            .with_borrow(Clone::clone)
            .ok_or_else(|| git2::Error::from_str("no operation is under way"))?;
        match operation.url.scheme {
            Scheme::Ssh => Transport::smart(remote, false, ssh::SshTransport(operation)),
            Scheme::Http | Scheme::Https => {
                Transport::smart(remote, true, http::HttpTransport::new(operation))
            }
        }
    };
    ONCE.call_once(|| {
        // SAFETY: this must not run beside the making of a transport. It runs once, and `Mirrors`
        // waits for that when it is made.
        #[allow(unsafe_code, reason = "git2 has no safe way to add a transport")]
        let registered = unsafe { git2::transport::register(SCHEME, make) };
        if let Err(error) = registered {
            tracing::error!(%error, "cannot set up git");
        }
    });
}

/// Runs `work` with a remote whose bytes travel through `operation`.
pub fn with_remote<T>(
    repository: &Repository,
    operation: &Arc<Operation>,
    work: impl FnOnce(&mut Remote<'_>) -> Result<T, git2::Error>,
) -> Result<T, git2::Error> {
    CURRENT.set(Some(operation.clone()));
    let result =
        repository.remote_anonymous(&format!("{SCHEME}://remote")).and_then(|mut remote| work(&mut remote));
    CURRENT.set(None);
    result
}
