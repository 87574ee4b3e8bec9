//! The setting that holds one image's version in one source of an Application.

use serde_json::Value;

use super::values::Values;
use super::{Reading, TargetSpec, kustomize, source_choice};
use crate::api::{ChartTarget, Finding, KustomizeTarget, Reason, SourceRef, Target};
use crate::argocd::Application;
use crate::argocd::source::{SourceType, Sources};
use crate::image::{Repository, Version};
use crate::json::at;

/// Where one source sets one image's version: Helm keys, plugin variables, an entry of Kustomize's `images`,
/// or `image` fields in git.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub(super) index: usize,
    pub(super) repository: Repository,
    pub(super) form: Form,
    /// The repositories that the Pods run. Short of a render, they are the only sign of what the source's
    /// files call the image.
    pub(super) running: Vec<Repository>,
    /// The slot written out as a policy's `target`, for the status.
    pub(super) shown: Target,
    /// Whether a YAML anchor shares its value with other places of the file, so that a write changes those too.
    pub(crate) is_anchored: bool,
    /// For a trial of a chart's version: the slots of images, which must go on working with it.
    pub(crate) dependents: Vec<Slot>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Values(Values),
    Kustomize {
        name: String,
    },
    /// The `image` fields of plain manifests, which only git has.
    Fields,
    /// The version of a chart, and of no image.
    Chart(ChartTarget),
}

impl Slot {
    /// The slot for a write to the Application itself.
    pub fn resolve(app: &Application, repository: &Repository, target: &TargetSpec) -> Result<Self, Finding> {
        if let Some(chart) = &target.given.chart {
            let slot = Self::of_chart(app, chart, target)?;
            let message = format!("the {} is in git; set writeBack.method to Git", slot.describe());
            return chart.is_in_source().then_some(slot).ok_or(Finding::new(Reason::InvalidSpec, message));
        }
        if target.given.file.is_some() {
            let message = "target.file works only with writeBack.method Git; set that method, or remove it";
            return Err(Finding::new(Reason::InvalidSpec, message));
        }
        Self::at(app, source_choice::choose(app, target)?, repository, target)
    }

    pub(super) fn of_chart(
        app: &Application,
        chart: &ChartTarget,
        target: &TargetSpec,
    ) -> Result<Self, Finding> {
        let index = source_choice::allowed(app, target)?.first().copied().filter(|_| chart.place.is_some());
        let index =
            index.ok_or_else(|| Finding::new(Reason::TargetUnknown, "the chart has not been found yet"))?;
        let slot = Self::new(index, chart.repository(None), Form::Chart(chart.clone()), target.given.clone());
        match slot.read(app) {
            Reading { entry: Some(range), version: None, .. } => {
                Err(chart.refuse_range(&range, app.revisions.get(index).and_then(|it| Version::of_chart(it))))
            }
            _ => Ok(slot),
        }
    }

    pub(super) fn new(index: usize, repository: Repository, form: Form, shown: Target) -> Self {
        Self {
            index,
            repository,
            form,
            running: Vec::new(),
            shown,
            is_anchored: false,
            dependents: Vec::new(),
        }
    }

    pub(super) fn at(
        app: &Application,
        index: usize,
        repository: &Repository,
        target: &TargetSpec,
    ) -> Result<Self, Finding> {
        let mut running: Vec<Repository> = app.pod_images.iter().map(|pod| pod.repository.clone()).collect();
        running.dedup_by(|one, other| one.spelling() == other.spelling());
        Self::of(&app.sources, index, repository, target, running)
    }

