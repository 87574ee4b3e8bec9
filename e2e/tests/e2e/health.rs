//! Argo CD's health check for a policy.

use anyhow::Result;
use landfall_e2e::{Programs, Scenario, project, real_argocd};
use serde_json::{Value, json};

use crate::{API, HELM, update};

crate::tests![health_of_a_policy, inside_its_own_application];

fn lua(value: &Value) -> String {
    match value.as_object() {
        Some(fields) => format!(
            "{{{}}}",
            fields.iter().map(|(key, value)| format!("[{key:?}]={},", lua(value))).collect::<String>()
        ),
        None => value.to_string(),
    }
}

/// By Argo CD itself if it is there, or else by Lua 5.1 with no library, as Argo CD runs it.
async fn health(s: &Scenario, policy: &Value) -> Result<String> {
    let programs = &s.lab.programs;
    let Some(argocd) = real_argocd()? else {
        let run = format!(
            "local result = setfenv(assert(loadfile({:?})), {{obj = {}}})(); print('STATUS: ' .. result.status .. '\\nMESSAGE: ' .. result.message)",
            project("charts/landfall/files/health.lua"),
            lua(policy)
        );
        return Programs::run(programs.command("lua").args(["-e", &run])).await;
    };
    let file = programs.write("health/policy.yaml", policy.to_string())?;
    let command = ["admin", "settings", "resource-overrides", "health", &file, "--load-cluster-settings"];
    Programs::run(programs.command(argocd).env("ARGOCD_BINARY_NAME", "argocd").args(command)).await
}

async fn health_of_a_policy(s: Scenario) -> Result<()> {
    for (deployed_by, more, expected) in [
        ("policies", "{}", "Degraded"),
        ("shop-policies", "{}", "Degraded"),
        ("other_shop", "{}", "Degraded"),
        ("policies", "status: {state: Blocked, reason: NoEffect}", "Degraded"),
        ("shop", "{}", "Healthy"),
        ("team_shop", "{}", "Healthy"),
        // Under tracking by label, nothing tells.
        ("policies", "metadata: {annotations: null}", "Healthy"),
        ("policies", "status: {state: Pending, reason: RollingOut}", "Healthy"),
        ("policies", "status: {state: Blocked, reason: ApplicationNotFound}", "Healthy"),
        ("policies", "spec: {writeBack: {git: {target: ApplicationManifest}}}", "Healthy"),
        ("policies", "metadata: {generation: 3}", "Healthy"),
        ("policies", "status: null", "Healthy"),
    ] {
        let id = format!("{deployed_by}:landfall.dev/ImageUpdatePolicy:team/shop");
        let mut policy = json!({
            "apiVersion": "landfall.dev/v1alpha1", "kind": "ImageUpdatePolicy",
            "metadata": { "name": "shop", "namespace": "team", "generation": 2, "annotations": { "argocd.argoproj.io/tracking-id": id } },
            "spec": { "applicationRef": { "name": "shop" } },
            "status": { "observedGeneration": 2, "state": "Stalled", "reason": "TimedOut", "message": "api: not landed" },
        });
        json_patch::merge(&mut policy, &s.yaml(more)?);
        let said = health(&s, &policy).await?;
        assert!(said.contains(&format!("STATUS: {expected}\n")), "{deployed_by} {more}: {said}");
        assert!(more != "{}" || said.contains("MESSAGE: Stalled (TimedOut): api: not landed"), "{said}");
    }
    Ok(())
}

/// The lab installs the health check. Only the real Argo CD runs it.
async fn inside_its_own_application(s: Scenario) -> Result<()> {
    let policy = format!(
        "{{apiVersion: landfall.dev/v1alpha1, kind: ImageUpdatePolicy, metadata: {{name: '${{NAME}}', namespace: argocd}},
          spec: {{applicationRef: {{name: '${{NAME}}'}}, interval: 1s, {API}}}}}"
    );
    s.push("api", "1.0.0").await?;
    s.commit(&[("chart/templates/policy.yaml", &serde_saphyr::to_string(&s.yaml(&policy)?)?)]).await?;
    s.create_application(HELM).await?;
    s.until_deployed().await?;
    update(&s, "1.1.0").await.map(drop)
}
