//! The `source` or `sources` of a spec, a comparison or a sync, and the tool that renders each.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::json::{at, list, text};

/// An Application's sources. They are kept as JSON text, a tenth of their parsed size, until they are read. A
/// clone starts unparsed again, so a cache that hands out clones stays small.
#[derive(Debug, Default)]
pub struct Sources {
    /// Whether they stand under `sources`, which wins over `source` even as a list of one.
    plural: bool,
    /// `None` for no source. Keys are sorted, so equal sources have equal text.
    json: Option<Arc<str>>,
    parsed: OnceLock<Vec<Value>>,
}

impl Clone for Sources {
    fn clone(&self) -> Self {
        Self { plural: self.plural, json: self.json.clone(), parsed: OnceLock::new() }
    }
}

impl PartialEq for Sources {
    fn eq(&self, other: &Self) -> bool {
        (self.plural, &self.json) == (other.plural, &other.json)
    }
}

impl Hash for Sources {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.plural, &self.json).hash(state);
    }
}

impl Sources {
    fn new(plural: bool, list: &[Value]) -> Self {
        let json = serde_json::to_string(list).ok().filter(|_| !list.is_empty());
        Self { plural, json: json.map(Into::into), parsed: OnceLock::new() }
    }

    /// Reads them from an object that has `source` or `sources`.
    pub fn of(holder: &Value) -> Self {
        let (plural, list) = Self::within(holder);
        Self::new(plural, list)
    }

    /// Whether they stand under `sources`, and the sources themselves.
    pub fn within(holder: &Value) -> (bool, &[Value]) {
        match list(holder, "/sources") {
            [] if text(holder, "/source/repoURL").is_empty() => (false, &[]),
            [] => (false, std::slice::from_ref(at(holder, "/source"))),
            several => (true, several),
        }
    }

    /// Like [`Self::of`], but shares memory with `spec` if they are equal. A settled Application repeats its
    /// spec's sources twice in its status.
    pub fn like(spec: &Sources, holder: &Value) -> Self {
        let read = Self::of(holder);
        if read == *spec { spec.clone() } else { read }
    }

    pub fn is_plural(&self) -> bool {
        self.plural
    }

    pub fn all(&self) -> &[Value] {
        self.parsed.get_or_init(|| {
            self.json.as_ref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
        })
    }

    /// Of their JSON.
    pub(crate) fn bytes(&self) -> usize {
        self.json.as_ref().map_or(0, |json| json.len())
    }

    pub fn is_empty(&self) -> bool {
        self.json.is_none()
    }

    pub fn edited(&self, index: usize, edit: impl FnOnce(&mut Value)) -> Self {
        let mut list = self.all().to_vec();
        if let Some(source) = list.get_mut(index) {
            edit(source);
        }
        Self::new(self.plural, &list)
    }

    /// The JSON pointer of one source in an Application.
    pub fn pointer(&self, index: usize) -> String {
        if self.plural { format!("/spec/sources/{index}") } else { "/spec/source".into() }
    }

    /// Where they stand in an Application, and the value there.
    pub fn whole(&self) -> (&'static str, Value) {
        if self.plural {
            ("/spec/sources", Value::Array(self.all().to_vec()))
        } else {
            ("/spec/source", self.all().first().cloned().unwrap_or_default())
        }
    }

    /// Whether both point at the same files, whatever settings they render them with.
    pub fn same_locations(&self, other: &Sources) -> bool {
        let same = |(a, b): (&Value, &Value)| {
            ["/repoURL", "/path", "/chart", "/targetRevision"]
                .iter()
                .all(|field| text(a, field) == text(b, field))
        };
        self.all().len() == other.all().len() && self.all().iter().zip(other.all().iter()).all(same)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceType {
    Helm,
    Kustomize,
    Plugin,
    Directory,
    /// A source with only `ref`. It renders nothing, and lets another source read its files.
    Ref,
}

impl SourceType {
    /// The type that the source states, or else the one that Argo CD `detected`. Never a guess: adding a
    /// block of another type to a source would change how it is rendered.
    pub fn of(source: &Value, detected: &str) -> Option<Self> {
        if !text(source, "/ref").is_empty()
            && text(source, "/path").is_empty()
            && text(source, "/chart").is_empty()
        {
            return Some(Self::Ref);
        }
        // Argo CD removes an empty block before it renders, unless it is `plugin`.
        let states = |block: &str| at(source, block).as_object().is_some_and(|block| !block.is_empty());
        let name = if at(source, "/plugin").is_object() {
            "Plugin"
        } else if states("/helm") {
            "Helm"
        } else if states("/kustomize") {
            "Kustomize"
        } else if detected.is_empty() && states("/directory") {
            "Directory"
        } else {
            detected
        };
        match name {
            "Helm" => Some(Self::Helm),
            "Kustomize" => Some(Self::Kustomize),
            "Plugin" => Some(Self::Plugin),
            "Directory" => Some(Self::Directory),
            _ => None,
        }
    }
}
