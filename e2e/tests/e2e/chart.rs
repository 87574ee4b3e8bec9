//! The Helm chart, on the real API server.

use anyhow::Result;
use kube::api::{Patch, PatchParams};
use landfall_e2e::{Programs, Scenario, documents, project};
use serde_json::{Value, json};

use crate::assert_says;

crate::tests![
    least_privilege,
    chart_values,
    webhook_routes,
    fleet_objects,
    crd_upgrades_and_stays,
    install_yaml
];

async fn helm(s: &Scenario, arguments: &[&str]) -> Result<String> {
    Programs::run(s.lab.programs.command("helm").args(arguments)).await
}

async fn least_privilege(s: Scenario) -> Result<()> {
    for (request, allowed) in [
        ("patch applications.argoproj.io", true),
        ("get secrets", true),
        ("list secrets", true),
        ("watch secrets", false),
        ("get configmaps/argocd-tls-certs-cm", true),
        ("get configmaps/argocd-cm", true),
        ("get configmaps/argocd-rbac-cm", false),
        ("get secrets --namespace=default", false),
        ("update applications.argoproj.io", false),
        ("delete applications.argoproj.io", false),
        ("patch applicationsets.argoproj.io", false),
        ("patch imageupdatepolicies.landfall.dev", false),
        ("update imageupdatepolicysets.landfall.dev", false),
        ("delete imageupdaters.argocd-image-updater.argoproj.io", false),
        ("watch appprojects.argoproj.io", true),
        ("patch appprojects.argoproj.io", false),
        ("list pods", false),
        ("list configmaps", false),
        ("watch deployments.apps", true),
        ("list deployments.apps --namespace=default", false),
    ] {
        let mut arguments = vec!["--kubeconfig", &s.lab.operator.kubeconfig, "auth", "can-i"];
        arguments.extend(request.split(' '));
        assert_eq!(s.lab.cluster.kubectl(&arguments).await.is_ok(), allowed, "{request}");
    }
    let pod = &s.lab.cluster.list("v1", "Pod", "landfall").await?[0]["spec"];
    assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    let liveness = pod["containers"][0]["livenessProbe"]["httpGet"]["path"].as_str().unwrap();
    landfall_e2e::Operator::probe(&format!("{}{liveness}", s.lab.operator.probes), 200).await
}

