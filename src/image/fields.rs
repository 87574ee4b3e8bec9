//! The fields of a Kubernetes object that name an image: what a render counts as one, and what the git target
//! `Manifest` edits.

use serde_json::{Map, Value};

use super::Version;

/// A text of an object, or an image that a map gives in several.
pub(crate) struct Text<'a> {
    pub value: std::borrow::Cow<'a, str>,
    /// `None` for any other text, such as an argument.
    pub field: Option<ImageField>,
}

#[derive(Clone, Debug)]
pub(crate) struct ImageField {
    /// The JSON pointer of the reference, or of the map with its parts.
    pub pointer: String,
    /// Of a map: the keys of the tag and the digest that it has.
    parts: Option<Parts>,
}

#[derive(Clone, Copy, Debug)]
struct Parts {
    tag: Option<&'static str>,
    has_digest: bool,
}

impl ImageField {
    /// Gives the image this version. `name` is its repository, as the field spells it.
    pub fn set(&self, object: &mut Value, name: &str, version: &Version) {
        match (object.pointer_mut(&self.pointer), self.parts) {
            (Some(Value::Object(fields)), Some(Parts { tag, has_digest })) => {
                let in_tag = if has_digest {
                    version.tag().map(ToString::to_string)
                } else {
                    Some(version.to_string())
                };
                fields.extend(tag.map(|key| (key.into(), in_tag.unwrap_or_default().into())));
                // An old digest would keep the old image running.
                let is_set = fields.get("digest").is_some_and(|digest| scalar(digest).is_some());
                if has_digest && (is_set || version.digest().is_some()) {
                    let digest = version.digest().map(ToString::to_string);
                    fields.insert("digest".into(), digest.unwrap_or_default().into());
                }
            }
            (Some(reference), None) => *reference = version.on(name).into(),
            _ => {}
        }
    }
}

/// Passes each text to `visit`. Labels and annotations only describe, and are left out.
pub(crate) fn visit_texts<'a>(object: &'a Value, visit: &mut dyn FnMut(Text<'a>)) {
    walk("", object, &mut String::new(), visit);
}

fn walk<'a>(key: &str, value: &'a Value, pointer: &mut String, visit: &mut dyn FnMut(Text<'a>)) {
    let mut descend = |key: &str, step: &str, value: &'a Value| {
        let length = pointer.len();
        pointer.push('/');
        pointer.push_str(&step.replace('~', "~0").replace('/', "~1"));
        walk(key, value, pointer, visit);
        pointer.truncate(length);
    };
    match value {
        Value::String(text) if !text.is_empty() => {
            let is_field =
                ["image", "imageName"].contains(&key) || (key.ends_with("Image") && has_version(text));
            let field = is_field.then(|| ImageField { pointer: pointer.clone(), parts: None });
            visit(Text { value: text.into(), field });
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| descend("", &index.to_string(), item))
        }
        Value::Object(fields) if key != "metadata" => {
            let joined = in_parts(key, fields);
            let rest = fields.iter().filter(|(key, _)| joined.as_ref().is_none_or(|(name, ..)| key != name));
            rest.for_each(|(key, value)| descend(key, key, value));
            if let Some((_, reference, parts)) = joined {
                let field = ImageField { pointer: pointer.clone(), parts: Some(parts) };
                visit(Text { value: reference.into(), field: Some(field) });
            }
        }
        _ => {}
    }
}

pub(crate) fn has_version(word: &str) -> bool {
    Version::split_off(word).1.is_some_and(|version| !version.is_empty())
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Joins an image that a custom resource gives in several fields, such as `repository` and `tag`. Returns the
/// name of the field with the repository, and the whole reference.
fn in_parts(key: &str, fields: &Map<String, Value>) -> Option<(&'static str, String, Parts)> {
    let field = |name: &str| scalar(fields.get(name)?);
    let names: &[&str] = if key.to_lowercase().ends_with("image") {
        &["repository", "image", "name"]
    } else {
        &["image", "baseImage"]
    };
    let (own, name) =
        names.iter().find_map(|own| Some((*own, field(own).filter(|name| !has_version(name))?)))?;
    let tag = ["tag", "version"].into_iter().find(|key| field(key).is_some());
    let version = [tag.and_then(field), field("digest")].into_iter().flatten().collect::<Vec<_>>().join("@");
    let name = field("registry").map_or(name.clone(), |registry| format!("{registry}/{name}"));
    let parts = Parts { tag, has_digest: fields.contains_key("digest") };
    Some((own, version.parse::<Version>().ok()?.on(&name), parts))
}
