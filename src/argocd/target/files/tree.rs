//! The files of one commit. No path and no symbolic link leads out of it.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;

use super::findings::no_file;
use crate::api::{Finding, Reason};
use crate::yaml::{self, Problem, YamlError};

/// How many symbolic links one path may lead through.
const LINKS: usize = 32;
/// How many files and folders a search may pass.
const SEARCHED: usize = 20_000;

/// The path and the new content of each file that a write changes.
pub type Edits = Vec<(String, Vec<u8>)>;

/// What a git tree has at one path.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Missing,
    File(Arc<[u8]>),
    /// A file over this limit.
    TooLarge(usize),
    Link(String),
    Folder(Arc<[String]>),
    Submodule,
}

type Reader<'a> = &'a dyn Fn(&str) -> Result<Entry, Finding>;

/// Reads the files of one commit. Paths have no slash at either end, and the root's is empty.
#[derive(Clone, Copy)]
pub struct Tree<'a>(Reader<'a>);

/// A YAML file, or the empty one that stands for a file which does not exist.
pub(in crate::argocd) struct YamlFile {
    pub path: String,
    pub exists: bool,
    pub file: yaml::File,
}

impl<'a> Tree<'a> {
    pub fn new(reader: Reader<'a>) -> Self {
        Self(reader)
    }

    pub(in crate::argocd) fn entry(&self, path: &str) -> Result<Entry, Finding> {
        self.0(path)
    }

    /// The entry as it would be with these files written.
    pub(in crate::argocd) fn entry_after(&self, edits: &Edits, path: &str) -> Result<Entry, Finding> {
        match edits.iter().find(|(edited, _)| edited == path) {
            Some((_, content)) => Ok(Entry::File(content.as_slice().into())),
            None => self.entry(path),
        }
    }

    /// Where `path` leads from `folder`, or from the root if it starts with a slash. It need not exist.
    pub(in crate::argocd) fn resolve(&self, folder: &str, path: &str) -> Result<String, Finding> {
        let joined = join(folder, path);
        let refuse =
            |why: &str| Finding::new(Reason::InvalidSpec, format!("the path {path:?} {why}; correct it"));
        let mut ahead: VecDeque<String> = joined.split('/').map(Into::into).collect();
        let mut reached = Vec::<String>::new();
        let mut links = 0;
        while let Some(segment) = ahead.pop_front() {
            match segment.as_str() {
                "" | "." => continue,
                ".." => {
                    reached.pop().ok_or_else(|| refuse("leads out of the repository"))?;
                    continue;
                }
                name if name.eq_ignore_ascii_case(".git") || name.contains(char::is_control) => {
                    return Err(refuse("cannot be a file in git"));
                }
                _ => reached.push(segment),
            }
            match self.entry(&reached.join("/"))? {
                Entry::Link(to) if to.starts_with('/') => {
                    return Err(refuse("leads out of the repository, by a link"));
                }
                Entry::Link(_) if links == LINKS => return Err(refuse("leads into a circle of links")),
                Entry::Link(to) => {
                    links += 1;
                    reached.pop();
                    to.rsplit('/').for_each(|segment| ahead.push_front(segment.into()));
                }
                Entry::Submodule => {
                    return Err(refuse("leads into a submodule, which is another repository"));
                }
                Entry::File(_) | Entry::TooLarge(_) if ahead.iter().any(|segment| !segment.is_empty()) => {
                    return Err(refuse("takes a file for a folder"));
                }
                _ => {}
            }
        }
        Ok(reached.join("/"))
    }

    pub(crate) fn is_chart(&self) -> bool {
        matches!(self.entry("Chart.yaml"), Ok(Entry::File(_)))
    }

    pub(in crate::argocd) fn is_folder(&self, path: &str) -> Result<bool, Finding> {
        Ok(matches!(self.entry(path)?, Entry::Folder(_)))
    }

    /// The bytes of the file at a resolved path, or `None` if nothing is there.
    pub(in crate::argocd) fn content(&self, path: &str) -> Result<Option<Arc<[u8]>>, Finding> {
        match self.entry(path)? {
            Entry::File(content) => Ok(Some(content)),
            Entry::Missing => Ok(None),
            Entry::TooLarge(limit) => {
                let message = format!(
                    "/{path} is over the limit of {limit} bytes; raise limits.fileBytes in landfall's configuration"
                );
                Err(Finding::new(Reason::LimitExceeded, message))
            }
            _ => Err(no_file(path)),
        }
    }

    /// Parses the file at a resolved path.
    pub(in crate::argocd) fn parse(&self, path: &str) -> Result<YamlFile, Finding> {
        YamlFile::parse(path, self.content(path)?.as_deref())
    }

