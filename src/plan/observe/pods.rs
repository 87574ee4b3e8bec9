//! Which of an Application's Pods have an image.

use crate::argocd::Reading;
use crate::argocd::rollout::Aliases;
use crate::image::alias::{TagOwner, tag_owner};
use crate::image::{Reference, Repository, Version};
use crate::plan::context::Context;
use crate::plan::image::Image;

/// Tells a container of one image from those of others.
pub struct PodFilter<'a> {
    pub context: Context<'a>,
    pub image: &'a Image<'a>,
    pub reading: &'a Reading,
    /// The name that a render gives the image, if that is another: a mirror's, say.
    pub rendered_as: Option<Repository>,
    /// The versions that it has had before.
    pub earlier: Vec<Version>,
}

impl PodFilter<'_> {
    pub fn matches(&self, pod: &Reference) -> bool {
        let mut other_names = [&self.reading.mirror, &self.rendered_as].into_iter().flatten();
        let is_named = pod.repository == *self.image.repository()
            || other_names.any(|name| *name == pod.repository)
            || self.is_rewritten(pod);
        let is_asked_for = self.reading.version.as_ref().is_some_and(|asked| pod.version.satisfies(asked));
        !self.image.is_chart() && is_named && (is_asked_for || !self.is_another_alias(pod))
    }

    /// Which of the policy's aliases could choose a version of this repository.
    pub fn aliases_for(&self, version: &Version) -> Aliases {
        let could_choose = |image: &Image| image.selector.could_choose(Some(version));
        let mut others = self.context.images.iter().flatten().filter(|other| other.alias != self.image.alias);
        Aliases {
            own: could_choose(self.image),
            other: others.any(|other| other.repository() == self.image.repository() && could_choose(other)),
        }
    }

    /// An admission webhook may send Pods to a mirror. A name alone could be another image's, such as
    /// `bitnami/redis` for `redis`, so the version must be one that this image is known to have had.
    fn is_rewritten(&self, pod: &Reference) -> bool {
        let (app, repository) = (self.context.facts.application, self.image.repository());
        let mut all_pods = app.into_iter().flat_map(|app| &app.pod_images);
        pod.repository.is_mirror_of(repository)
            && self.reading.version.iter().chain(&self.earlier).any(|known| pod.version.satisfies(known))
            && !all_pods.any(|other| other.repository == *repository)
    }

    fn is_another_alias(&self, pod: &Reference) -> bool {
        let aliases =
            self.context.images.iter().flatten().filter(|image| *image.repository() == pod.repository);
        tag_owner(Some(&pod.version), &self.image.selector, aliases.map(|image| &image.selector))
            == TagOwner::OtherAlias
    }
}

pub fn versions(pods: &[Reference], is_wanted: impl Fn(&Reference) -> bool) -> Vec<Version> {
    let mut versions: Vec<Version> =
        pods.iter().filter(|pod| is_wanted(pod)).map(|pod| pod.version.clone()).collect();
    versions.sort_by_cached_key(ToString::to_string);
    versions.dedup();
    versions
}
