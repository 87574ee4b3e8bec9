//! `spec.discover`: an entry for each image of an Application that a glob matches.

use std::collections::BTreeMap;

use globset::{Glob, GlobMatcher};
use serde_json::{Map, Value};

use crate::api::ImageSpec;
use crate::argocd::Application;
use crate::image::{Digest, Repository};

/// The repository of each alias that a set has discovered.
pub(super) type Discovered = BTreeMap<String, String>;

/// What a render of what Argo CD has compared says about an Application's images.
#[derive(Clone, Copy)]
pub(crate) enum RenderedImages<'a> {
    Awaited,
    /// It cannot be rendered, or may not be.
    Unknown,
    Known(&'a [Repository]),
}

pub(super) struct Pattern {
    glob: GlobMatcher,
    /// All but the alias and the repository.
    entry: ImageSpec,
}

impl Pattern {
    pub fn parse(given: &Value) -> Result<Self, String> {
        let mut fields: Map<String, Value> = given.as_object().cloned().unwrap_or_default();
        fields.insert("alias".into(), "".into());
        let entry: ImageSpec = serde_json::from_value(fields.into())
            .map_err(|error| format!("discover cannot be read: {error}; is the CRD newer than landfall?"))?;
        let glob = Glob::new(&entry.repository).map_err(|error| {
            format!("discover has a bad glob: {error}; write one such as registry.example.com/shop/*")
        })?;
        Ok(Self { glob: glob.compile_matcher(), entry })
    }

    fn matches(&self, repository: &Repository) -> bool {
        let whole = repository.canonical();
        let short = ["docker.io/", "docker.io/library/"].map(|implied| whole.strip_prefix(implied));
        short
            .into_iter()
            .flatten()
            .chain([whole.as_str(), repository.spelling()])
            .any(|it| self.glob.is_match(it))
    }
}

/// In order of alias. `given` are the template's own images, and `known` is what the policy has now. Only a render can
/// show that an image is gone.
pub(super) fn entries(
    patterns: &[Pattern],
    app: &Application,
    rendered: RenderedImages<'_>,
    known: &Discovered,
    given: &[ImageSpec],
) -> Vec<ImageSpec> {
    let known: Vec<(&String, Repository)> =
        known.iter().filter_map(|(alias, name)| Some((alias, name.parse().ok()?))).collect();
    let earlier = known.iter().map(|(_, repository)| repository);
    let mut present: Vec<&Repository> = match rendered {
        RenderedImages::Known(all) => earlier.filter(|it| all.contains(it)).chain(all).collect(),
        RenderedImages::Unknown => earlier.chain(app.pod_images.iter().map(|pod| &pod.repository)).collect(),
        RenderedImages::Awaited => earlier.collect(),
    };
    let alias_of = |repository: &Repository| Some(known.iter().find(|(_, it)| it == repository)?.0.clone());
    present.sort_by_cached_key(|repository| (alias_of(repository).is_none(), repository.canonical()));
    present.dedup();
    present
        .retain(|repository| given.iter().all(|image| image.repository.parse().as_ref() != Ok(*repository)));

    let mut found: Vec<ImageSpec> = Vec::new();
    for repository in present {
        let Some(pattern) = patterns.iter().find(|pattern| pattern.matches(repository)) else { continue };
        let is_free = |alias: &String| given.iter().chain(&found).all(|image| image.alias != *alias);
        let plain = format!("{:.50}", repository.last_segment());
        let alias = alias_of(repository).into_iter().chain([plain.clone()]).find(is_free);
        let alias = alias.unwrap_or_else(|| format!("{plain}-{:.6}", Digest::short(&repository.canonical())));
        found.push(ImageSpec { alias, repository: repository.to_string(), ..pattern.entry.clone() });
    }
    found.sort_by(|a, b| a.alias.cmp(&b.alias));
    found
}
