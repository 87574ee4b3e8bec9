//! Reading YAML as Kubernetes does, where `1.10` is a number. For what is only read, never edited.

use serde_json::Value;

use super::encoding::Encoding;

/// Each document that holds anything. They are parsed one at a time, so that a reader can drop what it does
/// not need.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Value, String>> {
    let is_marker = |at: &usize| {
        let after = text.get(at + 3..).unwrap_or_default();
        (*at == 0 || text.get(..*at).is_some_and(|before| before.ends_with('\n')))
            && after.chars().next().is_none_or(char::is_whitespace)
    };
    let ends = text.match_indices("---").map(|(at, _)| at).filter(is_marker).chain([text.len()]);
    let parts = ends.scan(0, |start, end| text.get(std::mem::replace(start, end)..end));
    parts.map(document).filter(|document| document != &Ok(Value::Null))
}

pub fn documents_of(bytes: &[u8]) -> Result<Vec<Value>, String> {
    documents(&text_of(bytes)?).collect()
}

pub fn text_of(bytes: &[u8]) -> Result<String, String> {
    Encoding::decode(bytes).map(|(_, text)| text).map_err(|error| error.problem.to_string())
}

/// All documents at once, as YAML itself divides them. An error has the line in the whole text.
pub fn stream(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_depth: 128, enforce_alias_anchor_ratio: false },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::PassThrough,
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.to_string())
}

fn document(text: &str) -> Result<Value, String> {
    stream(text).map(|all| all.into_iter().next().unwrap_or_default())
}
