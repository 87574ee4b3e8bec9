//! One task for each policy that has render queries. It answers them, and answers again when the files behind
//! an answer change.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use super::lobby::Lobby;
use super::pool::RenderPool;
use super::rendered_versions::rendered_versions;
use super::session::{RenderSession, SourceFingerprints};
use super::warm_up::WarmUp;
use super::{chart_proof, discovery, proof};
use crate::api::{PolicyRef, Reason, Rendered};
use crate::plan::proof::{
    ProofError, RenderAnswer, RenderPurpose, RenderQuery, RenderRequests, RenderResult,
};
use crate::runtime::{
    Rank, Subscribers, Subscription, Subscriptions, Supervisor, Task, Topic, TopicKind, Turns,
};
use crate::telemetry::metrics::Queue;
use crate::telemetry::{Trace, Traced};

/// How often the fetched sources that no render has used for a while are removed.
const SWEEP_INTERVAL: Duration = Duration::from_secs(300);
/// How long a session keeps the next from starting.
const SHARE: Duration = Duration::from_secs(1);
/// Caps a policy's interval, so that adding it to a time cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

pub struct Prover {
    subscriptions: Subscriptions<Renders>,
    pub warm_up: Arc<WarmUp>,
    lobby: Arc<Lobby>,
    _tasks: [Task; 3],
}

impl Prover {
    pub fn new(
        pool: Arc<RenderPool>,
        warm_up_after: Option<Duration>,
        wake: UnboundedSender<PolicyRef>,
        supervisor: Supervisor,
    ) -> Self {
        let swept = pool.clone();
        let sweeper = supervisor.spawn("render cache sweep", move || sweep(swept.clone()));
        let warm_up = Arc::new(WarmUp::default());
        let warmer = supervisor.spawn("render warm-up", {
            let (warm_up, pool) = (warm_up.clone(), pool.clone());
            move || warm_up.clone().run(pool.clone(), warm_up_after)
        });
        let lobby = Arc::new(Lobby::default());
        let caller = supervisor.spawn("render queue", {
            let (lobby, wake) = (lobby.clone(), wake.clone());
            move || lobby.clone().run(wake.clone())
        });
        let sessions = Turns::new(pool.limits.renders.get().saturating_mul(2));
        let worker =
            move |topic| RenderWorker { pool: pool.clone(), sessions: sessions.clone(), topic }.run();
        let subscriptions = Subscriptions::new(wake, supervisor, |_| (), worker);
        Self { subscriptions, warm_up, lobby, _tasks: [sweeper, warmer, caller] }
    }

    /// Replaces all that the policy wanted before. A render that nobody wants any more is stopped.
    pub fn want(&self, policy: &PolicyRef, mut requests: RenderRequests, causes: &[Trace], rank: Rank) {
        let queries = std::mem::take(&mut requests.questions);
        let mut asked_at = None;
        if queries.is_empty() {
            self.lobby.leave(policy);
        } else if self.subscriptions.topic(policy).is_none() {
            asked_at = self.lobby.enter(policy, hash(&queries), rank, Queue::Render.depth());
            if asked_at.is_none() {
                return;
            }
        }
        let options = Arc::new(requests);
        let requests = queries.into_iter().map(|query| RenderRequest { query, options: options.clone() });
        self.subscriptions.subscribe_with(policy, requests, |progress| {
            (progress.causes, progress.rank) = (causes.into(), rank);
            progress.asked_at.get_or_insert(asked_at.unwrap_or_else(Instant::now));
        });
    }

    pub fn answers(&self, policy: &PolicyRef) -> Vec<(RenderQuery, RenderAnswer)> {
        self.subscriptions.read(policy, |(), subscription| {
            let answer = subscription.answer()?.clone();
            Some((subscription.request.query.clone(), answer))
        })
    }
}

/// Of what makes a query need sources that are newer than an earlier one's.
fn hash(queries: &[RenderQuery]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for RenderQuery { scene, topic, .. } in queries {
        (&scene.blueprint, &scene.retry).hash(&mut hasher);
        if let RenderPurpose::Trial(trial) = topic {
            trial.version.hash(&mut hasher);
        }
    }
    hasher.finish()
}

async fn sweep(pool: Arc<RenderPool>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        pool.fetcher.remove_idle();
    }
}

/// One topic for each policy, with a subscription for each query.
struct Renders;

impl TopicKind for Renders {
    const TASK: &'static str = "render";
    type Key = PolicyRef;
    type Request = RenderRequest;
    type Answer = RenderAnswer;
    type Progress = RenderProgress;
    type State = ();

