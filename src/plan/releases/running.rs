//! Which versions run together now, by their digests.

use jiff::Timestamp;

use crate::api::{ImageVersion, Reason, Release, State, UseRole};
use crate::image::{Digest, Tag, Version};
use crate::plan::exact::ExactVersion;
use crate::plan::gate::Verdict;
use crate::plan::image_plan::ImagePlan;
use crate::plan::input::Input;
use crate::plan::observe::Observed;

pub enum Running {
    Together(Combination),
    /// Git, a render or a registry has yet to answer.
    Unknown,
    /// Some image is on its way, or has failed.
    Nothing,
}

pub struct Combination {
    /// In order of alias. An image of which nothing will tell what runs is left out.
    pub images: Vec<ImageVersion>,
    /// Since when they are known to run.
    pub since: Timestamp,
    /// Since when `healthyFor` has seen good health, while one of them is soaking.
    pub soaking_since: Option<Timestamp>,
    pub lacks_pods: bool,
}

enum Evidence<T> {
    Known(T),
    /// It will not come by itself.
    Lacking,
    Awaited,
    /// The desired version does not run.
    Against,
}

pub fn find(plans: &[ImagePlan<'_>], earlier: &[Release]) -> Running {
    let mut combination =
        Combination { images: Vec::new(), since: Timestamp::MIN, soaking_since: None, lacks_pods: false };
    let mut is_awaited = false;
    for plan in plans {
        match evidence(plan, earlier) {
            Evidence::Known((observed, version)) => {
                combination
                    .images
                    .push(ImageVersion { alias: plan.alias.into(), version: version.to_string() });
                combination.since = combination.since.max(runs_since(observed));
                combination.soaking_since = combination.soaking_since.max(soaking_since(observed));
                combination.lacks_pods |= observed.live.is_empty() || observed.image.is_chart();
            }
            Evidence::Lacking => {}
            Evidence::Awaited => is_awaited = true,
            Evidence::Against => return Running::Nothing,
        }
    }
    combination.images.sort_by(|a, b| a.alias.cmp(&b.alias));
    match combination.images.is_empty() {
        _ if is_awaited => Running::Unknown,
        true => Running::Nothing,
        false => Running::Together(combination),
    }
}

/// The tag that runs, if the registry must say what it stands for. One that is about to be replaced is not worth that.
pub fn unresolved(plan: &ImagePlan<'_>, earlier: &[Release]) -> Option<Version> {
    let decision = plan.decision.filter(|decision| runs(decision.observed))?;
    let (observed, tag) = (decision.observed, tag(decision.observed)?);
    let is_leaving = matches!(decision.gated.verdict, Verdict::Write(_)) || plan.is_proving();
    let is_known = matches!(digest(observed, tag, earlier, None), Evidence::Known(_));
    (!is_leaving && !is_known).then(|| Version::tagged(tag.clone(), None))
}

fn runs(observed: &Observed<'_>) -> bool {
    observed.has_landed() || observed.rollout.as_ref().is_some_and(|it| it.cause.reason == Reason::Soaking)
}

fn evidence<'a>(plan: &ImagePlan<'a>, earlier: &[Release]) -> Evidence<(&'a Observed<'a>, ExactVersion)> {
    let Some(observed) = plan.decision.map(|decision| decision.observed) else {
        let is_lasting = plan.located.destination.as_ref().is_err_and(|cause| cause.precedence() == 0);
        return if is_lasting { Evidence::Lacking } else { Evidence::Awaited };
    };
    match &observed.rollout {
        _ if runs(observed) => {}
        Some(rollout) if rollout.cause.is_awaiting() => return Evidence::Awaited,
        Some(rollout) if rollout.cause.state != State::Unverified => return Evidence::Against,
        None if observed.rendered.is_awaited() => return Evidence::Awaited,
        Some(_) | None => return Evidence::Lacking,
    }
    let Some(tag) = tag(observed) else { return Evidence::Lacking };
    let in_registry = observed.found.and_then(|found| found.details.get(&Version::tagged(tag.clone(), None)));
    let in_registry = in_registry.map(|detail| detail.as_ref().map(|detail| &detail.digest));
    match (digest(observed, tag, earlier, in_registry), &plan.candidates.scan) {
        (Evidence::Known(digest), _) => {
            Evidence::Known((observed, ExactVersion { tag: tag.clone(), digest }))
        }
        (Evidence::Awaited, Input::Failed(cause)) if cause.reason != Reason::RegistryUnavailable => {
            Evidence::Lacking
        }
        (Evidence::Awaited, _) => Evidence::Awaited,
        (Evidence::Lacking | Evidence::Against, _) => Evidence::Lacking,
    }
}

/// A target that holds only a digest loses the tag.
fn tag<'o>(observed: &'o Observed<'_>) -> Option<&'o Tag> {
    let written = || observed.own_write()?.to.tag();
    observed.current.as_ref()?.tag().or_else(written).or(observed.image.selector.followed_tag())
}

/// `asked` is what the registry has said of the tag on request.
fn digest(
    observed: &Observed<'_>,
    tag: &Tag,
    earlier: &[Release],
    asked: Option<Option<&Digest>>,
) -> Evidence<Digest> {
    let of_pods = || observed.rollout.as_ref()?.pod_digest.as_ref();
    if let Some(certain) = observed.current.as_ref().and_then(Version::digest).or_else(of_pods) {
        return Evidence::Known(certain.clone());
    }
    let written = observed.own_write().and_then(|write| Some((write.digest.as_ref()?, write)));
    let recorded = earlier.last().and_then(|it| ExactVersion::among(&it.images, observed.image.alias));
    let is_it =
        |known: &ExactVersion| known.tag == *tag && written.is_none_or(|(digest, _)| *digest == known.digest);
    if let Some(known) = recorded.filter(is_it) {
        return Evidence::Known(known.digest);
    }
    let listed = observed.found.filter(|found| found.tag == *tag).map(|found| &found.digest);
    let Some((digest, write)) = written else {
        return match listed.map(Some).or(asked) {
            Some(digest) => digest.cloned().map_or(Evidence::Lacking, Evidence::Known),
            None => Evidence::Awaited,
        };
    };
    // The tag may have been pushed again before the Pods pulled it. The scan may not show that.
    let waited = observed.context.facts.now.duration_since(write.time).unsigned_abs();
    match asked {
        _ if listed.is_some_and(|now| now != digest) => Evidence::Lacking,
        Some(Some(now)) if now != digest => Evidence::Lacking,
        None if listed.is_none() || waited > observed.image.interval() || write.pull_request.is_some() => {
            Evidence::Awaited
        }
        Some(_) | None => Evidence::Known(digest.clone()),
    }
}

fn soaking_since(observed: &Observed<'_>) -> Option<Timestamp> {
    Some(observed.rollout.as_ref()?.soak?.since)
}

/// Where good health means that all replicas have the version, it has run since its sync, seen or not.
fn runs_since(observed: &Observed<'_>) -> Timestamp {
    let rollout = observed.rollout.as_ref();
    let seen = observed.landed_at.or(soaking_since(observed)).unwrap_or(observed.context.time());
    let uses = rollout.map_or(&[][..], |rollout| &rollout.uses);
    let is_checked =
        !uses.is_empty() && uses.iter().all(|it| it.role == UseRole::Rolling || !it.role.serves());
    observed.destination.app().synced_at().filter(|_| is_checked).map_or(seen, |synced| synced.min(seen))
}
