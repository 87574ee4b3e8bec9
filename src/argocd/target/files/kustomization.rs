//! The `images` of a kustomization file.

use std::collections::{BTreeSet, VecDeque};

use serde_json::{Value, json};

use super::source_type::KUSTOMIZATIONS;
use super::tree::{Entry, Tree};
use super::{CandidateSource, FileTarget, FoundTarget, Inspection, image_fields, unknown};
use crate::api::{Finding, Reason};
use crate::argocd::target::{Form, kustomize};
use crate::image::{Repository, Version};
use crate::json::{list, text, texts};

/// How many files and folders are followed in search of an image.
const FOLLOWED: usize = 2000;

pub(super) fn find<'a>(
    target: &'a FileTarget,
    candidate: &'a CandidateSource,
    tree: Tree<'a>,
) -> Result<FoundTarget<'a>, Finding> {
    let named = tree.resolve(&candidate.folder, target.path.as_deref().unwrap_or_default())?;
    let found = if tree.is_folder(&named)? { in_folder(tree, &named)? } else { Some(named.clone()) };
    let file = found.map(|path| tree.parse(&path)).transpose()?.filter(|file| file.exists);
    let file = file.ok_or_else(|| {
        unknown(format!("there is no kustomization file at /{named}; correct writeBack.git.path"))
    })?;
    let home = candidate.home(tree)?;
    if target.confined {
        target.confine(&file.path, sources(tree, &home).contains(&file.path))?;
    }

    let (index, mut content) = file.first();
    let as_source = as_source(&content);
    let slot = candidate.slot.in_file(&file.path).named_as_in(target, &as_source)?;
    let Form::Kustomize { name } = slot.form.clone() else {
        return Err(unknown("use target.kustomize".into()));
    };
    let reading = slot.read_source(&as_source);
    let (inherited, has_image) = match reading.version {
        Some(_) => (None, true),
        None => in_sources(tree, &home, &slot.repository),
    };
    let inspection = Inspection { slot, reading, inherited, hidden: None };

    let edit = move |version: &Version| {
        let repository = &candidate.slot.repository;
        let effective = candidate.effective(tree)?;
        if let Some(entry) = texts(&effective, "/kustomize/images").find(|entry| {
            let other = kustomize::name_of(entry);
            other == name || kustomize::means(other, repository)
        }) {
            let message = format!(
                "the entry {entry} in kustomize.images of the Application, or of its override file, wins over /{}; remove it",
                file.path
            );
            return Err(Finding::new(Reason::Shadowed, message));
        }
        let no_list = || {
            file.refuse_at(
                index,
                &["images".into()],
                Reason::WriteRefused,
                "images must be a list of maps; correct it",
            )
        };
        let images = content.as_object_mut().ok_or_else(no_list)?.entry("images").or_insert(Value::Null);
        if images.is_null() {
            *images = json!([]);
        }
        let images = images.as_array_mut().ok_or_else(no_list)?;
        if !images.iter().any(|entry| text(entry, "/name") == name) {
            images.push(json!({ "name": name }));
        }
        if let Some(entry) = images.iter_mut().rfind(|entry| text(entry, "/name") == name) {
            set(entry, repository, version);
        }
        file.rewritten(target.follows_anchors, [(index, content)])
    };
    Ok(FoundTarget { inspection, has_image, edit: Box::new(edit) })
}

fn set(entry: &mut Value, repository: &Repository, version: &Version) {
    let in_one_field =
        text(entry, "/newTag").contains('@') && text(entry, "/digest").is_empty() && version.tag().is_some();
    let mut change = match version.digest() {
        Some(_) if in_one_field => json!({ "newTag": version.to_string() }),
        // A digest that stayed would keep the old image running.
        None if text(entry, "/digest").is_empty() => json!({ "newTag": version.to_string() }),
        digest => {
            json!({ "newTag": version.tag().map(ToString::to_string), "digest": digest.map(ToString::to_string) })
        }
    };
    if text(entry, "/newName").is_empty() && !kustomize::means(text(entry, "/name"), repository) {
        json_patch::merge(&mut change, &json!({ "newName": repository.spelling() }));
    }
    json_patch::merge(entry, &change);
}

/// The file's images in the form that an Application has them.
pub(super) fn as_source(content: &Value) -> Value {
    let entry = |image: &Value| {
        let part = |before: &str, field: &str| match text(image, field) {
            "" => String::new(),
            value => format!("{before}{value}"),
        };
        [part("", "/name"), part("=", "/newName"), part(":", "/newTag"), part("@", "/digest")].concat()
    };
    json!({ "kustomize": { "images": list(content, "/images").iter().map(entry).collect::<Vec<_>>() } })
}

pub(super) fn in_folder(tree: Tree<'_>, folder: &str) -> Result<Option<String>, Finding> {
    for name in KUSTOMIZATIONS {
        let path = tree.resolve(folder, name)?;
        if tree.entry(&path)? != Entry::Missing {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// The files that a build of the folder reads from this repository, the outermost first.
pub(super) fn sources(tree: Tree<'_>, folder: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let mut ahead = VecDeque::from([folder.to_owned()]);
    while let Some(path) = ahead.pop_front().filter(|_| seen.len() < FOLLOWED) {
        if !seen.insert(path.clone()) {
            continue;
        }
        if !tree.is_folder(&path).unwrap_or_default() {
            found.push(path);
        } else if let Some(file) =
            in_folder(tree, &path).ok().flatten().and_then(|file| tree.parse(&file).ok())
        {
            let content = file.first().1;
            let named = ["/resources", "/bases", "/components", "/patchesStrategicMerge"]
                .into_iter()
                .flat_map(|field| texts(&content, field));
            let patches = list(&content, "/patches")
                .iter()
                .map(|patch| text(patch, "/path"))
                .filter(|path| !path.is_empty());
            ahead.extend(named.chain(patches).filter_map(|name| tree.resolve(&path, name).ok()));
            found.push(file.path);
        }
    }
    found
}

/// Searches the files that a build of `folder` reads. Returns the version in the outermost file that gives
/// the image one, and whether any file names the image.
pub(super) fn in_sources(tree: Tree<'_>, folder: &str, repository: &Repository) -> (Option<Version>, bool) {
    let mut is_named = false;
    for path in sources(tree, folder) {
        let Ok(Some(file)) = tree.parse_if_it_has(&path, repository.last_segment()) else { continue };
        let source = as_source(&file.first().1);
        let entry = kustomize::default_name(&source, repository)
            .map(|name| kustomize::read(&source, &name, repository));
        let entry = entry.unwrap_or_default();
        let fields = image_fields::fields(&file, repository);
        is_named |= entry.entry.is_some() || !fields.is_empty();
        if let Some(version) = entry.version.or_else(|| fields.into_iter().find_map(|field| field.version)) {
            return (Some(version), true);
        }
    }
    (None, is_named)
}
