//! A stand-in for Argo CD's ApplicationSet controller, for one list generator: it makes an Application of each
//! element, and keeps its spec to the template but for the `jsonPointers` that the set ignores.

use anyhow::{Context, Result};
use futures::{StreamExt, stream};
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};

use super::{items, text};
use crate::{Cluster, NAMESPACE};

pub async fn run(cluster: Cluster) {
    let sets = cluster.api("argoproj.io/v1alpha1", "ApplicationSet", NAMESPACE);
    let changes = |api| watcher(api, watcher::Config::default()).default_backoff().applied_objects().boxed();
    let mut changes = stream::select(changes(sets.clone()), changes(cluster.applications()));
    while let Some(changed) = changes.next().await {
        let Ok(changed) = changed else { continue };
        let changed = json!(changed);
        let owner = &changed["metadata"]["ownerReferences"][0]["name"];
        let name = if changed["spec"]["template"].is_object() { &changed["metadata"]["name"] } else { owner };
        if let Some(name) = name.as_str()
            && let Ok(set) = sets.get(name).await
        {
            let set = json!(set);
            for element in items(&set["spec"]["generators"][0]["list"]["elements"]) {
                generate(&cluster, &set, element).await.ok();
            }
        }
    }
}

async fn generate(cluster: &Cluster, set: &Value, element: &Value) -> Result<()> {
    let fill =
        |json: String, (key, value): (&String, &Value)| json.replace(&format!("{{{{{key}}}}}"), text(value));
    let template = element.as_object().into_iter().flatten().fold(set["spec"]["template"].to_string(), fill);
    let (api, template): (_, Value) = (cluster.applications(), serde_json::from_str(&template)?);
    let name = text(&template["metadata"]["name"]);
    let Some(live) = api.get_opt(name).await? else {
        let owner = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "controller": true,
            "name": set["metadata"]["name"], "uid": set["metadata"]["uid"],
        });
        let app = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": { "name": name, "labels": template["metadata"]["labels"], "ownerReferences": [owner] }, "spec": template["spec"],
        });
        api.create(&PostParams::default(), &serde_json::from_value(app)?).await?;
        return Ok(());
    };

    let (mut live, mut wanted) = (json!({ "spec": live.data["spec"] }), json!({ "spec": template["spec"] }));
    let rules = items(&set["spec"]["ignoreApplicationDifferences"]).iter();
    let rules = rules.filter(|rule| [name, ""].contains(&text(&rule["name"])));
    for pointer in rules.flat_map(|rule| items(&rule["jsonPointers"])) {
        let (parent, key) = text(pointer).rsplit_once('/').context("not a JSON pointer")?;
        for side in [&mut live, &mut wanted] {
            side.pointer_mut(parent).and_then(Value::as_object_mut).map(|parent| parent.remove(key));
        }
    }
    if live != wanted {
        api.patch(
            name,
            &PatchParams::default(),
            &Patch::Merge(super::argocd::diff::merge_patch(&live, &wanted)),
        )
        .await?;
    }
    Ok(())
}