async fn chart_values(s: Scenario) -> Result<()> {
    let chart = project("charts/landfall").display().to_string();
    helm(&s, &["lint", "--strict", &chart]).await?;
    for (setting, says) in
        [("replica=2", "replica"), ("config.registries[0].url=http://a", "host"), ("metrics.port=80", "port")]
    {
        let error = helm(&s, &["template", &chart, "--set", setting]).await.expect_err(setting);
        assert_says(&error.to_string(), &["schema", says]);
    }

    let digest = format!("sha256:{}", "a".repeat(64));
    let values = json!({
        "argocdNamespace": s.name, "log": "debug", "crds": { "install": false }, "rbac": { "secretNames": ["regcred"] },
        "image": { "repository": "registry.example.com/landfall", "tag": "1.10", "digest": digest },
        "imagePullSecrets": [{ "name": "pull" }], "serviceAccount": { "name": "007", "annotations": { "a": "b" } },
        "podLabels": { "team": "1" }, "podAnnotations": { "a": "b: c" }, "priorityClassName": "high",
        "nodeSelector": { "a": "b" }, "tolerations": [{ "operator": "Exists" }], "affinity": { "nodeAffinity": {} },
        "extraEnv": [{ "name": "A", "value": "b" }], "extraVolumes": [{ "name": "ca", "emptyDir": {} }],
        "extraVolumeMounts": [{ "name": "ca", "mountPath": "/ca" }],
    });
    let values = s.lab.programs.write("all-values.yaml", values.to_string())?;
    let rendered =
        helm(&s, &["template", "other", &chart, "--namespace", &s.name, "--values", &values]).await?;
    let file = s.lab.programs.write("all-values-rendered.yaml", &rendered)?;
    s.lab.cluster.kubectl(&["apply", "--dry-run=server", "--filename", &file]).await?;
    let objects = documents(&rendered)?;
    let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind);
    let pod = &of_kind("Deployment").unwrap()["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], format!("registry.example.com/landfall:1.10@{digest}"));
    assert_eq!((&pod["serviceAccountName"], &pod["priorityClassName"]), (&json!("007"), &json!("high")));
    let rules = objects.iter().flat_map(|object| object["rules"].as_array().into_iter().flatten());
    let for_secrets: Vec<&Value> = rules.filter(|rule| rule["resources"] == json!(["secrets"])).collect();
    assert_eq!(
        json!(for_secrets),
        json!([{ "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["regcred"], "verbs": ["get"] }]),
        "secretNames takes the right to list away"
    );
    assert_eq!(of_kind("CustomResourceDefinition"), None);
    Ok(())
}

async fn install_yaml(s: Scenario) -> Result<()> {
    let [chart, file] = ["charts/landfall", "install.yaml"].map(|path| project(path).display().to_string());
    let rendered = helm(&s, &["template", "landfall", &chart, "--namespace=argocd"]).await?;
    let rendered: Vec<&str> =
        rendered.lines().filter(|line| !line.contains("app.kubernetes.io/managed-by:")).collect();
    assert!(
        documents(&rendered.join("\n"))? == documents(&std::fs::read_to_string(&file)?)?,
        "install.yaml is stale: run `make generate`"
    );
    s.lab.cluster.kubectl(&["apply", "--dry-run=server", "--filename", &file]).await.map(drop)
}

async fn webhook_routes(s: Scenario) -> Result<()> {
    let chart = project("charts/landfall").display().to_string();
    let render = async |values: &str| {
        let values = s.lab.programs.write("webhook-values.yaml", values)?;
        let namespace = ["--namespace", &s.name, "--set=crds.install=false"];
        documents(
            &helm(&s, &[&["template", "other", &chart, "--values", &values][..], &namespace].concat())
                .await?,
        )
    };
    for (values, says) in [
        ("webhook: {ingress: {enabled: true, host: a.example.com}}", "needs webhook.enabled"),
        ("webhook: {enabled: true, ingress: {enabled: true}}", "webhook.ingress.host"),
        ("webhook: {enabled: true, httpRoute: {enabled: true}}", "parentRefs"),
        ("webhook: {enabled: true, port: 8080}", "metrics.port"),
    ] {
        assert_says(&render(values).await.expect_err(values).to_string(), &[says]);
    }
    assert!(render("{}").await?.iter().all(|object| object["kind"] != "Service"));

    let objects = render(
        "webhook: {enabled: true, service: {port: 81}, httpRoute: {enabled: true, parentRefs: [{name: public}]},
           ingress: {enabled: true, className: nginx, host: '*.example.com', tlsSecretName: '007'}}",
    )
    .await?;
    let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap();
    for kind in ["Service", "Ingress"] {
        s.apply(&of_kind(kind).to_string()).await?;
    }
    let (service, pod) = (of_kind("Service"), &of_kind("Deployment")["spec"]["template"]);
    let (name, port) = (&service["metadata"]["name"], &service["spec"]["ports"][0]);
    assert_eq!(port["targetPort"], pod["spec"]["containers"][0]["ports"][1]["name"]);
    for (label, value) in service["spec"]["selector"].as_object().unwrap() {
        assert_eq!(&pod["metadata"]["labels"][label], value);
    }
    let backend = &of_kind("Ingress")["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"];
    assert_eq!(backend, &json!({ "name": name, "port": { "name": port["name"] } }));
    assert_eq!(
        of_kind("HTTPRoute")["spec"]["rules"][0]["backendRefs"],
        json!([{ "name": name, "port": 81 }])
    );
    Ok(())
}

async fn fleet_objects(s: Scenario) -> Result<()> {
    let chart = project("charts/landfall").display().to_string();
    let render = async |values: &str| {
        let values = s.lab.programs.write("fleet-values.yaml", values)?;
        documents(
            &helm(
                &s,
                &[
                    "template",
                    "other",
                    &chart,
                    "--values",
                    &values,
                    "--namespace",
                    &s.name,
                    "--set=crds.install=false",
                ],
            )
            .await?,
        )
    };
    let refused = render("{replicas: 2, leaderElection: {enabled: false}}").await;
    assert_says(&refused.expect_err("two writers").to_string(), &["need leaderElection.enabled"]);
    let alone = json!(render("leaderElection: {enabled: false}").await?).to_string();
    assert!(alone.contains("Recreate") && !alone.contains("leases") && !alone.contains("--leader-elect"));

    let objects = render(
        "{replicas: 2, shards: [a, '007'], webhook: {enabled: true}, logFormat: text,
          networkPolicy: {enabled: true, webhookFrom: [{ipBlock: {cidr: 192.0.2.0/24}}], egress: [{ports: [{port: 443}]}]},
          metrics: {serviceMonitor: {enabled: true, labels: {release: prometheus}}, dashboard: {enabled: true}}}",
    )
    .await?;
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object["kind"] == kind);
    for object in objects.iter().filter(|object| object["kind"] != "ServiceMonitor") {
        let (api, name) = s.lab.cluster.api_of(object);
        api.patch(name, &PatchParams::apply("lab").dry_run().validation_strict(), &Patch::Apply(object))
            .await?;
    }
    let selects = |selector: &Value, object: &Value| {
        selector
            .as_object()
            .unwrap()
            .iter()
            .all(|(label, value)| object["metadata"]["labels"][label] == *value)
    };
    let pods: Vec<&Value> = of_kind("Deployment").map(|deployment| &deployment["spec"]["template"]).collect();
    let count = |selector: &Value| pods.iter().filter(|pod| selects(selector, pod)).count();
    for (kind, selector, expected) in [
        ("Deployment", "/spec/selector/matchLabels", vec![1; 3]),
        ("PodDisruptionBudget", "/spec/selector/matchLabels", vec![1; 3]),
        ("Service", "/spec/selector", vec![3; 2]),
        ("NetworkPolicy", "/spec/podSelector/matchLabels", vec![3]),
        ("NetworkPolicy", "/spec/ingress/0/from/0/podSelector/matchLabels", vec![3]),
        ("NetworkPolicy", "/spec/egress/0/to/0/podSelector/matchLabels", vec![3]),
    ] {
        let counts: Vec<usize> =
            of_kind(kind).map(|object| count(object.pointer(selector).unwrap())).collect();
        assert_eq!(counts, expected, "{kind} {selector}");
    }
    let monitor = &of_kind("ServiceMonitor").next().unwrap()["spec"];
    let monitored =
        of_kind("Service").filter(|service| selects(&monitor["selector"]["matchLabels"], service));
    assert_eq!(
        monitored.map(|service| &service["spec"]["ports"][0]["name"]).collect::<Vec<_>>(),
        [&monitor["endpoints"][0]["port"]]
    );
    let dashboard = of_kind("ConfigMap").find_map(|map| map["data"]["landfall.json"].as_str());
    assert_eq!(dashboard, Some(&*std::fs::read_to_string(project("charts/landfall/files/dashboard.json"))?));
    Ok(())
}

