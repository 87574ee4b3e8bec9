//! Writes to `.argocd-source-<name>.yaml`. A list in that file replaces the Application's whole list, so one
//! is added only where it hides nothing.

use serde_json::{Value, json};

use super::findings::no_file;
use super::source_files::value_among;
use super::tree::Tree;
use super::{
    CandidateSource, FileTarget, FoundTarget, Inspection, kustomization, overrides, settings, unknown,
};
use crate::api::{Finding, Reason};
use crate::argocd::source::SourceType;
use crate::argocd::target::key_path::Step;
use crate::argocd::target::value_key::ValueKey;
use crate::argocd::target::values::Values;
use crate::argocd::target::{Form, Slot, helm, kustomize, plugin};
use crate::image::Version;
use crate::json::{at, list, list_mut, text};

/// A block of a source and a list in it, such as `("helm", "parameters")`.
type List = (&'static str, &'static str);

pub(super) fn find<'a>(
    target: &'a FileTarget,
    candidate: &'a CandidateSource,
    tree: Tree<'a>,
) -> Result<FoundTarget<'a>, Finding> {
    let home = candidate.home(tree)?;
    if !tree.is_folder(&home)? {
        return Err(unknown(format!(
            "the branch has no folder /{home}; check writeBack.git.branch and repoURL"
        )));
    }
    check_type(candidate, tree)?;
    let [shared, own] = candidate.override_files(tree)?;
    let below_own = overrides::merge(&candidate.source, &shared.first().1);
    let effective = overrides::merge(&below_own, &own.first().1);
    let (file, below) = match target.path.as_deref().map(|path| tree.resolve(&home, path)).transpose()? {
        Some(path) if path == shared.path => (shared, candidate.source.clone()),
        Some(path) if path != own.path && path != home => {
            return Err(unknown(format!(
                "Argo CD reads only /{} and /{} as override files; remove writeBack.git.path, or set writeBack.git.target \
                 to what /{path} is",
                own.path, shared.path
            )));
        }
        _ => (own, below_own),
    };
    if tree.is_folder(&file.path)? {
        return Err(no_file(&file.path));
    }

    let slot = candidate.slot.in_file(&file.path).named_as_in(target, &effective)?;
    let reading = slot.read_source(&effective);
    let value_files = match &slot.form {
        Form::Values(values) if values.source_type() == SourceType::Helm => {
            candidate.value_files(&effective, tree).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    let source = effective.clone();
    let lookup = move |values: &Values, key: &ValueKey| {
        values.value(&source, key).or_else(|| value_among(tree, &value_files, key))
    };
    let (inherited, is_in_files) = match &slot.form {
        _ if reading.version.is_some() => (None, true),
        Form::Values(values) => {
            (values.version(&|key| lookup(values, key), &slot.repository, &slot.running), true)
        }
        _ => kustomization::in_sources(tree, &home, &slot.repository),
    };
    let (index, content) = file.first();
    let inspection = Inspection {
        slot: slot.clone(),
        reading,
        inherited,
        hidden: hidden(target, &below, &content, &file.path),
    };
    let edit = move |version: &Version| {
        if !content.is_object() && !content.is_null() {
            return Err(file.refuse_at(
                index,
                &[],
                Reason::WriteRefused,
                "an override file must be a map; correct it",
            ));
        }
        let mut next =
            OverrideEdit { target, slot: &slot, below: &below, content: json!({}), path: &file.path };
        if content.is_object() {
            next.content = content;
        }
        match &slot.form {
            Form::Values(values) if values.source_type() == SourceType::Helm => {
                values.check_harmless(&effective)?;
                for (key, value) in
                    values.settings(&|key| lookup(values, key), &slot.repository, version, &slot.running)
                {
                    next.set_helm(key, &value)?;
                }
            }
            form => {
                next.take_list(if matches!(form, Form::Values(_)) { plugin::LIST } else { kustomize::LIST })?;
                slot.assign(&mut next.content, version);
            }
        }
        let content = next.content;
        file.rewritten(target.follows_anchors, [(index, content)])
    };
    Ok(FoundTarget { inspection, has_image: is_in_files, edit: Box::new(edit) })
}

/// A block of another type in the file would change how the source is rendered.
fn check_type(candidate: &CandidateSource, tree: Tree<'_>) -> Result<(), Finding> {
    let wanted = match &candidate.slot.form {
        Form::Values(values) => values.source_type(),
        _ => SourceType::Kustomize,
    };
    match candidate.detect_type(tree)? {
        found if found == wanted => Ok(()),
        found => Err(unknown(format!(
            "the source is a {found:?} source, and the image's target is for {wanted:?}; correct target or writeBack.git.target"
        ))),
    }
}

/// An override file while it is being edited.
struct OverrideEdit<'a> {
    target: &'a FileTarget,
    slot: &'a Slot,
    /// The source as it is before this file is merged in.
    below: &'a Value,
    content: Value,
    path: &'a str,
}

