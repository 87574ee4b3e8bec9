//! The resources `ImageUpdatePolicy`, `ImageUpdatePolicySet`, `ImageUpdateApproval` and `ImageUpdateNotifier`: their
//! specs, statuses and reasons. No I/O.

mod approval;
mod chart;
mod chart_proof;
mod fields;
mod folding;
mod guards;
mod later;
mod manifest;
mod memory;
mod notifier;
mod outbox;
mod promotion;
mod provenance;
mod reading;
mod reason;
mod rejected;
mod select;
mod set;
mod spec;
mod status;
mod step;
mod target;
mod uses;
mod write_back;

pub use approval::{ApprovalDecision, ImageUpdateApproval, ImageUpdateApprovalSpec, PolicyIdentity};
pub use chart::{ChartSelect, ChartSpec};
pub use chart_proof::ChartProof;
pub use fields::LocalRef;
pub use guards::{ApprovalMode, Cosign, Rollback, Verify, Window, WindowKind};
pub use later::LaterWord;
pub(crate) use manifest::{manifest, unique_name};
pub use memory::{
    Claim, DueWrite, FailedSync, Followed, Landing, Overruled, ProofRecord, ProposalEnd, Refusal, WriteRoute,
};
pub(crate) use notifier::TEST_ANNOTATION;
pub use notifier::{
    ImageUpdateNotifier, ImageUpdateNotifierSpec, NoticeEvent, NotifierRecord, NotifierStatus, NotifierTest,
    NotifierType,
};
pub use outbox::{Notice, NoticeImage, Outbox, Told};
pub(crate) use promotion::PROMOTE_TO_ANNOTATION;
pub use promotion::{HealthyRun, ImageVersion, Promotion, Release, Upstream};
pub use provenance::Provenance;
pub(crate) use reason::GivesUp;
pub use reason::{Finding, Reason, State, WarningReason};
pub use rejected::{Rejected, StoppedWrite};
pub use select::{Limit, Select, Strategy};
pub use set::{
    ImageUpdatePolicySet, ImageUpdatePolicySetSpec, PolicyTemplate, SetStatus, Skipped, TemplateMetadata,
};
pub use spec::{ImageSpec, ImageUpdatePolicy, ImageUpdatePolicySpec, Preflight, RETRY_ANNOTATION};
pub(crate) use status::transition_time;
pub use status::{
    Discovered, HistoryEntry, ImageStatus, PolicyStatus, PullRequestStatus, Refreshes, Rendered,
    RolloutClock, Seen, Truth, Warning, Write,
};
pub use step::Step;
pub use target::{
    Affixes, ChartPlace, ChartTarget, HelmTarget, KustomizeTarget, PluginTarget, SourceRef, Target,
};
pub use uses::{Use, UseRole};
pub use write_back::{
    Author, CommitSpec, GitDefaults, GitTarget, GitWriteBack, MergeMethod, Provider, PullRequestSpec,
    Signing, WriteBack, WriteMethod,
};

pub type PolicyRef = kube::runtime::reflector::ObjectRef<ImageUpdatePolicy>;
