//! What a plan asks of the scanner, and what the scanner answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::api::{Finding, Select, WarningReason};
use crate::image::{Digest, Repository, Tag, Version};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SecretRef {
    pub namespace: String,
    pub name: String,
}

/// What one listing serves: all images with the same repository and credential.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScanOrigin {
    pub repository: Repository,
    pub secret: Option<SecretRef>,
}

/// Asks a registry for the best candidate. An answer holds only for the query that it was given to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScanQuery {
    pub origin: ScanOrigin,
    pub select: Select,
    /// Whether the digest is written, so that a winner which is pushed again must be noticed.
    pub with_digest: bool,
    /// Whether a guard may take another version than the best, so that the answer needs a ranking.
    pub with_ranking: bool,
    /// The Secret with the keys that signatures are checked against.
    pub keys: Option<SecretRef>,
    /// The policy's `landfall.dev/retry`. A new value asks for a new listing.
    pub retry: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScanRequest {
    pub alias: String,
    pub query: ScanQuery,
    pub interval: Duration,
    /// The current tag, where `select.limit` starts from it, or the downgrade guard needs its build time.
    pub current: Option<Tag>,
    pub asks: DetailRequest,
}

/// What the guards need to know beside the best candidate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DetailRequest {
    /// Best first. Each is a tag, or a tag with the digest that it is thought to have had.
    pub details: Vec<Version>,
    pub signature: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub query: ScanQuery,
    /// `None` until the first scan has ended.
    pub answer: Option<Result<Arc<ScanResult>, Finding>>,
    pub in_flight: bool,
}

/// The best candidate, whose manifest has been resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct ScanResult {
    pub tag: Tag,
    pub digest: Digest,
    pub created: Option<Timestamp>,
    /// `ScanRequest::current` and its build time, whether or not the listing has it.
    pub current: Option<(Tag, Option<Timestamp>)>,
    pub warnings: Vec<(WarningReason, String)>,
    /// When this tag and digest became the best.
    pub since: Timestamp,
    /// Under `ScanQuery::with_ranking`: the candidates from `tag` down, up to a limit.
    pub ranking: Arc<[Tag]>,
    /// For `DetailRequest::details`, and with a ranking for `tag`. `None` for a version that is not there or lacks a
    /// platform.
    pub details: HashMap<Version, Option<TagDetail>>,
    /// For `DetailRequest::signature`. The error says what is there instead of a good one.
    pub signature: Option<(Digest, Result<(), String>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TagDetail {
    pub digest: Digest,
    /// Read only where the selection needs it.
    pub created: Option<Timestamp>,
}

impl ScanResult {
    pub fn new(tag: Tag, digest: Digest, since: Timestamp) -> Self {
        let (warnings, ranking, details) = Default::default();
        Self { tag, digest, created: None, current: None, warnings, since, ranking, details, signature: None }
    }
}

deprecated_names!(plan::scan);