    /// The YAML and JSON files in a folder, each as its path from there and the path that it leads to.
    pub(in crate::argocd) fn manifests(
        &self,
        folder: &str,
        recurse: bool,
    ) -> Result<Vec<(String, String)>, Finding> {
        self.files(folder, recurse, &[".yaml", ".yml", ".json"])
    }

    /// The files in a folder that have any of these endings, each as its path from there and the path that it
    /// leads to.
    pub(in crate::argocd) fn files(
        &self,
        folder: &str,
        recurse: bool,
        endings: &[&str],
    ) -> Result<Vec<(String, String)>, Finding> {
        let mut found = Vec::new();
        let mut ahead = VecDeque::from([String::new()]);
        for _ in 0..SEARCHED {
            let Some(relative) = ahead.pop_front() else { return Ok(found) };
            let path = join(folder, &relative);
            let is_manifest = endings.iter().any(|ending| relative.ends_with(ending));
            match self.entry(&path)? {
                Entry::Folder(names) if recurse || relative.is_empty() => {
                    ahead.extend(names.iter().map(|name| join(&relative, name)));
                }
                Entry::File(_) | Entry::TooLarge(_) if is_manifest => found.push((relative, path)),
                Entry::Link(_) if is_manifest => {
                    found.extend(self.resolve("", &path).ok().map(|to| (relative, to)))
                }
                _ => {}
            }
        }
        let message = format!("/{folder} holds over {SEARCHED} files; name the file in writeBack.git.path");
        Err(Finding::new(Reason::LimitExceeded, message))
    }

    /// Parses the file only if its text may contain `word`. A file that is too large to read is passed over.
    pub(in crate::argocd) fn parse_if_it_has(
        &self,
        path: &str,
        word: &str,
    ) -> Result<Option<YamlFile>, Finding> {
        let Entry::File(content) = self.entry(path)? else { return Ok(None) };
        let may_have = str::from_utf8(&content).map_or(true, |text| text.contains(word));
        may_have.then(|| self.parse(path)).transpose()
    }
}

impl YamlFile {
    /// `content` is `None` for a file that does not exist.
    pub fn parse(path: &str, content: Option<&[u8]>) -> Result<Self, Finding> {
        let file = yaml::File::parse(content.unwrap_or_default()).map_err(|error| refusal(path, &error))?;
        Ok(Self { path: path.into(), exists: content.is_some(), file })
    }

    /// The first document that holds anything, and its index.
    pub fn first(&self) -> (usize, Value) {
        let documents = self.file.documents().iter().cloned().enumerate();
        documents.into_iter().find(|(_, document)| !document.is_null()).unwrap_or_default()
    }

    /// A finding that names this file, and the line of the value that `steps` lead to.
    pub fn refuse_at(&self, document: usize, steps: &[String], reason: Reason, why: &str) -> Finding {
        Finding::new(reason, format!("/{}, line {}: {why}", self.path, self.file.line_of(document, steps)))
    }

    /// The edit after which these documents read as given. With `follows_anchors`, so do the places that share a
    /// changed value.
    pub fn rewritten(
        self,
        follows_anchors: bool,
        documents: impl IntoIterator<Item = (usize, Value)>,
    ) -> Result<Edits, Finding> {
        if let Some(index) =
            self.file.documents().iter().position(|document| document.pointer("/sops/mac").is_some())
        {
            let why = "SOPS has sealed this file, and any edit would break the seal; keep the version in another file";
            return Err(self.refuse_at(index, &["sops".into()], Reason::WriteRefused, why));
        }
        let Self { path, mut file, .. } = self;
        for (index, wanted) in documents {
            let edited = match follows_anchors {
                true => file.with_document_through_anchors(index, &wanted),
                false => file.with_document(index, &wanted),
            };
            file = edited.map_err(|error| refusal(&path, &error))?;
        }
        Ok(vec![(path, file.bytes())])
    }
}

fn refusal(path: &str, error: &YamlError) -> Finding {
    let reason = match error.problem {
        Problem::Shared | Problem::Shape(..) => Reason::TouchesOtherFields,
        Problem::Encoding | Problem::Syntax(_) | Problem::Layout => Reason::WriteRefused,
    };
    Finding::new(reason, format!("/{path}, {error}"))
}

/// `path` from `folder`, with `..` taken literally, as Argo CD does before it follows links.
pub(in crate::argocd) fn join(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let mut segments: Vec<&str> = Vec::new();
    for segment in start.split('/').chain(path.split('/')) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}
