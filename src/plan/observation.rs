//! Which of an Application's Pods have an image, and which version of it counts as the current one.

use super::Context;
use super::image::Image;
use super::place::Place;
use super::proof::evidence::Evidence;
use crate::api::Rendered;
use crate::argocd::Reading;
use crate::image::{Reference, Repository, Version};

pub struct Observation<'a> {
    pub context: Context<'a>,
    pub image: &'a Image<'a>,
    pub reading: Reading,
    /// What the source's other files in git give it.
    inherited: Option<&'a Version>,
    pub evidence: Evidence,
    /// The name that a render gives it, if that is another.
    rendered_as: Option<Repository>,
}

impl<'a> Observation<'a> {
    pub fn new(
        context: Context<'a>,
        image: &'a Image<'a>,
        place: &'a Place<'a>,
        stored: Option<&Rendered>,
    ) -> Self {
        let inherited = place.git.as_ref().and_then(|git| git.sight.inspection.inherited.as_ref());
        let evidence = Evidence::new(context, image, place, stored);
        Self { context, image, reading: place.read(), inherited, rendered_as: evidence.name(), evidence }
    }

    pub fn is_this_image(&self, pod: &Reference) -> bool {
        let named = pod.repository == *self.image.repository()
            || [&self.reading.mirror, &self.rendered_as]
                .into_iter()
                .flatten()
                .any(|name| *name == pod.repository);
        let asked_for = self.reading.version.as_ref().is_some_and(|asked| pod.version.satisfies(asked));
        named && (asked_for || !self.belongs_to_another_alias(pod))
    }

    /// What the Application asks for. Where only Pods or a render tell, the highest of `live` that is not `latest`
    /// itself: so nothing is downgraded, and a write is spared only if all Pods run `latest`.
    pub fn current(&self, live: &[Version], latest: Option<&Version>) -> Option<Version> {
        let rank = |version: &&Version| {
            let is_latest = latest.is_some_and(|latest| version.satisfies(latest));
            (!is_latest, version.tag().and_then(|tag| self.image.selector.key(tag, None)))
        };
        self.reading.version.as_ref().or_else(|| live.iter().max_by_key(rank)).or(self.inherited).cloned()
    }

    /// Where aliases share a repository, a Pod is not this one's if only another could choose its tag.
    fn belongs_to_another_alias(&self, pod: &Reference) -> bool {
        let could_choose = |image: &Image<'_>| {
            *image.repository() == pod.repository && image.selector.could_choose(Some(&pod.version))
        };
        !could_choose(self.image) && self.context.images.iter().flatten().any(could_choose)
    }
}

pub fn versions(pods: &[Reference], is_wanted: impl Fn(&Reference) -> bool) -> Vec<Version> {
    let mut versions: Vec<Version> =
        pods.iter().filter(|pod| is_wanted(pod)).map(|pod| pod.version.clone()).collect();
    versions.sort_by_cached_key(ToString::to_string);
    versions.dedup();
    versions
}