    pub(in crate::argocd) fn of(
        sources: &Sources,
        index: usize,
        repository: &Repository,
        target: &TargetSpec,
        running: Vec<Repository>,
    ) -> Result<Self, Finding> {
        let mut shown = target.given.clone();
        shown.source = sources.is_plural().then_some(SourceRef::Index(index as i64));
        let form = match &target.values {
            Some(values) => Form::Values(values.clone()),
            None => {
                let name = match shown.kustomize.and_then(|kustomize| kustomize.name) {
                    Some(name) => name,
                    None => kustomize::default_name(source_at(sources, index), repository)?,
                };
                shown.kustomize = Some(KustomizeTarget { name: Some(name.clone()) });
                Form::Kustomize { name }
            }
        };
        Ok(Self { running, ..Self::new(index, repository.clone(), form, shown) })
    }

    /// The slot as a `target` with nothing left out.
    pub fn target(&self) -> &Target {
        &self.shown
    }

    /// `Some` if it holds a chart's version.
    pub(crate) fn chart(&self) -> Option<&ChartTarget> {
        self.shown.chart.as_ref()
    }

    /// The name of its entry, if it is in Kustomize's `images`.
    pub(crate) fn kustomize_name(&self) -> Option<&str> {
        self.shown.kustomize.as_ref()?.name.as_deref()
    }

    pub fn read(&self, app: &Application) -> Reading {
        self.read_in(&app.sources)
    }

    /// Whether the version would read back after a write.
    pub(crate) fn can_hold(&self, version: &Version) -> bool {
        match &self.form {
            Form::Values(values) => values.can_hold(version),
            Form::Kustomize { .. } | Form::Fields | Form::Chart(_) => true,
        }
    }

    /// Refuses a version that the chart could not make of any value.
    pub(crate) fn check_fit(&self, version: &Version) -> Result<(), Finding> {
        let Form::Values(values) = &self.form else { return Ok(()) };
        let misfit = values.misfit(&self.repository, version);
        misfit.map_or(Ok(()), |message| Err(Finding::new(Reason::NoEffect, message).blocking()))
    }

    /// What the key of its tag gets for this version. Slots that share that key must agree on it.
    pub(crate) fn tag_value(&self, version: &Version) -> String {
        let in_key = match &self.form {
            Form::Values(values) => values.tag_value(&self.repository, version),
            Form::Kustomize { .. } | Form::Fields | Form::Chart(_) => None,
        };
        in_key.unwrap_or_else(|| version.to_string())
    }

    /// Refuses a write that could not work or would cost the user a setting.
    pub fn check_harmless(&self, app: &Application) -> Result<(), Finding> {
        match &self.form {
            Form::Values(values) => values.check_harmless(self.source(&app.sources)),
            Form::Kustomize { .. } | Form::Fields | Form::Chart(_) => Ok(()),
        }
    }

    /// Describes a key or entry that both slots would write, if there is one.
    pub fn overlap(&self, other: &Slot) -> Option<String> {
        // A chart has one value for a key, but each kustomization file has its own images.
        let in_other_files = matches!(self.form, Form::Kustomize { .. })
            && self
                .shown
                .file
                .as_ref()
                .zip(other.shown.file.as_ref())
                .is_some_and(|(own, theirs)| own != theirs);
        self.overlap_in_one_file(other).filter(|_| self.index == other.index && !in_other_files)
    }

    /// Whether the two could serve one group, whose images get the same tag.
    pub fn shares_only_tag(&self, other: &Slot) -> bool {
        matches!((&self.form, &other.form), (Form::Values(ours), Form::Values(theirs))
            if ours.shares_only_tag(theirs, self.repository == other.repository))
    }

    pub(super) fn overlap_in_one_file(&self, other: &Slot) -> Option<String> {
        match (&self.form, &other.form) {
            (Form::Values(ours), Form::Values(theirs)) => {
                ours.overlap(theirs, self.repository == other.repository)
            }
            (Form::Kustomize { name }, Form::Kustomize { name: theirs }) if name == theirs => {
                Some(self.describe())
            }
            (Form::Chart(ours), Form::Chart(theirs)) if ours == theirs => Some(self.describe()),
            _ => None,
        }
    }

