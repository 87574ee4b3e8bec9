//! Whether cosign has signed a digest with one of a Secret's keys. No transparency log is asked.

mod formats;
mod keys;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use reqwest::Method;
use serde_json::Value;

pub use keys::Keys;

use super::host::Reply;
use super::{Client, RegistryError};
use crate::image::Digest;
use crate::json::{list, text};
use crate::plan::scan::SecretRef;
use formats::{Format, Worth};

/// How many referrers of an image are read, and how many layers of its signatures.
const MOST_SIGNATURES: usize = 64;
const KEY: &str = "cosign.pub";

/// For one repository. Each Secret is read, and each digest checked, once in a round.
#[derive(Default)]
pub struct Verifier {
    keys: HashMap<SecretRef, Result<Arc<Keys>, RegistryError>>,
    /// By keys and image.
    verdicts: HashMap<(Digest, Digest), Worth>,
    /// What was valid in the last round, and so still is.
    valid: HashSet<(Digest, Digest)>,
}

impl Verifier {
    pub fn next_round(&mut self) {
        self.keys.clear();
        self.valid =
            self.verdicts.drain().filter(|(_, worth)| *worth == Worth::Valid).map(|(of, _)| of).collect();
    }

    pub(super) async fn keys(
        &mut self,
        client: &Client,
        secret: &SecretRef,
    ) -> Result<Arc<Keys>, RegistryError> {
        if let Some(known) = self.keys.get(secret) {
            return known.clone();
        }
        let unusable = |problem: String| RegistryError::NoLogin {
            holder: format!("Secret {}", secret.name),
            problem: format!("{problem}; put there the file {KEY} that cosign generate-key-pair writes"),
        };
        let data = client.source.secret(secret, "verify.cosign.secretRef.name", &client.host).await;
        let keys = data.and_then(|data| {
            let pem = data.get(KEY).ok_or_else(|| unusable(format!("has no key {KEY}")))?;
            Keys::parse(&pem.0).map(Arc::new).map_err(|why| unusable(format!("has a {KEY} that {why}")))
        });
        self.keys.insert(secret.clone(), keys.clone());
        keys
    }

    /// The inner error says what the image has instead of a good signature.
    pub async fn verify(
        &mut self,
        client: &Client,
        keys: &Keys,
        image: &Digest,
    ) -> Result<Result<(), String>, RegistryError> {
        let of = (keys.id.clone(), image.clone());
        let worth = match self.verdicts.get(&of) {
            Some(known) => *known,
            None if self.valid.contains(&of) => Worth::Valid,
            None => Search { client, keys, image, layers_left: MOST_SIGNATURES }.run().await?,
        };
        self.verdicts.insert(of, worth);
        Ok(match worth {
            Worth::Valid => Ok(()),
            Worth::NoSignature => Err("has no cosign signature".into()),
            Worth::OtherKey => Err("is signed only with another key".into()),
            Worth::OtherImage => Err("has only a signature that was made for another image".into()),
        })
    }
}

struct Search<'a> {
    client: &'a Client,
    keys: &'a Keys,
    image: &'a Digest,
    layers_left: usize,
}

impl Search<'_> {
    async fn run(mut self) -> Result<Worth, RegistryError> {
        let tag = self.image.to_string().replace(':', "-");
        let tagged = self.client.document(Method::GET, &format!("manifests/{tag}.sig")).await?;
        let mut best = self.judge(&json(tagged)).await?;
        if best == Worth::Valid {
            return Ok(best);
        }
        let index = match self.client.document(Method::GET, &format!("referrers/{}", self.image)).await {
            // Registries that lack the API answer with one client error or another. cosign then keeps a tag.
            Err(RegistryError::Status { status, .. }) if status.is_client_error() => None,
            reply => reply?,
        };
        let index = json(match index {
            None => self.client.document(Method::GET, &format!("manifests/{tag}")).await?,
            listed => listed,
        });
        let mut referrers: Vec<&Value> = list(&index, "/manifests").iter().collect();
        // An index does not always have an artifact's true type, so the others are read too.
        referrers
            .sort_by_key(|referrer| !text(referrer, "/artifactType").starts_with("application/vnd.dev."));
        for referrer in referrers.into_iter().take(MOST_SIGNATURES) {
            let manifest = self.client.part("manifests", text(referrer, "/digest")).await?;
            best = best.max(self.judge(&json(manifest)).await?);
            if best == Worth::Valid {
                break;
            }
        }
        Ok(best)
    }

    async fn judge(&mut self, manifest: &Value) -> Result<Worth, RegistryError> {
        let mut best = Worth::NoSignature;
        // cosign appends, so the newest is last.
        let layers =
            list(manifest, "/layers").iter().rev().filter_map(|layer| Some((layer, Format::of(layer)?)));
        for (layer, format) in layers.take(self.layers_left) {
            self.layers_left -= 1;
            match self.client.part("blobs", text(layer, "/digest")).await {
                Ok(Some(blob)) => best = best.max(format.judge(layer, &blob.body, self.keys, self.image)),
                // No signature is that large, though an attestation in the same form may be.
                Ok(None) | Err(RegistryError::Limit { .. }) => {}
                Err(error) => return Err(error),
            }
            if best == Worth::Valid {
                break;
            }
        }
        Ok(best)
    }
}

fn json(reply: Option<Reply>) -> Value {
    reply.and_then(|reply| serde_json::from_slice(&reply.body).ok()).unwrap_or_default()
}
