//! Turns the guards' verdict on an image into its status, its warnings and its write.

use super::decision::{Decision, DueWrite};
use super::git::place::GitPlace;
use super::git::proposal::{self, Proposal};
use super::guards::{self, Choice, Motive, Step, Verdict, rollback};
use super::sight::scanning;
use super::situation::Situation;
use super::{Context, PatchOutcome};
use crate::api::{Finding, ImageStatus, Preflight, Reason, State, Truth, WarningReason, Write};
use crate::image::Version;

impl<'a> Decision<'a> {
    pub(super) fn follow(&mut self, mut at: Situation<'a>, verdict: Verdict, previous: &ImageStatus) {
        let Verdict { step, choice, holds, asks, questions, seen, wake, .. } = verdict;
        let (context, image, place) = (at.context, at.image, at.place);
        self.questions.extend(questions);
        self.wake.by(wake.at());
        self.status.seen = seen.unwrap_or_else(|| at.remembered.clone());
        self.status.rejected.clone_from(&at.rejected);
        self.want = self.want.take().map(|_| image.want(at.current.as_ref(), asks));

        let mut aim = choice.as_ref().map(|choice| choice.version.clone());
        let owed = match step.unwrap_or(Step::Nothing) {
            Step::Unanswered(reading) => {
                // Where guards choose, the latest version need not be the one that was proposed.
                let proposed = at.proposal.as_ref().filter(|_| image.is_guarded);
                aim = proposed.map(|proposal| proposal.version.clone()).or(self.latest());
                self.await_registry(&at, reading, aim.as_ref(), previous)
            }
            step => self.take_step(&mut at, step, choice.as_ref()),
        };
        let needs_render = at.is_rendered_only
            || at.progress.as_ref().is_some_and(|finding| {
                matches!(finding.reason, Reason::Rendered | Reason::NotVisibleInPods | Reason::Proving)
            })
            || (self.status.live.is_empty() && previous.rendered.is_some());
        let (question, rendered) = std::mem::take(&mut at.seen.evidence).finish(needs_render);
        self.questions.extend(question);
        self.status.rendered = rendered;
        self.status.proposed_write = at.proposal.as_ref().map(|proposal| proposal.write.clone());
        let is_current = |proposal: &Proposal| {
            self.write.is_some() || aim.as_ref().is_some_and(|aim| aim.is(&proposal.version))
        };
        self.proposal = at.proposal.take().filter(is_current);
        if let Some(git) = &place.git {
            self.report_git(context, git);
        }
        self.status.last_write = at.memory.as_ref().map(|memory| memory.write.clone());
        self.status.applied = match at.progress.as_ref().map(|finding| finding.state) {
            _ if owed || holds.iter().any(|hold| hold.state != State::Held) => Truth::False,
            Some(State::Applied) if self.status.latest.is_some() => Truth::True,
            Some(State::Applied | State::Unverified) | None => Truth::Unknown,
            Some(_) => Truth::False,
        };

        // How someone else's version fares, or one about to be replaced, must not hide what landfall is doing.
        let is_own = at.own().is_some() && self.found_at.is_none() && self.live_proposal().is_none();
        let progress = at.progress.clone().filter(|_| is_own || self.findings.is_empty());
        self.findings.extend(progress.map(|progress| rollback::explain(&at, progress)));
        self.findings.extend(holds);
        if self.findings.is_empty() {
            self.findings.push(scanning(image));
        }
        self.warn(&at);
    }

    /// Says what can be said of `aim` without the registry. Returns whether an update is owed.
    fn await_registry(
        &mut self,
        at: &Situation<'_>,
        reading: Option<Finding>,
        aim: Option<&Version>,
        previous: &ImageStatus,
    ) -> bool {
        let is_reading = reading.is_some();
        self.await_details(at.context, at.image, reading, previous);
        // What guards have made of the latest version, only the stored status can tell.
        let stands = at.image.is_guarded && self.is_provisional;
        let behind = aim.filter(|aim| !at.has(aim));
        if let Some(aim) = behind {
            let settled =
                at.place.git.as_ref().zip(at.proposal.as_ref().filter(|proposal| proposal.settles(aim)));
            let lost = at.memory.as_ref().filter(|memory| aim.is(&memory.version));
            self.findings.extend(match settled {
                Some((git, proposal)) => Some(rollback::explain(at, proposal.finding(git))),
                None if stands => None,
                None => {
                    lost.and_then(|lost| guards::undone(at, lost, aim)).or(rollback::rolled_back(at, aim))
                }
            });
        }
        // A push may be under way, and only the intent can tell afterwards whose commit it was.
        self.status.pending_write.take_if(|_| at.place.git.is_none());
        (behind.is_some() || is_reading || stands || at.image.is_pinned)
            && (previous.applied == Truth::False || at.wiped)
    }

