//! An Application, trimmed to what landfall uses. Equal copies lead to equal decisions, so a watcher
//! compares them to tell which of Argo CD's many status writes matter.

use std::hash::Hash;

use jiff::Timestamp;
use serde_json::Value;

use super::annotations::{DELETION_APPROVED, GENERATE_PATHS, IMAGE_LIST, REFRESH_ANNOTATION, SKIP_RECONCILE};
use super::health_log::{self, HealthLog, HealthSpell};
use super::hydrator::{self, HydratedCommit};
use super::ignore_rules::IgnoredKinds;
use super::kinds::KindClass;
use super::operation::{Operation, Phase, references, revisions};
use super::resource::{Health, Resource, ResourceName};
use super::selection::{Labels, PackedAnnotations, PackedLabels};
use super::source::{SourceType, Sources};
use crate::api::{Use, UseRole};
use crate::image::Reference;
use crate::json::{at, flag, list, text, texts, time};

#[derive(Clone, Debug, PartialEq)]
pub struct Application {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// Rises with every write to the Application, status included.
    pub generation: i64,
    /// The ApplicationSet that generated it.
    pub application_set: Option<String>,
    /// The instance name of the Application that its tracking id names.
    pub tracked_by: Option<String>,
    /// The Applications and ApplicationSets that it deploys.
    pub children: Vec<Child>,
    /// The namespace of the Argo CD that reconciles it.
    pub controller_namespace: Option<String>,
    /// The images in the specs of its Pods.
    pub pod_images: Vec<Reference>,
    pub auto_sync: bool,
    pub project: String,
    /// Whether it has `sourceHydrator`. Its sources and revisions are then the dry ones.
    pub hydrated: bool,
    pub refresh_requested: bool,
    /// Whether it has been `Degraded` since before its last sync started.
    pub was_degraded_before_sync: bool,
    /// Whether it has the annotation by which argocd-image-updater takes it on.
    pub has_image_list: bool,
    /// Whether the Argo CD that deploys it has an `installationID`, and so may be one of several.
    pub(crate) has_installation_id: bool,
    /// With `sourceHydrator`: the last commit that it has made, and the path of the manifests in it.
    pub(crate) last_hydration: Option<Box<(String, String)>>,
    /// The generation from which the cache has had every copy of it. Whatever came before may have been missed.
    pub(crate) followed_from: i64,
    /// How many syncs of the whole Application have succeeded, as its history numbers them.
    pub(crate) deployments: i64,
    pub(crate) health: Option<Health>,
    /// When that last changed. Argo CD says so from 2.14 on.
    pub(crate) health_since: Option<Timestamp>,
    pub(crate) health_log: HealthLog,
    pub(super) labels: PackedLabels,
    pub(super) annotations: PackedAnnotations,
    /// The namespace that it deploys to.
    pub(crate) destination: String,
    /// Whether the first of `clusters` is a name.
    has_cluster_name: bool,
    /// The name or URL of the cluster that it deploys to.
    pub(super) clusters: Vec<String>,
    /// Whether two of its sources have one object.
    pub(super) has_repeats: bool,
    pub(super) ignored_kinds: IgnoredKinds,
    pub(super) generate_paths: Option<Box<str>>,
    pub(super) skips_reconcile: bool,
    pub(super) prune_confirmed_at: Option<Timestamp>,
    pub(super) self_heal: bool,
    pub(super) deleting: bool,
    pub(super) hydration_error: Option<String>,
    pub(super) hydrated_commit: Option<Box<HydratedCommit>>,
    pub(super) app_of_apps: bool,
    pub(super) sources: Sources,
    pub(super) source_types: Vec<Option<SourceType>>,
    pub(super) compared: Sources,
    /// What was compared, for each source.
    pub(super) revisions: Vec<String>,
    pub(super) synced: bool,
    pub(super) resources: Box<[Resource]>,
    pub(super) health_message: String,
    pub(super) spec_error: Option<String>,
    pub(super) comparison_error: Option<String>,
    /// Whether auto-sync has declined to sync, as it does after a failure that it will not try again.
    pub(super) has_sync_error: bool,
    pub(super) operation: Option<Operation>,
    /// The last sync of the whole Application that succeeded, if `operation` is a partial one.
    pub(super) last_deployment: Option<Box<Operation>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Child {
    pub is_set: bool,
    pub namespace: String,
    pub name: String,
}

/// What Argo CD calls an Application in tracking ids.
pub fn instance_name(namespace: &str, name: &str, argocd_namespace: &str) -> String {
    if namespace == argocd_namespace { name.into() } else { format!("{namespace}_{name}") }
}

impl Application {
    /// Of the JSON of its sources.
    pub(crate) fn source_bytes(&self) -> usize {
        self.sources.bytes()
    }

