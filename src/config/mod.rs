//! The configuration file, which `--config` names.

mod fields;
mod git;
mod registry;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use url::Url;

pub use registry::{Azure, Credential, CredentialSource, Ecr, Registry};

use crate::api::GitDefaults;
use crate::image::{Repository, Scope};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the configuration {0}: {1}")]
    Read(PathBuf, std::io::Error),
    #[error("the configuration {0} is not valid: {1}")]
    Invalid(PathBuf, String),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(deserialize_with = "fields::or_default")]
    pub registries: Vec<Registry>,
    /// The only repositories that may be read. If empty, any may.
    #[serde(deserialize_with = "fields::parsed_list")]
    pub allowed_registries: Vec<Scope>,
    #[serde(deserialize_with = "fields::or_default")]
    pub webhooks: Webhooks,
    #[serde(deserialize_with = "git::defaults")]
    pub git: GitDefaults,
    #[serde(deserialize_with = "fields::or_default")]
    pub limits: Limits,
    /// The Helm that renders are made with. By default, the one that Argo CD has.
    pub helm_version: Option<HelmVersion>,
    /// How long a source must have stayed as it is before it is rendered ahead of its next update.
    #[serde(deserialize_with = "fields::optional_duration")]
    pub warm_up_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum HelmVersion {
    Three,
    Four,
}

impl TryFrom<serde_json::Value> for HelmVersion {
    type Error = String;

    fn try_from(given: serde_json::Value) -> Result<Self, String> {
        match given.to_string().trim_matches('"').trim_start_matches('v') {
            "3" => Ok(Self::Three),
            "4" => Ok(Self::Four),
            _ => Err(format!("helmVersion is {given}; write 3 or 4, or leave it out")),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhooks {
    pub google: Option<PushIdentity>,
}

/// The claims that the token of an authenticated Pub/Sub push subscription must have.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PushIdentity {
    pub service_account: String,
    pub audience: String,
    /// Where the signing keys are, if not at Google's own address.
    #[serde(default, deserialize_with = "fields::address")]
    pub keys_url: Option<Url>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    /// The most tags in one repository.
    pub tags: usize,
    /// The size of one manifest or config blob.
    pub manifest_bytes: usize,
    /// The size of one webhook's body.
    pub webhook_bytes: usize,
    /// The time for one registry request, with its redirects and its body.
    #[serde(deserialize_with = "fields::duration")]
    pub request_timeout: Duration,
    /// The size of one file in git that is read or edited.
    pub file_bytes: usize,
    /// The size of one git repository's mirror.
    pub mirror_bytes: u64,
    /// The time to list a git repository's refs and fetch from it, or for one push.
    #[serde(deserialize_with = "fields::duration")]
    pub git_timeout: Duration,
    /// How many renders run at once.
    pub renders: NonZeroUsize,
    /// The time for one render, with all its commands.
    #[serde(deserialize_with = "fields::duration")]
    pub render_timeout: Duration,
    /// The size of one render's output, of its files, and of each download for it.
    pub render_bytes: usize,
    /// The memory of one `helm` or `kustomize`.
    pub render_memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            tags: 500_000,
            manifest_bytes: 4 << 20,
            webhook_bytes: 1 << 20,
            request_timeout: Duration::from_secs(30),
            file_bytes: 10 << 20,
            mirror_bytes: 1 << 30,
            git_timeout: Duration::from_secs(120),
            renders: NonZeroUsize::MIN.saturating_add(2),
            render_timeout: Duration::from_secs(60),
            render_bytes: 64 << 20,
            render_memory_bytes: 512 << 20,
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let bytes = std::fs::read(path).map_err(|error| ConfigError::Read(path.into(), error))?;
        Self::parse(&bytes).map_err(|why| ConfigError::Invalid(path.into(), why))
    }

    pub fn parse(mut bytes: &[u8]) -> Result<Self, String> {
        // A snippet of the file could show a password that someone put in a URL.
        let options = serde_saphyr::options! { with_snippet: false };
        let mut documents = serde_saphyr::read_with_options::<_, Self>(&mut bytes, options);
        let config = documents.next().transpose().map_err(|error| error.to_string())?.unwrap_or_default();
        if documents.next().is_some() {
            return Err("it has more than one YAML document; merge them".into());
        }
        let mut seen = HashSet::new();
        for registry in &config.registries {
            if !seen.insert(&registry.host) {
                return Err(format!("the host {} is listed twice; keep one entry", registry.host));
            }
            registry.check().map_err(|why| format!("the host {} {why}", registry.host))?;
        }
        Ok(config)
    }

    /// The entry that names the host, or else the first whose pattern matches it.
    pub fn registry(&self, host: &str) -> Option<&Registry> {
        let named = self.registries.iter().find(|registry| registry.host.as_str() == host);
        named.or_else(|| self.registries.iter().find(|registry| registry.host.matches(host)))
    }

    pub fn allows(&self, repository: &Repository) -> bool {
        self.allowed_registries.is_empty() || self.allowed_registries.iter().any(|s| s.covers(repository))
    }
}
