//! The kinds that are watched, and how each is trimmed and cached.

use std::borrow::Cow;
use std::fmt::Debug;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ObjectMeta};
use kube::core::DynamicResourceScope;
use kube::runtime::watcher;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::policies::PackedPolicy;
use super::{Name, Objects};
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet};
use crate::argocd::image_updater::{self, ImageUpdater};
use crate::argocd::selection::Labels;
use crate::argocd::{Application, ApplicationSet, Project};
use crate::controller::watch::Importance;
use crate::json::text;

pub fn argo_resource(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("argoproj.io", "v1alpha1", kind))
}

pub fn image_updater_resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(image_updater::GROUP, "v1alpha1", "ImageUpdater"))
}

pub fn to_json(object: DynamicObject) -> Value {
    let mut json = object.data;
    if let (Some(fields), Ok(metadata)) = (json.as_object_mut(), serde_json::to_value(object.metadata)) {
        fields.insert("metadata".into(), metadata);
    }
    json
}

pub trait Kind: Clone + Debug + Send + 'static {
    const NAME: &str;
    const IMPORTANCE: Importance = Importance::Required;

    fn resource() -> ApiResource {
        argo_resource(Self::NAME)
    }
    /// Which of a namespace's objects are watched.
    fn narrow(all: watcher::Config) -> watcher::Config {
        all
    }
    fn trim(object: &Value) -> Self;
    fn names(cache: &Objects) -> Vec<Name>;
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool;
    /// Stores or removes one, and wakes the policies that this concerns.
    fn put(cache: &mut Objects, name: Name, object: Option<Self>);
}

impl Kind for Application {
    const NAME: &str = "Application";

    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.applications.all.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        let cached = cache.applications.all.get(name);
        cached.is_some_and(|cached| cached.generation == self.generation && !cached.differs_from(self))
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        // A policy makes no plan while its Application is older than its last patch. If that patch is wiped before
        // the cache sees it, as during a relist, the generation is all that changes.
        let generation = |cache: &Objects| cache.applications.all.get(&name).map_or(0, |app| app.generation);
        let before = generation(cache);
        let changed = cache.applications.put(name.clone(), object);
        let sharing = cache.applications.readers.concerned_by_changes();
        cache.wake(sharing);
        cache.wake(cache.policies.own_patched_between(&name, before, generation(cache)));
        cache.wake_those_of(&changed);
    }
}

impl Kind for ApplicationSet {
    const NAME: &str = "ApplicationSet";
    const IMPORTANCE: Importance = Importance::Wanted("any Application that one owns is refused");

    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.applications.sets.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        cache.applications.sets.get(name).is_some_and(|cached| **cached == *self)
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let changed = cache.applications.put_set(name, object);
        cache.wake_those_of(&changed);
    }
}

impl Kind for Project {
    const NAME: &str = "AppProject";
    const IMPORTANCE: Importance = Importance::Wanted("a closed sync window is not recognised");

    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.applications.projects.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        cache.applications.projects.get(name).is_some_and(|cached| **cached == *self)
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let changed = cache.applications.put_project(name, object);
        cache.wake_those_of(&changed);
    }
}

impl Kind for ImageUpdater {
    const NAME: &str = "ImageUpdater";
    const IMPORTANCE: Importance = Importance::IfInstalled("a policy does not warn of one");

    fn resource() -> ApiResource {
        image_updater_resource()
    }
    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.applications.updaters.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        cache.applications.updaters.get(name).is_some_and(|cached| **cached == *self)
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let changed = cache.applications.put_updater(name, object);
        cache.wake_those_of(&changed);
    }
}

/// One of landfall's own objects, or why it cannot be read.
pub type Parsed<T> = Result<T, String>;

/// An object of which nothing can be read must not stop the others. It is left alone, as if it were not there.
pub fn readable<T>(kind: &str, name: &Name, object: Option<Parsed<T>>) -> Option<T> {
    let (namespace, name) = (&*name.namespace, &*name.name);
    let log = |error: &String| {
        tracing::error!(namespace, kind, name, error, "cannot read it; is the CRD newer than landfall?")
    };
    object?.inspect_err(log).ok()
}

