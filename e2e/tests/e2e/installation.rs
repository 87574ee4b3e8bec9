//! What landfall takes from Argo CD's own installation. Each test has a namespace that stands for Argo CD's.

use anyhow::Result;
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::{Operator, Scenario};
use serde_json::{Value, json};

use crate::{assert_says, message};

crate::tests![cases_91_and_92_helm_and_apis, case_93_set_policy, case_93_global_project];

async fn operator(s: &mut Scenario) -> Result<Operator> {
    let [operator] = s.own_release("argocdNamespace: '${NAME}'").await?.pods(Some("own")).await?;
    operator.start().await.map(|()| operator)
}

/// One of Argo CD's Deployments, with no Pod.
async fn component(s: &Scenario, name: &str, mut container: Value) -> Result<()> {
    container["name"] = name.into();
    let labels = json!({ "app.kubernetes.io/component": name });
    let template = json!({ "metadata": { "labels": labels }, "spec": { "containers": [container] } });
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": name, "namespace": s.name, "labels": labels },
        "spec": { "replicas": 0, "selector": { "matchLabels": labels }, "template": template },
    });
    s.apply(&deployment.to_string()).await
}

fn member(s: &Scenario, spec: Value) -> Member {
    let member = Member::new("shop".into(), &s.expand("${GIT}"), vec![s.expand("${IMAGES}/api")], spec);
    Member { namespace: s.name.clone(), labels: s.labels.clone(), ..member }
}

async fn cases_91_and_92_helm_and_apis(mut s: Scenario) -> Result<()> {
    let only_3 =
        r#"{{ if not (hasPrefix "v3." .Capabilities.HelmVersion.Version) }}{{ fail "not Helm 3" }}{{ end }}"#;
    s.commit(&[("chart/templates/only-3.yaml", only_3)]).await?;
    s.push("api", "1.1.0").await?;
    component(&s, "repo-server", json!({ "image": "quay.io/argoproj/argocd:v3.4.5" })).await?;
    let _operator = operator(&mut s).await?;
    let member = member(&s, json!({ "preflight": "Required" }));
    let members = [Member { image: json!({ "target": null }), has_parameters: false, ..member }];
    let mut application = members[0].application();
    let apis: Vec<String> = (0..2500)
        .map(|number| format!("group{number}.provider.crossplane.example.com/v1beta1/SomeKind"))
        .collect();
    application["spec"]["source"]["helm"]["apiVersions"] = json!(apis);
    s.apply(&format!("{application}\n---\n{}", members[0].policy())).await?;
    let status = &fleet::until(&s.lab, &members, "AwaitingRefresh").await?[0]["images"][0];
    assert_eq!(
        [&status["target"]["helm"]["tag"], &status["lastWrite"]["proved"]],
        [&json!("api.image.tag"), &json!(true)]
    );

    let render = async |config: &str| {
        let config = s.lab.programs.write(&format!("{}.yaml", s.name), config)?;
        s.landfall(&["render", "shop", "--namespace", &s.name, "--config", &config]).await
    };
    let (code, _, errors) = render("helmVersion: 4").await?;
    assert_eq!(code, 1);
    assert_says(&errors, &["helm says", "not Helm 3"]);
    component(&s, "repo-server", json!({ "image": "quay.io/argoproj/argocd:v3.5.1" })).await?;
    assert_eq!([render("{}").await?.0, render("helmVersion: 3").await?.0], [1, 0]);
    Ok(())
}

async fn case_93_set_policy(mut s: Scenario) -> Result<()> {
    s.push("api", "1.1.0").await?;
    let _operator = operator(&mut s).await?;
    let members = [member(&s, json!({}))];
    let mut application = members[0].application();
    let template = json!({ "metadata": {}, "spec": application["spec"] });
    let set = json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": { "name": "fleet", "namespace": s.name },
        "spec": { "generators": [], "template": template },
    });
    s.apply(&set.to_string()).await?;
    let uid = s.lab.cluster.api_of(&set).0.get("fleet").await?.metadata.uid;
    application["metadata"]["ownerReferences"] =
        json!([{ "apiVersion": set["apiVersion"], "kind": set["kind"], "name": "fleet", "uid": uid }]);
    s.apply(&format!("{application}\n---\n{}", members[0].policy())).await?;
    fleet::until(&s.lab, &members, "OwnedByApplicationSet").await?;
    component(
        &s,
        "applicationset-controller",
        json!({ "image": "argocd", "args": ["--policy", "create-only"] }),
    )
    .await?;
    fleet::until(&s.lab, &members, "AwaitingRefresh").await.map(drop)
}

async fn case_93_global_project(mut s: Scenario) -> Result<()> {
    s.commit(&[]).await?;
    s.push("api", "1.1.0").await?;
    let tenant = s.child("team").await?;
    let values = "{argocdNamespace: '${NAME}', applicationNamespaces: ['${NAME}-team']}";
    let [operator] = s.own_release(values).await?.pods(Some("own")).await?;
    operator.start().await?;
    let login = json!({ "url": s.expand("${GIT}"), "username": landfall_e2e::USER, "password": landfall_e2e::PASSWORD });
    s.apply(&format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {{name: default, namespace: '${{NAME}}', labels: {{tier: team}}}},
          spec: {{sourceNamespaces: ['*']}}}}
---
{{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {{name: all, namespace: '${{NAME}}'}}, spec: {{sourceRepos: ['*']}}}}
---
{{apiVersion: v1, kind: Secret, stringData: {login},
  metadata: {{name: git, namespace: '${{NAME}}', labels: {{argocd.argoproj.io/secret-type: repository}}}}}}"
    ))
    .await?;
    let member = member(&s, json!({ "interval": "1s", "writeBack": { "method": "Git" } }));
    let members = [Member { namespace: tenant.name.clone(), ..member }];
    fleet::create(&s.lab, &members).await?;
    assert_says(
        message(&fleet::until(&s.lab, &members, "CredentialsInvalid").await?[0], "i0"),
        &["sourceRepos"],
    );
    s.apply(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: '${NAME}'},
          data: {globalProjects: '[{projectName: all, labelSelector: {matchLabels: {tier: team}}}]'}}",
    )
    .await?;
    fleet::until(&s.lab, &members, "AwaitingRefresh").await.map(drop)
}
