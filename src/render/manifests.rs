//! The objects that a render has printed.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::error::RenderError;
use super::images::{self, ImageUse};
use super::object::identity;
use crate::image::Digest;
use crate::json::{at, list, text};
use crate::yaml::typed;

/// The most JSON values in a render. Each takes some hundred bytes in memory, however few it was printed in.
const MOST_VALUES: usize = 500_000;

#[derive(Debug, PartialEq)]
pub struct Manifests {
    pub objects: Vec<Value>,
    pub image_uses: Vec<ImageUse>,
}

impl Manifests {
    /// Parses what the sources have printed. Of an object that comes twice the last counts, as for Argo CD.
    pub(super) fn parse(outputs: &[impl AsRef<str>]) -> Result<Self, RenderError> {
        let mut objects: Vec<Value> = Vec::new();
        let mut indexes = HashMap::new();
        let mut values = 0;
        for document in outputs.iter().flat_map(|output| typed::documents(output.as_ref())) {
            let mut document = document
                .map_err(|why| RenderError::Rejected(format!("What it prints is not valid YAML: {why}")))?;
            let is_list = text(&document, "/kind").ends_with("List");
            let items = document
                .get_mut("items")
                .and_then(Value::as_array_mut)
                .filter(|_| is_list)
                .map(std::mem::take);
            for object in
                items.unwrap_or_else(|| vec![document]).into_iter().filter(Value::is_object).map(trimmed)
            {
                values += count(&object);
                if values > MOST_VALUES {
                    return Err(RenderError::Limit(format!(
                        "the render has over {MOST_VALUES} values; split the Application, or set preflight to Disabled"
                    )));
                }
                let name = identity(&object);
                match indexes
                    .get(&name)
                    .filter(|_| !text(&object, "/metadata/name").is_empty())
                    .and_then(|index| objects.get_mut(*index))
                {
                    Some(earlier) => *earlier = object,
                    None => {
                        indexes.insert(name, objects.len());
                        objects.push(object);
                    }
                }
            }
        }
        Ok(Self { image_uses: objects.iter().enumerate().flat_map(images::image_uses).collect(), objects })
    }
}

/// Replaces a CRD's schemas by a hash. They make up most of many charts, and run no image.
fn trimmed(mut object: Value) -> Value {
    if text(&object, "/kind") == "CustomResourceDefinition" {
        let version = |it: &Value| json!({ "name": at(it, "/name"), "storage": at(it, "/storage") });
        let short = json!({
            "scope": at(&object, "/spec/scope"),
            "versions": list(&object, "/spec/versions").iter().map(version).collect::<Value>(),
            "hash": Digest::of(at(&object, "/spec").to_string().as_bytes()).to_string(),
        });
        object.get_mut("spec").into_iter().for_each(|spec| *spec = short.clone());
    }
    object
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(fields) => fields.values().map(count).sum(),
        _ => 0,
    }
}
