//! The two forms in which cosign stores a signature, each as one layer of a manifest.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Keys;
use crate::image::Digest;
use crate::json::{list, text};

/// What a layer amounts to. Of several, the greatest is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    NoSignature,
    OtherKey,
    OtherImage,
    Valid,
}

#[derive(Clone, Copy)]
pub enum Format {
    /// A payload that names the image, with its signature in an annotation.
    SimpleSigning,
    /// A Sigstore bundle, with an in-toto statement in a DSSE envelope.
    Bundle,
}

impl Format {
    pub fn of(layer: &Value) -> Option<Self> {
        match text(layer, "/mediaType") {
            "application/vnd.dev.cosign.simplesigning.v1+json" => Some(Self::SimpleSigning),
            other => other.starts_with("application/vnd.dev.sigstore.bundle").then_some(Self::Bundle),
        }
    }

    pub fn judge(self, layer: &Value, content: &[u8], keys: &Keys, image: &Digest) -> Worth {
        let claim = match self {
            Self::SimpleSigning => simple_signing(layer, content, image),
            Self::Bundle => bundle(content, image),
        };
        match claim {
            None => Worth::NoSignature,
            Some(claim) if !claim.signatures.iter().any(|one| keys.have_signed(&claim.message, one)) => {
                Worth::OtherKey
            }
            Some(claim) if !claim.names_image => Worth::OtherImage,
            Some(_) => Worth::Valid,
        }
    }
}

struct Claim {
    message: Vec<u8>,
    signatures: Vec<Vec<u8>>,
    names_image: bool,
}

fn simple_signing(layer: &Value, content: &[u8], image: &Digest) -> Option<Claim> {
    let payload: Value = serde_json::from_slice(content).ok()?;
    (text(&payload, "/critical/type") == "cosign container image signature").then_some(())?;
    Some(Claim {
        message: content.into(),
        signatures: vec![decoded(layer, "/annotations/dev.cosignproject.cosign~1signature")?],
        names_image: text(&payload, "/critical/image/docker-manifest-digest") == image.to_string(),
    })
}

fn bundle(content: &[u8], image: &Digest) -> Option<Claim> {
    const IN_TOTO: &str = "application/vnd.in-toto+json";
    let bundle: Value = serde_json::from_slice(content).ok()?;
    let payload = decoded(&bundle, "/dsseEnvelope/payload")?;
    let statement: Value = serde_json::from_slice(&payload).ok()?;
    // An attestation has the same form, and may say that the image failed a test.
    let kind = (text(&bundle, "/dsseEnvelope/payloadType"), text(&statement, "/predicateType"));
    (kind == (IN_TOTO, "https://sigstore.dev/cosign/sign/v1")).then_some(())?;
    let image = image.to_string();
    let (algorithm, hex) = image.split_once(':')?;
    let signatures = list(&bundle, "/dsseEnvelope/signatures").iter().take(super::MOST_SIGNATURES);
    Some(Claim {
        message: [format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len()).into_bytes(), payload]
            .concat(),
        signatures: signatures.filter_map(|signature| decoded(signature, "/sig")).collect(),
        names_image: (list(&statement, "/subject").iter())
            .any(|subject| text(subject, &format!("/digest/{algorithm}")) == hex),
    })
}

fn decoded(holder: &Value, pointer: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text(holder, pointer)).ok()
}
