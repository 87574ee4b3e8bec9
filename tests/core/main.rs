//! The modules that do no I/O, as tables of input and expected value.

mod claims;
mod failed_syncs;
mod files;
mod git_updates;
mod git_world;
mod going_back;
mod guards;
mod landing;
mod lasting_health;
mod layering;
mod limit;
mod manual;
mod memory;
mod migrate;
mod ownership;
mod patch;
mod patch_property;
mod proof;
mod ranges;
mod references;
mod repository_world;
mod rollback;
mod rollout;
mod schedule;
mod selection;
mod sets;
mod shelf;
mod stored;
mod updates;
mod workloads;
mod world;
mod yaml_edit;
mod yaml_property;

use serde_json::Value;

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// `base` with a JSON merge patch, given in YAML.
fn merged(mut base: Value, patch: &str) -> Value {
    json_patch::merge(&mut base, &yaml(patch));
    base
}

/// Spells out `sha256:AAA` and `sha256:BBB`.
fn digests(text: &str) -> String {
    text.replace(":AAA", &format!(":{}", "a".repeat(64))).replace(":BBB", &format!(":{}", "b".repeat(64)))
}
