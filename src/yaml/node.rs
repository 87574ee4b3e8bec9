//! A document as a tree whose nodes know their place in the text, and the value that it stands for.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use serde_json::{Map, Value};

use super::{Problem, YamlError};

/// Bounds the memory that a small file can take by repeating its anchors.
const MAX_ALIASED_BYTES: usize = 32 << 20;
const BYTES_PER_NODE: usize = 64;
const MAX_DEPTH: usize = 128;

pub struct Node {
    /// The node's bytes in the text, without its anchor and its tag. For a map or list in block style, only
    /// the start is reliable.
    pub span: Range<usize>,
    pub kind: NodeKind,
    /// Whether a tag such as `!!int` makes it something other than it looks.
    pub is_typed: bool,
    /// The number of its anchor, or 0.
    pub anchor: usize,
}

/// A node, with its key if it is a map's value, and whether its parent is in flow style.
#[derive(Clone, Copy)]
pub struct NodeInParent<'a> {
    pub node: &'a Node,
    pub key: Option<&'a Node>,
    pub in_flow: bool,
}

pub enum NodeKind {
    Scalar(String, ScalarStyle),
    /// With the number of its anchor.
    Alias(Arc<Value>, usize),
    List {
        items: Vec<Node>,
        flow: bool,
    },
    Map {
        entries: Vec<(Node, Node)>,
        flow: bool,
    },
}

impl Node {
    pub fn nothing_at(offset: usize) -> Self {
        Self {
            span: offset..offset,
            kind: NodeKind::Scalar(String::new(), ScalarStyle::Plain),
            is_typed: false,
            anchor: 0,
        }
    }

    /// Whether it is the null that stands where nothing is written.
    pub fn is_unwritten(&self) -> bool {
        matches!(&self.kind, NodeKind::Scalar(text, ScalarStyle::Plain) if text.is_empty())
    }

    pub fn value(&self) -> Value {
        match &self.kind {
            NodeKind::Scalar(text, ScalarStyle::Plain) => match text.as_str() {
                "" | "~" | "null" | "Null" | "NULL" => Value::Null,
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                text => text.into(),
            },
            NodeKind::Scalar(text, _) => text.as_str().into(),
            NodeKind::Alias(value, _) => Value::clone(value),
            NodeKind::List { items, .. } => items.iter().map(Node::value).collect(),
            NodeKind::Map { entries, .. } => {
                let mut map = Map::new();
                for (key, value) in entries {
                    match (&key.kind, value.value()) {
                        (NodeKind::Scalar(name, ScalarStyle::Plain), merged) if name == "<<" => {
                            merge(&mut map, merged)
                        }
                        // Of two equal keys the last counts, as for Helm.
                        (_, value) => drop(map.insert(key.name(), value)),
                    }
                }
                map.into()
            }
        }
    }

    /// The node's text, when it is used as a map's key.
    pub fn name(&self) -> String {
        match (&self.kind, self.value()) {
            (NodeKind::Scalar(text, _), _) => text.clone(),
            (_, Value::String(text)) => text,
            (_, other) => other.to_string(),
        }
    }

    /// The child at a key, or at an index written as text. Aliases are not followed.
    pub fn child(&self, step: &str) -> Option<&Node> {
        match &self.kind {
            NodeKind::Map { entries, .. } => {
                entries.iter().rfind(|(key, _)| key.name() == step).map(|(_, value)| value)
            }
            NodeKind::List { items, .. } => items.get(step.parse::<usize>().ok()?),
            _ => None,
        }
    }
}

fn merge(map: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Object(fields) => {
            for (key, value) in fields {
                map.entry(key).or_insert(value);
            }
        }
        Value::Array(several) => several.into_iter().for_each(|one| merge(map, one)),
        _ => {}
    }
}

/// A list or map whose end has not come yet.
struct OpenCollection {
    start: usize,
    anchor: usize,
    flow: bool,
    children: Vec<Node>,
}

/// The root of each document.
pub fn parse(text: &str) -> Result<Vec<Node>, YamlError> {
    let mut roots = Vec::new();
    let mut open: Vec<OpenCollection> = Vec::new();
    // The value that each anchor stands for, and its size.
    let mut anchors: HashMap<usize, (Arc<Value>, usize)> = HashMap::new();
    let mut aliased = 0;
    let mut options = granit_parser::Options::default();
    options.emit_comments = false;
    // As for Helm: a line break that is added after such a value is part of it.
    options.block_scalar_eof_without_line_feed = true;
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| YamlError {
            line: error.marker().line(),
            problem: Problem::Syntax(error.info()),
        })?;
        let refuse = |why: &str| YamlError { line: span.start.line(), problem: Problem::Syntax(why.into()) };
        let mut bytes = span.byte_range().unwrap_or_default();
        let mut anchor = event.anchor_id().unwrap_or_default();
        let is_typed = event.tag().is_some_and(|tag| !tag.is_yaml_core_schema_tag("str"));
        let kind = match event {
            Event::Scalar(written, style, ..) => {
                let is_unwritten = style == ScalarStyle::Plain
                    && text.get(bytes.clone()) != Some(&written)
                    && written == "~";
                NodeKind::Scalar(if is_unwritten { String::new() } else { written.into() }, style)
            }
            Event::Alias(id) => {
                let (value, size) = anchors.get(&id).ok_or_else(|| refuse("an anchor holds itself"))?;
                aliased += size;
                NodeKind::Alias(value.clone(), id)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() >= MAX_DEPTH => {
                return Err(refuse("it is nested too deeply"));
            }
            Event::SequenceStart(style, ..) | Event::MappingStart(style, ..) => {
                let flow = style == StructureStyle::Flow;
                open.push(OpenCollection { start: bytes.start, anchor, flow, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(OpenCollection { start, anchor: named, flow, children }) = open.pop() else {
                    continue;
                };
                (bytes.start, anchor) = (start, named);
                if event == Event::SequenceEnd {
                    NodeKind::List { items: children, flow }
                } else {
                    let mut children = children.into_iter();
                    let entries = std::iter::from_fn(|| children.next().zip(children.next())).collect();
                    NodeKind::Map { entries, flow }
                }
            }
            _ => continue,
        };
        let node = Node { span: bytes, kind, is_typed, anchor };
        if anchor != 0 {
            let value = node.value();
            let size = size(&value, 0).ok_or_else(|| refuse("it is nested too deeply"))?;
            aliased += size;
            anchors.insert(anchor, (Arc::new(value), size));
        }
        if aliased > MAX_ALIASED_BYTES {
            return Err(refuse("its anchors stand for too much"));
        }
        open.last_mut().map_or(&mut roots, |parent| &mut parent.children).push(node);
    }
    Ok(roots)
}

/// Roughly how many bytes the value takes in memory. `None` if it is nested too deeply.
fn size(value: &Value, depth: usize) -> Option<usize> {
    let inside: Option<usize> = match value {
        _ if depth > MAX_DEPTH => None,
        Value::String(text) => Some(text.len()),
        Value::Array(items) => items.iter().map(|item| size(item, depth + 1)).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| Some(key.len() + size(value, depth + 1)?)).sum()
        }
        _ => Some(0),
    };
    Some(BYTES_PER_NODE + inside?)
}