    /// Changes with its sources, and with the revisions that Argo CD has found for them.
    pub(crate) fn render_basis(&self) -> impl Hash {
        (&self.sources, &self.revisions)
    }

    pub fn from_json(app: &Value) -> Self {
        if at(app, "/spec/sourceHydrator").is_object() {
            let hydrated_commit = HydratedCommit::of(app).map(Box::new);
            let dry = Self::from_json(&hydrator::as_dry(app));
            let staged = hydrated_commit.as_ref().and_then(|commit| commit.staging.as_ref());
            let revisions = staged.map_or(dry.revisions, |staging| vec![staging.dry_revision.clone()]);
            let last_hydration = Some(hydrator::last_hydration(app).into());
            return Self { hydrated: true, hydrated_commit, revisions, last_hydration, ..dry };
        }
        let (namespace, name) = (text(app, "/metadata/namespace"), text(app, "/metadata/name"));
        let (spec, status) = (at(app, "/spec"), at(app, "/status"));
        let annotation = |key: &str| at(app, "/metadata/annotations").get(key).and_then(Value::as_str);
        let sources = Sources::of(spec);
        let automated = at(spec, "/syncPolicy/automated");
        let resources = list(status, "/resources");
        let operation = Operation::read(app, &sources);
        let is_partial = operation.as_ref().is_some_and(Operation::is_partial);
        let health_since = time(status, "/health/lastTransitionTime");
        let last_deployment = is_partial.then(|| Operation::last_deployment(app, &sources)).flatten();
        let started =
            last_deployment.as_ref().map_or(time(status, "/operationState/startedAt"), |sync| sync.started);
        Self {
            namespace: namespace.into(),
            name: name.into(),
            uid: text(app, "/metadata/uid").into(),
            generation: at(app, "/metadata/generation").as_i64().unwrap_or_default(),
            application_set: list(app, "/metadata/ownerReferences")
                .iter()
                .find(|owner| text(owner, "/kind") == "ApplicationSet")
                .map(|owner| text(owner, "/name").into()),
            // An id that describes another object was copied from it, and means nothing here.
            tracked_by: annotation("argocd.argoproj.io/tracking-id")
                .and_then(|id| id.strip_suffix(&format!(":argoproj.io/Application:{namespace}/{name}")))
                .map(Into::into),
            children: resources.iter().filter_map(child).collect(),
            controller_namespace: at(status, "/controllerNamespace").as_str().map(Into::into),
            pod_images: references(texts(status, "/summary/images")),
            auto_sync: automated.is_object() && at(automated, "/enabled").as_bool().unwrap_or(true),
            destination: text(spec, "/destination/namespace").into(),
            has_cluster_name: !text(spec, "/destination/name").is_empty(),
            annotations: PackedAnnotations::new(at(app, "/metadata/annotations")),
            clusters: ["/destination/name", "/destination/server"]
                .into_iter()
                .filter_map(|field| Some(text(spec, field).to_owned()).filter(|name| !name.is_empty()))
                .collect(),
            has_repeats: condition(status, "RepeatedResourceWarning").is_some(),
            ignored_kinds: IgnoredKinds::of_application(spec),
            generate_paths: annotation(GENERATE_PATHS).map(Into::into),
            // Go's spellings of true.
            skips_reconcile: matches!(
                annotation(SKIP_RECONCILE),
                Some("1" | "t" | "T" | "true" | "True" | "TRUE")
            ),
            prune_confirmed_at: annotation(DELETION_APPROVED).and_then(|time| time.parse().ok()),
            self_heal: flag(automated, "/selfHeal"),
            deleting: !at(app, "/metadata/deletionTimestamp").is_null(),
            project: Some(text(spec, "/project")).filter(|name| !name.is_empty()).unwrap_or("default").into(),
            hydrated: false,
            hydrated_commit: None,
            hydration_error: at(app, hydrator::FAILURE).as_str().map(Into::into),
            revisions: revisions(at(status, "/sync"), &sources),
            refresh_requested: annotation(REFRESH_ANNOTATION).is_some(),
            was_degraded_before_sync: Health::of(status) == Some(Health::Degraded)
                && health_since.zip(started).is_some_and(|(degraded, started)| degraded < started),
            has_installation_id: annotation("argocd.argoproj.io/installation-id").is_some(),
            last_hydration: None,
            followed_from: 0,
            deployments: (list(status, "/history").last())
                .map_or(0, |entry| at(entry, "/id").as_i64().unwrap_or_default().saturating_add(1)),
            has_image_list: annotation(IMAGE_LIST).is_some(),
            labels: PackedLabels::new(at(app, "/metadata/labels")),
            app_of_apps: flag(status, "/summary/isAppOfApps"),
            source_types: source_types(spec, status),
            compared: Sources::like(&sources, at(status, "/sync/comparedTo")),
            synced: text(status, "/sync/status") == "Synced",
            resources: resources.iter().filter_map(Resource::read).collect(),
            health: Health::of(status),
            health_since,
            health_log: HealthLog::default(),
            health_message: text(status, "/health/message").into(),
            spec_error: condition(status, "InvalidSpecError"),
            comparison_error: condition(status, "ComparisonError").or_else(|| {
                (text(status, "/sync/status") == "Unknown").then(|| "its sync status is Unknown".into())
            }),
            has_sync_error: condition(status, "SyncError").is_some(),
            operation,
            last_deployment: last_deployment.map(Box::new),
            sources,
        }
    }

