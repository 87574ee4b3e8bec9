//! A download that is too large for memory, and that is asked for only if it has changed.

use std::fs::File;
use std::io::{self, Seek};

use reqwest::Response;
use reqwest::header::{ETAG, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use tokio::io::AsyncWriteExt;

/// The headers that make a request conditional. With none, it gets the file in any case.
#[derive(Clone, Default)]
pub struct Conditions(pub(super) HeaderMap);

impl Conditions {
    /// For asking whether the file of this reply has changed.
    pub(super) fn after(reply: &HeaderMap) -> Self {
        let pairs = [(ETAG, IF_NONE_MATCH), (LAST_MODIFIED, IF_MODIFIED_SINCE)].into_iter();
        Self(pairs.filter_map(|(given, asked)| Some((asked, reply.get(given)?.clone()))).collect())
    }
}

pub struct Spool<'a> {
    pub conditions: &'a Conditions,
    /// An empty file for the body.
    pub file: &'a File,
}

pub(super) enum SpoolError {
    TooLarge,
    Transport(reqwest::Error),
    Disk(io::Error),
}

impl Spool<'_> {
    /// Writes the body to the file, and leaves that ready to be read from its start.
    pub(super) async fn fill(&self, response: &mut Response, max_bytes: usize) -> Result<(), SpoolError> {
        if response.content_length().is_some_and(|length| length > max_bytes as u64) {
            return Err(SpoolError::TooLarge);
        }
        let mut writer = tokio::fs::File::from_std(self.file.try_clone().map_err(SpoolError::Disk)?);
        let mut room = max_bytes;
        while let Some(chunk) = response.chunk().await.map_err(SpoolError::Transport)? {
            room = room.checked_sub(chunk.len()).ok_or(SpoolError::TooLarge)?;
            writer.write_all(&chunk).await.map_err(SpoolError::Disk)?;
        }
        writer.flush().await.map_err(SpoolError::Disk)?;
        { self.file }.rewind().map_err(SpoolError::Disk)
    }
}
