//! The main job, from a push to running Pods.

use std::sync::Arc;

use anyhow::Result;
use landfall_e2e::{Lab, Scenario};

pub const POLICY: &str = "images: [{alias: api, repository: '${IMAGES}/api', select: {range: 1.x}, target: {helm: {tag: api.image.tag}}}]";

/// The Application `shop` runs `api:1.0.0` from a Helm chart, and has a policy.
pub async fn shop(lab: &Arc<Lab>) -> Result<Scenario> {
    let shop = Scenario::new(lab, "shop").await?;
    shop.push("api", "1.0.0").await?;
    shop.deploy("source: {path: chart}").await?;
    shop.policy(POLICY).await?;
    shop.until("{reason: Running}").await?;
    Ok(shop)
}

pub async fn run(lab: &Arc<Lab>) -> Result<()> {
    let shop = shop(lab).await?;
    println!("\n# The Application shop runs api:1.0.0, and its policy follows 1.x.");
    show(lab, &["get", "iup"]).await?;

    shop.policy(&POLICY.replace("api.image.tag", "image.tag")).await?;
    shop.push("api", "1.1.0").await?;
    shop.until("{reason: NoEffect}").await?;
    println!(
        "\n# The policy names a key that the chart does not read, and api:1.1.0 is pushed. Nothing is written."
    );
    print!("$ landfall explain shop\n{}", shop.landfall(&["explain", "shop"]).await?.1);

    shop.patch_application("{spec: {syncPolicy: null}}").await?;
    shop.policy(POLICY).await?;
    shop.until("{reason: AwaitingManualSync}").await?;
    println!(
        "\n# The key is corrected, but auto-sync has been turned off. It is written, and that is not done."
    );
    show(lab, &["get", "iup", "--output=wide"]).await?;

    shop.sync().await?;
    shop.until("{reason: Running, images: [{live: [1.1.0]}]}").await?;
    println!("\n# Someone syncs. Only now that Pods run it is the update applied.");
    show(lab, &["get", "iup", "--output=wide"]).await?;
    show(
        lab,
        &[
            "get",
            "pods",
            "--namespace=shop",
            "--output=custom-columns=POD:metadata.name,IMAGE:spec.containers[0].image",
        ],
    )
    .await?;

    promote(lab, &shop).await?;

    let root = Scenario::new(lab, "root").await?;
    let child = root.application_manifest("web", "source: {path: kustomize}")?;
    root.commit(&[("apps/web.yaml", &child.to_string())]).await?;
    root.create_application("source: {path: apps}").await?;
    root.until_deployed().await?;
    root.policy(&shop.expand(POLICY)).await?;
    root.until("{reason: ParentApplication}").await?;
    println!("\n# A policy names root, an app of apps, by mistake. It is refused.");
    show(lab, &["get", "iup", "root", "--output=wide"]).await
}

async fn promote(lab: &Arc<Lab>, shop: &Scenario) -> Result<()> {
    let prod = shop.child("prod").await?;
    let source =
        "source: {repoURL: '${GIT}', path: chart, helm: {parameters: [{name: api.image.tag, value: 1.1.0}]}}";
    prod.create_application(&shop.expand(source)).await?;
    prod.until_deployed().await?;
    let follows = format!("{{promotion: {{from: [{{name: shop}}], soak: 10s}}, approval: Manual, {POLICY}}}");
    prod.policy(&shop.expand(&follows)).await?;
    shop.patch_application("{spec: {syncPolicy: {automated: {}}}}").await?;
    shop.push("api", "1.2.0").await?;
    shop.until("{reason: Running, images: [{live: [1.2.0]}]}").await?;
    prod.until("reason: AwaitingUpstream").await?;
    println!("\n# shop-prod takes what has been healthy in shop for 10 s. api:1.2.0 has just landed there.");
    show(lab, &["get", "iup", "shop-prod", "--output=wide"]).await?;

    prod.until("reason: AwaitingApproval").await?;
    println!("\n# It has soaked, and waits for a person.");
    print!("$ landfall approve shop-prod\n{}", prod.landfall(&["approve", "shop-prod"]).await?.1);
    prod.until("{reason: Running, images: [{live: [1.2.0]}]}").await?;
    print!("$ landfall explain shop-prod\n{}", prod.landfall(&["explain", "shop-prod"]).await?.1);
    Ok(())
}

async fn show(lab: &Lab, arguments: &[&str]) -> Result<()> {
    print!("$ kubectl {}\n{}", arguments.join(" "), lab.cluster.kubectl(arguments).await?);
    Ok(())
}
