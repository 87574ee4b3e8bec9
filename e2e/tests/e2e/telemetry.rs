//! Traces, metrics and logs, and what the chart ships for them.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use landfall_e2e::collector::{Collector, Span, attribute};
use landfall_e2e::git_proxy::Fault;
use landfall_e2e::{
    Image, NAMESPACE, Operator, PASSWORD, Programs, REGISTRY, Scenario, USER, WEBHOOK_SECRET, documents,
    eventually, plain_http, project,
};
use serde_json::{Value, json};

use crate::pair::Pair;
use crate::{API, HELM, by_git};

crate::tests![one_update_observed, no_secret_shows, alert_rules];

/// Chart values that send traces at once.
fn tracing_to(collector: &Collector, s: &Scenario) -> String {
    let certificates = &s.lab.certificates;
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.server.url.as_str()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=collector-marker"),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", &certificates.authority.certificate),
        ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", &certificates.client.certificate),
        ("OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY", &certificates.client.key),
        ("OTEL_BSP_SCHEDULE_DELAY", "200"),
    ];
    format!("extraEnv: {}", json!(variables.map(|(name, value)| json!({ "name": name, "value": value }))))
}

/// Case 96: its collector has a private authority.
async fn one_update_observed(s: Scenario) -> Result<()> {
    let collector = Collector::start(Some(&s.lab.certificates)).await?;
    let values = tracing_to(&collector, &s);
    let (pair, [leader, standby]) = Pair::install(s, &values).await?;
    leader.start().await?;
    standby.start().await?;
    let prometheus = Prometheus::scraping(&pair.patched, &[&leader, &standby])?;
    let pair = pair.settle("1h").await?;
    pair.push("1.1.0").await?;

    let http = pair.patched.lab.certificates.client()?;
    for (s, byte) in pair.both().into_iter().zip(["11", "22"]) {
        let request = http.post(format!("{}/generic", standby.webhooks)).bearer_auth(WEBHOOK_SECRET);
        let request = request.header("traceparent", format!("00-{}-{}-01", byte.repeat(16), "33".repeat(8)));
        request.json(&json!({ "repository": s.expand("${IMAGES}/api") })).send().await?.error_for_status()?;
    }
    pair.until_landed("1.1.0").await?;
    for (s, byte, method) in [(&pair.patched, 0x11, "Application"), (&pair.in_git, 0x22, "Git")] {
        let child = async |name: &str, parent: &[u8]| {
            collector
                .span(name, |span: &Span| span.trace_id == [byte; 16] && span.parent_span_id == parent)
                .await
        };
        let webhook = child("webhook", &[0x33; 8]).await?;
        let scan = child("scan", &child("relay", &webhook.span_id).await?.span_id).await?;
        let (proof, write) = (child("proof", &scan.span_id).await?, child("write", &scan.span_id).await?);
        child("render", &proof.span_id).await?;
        assert!(proof.end_time_unix_nano <= write.start_time_unix_nano);
        assert_eq!(
            [attribute(&write.attributes, "policy"), attribute(&write.attributes, "method")],
            [&s.name, method]
        );
        let rollout =
            collector.span("rollout", |span| attribute(&span.attributes, "policy") == s.name).await?;
        let links: Vec<_> = rollout.links.iter().map(|link| (&link.trace_id, &link.span_id)).collect();
        assert_eq!(
            (links, attribute(&rollout.attributes, "reason")),
            (vec![(&scan.trace_id, &scan.span_id)], "Running")
        );
    }
    assert_eq!(
        collector.sender("x-key", "service.name"),
        Some(("collector-marker".into(), "landfall".into()))
    );

    for (series, expected) in [
        (r#"landfall_images{state="Applied",reason="Running"}"#, 2.0),
        (r#"landfall_writes_total{method="Git"}"#, 1.0),
        (r#"landfall_update_seconds_count{method="Application"}"#, 1.0),
        (r#"landfall_update_seconds_count{method="Git"}"#, 1.0),
        (r#"landfall_git_operation_seconds_count{operation="push",outcome="ok"}"#, 1.0),
        (r#"landfall_queue_depth{queue="reconcile"}"#, 0.0),
        (r#"landfall_queue_depth{queue="event"}"#, 0.0),
        (r#"landfall_queue_depth{queue="git"}"#, 0.0),
    ] {
        leader.until_metric(series, |value| value == expected).await?;
    }
    assert_eq!(standby.metric("landfall_images").await?, 0.0);
    assert!(!leader.metrics().await?.contains(&pair.patched.name), "a label holds a user's name");

    let lines: Vec<Value> = leader.log().lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let is_traced = |line: &Value| line["policy"] == pair.patched.name && line["trace_id"] == "11".repeat(16);
    assert!(lines.iter().any(|line| is_traced(line) && line["reason"] == "AwaitingRefresh"), "{lines:?}");
    pair.patched.patch_policy("spec: {interval: 1s}").await?;
    pair.patched.scans("api", 3).await?;
    assert_eq!(leader.log().lines().count(), lines.len(), "{}", leader.log());

    let lost = pair.patched.sibling("lost");
    lost.policy(API).await?;
    prometheus.has_data_for_the_dashboard().await
}

/// The real one. It stops when dropped.
struct Prometheus {
    url: String,
    _process: tokio::process::Child,
}

impl Prometheus {
    fn scraping(s: &Scenario, pods: &[&Operator]) -> Result<Self> {
        let (programs, address) = (&s.lab.programs, format!("127.0.0.1:{}", s.lab.programs.free_port()));
        let targets: Vec<&str> = pods.iter().map(|pod| pod.probes.trim_start_matches("http://")).collect();
        let job = json!({ "job_name": "landfall", "scrape_interval": "1s", "static_configs": [{ "targets": targets }] });
        let config = programs.write("prometheus.yaml", json!({ "scrape_configs": [job] }).to_string())?;
        let mut command = programs.command("prometheus");
        command.args([
            "--config.file",
            &config,
            "--web.listen-address",
            &address,
            "--storage.tsdb.path=prometheus",
        ]);
        Ok(Self {
            url: format!("http://{address}"),
            _process: programs.spawn("prometheus", command.kill_on_drop(true))?,
        })
    }

    async fn has_data_for_the_dashboard(&self) -> Result<()> {
        let dashboard: Value =
            serde_json::from_slice(&std::fs::read(project("charts/landfall/files/dashboard.json"))?)?;
        let targets = dashboard["panels"]
            .as_array()
            .context("no panels")?
            .iter()
            .flat_map(|panel| panel["targets"].as_array());
        let (http, mut count) = (plain_http()?, 0);
        for target in targets.flatten() {
            let query = target["expr"].as_str().context("no query")?.replace("$__rate_interval", "5m");
            let query = query.replace("$job", "landfall").replace("$namespace", ".*");
            let answered = || async {
                let reply: Value = http
                    .get(format!("{}/api/v1/query", self.url))
                    .query(&[("query", &query)])
                    .send()
                    .await?
                    .json()
                    .await?;
                ensure!(reply["data"]["result"][0].is_object(), "{reply}");
                Ok(())
            };
            eventually(&query, answered).await?;
            count += 1;
        }
        ensure!(count > 20, "there are {count} queries");
        Ok(())
    }
}

/// Right and wrong secrets of every kind, at the level `debug` for the libraries too.
async fn no_secret_shows(s: Scenario) -> Result<()> {
    let collector = Collector::start(None).await?;
    let values = format!("{{log: debug, {}}}", tracing_to(&collector, &s));
    let (pair, [pod]) = Pair::start(s, &values).await?;
    let (s, lab) = (&pair.patched, &pair.patched.lab);
    let [right, wrong, wrong_git, in_url, broken] =
        ["right", "wrong", "wrong-git", "in-url", "broken"].map(|suffix| s.sibling(suffix));
    lab.gitea.push(&format!("private/{}", s.name), "1.1.0", &Image::default()).await?;
    let private = format!(
        "images: [{{alias: api, repository: '{REGISTRY}/private/{}', pullSecretRef: {{name: '${{NAME}}'}}, target: {{helm: {{tag: api.image.tag}}}}}}]",
        s.name
    );
    right.secret(&right.name, json!({ "url": REGISTRY, "username": USER, "password": PASSWORD })).await?;
    wrong
        .secret(&wrong.name, json!({ "url": REGISTRY, "username": USER, "password": "wrong-marker" }))
        .await?;
    broken.secret(&broken.name, json!({ ".dockerconfigjson": r#"{"auths": "broken-marker"}"# })).await?;
    wrong_git
        .secret(&wrong_git.name, json!({ "url": lab.gitea.url, "username": USER, "password": "git-marker" }))
        .await?;
    let with_password = s.expand("${GIT}").replace("://", "://someone:url-marker@");
    let own_image = |policy: String| policy.replace("${IMAGES}", &s.expand("${IMAGES}"));
    let cases = [
        (&right, s.expand("${GIT}"), format!("{{preflight: Disabled, {private}}}"), "AwaitingRefresh"),
        (&wrong, s.expand("${GIT}"), private.clone(), "CredentialsInvalid"),
        (&broken, s.expand("${GIT}"), private.clone(), "CredentialsInvalid"),
        (
            &wrong_git,
            s.expand("${GIT}"),
            own_image(by_git("secretRef: {name: '${NAME}'}")),
            "CredentialsInvalid",
        ),
        (
            &in_url,
            with_password.replace("/shop/", "/private/"),
            own_image(format!("{{preflight: Required, {API}}}")),
            "RenderFailed",
        ),
    ];
    pair.push("1.1.0").await?;
    for (case, url, policy, _) in &cases {
        let spec = HELM.replace("path:", &format!("repoURL: '{url}', path:"));
        case.create_observed(&case.name, &spec, &json!({ "sourceType": "Helm" })).await?;
        case.policy(policy).await?;
    }
    for (case, _, _, reason) in &cases {
        case.events_until(reason).await?;
    }
    pair.until_landed("1.1.0").await?;
    pair.git.set(Fault::Reset);
    pair.in_git.until("reason: GitFailed").await?;
    let http = lab.certificates.client()?;
    for secret in [WEBHOOK_SECRET, "webhook-marker"] {
        http.post(format!("{}/generic?secret={secret}", pod.webhooks))
            .bearer_auth(secret)
            .body("body-marker")
            .send()
            .await?;
    }
    pair.hint(&pod).await?;

    let metrics = pod.metrics().await?;
    assert!(pod.stop("TERM").await?.success());
    let mut objects = lab.cluster.list("events.k8s.io/v1", "Event", NAMESPACE).await?;
    objects.extend(lab.cluster.list("landfall.dev/v1alpha1", "ImageUpdatePolicy", NAMESPACE).await?);
    objects.retain(|object| object.to_string().contains(&s.name));
    let mut secrets = vec!["marker".to_owned()];
    secrets.extend(
        [PASSWORD, "wrong-marker", "git-marker"]
            .map(|password| BASE64_STANDARD.encode(format!("{USER}:{password}"))),
    );
    // The start of Gitea's tokens and the ServiceAccount's, and of a Secret's data.
    secrets.extend([
        "eyJhbGci".into(),
        BASE64_STANDARD.encode("lab-marker-p"),
        BASE64_STANDARD.encode("someone:url-"),
    ]);
    for (place, text, sign) in [
        ("log", pod.log(), "\"DEBUG\""),
        ("metrics", metrics, "CredentialsInvalid"),
        ("traces", collector.text(), "Secret no-secret-shows-wrong"),
        ("cluster", json!(objects).to_string(), "CredentialsInvalid"),
    ] {
        assert!(text.contains(sign), "there is nothing to search in the {place}");
        for secret in &secrets {
            let around = text
                .find(secret)
                .map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at + secret.len()]);
            assert_eq!(around, None, "in the {place}");
        }
    }
    Ok(())
}

async fn alert_rules(s: Scenario) -> Result<()> {
    let programs = &s.lab.programs;
    let mut helm = programs.command("helm");
    helm.args([
        "template",
        "landfall",
        "--namespace=ops",
        "--set=metrics.alerts.enabled=true",
        "--show-only=templates/monitoring.yaml",
    ]);
    let rendered = documents(&Programs::run(helm.arg(project("charts/landfall"))).await?)?;
    let rules = programs.write("alerts/rules.yaml", rendered[0]["spec"].to_string())?;
    let tests = programs.write("alerts/tests.yaml", include_str!("../../fixtures/alert-tests.yaml"))?;
    Programs::run(programs.command("promtool").args(["check", "rules", &rules])).await?;
    Programs::run(programs.command("promtool").args(["test", "rules", &tests])).await?;

    let manual = std::fs::read_to_string(project("docs/operations.md"))?;
    for rule in rendered[0]["spec"]["groups"][0]["rules"].as_array().context("no rules")? {
        let name = rule["alert"].as_str().context("no name")?;
        assert!(manual.contains(&format!("| `{name}` |")), "docs/operations.md lacks {name}");
    }
    Ok(())
}
