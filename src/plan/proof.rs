//! What a plan asks of the renderer, and what it answers.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::scan::SecretRef;
use crate::api::{Finding, Rendered, Select, Target, Use};
use crate::argocd::Slot;
use crate::argocd::files::FileTarget;
use crate::argocd::recipe::RenderSpec;
use crate::image::{Digest, Repository, Version};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RenderRequests {
    pub questions: Vec<RenderQuery>,
    /// What earlier renders have shown. Equal inputs need not be rendered again.
    pub known: Vec<Rendered>,
    /// How often to look whether the files behind an answer have changed.
    pub interval: Duration,
    /// Until then more writes may come, which are proved together with these.
    pub gathering_until: Option<Timestamp>,
}

/// An answer holds only for the query that it was given to.
pub type RenderAnswers = [(RenderQuery, RenderAnswer)];
pub type RenderAnswer = Result<RenderResult, ProofError>;

#[derive(Clone, Debug, PartialEq)]
pub struct RenderQuery {
    pub scene: Arc<RenderInput>,
    pub subject: QueriedImage,
    pub topic: RenderPurpose,
}

/// What is rendered.
#[derive(Clone, Debug, PartialEq)]
pub struct RenderInput {
    pub blueprint: RenderSpec,
    /// The policy's login to git, for where Argo CD's cannot be had.
    pub secret: Option<SecretRef>,
    /// The policy's `landfall.dev/retry`. A new value renders anew.
    pub retry: Option<String>,
}

/// The sources that the proof of a policy's next write will render before that write.
#[derive(Debug)]
pub(crate) struct Baseline {
    pub input: RenderInput,
    pub sources: Vec<usize>,
    /// It changes with the sources, and with the revisions that Argo CD has found for them.
    pub identity: u64,
}

/// The image that a query is about.
#[derive(Clone, Debug, PartialEq)]
pub struct QueriedImage {
    pub repository: Repository,
    /// Its selection, and then those of the policy's other aliases for the repository.
    pub selections: Vec<Select>,
    /// Whether Pods run this image. If they do and our render lacks it, our render differs from Argo CD's and
    /// proves nothing.
    pub is_in_pods: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RenderPurpose {
    /// Which keys or which Kustomize name set the image? [`RenderResult::Target`] answers.
    Search(Box<TargetSearch>),
    /// Which versions of the image does this source render? [`RenderResult::Shown`] answers.
    Look { source: usize },
    /// Would this write work? If so, [`RenderResult::Shown`] has the image's uses after it, or
    /// [`RenderResult::Proved`] says no more than that. `Shown` with no use means that the source renders with the
    /// write, and that this cannot be judged.
    Trial(Box<TrialWrite>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetSearch {
    pub sources: Vec<usize>,
    /// The part of the target that the policy gives.
    pub given: Target,
    pub with_digest: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TrialWrite {
    pub slot: Slot,
    pub version: Version,
    /// What the version resolves to, if that is known.
    pub digest: Option<Digest>,
    /// The images of one group may share a key, so their writes are proved together.
    pub group: Option<String>,
    /// For a write to a file: the file, and the source by which the Application reads its repository.
    pub file: Option<(FileTarget, usize)>,
    /// Whether the write could cost a setting, so that no value may change that the version does not explain.
    pub is_strict: bool,
}

impl TrialWrite {
    /// Such as `1.1.0 in the Helm key image.tag`.
    pub(crate) fn describe(&self) -> String {
        format!("{} in the {}", self.version, self.slot.describe())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum RenderResult {
    Target(Box<Target>),
    Shown(Rendered),
    Proved,
}

/// What the result of a trial means.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TrialOutcome {
    /// With the image's uses after the write.
    Proved(Vec<Use>),
    /// The manifests do not name the image.
    Unnamed,
    /// The source renders with this version, and not without it.
    NoBaseline(String),
    /// The write changes nothing in a render that may lack objects: see [`GUESSED`].
    Guessed,
}

pub(crate) const GUESSED: &str = "the chart asks for the APIs of a cluster that landfall cannot see, so its render may lack objects; \
                                  give them in the source's helm.apiVersions";

impl TrialOutcome {
    pub fn of(result: &RenderResult) -> Self {
        match result {
            RenderResult::Shown(Rendered { chart: Some(_), .. }) => Self::Proved(Vec::new()),
            RenderResult::Shown(Rendered { inputs, .. }) if inputs == GUESSED => Self::Guessed,
            RenderResult::Shown(Rendered { uses, versions, .. }) if uses.is_empty() => {
                versions.first().map_or(Self::Unnamed, |version| Self::NoBaseline(version.clone()))
            }
            RenderResult::Shown(rendered) => Self::Proved(rendered.uses.clone()),
            RenderResult::Proved | RenderResult::Target(_) => Self::Proved(Vec::new()),
        }
    }
}

impl From<TrialOutcome> for RenderResult {
    fn from(outcome: TrialOutcome) -> Self {
        Self::Shown(match outcome {
            TrialOutcome::Proved(uses) if uses.is_empty() => return Self::Proved,
            TrialOutcome::Proved(uses) => Rendered { uses, ..Rendered::default() },
            TrialOutcome::Unnamed => Rendered::default(),
            TrialOutcome::Guessed => Rendered { inputs: GUESSED.into(), ..Rendered::default() },
            TrialOutcome::NoBaseline(version) => Rendered { versions: vec![version], ..Rendered::default() },
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProofError {
    /// A render has shown that the write would not work, or that no target fits.
    Refused(Finding),
    /// Why there is no render that can be trusted: an outage, say, or a plugin.
    Unknown(String),
}

impl fmt::Display for ProofError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(Finding { message, .. }) | Self::Unknown(message) => message.fmt(f),
        }
    }
}

deprecated_names!(plan::proof);
