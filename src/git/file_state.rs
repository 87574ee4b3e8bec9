//! Reads from the mirror what each image's file says, with no network.

use std::sync::Arc;

use git2::Oid;

use super::listing::{Branches, Listing};
use super::mirror::Mirror;
use super::mirror_reader::MirrorReader;
use super::notes::CachedNotes;
use crate::api::{Finding, PolicyRef, Reason};
use crate::argocd::files::{FileTarget, Tree};
use crate::image::{Digest, Version};
use crate::plan::git::{FileQuery, FileRequest, FileState, Intent};

/// How far back the commit of an intent that is in doubt is looked for.
const SEARCHED_COMMITS: usize = 2000;

/// A request, with all that is needed to answer it away from the topic's lock.
pub struct ReadJob {
    pub policy: Arc<PolicyRef>,
    pub request: Arc<FileRequest>,
    /// The last listing that the request's login has made, and the mirror with its commits.
    pub listing: Option<(Arc<Listing>, Arc<Mirror>)>,
    /// Why that login cannot list the repository now.
    pub outage: Option<Finding>,
    /// The state in the request's last answer.
    pub previous: Option<Arc<FileState>>,
    pub cached: Option<CachedRead>,
    pub notes: CachedNotes,
    /// The policy's requests for the same branches, this one among them. Empty if it has no head branch.
    pub siblings: Vec<Arc<FileRequest>>,
    pub in_doubt: bool,
}

/// A file's state, and the commits that it was read from. It holds while they and the query stay the same.
#[derive(Clone)]
pub struct CachedRead {
    branches: Branches,
    state: Result<Arc<FileState>, Finding>,
}

pub struct ReadResult {
    pub job: ReadJob,
    pub state: Result<Arc<FileState>, Finding>,
    pub cached: Option<CachedRead>,
    /// The commit by which an intent that was in doubt has been made.
    pub found_commit: Option<String>,
}

pub fn read_all(jobs: Vec<ReadJob>) -> Vec<ReadResult> {
    let mut opened: Option<(Arc<Mirror>, Result<MirrorReader, Finding>)> = None;
    let mut results: Vec<ReadResult> = Vec::new();
    for job in jobs {
        let Some((listing, mirror)) = job.listing.clone() else {
            // Its login has not listed the repository, and may not have failed to either.
            let outage = job.outage.clone();
            let failed = |outage| ReadResult { state: Err(outage), job, cached: None, found_commit: None };
            results.extend(outage.map(failed));
            continue;
        };
        opened.take_if(|(other, _)| !Arc::ptr_eq(other, &mirror));
        let (_, reader) =
            opened.get_or_insert_with(|| (mirror.clone(), mirror.open().map_err(|error| error.finding())));
        let sibling = results.last().map(|last| &last.job).filter(|last| last.policy == job.policy);
        let result = read(&mirror, &listing, reader.as_ref(), job, sibling.map(|sibling| &sibling.notes));
        results.push(result);
    }
    results
}

fn read(
    mirror: &Mirror,
    listing: &Listing,
    reader: Result<&MirrorReader, &Finding>,
    mut job: ReadJob,
    of_sibling: Option<&CachedNotes>,
) -> ReadResult {
    let query = &job.request.query;
    let branches = listing.branches_for(query);
    let (reader, branches) = match reader.map_err(Clone::clone).and_then(|reader| Ok((reader, branches?))) {
        Ok(both) => both,
        Err(finding) => {
            let state = Err(job.outage.clone().unwrap_or(finding));
            return ReadResult { job, state, cached: None, found_commit: None };
        }
    };
    let is_current =
        |cached: &CachedRead| cached.branches == branches && !cached.lacks_fetched_revision(reader, query);
    let cached = job.cached.clone().filter(is_current).unwrap_or_else(|| CachedRead {
        state: read_state(reader, query, &branches, job.previous.as_deref()).map(Arc::new),
        branches: branches.clone(),
    });
    // An upkeep's version has been on the branch all along.
    let is_upkeep = job.request.change.as_ref().is_some_and(|change| change.is_upkeep);
    let in_doubt = job.request.intent.as_ref().filter(|_| job.in_doubt && !is_upkeep);
    let found_commit = in_doubt.and_then(|intent| find_push(reader, query, &branches, intent));
    // A failure of the mirror is not worth caching, since the mirror is then made anew.
    let is_lasting = !cached.state.as_ref().is_err_and(|finding| finding.reason == Reason::GitFailed);
    let state =
        cached.state.clone().map_err(|finding| job.outage.clone().filter(|_| !is_lasting).unwrap_or(finding));
    let notes = std::mem::take(&mut job.notes);
    let notes = notes.read(reader, &mirror.footprints, &branches, (&job.request, &job.siblings), of_sibling);
    let state = state.and_then(|state| notes.map(|notes| job.notes = notes).map(|()| state));
    ReadResult { job, state, cached: is_lasting.then_some(cached), found_commit }
}

