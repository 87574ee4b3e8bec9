//! Everything that holds for one image: what the registry offers, what is asked for, and what runs.

use jiff::Timestamp;

use super::clock::Wake;
use super::git::place::GitPlace;
use super::git::proposal::{self, Proposal};
use super::guards::{self, Choice, Motive, Step, Verdict, rollback};
use super::image::Image;
use super::observation;
use super::place::{Place, Unplaced};
use super::proof::Question;
use super::proof::discovery::Discovery;
use super::scan::Want;
use super::sight::scanning;
use super::situation::Situation;
use super::{Context, PatchOutcome};
use crate::api::{Finding, ImageStatus, Preflight, Reason, State, Truth, WarningReason, Write};
use crate::argocd::Slot;
use crate::image::Version;

#[derive(Default)]
pub struct Decision<'a> {
    /// Complete but for the state, reason, message and `since`, which the first of `findings` gives.
    pub status: ImageStatus,
    pub findings: Vec<Finding>,
    pub warnings: Vec<(WarningReason, String)>,
    pub want: Option<Want>,
    /// Whether a scan for it is in flight.
    pub scanning: bool,
    pub questions: Vec<Question>,
    /// Whether a write waits for the answer to one of them.
    pub proving: bool,
    /// When the version was found that is being proved or written.
    pub found_at: Option<Timestamp>,
    /// Whether it stands on the stored status until the registry or git has answered.
    pub is_provisional: bool,
    pub write: Option<DueWrite<'a>>,
    /// Whether `status.last_write` has only now been made.
    pub wrote: bool,
    /// `status.proposed_write`, while it is the answer to the best version or is about to be replaced.
    pub proposal: Option<Proposal>,
    pub refresh: bool,
    pub refresh_parent: bool,
    pub wake: Wake,
}

pub struct DueWrite<'a> {
    pub slot: &'a Slot,
    pub version: Version,
}

/// A decision that is half made. The guards see all of a policy's at once.
pub struct Case<'a> {
    pub decision: Decision<'a>,
    /// `None` if the image has no place.
    pub situation: Option<Situation<'a>>,
    pub awaits_git: bool,
    previous: ImageStatus,
}

impl<'a> Case<'a> {
    pub fn open(
        context: Context<'a>,
        alias: &str,
        image: &'a Result<Image<'a>, Finding>,
        discovery: &Discovery,
        place: &'a Result<Place<'a>, Unplaced>,
    ) -> Self {
        let mut previous = context.previous.image(alias).cloned().unwrap_or_default();
        if context.retried {
            previous
                .last_write
                .iter_mut()
                .chain(&mut previous.proposed_write)
                .for_each(|write| write.attempts = 0);
            previous.rejected.clear();
        }
        let mut decision = Decision {
            status: ImageStatus {
                alias: alias.into(),
                discovered: discovery.found.clone(),
                ..previous.clone()
            },
            questions: discovery.question.iter().cloned().collect(),
            proving: discovery.is_pending,
            ..Decision::default()
        };
        if let Err(Unplaced::Blocked(finding)) = place {
            decision.findings.push(finding.clone());
        }
        decision.findings.extend(image.as_ref().err().cloned());

        let found = image.as_ref().ok().and_then(|image| decision.look(context, image, &previous));
        let (mut situation, awaits_git) = (None, image.is_ok() && matches!(place, Err(Unplaced::Unanswered)));
        match (image, place) {
            (Ok(image), Ok(place)) => {
                situation = Some(decision.assess(context, image, place, &previous, found))
            }
            _ if awaits_git => decision.await_git(context, &previous),
            _ => decision.stand_still(context, image.as_ref().ok()),
        }
        Self { decision, situation, awaits_git, previous }
    }

    pub fn close(self, context: Context<'_>, verdict: Verdict) -> Decision<'a> {
        let Self { mut decision, situation, previous, .. } = self;
        if let Some(situation) = situation {
            decision.follow(situation, verdict, &previous);
        }
        decision.await_render(context, &previous);
        decision.findings.sort_by_key(Finding::precedence);
        decision
    }
}

impl<'a> Decision<'a> {
    pub(super) fn latest(&self) -> Option<Version> {
        self.status.latest.as_deref()?.parse().ok()
    }

    pub(super) fn live_proposal(&self) -> Option<&Proposal> {
        self.proposal.as_ref().filter(|proposal| proposal.is_live())
    }

    /// The image has no place to be written. What is remembered about it is kept for when it has again.
    fn stand_still(&mut self, context: Context<'_>, image: Option<&Image<'_>>) {
        // A version that came while git could not be read is owed all the same.
        let before = context.previous.image(&self.status.alias).and_then(|before| before.latest.as_ref());
        let is_owed = self.status.desired.is_some()
            && self
                .status
                .latest
                .as_ref()
                .is_some_and(|latest| ![before, self.status.desired.as_ref()].contains(&Some(latest)));
        if is_owed || self.findings.iter().any(|finding| finding.precedence() == 0) {
            self.status.applied = Truth::False;
        }
        match (context.facts.application, image) {
            (Some(app), Some(image)) => {
                let live =
                    observation::versions(&app.pod_images, |pod| pod.repository == *image.repository());
                self.status.live = live.iter().map(ToString::to_string).collect();
            }
            (Some(_), None) => (self.status.latest, self.status.live) = (None, Vec::new()),
            (None, _) => (self.status.desired, self.status.live) = (None, Vec::new()),
        }
    }

    fn follow(&mut self, mut at: Situation<'a>, verdict: Verdict, previous: &ImageStatus) {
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
