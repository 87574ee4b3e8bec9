//! Charts from Helm repositories and OCI registries, OCI artifacts, and single files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;
use url::Url;

use super::archive;
use super::indexes::Indexes;
use super::outage::from_registry;
use crate::argocd::recipe::SourceError::Unrenderable;
use crate::argocd::recipe::{FetchedSource, Origin, SourceError};
use crate::image::{Digest, Range, Repository, Tag};
use crate::registry::{PackageAccess, Registries};
use crate::render::cache::Cache;
use crate::runtime::WeakMap;

const CACHED_BYTES: usize = 16 << 20;
/// How long a package is cached if it was asked for by its exact version, which is seldom published again.
const KEPT: Duration = Duration::from_secs(600);
/// The most downloads from one host at a time.
const DOWNLOADS_FROM_A_HOST: usize = 2;

/// What is fetched, and a digest of the login that fetches it.
type PackageKey = (Origin, Digest);

#[derive(Clone)]
struct Package {
    revision: String,
    bytes: Arc<[u8]>,
    is_chart: bool,
}

pub struct Packages {
    registries: Arc<Registries>,
    indexes: Indexes,
    limit: usize,
    cache: Cache<PackageKey, Result<Package, SourceError>>,
    under_way: WeakMap<PackageKey, Mutex<()>>,
    hosts: WeakMap<String, Semaphore>,
}

impl Packages {
    pub fn new(registries: Arc<Registries>, scratch: &Path, limit: usize) -> Self {
        Self {
            indexes: Indexes::new(registries.clone(), scratch, limit),
            registries,
            limit,
            cache: Cache::new(CACHED_BYTES),
            under_way: WeakMap::default(),
            hosts: WeakMap::default(),
        }
    }

    pub async fn fetch(
        &self,
        origin: Origin,
        access: PackageAccess,
        not_before: Instant,
    ) -> Result<FetchedSource, SourceError> {
        let key = (origin.clone(), access.identity.clone());
        let lock = self.under_way.get_or_insert_with(key.clone(), Mutex::default);
        let _downloading = lock.lock().await;
        let is_exact = |package: &Package| matches!(&origin, Origin::Chart { revision, .. } | Origin::Artifact { revision, .. } if *revision == package.revision);
        let cached = self.cache.get(&key).filter(|(at, outcome)| {
            *at >= not_before || (at.elapsed() < KEPT && outcome.as_ref().is_ok_and(is_exact))
        });
        let outcome = match cached {
            Some((_, outcome)) => outcome,
            None => {
                let host = access
                    .address
                    .rsplit("://")
                    .next()
                    .and_then(|rest| rest.split('/').next())
                    .unwrap_or_default();
                let host =
                    self.hosts.get_or_insert_with(host.into(), || Semaphore::new(DOWNLOADS_FROM_A_HOST));
                let _permit = host.acquire().await;
                let started = Instant::now();
                let outcome = self.download(&origin, &access, not_before).await;
                self.cache.put(
                    key,
                    started,
                    outcome.clone(),
                    outcome.as_ref().map_or(0, |package| package.bytes.len()),
                );
                outcome
            }
        };
        let Package { revision, bytes, is_chart } = outcome?;
        let limit = self.limit;
        Ok(FetchedSource::package(revision, bytes, move |packed| archive::unpack(packed, is_chart, limit)))
    }

    async fn download(
        &self,
        origin: &Origin,
        access: &PackageAccess,
        not_before: Instant,
    ) -> Result<Package, SourceError> {
        match origin {
            Origin::Chart { name, revision, .. } if access.is_oci => {
                let (tag, package) =
                    self.pull(&format!("{}/{name}", access.address), revision, access).await?;
                Ok(Package { revision: tag.replace('_', "+"), is_chart: true, ..package })
            }
            Origin::Chart { name, revision, .. } => {
                self.listed_chart(name, revision, access, not_before).await
            }
            Origin::Artifact { revision, .. } => Ok(self.pull(&access.address, revision, access).await?.1),
            Origin::File(url) | Origin::Git { url, .. } => {
                let url = Url::parse(url)
                    .map_err(|error| Unrenderable(format!("a file's URL cannot be read: {error}")))?;
                Ok(Package {
                    revision: String::new(),
                    bytes: self.get(&url, access).await?.into(),
                    is_chart: false,
                })
            }
        }
    }

    async fn listed_chart(
        &self,
        name: &str,
        revision: &str,
        access: &PackageAccess,
        not_before: Instant,
    ) -> Result<Package, SourceError> {
        let unreadable =
            |error: url::ParseError| Unrenderable(format!("the URL of chart {name} cannot be read: {error}"));
        let base = Url::parse(&format!("{}/", access.address)).map_err(unreadable)?;
        let index =
            self.indexes.get(base.join("index.yaml").map_err(unreadable)?, access, not_before).await?;
        let listed = index.versions(name);
        let version = Range::resolve(revision, listed.iter().map(|chart| chart.version.as_str()));
        let chart = listed.iter().find(|chart| Some(chart.version.as_str()) == version).ok_or_else(|| {
            Unrenderable(format!("the repository has no version {revision} of chart {name}"))
        })?;
        let bytes = self.get(&base.join(&chart.url).map_err(unreadable)?, access).await?.into();
        Ok(Package { revision: chart.version.clone(), bytes, is_chart: true })
    }

    /// Pulls from an OCI registry. Returns the tag or digest that `revision` stands for, and the package.
    async fn pull(
        &self,
        address: &str,
        revision: &str,
        access: &PackageAccess,
    ) -> Result<(String, Package), SourceError> {
        let repository: Repository = address
            .parse()
            .map_err(|_| Unrenderable("the source's OCI repository has no valid name".into()))?;
        let client = self.registries.package_client(&repository, access).map_err(from_registry)?;
        let missing = || Unrenderable(format!("{repository} has no package {revision}"));
        let exact = revision.replace('+', "_");
        let mut found = None;
        if exact.parse::<Tag>().is_ok() || exact.parse::<Digest>().is_ok() {
            found = client
                .archive(&exact, self.limit)
                .await
                .map_err(from_registry)?
                .map(|archive| (exact, archive));
        }
        if found.is_none() {
            let tags = client.tags().await.map_err(from_registry)?;
            let tag = Range::resolve(revision, tags.iter().map(Tag::as_str)).ok_or_else(missing)?;
            found = client
                .archive(tag, self.limit)
                .await
                .map_err(from_registry)?
                .map(|archive| (tag.into(), archive));
        }
        let (tag, (digest, media_type, bytes)) = found.ok_or_else(missing)?;
        Ok((
            tag,
            Package {
                revision: digest.to_string(),
                bytes: bytes.into(),
                is_chart: media_type.contains("helm.chart"),
            },
        ))
    }

    async fn get(&self, url: &Url, access: &PackageAccess) -> Result<Vec<u8>, SourceError> {
        self.registries.download(url, access, self.limit).await.map_err(from_registry)
    }
}
