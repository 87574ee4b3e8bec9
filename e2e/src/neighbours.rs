//! Policies that cost much, or wait for something that hangs. Each is kept busy for as long as its value lives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use kube::api::Patch;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::fleet::{self, Member};
use crate::git_proxy::{Fault, GitProxy};
use crate::{Image, Lab, REGISTRY, eventually};

const IMAGES: usize = 40;
const VALUES_BYTES: usize = 300_000;
const FROZEN: usize = 48;

/// Makes neighbours for one policy.
pub struct Neighbours<'a> {
    pub lab: &'a Lab,
    /// Their names start with its name, and they have its labels.
    pub of: &'a Member,
}

/// A stand-in for an admission webhook, which takes each connection and says nothing.
pub struct SilentWebhook {
    pub members: Vec<Member>,
    /// The most connections that have been open at once.
    most_open: Arc<AtomicUsize>,
    _tasks: JoinSet<()>,
}

impl Neighbours<'_> {
    fn member(&self, suffix: &str, images: Vec<String>, spec: Value) -> Member {
        let member = Member::new(format!("{}-{suffix}", self.of.name), &self.of.repo_url, images, spec);
        Member { labels: self.of.labels.clone(), ..member }
    }

    /// Four Applications, each with 40 images and 300 kB of `helm.values`.
    pub async fn with_large_values(&self) -> Result<Vec<Member>> {
        let paths: Vec<String> =
            (0..IMAGES).map(|index| format!("shop/{}/large{index}", self.of.name)).collect();
        for path in &paths {
            self.lab.gitea.push(path, "1.1.0", &Image::default()).await?;
        }
        let images: Vec<String> = paths.iter().map(|path| format!("{REGISTRY}/{path}")).collect();
        let member = |index: usize| Member {
            has_parameters: false,
            ..self.member(&format!("large-{index}"), images.clone(), json!({ "interval": "1h" }))
        };
        let members: Vec<Member> = (0..4).map(member).collect();
        for member in &members {
            let mut application = member.application();
            json_patch::merge(&mut application, &large_values(0));
            self.lab.cluster.apply(&format!("{application}\n---\n{}", member.policy())).await?;
        }
        Ok(members)
    }

    /// Gives each of those other values, which must be read anew.
    pub async fn edit_values(&self, members: &[Member], edition: usize) -> Result<()> {
        let patch = Patch::Merge(large_values(edition));
        for member in members {
            self.lab.cluster.applications().patch(&member.name, &Default::default(), &patch).await?;
        }
        Ok(())
    }

    /// `NewestBuild`, on the policy's own repository.
    pub async fn with_newest_build(&self) -> Result<Member> {
        let member = Member {
            image: json!({ "select": { "strategy": "NewestBuild" } }),
            ..self.member("newest", self.of.images.clone(), json!({ "interval": "1h", "dryRun": true }))
        };
        fleet::create(self.lab, std::slice::from_ref(&member)).await.map(|()| member)
    }

    /// It writes to the policy's own git repository, which is behind `proxy`, with a login that gets no answer.
    pub async fn with_hanging_login(&self, proxy: &GitProxy) -> Result<Member> {
        let name = format!("{}-login", self.of.name);
        let data = json!({ "url": proxy.server.url, "username": "stranger", "password": "unheard" });
        self.lab.cluster.secret(&name, data).await?;
        proxy.set(Fault::Strangers);
        let write_back = json!({ "method": "Git", "git": { "secretRef": { "name": name } } });
        let member = self.member("login", self.of.images.clone(), json!({ "writeBack": write_back }));
        fleet::create(self.lab, std::slice::from_ref(&member)).await?;
        proxy.until_held().await.map(|()| member)
    }

    /// 48 Applications with an update that is due, whose patches go to a webhook that hangs.
    pub async fn with_hanging_webhook(&self) -> Result<SilentWebhook> {
        let (name, listener) = (&self.of.name, TcpListener::bind("127.0.0.1:0").await?);
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": { "name": name },
            "webhooks": [{
                "name": "silent.example.com", "clientConfig": { "url": format!("https://{}", listener.local_addr()?) },
                "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
                "rules": [{ "apiGroups": ["argoproj.io"], "apiVersions": ["*"], "resources": ["applications"], "operations": ["UPDATE"] }],
                "matchConditions": [{ "name": "frozen", "expression": format!("request.name.startsWith('{name}-frozen-')") }],
            }],
        });
        self.lab.cluster.apply(&configuration.to_string()).await?;
        let (most_open, mut tasks) = (Arc::new(AtomicUsize::new(0)), JoinSet::new());
        tasks.spawn(say_nothing(listener, most_open.clone()));

        let path = format!("shop/{name}/frozen");
        let image = format!("{REGISTRY}/{path}");
        let member =
            |index| self.member(&format!("frozen-{index}"), vec![image.clone()], json!({ "interval": "2s" }));
        let members: Vec<Member> = (0..FROZEN).map(member).collect();
        self.lab.gitea.push(&path, "1.0.0", &Image::default()).await?;
        fleet::create(self.lab, &members).await?;
        fleet::until(self.lab, &members, "Running").await?;
        self.lab.gitea.push(&path, "1.1.0", &Image::default()).await?;
        Ok(SilentWebhook { members, most_open, _tasks: tasks })
    }
}

impl SilentWebhook {
    pub async fn until_open(&self, count: usize) -> Result<()> {
        let reached = || async {
            let most = self.most_open.load(Ordering::Relaxed);
            ensure!(most >= count, "there have been {most}");
            Ok(())
        };
        eventually(&format!("{count} patches to hang at once"), reached).await
    }
}

async fn say_nothing(listener: TcpListener, most_open: Arc<AtomicUsize>) {
    let mut open = JoinSet::new();
    while let Ok((mut stream, _)) = listener.accept().await {
        open.spawn(async move { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await });
        while open.try_join_next().is_some() {}
        most_open.fetch_max(open.len(), Ordering::Relaxed);
    }
}

/// The part of an Application that has them.
fn large_values(edition: usize) -> Value {
    let mut values: String = (0..IMAGES).map(|index| format!("i{index}:\n  tag: 1.0.0\n")).collect();
    let mut settings = (0..).map(|index| format!("setting{index}:\n  enabled: true\n  edition: {edition}\n"));
    while values.len() < VALUES_BYTES {
        values.extend(settings.next());
    }
    let source = json!({ "source": { "helm": { "values": values } } });
    json!({ "spec": source, "status": { "sync": { "comparedTo": source } } })
}
