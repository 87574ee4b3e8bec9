//! Pushes the changes that are ready together. If someone else has pushed first, it applies them again. If the
//! server rejects the push, it bisects them, so that one Application's commit does not hold up the others.

use std::collections::VecDeque;
use std::time::Duration;

use super::commit::{BranchBuilder, LocalCommit};
use super::error::GitError;
use super::job::{PushJob, PushOutcome};
use super::listing::{Branches, Listing};
use super::mirror::Mirror;
use super::needs::Needs;
use super::transport::{Connection, PushResult, RefUpdate};
use crate::api::{Finding, Reason};

/// How often one delivery applies its changes again because the branch has moved.
const RACES: usize = 20;
/// How often one delivery halves a rejected push. That is enough to find one bad commit in a thousand, and
/// bounds what a protected branch costs.
const SPLITS: usize = 10;

/// For a push of more branches than this, GitLab runs no hook. Past four it starts no pipeline, and Bitbucket past five.
const BRANCHES: usize = 3;

/// The changes of one commit.
type CommitJobs = Vec<PushJob>;

struct Delivery<'a> {
    mirror: &'a Mirror,
    connection: &'a Connection,
    needs: &'a Needs,
    /// Whether all changes go to base branches, so that a tip is all that a new try needs.
    is_direct: bool,
    is_wanted: &'a dyn Fn(&PushJob) -> bool,
    listing: Listing,
    batches: VecDeque<Vec<CommitJobs>>,
    outcomes: Vec<(PushJob, PushOutcome)>,
    races: usize,
    splits: usize,
}

/// The listing that is returned serves all of `needs`. It is an error if their history could not be fetched.
pub fn deliver(
    mirror: &Mirror,
    connection: &Connection,
    needs: &Needs,
    listing: Listing,
    mut jobs: Vec<PushJob>,
    is_wanted: &dyn Fn(&PushJob) -> bool,
) -> (Result<Listing, GitError>, Vec<(PushJob, PushOutcome)>) {
    let is_direct = jobs.iter().all(|job| job.request.query.side.is_none());
    jobs.sort_by_cached_key(|job| {
        (job.change.names.namespace.clone(), job.change.names.application.clone(), job.request.alias.clone())
    });
    let mut groups: Vec<CommitJobs> = Vec::new();
    for job in jobs {
        match groups
            .iter_mut()
            .rfind(|group| group.first().is_some_and(|first| first.shares_commit_with(&job)))
        {
            Some(group) => group.push(job),
            None => groups.push(vec![job]),
        }
    }
    // Those that have failed before are pushed separately, and shuffled, so that the halves differ from last time.
    let (mut suspect, fresh): (Vec<CommitJobs>, _) =
        groups.into_iter().partition(|group| group.iter().any(|job| job.has_failed));
    fastrand::shuffle(&mut suspect);
    let batches = [fresh, suspect].into();
    let mut delivery = Delivery {
        mirror,
        connection,
        needs,
        is_direct,
        is_wanted,
        listing,
        batches,
        outcomes: Vec::new(),
        races: 0,
        splits: 0,
    };
    while let Some(batch) = delivery.next_batch() {
        let (wanted, withdrawn): (Vec<CommitJobs>, Vec<CommitJobs>) =
            batch.into_iter().map(|group| group.into_iter().partition(is_wanted)).unzip();
        delivery.settle(withdrawn, || PushOutcome::Outdated);
        if let Err(error) = delivery.push(&wanted) {
            mirror.note_failure(&error);
            let rest: Vec<CommitJobs> = delivery.batches.drain(..).flatten().collect();
            delivery.settle(rest, || PushOutcome::Failed(error.finding()));
            let is_open = |job: &&PushJob| {
                !delivery.outcomes.iter().any(|(settled, _)| settled.is_for(&job.policy, &job.request.alias))
            };
            let open: CommitJobs = wanted.iter().flatten().filter(is_open).cloned().collect();
            delivery.settle(vec![open], || PushOutcome::InDoubt(error.finding()));
        }
    }
    let Delivery { listing, outcomes, .. } = delivery;
    (needs.fetch_history(mirror, connection, &listing).map(|()| listing), outcomes)
}

