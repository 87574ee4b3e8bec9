//! The source that the old tool wrote to, and each image's keys in it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::{GitTarget, HelmTarget, ImageSpec, KustomizeTarget, PluginTarget, SourceRef, Target};
use crate::argocd::{Application, SourceType, TargetSpec};
use crate::image::Version;
use crate::json::{at, list};
use crate::migrate::old::{Image, TargetKeys, Targets};
use crate::migrate::report::Notes;

/// The key that the old tool guessed.
const DEFAULT_TAG: &str = "image.tag";

pub struct WrittenSource<'a> {
    /// The target in git, or `None` if the Application is patched.
    pub git: Option<GitTarget>,
    /// The source itself, or `None` if the input does not have it.
    pub json: Option<&'a Value>,
    /// Whether an image's Helm, Kustomize or plugin keys were used, if the input tells.
    used: Option<SourceType>,
    /// The source's own type, which the target in git may overrule.
    own: Option<SourceType>,
    /// The source's index, where several sources have that type.
    index: Option<usize>,
}

impl<'a> WrittenSource<'a> {
    pub fn of(app: Option<&'a Application>, git: Option<GitTarget>) -> Self {
        let sources: Vec<_> = app.into_iter().flat_map(Application::typed_sources).collect();
        let used = match git {
            Some(GitTarget::Kustomization) => Some(SourceType::Kustomize),
            Some(GitTarget::HelmValues) => Some(SourceType::Helm),
            _ => sources.iter().find_map(|(_, kind)| kind.filter(|kind| block(*kind).is_some())),
        };
        let of_type: Vec<usize> = (0..)
            .zip(&sources)
            .filter(|(_, (_, kind))| used.is_some() && *kind == used)
            .map(|(index, _)| index)
            .collect();
        let has_block = |index: &&usize| {
            sources
                .get(**index)
                .zip(used.and_then(block))
                .is_some_and(|((source, _), block)| at(source, block).is_object())
        };
        let index = of_type.iter().find(has_block).or(of_type.first()).copied();
        let chosen = index
            .and_then(|index| sources.get(index))
            .or_else(|| sources.iter().find(|(_, kind)| *kind != Some(SourceType::Ref)));
        Self {
            git,
            json: chosen.map(|(source, _)| *source),
            used,
            own: chosen.and_then(|(_, kind)| *kind),
            index: index.filter(|_| of_type.len() > 1),
        }
    }

    /// Why no write to this source could work, if none could.
    pub fn obstacle(&self, app: Option<&Application>) -> Option<&'static str> {
        if self.used.is_none() && self.own == Some(SourceType::Directory) {
            return Some(
                "its source is a plain directory, which the old tool skipped; a policy needs writeBack {method: Git, git: {target: Manifest}} there",
            );
        }
        (self.git.is_none() && app.is_some_and(|app| app.hydrated))
            .then_some("it uses sourceHydrator, whose dry source landfall writes only in git; a policy needs writeBack.method Git there")
    }

    /// Whether it has a list that an override file would hide, and that has no other form.
    pub fn has_list(&self) -> bool {
        let has = |pointer: &str| self.json.is_some_and(|source| !list(source, pointer).is_empty());
        has("/kustomize/images") || has("/plugin/env")
    }
}

fn block(kind: SourceType) -> Option<&'static str> {
    match kind {
        SourceType::Helm => Some("/helm"),
        SourceType::Kustomize => Some("/kustomize"),
        SourceType::Plugin => Some("/plugin"),
        SourceType::Directory | SourceType::Ref => None,
    }
}

