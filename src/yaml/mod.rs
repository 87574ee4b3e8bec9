//! Editing a YAML file so that only the bytes of the changed values differ. No I/O.
//!
//! The parser gives each node's position in the text. A change replaces some bytes there (a splice), and is
//! accepted only if the new text parses to exactly what was intended.

mod anchors;
mod edit;
mod emit;
mod encoding;
mod error;
mod file;
mod layout;
mod node;
mod splice;
pub mod typed;

use serde_json::Value;

pub use error::{Problem, YamlError};
pub use file::File;

/// A value as YAML on one line.
pub fn flow(value: &Value) -> String {
    emit::flow(value, false)
}

/// A value as a document in block style.
pub fn block(value: &Value) -> String {
    emit::block(value, emit::Indents { map: 2, list: 2 }).into_iter().map(|line| line + "\n").collect()
}
