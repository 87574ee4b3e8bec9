//! What the running or last sync means for a version.

use std::cmp::Ordering;

use super::Rollout;
use crate::api::{Finding, Reason};
use crate::argocd::application::{Operation, Phase};

impl Rollout<'_> {
    pub(super) fn is_carried_by(&self, operation: &Operation) -> bool {
        let has_commit = self
            .git
            .filter(|git| git.parent.is_none())
            .is_none_or(|git| git.synced.unwrap_or_else(|| operation.current_revision && self.is_compared()));
        has_commit && self.is_in(&operation.sources)
    }

    pub(super) fn operation(&self, sync: Option<&Operation>) -> Option<Finding> {
        let (app, desired) = (self.app, self.desired);
        let last = app.operation.as_ref()?;
        let (reason, message) = match (last.phase, sync) {
            (Phase::Running, None) if last.retrying => (
                Reason::AwaitingSync,
                format!(
                    "{desired} waits for an earlier sync of Application {}, which has failed and which Argo CD is retrying; terminate that sync",
                    app.name
                ),
            ),
            (Phase::Running, None) => (
                Reason::AwaitingSync,
                format!(
                    "{desired} waits for an earlier sync of Application {} to end; terminate that one if it is stuck",
                    app.name
                ),
            ),
            (Phase::Running, Some(_)) if last.message.contains("sync window") => {
                (Reason::AwaitingSync, format!("the sync of {desired} waits for a sync window to open"))
            }
            (Phase::Running, Some(_)) if last.retrying => (
                Reason::RollingOut,
                format!(
                    "the sync of {desired} failed and Argo CD is retrying it. Argo CD says: {}",
                    last.message
                ),
            ),
            (Phase::Running, Some(_)) => (Reason::RollingOut, format!("Argo CD is syncing {desired}")),
            // With a new revision to try, auto-sync is about to start again.
            (Phase::Failed, Some(_)) if last.current_revision || !app.auto_sync || app.synced => (
                Reason::SyncFailed,
                format!(
                    "the sync of {desired} failed; mend the cause and sync Application {} again, or push a newer version. Argo CD says: {}",
                    app.name, last.message
                ),
            ),
            (Phase::Succeeded, Some(_)) if last.assessed == Ordering::Less => return Some(self.unassessed()),
            _ => return None,
        };
        Some(Finding::new(reason, message))
    }

    pub(super) fn unassessed(&self) -> Finding {
        Finding::new(
            Reason::RollingOut,
            format!("{} is synced; Argo CD has yet to assess its health", self.desired),
        )
    }
}