    fn key(policy: &PolicyRef, _: &RenderRequest) -> PolicyRef {
        policy.clone()
    }

    fn replaces(new: &RenderRequest, old: &RenderRequest) -> bool {
        new.query == old.query
    }
}

#[derive(PartialEq)]
struct RenderRequest {
    query: RenderQuery,
    /// What holds for all of the policy's queries. Its own list of queries is empty.
    options: Arc<RenderRequests>,
}

#[derive(Default)]
struct RenderProgress {
    asked_at: Option<Instant>,
    last_check: Option<Check>,
    causes: Vec<Trace>,
    rank: Rank,
}

/// When an answer was last made or confirmed, and from which files.
#[derive(Clone)]
struct Check {
    time: Instant,
    sources: SourceFingerprints,
}

/// The queries that are answered from one set of renders: one query, or the writes that are made together.
struct Batch {
    first: Arc<RenderRequest>,
    /// With the first.
    requests: Vec<Arc<RenderRequest>>,
    causes: Vec<Trace>,
    rank: Rank,
    /// When the latest query was put. `None` if they have all been answered before.
    asked_at: Option<Instant>,
    /// The answers and the first one's check, if all have been answered before.
    previous: Option<(Vec<RenderAnswer>, Check)>,
}

enum NextStep {
    Answer(Batch),
    SleepUntil(Instant),
}

struct RenderWorker {
    pool: Arc<RenderPool>,
    /// A session takes far more memory than a query, so only a few start ahead of the renders.
    sessions: Turns,
    topic: Arc<Topic<Renders>>,
}

impl RenderWorker {
    /// It takes nothing off the topic, so a restart finds all that is still due.
    async fn run(self) {
        loop {
            let step = next_step(&self.topic.lock());
            match step {
                NextStep::SleepUntil(due) => tokio::select! {
                    () = sleep_until(due) => {}
                    () = self.topic.changed() => {}
                },
                NextStep::Answer(batch) => self.answer_in_turn(&batch).await,
            }
        }
    }

    async fn answer_in_turn(&self, due: &Batch) {
        let (due_at, waiting) = (Instant::now(), Queue::Render.enter());
        let Some(turn) = self.while_wanted(due, self.sessions.take(due.rank)).await else { return };
        drop(waiting);
        // A write that has come meanwhile is proved with the others, and not after one more wait.
        let NextStep::Answer(batch) = next_step(&self.topic.lock()) else { return };
        let asked_at = batch.asked_at.unwrap_or(due_at);
        self.while_wanted(&batch, Box::pin(turn.for_at_most(SHARE, self.answer(&batch, asked_at)))).await;
    }

    async fn while_wanted<T>(&self, batch: &Batch, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            outcome = work => Some(outcome),
            () = self.topic.until(|subscribers| !batch.is_wanted(subscribers)) => None,
        }
    }

    /// Sources that were fetched since it `started` to wait will do, so that those which wait together share a fetch.
    async fn answer(&self, batch: &Batch, started: Instant) {
        let RenderRequest { query, options } = &*batch.first;
        // A recheck can do with sources that another policy has fetched since the last check.
        let not_before = batch.previous.as_ref().map_or(started, |(_, check)| {
            check.time.max(started.checked_sub(options.interval / 2).unwrap_or(started))
        });
        let mut session = RenderSession::new(&self.pool, &query.scene, not_before).await.ranked(batch.rank);
        let answers = match &batch.previous {
            Some((answers, check))
                if answers.iter().all(is_lasting) && session.sources_match(&check.sources).await =>
            {
                answers.clone()
            }
            _ => {
                let PolicyRef { namespace, name: policy, .. } = &self.topic.key;
                let span = match query.topic {
                    RenderPurpose::Trial(_) => tracing::info_span!("proof", namespace, policy),
                    RenderPurpose::Search(_) => tracing::info_span!("discovery", namespace, policy),
                    RenderPurpose::Look { .. } => tracing::info_span!("look", namespace, policy),
                };
                let span = span.caused_by(&batch.causes);
                let answers = batch.render(&mut session).instrument(span.clone()).await;
                answers.iter().filter_map(|answer| answer.as_ref().err()).for_each(|error| span.fail(error));
                answers
            }
        };

        let check = Check { time: Instant::now(), sources: session.fingerprints.clone() };
        let policy = &self.topic.key;
        let mut subscribers = self.topic.lock();
        for (request, answer) in batch.requests.iter().zip(answers) {
            // Two aliases can have the same query.
            for subscription in
                subscribers.of(policy).iter_mut().filter(|it| it.request.query == request.query)
            {
                subscription.progress.last_check = Some(check.clone());
                self.topic.publish(policy, subscription, answer.clone());
            }
        }
    }
}

