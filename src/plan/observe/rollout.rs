//! How far the desired version has come, and when Argo CD is asked to look again.

use jiff::{SignedDuration, Timestamp};

use super::health::{HealthTimer, Spell};
use super::last_write::LastWrite;
use super::pods::PodFilter;
use super::rendered::{self, RenderedVersions};
use super::timers;
use super::uses::KnownUses;
use crate::api::{FailedSync, Finding, Followed, Reason, State, Use};
use crate::argocd::rollout::{Progress, Rollout, Wait};
use crate::image::{Digest, Version};
use crate::plan::cause::Cause;
use crate::plan::clock::{earliest, stored};
use crate::plan::context::Context;
use crate::plan::ledger::{Fallback, Ledger, Timers, WriteRecord};
use crate::plan::locate::{Destination, Drift};
use crate::plan::scan::ScanResult;

/// A change of health that is first seen so long after it happened was not being watched for.
const LATE: SignedDuration = SignedDuration::from_mins(2);

pub struct RolloutState {
    pub cause: Cause,
    pub wait: Wait,
    pub failed_sync: Option<FailedSync>,
    /// Argo CD's words, while it is trying the sync again.
    pub retry: Option<String>,
    pub uses: Vec<Use>,
    /// Whether a render of what Argo CD has compared is needed.
    pub needs_render: bool,
    /// The digest by which its Pods go, if they have no tag.
    pub pod_digest: Option<Digest>,
    pub degraded: Option<Spell>,
    pub soak: Option<Spell>,
    /// Whether no failure, now or later, could be put down to the last write.
    pub is_past_blame: bool,
    /// Whether the Application's health is that of something that no image bears on.
    pub is_trouble_elsewhere: bool,
    /// The last write's from now on. `None` leaves them as they are.
    pub timers: Option<Timers>,
    pub refresh: Option<Refresh>,
    pub wake_at: Option<Timestamp>,
}

impl RolloutState {
    fn untimed(cause: Cause) -> Self {
        Self {
            cause,
            wait: Wait::Other,
            failed_sync: None,
            retry: None,
            uses: Vec::new(),
            needs_render: false,
            pod_digest: None,
            degraded: None,
            soak: None,
            is_past_blame: false,
            is_trouble_elsewhere: false,
            timers: None,
            refresh: None,
            wake_at: None,
        }
    }
}

/// Which Application Argo CD should compare again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    Own,
    Parent,
}

/// All that bears on a version's rollout.
pub struct RolloutInputs<'a> {
    pub pods: &'a PodFilter<'a>,
    pub destination: &'a Destination<'a>,
    pub ledger: &'a Ledger,
    pub found: Option<&'a ScanResult>,
    pub live: &'a [Version],
    pub rendered: &'a RenderedVersions,
    pub last_write: Option<&'a LastWrite>,
}

