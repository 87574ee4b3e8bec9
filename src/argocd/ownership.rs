//! Whether landfall may write to an Application at all, and who would undo the write.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::annotations::SKIP_RECONCILE;
use super::readers::Readers;
use super::source::Sources;
use super::{Application, ApplicationPatch, ApplicationSet, Project, Slot};
use crate::api::{ChartTarget, Finding, Reason};
use crate::image::{Digest, Version};
use crate::json::text;

/// What other objects say about an Application.
#[derive(Clone, Debug, Default)]
pub struct Relatives {
    /// The Applications whose tracking id names it.
    pub tracked: Vec<String>,
    /// The Application that deploys it.
    pub parent: Option<String>,
    /// The Application whose own status lists it. A tracking id alone could be forged.
    pub listed_by: Option<Arc<Application>>,
    /// The ApplicationSet that its owner reference names, if that exists.
    pub application_set: Option<Arc<ApplicationSet>>,
    pub project: Option<Arc<Project>>,
    /// The `ImageUpdater`s that manage it.
    pub image_updaters: Vec<String>,
    /// The project of `listed_by`.
    pub(crate) parents_project: Option<Arc<Project>>,
    /// For each repository that the policy has found its file in, by [`RepoUrl::canonical`](super::RepoUrl): all
    /// Applications that have a source in it.
    pub(crate) readers: Vec<(String, Readers)>,
}

/// An Application that has passed [`check`]. Nothing else can make a patch.
#[derive(Clone, Copy, Debug)]
pub struct Writable<'a> {
    app: &'a Application,
    relatives: &'a Relatives,
}

/// Refuses an Application that landfall must not write to: a parent, one that is being deleted or is invalid,
/// or one that Argo CD has not compared yet.
pub fn check<'a>(app: &'a Application, relatives: &'a Relatives) -> Result<Writable<'a>, Finding> {
    check_with_charts(app, relatives, &[])
}

/// `proved` are versions of charts that are known to deploy no Application, so that they need no comparison.
pub(crate) fn check_with_charts<'a>(
    app: &'a Application,
    relatives: &'a Relatives,
    proved: &[(&ChartTarget, Version)],
) -> Result<Writable<'a>, Finding> {
    let name = &app.name;
    if app.lists_children() || !relatives.tracked.is_empty() {
        return Err(parent(app, relatives));
    }
    if app.deleting {
        return Err(Finding::new(
            Reason::ApplicationInvalid,
            format!(
                "Application {name} is being deleted; delete this policy too, or create the Application again"
            ),
        ));
    }
    if let Some(error) = &app.spec_error {
        return Err(Finding::new(
            Reason::ApplicationInvalid,
            format!("Argo CD rejects Application {name}; correct its spec. Argo CD says: {error}"),
        ));
    }
    if !app.is_observed() || !is_compared(app, proved) {
        let remedy = match app.skips_reconcile {
            true => format!("remove its annotation {SKIP_RECONCILE}"),
            false => {
                format!("if this lasts, check that Argo CD runs and watches namespace {}", app.namespace)
            }
        };
        return Err(Finding::new(
            Reason::ApplicationNotObserved,
            format!(
                "Argo CD has not compared this source of Application {name} yet, so it could be a parent; {remedy}"
            ),
        ));
    }
    Ok(Writable { app, relatives })
}

fn is_compared(app: &Application, proved: &[(&ChartTarget, Version)]) -> bool {
    let as_if = |compared: Sources, (index, source): (usize, &Value)| {
        let (chart, revision) = (ChartTarget::of_source(source), text(source, "/targetRevision"));
        match proved
            .iter()
            .any(|(own, version)| Some(*own) == chart.as_ref() && own.spelled(version) == revision)
        {
            true => {
                compared.edited(index, |it| json_patch::merge(it, &json!({ "targetRevision": revision })))
            }
            false => compared,
        }
    };
    app.compared.same_locations(&app.sources)
        || app.sources.all().iter().enumerate().fold(app.compared.clone(), as_if).same_locations(&app.sources)
}

fn parent(app: &Application, relatives: &Relatives) -> Finding {
    const SHOWN: usize = 10;
    let deployed = app.children.iter().map(|child| {
        if child.is_set {
            format!("the Applications of ApplicationSet {}", child.name)
        } else {
            child.name.clone()
        }
    });
    let children: BTreeSet<String> = deployed.chain(relatives.tracked.iter().cloned()).collect();
    let mut names: Vec<String> = children.iter().take(SHOWN).cloned().collect();
    if children.len() > SHOWN {
        names.push(format!("and {} more", children.len() - SHOWN));
    }
    let names = if names.is_empty() { String::new() } else { format!(": {}", names.join(", ")) };
    Finding::new(
        Reason::ParentApplication,
        format!(
            "Application {} deploys other Applications, and landfall never writes to a parent; point \
             applicationRef at the child that runs the image{names}",
            app.name
        ),
    )
}

