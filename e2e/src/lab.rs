//! The programs that all tests share.

use anyhow::Result;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use crate::{Certificates, Cluster, Failing, Gitea, Operator, Programs, Release, argocd, release};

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
    pub(crate) stand_ins: JoinSet<()>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// landfall renders only when it must, so that renders can be counted.
    Tests,
    Bench,
}

impl Lab {
    /// With Argo CD's CRDs, and nothing that acts on them.
    pub async fn without_argocd(programs: Programs, purpose: Purpose) -> Result<Self> {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        let certificates = Certificates::new(&programs).await?;
        let (cluster, gitea) = tokio::try_join!(
            Cluster::start(&programs, purpose),
            Gitea::start(&programs, &certificates, false)
        )?;
        argocd::install(&programs, &cluster, &gitea).await?;
        let distribution_port = programs.free_port();
        let mut values = release::values(&programs, &gitea, &certificates, distribution_port);
        if purpose == Purpose::Bench {
            json_patch::merge(&mut values, &serde_json::json!({ "config": { "warmUpAfter": null } }));
        }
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

    /// A second Gitea, which speaks only TLS, and SSH with a NIST curve. It starts when it is first asked for.
    pub async fn tls_gitea(&self) -> Result<&Gitea> {
        self.tls_gitea.get_or_try_init(|| Gitea::start(&self.programs, &self.certificates, true)).await
    }
}
