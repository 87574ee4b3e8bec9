//! The `image` fields of plain manifests, of any kind.

use globset::Glob;
use serde_json::Value;

use super::tree::{Parsed, Tree};
use super::{FileTarget, Inspection, Opened, Site, kustomization, several_files, unknown};
use crate::api::Finding;
use crate::argocd::source::SourceType;
use crate::argocd::target::Reading;
use crate::image::{Repository, Selector, Version};
use crate::json::{flag, text};

/// A field named `image` whose value is of the wanted repository.
pub(super) struct Field {
    document: usize,
    pointer: String,
    /// As the file spells it.
    name: String,
    pub version: Option<Version>,
}

pub(super) fn open<'a>(
    target: &'a FileTarget,
    site: &'a Site,
    tree: Tree<'a>,
) -> Result<Opened<'a>, Finding> {
    let repository = &site.slot.repository;
    let named = tree.resolve(&site.folder, target.path.as_deref().unwrap_or_default())?;
    let read = deployed(target, site, tree)?;
    let (mut files, mut unreadable) = (Vec::new(), None);
    if tree.is_folder(&named)? {
        let is_inside =
            |path: &&String| target.path.is_none() || std::path::Path::new(path).starts_with(&named);
        for path in read.iter().filter(is_inside) {
            // Argo CD passes over a file that is no manifest, and fails by itself on a broken one.
            match tree.parse_if_it_has(path, last_part(repository)) {
                Ok(file) => files.extend(file),
                Err(finding) => unreadable = unreadable.or(Some(finding)),
            }
        }
    } else {
        target.confine(&named, read.contains(&named))?;
        files.push(tree.parse(&named)?);
    }

    let selectors: Vec<Selector> =
        target.selections.iter().filter_map(|select| Selector::new(select).ok()).collect();
    let mut found: Vec<(Parsed, Vec<Field>)> = files
        .into_iter()
        .map(|file| (fields(&file, repository), file))
        .map(|(fields, file)| (file, fields))
        .collect();
    keep_own(&mut found, &selectors);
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
    let own = selectors.into_iter().next();
    let rank = move |version: Option<&Version>| own.as_ref()?.key(version?.tag()?, None);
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
    let version = versions.into_iter().next().flatten().filter(|_| is_uniform);
    let reading = Reading { entry: Some(entries.join(", ")), version, mirror: None };
    let inspection = Inspection { slot: site.slot.in_file(&path), reading, inherited: None, hidden: None };

    let may_lower = target.selections.first().is_some_and(|select| select.allow_downgrade);
    let edit = move |version: &Version| {
        let mut edits = Vec::new();
        for (file, fields) in found {
            let mut documents = file.file.documents().to_vec();
            for field in fields.iter().filter(|field| {
                may_lower
                    || rank(field.version.as_ref()) <= rank(Some(version))
                    || rank(Some(version)).is_none()
            }) {
                if let Some(value) = documents
                    .get_mut(field.document)
                    .and_then(|document| document.pointer_mut(&field.pointer))
                {
                    *value = version.on(&field.name).into();
                }
            }
            edits.extend(file.rewritten(documents.into_iter().enumerate())?);
        }
        Ok(edits)
    };
    Ok(Opened { inspection, has_image: true, edit: Box::new(edit) })
}

/// The manifests that the source deploys.
fn deployed(target: &FileTarget, site: &Site, tree: Tree<'_>) -> Result<Vec<String>, Finding> {
    let (home, source_type) = (site.home(tree)?, site.type_in(tree)?);
    if source_type == SourceType::Kustomize {
        return Ok(kustomization::sources(tree, &home));
    }
    let source = site.effective(target, tree)?;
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

/// Where a repository stands with several tags, the image's are those that its selection could choose.
/// Failing any, they are those that no other alias could.
fn keep_own(found: &mut Vec<(Parsed, Vec<Field>)>, selectors: &[Selector]) {
    let could_choose = |selector: &Selector, field: &Field| selector.could_choose(field.version.as_ref());
    if let Some((own, others)) = selectors.split_first() {
        let any_fits = found.iter().flat_map(|(_, fields)| fields).any(|field| could_choose(own, field));
        for (_, fields) in found.iter_mut() {
            fields.retain(|field| {
                if any_fits {
                    could_choose(own, field)
                } else {
                    !others.iter().any(|other| could_choose(other, field))
                }
            });
        }
    }
    found.retain(|(_, fields)| !fields.is_empty());
}

/// What every spelling of the repository has in it.
pub(super) fn last_part(repository: &Repository) -> &str {
    repository.path().rsplit('/').next().unwrap_or_default()
}

pub(super) fn fields(file: &Parsed, repository: &Repository) -> Vec<Field> {
    let mut found = Vec::new();
    let mut ahead: Vec<(usize, String, &Value)> =
        file.file.documents().iter().enumerate().map(|(index, root)| (index, String::new(), root)).collect();
    while let Some((document, pointer, value)) = ahead.pop() {
        let below = |step: &str| format!("{pointer}/{}", step.replace('~', "~0").replace('/', "~1"));
        match value {
            Value::Object(map) => ahead.extend(map.iter().map(|(key, value)| (document, below(key), value))),
            Value::Array(items) => ahead.extend(
                items.iter().enumerate().map(|(index, item)| (document, below(&index.to_string()), item)),
            ),
            Value::String(reference) if pointer.ends_with("/image") => {
                let (name, version) = Version::split_off(reference);
                let version = version.map(str::parse).transpose();
                if let (true, Ok(version)) =
                    (name.parse::<Repository>().is_ok_and(|named| named == *repository), version)
                {
                    found.push(Field { document, pointer, name: name.into(), version });
                }
            }
            _ => {}
        }
    }
    found
}
