//! The kinds that are watched, and how each is trimmed and cached.

use std::borrow::Cow;
use std::fmt::Debug;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::policies::Packed;
use super::{Content, Name};
use crate::api::ImageUpdatePolicy;
use crate::argocd::json::text;
use crate::argocd::{Application, ApplicationSet, Project};

pub fn argo_resource(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("argoproj.io", "v1alpha1", kind))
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
    /// What follows if it cannot be listed. `None` if landfall cannot work without it.
    const WITHOUT: Option<&str> = None;

    fn resource() -> ApiResource {
        argo_resource(Self::NAME)
    }
    fn trim(object: &Value) -> Self;
    fn names(cache: &Content) -> Vec<Name>;
    fn is_cached(&self, name: &Name, cache: &Content) -> bool;
    /// Stores or removes one, and wakes the policies that this concerns.
    fn put(cache: &mut Content, name: Name, object: Option<Self>);
}

impl Kind for Application {
    const NAME: &str = "Application";

    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Content) -> Vec<Name> {
        cache.applications.all.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Content) -> bool {
        cache.applications.all.get(name).is_some_and(|cached| **cached == *self)
    }
    fn put(cache: &mut Content, name: Name, object: Option<Self>) {
        let changed = cache.applications.put(name, object);
        cache.wake_those_of(&changed);
    }
}

impl Kind for ApplicationSet {
    const NAME: &str = "ApplicationSet";
    const WITHOUT: Option<&str> = Some("any Application that one owns is refused");

    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Content) -> Vec<Name> {
        cache.applications.sets.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Content) -> bool {
        cache.applications.sets.get(name).is_some_and(|cached| **cached == *self)
    }
    fn put(cache: &mut Content, name: Name, object: Option<Self>) {
        let changed = cache.applications.put_set(name, object);
        cache.wake_those_of(&changed);
    }
}

impl Kind for Project {
    const NAME: &str = "AppProject";
    const WITHOUT: Option<&str> = Some("a closed sync window is not recognised");

    fn trim(object: &Value) -> Self {
        Self::from_json(object)
    }
    fn names(cache: &Content) -> Vec<Name> {
        cache.applications.projects.keys().cloned().collect()
    }
    fn is_cached(&self, name: &Name, cache: &Content) -> bool {
        cache.applications.projects.get(name).is_some_and(|cached| **cached == *self)
    }
    fn put(cache: &mut Content, name: Name, object: Option<Self>) {
        let changed = cache.applications.put_project(name, object);
        cache.wake_those_of(&changed);
    }
}

/// A policy that was written for a newer landfall must not stop the others. It is left alone, as if it were
/// not there.
impl Kind for Result<Packed, String> {
    const NAME: &str = "ImageUpdatePolicy";

    fn resource() -> ApiResource {
        ApiResource::erase::<ImageUpdatePolicy>(&())
    }
    fn trim(object: &Value) -> Self {
        ImageUpdatePolicy::deserialize(object).and_then(Packed::new).map_err(|error| error.to_string())
    }
    fn names(cache: &Content) -> Vec<Name> {
        cache.policies.names()
    }
    fn is_cached(&self, name: &Name, cache: &Content) -> bool {
        self.as_ref().is_ok_and(|packed| cache.policies.has(name, packed))
    }
    fn put(cache: &mut Content, name: Name, object: Option<Self>) {
        let policy = object.transpose().inspect_err(|error| {
            let (namespace, policy) = (&*name.namespace, &*name.name);
            tracing::error!(
                namespace,
                policy,
                error,
                "cannot read the policy; is the CRD newer than landfall?"
            );
        });
        let changed = cache.policies.put(name, policy.ok().flatten());
        cache.wake(changed);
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
