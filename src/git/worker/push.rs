//! Collects the changes that are due, has them delivered, and records what became of each.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tracing::Span;

use super::state::{Activity, Errand, Listed, Pushed, RepositoryWorker};
use crate::api::PolicyRef;
use crate::git::delivery;
use crate::git::error::GitError;
use crate::git::job::{PushJob, PushOutcome};
use crate::git::mirror::blocking;
use crate::git::needs::Needs;
use crate::git::signing::Signer;
use crate::git::subscription::Repositories;
use crate::plan::git::Remote;
use crate::plan::scan::SecretRef;
use crate::runtime::{Rank, Subscribers, Subscription};
use crate::telemetry::Traced;

/// How long one login's push keeps the next from starting.
const SHARE: Duration = Duration::from_secs(3);

impl RepositoryWorker {
    /// For the remotes that have just made this listing.
    pub async fn start_push(&mut self, remotes: Vec<Remote>, listed: Listed) {
        let mut jobs = self.due_jobs(&remotes);
        let Some(connection) =
            jobs.first().map(|job| self.connection(&job.request.query.remote.url, &listed.login))
        else {
            return;
        };
        self.add_signers(&mut jobs).await;
        for remote in &remotes {
            self.views.entry(remote.clone()).or_default().activity = Activity::Pushing;
        }
        let (spans, tried, topic) = (self.spans(&jobs), jobs.clone(), self.topic.clone());
        let mut requests: Vec<_> = topic.lock().all().map(|it| it.request.clone()).collect();
        requests.retain(|request| remotes.contains(&request.query.remote));
        let is_wanted = move |job: &PushJob| {
            let mut subscribers = topic.lock();
            let request = subscription_of(&mut subscribers, job).map(|it| &it.request);
            request.is_some_and(|now| {
                now.change.as_ref() == Some(&job.change) && now.query.side == job.request.query.side
            })
        };
        let deliver = move || {
            let (needs, listing) =
                (Needs { requests, in_doubt: Vec::new() }, Arc::unwrap_or_clone(listed.listing));
            let (listing, outcomes) =
                delivery::deliver(&listed.mirror, &connection, &needs, listing, jobs, &is_wanted);
            Ok((listing.map(|listing| Listed { listing: listing.into(), ..listed }), outcomes))
        };
        let turns = self.push_turn.clone();
        self.errands.spawn(async move {
            let delivered = turns.take(Rank::default()).await.for_at_most(SHARE, blocking(deliver)).await;
            let (listed, outcomes) = delivered.unwrap_or_else(|error| {
                (
                    Err(error.clone()),
                    tried.into_iter().map(|job| (job, PushOutcome::InDoubt(error.finding()))).collect(),
                )
            });
            Errand::Push(Pushed { remotes, listed: listed.ok(), outcomes, spans })
        });
    }

    async fn add_signers(&self, jobs: &mut [PushJob]) {
        let mut signers: HashMap<SecretRef, Result<Arc<Signer>, GitError>> = HashMap::new();
        for job in jobs {
            let Some(secret) = &job.change.style.signing else { continue };
            if !signers.contains_key(secret) {
                let fields = self.context.credentials.secret(secret).await;
                let signer = fields.and_then(|fields| Signer::new(&secret.name, &fields));
                signers.insert(secret.clone(), signer.map(Arc::new));
            }
            job.signer = signers.get(secret).cloned();
        }
    }

