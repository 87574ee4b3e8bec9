//! How one render differs from another. An object or key whose name has only changed by a version, a hash or
//! a random part counts as the same one.

use serde_json::Value;

use super::manifests::Manifests;
use super::object::{identity, title};
use crate::json::text;

#[derive(Debug)]
pub struct Difference<'a> {
    /// The object that differs: as it was before, unless it is new.
    pub object: &'a Value,
    /// The keys and indexes that lead to the difference, as they were before. Empty for the whole object.
    pub path: Vec<String>,
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
}

impl Difference<'_> {
    /// Whether something that was there is gone, or a map or list has been replaced.
    pub fn is_loss(&self) -> bool {
        let is_something = |value: &Value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            value => !value.is_null(),
        };
        let is_holder = |value: &Value| value.is_array() || value.is_object();
        self.before.is_some_and(|before| {
            is_something(before) && self.after.is_none_or(|after| after.is_null() || is_holder(before))
        })
    }

    /// Whether this difference is at the path of `other` or below it. Both must start from the same render.
    pub fn lies_in(&self, other: &Difference<'_>) -> bool {
        std::ptr::eq(self.object, other.object) && self.path.starts_with(&other.path)
    }

    /// Such as `spec.ports[0].name`.
    pub fn field(&self) -> String {
        self.path.join(".").replace(".[", "[")
    }

    /// Such as `spec.replicas of Deployment api`.
    pub fn place(&self) -> String {
        match self.field() {
            path if path.is_empty() => title(self.object),
            path => format!("{path} of {}", title(self.object)),
        }
    }
}

pub fn between<'a>(before: &'a Manifests, after: &'a Manifests) -> Vec<Difference<'a>> {
    let same_kind = |a: &Value, b: &Value| text(a, "/kind") == text(b, "/kind");
    let tests: [Test<Value>; 3] = [
        &|a, b| {
            same_kind(a, b)
                && text(a, "/metadata/name") == text(b, "/metadata/name")
                && identity(a) == identity(b)
        },
        &|a, b| same_kind(a, b) && stem(text(a, "/metadata/name")) == stem(text(b, "/metadata/name")),
        &same_kind,
    ];
    let mut found = Vec::new();
    for (one, other) in paired(&before.objects, &after.objects, &tests) {
        if let Some(object) = one.or(other) {
            compare(Difference { object, path: Vec::new(), before: one, after: other }, &mut found);
        }
    }
    found
}

fn compare<'a>(here: Difference<'a>, found: &mut Vec<Difference<'a>>) {
    let below = |step: String, before, after| Difference {
        object: here.object,
        path: [here.path.as_slice(), &[step]].concat(),
        before,
        after,
    };
    match (here.before, here.after) {
        (before, after) if before == after => {}
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            let (before, after): (Vec<_>, Vec<_>) = (before.iter().collect(), after.iter().collect());
            // A fixed field of Kubernetes has no digit, but a key of a ConfigMap may hold the version.
            let is_renamed = |a: &str, b: &str| {
                [a, b].iter().any(|key| key.contains(|c: char| c.is_ascii_digit())) && stem(a) == stem(b)
            };
            for (one, other) in paired(&before, &after, &[&|a, b| a.0 == b.0, &|a, b| is_renamed(a.0, b.0)]) {
                let key = one.or(other).map(|(key, _)| key.to_string()).unwrap_or_default();
                compare(below(key, one.map(|(_, value)| *value), other.map(|(_, value)| *value)), found);
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let same_name = |a: &Value, b: &Value| a.get("name").is_some() && a.get("name") == b.get("name");
            for (index, (one, other)) in
                paired(before, after, &[&|a, b| a == b, &same_name, &|_, _| true]).into_iter().enumerate()
            {
                compare(below(format!("[{index}]"), one, other), found);
            }
        }
        _ => found.push(here),
    }
}

/// The start of a name, before whatever a version, a hash or a random part may have added: `migrate` for
/// `migrate-1-4-2`.
fn stem(name: &str) -> &str {
    let is_sign = |c: char| !c.is_ascii_alphanumeric();
    let end = name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len());
    name.get(..end).and_then(|start| start.rsplit_once(is_sign)).map_or("", |(stem, _)| stem)
}

type Test<'t, T> = &'t dyn Fn(&T, &T) -> bool;

/// Pairs each item of `before`, in order, with its counterpart in `after`, if it has one. `tests` tell
/// counterparts, the strictest first. The items that are only in `after` come last.
fn paired<'a, T>(
    before: &'a [T],
    after: &'a [T],
    tests: &[Test<'_, T>],
) -> Vec<(Option<&'a T>, Option<&'a T>)> {
    let mut pairs: Vec<_> = before.iter().map(|one| (Some(one), None)).collect();
    let mut left: std::collections::VecDeque<&T> = after.iter().collect();
    for test in tests {
        for (one, partner) in pairs.iter_mut().filter(|(_, partner)| partner.is_none()) {
            *partner = left
                .iter()
                .position(|other| one.is_some_and(|one| test(one, other)))
                .and_then(|index| left.remove(index));
        }
    }
    pairs.into_iter().chain(left.into_iter().map(|new| (None, Some(new)))).collect()
}