impl RolloutInputs<'_> {
    /// Whether what the ledger says of a rollout is about this one.
    pub fn is_same_rollout(&self, desired: &Version) -> bool {
        self.ledger.desired.as_ref() == Some(desired) && !self.last_write.is_some_and(|write| write.is_new)
    }

    pub fn follow(&self, desired: &Version) -> RolloutState {
        let (app, own) = (self.destination.app(), self.own_write());
        let is_same = self.is_same_rollout(desired);
        let has_landed = is_same && self.ledger.landed_at.is_some();
        let uses = KnownUses::new(app, desired, self.rendered, own);
        let resolved = self.pod_digest(desired, has_landed);
        let rollout = Rollout {
            app,
            slot: &self.destination.slot,
            desired,
            replaced: own.and_then(|write| write.from.as_ref()).or(self.ledger.before(desired)),
            landed_before: self.ledger.before(desired).filter(|_| !has_landed),
            written_at: own.map(|write| write.time),
            written: own.and_then(|write| write.digest.as_ref()),
            resolved,
            is_this_image: &|pod| self.pods.matches(pod),
            aliases_for: &|version| self.pods.aliases_for(version),
            git: self.destination.commits(),
            // An earlier render keeps a landing standing until the next has ended, but shows no new one.
            rendered: self.rendered.rendered.as_ref().filter(|_| has_landed || self.rendered.is_current()),
            uses: &uses.all,
            synced_in_stages_by: self.destination.writable.synced_in_stages_by(),
            has_landed,
            failed_before: self.ledger.failed_sync.as_ref().filter(|_| is_same),
        };
        let wants_uses = uses.need_render(&rollout);
        let state = match self.still_landed(&rollout).filter(|_| has_landed) {
            Some(finding) => RolloutState::untimed(finding.into()),
            None => self.under_way(&rollout, wants_uses && uses.all.is_empty()),
        };
        RolloutState {
            needs_render: state.needs_render
                || wants_uses
                || state.cause.reason == Reason::Rendered
                || (rollout.is_compared_in_doubt() && state.cause.state != State::Applied),
            pod_digest: resolved.cloned(),
            uses: if uses.all.is_empty() { rollout.synced_uses() } else { uses.all.clone() },
            ..state
        }
    }

    fn own_write(&self) -> Option<&WriteRecord> {
        self.last_write.filter(|write| write.drift == Drift::InPlace).map(|write| &write.record)
    }

    /// What the desired tag stands for, if some Pod has only a digest, as Knative's have.
    fn pod_digest(&self, desired: &Version, has_landed: bool) -> Option<&Digest> {
        let in_pods = |digest: &&Digest| {
            self.live.iter().any(|live| live.tag().is_none() && live.digest() == Some(digest))
        };
        let written = self.own_write().and_then(|write| write.digest.as_ref());
        // A tag that is pushed again does not take back what has landed, or what a rollback brings back.
        let landed = self.ledger.landings.iter().rfind(|landed| landed.version.is(desired));
        let landed =
            landed.and_then(|landed| landed.digest.as_ref()).filter(|_| has_landed || written.is_none());
        let in_registry = self.found.and_then(|found| match found.details.get(desired) {
            _ if desired.tag() == Some(&found.tag) => Some(&found.digest),
            detail => Some(&detail?.as_ref()?.digest),
        });
        [written, landed, in_registry].into_iter().flatten().find(in_pods)
    }

    fn still_landed(&self, rollout: &Rollout<'_>) -> Option<Finding> {
        let is_wiped = self.last_write.is_some_and(|write| write.drift == Drift::Wiped);
        let is_new = |version: &Version| !self.ledger.live.contains(version) && !rollout.is_meant(version);
        let had_pods = self.ledger.live.iter().any(|version| rollout.is_meant(version));
        rollout.confirm(had_pods).filter(|_| !is_wiped && !self.live.iter().any(is_new))
    }

    /// `lacks_uses` says that a render, if one can be had, may change the assessment.
    fn under_way(&self, rollout: &Rollout<'_>, lacks_uses: bool) -> RolloutState {
        let (context, image, app) = (self.pods.context, self.pods.image, rollout.app);
        let (progress, window_changes_at) = behind_sync_windows(context, rollout.desired, rollout.assess());
        let is_unverified = progress.finding.reason == Reason::NotVisibleInPods;
        let is_about_pods = matches!(progress.finding.state, State::Applied | State::Unverified)
            || progress.finding.reason == Reason::NoEffect
            || progress.wait == Wait::Evidence;
        // An outage must not replace what a render has shown of another's version with a guess.
        let has_lost_render = (lacks_uses && progress.wait == Wait::Evidence)
            && (self.own_write().is_none() && self.is_same_rollout(rollout.desired))
            && self.rendered.is_lost();
        let awaits_render = has_lost_render
            || (self.rendered.is_awaited()
                && (is_unverified || (lacks_uses && is_about_pods) || rollout.is_compared_in_doubt()));
        let progress = match awaits_render {
            true => Progress { finding: rendered::rendering().finding, wait: Wait::Other, ..progress },
            false => progress,
        };

        let own = self.own_write();
        let followed = own.and_then(|write| write.timers.followed);
        let was_away =
            own.is_some() && followed.map_or(0, |followed| followed.generation) < app.followed_from;
        let timer = HealthTimer { app, now: context.time(), was_away };
        let is_same = self.is_same_rollout(rollout.desired);
        let degraded_since = self.ledger.degraded_since.filter(|_| is_same);
        let (progress, degraded) =
            timer.degraded(progress, degraded_since, rollout.written_at, image.degraded_for);
        // Argo CD before 2.14 does not date its health, and that may have changed and come back between two plans.
        let has_health_changed =
            app.health_since.is_none() && followed.is_some_and(|it| it.generation < app.health_log.seen_from);
        let (progress, soak) = match self.is_to_soak() {
            true => {
                let since = self.ledger.healthy_since.filter(|_| is_same && !has_health_changed);
                timer.soak(
                    progress,
                    rollout.desired,
                    since,
                    rollout.is_as_good_as_healthy(),
                    image.healthy_for,
                )
            }
            false => (progress, None),
        };

        let ends = [degraded, soak].map(|spell| spell.map(|spell| spell.until).filter(|at| *at > timer.now));
        let untimed = RolloutState {
            wait: progress.wait,
            failed_sync: progress.failed_sync.clone(),
            retry: progress.retry.clone(),
            needs_render: is_unverified || awaits_render,
            degraded,
            soak,
            is_trouble_elsewhere: rollout.is_trouble_elsewhere(),
            wake_at: earliest(ends.into_iter().chain([window_changes_at])),
            ..RolloutState::untimed(if awaits_render {
                rendered::rendering()
            } else {
                progress.finding.clone().into()
            })
        };
        let Some(write) = own else { return untimed };
        let is_late = degraded.is_some()
            && degraded_since.is_none()
            && app.health_since.is_some_and(|since| timer.now.duration_since(since) > LATE);
        let deployments = followed.map_or(1, |followed| app.deployments - followed.deployments);
        let was_missed = (was_away || is_late) && rollout.may_have_landed_unseen(deployments);
        let mut state = self.timed(
            RolloutState { is_past_blame: was_missed, ..untimed },
            rollout,
            write,
            &progress,
            was_away,
        );
        let followed = state.timers.as_mut().and_then(|timers| timers.followed.as_mut());
        if let Some(followed) = followed.filter(|_| has_health_changed && soak.is_some()) {
            followed.generation = app.generation;
        }
        state
    }

    /// Only landfall's own write soaks, and only once. A rollback brings back what has run well before.
    fn is_to_soak(&self) -> bool {
        let is_new = self.last_write.is_some_and(|write| write.is_new);
        self.own_write().is_some_and(|write| write.fallback != Fallback::IsRollback)
            && (is_new || self.ledger.last_write_landed_at().is_none())
    }

    /// Only landfall's own write has a deadline, and is worth a request to Argo CD.
    fn timed(
        &self,
        untimed: RolloutState,
        rollout: &Rollout<'_>,
        write: &WriteRecord,
        progress: &Progress,
        was_away: bool,
    ) -> RolloutState {
        let (context, timeout) = (self.pods.context, self.pods.image.rollout_timeout);
        let now = context.facts.now;
        let mut timers = write.timers.clone();
        let mut refresh = None;

        let reassess_at = timers.reassess_at(progress).filter(|_| context.may_write());
        if reassess_at.is_some_and(|at| at <= now) {
            timers.refreshed_after = progress.refresh_after.map(stored);
            refresh = Some(Refresh::Own);
        }
        let behind = self.lacks_commit(progress).filter(|_| context.may_write());
        if behind.and(timers.fetch_at()).is_some_and(|at| at <= now) {
            timers.note_fetch(now);
            refresh = behind;
        }
        // A write from an earlier release keeps its clock, since nothing tells whether that had run out.
        if was_away && timers.followed.is_some() {
            timers.skip_to(rollout.unpaused_since().unwrap_or(now).min(now), progress);
        }
        let deadline = timers.count(write.time, progress, timeout, now);
        let overdue = deadline.filter(|deadline| *deadline <= now);
        if let Some(deadline) = overdue.filter(|_| timers.followed.is_some()) {
            timers.expire(deadline);
        }
        // A restart stores nothing for a write that waits for its sync or has stalled, unless it could be rolled back.
        let is_timed =
            progress.finding.state == State::Pending && timers.rollout.is_some() && overdue.is_none();
        if was_away && (is_timed || matches!(write.fallback, Fallback::To(_))) {
            let deployments =
                timers.followed.map_or(rollout.app.deployments - 1, |followed| followed.deployments);
            timers.followed = Some(Followed { generation: rollout.app.generation, deployments });
        }

        // A canary may yet start, and fail. But not after a whole `rolloutTimeout` of good health.
        let healthy_since = [rollout.app.health_since, progress.sync_finished]
            .into_iter()
            .flatten()
            .fold(write.time, Timestamp::max);
        let blame_ends = healthy_since.checked_add(timeout).ok().filter(|_| progress.wait == Wait::Evidence);
        let times = [reassess_at, behind.and(timers.fetch_at()), deadline, blame_ends]
            .map(|at| at.filter(|at| *at > now));
        RolloutState {
            cause: match overdue {
                Some(_) => timers::timed_out(&untimed.cause, timeout, &rollout.where_to_look()),
                None => untimed.cause,
            },
            is_past_blame: untimed.is_past_blame
                || progress.wait == Wait::Replacement
                || blame_ends.is_some_and(|end| end <= now),
            timers: Some(timers),
            refresh,
            wake_at: earliest(times.into_iter().chain([untimed.wake_at])),
            ..untimed
        }
    }

    /// The Application that has yet to fetch the write's commit, unless it has been asked to already.
    fn lacks_commit(&self, progress: &Progress) -> Option<Refresh> {
        // A failed comparison may be from before the commit that mends it.
        let is_unseen = matches!(progress.finding.reason, Reason::AwaitingRefresh | Reason::ComparisonFailed);
        let commits =
            self.destination.commits().filter(|commits| is_unseen && commits.compared != Some(true))?;
        let (reader, refresh) = match commits.parent {
            Some(parent) => (parent, Refresh::Parent),
            None => (self.destination.app(), Refresh::Own),
        };
        (!reader.refresh_requested).then_some(refresh)
    }
}

/// Names the AppProject's sync windows, if they are what a sync waits for. With when they open or close.
fn behind_sync_windows(
    context: Context<'_>,
    desired: &Version,
    progress: Progress,
) -> (Progress, Option<Timestamp>) {
    let windows = (progress.finding.reason == Reason::AwaitingSync).then(|| context.windows.for_syncs());
    let Some((project, gate)) = windows.flatten() else { return (progress, None) };
    if gate.is_open() {
        return (progress, gate.changes_at());
    }
    let message = format!(
        "{desired} waits for a sync: the sync windows of AppProject {} are closed {}",
        project.name,
        gate.until()
    );
    (
        Progress { finding: Finding::new(Reason::AwaitingSync, message), wait: Wait::Other, ..progress },
        gate.changes_at(),
    )
}
