//! The changes between two renders that would lose data, or that the API server would refuse.

mod immutable;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use serde_json::Value;

use super::manifests::Manifests;
use super::object::{identity, title};
use crate::json::text;

/// The kinds whose objects take data with them when they go, by group and kind.
const HOLD_DATA: [[&str; 2]; 5] = [
    ["", "PersistentVolumeClaim"],
    ["", "PersistentVolume"],
    ["", "Namespace"],
    ["apps", "StatefulSet"],
    ["apiextensions.k8s.io", "CustomResourceDefinition"],
];

/// One sentence for each. `again` is a second render of `before`, which shows what is random. `namespace` is that of the
/// objects that name none.
pub fn find([before, again, after]: [&Manifests; 3], namespace: &str) -> Vec<String> {
    let name = |object: &Value| {
        let [group, kind, own, name] = identity(object);
        [group, kind, if own.is_empty() { namespace.into() } else { own }, name]
    };
    let [again, after] = [again, after]
        .map(|manifests| manifests.objects.iter().map(|it| (name(it), it)).collect::<HashMap<_, _>>());
    let mut found = Vec::new();
    for old in before.objects.iter().filter(|object| !is_hook(object)) {
        let key @ [group, kind, ..] = &name(old);
        let Some(twin) = again.get(key) else { continue };
        match after.get(key) {
            None if HOLD_DATA.contains(&[group, kind]) => {
                found.push(format!("{} is removed or renamed", title(old)))
            }
            Some(new) if HOLD_DATA.contains(&[group, kind]) || !is_made_anew(new) => {
                let random = immutable::changed(old, twin);
                let fields = immutable::changed(old, new).into_iter().filter(|field| !random.contains(field));
                found.extend(
                    fields.map(|field| format!("Kubernetes refuses the new {field} of {}", title(old))),
                );
            }
            _ => {}
        }
    }
    found
}

fn is_hook(object: &Value) -> bool {
    // Argo CD applies a `crd-install` hook as any other object.
    !["", "crd-install"].contains(&text(object, "/metadata/annotations/helm.sh~1hook"))
        || !text(object, "/metadata/annotations/argocd.argoproj.io~1hook").is_empty()
}

/// Whether a sync deletes the object and creates it again.
fn is_made_anew(object: &Value) -> bool {
    let options = text(object, "/metadata/annotations/argocd.argoproj.io~1sync-options");
    is_hook(object) || ["Force=true", "Replace=true"].iter().all(|option| options.contains(option))
}
