//! An image given as named values: Helm keys or plugin variables, for its parts or for the whole of it.

use serde_json::Value;

use super::key_path::KeyPath;
use super::value_key::{Role, ValueKey};
use super::{Reading, helm, plugin};
use crate::api::{Affixes, Finding, HelmTarget, PluginTarget};
use crate::argocd::source::SourceType;
use crate::image::{Reference, Repository, Version};

#[derive(Clone, Debug, PartialEq)]
pub struct Values {
    store: Store,
    /// The keys. Those that hold the version come before that of the repository.
    keys: Vec<ValueKey>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Store {
    Helm,
    Plugin,
}

/// Gives the current value of a key.
pub type Lookup<'a> = &'a dyn Fn(&ValueKey) -> Option<String>;

impl Values {
    pub fn helm(target: &HelmTarget) -> Result<Self, String> {
        let HelmTarget { image, tag, digest, repository, prefix, suffix, digest_prefix } = target;
        let mut values = Self::new(Store::Helm, [image, tag, digest, repository], |name| {
            KeyPath::parse(name).map_err(|why| {
                format!("target.helm key {name:?} cannot be used: {why}; write it as for helm --set, such as image.tag")
            })
        })?;
        for key in &mut values.keys {
            key.affixes = match key.role {
                Role::Image | Role::Tag => Affixes::new(prefix, suffix),
                Role::Digest => Affixes::new(digest_prefix, &None),
                Role::Repository => Affixes::default(),
            };
        }
        Ok(values)
    }

    pub fn plugin(target: &PluginTarget) -> Result<Self, String> {
        let PluginTarget { image, tag, repository } = target;
        Self::new(Store::Plugin, [image, tag, &None, repository], |name| {
            plugin::check_name(name).map(|()| KeyPath::literal(name))
        })
    }

    fn new(
        store: Store,
        names: [&Option<String>; 4],
        parse: impl Fn(&str) -> Result<KeyPath, String>,
    ) -> Result<Self, String> {
        let mut keys: Vec<ValueKey> = Vec::new();
        for (role, name) in [Role::Image, Role::Tag, Role::Digest, Role::Repository].into_iter().zip(names) {
            let Some(name) = name else { continue };
            let path = parse(name)?;
            if let Some(other) = keys.iter().find(|other| other.path.overlaps(&path)) {
                return Err(format!(
                    "target names {} and {name}, which overlap; give each part its own key",
                    other.name
                ));
            }
            keys.push(ValueKey { role, name: name.clone(), path, affixes: Affixes::default() });
        }
        if keys.iter().all(|key| key.role == Role::Repository) {
            return Err("target names no key for the version; set its tag or image".into());
        }
        Ok(Self { store, keys })
    }

    pub fn source_type(&self) -> SourceType {
        match self.store {
            Store::Helm => SourceType::Helm,
            Store::Plugin => SourceType::Plugin,
        }
    }

    /// The block of the source, and the list in it, that hold the values.
    pub fn list(&self) -> (&'static str, &'static str) {
        match self.store {
            Store::Helm => helm::LIST,
            Store::Plugin => plugin::LIST,
        }
    }

    pub fn describe(&self) -> String {
        self.keys.first().map(|key| self.describe_key(key)).unwrap_or_default()
    }

    /// Describes a key that both would write, if there is one. Two aliases of one repository may share the
    /// repository's key, since both would write the same value.
    pub fn overlap(&self, other: &Values, same_repository: bool) -> Option<String> {
        let collide = |a: &ValueKey, b: &ValueKey| {
            a.path.overlaps(&b.path) && !(same_repository && a.role == Role::Repository && b.role == a.role)
        };
        let key = self.keys.iter().find(|key| other.keys.iter().any(|theirs| collide(key, theirs)))?;
        Some(self.describe_key(key))
    }

    /// Whether one key of the tag is all that the two could both write.
    pub fn shares_only_tag(&self, other: &Values, same_repository: bool) -> bool {
        let tag = |values: &Values| {
            values.keys.iter().find(|key| key.role == Role::Tag).map(|key| key.path.clone())
        };
        let keys = self.keys.iter().filter(|key| key.role != Role::Tag).cloned().collect();
        tag(self).is_some()
            && tag(self) == tag(other)
            && Values { keys, store: self.store }.overlap(other, same_repository).is_none()
    }

