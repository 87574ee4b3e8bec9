//! The data of a Secret, as text. It has no `Debug`, so that it cannot reach a log.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::image::Digest;

pub const PASSWORD_KEYS: [&str; 2] = ["password", "token"];
pub const SSH_KEYS: [&str; 2] = ["sshPrivateKey", "ssh-privatekey"];

#[derive(Clone, Default)]
pub struct SecretData(BTreeMap<String, String>);

impl SecretData {
    pub fn of_secret(secret: &Value) -> Self {
        let data = secret.get("data").and_then(Value::as_object).into_iter().flatten();
        let decode = |value: &Value| {
            Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(value.as_str()?).ok()?).into_owned())
        };
        Self(data.filter_map(|(key, value)| Some((key.clone(), decode(value)?))).collect())
    }

    /// The value, unless it is empty. A line break at its end and a byte-order mark are dropped: they come
    /// from `echo` or from a file.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.0.get(key)?.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        Some(value).filter(|value| !value.is_empty())
    }

    pub fn first_of(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.0.insert(key.into(), value.into());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_login(&self) -> bool {
        let others = ["username", "bearerToken", "githubAppPrivateKey", "tlsClientCertData"];
        self.first_of(&PASSWORD_KEYS).or(self.first_of(&SSH_KEYS)).or(self.first_of(&others)).is_some()
    }

    /// Adds the keys of `other` that are missing or empty here.
    pub fn filled_from(mut self, mut other: SecretData) -> Self {
        self.0.retain(|_, value| !value.is_empty());
        other.0.append(&mut self.0);
        other
    }

    /// Whether another's text is a part of a value, or has a host, a token or a segment of an address in it.
    pub fn overlaps(&self, text: &str) -> bool {
        let is_sign = |c: char| "/:?&=@, \r\n".contains(c);
        let mut parts = self.0.values().flat_map(|value| value.split(is_sign)).filter(|part| part.len() > 5);
        self.0.values().any(|value| value.contains(text)) || parts.any(|part| text.contains(part))
    }

    pub fn digest(&self, with: &str) -> Digest {
        Digest::of(json!([with, self.0]).to_string().as_bytes())
    }
}
