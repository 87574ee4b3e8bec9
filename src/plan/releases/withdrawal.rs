//! Which releases a policy has turned away from, so that no follower takes them any more.

use std::cmp::Ordering;

use crate::api::{ImageVersion, Release};
use crate::image::Version;
use crate::plan::exact::ExactVersion;
use crate::plan::image_plan::ImagePlan;
use crate::plan::observe::Observed;
use crate::plan::{approvals, rollback};

/// A release stays withdrawn until it runs again.
pub fn review(all: &mut [Release], plans: &[ImagePlan<'_>]) {
    let verdicts: Vec<Option<String>> = (0..all.len()).map(|index| why(all, index, plans)).collect();
    for (release, why) in all.iter_mut().zip(verdicts) {
        if why.is_some() {
            (release.withdrawn, release.running) = (why, None);
        }
    }
}

/// Says who has rejected one of the versions, if anyone has.
pub fn barred(images: &[ImageVersion], plans: &[ImagePlan<'_>]) -> Option<String> {
    observed(plans).find_map(|observed| {
        let version = ExactVersion::among(images, observed.image.alias)?;
        Some(format!("{} has rejected {}", approvals::bar(observed, &version.digest)?.author(), version.tag))
    })
}

fn observed<'a>(plans: &[ImagePlan<'a>]) -> impl Iterator<Item = &'a Observed<'a>> {
    plans.iter().filter_map(|plan| Some(plan.decision?.observed))
}

fn why(all: &[Release], index: usize, plans: &[ImagePlan<'_>]) -> Option<String> {
    let (before, rest) = all.split_at_checked(index)?;
    let (release, after) = rest.split_first().filter(|(release, _)| release.withdrawn.is_none())?;
    let of_image = |observed: &Observed<'_>| {
        let version = ExactVersion::among(&release.images, observed.image.alias)?;
        match rollback::rejection(observed, &version.version()) {
            Some(rejected) => Some(format!("{} ended {} and was rolled back", version.tag, rejected.reason)),
            None => has_gone_back(observed, &version, before, after)
                .then(|| format!("{} has been reverted", version.tag)),
        }
    };
    barred(&release.images, plans).or_else(|| observed(plans).find_map(of_image))
}

/// `before` and `after` are the releases on either side of the one with this version.
fn has_gone_back(
    observed: &Observed<'_>,
    version: &ExactVersion,
    before: &[Release],
    after: &[Release],
) -> bool {
    let Some(current) = observed.current.as_ref().filter(|current| !version.is_meant_by(current)) else {
        return false;
    };
    let overruled = observed.overruled.as_ref().and_then(|overruled| overruled.version.parse().ok());
    let rank = |version: &Version| observed.image.selector.precedence_of(version);
    let has_current = |releases: &[Release]| {
        let mut versions =
            releases.iter().filter_map(|it| ExactVersion::among(&it.images, observed.image.alias));
        versions.any(|other| other.is_meant_by(current))
    };
    match rank(&version.version()).zip(rank(current)).map(|(own, current)| own.cmp(&current)) {
        _ if overruled.is_some_and(|overruled| version.is_meant_by(&overruled)) => true,
        Some(Ordering::Greater) => true,
        Some(Ordering::Less) => false,
        // Digests and build times have no order by name, so the order in which they ran decides.
        Some(Ordering::Equal) | None => has_current(before) && !has_current(after),
    }
}