    pub fn check_harmless(&self, source: &Value) -> Result<(), Finding> {
        match self.store {
            Store::Helm => self.keys.iter().try_for_each(|key| helm::check_harmless(source, key)),
            Store::Plugin => Ok(()),
        }
    }

    pub fn keys(&self) -> &[ValueKey] {
        &self.keys
    }

    /// The keys that hold the version.
    pub fn version_keys(&self) -> impl Iterator<Item = &ValueKey> {
        self.keys.iter().filter(|key| key.role != Role::Repository)
    }

    /// Whether some key takes a part that the version has.
    pub(super) fn can_hold(&self, version: &Version) -> bool {
        self.keys.iter().any(|key| match key.role {
            Role::Image => true,
            Role::Tag => version.tag().is_some(),
            Role::Digest => version.digest().is_some(),
            Role::Repository => false,
        })
    }

    /// Why the chart could not make this version of any value, with the remedy.
    pub(super) fn misfit(&self, repository: &Repository, version: &Version) -> Option<String> {
        let has_digest_key = self.has_digest_key();
        let key = self.version_keys().filter(|key| !key.affixes.is_empty()).find(|key| {
            let rendered = self.rendered(key, None, repository, version);
            rendered.is_some_and(|rendered| key.affixes.strip(&rendered).is_none())
        })?;
        let remedy = match key.role {
            Role::Image | Role::Tag
                if version.digest().is_some() && !has_digest_key && !key.affixes.suffix.is_empty() =>
            {
                "no digest can stand before that, so name the digest's own key in target.helm, or write no digest"
            }
            Role::Image => "correct repository, or prefix and suffix in target.helm",
            _ => "give the whole tag that is pulled, or correct prefix and suffix in target.helm",
        };
        let pattern = key.affixes.around("*");
        Some(format!(
            "the chart makes {pattern} of the {}, which {version} does not fit; {remedy}",
            self.describe_key(key)
        ))
    }

    /// What the key of the tag gets for this version.
    pub(super) fn tag_value(&self, repository: &Repository, version: &Version) -> Option<String> {
        let settings = self.settings(&|_| None, repository, version, &[]);
        settings.into_iter().find(|(key, _)| key.role == Role::Tag).map(|(_, value)| value)
    }

    pub fn read(&self, source: &Value, repository: &Repository, running: &[Repository]) -> Reading {
        let entries: Vec<&str> = self.version_keys().filter_map(|key| self.entry(source, key)).collect();
        let version = self.version(&|key| self.value(source, key), repository, running);
        Reading { entry: (!entries.is_empty()).then(|| entries.join(" ")), version, mirror: None }
    }

    /// The version that the keys spell, if it is one of `repository`.
    pub fn version(
        &self,
        values: Lookup<'_>,
        repository: &Repository,
        running: &[Repository],
    ) -> Option<Version> {
        let value = |role: Role| {
            let key = self.keys.iter().find(|key| key.role == role)?;
            values(key).map(|value| if value.is_empty() { value } else { key.affixes.around(&value) })
        };
        match value(Role::Image) {
            Some(image) => {
                image.parse().ok().filter(|r: &Reference| r.repository == *repository).map(|r| r.version)
            }
            None if value(Role::Repository).is_some_and(|named| !names(&named, repository, running)) => None,
            None => {
                let in_tag: Option<Version> = value(Role::Tag).and_then(|tag| tag.parse().ok());
                let digest = value(Role::Digest).and_then(|digest| digest.parse().ok());
                Version::from_parts(
                    in_tag.as_ref().and_then(|version| version.tag().cloned()),
                    digest.or(in_tag.and_then(|version| version.digest().cloned())),
                )
            }
        }
    }

    pub fn assign(
        &self,
        source: &mut Value,
        repository: &Repository,
        version: &Version,
        running: &[Repository],
    ) {
        for (key, value) in self.settings(&|key| self.value(source, key), repository, version, running) {
            match self.store {
                Store::Helm => helm::set(source, key, &value),
                Store::Plugin => plugin::set(source, &key.name, &value),
            }
        }
    }

