//! The image fields of plain manifests, of any kind.

use globset::Glob;
use serde_json::Value;

use super::image_fields::{FieldInFile, fields};
use super::tree::{Tree, YamlFile};
use super::{CandidateSource, FileTarget, FoundTarget, Inspection, kustomization, several_files, unknown};
use crate::api::Finding;
use crate::argocd::source::SourceType;
use crate::argocd::target::Reading;
use crate::image::Version;
use crate::image::alias::Aliases;
use crate::json::{flag, text};

pub(super) fn find<'a>(
    target: &'a FileTarget,
    candidate: &'a CandidateSource,
    tree: Tree<'a>,
) -> Result<FoundTarget<'a>, Finding> {
    let repository = &candidate.slot.repository;
    let named = tree.resolve(&candidate.folder, target.path.as_deref().unwrap_or_default())?;
    let read = deployed(candidate, tree)?;
    let mut files = Vec::new();
    let mut unreadable = None;
    if tree.is_folder(&named)? {
        let is_inside =
            |path: &&String| target.path.is_none() || std::path::Path::new(path).starts_with(&named);
        for path in read.iter().filter(is_inside) {
            // Argo CD passes over a file that is no manifest, and fails by itself on a broken one.
            match tree.parse_if_it_has(path, repository.last_segment()) {
                Ok(file) => files.extend(file),
                Err(finding) => unreadable = unreadable.or(Some(finding)),
            }
        }
    } else {
        target.confine(&named, read.contains(&named))?;
        files.push(tree.parse(&named)?);
    }

    let aliases = Aliases::parse(&target.selections);
    let mut found: Vec<(YamlFile, Vec<FieldInFile>)> = Vec::new();
    for file in files {
        let fields = fields(&file, repository);
        found.push((file, fields));
    }
    keep_own(&mut found, &aliases);
    let path = match &found[..] {
        [] => {
            return Err(unreadable.unwrap_or_else(|| unknown(format!(
                "no image field in /{named} has {repository}; correct repository or writeBack.git.path, or add the image"
            ))));
        }
        [_, _, ..] if target.path.is_none() => {
            let paths: Vec<String> = found.iter().map(|(file, _)| file.path.clone()).collect();
            return Err(several_files(&paths, "\".\" for all of them, or to one of"));
        }
        [(only, _)] if target.path.is_none() => only.path.clone(),
        _ => named,
    };

    // Where fields differ, the lowest is the one that an update is for.
    let rank = move |version: Option<&Version>| aliases.own()?.key(version?.tag()?, None);
    let mut versions: Vec<Option<Version>> =
        found.iter().flat_map(|(_, fields)| fields).map(|field| field.version.clone()).collect();
    versions
        .sort_by_cached_key(|version| (rank(version.as_ref()), version.as_ref().map(ToString::to_string)));
    versions.dedup();
    let entries: Vec<String> = versions
        .iter()
        .map(|version| version.as_ref().map_or("no tag".into(), ToString::to_string))
        .collect();
    let is_uniform = versions.len() == 1
        || versions
            .first()
            .is_some_and(|lowest| rank(lowest.as_ref()) < rank(versions.get(1).and_then(Option::as_ref)));
    let lowest = versions.into_iter().next().flatten();
    let lowest_rank = rank(lowest.as_ref());
    // Fields of one rank, such as `1.0.0` and `v1.0.0`, ask for no one version. They still tell what is a downgrade.
    let (version, inherited) =
        if is_uniform { (lowest, None) } else { (None, lowest.filter(|_| lowest_rank.is_some())) };
    let reading = Reading { entry: Some(entries.join(", ")), version, mirror: None };
    let inspection = Inspection { slot: candidate.slot.in_file(&path), reading, inherited, hidden: None };

    let may_lower = target.selections.first().is_some_and(|select| select.allow_downgrade);
    let edit = move |version: &Version| {
        // The lowest fields hold the current version, so they also follow a rollback or a pin down. A field that is
        // ahead of both versions stays.
        let highest_moved = rank(Some(version)).filter(|_| !may_lower).map(|new| Some(new).max(lowest_rank));
        let is_moved = |field: &&FieldInFile| {
            highest_moved.as_ref().is_none_or(|highest| rank(field.version.as_ref()) <= *highest)
        };
        let mut edits = Vec::new();
        for (file, fields) in found {
            let mut documents = file.file.documents().to_vec();
            for field in fields.iter().filter(is_moved) {
                if let Some(document) = documents.get_mut(field.document) {
                    field.field.set(document, &field.name, version);
                }
            }
            edits.extend(file.rewritten(target.follows_anchors, documents.into_iter().enumerate())?);
        }
        Ok(edits)
    };
    Ok(FoundTarget { inspection, has_image: true, edit: Box::new(edit) })
}

/// The manifests that the source deploys.
fn deployed(candidate: &CandidateSource, tree: Tree<'_>) -> Result<Vec<String>, Finding> {
    let home = candidate.home(tree)?;
    let source_type = candidate.detect_type(tree)?;
    if source_type == SourceType::Kustomize {
        return Ok(kustomization::sources(tree, &home));
    }
    let source = candidate.effective(tree)?;
    let is_included = is_included(&source);
    let mut files =
        tree.manifests(&home, flag(&source, "/directory/recurse") || source_type != SourceType::Directory)?;
    files.retain(|(relative, _)| is_included(relative));
    let mut paths: Vec<String> = files.into_iter().map(|(_, path)| path).collect();
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// Whether a directory source's `include` and `exclude` let a path from its folder through.
pub fn is_included(source: &Value) -> impl Fn(&str) -> bool + use<> {
    let glob = |field: &str| {
        Some(text(source, field)).filter(|glob| !glob.is_empty()).and_then(|glob| Glob::new(glob).ok())
    };
    let [include, exclude] = ["/directory/include", "/directory/exclude"]
        .map(|field| glob(field).map(|glob| glob.compile_matcher()));
    move |path| {
        include.as_ref().is_none_or(|glob| glob.is_match(path))
            && !exclude.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

/// Drops the fields that are not this alias's to update, and the files that have no other.
fn keep_own(found: &mut Vec<(YamlFile, Vec<FieldInFile>)>, aliases: &Aliases) {
    let all = found.iter().flat_map(|(_, fields)| fields);
    let wanted = aliases.owner_to_update(all.map(|field| field.version.as_ref()));
    found.retain_mut(|(_, fields)| {
        fields.retain(|field| aliases.owner(field.version.as_ref()) == wanted);
        !fields.is_empty()
    });
}
