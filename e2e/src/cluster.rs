//! A real control plane: etcd, kube-apiserver and kube-controller-manager. Its Nodes are only objects.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::process::lines_with;
use crate::{Programs, Purpose, documents, eventually};

/// The namespace of Argo CD, the Applications and the policies.
pub const NAMESPACE: &str = "argocd";

/// Records each request of a ServiceAccount, which only landfall uses, so that tests can count its writes.
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - {level: Request, userGroups: ['system:serviceaccounts'], resources: [{group: argoproj.io}, {group: events.k8s.io}]}
  - {level: Metadata, userGroups: ['system:serviceaccounts']}
";

/// Costs each writer the same.
const BENCH_AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules: [{level: Metadata, verbs: [create, update, patch, delete]}]
";

const CONTROLLERS: &str =
    "deployment,replicaset,statefulset,daemonset,job,cronjob,garbagecollector,serviceaccount,namespace";

/// A DaemonSet gets one Pod for each.
const NODES: &str = "
{apiVersion: v1, kind: Node, metadata: {name: node-1}}
---
{apiVersion: v1, kind: Node, metadata: {name: node-2}}
";

#[derive(Clone)]
pub struct Cluster {
    /// With every right.
    pub client: Client,
    programs: Programs,
    server: String,
    /// The API server, and how it is started.
    api_server: Arc<tokio::sync::Mutex<(Child, Command)>>,
}

impl Cluster {
    pub async fn start(programs: &Programs, purpose: Purpose) -> Result<Self> {
        programs
            .write("audit.yaml", if purpose == Purpose::Bench { BENCH_AUDIT_POLICY } else { AUDIT_POLICY })?;
        let etcd = start_etcd(programs)?;
        let token = format!("{:x}{:x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1));
        let (server, mut command) = api_server(programs, &etcd, &token).await?;
        let api_server = Arc::new((programs.spawn("kube-apiserver", &mut command)?, command).into());
        let kubeconfig = write_kubeconfig(programs, "kubeconfig", &server, &token)?;
        let connect = || async {
            let config = Kubeconfig::read_from(&kubeconfig)?;
            let client = Client::try_from(
                Config::from_custom_kubeconfig(config, &KubeConfigOptions::default()).await?,
            )?;
            client.request_text(kube::core::Request::new("").get("readyz", &Default::default())?).await?;
            Ok(client)
        };
        let client = eventually("the API server", connect)
            .await
            .with_context(|| programs.last_words("kube-apiserver"))?;

        let mut manager = programs.command("kube-controller-manager");
        manager.args([
            "--kubeconfig",
            &kubeconfig,
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=200",
        ]);
        manager.args(["--controllers", CONTROLLERS]);
        programs.spawn("kube-controller-manager", &mut manager)?;
        let cluster = Self { client, programs: programs.clone(), server, api_server };
        cluster.apply(NODES).await?;
        Ok(cluster)
    }

    /// Kills the API server, and starts it again after `meanwhile`.
    pub async fn restart_api_server(&self, meanwhile: impl Future<Output = Result<()>>) -> Result<()> {
        let (process, command) = &mut *self.api_server.lock().await;
        process.kill().await?;
        let outcome = meanwhile.await;
        *process = self.programs.spawn("kube-apiserver", command)?;
        let ready = || async {
            Ok(self
                .client
                .request_text(kube::core::Request::new("").get("readyz", &Default::default())?)
                .await?)
        };
        eventually("the API server", ready).await.and(outcome)
    }

    pub async fn token(&self, namespace: &str, account: &str) -> Result<String> {
        let request =
            serde_json::from_value(json!({ "spec": { "audiences": [], "expirationSeconds": 30 * 86_400 } }))?;
        let accounts = Api::<ServiceAccount>::namespaced(self.client.clone(), namespace);
        let issued = accounts.create_token_request(account, &Default::default(), &request).await?;
        serde_json::from_value(json!(issued)["status"]["token"].take()).context("no token")
    }

    /// Writes a kubeconfig for another user, and returns its path.
    pub fn kubeconfig(&self, name: &str, token: &str) -> Result<String> {
        write_kubeconfig(&self.programs, name, &self.server, token)
    }

    pub async fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        Programs::run(self.programs.command("kubectl").args(arguments)).await
    }

