//! Reading other programs' objects as JSON, where absent, null and empty all mean the same.
//!
//! They are not deserialized into types of ours, so that no version of theirs can make one unreadable and
//! no field that landfall does not know can be lost.

use jiff::Timestamp;
use serde_json::Value;

pub fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    at(value, pointer).as_str().unwrap_or_default()
}

pub fn flag(value: &Value, pointer: &str) -> bool {
    at(value, pointer).as_bool().unwrap_or_default()
}

pub fn list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    at(value, pointer).as_array().map_or(&[], Vec::as_slice)
}

pub fn texts<'a>(value: &'a Value, pointer: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    list(value, pointer).iter().filter_map(Value::as_str)
}

pub fn time(value: &Value, pointer: &str) -> Option<Timestamp> {
    text(value, pointer).parse().ok()
}

/// The list `block.name` of a source, made if it is absent. `None` if something else is in its place.
pub fn list_mut<'a>(source: &'a mut Value, block: &str, name: &str) -> Option<&'a mut Vec<Value>> {
    fn child<'a>(parent: &'a mut Value, key: &str, empty: Value) -> Option<&'a mut Value> {
        let child = parent.as_object_mut()?.entry(key).or_insert(Value::Null);
        if child.is_null() {
            *child = empty;
        }
        Some(child)
    }
    let block = child(source, block, Value::Object(serde_json::Map::new()))?;
    child(block, name, Value::Array(Vec::new()))?.as_array_mut()
}
