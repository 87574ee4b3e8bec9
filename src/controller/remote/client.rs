//! A read-only client for another cluster. It sends through landfall's own HTTP client, which refuses link-local
//! addresses and follows no redirect.

use std::time::Duration;

use http_body_util::Limited;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use reqwest::header::AUTHORIZATION;

use super::kubeconfig::RemoteCluster;
use crate::api::{Finding, Reason};
use crate::net::cluster::{self, KubeReadError};
use crate::net::{self, TransportError};
use crate::plan::scan::SecretRef;

/// How long a watch is asked to last. One that has gone silent is given up a `limit` later.
pub const WATCH_SECONDS: u32 = 60;
/// Of one reply. A watch that has brought so much is started anew.
const MOST_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unreachable(String);

/// `limit` is the time for one request.
pub async fn connect(
    own: &kube::Client,
    secret: &SecretRef,
    limit: Duration,
) -> Result<kube::Client, Finding> {
    let SecretRef { namespace, name } = secret;
    let problem = |reason: Reason, what: &str| Finding::new(reason, format!("Secret {name} {what}"));
    let api: Api<Secret> = Api::namespaced(own.clone(), namespace);
    let found = match cluster::read(limit, || api.get(name)).await {
        Ok(Some(found)) => found,
        Ok(None) => {
            let what =
                format!("does not exist in namespace {namespace}; create it, or correct kubeconfigSecretRef");
            return Err(problem(Reason::UpstreamInvalid, &what));
        }
        Err(KubeReadError::Forbidden) => {
            return Err(problem(
                Reason::UpstreamInvalid,
                "may not be read by landfall; add it to rbac.secretNames",
            ));
        }
        Err(KubeReadError::Unanswered) => {
            return Err(problem(
                Reason::UpstreamUnavailable,
                "cannot be read, since the API server does not answer",
            ));
        }
    };
    let remote = RemoteCluster::from_secret(&found.data.unwrap_or_default())
        .map_err(|what| problem(Reason::UpstreamInvalid, &what))?;
    let send = move |request: http::Request<kube::client::Body>| {
        let url = format!("{}{}", remote.server.as_str().trim_end_matches('/'), request.uri());
        let is_watch = request.extensions().get::<&str>() == Some(&"watch");
        let lasts = Duration::from_secs(if is_watch { WATCH_SECONDS.into() } else { 0 });
        let mut headers = request.headers().clone();
        headers.extend(remote.authorization.clone().map(|value| (AUTHORIZATION, value)));
        let sent = net::send(remote.http.get(url).headers(headers).timeout(lasts.saturating_add(limit)));
        async move {
            let response = sent.await.map_err(|error| match error {
                TransportError::Handshake(failure) => Unreachable(failure.message().into()),
                TransportError::Other(cause) => Unreachable(cause),
            })?;
            Ok::<_, Unreachable>(http::Response::from(response).map(|body| Limited::new(body, MOST_BYTES)))
        }
    };
    Ok(kube::Client::new(tower::service_fn(send), namespace))
}
