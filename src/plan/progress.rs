//! How far the desired version has come, and when Argo CD is asked to look again.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::clock;
use super::decision::Decision;
use super::memory::{Fate, Memory};
use super::observation::Observation;
use super::place::Place;
use super::proof::evidence;
use super::provisional::as_stored;
use crate::api::{Finding, ImageStatus, Reason};
use crate::argocd::rollout::Rollout;
use crate::image::Version;

impl Decision<'_> {
    pub(super) fn landed_before(&self, previous: &ImageStatus) -> Option<Time> {
        previous.landed_at.clone().filter(|_| previous.desired == self.status.desired && !self.wrote)
    }

    pub(super) fn progress(
        &mut self,
        seen: &Observation<'_>,
        place: &Place<'_>,
        desired: &Version,
        previous: &ImageStatus,
        memory: Option<&mut Memory>,
    ) -> Finding {
        let Observation { context, image, .. } = *seen;
        let wiped = memory.as_ref().is_some_and(|memory| memory.fate == Fate::Wiped);
        let own = memory.filter(|memory| memory.fate == Fate::InPlace);
        let (written, write) = own.map(|Memory { digest, write, .. }| (digest.as_ref(), write)).unzip();
        let (app, slot) = (place.writable.application(), &place.slot);
        // Where git gives no version, no commit is waited for.
        let git = place.git.as_ref().filter(|_| seen.reading.version.is_some()).map(|git| git.evidence());
        // An earlier render keeps a landing standing until the next has ended, but shows no new one.
        let has_landed = self.landed_before(previous).is_some();
        let rendered = seen.evidence.rendered.as_ref().filter(|_| has_landed || seen.evidence.is_current);
        let rollout = Rollout {
            app,
            slot,
            desired,
            is_own: write.is_some(),
            written: written.flatten(),
            is_this_image: &|pod| seen.is_this_image(pod),
            git,
            rendered,
        };

        // Health is the whole Application's: another image's rollout does not take this one's landing back.
        let undisturbed = !wiped && self.status.live.iter().all(|version| previous.live.contains(version));
        if has_landed && undisturbed && rollout.is_compared() && rollout.is_live() {
            return rollout.running();
        }
        if has_landed && undisturbed && rollout.is_compared() && rollout.is_rendered() {
            return rollout.rendered();
        }
        let mut progress = rollout.assess();
        if progress.finding.reason == Reason::NotVisibleInPods && seen.evidence.is_pending {
            let stands =
                previous.reason == Reason::NotVisibleInPods && previous.desired == self.status.desired;
            progress.finding = if stands { as_stored(previous) } else { evidence::looking() };
        }
        let now = context.facts.now;
        if progress.finding.reason == Reason::AwaitingSync
            && let Some((project, gate)) = context.windows.for_syncs()
        {
            self.wake.by(gate.changes_at());
            if !gate.is_open() {
                let message = format!(
                    "{desired} waits for a sync: the sync windows of AppProject {} are closed {}",
                    project.name,
                    gate.until()
                );
                (progress.finding, progress.counts) = (Finding::new(Reason::AwaitingSync, message), false);
            }
        }
        let Some(write) = write else { return progress.finding };

        let spec = &context.facts.policy.spec;
        let may_ask = !spec.dry_run && !spec.suspend;
        let refresh_at = clock::refresh_at(write, &progress).filter(|_| may_ask);
        if refresh_at.is_some_and(|at| at <= now) {
            self.refresh = true;
            write.refreshed_after = progress.refresh_after.map(clock::stored);
        }
        // A failed comparison may be from before the commit that mends it.
        let is_unseen = matches!(progress.finding.reason, Reason::AwaitingRefresh | Reason::ComparisonFailed);
        let reader = git
            .filter(|git| may_ask && is_unseen && git.compared != Some(true))
            .map(|git| git.parent.unwrap_or(app));
        let reader = reader.filter(|reader| !reader.refresh_requested);
        if reader.and(clock::fetch_at(write)).is_some_and(|at| at <= now) {
            clock::note_fetch(write, now);
            *(if git.is_some_and(|git| git.parent.is_some()) {
                &mut self.refresh_parent
            } else {
                &mut self.refresh
            }) = true;
        }
        let deadline = clock::deadline(write, &progress, image.rollout_timeout, now);
        let times = [refresh_at, reader.and(clock::fetch_at(write)), deadline];
        self.wake.by(times.into_iter().flatten().filter(|at| *at > now).min());
        match deadline {
            Some(deadline) if deadline <= now => clock::timed_out(&progress.finding, image.rollout_timeout),
            _ => progress.finding,
        }
    }
}
