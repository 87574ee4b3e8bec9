//! The keys of a chart's values that could set an image's version.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::api::{HelmTarget, Target};
use crate::argocd::recipe::RenderRecipe;
use crate::image::{Digest, Repository, Tag, Version};
use crate::render::queried_uses::QueriedUses;

#[derive(Clone, Default)]
pub struct CandidateKey {
    key: String,
    /// Whether it is for the whole reference, and not the tag.
    is_whole: bool,
    /// Whether it holds a digest now, and so can take no tag.
    pub is_digest: bool,
    /// The key of the digest beside it, and whether that is set.
    digest: Option<(String, bool)>,
    /// Whether it stands beside the image's repository, or holds it.
    pub is_near: bool,
    pub holds_version: bool,
    /// If the key lies in a list: Helm values that hold that whole list. A parameter alone would replace the
    /// chart's list.
    pub list: Option<Value>,
}

impl CandidateKey {
    pub fn plain(&self) -> Target {
        let key = Some(self.key.clone());
        let helm = if self.is_whole {
            HelmTarget { image: key, ..HelmTarget::default() }
        } else if self.is_digest {
            HelmTarget { digest: key, ..HelmTarget::default() }
        } else {
            HelmTarget { tag: key, ..HelmTarget::default() }
        };
        Target { helm: Some(helm), ..Target::default() }
    }

    /// The targets to try, the best first. A digest's own key makes each version a digest, so it is used only
    /// where there is one to write or to replace.
    pub fn forms(&self, with_digest: bool) -> Vec<Target> {
        let Some((digest, _)) = self
            .digest
            .as_ref()
            .filter(|(_, is_set)| !self.is_whole && !self.is_digest && (with_digest || *is_set))
        else {
            return vec![self.plain()];
        };
        let helm =
            HelmTarget { tag: Some(self.key.clone()), digest: Some(digest.clone()), ..HelmTarget::default() };
        vec![Target { helm: Some(helm), ..Target::default() }, self.plain()]
    }
}

struct KeyCollector<'a> {
    uses: &'a QueriedUses<'a>,
    found: Vec<CandidateKey>,
}

/// The keys that are worth trying. `values` are the chart's, with those of its subcharts.
pub fn candidates(values: &Value, uses: &QueriedUses<'_>, recipe: &RenderRecipe) -> Vec<CandidateKey> {
    static IN_TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\.Values\.((?:\w+\.)*\w*(?i:tag|version))\b").expect("a valid pattern")
    });
    let mut collector = KeyCollector { uses, found: Vec::new() };
    collector.value(values, &[], None);
    // A key that has no default is only in the templates.
    let templates =
        recipe.files.iter().filter(|(path, _)| path.starts_with(&format!("{}/templates/", recipe.folder)));
    for text in templates.filter_map(|(_, content)| str::from_utf8(content).ok()) {
        for key in IN_TEMPLATE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())) {
            if is_tag_name(key) && values.pointer(&format!("/{}", key.replace('.', "/"))).is_none() {
                collector.add(CandidateKey { key: key.into(), ..CandidateKey::default() });
            }
        }
    }
    collector.found
}

