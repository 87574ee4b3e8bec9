//! `status.history`. It is for people to read: no decision rests on it.

use super::image::ImageReport;
use crate::api::HistoryEntry;

const WRITES: usize = 10;

pub fn next(mut history: Vec<HistoryEntry>, images: &[ImageReport]) -> Vec<HistoryEntry> {
    for ImageReport { status, has_written, .. } in images {
        let Some(write) = &status.last_write else { continue };
        if *has_written {
            history.push(HistoryEntry {
                alias: status.alias.clone(),
                from: write.from.clone(),
                to: write.to.clone(),
                written_at: write.time.clone(),
                applied_at: None,
                commit: write.commit.clone(),
                approved_by: write.approved_by.clone(),
            });
        }
        let is_desired =
            status.desired.as_ref().is_some_and(|desired| write.to == *desired || write.digest == *desired);
        let entry = history.iter_mut().rfind(|entry| entry.alias == status.alias && entry.to == write.to);
        if let Some(entry) = entry.filter(|entry| is_desired && entry.applied_at.is_none()) {
            entry.applied_at.clone_from(&status.landed_at);
        }
    }
    history.split_off(start_of_last_writes(&history))
}

/// One write has an entry for each of its images, all with one time and commit.
fn start_of_last_writes(history: &[HistoryEntry]) -> usize {
    let mut starts: Vec<usize> = Vec::new();
    for (index, entry) in history.iter().enumerate() {
        let write = starts.last().and_then(|start| history.get(*start..index));
        let goes_with = |other: &HistoryEntry| {
            (&other.written_at, &other.commit) == (&entry.written_at, &entry.commit)
                && other.alias != entry.alias
        };
        if !write.is_some_and(|write| write.iter().all(goes_with)) {
            starts.push(index);
        }
    }
    starts.iter().rev().nth(WRITES - 1).copied().unwrap_or_default()
}
