//! A Helm source's values. landfall writes parameters, which win over all values but `fileParameters`.

use serde_json::{Value, json};

use super::inline_values::InlineValues;
use super::key_path::{KeyPath, Step, lookup};
use super::value_key::ValueKey;
use crate::api::{Finding, Reason};
use crate::json::{flag, list, list_mut, text};

pub const LIST: (&str, &str) = ("helm", "parameters");

fn paths<'a>(
    source: &'a Value,
    pointer: &str,
) -> impl Iterator<Item = (usize, &'a Value, KeyPath)> + use<'a> {
    let entries = list(source, pointer).iter().enumerate();
    entries.filter_map(|(index, entry)| Some((index, entry, KeyPath::parse(text(entry, "/name")).ok()?)))
}

/// Of several parameters with one name, Helm takes the last that has `forceString`, or else the last.
pub fn winner<'a>(source: &'a Value, path: &KeyPath) -> Option<(usize, &'a Value)> {
    paths(source, "/helm/parameters")
        .filter(|(_, _, named)| named == path)
        .map(|(index, entry, _)| (index, entry))
        .max_by_key(|(_, entry)| is_forced(entry))
}

/// Go reads field names in any case, and argocd-image-updater writes `forcestring`.
pub fn is_forced(parameter: &Value) -> bool {
    flag(parameter, "/forceString") || flag(parameter, "/forcestring")
}

/// Whether some parameter, or file parameter, sets this key, a part of it or all around it.
pub fn is_set_by_parameter(source: &Value, path: &KeyPath) -> bool {
    paths(source, "/helm/parameters")
        .chain(paths(source, "/helm/fileParameters"))
        .any(|(_, _, named)| named.overlaps(path))
}

pub fn parameter<'a>(source: &'a Value, path: &KeyPath) -> Option<&'a str> {
    winner(source, path).map(|(_, entry)| text(entry, "/value"))
}

pub fn inline_value(source: &Value, path: &KeyPath) -> Option<String> {
    scalar(&InlineValues::of(source), path)
}

/// The value at `path` as text. An unquoted `2.5` is a number, which a chart prints as the same text.
pub fn scalar(values: &Value, path: &KeyPath) -> Option<String> {
    match lookup(values, path.steps())? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Sets the parameter for `key`, or adds one.
pub fn set(source: &mut Value, key: &ValueKey, value: &str) {
    let place = winner(source, &key.path).map(|(index, _)| index);
    let Some(parameters) = list_mut(source, LIST.0, LIST.1) else { return };
    // Without `forceString`, Helm would turn a tag such as 7654321 into a number.
    match place.and_then(|index| parameters.get_mut(index)) {
        Some(entry) => json_patch::merge(entry, &json!({ "value": value, "forceString": true })),
        None => parameters.push(json!({ "name": key.name, "value": value, "forceString": true })),
    }
}

/// Refuses a parameter for `key` that would have no effect, or would replace other values.
pub fn check_harmless(source: &Value, key: &ValueKey) -> Result<(), Finding> {
    let name = &key.name;
    let steps = key.path.steps();
    if paths(source, "/helm/fileParameters").any(|(_, _, named)| named.overlaps(&key.path)) {
        return Err(Finding::new(
            Reason::Shadowed,
            format!("helm.fileParameters sets {name} and wins over any parameter; remove that entry"),
        ));
    }
    if winner(source, &key.path).is_some() {
        return Ok(());
    }

    let refuse =
        |why: String| Err(Finding::new(Reason::TouchesOtherFields, format!("a parameter {name} {why}")));
    let others: Vec<(usize, &Value, KeyPath)> = paths(source, "/helm/parameters").collect();
    if let Some((_, entry, _)) = others.iter().find(|(_, _, named)| named.overlaps(&key.path)) {
        let other = text(entry, "/name");
        return refuse(format!(
            "would collide with the parameter {other}; correct target.helm, or remove {other}"
        ));
    }

    let values = InlineValues::of(source);
    for (depth, step) in steps.iter().enumerate() {
        let (Some(before), Some(through)) = (steps.get(..depth), steps.get(..=depth)) else { break };
        let holder = lookup(&values, before);
        match step {
            Step::Key(_) if holder.is_some_and(|holder| !holder.is_object()) => {
                return refuse("would replace an inline value that is no map; correct target.helm".into());
            }
            // Helm edits a list that it was given, but replaces one that only the chart's defaults hold.
            Step::Index(_)
                if lookup(&values, through).is_none()
                    && !others.iter().any(|(_, _, named)| named.steps().starts_with(through)) =>
            {
                return refuse(
                    "would replace the chart's whole list and drop its other items and fields, because the \
                     Application does not hold that item; copy the list into helm.valuesObject or helm.values"
                        .into(),
                );
            }
            _ => {}
        }
    }
    if lookup(&values, steps).is_some_and(|value| value.is_object() || value.is_array()) {
        return refuse(
            "would replace a map or list in the inline values; name a key inside it in target.helm".into(),
        );
    }
    Ok(())
}
