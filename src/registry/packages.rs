//! Downloads for a render: a layer from an OCI registry, or a file from a web server.

use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use super::host::Request;
use super::{Client, Login, Registries, RegistryError};
use crate::image::Digest;
use crate::json::{list, text};
use crate::net::Pools;

/// How Argo CD reaches a Helm repository or an OCI registry.
#[derive(Clone)]
pub struct PackageAccess {
    /// The repository, without `oci://`.
    pub address: String,
    pub is_oci: bool,
    pub is_plain_http: bool,
    /// Equal for equal logins.
    pub identity: Digest,
    pub(crate) holder: String,
    pub(crate) password: Option<(String, SecretString)>,
    pub(crate) pools: Pools,
}

impl PackageAccess {
    pub(super) fn login(&self) -> Option<Login> {
        self.password
            .as_ref()
            .map(|(user, password)| Login::password(&self.holder, user, password.expose_secret()))
    }
}

fn at_most(bytes: usize, name: String) -> Request<'static> {
    let remedy = "raise limits.renderBytes in landfall's configuration";
    let too_large =
        RegistryError::Limit { what: "the size in bytes", repository: name, limit: bytes, remedy };
    Request { method: Method::GET, accept: "*/*", form: None, limit: Some((bytes, too_large)) }
}

impl Registries {
    /// The login goes only to the repository's own server.
    pub(crate) async fn download(
        &self,
        url: &Url,
        access: &PackageAccess,
        bytes: usize,
    ) -> Result<Vec<u8>, RegistryError> {
        let host = self.lone_host(url.as_str(), access)?;
        let header = access.login().and_then(|login| login.basic());
        let own = Url::parse(&access.address).ok().map(|address| address.origin());
        let request = at_most(bytes, format!("{}{}", host.name, url.path()));
        let reply = host.send(0, url, &request, header.as_ref().zip(own.as_ref())).await?;
        if reply.status == StatusCode::OK { Ok(reply.body) } else { Err(host.failure(reply.status)) }
    }
}

impl Client {
    /// The manifest's digest, and its archive with that one's media type. `None` if there is no such thing.
    pub(crate) async fn archive(
        &self,
        reference: &str,
        bytes: usize,
    ) -> Result<Option<(Digest, String, Vec<u8>)>, RegistryError> {
        let Some(reply) = self.document(Method::GET, &format!("manifests/{reference}")).await? else {
            return Ok(None);
        };
        let manifest: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let layer = list(&manifest, "/layers").iter().find(|layer| text(layer, "/mediaType").contains("tar"));
        let Some((layer, digest)) =
            layer.and_then(|layer| Some((layer, text(layer, "/digest").parse::<Digest>().ok()?)))
        else {
            return Ok(None);
        };
        let blob =
            self.fetch(&format!("blobs/{digest}"), &at_most(bytes, self.repository.canonical())).await?;
        Ok(blob.map(|blob| (Digest::of(&reply.body), text(layer, "/mediaType").into(), blob.body)))
    }
}
