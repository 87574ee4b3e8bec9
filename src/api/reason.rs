//! Every state and reason that landfall reports. Their names are public: add to them, never rename.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{LaterWord, Step};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Applied,
    #[default]
    Pending,
    Held,
    Blocked,
    Stalled,
    Unverified,
    #[serde(untagged)]
    Later(LaterWord), // One that a later release has stored.
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    // Applied
    Running,
    Rendered,
    // Pending
    #[default]
    Scanning,
    ApplicationNotObserved,
    Proving,
    AwaitingWrite,
    AwaitingMerge,
    AwaitingRefresh,
    AwaitingSync,
    AwaitingManualSync,
    RollingOut,
    RolloutPaused,
    Soaking,
    // Held
    Suspended,
    DryRun,
    WouldDowngrade,
    EditedElsewhere,
    PullRequestClosed,
    TooYoung,
    OutsideWindow,
    GroupIncomplete,
    Pinned,
    AwaitingUpstream,
    AwaitingApproval,
    Barred,
    DestructiveChange,
    // Blocked by the spec or ownership
    InvalidSpec,
    ApplicationNotFound,
    ApplicationInvalid,
    ParentApplication,
    OwnedByApplicationSet,
    PolicyConflict,
    TargetUnknown,
    TargetAmbiguous,
    TargetShared,
    UpstreamInvalid,
    // Blocked by the outside
    CredentialsInvalid,
    RegistryUnavailable,
    RepositoryNotFound,
    NoMatchingTag,
    NoCurrentVersion,
    SignatureInvalid,
    WriteRefused,
    GitFailed,
    LimitExceeded,
    UpstreamUnavailable,
    // Blocked by what the write would do
    Shadowed,
    TouchesOtherImages,
    TouchesOtherFields,
    RenderFailed,
    SharedFile,
    // Stalled
    NoEffect,
    Reverted,
    ComparisonFailed,
    SyncFailed,
    Degraded,
    TimedOut,
    RolledBack,
    // Unverified
    NotVisibleInPods,
    #[serde(untagged)]
    Later(LaterWord), // One that a later release has stored.
}

/// When `landfall wait` gives up on a version, while its image has a certain reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GivesUp {
    /// The reason ends by itself, or with the push that is being waited for.
    Never,
    Always,
    /// If the version is the best candidate: the reason is about writing that.
    IfLatest,
    /// If the version has been written: the reason is about its rollout.
    IfDesired,
    UnlessDesired,
}

/// All that goes with a reason.
#[derive(Clone, Copy)]
pub(crate) struct Properties {
    pub state: State,
    /// Where several reasons hold, the lowest number is shown.
    pub precedence: u8,
    /// The step that it comes from, unless the status names another.
    pub step: Step,
    pub gives_up: GivesUp,
}

