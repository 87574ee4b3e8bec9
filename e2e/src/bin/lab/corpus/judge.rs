//! What has changed between two plain renders, and whether it should have.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::images::{Reference, is_deployed};

/// The digest of each version that was pushed to be taken, by repository and tag.
pub type Pushed = BTreeMap<(String, String), String>;

/// Of several uses of an image, the worst counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Updated,
    /// Its tag has no version, and it was left alone.
    Moving,
    Missed,
}

#[derive(Default)]
pub struct Outcome {
    images: BTreeMap<Reference, Verdict>,
    pub wrong: Vec<String>,
    pub remarks: Vec<String>,
}

/// A value that is no image field, and has changed.
struct Change<'a> {
    place: String,
    before: &'a Value,
    after: &'a Value,
}

#[derive(Default)]
struct Comparison<'a> {
    images: Vec<(Reference, Option<Reference>)>,
    changes: Vec<Change<'a>>,
}

/// `again` is a second render of what gave `before`. What differs between those two is random.
pub fn compare([before, again, after]: [&[Value]; 3], pushed: &Pushed) -> Outcome {
    let mut outcome = Outcome::default();
    if before.len() != after.len() {
        outcome.wrong.push(format!("{} objects have become {}", before.len(), after.len()));
    }
    let mut comparison = Comparison::default();
    for ((before, again), after) in before.iter().zip(again).zip(after).filter(|((it, _), _)| is_deployed(it))
    {
        comparison.walk(
            format!("{} {}", before["kind"], before["metadata"]["name"]),
            "",
            [before, again, after],
        );
    }
    for (old, new) in &comparison.images {
        let verdict = match new {
            Some(new) if new == old && old.next_tag().is_none() => Verdict::Moving,
            Some(new) if new == old => Verdict::Missed,
            Some(new) if is_next(old, new, pushed) => Verdict::Updated,
            _ => {
                outcome.wrong.push(format!("{old} has become {new:?}"));
                Verdict::Missed
            }
        };
        let worst = outcome.images.entry(old.clone()).or_insert(verdict);
        *worst = verdict.max(*worst);
    }
    let unexplained = comparison.changes.iter().filter(|change| !change.follows_from(&comparison.images));
    outcome.wrong.extend(unexplained.map(|Change { place, before, after }| {
        format!("{place}: {:.200} has become {:.200}", before.to_string(), after.to_string())
    }));
    outcome
}

/// Two uses on one line both go to the higher of their next versions.
fn is_next(old: &Reference, new: &Reference, pushed: &Pushed) -> bool {
    let is_it = |((repository, tag), digest): (&(String, String), &String)| {
        let pushed = Reference { tag: Some(tag.clone()), digest: None, ..new.clone() };
        let is_named = new.tag.as_ref().map_or(new.digest.is_some(), |own| own == tag);
        [old, new].iter().all(|image| image.repository() == *repository)
            && is_named
            && new.digest.as_ref().is_none_or(|own| own == digest)
            && (old.is_kin(&pushed) || pushed.tag == old.next_tag().or(old.tag.clone()))
    };
    pushed.iter().any(is_it)
}

impl<'a> Comparison<'a> {
    fn walk(&mut self, place: String, key: &str, [before, again, after]: [&'a Value; 3]) {
        if let Some(old) = Reference::of_field(key, before) {
            return self.images.push((old, Reference::of_field(key, after)));
        }
        match (before, after) {
            (Value::Object(old), Value::Object(new))
                if old.keys().all(|key| new.contains_key(key)) && old.len() == new.len() =>
            {
                for key in old.keys() {
                    self.walk(format!("{place}.{key}"), key, [before, again, after].map(|map| &map[key]));
                }
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for index in 0..old.len() {
                    self.walk(
                        format!("{place}[{index}]"),
                        "",
                        [before, again, after].map(|list| &list[index]),
                    );
                }
            }
            _ if before != after && before == again => self.changes.push(Change { place, before, after }),
            _ => {}
        }
    }
}

impl Change<'_> {
    /// Whether it is a checksum, or only has an image's new version in the place of its old one.
    fn follows_from(&self, images: &[(Reference, Option<Reference>)]) -> bool {
        let (Some(before), Some(after)) = (self.before.as_str(), self.after.as_str()) else { return false };
        let is_checksum = |text: &str| text.len() >= 32 && text.chars().all(|c| c.is_ascii_hexdigit());
        let undo = |text: String, (old, new): &(Reference, Option<Reference>)| {
            let new = new.as_ref().unwrap_or(old);
            let pairs = [new.numbers().zip(old.numbers()), new.digest.as_deref().zip(old.digest.as_deref())];
            pairs.into_iter().flatten().fold(text, |text, (new, old)| text.replace(new, old))
        };
        let undone = |text: &str| images.iter().fold(text.to_owned(), undo);
        (is_checksum(before) && is_checksum(after)) || undone(before) == undone(after)
    }
}

impl Outcome {
    pub fn count(&self, wanted: Verdict) -> usize {
        self.images.values().filter(|verdict| **verdict == wanted).count()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let updated = self.count(Verdict::Updated);
        write!(f, "{updated} of {}", updated + self.count(Verdict::Missed))?;
        let mut left = self.images.iter().filter(|(_, verdict)| **verdict != Verdict::Updated);
        left.try_for_each(|(image, verdict)| write!(f, "\n  {verdict:?}: {image}"))?;
        self.wrong.iter().try_for_each(|wrong| write!(f, "\n  Wrong: {wrong}"))?;
        self.remarks.iter().try_for_each(|remark| write!(f, "\n    {remark}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_pushed_version_and_what_follows_from_it_may_change() {
        let object =
            |image: &str, label: &str| [json!({ "kind": "Pod", "label": label, "spec": { "image": image } })];
        let pushed = Pushed::from([(("docker.io/library/web".into(), "1.0.1".into()), "sha256:new".into())]);
        let before = object("web:1.0.0", "v1.0.0");
        for (image, label, updated, wrong) in [
            ("web:1.0.1", "v1.0.1", 1, 0),
            ("web:1.0.1@sha256:new", "v1.0.0", 1, 0),
            ("web:1.0.0", "v1.0.0", 0, 0),
            ("web:1.0.1", "other", 1, 1),
            ("web:91.0.0", "v1.0.0", 0, 1),
            ("web:1.0.1@sha256:old", "v1.0.0", 0, 1),
            ("mirror/web:1.0.1", "v1.0.0", 0, 1),
        ] {
            let outcome = compare([&before, &before, &object(image, label)], &pushed);
            assert_eq!(
                (outcome.count(Verdict::Updated), outcome.wrong.len()),
                (updated, wrong),
                "{image} {label}"
            );
        }
    }
}
