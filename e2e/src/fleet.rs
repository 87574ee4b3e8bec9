//! Many Applications that look as if Argo CD had deployed them, which it leaves alone, and their policies.

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::Patch;
use serde_json::{Value, json};

use crate::{Lab, NAMESPACE, eventually};

/// An Application and its policy.
#[derive(Clone)]
pub struct Member {
    pub namespace: String,
    pub name: String,
    pub project: String,
    /// Of its Helm source.
    pub repo_url: String,
    pub path: String,
    /// Each runs 1.0.0, and has the alias `i<index>` and the key `i<index>.tag`.
    pub images: Vec<String>,
    /// Whether the Application sets those keys.
    pub has_parameters: bool,
    /// Merged into each image of the policy, and into its spec.
    pub image: Value,
    pub spec: Value,
    /// Of the policy.
    pub labels: Value,
}

impl Member {
    pub fn new(name: String, repo_url: &str, images: Vec<String>, spec: Value) -> Self {
        Self {
            namespace: NAMESPACE.into(),
            name,
            project: "default".into(),
            repo_url: repo_url.into(),
            path: "chart".into(),
            images,
            has_parameters: true,
            image: json!({}),
            spec,
            labels: json!({}),
        }
    }

    fn metadata(&self) -> Value {
        json!({ "name": self.name, "namespace": self.namespace, "annotations": { "argocd.argoproj.io/skip-reconcile": "true" } })
    }

    pub fn application(&self) -> Value {
        let parameters = (0..self.images.len())
            .filter(|_| self.has_parameters)
            .map(|index| json!({ "name": format!("i{index}.tag"), "value": "1.0.0" }));
        let source = json!({
            "repoURL": self.repo_url, "path": self.path, "targetRevision": "main", "helm": { "parameters": parameters.collect::<Vec<_>>() },
        });
        let destination = json!({ "server": "https://kubernetes.default.svc", "namespace": self.name });
        let images: Vec<String> = self.images.iter().map(|image| format!("{image}:1.0.0")).collect();
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": self.metadata(),
            "spec": { "project": self.project, "source": source, "destination": destination, "syncPolicy": { "automated": {} } },
            "status": {
                "sourceType": "Helm",
                "health": { "status": "Healthy" },
                "summary": { "images": images },
                "resources": [{ "group": "apps", "version": "v1", "kind": "Deployment", "name": "api", "status": "Synced" }],
                "sync": { "status": "Synced", "comparedTo": { "source": source, "destination": destination } },
            },
        })
    }

    pub fn policy(&self) -> Value {
        let image = |(index, repository)| {
            let mut image = json!({ "alias": format!("i{index}"), "repository": repository, "target": { "helm": { "tag": format!("i{index}.tag") } } });
            json_patch::merge(&mut image, &self.image);
            image
        };
        let images: Vec<Value> = self.images.iter().enumerate().map(image).collect();
        let mut spec =
            json!({ "applicationRef": { "name": self.name }, "preflight": "Disabled", "images": images });
        json_patch::merge(&mut spec, &self.spec);
        let metadata = json!({ "name": self.name, "namespace": self.namespace, "labels": self.labels });
        json!({ "apiVersion": "landfall.dev/v1alpha1", "kind": "ImageUpdatePolicy", "metadata": metadata, "spec": spec })
    }
}

pub async fn create(lab: &Lab, members: &[Member]) -> Result<()> {
    let documents: Vec<String> =
        members.iter().map(|member| format!("{}\n---\n{}", member.application(), member.policy())).collect();
    stream::iter(documents)
        .map(|both| async move { lab.cluster.apply(&both).await })
        .buffer_unordered(8)
        .try_collect()
        .await
}

/// Stands in for Argo CD: gives each Application the status of one that has synced its spec, and runs `tag`.
pub async fn land(lab: &Lab, members: &[Member], tag: &str) -> Result<()> {
    let land = async |member: &Member| {
        let api = lab.cluster.api("argoproj.io/v1alpha1", "Application", &member.namespace);
        let source = api.get(&member.name).await?.data["spec"]["source"].take();
        let images: Vec<String> = member.images.iter().map(|image| format!("{image}:{tag}")).collect();
        let now = format!("{:.0}", jiff::Timestamp::now());
        let status = json!({
            "reconciledAt": now, "summary": { "images": images }, "sync": { "comparedTo": { "source": source } },
        });
        api.patch(&member.name, &Default::default(), &Patch::Merge(json!({ "status": status }))).await?;
        Ok(())
    };
    stream::iter(members).map(land).buffer_unordered(8).try_collect().await
}

/// Waits until each policy has the reason. Returns their statuses, in order.
pub async fn until(lab: &Lab, members: &[Member], reason: &str) -> Result<Vec<Value>> {
    let reached = || async {
        let namespace = members.first().map_or(NAMESPACE, |member| &member.namespace);
        let policies = lab.cluster.list("landfall.dev/v1alpha1", "ImageUpdatePolicy", namespace).await?;
        let status = |member: &Member| {
            let policy = policies.iter().find(|policy| policy["metadata"]["name"] == member.name);
            let status = policy.map_or(Value::Null, |policy| policy["status"].clone());
            ensure!(status["reason"] == reason, "{} is {status}", member.name);
            Ok(status)
        };
        members.iter().map(status).collect()
    };
    eventually(&format!("the policies to be {reason}"), reached).await
}
