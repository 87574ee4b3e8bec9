//! `landfall diff`

use anyhow::Result;
use landfall_e2e::{Scenario, documents, project};
use serde_json::{Value, json};

use crate::{API, HELM, assert_says, by_both_methods, writes};

crate::tests![diff_of_a_waiting_image, verdicts];

const EXTRAS: &str = r#"{apiVersion: v1, kind: Secret, metadata: {name: api}, stringData: {key: "secret-{{ .Values.api.image.tag }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {chance: "{{ randAlpha 9 }}",
  text: "same line\nversion {{ .Values.api.image.tag }}\e[2J"}}"#;

async fn diff_of_a_waiting_image(s: Scenario) -> Result<()> {
    by_both_methods(s, async |s, write_back| {
        s.push("api", "1.0.0").await?;
        s.commit(&[("chart/templates/extras.yaml", EXTRAS)]).await?;
        s.create_application(HELM).await?;
        s.until_application(&json!({ "operationState": { "phase": "Succeeded" } })).await?;
        s.policy(&format!("{{approval: Manual, {write_back}, {API}}}")).await?;
        s.until("images: [{latest: 1.0.0, desired: 1.0.0}]").await?;
        assert_says(&s.landfall(&["diff", &s.name]).await?.1, &["No update waits"]);

        s.push("api", "1.1.0").await?;
        s.until("reason: AwaitingApproval").await?;
        let (code, text, _) = s.landfall(&["diff", &s.name]).await?;
        let expected = "api  1.0.0 → 1.1.0

Secret api
  stringData.key
    (hidden)

ConfigMap notes
  data.text
    - version 1.0.0 [2J
    + version 1.1.0 [2J

Deployment api
  spec.template.spec.containers[0].image
    - ${IMAGES}/api:1.0.0
    + ${IMAGES}/api:1.1.0
";
        assert_eq!((code, text), (0, s.expand(expected)));
        let (_, report, _) = s.landfall(&["diff", &s.name, "--image=api=2.0.0", "--output=json"]).await?;
        assert!(report.contains("api:2.0.0") && !report.contains("secret-"), "{report}");
        for (flag, said) in
            [("--image=web=1", "has no alias web"), ("--image=api=1,api=2", "names api twice")]
        {
            let (code, _, errors) = s.landfall(&["diff", &s.name, flag]).await?;
            assert!(code == 1 && errors.contains(said), "{errors}");
        }
        assert_eq!(writes(&s).await?, 0);
        Ok(())
    })
    .await
}

/// Each case of `upgrades.yaml`, before and after its change.
fn upgrades() -> Result<Vec<[Value; 2]>> {
    let kinds = documents(&std::fs::read_to_string(project("e2e/fixtures/upgrades.yaml"))?)?.remove(0);
    let mut cases = Vec::new();
    for kind in kinds.as_array().unwrap() {
        for change in kind["changes"].as_array().unwrap() {
            let name = format!("upgrade-{:02}", cases.len());
            cases.push([0, 1].map(|version| {
                let mut object = json!({ "metadata": { "name": name } });
                json_patch::merge(&mut object, &kind["object"]);
                json_patch::merge(&mut object, &change[version]);
                serde_json::from_str(&object.to_string().replace("NUMBER", &name)).unwrap()
            }));
        }
    }
    Ok(cases)
}

/// A change is called destructive if, and only if, the API server refuses it.
async fn verdicts(s: Scenario) -> Result<()> {
    let (cases, programs) = (upgrades()?, &s.lab.programs);
    let folder = programs.dir().join("verdicts");
    std::fs::create_dir_all(folder.join("templates"))?;
    std::fs::write(folder.join("Chart.yaml"), "{apiVersion: v2, name: verdicts, version: 1.0.0}")?;
    let (mut url, mut refusals) = (String::new(), String::new());
    for (index, version) in ["1.0.0", "2.0.0"].into_iter().enumerate() {
        let text: String = cases.iter().map(|case| format!("---\n{:#}\n", case[index])).collect();
        let file = programs.write("verdicts/templates/all.yaml", text)?;
        url = s.lab.gitea.publish_chart("verdicts", version, "shop").await?;
        let applied = s.lab.cluster.kubectl(&["apply", "--namespace", &s.name, "--filename", &file]).await;
        assert_eq!(applied.is_ok(), index == 0, "{applied:?}");
        refusals = format!("{applied:?}");
    }
    let source = format!("source: {{repoURL: '{url}', chart: verdicts, targetRevision: 1.0.0}}");
    let status = json!({ "sourceType": "Helm", "reconciledAt": "2026-01-01T00:00:00Z" });
    s.create_observed(&s.name, &source, &status).await?;
    s.policy("charts: [{alias: verdicts}]").await?;
    s.until("charts: [{reason: DestructiveChange}]").await?;

    let (_, report, errors) = s.landfall(&["diff", &s.name, "--output=json"]).await?;
    assert_eq!(errors, "");
    let destructive = serde_json::from_str::<Value>(&report)?["destructive"].to_string();
    for (index, [_, after]) in cases.iter().enumerate() {
        let name = format!("upgrade-{index:02}");
        assert_eq!(destructive.contains(&name), refusals.contains(&name), "{after}\n{destructive}");
    }
    let (code, _, errors) = s.landfall(&["diff", &s.name, "--chart=verdicts=3.0.0"]).await?;
    assert!(code == 1 && errors.contains("has no version 3.0.0 of chart verdicts"), "{errors}");
    Ok(())
}