    fn due_jobs(&self, remotes: &[Remote]) -> Vec<PushJob> {
        let mut subscribers = self.topic.lock();
        let now = Instant::now();
        let is_due = |it: &Subscription<Repositories>| it.progress.retry.is_none_or(|retry| retry.at <= now);
        let mut jobs = Vec::new();
        for (policy, own) in subscribers.by_policy() {
            // A group of aliases is tried whole, whenever any of it is due.
            let due = own.iter().filter(|it| it.is_unpushed() && is_due(it));
            let in_due_groups: Vec<String> = due
                .filter_map(|it| it.request.change.as_ref())
                .flat_map(|change| change.together.clone())
                .collect();
            for subscription in
                own.iter_mut().filter(|it| it.is_unpushed() && remotes.contains(&it.request.query.remote))
            {
                if !is_due(subscription) && !in_due_groups.contains(&subscription.request.alias) {
                    continue;
                }
                let Subscription { request, progress, .. } = subscription;
                if progress.needs_fetch {
                    // It is queued again, for after that fetch.
                    progress.retry = None;
                } else {
                    jobs.extend(PushJob::new(policy.clone(), request.clone(), progress.retry.is_some()));
                }
            }
        }
        // What is still to be pushed, or comes during this push, is gathered anew.
        subscribers.state.queued = None;
        jobs
    }

    /// One push is part of the trace of each policy that it serves.
    fn spans(&self, jobs: &[PushJob]) -> HashMap<Arc<PolicyRef>, Span> {
        let mut subscribers = self.topic.lock();
        let mut spans = HashMap::new();
        for PushJob { policy, request, change, .. } in jobs {
            let causes = subscribers.find(policy, request).into_iter().flat_map(|it| &it.progress.causes);
            spans.entry(policy.clone()).or_insert_with(|| {
                tracing::info_span!(
                    "write",
                    namespace = policy.namespace,
                    policy = policy.name,
                    application = change.names.application,
                    method = "Git",
                    commit = tracing::field::Empty
                )
                .caused_by(causes)
            });
        }
        spans
    }

    pub fn finish_push(&mut self, Pushed { remotes, listed, outcomes, spans }: Pushed) {
        let mut subscribers = self.topic.lock();
        match &listed {
            Some(listed) => subscribers.state.add_known_commits(listed.listing.tips()),
            None => {
                let own = subscribers.all_mut().filter(|it| remotes.contains(&it.request.query.remote));
                own.for_each(|subscription| subscription.progress.needs_fetch = true);
            }
        }
        for remote in remotes {
            let view = self.views.entry(remote).or_default();
            view.activity = Activity::Idle;
            view.listed = listed.clone().or(view.listed.take());
        }
        for (job, outcome) in outcomes {
            match (spans.get(&job.policy), &outcome) {
                (Some(span), PushOutcome::Made(commit)) => drop(span.record("commit", commit)),
                (Some(span), PushOutcome::Failed(finding) | PushOutcome::InDoubt(finding)) => {
                    span.fail(&finding.message)
                }
                _ => {}
            }
            if let Some(subscription) = subscription_of(&mut subscribers, &job) {
                record_outcome(subscription, job, outcome);
            }
        }
    }
}

/// `None` if the policy no longer has the job's intent.
fn subscription_of<'a>(
    subscribers: &'a mut Subscribers<Repositories>,
    job: &PushJob,
) -> Option<&'a mut Subscription<Repositories>> {
    subscribers.find(&job.policy, &job.request).filter(|it| it.request.intent == job.request.intent)
}

fn record_outcome(subscription: &mut Subscription<Repositories>, job: PushJob, outcome: PushOutcome) {
    // Also after `Outdated` and `Shared`: the plan should change or withdraw those, but they must not be
    // stranded if it does neither.
    if !matches!(outcome, PushOutcome::Made(_)) {
        subscription.back_off();
    }
    let progress = &mut subscription.progress;
    match outcome {
        PushOutcome::Made(commit) => progress.outcome = Some((job.intent, Ok(commit))),
        PushOutcome::Failed(finding) => progress.outcome = Some((job.intent, Err(finding))),
        PushOutcome::InDoubt(finding) => {
            progress.outcome = Some((job.intent, Err(finding)));
            progress.in_doubt = true;
            progress.needs_fetch = true;
        }
        PushOutcome::Outdated | PushOutcome::Shared => {}
    }
}
