//! Text in columns, as `kubectl get` prints it.

use std::fmt::Write;

use anstyle::Style;
use jiff::Timestamp;

use super::output::styled;

const GAP: usize = 3;

/// An empty cell shows `-`.
pub fn table(header: &[&str], rows: &[(Style, Vec<String>)]) -> String {
    let header = (Style::new(), header.iter().map(ToString::to_string).collect::<Vec<_>>());
    let all = || [&header].into_iter().chain(rows);
    let width = |column: usize| all().filter_map(|(_, cells)| Some(cells.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..header.1.len()).filter_map(width).collect();
    let mut text = String::new();
    for (style, cells) in all() {
        let mut line = String::new();
        for (cell, width) in cells.iter().zip(&widths) {
            write!(line, "{:1$}", if cell.is_empty() { "-" } else { cell }, width + GAP).ok();
        }
        text += &styled(*style, line.trim_end());
        text.push('\n');
    }
    text
}

/// Such as `45s`, `12m`, `5h` or `3d`.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
