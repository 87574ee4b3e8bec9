//! Starting the whole lab, with Argo CD or its stand-in.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::{Lab, Programs, Purpose, Scenario, argocd, stand_in};

impl Lab {
    pub async fn start(programs: Programs) -> Result<Arc<Self>> {
        let mut lab = Self::without_argocd(programs, Purpose::Tests).await?;
        argocd::start(&lab.programs, &lab.cluster, &mut lab.stand_ins)?;
        lab.stand_ins.spawn(stand_in::pods::run(lab.cluster.client.clone(), lab.failing.clone()));
        lab.stand_ins.spawn(stand_in::workloads::run(lab.cluster.clone(), lab.gitea.pusher.clone()));
        let lab = Arc::new(lab);
        until_argocd_works(&lab).await?;
        Ok(lab)
    }
}

/// Waits until the real Argo CD has deployed something, so that a fault in it fails once, with its log.
async fn until_argocd_works(lab: &Arc<Lab>) -> Result<()> {
    if argocd::real()?.is_none() {
        return Ok(());
    }
    let canary = Scenario::new(lab, "canary").await?;
    let logs = || {
        ["argocd-repo-server", "argocd-application-controller"]
            .map(|name| lab.programs.last_words(name))
            .join("\n")
    };
    canary.deploy("source: {path: run-service}").await.with_context(logs)?;
    canary.end(&[]).await
}
