//! Charts from Helm repositories and OCI registries, OCI artifacts, and single files.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};
use tokio::time::Instant;
use url::Url;

use super::archive;
use super::chart_index::ListedVersion;
use super::indexes::Indexes;
use super::outage::from_registry;
use crate::argocd::recipe::SourceError::Unrenderable;
use crate::argocd::recipe::{FetchedSource, Origin, SourceError};
use crate::image::{ChartAddress, Digest, Range, Repository, Tag, Version};
use crate::plan::scan::TagDetail;
use crate::registry::{PackageAccess, Registries, RegistryError, VersionSource};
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
    digest: Option<Digest>,
    /// Whether it is not what its index says, which is likely to be mended soon.
    is_suspect: bool,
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
        let is_exact = |package: &Package| matches!(&origin, Origin::Chart { revision, .. } | Origin::Artifact { revision, .. } if *revision == package.revision && !package.is_suspect);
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
        let Package { revision, bytes, is_chart, digest, .. } = outcome?;
        let limit = self.limit;
        let mut fetched =
            FetchedSource::package(revision, bytes, move |packed| archive::unpack(packed, is_chart, limit));
        fetched.digest = digest;
        Ok(fetched)
    }

    /// What lists a chart's versions.
    pub async fn versions(
        &self,
        chart: &Repository,
        address: &ChartAddress,
        access: &PackageAccess,
        not_before: Instant,
    ) -> Result<VersionSource, RegistryError> {
        let missing = || RegistryError::NotFound(chart.canonical());
        if access.is_oci || address.is_artifact {
            let name = if address.is_artifact { String::new() } else { format!("/{}", address.name) };
            let repository: Repository =
                format!("{}{name}", access.address).parse().map_err(|_| missing())?;
            return Ok(VersionSource::Registry(self.registries.package_client(&repository, access)?.into()));
        }
        let url = Url::parse(&format!("{}/index.yaml", access.address)).map_err(|_| missing())?;
        let listed = self.indexes.get(url, access, not_before).await?.versions(&address.name);
        let entry = |listed: &ListedVersion| {
            let detail = TagDetail { digest: listed.identity(), created: listed.created };
            Some((Version::of_chart(&listed.version)?.tag()?.clone(), detail))
        };
        // Of two entries with one version, the first is downloaded.
        let versions = listed.iter().rev().filter_map(entry).collect();
        if listed.is_empty() { Err(missing()) } else { Ok(VersionSource::Index(chart.clone(), versions)) }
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
                    digest: None,
                    is_suspect: false,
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
        let index = self
            .indexes
            .get(base.join("index.yaml").map_err(unreadable)?, access, not_before)
            .await
            .map_err(from_registry)?;
        let listed = index.versions(name);
        let version = Range::resolve(revision, listed.iter().map(|chart| chart.version.as_str()));
        let chart = listed.iter().find(|chart| Some(chart.version.as_str()) == version).ok_or_else(|| {
            Unrenderable(format!("the repository has no version {revision} of chart {name}"))
        })?;
        let bytes = self.get(&base.join(&chart.url).map_err(unreadable)?, access).await?;
        let digest = chart.identity_with(&bytes);
        let is_suspect = digest != chart.identity();
        Ok(Package {
            revision: chart.version.clone(),
            bytes: bytes.into(),
            is_chart: true,
            digest: Some(digest),
            is_suspect,
        })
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
                digest: Some(digest),
                is_suspect: false,
            },
        ))
    }

    async fn get(&self, url: &Url, access: &PackageAccess) -> Result<Vec<u8>, SourceError> {
        self.registries.download(url, access, self.limit).await.map_err(from_registry)
    }
}
