//! The task that scans one repository with one credential, for all images that want it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{Instrument, Span};

use super::dating::{Dated, Dating, FEW};
use super::pace::{Pace, RoundSummary};
use super::subscription::{ScanNeed, Scans};
use crate::api::{Finding, PolicyRef, Reason, Select, Strategy};
use crate::image::{Selector, Tag, Version};
use crate::plan::scan::{ScanRequest, ScanResult};
use crate::registry::catalog::{Catalog, PreviousWinner, RECHECKED};
use crate::registry::error::RegistryError;
use crate::registry::signature::CosignVerifier;
use crate::registry::throttle::HINTED;
use crate::registry::{Client, OpenChart, Registries};
use crate::runtime::{Subscribers, Topic};
use crate::telemetry::{Trace, Traced};

/// How often a Secret that does not work is read again.
const SECRET_RETRY: Duration = Duration::from_secs(3);
/// Among how many of a round's latest results an equal one is looked for, so that both can share a copy.
const SHARED_RESULTS: usize = 8;

type PolicyRequest = (Arc<PolicyRef>, Arc<ScanRequest>);

pub struct ScanWorker {
    topic: Arc<Topic<Scans>>,
    /// An error where the repository may not be read at all.
    catalog: Result<Catalog, RegistryError>,
    registries: Arc<Registries>,
    dating: Dating,
    verifier: CosignVerifier,
    round: Round,
    /// For a chart: how to reach it, and when that was last done.
    chart: Option<(OpenChart, Option<Instant>)>,
}

/// What has happened in the current round so far.
#[derive(Default)]
struct Round {
    was_hinted: bool,
    brought_news: bool,
    met_outage: bool,
    login_refused: bool,
    trace: Option<Trace>,
}

impl ScanWorker {
    pub fn new(topic: Arc<Topic<Scans>>, registries: Arc<Registries>, open: Option<OpenChart>) -> Self {
        let chart = open.filter(|_| topic.key.repository.chart().is_some()).map(|open| (open, None));
        let catalog = registries.client(&topic.key).map(Catalog::new);
        Self {
            topic,
            catalog,
            registries,
            dating: Dating::default(),
            verifier: CosignVerifier::default(),
            round: Round::default(),
            chart,
        }
    }

    /// It starts with a round for all requests, which also makes up for one that a panic has cut short.
    pub async fn run(mut self) {
        let mut pace = None;
        loop {
            let summary = self.scan().await;
            pace = Some(self.wait_for_next_round(pace, summary).await);
        }
    }

    async fn scan(&mut self) -> RoundSummary {
        let started = Instant::now();
        // Taken before the listing, so that a hint from now on brings another round.
        let (hinted, causes) = {
            let schedule = &mut self.topic.lock().state;
            schedule.idle = false;
            (schedule.hinted.take(), std::mem::take(&mut schedule.causes))
        };
        let repository = self.topic.key.repository.canonical();
        let span = tracing::info_span!("scan", repository).caused_by(&causes);
        self.round = Round { was_hinted: hinted.is_some(), trace: Trace::of(&span), ..Round::default() };
        self.verifier.next_round();
        self.open_chart().await;
        if let Ok(catalog) = &mut self.catalog {
            catalog.next_round();
        }
        let crowd = hinted.as_ref().map(|_| self.topic.lock().all().count());
        HINTED.scope(crowd, self.answer(|_| true)).instrument(span).await;

        let Round { was_hinted, brought_news, met_outage, .. } = self.round;
        let (lacks_hinted_tag, paused_until) = match &self.catalog {
            Ok(catalog) => (
                hinted.iter().flatten().any(|tag| catalog.lacks(tag.as_str())),
                OptionFuture::from(catalog.source.client().map(Client::paused_until)).await.flatten(),
            ),
            Err(_) => (false, None),
        };
        RoundSummary {
            started,
            ended: Instant::now(),
            was_hinted,
            brought_news,
            lacks_hinted_tag,
            met_outage,
            paused_until,
            jitter: fastrand::f64(),
        }
    }

    /// Any index that has come since this worker's last round will do. So the charts of one repository share one request
    /// in each interval.
    async fn open_chart(&mut self) {
        let Some((open, opened_at)) = &mut self.chart else { return };
        let is_asked_anew = self.topic.lock().all().any(|it| it.progress.need == ScanNeed::NewRound);
        let not_before = opened_at.filter(|_| !is_asked_anew).unwrap_or_else(Instant::now);
        let source = open(self.topic.key.repository.clone(), not_before).await;
        *opened_at = Some(Instant::now());
        match (source, &mut self.catalog) {
            (Ok(source), Ok(catalog)) => catalog.source = source,
            (source, catalog) => *catalog = source.map(Catalog::of),
        }
    }

