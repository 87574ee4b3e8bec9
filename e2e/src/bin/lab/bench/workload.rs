//! The fleet: Applications of two images on 50 private repositories, each with the status that Argo CD leaves
//! after ten syncs of eight resources.

use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{Patch, PatchParams};
use kube::core::Request;
use landfall_e2e::fleet::Member;
use landfall_e2e::{Image, Lab, NAMESPACE, PASSWORD, USER};
use serde_json::{Value, json};

use super::wait::until;

/// Gitea, with the default page size.
pub const HOST: &str = "teams.example.com";
pub const REPOSITORIES: usize = 50;
/// A quarter of the default, so that an idle fleet does four times the work.
pub const INTERVAL: Duration = Duration::from_secs(30);
/// The same as landfall's.
const CONCURRENCY: usize = 16;

const WARM_UP: &str = r#"landfall_queue_depth{queue="warm_up"}"#;

/// For `until_images`.
pub const WRITTEN: &str = r#"Pending",reason="AwaitingRefresh"#;
pub const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";
pub const POLICIES: &str = "/apis/landfall.dev/v1alpha1/namespaces/argocd/imageupdatepolicies";

pub struct Workload<'a> {
    pub lab: &'a Lab,
    pub members: Vec<Member>,
    pub is_proved: bool,
    /// The newest tag is `1.<this>.0`.
    release: usize,
}

fn path(index: usize) -> String {
    format!("private/fleet-{}", index % REPOSITORIES)
}

/// A Deployment for each image, whose tag comes from `i<index>.tag`, and a Service.
pub fn chart(folder: &str, images: &[String]) -> Vec<(String, String)> {
    let template = include_str!("../../../../fixtures/bench-template.yaml");
    let values: Value = images
        .iter()
        .enumerate()
        .map(|(index, name)| (format!("i{index}"), json!({ "name": name, "tag": "1.0.0" })))
        .collect();
    let files = [
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}".into()),
        ("values.yaml", values.to_string()),
        ("templates/all.yaml", template.into()),
    ];
    files.map(|(name, content)| (format!("{folder}/{name}"), content)).into()
}

impl<'a> Workload<'a> {
    pub async fn new(lab: &'a Lab) -> Result<Self> {
        let data = json!({ "username": USER, "password": PASSWORD, "url": HOST, "pair": format!("{USER}:{PASSWORD}") });
        lab.cluster.secret("bench", data).await?;
        let mut files = Vec::new();
        for index in 0..REPOSITORIES {
            lab.gitea.push(&path(index), "1.0.0", &Image::default()).await?;
            files.extend(chart(
                &format!("charts/{index}"),
                &[index, index + 1].map(|index| format!("{HOST}/{}", path(index))),
            ));
        }
        lab.gitea.repository("fleet").commit(&files).await?;
        Ok(Self { lab, members: Vec::new(), is_proved: true, release: 0 })
    }

    /// With images at these paths of `HOST`, and its source in this git repository.
    pub fn member(&self, name: String, repository: &str, paths: &[String], spec: Value) -> Member {
        let images = paths.iter().map(|path| format!("{HOST}/{path}")).collect();
        let member = Member::new(name, &self.lab.gitea.git_url(repository), images, spec);
        Member { image: json!({ "pullSecretRef": { "name": "bench" } }), ..member }
    }

    pub fn tag(&self) -> String {
        format!("1.{}.0", self.release)
    }

    pub async fn grow(&mut self, size: usize) -> Result<()> {
        println!("Growing the fleet to {size}…");
        let spec =
            json!({ "interval": format!("{}s", INTERVAL.as_secs()), "preflight": preflight(self.is_proved) });
        let member = |index: usize| Member {
            path: format!("charts/{}", index % REPOSITORIES),
            ..self.member(format!("fleet-{index}"), "fleet", &[path(index), path(index + 1)], spec.clone())
        };
        let more: Vec<Member> = (self.members.len()..size).map(member).collect();
        self.create(&more, &self.tag()).await?;
        self.members.extend(more);
        self.until_settled(0).await
    }

