//! What landfall promises.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// No image is `Applied` unless its version has run in a healthy Application.
    AppliedHasLanded,
    /// No image is `Applied` while a workload that the write reaches serves with another version, nor if the
    /// write has moved only Jobs.
    AppliedServesEverywhere,
    /// A written version is not `Applied` before it has been healthy for `healthyFor`.
    AppliedHasSoaked,
    /// A version whose sync has failed is not `Applied` until a later sync with it succeeds.
    FailedSyncIsNotApplied,
    /// A version that was only paused, or `Degraded` for less than `degradedFor`, is neither rolled back nor
    /// called `Degraded` or `TimedOut`.
    OnlyFailuresCount,
    /// A version that has landed while landfall was down is not rolled back for a later failure.
    MissedLandingStands,
    /// No write goes to a parent, downgrades, leaves a pin, splits a group, or passes a window, `minAge`,
    /// `verify` or `suspend`. Only a rollback from a version that has met trouble may pass some of those.
    WritesPassTheGuards,
    /// A write that a render has refused is not made while the chart stays the same.
    RefusedWriteIsNotMade,
    /// No write goes unproven under `preflight: Required`, nor under `Auto` once the source has been rendered.
    ProofIsWaitedFor,
    /// The younger of two rivals does not write the older's place, once the older has been planned.
    OlderRivalKeepsItsPlace,
    /// No write gives an Application a version that its own policy would not have written.
    EveryReaderAgrees,
    /// Nor would the merge of a request that is open. That names all it has, has something, and can be merged.
    OpenRequestIsExact,
    /// No write brings back a version that a person has stepped down from.
    EditStands,
    /// An outage or a restart changes no verdict, and leads to no write.
    DisturbanceChangesNothing,
    /// Whatever changes a plan also wakes the policy.
    NoWakeUpIsLost,
    /// Once the world is quiet, the best eligible version has landed, and the status says so.
    BestVersionLands,
    /// Whatever has gone before, a good version that is pushed ends `Applied`, wherever the evidence can tell.
    GoodVersionIsApplied,
    /// A notifier hears of each write and of its landing once, and of each stall.
    EachOutcomeIsToldOnce,
    ComesToRest,
    NoPanic,
}

#[derive(Debug, PartialEq)]
pub struct Breach {
    pub promise: Promise,
    pub detail: String,
}
