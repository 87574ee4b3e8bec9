//! One user's corner of the lab: a namespace, a git repository, images, an Application and a policy, all
//! under one name.
//!
//! In all YAML, `${NAME}` is that name, `${GIT}` and `${SSH}` are the repository's URLs, and `${IMAGES}` is
//! the images' prefix.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use crate::stand_in::{pods, workloads};
use crate::{Image, Lab, NAMESPACE, REGISTRY, Release, Repository, documents, eventually, project};

#[derive(Clone)]
pub struct Scenario {
    pub lab: Arc<Lab>,
    pub name: String,
    /// Of its policies.
    pub labels: Value,
}

impl Scenario {
    pub async fn new(lab: &Arc<Lab>, name: &str) -> Result<Self> {
        lab.cluster
            .apply(
                &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }).to_string(),
            )
            .await?;
        Ok(Self { lab: lab.clone(), name: name.into(), labels: json!({}) })
    }

    /// A view of the Application and policy named `<name>-<suffix>`.
    pub fn sibling(&self, suffix: &str) -> Self {
        Self { name: format!("{}-{suffix}", self.name), ..self.clone() }
    }

    /// A sibling with a namespace of its own.
    pub async fn child(&self, suffix: &str) -> Result<Self> {
        let child = Self::new(&self.lab, &self.sibling(suffix).name).await?;
        Ok(Self { labels: self.labels.clone(), ..child })
    }

    /// A release of its own, whose shard `own` takes its policies from now on, in place of the lab's operator.
    pub async fn own_release(&mut self, more: &str) -> Result<Release> {
        let label = format!("lab.example.com/{}", self.name);
        self.labels = json!({ "landfall.dev/shard": "side", &label: "own" });
        let mut values = json!({ "shardLabel": label, "shards": ["own"] });
        json_patch::merge(&mut values, &self.yaml(more)?);
        self.lab.release(&self.name, &values).await
    }

    pub fn expand(&self, text: &str) -> String {
        let images = format!("{REGISTRY}/shop/{}", self.name);
        text.replace("${NAME}", &self.name)
            .replace("${GIT}", &self.lab.gitea.git_url(&self.name))
            .replace("${SSH}", &self.lab.gitea.ssh_url(&self.name))
            .replace("${IMAGES}", &images)
    }

    pub fn yaml(&self, text: &str) -> Result<Value> {
        Ok(documents(&self.expand(text))?.pop().unwrap_or(json!({})))
    }

    /// Pushes `${IMAGES}/<image>:<tag>`, and returns its digest.
    pub async fn push(&self, image: &str, tag: &str) -> Result<String> {
        self.push_built(image, tag, &Image::default()).await
    }

    pub async fn push_built(&self, image: &str, tag: &str, built: &Image) -> Result<String> {
        self.lab.gitea.push(&format!("shop/{}/{image}", self.name), tag, built).await
    }

    /// Commits `fixtures/repository`, with these files added or replaced.
    pub async fn commit(&self, files: &[(&str, &str)]) -> Result<()> {
        let mut all = Vec::new();
        let root = project("e2e/fixtures/repository");
        read_tree(&root, &root, &mut all)?;
        all.extend(files.iter().map(|(path, content)| ((*path).into(), (*content).into())));
        let all: Vec<(String, String)> =
            all.into_iter().map(|(path, content)| (path, self.expand(&content))).collect();
        self.repository().commit(&all).await
    }

    pub fn repository(&self) -> Repository<'_> {
        self.lab.gitea.repository(&self.name)
    }

    pub async fn apply(&self, yaml: &str) -> Result<()> {
        self.lab.cluster.apply(&self.expand(yaml)).await
    }

    /// An Application with auto-sync on, and then `spec` merged in. A source is in `${GIT}` by default.
    pub fn application_manifest(&self, name: &str, spec: &str) -> Result<Value> {
        let mut app = self.yaml(
            "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {project: default, syncPolicy: {automated: {}},
              destination: {server: 'https://kubernetes.default.svc', namespace: '${NAME}'}}}",
        )?;
        app["metadata"] = json!({ "name": self.expand(name), "namespace": NAMESPACE });
        json_patch::merge(&mut app["spec"], &self.yaml(spec)?);
        let location = json!({ "repoURL": self.expand("${GIT}"), "targetRevision": "main" });
        let locate = |source: &mut Value| {
            let given = std::mem::replace(source, location.clone());
            json_patch::merge(source, &given);
        };
        app["spec"].get_mut("source").into_iter().for_each(locate);
        app["spec"].get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten().for_each(locate);
        Ok(app)
    }

    pub async fn create_application(&self, spec: &str) -> Result<()> {
        self.apply(&self.application_manifest(&self.name, spec)?.to_string()).await
    }

    /// An Application that Argo CD leaves alone, with a status as if it had deployed it, and `status` merged in.
    pub async fn create_observed(&self, name: &str, spec: &str, status: &Value) -> Result<()> {
        let mut app = self.application_manifest(name, spec)?;
        let (spec, annotations) = (&app["spec"], json!({ "argocd.argoproj.io/skip-reconcile": "true" }));
        let compared = json!({ "source": spec["source"], "sources": spec["sources"], "destination": spec["destination"] });
        let usual = json!({ "health": { "status": "Healthy" }, "sync": { "status": "Synced", "comparedTo": compared } });
        json_patch::merge(&mut app, &json!({ "metadata": { "annotations": annotations }, "status": usual }));
        json_patch::merge(&mut app["status"], status);
        self.apply(&app.to_string()).await
    }

    /// Runs the binary as a person with every right. Returns its exit code, its output and its errors.
    pub async fn landfall(&self, arguments: &[&str]) -> Result<(i32, String, String)> {
        let mut command = self.lab.operator.as_user()?;
        // It lists each image's tags, and this configuration allows only the lab's registries.
        if arguments.first() == Some(&"init") {
            command.env("LANDFALL_CONFIG", self.lab.operator.path_of("/etc/landfall/config.yaml"));
        }
        let output = command.args(arguments).output().await?;
        Ok((
            output.status.code().unwrap_or(-1),
            String::from_utf8(output.stdout)?,
            String::from_utf8(output.stderr)?,
        ))
    }

    /// Commits the fixtures, creates the Application, and waits until it is deployed.
    pub async fn deploy(&self, spec: &str) -> Result<()> {
        self.commit(&[]).await?;
        self.create_application(spec).await?;
        self.until_deployed().await
    }

    /// Applies a Secret in the policies' namespace.
    pub async fn secret(&self, name: &str, data: Value) -> Result<()> {
        let metadata = json!({ "name": name, "namespace": NAMESPACE });
        let secret =
            json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data });
        self.apply(&secret.to_string()).await
    }

    pub async fn until_deployed(&self) -> Result<()> {
        let deployed = || async {
            let status = &self.application().await?["status"];
            let states =
                [&status["sync"]["status"], &status["health"]["status"], &status["operationState"]["phase"]];
            ensure!(states == ["Synced", "Healthy", "Succeeded"], "its status is {status}");
            Ok(())
        };
        eventually(&format!("Application {} to be deployed", self.name), deployed).await
    }

    /// Waits until the Application's status has all that `expected` has.
    pub async fn until_application(&self, expected: &Value) -> Result<()> {
        let reached = || async {
            let status = &self.application().await?["status"];
            ensure!(has(status, expected), "it is {status}");
            Ok(())
        };
        eventually(&format!("Application {} to have {expected}", self.name), reached).await
    }

    pub async fn application(&self) -> Result<Value> {
        Ok(json!(self.lab.cluster.applications().get(&self.name).await?))
    }

    /// Sends a merge patch, as a person would.
    pub async fn patch_application(&self, patch: &str) -> Result<()> {
        self.lab
            .cluster
            .applications()
            .patch(&self.name, &PatchParams::default(), &Patch::Merge(self.yaml(patch)?))
            .await?;
        Ok(())
    }

    /// Presses Argo CD's Sync button.
    pub async fn sync(&self) -> Result<()> {
        self.patch_application(
            "{operation: {sync: {}, initiatedBy: {username: lab}}, status: {operationState: null}}",
        )
        .await
    }

    /// Presses Argo CD's Refresh button.
    pub async fn refresh(&self) -> Result<()> {
        self.patch_application("{metadata: {annotations: {argocd.argoproj.io/refresh: normal}}}").await
    }

    pub fn policies(&self) -> Api<DynamicObject> {
        self.lab.cluster.api("landfall.dev/v1alpha1", "ImageUpdatePolicy", NAMESPACE)
    }

    /// Applies a policy for the Application that scans each second, with `spec` merged in.
    pub async fn policy(&self, spec: &str) -> Result<()> {
        self.policy_named(&self.name, spec).await
    }

    pub async fn policy_named(&self, name: &str, spec: &str) -> Result<()> {
        let mut policy = json!({
            "apiVersion": "landfall.dev/v1alpha1",
            "kind": "ImageUpdatePolicy",
            "metadata": { "name": name, "namespace": NAMESPACE, "labels": self.labels },
            "spec": { "applicationRef": { "name": name }, "interval": "1s" },
        });
        json_patch::merge(&mut policy["spec"], &self.yaml(spec)?);
        self.apply(&policy.to_string()).await
    }

    pub async fn patch_policy(&self, patch: &str) -> Result<()> {
        self.policies().patch(&self.name, &PatchParams::default(), &Patch::Merge(self.yaml(patch)?)).await?;
        Ok(())
    }

    /// The policy's status as it is now.
    pub async fn status(&self) -> Result<Value> {
        Ok(self.policies().get(&self.name).await?.data["status"].take())
    }

    /// Sends a merge patch to the policy's status, in the place of an operator.
    pub async fn patch_status(&self, status: &Value) -> Result<()> {
        let patch = Patch::Merge(json!({ "status": status }));
        self.policies().patch_status(&self.name, &PatchParams::default(), &patch).await?;
        Ok(())
    }

    /// Waits until the policy's status is for its current spec and has all that `expected` has.
    pub async fn until(&self, expected: &str) -> Result<Value> {
        self.until_status(&self.policies(), expected).await
    }

    /// The same for its object of another kind.
    pub async fn until_status(&self, api: &Api<DynamicObject>, expected: &str) -> Result<Value> {
        let expected = self.yaml(expected)?;
        let reached = || async {
            let policy = json!(api.get(&self.name).await?);
            let status = &policy["status"];
            let current = status["observedGeneration"] == policy["metadata"]["generation"];
            ensure!(current && has(status, &expected), "it is {}", serde_saphyr::to_string(status)?);
            Ok(status.clone())
        };
        match eventually(&format!("the status of {} to have {expected}", self.name), reached).await {
            Err(error) => Err(error).context(format!(
                "the Application has {}",
                self.application().await.unwrap_or_default()["status"]
            )),
            reached => reached,
        }
    }

    /// Waits until the Pods of a Deployment are all ready and have exactly these images.
    pub async fn until_running(&self, deployment: &str, images: &[&str]) -> Result<()> {
        let expected: Vec<String> = images.iter().map(|image| self.expand(image)).collect();
        let running = || async {
            let pods = self.lab.cluster.list("v1", "Pod", &self.name).await?;
            let pods = pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == deployment);
            let containers = pods
                .flat_map(|pod| pod["status"]["containerStatuses"].as_array().cloned().unwrap_or_default());
            let found: Vec<Value> =
                containers.filter(|c| c["ready"] == true).map(|c| c["image"].clone()).collect();
            ensure!(found == expected, "they run {found:?}");
            Ok(())
        };
        eventually(&format!("the Pods of {deployment} to run {expected:?}"), running).await
    }

    /// Makes the Pods that run an image crash, and all that start with it later.
    pub async fn crash(&self, image: &str) -> Result<()> {
        let image = self.expand(image);
        self.lab.failing.add(&image);
        pods::restart(&self.lab.cluster.client, &self.name, &image, &self.lab.failing).await
    }

    /// Makes the crashing Pods of an image ready.
    pub async fn recover(&self, image: &str) -> Result<()> {
        let image = self.expand(image);
        self.lab.failing.remove(&image);
        pods::restart(&self.lab.cluster.client, &self.name, &image, &self.lab.failing).await
    }

    /// Evicts the Pods that run an image. They stay behind as `Failed`, and their controller replaces them.
    pub async fn evict(&self, image: &str) -> Result<()> {
        pods::evict(&self.lab.cluster.client, &self.name, &self.expand(image)).await
    }

    /// Waits until landfall has looked at `${IMAGES}/<image>` so many times more. This is how a test lets
    /// time pass before it asserts that nothing has happened.
    pub async fn scans(&self, image: &str, count: usize) -> Result<()> {
        // Gitea's links to later pages start with `last=`. The strategy `Digest` lists nothing.
        let (gitea, path) = (&self.lab.gitea, format!("/v2/shop/{}/{image}", self.name));
        let so_far = || {
            [format!("GET {path}/tags/list?n=3 "), format!("HEAD {path}/manifests/")]
                .map(|text| gitea.requests(&text))
        };
        let before = so_far();
        let scanned = || async {
            let [listings, heads] = so_far();
            let more = if listings > before[0] { listings - before[0] } else { heads - before[1] };
            ensure!(more >= count, "there have been {more} of {count}");
            Ok(())
        };
        eventually("more scans", scanned).await
    }

    /// Waits until landfall has listed the branches of `${GIT}` so many times more. By then it has read what the
    /// earlier of those listings showed.
    pub async fn git_listings(&self, count: usize) -> Result<()> {
        let so_far =
            || self.lab.gitea.requests(&self.expand("/shop/${NAME}.git/info/refs?service=git-upload-pack"));
        let before = so_far();
        let listed = || async {
            ensure!(so_far() >= before + count, "there have been {} of {count}", so_far() - before);
            Ok(())
        };
        eventually("more listings of the git repository", listed).await
    }

    /// landfall's write requests, failed ones too, for this scenario's objects of one resource.
    pub fn writes(&self, resource: &str) -> Vec<Value> {
        let is_ours = |entry: &Value| {
            entry["objectRef"]["resource"] == resource
                && !["get", "list", "watch"].iter().any(|verb| entry["verb"] == *verb)
                && [&entry["objectRef"], &entry["requestObject"]["regarding"]]
                    .iter()
                    .any(|of| of["name"] == *self.name)
        };
        self.lab.cluster.audit(&format!(r#""name":"{}""#, self.name)).into_iter().filter(is_ours).collect()
    }

    /// The JSON patches that landfall has made to the Application's spec.
    pub fn patches(&self) -> Vec<Value> {
        let made =
            self.writes("applications").into_iter().filter(|entry| entry["responseStatus"]["code"] == 200);
        made.map(|entry| entry["requestObject"].clone()).filter(Value::is_array).collect()
    }

    /// The reasons of the policy's Events in order, once the last of them is `last`.
    pub async fn events_until(&self, last: &str) -> Result<Vec<String>> {
        let published = || async {
            let own = ListParams::default()
                .fields(&format!("regarding.kind=ImageUpdatePolicy,regarding.name={}", self.name));
            let events = self.lab.cluster.api("events.k8s.io/v1", "Event", NAMESPACE).list(&own).await?;
            let mut events: Vec<Value> = events.into_iter().map(|event| event.data).collect();
            events.sort_by_key(|event| event["eventTime"].to_string());
            let reasons: Vec<String> =
                events.iter().filter_map(|event| Some(event["reason"].as_str()?.into())).collect();
            ensure!(reasons.last().is_some_and(|reason| reason == last), "they are {reasons:?}");
            Ok(reasons)
        };
        eventually(&format!("the Event {last}"), published).await
    }

    /// Fails unless the policy has this reason, and by its Events has had no other since it first got it.
    pub async fn has_stayed(&self, reason: &str) -> Result<()> {
        let status = self.status().await?;
        ensure!(status["reason"] == reason, "{} is no longer {reason}: {status}", self.name);
        let events = self.events_until(reason).await?;
        let since = events.iter().skip_while(|earlier| *earlier != reason);
        ensure!(since.count() == 1, "{} has not stayed {reason}: {events:?}", self.name);
        Ok(())
    }

    /// Deletes the policies, notifiers, Applications and custom workloads, which would otherwise keep the lab busy. Those of
    /// `others`, whose names may start with this one, stay.
    pub async fn end(&self, others: &[String]) -> Result<()> {
        let is_of = |name: &str, owner: &str| {
            name.strip_prefix(owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        let is_ours = |name: &str| {
            let is_others = others.iter().any(|other| other.len() > self.name.len() && is_of(name, other));
            is_of(name, &self.name) && !is_others
        };
        let cluster = &self.lab.cluster;
        let sets = cluster.api("argoproj.io/v1alpha1", "ApplicationSet", NAMESPACE);
        let notifiers = cluster.api("landfall.dev/v1alpha1", "ImageUpdateNotifier", NAMESPACE);
        for api in [self.policies(), notifiers, sets, cluster.applications()] {
            let listed = api.list_metadata(&Default::default()).await?;
            for name in listed.iter().map(ResourceExt::name_any).filter(|name| is_ours(name)) {
                // The garbage collector may have been quicker.
                api.delete(&name, &DeleteParams::default()).await.ok();
            }
        }
        for (version, kind) in workloads::KINDS {
            for workload in cluster.api(version, kind, "").list_metadata(&Default::default()).await? {
                if let Some(namespace) = workload.namespace().filter(|namespace| is_ours(namespace)) {
                    let api = cluster.api(version, kind, &namespace);
                    api.delete(&workload.name_any(), &DeleteParams::default()).await.ok();
                }
            }
        }
        Ok(())
    }
}

/// Maps may have more keys than expected; lists must have the expected length; `null` expects nothing.
pub fn has(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| has(&actual[key], value)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
        }
        _ => actual == expected,
    }
}

fn read_tree(root: &Path, dir: &Path, files: &mut Vec<(String, String)>) -> Result<()> {
    for entry in std::fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            read_tree(root, &path, files)?;
        } else {
            files.push((path.strip_prefix(root)?.display().to_string(), std::fs::read_to_string(&path)?));
        }
    }
    Ok(())
}
