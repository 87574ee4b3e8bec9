//! Each target, as Argo CD then reads it.

use anyhow::Result;
use landfall_e2e::Scenario;
use serde_json::json;

use crate::{assert_says, by_git, message, settled, update};

crate::tests![
    override_file_hides_nothing,
    cases_23_and_32_values_file,
    lent_values_that_do_not_exist_yet,
    cases_86_and_88_anchors_and_paths,
    case_30_kustomization,
    plain_manifests,
    child_with_a_packaged_chart,
    hydrated_source,
];

/// The lines that the last commit has removed and added.
async fn changed(s: &Scenario) -> Result<Vec<String>> {
    let diff = s.repository().served(&["show", "--format=", "--unified=0", "main"]).await?;
    let is_change =
        |line: &&str| line.starts_with(['-', '+']) && !line.starts_with("---") && !line.starts_with("+++");
    Ok(diff.split('\n').filter(is_change).map(Into::into).collect())
}

async fn override_file_hides_nothing(s: Scenario) -> Result<()> {
    let blue = "source: {path: chart, helm: {parameters: [{name: podLabels.color, value: blue}]}}";
    settled(&s, blue, &by_git("")).await?;
    let color = async || {
        anyhow::Ok(s.lab.cluster.list("apps/v1", "Deployment", &s.name).await?[0]["spec"]["template"]["metadata"]["labels"]["color"].clone())
    };
    update(&s, "1.1.0").await?;
    assert_eq!(color().await?, "blue");

    // A parameter outranks the file's valuesObject, and a list in the file would hide the other one.
    let both = |color: &str| {
        format!(
            "spec: {{source: {{helm: {{parameters: [{{name: podLabels.color, value: {color}}}, {{name: api.image.tag, value: 1.0.0}}]}}}}}}"
        )
    };
    s.patch_application(&both("blue")).await?;
    s.push("api", "1.2.0").await?;
    let status = s.until("{reason: TouchesOtherFields}").await?;
    assert_says(message(&status, "api"), &["podLabels.color", "copyEntries"]);
    s.policy(&by_git("copyEntries: true")).await?;
    s.until("{reason: Running, warnings: null, images: [{live: [1.2.0]}]}").await?;
    assert_eq!(color().await?, "blue");

    s.patch_application(&both("green")).await?;
    s.until("warnings: [{reason: HiddenSetting, alias: api}]").await.map(drop)
}

async fn cases_23_and_32_values_file(s: Scenario) -> Result<()> {
    let values = "\u{feff}# Production.\r\n\r\nnote: |\r\n    tag: old\r\n\r\napi:\r\n    image:   # pinned by landfall\r\n        tag: old  # was older\r\n";
    s.commit(&[("env/prod.yaml", values)]).await?;
    s.create_application("source: {path: chart, helm: {valueFiles: [../env/prod.yaml]}}").await?;
    s.until_deployed().await?;
    let natural = "alias: api, select: {strategy: Natural, include: '^[0-9]'},";
    s.policy(&by_git("target: HelmValues").replace("alias: api,", natural)).await?;
    for tag in ["1.10", "12e3456", "0123", "7654321"] {
        update(&s, tag).await?;
        assert_eq!(
            s.repository().file("main", "env/prod.yaml").await?,
            values.replace("old  #", &format!("\"{tag}\"  #"))
        );
    }
    Ok(())
}

async fn cases_86_and_88_anchors_and_paths(s: Scenario) -> Result<()> {
    let values = "common: &common\n  image: {tag: &tag 1.0.0}\napi:\n  <<: *common\npodLabels: {version: *tag}\ndbTag: *tag\n";
    s.commit(&[("chart/prod.yaml", values), crate::SHARED_KEY]).await?;
    s.create_application("source: {path: chart, helm: {valueFiles: [prod.yaml]}}").await?;
    s.until_deployed().await?;
    s.push("api", "1.1.0").await?;
    let policy = by_git("target: HelmValues, path: prod.yaml");
    s.policy(&policy).await?;
    crate::until_says(&s, "{reason: TouchesOtherImages}", "/db:1.0.0").await?;

    let values = values.replace("dbTag: *tag", "dbTag: 1.0.0");
    s.patch_policy("spec: {preflight: Disabled}").await?;
    s.commit(&[("chart/prod.yaml", &values)]).await?;
    crate::until_says(&s, "{reason: TouchesOtherFields}", "an anchor shares this value").await?;

    let with_repository = policy.replace("{tag: api", "{repository: api.image.repository, tag: api");
    s.patch_policy(&format!(
        "spec: {}",
        with_repository.replace("prod.yaml", "prd.yaml").replacen('{', "{preflight: Auto, ", 1)
    ))
    .await?;
    crate::until_says(
        &s,
        "{reason: NoEffect}",
        "does not read that file, or overrides it; correct writeBack.git.path",
    )
    .await?;

    s.patch_policy(&format!("spec: {policy}")).await?;
    s.until("{reason: Running, images: [{live: [1.1.0], lastWrite: {proved: true}}]}").await?;
    assert_eq!(
        s.repository().file("main", "chart/prod.yaml").await?,
        values.replace("&tag 1.0.0", "&tag 1.1.0")
    );
    Ok(())
}

