//! What the steps up to the gate have returned for one image. `advance`, `report` and `effects` read it.

use jiff::Timestamp;

use super::candidates::{Candidates, listing};
use super::cause::Cause;
use super::choose::{Choice, Chosen};
use super::gate::{Gated, Verdict};
use super::git::ReadersQuery;
use super::image::Image;
use super::input::Input;
use super::ledger::Ledger;
use super::locate::discovery::{self, Discovery};
use super::locate::{ImageInputs, Located, Proposal};
use super::observe::Observed;
use crate::api::{Reason, StoppedWrite, WarningReason};
use crate::argocd::readers::ApplicationName;
use crate::image::Version;

#[derive(Clone, Copy)]
pub struct ImagePlan<'a> {
    pub alias: &'a str,
    pub image: Result<&'a Image<'a>, &'a Cause>,
    /// As it was stored.
    pub ledger: &'a Ledger,
    pub candidates: &'a Candidates<'a>,
    pub discovery: &'a Discovery,
    pub located: &'a Located<'a>,
    /// `None` if the image cannot be parsed, or has no destination.
    pub decision: Option<&'a Decision<'a>>,
}

pub struct Decision<'a> {
    pub observed: &'a Observed<'a>,
    pub chosen: Chosen,
    pub gated: Gated,
    /// While a rollback is owed: the writes that could not replace the failed version. `None` leaves them as they are.
    pub stopped: Option<Vec<StoppedWrite>>,
    pub sharing: Sharing,
    /// Whether the policy no longer wants the version that it has proposed.
    pub withdraws: bool,
}

/// What follows from the other Applications that a write would change.
#[derive(Default)]
pub struct Sharing {
    pub query: Option<ReadersQuery>,
    /// Whether git has yet to answer that very query.
    pub is_awaited: bool,
    pub affected: Vec<ApplicationName>,
    /// Whether any of them has a policy that must agree.
    pub needs_consent: bool,
    /// Whether one of them stands against the version, be that proved yet or not.
    pub is_opposed: bool,
    /// Why a write that has passed every other check is held back. Its intent is stored all the same, so that it
    /// counts as made if another policy pushes the same.
    pub objection: Option<Cause>,
    pub warning: Option<String>,
    /// When the windows of one of those policies open or close.
    pub wake_at: Option<Timestamp>,
}

impl<'a> ImagePlan<'a> {
    /// With no decision yet.
    pub fn new(inputs: &'a ImageInputs<'a, 'a>, located: &'a Located<'a>) -> Self {
        let ImageInputs { spec, image, ledger, discovery, candidates } = inputs;
        Self { alias: &spec.alias, image: *image, ledger, candidates, discovery, located, decision: None }
    }

    /// The version that has passed every check.
    pub fn due(&self) -> Option<&'a Choice> {
        let is_due =
            |it: &&Decision| matches!(it.gated.verdict, Verdict::Write(_)) && it.sharing.objection.is_none();
        self.decision.filter(is_due)?.chosen.choice()
    }

    /// Why the registry's answer is missing.
    pub fn unscanned(&self) -> Option<Cause> {
        match &self.candidates.scan {
            Input::Ready(_) => None,
            Input::Awaited => self.image.ok().map(listing),
            // What the chart adds to a key may yet change which tags are candidates.
            Input::Failed(cause) if cause.reason == Reason::NoMatchingTag && self.discovery.is_awaited() => {
                Some(discovery::searching())
            }
            Input::Failed(cause) => Some(cause.clone()),
        }
    }

    /// Whether a render may yet add a write of it to those that are due.
    pub fn is_proving(&self) -> bool {
        self.discovery.is_awaited() || self.decision.is_some_and(Decision::is_proving)
    }

    /// Whether the registry or git is being read for it.
    pub fn is_scanning(&self) -> bool {
        let awaits_details =
            |decision: &Decision| matches!(decision.gated.verdict, Verdict::Undecided(Some(_)));
        self.candidates.is_scanning || self.decision.is_some_and(awaits_details) || self.is_unread()
    }

    /// Whether git has yet to answer for it.
    pub fn is_unread(&self) -> bool {
        self.located.destination.as_ref().is_err_and(|cause| cause.reason == Reason::Scanning)
    }

    /// When the version was found that is being proved or written.
    pub fn found_at(&self) -> Option<Timestamp> {
        let proving = self.decision.filter(|decision| decision.is_proving());
        self.due().or(proving.and_then(|decision| decision.chosen.choice())).map(|choice| choice.since)
    }

    /// The proposal, while it is the answer to the version that is aimed at, or is about to be replaced.
    pub fn proposal(&self) -> Option<&'a Proposal> {
        let decision = self.decision?;
        let proposal =
            decision.observed.proposal.as_ref().filter(|it| !it.is_withdrawn() && !decision.withdraws)?;
        (self.due().is_some() || self.aim().is_some_and(|aim| aim.is(&proposal.write.to))).then_some(proposal)
    }

    pub fn live_proposal(&self) -> Option<&'a Proposal> {
        self.proposal().filter(|proposal| proposal.is_live())
    }

    /// What the forge says, while a write is due or proposed. `None` if none is, or there is no forge.
    pub fn forge(&self) -> Option<Input<Option<(WarningReason, String)>, Cause>> {
        let is_needed = self.due().is_some() || self.live_proposal().is_some();
        self.decision.filter(|_| is_needed)?.observed.destination.forge()
    }

    /// The chosen version or, while no registry tells, the one that was last aimed at.
    pub fn aim(&self) -> Option<&'a Version> {
        let Decision { observed, chosen, gated, .. } = self.decision?;
        if !matches!(gated.verdict, Verdict::Undecided(_)) {
            return chosen.choice().map(|choice| &choice.version);
        }
        // Where guards choose, the latest version need not be the one that was proposed.
        let proposed = observed.proposal.as_ref().filter(|_| observed.image.is_guarded);
        proposed.map(|proposal| &proposal.write.to).or(self.candidates.latest.as_ref())
    }
}

impl Decision<'_> {
    fn is_proving(&self) -> bool {
        matches!(&self.gated.verdict, Verdict::Stop(cause) if cause.reason == Reason::Proving)
    }
}
