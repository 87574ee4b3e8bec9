//! The scanner's topics: one for each repository and credential, with a subscription for each image.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::hint::RepositoryNames;
use crate::api::{Finding, PolicyRef};
use crate::image::Tag;
use crate::plan::scan::{ScanOrigin, ScanRequest, ScanResult};
use crate::runtime::{Subscription, TopicKind};
use crate::telemetry::Trace;

/// A round that starts this soon counts as in flight, so that a policy sees together the results of
/// repositories that are scanned at nearly the same time.
const IMMINENT: Duration = Duration::from_millis(250);
/// How many of the tags that hints name are kept, and how many of their traces.
const HINTED_TAGS: usize = 16;

pub struct Scans;

impl TopicKind for Scans {
    const TASK: &'static str = "registry scan";
    type Key = ScanOrigin;
    type Request = ScanRequest;
    type Answer = Result<Arc<ScanResult>, Finding>;
    type Progress = ScanProgress;
    type State = ScanSchedule;

    fn key(_: &PolicyRef, request: &ScanRequest) -> ScanOrigin {
        request.query.origin.clone()
    }

    fn replaces(new: &ScanRequest, old: &ScanRequest) -> bool {
        new.alias == old.alias
    }

    fn on_request(_: &mut ScanSchedule, subscription: &mut Subscription<Self>, old: Option<&ScanRequest>) {
        let Some(old) = old else { return };
        if old.query != subscription.request.query {
            subscription.clear_answer();
            subscription.progress = ScanProgress { need: ScanNeed::NewRound, ..ScanProgress::default() };
            return;
        }
        // A plan whose scan has failed asks for no details. If that were answered at once, the next plan would
        // ask again for the detail that has failed, without end.
        let failure_stands =
            matches!(subscription.answer(), Some(Err(_))) && old.current == subscription.request.current;
        if !failure_stands {
            subscription.progress.need_at_least(ScanNeed::Detail);
        }
    }
}

/// When a repository is scanned, and the hints that ask for it sooner.
pub struct ScanSchedule {
    /// What a hint may call the repository.
    pub names: Arc<RepositoryNames>,
    /// Set while a hint waits for a round that starts after it, with the tags that such hints have named.
    pub hinted: Option<HashSet<Tag>>,
    /// The webhooks that those hints came from.
    pub causes: Vec<Trace>,
    /// Whether the last round that was started has been published.
    pub idle: bool,
    pub next_round: Option<Instant>,
}

impl ScanSchedule {
    pub fn new(names: RepositoryNames) -> Self {
        Self { names: names.into(), hinted: None, causes: Vec::new(), idle: false, next_round: None }
    }

    pub fn is_in_flight(&self) -> bool {
        !self.idle || self.next_round.is_some_and(|next| next <= Instant::now() + IMMINENT)
    }

    pub fn add_hint(&mut self, named: &[Tag], cause: Option<Trace>) {
        self.causes.extend(cause.filter(|_| self.causes.len() < HINTED_TAGS));
        let tags = self.hinted.get_or_insert_default();
        tags.extend(named.iter().take(HINTED_TAGS - tags.len()).cloned());
    }
}

#[derive(Default)]
pub struct ScanProgress {
    pub need: ScanNeed,
    /// Whether the policy has seen a round in flight, and so may be waiting for its end.
    pub is_waiting: bool,
    /// The scan that found the image's best tag.
    pub cause: Option<Trace>,
    /// For how many images that scan was.
    pub crowd: usize,
}

impl ScanProgress {
    pub fn need_at_least(&mut self, need: ScanNeed) {
        self.need = self.need.max(need);
    }
}

/// What the worker still has to do for a request, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScanNeed {
    Nothing,
    /// Answer it once many build times have been read.
    Dates,
    /// Add to its answer: the request has another current tag, or asks for other details.
    Detail,
    /// Give it a first answer. A recent listing will do.
    #[default]
    Answer,
    /// List the repository again, since the query has changed.
    NewRound,
}
