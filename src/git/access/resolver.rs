//! Finds the Secret for a repository, checks that it may be used there, and makes a [`RepoLogin`] of it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::argocd::{self, Purpose};
use super::login::{self, LoginSource, RepoLogin};
use super::objects::{ObjectPath, ObjectReader};
use super::scope::LoginScope;
use super::secret_data::SecretData;
use crate::argocd::repo_url::Scheme;
use crate::argocd::settings::ArgoCdSettings;
use crate::argocd::{Project, RepoUrl};
use crate::git::error::GitError;
use crate::image::Digest;
use crate::json::list;
use crate::net::cluster::KubeReadError;
use crate::plan::git::{Access, Remote};
use crate::plan::scan::SecretRef;
use crate::runtime::WeakMap;

/// Finds the login for a git, Helm or OCI repository, or for a forge's API.
pub struct RepoCredentials {
    objects: ObjectReader,
    pub(super) argocd_namespace: String,
    timeout: Duration,
    /// By a digest of all that each is made from, so that a login which has not changed keeps its connections
    /// and its token.
    logins: WeakMap<Digest, RepoLogin>,
}

impl RepoCredentials {
    pub fn new(kube: kube::Client, argocd_namespace: &str, timeout: Duration) -> Self {
        Self {
            objects: ObjectReader::new(kube, timeout),
            argocd_namespace: argocd_namespace.into(),
            timeout,
            logins: WeakMap::default(),
        }
    }

    /// The login for fetching from and pushing to a policy's repository.
    pub async fn resolve(&self, remote: &Remote) -> Result<Arc<RepoLogin>, GitError> {
        let (source, fields) = self.find_secret(remote).await?;
        let holder = source.to_string();
        if let Access::Secret(_) = remote.access {
            LoginScope::of(&holder, &fields)?.check(&holder, &remote.url)?;
        }
        self.login(source, fields, &remote.url).await
    }

    /// The login for a forge's API. The Secret's `url` must name either that API, or the repository on the
    /// same forge.
    pub async fn resolve_for_api(&self, remote: &Remote, api: &RepoUrl) -> Result<Arc<RepoLogin>, GitError> {
        let (source, fields) = self.find_secret(remote).await?;
        let holder = source.to_string();
        if !fields.is_empty() {
            let secret_api = fields.get("githubAppEnterpriseBaseUrl").and_then(|url| url.parse().ok());
            let is_policy_secret = matches!(remote.access, Access::Secret(_));
            LoginScope::of(&holder, &fields)?.check_api(
                &holder,
                &remote.url,
                api,
                secret_api,
                is_policy_secret,
            )?;
        }
        self.login(source, fields, api).await
    }

    pub async fn secret(&self, SecretRef { namespace, name }: &SecretRef) -> Result<SecretData, GitError> {
        let holder = format!("Secret {name}");
        match &*self.read(&holder, ObjectPath::secret(namespace, name)).await? {
            Value::Null => Err(GitError::NoLogin {
                holder,
                problem: format!("does not exist in namespace {namespace}; create it, or correct its name"),
            }),
            secret => Ok(SecretData::of_secret(secret)),
        }
    }

    async fn find_secret(&self, remote: &Remote) -> Result<(LoginSource, SecretData), GitError> {
        let (project, tenant) = match &remote.access {
            Access::Secret(secret) => {
                return Ok((LoginSource::PolicySecret(secret.name.clone()), self.secret(secret).await?));
            }
            Access::ArgoCd { project, tenant } => (project, tenant),
        };
        let secrets = self.repository_secrets().await?;
        let wanted = remote.url.normalized();
        if tenant.is_some() {
            argocd::check_project(
                project,
                &*self.project(project).await?,
                &secrets,
                tenant.as_deref(),
                &wanted,
                &remote.url,
            )?;
        }
        Ok(argocd::credentials(&secrets, project, &wanted, Purpose::Push))
    }

    pub(super) async fn repository_secrets(&self) -> Result<Arc<Value>, GitError> {
        self.read("Argo CD's repository Secrets", ObjectPath::repository_secrets(&self.argocd_namespace))
            .await
    }

    /// With the `sourceRepos` that it inherits from global projects.
    pub(super) async fn project(&self, name: &str) -> Result<Arc<Value>, GitError> {
        let read = async |name: &str| {
            self.read(&format!("AppProject {name}"), ObjectPath::project(&self.argocd_namespace, name)).await
        };
        let mut project = read(name).await?;
        let settings = ArgoCdSettings::of_config_map(&self.argocd_settings().await?);
        let labels = Project::from_json(&project).labels;
        let globals: Vec<&str> =
            settings.global_projects(name, &labels).filter(|_| !project.is_null()).collect();
        for global in globals {
            let global = read(global).await?;
            let sources = [&project, &global].map(|project| list(project, "/spec/sourceRepos")).concat();
            json_patch::merge(Arc::make_mut(&mut project), &json!({ "spec": { "sourceRepos": sources } }));
        }
        Ok(project)
    }

    /// Makes the login, or reuses an equal one. It also trusts the host keys and authorities in Argo CD's
    /// ConfigMaps.
    pub(super) async fn login(
        &self,
        source: LoginSource,
        mut fields: SecretData,
        url: &RepoUrl,
    ) -> Result<Arc<RepoLogin>, GitError> {
        let (name, key, field) = match url.scheme {
            Scheme::Ssh => ("argocd-ssh-known-hosts-cm", "ssh_known_hosts", login::ARGOCD_HOSTS),
            Scheme::Http | Scheme::Https => {
                ("argocd-tls-certs-cm", url.host.as_str(), login::ARGOCD_AUTHORITIES)
            }
        };
        // Without the right to read them, the system's authorities and the Secret's own keys remain.
        let trusted =
            self.read(name, ObjectPath::config_map(&self.argocd_namespace, name)).await.unwrap_or_default();
        fields.set(
            field,
            trusted.pointer("/data").and_then(|data| data.get(key)?.as_str()).unwrap_or_default(),
        );
        if url.scheme != Scheme::Ssh
            && (url.password.is_some() || !url.user.is_empty())
            && !fields.has_login()
        {
            fields.set("username", &url.user);
            fields.set("password", url.password.as_deref().unwrap_or_default());
        }

        let holder = source.to_string();
        let is_ssh = url.scheme == Scheme::Ssh;
        let key = fields.digest(&format!("{holder} {is_ssh}"));
        if let Some(login) = self.logins.get(&key) {
            return Ok(login);
        }
        // Unlocking a key, and loading the system's authorities, both take a while.
        let timeout = self.timeout;
        let made =
            tokio::task::spawn_blocking(move || RepoLogin::new(source, &fields, is_ssh, timeout)).await;
        let login =
            made.unwrap_or_else(|error| Err(GitError::NoLogin { holder, problem: error.to_string() }))?;
        Ok(self.logins.get_or_insert_with(key, || login))
    }

    pub(super) async fn read(&self, holder: &str, object: ObjectPath) -> Result<Arc<Value>, GitError> {
        self.objects.get(object).await.map_err(|failure| match failure {
            KubeReadError::Forbidden => GitError::NoLogin {
                holder: holder.into(),
                problem: "may not be read by landfall; check the chart's rbac values, or set writeBack.git.secretRef to a Secret that it may read".into(),
            },
            KubeReadError::Unanswered => GitError::unreachable("the API server", format!("it did not answer for {holder}")),
        })
    }
}