/// The image's target, or `None` to let a render find it.
pub fn translate(old: &Image, source: &WrittenSource<'_>, notes: &mut Notes) -> Option<Target> {
    let Targets { helm, kustomize, plugin } = old.manifest_targets.clone().unwrap_or_default();
    let given = [(SourceType::Helm, helm), (SourceType::Kustomize, kustomize), (SourceType::Plugin, plugin)];
    let given: Vec<(SourceType, TargetKeys)> =
        given.into_iter().filter_map(|(kind, keys)| Some((kind, keys?))).collect();
    let used = source.used.or(given.first().map(|(kind, _)| *kind));
    for (kind, _) in given.iter().filter(|(kind, _)| Some(*kind) != used) {
        notes.dropped(match (kind, used, source.git) {
            (SourceType::Helm, Some(SourceType::Plugin), Some(_)) => {
                "its Helm keys: an override file with those would change the type of a plugin's source. Use target.plugin, or the git target HelmValues".into()
            }
            _ => format!("its {kind:?} keys, which had no effect on this source"),
        });
    }
    let keys =
        given.into_iter().find(|(kind, _)| Some(*kind) == used).map(|(_, keys)| keys).unwrap_or_default();
    if keys.spec.is_some() && (keys.name.is_some() || keys.tag.is_some()) {
        notes.dropped("its keys for the name and the tag, since that of the whole reference overruled them");
    }

    // The old tool wrote each image to one source, whichever had it. No render can tell for a plugin.
    let tied = source.index.filter(|_| used == Some(SourceType::Plugin));
    if let Some(index) = source.index.filter(|_| tied.is_none()) {
        notes.differs(format!(
            "the old tool wrote it to source {index}, and landfall finds the source that has it; if several do, or none can be rendered, set target.source"
        ));
    }
    let mut target = Target {
        source: tied.and_then(|index| index.try_into().ok()).map(SourceRef::Index),
        ..Target::default()
    };
    match used {
        Some(SourceType::Helm) => target.helm = helm_target(keys, source, notes),
        Some(SourceType::Plugin) => target.plugin = plugin_target(keys, notes),
        Some(_) => {
            target.kustomize = keys.name.filter(|name| !name.is_empty()).map(|name| KustomizeTarget { name: Some(Version::split_off(&name).0.into()) });
        }
        None => notes.differs("it names no key, so a render finds its place; in a chart the old tool wrote image.name and image.tag, read or not"),
    }
    if let Err(finding) = TargetSpec::parse(Some(&target)) {
        notes.broken(format!("{}. Until then the image is InvalidSpec", finding.message));
    }
    Some(target).filter(|target| *target != Target::default())
}

fn helm_target(
    TargetKeys { name, tag, spec }: TargetKeys,
    source: &WrittenSource<'_>,
    notes: &mut Notes,
) -> Option<HelmTarget> {
    if spec.is_some() {
        return Some(HelmTarget { image: spec, ..HelmTarget::default() });
    }
    let can_render = source.own.is_none_or(|own| own == SourceType::Helm);
    if name.is_none() && tag.is_none() && can_render {
        notes.differs("it names no key, so a render finds the one that the chart reads; the old tool wrote image.name and image.tag, read or not");
        return None;
    }
    if tag.is_none() {
        notes.differs(format!(
            "it names no key for the tag, so the old tool's guess, {DEFAULT_TAG}, is carried over; check it"
        ));
    }
    Some(HelmTarget { tag: tag.or(Some(DEFAULT_TAG.into())), repository: name, ..HelmTarget::default() })
}

fn plugin_target(TargetKeys { name, tag, spec }: TargetKeys, notes: &mut Notes) -> Option<PluginTarget> {
    match (spec, tag) {
        (Some(image), _) => Some(PluginTarget { image: Some(image), ..PluginTarget::default() }),
        (None, Some(tag)) => Some(PluginTarget { tag: Some(tag), repository: name, image: None }),
        (None, None) => {
            notes.broken("its source is a plugin, and it names no variable for the version; the image is TargetUnknown until you set target.plugin");
            None
        }
    }
}

/// The old tool wrote each image's tag to its key, so of several on one key only the last stayed.
pub fn note_shared_keys(images: &[(&Image, ImageSpec)], source: &WrittenSource<'_>, notes: &mut Notes) {
    let mut by_key: BTreeMap<&str, Vec<(&str, bool)>> = BTreeMap::new();
    for (old, spec) in images {
        let target = spec.target.as_ref();
        let helm = target
            .and_then(|target| target.helm.as_ref())
            .and_then(|keys| keys.image.as_ref().or(keys.tag.as_ref()));
        let plugin = target
            .and_then(|target| target.plugin.as_ref())
            .and_then(|keys| keys.image.as_ref().or(keys.tag.as_ref()));
        let named = helm.or(plugin).map(String::as_str);
        let may_be_helm = || old.manifest_targets.as_ref().is_none_or(|targets| targets.kustomize.is_none());
        let guessed =
            source.used.map_or_else(may_be_helm, |used| used == SourceType::Helm).then_some(DEFAULT_TAG);
        if let Some(key) = named.or(guessed) {
            by_key.entry(key).or_default().push((&spec.alias, named.is_some()));
        }
    }
    for (key, sharing) in by_key.into_iter().filter(|(_, sharing)| sharing.len() > 1) {
        let aliases: Vec<&str> = sharing.iter().map(|(alias, _)| *alias).collect();
        let (condition, remedy) = match sharing.iter().filter(|(_, is_named)| *is_named).count() {
            2.. => ("", "they are TargetShared until each has its own key, or all have one group"),
            _ => (
                if source.used.is_none() { "if the source is a chart, " } else { "" },
                "a render now finds the key of each that has no alias or no key",
            ),
        };
        notes.broken(format!(
            "{condition}{} share the key {key}, so each write replaced the one before; {remedy}",
            aliases.join(", ")
        ));
    }
}
