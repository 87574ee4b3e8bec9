//! Who may write where. This is the only place that decides it, and it goes by the cached policies alone.
//!
//! A claim on a key or a Kustomize name of an Application follows from a policy's spec. Which file in git an image
//! is in, only the repository can tell, so that claim is stored in the status. It then holds while its policy is
//! suspended, unreadable, in another shard or cut off from git.

use kube::ResourceExt;

use super::destination::Destination;
use crate::api::{Claim, Finding, GitTarget, ImageSpec, ImageUpdatePolicy, Reason, State};
use crate::argocd::{RepoUrl, Slot};
use crate::image::Version;
use crate::plan::groups::is_one_group;
use crate::plan::ledger::Ledger;

/// One image, and the slot that it wants.
pub struct Claimant<'a> {
    policy: &'a ImageUpdatePolicy,
    image: &'a ImageSpec,
    slot: Slot,
    /// `None` for a claim within the Application, whatever the method.
    file: Option<(RepoUrl, Claim)>,
}

impl<'a> Claimant<'a> {
    pub fn in_application(policy: &'a ImageUpdatePolicy, image: &'a ImageSpec, slot: Slot) -> Self {
        Self { policy, image, slot, file: None }
    }

    pub fn in_file(policy: &'a ImageUpdatePolicy, image: &'a ImageSpec, claim: Claim) -> Option<Self> {
        let slot = Slot::claimed(image, &claim.target)?;
        Some(Self { policy, image, slot, file: Some((claim.repo_url.parse().ok()?, claim)) })
    }

    /// The claims on files in a policy's status.
    pub fn stored(policy: &'a ImageUpdatePolicy) -> impl Iterator<Item = Self> {
        policy.spec.images.iter().filter_map(move |image| {
            Self::in_file(policy, image, Ledger::claim_of(policy.status.as_ref()?, &image.alias)?.clone())
        })
    }

    /// Names the place that both would write, unless they may share it.
    fn collision(&self, other: &Self) -> Option<String> {
        let is_same_policy = is_same(self.policy, other.policy);
        let is_group_tag = is_same_policy
            && is_one_group(&self.image.group, &other.image.group)
            && self.slot.shares_only_tag(&other.slot);
        if is_group_tag {
            return None;
        }
        let (Some((url, own)), Some((other_url, theirs))) = (&self.file, &other.file) else {
            return self.slot.overlap(&other.slot);
        };
        let collides = url.is_same_repository(other_url)
            && own.branch == theirs.branch
            && own.selection_hash != theirs.selection_hash
            && self.slot.overlaps_in_file(&other.slot, is_same_policy)
            // One file can hold the manifests of many Applications.
            && (is_shared_kind(self.policy) && is_shared_kind(other.policy)
                || (is_same_application(self.policy, other.policy) && self.slot.index() == other.slot.index()));
        collides.then(|| self.slot.describe())
    }

    fn refusal(&self, winner: &Self, what: &str) -> Finding {
        let (alias, other, name) = (&self.image.alias, &winner.image.alias, winner.policy.name_any());
        if is_same(self.policy, winner.policy) {
            let message = format!(
                "the aliases {alias} and {other} would both write the {what}; give each its own target or, for one key of the tag, both one group"
            );
            return Finding::new(Reason::TargetShared, message);
        }
        let message = match self.file {
            None => format!(
                "the older policy {name} has the {what} of Application {} (as {other}); remove the image from one of the two",
                self.policy.spec.application_ref.name
            ),
            Some(_) => format!(
                "the older policy {}/{name} has the {what} (as {other}), and chooses differently; give each Application a file of its own",
                winner.policy.namespace().unwrap_or_default()
            ),
        };
        Finding::new(Reason::PolicyConflict, message)
    }

    /// Refuses a slot of the Application that another alias or an older policy has too. `all` is in order of age.
    pub fn check_in_application(&self, all: &[Self]) -> Result<(), Finding> {
        let others = all.iter().filter(|other| !std::ptr::eq(other.image, self.image));
        let (own, older): (Vec<&Self>, Vec<&Self>) =
            others.partition(|other| is_same(other.policy, self.policy));
        self.check_against(own.into_iter().chain(older))
    }

