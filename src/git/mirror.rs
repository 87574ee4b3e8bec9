//! The local copy of one repository: snapshots of the commits in use, and no working tree. Its writes and its renders
//! share it, whatever their logins. Each reads only what a listing with its own login has shown it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use git2::{Oid, Repository, RepositoryOpenFlags};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::error::GitError;
use super::history::History;
use super::listing::Listing;
use super::mirror_reader::MirrorReader;
use super::readers::FootprintCache;
use super::transport::{self, Connection, FetchPlan};
use crate::argocd::RepoUrl;
use crate::config::Limits;

/// Each fetch adds a pack, and each commit loose objects. Past either number, the mirror is made anew.
const PACKS: usize = 256;
const LOOSE_OBJECTS: usize = 10_000;

/// The present mirror of each repository. A mirror's folder goes with its last user.
pub struct Mirrors {
    scratch: PathBuf,
    pub(super) limits: Limits,
    all: Mutex<HashMap<String, Weak<Mirror>>>,
}

impl Mirrors {
    pub fn new(scratch: &Path, limits: Limits) -> Self {
        transport::register();
        Self { scratch: scratch.into(), limits, all: Mutex::default() }
    }

    /// A new one takes the place of one that has grown too far or is damaged. It blocks.
    pub(super) fn of(&self, url: &RepoUrl) -> Result<Arc<Mirror>, GitError> {
        let identity = url.identity();
        let present = |all: &HashMap<String, Weak<Mirror>>| all.get(&identity).and_then(Weak::upgrade);
        let seen = present(&self.all.lock());
        if let Some(mirror) = seen.as_ref().filter(|mirror| !mirror.is_spent()) {
            return Ok(mirror.clone());
        }
        let made = Arc::new(Mirror::new(&self.scratch, self.limits)?);
        let mut all = self.all.lock();
        let is_newer = |other: &Arc<Mirror>| seen.as_ref().is_none_or(|seen| !Arc::ptr_eq(seen, other));
        Ok(present(&all).filter(is_newer).unwrap_or_else(|| {
            all.retain(|_, mirror| mirror.strong_count() > 0);
            all.insert(identity.clone(), Arc::downgrade(&made));
            made
        }))
    }
}

pub struct Mirror {
    folder: TempDir,
    pub(super) limits: Limits,
    pub(super) state: Mutex<MirrorState>,
    pub footprints: FootprintCache,
}

#[derive(Default)]
pub(super) struct MirrorState {
    pub history: History,
    /// Commits that the server would not give by their ids. They are not asked for again.
    pub refused: BTreeSet<Oid>,
    /// The tips whose history could not be fetched as far back as was needed.
    pub given_up: BTreeSet<Oid>,
    /// Repositories that share the mirror's objects, each for one download at a time.
    spare_views: Vec<TempDir>,
    is_damaged: bool,
}

/// Refs or commit ids, each with its commit.
pub struct Download {
    pub wanted: Vec<(String, Oid)>,
    /// How many commits to fetch from each. With 1, those that the mirror has are left out.
    pub depth: i32,
}

impl Download {
    pub fn snapshots(wanted: impl IntoIterator<Item = (String, Oid)>) -> Self {
        Self { wanted: wanted.into_iter().collect(), depth: 1 }
    }
}

fn unwritable(error: std::io::Error) -> GitError {
    GitError::Mirror(format!("cannot write to its folder ({})", error.kind()))
}

fn open(folder: &Path) -> Result<Repository, git2::Error> {
    // `open_bare` would not read where the history is cut off.
    Repository::open_ext(folder, RepositoryOpenFlags::NO_SEARCH, [""; 0])
}

fn bare_repository(within: &Path) -> Result<TempDir, GitError> {
    let folder =
        std::fs::create_dir_all(within).and_then(|()| tempfile::tempdir_in(within)).map_err(unwritable)?;
    Repository::init_opts(
        folder.path(),
        git2::RepositoryInitOptions::new().bare(true).external_template(false),
    )?;
    Ok(folder)
}

