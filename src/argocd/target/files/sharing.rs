//! Which other Applications would get the version that a write puts into git.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::read_files::{FileRole, FollowedBranch, ReadFile};
use super::source_files::{SourceInGit, value_in};
use super::tree::{Edits, Entry, Tree};
use super::{FileTarget, Inspection, image_fields, kustomization, overrides};
use crate::api::{Finding, GitTarget, Reason};
use crate::argocd::readers::{ApplicationName, Reader};
use crate::argocd::target::value_key::ValueKey;
use crate::argocd::target::{Form, helm, kustomize};
use crate::image::{Repository, Version};
use crate::json::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Affected {
    pub applications: Vec<ApplicationName>,
    /// A file that only the writing Application reads, and that could take the version. With its target.
    pub own_file: Option<(GitTarget, String)>,
}

/// The hashes of the paths that each Application reads in one commit. With them, a write looks no further at those
/// that have nothing to do with its files.
#[derive(Default)]
pub(crate) struct Footprints {
    hasher: RandomState,
    by_application: HashMap<ApplicationName, (Arc<Reader>, Box<[u64]>)>,
}

/// One commit of the branch that is written.
#[derive(Clone, Copy)]
struct Commit<'a> {
    tree: Tree<'a>,
    branch: FollowedBranch<'a>,
}

impl Footprints {
    /// Whether the Application reads the file, or a whole folder that has it.
    fn has(
        &mut self,
        commit: Commit<'_>,
        (name, reader): (&ApplicationName, &Arc<Reader>),
        path: &str,
    ) -> bool {
        let hash = |path: &Path| self.hasher.hash_one(path);
        if !self.by_application.get(name).is_some_and(|(known, _)| Arc::ptr_eq(known, reader)) {
            let sources = commit.branch.sources_of(reader);
            let files = sources.iter().flat_map(|source| source.read_files(commit.tree));
            let hashes = files.map(|file| hash(Path::new(&file.path))).collect();
            self.by_application.insert(name.clone(), (reader.clone(), hashes));
        }
        let known = self.by_application.get(name);
        known.is_some_and(|(_, hashes)| Path::new(path).ancestors().any(|path| hashes.contains(&hash(path))))
    }
}

impl FileTarget {
    /// Those of `others` whose manifests a write of `version` would change. `footprints` are for this `tree`.
    pub(crate) fn affected<'r>(
        &self,
        tree: Tree<'_>,
        branch: FollowedBranch<'_>,
        version: &Version,
        others: impl Iterator<Item = (&'r ApplicationName, &'r Arc<Reader>)> + Clone,
        footprints: &mut Footprints,
    ) -> Result<Affected, Finding> {
        // A write that cannot be made reaches nobody, and is refused for its own reason.
        let plain = self.edit(tree, version);
        let is_anchored = plain.is_err();
        let edits = plain.or_else(|_| self.following_anchors(true).edit(tree, version));
        let (Ok(inspection), Ok(edits)) = (self.inspect(tree), edits) else { return Ok(Affected::default()) };
        let commit = Commit { tree, branch };
        let write = Write { kind: self.kind, tree, inspection: &inspection, edits: &edits, is_anchored };
        let mut applications = Vec::new();
        for (name, reader) in others.clone() {
            let mut may_read = |path: &String| {
                may_be_override_of(path, reader) && footprints.has(commit, (name, reader), path)
            };
            if edits.iter().any(|(path, _)| may_read(path))
                && write.reaches(branch, reader).map_err(|why| untold(name, &why))?
            {
                applications.push(name.clone());
            }
        }
        let is_own = |(_, path): &(GitTarget, String)| {
            !others.clone().any(|other| footprints.has(commit, other, path))
        };
        let choices = if applications.is_empty() { Vec::new() } else { self.other_files(tree, &edits) };
        Ok(Affected { own_file: choices.into_iter().find(is_own), applications })
    }

    /// The files in which the version would outrank the edited ones, the best choice first.
    fn other_files(&self, tree: Tree<'_>, edits: &Edits) -> Vec<(GitTarget, String)> {
        let [source] = &self.candidates[..] else { return Vec::new() };
        let is_edited = |path: &String| edits.iter().any(|(edited, _)| edited == path);
        let mut files = Vec::new();
        if self.kind == GitTarget::HelmValues {
            let read = source.effective(tree).and_then(|effective| source.value_files(&effective, tree));
            let stronger = read.into_iter().flatten().rev().take_while(|path| !is_edited(path));
            files.extend(stronger.map(|path| (GitTarget::HelmValues, path)));
        }
        if source.is_in_repository && source.slot.form != Form::Fields && source.slot.chart().is_none() {
            files.extend(source.override_files(tree).map(|[_, own]| (GitTarget::OverrideFile, own.path)));
        }
        files
    }
}

