//! Fetches what the writers of a repository need: the tips of their branches, the commits that Argo CD has, and as much
//! history as a question takes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use git2::{Oid, Repository};
use jiff::Timestamp;

use super::bisect::{FetchAttempt, find_refused};
use super::error::GitError;
use super::history::History;
use super::listing::{Branches, Listing};
use super::mirror::{Download, Mirror};
use super::transport::Connection;
use crate::plan::git::FileRequest;

/// History is first fetched commit by commit, by so many steps. That leaves out the branches that were merged, whose
/// files can be of any age.
const SINGLE_STEPS: usize = 6;
/// After that, or if the server gives no commit by its id, it is fetched to these depths.
const DEPTHS: [i32; 4] = [8, 64, 512, 5000];

#[derive(Clone, Default)]
pub struct Needs {
    pub requests: Vec<Arc<FileRequest>>,
    /// Those whose intent may have been pushed. The commits since then must be searched.
    pub in_doubt: Vec<Arc<FileRequest>>,
}

/// A branch whose history must reach back to something.
enum Question {
    /// Where has this head left this base?
    Fork {
        base: (String, Oid),
        head: (String, Oid),
    },
    Since {
        tip: (String, Oid),
        time: Timestamp,
    },
}

impl Needs {
    /// The listing keeps only the branches in use.
    pub fn fetch(&self, mirror: &Mirror, connection: &Connection) -> Result<Listing, GitError> {
        let listing = self.fetch_tips(mirror, connection)?;
        self.fetch_history(mirror, connection, &listing)?;
        self.fetch_revisions(mirror, connection)?;
        Ok(listing)
    }

    pub fn fetch_tips(&self, mirror: &Mirror, connection: &Connection) -> Result<Listing, GitError> {
        let tips =
            |listing: &Listing| Download::snapshots(listing.in_use(&self.requests).into_iter().map(as_ref));
        let mut listing = mirror.download(connection, tips)?;
        listing.branches = listing.in_use(&self.requests);
        listing.others.clear();
        Ok(listing)
    }

    pub fn fetch_history(
        &self,
        mirror: &Mirror,
        connection: &Connection,
        listing: &Listing,
    ) -> Result<(), GitError> {
        let mut questions = self.questions(listing);
        questions.retain(|question| !mirror.state.lock().given_up.contains(&question.tip()));
        let mut single_steps = 0..SINGLE_STEPS;
        let mut depths = DEPTHS.into_iter();
        while !questions.is_empty() {
            let repository = mirror.open()?.repository;
            let mut gaps = BTreeSet::new();
            questions.retain(|question| {
                let own = question.gaps(&mirror.state.lock().history, &repository);
                gaps.extend(&own);
                !own.is_empty()
            });
            if gaps.is_empty() {
                break;
            }
            if single_steps.next().is_some() {
                let by_id =
                    |_: &Listing| Download::snapshots(gaps.iter().map(|it: &Oid| (it.to_string(), *it)));
                if mirror.download(connection, by_id).is_err() {
                    single_steps = 0..0;
                }
                continue;
            }
            let Some(depth) = depths.next() else { break };
            let wanted: BTreeSet<_> = questions.iter().flat_map(Question::branches).map(as_ref).collect();
            match mirror.download(connection, |_| Download { wanted: wanted.into_iter().collect(), depth }) {
                Ok(_) => {}
                Err(GitError::TooLarge { .. }) => break,
                Err(error) => return Err(error),
            }
        }
        mirror.state.lock().given_up.extend(questions.iter().map(Question::tip));
        Ok(())
    }

    fn questions(&self, listing: &Listing) -> Vec<Question> {
        let branches = |request: &FileRequest| {
            let Branches { base, head, .. } = listing.branches_for(&request.query).ok()?;
            Some((base, head.map(|(name, tip)| Some((name, tip?)))))
        };
        let pairs = self.requests.iter().filter_map(|request| {
            let (base, head) = branches(request)?;
            Some((base, head??))
        });
        let forks =
            pairs.collect::<BTreeSet<_>>().into_iter().map(|(base, head)| Question::Fork { base, head });
        let searches = self.in_doubt.iter().filter_map(|request| {
            let (base, head) = branches(request)?;
            Some(Question::Since { tip: head.unwrap_or(Some(base))?, time: request.intent.as_ref()?.time })
        });
        forks.chain(searches).collect()
    }

    /// Fetches the commits that Argo CD has compared and synced, all at once. Not every server gives a commit by its id.
    /// Without the commit, Pods are the only evidence.
    fn fetch_revisions(&self, mirror: &Mirror, connection: &Connection) -> Result<(), GitError> {
        let repository = mirror.open()?.repository;
        let objects = repository.odb()?;
        let mut seen = mirror.state.lock().refused.clone();
        // The compared commits first, since a bisection that is cut short has served the start of the list.
        let compared = self.requests.iter().map(|request| &request.query.revisions[0]);
        let synced = self.requests.iter().map(|request| &request.query.revisions[1]);
        let hydrated =
            self.requests.iter().filter_map(|request| Some(&request.query.last_hydration.as_ref()?.0));
        let commits = (compared.chain(synced).flatten().chain(hydrated))
            .filter(|it| !it.is_empty())
            .filter_map(|revision| Oid::from_str(revision).ok());
        let lacking: Vec<Oid> =
            commits.filter(|commit| seen.insert(*commit) && !objects.exists(*commit)).collect();

        let started = Instant::now();
        let refused = find_refused(&lacking, |commits| {
            let mut has_listed = false;
            let fetched = mirror.download(connection, |_| {
                has_listed = true;
                Download::snapshots(commits.iter().map(|commit| (commit.to_string(), *commit)))
            });
            match fetched {
                Ok(_) => FetchAttempt::Fetched,
                Err(_) if !has_listed => FetchAttempt::Unreachable,
                Err(GitError::TooLarge { .. }) => FetchAttempt::TooCostly,
                Err(_) if started.elapsed() >= mirror.limits.git_timeout => FetchAttempt::TooCostly,
                Err(_) => FetchAttempt::Refused,
            }
        });
        mirror.state.lock().refused.extend(refused);
        Ok(())
    }
}

fn as_ref((branch, tip): (String, Oid)) -> (String, Oid) {
    (format!("refs/heads/{branch}"), tip)
}

impl Question {
    fn tip(&self) -> Oid {
        let (Self::Fork { head: tip, .. } | Self::Since { tip, .. }) = self;
        tip.1
    }

    fn branches(&self) -> Vec<(String, Oid)> {
        match self {
            Self::Fork { base, head } => vec![base.clone(), head.clone()],
            Self::Since { tip, .. } => vec![tip.clone()],
        }
    }

    /// The commits to fetch next. None once it can be answered.
    fn gaps(&self, history: &History, repository: &Repository) -> Vec<Oid> {
        match self {
            // A gap on the head's side could hide a person's commit.
            Self::Fork { base: (_, base), head: (_, head) } => {
                let mut gaps = history.gaps_between(repository, *base, *head).unwrap_or_default();
                if !gaps.is_empty() || repository.merge_base(*base, *head).is_err() {
                    gaps.extend(history.first_gap(repository, *base, |_| false));
                }
                gaps
            }
            Self::Since { tip: (_, tip), time } => {
                let is_earlier = |commit: &git2::Commit<'_>| commit.time().seconds() < time.as_second();
                Vec::from_iter(history.first_gap(repository, *tip, is_earlier))
            }
        }
    }
}
