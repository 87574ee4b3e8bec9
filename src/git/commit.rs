//! Makes the commits for one branch, one for each Application. Nothing is pushed here.

use std::path::Path;

use git2::build::TreeUpdateBuilder;
use git2::{Commit, FileMode, Oid, Signature};

use super::error::GitError;
use super::job::{PushJob, PushOutcome};
use super::listing::Branches;
use super::mirror_reader::MirrorReader;
use super::readers::FootprintCache;
use crate::api::{Finding, Reason};
use crate::argocd::files::Edits;
use crate::plan::git::message::{Contents, Update};

/// A commit that has not been pushed, after the changes that it holds.
pub type LocalCommit = (Vec<PushJob>, Oid);

/// A branch, with the commits that have been put on it.
pub struct BranchBuilder<'r> {
    reader: &'r MirrorReader,
    footprints: &'r FootprintCache,
    branches: Branches,
    base: Oid,
    /// Whether someone has pushed to it since the plan that would start it anew.
    has_moved: bool,
    pub branch: String,
    /// The branch's tip on the server.
    pub old: Option<Oid>,
    /// Whether it has to be force-pushed. Only a policy's own branch ever is.
    pub is_replaced: bool,
    /// The parents of the next commit.
    parents: Vec<Oid>,
    tree: git2::Tree<'r>,
    /// The last commit that was made.
    pub new: Option<Oid>,
}

impl<'r> BranchBuilder<'r> {
    /// `jobs` are those of the first commit.
    pub fn start(
        reader: &'r MirrorReader,
        footprints: &'r FootprintCache,
        branches: &Branches,
        jobs: &[PushJob],
    ) -> Result<Self, git2::Error> {
        let (base_name, base) = branches.base.clone();
        let (branch, old) = branches.head.clone().unwrap_or((base_name, Some(base)));
        let afresh = jobs.first().is_some_and(|job| job.change.afresh);
        let is_ahead = |old: &Oid| {
            *old != base && !reader.repository.graph_descendant_of(base, *old).unwrap_or_default()
        };
        let (parents, tree) = match old.filter(|old| !afresh && is_ahead(old)) {
            Some(old) => match needed_merge(reader, base, old, jobs).ok().flatten() {
                Some(merged) => (vec![old, base], merged),
                None => (vec![old], reader.tree_of(old)?),
            },
            None => (vec![base], reader.tree_of(base)?),
        };
        let is_replaced = afresh && branches.head.is_some() && old.is_some();
        let judged = jobs.first().and_then(|job| job.change.replaces.as_ref());
        let has_moved = afresh && old.filter(is_ahead).is_some_and(|old| Some(&old.to_string()) != judged);
        let branches = branches.clone();
        Ok(Self {
            reader,
            footprints,
            branches,
            base,
            has_moved,
            branch,
            old,
            is_replaced,
            parents,
            tree,
            new: None,
        })
    }

    /// Commits one Application's changes. Returns the outcome of each that is settled without a push, and
    /// the others with their commit.
    pub fn commit(&mut self, mut jobs: Vec<PushJob>) -> (Vec<(PushJob, PushOutcome)>, Option<LocalCommit>) {
        // An anchor comes first, so that its aliases need no change, and stay aliases.
        jobs.sort_by_key(|job| !job.change.follows_anchors);
        let mut settled = Vec::new();
        let (edited, tree) = self.apply_all(jobs, &mut settled);
        match edited.first().map(|first| self.write_commit(first, &edited, &tree)) {
            Some(Ok(commit)) => {
                (self.parents, self.tree, self.new) = (vec![commit], tree, Some(commit));
                return (settled, Some((edited, commit)));
            }
            Some(Err(finding)) => {
                settled.extend(edited.into_iter().map(|job| (job, PushOutcome::Failed(finding.clone()))))
            }
            None => {}
        }
        (settled, None)
    }