    /// Meanwhile it answers new requests from the listing of the round that has ended.
    async fn wait_for_next_round(&mut self, before: Option<Pace>, summary: RoundSummary) -> Pace {
        let needs_no_listing = |need| matches!(need, ScanNeed::Detail | ScanNeed::Answer);
        loop {
            // Answering a new request can meet an outage too.
            let pace =
                Pace::after(before.as_ref(), RoundSummary { met_outage: self.round.met_outage, ..summary });
            let (due, need) = self.schedule(&pace);
            if Instant::now() >= due {
                return pace;
            }
            if needs_no_listing(need) {
                self.answer(needs_no_listing).await;
                continue;
            }
            self.dating.retain(|select| self.topic.lock().all().any(|it| it.request.query.select == *select));
            let client = self.catalog.as_ref().ok().and_then(|catalog| catalog.source.client());
            let with_bad_secret = client.filter(|client| self.round.login_refused && client.uses_secret());
            tokio::select! {
                () = sleep_until(due) => {}
                () = self.topic.changed() => {}
                dated = self.dating.next() => self.answer_dated(dated).await,
                () = sleep(SECRET_RETRY), if with_bad_secret.is_some() => {
                    if let Some(client) = with_bad_secret && client.logins_have_changed().await {
                        return pace;
                    }
                }
            }
        }
    }

    async fn answer_dated(&mut self, Dated { catalog, outcome, selections }: Dated) {
        if let Ok(own) = &mut self.catalog {
            own.adopt(catalog);
        }
        let Err(error) = outcome else { return self.answer(|need| need == ScanNeed::Dates).await };
        let finding = self.round.record_failure(&error);
        let mut failed = Vec::new();
        for (policy, own) in self.topic.lock().by_policy() {
            let waiting = own.iter().filter(|it| selections.contains(&it.request.query.select));
            failed.extend(waiting.map(|it| ((policy.clone(), it.request.clone()), Err(finding.clone()))));
        }
        self.publish(failed);
    }

    /// Starts to read the selection's build times, if those are many. Its requests then wait for that.
    async fn is_put_off(
        &mut self,
        select: &Select,
        current: Option<&Tag>,
        requests: &[PolicyRequest],
    ) -> bool {
        let (Ok(catalog), Ok(selector), None) = (&mut self.catalog, Selector::new(select), &self.chart)
        else {
            return false;
        };
        let undated = catalog.undated(&selector.limited_from(current)).await;
        let Some(Ok(client)) = (undated.len() > FEW).then(|| self.registries.client(&self.topic.key)) else {
            return false;
        };
        self.dating.start(select, undated, || catalog.beside(client));
        let mut subscribers = self.topic.lock();
        for (policy, request) in requests {
            let unchanged = subscribers.find(policy, request).filter(|it| it.request == *request);
            unchanged.into_iter().for_each(|subscription| subscription.progress.need = ScanNeed::Dates);
        }
        true
    }

    /// Returns when the next round is due, and the greatest need of any request.
    fn schedule(&self, pace: &Pace) -> (Instant, ScanNeed) {
        let mut subscribers = self.topic.lock();
        let interval = subscribers.all().map(|it| it.request.interval).min().unwrap_or(Duration::MAX);
        let need = subscribers.all().map(|it| it.progress.need).max().unwrap_or(ScanNeed::Nothing);
        let due = pace.due(interval, need, subscribers.state.hinted.is_some(), Instant::now());
        subscribers.state.next_round = Some(due);
        // A round that was imminent is put off when the policy with the shortest interval leaves.
        if !subscribers.state.is_in_flight() {
            self.wake_waiting(&mut subscribers);
        }
        (due, need)
    }

    /// Wakes the policies that have seen a round in flight.
    fn wake_waiting(&self, subscribers: &mut Subscribers<Scans>) {
        for (policy, own) in subscribers.by_policy() {
            if own.iter().any(|subscription| subscription.progress.is_waiting) {
                own.iter_mut().for_each(|subscription| subscription.progress.is_waiting = false);
                self.topic.wake(policy);
            }
        }
    }

    /// Answers the requests whose need passes `is_included`, choosing once for each selection.
    async fn answer(&mut self, is_included: impl Fn(ScanNeed) -> bool) {
        // With a limit, the current tag is a part of the selection.
        let mut selections: HashMap<(Select, Option<Tag>), (bool, Vec<PolicyRequest>)> = HashMap::new();
        for (policy, own) in self.topic.lock().by_policy() {
            for subscription in own.iter().filter(|subscription| is_included(subscription.progress.need)) {
                let query = &subscription.request.query;
                let current = query.select.limit.and_then(|_| subscription.request.current.clone());
                let (recheck, requests) = selections.entry((query.select.clone(), current)).or_default();
                *recheck |= self.round.was_hinted
                    || self.chart.is_some()
                    || query.with_digest
                    || query.with_ranking
                    || subscription.progress.need >= ScanNeed::Answer;
                requests.push((policy.clone(), subscription.request.clone()));
            }
        }

        let mut results = Vec::new();
        for ((select, current), (recheck, requests)) in selections {
            if select.strategy == Strategy::NewestBuild
                && self.is_put_off(&select, current.as_ref(), &requests).await
            {
                continue;
            }
            let chosen = self
                .choose(
                    &select,
                    current.as_ref(),
                    if recheck { PreviousWinner::Recheck } else { PreviousWinner::Trust },
                )
                .await;
            for (policy, request) in requests {
                let result = match &chosen {
                    Ok((selector, best)) => self
                        .add_details(selector, best.clone(), &request)
                        .await
                        .map_err(|error| self.round.record_failure(&error)),
                    Err(finding) => Err(finding.clone()),
                };
                results.push(((policy, request), result));
            }
        }
        self.publish(results);
    }

