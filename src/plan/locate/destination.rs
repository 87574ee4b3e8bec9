//! Where an image's version is written: in the Application, or in a file in git. The later steps ask a
//! `Destination`, and never which of the two it is.

use super::file::GitFile;
use super::proposal::{self, Proposal};
use crate::api::{Finding, Reason, Step, WarningReason};
use crate::argocd::files::FileTarget;
use crate::argocd::ownership::Writable;
use crate::argocd::recipe::RenderSpec;
use crate::argocd::rollout::InGit;
use crate::argocd::{Application, Reading, Slot};
use crate::image::Version;
use crate::plan::cause::Cause;
use crate::plan::facts::PatchOutcome;
use crate::plan::input::Input;
use crate::plan::ledger::{Branch, Ledger, WriteRecord};

pub struct Destination<'a> {
    pub writable: Writable<'a>,
    pub slot: Slot,
    /// What it holds now.
    pub reading: Reading,
    path: WritePath<'a>,
}

enum WritePath<'a> {
    /// With what became of the last patch.
    Patch(Option<&'a PatchOutcome>),
    Git(GitFile<'a>),
}

/// What has become of a value that landfall wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drift {
    InPlace,
    /// Removed from the Application, or reset by its owner to what it was before.
    Wiped,
    /// Changed in any other way, or in git at all, which is someone's decision.
    Edited,
}

/// Why a write could not work, or would cost the user a setting.
pub enum Obstacle {
    Certain(Finding),
    /// A render can show that the setting is not missed, or that nothing else suffers from a change to an anchor.
    UnlessProved(Finding),
}

/// The file that a trial write edits, and the index of the source by which the Application reads it.
type TrialFile = Option<(FileTarget, usize)>;

impl<'a> Destination<'a> {
    pub(super) fn in_application(
        writable: Writable<'a>,
        slot: Slot,
        last_patch: Option<&'a PatchOutcome>,
    ) -> Self {
        Self {
            reading: slot.read(writable.application()),
            writable,
            slot,
            path: WritePath::Patch(last_patch),
        }
    }

    pub(super) fn in_git(writable: Writable<'a>, file: GitFile<'a>) -> Self {
        let inspection = &file.state.inspection;
        Self {
            writable,
            slot: inspection.slot.clone(),
            reading: inspection.reading.clone(),
            path: WritePath::Git(file),
        }
    }

