//! Fetches what a recipe needs, with the login that Argo CD would use.

mod archive;
mod capabilities;
mod chart_index;
mod helm_version;
mod indexes;
mod outage;
mod packages;

use std::path::Path;
use std::sync::Arc;

use tokio::time::Instant;

use super::error::RenderError;
use crate::api::{Finding, Reason};
use crate::argocd::RepoUrl;
use crate::argocd::ignore_rules::IgnoredKinds;
use crate::argocd::recipe::{FetchedSource, Installation, Origin, SourceError};
use crate::config::Limits;
use crate::git::{Mirrors, RepoCredentials, RequestingApp, Snapshots};
use crate::image::{ChartReader, Repository};
use crate::json::text;
use crate::plan::git::{Access, Remote};
use crate::plan::proof::RenderInput;
use crate::registry::{Registries, RegistryError, VersionSource};
use capabilities::CapabilitiesCache;
use helm_version::HelmChoice;
use packages::Packages;

pub struct SourceFetcher {
    credentials: Arc<RepoCredentials>,
    snapshots: Snapshots,
    packages: Packages,
    capabilities: CapabilitiesCache,
    helm: HelmChoice,
}

impl SourceFetcher {
    pub fn new(
        kube: kube::Client,
        credentials: Arc<RepoCredentials>,
        registries: Arc<Registries>,
        mirrors: Arc<Mirrors>,
        scratch: &Path,
        limits: Limits,
    ) -> Self {
        Self {
            capabilities: CapabilitiesCache::new(kube, limits.request_timeout),
            helm: HelmChoice::new(registries.config().helm_version),
            snapshots: Snapshots::new(mirrors),
            packages: Packages::new(registries, scratch, limits.render_bytes),
            credentials,
        }
    }

    pub async fn installation(&self) -> Arc<Installation> {
        let (helm, capabilities, settings) = tokio::join!(
            self.helm.get(&self.credentials),
            self.capabilities.get(),
            self.credentials.argocd_settings()
        );
        let settings = settings.map_err(outage::from_git);
        Arc::new(Installation {
            helm,
            capabilities,
            kustomize_options: settings
                .clone()
                .map(|settings| text(&settings, "/kustomize.buildOptions").into()),
            ignored_kinds: settings.map(|settings| IgnoredKinds::of_installation(&settings)),
        })
    }

    /// Fetches one origin. A branch or a version range is resolved as it was at `not_before`, or later.
    pub async fn fetch(
        &self,
        input: &RenderInput,
        origin: &Origin,
        not_before: Instant,
    ) -> Result<FetchedSource, SourceError> {
        let spec = &input.blueprint;
        let requester = RequestingApp {
            project: &spec.project,
            tenant: spec.tenant.as_deref(),
            is_own_source: spec.names(origin),
        };
        let origin = spec.pinned(origin);
        let access = match &origin {
            Origin::Git { url, revision } => {
                return self.snapshot(input, requester, url, revision, not_before).await;
            }
            Origin::Chart { repository: url, .. } | Origin::Artifact { url, .. } => {
                self.credentials.for_download(Some(requester), url).await
            }
            Origin::File(url) => self.credentials.for_download(None, url).await,
        };
        self.packages.fetch(origin, access.map_err(outage::from_git)?, not_before).await
    }

    /// What lists a chart's versions, with the login that Argo CD would use.
    pub async fn chart_versions(
        &self,
        chart: &Repository,
        not_before: Instant,
    ) -> Result<VersionSource, RegistryError> {
        let address = chart.chart().ok_or_else(|| RegistryError::NotFound(chart.canonical()))?;
        let requester = address.reader.as_ref().map(|ChartReader { project, tenant, is_own_source }| {
            RequestingApp { project, tenant: tenant.as_deref(), is_own_source: *is_own_source }
        });
        let access = self.credentials.for_download(requester, &address.url).await.map_err(|error| {
            let error = outage::from_git(error);
            let reason =
                if error.is_outage() { Reason::RegistryUnavailable } else { Reason::CredentialsInvalid };
            RegistryError::Chart(Finding::new(reason, RenderError::from(error).to_string()))
        })?;
        self.packages.versions(chart, address, &access, not_before).await
    }

    pub fn remove_idle(&self) {
        self.snapshots.remove_idle();
    }

    /// Reads a git repository with Argo CD's login or, if that fails, with the policy's own.
    async fn snapshot(
        &self,
        input: &RenderInput,
        requester: RequestingApp<'_>,
        url: &str,
        revision: &str,
        not_before: Instant,
    ) -> Result<FetchedSource, SourceError> {
        let url: RepoUrl =
            url.parse().map_err(|why| SourceError::Unrenderable(format!("the repository's URL {why}")))?;
        let read = async |login| self.snapshots.read(&url, login, revision, not_before).await;
        let as_argocd = async { read(self.credentials.for_fetch(requester, &url).await?).await }.await;
        let (first, secret) = match (as_argocd.map_err(outage::from_git), &input.secret) {
            (Err(error), Some(secret)) => (error, secret),
            (result, _) => return result,
        };
        let remote = Remote { url: url.clone(), access: Access::Secret(secret.clone()) };
        // If either way has met an outage, that is the error: it might have worked.
        match self.credentials.resolve(&remote).await.map_err(outage::from_git) {
            Ok(login) => read(login)
                .await
                .map_err(|error| if first.is_outage() { first } else { outage::from_git(error) }),
            Err(error) if error.is_outage() => Err(error),
            Err(_) => Err(first),
        }
    }
}