impl Delivery<'_> {
    /// What goes into the next push.
    fn next_batch(&mut self) -> Option<Vec<CommitJobs>> {
        let mut names: Vec<String> = Vec::new();
        let fits = |group: &CommitJobs| {
            let Some(Ok(Branches { base, head, .. })) =
                group.first().map(|job| self.listing.branches_for(&job.request.query))
            else {
                return true;
            };
            let name = head.map_or(base.0, |(name, _)| name);
            if !names.contains(&name) && names.len() < BRANCHES {
                names.push(name.clone());
            }
            names.contains(&name)
        };
        let (now, later): (Vec<CommitJobs>, Vec<CommitJobs>) =
            self.batches.pop_front()?.into_iter().partition(fits);
        if !later.is_empty() {
            self.batches.push_front(later);
        }
        Some(now)
    }

    fn settle(&mut self, groups: Vec<CommitJobs>, outcome: impl Fn() -> PushOutcome) {
        self.outcomes.extend(groups.into_iter().flatten().map(|job| (job, outcome())));
    }

    fn push(&mut self, batch: &[CommitJobs]) -> Result<(), GitError> {
        let reader = self.mirror.open()?;
        let mut builders: Vec<(BranchBuilder, Vec<LocalCommit>)> = Vec::new();
        for group in batch {
            let Some(first) = group.first() else { continue };
            let Ok(branches) = self.listing.branches_for(&first.request.query) else {
                self.settle(vec![group.clone()], || PushOutcome::Outdated);
                continue;
            };
            let name = branches.head.as_ref().map_or(&branches.base.0, |(name, _)| name);
            if !builders.iter().any(|(builder, _)| builder.branch == *name) {
                builders.push((
                    BranchBuilder::start(&reader, &self.mirror.footprints, &branches, group)?,
                    Vec::new(),
                ));
            }
            let Some((builder, commits)) = builders.iter_mut().find(|(builder, _)| builder.branch == *name)
            else {
                continue;
            };
            let (settled, made) = builder.commit(group.clone());
            commits.extend(made);
            for (job, outcome) in settled {
                match (outcome, builder.new) {
                    (PushOutcome::Shared, Some(commit)) => commits.push((vec![job], commit)),
                    (outcome, _) => self.outcomes.push((job, outcome)),
                }
            }
        }
        let update = |(builder, _): &(BranchBuilder, _)| {
            Some(RefUpdate {
                branch: builder.branch.clone(),
                old: builder.old,
                new: builder.new?,
                force: builder.is_replaced,
            })
        };
        let updates: Vec<RefUpdate> = builders.iter().filter_map(update).collect();
        if updates.is_empty() {
            return Ok(());
        }

        let committed = || builders.iter().flat_map(|(_, commits)| commits).map(|(group, _)| group);
        let are_wanted = || committed().flatten().all(self.is_wanted);
        // On a busy branch, each request between the fetch and the push is time in which another commit comes.
        let connection = self.connection.clone().hurried(self.is_direct && self.races > 0);
        let Some(PushResult { refused, words }) =
            connection.push(&reader.repository, &updates, are_wanted)?
        else {
            // The commits are made again, without the changes that have been withdrawn.
            self.batches.push_front(committed().cloned().collect());
            return Ok(());
        };
        let mut failed = Vec::new();
        for (builder, commits) in builders {
            match (builder.new, refused.get(&builder.branch)) {
                (Some(new), None) => {
                    tracing::info!(repository = %self.connection.url, branch = builder.branch, commit = %new, "pushed");
                    self.listing.branches.insert(builder.branch, new);
                    commits.into_iter().for_each(|(group, commit)| {
                        self.settle(vec![group], || PushOutcome::Made(commit.to_string()))
                    });
                }
                (_, Some(status)) => failed.push((builder.branch, builder.old, status, commits)),
                (None, None) => {}
            }
        }
        self.mirror.note_commits(&self.listing.branches.values().copied().collect::<Vec<_>>())?;
        if failed.is_empty() {
            return Ok(());
        }

        // Servers word a lost race in many ways. That the branch has moved is the one sure sign.
        std::thread::sleep(Duration::from_millis(fastrand::u64(0..=50 * self.races.min(8) as u64)));
        self.listing = match self.is_direct {
            true => self.needs.fetch_tips(self.mirror, self.connection),
            false => self.needs.fetch(self.mirror, self.connection),
        }?;
        let has_moved =
            failed.iter().any(|(branch, old, ..)| self.listing.branches.get(branch) != old.as_ref());
        let finding = match failed.first() {
            Some((branch, _, status, _)) if !has_moved => {
                let commits =
                    failed.iter().flat_map(|(.., commits)| commits).map(|(_, commit)| commit.to_string());
                // Each try makes other commits, and a message must not change with them.
                let words = commits.fold(format!("{words} ({status})"), |words, id| {
                    words.replace(&id, "<commit>").replace(id.get(..7).unwrap_or(&id), "<commit>")
                });
                GitError::Rejected {
                    url: self.connection.url.to_string(),
                    action: format!("move the branch {branch}"),
                    words: words.trim().into(),
                }
                .finding()
            }
            _ => Finding::new(
                Reason::GitFailed,
                format!("others push to {} faster than landfall can; it goes on trying", self.connection.url),
            ),
        };
        let mut groups: Vec<CommitJobs> =
            failed.into_iter().flat_map(|(.., commits)| commits).map(|(group, _)| group).collect();
        if has_moved && self.races < RACES {
            self.races += 1;
            self.batches.push_front(groups);
        } else if !has_moved && groups.len() > 1 && self.splits < SPLITS {
            self.splits += 1;
            let second = groups.split_off(groups.len() / 2);
            self.batches.extend([groups, second]);
        } else {
            self.settle(groups, || PushOutcome::Failed(finding.clone()));
        }
        Ok(())
    }
}
