//! What a catalog reads in one round: a repository in a registry, or a chart in the index of a Helm repository.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::time::Instant;

use super::{Client, RegistryError};
use crate::image::{Digest, Repository, Tag};
use crate::plan::scan::TagDetail;

/// Finds the login for a chart's repository, and reads any index as it was at the given time, or later.
pub type OpenChart = Arc<
    dyn Fn(Repository, Instant) -> BoxFuture<'static, Result<VersionSource, RegistryError>> + Send + Sync,
>;

pub enum VersionSource {
    Registry(Box<Client>),
    Index(Repository, BTreeMap<Tag, TagDetail>),
}

impl VersionSource {
    pub(super) fn client(&self) -> Option<&Client> {
        match self {
            Self::Registry(client) => Some(client),
            Self::Index(..) => None,
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Registry(client) => client.repository.canonical(),
            Self::Index(repository, _) => repository.canonical(),
        }
    }

    /// In order.
    pub(super) async fn tags(&self) -> Result<Vec<Tag>, RegistryError> {
        match self {
            Self::Registry(client) => client.tags().await,
            Self::Index(_, versions) => Ok(versions.keys().cloned().collect()),
        }
    }

    pub(super) async fn digest(&self, tag: &Tag) -> Result<Option<Digest>, RegistryError> {
        match self {
            Self::Registry(client) => client.digest(tag).await,
            Self::Index(_, versions) => Ok(versions.get(tag).map(|detail| detail.digest.clone())),
        }
    }

    pub(super) async fn has(&self, digest: &Digest) -> Result<bool, RegistryError> {
        match self {
            Self::Registry(client) => Ok(client.digest(digest).await?.is_some()),
            Self::Index(_, versions) => Ok(versions.values().any(|detail| detail.digest == *digest)),
        }
    }
}