fn next_step(subscribers: &Subscribers<Renders>) -> NextStep {
    let next = subscribers.all().filter_map(|it| Some((due(it)?, it))).min_by_key(|(due, _)| *due);
    match next {
        Some((due, first)) if due <= Instant::now() => NextStep::Answer(Batch::of(first, subscribers)),
        Some((due, _)) => NextStep::SleepUntil(due),
        None => NextStep::SleepUntil(Instant::now() + LONGEST_WAIT),
    }
}

/// When a query is to be answered or rechecked. `None` if its answer cannot change.
fn due(subscription: &Subscription<Renders>) -> Option<Instant> {
    let RenderRequest { query, options } = &*subscription.request;
    match (&subscription.progress.last_check, &query.topic) {
        (None, RenderPurpose::Trial(_)) => {
            let gathering = options
                .gathering_until
                .and_then(|until| Duration::try_from(until.duration_since(Timestamp::now())).ok());
            Some(Instant::now() + gathering.unwrap_or_default())
        }
        (None, _) => Some(Instant::now()),
        (Some(_), RenderPurpose::Look { .. }) if matches!(subscription.answer(), Some(Ok(_))) => None,
        (Some(check), _) => Some(check.time + options.interval.min(LONGEST_WAIT)),
    }
}

/// Whether an answer holds for as long as the files that it was made from stay the same.
fn is_lasting(answer: &RenderAnswer) -> bool {
    match answer {
        Err(ProofError::Refused(finding)) => finding.reason != Reason::LimitExceeded,
        answer => answer.is_ok(),
    }
}

impl Batch {
    fn of(first: &Subscription<Renders>, subscribers: &Subscribers<Renders>) -> Self {
        let query = &first.request.query;
        // A chart's version is proved alone.
        let is_trial = |query: &RenderQuery| matches!(&query.topic, RenderPurpose::Trial(trial) if trial.slot.chart().is_none());
        let belongs = |other: &RenderQuery| {
            other == query || (is_trial(query) && is_trial(other) && other.scene == query.scene)
        };
        let members: Vec<_> = subscribers.all().filter(|it| belongs(&it.request.query)).collect();
        let answers: Option<Vec<RenderAnswer>> = members.iter().map(|it| it.answer().cloned()).collect();
        Self {
            first: first.request.clone(),
            requests: members.iter().map(|it| it.request.clone()).collect(),
            causes: first.progress.causes.clone(),
            // Nobody waits for a recheck.
            rank: if answers.is_some() { Rank::LAST } else { first.progress.rank },
            asked_at: members
                .iter()
                .filter_map(|it| it.progress.asked_at)
                .max()
                .filter(|_| answers.is_none()),
            previous: answers.zip(first.progress.last_check.clone()),
        }
    }

    fn is_wanted(&self, subscribers: &Subscribers<Renders>) -> bool {
        subscribers.all().any(|it| self.requests.iter().any(|request| request.query == it.request.query))
    }

    /// Returns an answer for each request.
    async fn render(&self, session: &mut RenderSession<'_>) -> Vec<RenderAnswer> {
        let RenderRequest { query, options } = &*self.first;
        let answer = match &query.topic {
            RenderPurpose::Search(search) => {
                let target = discovery::search(session, &query.subject, search).await;
                target.map(|target| RenderResult::Target(target.into()))
            }
            RenderPurpose::Look { source } => {
                rendered_versions(session, &query.subject, *source, &options.known)
                    .await
                    .map(RenderResult::Shown)
            }
            RenderPurpose::Trial(trial) if let Some(chart) = trial.slot.chart() => {
                let proof = Box::pin(chart_proof::prove(session, trial, chart)).await;
                proof.map(|proof| {
                    RenderResult::Shown(Rendered { chart: Some(proof.into()), ..Rendered::default() })
                })
            }
            RenderPurpose::Trial(_) => {
                let mut writes = Vec::new();
                for request in &self.requests {
                    if let RenderPurpose::Trial(trial) = &request.query.topic {
                        writes.push((&request.query.subject, &**trial));
                    }
                }
                return proof::prove(session, &writes).await;
            }
        };
        vec![answer; self.requests.len()]
    }
}