impl<'a> Writable<'a> {
    pub fn application(&self) -> &'a Application {
        self.app
    }

    pub fn parent(&self) -> Option<&'a str> {
        self.relatives.parent.as_deref()
    }

    pub fn listed_by(&self) -> Option<&'a Application> {
        self.relatives.listed_by.as_deref()
    }

    /// The ApplicationSet that syncs it under `RollingSync`, which turns its auto-sync off.
    pub(crate) fn synced_in_stages_by(&self) -> Option<&'a str> {
        self.relatives.application_set.as_deref().filter(|set| set.has_rolling_sync).map(|set| &*set.name)
    }

    /// Refuses an Application whose spec has no place for an image.
    pub fn check_spec(&self) -> Result<(), Finding> {
        if !self.app.hydrated {
            return Ok(());
        }
        let message = format!(
            "Application {} uses sourceHydrator, so its images are set in the dry source's repository; set \
             writeBack.method to Git",
            self.app.name
        );
        Err(Finding::new(Reason::TargetUnknown, message))
    }

    /// Whether a controller keeps the Application's spec to a template.
    pub fn has_owner(&self) -> bool {
        self.app.application_set.is_some() || self.parent().is_some()
    }

    /// One patch that sets all these versions.
    pub fn patch<'s>(&self, versions: impl IntoIterator<Item = (&'s Slot, &'s Version)>) -> ApplicationPatch {
        ApplicationPatch::new(self.app, versions)
    }

    /// Refuses a slot whose write the Application's ApplicationSet would undo.
    pub fn check_slot(&self, slot: &Slot) -> Result<(), Finding> {
        let Some(set_name) = &self.app.application_set else { return Ok(()) };
        let name = &self.app.name;
        let message = match &self.relatives.application_set {
            Some(set) if self.is_kept_by(set, slot) => return Ok(()),
            Some(_) => format!(
                "ApplicationSet {set_name} generates Application {name} and would undo the write; {}",
                self.application_set_remedy(slot)
            ),
            None => format!(
                "ApplicationSet {set_name} owns Application {name} and cannot be read, so it might undo the \
                 write; check that it exists and that landfall may list applicationsets"
            ),
        };
        Err(Finding::new(Reason::OwnedByApplicationSet, message))
    }

    /// For a slot whose writes keep being undone: who is likely to do that, and how to stop them.
    pub fn wiper_and_remedy(&self, slot: &Slot) -> (String, String) {
        match (&self.app.application_set, self.parent()) {
            (Some(set), _) => (format!("ApplicationSet {set}"), self.application_set_remedy(slot)),
            (None, Some(parent)) => (
                format!("its parent, Application {parent},"),
                format!(
                    "the lasting place for the version is git (git write-back: writeBack.method Git, with the \
                     target OverrideFile or ApplicationManifest); or give the parent the sync option RespectIgnoreDifferences=true and \
                     ignoreDifferences: [{{group: argoproj.io, kind: Application, name: {}, jsonPointers: [{}]}}]",
                    self.app.name,
                    slot.pointer_to_ignore(self.app)
                ),
            ),
            (None, None) => (
                "something that applies this Application".into(),
                "find it in the Application's managedFields and make it leave the field alone, or set the \
                 version in git"
                    .into(),
            ),
        }
    }

    fn application_set_remedy(&self, slot: &Slot) -> String {
        format!(
            "set writeBack.method to Git, or add to its spec: ignoreApplicationDifferences: [{{name: {}, jsonPointers: [{}]}}]",
            self.app.name,
            slot.pointer_to_ignore(self.app)
        )
    }

    /// Whether the set would keep a write to the slot. It tries a made-up version, and checks each field that
    /// this changes.
    fn is_kept_by(&self, set: &ApplicationSet, slot: &Slot) -> bool {
        let Ok(tag) = "landfall-trial".parse() else { return false };
        let before = slot.source(&self.app.sources);
        let mut after = before.clone();
        slot.assign(&mut after, &Version::tagged(tag, Some(Digest::of(&[]))));

        let mut changed = Vec::new();
        changed_leaves(before, &after, self.app.sources.pointer(slot.index()), &mut changed);
        let spec = if self.app.sources.is_plural() {
            json!({ "sources": { slot.index().to_string(): after } })
        } else {
            json!({ "source": after })
        };
        let patched = json!({ "spec": spec });
        changed.iter().all(|pointer| set.keeps(&self.app.name, &patched, pointer))
    }
}

/// Adds to `found` the JSON pointer of each scalar of `after` that differs from `before`.
fn changed_leaves(before: &Value, after: &Value, pointer: String, found: &mut Vec<String>) {
    let mut descend = |key: String, before: Option<&Value>, after: &Value| {
        changed_leaves(before.unwrap_or(&Value::Null), after, format!("{pointer}/{key}"), found);
    };
    match after {
        _ if before == after => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| descend(key.clone(), before.get(key), value))
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, value)| descend(index.to_string(), before.get(index), value));
        }
        _ => found.push(pointer),
    }
}
