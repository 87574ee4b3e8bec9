//! Which of the old settings applied to each Application, and so which policies and sets the migration makes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::defaults::Defaults;
use super::generated;
use super::old::Settings;
use super::old::annotations::Annotations;
use super::old::updater::{ApplicationRef, Updater};
use super::policy::{self, PolicySubject, Translated};
use super::report::{Notes, Section};
use super::secrets::SecretNeeds;
use super::{Inventory, ObjectName};
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet, manifest, unique_name};
use crate::argocd::selection::Selection;
use crate::argocd::{Application, instance_name};

/// One entry of an `ImageUpdater`'s `applicationRefs`.
struct Rule<'a> {
    owner: &'a ObjectName,
    updater: &'a Updater,
    index: usize,
    entry: &'a ApplicationRef,
    selection: Selection,
    /// The namespace of the Applications that it selects.
    namespace: &'a str,
    /// The set that replaces it, if it is a pattern with images of its own.
    set: Option<PlannedSet>,
}

struct PlannedSet {
    name: String,
    template: Translated,
    /// The Applications that the pattern selects, but for which the template would be wrong.
    excluded: Vec<String>,
}

/// The policies and sets, and what there is to say about each Application, set and `ImageUpdater`.
pub fn all(
    inventory: &Inventory,
    defaults: &Defaults,
    needs: &mut SecretNeeds<'_>,
) -> (Vec<Value>, Vec<Section>) {
    let apps: BTreeMap<&ObjectName, Application> =
        inventory.applications.iter().map(|(name, json)| (name, Application::from_json(json))).collect();
    let trackers: BTreeSet<&String> = apps.values().filter_map(|app| app.tracked_by.as_ref()).collect();
    let mut rules = rules(inventory, &apps, defaults, needs);
    let mut names: BTreeSet<ObjectName> = inventory.applications.keys().cloned().collect();
    let exact = rules.iter().filter(|rule| !rule.entry.is_pattern() && !rule.entry.use_annotations);
    names.extend(
        exact
            .map(|rule| ObjectName::new(rule.namespace, &rule.entry.name_pattern))
            .filter(ObjectName::is_valid),
    );

    let mut generated: BTreeMap<&ObjectName, _> = (inventory.application_sets.keys())
        .map(|name| (name, (generated::translate(inventory, name, defaults, needs), BTreeSet::new())))
        .collect();
    let mut objects = Vec::new();
    let mut sections = Vec::new();
    for name in &names {
        let app = apps.get(name);
        let labels = app.map(Application::labels).unwrap_or_default();
        let mut fitting: Vec<&mut Rule> = rules
            .iter_mut()
            .filter(|rule| rule.namespace == name.namespace && rule.selection.has(&name.name, &labels))
            .collect();
        let Some((winner, settings)) = choose(inventory, name, &fitting) else { continue };
        let is_tracked = |app: &Application| {
            let argocd_namespace = app.controller_namespace.as_deref().unwrap_or(&name.namespace);
            trackers.contains(&instance_name(&app.namespace, &app.name, argocd_namespace))
        };
        let set = winner.and_then(|winner| fitting.get(winner)?.set.as_ref());
        let owner = app.and_then(|app| app.application_set.as_ref());
        let subject = PolicySubject {
            namespace: &name.namespace,
            name: Some(&name.name),
            app,
            is_parent: app.is_some_and(|app| app.lists_children() || is_tracked(app)),
            application_set: owner
                .and_then(|set| inventory.application_sets.get(&ObjectName::new(&name.namespace, set))),
            is_by_pattern: set.is_some(),
        };
        let Translated { spec, mut notes } = policy::translate(&subject, settings, defaults, needs);
        if let Some((app, spec)) = app.zip(spec.as_ref()) {
            super::sharing::note(app, spec, apps.values(), &mut notes);
        }
        let in_set = set.filter(|set| spec.is_some() && set.template.spec == spec);
        if let Some(set) = set {
            notes = notes.without(&set.template.notes);
        }
        let of_owner = owner.and_then(|owner| generated.get_mut(&ObjectName::new(&name.namespace, owner)));
        let of_owner = of_owner.filter(|((set, _), _)| {
            let given = set.as_ref().zip(app.zip(spec.as_ref()));
            in_set.is_none() && given.is_some_and(|(set, (app, spec))| set.gives(app, spec))
        });
        let outcome = match (in_set, spec) {
            _ if let Some(((_, said), members)) = of_owner => {
                members.insert(name);
                notes = notes.without(said);
                format!("in the set of ApplicationSet {}", owner.map_or("", String::as_str))
            }
            (Some(set), _) => format!("in set {}", set.name),
            (None, Some(mut spec)) => {
                json_patch::merge(&mut spec, &json!({ "applicationRef": { "name": name.name } }));
                objects.push(manifest::<ImageUpdatePolicy>(&name.namespace, &name.name, spec));
                format!("policy {}", name.name)
            }
            (None, None) => "no policy".into(),
        };
        // A set skips a parent by itself.
        if in_set.is_none() && !subject.is_parent {
            fitting
                .iter_mut()
                .flat_map(|rule| &mut rule.set)
                .for_each(|set| set.excluded.push(name.name.clone()));
        }
        sections.extend(notes.section(format!("Application {name}"), Some(outcome)));
    }

    sections
        .extend(inventory.updaters.iter().filter_map(|(name, updater)| about_updater(name, updater, &rules)));
    let mut taken: BTreeSet<ObjectName> = rules
        .iter()
        .filter_map(|rule| Some(ObjectName::new(rule.namespace, &rule.set.as_ref()?.name)))
        .collect();
    for (owner, ((set, notes), members)) in generated {
        let set = set.map(|set| {
            let name = unique_name(&owner.name, |name| taken.insert(ObjectName::new(&owner.namespace, name)));
            let others = apps
                .iter()
                .filter(|(name, _)| name.namespace == owner.namespace && !members.contains(**name));
            objects.push(set.manifest(&ObjectName::new(&owner.namespace, &name), others.map(|(_, app)| app)));
            format!("set {name}")
        });
        sections.extend(notes.section(format!("ApplicationSet {owner}"), set));
    }
    let mut weaker: BTreeMap<&str, i32> = BTreeMap::new();
    let mut sets = Vec::new();
    for rule in rules.iter().rev() {
        let Some(PlannedSet { name, template, excluded }) = &rule.set else { continue };
        let name = ObjectName::new(rule.namespace, name);
        let mut notes = template.notes.clone();
        if let Some(spec) = &template.spec {
            let priority = *weaker.entry(rule.namespace).and_modify(|count| *count += 10).or_default();
            let spec = json!({
                "namePatterns": [rule.entry.name_pattern],
                "excludeNamePatterns": (!excluded.is_empty()).then_some(excluded),
                "selector": rule.entry.label_selectors,
                "priority": (priority > 0).then_some(priority),
                "template": { "spec": spec },
            });
            sets.push(manifest::<ImageUpdatePolicySet>(&name.namespace, &name.name, spec));
            notes.differs("an Application that it selects gets all these images, where the old tool passed over those that no Pod ran; leave such a one out with excludeNamePatterns");
        }
        let outcome = template.spec.as_ref().map_or("no set".into(), |_| format!("set {}", name.name));
        sections.extend(notes.section(
            format!("Pattern {} of ImageUpdater {}", rule.entry.name_pattern, rule.owner),
            Some(outcome),
        ));
    }
    objects.extend(sets.into_iter().rev());
    (objects, sections)
}

