//! An image's target in git, as far as it is known before any file is read.

use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;

use super::source_files::SourceInGit;
use crate::api::{Finding, GitTarget, KustomizeTarget, Reason, Select};
use crate::argocd::target::{Form, Slot, kustomize};

/// What the policy and the Application tell about the file that holds an image's version.
#[derive(Clone, Debug, PartialEq)]
pub struct FileTarget {
    pub(in crate::argocd::target) kind: GitTarget,
    /// The sources that could hold the image. Where there are several, their files decide.
    pub(super) candidates: Vec<CandidateSource>,
    pub(super) path: Option<String>,
    pub(in crate::argocd::target) namespace: String,
    pub(in crate::argocd::target) application: String,
    pub(super) copy_entries: bool,
    /// Whether only files that the Application reads may be written.
    pub(super) confined: bool,
    /// Whether the policy gives the Kustomize name.
    pub(super) is_named: bool,
    /// The names of the list entries that the policy's images own.
    pub(super) owned: Arc<[String]>,
    /// The image's selection, and then those of the policy's other aliases for its repository.
    pub(super) selections: Vec<Select>,
    /// Whether an edit may change a value that a YAML anchor shares with other places.
    pub(super) follows_anchors: bool,
}

/// A source that could hold the image.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct CandidateSource {
    pub(super) slot: Slot,
    /// Where a relative `path` starts.
    pub(super) folder: String,
    pub(super) in_git: SourceInGit,
}

impl Deref for CandidateSource {
    type Target = SourceInGit;

    fn deref(&self) -> &SourceInGit {
        &self.in_git
    }
}

impl FileTarget {
    /// Whether the policy names the file, and so has not left the choice to landfall.
    pub(crate) fn is_given(&self) -> bool {
        self.path.is_some()
    }

    /// The same target, whose edits may change a value that an anchor shares. Only a render can allow those.
    pub(crate) fn following_anchors(&self, follows_anchors: bool) -> Self {
        Self { follows_anchors, ..self.clone() }
    }

    /// Refuses a file that the Application does not read, where that is the condition for writing.
    pub(super) fn confine(&self, path: &str, is_read: bool) -> Result<(), Finding> {
        if is_read || !self.confined {
            return Ok(());
        }
        let message = format!(
            "Application {} does not read /{path}, and outside Argo CD's namespace its credentials serve only \
             files that it does; correct writeBack.git.path, or set writeBack.git.secretRef",
            self.application
        );
        Err(Finding::new(Reason::CredentialsInvalid, message))
    }
}

impl Slot {
    pub(super) fn in_file(&self, path: &str) -> Slot {
        let mut slot = self.clone();
        slot.shown.file = Some(format!("/{path}"));
        slot
    }

    /// This slot, with the Kustomize name that `source` has for the image, unless the policy gives a name.
    pub(super) fn named_as_in(mut self, target: &FileTarget, source: &Value) -> Result<Slot, Finding> {
        if let (Form::Kustomize { name }, false) = (&mut self.form, target.is_named) {
            *name = kustomize::default_name(source, &self.repository)?;
            self.shown.kustomize = Some(KustomizeTarget { name: Some(name.clone()) });
        }
        Ok(self)
    }
}

deprecated_names!(FileTarget);
