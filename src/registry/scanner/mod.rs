//! The shared scanner. Policies say what they want and read what is known; neither call waits.
//!
//! Each repository and credential has one worker, which lives for as long as some policy wants it. One pass of
//! a worker, a listing with the answers made from it, is a *round*.

mod dating;
mod hint;
mod pace;
mod subscription;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;

use futures::channel::mpsc::UnboundedSender;
use jiff::Timestamp;

pub use hint::{Hint, HintHost};

use super::registries::Registries;
use super::version_source::OpenChart;
use crate::api::PolicyRef;
use crate::image::Tag;
use crate::plan::scan::{Scan, ScanOrigin, ScanRequest};
use crate::runtime::{Rank, Subscriptions, Supervisor, Topic};
use crate::telemetry::Trace;
use hint::RepositoryNames;
use subscription::{ScanSchedule, Scans};
use worker::ScanWorker;

/// When an image's best tag was found, and by which scan.
pub struct FoundTag {
    pub tag: Tag,
    pub since: Timestamp,
    pub trace: Option<Trace>,
}

pub struct Scanner {
    subscriptions: Subscriptions<Scans>,
}

impl Scanner {
    /// `wake` receives each policy that has a new answer, or has seen a scan in flight that has now ended.
    pub fn new(registries: impl Into<Arc<Registries>>, wake: UnboundedSender<PolicyRef>) -> Self {
        Self::supervised(registries.into(), None, wake, Supervisor::default())
    }

    pub(crate) fn supervised(
        registries: Arc<Registries>,
        open_chart: Option<OpenChart>,
        wake: UnboundedSender<PolicyRef>,
        supervisor: Supervisor,
    ) -> Self {
        let new_schedule = {
            let registries = registries.clone();
            move |origin: &ScanOrigin| {
                let client = registries.client(origin).ok();
                ScanSchedule::new(RepositoryNames::new(&origin.repository, client.as_ref()))
            }
        };
        let worker = move |topic: Arc<Topic<Scans>>| {
            ScanWorker::new(topic, registries.clone(), open_chart.clone()).run()
        };
        Self { subscriptions: Subscriptions::new(wake, supervisor, new_schedule, worker) }
    }

    /// What is known for the policy's images, by alias.
    pub fn scans(&self, policy: &PolicyRef) -> HashMap<String, Scan> {
        self.subscriptions.read(policy, |schedule, subscription| {
            let in_flight = schedule.is_in_flight();
            subscription.progress.is_waiting = in_flight;
            let ScanRequest { alias, query, .. } = &*subscription.request;
            Some((
                alias.clone(),
                Scan { query: query.clone(), answer: subscription.answer().cloned(), in_flight },
            ))
        })
    }

    pub(crate) fn found_tag(&self, policy: &PolicyRef, alias: &str) -> Option<FoundTag> {
        let mut found_tags: Vec<FoundTag> = self.subscriptions.read(policy, |_, subscription| {
            let found =
                subscription.answer().filter(|_| subscription.request.alias == alias)?.as_ref().ok()?;
            Some(FoundTag {
                tag: found.tag.clone(),
                since: found.since,
                trace: subscription.progress.cause.clone(),
            })
        });
        found_tags.pop()
    }

    /// By the last news that the policy has had.
    pub(crate) fn rank(&self, policy: &PolicyRef) -> Rank {
        let news: Vec<(Timestamp, usize)> = self.subscriptions.read(policy, |_, subscription| {
            Some((subscription.answer()?.as_ref().ok()?.since, subscription.progress.crowd))
        });
        news.into_iter().max().map(|(since, crowd)| Rank::of_news(crowd, since)).unwrap_or_default()
    }

    /// Replaces all that the policy wants. With no wants, the policy is forgotten.
    pub fn want(&self, policy: &PolicyRef, wants: Vec<ScanRequest>) {
        self.subscriptions.subscribe(policy, wants);
    }

    /// Has the repositories that a hint may mean listed now, and returns how many scans that concerns. They
    /// continue the trace of the current span.
    pub fn hint(&self, hint: &Hint) -> usize {
        let topics = self.subscriptions.topics();
        let names: Vec<_> = topics.iter().map(|topic| topic.lock().state.names.clone()).collect();
        let matching = hint.matching(names.iter().map(Arc::as_ref).zip(&topics));
        for topic in &matching {
            topic.lock().state.add_hint(&hint.tags, Trace::of(&tracing::Span::current()));
            topic.notify_worker();
        }
        matching.len()
    }
}