/// The entries of all `ImageUpdater`s, with the one that wins an Application first.
fn rules<'a>(
    inventory: &'a Inventory,
    apps: &BTreeMap<&ObjectName, Application>,
    defaults: &Defaults,
    needs: &mut SecretNeeds<'_>,
) -> Vec<Rule<'a>> {
    let mut rules = Vec::new();
    let mut taken = BTreeSet::new();
    for (owner, updater) in &inventory.updaters {
        let entries = updater.spec.application_refs.iter();
        let entries: Vec<_> = entries.filter_map(|entry| Some((entry, entry.selection().ok()?))).collect();
        // Some versions went by `spec.namespace`, and the others by the resource's own.
        let has_own = || {
            apps.values().filter(|app| app.namespace == owner.namespace).any(|app| {
                let labels = app.labels();
                entries.iter().any(|(_, selection)| selection.has(&app.name, &labels))
            })
        };
        let named = updater
            .spec
            .namespace
            .as_deref()
            .filter(|named| ObjectName::new(named, "any").is_valid() && !has_own());
        let namespace = named.unwrap_or(&owner.namespace);
        for (index, (entry, selection)) in entries.into_iter().enumerate() {
            let set = (entry.is_pattern() && !entry.use_annotations).then(|| {
                let subject = PolicySubject { namespace, is_by_pattern: true, ..PolicySubject::default() };
                let name = unique_name(&owner.name, |name| taken.insert(ObjectName::new(namespace, name)));
                PlannedSet {
                    name,
                    template: policy::translate(&subject, updater.settings(entry), defaults, needs),
                    excluded: Vec::new(),
                }
            });
            rules.push(Rule { owner, updater, index, entry, selection, namespace, set });
        }
    }
    rules.sort_by_key(|rule| Reverse(rule.entry.score()));
    rules
}

