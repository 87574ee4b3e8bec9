//! The ledger, and its record of a write.

use jiff::Timestamp;

use crate::api::{
    Claim, Discovered, FailedSync, Followed, Overruled, ProofRecord, ProposalEnd, Provenance, Refreshes,
    Rejected, Rendered, RolloutClock, Seen, Target, Truth, Use, WarningReason,
};
use crate::image::{Digest, Version};
use crate::plan::cause::Cause;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Where the version is written. The three writes below were all made there.
    pub target: Option<Target>,
    pub discovered: Option<Discovered>,
    pub claim: Option<Claim>,
    /// Whether no other policy had `target`, or the one in `claim`, when that was last decided.
    pub is_granted: bool,

    /// Identifies the repository and selection that `latest` and `rendered` belong to.
    pub selection_hash: String,
    pub latest: Option<Version>,
    /// When versions were first seen, for `select.minAge`.
    pub seen: Vec<Seen>,
    pub awaiting_approval: Option<String>,
    /// What has waited for approval since the last write, oldest first.
    pub offered: Vec<String>,

    /// The value last seen: what the Application or git asks for or, where neither says, what runs.
    pub desired: Option<Version>,
    pub live: Vec<Version>,
    pub rendered: Option<Rendered>,
    /// What a person has decided against, by changing `desired`.
    pub overruled: Option<Overruled>,

    /// The write under way. It is stored before it is made, so that a kill loses nothing.
    pub intent: Option<WriteRecord>,
    /// A write that is on another branch, and has not reached the base.
    pub proposal: Option<WriteRecord>,
    pub last_write: Option<WriteRecord>,

    pub proof: ProofRecord,
    /// Of `desired`.
    pub failed_sync: Option<FailedSync>,
    /// Since when the Application has been `Degraded` with `desired`.
    pub degraded_since: Option<Timestamp>,
    /// Since when `desired` has been soaking.
    pub healthy_since: Option<Timestamp>,
    /// When `desired` landed. `None` if it has not.
    pub landed_at: Option<Timestamp>,
    /// Oldest first.
    pub landings: Vec<Landed>,
    /// The version that landed last.
    pub last_good: Option<Version>,
    pub rejected: Vec<Rejected>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Landed {
    pub version: Version,
    pub digest: Option<Digest>,
    pub time: Timestamp,
}

/// What the last status said of an image. It is for the report alone, which keeps it on show while an input is
/// awaited.
#[derive(Default)]
pub struct Shown {
    pub cause: Option<Cause>,
    pub since: Option<Timestamp>,
    pub applied: Truth,
    pub warnings: Vec<(WarningReason, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WriteRecord {
    /// The image's, in its canonical form.
    pub repository: String,
    pub from: Option<Version>,
    pub to: Version,
    /// What `to` resolved to. Only a rollback or a pin can do without.
    pub digest: Option<Digest>,
    /// Under the strategy `NewestBuild`.
    pub built: Option<Timestamp>,
    /// `Image::choice_hash` at the time.
    pub choice_hash: String,
    pub time: Timestamp,
    pub attempt: Attempt,
    pub fallback: Fallback,
    pub proof: Proof,
    /// What the entry held before landfall first wrote it. An owner that puts this back has wiped the write.
    pub replaced: Option<String>,
    pub timers: Timers,
    /// After a patch. An older copy of the Application says nothing about the write.
    pub application_generation: Option<i64>,
    /// For a write to git.
    pub branch: Option<Branch>,
    pub commit: Option<String>,
    /// The page of the pull request that has carried it.
    pub pull_request: Option<String>,
    pub ended: Option<ProposalEnd>,
    pub approved_by: Option<String>,
    /// For a chart: what changes. Each is one line, with no backtick.
    pub summary: Vec<String>,
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    First,
    /// After a wipe or, in git, after a retry. There is no third.
    Second,
    /// `landfall.dev/retry` has excused whatever became of it, so it may be written again.
    Cleared,
}

/// What is written back if a write fails.
#[derive(Clone, Debug, PartialEq)]
pub enum Fallback {
    /// It has landed, or a failure could not be put down to it.
    None,
    To(Version),
    /// It is itself a rollback, which is never rolled back.
    IsRollback,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Proof {
    /// A render has shown that the write changes the image, and harms nothing. With the image's uses in that
    /// render, unless they are not known.
    Proved(Vec<Use>),
    /// With why no render could show that, unless renders are off.
    Unproven(Option<String>),
}

/// What is timed between a write and its landing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timers {
    /// The time that counts towards `rolloutTimeout`. `None` until the sync starts.
    pub rollout: Option<RolloutClock>,
    /// The end of the last sync after which Argo CD was asked to assess the health again.
    pub refreshed_after: Option<Timestamp>,
    /// How often Argo CD has been asked to fetch the commit.
    pub fetches: Option<Refreshes>,
    /// Since when landfall has followed the Application without a break.
    pub followed: Option<Followed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub repo_url: String,
    pub name: String,
}

impl Ledger {
    /// Stands for any source in `ProofRecord::source`, where a status shows that one was rendered and not which.
    pub const ANY_SOURCE: &str = "*";

    /// Stands in `degraded_since` where a status shows that the version has failed, and not since when.
    pub const LONG_AGO: Timestamp = Timestamp::UNIX_EPOCH;

    /// Forgets what was known under another repository or `select`.
    pub fn for_selection(self, selection_hash: &str) -> Self {
        if self.selection_hash == selection_hash {
            return self;
        }
        Self { selection_hash: selection_hash.into(), latest: None, rendered: None, ..self }
    }

    /// Whether the image already has this place.
    pub fn has_been_granted(&self, claim: &Claim) -> bool {
        let is_same = match &self.claim {
            Some(own) => (&own.branch, &own.target) == (&claim.branch, &claim.target),
            None => self.target.as_ref() == Some(&claim.target),
        };
        self.is_granted && is_same
    }

    /// The version that ran before this one.
    pub fn before(&self, version: &Version) -> Option<&Version> {
        let landed = self.landings.iter().rev().map(|landed| &landed.version);
        landed.chain(&self.last_good).find(|earlier| !version.is(earlier))
    }

    /// When the last write landed, if it has. That stays true if its Pods go later.
    pub fn last_write_landed_at(&self) -> Option<Timestamp> {
        let write = self.last_write.as_ref()?;
        let mut since = self.landings.iter().filter(|landed| landed.time >= write.time);
        since.find(|landed| landed.version.is(&write.to)).map(|landed| landed.time)
    }
}

impl Proof {
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }

    pub fn uses(&self) -> &[Use] {
        match self {
            Self::Proved(uses) => uses,
            Self::Unproven(_) => &[],
        }
    }
}

impl Fallback {
    pub fn new(fallback: Option<Version>, written: &Version) -> Self {
        match fallback {
            Some(version) if version == *written => Self::IsRollback,
            Some(version) => Self::To(version),
            None => Self::None,
        }
    }
}

impl WriteRecord {
    /// The last version that was known to be good when this was written. For a rollback, that is its own.
    pub fn good_version(&self) -> Option<&Version> {
        match &self.fallback {
            Fallback::None => None,
            Fallback::To(version) => Some(version),
            Fallback::IsRollback => Some(&self.to),
        }
    }

    /// A retry that finds nothing to clear is used up, and must not excuse a later edit.
    pub fn with_retry_used(self) -> Self {
        Self { attempt: if self.attempt == Attempt::Cleared { Attempt::First } else { self.attempt }, ..self }
    }
}
