//! Making the manifests that a command prints.

use kube::Resource;
use serde_json::{Value, json};

/// Without the fields of `spec` that are null.
pub fn manifest<K: Resource<DynamicType = ()>>(namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({ "name": name, "namespace": namespace });
    let mut object = json!({ "apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata });
    json_patch::merge(&mut object, &json!({ "spec": spec }));
    object
}

/// A name of at most 63 characters, with a number after it if `take` refuses it.
pub fn unique_name(wanted: &str, mut take: impl FnMut(&str) -> bool) -> String {
    let cut = |length: usize| {
        wanted.chars().take(length).collect::<String>().trim_end_matches(['-', '.']).to_owned()
    };
    let numbered = (2..).map(|number| format!("{}-{number}", cut(56)));
    std::iter::once(cut(63)).chain(numbered).find(|name| take(name)).unwrap_or_default()
}
