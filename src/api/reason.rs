//! Every state and reason that landfall reports. Their names are public: add to them, never rename.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Applied,
    #[default]
    Pending,
    Held,
    Blocked,
    Stalled,
    Unverified,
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
    // Blocked by the outside
    CredentialsInvalid,
    RegistryUnavailable,
    RepositoryNotFound,
    NoMatchingTag,
    SignatureInvalid,
    WriteRefused,
    GitFailed,
    LimitExceeded,
    // Blocked by what the write would do
    Shadowed,
    TouchesOtherImages,
    TouchesOtherFields,
    RenderFailed,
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
}

impl Reason {
    /// Where several findings hold, the lowest number is shown.
    pub fn precedence(self, state: State) -> u8 {
        use Reason::*;
        match (state, self) {
            (
                State::Blocked,
                InvalidSpec
                | ApplicationNotFound
                | ApplicationInvalid
                | ParentApplication
                | OwnedByApplicationSet
                | PolicyConflict
                | TargetUnknown
                | TargetAmbiguous
                | TargetShared,
            ) => 0,
            (State::Stalled, _) => 1,
            (
                State::Pending,
                AwaitingRefresh | AwaitingSync | AwaitingManualSync | RollingOut | RolloutPaused,
            ) => 2,
            (State::Blocked, _) => 3,
            (State::Pending, _) => 4,
            (State::Held, _) => 5,
            (State::Unverified, _) => 6,
            (State::Applied, _) => 7,
        }
    }

    pub fn state(self) -> State {
        use Reason::*;
        match self {
            Running | Rendered => State::Applied,
            Scanning
            | ApplicationNotObserved
            | Proving
            | AwaitingWrite
            | AwaitingMerge
            | AwaitingRefresh
            | AwaitingSync
            | AwaitingManualSync
            | RollingOut
            | RolloutPaused => State::Pending,
            Suspended | DryRun | WouldDowngrade | EditedElsewhere | PullRequestClosed | TooYoung
            | OutsideWindow | GroupIncomplete | Pinned => State::Held,
            InvalidSpec
            | ApplicationNotFound
            | ApplicationInvalid
            | ParentApplication
            | OwnedByApplicationSet
            | PolicyConflict
            | TargetUnknown
            | TargetAmbiguous
            | TargetShared
            | CredentialsInvalid
            | RegistryUnavailable
            | RepositoryNotFound
            | NoMatchingTag
            | SignatureInvalid
            | WriteRefused
            | GitFailed
            | LimitExceeded
            | Shadowed
            | TouchesOtherImages
            | TouchesOtherFields
            | RenderFailed => State::Blocked,
            NoEffect | Reverted | ComparisonFailed | SyncFailed | Degraded | TimedOut | RolledBack => {
                State::Stalled
            }
            NotVisibleInPods => State::Unverified,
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
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
