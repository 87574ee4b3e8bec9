//! One image on its way through a plan: opened with the facts, and closed with the guards' verdict.

use super::decision::Decision;
use super::guards::Verdict;
use super::image::Image;
use super::place::{Place, Unplaced};
use super::proof::discovery::Discovery;
use super::situation::Situation;
use super::{Context, observation};
use crate::api::{Finding, ImageStatus, Truth};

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

impl Decision<'_> {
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
}
