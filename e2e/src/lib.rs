//! The lab: a Kubernetes control plane, Gitea, Argo CD and landfall, all on loopback.
//!
//! Everything is the real program, except what `stand_in` holds. These variables change it:
//!
//! - `ARGOCD`: the path of an `argocd` binary, to run in place of its stand-in.
//! - `ARGOCD_CRDS`: a folder with Argo CD's own CRDs, to install in place of minimal ones.
//! - `CHART`: the chart under test, such as a packaged one.
//! - `LAB_PATIENCE`: the seconds after which a wait fails.
//! - `LANDFALL`: the binary under test, by default the one that cargo built.
//! - `PEER`: the path of an `argocd-image-updater` binary, to run in place of its record.

mod argocd;
mod certificates;
mod cluster;
pub mod cosign;
mod distribution;
pub mod fleet;
mod gitea;
mod images;
mod operator;
pub mod peer;
mod pod;
mod process;
mod release;
mod repository;
mod scenario;
mod stand_in;
mod usage;
mod wait;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

pub use argocd::{crds as argocd_crds, isolate_real_argocd, real as real_argocd};
pub use certificates::{Certificates, Pair};
pub use cluster::Cluster;
pub use distribution::Distribution;
pub use gitea::{Gitea, PASSWORD, USER, ssh_key};
pub use images::{Image, Pusher, REGISTRY};
pub use operator::{Operator, plain_http};
pub use process::{Cleanup, Programs, lines_with};
pub use release::{Release, WEBHOOK_SECRET};
pub use repository::Repository;
pub use scenario::Scenario;
pub use stand_in::pods::Failing;
pub use stand_in::{collector, forges, git_proxy, oversized};
pub use usage::Usage;
pub use wait::eventually;

/// The namespace of Argo CD, the Applications and the policies.
pub const NAMESPACE: &str = "argocd";

pub struct Lab {
    pub cluster: Cluster,
    pub gitea: Gitea,
    pub operator: Operator,
    pub certificates: Certificates,
    pub failing: Failing,
    pub programs: Programs,
    /// Where landfall looks for `distribution.example.com`, over TLS and with a client certificate.
    pub distribution_port: u16,
    tls_gitea: OnceCell<Gitea>,
    stand_ins: JoinSet<()>,
}

impl Lab {
    pub async fn start(programs: Programs) -> Result<Arc<Self>> {
        let mut lab = Self::without_argocd(programs).await?;
        argocd::start(&lab.programs, &lab.cluster, &mut lab.stand_ins)?;
        lab.stand_ins.spawn(stand_in::pods::run(lab.cluster.client.clone(), lab.failing.clone()));
        let lab = Arc::new(lab);
        argocd::until_working(&lab).await?;
        Ok(lab)
    }

    /// With Argo CD's CRDs, and nothing that acts on them.
    pub async fn without_argocd(programs: Programs) -> Result<Self> {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        let certificates = Certificates::new(&programs).await?;
        let (cluster, gitea) =
            tokio::try_join!(Cluster::start(&programs), Gitea::start(&programs, &certificates, false))?;
        argocd::install(&programs, &cluster, &gitea).await?;
        let distribution_port = programs.free_port();
        let values = release::values(&programs, &gitea, &certificates, distribution_port);
        let [operator] = Release::install(&programs, &cluster, &certificates, "landfall", &values)
            .await?
            .pods(None)
            .await?;
        operator.start().await?;
        Ok(Self {
            cluster,
            gitea,
            operator,
            certificates,
            failing: Failing::default(),
            programs,
            distribution_port,
            tls_gitea: OnceCell::new(),
            stand_ins: JoinSet::new(),
        })
    }

    /// Another release in the namespace `name`, with `more` merged into the lab's values.
    pub async fn release(&self, name: &str, more: &serde_json::Value) -> Result<Release> {
        let mut values =
            release::values(&self.programs, &self.gitea, &self.certificates, self.distribution_port);
        values["crds"] = serde_json::json!({ "install": false });
        json_patch::merge(&mut values, more);
        Release::install(&self.programs, &self.cluster, &self.certificates, name, &values).await
    }

    /// A second Gitea, which speaks only TLS. It starts when it is first asked for.
    pub async fn tls_gitea(&self) -> Result<&Gitea> {
        self.tls_gitea.get_or_try_init(|| Gitea::start(&self.programs, &self.certificates, true)).await
    }
}

/// A path in the project's checkout.
pub fn project(path: &str) -> PathBuf {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.parent().unwrap_or(own).join(path)
}

/// The documents of a YAML stream, as JSON.
pub fn documents(yaml: &str) -> Result<Vec<serde_json::Value>> {
    let options = serde_saphyr::options! { budget: None, strict_booleans: true };
    let all: Vec<serde_json::Value> = serde_saphyr::from_multiple_with_options(yaml, options)?;
    Ok(all.into_iter().filter(|document| !document.is_null()).collect())
}
