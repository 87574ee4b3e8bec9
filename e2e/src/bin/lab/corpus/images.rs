//! The images that manifests name, and the versions that are made up to follow theirs.

use std::fmt;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub host: String,
    pub path: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Reference {
    fn parse(text: &str) -> Option<Self> {
        let (named, digest) =
            text.split_once('@').map_or((text, None), |(named, digest)| (named, Some(digest.into())));
        let (name, tag) = match named.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag.into())),
            _ => (named, digest.is_none().then(|| "latest".into())),
        };
        let (host, path) = match name.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) => {
                (host.trim_start_matches("index.").trim_start_matches("registry-1."), path)
            }
            _ => ("docker.io", name),
        };
        let path =
            if host == "docker.io" && !path.contains('/') { format!("library/{path}") } else { path.into() };
        let is_name = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "./:_-".contains(c));
        is_name.then(|| Self { host: host.into(), path, tag, digest })
    }

    /// The image that a field of this name holds, in one text or in parts.
    pub fn of_field(key: &str, value: &Value) -> Option<Self> {
        let is_about_image = key == "image" || key == "imageName" || key.ends_with("Image");
        let part = |name: &str| value[name].as_str().filter(|part| !part.is_empty());
        match value {
            _ if !is_about_image => None,
            Value::String(text) => Self::parse(text).filter(|_| key == "image" || text.contains(':')),
            _ => {
                let registry = part("registry").map(|registry| format!("{registry}/")).unwrap_or_default();
                Self::parse(&format!("{registry}{}:{}", part("repository")?, part("tag")?))
            }
        }
    }

    pub fn repository(&self) -> String {
        format!("{}/{}", self.host, self.path)
    }

    /// The tag around its first dotted version or, with none, around a last number that counts builds.
    fn split(&self) -> Option<(&str, &str, &str)> {
        let tag = self.tag.as_deref()?;
        let runs = || tag.split(|c: char| !c.is_ascii_digit() && c != '.').map(|run| run.trim_matches('.'));
        if let Some(version) = runs().find(|run| run.contains('.')) {
            return tag.split_once(version).map(|(before, after)| (before, version, after));
        }
        let (before, count) = tag.split_at(tag.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        (count.len() >= 3 || (before.ends_with("-r") && !count.is_empty())).then_some((before, count, ""))
    }

    /// The tag with its version's last number one higher. `None` for a tag such as `latest` or `7-alpine`.
    pub fn next_tag(&self) -> Option<String> {
        let (before, numbers, after) = self.split()?;
        let (start, last) = numbers.split_at(numbers.rfind('.').map_or(0, |dot| dot + 1));
        Some(format!("{before}{start}{:0width$}{after}", last.parse::<u128>().ok()? + 1, width = last.len()))
    }

    /// Tags that a cautious policy must pass over: a far major version, a pre-release and another variant.
    pub fn decoys(&self) -> Vec<String> {
        let Some((before, (major, rest), after)) =
            self.split().and_then(|(before, numbers, after)| Some((before, numbers.split_once('.')?, after)))
        else {
            return Vec::new();
        };
        let far = format!("{before}{major}.{rest}99");
        let is_year = major.len() >= 4;
        let next_major = (!is_year).then(|| format!("{before}9{major}.{rest}{after}"));
        [format!("{far}{after}-debug"), format!("{far}-nightly.1")].into_iter().chain(next_major).collect()
    }

    /// The version's numbers, such as `1.4.2` of `v1.4.2-alpine`.
    pub fn numbers(&self) -> Option<&str> {
        self.split().map(|(_, numbers, _)| numbers)
    }

    /// Whether the two are one variant of one major version.
    pub fn is_kin(&self, other: &Self) -> bool {
        let line = |image: &Self| {
            let (before, numbers, after) = image.split()?;
            Some([&image.repository(), before, numbers.split('.').next()?, after].map(String::from))
        };
        line(self).is_some() && line(self) == line(other)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.repository())?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

/// Argo CD never runs Helm's tests, and a schema runs nothing.
pub fn is_deployed(object: &Value) -> bool {
    let hook = object["metadata"]["annotations"]["helm.sh/hook"].as_str().unwrap_or_default();
    !hook.starts_with("test") && object["kind"] != "CustomResourceDefinition"
}

pub fn of_object(object: &Value) -> Vec<Reference> {
    fn collect(key: &str, value: &Value, found: &mut Vec<Reference>) {
        match (Reference::of_field(key, value), value) {
            (Some(image), _) => found.push(image),
            (None, Value::Object(fields)) => {
                fields.iter().for_each(|(key, value)| collect(key, value, found))
            }
            (None, Value::Array(items)) => items.iter().for_each(|item| collect("", item, found)),
            (None, _) => {}
        }
    }
    let mut found = Vec::new();
    if is_deployed(object) {
        collect("", object, &mut found);
    }
    found
}
