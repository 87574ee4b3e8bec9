//! Follows a version from Argo CD's comparison through its sync to the Pods, and says where it stands.

use std::cmp::Ordering;

use super::evidence::{Progress, Rollout, Stop, Wait, stop};
use crate::api::{Finding, Reason, State};
use crate::argocd::annotations::SKIP_RECONCILE;
use crate::argocd::operation::{Operation, Phase};

impl Rollout<'_> {
    pub fn assess(&self) -> Progress {
        let sync = self.own_sync();
        let holders = self.holders(sync);
        let failed_sync = self.failed_sync(sync);
        let failure = failed_sync.as_ref().map(|failed| self.sync_failure(failed));
        // Times are in whole seconds, so an assessment in the sync's last second may precede it.
        let undecided = sync.filter(|sync| {
            self.written_at.is_some() && sync.phase == Phase::Succeeded && sync.assessed == Ordering::Equal
        });
        let stopped = (self.comparison().map(|finding| (finding, Wait::Other)))
            .or_else(|| self.running_sync(sync))
            .or_else(|| failure.clone().filter(|_| !self.will_sync_again(sync)))
            .or_else(|| self.drift(sync, &holders))
            .or(failure)
            .or_else(|| self.no_effect(sync, &holders))
            .or_else(|| self.health())
            .or_else(|| undecided.map(|_| self.unassessed()))
            .unwrap_or_else(|| {
                if self.slot.chart().is_some() { self.chart() } else { self.pods(sync, &holders) }
            });
        let stopped = self.unless_skipped(stopped);
        let refresh = stopped == self.unassessed() && !self.app.refresh_requested;
        let is_retrying = |sync: &&Operation| sync.phase == Phase::Running && sync.retrying;
        let (finding, wait) = stopped;
        Progress {
            retry: sync.filter(is_retrying).map(|sync| sync.message.clone()),
            finding,
            wait,
            sync_started: sync.and_then(|sync| sync.started),
            sync_finished: sync.and_then(|sync| sync.finished),
            refresh_after: undecided.filter(|_| refresh).and_then(|sync| sync.finished),
            failed_sync,
        }
    }

    /// The finding for a version that has landed, as long as nothing speaks against that. Health is the whole
    /// Application's, so another image's rollout does not. `had_pods` says whether Pods showed it then.
    pub fn confirm(&self, had_pods: bool) -> Option<Finding> {
        let holders = self.holders(self.own_sync());
        // A render can show that the Pods with another version were no leftovers.
        let objection = self.batch_alone(&holders).or_else(|| self.unreplaced(&holders));
        let is_refuted =
            !self.uses.is_empty() && objection.is_some_and(|(finding, _)| finding.state != State::Unverified);
        if is_refuted || !self.is_compared() {
            None
        } else if self.is_live() || self.slot.chart().is_some() {
            Some(self.running())
        } else {
            let is_rendered = self.is_in_render().map(|has_it| has_it && self.are_leftovers(&holders));
            is_rendered.unwrap_or(!had_pods).then(|| self.rendered(&holders))
        }
    }

    /// Whether the assessment could come out otherwise if the image's uses were known.
    pub fn depends_on_uses(&self) -> bool {
        let has_drift =
            self.app.resources.iter().any(|resource| resource.is_out_of_sync && !resource.is_obsolete);
        // Not `own_sync`, which passes a partial one over once the uses are known.
        let is_partial = self.app.operation.as_ref().is_some_and(|last| last.is_partial());
        let is_partly_synced =
            (has_drift || is_partial) && self.own_sync().is_some_and(|sync| sync.phase == Phase::Succeeded);
        self.is_compared() && (!self.other_pods().is_empty() || (is_partly_synced && !self.has_landed))
    }

    /// For an Application that is healthy, and in which nothing that matters is out of sync.
    fn chart(&self) -> Stop {
        match self.is_live() {
            true if self.overlooked_file().is_some() => {
                (self.doubt("nothing shows that it is deployed".into()), Wait::Other)
            }
            true => (self.running(), Wait::Other),
            false => {
                let message = format!(
                    "{} waits for a sync of all of Application {}{}",
                    self.desired,
                    self.app.name,
                    self.app.drifted()
                );
                stop(Reason::AwaitingSync, message)
            }
        }
    }

    /// While Argo CD leaves the Application alone its status is stale, and no advice but this one helps.
    fn unless_skipped(&self, stopped: Stop) -> Stop {
        let (finding, _) = &stopped;
        if !self.app.skips_reconcile
            || !(finding.state == State::Pending || finding.reason == Reason::Degraded)
        {
            return stopped;
        }
        let message = format!(
            "{} waits, since Argo CD leaves Application {} alone; remove its annotation {SKIP_RECONCILE}",
            self.desired, self.app.name
        );
        stop(Reason::AwaitingRefresh, message)
    }
}
