//! Versions that are given with their digests, by a release or an approval. The image's own repository must have them.

use super::choice::Choice;
use super::group::GroupMember;
use super::walk::{End, Row, Walk};
use crate::api::Reason;
use crate::image::Version;
use crate::plan::cause::Cause;
use crate::plan::exact::ExactVersion;
use crate::plan::scan::TagDetail;

/// One version for each image of a group.
pub struct Offer {
    pub versions: Vec<ExactVersion>,
    /// Whether it is the best that there is. No other may lead below the current version.
    pub is_best: bool,
}

enum Lookup {
    Found(TagDetail),
    Unread,
    /// With what the repository has instead, and the remedy.
    Lacking(String),
}

impl Offer {
    pub fn is_current(&self, members: &[GroupMember<'_>]) -> bool {
        members.iter().zip(&self.versions).all(|(member, version)| is_current(member, version))
    }
}

pub fn is_current(member: &GroupMember<'_>, version: &ExactVersion) -> bool {
    member.observed.is_current(&member.observed.image.version(&version.tag, &version.digest))
}

/// Takes the first offer that can be written, and that no guard stands against.
pub fn run<'o>(walk: &mut Walk<'_>, offers: impl IntoIterator<Item = &'o Offer>) -> End {
    offers.into_iter().find_map(|offer| consider(walk, offer)).unwrap_or(End::Stay)
}

fn consider(walk: &mut Walk<'_>, offer: &Offer) -> Option<End> {
    let all = walk.members.iter().zip(&mut walk.chosen).zip(&offer.versions);
    let lookups: Vec<Lookup> =
        all.map(|((member, chosen), version)| look_up(member, version, &mut chosen.details)).collect();
    let mut row: Row = Vec::new();
    for (lookup, version) in lookups.into_iter().zip(&offer.versions) {
        match lookup {
            Lookup::Found(detail) => row.push((&version.tag, detail)),
            Lookup::Unread => return Some(End::Unread("a manifest")),
            Lookup::Lacking(instead) => {
                walk.hold(&Cause::new(
                    Reason::AwaitingUpstream,
                    format!("{version} has soaked, but {instead}"),
                ));
                return None;
            }
        }
    }
    match walk.choices(&row) {
        Ok(choices) if !offer.is_best && choices.iter().any(|it: &Choice| it.rank.is_lt()) => Some(End::Stay),
        Ok(choices) => walk.consider(&row, choices),
        Err(end) => Some(end),
    }
}

/// `asked` gets what the scanner must read for that.
fn look_up(member: &GroupMember<'_>, version: &ExactVersion, asked: &mut Vec<Version>) -> Lookup {
    let (image, ExactVersion { tag, digest }) = (member.observed.image, version);
    if is_current(member, version) {
        return Lookup::Found(TagDetail { digest: digest.clone(), created: None });
    }
    let mut read = |wanted: Version| member.found.details.get(asked.push_mut(wanted));
    let repository = image.repository();
    let missing = format!("{repository} does not have it, or not for all of select.platforms; copy it there");
    match read(Version::tagged(tag.clone(), None)) {
        None => return Lookup::Unread,
        Some(Some(detail)) if detail.digest == *digest => return Lookup::Found(detail.clone()),
        Some(Some(_)) if !image.query.with_digest => {
            return Lookup::Lacking(format!(
                "{tag} is another image in {repository}; set pinDigest to write the one that has soaked, or put it back \
                 under that tag"
            ));
        }
        Some(None) if !image.query.with_digest || image.selector.wants_platforms() => {
            return Lookup::Lacking(missing);
        }
        Some(_) => {}
    }
    match read(version.version()) {
        None => Lookup::Unread,
        Some(Some(detail)) => Lookup::Found(detail.clone()),
        Some(None) => Lookup::Lacking(missing),
    }
}
