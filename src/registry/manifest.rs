//! Reading manifests: what a tag points to, which platforms that has, and when and from what it was built.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::LazyLock;

use jiff::Timestamp;
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_CREATED;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, ImageIndexEntry, OCI_IMAGE_INDEX_MEDIA_TYPE,
    OCI_IMAGE_MEDIA_TYPE, OciImageIndex, OciImageManifest, OciManifest,
};
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::host::{RegistryReply, RegistryRequest};
use super::{Client, RegistryError};
use crate::image::{Digest, Platform, SortKey, Tag, Version};
use crate::plan::builds::Labels;

const MAX_NESTED_INDEXES: usize = 16;

static MANIFEST_TYPES: LazyLock<String> = LazyLock::new(|| {
    [
        OCI_IMAGE_INDEX_MEDIA_TYPE,
        IMAGE_MANIFEST_LIST_MEDIA_TYPE,
        OCI_IMAGE_MEDIA_TYPE,
        IMAGE_MANIFEST_MEDIA_TYPE,
    ]
    .join(", ")
});

/// The platforms and build time of a digest, which never change. Empty for an artifact that is no image.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildInfo {
    pub platforms: Vec<Platform>,
    pub created: Option<Timestamp>,
}

impl Client {
    /// Asks with HEAD, which Docker Hub does not count as a pull. `None` if the tag or digest has no manifest.
    pub(super) async fn digest(&self, reference: &impl Display) -> Result<Option<Digest>, RegistryError> {
        let path = format!("manifests/{reference}");
        let headers = match self.fetch_metadata(Method::HEAD, &path).await {
            Ok(Some(reply)) => reply.headers,
            Ok(None) => return Ok(None),
            Err(RegistryError::Status { status: StatusCode::METHOD_NOT_ALLOWED, .. }) => Default::default(),
            Err(error) => return Err(error),
        };
        match headers.get("docker-content-digest").and_then(|value| value.to_str().ok()?.parse().ok()) {
            Some(digest) => Ok(Some(digest)),
            None => Ok(self.fetch_metadata(Method::GET, &path).await?.map(|reply| Digest::of(&reply.body))),
        }
    }

    /// The tag's manifest and its digest. `None` if the tag has no manifest.
    pub(super) async fn manifest(&self, tag: &Tag) -> Result<Option<(Digest, RegistryReply)>, RegistryError> {
        let reply = self.fetch_metadata(Method::GET, &format!("manifests/{tag}")).await?;
        Ok(reply.map(|reply| (Digest::of(&reply.body), reply)))
    }

    /// Reads the platforms and the build time. `None` if a config or a manifest that this one refers to is
    /// missing.
    pub(super) async fn build(&self, manifest: &RegistryReply) -> Result<Option<BuildInfo>, RegistryError> {
        match self.parse(manifest)? {
            Some(OciManifest::Image(image)) => self.build_of_image(&image).await,
            Some(OciManifest::ImageIndex(index)) => self.build_of_index(&index).await,
            None => Ok(Some(BuildInfo::default())),
        }
    }

