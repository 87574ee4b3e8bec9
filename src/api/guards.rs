//! The parts of a spec that hold an update back or undo it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LocalRef;
use super::fields::duration;

/// A time, recurring, in which updates are or are not written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// Nothing is written during a Deny window. If there are Allow windows, nothing is written outside them.
    pub kind: WindowKind,

    /// When it starts, as a cron line: minute, hour, day of the month, month and day of the week.
    #[schemars(length(max = 256))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^ *([-0-9*/,]+ +){2}([-0-9A-Za-z*/,?#]+ +){2}[-0-9A-Za-z*/,?#]+ *$')",
        "message": "must be a cron line of five fields (minute, hour, day, month, weekday), such as \"0 9 * * MON-FRI\"",
    }]))]
    pub schedule: String,

    /// How long it lasts, such as 8h.
    #[schemars(schema_with = "duration")]
    pub duration: String,

    /// The zone of the schedule, such as Europe/Berlin. UTC by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[A-Z]') && self != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self) >= 0",
        "message": "must be the name of a time zone, such as Europe/Berlin or UTC",
    }]))]
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum WindowKind {
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Rollback {
    #[default]
    Never,
    OnFailure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ApprovalMode {
    Automatic,
    Manual,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verify {
    /// A signature that cosign has made with a key.
    pub cosign: Cosign,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cosign {
    /// A Secret with the public key under cosign.pub. With several keys there, one signature is enough.
    pub secret_ref: LocalRef,
}
