//! The values that a Helm source holds itself. A plan looks into them several times for each image, so a `values` string
//! is parsed once and kept.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Deref;
use std::rc::Rc;

use serde_json::Value;

use crate::json::{at, text};

/// Enough for the sources of one Application, as they are and as Argo CD has compared them.
const KEPT: usize = 4;

thread_local! {
    static PARSED: RefCell<VecDeque<(Box<str>, Rc<Value>)>> = const { RefCell::new(VecDeque::new()) };
}

pub enum InlineValues<'a> {
    Object(&'a Value),
    Parsed(Rc<Value>),
}

impl<'a> InlineValues<'a> {
    /// `valuesObject` disables the `values` string, even when it is empty.
    pub fn of(source: &'a Value) -> Self {
        let (object, yaml) = (at(source, "/helm/valuesObject"), text(source, "/helm/values"));
        if !object.is_null() || yaml.is_empty() {
            return Self::Object(object);
        }
        PARSED.with_borrow_mut(|known| {
            let found = known.iter().position(|(other, _)| **other == *yaml).and_then(|at| known.remove(at));
            let entry = found.unwrap_or_else(|| (yaml.into(), parse(yaml).into()));
            let values = entry.1.clone();
            known.push_front(entry);
            known.truncate(KEPT);
            Self::Parsed(values)
        })
    }
}

impl Deref for InlineValues<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        match self {
            Self::Object(values) => values,
            Self::Parsed(values) => values,
        }
    }
}

fn parse(yaml: &str) -> Value {
    let options = serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options).unwrap_or_default();
    documents.iter().filter(|document| document.is_object()).fold(Value::Null, |mut merged, document| {
        json_patch::merge(&mut merged, document);
        merged
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn case_97_a_text_is_parsed_once_and_never_taken_for_another() {
        let parsed = |yaml: &str| match InlineValues::of(&json!({ "helm": { "values": yaml } })) {
            InlineValues::Parsed(values) => values,
            InlineValues::Object(_) => panic!("it has no valuesObject"),
        };
        let (first, other) = (parsed("a: 1"), parsed("a: 2"));
        assert!(Rc::ptr_eq(&first, &parsed("a: 1")));
        assert_eq!((&*first, &*other), (&json!({ "a": 1 }), &json!({ "a": 2 })));
    }
}
