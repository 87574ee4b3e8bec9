//! Reading and editing a [`FileTarget`] in the files of one commit.

use super::tree::{Edits, Tree};
use super::{CandidateSource, FileTarget, FoundTarget, Inspection};
use super::{application_manifest, chart_entry, helm_values, kustomization, manifest, override_file};
use crate::api::{Finding, GitTarget, Reason};
use crate::image::Version;

impl FileTarget {
    pub fn inspect(&self, tree: Tree<'_>) -> Result<Inspection, Finding> {
        Ok(self.find(tree)?.inspection)
    }

    /// The files that differ once the target holds `version`.
    pub fn edit(&self, tree: Tree<'_>, version: &Version) -> Result<Edits, Finding> {
        let edits = (self.find(tree)?.edit)(version)?;
        let edited = |path: &str| tree.entry_after(&edits, path);
        let after = self.inspect(Tree::new(&edited))?;
        if after.reading.asks_for(version) {
            return Ok(edits);
        }
        let remedy = match self.kind {
            GitTarget::Manifest => {
                "make select admit that version, so that its fields can be told from the repository's others"
            }
            _ => "check the target and the file",
        };
        let message = format!(
            "the {} would not read back as the new version, so nothing is written; {remedy}",
            after.slot.describe()
        );
        Err(Finding::new(Reason::WriteRefused, message))
    }

    /// Checks that a version like this one could be written, without reading the result back.
    pub fn try_edit(&self, tree: Tree<'_>, version: &Version) -> Result<(), Finding> {
        (self.find(tree)?.edit)(version).map(drop)
    }

    fn find<'a>(&'a self, tree: Tree<'a>) -> Result<FoundTarget<'a>, Finding> {
        let find = |candidate: &'a CandidateSource| match self.kind {
            _ if let Some(chart) = candidate.slot.chart().filter(|chart| !chart.is_in_source()) => {
                chart_entry::find(candidate, chart, tree)
            }
            GitTarget::OverrideFile => override_file::find(self, candidate, tree),
            GitTarget::Kustomization => kustomization::find(self, candidate, tree),
            GitTarget::HelmValues => helm_values::find(self, candidate, tree),
            GitTarget::Manifest => manifest::find(self, candidate, tree),
            GitTarget::ApplicationManifest => application_manifest::find(self, candidate, tree),
        };
        if let [only] = &self.candidates[..] {
            return find(only);
        }
        let mut holding: Vec<FoundTarget> = Vec::new();
        for candidate in &self.candidates {
            match find(candidate) {
                Ok(found) if found.has_image => holding.push(found),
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
        let indexes: Vec<String> =
            self.candidates.iter().map(|candidate| candidate.slot.index.to_string()).collect();
        let message = format!(
            "several sources of Application {} could take this image; set target.source to one of: {}",
            self.application,
            indexes.join(", ")
        );
        Err(Finding::new(Reason::TargetAmbiguous, message))
    }
}
