//! Downloads for a render: a layer from an OCI registry, or a file from a web server.

use oci_client::manifest::OciImageManifest;
use reqwest::{Method, StatusCode};
use url::Url;

use super::host::{RegistryReply, RegistryRequest};
use super::throttle::ANONYMOUS;
use super::{Client, Conditions, PackageAccess, Registries, RegistryError, Spool};
use crate::image::Digest;

fn capped_get(bytes: usize, name: String) -> RegistryRequest<'static> {
    let remedy = "raise limits.renderBytes in landfall's configuration";
    let too_large =
        RegistryError::Limit { what: "the size in bytes", repository: name, limit: bytes, remedy };
    RegistryRequest::get("*/*", Some((bytes, too_large)))
}

impl Registries {
    /// Downloads a file of at most `bytes`.
    pub(crate) async fn download(
        &self,
        url: &Url,
        access: &PackageAccess,
        bytes: usize,
    ) -> Result<Vec<u8>, RegistryError> {
        Ok(self.get_file(url, access, bytes, None).await?.body)
    }

    /// Downloads a file of at most `bytes` to the disk. Returns the conditions for the next time, or `None` if the
    /// file has not changed.
    pub(crate) async fn download_if_changed(
        &self,
        url: &Url,
        access: &PackageAccess,
        bytes: usize,
        spool: Spool<'_>,
    ) -> Result<Option<Conditions>, RegistryError> {
        match self.get_file(url, access, bytes, Some(spool)).await {
            Err(RegistryError::Status { status: StatusCode::NOT_MODIFIED, .. }) => Ok(None),
            reply => Ok(Some(Conditions::after(&reply?.headers))),
        }
    }

    /// The login is sent only to the repository's own server.
    async fn get_file(
        &self,
        url: &Url,
        access: &PackageAccess,
        bytes: usize,
        spool: Option<Spool<'_>>,
    ) -> Result<RegistryReply, RegistryError> {
        let host = self.standalone_host(url.as_str(), access)?;
        let header = access.login().and_then(|login| login.basic());
        let own = Url::parse(&access.address).ok().map(|address| address.origin());
        let request = RegistryRequest { spool, ..capped_get(bytes, format!("{}{}", host.name, url.path())) };
        let reply = host.send(ANONYMOUS, url, &request, header.as_ref().zip(own.as_ref())).await?;
        if reply.status == StatusCode::OK { Ok(reply) } else { Err(host.failure(reply.status)) }
    }
}

impl Client {
    /// Downloads a chart or an artifact. Returns the manifest's digest, and the media type and content of its
    /// first tar layer. `None` if the manifest or such a layer is missing.
    pub(crate) async fn archive(
        &self,
        reference: &str,
        bytes: usize,
    ) -> Result<Option<(Digest, String, Vec<u8>)>, RegistryError> {
        let Some(reply) = self.fetch_metadata(Method::GET, &format!("manifests/{reference}")).await? else {
            return Ok(None);
        };
        let Ok(manifest) = serde_json::from_slice::<OciImageManifest>(&reply.body) else { return Ok(None) };
        // Helm's media type and OCI's differ, and both name `tar`. A chart's provenance file does not.
        let archive = manifest.layers.into_iter().find(|layer| layer.media_type.contains("tar"));
        let Some(layer) = archive else { return Ok(None) };
        let Ok(digest) = layer.digest.parse::<Digest>() else { return Ok(None) };
        let blob =
            self.fetch(&format!("blobs/{digest}"), &capped_get(bytes, self.repository.canonical())).await?;
        let is_other =
            |blob: &RegistryReply| layer.digest.starts_with("sha256:") && Digest::of(&blob.body) != digest;
        if blob.as_ref().is_some_and(is_other) {
            return Err(self.unavailable("it sends content that does not match its digest"));
        }
        Ok(blob.map(|blob| (Digest::of(&reply.body), layer.media_type, blob.body)))
    }
}