    /// Refuses a place in a file that an older claim has, unless that is refused itself. `older` is in order of age.
    pub fn check_in_file(&self, older: &[Self]) -> Result<(), Finding> {
        if self.check_against(older).is_ok() {
            return Ok(());
        }
        let mut granted: Vec<&Self> = Vec::new();
        for claimant in older {
            if claimant.check_against(granted.iter().copied()).is_ok() {
                granted.push(claimant);
            }
        }
        self.check_against(granted)
    }

    fn check_against<'o>(&self, others: impl IntoIterator<Item = &'o Self>) -> Result<(), Finding>
    where
        'a: 'o,
    {
        let refusal = others.into_iter().find_map(|other| Some(self.refusal(other, &self.collision(other)?)));
        refusal.map_or(Ok(()), Err)
    }
}

/// The rivals that are older than the policy, oldest first.
pub fn older<'a>(
    policy: &ImageUpdatePolicy,
    rivals: &'a [std::sync::Arc<ImageUpdatePolicy>],
) -> Vec<&'a ImageUpdatePolicy> {
    let mut older: Vec<&ImageUpdatePolicy> =
        rivals.iter().map(AsRef::as_ref).filter(|rival| seniority(rival) < seniority(policy)).collect();
    older.sort_by_key(|rival| seniority(rival));
    older
}

/// Creation times are in whole seconds, so the namespace and the name settle a tie.
fn seniority(policy: &ImageUpdatePolicy) -> impl Ord + use<'_> {
    (&policy.metadata.creation_timestamp, &policy.metadata.namespace, &policy.metadata.name)
}

fn is_same(policy: &ImageUpdatePolicy, other: &ImageUpdatePolicy) -> bool {
    std::ptr::eq(policy, other)
}

pub fn is_same_application(policy: &ImageUpdatePolicy, other: &ImageUpdatePolicy) -> bool {
    policy.metadata.namespace == other.metadata.namespace
        && policy.spec.application_ref == other.spec.application_ref
}

/// Whether its place in a file could be that of another Application's policy too.
pub fn is_shared_kind(policy: &ImageUpdatePolicy) -> bool {
    policy.git_write_back().is_none_or(|git| git.target != Some(GitTarget::ApplicationManifest))
}

/// Whether it writes to git, and has yet to store which files it claims: it is new or edited, or its status is
/// from release 0.1.0.
pub fn is_about_to_claim(policy: &ImageUpdatePolicy) -> bool {
    let lacks_claim = |spec: &ImageSpec| {
        policy.current_status().and_then(|status| status.image(&spec.alias)).is_none_or(|image| {
            let is_on_its_way = image.state == State::Pending || image.target.is_some();
            image.claim.is_none() && is_on_its_way
        })
    };
    policy.git_write_back().is_some()
        && is_shared_kind(policy)
        && !policy.spec.suspend
        && policy.spec.images.iter().any(lacks_claim)
}

/// One image of a group, with the version that has been chosen for it.
pub struct GroupWrite<'a> {
    pub alias: &'a str,
    pub destination: &'a Destination<'a>,
    pub version: &'a Version,
}

/// Refuses what one write could not do for a whole group.
pub fn check_group(group: &str, writes: &[GroupWrite<'_>]) -> Result<(), Finding> {
    let clash = |own: &GroupWrite<'_>, other: &GroupWrite<'_>| {
        let (alias, other_alias) = (own.alias, other.alias);
        let files = own.destination.file().zip(other.destination.file());
        if files
            .is_some_and(|(a, b)| !a.url().is_same_repository(b.url()) || a.state.branch != b.state.branch)
        {
            let message = format!(
                "{alias} and {other_alias} are written to different repositories or branches, so no one commit can move the group {group}; remove group"
            );
            return Some(Finding::new(Reason::InvalidSpec, message));
        }
        let value = |write: &GroupWrite<'_>| write.destination.slot.tag_value(write.version);
        let what =
            own.destination.slot.overlap(&other.destination.slot).filter(|_| value(own) != value(other))?;
        let message = format!(
            "{alias} needs {} and {other_alias} needs {} in the one {what}; give each its own target",
            own.version, other.version
        );
        Some(Finding::new(Reason::TargetShared, message))
    };
    writes.iter().find_map(|own| writes.iter().find_map(|other| clash(own, other))).map_or(Ok(()), Err)
}