impl KeyCollector<'_> {
    fn value(&mut self, value: &Value, path: &[String], list: Option<&Value>) {
        let below = |step: String| [path, &[step]].concat();
        match value {
            Value::Array(items) => {
                let own = path.iter().rev().fold(value.clone(), |inner, key| json!({ key: inner }));
                for (index, item) in items.iter().enumerate() {
                    self.value(item, &below(format!("[{index}]")), list.or(Some(&own)));
                }
            }
            Value::Object(fields) => {
                self.map(fields, path, list);
                for (key, value) in fields {
                    // A subchart's globals are set at the top.
                    let path = if key == "global" && list.is_none() {
                        vec![key.clone()]
                    } else {
                        below(key.clone())
                    };
                    self.value(value, &path, list);
                }
            }
            Value::String(text) if self.is_reference(text) => {
                self.add(CandidateKey {
                    key: spelled(path),
                    is_whole: true,
                    is_near: true,
                    holds_version: true,
                    list: list.cloned(),
                    ..CandidateKey::default()
                });
            }
            _ => {}
        }
    }

    fn map(&mut self, fields: &Map<String, Value>, path: &[String], list: Option<&Value>) {
        let key = |name: &str| spelled(&[path, &[name.into()]].concat());
        let is_about_image = |name: &str| name.to_lowercase().contains("image");
        let in_image = path.last().is_some_and(|name| is_about_image(name));
        let anchor = fields.iter().find(|(name, value)| {
            (in_image || is_about_image(name) || name.to_lowercase().contains("repo"))
                && value.as_str().is_some_and(|text| self.is_name(text))
        });
        let digests = fields.iter().filter(|(name, _)| {
            ["digest", "sha", "sha256"].iter().any(|word| name.to_lowercase().ends_with(word))
        });
        let digest = digests
            .map(|(name, value)| (key(name), !scalar(value).unwrap_or_default().is_empty()))
            .max_by_key(|(_, is_set)| *is_set);
        let beside = CandidateKey {
            digest,
            is_near: anchor.is_some(),
            list: list.cloned(),
            ..CandidateKey::default()
        };

        let mut has_tag = false;
        for (name, value) in fields {
            let Some(value) = scalar(value) else { continue };
            let holds_version = self.is_version(&value);
            if holds_version || (is_tag_name(name) && (value.is_empty() || anchor.is_some())) {
                let is_digest = value.parse::<Digest>().is_ok();
                has_tag |= name.to_lowercase().ends_with("tag") || (holds_version && !is_digest);
                let is_near = beside.is_near || is_digest;
                self.add(CandidateKey {
                    key: key(name),
                    holds_version,
                    is_digest,
                    is_near,
                    ..beside.clone()
                });
            }
        }
        // A chart may leave its `tag` out, or null, so that its appVersion is used.
        if !has_tag && !fields.contains_key("tag") && (in_image || anchor.is_some()) {
            self.add(CandidateKey { key: key("tag"), ..beside.clone() });
        }
        if let Some((name, value)) = anchor.filter(|(name, _)| !has_tag && is_about_image(name)) {
            self.add(CandidateKey { key: key(&format!("{name}Tag")), ..beside.clone() });
            if self.uses.own.iter().any(|found| Some(found.text.as_str()) == value.as_str()) {
                self.add(CandidateKey { key: key(name), is_whole: true, ..beside });
            }
        }
    }

    fn add(&mut self, candidate: CandidateKey) {
        match self.found.iter_mut().find(|other| other.key == candidate.key) {
            Some(other) => other.is_near |= candidate.is_near,
            None => self.found.push(candidate),
        }
    }

    /// Whether `text` names the image's repository: in full, or as the part that follows a registry.
    fn is_name(&self, text: &str) -> bool {
        self.uses
            .names
            .iter()
            .any(|name| text.parse().as_ref() == Ok(name) || name.canonical().ends_with(&format!("/{text}")))
    }

    /// Whether `text` is the image with a version: in full, or as the part that follows a registry.
    fn is_reference(&self, text: &str) -> bool {
        let (name, version) = Version::split_off(text);
        let is_it = |own: &Repository| {
            name.parse().as_ref() == Ok(own) || own.canonical().ends_with(&format!("/{name}"))
        };
        version.is_some_and(|version| version.parse::<Version>().is_ok())
            && self.uses.names.first().is_some_and(is_it)
    }

    /// Whether `text` is the current version, or a part of its tag that has several numbers.
    fn is_version(&self, text: &str) -> bool {
        let is_part = text.chars().filter(char::is_ascii_digit).count() > 1 && text.len() > 2;
        self.uses.own.iter().filter_map(|found| found.version()).any(|version| {
            let is_tag = |tag: &Tag| tag.as_str() == text || (is_part && tag.as_str().contains(text));
            version.to_string() == text || version.tag().is_some_and(is_tag)
        })
    }
}

fn is_tag_name(name: &str) -> bool {
    let name = name.to_lowercase();
    (name.contains("tag") && !name.ends_with("tags") && !name.contains("tage") || name.contains("version"))
        && !["kube", "apiversion"].iter().any(|other| {
            name.rsplit('.').next().is_some_and(|last| last.contains(other) && last.contains("version"))
        })
}

/// A string or a number as text, and an empty text for null.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A path of keys, written as `helm --set` reads it.
fn spelled(path: &[String]) -> String {
    let is_index = |step: &str| {
        step.strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .is_some_and(|index| index.parse::<usize>().is_ok())
    };
    let escaped = |step: &str| {
        step.chars()
            .flat_map(|c| ["\\.,=[".contains(c).then_some('\\'), Some(c)])
            .flatten()
            .collect::<String>()
    };
    let spelled: String = path
        .iter()
        .map(|step| if is_index(step) { step.clone() } else { format!(".{}", escaped(step)) })
        .collect();
    spelled.trim_start_matches('.').into()
}
