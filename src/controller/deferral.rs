//! While a fleet updates, the API server is what all wait for. So a status that only tells of progress is stored after the
//! patches of others, or with the next one that has more to say. To lose one is no worse than a kill.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::api::ImageUpdatePolicy;
use crate::argocd::Application;
use crate::plan::{self, Plan};
use crate::telemetry::Backlog;

/// For how long a status or an Event lets updates go first.
pub const LONGEST_DELAY: SignedDuration = SignedDuration::from_mins(5);

/// A patch that the status has yet to record.
pub struct MadePatch {
    /// As the patch has left it.
    pub application: Arc<Application>,
    pub time: Timestamp,
}

impl MadePatch {
    /// Whether the Application has changed since. Its record must then be stored, so that the change can be judged.
    pub fn is_followed_by(&self, present: Option<&Application>) -> bool {
        present
            .is_none_or(|app| app.uid != self.application.uid || app.generation > self.application.generation)
    }

    /// Takes the cache's copy once that is the same, so that a fleet is not in memory twice.
    pub fn share(&mut self, cached: Option<&Arc<Application>>) {
        let is_same = |app: &&Arc<Application>| {
            (&app.uid, app.generation) == (&self.application.uid, self.application.generation)
        };
        if let Some(cached) = cached.filter(is_same) {
            self.application = cached.clone();
        }
    }
}

/// Which backlog the plan's status may wait for. `policy` has the status that was last stored. With git, the workers and
/// other policies go by the status at each step.
pub fn may_wait(policy: &ImageUpdatePolicy, plan: &Plan, records_patch: bool) -> Option<Backlog> {
    let has_effects =
        plan.patch.is_some() || plan.refresh || plan.refresh_parent || !plan.spent_approvals.is_empty();
    let stored = policy.status.as_ref().filter(|_| !has_effects && policy.git_write_back().is_none())?;
    match records_patch {
        true => plan::is_only_recording(stored, &plan.status).then_some(Backlog::ReconcilesOrRenders),
        // The stored status does not say yet that an update is owed. It may be no later than a queue would make it.
        false => plan::is_only_preparing(stored, &plan.status).then_some(Backlog::Reconciles),
    }
}
