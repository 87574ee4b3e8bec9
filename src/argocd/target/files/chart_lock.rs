//! `Chart.lock`, whose digest `helm dependency build` checks.

use serde::Serialize;
use serde_json::{Value, json};

use super::tree::{Edits, YamlFile};
use crate::api::{Finding, Reason};
use crate::image::Digest;
use crate::json::{at, list, text};

/// What Helm hashes of a dependency, in its order.
#[derive(Serialize)]
struct Hashed<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    version: &'a str,
    repository: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    condition: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [Value],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    enabled: bool,
    #[serde(rename = "import-values", skip_serializing_if = "<[_]>::is_empty")]
    import_values: &'a [Value],
    #[serde(skip_serializing_if = "str::is_empty")]
    alias: &'a str,
}

/// The edit after which the lock has `version` at `pointer`, and fits `chart`, which is `Chart.yaml` as it will be.
pub(super) fn edit(lock: YamlFile, chart: &Value, pointer: &str, version: &str) -> Result<Edits, Finding> {
    let (index, mut content) = lock.first();
    let [declared, locked] = [chart, &content].map(|file| list(file, "/dependencies"));
    // A new digest would make Helm accept whatever else is stale in the lock.
    let fits = |(declared, locked): (&Value, &Value)| text(declared, "/name") == text(locked, "/name");
    if declared.len() != locked.len() || !declared.iter().zip(locked).all(fits) {
        let why = "the lock has other dependencies than the chart; run helm dependency update, and commit it";
        return Err(lock.refuse_at(index, &["dependencies".into()], Reason::WriteRefused, why));
    }
    content
        .pointer_mut(pointer)
        .into_iter()
        .for_each(|it| json_patch::merge(it, &json!({ "version": version })));
    let digest = digest(list(chart, "/dependencies"), list(&content, "/dependencies"));
    json_patch::merge(&mut content, &json!({ "digest": digest.to_string() }));
    lock.rewritten(false, [(index, content)])
}

fn digest(declared: &[Value], locked: &[Value]) -> Digest {
    let both = [declared, locked].map(|all| all.iter().zip(locked).map(hashed).collect::<Vec<_>>());
    // Go's JSON has these escapes.
    let escape = |json: String, sign: char| json.replace(sign, &format!("\\u{:04x}", u32::from(sign)));
    let json = serde_json::to_string(&both).unwrap_or_default();
    Digest::of(['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(json, escape).as_bytes())
}

fn hashed<'a>((entry, locked): (&'a Value, &'a Value)) -> Hashed<'a> {
    let repository = text(entry, "/repository");
    // Helm first replaces a repository's name by its URL, which the lock has.
    let is_name = repository.starts_with('@') || repository.starts_with("alias:");
    let enabled = at(entry, "/enabled");
    Hashed {
        name: text(entry, "/name"),
        version: text(entry, "/version"),
        repository: if is_name { text(locked, "/repository") } else { repository },
        condition: text(entry, "/condition"),
        tags: list(entry, "/tags"),
        enabled: *enabled == true || *enabled == "true",
        import_values: list(entry, "/import-values"),
        alias: text(entry, "/alias"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From the chart argo-cd of argoproj/argo-helm.
    #[test]
    fn the_digest_is_that_of_a_published_lock() {
        let locked = json!({ "name": "redis-ha", "version": "4.38.0", "repository": "https://dandydeveloper.github.io/charts/" });
        let mut declared = locked.clone();
        json_patch::merge(&mut declared, &json!({ "condition": "redis-ha.enabled", "repository": "@dandy" }));
        assert_eq!(
            digest(&[declared], &[locked]).to_string(),
            "sha256:0d8b0161248c5ab2c77d62fc77d5ca28393f73f7b7a8abd5474b78bc969cab39"
        );
    }
}
