//! The messages that a policy owes to notifiers. They are stored with the change that they tell of, so that a kill
//! loses none.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NoticeEvent, Provenance, Reason};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outbox {
    /// Those that a notifier has yet to deliver, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,

    /// What has been told of an update that has not ended, so that it is not told again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub told: Vec<Told>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    /// The same in each attempt to deliver it.
    pub id: String,

    /// What it tells of.
    #[schemars(with = "String")]
    pub event: NoticeEvent,

    /// When that was seen.
    pub time: Time,

    /// The notifiers that have yet to deliver it.
    pub notifiers: Vec<String>,

    /// The images and charts that it is about.
    pub images: Vec<NoticeImage>,

    /// The cause of trouble or of a rollback, in one word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,

    /// That cause, in full.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,

    /// The command that approves the versions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,

    /// For a write to git: its commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,

    /// The page of the write's pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,

    /// Who has approved the write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NoticeImage {
    /// Its alias in the spec.
    pub alias: String,

    /// Its repository, if that is known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub repository: String,

    /// The version before, if one is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,

    /// The version that is written or wanted, if one is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,

    /// Whether it goes back from a version that has failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rollback: bool,

    /// What the two versions were built from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Told {
    /// The image's alias.
    pub alias: String,

    /// What was told of it. Landed stands for RolledBack too.
    #[schemars(with = "String")]
    pub event: NoticeEvent,

    /// Identifies the write or the version.
    pub key: String,
}
