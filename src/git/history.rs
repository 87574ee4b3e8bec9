//! Which commits a mirror has, and where their history is cut off.
//!
//! A mirror holds snapshots: single commits with all their files. git's `shallow` file would hide all parents of such a
//! commit, even one that is here. So each gets a graft with just those of its parents that the mirror has.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fmt::Write;

use git2::{Odb, Oid, Repository};

/// With twenty, libgit2 starts a negotiation that it cannot finish in a shallow fetch over HTTP.
const HAVES: usize = 16;

#[derive(Default)]
pub struct History {
    examined: HashSet<Oid>,
    /// The commits that lack a parent, each with all its parents and whether the mirror has them.
    cut: BTreeMap<Oid, Vec<(Oid, bool)>>,
    /// Newest first.
    recent: VecDeque<Oid>,
}

impl History {
    /// The commits to tell the server of, so that it leaves out their files.
    pub fn haves(&self) -> Vec<Oid> {
        self.recent.iter().copied().collect()
    }

    /// Takes note of commits that may just have been fetched or pushed. Returns the text of `info/grafts`, if that has
    /// changed.
    pub fn add(&mut self, objects: &Odb<'_>, commits: &[Oid]) -> Result<Option<String>, git2::Error> {
        let mut open: Vec<Oid> =
            commits.iter().copied().filter(|it| !self.examined.contains(it) && objects.exists(*it)).collect();
        open.iter().for_each(|commit| self.recent.push_front(*commit));
        self.recent.truncate(HAVES);
        let mut has_changed = false;
        for (parent, is_here) in self.cut.values_mut().flatten().filter(|(_, is_here)| !is_here) {
            *is_here = has_without_refresh(objects, *parent);
            has_changed |= *is_here;
            open.extend(is_here.then_some(*parent));
        }
        self.cut.retain(|_, parents| parents.iter().any(|(_, is_here)| !is_here));

        while let Some(commit) = open.pop() {
            if self.examined.contains(&commit) {
                continue;
            }
            let parents =
                parents(objects, commit)?.into_iter().map(|it| (it, has_without_refresh(objects, it)));
            let parents: Vec<(Oid, bool)> = parents.collect();
            self.examined.insert(commit);
            open.extend(parents.iter().filter(|(_, is_here)| *is_here).map(|(parent, _)| *parent));
            if parents.iter().any(|(_, is_here)| !is_here) {
                self.cut.insert(commit, parents);
                has_changed = true;
            }
        }
        Ok(has_changed.then(|| self.grafts()))
    }

    fn grafts(&self) -> String {
        let mut text = String::new();
        for (commit, parents) in &self.cut {
            let here: String =
                parents.iter().filter(|(_, is_here)| *is_here).map(|(it, _)| format!(" {it}")).collect();
            writeln!(text, "{commit}{here}").ok();
        }
        text
    }

    /// The first commit that is missing on the way from `tip` along first parents, unless one before it `is_enough`.
    pub fn first_gap(
        &self,
        repository: &Repository,
        tip: Oid,
        is_enough: impl Fn(&git2::Commit<'_>) -> bool,
    ) -> Option<Oid> {
        let line = std::iter::successors(repository.find_commit(tip).ok(), |commit| commit.parent(0).ok());
        let gap =
            |commit: git2::Commit<'_>| self.cut.get(&commit.id())?.first().filter(|it| !it.1).map(|it| it.0);
        line.take_while(|commit| !is_enough(commit)).find_map(gap)
    }

    /// The missing parents of the commits that `head` has and, as far as the mirror can tell, `base` lacks.
    pub fn gaps_between(
        &self,
        repository: &Repository,
        base: Oid,
        head: Oid,
    ) -> Result<Vec<Oid>, git2::Error> {
        let mut walk = repository.revwalk()?;
        walk.push(head)?;
        walk.hide(base)?;
        let own = walk.collect::<Result<Vec<Oid>, _>>()?;
        let parents = own.iter().filter_map(|commit| self.cut.get(commit)).flatten();
        Ok(parents.filter(|(_, is_here)| !is_here).map(|(parent, _)| *parent).collect())
    }
}

/// A miss would otherwise list the packs again.
fn has_without_refresh(objects: &Odb<'_>, commit: Oid) -> bool {
    objects.exists_ext(commit, git2::OdbLookupFlags::NO_REFRESH)
}

/// As the commit itself names them, whatever its graft says. None for an object that is no commit.
fn parents(objects: &Odb<'_>, commit: Oid) -> Result<Vec<Oid>, git2::Error> {
    let object = objects.read(commit)?;
    let lines = object.data().split(|byte| *byte == b'\n').skip(1);
    let named = lines.map_while(|line| str::from_utf8(line.strip_prefix(b"parent ")?).ok());
    named.filter(|_| object.kind() == git2::ObjectType::Commit).map(Oid::from_str).collect()
}
