//! Selections for tags that hold no dotted version: commits, counts of builds, and tags that move.

use super::pattern::{
    SEPARATORS, Varying, any_hash, any_numbers, is_hash, literal, matching, suffix_pattern, words,
};
use super::proposal::Selection;
use crate::api::{Select, Strategy};
use crate::image::Tag;

pub fn propose(tag: &Tag, listed: &[Tag]) -> Selection {
    let tag = tag.as_str();
    // A hash may happen to be all digits. Its siblings then have letters.
    let is_hash_here = |word: &str| {
        let siblings =
            format!("^{}$", literal(tag).replacen(word, &format!("[0-9a-f]{{{}}}", word.len()), 1));
        let siblings = || matching(&siblings, listed);
        let has_letters = |other: &&Tag| any_numbers(other.as_str()) != any_numbers(tag);
        match word.parse::<u128>() {
            Ok(_) if word.len() >= 7 && siblings().len() > 2 => siblings().iter().any(has_letters),
            _ => is_hash(word),
        }
    };
    let has_hash = words(tag).any(|(word, _)| is_hash_here(word));
    // In `16-3.4`, `21-jre` and `12-debian-12-r50`, the first number is a major version.
    let (first, suffix) = tag.split_at_checked(tag.find(SEPARATORS).unwrap_or_default()).unwrap_or_default();
    let major = first.trim_start_matches('v');
    let has_major = !has_hash && major.len() <= 2 && major.parse::<u8>().is_ok();
    let piece = |(word, separator): (&str, &str)| {
        let word = if is_hash_here(word) { any_hash(word) } else { any_numbers(word) };
        word + &literal(separator)
    };
    let include = match has_major {
        true => format!("^{first}{}$", suffix_pattern(suffix, Varying::Counters)),
        false => format!("^{}$", words(tag).map(piece).collect::<String>()),
    };
    let counts = if has_major { include.contains("<build>") } else { counts_builds(tag, &include, listed) };

    let (strategy, takes) = if has_hash {
        (Strategy::NewestBuild, "the newest build with a tag of this shape")
    } else if counts {
        (Strategy::Natural, "the highest tag of this shape")
    } else {
        return Selection {
            select: Select { strategy: Strategy::Digest, tag: Some(tag.into()), ..Select::default() },
            takes: format!(
                "whatever is pushed as {tag}; the first write pins its digest, which restarts the Pods"
            ),
        };
    };
    Selection {
        select: Select { strategy, include: Some(include), ..Select::default() },
        takes: takes.into(),
    }
}

/// Whether a new build gets a higher number, and does not take this tag over. `shape` matches the tag.
fn counts_builds(tag: &str, shape: &str, listed: &[Tag]) -> bool {
    let is_number = |word: &str| word.parse::<u64>().is_ok();
    // `16` stands for the newest of `16.1` and `16.2`.
    let stands_for_versions = !matching(&format!(r"^{}\.\d", literal(tag)), listed).is_empty();
    let is_named_count = tag
        .split_once(SEPARATORS)
        .is_some_and(|(word, rest)| !word.contains(|c: char| c.is_ascii_digit()) && is_number(rest));
    let is_bare_count = is_number(tag.trim_start_matches('v')) && matching(shape, listed).len() > 2;
    let is_long = tag.chars().filter(char::is_ascii_digit).count() > 2;
    !stands_for_versions && (is_long || is_named_count || is_bare_count)
}
