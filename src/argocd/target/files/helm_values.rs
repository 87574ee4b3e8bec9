//! A Helm values file: beside the chart, or in another source's repository through `$values`.

use serde_json::Value;

use super::source_files::{value_among, value_in};
use super::tree::{Tree, YamlFile};
use super::{CandidateSource, FileTarget, FoundTarget, Inspection, settings, several_files, unknown};
use crate::api::{Finding, Reason};
use crate::argocd::source::SourceType;
use crate::argocd::target::value_key::ValueKey;
use crate::argocd::target::values::Values;
use crate::argocd::target::{Form, Reading, helm, key_path};
use crate::image::Version;
use crate::json::texts;

pub(super) fn find<'a>(
    target: &'a FileTarget,
    candidate: &'a CandidateSource,
    tree: Tree<'a>,
) -> Result<FoundTarget<'a>, Finding> {
    let Form::Values(values) = &candidate.slot.form else { return Err(unknown("set target.helm".into())) };
    let effective = candidate.effective(tree)?;
    let read = candidate.value_files(&effective, tree)?;
    let path = match &target.path {
        Some(given) => named(candidate, tree, given)?,
        None => only_one(candidate, tree, values, &read)?,
    };
    let rank = read.iter().position(|other| *other == path);
    target.confine(&path, rank.is_some() && candidate.detect_type(tree)? == SourceType::Helm)?;
    let file = tree.parse(&path)?;
    let slot = candidate.slot.in_file(&path);
    let (weaker, stronger) = match rank {
        Some(rank) => {
            (read.get(..rank).unwrap_or_default().to_vec(), read.get(rank + 1..).unwrap_or_default().to_vec())
        }
        None => (Vec::new(), Vec::new()),
    };

    let lookup = move |file: &YamlFile, key: &ValueKey| {
        value_in(file, key).or_else(|| value_among(tree, &weaker, key))
    };
    let entries: Vec<String> = values
        .version_keys()
        .filter_map(|key| value_in(&file, key))
        .filter(|entry| !entry.is_empty())
        .collect();
    let version = values.version(&|key| lookup(&file, key), &slot.repository, &slot.running);
    let (version, inherited) = if entries.is_empty() { (None, version) } else { (version, None) };
    let reading = Reading { entry: (!entries.is_empty()).then(|| entries.join(" ")), version, mirror: None };
    let inspection = Inspection { slot, reading, inherited, hidden: None };

    let edit = move |version: &Version| {
        if rank.is_none() {
            check_is_read(target, candidate, tree, &effective, &path)?;
        }
        let mut documents = file.file.documents().to_vec();
        for (key, value) in values.settings(
            &|key| lookup(&file, key),
            &candidate.slot.repository,
            version,
            &candidate.slot.running,
        ) {
            check_not_shadowed(tree, &effective, &stronger, key, &path)?;
            let steps = key.path.steps();
            let index = settings::document_for(&documents, key.path.steps());
            let Some(document) = documents.get_mut(index) else { continue };
            key_path::assign(document, steps, &value).map_err(|(depth, why)| {
                let way: Vec<String> = steps.iter().take(depth).map(ToString::to_string).collect();
                file.refuse_at(
                    index,
                    &way,
                    Reason::TouchesOtherFields,
                    &format!("the key {} {why}", key.name),
                )
            })?;
        }
        file.rewritten(target.follows_anchors, documents.into_iter().enumerate())
    };
    Ok(FoundTarget { inspection, has_image: true, edit: Box::new(edit) })
}

fn named(candidate: &CandidateSource, tree: Tree<'_>, given: &str) -> Result<String, Finding> {
    let path = match given.split_once('/') {
        Some((name, rest)) if candidate.refs.iter().any(|known| known == name) => tree.resolve("", rest)?,
        _ if given.starts_with('$') => {
            return Err(unknown(format!("{given} names no source's ref; correct writeBack.git.path")));
        }
        _ => tree.resolve(&candidate.folder, given)?,
    };
    if tree.is_folder(&path)? { tree.resolve(&path, "values.yaml") } else { Ok(path) }
}

/// The one value file that a policy with no `path` can mean. A file below the strongest that has the key
/// would have no effect. The chart's own `values.yaml` is shared by all who use the chart, so it is meant
/// only if there is no other.
fn only_one(
    candidate: &CandidateSource,
    tree: Tree<'_>,
    values: &Values,
    read: &[String],
) -> Result<String, Finding> {
    let has_key = |path: &String| {
        tree.parse(path).is_ok_and(|file| values.version_keys().any(|key| value_in(&file, key).is_some()))
    };
    let first = read
        .iter()
        .rposition(has_key)
        .unwrap_or_default()
        .max(usize::from(candidate.is_in_repository && read.len() > 1));
    match read.get(first..).unwrap_or_default() {
        [only] => Ok(only.clone()),
        [] => Err(unknown("the source reads no value file from git; add one to its helm.valueFiles, or set writeBack.git.path".into())),
        several => Err(several_files(several, "one of")),
    }
}

/// Refuses a file that the chart certainly does not read. In doubt it passes: a template or a local subchart
/// can read files that no list names.
fn check_is_read(
    target: &FileTarget,
    candidate: &CandidateSource,
    tree: Tree<'_>,
    effective: &Value,
    path: &str,
) -> Result<(), Finding> {
    let in_chart =
        candidate.is_in_repository && std::path::Path::new(path).starts_with(candidate.home(tree)?);
    let has_variable = texts(effective, "/helm/valueFiles").any(|file| file.contains("ARGOCD_"));
    let is_known = candidate.source_type == Some(SourceType::Helm)
        && (candidate.is_in_repository || !candidate.refs.is_empty());
    if in_chart
        || has_variable
        || !is_known
        || (candidate.is_in_repository && path.ends_with("/values.yaml") && tree.parse(path)?.exists)
    {
        return Ok(());
    }
    let message = format!(
        "Application {} does not read /{path}; add it to the source's helm.valueFiles, or correct writeBack.git.path",
        target.application
    );
    Err(Finding::new(Reason::NoEffect, message).blocking())
}

fn check_not_shadowed(
    tree: Tree<'_>,
    effective: &Value,
    stronger: &[String],
    key: &ValueKey,
    path: &str,
) -> Result<(), Finding> {
    let later = stronger.iter().rfind(|other| value_among(tree, std::slice::from_ref(other), key).is_some());
    let winner = match later {
        _ if helm::is_set_by_parameter(effective, &key.path) => {
            "a parameter of the Application or of its override file".into()
        }
        _ if helm::inline_value(effective, &key.path).is_some() => {
            "an inline value of the Application or of its override file".into()
        }
        Some(later) => format!("/{later}"),
        None => return Ok(()),
    };
    Err(Finding::new(
        Reason::Shadowed,
        format!("{winner} sets {} and wins over /{path}; remove it there, or write there", key.name),
    ))
}
