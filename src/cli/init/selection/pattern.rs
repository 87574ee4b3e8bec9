//! Regular expressions for the tags that are shaped like a given one.

use std::sync::LazyLock;

use regex::Regex;

use crate::image::Tag;

pub const SEPARATORS: [char; 3] = ['-', '_', '.'];

/// Seven digits are more likely a commit than a count of builds, and eight a date. `git describe` puts a `g` first.
pub fn is_hash(word: &str) -> bool {
    let hex = word.strip_prefix('g').unwrap_or(word);
    let is_hex = hex.len() >= 7 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    is_hex && (word.parse::<u128>().is_err() || word.len() == 7)
}

/// Git makes a short hash longer as a repository grows, and where one is ambiguous.
pub fn any_hash(word: &str) -> String {
    let (mark, hex) = word.strip_prefix('g').map_or(("", word), |hex| ("g", hex));
    match hex.len() {
        ..=12 => format!("{mark}[0-9a-f]{{7,12}}"),
        length => format!("{mark}[0-9a-f]{{{length}}}"),
    }
}

pub fn any_numbers(word: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+").expect("a valid pattern"));
    NUMBER.replace_all(word, r"\d+").into()
}

/// A tag has no other character that a pattern would misread.
pub fn literal(text: &str) -> String {
    text.replace('.', r"\.")
}

/// Each word of `text`, with the separator after it.
pub fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_inclusive(SEPARATORS)
        .filter_map(|piece| piece.split_at_checked(piece.trim_end_matches(SEPARATORS).len()))
}

pub fn matching<'a>(pattern: &str, listed: &'a [Tag]) -> Vec<&'a Tag> {
    let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
    listed.iter().filter(|tag| pattern.is_match(tag.as_str())).collect()
}

/// Which numbers of a suffix may change.
#[derive(Clone, Copy, PartialEq)]
pub enum Varying {
    /// Those that count builds, such as `r3`. Others name a variant or a base image, as in `jdk17`.
    Counters,
    All,
}

/// The capture `build` reaches from the first word that varies to the last.
pub fn suffix_pattern(suffix: &str, varying: Varying) -> String {
    static COUNTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:(?:r|b|p|ls|rev|build)\d+|\d{6,})$").expect("a valid pattern"));
    let mut pieces: Vec<(String, &str, bool)> = Vec::new();
    let mut name = "";
    for (word, separator) in words(suffix) {
        let is_number = word.parse::<u128>().is_ok();
        // A bare number belongs to the last word before it: `12` to `debian`, and `4` to `eksbuild`.
        let is_counter =
            COUNTER.is_match(word) || (is_number && (name.is_empty() || name.ends_with("build")));
        let has_digit = word.contains(|c: char| c.is_ascii_digit());
        let varies = !is_hash(word) && (is_counter || (has_digit && varying == Varying::All));
        let pattern = match word {
            word if is_hash(word) => any_hash(word),
            word if varies => any_numbers(word),
            word => word.into(),
        };
        name = if is_number { name } else { word };
        pieces.push((pattern, separator, varies));
    }
    let first = pieces.iter().position(|(.., varies)| *varies);
    let last = pieces.iter().rposition(|(.., varies)| *varies);
    let piece = |(index, (pattern, separator, _)): (usize, &(String, &str, bool))| {
        let open = if Some(index) == first { "(?<build>" } else { "" };
        let close = if Some(index) == last { ")" } else { "" };
        format!("{open}{pattern}{close}{}", literal(separator))
    };
    pieces.iter().enumerate().map(piece).collect()
}
