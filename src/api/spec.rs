//! What a user writes. The doc comments here are what `kubectl explain` prints.
//!
//! Free text stays a `String` in these types and is parsed per image in `plan`, so that one bad value
//! is reported on its own image and cannot make a whole policy unreadable.

#![allow(clippy::duplicated_attributes, reason = "each printer column repeats its type")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{duration, duration_or_zero};
use super::{
    ApprovalMode, ChartSpec, GitWriteBack, LocalRef, PolicyStatus, Promotion, Rollback, Select, Target,
    Upstream, Verify, Window, WriteBack, WriteMethod,
};

/// A new value in this annotation of a policy rescans it and clears `Reverted`, `EditedElsewhere`,
/// `PullRequestClosed` and `RolledBack`.
pub const RETRY_ANNOTATION: &str = "landfall.dev/retry";

/// Which Application to keep up to date, and which of its images and charts.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "landfall.dev",
    version = "v1alpha1",
    kind = "ImageUpdatePolicy",
    shortname = "iup",
    namespaced,
    status = "PolicyStatus",
    derive = "PartialEq",
    doc = "Keeps the container images and Helm charts of one Argo CD Application up to date, and reports whether each update has landed.",
    printcolumn(name = "Application", type_ = "string", json_path = ".spec.applicationRef.name"),
    printcolumn(name = "Applied", type_ = "string", json_path = ".status.applied"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Version", type_ = "string", json_path = ".status.version"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = "1")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.images) || has(self.charts)",
    "message": "say what to keep up to date: set images, charts or both",
}, {
    "rule": "!has(self.images) || !has(self.charts) || self.charts.all(c, self.images.all(i, i.alias != c.alias))",
    "message": "a chart and an image have one alias: rename one of them",
}]))]
pub struct ImageUpdatePolicySpec {
    /// The Argo CD Application to update, in the policy's own namespace.
    pub application_ref: LocalRef,

    /// The images to keep up to date, each under an alias of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = ImageUpdatePolicy::MOST_IMAGES))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    pub images: Vec<ImageSpec>,

    /// The Helm charts to keep up to date, each under an alias of its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    pub charts: Vec<ChartSpec>,

    /// How often to list the registry, such as 30s, 2m or 1h30m. At least 1s.
    #[serde(default = "default_interval")]
    #[schemars(schema_with = "duration")]
    pub interval: String,

    /// How long a rollout may take, from the start of its sync, until it is TimedOut. Waiting for a
    /// person, a sync window or a paused rollout does not count.
    #[serde(default = "default_rollout_timeout")]
    #[schemars(schema_with = "duration")]
    pub rollout_timeout: String,

    /// How long the Application must be Degraded before a version has failed. 1m by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "duration_or_zero")]
    pub degraded_for: Option<String>,

    /// How long a written version must stay healthy before it is Applied. Until then it is Soaking, and newer
    /// versions wait. 0s by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "duration_or_zero")]
    pub healthy_for: Option<String>,

    /// Stop looking at registries and stop writing. What was written stays.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspend: bool,

    /// Look and report what would be written, but never write.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,

    /// Whether to render the source before a write, and stop one that would not work. Where it cannot be
    /// rendered, Auto writes with a warning and Required does not write. Disabled renders nothing.
    #[serde(default)]
    pub preflight: Preflight,

    /// Where updates are written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_back: Option<WriteBack>,

    /// When updates may be written. By default, at any time. A rollback waits for no window.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub windows: Vec<Window>,

    /// OnFailure writes the last healthy version back when a new one ends Degraded, SyncFailed or TimedOut,
    /// and does not take that one again.
    #[serde(default)]
    pub rollback: Rollback,

    /// Take only versions that have run together, and healthy, under other policies: staging's, say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promotion: Option<Promotion>,

    /// Manual holds each version until an ImageUpdateApproval names it. A rollback and a pin need none. Automatic by
    /// default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<ApprovalMode>,
}

impl ImageUpdatePolicy {
    pub(crate) const MOST_IMAGES: usize = 100;

    /// `None` unless the method is `Git`.
    pub(crate) fn git_write_back(&self) -> Option<GitWriteBack> {
        let write_back = self.spec.write_back.as_ref().filter(|given| given.method == WriteMethod::Git)?;
        Some(write_back.git.clone().unwrap_or_default())
    }

    /// The value of its annotation `landfall.dev/retry`.
    pub(crate) fn retry(&self) -> Option<&String> {
        self.metadata.annotations.as_ref()?.get(RETRY_ANNOTATION)
    }

    pub(crate) fn needs_approval(&self) -> bool {
        self.spec.approval == Some(ApprovalMode::Manual)
    }

    /// The command that approves these versions, each with its alias. For a folded policy.
    pub(crate) fn approve_command<'a>(
        &self,
        versions: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> String {
        let (name, namespace) = (self.metadata.name.as_deref(), self.metadata.namespace.as_deref());
        let flag = |(alias, version): (&str, &str)| {
            format!(" --{} {alias}={version}", if self.is_chart(alias) { "chart" } else { "image" })
        };
        let flags: String = versions.into_iter().map(flag).collect();
        format!(
            "landfall approve {} --namespace {}{flags}",
            name.unwrap_or_default(),
            namespace.unwrap_or_default()
        )
    }