    /// The annotations of its index and of its manifest, and the labels of its config. Of an index's images, it is
    /// the one that gives the build time.
    pub(super) async fn labels(&self, version: &Version) -> Result<Vec<Labels>, RegistryError> {
        let mut levels = Vec::new();
        let reference = version.digest().map_or_else(|| version.to_string(), ToString::to_string);
        let mut reply = self.fetch_metadata(Method::GET, &format!("manifests/{reference}")).await?;
        let parse =
            |reply: &Option<RegistryReply>| reply.as_ref().map_or(Ok(None), |reply| self.parse(reply));
        if let Some(OciManifest::ImageIndex(index)) = parse(&reply)? {
            let images = images(self.flattened(&index).await?.unwrap_or_default());
            levels.extend(index.annotations);
            let Some(digest) = representative(&images) else { return Ok(levels) };
            reply = self.fetch_by_digest("manifests", digest).await?;
        }
        let Some(OciManifest::Image(image)) = parse(&reply)? else { return Ok(levels) };
        let config = self.fetch_by_digest("blobs", &image.config.digest).await?;
        let config: Value =
            config.and_then(|reply| serde_json::from_slice(&reply.body).ok()).unwrap_or_default();
        let labels = config.pointer("/config/Labels").and_then(Value::as_object).into_iter().flatten();
        levels.extend(image.annotations);
        levels
            .push(labels.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into()))).collect());
        Ok(levels)
    }

    async fn build_of_image(&self, image: &OciImageManifest) -> Result<Option<BuildInfo>, RegistryError> {
        let Some(reply) = self.fetch_by_digest("blobs", &image.config.digest).await? else { return Ok(None) };
        // oci-client's `ConfigFile` would refuse the whole config for one odd field that is of no use here.
        let config: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let text = |pointer: &str| config.pointer(pointer).and_then(Value::as_str);
        let platform = text("/os")
            .zip(text("/architecture"))
            .map(|(os, arch)| Platform::new(os, arch, text("/variant")));
        // A label comes last because an image inherits its base image's labels.
        let label = text(&format!("/config/Labels/{ORG_OPENCONTAINERS_IMAGE_CREATED}"));
        let created = [text("/created"), annotation(image.annotations.as_ref()), label]
            .into_iter()
            .find_map(build_time);
        Ok(Some(BuildInfo { platforms: platform.into_iter().collect(), created }))
    }

    async fn build_of_index(&self, index: &OciImageIndex) -> Result<Option<BuildInfo>, RegistryError> {
        let Some(entries) = self.flattened(index).await? else { return Ok(None) };
        let images = images(entries);
        let mut build = BuildInfo::default();
        if let Some(digest) = representative(&images) {
            let Some(reply) = self.fetch_by_digest("manifests", digest).await? else { return Ok(None) };
            if let Some(OciManifest::Image(image)) = self.parse(&reply)? {
                let Some(inner) = self.build_of_image(&image).await? else { return Ok(None) };
                build = inner;
            }
        }
        build.platforms.extend(images.into_iter().filter_map(|(platform, _)| platform));
        build.created = build.created.or_else(|| build_time(annotation(index.annotations.as_ref())));
        Ok(Some(build))
    }

    /// Its entries, with those of each index among them in that one's place. `None` if such an index is missing.
    async fn flattened(&self, index: &OciImageIndex) -> Result<Option<Vec<ImageIndexEntry>>, RegistryError> {
        let is_index = |entry: &ImageIndexEntry| {
            [OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE].contains(&entry.media_type.as_str())
        };
        let mut entries = index.manifests.clone();
        for _ in 0..MAX_NESTED_INDEXES {
            let Some(at) = entries.iter().position(is_index) else { break };
            let nested = entries.remove(at);
            let Some(reply) = self.fetch_by_digest("manifests", &nested.digest).await? else {
                return Ok(None);
            };
            if let Some(OciManifest::ImageIndex(inner)) = self.parse(&reply)? {
                let with_platform = |entry: ImageIndexEntry| ImageIndexEntry {
                    platform: entry.platform.or(nested.platform.clone()),
                    ..entry
                };
                entries.splice(at..at, inner.manifests.into_iter().map(with_platform));
            }
        }
        Ok(Some(entries))
    }

    /// `None` for a manifest of another kind, such as Docker's schema 1.
    fn parse(&self, reply: &RegistryReply) -> Result<Option<OciManifest>, RegistryError> {
        // A reply that is no manifest at all, such as a proxy's error page, must not be cached as an image
        // with no build time.
        let json: Option<Value> = serde_json::from_slice(&reply.body).ok();
        let json = json.filter(|json| json.get("schemaVersion").is_some());
        Ok(serde_json::from_value(json.ok_or_else(|| self.unavailable("its reply is not a manifest"))?).ok())
    }

    /// Reads a manifest or a blob that another manifest refers to, and checks it against a SHA-256 digest.
    /// `kind` is `manifests` or `blobs`.
    pub(super) async fn fetch_by_digest(
        &self,
        kind: &str,
        digest: &str,
    ) -> Result<Option<RegistryReply>, RegistryError> {
        let Ok(digest) = digest.parse::<Digest>() else { return Ok(None) };
        match self.fetch_metadata(Method::GET, &format!("{kind}/{digest}")).await? {
            Some(reply) if digest.to_string().starts_with("sha256:") && Digest::of(&reply.body) != digest => {
                Err(self.unavailable("it sends content that does not match its digest"))
            }
            reply => Ok(reply),
        }
    }

    /// Reads a manifest, an index or a small blob, within `limits.manifestBytes`.
    pub(super) async fn fetch_metadata(
        &self,
        method: Method,
        path: &str,
    ) -> Result<Option<RegistryReply>, RegistryError> {
        let limit = self.host.limits.manifest_bytes;
        let too_large = RegistryError::Limit {
            what: "the size in bytes of a manifest or config",
            repository: self.repository.canonical(),
            limit,
            remedy: "exclude that tag, or raise limits.manifestBytes in landfall's configuration",
        };
        let accept = if path.starts_with("blobs/") { "*/*" } else { MANIFEST_TYPES.as_str() };
        let request = RegistryRequest { method, ..RegistryRequest::get(accept, Some((limit, too_large))) };
        match self.fetch(path, &request).await {
            // Harbor's answer for one image that its project lets nobody pull, as vulnerable or unsigned.
            Err(RegistryError::Status { status: StatusCode::PRECONDITION_FAILED, .. }) => Ok(None),
            reply => reply,
        }
    }
}

/// The platform and the digest of each entry that is no attestation.
fn images(entries: Vec<ImageIndexEntry>) -> Vec<(Option<Platform>, String)> {
    let image = |entry: ImageIndexEntry| {
        let platform = (entry.platform)
            .map(|p| Platform::new(&p.os.to_string(), &p.architecture.to_string(), p.variant.as_deref()));
        (platform, entry.digest)
    };
    entries.into_iter().filter(|entry| !is_attestation(entry)).map(image).collect()
}

/// An index has the build time and the labels of its `linux/amd64` image, or else of its first.
fn representative(images: &[(Option<Platform>, String)]) -> Option<&str> {
    let usual = Platform::new("linux", "amd64", None);
    let found = images.iter().find(|(platform, _)| platform.as_ref().is_some_and(|p| p.serves(&usual)));
    found.or(images.first()).map(|(_, digest)| digest.as_str())
}

/// BuildKit lists an attestation in the index under the platform `unknown/unknown`.
fn is_attestation(entry: &ImageIndexEntry) -> bool {
    entry.platform.as_ref().is_some_and(|platform| platform.os.to_string() == "unknown")
}

fn annotation(annotations: Option<&BTreeMap<String, String>>) -> Option<&str> {
    annotations?.get(ORG_OPENCONTAINERS_IMAGE_CREATED).map(String::as_str)
}

fn build_time(text: Option<&str>) -> Option<Timestamp> {
    text?.parse().ok().filter(|created| SortKey::is_build_time(*created))
}
