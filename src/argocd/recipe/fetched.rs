//! What a recipe is made from: the repositories, packages and files that the renderer has fetched.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, OnceLock};

use serde_json::Value;

use super::{Installation, Origin, RecipeError, SourceError};
use crate::api::Finding;
use crate::argocd::files::{Edits, Entry, Tree};
use crate::image::Digest;
use crate::yaml::typed;

type ReadEntry = Arc<dyn Fn(&str) -> Result<Entry, Finding> + Send + Sync>;

/// A repository at one commit, a chart, an OCI artifact or a single file.
#[derive(Clone)]
pub struct FetchedSource {
    /// As Argo CD reports it: a commit, a chart's version or a digest.
    pub revision: String,
    /// For a chart: the digest of its manifest in a registry, or the one that it should have in an index.
    pub digest: Option<Digest>,
    reader: ReadEntry,
    /// The download itself: a chart as it was packaged, or a single file.
    pub(super) bytes: Option<Arc<[u8]>>,
    /// The first error that reading from the mirror has given.
    read_failure: Arc<OnceLock<String>>,
}

impl FetchedSource {
    /// A commit in a mirror on the disk. An error of `reader` is a failure of the disk, and not of the source.
    pub fn new(
        revision: String,
        reader: impl Fn(&str) -> Result<Entry, Finding> + Send + Sync + 'static,
    ) -> Self {
        let read_failure = Arc::new(OnceLock::new());
        let first_failure = read_failure.clone();
        let reader = move |path: &str| {
            reader(path).inspect_err(|finding| {
                first_failure.get_or_init(|| finding.message.clone());
            })
        };
        Self { revision, digest: None, reader: Arc::new(reader), bytes: None, read_failure }
    }

    /// A downloaded package or file. `unpack` gives its files by their paths, and runs only if one is read.
    pub fn package(
        revision: String,
        bytes: Arc<[u8]>,
        unpack: impl FnOnce(&[u8]) -> Result<BTreeMap<String, Entry>, Finding> + Send + 'static,
    ) -> Self {
        let packed = bytes.clone();
        let files = LazyLock::new(move || unpack(&packed));
        let reader = move |path: &str| {
            let files = files.as_ref().map_err(Clone::clone)?;
            let folder = || listed(Entry::Missing, path, files.keys());
            Ok(files.get(path).cloned().unwrap_or_else(folder))
        };
        Self {
            revision,
            digest: None,
            reader: Arc::new(reader),
            bytes: Some(bytes),
            read_failure: Arc::default(),
        }
    }

    pub fn tree(&self) -> Tree<'_> {
        Tree::new(&*self.reader)
    }

    /// A chart's `values.yaml`.
    pub fn default_values(&self) -> Value {
        let content = self.tree().content("values.yaml").ok().flatten();
        content.and_then(|bytes| typed::documents_of(&bytes).ok()?.into_iter().next()).unwrap_or_default()
    }

    /// This source as it would be with these files committed.
    pub fn edited(&self, edits: Edits) -> Self {
        let below = self.clone();
        let reader = move |path: &str| {
            Ok(listed(below.tree().entry_after(&edits, path)?, path, edits.iter().map(|(path, _)| path)))
        };
        Self { reader: Arc::new(reader), bytes: None, ..self.clone() }
    }
}

/// Adds to the entry of `folder` the names of those `paths` that lie in it. A missing entry becomes a folder
/// if there are any; a file stays as it is.
fn listed<'a>(entry: Entry, folder: &str, paths: impl Iterator<Item = &'a String>) -> Entry {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let mut names: BTreeSet<&str> =
        paths.filter_map(|path| path.strip_prefix(&prefix)?.split('/').next()).collect();
    match &entry {
        Entry::Folder(before) => names.extend(before.iter().map(String::as_str)),
        Entry::Missing if !names.is_empty() => {}
        _ => return entry,
    }
    Entry::Folder(names.into_iter().map(Into::into).collect())
}

/// All that has been fetched for the renders of one Application.
#[derive(Clone)]
pub struct FetchedSources {
    pub by_origin: HashMap<Origin, Result<FetchedSource, SourceError>>,
    pub installation: Arc<Installation>,
    /// The most bytes that the files of one recipe may hold.
    pub byte_limit: usize,
}

impl FetchedSources {
    pub fn get(&self, origin: &Origin) -> Result<&FetchedSource, RecipeError> {
        let fetched = self.by_origin.get(origin).ok_or_else(|| RecipeError::NeedsFetch(origin.clone()))?;
        Ok(fetched.as_ref().map_err(Clone::clone)?)
    }

    /// An outage if any read from a mirror has failed. Much code takes a file that it cannot read for one that
    /// says nothing, so no result that was made from these sources counts until this has passed.
    pub fn check_reads(&self) -> Result<(), SourceError> {
        let failure = self.by_origin.values().flatten().find_map(|source| source.read_failure.get());
        failure.map_or(Ok(()), |why| Err(SourceError::Outage(why.clone())))
    }
}
