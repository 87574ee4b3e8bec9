//! The logins with which Argo CD reads a source, for a render.

use std::sync::Arc;

use serde_json::Value;

use super::argocd::{self, Purpose};
use super::login::{LoginSource, RepoLogin};
use super::objects::ObjectPath;
use super::resolver::RepoCredentials;
use super::secret_data::SecretData;
use crate::argocd::{RepoUrl, settings};
use crate::git::error::GitError;
use crate::registry::PackageAccess;

/// The Application on whose behalf a repository is read.
#[derive(Clone, Copy)]
pub struct RequestingApp<'a> {
    pub project: &'a str,
    /// The Application's namespace, if it is not Argo CD's.
    pub tenant: Option<&'a str>,
    /// Whether the Application itself names the repository. One that only its files name, such as a chart's
    /// dependency, gets a login only if the project allows it.
    pub is_own_source: bool,
}

impl RepoCredentials {
    pub async fn for_fetch(&self, app: RequestingApp<'_>, url: &RepoUrl) -> Result<Arc<RepoLogin>, GitError> {
        let secrets = empty_if_forbidden(self.repository_secrets().await)?;
        let (source, fields) =
            self.permitted_secret(app, &secrets, &url.normalized(), url, Purpose::Fetch).await?;
        self.login(source, fields, url).await
    }

    /// The access to a Helm repository or an OCI registry. `repository` is its URL, or `@` and the name that
    /// Argo CD has for it. With no `app`, Argo CD's Secrets give no login.
    pub async fn for_download(
        &self,
        app: Option<RequestingApp<'_>>,
        repository: &str,
    ) -> Result<PackageAccess, GitError> {
        let secrets = empty_if_forbidden(self.repository_secrets().await)?;
        let unusable = |problem: &str| GitError::NoLogin {
            holder: "the chart's repository".into(),
            problem: problem.into(),
        };
        let written = match repository.strip_prefix('@') {
            Some(name) => argocd::url_named(&secrets, name)
                .ok_or_else(|| unusable("has a name that Argo CD does not know"))?,
            None => repository.into(),
        };
        let address = written.trim().trim_start_matches("oci://").trim_end_matches('/');
        let url =
            if address.contains("://") { address.parse() } else { format!("https://{address}").parse() };
        let url: RepoUrl = url.map_err(|_| unusable("has no URL that can be read"))?;
        let (source, fields) = match app {
            Some(app) => {
                self.permitted_secret(
                    app,
                    &secrets,
                    &argocd::package_address(address),
                    &url,
                    Purpose::Download,
                )
                .await?
            }
            None => Default::default(),
        };
        let holder = source.to_string();
        let is_on = |key: &str| fields.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let user = fields.get("username").map(Into::into).or(url.password.as_ref().map(|_| url.user.clone()));
        let password = fields.get("password").or(url.password.as_deref()).map(Into::into);
        Ok(PackageAccess {
            address: address.into(),
            is_oci: !address.contains("://") || is_on("enableOCI"),
            is_plain_http: is_on("insecureOCIForceHttp"),
            identity: fields.digest(&holder),
            password: password.map(|password| (user.unwrap_or_default(), password)),
            clients: self.login(source, fields, &url).await?.clients.clone(),
            holder,
        })
    }

    /// The data of `argocd-cm`. Without the right to read it, Argo CD's defaults stand.
    pub async fn argocd_settings(&self) -> Result<Value, GitError> {
        let map = self.read("argocd-cm", ObjectPath::config_map(&self.argocd_namespace, "argocd-cm")).await;
        Ok(empty_if_forbidden(map)?.get("data").cloned().unwrap_or_default())
    }

    /// The list of Argo CD's repo servers. It is empty without the right to read it.
    pub async fn repo_servers(&self) -> Result<Arc<Value>, GitError> {
        let deployments = ObjectPath::deployments(&self.argocd_namespace, settings::REPO_SERVER);
        empty_if_forbidden(self.read("Argo CD's repo server", deployments).await)
    }

    /// The Secret of Argo CD's that this Application may use for the URL.
    async fn permitted_secret(
        &self,
        app: RequestingApp<'_>,
        secrets: &Value,
        normalized_url: &str,
        url: &RepoUrl,
        purpose: Purpose,
    ) -> Result<(LoginSource, SecretData), GitError> {
        let RequestingApp { project, tenant, is_own_source } = app;
        if tenant.is_some() || !is_own_source {
            let rules = empty_if_forbidden(self.project(project).await)?;
            match argocd::check_project(project, &rules, secrets, tenant, normalized_url, url) {
                Err(refusal) if is_own_source => return Err(refusal),
                Err(_) => return Ok(Default::default()),
                Ok(()) => {}
            }
        }
        Ok(argocd::credentials(secrets, project, normalized_url, purpose))
    }
}

/// A render can do without an object that landfall may not read. An API server that does not answer stays an
/// error: a missing login would otherwise be taken for a fact about the source.
fn empty_if_forbidden(read: Result<Arc<Value>, GitError>) -> Result<Arc<Value>, GitError> {
    match read {
        Err(GitError::NoLogin { .. }) => Ok(Arc::default()),
        read => read,
    }
}
