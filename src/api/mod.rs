//! The resources `ImageUpdatePolicy` and `ImageUpdatePolicySet`: their specs, statuses and reasons. No I/O.

mod guards;
mod manifest;
mod reason;
mod set;
mod spec;
mod status;
mod write_back;

pub use guards::{Cosign, Rollback, Verify, Window, WindowKind};
pub(crate) use manifest::{manifest, unique_name};
pub use reason::{Finding, Reason, State, WarningReason};
pub use set::{
    ImageUpdatePolicySet, ImageUpdatePolicySetSpec, PolicyTemplate, SetStatus, Skipped, TemplateMetadata,
};
pub use spec::{
    HelmTarget, ImageSpec, ImageUpdatePolicy, ImageUpdatePolicySpec, KustomizeTarget, LocalRef, PluginTarget,
    Preflight, Select, SourceRef, Strategy, Target,
};
pub(crate) use status::transition_time;
pub use status::{
    Discovered, HistoryEntry, ImageStatus, PolicyStatus, PullRequestStatus, Refreshes, Rejected, Rendered,
    RolloutClock, Seen, Truth, Warning, Write,
};
pub use write_back::{
    Author, CommitSpec, GitDefaults, GitTarget, GitWriteBack, Provider, PullRequestSpec, Signing, WriteBack,
    WriteMethod,
};

/// A new value in this annotation of a policy rescans it and clears `Reverted`, `EditedElsewhere`,
/// `PullRequestClosed` and `RolledBack`.
pub const RETRY_ANNOTATION: &str = "landfall.dev/retry";

pub type PolicyRef = kube::runtime::reflector::ObjectRef<ImageUpdatePolicy>;