    pub fn labels(&self) -> Labels {
        self.labels.unpack()
    }

    /// `None` for one that is long, or that Argo CD or kubectl keeps for itself.
    pub(crate) fn annotation(&self, key: &str) -> Option<String> {
        self.annotations.get(key)
    }

    /// `destination.name`
    pub(crate) fn cluster_name(&self) -> Option<&str> {
        self.clusters.first().filter(|_| self.has_cluster_name).map(String::as_str)
    }

    /// Whether Argo CD has compared the same sources, at the same revisions, as in `other`.
    pub(crate) fn is_compared_like(&self, other: &Self) -> bool {
        (&self.uid, &self.revisions, &self.compared) == (&other.uid, &other.revisions, &other.compared)
    }

    /// Whether its own status shows that it deploys other Applications.
    pub fn lists_children(&self) -> bool {
        !self.children.is_empty() || self.app_of_apps
    }

    /// Whether it names the cluster that Argo CD runs in as that. It may also be known by another name or URL.
    pub(crate) fn deploys_in_cluster(&self) -> bool {
        let is_own =
            |name: &String| name == "in-cluster" || name.starts_with("https://kubernetes.default.svc");
        self.clusters.iter().all(is_own)
    }

    /// Whether Argo CD has ever compared it. Until then it could be a parent.
    pub fn is_observed(&self) -> bool {
        !self.compared.is_empty()
    }

    /// Each source, with its type if that is known.
    pub fn typed_sources(&self) -> impl Iterator<Item = (&Value, Option<SourceType>)> {
        self.sources.all().iter().zip(self.source_types.iter().copied())
    }

    /// Why Argo CD's last comparison failed, if it did.
    pub fn comparison_error(&self) -> Option<&str> {
        self.comparison_error.as_deref()
    }

    /// Whether nothing is wrong with it, and no rollout is under way. A failure that follows is then news.
    pub fn is_sound(&self) -> bool {
        self.health == Some(Health::Healthy) && !self.is_failing()
    }