    /// They run `tag`.
    pub async fn create(&self, members: &[Member], tag: &str) -> Result<()> {
        let create = async |member: &Member| {
            let application = lived_in(member.application()).to_string().replace("1.0.0", tag);
            for (kind, object) in [(APPLICATIONS, application), (POLICIES, member.policy().to_string())] {
                self.lab
                    .cluster
                    .client
                    .request_text(Request::new(kind).create(&Default::default(), object.into())?)
                    .await?;
            }
            Ok(())
        };
        each(members, create).await
    }

    pub async fn delete(&self, kind: &str, members: &[Member]) -> Result<()> {
        let client = &self.lab.cluster.client;
        each(members, async |member| {
            Ok(client
                .request_text(Request::new(kind).delete(&member.name, &Default::default())?)
                .await
                .map(drop)?)
        })
        .await
    }

    /// Sends a JSON patch if it is a list, and else a merge patch. The reply is not parsed.
    pub async fn patch(
        &self,
        kind: &str,
        members: &[Member],
        patch: impl Fn(&Member) -> Value,
    ) -> Result<()> {
        let send = async |member: &Member| {
            let patch = match patch(member) {
                steps @ Value::Array(_) => Patch::Json(serde_json::from_value(steps)?),
                fields => Patch::Merge(fields),
            };
            let request = Request::new(kind).patch(&member.name, &PatchParams::default(), &patch)?;
            Ok(self.lab.cluster.client.request_text(request).await.map(drop)?)
        };
        each(members, send).await
    }

    pub async fn prove(&mut self, is_proved: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_proved, is_proved) != is_proved {
            self.patch(POLICIES, &self.members, |_| json!({ "spec": { "preflight": preflight(is_proved) } }))
                .await?;
        }
        self.until_settled(0).await
    }

    /// Pushes the next version to every repository. The updater is paused while it appears, and until this returns.
    pub async fn release(&mut self, updater: u32) -> Result<()> {
        self.release += 1;
        let Lab { gitea, programs, .. } = self.lab;
        for index in 0..REPOSITORIES {
            gitea.push(&path(index), "next", &Image::default()).await?;
        }
        programs.signal(updater, "STOP").await?;
        for index in 0..REPOSITORIES {
            gitea.copy(&path(index), "next", &self.tag()).await?;
        }
        programs.signal(updater, "CONT").await
    }

    pub async fn send_webhooks(&self, http: &reqwest::Client) -> Result<()> {
        let first = self.members.get(..REPOSITORIES).unwrap_or_default();
        each(first, async |member| self.lab.operator.hint(http, &member.images[0]).await.map(drop)).await
    }

    /// Writes the status that Argo CD would after rolling the newest version out.
    pub async fn roll_out(&self) -> Result<()> {
        let steps = |member: &Member| {
            let images: Vec<String> =
                member.images.iter().map(|image| format!("{image}:{}", self.tag())).collect();
            json!([
                { "op": "copy", "from": "/spec/source", "path": "/status/sync/comparedTo/source" },
                { "op": "copy", "from": "/spec/source", "path": "/status/operationState/syncResult/source" },
                { "op": "replace", "path": "/status/summary/images", "value": images },
            ])
        };
        self.patch(APPLICATIONS, &self.members, steps).await
    }

    /// Until the fleet's images and so many more are running, and no work waits but the warm-up.
    pub async fn until_settled(&self, more: usize) -> Result<()> {
        self.until_images("Applied\",reason=\"Running", 2 * self.members.len() + more).await
    }

    pub async fn until_images(&self, state: &str, count: usize) -> Result<()> {
        let (operator, series) = (&self.lab.operator, format!("landfall_images{{state=\"{state}"));
        let reached = || async {
            let metrics = operator.metrics().await?;
            let is_waiting = |line: &str| {
                line.starts_with("landfall_queue_depth")
                    && !line.starts_with(WARM_UP)
                    && !line.ends_with(" 0")
            };
            Ok(!metrics.lines().any(is_waiting) && operator.metric(&series).await? == count as f64)
        };
        until(&format!("{count} of {series}"), reached).await.map(drop)
    }

    /// Until each source has been rendered as it is.
    pub async fn until_warm(&self) -> Result<()> {
        until("the warm-up", || async { Ok(self.lab.operator.metric(WARM_UP).await? == 0.0) }).await.map(drop)
    }

    /// Applications with one image each, which scan only after a webhook. They have settled.
    pub async fn hooked(&self, prefix: &str, count: usize) -> Result<Vec<Member>> {
        let spec = json!({ "interval": "1h", "preflight": preflight(self.is_proved) });
        let (mut members, mut files) = (Vec::new(), Vec::new());
        for name in (0..count).map(|index| format!("{prefix}-{index}")) {
            let member = self.member(name.clone(), prefix, &[format!("private/{name}")], spec.clone());
            self.push(&member, "1.0.0").await?;
            files.extend(chart(&name, &member.images));
            members.push(Member { path: name, ..member });
        }
        self.lab.gitea.repository(prefix).commit(&files).await?;
        self.create(&members, "1.0.0").await?;
        self.until_settled(count).await.map(|()| members)
    }

    /// Pushes a tag of the member's first image.
    pub async fn push(&self, member: &Member, tag: &str) -> Result<()> {
        let path = member.images[0].trim_start_matches(HOST).trim_start_matches('/');
        self.lab.gitea.push(path, tag, &Image::default()).await.map(drop)
    }

    /// Deletes their policies and Applications.
    pub async fn remove(&self, members: &[Member]) -> Result<()> {
        self.delete(POLICIES, members).await?;
        self.delete(APPLICATIONS, members).await
    }

    /// With a new process, whose peak memory is that of what follows.
    pub async fn restart(&self) -> Result<()> {
        self.lab.operator.stop("TERM").await?;
        self.lab.operator.start().await?;
        let scanned = || async {
            Ok(self.lab.operator.metric("landfall_registry_request_seconds_count").await?
                >= 3.0 * REPOSITORIES as f64)
        };
        until("the first scans", scanned).await?;
        self.until_settled(0).await?;
        self.until_warm().await
    }
}

