//! A child Application's own YAML, in its parent's repository.

use serde_json::Value;

use super::tree::{Tree, YamlFile};
use super::{
    CandidateSource, FileTarget, FoundTarget, Inspection, kustomization, settings, several_files, unknown,
};
use crate::api::Finding;
use crate::argocd::source::SourceType;
use crate::argocd::target::{Form, helm};
use crate::image::Version;
use crate::json::{at, list, text};

pub(super) fn find<'a>(
    target: &'a FileTarget,
    candidate: &'a CandidateSource,
    tree: Tree<'a>,
) -> Result<FoundTarget<'a>, Finding> {
    let (file, index, child) = find_child(target, candidate, tree)?;
    let mut document = file.file.documents().get(index).cloned().unwrap_or_default();
    let pointer = match list(&document, &format!("{child}/spec/sources")) {
        [] => format!("{child}/spec/source"),
        _ => format!("{child}/spec/sources/{}", candidate.slot.index),
    };
    let source = at(&document, &pointer).clone();
    // The parent may patch any one of these fields. But if none of them agrees, the file has another source.
    let agrees = |field: &&str| {
        !text(&source, field).is_empty() && text(&source, field) == text(&candidate.source, field)
    };
    if !["/chart", "/path", "/repoURL"].iter().any(agrees) {
        return Err(unknown(format!(
            "/{} does not have the source that Application {} has in the cluster; sync its parent, or correct writeBack.git.path",
            file.path, target.application
        )));
    }
    let slot = candidate.slot.in_file(&file.path).named_as_in(target, &source)?;
    let inspection =
        Inspection { reading: slot.read_source(&source), slot: slot.clone(), inherited: None, hidden: None };

    let edit = move |version: &Version| {
        let in_file = |finding: Finding| {
            let way: Vec<String> = pointer.split('/').skip(1).map(Into::into).collect();
            file.refuse_at(index, &way, finding.reason, &finding.message)
        };
        let mut edited = source.clone();
        match &slot.form {
            Form::Values(values) if values.source_type() == SourceType::Helm => {
                values.check_harmless(&source).map_err(in_file)?;
                for (key, value) in values.settings(
                    &|key| values.value(&source, key),
                    &slot.repository,
                    version,
                    &slot.running,
                ) {
                    if !settings::change_in_place(&mut edited, key, &value).map_err(in_file)? {
                        helm::set(&mut edited, key, &value);
                    }
                }
            }
            _ => slot.assign(&mut edited, version),
        }
        document.pointer_mut(&pointer).into_iter().for_each(|place| *place = edited.clone());
        // No render shows what else an anchor would change in the parent's file.
        file.rewritten(false, [(index, document)])
    };
    Ok(FoundTarget { inspection, has_image: true, edit: Box::new(edit) })
}

/// The file that holds the child Application, the index of its document, and the JSON pointer to it in that
/// document.
fn find_child(
    target: &FileTarget,
    candidate: &CandidateSource,
    tree: Tree<'_>,
) -> Result<(YamlFile, usize, String), Finding> {
    let named = tree.resolve(&candidate.folder, target.path.as_deref().unwrap_or_default())?;
    let mut paths = vec![named.clone()];
    if tree.is_folder(&named)? {
        paths = kustomization::sources(tree, &named);
        if paths.is_empty() {
            paths = tree.manifests(&named, true)?.into_iter().map(|(_, path)| path).collect();
        }
    }
    if target.confined {
        let is_read = std::path::Path::new(&named).starts_with(&candidate.folder)
            || kustomization::sources(tree, &candidate.folder).contains(&named);
        target.confine(&named, is_read)?;
    }

    let mut found = Vec::new();
    let mut unreadable = None;
    for path in paths {
        match tree.parse_if_it_has(&path, &target.application) {
            Ok(Some(file)) => {
                let places = children(target, &file);
                found.extend(places.last().cloned().map(|(index, pointer)| (file, index, pointer)));
            }
            Ok(None) => {}
            Err(finding) => unreadable = unreadable.or(Some(finding)),
        }
    }
    found.dedup_by(|(one, ..), (other, ..)| one.path == other.path);
    match (found.len(), unreadable) {
        (1, _) => Ok(found.remove(0)),
        (0, Some(finding)) => Err(finding),
        (0, None) => Err(unknown(format!(
            "/{named} has no plain manifest of Application {}; set writeBack.git.path to its file. One that a template \
             generates cannot be edited",
            target.application
        ))),
        _ => Err(several_files(
            &found.iter().map(|(file, ..)| file.path.clone()).collect::<Vec<_>>(),
            "one of",
        )),
    }
}

fn children(target: &FileTarget, file: &YamlFile) -> Vec<(usize, String)> {
    let is_child = |object: &Value| {
        text(object, "/kind") == "Application"
            && text(object, "/apiVersion").starts_with("argoproj.io/")
            && text(object, "/metadata/name") == target.application
            && ["", &target.namespace].contains(&text(object, "/metadata/namespace"))
    };
    let mut found = Vec::new();
    for (index, document) in file.file.documents().iter().enumerate() {
        let items = (0..list(document, "/items").len()).map(|item| format!("/items/{item}"));
        let pointers = [String::new()].into_iter().chain(items);
        found.extend(
            pointers.filter(|pointer| is_child(at(document, pointer))).map(|pointer| (index, pointer)),
        );
    }
    found
}