    pub fn app(&self) -> &'a Application {
        self.writable.application()
    }

    /// For claims, and for the requests to git that follow from a plan.
    pub fn file(&self) -> Option<&GitFile<'a>> {
        match &self.path {
            WritePath::Patch(_) => None,
            WritePath::Git(file) => Some(file),
        }
    }

    /// The version that the source's other files give, where the destination has none.
    pub fn inherited(&self) -> Option<&'a Version> {
        self.file()?.state.inspection.inherited.as_ref()
    }

    pub fn branch(&self) -> Option<Branch> {
        self.file().map(|file| Branch { repo_url: file.url().to_string(), name: file.state.branch.clone() })
    }

    /// Whether a write can still be on its way after the plan that started it. A push can. Its intent must then
    /// stay, since nothing else can tell afterwards whose commit it was.
    pub fn writes_in_background(&self) -> bool {
        self.file().is_some()
    }

    /// Whether such a write may be on its way at this moment.
    pub fn may_be_writing(&self, intent: &WriteRecord) -> bool {
        self.file().is_some_and(|file| file.may_be_pushing(intent))
    }

    /// What has become of a write. `None` if it was made somewhere else.
    pub fn drift(&self, write: &WriteRecord) -> Option<Drift> {
        let Reading { entry, version, .. } = &self.reading;
        let is_in_place = version.as_ref().is_some_and(|version| version.is(&write.to));
        match &self.path {
            WritePath::Git(file) => {
                file.has(write).then_some(if is_in_place { Drift::InPlace } else { Drift::Edited })
            }
            WritePath::Patch(_) if write.branch.is_some() => None,
            WritePath::Patch(_) if entry.is_none() => Some(Drift::Wiped),
            WritePath::Patch(_) if is_in_place => Some(Drift::InPlace),
            WritePath::Patch(_) if self.writable.has_owner() && *entry == write.replaced => {
                Some(Drift::Wiped)
            }
            WritePath::Patch(_) => Some(Drift::Edited),
        }
    }

    /// Whether the server has confirmed an intent, or why it has refused it. A push to another branch than the
    /// base counts too.
    pub fn outcome(&self, intent: &WriteRecord) -> Input<(), Cause> {
        let refused = |finding| Input::Failed(Cause::at(Step::Write, finding));
        match &self.path {
            WritePath::Patch(None) => Input::Awaited,
            WritePath::Patch(Some(PatchOutcome::Made)) => Input::Ready(()),
            WritePath::Patch(Some(PatchOutcome::Refused { message, .. })) => refused(Finding::new(
                Reason::WriteRefused,
                format!(
                    "{} could not be written, and will be tried again; check landfall's RBAC and the cluster's \
                     admission rules. The API server says: {message}",
                    intent.to
                ),
            )),
            WritePath::Git(file) => match file.push_of(intent) {
                Input::Awaited => Input::Awaited,
                Input::Ready(_) => Input::Ready(()),
                Input::Failed(finding) => refused(finding.clone()),
            },
        }
    }

    /// Whether a write first goes to another branch, as a proposal.
    pub fn needs_merge(&self) -> bool {
        self.file().is_some_and(|file| file.head().is_some())
    }

    /// A write that has only now been seen to be made, with the generation or the commit that has it.
    pub fn with_revision(&self, write: WriteRecord) -> WriteRecord {
        let Some(file) = self.file() else {
            return WriteRecord { application_generation: Some(self.app().generation), ..write };
        };
        let pushed = file.push_of(&write).ready().copied().filter(|_| !self.needs_merge());
        WriteRecord { commit: Some(pushed.unwrap_or(&file.state.commit).clone()), ended: None, ..write }
    }

    pub fn proposal(&self, alias: &str, ledger: &Ledger) -> Option<Proposal> {
        proposal::follow(self.file()?, alias, ledger)
    }

    /// What git says of the commits that Argo CD compared and synced. `None` if no commit is waited for.
    pub fn commits(&self) -> Option<InGit<'a>> {
        let file = self.file().filter(|_| self.reading.version.is_some())?;
        let [compared, synced] = file.state.revisions;
        Some(InGit { compared, synced, parent: file.parent })
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        match self.file() {
            Some(file) if self.slot.is_anchored => {
                let anchor = file.state.obstacle.clone().map(Obstacle::UnlessProved);
                self.overlooked(file).map(Obstacle::Certain).or(anchor)
            }
            // A file's edit is refused before there is one to render.
            Some(file) => {
                file.state.obstacle.clone().or_else(|| self.overlooked(file)).map(Obstacle::Certain)
            }
            None => self.slot.check_harmless(self.app()).err().map(|finding| match finding.reason {
                Reason::TouchesOtherFields => Obstacle::UnlessProved(finding),
                _ => Obstacle::Certain(finding),
            }),
        }
    }

    /// The refusal for a file whose change Argo CD would not render.
    fn overlooked(&self, file: &GitFile<'_>) -> Option<Finding> {
        let reader = file.parent.unwrap_or(self.app());
        reader.check_generate_paths(file.source?, self.slot.target().file.as_deref()?).err()
    }

    /// What to render, to prove a write. The error says why no render could.
    pub fn trial_input(&self, argocd_namespace: &str) -> Result<(RenderSpec, TrialFile), String> {
        let spec = RenderSpec::of(self.app(), argocd_namespace);
        // A child's manifest becomes its spec, so that write is proved as a patch is.
        let Some(file) = self.file().filter(|file| file.parent.is_none()) else { return Ok((spec, None)) };
        let source = file
            .source
            .ok_or_else(|| format!("{} is no source of Application {}", file.url(), self.app().name))?;
        Ok((spec.on_branch(source, &file.state.branch), Some((file.answer.query.target.clone(), source))))
    }

    /// Why `reading` may be out of date.
    pub fn outage(&self) -> Option<Cause> {
        Some(Cause::at(Step::Git, self.file()?.answer.outage.clone()?))
    }

    pub fn warning(&self) -> Option<(WarningReason, String)> {
        Some((WarningReason::HiddenSetting, self.file()?.state.inspection.hidden.clone()?))
    }

    /// What the forge says, for a write that is due or proposed: ready with any warning. `None` if there is no forge.
    pub fn forge(&self) -> Option<Input<Option<(WarningReason, String)>, Cause>> {
        let file = self.file().filter(|file| file.provider.is_some() && self.needs_merge())?;
        Some(match file.pull_request() {
            Input::Ready(request) => {
                let lacking = request.and_then(|request| request.incomplete.clone());
                Input::Ready(lacking.map(|message| (WarningReason::PullRequestIncomplete, message)))
            }
            Input::Awaited => Input::Awaited,
            Input::Failed(finding) => Input::Failed(Cause::at(Step::PullRequest, finding.clone())),
        })
    }
}