    /// Such as `Helm key image.tag`.
    pub fn describe(&self) -> String {
        let what = match &self.form {
            Form::Values(values) => values.describe(),
            Form::Kustomize { name } => format!("Kustomize image {name}"),
            Form::Fields => format!("image {}", self.repository),
            Form::Chart(chart) => chart.describe(),
        };
        match &self.shown.file {
            Some(file) => format!("{what} in {file}"),
            None => what,
        }
    }

    /// Advice for when a write to this slot would replace another line of the repository too.
    pub(crate) fn way_to_spare_other_lines(&self) -> &'static str {
        match &self.form {
            Form::Values(_) => "give that use a key of its own in the chart, or correct target",
            Form::Kustomize { .. } => {
                "a Kustomize entry moves all tags of a name, so set writeBack to {method: Git, git: {target: \
                 Manifest}}, which changes only the tags that select could choose"
            }
            Form::Fields | Form::Chart(_) => "name the one file in writeBack.git.path",
        }
    }

    /// Advice on what to check when a write to this slot changes nothing.
    pub(in crate::argocd) fn likely_faults(&self) -> String {
        let own = match &self.form {
            Form::Values(values) if values.source_type() == SourceType::Helm => {
                "that the chart reads this key (else correct target.helm)"
            }
            Form::Values(_) => "that the plugin reads this variable (else correct target.plugin)",
            Form::Kustomize { .. } => {
                "that the manifests spell the image this way before any newName renames it (else set \
                 target.kustomize.name)"
            }
            Form::Fields | Form::Chart(_) => {
                "that the Application deploys this file (else correct writeBack.git.path)"
            }
        };
        if self.shown.file.is_some() {
            return format!(
                "check {own}, that no later file, setting of the Application or ignoreDifferences rule overrides \
                 it, and that any manifest-generate-paths annotation covers the file"
            );
        }
        format!("check {own}, and that no .argocd-source*.yaml file or ignoreDifferences rule overrides it")
    }

    /// The field that an owner of the Application must ignore for a write here to last.
    pub(in crate::argocd) fn pointer_to_ignore(&self, app: &Application) -> String {
        let source = app.sources.pointer(self.index);
        let (block, list) = match &self.form {
            Form::Values(values) => values.list(),
            Form::Kustomize { .. } | Form::Fields => kustomize::LIST,
            Form::Chart(_) => return format!("{source}/targetRevision"),
        };
        // Argo CD 3.5.0 and 3.5.1 delete a block that the template lacks, with the ignored list in it.
        if at(self.source(&app.sources), &format!("/{block}")).is_null() {
            format!("{source}/{block}")
        } else {
            format!("{source}/{block}/{list}")
        }
    }

    /// The index of the slot's source in the Application.
    pub fn index(&self) -> usize {
        self.index
    }

    pub(in crate::argocd) fn source<'a>(&self, sources: &'a Sources) -> &'a Value {
        source_at(sources, self.index)
    }

    pub(in crate::argocd) fn read_in(&self, sources: &Sources) -> Reading {
        self.read_source(self.source(sources))
    }

    /// What one source, as JSON, says about the image.
    pub fn read_source(&self, source: &Value) -> Reading {
        match &self.form {
            Form::Values(values) => values.read(source, &self.repository, &self.running),
            Form::Kustomize { name } => kustomize::read(source, name, &self.repository),
            Form::Fields => Reading::default(),
            Form::Chart(chart) => chart.read(source),
        }
    }

    pub(in crate::argocd) fn assign(&self, source: &mut Value, version: &Version) {
        match &self.form {
            Form::Values(values) => values.assign(source, &self.repository, version, &self.running),
            Form::Fields => {}
            Form::Chart(chart) => chart.assign(source, version),
            Form::Kustomize { name } => {
                kustomize::assign(source, name, &self.repository, version, &self.running)
            }
        }
    }
}

fn source_at(sources: &Sources, index: usize) -> &Value {
    sources.all().get(index).unwrap_or(&Value::Null)
}
