//! Tables of small sources, each with a policy that would update `api` to 1.1.0, and what it then says.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use landfall_e2e::{Scenario, documents};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{all_pass, message, parameters};

crate::tests![verdicts, discovery];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    /// Those of its folder. With no kustomization among them, it is a chart.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// The chart's values.
    #[serde(default)]
    values: Value,
    /// The images of the containers of a Pod, which is added to the templates or as `pod.yaml`.
    #[serde(default)]
    pod: Vec<String>,
    /// Merged into the Application's source, the Application's status and the policy's image.
    #[serde(default)]
    source: Value,
    #[serde(default)]
    observed: Value,
    #[serde(default)]
    image: Value,
    /// The Application's, if it is not the lab's cluster.
    destination: Option<Value>,
    /// More images of the policy.
    #[serde(default)]
    others: Vec<Value>,
    status: Value,
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    warns: Vec<String>,
    /// The Application's Helm parameters afterwards.
    parameters: Option<Value>,
    /// How often `helm` runs.
    renders: Option<usize>,
}

async fn verdicts(s: Scenario) -> Result<()> {
    check(&s, include_str!("../../fixtures/verdicts.yaml")).await
}

async fn discovery(s: Scenario) -> Result<()> {
    check(&s, include_str!("../../fixtures/discovery.yaml")).await
}

async fn check(s: &Scenario, table: &str) -> Result<()> {
    let table =
        table.replace("${API}", "${IMAGES}/api").replace("${OLD}", &format!("sha256:{}", "a".repeat(64)));
    let cases: Vec<Case> = serde_json::from_value(documents(&s.expand(&table))?.pop().context("no cases")?)?;
    for (image, tag) in [("api", "1.1.0"), ("api", "prod"), ("api", "20260102"), ("worker", "1.1.0")] {
        s.push(image, tag).await?;
    }
    for tag in ["1.1.0-slim", "1.1.0-jdk21", "v1.1.0"].into_iter().filter(|tag| table.contains(tag)) {
        s.push("api", tag).await?;
    }
    s.repository().commit(&cases.iter().flat_map(Case::files).collect::<Vec<_>>()).await?;
    let outcomes =
        stream::iter(&cases).map(|case| async { case.check(s).await.context(case.name.clone()) }).boxed();
    all_pass(outcomes.buffer_unordered(3).collect::<Vec<_>>().await)
}

impl Case {
    fn is_chart(&self) -> bool {
        !self.files.contains_key("kustomization.yaml")
    }

    fn files(&self) -> Vec<(String, String)> {
        let containers = self
            .pod
            .iter()
            .enumerate()
            .map(|(index, image)| format!("    - name: c{index}\n      image: \"{image}\"\n"));
        let pod = format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: api}}\nspec:\n  containers:\n{}",
            containers.collect::<String>()
        );
        let mut files = BTreeMap::new();
        if self.is_chart() {
            files.insert(
                "Chart.yaml".to_owned(),
                "{apiVersion: v2, name: api, version: 1.4.0, appVersion: 1.0.0}".to_owned(),
            );
            files.insert("values.yaml".into(), self.values.to_string());
        }
        if !self.pod.is_empty() {
            files.insert(if self.is_chart() { "templates/pod.yaml" } else { "pod.yaml" }.into(), pod);
        }
        files.extend(self.files.clone());
        files.into_iter().map(|(path, content)| (format!("{}/{path}", self.name), content)).collect()
    }

    async fn check(&self, s: &Scenario) -> Result<()> {
        let merged = |mut base: Value, more: &Value| {
            more.is_object().then(|| json_patch::merge(&mut base, more));
            base
        };
        let (own, api) = (s.sibling(&self.name), s.expand("${IMAGES}/api"));
        let observed = json!({ "sourceType": if self.is_chart() { "Helm" } else { "Kustomize" }, "summary": { "images": [format!("{api}:1.0.0")] } });
        let source = merged(json!({ "path": self.name }), &self.source);
        let destination = self.destination.clone().unwrap_or(json!({}));
        s.create_observed(
            &own.name,
            &json!({ "source": source, "destination": destination }).to_string(),
            &merged(observed, &self.observed),
        )
        .await?;
        let images =
            [&[merged(json!({ "alias": "api", "repository": api }), &self.image)], self.others.as_slice()]
                .concat();
        own.policy(&json!({ "interval": "1h", "images": images }).to_string()).await?;

        let status = own.until(&self.status.to_string()).await?;
        for part in &self.says {
            ensure!(message(&status, "api").contains(part), "{part:?} is not in {status}");
        }
        ensure!(
            self.warns.iter().all(|part| status["warnings"].to_string().contains(part)),
            "it is {status}"
        );
        if let Some(expected) = &self.parameters {
            let found = parameters(&own).await?;
            ensure!(found == *expected, "the parameters are {found}");
        }
        // A write is in the status before it is made, so the status is read after the patches.
        let patches = own.patches();
        let image = &own.status().await?["images"][0];
        let is_written = image["pendingWrite"].is_object() || image["lastWrite"].is_object();
        ensure!(patches.len() <= usize::from(is_written), "it was patched: {patches:?}");
        let renders = s.lab.operator.renders(&own.name).len();
        ensure!(self.renders.is_none_or(|expected| expected == renders), "it took {renders} renders");
        Ok(())
    }
}
