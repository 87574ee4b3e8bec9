//! The objects that logins are made from. Nothing is watched, and nothing is kept.

use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Forbidden,
    Unanswered,
}

/// The API server's path of an object or a list.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Object(pub String);

impl Object {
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

    fn named(group: &str, namespace: &str, resource: &str, name: &str) -> Self {
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        Self(format!("/{group}/namespaces/{namespace}/{resource}/{name}"))
    }
}

/// `Value::Null` if there is no such object.
pub async fn get(client: &kube::Client, object: &Object) -> Result<Value, Failure> {
    let read = || async {
        client.request(http::Request::get(&object.0).body(Vec::new()).map_err(kube::Error::HttpError)?).await
    };
    match crate::net::ask_cluster(read).await {
        Ok(found) => Ok(found),
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Value::Null),
        Err(kube::Error::Api(status)) if status.code == 403 => Err(Failure::Forbidden),
        Err(_) => Err(Failure::Unanswered),
    }
}
