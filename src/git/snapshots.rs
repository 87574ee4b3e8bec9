//! The files of any revision of a repository, for a render. The mirror is shared, so a login is given a commit only once
//! it has listed the repository itself.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use git2::Oid;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::access::RepoLogin;
use super::error::GitError;
use super::listing::Listing;
use super::mirror::{Download, Mirror, Mirrors, blocking};
use super::transport::Connection;
use crate::argocd::RepoUrl;
use crate::argocd::recipe::FetchedSource;
use crate::image::Range;

/// A repository that no render has used for this long is let go of.
const MAX_IDLE: Duration = Duration::from_secs(3600);

type SharedCache = Arc<tokio::sync::Mutex<RevisionCache>>;

pub struct Snapshots {
    mirrors: Arc<Mirrors>,
    repositories: Mutex<Vec<CachedRepository>>,
}

/// One repository, as one login sees it.
struct CachedRepository {
    identity: String,
    login: Arc<RepoLogin>,
    last_used: Instant,
    cache: SharedCache,
}

/// By revision: when the server was last asked, and the commit with a mirror that has it.
#[derive(Default)]
struct RevisionCache(HashMap<String, (Instant, Resolved)>);

type Resolved = Result<(Oid, Arc<Mirror>), GitError>;

impl Snapshots {
    pub fn new(mirrors: Arc<Mirrors>) -> Self {
        Self { mirrors, repositories: Mutex::default() }
    }

    /// The files at `revision`. If the server has been asked about it since `not_before`, that answer is
    /// used, so that many Applications of one repository cost one request.
    pub async fn read(
        &self,
        url: &RepoUrl,
        login: Arc<RepoLogin>,
        revision: &str,
        not_before: Instant,
    ) -> Result<FetchedSource, GitError> {
        let cache = self.cache(url, &login);
        let mut cache = cache.lock().await;
        let is_valid = |(at, outcome): &&(Instant, Resolved)| match outcome {
            Ok((_, mirror)) if commit_id(revision).is_some() => *at >= not_before || !mirror.is_damaged(),
            _ => *at >= not_before,
        };
        let (commit, mirror) = match cache.0.get(revision).filter(is_valid) {
            Some((_, outcome)) => outcome.clone(),
            None => {
                let (alive, started) = (watch::Sender::default(), Instant::now());
                let connection = Connection::new(url, &login, self.mirrors.limits, alive.subscribe());
                let has_listed = cache.0.values().any(|(_, outcome)| outcome.is_ok());
                let (mirrors, wanted) = (self.mirrors.clone(), revision.to_owned());
                let outcome = blocking(move || {
                    let mirror = mirrors.of(&connection.url)?;
                    Ok((fetch(&mirror, &connection, &wanted, has_listed)?, mirror))
                });
                let outcome = outcome.await;
                let is_replaced = |old: &Resolved| matches!((old, &outcome), (Ok(old), Ok(new)) if !Arc::ptr_eq(&old.1, &new.1));
                cache.0.retain(|_, (at, old)| at.elapsed() < MAX_IDLE && !is_replaced(old));
                cache.0.insert(revision.into(), (started, outcome.clone()));
                outcome
            }
        }?;

        // The mirror's folder stays for as long as someone reads from it.
        let opened = OnceLock::new();
        Ok(FetchedSource::new(commit.to_string(), move |path| {
            let opened = opened.get_or_init(|| mirror.open().map(Mutex::new));
            let entry =
                opened.as_ref().map_err(Clone::clone).and_then(|opened| opened.lock().entry_at(commit, path));
            entry.inspect_err(|error| mirror.note_failure(error)).map_err(|error| error.finding())
        }))
    }

    pub fn remove_idle(&self) {
        self.repositories.lock().retain(|cached| cached.last_used.elapsed() < MAX_IDLE);
    }

    fn cache(&self, url: &RepoUrl, login: &Arc<RepoLogin>) -> SharedCache {
        let mut repositories = self.repositories.lock();
        let identity = url.identity();
        let found = repositories
            .iter()
            .position(|cached| cached.identity == identity && Arc::ptr_eq(&cached.login, login));
        let cache = found.map_or_else(Arc::default, |index| repositories.swap_remove(index).cache);
        repositories.push(CachedRepository {
            identity,
            login: login.clone(),
            last_used: Instant::now(),
            cache: cache.clone(),
        });
        cache
    }
}

fn fetch(
    mirror: &Mirror,
    connection: &Connection,
    revision: &str,
    has_listed: bool,
) -> Result<Oid, GitError> {
    let repository = mirror.open()?.repository;
    if let Some(commit) =
        commit_id(revision).filter(|commit| has_listed && repository.find_commit(*commit).is_ok())
    {
        return Ok(commit);
    }
    let mut found = None;
    mirror.download(connection, |listing| {
        found = resolve(listing, revision);
        Download::snapshots(found.clone())
    })?;
    let missing = || format!("{revision:?} is no branch, tag or whole commit id there");
    found.map(|(_, commit)| commit).ok_or_else(|| GitError::unreachable(&connection.url, missing()))
}

fn commit_id(revision: &str) -> Option<Oid> {
    Oid::from_str(revision).ok().filter(|_| revision.len() == 40)
}

/// The ref or commit id to fetch for a `targetRevision`, and the commit that it points to.
fn resolve(listing: &Listing, revision: &str) -> Option<(String, Oid)> {
    let branch = |name: &str| Some((format!("refs/heads/{name}"), *listing.branches.get(name)?));
    let other = |name: String| listing.others.get(&name).map(|commit| (name, *commit));
    if let Some(commit) = commit_id(revision) {
        let at_tip = listing.branches.iter().find(|(_, tip)| **tip == commit);
        return at_tip.and_then(|(name, _)| branch(name)).or(Some((revision.into(), commit)));
    }
    if ["", "HEAD"].contains(&revision) {
        return branch(listing.default.as_ref()?);
    }
    let tags = listing.others.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
    branch(revision.trim_start_matches("refs/heads/"))
        .or_else(|| other(revision.into()))
        .or_else(|| other(format!("refs/tags/{}", Range::resolve(revision, tags)?)))
}