/// False for another Application's own override file, which is most writes' and needs no look at the repository.
fn may_be_override_of(path: &str, reader: &Reader) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let owner =
        name.strip_prefix(overrides::PREFIX).and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".yaml"));
    owner.is_none_or(|owner| *owner == *reader.instance)
}

fn untold(application: &ApplicationName, why: &Finding) -> Finding {
    let message = format!(
        "landfall cannot tell whether the write would change Application {application} too, so it waits; mend this: {}",
        why.message
    );
    Finding::new(Reason::SharedFile, message)
}

struct Write<'a> {
    kind: GitTarget,
    /// Before the write.
    tree: Tree<'a>,
    inspection: &'a Inspection,
    edits: &'a Edits,
    /// Whether it changes an anchor, and so other places than its target, which a reader may not outrank.
    is_anchored: bool,
}

impl Write<'_> {
    /// An error only if no file that can be read shows that it does.
    fn reaches(&self, branch: FollowedBranch<'_>, reader: &Reader) -> Result<bool, Finding> {
        let mut doubt = None;
        for source in branch.sources_of(reader) {
            let files = source.read_files(self.tree);
            let is_edited =
                |file: &&ReadFile| self.edits.iter().any(|(path, _)| Path::new(path).starts_with(&file.path));
            for file in files.iter().filter(is_edited) {
                match (self.reaches_through(&source, file, &files), &file.doubt) {
                    (Ok(false), _) => {}
                    (Ok(true), None) => return Ok(true),
                    (Ok(true), Some(why)) => doubt = Some(why.clone()),
                    (Err(why), _) => doubt = Some(why),
                }
            }
        }
        doubt.map_or(Ok(false), Err)
    }

    fn reaches_through(
        &self,
        source: &SourceInGit,
        file: &ReadFile,
        all: &[ReadFile],
    ) -> Result<bool, Finding> {
        let edited = |path: &str| self.tree.entry_after(self.edits, path);
        let after = Tree::new(&edited);
        Ok(match (&file.role, self.kind) {
            _ if self.is_anchored || self.inspection.slot.chart().is_some() => true,
            (FileRole::Named, _)
            | (FileRole::Manifest, GitTarget::Manifest | GitTarget::ApplicationManifest) => true,
            (FileRole::Manifest, _) => false,
            (FileRole::Override, _) => {
                let slot = &self.inspection.slot;
                slot.read_source(&source.effective(self.tree)?) != slot.read_source(&source.effective(after)?)
            }
            (FileRole::Values { subcharts, stronger }, _) => {
                let keys = self.changed_keys(&file.path, after, subcharts)?;
                let (effective, stronger) = (source.effective(self.tree)?, stronger.iter().rev());
                let is_set_inline = |key: &ValueKey| {
                    helm::is_set_by_parameter(&effective, &key.path)
                        || helm::inline_value(&effective, &key.path).is_some()
                };
                let mut open: Vec<ValueKey> = keys.into_iter().filter(|key| !is_set_inline(key)).collect();
                for path in stronger {
                    if !open.is_empty() {
                        let file = self.tree.parse(path)?;
                        open.retain(|key| value_in(&file, key).is_none());
                    }
                }
                !open.is_empty()
            }
            (FileRole::Built { .. } | FileRole::Patch { .. }, GitTarget::OverrideFile) => false,
            (FileRole::Built { .. } | FileRole::Patch { .. }, GitTarget::ApplicationManifest) => true,
            (FileRole::Built { outer } | FileRole::Patch { outer }, _) => {
                let in_files = outer.iter().filter_map(|path| self.tree.parse(path).ok());
                let mut later = in_files.map(|file| kustomization::as_source(&file.first().1));
                let is_outranked =
                    self.is_set_in(&source.effective(self.tree)?) || later.any(|it| self.is_set_in(&it));
                !is_outranked && !self.is_patched_over(file, all) && !self.is_idle_component(&file.path, all)
            }
        })
    }

    /// The keys to which the write gives another value in this file, as a chart above `subcharts` names them.
    fn changed_keys(
        &self,
        path: &str,
        after: Tree<'_>,
        subcharts: &[String],
    ) -> Result<Vec<ValueKey>, Finding> {
        let Form::Values(values) = &self.inspection.slot.form else { return Ok(Vec::new()) };
        let (before, after) = (self.tree.parse(path)?, after.parse(path)?);
        let changed = values.keys().iter().filter(|key| value_in(&before, key) != value_in(&after, key));
        Ok(changed.map(|key| ValueKey { path: key.path.under(subcharts), ..key.clone() }).collect())
    }

    /// Whether a source's `kustomize.images` give the image a version, under the name that the written file leaves it.
    fn is_set_in(&self, source: &Value) -> bool {
        let name = self.inspection.reading.mirror.as_ref().unwrap_or(&self.inspection.slot.repository);
        kustomize::sets_version(source, name)
    }

    /// Whether patches that come after the file give each container that has the image a version of their own.
    fn is_patched_over(&self, file: &ReadFile, all: &[ReadFile]) -> bool {
        let FileRole::Built { outer } = &file.role else { return false };
        let (mut built, mut patched) = (BTreeSet::new(), BTreeSet::new());
        for other in all {
            let containers = match &other.role {
                FileRole::Built { .. } => &mut built,
                FileRole::Patch { outer: own } if own.last().is_some_and(|by| outer.contains(by)) => {
                    &mut patched
                }
                _ => continue,
            };
            // What a remote base or a chart has, no file here tells.
            let Some(parsed) = self.tree.parse(&other.path).ok().filter(|it| it.exists) else { return false };
            if parsed.first().1.get("helmCharts").is_some() {
                return false;
            }
            for field in image_fields::fields(&parsed, &self.inspection.slot.repository) {
                let object = parsed.file.documents().get(field.document).unwrap_or(&Value::Null);
                let container = format!("{}/name", field.field.pointer.trim_end_matches("/image"));
                containers
                    .insert(["/kind", "/metadata/name", &container].map(|at| text(object, at).to_owned()));
            }
        }
        !built.is_empty() && built.is_subset(&patched)
    }

    /// Whether the file is a component, and nothing that it is applied to has the image. One component may list the
    /// images of many Applications.
    fn is_idle_component(&self, path: &str, all: &[ReadFile]) -> bool {
        let slot = &self.inspection.slot;
        let name: Option<Repository> = slot.kustomize_name().and_then(|name| name.parse().ok());
        let is_component =
            self.tree.parse(path).is_ok_and(|file| text(&file.first().1, "/kind") == "Component");
        let Some(name) = name.filter(|_| is_component) else { return false };
        let may_have_image =
            |other: &ReadFile| match (self.tree.entry(&other.path), self.tree.parse(&other.path)) {
                (Ok(Entry::File(_)), Ok(file)) => {
                    let content = file.first().1;
                    !image_fields::fields(&file, &name).is_empty()
                        || content.get("helmCharts").is_some()
                        || content.to_string().contains(&format!(r#""newName":"{}""#, name.spelling()))
                }
                // A remote base, say.
                _ => true,
            };
        let built = all.iter().filter(|other| {
            matches!(other.role, FileRole::Built { .. } | FileRole::Patch { .. }) && other.path != path
        });
        !built.into_iter().any(may_have_image)
    }
}

#[cfg(test)]
mod tests;
