//! The images that a rendered object names.

use serde_json::Value;

use super::object::title;
use crate::image::fields::{Text, has_version, visit_texts};
use crate::image::{Reference, Repository, Version};
use crate::json::{at, text};

/// One place in which a rendered object names an image.
#[derive(Clone, Debug, PartialEq)]
pub struct ImageUse {
    /// The reference, as the manifest spells it.
    pub text: String,
    /// `None` if a field holds something that is no image.
    pub reference: Option<Reference>,
    /// The object's index among the render's.
    pub index: usize,
    /// Such as `Deployment api`.
    pub object: String,
    /// Whether it stands in a field for images, such as `image`. If not, it is a word in an argument, a
    /// variable or a file.
    pub is_field: bool,
    pub is_hook: bool,
}

impl ImageUse {
    pub fn is_of(&self, names: &[Repository]) -> bool {
        self.reference.as_ref().is_some_and(|reference| names.contains(&reference.repository))
    }

    pub fn version(&self) -> Option<&Version> {
        self.reference.as_ref().map(|reference| &reference.version)
    }
}

pub fn image_uses((index, object): (usize, &Value)) -> Vec<ImageUse> {
    let annotations = at(object, "/metadata/annotations");
    let is_hook =
        ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|name| annotations.get(name).is_some());
    let mut found = Vec::new();
    // Secrets are skipped, since their content must not reach a message. So are Helm's tests, which Argo CD
    // never runs.
    let is_test = text(annotations, "/helm.sh~1hook").split(',').all(|hook| hook.trim().starts_with("test"));
    if text(object, "/kind") != "Secret" && !is_test {
        visit_texts(object, &mut |text| add(&text, &mut found));
    }
    let image_use = |(text, is_field): (String, bool)| ImageUse {
        reference: text.parse().ok().filter(|reference| is_spelled_right(&text, reference)),
        text,
        index,
        object: title(object),
        is_field,
        is_hook,
    };
    found
        .into_iter()
        .map(image_use)
        .filter(|image_use| image_use.is_field || image_use.reference.is_some())
        .collect()
}

/// A tag follows `:` and a digest `@`. Parsing lets either stand for the other.
fn is_spelled_right(text: &str, reference: &Reference) -> bool {
    let (name, version) = Version::split_off(text);
    let separator = if reference.version.tag().is_some() { ":" } else { "@" };
    version.is_none() || text.strip_prefix(name).is_some_and(|rest| rest.starts_with(separator))
}

/// Adds a field's image, or each word of another text that could be one.
fn add(text: &Text<'_>, found: &mut Vec<(String, bool)>) {
    if text.field.is_some() {
        return found.push((text.value.to_string(), true));
    }
    let words = text.value.split(|c: char| !c.is_ascii_alphanumeric() && !"._-/:@".contains(c));
    found.extend(words.filter(|word| has_version(word)).map(|word| (word.into(), false)));
}

/// A list for a message: sorted, without repeats, and cut off after five.
pub fn listed<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut all: Vec<&str> = texts.into_iter().collect();
    all.sort_unstable();
    all.dedup();
    let more = all.split_off(all.len().min(5)).len();
    format!("{}{}", all.join(", "), if more > 0 { format!(" and {more} more") } else { String::new() })
}
