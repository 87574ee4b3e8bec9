//! An ApplicationSet, trimmed to what decides whether it would undo a patch to one of its Applications.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use super::settings::ArgoCdSettings;
use crate::json::{at, list, text, texts};

#[derive(Clone, Debug, PartialEq)]
pub struct ApplicationSet {
    pub namespace: String,
    pub name: String,
    /// Whether it syncs its Applications itself, one stage after another.
    pub(super) has_rolling_sync: bool,
    /// `applicationsSync`: its own, or the one that the controller puts in its place.
    policy: String,
    /// `ignoreApplicationDifferences`, as it stands.
    rules: Vec<Value>,
}

impl ApplicationSet {
    pub fn from_json(set: &Value) -> Self {
        Self {
            namespace: text(set, "/metadata/namespace").into(),
            name: text(set, "/metadata/name").into(),
            has_rolling_sync: text(set, "/spec/strategy/type") == "RollingSync",
            policy: text(set, "/spec/syncPolicy/applicationsSync").into(),
            rules: list(set, "/spec/ignoreApplicationDifferences").to_vec(),
        }
    }

    /// The set, as a controller with these settings treats it.
    pub(crate) fn under(self: &Arc<Self>, settings: &ArgoCdSettings) -> Arc<Self> {
        match settings.set_policy(&self.policy) {
            same if same == self.policy => self.clone(),
            policy => Arc::new(Self { policy: policy.into(), ..Self::clone(self) }),
        }
    }

    fn updates_applications(&self) -> bool {
        !matches!(self.policy.as_str(), "create-only" | "create-delete")
    }

    pub fn undoes_every_patch(&self) -> bool {
        self.updates_applications() && self.rules.is_empty()
    }

    /// Whether the set would leave the field at `pointer` alone in the Application `name`, whose JSON after
    /// the write is `patched`.
    ///
    /// In doubt the answer is yes: a wrong yes costs two writes and ends `Reverted`, while a wrong no
    /// would block an update for good.
    pub(super) fn keeps(&self, name: &str, patched: &Value, pointer: &str) -> bool {
        let covers = |rule: &Value| {
            let within = |prefix: &str| {
                pointer.strip_prefix(prefix).is_some_and(|r| r.is_empty() || r.starts_with('/'))
            };
            texts(rule, "/jsonPointers").any(within)
                || texts(rule, "/jqPathExpressions").any(|path| jq_may_cover(path, patched, pointer))
        };
        let applies = |rule: &&Value| [name, ""].contains(&text(rule, "/name"));
        !self.updates_applications() || self.rules.iter().filter(applies).any(covers)
    }
}

/// Follows a jq path along `pointer` for as long as it is made of fields, indexes and simple `select`s.
/// It is not run by a jq engine because a jq program can run for ever, and this is on the reconcile path.
fn jq_may_cover(expression: &str, document: &Value, pointer: &str) -> bool {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?x)^[\s|]*(?:
                \.(?<field>[A-Za-z_][A-Za-z0-9_]*)
              | \.?\[\s*(?: "(?<quoted>[^"\\]*)" | (?<index>[0-9]+) )?\s*\]
              | select\(\s*(?<subject>(?:\.[A-Za-z_][A-Za-z0-9_]*)+)\s*==\s*"(?<wanted>[^"\\]*)"\s*\)
            )\??"#,
        )
        .expect("a valid pattern")
    });

    if expression.contains(',') {
        return true;
    }
    let mut rest = expression.trim();
    let mut node = document;
    let mut segments = pointer.split('/').skip(1);
    while let Some(step) = STEP.captures(rest) {
        let part = |name: &str| step.name(name).map(|found| found.as_str());
        if let Some(subject) = part("subject") {
            if at(node, &subject.replace('.', "/")).as_str() != part("wanted") {
                return false;
            }
        } else {
            let Some(segment) = segments.next() else { return false };
            if part("field").or(part("quoted")).or(part("index")).is_some_and(|named| named != segment) {
                return false;
            }
            node = at(node, &format!("/{segment}"));
        }
        rest = rest.get(step.get_match().end()..).unwrap_or_default();
    }
    true
}
