//! A cautious selection for an image, from the shape of the tag that it has now and of the registry's other tags.

mod pattern;
mod proposal;
#[cfg(test)]
mod tests;
mod unversioned;
mod versioned;

pub use proposal::Selection;

use crate::api::Select;
use crate::image::{Selector, Tag};

/// `listed` are the repository's tags. It is empty where they cannot be had.
pub fn propose(tag: &Tag, listed: &[Tag]) -> Selection {
    versioned::propose(tag, listed).unwrap_or_else(|| unversioned::propose(tag, listed))
}

/// Turns a limit into the range that it means now, if one of `others` is on another line. Only a range can tell two
/// aliases of one repository apart.
pub fn set_apart<'a>(select: &mut Select, tag: &Tag, mut others: impl Iterator<Item = &'a Tag>) {
    let Ok(selector) = Selector::new(select) else { return };
    let Some(line) = selector.line_of(tag) else { return };
    if others.any(|other| selector.screen(other).is_ok() && selector.line_of(other) != Some(line)) {
        let prereleases = if select.range.is_some() { "-0" } else { "" };
        (select.range, select.limit) = (Some(format!("{line}{prereleases}")), None);
    }
}
