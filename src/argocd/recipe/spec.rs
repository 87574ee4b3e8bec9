//! The parts of an Application that decide what it renders.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::Origin;
use crate::api::{Finding, Target};
use crate::argocd::kinds::KindClass;
use crate::argocd::source::{SourceType, Sources};
use crate::argocd::{Application, Slot, TargetSpec, instance_name};
use crate::image::{Repository, Version};
use crate::json::{list, text, texts};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct RenderSpec {
    pub name: String,
    pub project: String,
    /// The Application's namespace, if it is not Argo CD's.
    pub tenant: Option<String>,
    /// Whether two of its sources have one object. The last then wins.
    pub has_repeats: bool,
    pub(super) instance: String,
    /// The namespace that it deploys to.
    pub(super) destination: String,
    /// If it deploys to another cluster: the kinds that Argo CD lists there, of those that can run an image.
    remote_kinds: Option<BTreeSet<Box<str>>>,
    pub(in crate::argocd) sources: Sources,
    types: Vec<Option<SourceType>>,
    /// For each source, the revision to render in place of its `targetRevision`. Empty for none.
    revisions: Vec<String>,
}

impl RenderSpec {
    /// What Argo CD will render next.
    pub fn of(app: &Application, argocd_namespace: &str) -> Self {
        let controller_namespace = app.controller_namespace.as_deref().unwrap_or(argocd_namespace);
        Self {
            name: app.name.clone(),
            project: app.project.clone(),
            tenant: (app.namespace != argocd_namespace).then(|| app.namespace.clone()),
            has_repeats: app.has_repeats,
            instance: instance_name(&app.namespace, &app.name, controller_namespace),
            destination: app.destination.clone(),
            remote_kinds: (!app.deploys_in_cluster()).then(|| {
                let current =
                    app.resources.iter().filter(|it| !it.is_obsolete && !it.is_hook).map(|it| &it.name);
                current
                    .filter(|name| name.class() != KindClass::Podless)
                    .map(|name| name.kind.clone())
                    .collect()
            }),
            sources: app.sources.clone(),
            types: app.source_types.clone(),
            revisions: Vec::new(),
        }
    }

    /// What Argo CD has compared last.
    pub fn compared(app: &Application, argocd_namespace: &str) -> Self {
        if let Some(commit) = &app.hydrated_commit {
            return Self {
                sources: commit.source.clone(),
                types: vec![Some(SourceType::Directory)],
                revisions: vec![commit.revision.clone()],
                ..Self::of(app, argocd_namespace)
            };
        }
        let revision = |(index, source): (usize, &Value)| match Origin::of(source) {
            Origin::Git { .. } => app.revisions_of(index)[0].unwrap_or_default().to_owned(),
            _ => app.revisions.get(index).cloned().unwrap_or_default(),
        };
        Self {
            sources: app.compared.clone(),
            revisions: app.compared.all().iter().enumerate().map(revision).collect(),
            ..Self::of(app, argocd_namespace)
        }
    }

    /// This spec after a write to the Application.
    pub fn with(&self, slot: &Slot, version: &Version) -> Self {
        Self {
            sources: self.sources.edited(slot.index(), |source| slot.assign(source, version)),
            ..self.clone()
        }
    }

    /// A spec whose one source is this package, with the chart's own values.
    pub(crate) fn of_package(&self, package: &Origin) -> Self {
        let source = match package {
            Origin::Chart { repository, name, revision } => {
                // With the scheme, Argo CD would take the repository for the chart.
                json!({ "repoURL": repository.trim_start_matches("oci://"), "chart": name, "targetRevision": revision })
            }
            Origin::Artifact { url, revision } => {
                json!({ "repoURL": url, "path": ".", "targetRevision": revision })
            }
            Origin::Git { .. } | Origin::File(_) => Value::Null,
        };
        let sources = Sources::of(&json!({ "source": source }));
        Self { sources, types: vec![Some(SourceType::Helm)], revisions: Vec::new(), ..self.clone() }
    }

    /// The folder of the source at `index`.
    pub(crate) fn path(&self, index: usize) -> &str {
        text(self.source(index), "/path")
    }

    /// The namespace of the objects that name none.
    pub(crate) fn destination(&self) -> &str {
        &self.destination
    }

