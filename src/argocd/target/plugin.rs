//! A plugin source's `env` list.

use serde_json::{Value, json};

use crate::json::{list, list_mut, text};

pub const LIST: (&str, &str) = ("plugin", "env");

pub fn check_name(name: &str) -> Result<(), String> {
    if name.chars().any(|c| c == '=' || c.is_whitespace() || c.is_control()) {
        return Err(format!(
            "target.plugin variable {name:?} holds '=' or white space; write its name alone"
        ));
    }
    Ok(())
}

/// Of several variables with one name, the plugin sees the last.
pub fn variable<'a>(source: &'a Value, name: &str) -> Option<&'a str> {
    list(source, "/plugin/env")
        .iter()
        .rfind(|entry| text(entry, "/name") == name)
        .map(|entry| text(entry, "/value"))
}

pub fn set(source: &mut Value, name: &str, value: &str) {
    let Some(env) = list_mut(source, LIST.0, LIST.1) else { return };
    match env.iter_mut().rfind(|entry| text(entry, "/name") == name) {
        Some(entry) => json_patch::merge(entry, &json!({ "value": value })),
        None => env.push(json!({ "name": name, "value": value })),
    }
}
