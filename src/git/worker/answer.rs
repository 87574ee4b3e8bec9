//! Brings each answer up to date with the mirror.

use super::state::{Activity, RepositoryWorker};
use crate::git::file_state::{self, ReadJob, ReadResult};
use crate::plan::git::{FileAnswer, FileNotes};

impl RepositoryWorker {
    pub async fn answer(&self) {
        let jobs = self.read_jobs();
        if jobs.is_empty() {
            return;
        }
        let read = tokio::task::spawn_blocking(move || file_state::read_all(jobs));
        match read.await.map_err(|error| error.try_into_panic()) {
            Ok(results) => self.publish(results),
            // No request has an answer, so the supervisor has to know.
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down.
            Err(Err(_)) => {}
        }
    }

    /// One for each request that waits for no fetch and no push.
    fn read_jobs(&self) -> Vec<ReadJob> {
        let mut jobs = Vec::new();
        for (policy, own) in self.topic.lock().by_policy() {
            for subscription in own.iter().filter(|subscription| !subscription.progress.needs_fetch) {
                let Some(view) = self.views.get(&subscription.request.query.remote) else { continue };
                if !matches!(view.activity, Activity::Idle | Activity::Overdue) {
                    continue;
                }
                let query = &subscription.request.query;
                let siblings = own.iter().map(|it| &it.request).filter(|other| {
                    query.side.is_some()
                        && (&other.query.base, &other.query.side) == (&query.base, &query.side)
                });
                jobs.push(ReadJob {
                    notes: subscription.progress.cached_notes.clone(),
                    siblings: siblings.cloned().collect(),
                    policy: policy.clone(),
                    request: subscription.request.clone(),
                    listing: view.listed.as_ref().map(|it| (it.listing.clone(), it.mirror.clone())),
                    outage: view.outage.as_ref().map(|outage| outage.finding.clone()),
                    previous: subscription
                        .answer()
                        .and_then(|(answer, _)| answer.sight.as_ref().ok().cloned()),
                    cached: subscription.progress.cached_read.clone(),
                    in_doubt: subscription.progress.in_doubt,
                });
            }
        }
        jobs
    }

    fn publish(&self, results: Vec<ReadResult>) {
        let mut subscribers = self.topic.lock();
        for ReadResult { job, state, cached, found_commit } in results {
            let ReadJob { policy, request, outage, notes, .. } = job;
            let Some(subscription) = subscribers.find(&policy, &request) else { continue };
            let progress = &mut subscription.progress;
            if subscription.request.query != request.query || progress.needs_fetch {
                continue;
            }
            if subscription.request.intent == request.intent && outage.is_none() {
                progress.in_doubt = false;
                progress.outcome =
                    request.intent.clone().zip(found_commit.map(Ok)).or(progress.outcome.take());
            }
            progress.cached_read = cached;
            // No request is read while its remote pushes.
            let is_idle = subscription.request.change.is_none() && !progress.in_doubt;
            let intent = subscription.request.intent.as_ref().filter(|_| is_idle);
            let told = FileNotes {
                readers: notes.readers.clone(),
                head: notes.head().cloned(),
                idle_intent: intent.map(|intent| intent.time),
            };
            progress.cached_notes = notes;
            let outcome = progress.outcome.clone();
            let answer = FileAnswer { query: request.query.clone(), sight: state, outage, outcome };
            self.topic.publish(&policy, subscription, (answer, told));
        }
    }
}