    /// The slot that a complete `target` names in the source at `index`.
    pub fn slot(&self, index: usize, repository: &Repository, target: &Target) -> Result<Slot, Finding> {
        Slot::of(&self.sources, index, repository, &TargetSpec::parse(Some(target))?, Vec::new())
    }

    /// This spec, with the source at `index` following `branch`.
    pub fn on_branch(&self, index: usize, branch: &str) -> Self {
        let mut moved = self.clone();
        moved.revisions.resize(self.sources.all().len(), String::new());
        moved.revisions.get_mut(index).into_iter().for_each(|revision| *revision = branch.into());
        moved
    }

    /// The indexes of the sources that yield manifests: all but those with only `ref`.
    pub fn rendered(&self) -> impl Iterator<Item = usize> {
        (0..self.sources.all().len()).filter(|index| self.source_type(*index) != Some(SourceType::Ref))
    }

    pub(super) fn is_remote(&self) -> bool {
        self.remote_kinds.is_some()
    }

    pub(crate) fn remote_kinds(&self) -> impl Iterator<Item = &str> {
        self.remote_kinds.iter().flatten().map(|kind| &**kind)
    }

    pub fn has_several_sources(&self) -> bool {
        self.sources.is_plural()
    }

    pub fn origin(&self, index: usize) -> Origin {
        Origin::of(self.source(index))
    }

    /// A text that is equal for sources with the same repository and path or chart, at whatever revision.
    pub fn place(&self, index: usize) -> String {
        ["/repoURL", "/path", "/chart"].map(|field| text(self.source(index), field)).join(" ")
    }

    /// Whether the Application itself names this origin, or another version of it if it is a package. It is then no
    /// dependency or remote base.
    pub fn names(&self, origin: &Origin) -> bool {
        let is_it = |own: Origin| {
            own == *origin || (!matches!(own, Origin::Git { .. }) && own.at("") == origin.at(""))
        };
        self.sources.all().iter().map(Origin::of).any(is_it)
    }

    /// Whether the source at `index` could read files from another origin in git. A packaged chart can only
    /// through a `$ref`; any other source might have a remote base or lie in the same repository.
    pub(crate) fn may_read_from_git(&self, index: usize) -> bool {
        let source = self.source(index);
        let file_parameters = list(source, "/helm/fileParameters").iter().map(|entry| text(entry, "/path"));
        !matches!(Origin::of(source), Origin::Chart { .. })
            || texts(source, "/helm/valueFiles").chain(file_parameters).any(|path| path.starts_with('$'))
    }

    /// The origin at the revision that this spec renders.
    pub fn pinned(&self, origin: &Origin) -> Origin {
        let mut pins = self.revisions.iter().enumerate().filter(|(_, revision)| !revision.is_empty());
        let pin = pins.find(|(index, _)| self.origin(*index) == *origin);
        pin.map_or_else(|| origin.clone(), |(_, revision)| origin.at(revision))
    }

    pub(super) fn source(&self, index: usize) -> &Value {
        self.sources.all().get(index).unwrap_or(&Value::Null)
    }

    pub(super) fn source_type(&self, index: usize) -> Option<SourceType> {
        self.types.get(index).copied().flatten()
    }

    /// `written` with Argo CD's variables filled in, as Go's `os.Expand` does it.
    pub(super) fn substituted(&self, source: &Value, revision: &str, written: &str) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$(?:\{([^}]*)\}|([-*#$@!?0-9]|[A-Za-z_][A-Za-z0-9_]*))").expect("a valid pattern")
        });
        let short = |length: usize| revision.get(..length).unwrap_or(revision);
        let value =
            |found: &Captures<'_>| match found.get(1).or(found.get(2)).map_or("", |name| name.as_str()) {
                "$" => "$",
                "ARGOCD_APP_NAME" => &self.instance,
                "ARGOCD_APP_NAMESPACE" => &self.destination,
                "ARGOCD_APP_PROJECT_NAME" => &self.project,
                "ARGOCD_APP_REVISION" => revision,
                "ARGOCD_APP_REVISION_SHORT" => short(7),
                "ARGOCD_APP_REVISION_SHORT_8" => short(8),
                "ARGOCD_APP_SOURCE_REPO_URL" => text(source, "/repoURL"),
                "ARGOCD_APP_SOURCE_PATH" => text(source, "/path"),
                "ARGOCD_APP_SOURCE_TARGET_REVISION" => text(source, "/targetRevision"),
                _ => "",
            };
        VARIABLE.replace_all(written, value).into()
    }
}
