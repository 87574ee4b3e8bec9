//! Whether a release that a status has as running still does, by its Application. The status has no heartbeat, so the
//! policy itself and its followers both ask this.

use crate::api::{HealthyRun, PolicyStatus, Release};
use crate::argocd::Application;
use crate::argocd::health_log::HealthSpell;
use crate::image::Version;

/// Whether the run began within this spell of good health.
pub fn began_in(run: &HealthyRun, spell: HealthSpell) -> bool {
    spell.since.map_or(spell.seen_from <= run.generation, |since| since <= run.since.0)
}

/// Whether the Application has had good health all the time since the run began.
pub fn is_unbroken(run: &HealthyRun, app: &Application) -> bool {
    app.good_health().is_some_and(|spell| began_in(run, spell))
}

/// Whether the Application runs what it did when `status` was stored. Without Pods, any sync may have changed that.
pub fn has_same_versions(release: &Release, status: &PolicyStatus, app: &Application) -> bool {
    let entries = release.images.iter().filter_map(|image| status.image(&image.alias));
    let images = entries.filter(|entry| entry.target.as_ref().is_none_or(|target| target.chart.is_none()));
    let mut live = images.flat_map(|image| &image.live);
    let is_in_pods = |version: Version| app.pod_images.iter().any(|pod| pod.version == version);
    let deployments = release.running.as_ref().and_then(|run| run.deployments);
    status.application_uid.as_ref() == Some(&app.uid)
        && live.all(|version| version.parse().is_ok_and(is_in_pods))
        && deployments.is_none_or(|then| then == app.deployments)
}
