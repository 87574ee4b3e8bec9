//! Builds real OCI images and pushes them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use oci_client::client::{
    Certificate, CertificateEncoding, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::{Value, json};

use crate::{PASSWORD, USER};

/// The host in image names. landfall's `--config` leads it to Gitea.
pub const REGISTRY: &str = "registry.example.com:5000";

pub struct Image {
    /// With several, the tag is an index.
    pub platforms: Vec<&'static str>,
    pub created: String,
    /// What its layer holds, so that it has one digest wherever it is pushed. By default, each push is another build.
    pub content: Option<String>,
    /// Of its config.
    pub labels: Value,
}

impl Default for Image {
    fn default() -> Self {
        Self {
            platforms: vec!["linux/amd64"],
            created: jiff::Timestamp::now().to_string(),
            content: None,
            labels: Value::Null,
        }
    }
}

/// Pushes to one registry, as `USER`.
#[derive(Clone)]
pub struct Pusher {
    pub address: String,
    pub is_tls: bool,
    /// The lab's, in PEM form. Without one, each client would load all of the system's.
    pub authority: Vec<u8>,
}

impl Pusher {
    /// Pushes a new image, and returns its digest.
    pub async fn push(&self, path: &str, tag: &str, image: &Image) -> Result<String> {
        let (client, tagged) = self.client(path, tag).await?;

        let mut entries = Vec::new();
        for platform in &image.platforms {
            let (os, architecture) = platform.split_once('/').context("a platform is os/architecture")?;
            let manifest = push_parts(&client, &tagged, os, architecture, image).await?;
            if image.platforms.len() == 1 {
                return push_manifest(&client, &tagged, &manifest, OCI_IMAGE_MEDIA_TYPE).await;
            }
            let by_digest = Reference::with_digest(self.address.clone(), path.into(), digest(&manifest));
            entries.push(json!({
                "mediaType": OCI_IMAGE_MEDIA_TYPE,
                "digest": push_manifest(&client, &by_digest, &manifest, OCI_IMAGE_MEDIA_TYPE).await?,
                "size": manifest.to_string().len(),
                "platform": { "os": os, "architecture": architecture },
            }));
        }
        let index =
            json!({ "schemaVersion": 2, "mediaType": OCI_IMAGE_INDEX_MEDIA_TYPE, "manifests": entries });
        push_manifest(&client, &tagged, &index, OCI_IMAGE_INDEX_MEDIA_TYPE).await
    }

    /// Gives a manifest a second tag.
    pub async fn copy(&self, path: &str, from: &str, to: &str) -> Result<()> {
        let (client, copy) = self.client(path, to).await?;
        let original = Reference::with_tag(self.address.clone(), path.into(), from.into());
        let types = [OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE];
        let (manifest, _) = client.pull_manifest_raw(&original, &login(), &types).await?;
        let is_index = serde_json::from_slice::<Value>(&manifest)?["manifests"].is_array();
        client.push_manifest_raw(&copy, manifest, types[usize::from(is_index)].parse()?).await?;
        Ok(())
    }

    /// The digest that a tag has now.
    pub(crate) async fn digest_of(&self, path: &str, tag: &str) -> Result<String> {
        let (client, tagged) = self.client(path, tag).await?;
        Ok(client.fetch_manifest_digest(&tagged, &login()).await?)
    }

    async fn client(&self, path: &str, tag: &str) -> Result<(Client, Reference)> {
        let client = Client::try_from(ClientConfig {
            protocol: if self.is_tls { ClientProtocol::Https } else { ClientProtocol::Http },
            tls_certs_only: vec![Certificate {
                encoding: CertificateEncoding::Pem,
                data: self.authority.clone(),
            }],
            ..ClientConfig::default()
        })?;
        let tagged = Reference::with_tag(self.address.clone(), path.into(), tag.into());
        client.auth(&tagged, &login(), oci_client::RegistryOperation::Push).await?;
        Ok((client, tagged))
    }
}

fn login() -> RegistryAuth {
    RegistryAuth::Basic(USER.into(), PASSWORD.into())
}

/// Pushes a layer and a config, and returns their manifest. No two builds are the same.
async fn push_parts(
    client: &Client,
    to: &Reference,
    os: &str,
    architecture: &str,
    Image { created, content, labels, .. }: &Image,
) -> Result<Value> {
    let content = content.clone().unwrap_or_else(|| format!("{to} {}\n", jiff::Timestamp::now()));
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len().try_into()?);
    header.set_mode(0o644);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_data(&mut header, "build", content.as_bytes())?;
    let layer = ImageLayer::oci_v1(archive.into_inner()?, None);

    let rootfs = json!({ "type": "layers", "diff_ids": [layer.sha256_digest()] });
    let config = json!({ "os": os, "architecture": architecture, "created": created, "config": { "Labels": labels }, "rootfs": rootfs });
    let config = Config::oci_v1(config.to_string().into_bytes(), None::<BTreeMap<String, String>>);
    client.push_blob(to, layer.data.clone(), &layer.sha256_digest()).await?;
    client.push_blob(to, config.data.clone(), &config.sha256_digest()).await?;
    let manifest = OciImageManifest::build(&[layer], &config, None);
    Ok(json!(OciImageManifest { media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()), ..manifest }))
}

async fn push_manifest(
    client: &Client,
    to: &Reference,
    manifest: &Value,
    media_type: &str,
) -> Result<String> {
    client.push_manifest_raw(to, manifest.to_string().into_bytes(), media_type.parse()?).await?;
    Ok(digest(manifest))
}

fn digest(manifest: &Value) -> String {
    ImageLayer::oci_v1(manifest.to_string().into_bytes(), None).sha256_digest()
}
