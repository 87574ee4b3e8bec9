//! A version that an image could get, and how it stands to the one that it has.

use std::cmp::Ordering;

use jiff::Timestamp;

use crate::image::{Digest, Tag, Version};
use crate::plan::clock::stored;
use crate::plan::exact::ExactVersion;
use crate::plan::ledger::WriteRecord;
use crate::plan::locate::Drift;
use crate::plan::observe::{LastWrite, Observed};
use crate::plan::scan::{ScanResult, TagDetail};

#[derive(Clone)]
pub struct Choice {
    /// As it would be written.
    pub version: Version,
    /// What it resolves to. Only a version that has run before can do without.
    pub digest: Option<Digest>,
    /// Under the strategy `NewestBuild`.
    pub created: Option<Timestamp>,
    /// How it ranks against the current version. A pin or a rollback is never `Less`.
    pub rank: Ordering,
    pub motive: Motive,
    /// When there was first cause to write it.
    pub since: Timestamp,
    pub approved_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motive {
    Selection,
    Pin,
    Rollback,
}

impl Choice {
    /// `None` while the scanner has yet to date the current version.
    pub fn ranked(
        observed: &Observed<'_>,
        found: &ScanResult,
        tag: &Tag,
        detail: &TagDetail,
    ) -> Option<Self> {
        let selector = &observed.image.selector;
        let version = observed.image.version(tag, &detail.digest);
        let created = detail.created.filter(|_| selector.ranks_by_build_time());
        let rank = match observed.current.as_ref().map(|current| (current, current.tag())) {
            None => Ordering::Greater,
            Some((current, None)) => same_if(current.digest() == Some(&detail.digest)),
            Some((current, Some(own))) if own == tag => same_if(current.satisfies(&version)),
            Some((_, Some(own))) => {
                let built = match &found.current {
                    Some((dated, built)) if dated == own => *built,
                    _ if selector.ranks_by_build_time() => return None,
                    _ => None,
                };
                selector
                    .precedence(own, built)
                    .map_or(Ordering::Greater, |own| selector.precedence(tag, created).cmp(&Some(own)))
            }
        };
        let digest = Some(detail.digest.clone());
        Some(Self {
            version,
            digest,
            created,
            rank,
            motive: Motive::Selection,
            since: found.since,
            approved_by: None,
        })
    }

    pub fn named(observed: &Observed<'_>, version: Version, motive: Motive, since: Timestamp) -> Self {
        let rank = same_if(observed.is_current(&version));
        Self {
            digest: version.digest().cloned(),
            version,
            created: None,
            rank,
            motive,
            since,
            approved_by: None,
        }
    }

    /// As an approval must name it.
    pub fn exact(&self) -> Option<ExactVersion> {
        Some(ExactVersion { tag: self.version.tag()?.clone(), digest: self.digest.clone()? })
    }

    pub fn lacks_approval(&self, observed: &Observed<'_>) -> bool {
        self.motive == Motive::Selection
            && self.approved_by.is_none()
            && observed.context.facts.policy.needs_approval()
    }

    pub fn is_unasked_downgrade(&self, observed: &Observed<'_>) -> bool {
        self.rank.is_lt() && !observed.image.selector.spec().allow_downgrade
    }

    /// The last write, if it has been wiped or edited and this version is no newer.
    pub fn lost_write<'a>(&self, observed: &'a Observed<'_>) -> Option<&'a LastWrite> {
        let last = observed.last_write.as_ref();
        last.filter(|last| last.drift != Drift::InPlace && !self.supersedes(observed, &last.record))
    }

    /// Whether a person has decided against it, or against a newer version.
    pub fn is_overruled(&self, observed: &Observed<'_>) -> bool {
        let overruled = observed.overruled.as_ref().and_then(|overruled| overruled.version.parse().ok());
        self.motive != Motive::Rollback
            && overruled.is_some_and(|version| !self.is_newer(observed, &version, None))
    }

    /// Whether it is a new decision, which an edit or a wipe of the last write does not stop.
    fn supersedes(&self, observed: &Observed<'_>, last: &WriteRecord) -> bool {
        let is_other_choice = last.choice_hash != observed.image.choice_hash && !self.version.is(&last.to);
        is_other_choice || self.is_newer(observed, &last.to, last.built)
    }

    /// Another build under the same tag counts as newer.
    fn is_newer(&self, observed: &Observed<'_>, other: &Version, built: Option<Timestamp>) -> bool {
        let selector = &observed.image.selector;
        let tags = self.version.tag().zip(other.tag()).filter(|(own, other)| own != other);
        !self.version.is(other)
            && tags.is_none_or(|(own, other)| {
                selector.precedence(own, self.created.map(stored)) > selector.precedence(other, built)
            })
    }
}

fn same_if(is_same: bool) -> Ordering {
    if is_same { Ordering::Equal } else { Ordering::Greater }
}
