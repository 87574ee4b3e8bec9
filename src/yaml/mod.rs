//! Editing a YAML file so that only the bytes of the changed values differ. No I/O.
//!
//! The parser gives each node's place in the text. A change is a splice there, and counts only if the
//! result parses to exactly what was intended.

mod edit;
mod emit;
mod encoding;
mod layout;
mod node;
mod splice;
pub mod typed;

use serde_json::Value;

use encoding::Encoding;
use node::Node;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct YamlError {
    pub line: usize,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("it is neither UTF-8 nor UTF-16; save it as UTF-8")]
    Encoding,
    #[error("it is not valid YAML ({0}); correct it")]
    Syntax(String),
    #[error("an anchor shares this value with other places, which would change too; write it out here")]
    Shared,
    #[error("this is {0}, where {1} is needed; correct the file or the target")]
    Shape(&'static str, &'static str),
    #[error("it cannot be changed here without changing something else; write the value on one plain line")]
    Layout,
}

/// A value as YAML on one line.
pub fn flow(value: &Value) -> String {
    emit::flow(value, false)
}

/// A value as a document in block style.
pub fn block(value: &Value) -> String {
    emit::block(value, emit::Indents { map: 2, list: 2 }).into_iter().map(|line| line + "\n").collect()
}

pub struct File {
    encoding: Encoding,
    text: String,
    roots: Vec<Node>,
    documents: Vec<Value>,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Result<Self, YamlError> {
        let (encoding, text) = Encoding::decode(bytes)?;
        Self::from_text(encoding, text)
    }

    fn from_text(encoding: Encoding, text: String) -> Result<Self, YamlError> {
        let mut roots = node::parse(&text)?;
        if roots.is_empty() {
            roots.push(Node::nothing_at(text.len()));
        }
        let documents = roots.iter().map(Node::value).collect();
        Ok(Self { encoding, text, roots, documents })
    }

    /// At least one. A scalar other than `null`, `true` and `false` is the text that was written, so that
    /// `1.10` stays `1.10`.
    pub fn documents(&self) -> &[Value] {
        &self.documents
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.text)
    }

    /// The line of the value at these keys and indexes, or of as much of the way as there is.
    pub fn line_of(&self, document: usize, path: &[String]) -> usize {
        let mut node = self.roots.get(document);
        for step in path {
            match node.and_then(|node| node.child(step)) {
                Some(child) => node = Some(child),
                None => break,
            }
        }
        node.map_or(1, |node| self.line_at(node.span.start))
    }

    /// The file in which one document reads as `wanted`, and all else as before.
    pub fn with_document(mut self, index: usize, wanted: &Value) -> Result<Self, YamlError> {
        while let Some(next) = edit::step(&self, index, wanted)? {
            self = next;
        }
        Ok(self)
    }

    fn line_at(&self, offset: usize) -> usize {
        let before = self.text.get(..offset).unwrap_or_default();
        before.matches(if self.text.contains('\n') { '\n' } else { '\r' }).count() + 1
    }
}
