//! Which policies a process works on: a label selector, written as for `kubectl --selector`.
//!
//! It is applied here and not by the API server, since a policy's rivals may be in any shard.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::LazyLock;

use kube::core::{Expression, Selector, SelectorExt};
use regex::Regex;

use crate::image::Digest;

/// By default, all policies.
#[derive(Clone, Debug, Default)]
pub struct Shard(Selector);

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

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A set, so that each way of writing a selector leads to the same Lease.
        let (mut expressions, mut rest, mut has_more) = (BTreeSet::new(), text, !text.trim().is_empty());
        while has_more {
            let found = REQUIREMENT.as_ref().and_then(|pattern| pattern.captures(rest)).ok_or_else(|| {
                format!("cannot read {rest:?}; write key=value, key!=value, key in (a,b), key notin (a,b), key or !key, with commas between")
            })?;
            let part = |name: &str| found.name(name).map(|part| part.as_str());
            let key = part("key").or(part("absent")).unwrap_or_default().to_owned();
            let values = part("values")
                .or(part("value"))
                .unwrap_or_default()
                .split(',')
                .map(|value| value.trim().into());
            expressions.insert(match part("sign").or(part("word")) {
                Some("!=" | "notin") => Expression::NotIn(key, values.collect()),
                Some(_) => Expression::In(key, values.collect()),
                None if part("absent").is_some() => Expression::DoesNotExist(key),
                None => Expression::Exists(key),
            });
            (has_more, rest) =
                (part("more").is_some(), rest.get(found.get_match().end()..).unwrap_or_default());
        }
        Ok(Self(expressions.into_iter().collect()))
    }
}

impl Shard {
    pub fn has(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.matches(labels)
    }

    /// The name of its Lease, unless one is given.
    pub fn lease(&self) -> String {
        if self.0.selects_all() {
            "landfall".into()
        } else {
            format!("landfall-{}", Digest::short(&self.0.to_string()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_means_what_it_does_to_kubectl() {
        let labels = BTreeMap::from([("a.dev/shard".into(), "red".into()), ("empty".into(), String::new())]);
        for (text, expected) in [
            ("", Some(true)),
            ("a.dev/shard=red", Some(true)),
            (" a.dev/shard == red , empty ", Some(true)),
            ("a.dev/shard=red,team", Some(false)),
            ("a.dev/shard!=red", Some(false)),
            ("team!=red", Some(true)),
            ("a.dev/shard in (blue, red),!team", Some(true)),
            ("a.dev/shard notin(blue,red)", Some(false)),
            ("team notin (blue)", Some(true)),
            ("team in (blue)", Some(false)),
            ("!empty", Some(false)),
            ("empty=", Some(true)),
            ("team=red,", None),
            ("team=red blue", None),
            ("team in red", None),
            ("team in (red", None),
            ("=red", None),
            ("!team=red", None),
            ("team=-red", None),
        ] {
            assert_eq!(text.parse::<Shard>().ok().map(|shard| shard.has(&labels)), expected, "{text}");
        }
    }

    #[test]
    fn each_shard_has_a_lease_of_its_own() {
        let lease = |text: &str| text.parse::<Shard>().unwrap().lease();
        assert_eq!(lease(""), "landfall");
        assert_eq!(lease("a=1,b"), lease("b, a in (1)"));
        assert_ne!(lease("a=1"), lease("a=2"));
    }
}
