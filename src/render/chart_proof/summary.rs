//! What a chart's new version changes, in a few lines.

use crate::render::difference::Difference;
use crate::render::judge::RenderDiff;
use crate::render::object::title;

/// How many things one line names.
pub(super) const NAMED: usize = 5;

pub(super) fn of(diff: &RenderDiff<'_>) -> Vec<String> {
    let objects = |is_it: fn(&Difference) -> bool| {
        diff.differences().iter().filter(|it| is_it(it)).map(|it| title(it.object)).collect::<Vec<_>>()
    };
    let lines = [
        ("Added", objects(|it| it.path.is_empty() && it.before.is_none())),
        ("Removed", objects(|it| it.path.is_empty() && it.after.is_none())),
        ("Changed", objects(|it| !it.path.is_empty())),
        ("New images", diff.new_images()),
    ];
    let line = |(label, names): (&str, Vec<String>)| {
        (!names.is_empty()).then(|| format!("{label}: {}", listed(names)))
    };
    lines.into_iter().filter_map(line).collect()
}

pub(super) fn listed(mut names: Vec<String>) -> String {
    names.sort();
    names.dedup();
    let more = names.split_off(names.len().min(NAMED)).len();
    names.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
