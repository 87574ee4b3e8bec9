//! Images that move together: which versions they share.

use super::choice::Choice;
use crate::api::{Finding, Reason, State, Step};
use crate::image::{Tag, Version};
use crate::plan::cause::Cause;
use crate::plan::groups::Unit;
use crate::plan::observe::Observed;
use crate::plan::scan::{ScanResult, TagDetail};

/// An image of a group, with the registry's answer.
#[derive(Clone, Copy)]
pub struct GroupMember<'a> {
    pub observed: &'a Observed<'a>,
    pub found: &'a ScanResult,
}

impl<'a> GroupMember<'a> {
    /// `None` unless the registry has answered for each.
    pub fn all(members: &[&'a Observed<'a>]) -> Option<Vec<Self>> {
        members.iter().map(|observed| Some(Self { observed, found: observed.found? })).collect()
    }

    fn ranking(self) -> &'a [Tag] {
        if self.found.ranking.is_empty() {
            std::slice::from_ref(&self.found.tag)
        } else {
            &self.found.ranking
        }
    }

    /// `None` until the scanner has read it.
    pub fn detail(self, tag: &Tag) -> Option<Option<TagDetail>> {
        let ScanResult { digest, created, details, .. } = self.found;
        let best = || {
            (*tag == self.found.tag).then(|| Some(TagDetail { digest: digest.clone(), created: *created }))
        };
        details.get(&Version::tagged(tag.clone(), None)).cloned().or_else(best)
    }

    pub fn choice(self, tag: &Tag, detail: &TagDetail) -> Option<Choice> {
        Choice::ranked(self.observed, self.found, tag, detail)
    }

    /// Whether even the registry's best ranks below the current version.
    pub fn is_behind(self) -> bool {
        let best =
            self.detail(&self.found.tag).flatten().and_then(|best| self.choice(&self.found.tag, &best));
        best.is_some_and(|best| best.rank.is_lt())
    }

    /// Its own tag for the version that `other` calls `tag`: the same or, as `v1.2.0` is to `1.2.0`, an equal one.
    pub fn counterpart(self, other: GroupMember<'_>, tag: &Tag) -> Option<&'a Tag> {
        let (ranking, selector) = (self.ranking(), &self.observed.image.selector);
        let Some(key) = other.observed.image.selector.key(tag, None) else {
            let same = selector.respelled(&other.observed.image.selector, tag);
            return ranking.iter().find(|own| **own == same);
        };
        let rest =
            ranking.get(ranking.partition_point(|own| selector.key(own, None).as_ref() > Some(&key))..)?;
        let equal = || rest.iter().take_while(|own| selector.key(own, None).as_ref() == Some(&key));
        equal().find(|own| *own == tag).or_else(|| equal().next())
    }
}

/// The versions that all members have, best first, each as one tag for each member.
pub fn common<'a>(members: &[GroupMember<'a>]) -> impl Iterator<Item = Vec<&'a Tag>> {
    members.split_first().into_iter().flat_map(|(first, others)| {
        first.ranking().iter().filter_map(move |tag| {
            // Of `v1.2.0` and `1.2.0`, it takes the one that the others have, since they may share a key.
            let rank = |tag: &Tag| first.observed.image.selector.precedence(tag, None);
            let theirs = others
                .iter()
                .filter_map(|other| other.counterpart(*first, tag))
                .find(|theirs| *theirs != tag);
            let tag = theirs
                .filter(|theirs| rank(theirs) == rank(tag) && first.ranking().contains(theirs))
                .unwrap_or(tag);
            std::iter::once(Some(tag))
                .chain(others.iter().map(|other| other.counterpart(*first, tag)))
                .collect()
        })
    })
}

/// Names the images that lack the best version of another.
pub fn incomplete(members: &[GroupMember<'_>]) -> Option<Cause> {
    members.iter().filter(|_| members.len() > 1).find_map(|owner| {
        let (image, tag) = (owner.observed.image, &owner.found.tag);
        let lacking = members.iter().filter(|other| other.counterpart(*owner, tag).is_none());
        let lacking: Vec<String> =
            lacking.map(|other| format!("{} ({})", other.observed.image.alias, other.observed.image.repository())).collect();
        let message = format!(
            "{} has {tag}, and the group {} moves there once it is a candidate of {} too; push it, or check select",
            image.alias,
            image.group?,
            lacking.join(", ")
        );
        (!lacking.is_empty()).then(|| incomplete_because(message))
    })
}

/// Names a member whose current version ranks above what the group could take. `None` if `incomplete` has a better
/// cause, or the image is alone.
pub fn ahead(members: &[GroupMember<'_>], member: &GroupMember<'_>, choice: &Choice) -> Option<Cause> {
    let (image, current) = (member.observed.image, member.observed.current.as_ref()?);
    let message = format!(
        "the group {} could move to {}, but {} has {current}, which ranks above that; push a newer version of each",
        image.group?, choice.version, image.alias
    );
    (members.len() > 1 && incomplete(members).is_none()).then(|| incomplete_because(message))
}

fn incomplete_because(message: String) -> Cause {
    Cause::at(Step::Choice, Finding::new(Reason::GroupIncomplete, message))
}

/// For a version that is not written because another image of its group, `alias`, is stopped by `cause`.
pub fn waits_for(observed: &Observed<'_>, version: &Version, alias: &str, cause: &Cause) -> Cause {
    let waits = match observed.image.unit {
        Some(Unit::Group(group)) => format!("{version} waits for {alias}, which is in its group {group}"),
        Some(Unit::Release) | None => format!("{version} waits for {alias}, which is promoted with it"),
    };
    let finding = match cause.state {
        // What ends by itself is reported as it is.
        State::Pending => return cause.reworded(waits),
        state => Finding::new(Reason::GroupIncomplete, format!("{waits} and is {state}/{}", cause.reason)),
    };
    Cause::at(cause.step.clamp(Step::Choice, Step::Write), finding)
}
