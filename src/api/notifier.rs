//! `ImageUpdateNotifier`. The doc comments here are what `kubectl explain` prints.

#![allow(clippy::duplicated_attributes, reason = "each printer column repeats its type")]

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LocalRef;

/// A new value in this annotation of a notifier has it send a sample.
pub(crate) const TEST_ANNOTATION: &str = "landfall.dev/test";

/// Where to send messages, about which policies of its namespace, and on which events.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "landfall.dev",
    version = "v1alpha1",
    kind = "ImageUpdateNotifier",
    shortname = "iun",
    namespaced,
    status = "NotifierStatus",
    doc = "Tells a chat, a webhook or a forge what has become of the updates in its namespace.",
    printcolumn(name = "Type", type_ = "string", json_path = ".spec.type"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[0].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[0].reason"),
    printcolumn(name = "Delivered", type_ = "date", json_path = ".status.lastDelivery.time"),
    printcolumn(name = "Dropped", type_ = "integer", json_path = ".status.dropped"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[0].message",
        priority = "1"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct ImageUpdateNotifierSpec {
    /// Slack, Teams, Discord or GoogleChat post a message. Webhook sends a CloudEvent. GitHub, GitLab or Gitea mark the
    /// commit that an image was built from.
    #[serde(rename = "type")]
    pub kind: NotifierType,

    /// The labels that a policy must have. It also has those of its Application. By default, all policies of the
    /// namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,

    /// What to tell of. By default, all but Written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16))]
    pub events: Vec<NoticeEvent>,

    /// A Secret with the address under the key url. A forge needs token too, and a Webhook is signed with secret.
    pub secret_ref: LocalRef,
}

impl ImageUpdateNotifierSpec {
    /// A forge is told only of an outcome: a pending mark would hold up whatever waits for a commit's checks.
    pub(crate) fn tells_of(&self, event: NoticeEvent) -> bool {
        use NoticeEvent::{Landed, RolledBack, Stalled, Written};
        let is_asked_for =
            if self.events.is_empty() { event != Written } else { self.events.contains(&event) };
        is_asked_for && (!self.kind.is_forge() || matches!(event, Landed | Stalled | RolledBack))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum NotifierType {
    Slack,
    Teams,
    Discord,
    GoogleChat,
    Webhook,
    GitHub,
    GitLab,
    Gitea,
}

impl NotifierType {
    pub(crate) fn is_forge(self) -> bool {
        matches!(self, Self::GitHub | Self::GitLab | Self::Gitea)
    }
}

// From the most urgent to the least, which is their order in a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum NoticeEvent {
    Stalled,
    RolledBack,
    Blocked,
    AwaitingApproval,
    AwaitingMerge,
    Landed,
    Written,
}

impl fmt::Display for NoticeEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// What has become of the last messages. Nothing here has the address, or any other part of the Secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NotifierStatus {
    /// The generation of the notifier that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// Ready: its Secret can be used, and the last delivery has not failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// The last message that the receiver has taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_delivery: Option<NotifierRecord>,

    /// The last failure, and when it began. It stays when deliveries work again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_failure: Option<NotifierRecord>,

    /// For a forge: the last message for which no commit was marked, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_skipped: Option<NotifierRecord>,

    /// How many messages were given up: each had waited for a day, or its policy had too many.
    #[serde(default)]
    pub dropped: i64,

    /// The last of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_dropped: Option<NotifierRecord>,

    /// What became of the last sample that the annotation landfall.dev/test has asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_test: Option<NotifierTest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NotifierRecord {
    /// When it happened.
    pub time: Time,

    /// What happened.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NotifierTest {
    /// The value of the annotation.
    pub request: String,

    /// Whether it has worked.
    pub passed: bool,

    /// What was done, or what is wrong.
    pub message: String,
}
