//! Faults of the cluster itself, with updates in flight.

use anyhow::{Result, ensure};
use landfall_e2e::git_proxy::{Fault, PUSH_LISTING};
use landfall_e2e::{Operator, Scenario, argocd_crds, eventually, project};

use crate::pair::Pair;
use crate::{API, HELM, assert_says, settled};

crate::tests![alone = true; api_server_restart, missing_crd];

/// The lab's operator sees the API server go. The pair's sleeps through that, so that its watches expire.
async fn api_server_restart(s: Scenario) -> Result<()> {
    let (lab, awake) = (s.lab.clone(), Scenario::new(&s.lab, &format!("{}-awake", s.name)).await?);
    let ((pair, [pod]), ()) = tokio::try_join!(Pair::start(s, "{}"), settled(&awake, HELM, API))?;
    let gone = pair.patched.sibling("gone");
    gone.policy(API).await?;
    gone.until("reason: ApplicationNotFound").await?;
    pair.git.set(Fault::Before(PUSH_LISTING));
    pair.in_git.push("api", "1.1.0").await?;
    pair.git.until_held().await?;

    pod.signal("STOP").await?;
    let outage = async {
        awake.push("api", "1.1.0").await?;
        pair.patched.push("api", "1.1.0").await?;
        lab.operator
            .until_metric(r#"landfall_reconcile_seconds_count{outcome="failed"}"#, |count| count > 0.0)
            .await
    };
    lab.cluster.restart_api_server(outage).await?;
    gone.policies().delete(&gone.name, &Default::default()).await?;
    let lists = || {
        let requests = lab.cluster.audit(&format!("system:serviceaccount:{}:", pair.patched.name));
        requests
            .iter()
            .filter(|entry| {
                entry["verb"] == "list" && entry["objectRef"]["resource"] == "imageupdatepolicies"
            })
            .count()
    };
    let before = lists();
    pod.signal("CONT").await?;
    pair.git.set(Fault::None);

    awake.until("{reason: Running, history: [{to: 1.1.0}]}").await?;
    assert_eq!(awake.patches().len(), 1);
    pair.until_landed("1.1.0").await?;
    pod.until_metric("landfall_images{", |images| images == 2.0).await?;
    ensure!(lists() > before, "the watch has not expired");
    pair.landed_once(&["1.1.0"]).await
}

async fn missing_crd(s: Scenario) -> Result<()> {
    // Most clusters lack this one, and nothing may wait for it or complain.
    const UPDATERS: &str = "imageupdaters.argocd-image-updater.argoproj.io";
    let lab = s.lab.clone();
    let (pair, [pod]) = Pair::install(s, "{}").await?;
    pair.push("1.1.0").await?;
    lab.cluster.kubectl(&["delete", "crd", "applications.argoproj.io", UPDATERS]).await?;
    let without = async {
        pair.policies("1s").await?;
        pod.spawn().await?;
        let tried = || async {
            let requests = lab.cluster.audit(&format!("system:serviceaccount:{}:", pair.patched.name));
            ensure!(
                requests
                    .iter()
                    .filter(|entry| entry["requestURI"].to_string().contains("/applications?"))
                    .count()
                    >= 3
            );
            Ok(())
        };
        eventually("three tries", tried).await?;
        Operator::probe(&format!("{}/readyz", pod.probes), 503).await
    };
    let (outcome, writes) = (without.await, pair.writes());
    lab.cluster.install_crds(&argocd_crds()).await.and(outcome)?;
    assert_eq!(writes.len(), 0);
    assert_says(&pod.log(), &["cannot list the kind Application", "its CRD is installed"]);

    let pair = pair.deploy().await?;
    pod.until_ready().await?;
    assert!(!pod.log().contains("ImageUpdater"));
    lab.cluster.install_crds(&project("e2e/fixtures/crds")).await?;
    pair.landed_once(&["1.1.0"]).await
}
