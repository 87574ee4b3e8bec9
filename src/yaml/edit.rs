//! Edits a document until it has the wanted value. Each step finds the first difference, splices the text
//! there, and checks the result by parsing it.

use serde_json::Value;

use super::node::{Node, NodeInParent, NodeKind};
use super::splice::{Splice, Splicer};
use super::{File, Problem, YamlError, anchors};

impl File {
    /// The file in which one document reads as `wanted`, and all else as before.
    pub fn with_document(mut self, index: usize, wanted: &Value) -> Result<Self, YamlError> {
        while let Some(next) = step(&self, index, wanted, Anchors::Spare)? {
            self = next;
        }
        Ok(self)
    }

    /// The same, but a value that an anchor shares is changed where it is written, and so for all its aliases.
    pub(crate) fn with_document_through_anchors(
        mut self,
        index: usize,
        wanted: &Value,
    ) -> Result<Self, YamlError> {
        let document = |file: &File| file.documents.get(index).cloned().unwrap_or_default();
        let before = document(&self);
        // Two places of one anchor may be wanted to differ, and would then undo each other without end.
        for _ in 0..MOST_STEPS {
            let wanted = anchors::rebased(&before, wanted, &document(&self));
            let next = match step(&self, index, &wanted, Anchors::Spare) {
                Err(YamlError { problem: Problem::Shared, .. }) => {
                    step(&self, index, &wanted, Anchors::Follow)
                }
                next => next,
            };
            match next? {
                Some(next) => self = next,
                None => return Ok(self),
            }
        }
        Err(YamlError { line: 1, problem: Problem::Shared })
    }
}

const MOST_STEPS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Anchors {
    Spare,
    Follow,
}

