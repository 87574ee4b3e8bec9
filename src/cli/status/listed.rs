//! A list of policies. One of a later release is read as far as it can be, and fails no list.

use std::borrow::Cow;
use std::io::BufReader;

use futures::io::AllowStdIo;
use kube::api::{ApiResource, DynamicObject, ListParams, ObjectList, ObjectMeta};
use kube::core::{DynamicResourceScope, Request, Selector};
use kube::{Api, Resource};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::task::spawn_blocking;

use crate::api::ImageUpdatePolicy;
use crate::cli::cluster::cause;

#[derive(Clone, Debug)]
pub struct Listed {
    /// Folded.
    pub policy: Box<ImageUpdatePolicy>,
}

/// From the API server's cache, which answers several times sooner than etcd. They are parsed while they arrive.
pub async fn all(api: Api<Listed>, selector: &Selector) -> anyhow::Result<Vec<Listed>> {
    let request =
        Request::new(api.resource_url()).list(&ListParams::default().labels_from(selector).match_any())?;
    let body = api.into_client().request_stream(request).await.map_err(cause)?;
    let (reader, writer) = std::io::pipe()?;
    let parsing = spawn_blocking(|| serde_json::from_reader::<_, ObjectList<Listed>>(BufReader::new(reader)));
    let copied = futures::io::copy_buf(body, &mut AllowStdIo::new(writer)).await;
    match (parsing.await?, copied) {
        (Err(error), Err(broken)) if error.is_eof() => Err(broken.into()),
        (list, _) => Ok(list?.items),
    }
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
