//! The branch of a pull request holds exactly what its policy would write now. This says what that takes.

use super::cause::Cause;
use super::context::Context;
use super::gate::Verdict;
use super::git::{HeadState, MergeOrder, PullRequestState};
use super::image_plan::ImagePlan;
use super::input::Input;
use super::ledger::{Fallback, Ledger, WriteRecord};
use super::locate::GitFile;
use crate::api::{Finding, ProposalEnd, Reason, Step};

/// An image whose file has been read.
#[derive(Clone, Copy)]
pub struct ImageInGit<'a> {
    pub plan: ImagePlan<'a>,
    pub file: &'a GitFile<'a>,
    /// Its write, if one has passed every check.
    pub due: Option<&'a WriteRecord>,
    /// What it has proposed, and still wants.
    pub kept: Option<&'a WriteRecord>,
    /// What it has proposed, and no longer wants.
    pub withdrawn: Option<&'a WriteRecord>,
}

/// The images of a policy that are written to one base branch.
pub struct BranchPlan<'a> {
    context: Context<'a>,
    pub images: Vec<ImageInGit<'a>>,
    /// That of any of them.
    pub file: &'a GitFile<'a>,
    /// False while git has not answered for some image of the policy, which may belong here too.
    is_whole: bool,
}

/// Why a policy's own branch must be made anew from the base.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Staleness {
    Withdrawn,
    /// It has more or less than the policy's versions.
    Differs,
    Conflict,
    Behind,
}

impl<'a> BranchPlan<'a> {
    /// Each plan comes with its next ledger.
    pub fn all(context: Context<'a>, plans: &'a [(ImagePlan<'a>, Ledger)]) -> Vec<Self> {
        let is_unanswered = |plan: &ImagePlan<'_>| {
            plan.located.file_query.is_some()
                && plan.located.destination.as_ref().is_err_and(|it| it.precedence() > 0)
        };
        let is_whole = !plans.iter().any(|(plan, _)| is_unanswered(plan));
        let mut all: Vec<Self> = Vec::new();
        for (plan, next) in plans {
            let Some(file) = &plan.located.file else { continue };
            let proposal = |end: Option<ProposalEnd>| {
                next.proposal.as_ref().filter(|it| it.ended == end && file.has(it))
            };
            let image = ImageInGit {
                plan: *plan,
                file,
                due: next.intent.as_ref().filter(|_| plan.due().is_some()),
                kept: proposal(None).filter(|_| plan.decision.is_some()),
                withdrawn: proposal(Some(ProposalEnd::Withdrawn)).filter(|it| file.is_on_head(&it.to)),
            };
            match all
                .iter_mut()
                .find(|it| it.file.url() == file.url() && it.file.state.branch == file.state.branch)
            {
                Some(branch) => branch.images.push(image),
                None => all.push(Self { context, images: vec![image], file, is_whole }),
            }
        }
        all
    }

    pub fn has(&self, alias: &str) -> bool {
        self.images.iter().any(|image| image.plan.alias == alias)
    }

    pub fn has_due(&self) -> bool {
        self.images.iter().any(|image| image.due.is_some())
    }

    pub fn has_kept(&self) -> bool {
        self.images.iter().any(|image| image.kept.is_some())
    }

    /// `None` for a `pushBranch`, which others may use too.
    fn own_head(&self) -> Option<&'a HeadState> {
        self.file.head_state().filter(|_| self.file.has_own_head())
    }

    fn staleness(&self) -> Option<Staleness> {
        let head = self.own_head()?;
        let others = || self.images.iter().filter(|image| image.due.is_none());
        let is_changed = |image: &ImageInGit| head.changed.iter().any(|alias| alias == image.plan.alias);
        let must_catch_up =
            self.file.request_notes(PullRequestState::Open).is_some_and(|notes| notes.must_catch_up);
        if others().any(|image| image.withdrawn.is_some()) {
            Some(Staleness::Withdrawn)
        } else if others().any(|image| is_changed(image) != image.kept.is_some())
            || (head.has_other_changes && head.foreign_commit.is_none())
        {
            Some(Staleness::Differs)
        } else if head.has_conflict {
            Some(Staleness::Conflict)
        } else {
            (head.is_behind && must_catch_up).then_some(Staleness::Behind)
        }
    }