    pub(crate) fn upstreams(&self) -> &[Upstream] {
        self.spec.promotion.as_ref().map_or(&[], |promotion| &promotion.from)
    }

    /// `None` while the status is for an earlier spec.
    pub fn current_status(&self) -> Option<&PolicyStatus> {
        self.status.as_ref().filter(|status| status.observed_generation == self.metadata.generation)
    }
}

fn default_interval() -> String {
    "2m".into()
}

fn default_rollout_timeout() -> String {
    "15m".into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Preflight {
    #[default]
    Auto,
    Required,
    Disabled,
}

/// One image: where it comes from, which version to choose, and where to write it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.target) || [has(self.target.helm), has(self.target.kustomize), has(self.target.plugin)].filter(x, x).size() <= 1",
        "message": "target takes one of helm, kustomize and plugin: remove the others",
    },
    {
        "rule": "!has(self.target) || !has(self.target.helm) || has(self.target.helm.tag) || has(self.target.helm.image) || (has(self.target.helm.digest) && has(self.select) && self.select.strategy == 'Digest')",
        "message": "target.helm needs tag (the key of the tag) or image (the key of the whole reference); digest alone works only with strategy Digest",
    },
    {
        "rule": "!has(self.target) || !has(self.target.helm) || !has(self.target.helm.image) || !(has(self.target.helm.tag) || has(self.target.helm.repository) || has(self.target.helm.digest))",
        "message": "target.helm.image holds the whole reference: remove tag, repository and digest, or remove image",
    },
    {
        "rule": "!has(self.target) || !has(self.target.helm) || ((has(self.target.helm.digest) || !has(self.target.helm.digestPrefix)) && (has(self.target.helm.tag) || has(self.target.helm.image) || !(has(self.target.helm.prefix) || has(self.target.helm.suffix))))",
        "message": "in target.helm, prefix and suffix go with tag or image, and digestPrefix with digest: name that key, or remove them",
    },
    {
        "rule": "!has(self.target) || !has(self.target.plugin) || (has(self.target.plugin.image) ? !has(self.target.plugin.tag) && !has(self.target.plugin.repository) : has(self.target.plugin.tag))",
        "message": "target.plugin needs either tag (with repository, if you like) or image alone",
    },
    {
        "rule": "!has(self.target) || !has(self.target.chart)",
        "message": "a chart belongs in charts: remove target.chart",
    },
    {
        "rule": "!has(self.group) || !has(self.select) || self.select.strategy != 'Digest'",
        "message": "a group moves to a version that all its images have, and strategy Digest has none: remove group",
    },
]))]
pub struct ImageSpec {
    /// A name for this image, unique in the policy. The status uses it.
    #[schemars(length(max = 63))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[A-Za-z0-9][-A-Za-z0-9._]*$')",
        "message": "must start with a letter or digit, and hold only letters, digits, '-', '.' and '_'",
    }]))]
    pub alias: String,

    /// The image without tag or digest, such as registry.example.com:5000/shop/api or nginx.
    #[schemars(length(min = 1, max = 255))]
    #[schemars(extend("x-kubernetes-validations" = [
        {
            "rule": "!self.contains('://')",
            "message": "must be an image name, not a URL: remove the scheme",
        },
        {
            "rule": "!self.contains('@') && !self.matches(':[^/]*$')",
            "message": "must have no tag and no digest: choose the version with select.range or select.tag",
        },
    ]))]
    pub repository: String,

    /// How to choose the version. By default, the highest semantic version that is no pre-release.
    #[serde(default)]
    pub select: Select,

    /// Write tag@digest instead of the tag alone, and follow the tag if it is pushed again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pin_digest: bool,

    /// Where in the Application the version is written. By default, a render finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,

    /// A Secret with the registry's login: .dockerconfigjson, .dockercfg, or the keys username,
    /// password and url. Without it the registry is read anonymously.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_secret_ref: Option<LocalRef>,

    /// Images with the same group move in one write, to the best version that all of them have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(r"^[A-Za-z0-9][-A-Za-z0-9._]*$"))]
    pub group: Option<String>,

    /// Hold the image, and its group, at this tag or tag@digest. It may be an older one, or one that select
    /// rules out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 264))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*(@sha(256|512):[0-9a-f]+)?$')",
        "message": "must be one tag, such as 1.4.2, or tag@sha256:…, with no repository",
    }]))]
    pub pin: Option<String>,

    /// Write only a version that is signed. It implies pinDigest, so that what was verified is what runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verify>,
}

impl ImageSpec {
    /// Its `select`, narrowed to the tags that its target can hold.
    pub(crate) fn selection(&self) -> Select {
        self.select.for_target(self.target.as_ref())
    }
}
