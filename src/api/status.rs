//! What landfall reports, and what it must remember across a restart.
//!
//! Stored statuses must stay readable: a new field needs a default.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ChartProof, Claim, FailedSync, Followed, Landing, Outbox, Overruled, ProofRecord, ProposalEnd,
    Provenance, Reason, Rejected, Release, State, Step, Target, Use, WarningReason,
};

/// Where each image stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
// It has one writer. To track an owner for each field would be a quarter of what a write costs the API server.
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct PolicyStatus {
    /// The generation of the policy that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// The last value of the annotation landfall.dev/retry that was acted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_retry: Option<String>,

    /// The UID of the Application that this status describes. A new UID starts afresh.
    #[serde(default, rename = "applicationUID", skip_serializing_if = "Option::is_none")]
    pub application_uid: Option<String>,

    /// How many of the images and charts are applied, such as 3/4.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub applied: String,

    /// The state of the image that most needs attention.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub state: Option<State>,

    /// The reason of the image that most needs attention.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,

    /// What runs of that image, such as 1.4.1, or 1.4.1->1.4.2 until a write has landed. For display only.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,

    /// The alias and message of the image that most needs attention.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,

    /// Ready: nothing blocks any image. UpdatePending: some image is pending or held. UpdateApplied:
    /// every image has landed. Stalled: some write did not land.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// One entry for each image of the spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    pub images: Vec<ImageStatus>,

    /// One entry for each chart of the spec. A version has _ in place of +.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    pub charts: Vec<ImageStatus>,

    /// The pull request that an update waits for, or that was closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestStatus>,

    /// What stops nothing, but may surprise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,

    /// The last ten writes, oldest first, with one entry for each image of a write. For display only.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HistoryEntry>,

    /// Up to eight combinations of versions that have run, oldest first. Other policies promote from these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<Release>,

    /// The UIDs of the policies that this one follows, directly or not. They show a cycle, across clusters too.
    #[serde(default, rename = "upstreamUIDs", skip_serializing_if = "Vec::is_empty")]
    pub upstream_uids: Vec<String>,

    /// The messages that notifiers have yet to deliver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outbox: Option<Outbox>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequestStatus {
    /// Its page.
    pub url: String,
}

impl PolicyStatus {
    pub fn image(&self, alias: &str) -> Option<&ImageStatus> {
        self.images.iter().find(|image| image.alias == alias)
    }
}

/// Where one image stands. A version is a tag, or tag@digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImageStatus {
    /// The image's alias in the spec.
    pub alias: String,

    /// The best candidate in the registry, as last seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<String>,

    /// The version that the Application, or git, asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub desired: Option<String>,

    /// The versions that the Application's Pods run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub live: Vec<String>,

    /// Applied, Pending, Held, Blocked, Stalled or Unverified.
    #[schemars(with = "String")]
    pub state: State,

    /// Why the image is in its state, in one word.
    #[schemars(with = "String")]
    pub reason: Reason,

    /// What is wrong, where, and what to do.
    pub message: String,

    /// The step of the update that the reason comes from, if that is not its usual one. Git, say, for
    /// CredentialsInvalid, which usually comes from the Registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub step: Option<Step>,

    /// When the reason last changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,

    /// True when the desired version has landed and no update is owed, False when one is pending or
    /// blocked, Unknown without evidence.
    pub applied: Truth,

    /// When the desired version was first seen to have landed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed_at: Option<Time>,

    /// Since when the Application has been Degraded with the desired version, for degradedFor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub degraded_since: Option<Time>,

    /// Since when the written version has run healthy, while it waits for healthyFor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub healthy_since: Option<Time>,

    /// Where the version is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,

    /// For a write to git: the place that this image has or asks for, which a younger policy must leave alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,

    /// What a person has decided against, by changing the version while the policy existed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled: Option<Overruled>,

    /// What earlier renders have shown. It decides what happens while no render can be made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofRecord>,

    /// The sync of the desired version that failed. It stays until a later sync with that version succeeds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_sync: Option<FailedSync>,

    /// The last five versions that landed, oldest first. Absent while only the desired one has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub landings: Vec<Landing>,

    /// The target that a render has found, where the policy leaves it open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub discovered: Option<Discovered>,

    /// What a render says about the image, where its Pods do not tell enough.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendered: Option<Rendered>,

    /// Identifies the repository and selection that latest belongs to.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub selection_hash: String,

    /// A write that is about to be made. It is recorded first, so that a restart loses nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending_write: Option<Write>,

    /// A write that is on another branch, and has not been merged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposed_write: Option<Write>,

    /// The last write that was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_write: Option<Write>,

    /// The last version that was seen to have landed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_good: Option<String>,

    /// The last eight versions that were rolled back, oldest first. landfall.dev/retry clears them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<Rejected>,

    /// For select.minAge: versions whose age the registry cannot tell, or whose tag may move on. Best first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,

    /// The version that has been proved and waits for approval, as tag@digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaiting_approval: Option<String>,

    /// The last five versions that have waited for approval since the last write, oldest first. Each can be approved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offered: Vec<String>,
}

impl ImageStatus {
    /// The step that its reason comes from.
    pub(crate) fn step(&self) -> Step {
        self.step.unwrap_or(self.reason.properties(self.state).step)
    }

