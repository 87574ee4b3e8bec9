//! Which images a policy has, so that a set can leave those to it.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::api::{ChartSpec, ImageSpec, ImageUpdatePolicySpec, Target};
use crate::image::Repository;

/// Hashes, since every cached policy has them. They are compared within one process only. With none, as for a policy
/// that cannot be read, it has all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Claims(Box<[u64]>);

pub(super) fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Claims {
    /// With one chart it has all charts, since only their Application tells them apart.
    pub fn of(spec: &ImageUpdatePolicySpec) -> Self {
        let charts: Vec<ImageSpec> = spec.charts.iter().map(ChartSpec::as_image).collect();
        Self(
            spec.images.iter().chain(&charts).flat_map(|image| places(image).chain([alias(image)])).collect(),
        )
    }

    /// Whether it has the image's repository or its target.
    pub fn has(&self, image: &ImageSpec) -> bool {
        self.0.is_empty() || places(image).any(|place| self.0.contains(&place))
    }

    /// The same alias may be the same image from another registry.
    pub fn may_have(&self, image: &ImageSpec) -> bool {
        self.has(image) || self.0.contains(&alias(image))
    }
}

fn places(image: &ImageSpec) -> impl Iterator<Item = u64> {
    let repository =
        image.repository.parse().map_or(image.repository.clone(), |it: Repository| it.canonical());
    let names_place = |target: &&Target| target.helm.is_some() || target.plugin.is_some();
    let target =
        image.target.as_ref().filter(names_place).map(|it| hash(&("target", serde_json::to_vec(it).ok())));
    target.into_iter().chain([hash(&("repository", repository))])
}

fn alias(image: &ImageSpec) -> u64 {
    hash(&("alias", &image.alias))
}
