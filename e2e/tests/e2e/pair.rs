//! What a fault is tried on: one Application that is patched and one that is written in git, both with proof,
//! beside one that has no policy. A release of the test's own works on them.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use landfall_e2e::git_proxy::GitProxy;
use landfall_e2e::{Operator, REGISTRY, Scenario};
use serde_json::{Value, json};

use crate::git_faults::proxy;
use crate::{API, HELM, by_git};

pub struct Pair {
    pub patched: Scenario,
    pub in_git: Scenario,
    pub registry: GitProxy,
    pub git: GitProxy,
    bystander: Value,
}

impl Pair {
    /// `values` are for the chart. The Pods are not started, and there is no Application yet.
    pub async fn install<const N: usize>(mut s: Scenario, values: &str) -> Result<(Self, [Operator; N])> {
        let registry = GitProxy::start(&s.lab.gitea.url).await?;
        let mut all = json!({ "replicas": N, "config": { "registries": [{ "host": REGISTRY, "url": registry.server.url, "pageSize": 3 }] } });
        json_patch::merge(&mut all, &s.yaml(values)?);
        let release = s.own_release(&all.to_string()).await?;
        let in_git = s.child("git").await?;
        let pair = Self { git: proxy(&in_git).await?, patched: s, in_git, registry, bystander: Value::Null };
        pair.push("1.0.0").await?;
        Ok((pair, release.pods(Some("own")).await?))
    }

    pub async fn deploy(self) -> Result<Self> {
        let (s, source) = (&self.patched, self.git_source());
        tokio::try_join!(s.deploy(HELM), self.in_git.deploy(&source))?;
        let pods = json!({ "sourceType": "Helm", "summary": { "images": ["${IMAGES}/api:1.0.0"] } });
        s.create_observed(&s.sibling("bystander").name, HELM, &pods).await?;
        Ok(Self { bystander: s.sibling("bystander").application().await?, ..self })
    }

    /// With its first Pod leading, and both policies settled.
    pub async fn start<const N: usize>(s: Scenario, values: &str) -> Result<(Self, [Operator; N])> {
        let (pair, pods) = Self::install(s, values).await?;
        for pod in &pods {
            pod.start().await?;
        }
        Ok((pair.settle("1s").await?, pods))
    }

    pub async fn settle(self, interval: &str) -> Result<Self> {
        let pair = self.deploy().await?;
        pair.policies(interval).await?;
        pair.until_landed("1.0.0").await.map(|()| pair)
    }

    pub async fn policies(&self, interval: &str) -> Result<()> {
        self.patched.policy(&format!("{{interval: {interval}, preflight: Required, {API}}}")).await?;
        let by_git = by_git("secretRef: {name: '${NAME}'}").replacen(
            '{',
            &format!("{{interval: {interval}, preflight: Required, "),
            1,
        );
        self.in_git.policy(&by_git).await
    }

    pub fn both(&self) -> [&Scenario; 2] {
        [&self.patched, &self.in_git]
    }

    pub fn git_source(&self) -> String {
        format!("source: {{repoURL: '{}', path: chart}}", self.git.url(&self.in_git.name))
    }

    pub async fn push(&self, tag: &str) -> Result<()> {
        try_join_all(self.both().map(|s| s.push("api", tag))).await.map(drop)
    }

    /// Returns how many scans each webhook has started.
    pub async fn hint(&self, pod: &Operator) -> Result<Vec<u64>> {
        let http = &self.patched.lab.certificates.client()?;
        try_join_all(self.both().map(async |s| pod.hint(http, &s.expand("${IMAGES}/api")).await)).await
    }

    pub async fn until(&self, expected: &str) -> Result<()> {
        try_join_all(self.both().map(|s| s.until(expected))).await.map(drop)
    }

    pub async fn until_landed(&self, tag: &str) -> Result<()> {
        self.until(&format!(
            "{{reason: Running, images: [{{desired: '{tag}', live: ['{tag}'], pendingWrite: null}}]}}"
        ))
        .await
    }

    /// The release's requests that would change something, its Lease aside.
    pub fn writes(&self) -> Vec<Value> {
        let mut requests =
            self.patched.lab.cluster.audit(&format!("system:serviceaccount:{}:", self.patched.name));
        requests.retain(|entry| !["get", "list", "watch"].iter().any(|verb| entry["verb"] == *verb));
        // Each shard says whether it can use the notifiers of other tests.
        let is_shared = |resource: &Value| resource == "leases" || resource == "imageupdatenotifiers";
        requests.retain(|entry| !is_shared(&entry["objectRef"]["resource"]));
        requests
    }

    /// An Application of the pair, or any policy of the test.
    fn is_own(&self, object: &Value) -> bool {
        let is_policy = object["kind"] == "ImageUpdatePolicy" || object["subresource"] == "status";
        let name = object["name"].as_str().unwrap_or_default();
        self.both().iter().any(|s| name == s.name) || (is_policy && name.starts_with(&self.patched.name))
    }

    /// Waits for the last of the tags. Each was written and rolled out once, and nothing else has changed.
    pub async fn landed_once(&self, tags: &[&str]) -> Result<()> {
        let last = tags[tags.len() - 1];
        self.until_landed(last).await?;
        for s in self.both() {
            let history: Vec<Value> = tags.iter().map(|tag| json!({ "to": tag })).collect();
            s.until(&json!({ "history": history, "images": [{ "lastWrite": { "attempts": 1, "proved": true } }] }).to_string()).await?;
            let sets = s.lab.cluster.list("apps/v1", "ReplicaSet", &s.name).await?;
            let rolled = sets.iter().filter(|set| set["metadata"]["labels"]["app"] == "api");
            let revision = |set: &Value| {
                set["metadata"]["annotations"]["deployment.kubernetes.io/revision"].as_str()?.parse().ok()
            };
            assert_eq!(rolled.filter_map(revision).max(), Some(tags.len() + 1), "the rollouts of {}", s.name);
        }
        // The audit log has no success for a request whose client or server was killed.
        for tag in tags {
            let writes = |patch: &&Value| {
                patch
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|step| step["op"] != "test" && step.to_string().contains(tag))
            };
            ensure!(self.patched.patches().iter().filter(writes).count() <= 1, "{tag} was patched twice");
        }
        let repository = self.in_git.repository();
        assert_eq!((repository.updates("main").await?.len(), self.in_git.patches().len()), (tags.len(), 0));
        let changed =
            repository.served(&["diff", "--name-only", &format!("main~{}", tags.len()), "main"]).await?;
        assert_eq!(changed.trim(), format!("chart/.argocd-source-{}.yaml", self.in_git.name));

        let written = format!(
            "source: {{path: chart, helm: {{parameters: [{{name: api.image.tag, value: '{last}', forceString: true}}]}}}}"
        );
        for (s, spec) in self.both().into_iter().zip([written, self.git_source()]) {
            assert_eq!(s.application().await?["spec"], s.application_manifest(&s.name, &spec)?["spec"]);
        }
        assert_eq!(self.patched.sibling("bystander").application().await?, self.bystander);
        for entry in self.writes() {
            let about = if entry["objectRef"]["resource"] == "events" {
                &entry["requestObject"]["regarding"]
            } else {
                &entry["objectRef"]
            };
            ensure!(about.is_null() || self.is_own(about), "a write to another object: {entry}");
        }
        Ok(())
    }
}
