//! Choosing objects by their names and labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Expression, Selector, SelectorExt};
use regex::Regex;
use serde_json::{Value, json};

pub type Labels = BTreeMap<String, String>;

/// An object's labels as one string, to save memory: every cached Application has them. No label can hold `=`
/// or `,`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PackedLabels(Box<str>);

impl PackedLabels {
    pub fn new(labels: &Value) -> Self {
        let pairs = labels.as_object().into_iter().flatten();
        Self(pairs.filter_map(|(key, value)| Some(format!("{key}={},", value.as_str()?))).collect())
    }

    pub fn unpack(&self) -> Labels {
        let pairs = self.0.split(',').filter_map(|pair| pair.split_once('='));
        pairs.map(|(key, value)| (key.into(), value.into())).collect()
    }
}

/// An Application's annotations as JSON, for the variables of sets. Empty if it has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PackedAnnotations(Box<str>);

impl PackedAnnotations {
    const LONGEST: usize = 1024;
    /// These are large, or change with each refresh.
    const LEFT_OUT: [&str; 5] = [
        "kubectl.kubernetes.io/",
        "notified.notifications.argoproj.io",
        "argocd.argoproj.io/refresh",
        "argocd.argoproj.io/hydrate",
        "argocd.argoproj.io/tracking-id",
    ];

    pub fn new(annotations: &Value) -> Self {
        let is_kept = |(key, value): &(&String, &Value)| {
            value.as_str().is_some_and(|value| value.len() <= Self::LONGEST)
                && !Self::LEFT_OUT.iter().any(|start| key.starts_with(start))
        };
        let kept: BTreeMap<&String, &Value> =
            annotations.as_object().into_iter().flatten().filter(is_kept).collect();
        Self(if kept.is_empty() { Box::default() } else { json!(kept).to_string().into() })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        serde_json::from_str::<Labels>(&self.0).ok()?.remove(key)
    }
}

/// A choice among a namespace's Applications, by name patterns and labels.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Empty for any name.
    names: GlobSet,
    excluded: GlobSet,
    labels: Selector,
}

impl Selection {
    /// The error says what cannot be read.
    pub fn new(
        names: &[String],
        excluded: &[String],
        labels: Option<&LabelSelector>,
    ) -> Result<Self, String> {
        let globs = |patterns: &[String]| {
            let globs: Result<Vec<Glob>, _> = patterns.iter().map(|pattern| Glob::new(pattern)).collect();
            globs
                .and_then(GlobSet::new)
                .map_err(|error| format!("a name pattern cannot be read: {error}; write one such as shop-*"))
        };
        let labels = Selector::try_from(labels.cloned().unwrap_or_default()).map_err(|error| {
            format!("the label selector cannot be read: {error}; its operators are In and NotIn, with values, Exists and DoesNotExist")
        })?;
        Ok(Self { names: globs(names)?, excluded: globs(excluded)?, labels })
    }

    pub fn has(&self, name: &str, labels: &Labels) -> bool {
        (self.names.is_empty() || self.names.is_match(name))
            && !self.excluded.is_match(name)
            && self.labels.matches(labels)
    }
}

/// One requirement, and the comma after it.
static REQUIREMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let name = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
    let key = format!("(?:[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?/)?{name}");
    let equality = format!(r"\s*(?<sign>==?|!=)\s*(?<value>{name})?");
    let set = format!(r"\s+(?<word>in|notin)\s*\((?<values>\s*(?:{name})?\s*(?:,\s*(?:{name})?\s*)*)\)");
    Regex::new(&format!(
        r"^\s*(?:!\s*(?<absent>{key})|(?<key>{key})(?:{equality}|{set})?)\s*(?:(?<more>,)|$)"
    ))
    .ok()
});

/// A label selector as `kubectl --selector` takes it. Each way of writing one gives the same value.
pub fn parse_selector(text: &str) -> Result<Selector, String> {
    let mut expressions = BTreeSet::new();
    let mut rest = text;
    let mut has_more = !text.trim().is_empty();
    while has_more {
        let found = REQUIREMENT.as_ref().and_then(|pattern| pattern.captures(rest)).ok_or_else(|| {
                format!("cannot read {rest:?}; write key=value, key!=value, key in (a,b), key notin (a,b), key or !key, with commas between")
            })?;
        let part = |name: &str| found.name(name).map(|part| part.as_str());
        let key = part("key").or(part("absent")).unwrap_or_default().to_owned();
        let values =
            part("values").or(part("value")).unwrap_or_default().split(',').map(|value| value.trim().into());
        expressions.insert(match part("sign").or(part("word")) {
            Some("!=" | "notin") => Expression::NotIn(key, values.collect()),
            Some(_) => Expression::In(key, values.collect()),
            None if part("absent").is_some() => Expression::DoesNotExist(key),
            None => Expression::Exists(key),
        });
        (has_more, rest) = (part("more").is_some(), rest.get(found.get_match().end()..).unwrap_or_default());
    }
    Ok(expressions.into_iter().collect())
}
