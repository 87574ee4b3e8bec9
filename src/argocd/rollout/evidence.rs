//! What is known of one version's rollout, and the questions that each part of the assessment asks of it.

use jiff::Timestamp;

use crate::api::{FailedSync, Finding, Reason, Rendered, Use};
use crate::argocd::operation::{Operation, Phase};
use crate::argocd::source::Sources;
use crate::argocd::{Application, Slot};
use crate::image::{Digest, Reference, Version};

/// One version of one image, whose rollout is in question.
pub struct Rollout<'a> {
    pub app: &'a Application,
    pub slot: &'a Slot,
    pub desired: &'a Version,
    /// The version before it, if that is known.
    pub replaced: Option<&'a Version>,
    /// The last other version that has landed. Those between it and this one may have reached only some workloads.
    pub landed_before: Option<&'a Version>,
    /// When landfall wrote it. `None` if someone else did.
    pub written_at: Option<Timestamp>,
    /// What the version resolved to then, if that is known.
    pub written: Option<&'a Digest>,
    /// The digest by which to know a Pod that has no tag.
    pub resolved: Option<&'a Digest>,
    /// Whether a container's image is this one, at any version.
    pub is_this_image: &'a dyn Fn(&Reference) -> bool,
    /// Which of the policy's aliases could choose a version of this repository.
    pub aliases_for: &'a dyn Fn(&Version) -> Aliases,
    /// `None` if the version is asked for in the Application itself.
    pub git: Option<InGit<'a>>,
    /// A render of what Argo CD compared last.
    pub rendered: Option<&'a Rendered>,
    /// The image's uses in a render with the desired version, or in `rendered`. Empty if there is none.
    pub uses: &'a [Use],
    /// The ApplicationSet that syncs the Application in stages.
    pub synced_in_stages_by: Option<&'a str>,
    /// Whether it has been seen to land before.
    pub has_landed: bool,
    /// An earlier sync of this version that failed. Argo CD's status has only the last sync.
    pub failed_before: Option<&'a FailedSync>,
}

#[derive(Clone, Copy)]
pub struct Aliases {
    pub own: bool,
    pub other: bool,
}

/// What git says of the commits in Argo CD's status. It is their content that counts, not their ancestry:
/// so a descendant, a squash and a rebase all do, and a later revert does not.
#[derive(Clone, Copy)]
pub struct InGit<'a> {
    /// Whether the commit that was compared asks for what the branch asks for. `None` if it is not known.
    pub compared: Option<bool>,
    /// The same, of the commit that was synced.
    pub synced: Option<bool>,
    /// The parent, if the file is the Application's own manifest. The commits are then the parent's.
    pub parent: Option<&'a Application>,
}

/// What a version that has not landed waits for. That decides what the time now passing counts towards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// For its own rollout. This counts towards `rolloutTimeout`.
    Rollout,
    /// For Pods that a controller may yet replace, in an Application that is healthy. Nothing shows a failure.
    Evidence,
    /// For a person to replace Pods. The rest of the rollout is over, and has gone well.
    Replacement,
    /// For anything else, or for nothing.
    Other,
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub finding: Finding,
    pub wait: Wait,
    /// When the sync that carries the version started, if one has.
    pub sync_started: Option<Timestamp>,
    pub sync_finished: Option<Timestamp>,
    /// The end of the sync, if all that is missing is an assessment from a later second.
    pub refresh_after: Option<Timestamp>,
    /// The failed sync that no later one has made up for.
    pub failed_sync: Option<FailedSync>,
    /// Argo CD's words, while it is trying the version's sync again.
    pub retry: Option<String>,
}

/// Where a version stands at one link of its way.
pub(super) type Stop = (Finding, Wait);

pub(super) fn stop(reason: Reason, message: String) -> Stop {
    (Finding::new(reason, message), Wait::Other)
}

impl Rollout<'_> {
    /// Whether some Pod has the desired version or, for a chart, whether that has been applied.
    pub fn is_live(&self) -> bool {
        match self.slot.chart() {
            Some(_) => self.is_chart_applied(),
            None => self.app.pod_images.iter().any(|image| self.is_desired(image)),
        }
    }

    /// No Pod shows a chart's version. So only a comparison or a sync that is known to have it counts.
    fn is_chart_applied(&self) -> bool {
        let (app, own_files) = (self.app, self.git.filter(|git| git.parent.is_none()));
        let has_it = |sync: &Operation| {
            let is_whole = sync.phase == Phase::Succeeded && !sync.is_partial();
            is_whole && self.is_in(&sync.sources) && own_files.is_none_or(|git| git.synced == Some(true))
        };
        let mut syncs = app.operation.iter().chain(app.last_deployment.as_deref());
        own_files.map_or_else(|| self.is_in_spec(), |git| git.compared == Some(true))
            && self.is_in(&app.compared)
            && (app.synced || syncs.any(has_it))
    }

    pub(super) fn is_desired(&self, image: &Reference) -> bool {
        (self.is_this_image)(image) && self.is_meant(&image.version)
    }

    pub fn is_meant(&self, version: &Version) -> bool {
        let is_its_digest =
            version.tag().is_none() && self.desired.digest().is_none() && version.digest() == self.resolved;
        is_its_digest || version.runs(self.desired, self.written)
    }

    /// Whether the render of what Argo CD has compared has the desired version. `None` if there is no render.
    pub(super) fn is_in_render(&self) -> Option<bool> {
        let mut versions = self.rendered?.versions.iter().filter_map(|version| version.parse().ok());
        Some(versions.any(|version| self.is_meant(&version)))
    }

    /// The other versions of this image that Pods have.
    pub(super) fn other_pods(&self) -> Vec<&Version> {
        let own = self.app.pod_images.iter().filter(|image| (self.is_this_image)(image));
        own.map(|image| &image.version).filter(|version| !self.is_meant(version)).collect()
    }

    /// Whether these sources ask for what the spec now asks for.
    pub(super) fn is_in(&self, sources: &Sources) -> bool {
        let spec = &self.app.sources;
        sources == spec
            || (sources.same_locations(spec) && self.slot.read_in(sources) == self.slot.read_in(spec))
    }

    /// Whether the parent has applied the manifest that has the version.
    pub(super) fn is_in_spec(&self) -> bool {
        self.slot.read(self.app).asks_for(self.desired)
    }

    pub(super) fn unassessed(&self) -> Stop {
        let message = format!("{} is synced; Argo CD has yet to assess its health", self.desired);
        (Finding::new(Reason::RollingOut, message), Wait::Rollout)
    }
}

/// For a message.
pub(super) fn listed(versions: &[&Version]) -> String {
    versions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
