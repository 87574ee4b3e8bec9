//! A policy in a list. One of a later release is read as far as it can be, and fails no list.

use std::borrow::Cow;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::api::ImageUpdatePolicy;

#[derive(Clone, Debug)]
pub struct Listed {
    /// Folded.
    pub policy: Box<ImageUpdatePolicy>,
}

impl<'de> Deserialize<'de> for Listed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let in_part = |_| ImageUpdatePolicy::read(&serde_json::from_str(text.get())?);
        let mut policy = serde_json::from_str(text.get()).or_else(in_part).map_err(D::Error::custom)?;
        policy.metadata.managed_fields = None;
        Ok(Self { policy: policy.folded().into() })
    }
}

impl Resource for Listed {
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
        &self.policy.metadata
    }
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.policy.metadata
    }
}
