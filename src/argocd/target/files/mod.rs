//! Where in a git repository an image's version stands: finding the file, reading it and changing it.
//!
//! `location` decides what the Application alone can tell. The rest needs a commit's files, and has one
//! module for each `writeBack.git.target`.

mod application_manifest;
mod helm_values;
mod kustomization;
mod location;
mod manifest;
mod override_file;
mod settings;
mod source_files;
mod tree;

use std::sync::Arc;

use serde_json::Value;

pub use location::{Location, Request, locate, owned_entries};
pub(in crate::argocd) use manifest::is_included;
pub(crate) use source_files::KUSTOMIZATIONS;
pub(in crate::argocd) use source_files::{expand, overridden, override_names};
pub(in crate::argocd) use tree::join;
pub use tree::{Entry, Tree};

use super::{Form, Reading, Slot};
use crate::api::{Finding, GitTarget, Reason, Select};
use crate::argocd::source::SourceType;
use crate::image::Version;

/// An image's place, as far as it is known without the repository.
#[derive(Clone, Debug, PartialEq)]
pub struct FileTarget {
    kind: GitTarget,
    /// The sources that could hold the image. Where there are several, their files decide.
    sites: Vec<Site>,
    path: Option<String>,
    namespace: String,
    application: String,
    /// What Argo CD calls the Application.
    instance: String,
    copy_entries: bool,
    /// Whether only files that the Application reads may be written.
    confined: bool,
    /// Whether the policy gives the Kustomize name.
    is_named: bool,
    /// The names of the list entries that the policy's images own.
    owned: Arc<[String]>,
    /// The image's selection, and then those of the policy's other aliases for its repository.
    selections: Vec<Select>,
}

#[derive(Clone, Debug, PartialEq)]
struct Site {
    slot: Slot,
    /// As in the Application.
    source: Value,
    source_type: Option<SourceType>,
    /// Where a relative `path` starts.
    folder: String,
    /// Whether the source's own files are in this repository.
    is_here: bool,
    /// The `$names` by which the source reads values from this repository.
    refs: Vec<String>,
}

/// What one commit says about an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Inspection {
    /// With its file, and the name that the file gives the image.
    pub slot: Slot,
    pub reading: Reading,
    /// What the source's other files give, where the target says nothing.
    pub inherited: Option<Version>,
    /// The Application's settings that the file hides.
    pub hidden: Option<String>,
}

/// New contents, by path.
pub type Edits = Vec<(String, Vec<u8>)>;

type Editor<'a> = Box<dyn FnOnce(&Version) -> Result<Edits, Finding> + 'a>;

/// A target that has been found in a commit.
struct Opened<'a> {
    inspection: Inspection,
    /// Whether the source's files name the image at all.
    has_image: bool,
    edit: Editor<'a>,
}

impl FileTarget {
    pub fn inspect(&self, tree: Tree<'_>) -> Result<Inspection, Finding> {
        Ok(self.open(tree)?.inspection)
    }

    /// The files that differ once the target holds `version`.
    pub fn edit(&self, tree: Tree<'_>, version: &Version) -> Result<Edits, Finding> {
        let edits = (self.open(tree)?.edit)(version)?;
        let edited = |path: &str| tree.entry_after(&edits, path);
        let after = self.inspect(Tree::new(&edited))?;
        if after.reading.asks_for(version) {
            return Ok(edits);
        }
        let message = format!(
            "the {} would not read back as the new version, so nothing is written; check the target and the file",
            after.slot.describe()
        );
        Err(Finding::new(Reason::WriteRefused, message))
    }

    /// Why no version like this one could be written.
    pub fn try_edit(&self, tree: Tree<'_>, version: &Version) -> Result<(), Finding> {
        (self.open(tree)?.edit)(version).map(drop)
    }

    /// Whether two targets, found in one commit, are one place.
    pub fn collides(&self, own: &Slot, other: &FileTarget, theirs: &Slot, same_policy: bool) -> bool {
        let same_place = match (&own.form, &theirs.form) {
            // The aliases of one policy divide a repository's fields by their tags.
            (Form::Fields, Form::Fields) => own.repository == theirs.repository && !same_policy,
            _ => own.overlap_in_one_file(theirs).is_some(),
        };
        let same_application = (&self.namespace, &self.application) == (&other.namespace, &other.application);
        own.shown.file == theirs.shown.file
            && same_place
            && (self.kind != GitTarget::ApplicationManifest
                || (same_application && own.index == theirs.index))
    }

    fn open<'a>(&'a self, tree: Tree<'a>) -> Result<Opened<'a>, Finding> {
        let open = |site: &'a Site| match self.kind {
            GitTarget::OverrideFile => override_file::open(self, site, tree),
            GitTarget::Kustomization => kustomization::open(self, site, tree),
            GitTarget::HelmValues => helm_values::open(self, site, tree),
            GitTarget::Manifest => manifest::open(self, site, tree),
            GitTarget::ApplicationManifest => application_manifest::open(self, site, tree),
        };
        if let [only] = &self.sites[..] {
            return open(only);
        }
        let mut holding: Vec<Opened> = Vec::new();
        for site in &self.sites {
            match open(site) {
                Ok(opened) if opened.has_image => holding.push(opened),
                Err(finding) if finding.reason != Reason::TargetUnknown => return Err(finding),
                _ => {}
            }
        }
        // Sources that share a file are one place.
        holding.dedup_by(|a, b| {
            a.inspection.slot.shown.file == b.inspection.slot.shown.file && self.path.is_some()
        });
        if holding.len() == 1 {
            return Ok(holding.remove(0));
        }
        let indexes: Vec<String> = self.sites.iter().map(|site| site.slot.index.to_string()).collect();
        let message = format!(
            "several sources of Application {} could take this image; set target.source to one of: {}",
            self.application,
            indexes.join(", ")
        );
        Err(Finding::new(Reason::TargetAmbiguous, message))
    }

    /// Refuses a file that the Application does not read, where that is the condition for writing.
    fn confine(&self, path: &str, is_read: bool) -> Result<(), Finding> {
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
    fn in_file(&self, path: &str) -> Slot {
        let mut slot = self.clone();
        slot.shown.file = Some(format!("/{path}"));
        slot
    }

    /// With the Kustomize name that `source` has for the image, unless the policy gives one.
    fn named_as_in(mut self, target: &FileTarget, source: &Value) -> Result<Slot, Finding> {
        if let (Form::Kustomize { name }, false) = (&mut self.form, target.is_named) {
            *name = super::kustomize::default_name(source, &self.repository)?;
            self.shown.kustomize = Some(crate::api::KustomizeTarget { name: Some(name.clone()) });
        }
        Ok(self)
    }
}

fn unknown(message: String) -> Finding {
    Finding::new(Reason::TargetUnknown, message)
}

fn several_files(paths: &[String], remedy: &str) -> Finding {
    let shown: Vec<String> = paths.iter().take(10).map(|path| format!("/{path}")).collect();
    let message =
        format!("several files could be meant; set writeBack.git.path to {remedy}: {}", shown.join(", "));
    Finding::new(Reason::TargetAmbiguous, message)
}