    /// Returns the changes that could be made, none of them without the rest of its group.
    fn apply_all(
        &self,
        jobs: Vec<PushJob>,
        settled: &mut Vec<(PushJob, PushOutcome)>,
    ) -> (Vec<PushJob>, git2::Tree<'r>) {
        let mut edited = Vec::new();
        let mut tree = self.tree.clone();
        for job in jobs {
            match self.apply(&job, &tree) {
                Ok(next) => {
                    tree = next;
                    edited.push(job);
                }
                Err(outcome) => settled.push((job, outcome)),
            }
        }
        let on_branch = settled
            .iter()
            .filter(|(_, outcome)| matches!(outcome, PushOutcome::Made(_) | PushOutcome::Shared));
        let present: Vec<_> = on_branch
            .map(|(job, _)| job)
            .chain(&edited)
            .map(|job| (job.policy.clone(), job.request.alias.clone()))
            .collect();
        let (whole, split): (Vec<PushJob>, Vec<PushJob>) = edited.into_iter().partition(|job| {
            job.change.together.iter().all(|alias| present.contains(&(job.policy.clone(), alias.clone())))
        });
        if split.is_empty() {
            return (whole, tree);
        }
        settled.extend(split.into_iter().map(|job| (job, PushOutcome::Outdated)));
        self.apply_all(whole, settled)
    }