impl OverrideEdit<'_> {
    fn set_helm(&mut self, key: &ValueKey, value: &str) -> Result<(), Finding> {
        let has_list = at(&self.content, "/helm/parameters").is_array();
        let outranked = !has_list && helm::is_set_by_parameter(self.below, &key.path);
        if !outranked && settings::change_in_place(&mut self.content, key, value)? {
            return Ok(());
        }
        // `valuesObject` merges key by key, but it turns a `values` string off, and replaces lists.
        let merged = overrides::merge(self.below, &self.content);
        let can_merge = !outranked
            && (text(&merged, "/helm/values").trim().is_empty()
                || !at(&merged, "/helm/valuesObject").is_null())
            && key.path.steps().iter().all(|step| matches!(step, Step::Key(_)));
        if !has_list && can_merge && !self.foreign(helm::LIST).is_empty() {
            let mut values = at(&self.content, "/helm/valuesObject").clone();
            settings::set_value(&mut values, key, value)?;
            json_patch::merge(&mut self.content, &json!({ "helm": { "valuesObject": {} } }));
            self.content
                .pointer_mut("/helm/valuesObject")
                .into_iter()
                .for_each(|place| *place = values.clone());
            return Ok(());
        }
        self.take_list(helm::LIST)?;
        helm::set(&mut self.content, key, value);
        Ok(())
    }

    /// The names of the entries in that list of `below` which the policy does not own.
    fn foreign(&self, (block, name): List) -> Vec<&str> {
        let names = list(self.below, &format!("/{block}/{name}")).iter().map(entry_name);
        let own_name = |name: &str| matches!(&self.slot.form, Form::Kustomize { name: own } if own == name);
        names.filter(|name| !own_name(name) && !self.target.owned.iter().any(|owned| owned == name)).collect()
    }

    /// Adds the list to the file if it has none, with a copy of the entries that it would otherwise hide.
    fn take_list(&mut self, (block, name): List) -> Result<(), Finding> {
        let pointer = format!("/{block}/{name}");
        if at(&self.content, &pointer).is_array() {
            return Ok(());
        }
        let foreign = self.foreign((block, name));
        if !foreign.is_empty() && !self.target.copy_entries {
            let other = if block == "helm" { "HelmValues" } else { "Kustomization" };
            return Err(Finding::new(
                Reason::TouchesOtherFields,
                format!(
                    "{block}.{name} in /{} would replace the list of the Application (or of .argocd-source.yaml), and hide \
                     {}; set writeBack.git.copyEntries to copy them into the file, or writeBack.git.target to {other} \
                     or ApplicationManifest",
                    self.path,
                    foreign.join(", ")
                ),
            ));
        }
        // Argo CD fills a field that an entry lacks from the entry which it replaces.
        let whole = |entry: &Value| match block {
            "helm" => {
                json!({ "name": text(entry, "/name"), "value": text(entry, "/value"), "forceString": helm::is_forced(entry) })
            }
            _ => entry.clone(),
        };
        let copied: Vec<Value> = list(self.below, &pointer).iter().map(whole).collect();
        let message = format!("{block}.{name} in /{} is no list; correct the file", self.path);
        list_mut(&mut self.content, block, name)
            .ok_or(Finding::new(Reason::WriteRefused, message))?
            .extend(copied);
        Ok(())
    }
}

fn entry_name(entry: &Value) -> &str {
    entry.as_str().map_or_else(|| text(entry, "/name"), kustomize::name_of)
}

/// A message that names the settings of `below` which have no effect because of the file.
fn hidden(target: &FileTarget, below: &Value, content: &Value, path: &str) -> Option<String> {
    let mut hidden = Vec::new();
    for (block, name) in [helm::LIST, kustomize::LIST, plugin::LIST] {
        let pointer = format!("/{block}/{name}");
        let Some(own) = at(content, &pointer).as_array() else { continue };
        let same = |a: &Value, b: &Value| {
            a == b || (a.is_object() && ["/name", "/value"].iter().all(|f| text(a, f) == text(b, f)))
        };
        let lost = list(below, &pointer)
            .iter()
            .filter(|entry| !own.iter().any(|kept| same(entry, kept)))
            .map(entry_name);
        let lost = lost.filter(|name| !target.owned.iter().any(|owned| owned == name));
        hidden.extend(lost.map(|entry| format!("{entry} in {block}.{name}")));
    }
    let has_object = |source: &Value| !at(source, "/helm/valuesObject").is_null();
    if has_object(content) && !has_object(below) && !text(below, "/helm/values").trim().is_empty() {
        hidden.push("helm.values".into());
    }
    (!hidden.is_empty()).then(|| {
        format!("/{path} hides these settings of the Application; move them into it: {}", hidden.join(", "))
    })
}
