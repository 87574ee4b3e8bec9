//! Which login reaches a repository. A login goes only where its Secret's `url` points.

mod argocd;
mod cluster;
mod fields;
mod github_app;
mod login;
mod reading;
mod scope;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use fields::Fields;
pub use login::{Login, Token, ssh_key};
pub use reading::Reader;

use super::error::GitError;
use crate::argocd::RepoUrl;
use crate::argocd::repo_url::Scheme;
use crate::image::Digest;
use crate::plan::git::{Access, Remote};
use crate::plan::scan::SecretRef;
use crate::runtime::WeakMap;
use argocd::Purpose;
use cluster::{Cluster, Object};
use scope::Scope;

pub struct Logins {
    cluster: Cluster,
    argocd_namespace: String,
    timeout: Duration,
    /// By all that they are made of, so that a login which has not changed keeps its connections and its token.
    logins: WeakMap<Digest, Login>,
}

impl Logins {
    pub fn new(kube: kube::Client, argocd_namespace: &str, timeout: Duration) -> Self {
        Self {
            cluster: Cluster::new(kube, timeout),
            argocd_namespace: argocd_namespace.into(),
            timeout,
            logins: WeakMap::default(),
        }
    }

    /// For fetching and pushing.
    pub async fn resolve(&self, remote: &Remote) -> Result<Arc<Login>, GitError> {
        let (holder, fields) = self.fields(remote).await?;
        if let Access::Secret(_) = remote.access {
            Scope::of(&holder, &fields)?.check(&holder, &remote.url)?;
        }
        self.login(holder, fields, &remote.url).await
    }

    /// For a forge's API. The Secret names either that, or the repository on the same forge.
    pub async fn resolve_for_api(&self, remote: &Remote, api: &RepoUrl) -> Result<Arc<Login>, GitError> {
        let (holder, fields) = self.fields(remote).await?;
        if !fields.is_empty() {
            let own_api = fields.get("githubAppEnterpriseBaseUrl").and_then(|url| url.parse().ok());
            let is_own = matches!(remote.access, Access::Secret(_));
            Scope::of(&holder, &fields)?.check_api(&holder, &remote.url, api, own_api, is_own)?;
        }
        self.login(holder, fields, api).await
    }

    pub async fn secret(&self, SecretRef { namespace, name }: &SecretRef) -> Result<Fields, GitError> {
        let holder = format!("Secret {name}");
        match &*self.read(&holder, Object::secret(namespace, name)).await? {
            Value::Null => Err(GitError::NoLogin {
                holder,
                problem: format!("does not exist in namespace {namespace}; create it, or correct its name"),
            }),
            secret => Ok(Fields::of_secret(secret)),
        }
    }

    async fn fields(&self, remote: &Remote) -> Result<(String, Fields), GitError> {
        let (project, tenant) = match &remote.access {
            Access::Secret(secret) => {
                return Ok((format!("Secret {}", secret.name), self.secret(secret).await?));
            }
            Access::ArgoCd { project, tenant } => (project, tenant),
        };
        let (secrets, wanted) = (self.repository_secrets().await?, remote.url.normalized());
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

    async fn repository_secrets(&self) -> Result<Arc<Value>, GitError> {
        self.read("Argo CD's repository Secrets", Object::repository_secrets(&self.argocd_namespace)).await
    }

    async fn project(&self, name: &str) -> Result<Arc<Value>, GitError> {
        self.read(&format!("AppProject {name}"), Object::project(&self.argocd_namespace, name)).await
    }

    /// Adds what Argo CD trusts to what the Secret says.
    async fn login(&self, holder: String, mut fields: Fields, url: &RepoUrl) -> Result<Arc<Login>, GitError> {
        let (name, key, field) = match url.scheme {
            Scheme::Ssh => ("argocd-ssh-known-hosts-cm", "ssh_known_hosts", login::ARGOCD_HOSTS),
            Scheme::Http | Scheme::Https => {
                ("argocd-tls-certs-cm", url.host.as_str(), login::ARGOCD_AUTHORITIES)
            }
        };
        // Without the right to read them, the system's authorities and the Secret's own keys remain.
        let trusted =
            self.read(name, Object::config_map(&self.argocd_namespace, name)).await.unwrap_or_default();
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

        let key = fields.digest(&format!("{holder} {}", url.scheme == Scheme::Ssh));
        if let Some(login) = self.logins.get(&key) {
            return Ok(login);
        }
        // Unlocking a key, and loading the system's authorities, both take a while.
        let (is_ssh, timeout, name) = (url.scheme == Scheme::Ssh, self.timeout, holder.clone());
        let made = tokio::task::spawn_blocking(move || Login::new(holder, &fields, is_ssh, timeout)).await;
        let login =
            made.unwrap_or_else(|error| Err(GitError::NoLogin { holder: name, problem: error.to_string() }))?;
        Ok(self.logins.get_or_insert_with(key, || login))
    }

    async fn read(&self, holder: &str, object: Object) -> Result<Arc<Value>, GitError> {
        self.cluster.get(object).await.map_err(|failure| match failure {
            cluster::Failure::Forbidden => GitError::NoLogin {
                holder: holder.into(),
                problem: "may not be read by landfall; check the chart's rbac values, or set writeBack.git.secretRef to a Secret that it may read".into(),
            },
            cluster::Failure::Unanswered => GitError::unreachable("the API server", format!("it did not answer for {holder}")),
        })
    }
}