async fn lent_values_that_do_not_exist_yet(s: Scenario) -> Result<()> {
    let values = s.sibling("values");
    values.repository().commit(&[("README.md".into(), "Values\n".into())]).await?;
    let helm = "helm: {valueFiles: [$values/env/prod.yaml], ignoreMissingValueFiles: true}";
    let sources = format!(
        "sources: [{{path: chart, {helm}}}, {{repoURL: '{}', ref: values}}]",
        values.expand("${GIT}")
    );
    settled(&s, &sources, &by_git("target: HelmValues")).await?;
    let status = update(&s, "1.1.0").await?;
    assert_eq!(status["images"][0]["target"]["file"], "/env/prod.yaml");
    assert_eq!(values.repository().file("main", "env/prod.yaml").await?, "api:\n  image:\n    tag: 1.1.0\n");
    assert_eq!(s.repository().updates("main").await?.len(), 0);
    Ok(())
}

async fn case_30_kustomization(s: Scenario) -> Result<()> {
    s.deploy("sources: [{path: run-service}, {path: kustomize}]").await?;
    let digest = s.push("web", "1.1.0").await?;
    let policy = |pin: bool| {
        format!(
            "{{images: [{{alias: web, repository: '${{IMAGES}}/web', pinDigest: {pin}}}], writeBack: {{method: Git, git: {{target: Kustomization}}}}}}"
        )
    };
    s.policy(&policy(true)).await?;
    s.until(&format!("{{reason: Running, images: [{{live: ['1.1.0@{digest}'], target: {{source: 1, file: /kustomize/kustomization.yaml}}}}]}}")).await?;
    assert_eq!(
        s.repository().served(&["show", "--format=", "--name-only", "main"]).await?,
        "kustomize/kustomization.yaml\n"
    );

    s.policy(&policy(false)).await?;
    s.push("web", "1.2.0").await?;
    s.until_running("web", &["${IMAGES}/web:1.2.0"]).await
}

async fn plain_manifests(s: Scenario) -> Result<()> {
    let (web, service) = (
        include_str!("../../fixtures/repository/kustomize/web.yaml"),
        include_str!("../../fixtures/repository/run-service/service.yaml"),
    );
    s.commit(&[(
        "plain/all.yaml",
        &format!("{web}---\n{}", service.replace("service:0000000", "web:1.0.0")),
    )])
    .await?;
    s.create_application("source: {path: plain}").await?;
    s.until_deployed().await?;
    s.push("web", "1.1.0").await?;
    s.policy("{images: [{alias: web, repository: '${IMAGES}/web'}], writeBack: {method: Git, git: {target: Manifest}}}").await?;
    s.until("{reason: Running, history: [{from: 1.0.0, to: 1.1.0}]}").await?;
    let lines = [
        "-          image: @:1.0.0",
        "+          image: @:1.1.0",
        "-      - image: @:1.0.0",
        "+      - image: @:1.1.0",
    ];
    assert_eq!(changed(&s).await?, lines.map(|line| s.expand(&line.replace('@', "${IMAGES}/web"))));
    Ok(())
}

async fn child_with_a_packaged_chart(s: Scenario) -> Result<()> {
    s.commit(&[]).await?;
    let charts = s.lab.gitea.publish_chart(&format!("work/{}/chart", s.name), "3.1.4", "shop").await?;

    let (child, chart) =
        (s.sibling("api"), s.yaml(include_str!("../../fixtures/repository/chart/Chart.yaml"))?);
    let values = "# The child's own.\napi:\n  image:\n    tag: 1.0.0\n";
    let source = json!({ "source": { "repoURL": charts, "chart": chart["name"], "targetRevision": "3.1.4", "helm": { "values": values } } });
    let manifests = [
        s.application_manifest("${NAME}-web", "source: {path: kustomize}")?,
        s.application_manifest(&child.name, &source.to_string())?,
    ];
    let manifests = manifests.map(|manifest| serde_saphyr::to_string(&manifest).unwrap()).join("---\n");
    s.commit(&[("apps/children.yaml", &manifests)]).await?;
    s.create_application("{source: {path: apps}, syncPolicy: {automated: {selfHeal: true}}}").await?;
    child.until_deployed().await?;
    let parent = s.application().await?["spec"].clone();

    s.push("api", "1.1.0").await?;
    s.policy_named(&child.name, &by_git("target: ApplicationManifest")).await?;
    child.until("{reason: Running, history: [{from: 1.0.0, to: 1.1.0}]}").await?;
    assert_eq!(
        s.repository().file("main", "apps/children.yaml").await?,
        manifests.replace("tag: 1.0.0", "tag: 1.1.0")
    );
    assert_eq!((s.application().await?["spec"].clone(), child.patches().len()), (parent, 0));

    s.patch_application("spec: {syncPolicy: null}").await?;
    s.push("api", "1.2.0").await?;
    let status = child.until("{reason: AwaitingManualSync}").await?;
    assert_says(message(&status, "api"), &[&format!("the parent, Application {}", s.name)]);
    s.sync().await?;
    child.until("{reason: Running, images: [{live: [1.2.0]}]}").await.map(drop)
}

async fn hydrated_source(s: Scenario) -> Result<()> {
    crate::hydrate_to::let_hydrator_push(&s).await?;
    let hydrator = "sourceHydrator: {drySource: {repoURL: '${GIT}', targetRevision: main, path: chart}, syncSource: {targetBranch: live, path: out}}";
    settled(&s, hydrator, &by_git("")).await?;
    update(&s, "1.1.0").await?;
    assert_eq!(changed(&s).await?[3], "+      value: 1.1.0");
    assert_eq!(s.repository().updates("live").await?.len(), 0);

    s.policy(crate::API).await?;
    let status = s.until("{reason: TargetUnknown}").await?;
    assert_says(message(&status, "api"), &["sourceHydrator", "writeBack.method"]);
    Ok(())
}