    /// `namespace` is empty for a kind that has none.
    pub fn api(&self, api_version: &str, kind: &str, namespace: &str) -> Api<DynamicObject> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            "" => Api::all_with(self.client.clone(), &resource),
            _ => Api::namespaced_with(self.client.clone(), namespace, &resource),
        }
    }

    /// The API and name of the object that a manifest describes.
    pub fn api_of<'a>(&self, object: &'a Value) -> (Api<DynamicObject>, &'a str) {
        let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        (self.api(text("/apiVersion"), text("/kind"), text("/metadata/namespace")), text("/metadata/name"))
    }

    pub fn applications(&self) -> Api<DynamicObject> {
        self.api("argoproj.io/v1alpha1", "Application", NAMESPACE)
    }

    pub async fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        let listed = self.api(api_version, kind, namespace).list(&ListParams::default()).await?;
        Ok(listed.into_iter().map(|object| json!(object)).collect())
    }

    /// Applies each document on the server, which refuses unknown fields.
    pub async fn apply(&self, yaml: &str) -> Result<()> {
        for object in documents(yaml)? {
            let (api, name) = self.api_of(&object);
            api.patch(name, &PatchParams::apply("lab").force().validation_strict(), &Patch::Apply(&object))
                .await?;
        }
        Ok(())
    }

    /// In Argo CD's namespace.
    pub async fn secret(&self, name: &str, data: Value) -> Result<()> {
        let metadata = json!({ "name": name, "namespace": NAMESPACE });
        self.apply(
            &json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data })
                .to_string(),
        )
        .await
    }

    /// Applies CRDs, and waits until they are served.
    pub async fn install_crds(&self, path: &std::path::Path) -> Result<()> {
        let path = path.display().to_string();
        self.kubectl(&["apply", "--server-side", "--filename", &path]).await?;
        let established = || self.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]);
        eventually("the CRDs", established).await.map(drop)
    }

    /// The requests that landfall has made, as the API server's audit log has them, whose line has `text`.
    pub fn audit(&self, text: &str) -> Vec<Value> {
        let lines = lines_with(&self.programs.log_path("audit"), text);
        lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

fn start_etcd(programs: &Programs) -> Result<String> {
    let [clients, peers] = [(); 2].map(|()| format!("http://127.0.0.1:{}", programs.free_port()));
    let mut etcd = programs.command("etcd");
    etcd.args(["--data-dir=etcd", "--listen-client-urls", &clients, "--advertise-client-urls", &clients]);
    etcd.args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers]);
    etcd.args(["--initial-cluster", &format!("default={peers}"), "--unsafe-no-fsync"]);
    if cfg!(target_arch = "aarch64") {
        etcd.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    }
    programs.spawn("etcd", &mut etcd)?;
    Ok(clients)
}

/// Its URL, and the command that starts it.
async fn api_server(programs: &Programs, etcd: &str, token: &str) -> Result<(String, Command)> {
    let key = ["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "sa.key"];
    Programs::run(programs.command("openssl").args(key)).await?;
    programs.write("tokens.csv", format!("{token},admin,admin,system:masters\n"))?;
    let port = programs.free_port();
    let server = format!("https://127.0.0.1:{port}");
    let mut command = programs.command("kube-apiserver");
    // With a large fleet, its lazy collector would otherwise take all of the machine's memory.
    command.env("GOMEMLIMIT", "10GiB");
    command.args([
        "--etcd-servers",
        etcd,
        "--secure-port",
        &port.to_string(),
        "--service-account-issuer",
        &server,
    ]);
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--cert-dir=certs",
        "--service-account-key-file=sa.key",
        "--service-account-signing-key-file=sa.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--enable-priority-and-fairness=false",
        "--service-cluster-ip-range=127.200.0.0/16",
        // No kubelet reports the Nodes ready, so this plugin's taint would stay on them.
        "--disable-admission-plugins=TaintNodesByCondition",
        // For tests that change Pods at admission, as a service mesh does.
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        "--audit-policy-file=audit.yaml",
        "--audit-log-path=logs/audit.log",
        "--audit-log-maxsize=100000",
    ]);
    Ok((server, command))
}

fn write_kubeconfig(programs: &Programs, name: &str, server: &str, token: &str) -> Result<String> {
    let authority = programs.dir().join("certs/apiserver.crt");
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{ "name": "lab", "cluster": { "server": server, "certificate-authority": authority } }],
        "users": [{ "name": "lab", "user": { "token": token } }],
        "contexts": [{ "name": "lab", "context": { "cluster": "lab", "user": "lab", "namespace": NAMESPACE } }],
    });
    programs.write(name, config.to_string())
}