    /// All at once, so that the aliases of one repository move in one write.
    fn publish(&mut self, results: Vec<(PolicyRequest, Result<ScanResult, Finding>)>) {
        let mut subscribers = self.topic.lock();
        subscribers.state.idle = true;
        subscribers.state.next_round = None;
        let (mut distinct, crowd) = (Vec::new(), subscribers.all().count());
        for ((policy, request), mut result) in results {
            let Some(subscription) = subscribers.find(&policy, &request) else { continue };
            if subscription.request != request {
                // The request has changed meanwhile. It is answered next, even if its last answer is a failure.
                subscription.progress.need_at_least(ScanNeed::Detail);
                continue;
            }
            match (&mut result, subscription.answer()) {
                (Ok(new), Some(Ok(old))) if new.tag == old.tag && new.digest == old.digest => {
                    new.since = old.since
                }
                (Ok(_), _) => {
                    subscription.progress.cause = self.round.trace.clone();
                    subscription.progress.crowd = crowd;
                    self.round.brought_news = true;
                }
                (Err(_), _) => {}
            }
            subscription.progress.need = ScanNeed::Nothing;
            self.topic.publish(
                &policy,
                subscription,
                result.map(|result| deduplicate(result, &mut distinct)),
            );
        }
        self.wake_waiting(&mut subscribers);
    }

    async fn choose(
        &mut self,
        select: &Select,
        current: Option<&Tag>,
        winner: PreviousWinner,
    ) -> Result<(Arc<Selector>, ScanResult), Finding> {
        let selector =
            Selector::new(select).map_err(|error| Finding::new(Reason::InvalidSpec, error.to_string()))?;
        let selector = Arc::new(selector.limited_from(current));
        let best = match &mut self.catalog {
            Ok(catalog) => catalog.choose(&selector, winner).await,
            Err(error) => Err(error.clone()),
        };
        let repository = &self.topic.key.repository;
        let best =
            best.map_err(|error| if self.chart.is_some() { error.about_chart(repository) } else { error });
        let best = best.map_err(|error| with_bounds(self.round.record_failure(&error), &selector))?;
        Ok((selector, best))
    }

    /// Adds what one image's request asks for beside the best candidate.
    async fn add_details(
        &mut self,
        selector: &Selector,
        mut result: ScanResult,
        request: &ScanRequest,
    ) -> Result<ScanResult, RegistryError> {
        let Ok(catalog) = &mut self.catalog else { return Ok(result) };
        if let Some(tag) = &request.current {
            let built = if selector.ranks_by_build_time() { catalog.date(tag).await? } else { None };
            result.current = Some((tag.clone(), built));
        }
        let best = request.query.with_ranking.then(|| Version::tagged(result.tag.clone(), None));
        if best.is_none() {
            result.ranking = Arc::default();
        }
        let last = request.asks.details.last();
        for (index, version) in best.iter().chain(&request.asks.details).enumerate() {
            // The last is the one that would be written.
            let detail =
                catalog.detail(selector, version, index < RECHECKED || Some(version) == last).await?;
            result.details.insert(version.clone(), detail);
        }
        if let Some((secret, client)) = request.query.keys.as_ref().zip(catalog.source.client()) {
            let keys = self.verifier.keys(client, secret).await?;
            if let Some(digest) = &request.asks.signature {
                result.signature = Some((digest.clone(), self.verifier.verify(client, &keys, digest).await?));
            }
        }
        Ok(result)
    }
}

/// Where no tag is a candidate, names what narrows the choice beside the filters that the message has.
fn with_bounds(finding: Finding, selector: &Selector) -> Finding {
    let affixes = &selector.spec().affixes;
    let bounds = [
        selector.line().map(|line| format!("select.limit keeps to {line}; ")),
        (!affixes.is_empty()).then(|| format!("the chart needs a tag like {}; ", affixes.around("*"))),
    ];
    match finding.reason {
        Reason::NoMatchingTag => Finding::new(
            finding.reason,
            bounds.into_iter().flatten().chain([finding.message]).collect::<String>(),
        ),
        _ => finding,
    }
}

/// Most subscribers have equal results, and keep one copy. `distinct` are the round's results so far.
fn deduplicate(result: ScanResult, distinct: &mut Vec<Arc<ScanResult>>) -> Arc<ScanResult> {
    match distinct.iter().rev().take(SHARED_RESULTS).find(|other| ***other == result) {
        Some(equal) => equal.clone(),
        None => distinct.push_mut(result.into()).clone(),
    }
}

impl Round {
    fn record_failure(&mut self, error: &RegistryError) -> Finding {
        tracing::debug!(%error, "scan failed");
        Span::current().fail(error);
        self.login_refused |= error.reason() == Reason::CredentialsInvalid;
        self.met_outage |= error.is_outage();
        error.finding()
    }
}
