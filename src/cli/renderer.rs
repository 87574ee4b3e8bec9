//! Rendering on a person's own machine, with their rights in the cluster and their `helm` and `kustomize`.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::time::Instant;

use super::cluster::Cluster;
use crate::argocd::Application;
use crate::argocd::recipe::RenderSpec;
use crate::config::Config;
use crate::git::{RepoCredentials, Scratch};
use crate::plan::proof::RenderInput;
use crate::registry::{CredentialContext, Registries};
use crate::render::{RenderPool, RenderSession};

#[derive(clap::Args)]
pub struct RenderFlags {
    /// The namespace of Argo CD's repository Secrets [default: that of the Argo CD which reconciles it].
    #[arg(long, env = "LANDFALL_ARGOCD_NAMESPACE", value_name = "NAMESPACE")]
    argocd_namespace: Option<String>,

    /// The operator's configuration file, for limits and for how to reach a registry with charts.
    #[arg(long, env = "LANDFALL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

impl RenderFlags {
    pub fn argocd_namespace(&self, app: &Application) -> String {
        self.argocd_namespace.as_ref().or(app.controller_namespace.as_ref()).unwrap_or(&app.namespace).clone()
    }
}

pub struct Renderer {
    pool: RenderPool,
    pub input: RenderInput,
    pub registries: Arc<Registries>,
    _scratch: Scratch,
}

impl Renderer {
    pub fn new(flags: RenderFlags, cluster: &Cluster, app: &Application) -> anyhow::Result<Self> {
        let config = flags.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
        let namespace = flags.argocd_namespace(app);
        let kube = &cluster.kube;
        let limits = config.limits;
        let scratch = Scratch::new(None);
        let credentials = Arc::new(RepoCredentials::new(kube.clone(), &namespace, limits.request_timeout));
        let input = RenderInput { blueprint: RenderSpec::of(app, &namespace), secret: None, retry: None };
        let context =
            CredentialContext { kube: Some(kube.clone()), namespace, ..super::docker::own_logins() };
        let registries = Arc::new(Registries::new(config, context)?);
        Ok(Self {
            pool: RenderPool::new(kube.clone(), credentials, registries.clone(), scratch.path(), limits),
            registries,
            input,
            _scratch: scratch,
        })
    }

    /// Runs `work` in a new session, unless Ctrl-C comes first. Either way no `helm` or `kustomize` process
    /// and no file is left behind.
    pub async fn session<T>(
        &self,
        work: impl AsyncFnOnce(&mut RenderSession<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        tokio::select! {
            outcome = async { work(&mut RenderSession::new(&self.pool, &self.input, Instant::now()).await).await } => outcome,
            _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
        }
    }
}