/// The settings that applied to the Application, and the index in `fitting` of the entry that gave them, if
/// one did. `None` if the old tool did not manage the Application.
fn choose(
    inventory: &Inventory,
    name: &ObjectName,
    fitting: &[&mut Rule<'_>],
) -> Option<(Option<usize>, Settings)> {
    let annotated = inventory.applications.get(name).and_then(Annotations::of).map(Annotations::settings);
    let candidates = fitting.iter().enumerate().filter_map(|(place, rule)| {
        if !rule.entry.use_annotations {
            return Some((place, rule, rule.updater.settings(rule.entry)));
        }
        let mut settings = annotated.clone()?;
        settings
            .images
            .iter_mut()
            .for_each(|image| image.images_verification = rule.entry.images_verification.clone());
        Some((place, rule, settings))
    });
    let candidates: Vec<_> = candidates.collect();
    let is_valid = |settings: &Settings| !settings.is_invalid && policy::is_valid(&settings.write_back);
    let Some((place, rule, settings)) =
        candidates.iter().find(|(.., settings)| is_valid(settings)).or(candidates.first())
    else {
        let mut settings = annotated?;
        if !inventory.updaters.is_empty() && !settings.images.is_empty() {
            settings.notes.broken("no ImageUpdater selects it with useAnnotations, so version 1 did not read its annotations; they are carried over");
        }
        return Some((None, settings));
    };
    let mut settings = settings.clone();
    let describe = |rule: &Rule| format!("applicationRefs[{}] of ImageUpdater {}", rule.index, rule.owner);
    for (other_place, other, _) in &candidates {
        if other_place < place {
            settings.notes.broken(format!(
                "the settings from {} are invalid, so {} held, and is carried over",
                describe(other),
                describe(rule)
            ));
        } else if other.owner != rule.owner {
            settings.notes.broken(format!(
                "ImageUpdater {} selects it too, so the two overwrote each other; {} is carried over",
                other.owner,
                describe(rule)
            ));
        }
    }
    if annotated.is_some() && !rule.entry.use_annotations {
        settings
            .notes
            .dropped(format!("its annotations, since {} held and does not use them", describe(rule)));
    }
    Some((Some(*place), settings))
}

fn about_updater(name: &ObjectName, updater: &Updater, rules: &[Rule<'_>]) -> Option<Section> {
    let mut notes = Notes::default();
    for field in &updater.unknown {
        notes.dropped(format!("{field}, which is no field of an ImageUpdater"));
    }
    for Rule { entry, index, namespace, .. } in rules.iter().filter(|rule| rule.owner == name) {
        let place = format!("applicationRefs[{index}]");
        let pattern = &entry.name_pattern;
        if let Some(named) = updater.spec.namespace.as_ref().filter(|named| **named != name.namespace) {
            notes.differs(format!("spec.namespace is {named}, which only versions 1.0.0 to 1.0.2 and 1.1.0 went by; its policies are for namespace {namespace}"));
        }
        if entry.has_ignored_settings() {
            notes.dropped(format!(
                "the images and settings of {place}, which had no effect beside useAnnotations"
            ));
        }
        if entry.use_annotations {
            notes.differs(format!("{place} reads annotations, and landfall does not: only the Applications listed here get a policy, so write one, or a set, for any other"));
        } else if !entry.is_pattern() && !ObjectName::new(namespace, pattern).is_valid() {
            notes.broken(format!("{place} names {pattern:?}, which no Application can be called"));
        }
    }
    notes.section(
        format!("ImageUpdater {name}"),
        Some("delete it while the old controller still runs, which removes its finalizer".into()),
    )
}