impl Kind for Parsed<(PackedPolicy, Labels)> {
    const NAME: &str = "ImageUpdatePolicy";

    fn resource() -> ApiResource {
        ApiResource::erase::<ImageUpdatePolicy>(&())
    }
    fn trim(object: &Value) -> Self {
        let pack = |mut policy: ImageUpdatePolicy| {
            let labels = policy.metadata.labels.take().unwrap_or_default();
            Ok((PackedPolicy::new(policy, &labels)?, labels))
        };
        ImageUpdatePolicy::read(object).and_then(pack).map_err(|error| error.to_string())
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.policies.names()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        self.as_ref().is_ok_and(|(packed, _)| cache.policies.has(name, packed))
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let policy = readable(Self::NAME, &name, object);
        let changed = cache.policies.put(name, policy, &cache.applications);
        cache.wake(changed);
        cache.wake_sets();
    }
}

impl Kind for Parsed<ImageUpdatePolicySet> {
    const NAME: &str = "ImageUpdatePolicySet";
    const IMPORTANCE: Importance = Importance::Wanted("no set makes its policies");

    fn resource() -> ApiResource {
        ApiResource::erase::<ImageUpdatePolicySet>(&())
    }
    fn trim(object: &Value) -> Self {
        ImageUpdatePolicySet::deserialize(object).map_err(|error| error.to_string())
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.sets.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        self.as_ref()
            .is_ok_and(|set| cache.sets.get(name).is_some_and(|cached| cached.metadata == set.metadata))
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        match readable(Self::NAME, &name, object).filter(|set| set.metadata.deletion_timestamp.is_none()) {
            Some(set) => cache.sets.insert(name, set.into()),
            None => cache.sets.remove(&name),
        };
        cache.wake_sets();
    }
}

/// An object that is trimmed as it is read, so that a page of a list is never held parsed.
#[derive(Clone, Debug)]
pub struct Trimmed<T> {
    metadata: ObjectMeta,
    object: T,
}

impl<T> Trimmed<T> {
    pub fn into_parts(self) -> (Name, T) {
        let ObjectMeta { namespace, name, .. } = self.metadata;
        (Name::new(&namespace.unwrap_or_default(), &name.unwrap_or_default()), self.object)
    }
}

impl<'de, T: Kind> Deserialize<'de> for Trimmed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let whole = Value::deserialize(deserializer)?;
        let [namespace, name, resource_version] =
            ["/metadata/namespace", "/metadata/name", "/metadata/resourceVersion"]
                .map(|field| Some(text(&whole, field).to_owned()));
        let metadata = ObjectMeta { namespace, name, resource_version, ..ObjectMeta::default() };
        Ok(Self { metadata, object: T::trim(&whole) })
    }
}

impl<T> Resource for Trimmed<T> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }
    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }
    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }
    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::mpsc::unbounded;
    use serde_json::json;

    use crate::controller::cache::{Cache, Name};

    #[test]
    fn case_52_a_patch_that_is_wiped_during_a_relist_wakes_its_policy() {
        let application = |generation: i64| json!({ "metadata": { "namespace": "argocd", "name": "shop", "generation": generation } });
        let policy = serde_saphyr::from_str(
            "{metadata: {namespace: argocd, name: shop}, spec: {applicationRef: {name: shop}, images: []},
              status: {images: [{alias: api, state: Pending, reason: AwaitingRefresh, message: m, applied: 'False',
                lastWrite: {repository: api, to: 1.1.0, digest: '', time: '2026-01-01T00:00:00Z', attempts: 1,
                  selectionHash: '', applicationGeneration: 6}}]}}",
        );
        let cache = Cache::empty("argocd");
        cache.feed_application(&application(4));
        cache.feed_policy(Name::new("argocd", "shop"), Some(&policy.unwrap()));
        let (wake, mut woken) = unbounded();
        cache.report_to(wake);
        woken.try_recv().unwrap();

        let wakes = [5, 7, 8].map(|generation| {
            cache.feed_application_list(&[application(generation)]);
            woken.try_recv().is_ok()
        });
        assert_eq!(wakes, [false, true, false]);
    }
}
