//! Holds an image, and its group, at the version that the policy names.

use super::choice::{Choice, Motive};
use super::chosen::{ChoiceOutcome, Chosen};
use super::group::GroupMember;
use crate::api::{Finding, Reason, Step};
use crate::image::{Tag, Version};
use crate::plan::cause::Cause;

/// `None` if no member has a pin.
pub fn choose(members: &[GroupMember<'_>]) -> Option<Vec<Chosen>> {
    let (owner, tag) =
        members.iter().find_map(|member| Some((*member, member.observed.image.pin.as_ref()?.tag()?)))?;
    Some(members.iter().map(|member| follow(*member, owner, tag)).collect())
}

/// `owner` is the member whose pin, `tag`, holds the group.
fn follow(member: GroupMember<'_>, owner: GroupMember<'_>, tag: &Tag) -> Chosen {
    let (image, alias) = (member.observed.image, owner.observed.image.alias);
    let same = image.selector.respelled(&owner.observed.image.selector, tag);
    let own_tag = member.counterpart(owner, tag).filter(|_| image.alias != alias).unwrap_or(&same);
    let pin = image.pin.clone().unwrap_or_else(|| Version::tagged(own_tag.clone(), None));
    let Some(pinned_tag) = pin.tag().filter(|pinned| [tag, own_tag].contains(pinned)) else {
        let message =
            format!("pin {pin} differs from the pin of {alias}, which holds the whole group; remove one");
        return ChoiceOutcome::Refused(Cause::at(Step::Choice, Finding::new(Reason::InvalidSpec, message)))
            .into();
    };
    let chosen = resolve(member, &pin, pinned_tag);
    let latest = image.version(&member.found.tag, &member.found.digest);
    let hold = chosen.choice().filter(|choice| !choice.version.satisfies(&latest)).map(|choice| {
        let whose = if image.pin.is_some() { "pin".into() } else { format!("the pin of {alias}") };
        Cause::new(
            Reason::Pinned,
            format!("{whose} holds it at {}; remove that to go on to {latest}", choice.version),
        )
    });
    Chosen { holds: hold.into_iter().collect(), ..chosen }
}

fn resolve(GroupMember { observed, found }: GroupMember<'_>, pin: &Version, tag: &Tag) -> Chosen {
    let image = observed.image;
    // The digest that the tag has been written with stays, wherever the tag moves.
    let is_held = |current: &&Version| match (pin.digest(), current.tag().or(image.selector.followed_tag())) {
        (Some(_), _) => current.is(pin),
        (None, own) => own == Some(tag) && (current.digest().is_some() || !image.query.with_digest),
    };
    if let Some(current) = observed.current.as_ref().filter(is_held) {
        return ChoiceOutcome::Take(Choice::named(observed, current.clone(), Motive::Pin, found.since))
            .into();
    }
    let repository = image.repository();
    let platforms =
        if image.selector.wants_platforms() { ", or none for all of select.platforms" } else { "" };
    let outcome = match found.details.get(pin) {
        Some(Some(detail)) => ChoiceOutcome::Take(Choice {
            digest: Some(detail.digest.clone()),
            ..Choice::named(observed, image.version(tag, &detail.digest), Motive::Pin, found.since)
        }),
        Some(None) => ChoiceOutcome::Refused(Cause::new(
            Reason::NoMatchingTag,
            format!("{repository} has no {pin}{platforms}; correct pin, or push it"),
        )),
        None => ChoiceOutcome::Undecided(Some(Cause::awaiting(
            Step::Registry,
            format!("looking for {pin} in {repository}"),
        ))),
    };
    Chosen { details: vec![pin.clone()], ..outcome.into() }
}