/// `Auto` is the default.
pub fn preflight(is_proved: bool) -> &'static str {
    if is_proved { "Auto" } else { "Disabled" }
}

async fn each<'a, F: Future<Output = Result<()>>>(
    members: &'a [Member],
    work: impl Fn(&'a Member) -> F,
) -> Result<()> {
    stream::iter(members).map(work).buffer_unordered(CONCURRENCY).try_collect().await
}

fn lived_in(mut app: Value) -> Value {
    let (source, namespace, then) =
        (app["spec"]["source"].clone(), app["metadata"]["name"].clone(), "2026-01-01T00:00:00Z");
    let kinds = [("apps", "Deployment"), ("", "Service"), ("", "ConfigMap"), ("", "ServiceAccount")];
    let resources = |more: Value| -> Vec<Value> {
        let resource = |((group, kind), name): ((&str, &str), &str)| {
            let mut resource = json!({ "group": group, "version": "v1", "kind": kind, "name": name, "namespace": namespace, "status": "Synced" });
            json_patch::merge(&mut resource, &more);
            resource
        };
        kinds.into_iter().flat_map(|kind| [(kind, "i0"), (kind, "i1")]).map(resource).collect()
    };
    let history: Vec<Value> = (0..10)
        .map(|id| json!({ "id": id, "deployStartedAt": then, "deployedAt": then, "initiatedBy": { "automated": true }, "revision": "main", "source": source }))
        .collect();
    let synced = resources(json!({ "hookPhase": "Running", "syncPhase": "Sync", "message": "configured" }));
    let status = json!({
        "controllerNamespace": NAMESPACE, "reconciledAt": "2026-01-01T00:01:00Z", "history": history, "resources": resources(json!({})),
        "sync": { "revision": "main" },
        "operationState": {
            "operation": { "initiatedBy": { "automated": true }, "sync": { "revision": "main" } },
            "phase": "Succeeded", "message": "successfully synced (all tasks run)", "startedAt": then, "finishedAt": then,
            "syncResult": { "revision": "main", "source": source, "resources": synced },
        },
    });
    json_patch::merge(&mut app["status"], &status);
    app
}
