//! landfall, installed by `helm install`.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Certificates, Cluster, Gitea, Operator, Programs, REGISTRY, WEBHOOK_SECRET, eventually, project,
};

/// It has the name of its namespace.
pub struct Release {
    programs: Programs,
    cluster: Cluster,
    name: String,
}

impl Release {
    pub async fn install(
        programs: &Programs,
        cluster: &Cluster,
        certificates: &Certificates,
        name: &str,
        values: &Value,
    ) -> Result<Self> {
        cluster.apply(&prerequisites(certificates, name)?).await?;
        let values = programs.write(&format!("releases/{name}.yaml"), values.to_string())?;
        let mut helm = programs.command("helm");
        let chart = project("").join(std::env::var_os("CHART").unwrap_or("charts/landfall".into()));
        helm.args(["install", name, "--namespace", name, "--values", &values]).arg(chart);
        Programs::run(&mut helm).await?;
        Ok(Self { programs: programs.clone(), cluster: cluster.clone(), name: name.into() })
    }

    /// The Pods of one of its shards, or of its first Deployment, ready to be started.
    pub async fn pods<const N: usize>(&self, shard: Option<&str>) -> Result<[Operator; N]> {
        let created = || async {
            let mut pods = self.cluster.list("v1", "Pod", &self.name).await?;
            pods.retain(|pod| pod["metadata"]["labels"]["landfall.dev/shard"].as_str() == shard);
            pods.retain(|pod| pod["metadata"]["labels"]["app.kubernetes.io/part-of"] == "landfall");
            ensure!(pods.len() == N, "there are {}", pods.len());
            Ok(pods)
        };
        let mut operators = Vec::new();
        for pod in eventually("the chart's Pods", created).await? {
            operators.push(Operator::of_pod(&self.programs, &self.cluster, pod).await?);
        }
        operators.try_into().map_err(|_| anyhow::anyhow!("a Pod is missing"))
    }
}

/// The namespace, and the Secrets that the chart mounts.
fn prerequisites(certificates: &Certificates, namespace: &str) -> Result<String> {
    // The Pod Security level `restricted` must admit the chart's Pod. A test's namespace has other Pods too.
    let level = if namespace == "landfall" { "restricted" } else { "privileged" };
    let labels = json!({ "pod-security.kubernetes.io/enforce": level });
    let secret = |name: &str, data: Value| json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name, "namespace": namespace }, "stringData": data });
    let [certificate, key] =
        [&certificates.server.certificate, &certificates.server.key].map(std::fs::read_to_string);
    let objects = [
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace, "labels": labels } }),
        secret("webhook-tls", json!({ "tls.crt": certificate?, "tls.key": key? })),
        secret(
            "landfall-webhook",
            json!({ "generic": WEBHOOK_SECRET, "gitea": WEBHOOK_SECRET, "distribution": WEBHOOK_SECRET }),
        ),
    ];
    Ok(objects.map(|object| object.to_string()).join("\n---\n"))
}

/// The lab's own. It leaves the policies of the shard `side` to the releases of single tests.
pub fn values(
    programs: &Programs,
    gitea: &Gitea,
    certificates: &Certificates,
    distribution_port: u16,
) -> Value {
    let team = |name: &str| json!({ "prefix": name, "secretRef": { "name": format!("team-{name}") } });
    let registries = json!([
        // Small pages, so that listings in the lab follow Gitea's `Link` headers.
        { "host": REGISTRY, "url": gitea.url, "pageSize": 3 },
        { "host": "teams.example.com", "url": gitea.url, "credentials": [team("red"), team("blue")] },
        { "host": "mirrored.example.com", "mirror": format!("{REGISTRY}/private") },
        {
            "host": "distribution.example.com",
            "url": format!("https://127.0.0.1:{distribution_port}"),
            "caFile": certificates.authority.certificate,
            "clientCertFile": certificates.client.certificate,
            "clientKeyFile": certificates.client.key,
        },
        { "host": "plain.example.com", "url": format!("http://127.0.0.1:{distribution_port}") },
        // Nothing listens at these.
        { "host": "down.example.com", "url": format!("http://127.0.0.1:{}", programs.free_port()) },
        { "host": "forbidden.example.com", "url": format!("http://127.0.0.1:{}", programs.free_port()) },
    ]);
    // A mistake in a test then reaches no real registry.
    let hosts = registries.as_array().into_iter().flatten().map(|registry| &registry["host"]);
    let allowed: Vec<&Value> = hosts.filter(|host| *host != "forbidden.example.com").collect();
    json!({
        "config": { "registries": registries, "allowedRegistries": allowed, "warmUpAfter": "24h",
            "git": { "pullRequest": { "provider": "Gitea" } } },
        "shards": ["side"],
        "webhook": { "enabled": true, "tls": { "secretName": "webhook-tls" } },
    })
}