    /// The desired version once that has landed, and until then the one that it replaces.
    pub(crate) fn running(&self) -> Option<&str> {
        let is_other = |version: &&String| Some(*version) != self.desired.as_ref();
        let landed = self.desired.as_ref().filter(|_| self.landed_at.is_some());
        let earlier = self.last_good.iter().chain(&self.live).find(is_other);
        // What ran before the policy wrote anything needs no landing to be named.
        let unwritten = self.live.first().filter(|_| self.last_write.is_none());
        landed.or(earlier).or(unwritten).map(String::as_str)
    }

    /// The version that its reason is about: the desired one once that is written, and until then the next.
    pub(crate) fn concerned(&self) -> Option<&str> {
        let next = [&self.pending_write, &self.proposed_write].into_iter().flatten().map(|write| &write.to);
        let next = next.chain(&self.awaiting_approval).chain(&self.latest).next();
        let is_about_next =
            (Step::Choice..=Step::PullRequest).contains(&self.step()) && self.reason != Reason::RolledBack;
        next.filter(|_| is_about_next).or(self.desired.as_ref()).map(String::as_str)
    }

    /// Whether its last write is another than the one `before`.
    pub fn is_written_since(&self, before: Option<&Self>) -> bool {
        let mark = |image: &Self| {
            image.last_write.as_ref().map(|write| (write.application_generation, write.commit.clone()))
        };
        self.last_write.is_some() && before.and_then(mark) != mark(self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    /// As tag@digest.
    pub version: String,

    /// When it was built, or else first seen.
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Discovered {
    /// It stands in for the policy's own.
    pub target: Target,

    /// Identifies the image and the sources that it was found for.
    pub basis: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rendered {
    /// The name that the manifests give the image, if it is not its repository: a mirror's, say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,

    /// Its versions in the source that Argo CD compared last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<String>,

    /// The kinds of the objects that have it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<String>,

    /// Those objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Use>,

    /// Identifies the files and settings that were rendered.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub inputs: String,

    /// In the answer to a trial of a chart's version.
    #[doc(hidden)]
    #[serde(skip)]
    pub chart: Option<Box<ChartProof>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Truth {
    True,
    False,
    #[default]
    #[serde(other)]
    Unknown,
}

impl From<bool> for Truth {
    fn from(value: bool) -> Self {
        if value { Self::True } else { Self::False }
    }
}

impl fmt::Display for Truth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A condition's `lastTransitionTime`, which moves only when its status does.
pub(crate) fn transition_time(before: &[Condition], name: &str, status: &str, now: Time) -> Time {
    let same = before.iter().find(|before| before.type_ == name && before.status == status);
    same.map_or(now, |same| same.last_transition_time.clone())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    /// The repository that the version belongs to.
    pub repository: String,

    /// The version before the write, if one was known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,

    /// The version written.
    pub to: String,

    /// What the version resolved to in the registry when it was written. Empty if a rollback did not know.
    pub digest: String,

    /// The version to write back if this one fails. It is removed once the version has landed, and when a
    /// failure could not be its fault. In a rollback itself, it is the version written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,

    /// When the image was built, under the strategy NewestBuild.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built: Option<Time>,

    /// When it was written.
    pub time: Time,

    /// 1, or 2 once the version has been written again after a wipe. There is no third attempt.
    /// landfall.dev/retry sets it to 0.
    pub attempts: i32,

    /// What the Application's entry held before landfall first wrote it. An owner that puts this back
    /// has wiped the write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<String>,

    /// Whether a render has shown that it changes the image, and harms nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proved: bool,

    /// The objects that have the image in that render.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Use>,

    /// For a chart: what changes in the manifests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summary: Vec<String>,

    /// Why no render could show that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,

    /// The selectionHash under which the version was chosen.
    pub selection_hash: String,

    /// The Application's generation after the write. An older copy says nothing about the write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application_generation: Option<i64>,

    /// The end of the last sync after which Argo CD was asked to assess the Application again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refreshed_after: Option<Time>,

    /// The time that counts towards rolloutTimeout. Absent until the sync starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutClock>,

    /// How far the Application had come when landfall began to follow this write without a break. It is kept
    /// while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub followed: Option<Followed>,

    /// For a write to git: the repository.
    #[serde(default, rename = "repoURL", skip_serializing_if = "Option::is_none")]
    pub repo_url: Option<String>,

    /// For a write to git: the base branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,

    /// For a write to git: its commit or, after a merge or a restart, the first seen to hold it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,

    /// The page of the pull request that has carried it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,

    /// For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
    /// taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub ended: Option<ProposalEnd>,

    /// How often Argo CD has been asked to fetch the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refreshes: Option<Refreshes>,

    /// Who has approved it. The name is followed by (unverified) unless the admission policy has checked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,

    /// What the two versions were built from, if the image says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refreshes {
    /// At most three.
    pub count: i32,

    /// When it was last asked.
    pub last: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutClock {
    /// Seconds counted before the last pause.
    pub spent_seconds: i64,

    /// Since when time has been counting. Absent while it does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running_since: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    /// The kind of warning, in one word.
    #[schemars(with = "String")]
    pub reason: WarningReason,

    /// The image that it is about. Absent if it is about the Application.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,

    /// What may surprise, and what to do.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The image's alias.
    pub alias: String,

    /// The version before the write, if one was known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,

    /// The version written.
    pub to: String,

    /// When it was written.
    pub written_at: Time,

    /// When it landed. Absent if it has not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied_at: Option<Time>,

    /// For a write to git: its commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,

    /// Who has approved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
}
