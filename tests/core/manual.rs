//! The manual, held to the code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[test]
fn troubleshooting_has_one_entry_for_each_reason_and_warning() {
    let source = include_str!("../../src/api/reason.rs");
    let variants = ["pub enum Reason {", "pub enum WarningReason {"].into_iter().flat_map(|name| {
        let body = source.split_once(name).unwrap().1.split_once('}').unwrap().0;
        body.lines().filter_map(|line| line.trim().strip_suffix(','))
    });
    let mut variants: Vec<&str> = variants.collect();
    let rows = include_str!("../../docs/troubleshooting.md").lines();
    let mut entries: Vec<&str> =
        rows.filter_map(|row| Some(row.strip_prefix("| `")?.split_once("` |")?.0)).collect();
    variants.sort_unstable();
    entries.sort_unstable();
    assert!(variants.len() > 50);
    assert_eq!(entries, variants);
}

/// As a forge makes them of the headings.
fn anchors(page: &Path) -> BTreeSet<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let headings =
        text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings
        .map(|heading| {
            heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
        })
        .collect()
}

#[test]
fn every_link_leads_somewhere() {
    let pages = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let mut broken = Vec::new();
    for page in pages.filter(|page| page.extension().unwrap() == "md").chain([PathBuf::from("README.md")]) {
        for link in std::fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let link = link.split_once(')').unwrap().0;
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
