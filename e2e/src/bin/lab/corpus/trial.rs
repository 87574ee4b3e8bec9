//! One Application of the corpus, from `landfall init` to the render after landfall's writes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use landfall_e2e::{Image, REGISTRY, Renderer, Scenario, documents, eventually, real_argocd};
use serde_json::{Value, json};

use super::images::{self, Reference};
use super::judge::{self, Outcome};

/// Returns what `init` has printed, and what came of it.
pub async fn run(s: &mut Scenario, folder: &Path, source: &Value) -> Result<(String, Outcome)> {
    s.repository().import(folder).await?;
    let spec = json!({ "source": source, "syncPolicy": null }).to_string();
    let manifest = s.application_manifest(&s.name, &spec)?;
    let (source_type, before) = render(s, &manifest).await?;
    let (_, again) = render(s, &manifest).await?;
    let found: BTreeSet<Reference> = before.iter().flat_map(images::of_object).collect();
    create_application(s, &spec, source_type, &found).await?;

    let [operator] = s.own_release(&mirrors(s, &found).to_string()).await?.pods(Some("own")).await?;
    for image in &found {
        for tag in image.tag.iter().cloned().chain(image.decoys()) {
            push(s, image, &tag).await?;
        }
    }
    let mut init = operator.as_user()?;
    init.args(["init", &s.name, "--config"]).arg(operator.path_of("/etc/landfall/config.yaml"));
    let printed = init.output().await?;
    let text = String::from_utf8([printed.stdout.clone(), printed.stderr].concat())?;

    let mut digests = BTreeMap::new();
    for image in &found {
        if let Some(tag) = image.next_tag().or(image.tag.clone()) {
            digests.insert((image.repository(), tag.clone()), push(s, image, &tag).await?);
        }
    }
    let mut status = Value::Null;
    if let Some(mut policy) = documents(&String::from_utf8(printed.stdout)?)?.pop() {
        policy["metadata"]["labels"] = s.labels.clone();
        s.lab.cluster.apply(&policy.to_string()).await?;
        operator.start().await?;
        status = until_settled(s).await?;
    }
    let (_, after) = render(s, &s.application().await?).await?;
    let mut outcome = judge::compare([&before, &again, &after], &digests);
    if outcome.count(judge::Verdict::Missed) > 0 {
        let left_out = text
            .lines()
            .filter(|line| line.to_lowercase().contains("left out") || line.contains("cannot be"));
        let unwritten =
            status["images"].as_array().into_iter().flatten().filter(|image| image["lastWrite"].is_null());
        outcome.remarks.extend(left_out.map(|line| line.trim().into()));
        outcome.remarks.extend(
            unwritten.map(|image| format!("{} {} {}", image["alias"], image["reason"], image["message"])),
        );
    }
    Ok((text, outcome))
}

/// The source's type, and its objects.
async fn render(s: &Scenario, application: &Value) -> Result<(Value, Vec<Value>)> {
    let sources = json!({ "source": application["spec"]["source"] });
    let rendered = Renderer::new(&s.lab.programs, &s.name).render(application, sources).await;
    Ok((rendered.types, rendered.objects.map_err(|error| anyhow!("it does not render: {error}"))?))
}

/// It is never synced. The real Argo CD compares it; for the stand-in it has a status as if its Pods ran.
async fn create_application(
    s: &Scenario,
    spec: &str,
    mut status: Value,
    found: &BTreeSet<Reference>,
) -> Result<()> {
    if real_argocd()?.is_none() {
        status["summary"] = json!({ "images": found.iter().map(ToString::to_string).collect::<Vec<_>>() });
        return s.create_observed(&s.name, spec, &status).await;
    }
    s.create_application(spec).await?;
    s.until_application(&json!({ "sync": { "status": "OutOfSync" } })).await
}

/// Chart values that lead each image's host to a place of this Application's own in the lab's registry.
fn mirrors(s: &Scenario, found: &BTreeSet<Reference>) -> Value {
    let hosts: BTreeSet<&str> = found.iter().map(|image| &*image.host).collect();
    let mirror = |host: &&str| json!({ "host": host, "mirror": format!("{REGISTRY}/{}", folder(s, host)) });
    let own = json!({ "host": REGISTRY, "url": s.lab.gitea.url });
    let registries: Vec<Value> = hosts.iter().map(mirror).chain([own]).collect();
    let allowed: Vec<&str> = hosts.into_iter().chain([REGISTRY]).collect();
    json!({ "config": { "registries": registries, "allowedRegistries": allowed } })
}

fn folder(s: &Scenario, host: &str) -> String {
    format!("shop/{}/{}", s.name, host.replace(':', "-"))
}

async fn push(s: &Scenario, image: &Reference, tag: &str) -> Result<String> {
    s.lab.gitea.push(&format!("{}/{}", folder(s, &image.host), image.path), tag, &Image::default()).await
}

/// Waits until each image has been written, or has stopped short of that.
async fn until_settled(s: &Scenario) -> Result<Value> {
    let settled = || async {
        let status = s.status().await?;
        let is_busy = |image: &Value| {
            let is_waiting =
                ["Scanning", "Proving", "AwaitingWrite"].iter().any(|reason| image["reason"] == *reason);
            image["lastWrite"].is_null()
                && (is_waiting || image["pendingWrite"].is_object() || image["state"] == "Pending")
        };
        ensure!(
            !status["images"].as_array().context("it has no status")?.iter().any(is_busy),
            "it is {status}"
        );
        Ok(status)
    };
    match eventually("landfall's writes", settled).await {
        Ok(status) => Ok(status),
        Err(_) => s.status().await,
    }
}