    fn report_git(&mut self, context: Context<'_>, git: &GitPlace<'_>) {
        // It is newer than what became of the last push.
        self.findings.splice(0..0, git.answer.outage.clone());
        self.warnings.extend(
            git.sight.inspection.hidden.clone().map(|message| (WarningReason::HiddenSetting, message)),
        );
        let needs_forge = self.write.is_some() || self.live_proposal().is_some();
        match proposal::answer(context, git).filter(|_| needs_forge).map(|answer| &answer.request) {
            Some(Err(finding)) => self.findings.push(finding.clone()),
            Some(Ok(Some(request))) => {
                self.warnings.extend(
                    request.incomplete.clone().map(|message| (WarningReason::PullRequestIncomplete, message)),
                );
            }
            _ => {}
        }
    }

    /// Returns whether an update is owed.
    fn take_step(&mut self, at: &mut Situation<'a>, step: Step, choice: Option<&Choice>) -> bool {
        let intended = self.status.pending_write.take();
        match (step, choice) {
            (Step::Stop(finding), _) => {
                if finding.reason == Reason::Proving {
                    (self.proving, self.found_at) = (true, choice.map(|choice| choice.since));
                }
                // A push that is under way when a window closes still reaches the server.
                let is_deferred = matches!(
                    finding.reason,
                    Reason::OutsideWindow | Reason::GroupIncomplete | Reason::AwaitingWrite
                );
                self.status.pending_write = intended.filter(|_| is_deferred && at.place.git.is_some());
                let is_dry = finding.reason == Reason::Proving && at.context.facts.policy.spec.dry_run;
                let owed = finding.state != State::Held && !is_dry;
                // The failure would be shown in its place, and hide why nothing is done about it.
                if choice.is_some_and(|choice| choice.motive == Motive::Rollback)
                    && let Some(failure) = at.progress.as_mut().filter(|_| finding.state != State::Pending)
                {
                    *failure = Finding::new(
                        failure.reason,
                        format!("{} stops that: {}", finding.reason, finding.message),
                    );
                }
                self.findings.push(rollback::explain(at, finding));
                owed
            }
            (Step::Proposed, _) => {
                let Some((git, proposal)) = at.place.git.as_ref().zip(at.proposal.as_ref()) else {
                    return false;
                };
                self.findings.push(rollback::explain(at, proposal.finding(git)));
                proposal.is_live()
            }
            (Step::Write(write), Some(choice)) => {
                // An intent keeps its time while it waits, so that waiting does not change the status.
                let waiting = intended
                    .filter(|intended| *intended == Write { time: intended.time.clone(), ..*write.clone() });
                self.intend(at, waiting.unwrap_or(*write), choice);
                true
            }
            _ => false,
        }
    }

    fn intend(&mut self, at: &Situation<'a>, write: Write, choice: &Choice) {
        let (slot, version) = (&at.place.slot, choice.version.clone());
        let finding = match at.context.facts.last_patch {
            Some(PatchOutcome::Refused { message, .. }) => Finding::new(
                Reason::WriteRefused,
                format!(
                    "{version} could not be written, and will be tried again; check landfall's RBAC and the \
                     cluster's admission rules. The API server says: {message}"
                ),
            ),
            _ => Finding::new(Reason::AwaitingWrite, format!("writing {version} to the {}", slot.describe())),
        };
        self.findings.push(rollback::explain(at, finding));
        self.findings.extend(at.place.git.as_ref().and_then(|git| git.outcome(&write)?.clone().err()));
        self.status.pending_write = Some(write);
        (self.write, self.found_at) = (Some(DueWrite { slot, version }), Some(choice.since));
    }

    /// Warns about the write that is due, or else the one that has yet to land.
    fn warn(&mut self, at: &Situation<'_>) {
        let (context, in_flight) = (at.context, at.own().filter(|_| !at.landed));
        let proposed =
            self.proposal.as_ref().filter(|proposal| proposal.is_live()).map(|proposal| &proposal.write);
        let Some(write) =
            self.status.pending_write.as_ref().or(proposed).or(in_flight.map(|memory| &memory.write))
        else {
            return;
        };
        let to = &write.to;
        if context.facts.policy.spec.preflight != Preflight::Disabled && !write.proved {
            let why = write.doubt.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            let message = format!(
                "no render has proved that writing {to} changes the image, so only its rollout can{why}"
            );
            self.warnings.push((WarningReason::Unproven, message));
        }
        self.warnings
            .extend(rollback::lacking(at, write).map(|message| (WarningReason::NoRollback, message)));
        if write.from.is_none() {
            let message =
                format!("no current version was known, so nothing checked that {to} is no downgrade");
            self.warnings.push((WarningReason::CurrentVersionUnknown, message));
        }
    }
}