    /// Whether it is degraded, or its last sync has failed and nothing has made up for that.
    pub fn is_failing(&self) -> bool {
        let has_failed = |sync: &Operation| match sync.phase {
            Phase::Failed => !self.synced || (sync.current_revision && sync.sources == self.sources),
            Phase::Running => sync.retrying,
            Phase::Succeeded => false,
        };
        self.health == Some(Health::Degraded) || self.operation.as_ref().is_some_and(has_failed)
    }

    /// Whether its last sync has succeeded.
    pub(crate) fn has_synced(&self) -> bool {
        self.operation.as_ref().is_some_and(|sync| sync.phase == Phase::Succeeded)
    }

    /// The commits of one source that Argo CD last compared, and last synced.
    pub fn revisions_of(&self, index: usize) -> [Option<&str>; 2] {
        let lists = [Some(&self.revisions), self.operation.as_ref().map(|operation| &operation.revisions)];
        let is_commit = |text: &&str| text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        lists.map(|list| Some(list?.get(index)?.as_str()).filter(is_commit))
    }

    pub fn has_several_sources(&self) -> bool {
        self.sources.is_plural()
    }

    /// Whether the two differ in more than their generation, and in what came before them.
    pub fn differs_from(&self, other: &Application) -> bool {
        let (generation, followed_from, health_log) =
            (self.generation, self.followed_from, self.health_log.clone());
        *self != Application { generation, followed_from, health_log, ..other.clone() }
    }

    /// This copy, as the one that comes after `earlier`. Each write to an Application raises its generation by one.
    pub(crate) fn following(self, earlier: Option<&Application>) -> Self {
        let unbroken =
            earlier.filter(|earlier| earlier.uid == self.uid && self.generation - 1 <= earlier.generation);
        let Some(earlier) = unbroken else {
            let health_log = HealthLog { seen_from: self.generation, ended: None };
            return Self { followed_from: self.generation, health_log, ..self };
        };
        let [before, now] = [earlier, &self].map(|app| (app.health, app.health_since));
        let health_log = earlier.health_log.next(before, now, self.generation);
        Self { followed_from: earlier.followed_from, health_log, ..self }
    }

    /// Its present health, if that is good.
    pub(crate) fn good_health(&self) -> Option<HealthSpell> {
        let spell = HealthSpell { seen_from: self.health_log.seen_from, since: self.health_since };
        health_log::is_good(self.health).then_some(spell)
    }

    /// When its last sync ended, if that has succeeded.
    pub(crate) fn synced_at(&self) -> Option<Timestamp> {
        self.operation.as_ref().filter(|_| self.has_synced())?.finished
    }

    /// The name of its first resource of this group and kind.
    pub(super) fn resource_of_kind(&self, group_and_kind: (&str, &str)) -> Option<&ResourceName> {
        let current = self.resources.iter().filter(|resource| !resource.is_obsolete);
        current.map(|resource| &resource.name).find(|name| name.is_of_kind(group_and_kind))
    }

    /// Whether Argo CD lists this object of a render. If not, that render is out of date.
    pub(crate) fn lists(&self, object: &Use) -> bool {
        object.role == UseRole::Hook
            || KindClass::of(&object.group, &object.kind) == KindClass::Podless
            || self.resources.iter().any(|resource| !resource.is_obsolete && resource.name.is(object))
    }
}

fn child(resource: &Value) -> Option<Child> {
    let is_set = match (text(resource, "/group"), text(resource, "/kind")) {
        ("argoproj.io", "Application") => false,
        ("argoproj.io", "ApplicationSet") => true,
        _ => return None,
    };
    Some(Child {
        is_set,
        namespace: text(resource, "/namespace").into(),
        name: text(resource, "/name").into(),
    })
}

fn condition(status: &Value, kind: &str) -> Option<String> {
    let found = list(status, "/conditions").iter().find(|condition| text(condition, "/type") == kind)?;
    Some(text(found, "/message").into())
}

fn source_types(spec: &Value, status: &Value) -> Vec<Option<SourceType>> {
    let (is_plural, sources) = Sources::within(spec);
    let detected = |index: usize| {
        if is_plural { text(status, &format!("/sourceTypes/{index}")) } else { text(status, "/sourceType") }
    };
    sources.iter().enumerate().map(|(index, source)| SourceType::of(source, detected(index))).collect()
}
