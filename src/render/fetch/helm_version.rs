//! Which Helm a render is made with: the one that Argo CD has.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::outage;
use crate::argocd::recipe::{HelmProgram, SourceError};
use crate::argocd::settings;
use crate::config::HelmVersion;
use crate::git::RepoCredentials;

/// How long Argo CD's version is trusted before it is read again.
const KEPT: Duration = Duration::from_secs(60);

pub struct HelmChoice {
    configured: Option<HelmVersion>,
    last: Mutex<Option<(Instant, HelmProgram)>>,
}

impl HelmChoice {
    pub fn new(configured: Option<HelmVersion>) -> Self {
        Self { configured, last: Mutex::default() }
    }

    /// If the API server does not answer, the last choice stands.
    pub async fn get(&self, credentials: &RepoCredentials) -> Result<HelmProgram, SourceError> {
        let mut last = self.last.lock().await;
        if let Some((_, known)) = last.filter(|(at, _)| at.elapsed() <= KEPT) {
            return Ok(known);
        }
        let is_three = match self.configured {
            Some(version) => version == HelmVersion::Three,
            None => match credentials.repo_servers().await {
                Ok(deployments) => settings::has_helm_3(&deployments),
                Err(error) => return last.map(|(_, known)| known).ok_or_else(|| outage::from_git(error)),
            },
        };
        // A person's own machine has only `helm`, of whichever version.
        let is_installed = || which::which(HelmProgram::Helm3.name()).is_ok();
        let program = if is_three && is_installed() { HelmProgram::Helm3 } else { HelmProgram::Helm };
        Ok(last.insert((Instant::now(), program)).1)
    }
}
