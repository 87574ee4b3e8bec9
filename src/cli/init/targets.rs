//! Gives each image its target, and makes a group of those that can only move together.

use super::draft::{self, DraftImage};
use crate::api::{SourceRef, Strategy, Target};
use crate::argocd::recipe::Tool;
use crate::image::Reference;
use crate::plan::proof::TargetSearch;
use crate::render::{self, RenderSession};

/// An image that takes several keys to move gets an entry for each.
pub async fn find(session: &mut RenderSession<'_>, entries: &[DraftImage]) -> Vec<DraftImage> {
    let mut placed: Vec<DraftImage> = Vec::new();
    // For each of those, the images that must move with it.
    let mut ties: Vec<Vec<Reference>> = Vec::new();
    for entry in entries {
        let (targets, tied) = match find_one(session, entry, entries).await {
            Ok(found) => found,
            Err(why) => {
                placed.push(DraftImage { obstacle: entry.obstacle.clone().or(Some(why)), ..entry.clone() });
                ties.push(Vec::new());
                continue;
            }
        };
        for target in targets {
            let mut entry = entry.clone();
            entry.spec.target = Some(target).filter(|target| *target != Target::default());
            placed.push(entry);
            ties.push(tied.clone());
        }
    }
    draft::give_aliases(&mut placed);
    make_groups(&mut placed, &ties);
    placed
}

/// The target that says no more than which source has the image.
pub fn in_source(session: &RenderSession<'_>, source: usize) -> Target {
    let source = session.spec().has_several_sources().then_some(SourceRef::Index(source as i64));
    Target { source, ..Target::default() }
}

async fn find_one(
    session: &mut RenderSession<'_>,
    entry: &DraftImage,
    all: &[DraftImage],
) -> Result<(Vec<Target>, Vec<Reference>), String> {
    let Some((source, tool)) = entry.found.source else { return Ok((vec![Target::default()], Vec::new())) };
    let given = in_source(session, source);
    if tool == Tool::Directory {
        return Ok((vec![given], Vec::new()));
    }
    let image = entry.queried(all);
    let search = TargetSearch { sources: vec![source], given, with_digest: entry.writes_digest() };
    let (_, mut best) =
        render::search_all(session, &image, &search).await.map_err(|error| error.to_string())?;
    if best.is_each_whole {
        best.targets.truncate(1);
    }
    let Some(first) = best.targets.first() else {
        return Err(render::undecided(session, &image, source, &[]).await.to_string());
    };
    let mut tied = Vec::from_iter((best.targets.len() > 1).then(|| entry.found.reference.clone()));
    if best.moves_others {
        tied.extend(
            render::replaced_by(session, &image, source, first).await.map_err(|error| error.to_string())?,
        );
    }
    Ok((best.targets, tied))
}

/// A group is named after its first image.
fn make_groups(entries: &mut [DraftImage], ties: &[Vec<Reference>]) {
    let may_join =
        |entry: &DraftImage| entry.obstacle.is_none() && entry.spec.select.strategy != Strategy::Digest;
    let mut leaders: Vec<usize> = (0..entries.len()).collect();
    for (index, (entry, tied)) in
        entries.iter().zip(ties).enumerate().filter(|(_, (entry, _))| may_join(entry))
    {
        let is_tied = |other: &DraftImage| {
            may_join(other)
                && (other.found.source, other.spec.select.strategy)
                    == (entry.found.source, entry.spec.select.strategy)
                && tied.contains(&other.found.reference)
        };
        for (other, _) in entries.iter().enumerate().filter(|(_, other)| is_tied(other)) {
            let pair = [index, other].map(|member| leaders.get(member).copied().unwrap_or(member));
            let first = pair.into_iter().min().unwrap_or(index);
            leaders.iter_mut().filter(|leader| pair.contains(leader)).for_each(|leader| *leader = first);
        }
    }
    let aliases: Vec<String> = entries.iter().map(|entry| entry.spec.alias.clone()).collect();
    for (entry, leader) in entries.iter_mut().zip(&leaders) {
        let has_company = leaders.iter().filter(|other| *other == leader).count() > 1;
        entry.spec.group = aliases.get(*leader).filter(|_| has_company).cloned();
    }
}
