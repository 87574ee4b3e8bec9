//! `landfall migrate`, with each step that it prints.

use anyhow::{Result, ensure};
use landfall_e2e::peer::{self, GROUP};
use landfall_e2e::{Image, PASSWORD, Programs, REGISTRY, Scenario, USER, documents, project};
use serde_json::json;

use crate::assert_says;

crate::tests![printed_steps_work, case_90_the_second_chart, warns_while_an_updater_selects_it];

async fn printed_steps_work(s: Scenario) -> Result<()> {
    let image = format!("{REGISTRY}/private/{}", s.name);
    s.lab.gitea.push(&format!("private/{}", s.name), "1.1.0", &Image::default()).await?;
    s.commit(&[("chart/prod.yaml", &format!("api: {{image: {{repository: '{image}'}}}}\n"))]).await?;
    s.create_application("source: {path: chart, helm: {valueFiles: [prod.yaml]}}").await?;
    s.until_deployed().await?;
    let annotate = async |list: &str| {
        s.patch_application(&format!("metadata: {{annotations: {{{GROUP}/image-list: {list}}}}}")).await
    };
    annotate(&format!("'api={image}:1.x'")).await?;
    s.patch_application(&format!(
        "{{metadata: {{annotations: {{{GROUP}/pull-secret: 'secret:${{NAME}}/${{NAME}}-registry#my.login',
           {GROUP}/write-back-method: 'git:secret:argocd/${{NAME}}-git', {GROUP}/write-back-target: 'helmvalues:prod.yaml'}}}}}}"
    ))
    .await?;
    s.secret("${NAME}-git", json!({ "username": USER, "password": PASSWORD })).await?;
    s.apply(&format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: '${{NAME}}-registry', namespace: '${{NAME}}'}}, stringData: {{my.login: '{USER}:{PASSWORD}', other: x}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: argocd-image-updater-config, namespace: '${{NAME}}'}}, data: {{interval: 1s, git.user: Bot}}}}"
    ))
    .await?;

    // Other tests have Applications for the old tool too.
    let migrate = async |flags: &[&str]| {
        let (code, policies, report) = s.landfall(&[&["migrate"], flags].concat()).await?;
        ensure!(code == 0 && !report.contains(PASSWORD), "{report}");
        let own =
            policies.split("---\n").find(|policy| policy.contains(&format!("name: {}\n", s.name))).unwrap();
        s.lab.cluster.kubectl(&["apply", "--filename", &s.lab.programs.write("migrated.yaml", own)?]).await?;
        Ok(report)
    };
    let report = migrate(&["--dry-run-policies"]).await?;
    assert_says(&report, &[&s.expand("Application argocd/${NAME}: policy ${NAME}"), "name: Bot"]);
    s.until("{reason: CredentialsInvalid}").await?;
    let commands: Vec<&str> = report.lines().filter(|line| line.starts_with("  kubectl ")).collect();
    assert_eq!(commands.len(), 3, "{report}");
    Programs::run(s.lab.programs.command("sh").args(["-ec", &commands.join("\n")])).await?;
    s.until("{reason: DryRun, warnings: [{reason: ManagedByImageUpdater}]}").await?;
    assert_eq!(crate::writes(&s).await?, 0);

    let report = migrate(&["--all-namespaces"]).await?;
    assert!(!report.contains("kubectl "), "{report}");
    annotate("null").await?;
    s.until(
        "{reason: Running, images: [{live: [1.1.0], target: {helm: {tag: api.image.tag}}}], warnings: null}",
    )
    .await?;
    assert_eq!(s.repository().updates("main").await?.len(), 1);

    let (old, chart) =
        (project("tests/migrate/cluster.yaml").display().to_string(), project("charts/landfall"));
    let (_, values, _) = s.landfall(&["migrate", "--filename", &old, "--chart-values"]).await?;
    let values = s.lab.programs.write("migrated-values.yaml", values)?;
    let rendered =
        Programs::run(s.lab.programs.command("helm").args(["template", "--values", &values]).arg(chart))
            .await?;
    assert_says(
        &rendered,
        &["url: https://registry.internal.example.com", "automatic update of {{ application }}"],
    );
    let (_, policies, _) = s.landfall(&["migrate", "--filename", &old]).await?;
    assert_eq!(documents(&policies)?.len(), 2);
    s.lab
        .cluster
        .kubectl(&[
            "apply",
            "--dry-run=server",
            "--filename",
            &s.lab.programs.write("from-files.yaml", policies)?,
        ])
        .await
        .map(drop)
}

async fn case_90_the_second_chart(s: Scenario) -> Result<()> {
    let first = "{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}";
    s.commit(&[
        ("first/Chart.yaml", "{apiVersion: v2, name: first, version: 1.0.0}"),
        ("first/templates/a.yaml", first),
    ])
    .await?;
    s.create_application("sources: [{path: first, helm: {releaseName: first}}, {path: chart}]").await?;
    s.until_deployed().await?;
    s.push("api", "1.1.0").await?;
    let mut application = s.application().await?;
    application["metadata"]["annotations"] = s.yaml(&format!(
        "{{{GROUP}/image-list: 'api=${{IMAGES}}/api:1.x', {GROUP}/api.helm.image-tag: api.image.tag}}"
    ))?;
    let file = s.lab.programs.write(&format!("{}.yaml", s.name), application.to_string())?;
    s.apply(&s.landfall(&["migrate", "--filename", &file]).await?.1).await?;
    s.until("{reason: Running, images: [{live: [1.1.0], target: {source: 1}}]}").await.map(drop)
}

async fn warns_while_an_updater_selects_it(s: Scenario) -> Result<()> {
    s.create_observed(&s.name, crate::HELM, &json!({ "sourceType": "Helm" })).await?;
    s.policy(&format!("{{suspend: true, {}}}", crate::API)).await?;
    let entry = json!({ "namePattern": "warns-*", "labelSelectors": { "matchLabels": { "old": "yes" } }, "images": [{ "alias": "api", "imageName": s.expand("${IMAGES}/api") }] });
    let updater = peer::updater(&s.name, json!([entry]));
    s.apply(&updater.to_string()).await?;
    s.until("{reason: Suspended, warnings: null}").await?;
    s.patch_application("metadata: {labels: {old: 'yes'}}").await?;
    let status = s.until("warnings: [{reason: ManagedByImageUpdater}]").await?;
    assert_says(&status["warnings"].to_string(), &[&s.expand("take it out of ImageUpdater ${NAME}")]);
    s.lab.cluster.api_of(&updater).0.delete(&s.name, &Default::default()).await?;
    s.until("warnings: null").await.map(drop)
}
