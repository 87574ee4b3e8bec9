//! Reads the Secrets, ConfigMaps and AppProjects that logins are made from. Nothing is watched.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::net;
use crate::net::cluster::KubeReadError;

/// Many policies ask for the same objects at once. An object is cached for just long enough to serve them
/// all.
const MAX_AGE: Duration = Duration::from_millis(200);

type SharedRead = Arc<tokio::sync::Mutex<Option<(Instant, Result<Arc<Value>, KubeReadError>)>>>;

/// The API server's path of an object or a list.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ObjectPath(pub String);

impl ObjectPath {
    pub fn secret(namespace: &str, name: &str) -> Self {
        Self::named("api/v1", namespace, "secrets", name)
    }

    pub fn config_map(namespace: &str, name: &str) -> Self {
        Self::named("api/v1", namespace, "configmaps", name)
    }

    pub fn project(namespace: &str, name: &str) -> Self {
        Self::named("apis/argoproj.io/v1alpha1", namespace, "appprojects", name)
    }

    pub fn repository_secrets(namespace: &str) -> Self {
        let selector =
            "argocd.argoproj.io/secret-type+in+(repository,repo-creds,repository-write,repo-write-creds)";
        Self(format!("/api/v1/namespaces/{namespace}/secrets?labelSelector={selector}"))
    }

    pub fn deployments(namespace: &str, selector: &str) -> Self {
        Self(format!("/apis/apps/v1/namespaces/{namespace}/deployments?labelSelector={selector}"))
    }

    fn named(group: &str, namespace: &str, resource: &str, name: &str) -> Self {
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        Self(format!("/{group}/namespaces/{namespace}/{resource}/{name}"))
    }
}

pub struct ObjectReader {
    kube: kube::Client,
    timeout: Duration,
    reads: Mutex<HashMap<ObjectPath, SharedRead>>,
}

impl ObjectReader {
    pub fn new(kube: kube::Client, timeout: Duration) -> Self {
        Self { kube, timeout, reads: Mutex::default() }
    }

    /// Callers that ask at the same time share one read. `Value::Null` if there is no such object.
    pub async fn get(&self, object: ObjectPath) -> Result<Arc<Value>, KubeReadError> {
        let is_recent =
            |read: &Option<(Instant, _)>| read.as_ref().is_some_and(|(at, _)| at.elapsed() < MAX_AGE);
        let slot = {
            let mut reads = self.reads.lock();
            reads.retain(|_, slot| {
                Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|read| is_recent(&read))
            });
            reads.entry(object.clone()).or_default().clone()
        };
        let mut slot = slot.lock().await;
        let recent = is_recent(&slot);
        let (_, outcome) = match &mut *slot {
            Some(read) if recent => read,
            slot => {
                let outcome = get(&self.kube, &object, self.timeout).await;
                slot.insert((Instant::now(), outcome.map(Arc::new)))
            }
        };
        outcome.clone()
    }
}

/// `Value::Null` if there is no such object.
async fn get(client: &kube::Client, object: &ObjectPath, limit: Duration) -> Result<Value, KubeReadError> {
    let request = || async {
        client.request(http::Request::get(&object.0).body(Vec::new()).map_err(kube::Error::HttpError)?).await
    };
    net::cluster::read(limit, request).await.map(Option::unwrap_or_default)
}
