//! What Kubernetes would refuse in a changed value, and which changes a version accounts for.

use serde_json::Value;

use crate::image::Version;
use crate::json::text;
use crate::render::difference::Difference;

/// What is wrong with a value that was right before, such as `"a@b", which is no valid label`.
pub fn fault(difference: &Difference<'_>) -> Option<String> {
    let path: Vec<&str> =
        difference.path.iter().map(String::as_str).filter(|step| !step.starts_with('[')).collect();
    let (what, is_valid): (_, fn(&str) -> bool) = match (&path[..], text(difference.object, "/kind")) {
        (["metadata", "name"], "Service" | "Namespace")
        | ([.., "containers" | "initContainers" | "volumes", "name"], _) => {
            ("name", |name| is_name(name, 63) && !name.contains('.'))
        }
        (["metadata", "name"], "CronJob") => ("name", |name| is_name(name, 52)),
        (["metadata", "name"], "Job") => ("name", |name| is_name(name, 63)),
        (["metadata", "name"], kind) if !kind.contains("Role") => ("name", |name| is_name(name, 253)),
        ([.., "metadata", "labels", _] | [.., "matchLabels", _], _)
        | (["spec", "selector", _], "Service") => ("label", is_label),
        ([.., "metadata", "annotations", _] | [.., "env", "value"], _) | (["data", _], "ConfigMap") => {
            ("text", |_| true)
        }
        _ => return None,
    };
    let holds = |value: &Value| value.as_str().map_or(value.is_null(), is_valid);
    let after = difference.after.filter(|after| !holds(after) && difference.before.is_none_or(holds))?;
    Some(match after {
        Value::String(_) => format!("{after}, which is no valid {what}"),
        _ => "something other than a string".into(),
    })
}

fn is_name(name: &str, most: usize) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && is_trimmed(part)
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.len() <= most && name.split('.').all(is_part)
}

fn is_label(value: &str) -> bool {
    value.len() <= 63
        && is_trimmed(value)
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn is_trimmed(text: &str) -> bool {
    text.trim_matches(|c: char| !c.is_ascii_alphanumeric()) == text
}

/// Whether the new value holds the version, however it is punctuated, or is a checksum.
pub fn follows_from(difference: &Difference<'_>, version: &Version) -> bool {
    let Some(after) = difference.after.and_then(Value::as_str) else { return false };
    let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let parts = [
        version.tag().map(|tag| bare(tag.as_str().trim_start_matches('v'))),
        version.digest().map(|digest| bare(&digest.to_string())),
    ];
    let is_checksum = after.split(|c: char| !c.is_ascii_hexdigit()).any(|run| run.len() >= 16);
    is_checksum || parts.into_iter().flatten().any(|part| bare(after).contains(&part))
}
