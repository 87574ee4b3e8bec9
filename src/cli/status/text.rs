//! The rows as a table.

use anstyle::Style;
use jiff::Timestamp;

use super::row::Row;
use crate::api::{Reason, State};
use crate::cli::output::style_of;
use crate::cli::table::{age, table};
use crate::image::brief;

const HEADER: [&str; 10] =
    ["SERVICE", "NAMESPACE", "POLICY", "IMAGE", "RUNS", "NEWEST", "STATE", "REASON", "SINCE", "WAITS FOR"];

pub fn rows(rows: &[Row], has_namespaces: bool, now: Timestamp) -> String {
    let Some(first) = rows.first() else { return String::new() };
    let is_shown = [first.service.is_some(), has_namespaces].into_iter().chain(std::iter::repeat(true));
    fn shown<T>(all: impl IntoIterator<Item = T>, is_shown: impl Iterator<Item = bool>) -> Vec<T> {
        all.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell)).collect()
    }
    let row = |row: &Row| {
        let style = row.state.filter(|state| *state != State::Applied).map_or(Style::new(), style_of);
        (style, shown(cells(row, now), is_shown.clone()))
    };
    table(&shown(HEADER, is_shown.clone()), &rows.iter().map(row).collect::<Vec<_>>())
}

/// The `news` alone, in columns that are wide enough for `all`.
pub fn news(all: &[Row], news: &[Row], has_namespaces: bool, has_header: bool, now: Timestamp) -> String {
    if news.is_empty() {
        return String::new();
    }
    let text = rows(&[news, all].concat(), has_namespaces, now);
    text.split_inclusive('\n').take(news.len() + 1).skip(usize::from(!has_header)).collect()
}

fn cells(row: &Row, now: Timestamp) -> [String; 10] {
    let version = |version: &Option<String>| version.as_deref().map(brief).unwrap_or_default();
    let (state, reason) = match row.state.zip(row.reason) {
        _ if row.deleted => ("Deleted".into(), String::new()),
        Some((state, reason)) if row.is_current => (state.to_string(), reason.to_string()),
        _ => ("Unknown".into(), "NotObserved".into()),
    };
    // These messages say until when, or for which other policy.
    let is_timed = matches!(
        row.reason,
        Some(Reason::AwaitingUpstream | Reason::OutsideWindow | Reason::TooYoung | Reason::Soaking)
    );
    [
        row.service.clone().unwrap_or_default(),
        row.namespace.clone(),
        row.policy.clone(),
        if row.is_chart { format!("{} (chart)", row.alias) } else { row.alias.clone() },
        version(&row.running),
        version(&row.newest),
        state,
        reason,
        row.since.map(|since| age(since, now)).unwrap_or_default(),
        row.waits_for.clone().or(is_timed.then(|| row.message.clone())).unwrap_or_default(),
    ]
}