    /// A person's commit that a new start of the branch would discard.
    fn foreign_commit(&self) -> Option<&'a str> {
        let head = self.own_head()?;
        let merged =
            self.file.request_notes(PullRequestState::Merged).map(|notes| notes.head_commit.as_str());
        let is_merged =
            head.is_empty || merged.is_some_and(|commit| !commit.is_empty() && head.tip.starts_with(commit));
        head.foreign_commit.as_deref().filter(|_| !is_merged)
    }

    /// Whether the next push starts the branch anew from the base.
    pub fn starts_afresh(&self) -> bool {
        let is_spent = !self.has_kept() && self.file.is_request_open() == Some(false);
        self.file.has_own_head() && (is_spent || self.staleness().is_some())
    }

    /// Whether the branch may be pushed at all.
    pub fn may_push(&self) -> bool {
        let may_discard = self.foreign_commit().is_none()
            && (self.is_whole || !self.has_kept() || self.own_head().is_none());
        self.context.may_write() && (may_discard || !self.starts_afresh())
    }

    /// Whether nothing is left to merge, so that a request that is open must be closed.
    pub fn is_spent(&self) -> bool {
        let Some(head) = self.file.head_state() else { return false };
        // A policy that has lost its status may yet find that it wants what the branch has.
        let may_want = |image: &ImageInGit| {
            let Some(decision) = image.plan.decision.filter(|_| image.withdrawn.is_none()) else {
                return false;
            };
            match &decision.gated.verdict {
                Verdict::Nothing => false,
                Verdict::Stop(cause) => {
                    cause.is_awaiting()
                        || matches!(cause.reason, Reason::OutsideWindow | Reason::UpstreamUnavailable)
                }
                Verdict::Write(_) => image.plan.due().is_some(),
                Verdict::Undecided(_) | Verdict::Proposed => true,
            }
        };
        self.context.may_write()
            && self.is_whole
            && !self.has_kept()
            && !self.images.iter().any(may_want)
            && if self.file.has_own_head() { self.foreign_commit().is_none() } else { head.is_empty }
    }

    /// `is_automatic` is the setting `autoMerge`.
    pub fn merge_order(&self, is_automatic: bool) -> MergeOrder {
        let kept = || self.images.iter().filter_map(|image| Some((image.plan.decision?, image.kept?)));
        let heeds_window = kept().any(|(_, write)| write.fallback != Fallback::IsRollback);
        let is_stopped = kept().any(|(decision, _)| match &decision.gated.verdict {
            Verdict::Stop(cause) => !cause.is_awaiting(),
            Verdict::Undecided(_) => false,
            Verdict::Nothing | Verdict::Write(_) | Verdict::Proposed => decision.sharing.objection.is_some(),
        });
        let is_sure =
            kept().all(|(it, _)| matches!(it.gated.verdict, Verdict::Proposed) && !it.sharing.is_awaited);
        if self.images.iter().any(|image| image.withdrawn.is_some()) {
            MergeOrder::CallOffAnyones
        } else if !is_automatic
            || !self.context.may_write()
            || (heeds_window && !self.context.windows.for_writes().is_open())
            || is_stopped
            || self.has_due()
            || !self.has_kept()
            || self.staleness().is_some()
            || self.foreign_commit().is_some()
        {
            MergeOrder::CallOff
        } else if is_sure && self.is_whole {
            MergeOrder::Merge
        } else {
            MergeOrder::Wait
        }
    }

    /// Why the branch cannot be given what it should have, if that concerns this image.
    pub fn obstacle(&self, alias: &str) -> Option<Cause> {
        let image = self
            .images
            .iter()
            .find(|image| image.plan.alias == alias)
            .filter(|_| self.context.may_write())?;
        let write = image.due.or(image.kept).or(image.withdrawn)?;
        if let Input::Failed(finding) = image.file.upkeep_of(write) {
            return Some(Cause::at(Step::PullRequest, finding.clone()));
        }
        let commit = self.foreign_commit().filter(|_| self.starts_afresh())?;
        let why = match self.staleness() {
            Some(Staleness::Withdrawn) => {
                "it has a version that is no longer wanted, and must not be merged as it is"
            }
            Some(Staleness::Differs) => "it no longer has what this policy would write",
            Some(Staleness::Conflict) => "it conflicts with the base",
            Some(Staleness::Behind) => "it must be up to date with the base",
            None => "its pull request has ended",
        };
        let message = format!(
            "the branch {} has {commit}, so landfall does not make it anew, though {why}; mend it by hand, or delete it",
            self.file.head()?
        );
        Some(Cause::at(Step::PullRequest, Finding::new(Reason::EditedElsewhere, message)))
    }

    /// For a request that is only kept from its automatic merge.
    pub fn warning(&self, alias: &str) -> Option<String> {
        self.images.iter().find(|image| image.plan.alias == alias)?.kept?;
        let commit = self.foreign_commit().filter(|_| !self.starts_afresh())?;
        Some(format!("the branch {} has {commit}, so only a person can merge it", self.file.head()?))
    }
}