impl CachedRead {
    /// Whether one of the query's revisions has been fetched since, which was not in the mirror then.
    fn lacks_fetched_revision(&self, reader: &MirrorReader, query: &FileQuery) -> bool {
        self.state.as_ref().is_ok_and(|state| {
            let mut revisions = state.revisions.iter().zip(&query.revisions);
            revisions.any(|(known, revision)| known.is_none() && mirrored_commit(reader, revision).is_some())
        })
    }
}

fn mirrored_commit(reader: &MirrorReader, revision: &Option<String>) -> Option<Oid> {
    Oid::from_str(revision.as_ref()?).ok().filter(|commit| reader.tree_of(*commit).is_ok())
}

fn read_state(
    reader: &MirrorReader,
    query: &FileQuery,
    branches: &Branches,
    previous: Option<&FileState>,
) -> Result<FileState, Finding> {
    let (branch, tip) = &branches.base;
    let inspect = |commit: Oid| reader.read_commit(commit, |tree| query.target.inspect(tree));
    let mut inspection = inspect(*tip)?;
    // An edit with a made-up version shows whether any version could be written.
    let made_up =
        "99999.0.0".parse().ok().map(|tag| Version::tagged(tag, query.with_digest.then(|| Digest::of(&[]))));
    let refusal = |target: &FileTarget| {
        let version = made_up.as_ref()?;
        reader.read_commit(*tip, |tree| target.try_edit(tree, version)).err()
    };
    let reads_like_tip = |revision: &Option<String>| {
        let commit = mirrored_commit(reader, revision)?;
        Some(commit == *tip || inspect(commit).is_ok_and(|there| there.reading == inspection.reading))
    };
    let unchanged = previous
        .filter(|previous| previous.branch == *branch && previous.inspection.reading == inspection.reading);
    let hydrated = query.last_hydration.as_deref().and_then(|(commit, path)| {
        let commit = mirrored_commit(reader, &Some(commit.clone()));
        let check = |hydrated: Option<Tree<'_>>| {
            reader.read_commit(*tip, |tree| query.target.check_dry_source(tree, hydrated, path))
        };
        commit
            .map_or_else(|| check(None), |commit| reader.read_commit(commit, |tree| check(Some(tree))))
            .err()
    });
    let revisions = query.revisions.each_ref().map(reads_like_tip);
    let obstacle = match refusal(&query.target) {
        Some(anchor) if refusal(&query.target.following_anchors(true)).is_none() => {
            inspection.slot.is_anchored = hydrated.is_none();
            hydrated.or(Some(anchor))
        }
        refused => refused.or(hydrated),
    };
    Ok(FileState {
        branch: branch.clone(),
        commit: unchanged.map_or_else(|| tip.to_string(), |previous| previous.commit.clone()),
        obstacle,
        revisions,
        side: branches
            .head
            .clone()
            .map(|(name, tip)| (name, tip.and_then(|tip| inspect(tip).ok()?.reading.version))),
        inspection,
    })
}

/// The oldest commit since the intent that has its version, even if someone has reverted it since.
fn find_push(
    reader: &MirrorReader,
    query: &FileQuery,
    branches: &Branches,
    intent: &Intent,
) -> Option<String> {
    let tip = branches.head.as_ref().map_or(Some(branches.base.1), |(_, tip)| *tip)?;
    let history =
        std::iter::successors(reader.repository.find_commit(tip).ok(), |commit| commit.parent(0).ok());
    let since_intent = history
        .take(SEARCHED_COMMITS)
        .take_while(|commit| commit.time().seconds() >= intent.time.as_second());
    let has_version = |commit: &Oid| {
        let inspection = reader.read_commit(*commit, |tree| query.target.inspect(tree));
        inspection.is_ok_and(|inspection| inspection.reading.asks_for(&intent.version))
    };
    since_intent.map(|commit| commit.id()).filter(has_version).last().map(|commit| commit.to_string())
}
