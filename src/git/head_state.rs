//! What a merge of a policy's head branch would do, and whose commits it has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use git2::{Commit, Oid};

use super::mirror_reader::MirrorReader;
use crate::argocd::files::{Entry, Tree};
use crate::plan::git::{CommitStyle, FileRequest, HeadState};

/// How many commits of the branch are looked at. One with more is nobody's to discard.
const MOST_COMMITS: usize = 500;
/// What sets up checks on the forges, and on the CI servers that are common beside them.
const CI_FILES: [&str; 8] = [
    ".gitlab-ci.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
    ".drone.yml",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".woodpecker",
    ".circleci",
];
const WORKFLOW_FOLDERS: [&str; 3] = [".github/workflows", ".gitea/workflows", ".forgejo/workflows"];

/// `requests` are the policy's for these branches. `None` if the base has all of the head's commits.
pub fn read(
    reader: &MirrorReader,
    base: Oid,
    head: Oid,
    requests: &[Arc<FileRequest>],
) -> Result<Option<HeadState>, git2::Error> {
    let repository = &reader.repository;
    let state =
        HeadState { tip: head.to_string(), has_ci_files: has_ci_files(reader, base), ..HeadState::default() };
    let Ok(fork) = repository.merge_base(base, head) else {
        let foreign_commit = Some("no commit in common with the base that could be fetched".into());
        return Ok(Some(HeadState { foreign_commit, has_conflict: true, is_behind: true, ..state }));
    };
    if fork == head {
        return Ok(None);
    }
    let (fork_tree, base_tree, head_tree) =
        (reader.tree_of(fork)?, reader.tree_of(base)?, reader.tree_of(head)?);
    let mut merged = repository.merge_trees(&fork_tree, &base_tree, &head_tree, None)?;
    let has_conflict = merged.has_conflicts();
    let diff = repository.diff_tree_to_tree(Some(&fork_tree), Some(&head_tree), None)?;
    let paths =
        diff.deltas().filter_map(|delta| Some(delta.new_file().path()?.to_string_lossy().into_owned()));
    let paths: BTreeSet<String> = paths.collect();

    let (changed, expected) = versions_written(reader, fork, head, requests);
    let is_expected = |path: &String| match (reader.entry_at(head, path), expected.get(path)) {
        (Ok(Entry::File(found)), Some(expected)) => words(&found) == words(expected),
        _ => false,
    };
    let author = requests.first().map_or("", |request| &request.query.author);
    let has_other_files = paths.iter().any(|path| !expected.contains_key(path));
    Ok(Some(HeadState {
        changed,
        has_other_changes: !paths.iter().all(is_expected),
        is_empty: !has_conflict && merged.write_tree_to(repository)? == base_tree.id(),
        has_conflict,
        is_behind: fork != base,
        foreign_commit: foreign_commit(reader, base, head, author, has_other_files)?,
        ..state
    }))
}

/// The aliases whose version differs between the two commits, and the files that writing just those would give.
fn versions_written(
    reader: &MirrorReader,
    fork: Oid,
    head: Oid,
    requests: &[Arc<FileRequest>],
) -> (Vec<String>, BTreeMap<String, Vec<u8>>) {
    let mut changed = Vec::new();
    let mut files: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for request in requests {
        let target = &request.query.target;
        let version_at =
            |commit| reader.read_commit(commit, |tree| target.inspect(tree)).ok()?.reading.version;
        let Some(version) = version_at(head).filter(|version| Some(version) != version_at(fork).as_ref())
        else {
            continue;
        };
        changed.push(request.alias.clone());
        let so_far = |path: &str| match files.get(path) {
            Some(content) => Ok(Entry::File(content.as_slice().into())),
            None => reader.entry_at(fork, path).map_err(|error| error.finding()),
        };
        let edits = target.following_anchors(true).edit(Tree::new(&so_far), &version).unwrap_or_default();
        files.extend(edits);
    }
    changed.sort();
    (changed, files)
}

/// Equal for two files that differ only in the order in which entries were added, and in quotes.
fn words(content: &[u8]) -> Vec<&[u8]> {
    let mut words: Vec<&[u8]> =
        content.split(|byte| b" \t\r\n\"',[]{}".contains(byte)).filter(|it| !it.is_empty()).collect();
    words.sort_unstable();
    words
}

/// A forge's button that updates the branch makes a merge, or commits ours again. Those are a person's only if the
/// branch `has_other_files` than those of the policy's versions.
fn foreign_commit(
    reader: &MirrorReader,
    base: Oid,
    head: Oid,
    author: &str,
    has_other_files: bool,
) -> Result<Option<String>, git2::Error> {
    let is_ours = |who: git2::Signature<'_>| {
        [author, CommitStyle::DEFAULT_EMAIL]
            .iter()
            .any(|own| own.as_bytes().eq_ignore_ascii_case(who.email_bytes()))
    };
    let is_foreign = |commit: &Commit<'_>| {
        let is_touched = !is_ours(commit.author()) || !is_ours(commit.committer());
        (commit.parent_count() < 2 && !is_ours(commit.author())) || (is_touched && has_other_files)
    };
    let mut walk = reader.repository.revwalk()?;
    walk.push(head)?;
    walk.hide(base)?;
    for (count, id) in walk.enumerate() {
        let commit = reader.repository.find_commit(id?)?;
        if is_foreign(&commit) || count == MOST_COMMITS {
            return Ok(Some(format!(
                "the commit {:.7}, which landfall has not made",
                commit.id().to_string()
            )));
        }
    }
    Ok(None)
}

fn has_ci_files(reader: &MirrorReader, commit: Oid) -> bool {
    let entry = |path: &str| reader.entry_at(commit, path).unwrap_or(Entry::Missing);
    // A workflow that only a schedule or a person starts checks nothing.
    let is_check = |path: String| {
        let Entry::File(content) = entry(&path) else { return false };
        String::from_utf8_lossy(&content).contains("pull_request")
    };
    let has_check = |folder: &&str| matches!(entry(folder), Entry::Folder(names) if names.iter().any(|name| is_check(format!("{folder}/{name}"))));
    CI_FILES.iter().any(|path| entry(path) != Entry::Missing) || WORKFLOW_FOLDERS.iter().any(has_check)
}
