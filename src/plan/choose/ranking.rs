//! Walks down a group's ranking in the registry, to the best version that all its images have.

use super::age::Ages;
use super::chosen::{ChoiceOutcome, Chosen};
use super::group::{self, GroupMember};
use super::walk::{End, Retry, Row, Walk};
use crate::image::{Tag, Version};
use crate::plan::scan::TagDetail;

/// At most so many versions are asked about before it is known that they matter.
const LOOKAHEAD: usize = 16;

pub fn choose(members: &[GroupMember<'_>], retry: Retry) -> Vec<Chosen> {
    let mut walk = Walk::new(members, retry);
    let end = run(&mut walk, members);
    let incomplete = group::incomplete(members);
    let mut all = walk.finish(&end);
    for chosen in all.iter_mut().filter(|chosen| !matches!(chosen.outcome, ChoiceOutcome::Undecided(_))) {
        chosen.holds.extend(incomplete.clone());
    }
    all
}

fn run<'a>(walk: &mut Walk<'a>, members: &[GroupMember<'a>]) -> End {
    let mut rows = group::common(members).enumerate();
    while let Some((depth, tags)) = rows.next() {
        ask(walk, &tags);
        let details = members.iter().zip(&tags).map(|(member, tag)| member.detail(tag));
        let Some(details): Option<Vec<Option<TagDetail>>> = details.collect() else {
            rows.take(depth.min(LOOKAHEAD)).for_each(|(_, tags)| ask(walk, &tags));
            return End::Unread("more manifests");
        };
        let Some(details): Option<Vec<TagDetail>> = details.into_iter().collect() else { continue };
        let row: Row = tags.into_iter().zip(details).collect();
        if let Some(end) = consider(walk, &row).or_else(|| consider_earlier(walk, &row)) {
            return end;
        }
        if walk.ages.iter().any(Ages::is_full) {
            break;
        }
    }
    End::Stay
}

fn ask(walk: &mut Walk<'_>, tags: &[&Tag]) {
    for ((member, chosen), tag) in walk.members.iter().zip(walk.chosen.iter_mut()).zip(tags) {
        if member.observed.image.query.with_ranking {
            chosen.details.push(Version::tagged((*tag).clone(), None));
        }
    }
}

fn consider(walk: &mut Walk<'_>, row: &Row<'_>) -> Option<End> {
    let choices = match walk.choices(row) {
        Ok(choices) => choices,
        Err(end) => return Some(end),
    };
    // Only the registry's best may lead below the current version. A guard never does.
    let mut all = walk.members.iter().zip(&choices);
    let Some((member, choice)) = all.find(|(member, choice)| choice.rank.is_lt() && !member.is_behind())
    else {
        return walk.consider(row, choices);
    };
    group::ahead(&walk.members, member, choice).iter().for_each(|hold| walk.hold(hold));
    Some(End::Stay)
}

/// Considers the digests that the row's tag had before. Not in a group, where nothing tells which of those
/// belong together.
fn consider_earlier(walk: &mut Walk<'_>, row: &Row<'_>) -> Option<End> {
    let [(tag, now)] = &row[..] else { return None };
    let found = walk.members.first()?.found;
    for detail in walk.ages.first()?.earlier(tag, now) {
        match consider(walk, &vec![(*tag, detail.clone())]) {
            None => {}
            Some(End::Take(choices)) if choices.iter().any(|choice| choice.rank.is_ne()) => {
                // A registry may delete what no tag points to.
                let version = Version::tagged((*tag).clone(), Some(detail.digest.clone()));
                walk.chosen.first_mut()?.details.push(version.clone());
                match found.details.get(&version) {
                    None => return Some(End::Unread("an earlier manifest")),
                    Some(Some(_)) => return Some(End::Take(choices)),
                    Some(None) => walk.ages.first_mut()?.forget(tag, &detail),
                }
            }
            end => return end,
        }
    }
    None
}