    /// The keys to set for a version, and their new values.
    pub fn settings(
        &self,
        values: Lookup<'_>,
        repository: &Repository,
        version: &Version,
        running: &[Repository],
    ) -> Vec<(&ValueKey, String)> {
        // A rollback may go to a version that has no tag, or no digest. That key is then emptied, since its
        // old value would still decide what runs.
        let emptied = |key: &ValueKey| values(key).filter(|value| !value.is_empty()).map(|_| String::new());
        let new_value = |key: &ValueKey| match key.role {
            Role::Image | Role::Tag | Role::Digest => {
                let rendered = self.rendered(key, values(key), repository, version);
                let value = rendered.map(|text| key.affixes.strip(&text).unwrap_or(&text).to_owned());
                value.or_else(|| emptied(key))
            }
            // A chart may put a registry of its own before this value, so one that works is left alone.
            Role::Repository => {
                let works = match values(key) {
                    Some(named) => names(&named, repository, running),
                    None => running.contains(repository),
                };
                (!works).then(|| repository.to_string())
            }
        };
        self.keys.iter().filter_map(|key| Some((key, new_value(key)?))).collect()
    }

    /// What the chart must make of the key's value. `before` is that value now.
    fn rendered(
        &self,
        key: &ValueKey,
        before: Option<String>,
        repository: &Repository,
        version: &Version,
    ) -> Option<String> {
        match key.role {
            Role::Tag if self.has_digest_key() => version.tag().map(ToString::to_string),
            Role::Tag => Some(version.to_string()),
            Role::Digest => version.digest().map(ToString::to_string),
            Role::Image => {
                let before = before.and_then(|value| key.affixes.around(&value).parse::<Reference>().ok());
                let spelled = before.map(|image| image.repository).filter(|spelled| spelled == repository);
                let spelling = spelled.as_ref().unwrap_or(repository).spelling();
                Some(version.on(&after_prefix(&key.affixes.prefix, spelling, repository)))
            }
            Role::Repository => None,
        }
    }

    fn has_digest_key(&self) -> bool {
        self.keys.iter().any(|key| key.role == Role::Digest)
    }

    fn describe_key(&self, key: &ValueKey) -> String {
        match self.store {
            Store::Helm => format!("Helm key {}", key.name),
            Store::Plugin => format!("plugin variable {}", key.name),
        }
    }

    fn entry<'a>(&self, source: &'a Value, key: &ValueKey) -> Option<&'a str> {
        match self.store {
            Store::Helm => helm::parameter(source, &key.path),
            Store::Plugin => plugin::variable(source, &key.name),
        }
    }

    /// What the source sets the key to.
    pub fn value(&self, source: &Value, key: &ValueKey) -> Option<String> {
        match self.entry(source, key) {
            Some(entry) => Some(entry.into()),
            None if self.store == Store::Helm => helm::inline_value(source, &key.path),
            None => None,
        }
    }
}

/// Whether a repository value means `repository`: in full, or as the part that follows a registry.
fn names(value: &str, repository: &Repository, running: &[Repository]) -> bool {
    let alone: Option<Repository> = value.parse().ok();
    let runs_alone = alone.as_ref().is_some_and(|alone| running.contains(alone));
    alone.as_ref() == Some(repository)
        || (repository.canonical().ends_with(&format!("/{value}")) && !runs_alone)
}

/// A spelling of the repository that starts with `prefix`: `docker.io/library/nginx` for `nginx`, say. `spelling` if
/// that does, or none does.
fn after_prefix(prefix: &str, spelling: &str, repository: &Repository) -> String {
    if spelling.starts_with(prefix) {
        return spelling.into();
    }
    let canonical = repository.canonical();
    let mut others = (0..=canonical.len()).filter_map(|at| Some(format!("{prefix}{}", canonical.get(at..)?)));
    others.find(|name| name.parse().as_ref() == Ok(repository)).unwrap_or_else(|| spelling.into())
}
