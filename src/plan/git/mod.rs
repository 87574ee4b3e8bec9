//! What a plan asks of git and of a forge, and what they answer.

pub mod message;
mod notes;
mod pull_request;
mod remote;
mod template;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub(crate) use notes::{FileNotes, HeadState, ReadersAnswer, ReadersQuery};
pub(crate) use pull_request::{MergeOrder, PullRequestNotes};
pub use pull_request::{
    PullRequest, PullRequestAnswer, PullRequestQuery, PullRequestState, PullRequestText, PullRequestWatch,
};
pub use remote::{Access, Remote};

use super::rollback_cause::RollbackCause;
use super::scan::SecretRef;
use crate::api::{Author, Finding};
use crate::argocd::files::{FileTarget, Inspection};
use crate::argocd::readers::ApplicationName;
use crate::argocd::{Reading, SignatureRule};
use crate::image::Version;
use message::{Names, Update};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GitRequests {
    pub files: Vec<FileRequest>,
    /// The pull requests to watch. `None` leaves them as they are.
    pub requests: Option<Vec<PullRequestWatch>>,
    /// The policy's. A pull request that is left as it is must not be merged for an earlier one.
    pub(crate) generation: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct GitAnswers {
    /// By alias.
    pub files: HashMap<String, FileAnswer>,
    pub requests: Vec<PullRequestAnswer>,
    /// By alias. Each goes with the answer in `files`.
    pub(crate) notes: HashMap<String, FileNotes>,
    /// By the request's page.
    pub(crate) request_notes: HashMap<String, PullRequestNotes>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BaseBranch {
    /// `writeBack.git.branch`
    Given(String),
    /// The source's `targetRevision`, which may be no branch.
    Followed(String),
}

/// The branch that takes the commits in the base's place.
#[derive(Clone, Debug, PartialEq)]
pub enum HeadBranch {
    /// `writeBack.git.pushBranch`. Others may use it too.
    Named(String),
    /// A policy's own, for its pull request: `<namespace>/<name>`.
    Own(String),
}

impl HeadBranch {
    pub fn branch(&self, base: &str) -> String {
        match self {
            Self::Named(name) => name.clone(),
            // The name of a policy may hold what the name of a branch may not.
            Self::Own(policy) => {
                format!("landfall/{base}/{}", policy.replace("..", "._").replace(".lock", "_lock"))
            }
        }
    }
}

/// Asks what a repository says about one image. An answer holds only for the query that it was given to.
#[derive(Clone, Debug, PartialEq)]
pub struct FileQuery {
    pub remote: Remote,
    pub base: BaseBranch,
    pub side: Option<HeadBranch>,
    pub target: FileTarget,
    pub with_digest: bool,
    /// The commits that Argo CD compared and synced.
    pub revisions: [Option<String>; 2],
    /// When the policy was created.
    pub created: Option<Timestamp>,
    pub selection_hash: String,
    pub group: Option<String>,
    pub retry: Option<String>,
    /// For a dry source: the hydrator's last commit, and the path of the manifests in it.
    pub(crate) last_hydration: Option<Box<(String, String)>>,
    /// The e-mail address of the policy's commits, by which a person's commit on its branch is told.
    pub(crate) author: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileRequest {
    pub alias: String,
    pub query: FileQuery,
    pub interval: Duration,
    /// The status's `pendingWrite`. It may have been made before a restart.
    pub intent: Option<Intent>,
    /// What to commit for it. `None` while it may not be pushed.
    pub change: Option<Change>,
    /// Set while there is a version to write, and other Applications read the repository.
    pub(crate) readers: Option<ReadersQuery>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Intent {
    pub version: Version,
    pub time: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// What the base said when the decision was made. If it says something else, nothing is written.
    pub basis: Reading,
    pub update: Update,
    pub names: Names,
    pub style: CommitStyle,
    /// Whether to start the policy's own branch anew from the base. All that it should keep comes with this change.
    pub afresh: bool,
    /// The other aliases whose changes must be in the same commit.
    pub together: Vec<String>,
    /// With `afresh`, the tip of the branch that the plan has judged. No other is discarded.
    pub(crate) replaces: Option<String>,
    /// Whether it only tidies the head branch, and is no write of its own.
    pub(crate) is_upkeep: bool,
    /// Whether it may change a value that a YAML anchor shares, since a render has shown what that does.
    pub(crate) follows_anchors: bool,
    /// The other Applications that it may change. If there are more by the time of the push, nothing is written.
    pub(crate) affected: Vec<ApplicationName>,
    pub(crate) rollback: Option<RollbackCause>,
    pub(crate) approved_by: Option<String>,
    pub(crate) provenance: Option<crate::api::Provenance>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommitStyle {
    pub author: Author,
    pub template: Option<String>,
    pub sign_off: bool,
    pub signing: Option<SecretRef>,
    /// What the Application's project asks of the commit.
    pub(crate) signature_rule: Option<SignatureRule>,
}

impl CommitStyle {
    /// The author's e-mail address, unless a policy or the configuration gives one.
    pub(crate) const DEFAULT_EMAIL: &str = "noreply@landfall.dev";
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileAnswer {
    pub query: FileQuery,
    pub sight: Result<Arc<FileState>, Finding>,
    /// Why `sight` may be out of date.
    pub outage: Option<Finding>,
    /// The commit of the intent, or why it could not be pushed.
    pub outcome: Option<(Intent, Result<String, Finding>)>,
}

/// What the repository says about an image.
#[derive(Clone, Debug, PartialEq)]
pub struct FileState {
    pub branch: String,
    /// The first commit at which the base was seen to have the version that it has now.
    pub commit: String,
    pub inspection: Inspection,
    /// Why no version could be written.
    pub obstacle: Option<Finding>,
    /// Whether each of `FileQuery::revisions` has the version that the base has. `None` if that commit cannot be
    /// fetched.
    pub revisions: [Option<bool>; 2],
    /// The branch that takes the commits, and its version. `None` if that is the base.
    pub side: Option<(String, Option<Version>)>,
}

impl GitRequests {
    /// The pull requests to watch from now on. While a policy that has been edited has yet to be planned whole, none
    /// of the `earlier` ones is merged, reworded or closed.
    pub(crate) fn watches(&self, earlier: Vec<PullRequestWatch>) -> Vec<PullRequestWatch> {
        let on_hold = |watch: PullRequestWatch| {
            if watch.query.generation == self.generation {
                return watch;
            }
            let query = PullRequestQuery {
                generation: self.generation,
                merge: MergeOrder::CallOff,
                content: None,
                close: None,
                ..watch.query
            };
            PullRequestWatch { query, ..watch }
        };
        match &self.requests {
            // A policy that reads no repository keeps no pull request.
            _ if self.files.is_empty() => Vec::new(),
            Some(watches) => watches.clone(),
            None => earlier.into_iter().map(on_hold).collect(),
        }
    }
}

deprecated_names!(plan::git);