impl Mirror {
    fn new(scratch: &Path, limits: Limits) -> Result<Self, GitError> {
        let folder = bare_repository(scratch)?;
        Ok(Self { folder, limits, state: Mutex::default(), footprints: FootprintCache::default() })
    }

    pub fn open(&self) -> Result<MirrorReader, GitError> {
        let repository = open(self.folder.path()).inspect_err(|_| self.state.lock().is_damaged = true)?;
        Ok(MirrorReader::new(repository, self.limits.file_bytes))
    }

    fn is_spent(&self) -> bool {
        let (mut packs, mut loose, mut bytes) = (0, 0, 0);
        let Ok(folders) = std::fs::read_dir(self.folder.path().join("objects")) else { return true };
        for file in folders.flatten().flat_map(|folder| std::fs::read_dir(folder.path())).flatten().flatten()
        {
            bytes += file.metadata().map_or(0, |metadata| metadata.len());
            *(if file.file_name().to_string_lossy().ends_with(".pack") { &mut packs } else { &mut loose }) +=
                1;
        }
        self.is_damaged()
            || packs > PACKS
            || loose > LOOSE_OBJECTS
            || (bytes > self.limits.mirror_bytes && packs > 1)
    }

    pub fn is_damaged(&self) -> bool {
        self.state.lock().is_damaged
    }

    pub fn note_failure(&self, error: &GitError) {
        self.state.lock().is_damaged |= matches!(error, GitError::Mirror(_));
    }

    /// Lists the server's refs, and fetches what `choose` picks from them. The server is told which snapshots are here,
    /// so it sends only the files that they lack. No lock is held meanwhile, since a login may hang.
    pub fn download(
        &self,
        connection: &Connection,
        choose: impl FnOnce(&Listing) -> Download,
    ) -> Result<Listing, GitError> {
        let download = || {
            let spare = self.state.lock().spare_views.pop();
            let view = spare.map_or_else(|| self.new_view(), Ok)?;
            let repository = open(view.path())?;
            let objects = repository.odb()?;
            let mut commits = Vec::new();
            let listing = connection.fetch(&repository, |listing| {
                let Download { wanted, depth } = choose(listing);
                commits.extend(wanted.iter().map(|(_, commit)| *commit));
                let lacking = wanted.into_iter().filter(|(_, commit)| depth > 1 || !objects.exists(*commit));
                let wanted = lacking.map(|(name, _)| name).collect();
                FetchPlan { wanted, depth, have: self.state.lock().history.haves() }
            })?;
            self.state.lock().spare_views.push(view);
            self.note_commits(&commits).map(|()| listing)
        };
        download().inspect_err(|error| self.note_failure(error))
    }

    /// A fetch takes its `have`s from a repository's refs, and rewrites its `shallow` file. So each has its own.
    fn new_view(&self) -> Result<TempDir, GitError> {
        let view = bare_repository(&self.folder.path().join("views"))?;
        let objects = view.path().join("objects");
        std::fs::remove_dir_all(&objects).map_err(unwritable)?;
        std::os::unix::fs::symlink("../../objects", objects).map_err(unwritable)?;
        Ok(view)
    }

    /// For commits that have been fetched or pushed.
    pub fn note_commits(&self, commits: &[Oid]) -> Result<(), GitError> {
        let state = &mut *self.state.lock();
        let Some(grafts) = state.history.add(&open(self.folder.path())?.odb()?, commits)? else {
            return Ok(());
        };
        let info = self.folder.path().join("info");
        let write = || {
            std::fs::create_dir_all(&info)?;
            std::fs::write(info.join("grafts.new"), grafts)?;
            std::fs::rename(info.join("grafts.new"), info.join("grafts"))
        };
        write().map_err(unwritable)
    }
}

/// Runs libgit2, which blocks, off the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, GitError> + Send + 'static,
) -> Result<T, GitError> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(GitError::Mirror(error.to_string())))
}