/// On a copy of the chart with another API group, so that the lab's own CRD is left alone.
async fn crd_upgrades_and_stays(s: Scenario) -> Result<()> {
    Programs::run(s.lab.programs.command("cp").arg("-R").arg(project("charts/landfall")).arg("chart-copy"))
        .await?;
    for other in ["policysets", "approvals", "notifiers"] {
        std::fs::remove_file(s.lab.programs.dir().join(format!("chart-copy/files/imageupdate{other}.yaml")))?;
    }
    let crd = std::fs::read_to_string(project("crds/imageupdatepolicies.yaml"))?;
    let crd = crd
        .replace("landfall.dev", "copy.example.com")
        .replace("- iup", "- copy")
        .replace("imageupdatepolic", "copypolic");
    let crd = crd.replace("ImageUpdatePolicy", "CopyPolicy");
    let namespace = format!("argocdNamespace={}", s.name);
    for (column, content) in
        [("Before", crd.replace("name: Application\n", "name: Before\n")), ("Application", crd.clone())]
    {
        s.lab.programs.write("chart-copy/files/imageupdatepolicies.yaml", content)?;
        helm(
            &s,
            &["upgrade", "--install", "copy", "chart-copy", "--namespace", &s.name, "--set", &namespace],
        )
        .await?;
        assert_eq!(first_column(&s).await?, column);
    }
    helm(&s, &["uninstall", "copy", "--namespace", &s.name]).await?;
    assert_eq!(first_column(&s).await?, "Application");
    Ok(())
}

async fn first_column(s: &Scenario) -> Result<String> {
    let output = "--output=jsonpath={.spec.versions[0].additionalPrinterColumns[0].name}";
    s.lab.cluster.kubectl(&["get", "crd", "copypolicies.copy.example.com", output]).await
}
