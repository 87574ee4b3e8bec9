//! `status.releases`: which versions have run together and healthy, and for how long. Every policy keeps them, since it
//! cannot know of a follower in another cluster, or of one that is yet to be made.

mod running;
mod withdrawal;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

pub use running::unresolved;

use super::context::Context;
use super::healthy_run;
use super::image_plan::ImagePlan;
use crate::api::{HealthyRun, PolicyStatus, Release};
use crate::argocd::Application;
use running::{Combination, Running};

const KEPT: usize = 8;

pub fn next(context: Context<'_>, stored: &PolicyStatus, plans: &[ImagePlan<'_>]) -> Vec<Release> {
    let mut all = stored.releases.clone();
    let app = context.facts.application;
    let running = running::find(plans, &stored.releases);
    for release in &mut all {
        continue_or_end(release, stored, app, &running, context.time());
    }
    withdrawal::review(&mut all, plans);
    if let (Running::Together(now), Some(app)) = (&running, app)
        && withdrawal::barred(&now.images, plans).is_none()
    {
        start(&mut all, now, app, context.time());
    }
    while all.len() > KEPT {
        all.remove(least_useful(&all));
    }
    all
}

/// Books the time of the release that runs. It is for a status that is stored anyway: if landfall is down when the run
/// ends, only booked time counts.
pub fn book(releases: &mut [Release], now: Timestamp) {
    for release in releases {
        book_until(release, now);
    }
}

fn book_until(release: &mut Release, end: Timestamp) {
    let seconds = release.running.as_ref().map_or(0, |run| end.duration_since(run.since.0).as_secs());
    release.healthy_seconds = release.healthy_seconds.max(seconds);
}

fn continue_or_end(
    release: &mut Release,
    stored: &PolicyStatus,
    app: Option<&Application>,
    running: &Running,
    now: Timestamp,
) {
    let Some(run) = &release.running else { return };
    let is_unbroken = app.is_some_and(|app| healthy_run::is_unbroken(run, app));
    let has_same_versions = app.is_some_and(|app| healthy_run::has_same_versions(release, stored, app));
    let goes_on = match running {
        Running::Together(combination) => combination.images == release.images,
        Running::Unknown => has_same_versions,
        Running::Nothing => false,
    };
    if is_unbroken && goes_on {
        return;
    }
    let seen_to_end = app.and_then(|app| app.health_log.ended.as_deref());
    let end = match seen_to_end.filter(|(spell, _)| healthy_run::began_in(run, *spell)) {
        _ if is_unbroken => has_same_versions.then_some(now),
        ended => ended.map(|(_, at)| at.unwrap_or(now).min(now)),
    };
    if let Some(end) = end {
        book_until(release, end);
    }
    release.running = None;
}

/// A release that runs again becomes the newest.
fn start(all: &mut Vec<Release>, combination: &Combination, app: &Application, now: Timestamp) {
    let Some(health) = app.good_health() else { return };
    let earlier = all.extract_if(.., |release| release.images == combination.images).next();
    let earlier = earlier.filter(|release| release.withdrawn.is_none());
    let run = earlier.as_ref().and_then(|release| release.running.clone()).unwrap_or(HealthyRun {
        since: Time(
            health.since.or(combination.soaking_since).map_or(now, |since| since.max(combination.since)),
        ),
        generation: app.generation,
        deployments: None,
    });
    all.push(Release {
        images: combination.images.clone(),
        healthy_seconds: earlier.map_or(0, |release| release.healthy_seconds),
        running: Some(HealthyRun { deployments: combination.lacks_pods.then_some(app.deployments), ..run }),
        withdrawn: None,
    });
}

/// The oldest that a newer one makes up for, whatever a follower's `soak`. So a burst of new builds does not push out
/// the last that has soaked.
fn least_useful(all: &[Release]) -> usize {
    let is_made_up_for = |index: &usize| {
        let Some((own, newer)) = all.get(*index..).and_then(<[Release]>::split_first) else { return false };
        let outlasts =
            |other: &Release| other.withdrawn.is_none() && other.healthy_seconds >= own.healthy_seconds;
        !newer.is_empty() && (own.withdrawn.is_some() || newer.iter().any(outlasts))
    };
    (0..all.len()).find(is_made_up_for).unwrap_or(all.len().saturating_sub(2))
}
