//! `approval: Manual`, and the commands `approve` and `reject`.

use anyhow::{Result, ensure};
use landfall_e2e::{NAMESPACE, Programs, Scenario, eventually};
use serde_json::{Value, json};

use crate::pull_requests::{merge, requests};
use crate::{API, HELM, assert_says, by_git, settled, until_says};

crate::tests![digests_are_approved, an_approved_pull_request];

/// A ServiceAccount with no right: its user name, and its kubeconfig.
pub async fn approver(s: &Scenario) -> Result<(String, String)> {
    s.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: approver, namespace: '${NAME}'}}")
        .await?;
    let token = s.lab.cluster.token(&s.name, "approver").await?;
    let kubeconfig = s.lab.cluster.kubeconfig(&format!("{}-approver", s.name), &token)?;
    Ok((format!("system:serviceaccount:{}:approver", s.name), kubeconfig))
}

pub async fn run_as(s: &Scenario, kubeconfig: &str, arguments: &[&str]) -> Result<String> {
    Programs::run(s.lab.operator.as_user()?.env("KUBECONFIG", kubeconfig).args(arguments)).await
}

/// Fails unless the policy has so many.
pub async fn approvals(s: &Scenario, count: usize) -> Result<Vec<Value>> {
    let mut all = s.lab.cluster.list("landfall.dev/v1alpha1", "ImageUpdateApproval", NAMESPACE).await?;
    all.retain(|approval| approval["spec"]["policyRef"]["name"] == *s.name);
    ensure!(all.len() == count, "they are {all:?}");
    Ok(all)
}

async fn remove(s: &Scenario, approval: &Value) -> Result<()> {
    s.lab.cluster.kubectl(&["delete", "iua", approval["metadata"]["name"].as_str().unwrap()]).await.map(drop)
}

async fn until_awaiting(s: &Scenario, tag: &str, digest: &str) -> Result<Value> {
    s.until(&format!(
        "{{state: Held, reason: AwaitingApproval, images: [{{awaitingApproval: '{tag}@{digest}'}}]}}"
    ))
    .await
}

async fn digests_are_approved(s: Scenario) -> Result<()> {
    settled(&s, HELM, &format!("{{approval: Manual, {API}}}")).await?;
    let (code, _, errors) = s.landfall(&["approve", &s.name]).await?;
    assert_eq!(code, 1);
    assert_says(&errors, &["no version waits for approval; the policy is Applied"]);
    let first = s.push("api", "1.1.0").await?;
    until_awaiting(&s, "1.1.0", &first).await?;
    let (_, without_right) = approver(&s).await?;
    assert!(run_as(&s, &without_right, &["approve", &s.name]).await.is_err());

    let uid = s.policies().get(&s.name).await?.metadata.uid.unwrap();
    let manifest = |uid: &str, alias: &str, by: &str| {
        let images = [json!({ "alias": alias, "version": format!("1.1.0@{first}") })];
        let spec = json!({ "policyRef": { "name": s.name, "uid": uid }, "images": images, "by": by });
        let metadata = json!({ "name": s.name, "namespace": NAMESPACE });
        json!({ "apiVersion": "landfall.dev/v1alpha1", "kind": "ImageUpdateApproval", "metadata": metadata, "spec": spec })
    };
    let forged = s.apply(&manifest(&uid, "api", "someone-else").to_string()).await.unwrap_err();
    assert_says(&format!("{forged:#}"), &["spec.by must be your own name, admin"]);
    let second = s.push("api", "1.1.0").await?;
    until_awaiting(&s, "1.1.0", &second).await?;
    for (approval, said) in [
        (manifest("another", "api", "admin"), "a policy with the UID another"),
        (manifest(&uid, "web", "admin"), "has no alias web"),
        (manifest(&uid, "api", "admin"), &format!("that tag is now {second}")),
    ] {
        s.apply(&approval.to_string()).await?;
        let status = s.until("{reason: AwaitingApproval, warnings: [{reason: ApprovalUnused}]}").await?;
        assert_says(status["warnings"][0]["message"].as_str().unwrap(), &[said]);
        let changed = s.apply(&manifest(&uid, "job", "admin").to_string()).await.unwrap_err();
        assert_says(&format!("{changed:#}"), &["cannot be changed"]);
        remove(&s, &approval).await?;
        s.until("warnings: null").await?;
    }

    assert_eq!(s.landfall(&["reject", &s.name]).await?.0, 0);
    until_says(&s, "reason: Barred", "admin has rejected 1.1.0 of api").await?;
    assert_eq!(s.landfall(&["wait", &s.name, "--image=api=1.1.0"]).await?.0, 1);
    let third = s.push("api", "1.1.0").await?;
    until_awaiting(&s, "1.1.0", &third).await?;
    let newer = s.push("api", "1.2.0").await?;
    until_awaiting(&s, "1.2.0", &newer).await?;
    assert_eq!(s.landfall(&["approve", &s.name, "--dry-run"]).await?.0, 0);
    approvals(&s, 1).await?;
    assert!(s.patches().is_empty());

    assert_eq!(s.landfall(&["approve", &s.name, "--image=api=1.1.0"]).await?.0, 0);
    s.until(
        "{reason: AwaitingApproval, history: [{to: 1.1.0, approvedBy: admin}], images: [{live: [1.1.0]}]}",
    )
    .await?;
    eventually("the approval to go", || approvals(&s, 1)).await?;
    s.patch_policy(&format!("spec: {{{}}}", API.replace("alias: api", "alias: api, pin: 1.2.0"))).await?;
    s.until("{reason: Running, history: [{}, {to: 1.2.0, approvedBy: null}]}").await.map(drop)
}

/// Its release has no admission policy, and no right to see that of the lab's.
async fn an_approved_pull_request(mut s: Scenario) -> Result<()> {
    let [pod] = s.own_release("{}").await?.pods(Some("own")).await?;
    pod.start().await?;
    settled(&s, HELM, &by_git("target: HelmValues, pullRequest: {}").replacen('{', "{approval: Manual, ", 1))
        .await?;
    let digest = s.push("api", "1.1.0").await?;
    until_awaiting(&s, "1.1.0", &digest).await?;
    s.landfall(&["approve", &s.name]).await?;
    s.until("reason: AwaitingMerge").await?;
    assert_says(requests(&s).await?[0]["body"].as_str().unwrap(), &["Approved by `admin (unverified)`."]);

    remove(&s, &approvals(&s, 1).await?[0]).await?;
    let closed = || async {
        ensure!(requests(&s).await?[0]["state"] == "closed");
        Ok(())
    };
    eventually("the request to be closed", closed).await?;
    until_awaiting(&s, "1.1.0", &digest).await?;
    pod.stop("KILL").await?;
    s.landfall(&["approve", &s.name]).await?;
    pod.start().await?;
    s.until("reason: AwaitingMerge").await?;
    merge(&s, 2, "merge").await?;
    s.until("{reason: Running, history: [{to: 1.1.0, approvedBy: admin (unverified)}]}").await?;
    eventually("the approval to go", || approvals(&s, 0)).await.map(drop)
}