    fn apply(&self, job: &PushJob, tree: &git2::Tree<'r>) -> Result<git2::Tree<'r>, PushOutcome> {
        let target = &job.request.query.target.following_anchors(job.change.follows_anchors);
        let version = &job.intent.version;
        let on_base = self
            .reader
            .read_commit(self.base, |tree| target.inspect(tree))
            .map_err(PushOutcome::Failed)?
            .reading;
        if on_base != job.change.basis || self.has_moved || self.has_new_readers(job) {
            return Err(PushOutcome::Outdated);
        }
        let on_branch = |finding: Finding| match self.old == Some(self.base) {
            true => PushOutcome::Failed(finding),
            false => PushOutcome::Failed(Finding {
                message: format!("on the branch {}: {}", self.branch, finding.message),
                ..finding
            }),
        };
        let has_version =
            |tree| self.reader.read(tree, |tree| target.inspect(tree)).map(|it| it.reading.asks_for(version));
        if has_version(tree).map_err(on_branch)? {
            // An alias that shares the key has put it into this commit.
            if !has_version(&self.tree).unwrap_or_default() {
                return Ok(tree.clone());
            }
            // It was on the branch before, or another Application that shares the file has just put it there.
            return Err(match (self.new, self.old) {
                (None, Some(old)) => PushOutcome::Made(old.to_string()),
                _ => PushOutcome::Shared,
            });
        }
        let edits = self.reader.read(tree, |tree| target.edit(tree, version)).map_err(on_branch)?;
        self.edited_tree(tree, &edits).map_err(|error| PushOutcome::Failed(GitError::from(error).finding()))
    }

    /// Whether the change would now reach an Application that the plan did not know it to. A merge does, not an upkeep.
    fn has_new_readers(&self, job: &PushJob) -> bool {
        job.request.readers.as_ref().filter(|_| !job.change.is_upkeep).is_some_and(|asked| {
            let affected = self.footprints.affected(self.reader, &self.branches, &job.request.query, asked);
            !affected.is_ok_and(|now| now.applications.iter().all(|app| job.change.affected.contains(app)))
        })
    }

    fn edited_tree(&self, tree: &git2::Tree<'r>, edits: &Edits) -> Result<git2::Tree<'r>, git2::Error> {
        let repository = &self.reader.repository;
        let mut update = TreeUpdateBuilder::new();
        for (path, content) in edits {
            let is_executable = tree
                .get_path(Path::new(path))
                .is_ok_and(|entry| entry.filemode() == i32::from(FileMode::BlobExecutable));
            update.upsert(
                path.as_str(),
                repository.blob(content)?,
                if is_executable { FileMode::BlobExecutable } else { FileMode::Blob },
            );
        }
        repository.find_tree(update.create_updated(repository, tree)?)
    }

    fn write_commit(&self, first: &PushJob, jobs: &[PushJob], tree: &git2::Tree<'_>) -> Result<Oid, Finding> {
        let style = &first.change.style;
        let repository = &self.reader.repository;
        let updates: Vec<Update> = jobs.iter().map(|job| job.change.update.clone()).collect();
        let invalid = |message: String| Finding::new(Reason::InvalidSpec, message);
        let rollbacks: Vec<_> = jobs.iter().filter_map(|job| job.change.rollback.clone()).collect();
        let approvers = &jobs.iter().filter_map(|job| job.change.approved_by.as_deref()).collect();
        let changes = jobs.iter().map(|job| &job.change);
        let builds = &changes.filter_map(|it| Some((&*it.update.alias, it.provenance.as_ref()?))).collect();
        let mut text = Contents {
            names: &first.change.names,
            updates: &updates,
            rollbacks: &rollbacks,
            approvers,
            builds,
        }
        .commit(style.template.as_deref())
        .map_err(|why| invalid(format!("writeBack.git.commit.message {why}")))?;
        if style.sign_off {
            // Git reads trailers from the last paragraph only.
            let gap = if approvers.is_empty() { "\n" } else { "" };
            text += &format!("{gap}Signed-off-by: {} <{}>\n", style.author.name, style.author.email);
        }
        let author = Signature::now(&style.author.name, &style.author.email).map_err(|error| {
            invalid(format!("writeBack.git.commit.author cannot be used: {}; correct it", error.message()))
        })?;
        let failed = |error: git2::Error| GitError::from(error).finding();
        let parents = self
            .parents
            .iter()
            .map(|parent| repository.find_commit(*parent))
            .collect::<Result<Vec<_>, _>>()
            .map_err(failed)?;
        let parents: Vec<&Commit> = parents.iter().collect();
        let Some(signer) = first.signer.clone().transpose().map_err(|error| error.finding())? else {
            return repository.commit(None, &author, &author, &text, tree, &parents).map_err(failed);
        };
        style.signature_rule.as_ref().map_or(Ok(()), |rule| signer.check(rule))?;
        let content =
            repository.commit_create_buffer(&author, &author, &text, tree, &parents).map_err(failed)?;
        let signature = signer.sign(&content).map_err(|error| error.finding())?;
        repository
            .commit_signed(&String::from_utf8_lossy(&content), signature.trim_end(), None)
            .map_err(failed)
    }
}

/// The merge of `base` into `head`, if that is clean and the next commit has to build on it:
///
/// - after a squash or a rebase, where building on `head` alone would conflict with the base;
/// - where the base has changed a job's version since `head` left it. A write of the version from before would
///   otherwise be no change on `head`, and so would not reach the base.
fn needed_merge<'r>(
    reader: &'r MirrorReader,
    base: Oid,
    head: Oid,
    jobs: &[PushJob],
) -> Result<Option<git2::Tree<'r>>, git2::Error> {
    let repository = &reader.repository;
    let fork = repository.merge_base(base, head)?;
    let ours = reader.tree_of(base)?;
    let mut merged = repository.merge_trees(&reader.tree_of(fork)?, &ours, &reader.tree_of(head)?, None)?;
    if merged.has_conflicts() {
        return Ok(None);
    }
    let merged = repository.find_tree(merged.write_tree_to(repository)?)?;
    let has_changed_on_base = |job: &PushJob| {
        let at_fork = reader.read_commit(fork, |tree| job.request.query.target.inspect(tree));
        at_fork.is_ok_and(|at_fork| at_fork.reading != job.change.basis)
    };
    Ok((merged.id() == ours.id() || jobs.iter().any(has_changed_on_base)).then_some(merged))
}