impl Reason {
    /// The table of all reasons. `state` matters only for `NoEffect`, which can be known before a write or after
    /// it, and for a later release's reason.
    #[rustfmt::skip]
    pub(crate) fn properties(self, state: State) -> Properties {
        use {GivesUp::*, Reason::*, State::*};
        let (state, precedence, step, gives_up) = match self {
            ApplicationNotFound | ApplicationInvalid | ParentApplication
                                                  => (Blocked,    0, Step::Application, Always),
            OwnedByApplicationSet | TargetUnknown | TargetAmbiguous
                                                  => (Blocked,    0, Step::Target,      Always),
            PolicyConflict                        => (Blocked,    0, Step::Claim,       Always),
            InvalidSpec | TargetShared            => (Blocked,    0, Step::Gate,        Always),

            RolledBack                            => (Stalled,    1, Step::Choice,      Never),
            Reverted                              => (Stalled,    1, Step::Gate,        IfLatest),
            NoEffect if state == Blocked          => (Blocked,    3, Step::Proof,       IfLatest),
            NoEffect | ComparisonFailed           => (Stalled,    1, Step::Comparison,  IfDesired),
            SyncFailed                            => (Stalled,    1, Step::Sync,        IfDesired),
            Degraded | TimedOut                   => (Stalled,    1, Step::Pods,        IfDesired),

            AwaitingRefresh                       => (Pending,    2, Step::Comparison,  Never),
            AwaitingSync | AwaitingManualSync     => (Pending,    2, Step::Sync,        Never),
            RollingOut | RolloutPaused | Soaking  => (Pending,    2, Step::Pods,        Never),

            CredentialsInvalid                    => (Blocked,    3, Step::Registry,    Always),
            RegistryUnavailable | RepositoryNotFound
                                                  => (Blocked,    3, Step::Registry,    Never),
            NoMatchingTag | NoCurrentVersion      => (Blocked,    3, Step::Choice,      Never),
            UpstreamInvalid                       => (Blocked,    3, Step::Choice,      UnlessDesired),
            UpstreamUnavailable                   => (Blocked,    3, Step::Choice,      Never),
            SignatureInvalid                      => (Blocked,    3, Step::Choice,      IfLatest),
            LimitExceeded | Shadowed | TouchesOtherImages | TouchesOtherFields | RenderFailed
                                                  => (Blocked,    3, Step::Proof,       IfLatest),
            SharedFile                            => (Blocked,    3, Step::Write,       IfLatest),
            WriteRefused                          => (Blocked,    3, Step::Write,       IfLatest),
            GitFailed                             => (Blocked,    3, Step::Write,       Never),

            ApplicationNotObserved                => (Pending,    4, Step::Application, Never),
            Scanning                              => (Pending,    4, Step::Registry,    Never),
            Proving                               => (Pending,    4, Step::Proof,       Never),
            AwaitingWrite                         => (Pending,    4, Step::Write,       Never),
            AwaitingMerge                         => (Pending,    4, Step::PullRequest, Never),

            Suspended                             => (Held,       5, Step::Registry,    UnlessDesired),
            WouldDowngrade | Pinned | Barred      => (Held,       5, Step::Choice,      IfLatest),
            TooYoung | AwaitingUpstream           => (Held,       5, Step::Choice,      Never),
            EditedElsewhere                       => (Held,       5, Step::Gate,        IfLatest),
            DryRun                                => (Held,       5, Step::Write,       IfLatest),
            AwaitingApproval | DestructiveChange  => (Held,       5, Step::Write,       Never),
            OutsideWindow | GroupIncomplete       => (Held,       5, Step::Write,       Never),
            PullRequestClosed                     => (Held,       5, Step::PullRequest, IfLatest),

            NotVisibleInPods                      => (Unverified, 6, Step::Render,      IfDesired),
            Running | Rendered                    => (Applied,    7, Step::Pods,        Never),

            Reason::Later(_)                      => (state, state.precedence(), Step::Later, Never),
        };
        Properties { state, precedence, step, gives_up }
    }

    /// Where several findings hold, the lowest number is shown.
    pub fn precedence(self, state: State) -> u8 {
        let properties = self.properties(state);
        if properties.state == state { properties.precedence } else { state.precedence() }
    }

    pub(crate) fn awaits_approval(self) -> bool {
        matches!(self, Self::AwaitingApproval | Self::DestructiveChange)
    }

    pub fn state(self) -> State {
        self.properties(State::Pending).state
    }
}

impl State {
    /// For a reason that the table does not have in this state.
    fn precedence(self) -> u8 {
        match self {
            Self::Stalled => 1,
            Self::Blocked => 3,
            Self::Pending | Self::Later(_) => 4,
            Self::Held => 5,
            Self::Unverified => 6,
            Self::Applied => 7,
        }
    }
}

/// Something that holds for an image: a reason, and a message with what is wrong, where, and what to do.
///
/// A message must not change while its cause stands (no clock, no counter), or it would keep a settled
/// policy writing its status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub state: State,
    pub reason: Reason,
    pub message: String,
}

/// The API server's limit on an Event's note. It also bounds what a registry or Argo CD can make us store.
const MESSAGE_BYTES: usize = 1024;

impl Finding {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let mut message: String = message.into();
        if message.len() > MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MESSAGE_BYTES - '…'.len_utf8()));
            message.push('…');
        }
        Self { state: reason.state(), reason, message }
    }

    /// For a reason that can also be known before a write, such as `NoEffect`.
    pub fn blocking(self) -> Self {
        Self { state: State::Blocked, ..self }
    }

    pub fn precedence(&self) -> u8 {
        self.reason.precedence(self.state)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WarningReason {
    Unproven,
    AutoSyncOff,
    CurrentVersionUnknown,
    ChildSources,
    TiedBuildTime,
    NoBuildTime,
    HiddenSetting,
    PullRequestIncomplete,
    NoRollback,
    ManagedByImageUpdater,
    PartlyUpdated,
    Unhealthy,
    SyncRetrying,
    SharedFile,
    ApprovalUnused,
    ValuesIgnored,
    BehindChart,
    #[serde(untagged)]
    Later(LaterWord), // One that a later release has stored.
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Later(word) => word.fmt(f),
            known => fmt::Debug::fmt(known, f),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Later(word) => word.fmt(f),
            known => fmt::Debug::fmt(known, f),
        }
    }
}

impl fmt::Display for WarningReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Later(word) => word.fmt(f),
            known => fmt::Debug::fmt(known, f),
        }
    }
}