enum Change<'a> {
    Replace(&'a Value),
    Add(&'a str, &'a Value),
    Remove(&'a str),
    Append(&'a Value),
}

/// The file after one more change towards `wanted`, or `None` if no difference is left.
fn step(file: &File, index: usize, wanted: &Value, anchors: Anchors) -> Result<Option<File>, YamlError> {
    let (Some(root), Some(present)) = (file.roots.get(index), file.documents.get(index)) else {
        return Err(YamlError { line: 1, problem: Problem::Layout });
    };
    if present == wanted {
        return Ok(None);
    }
    let refuse = |node: &Node, problem: Problem| YamlError { line: file.line_at(node.span.start), problem };
    let mut expected = present.clone();
    let top = NodeInParent { node: root, key: None, in_flow: false };
    let followed = (anchors == Anchors::Follow).then_some(root);
    let (at_node, change) = first_change(top, &mut expected, wanted, followed)
        .map_err(|(node, problem)| refuse(node, problem))?;

    let splicer = Splicer::new(&file.text, &file.roots);
    let splices = match change {
        Change::Replace(value) => splicer.replace(at_node, value),
        Change::Add(key, value) => splicer.add(at_node, key, value),
        Change::Remove(key) => splicer.remove(at_node.node, key),
        Change::Append(value) => splicer.append(at_node, value),
    };
    let is_intended = |edited: &File| {
        let is_right = |(at, (after, before)): (usize, (&Value, &Value))| match anchors {
            _ if at != index => after == before,
            Anchors::Spare => after != before && is_between(after, &expected, wanted),
            Anchors::Follow => *after == anchors::rebased(before, &expected, after),
        };
        edited.documents.len() == file.documents.len()
            && edited.documents.iter().zip(&file.documents).enumerate().all(is_right)
    };
    let try_one =
        |splice: Splice| File::from_text(file.encoding, splice.on(&file.text)?).ok().filter(is_intended);
    match splices.into_iter().find_map(try_one) {
        Some(edited) => Ok(Some(edited)),
        None if anchors::is_shared(root, at_node.node) => Err(refuse(at_node.node, Problem::Shared)),
        None => Err(refuse(at_node.node, Problem::Layout)),
    }
}

/// Finds where the two first differ, and makes that one change to `present`. If aliases are `followed`, that is the
/// document's root.
fn first_change<'a>(
    at_node: NodeInParent<'a>,
    present: &mut Value,
    wanted: &'a Value,
    followed: Option<&'a Node>,
) -> Result<(NodeInParent<'a>, Change<'a>), (&'a Node, Problem)> {
    let node = at_node.node;
    let is_nested = |value: &Value| value.is_object() || value.is_array();
    match (&node.kind, present, wanted) {
        (NodeKind::Map { entries, flow }, Value::Object(present), Value::Object(wanted)) => {
            // In the file's order, so that an anchor comes before its aliases.
            let written = entries.iter().filter_map(|(key, _)| wanted.get_key_value(&key.name()));
            let differing = written.chain(wanted).find(|(name, value)| present.get(*name) != Some(value));
            let Some((name, value)) = differing else {
                let mut surplus = entries.iter().filter(|(key, _)| {
                    present.contains_key(&key.name()) && !wanted.contains_key(&key.name())
                });
                let Some((Node { kind: NodeKind::Scalar(name, _), .. }, _)) = surplus.next() else {
                    return Err((node, Problem::Shared));
                };
                present.remove(name);
                return Ok((at_node, Change::Remove(name)));
            };
            match (entries.iter().rfind(|(key, _)| key.name() == *name), present.get_mut(name)) {
                (Some((key, child)), Some(inner)) => first_change(
                    NodeInParent { node: child, key: Some(key), in_flow: *flow },
                    inner,
                    value,
                    followed,
                ),
                // The key is merged in by `<<`. Writing it out here would freeze a copy of everything inside
                // it.
                (None, Some(inherited)) if is_nested(inherited) => {
                    let origin = followed.and_then(|root| anchors::inherited(root, node, name));
                    first_change(origin.ok_or((node, Problem::Shared))?, inherited, value, followed)
                }
                _ => {
                    present.insert(name.clone(), value.clone());
                    Ok((at_node, Change::Add(name, value)))
                }
            }
        }
        (NodeKind::List { items, flow }, Value::Array(present), Value::Array(wanted)) => {
            let mut pairs = items.iter().zip(present.iter_mut()).zip(wanted);
            if let Some(((item, inner), value)) = pairs.find(|((_, inner), value)| inner != value) {
                return first_change(
                    NodeInParent { node: item, key: None, in_flow: *flow },
                    inner,
                    value,
                    followed,
                );
            }
            let value = wanted.get(present.len()).ok_or((node, Problem::Layout))?;
            present.push(value.clone());
            Ok((at_node, Change::Append(value)))
        }
        (NodeKind::Alias(_, anchor), present, _) if is_nested(present) => {
            let origin = followed.and_then(|root| anchors::anchored(root, *anchor));
            first_change(origin.ok_or((node, Problem::Shared))?, present, wanted, followed)
        }
        (_, present, _) if !present.is_null() && shape(present) != shape(wanted) => {
            Err((node, Problem::Shape(shape(present), shape(wanted))))
        }
        _ if node.is_typed => Err((node, Problem::Layout)),
        (_, present, _) => {
            *present = wanted.clone();
            Ok((at_node, Change::Replace(wanted)))
        }
    }
}

/// Whether each part of `value` equals that part of `one` or of `other`. A change to an anchor changes its
/// aliases too, which is right if they are all meant to change.
fn is_between(value: &Value, one: &Value, other: &Value) -> bool {
    match (value, one) {
        _ if value == one || value == other => true,
        (Value::Object(fields), Value::Object(ones)) => {
            let is_kept = |key: &String| fields.contains_key(key) || other.get(key).is_none();
            let is_right = |(key, value): (&String, &Value)| match (ones.get(key), other.get(key)) {
                (Some(one), Some(other)) => is_between(value, one, other),
                (one, other) => one.or(other) == Some(value),
            };
            ones.keys().all(is_kept) && fields.iter().all(is_right)
        }
        (Value::Array(items), Value::Array(ones)) => {
            let is_right =
                |(index, (item, one))| other.get(index).is_some_and(|other| is_between(item, one, other));
            items.len() == ones.len() && items.iter().zip(ones).enumerate().all(is_right)
        }
        _ => false,
    }
}

fn shape(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "a map",
        Value::Array(_) => "a list",
        _ => "a single value",
    }
}
