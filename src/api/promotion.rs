//! Promotion from one policy to the next. The doc comments here are what `kubectl explain` prints.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::LocalRef;
use super::fields::duration_or_zero;

/// On an upstream policy: the other namespaces whose policies may follow it, as globs with commas between.
pub(crate) const PROMOTE_TO_ANNOTATION: &str = "landfall.dev/promote-to";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Promotion {
    /// The upstream policies. A release must have passed all of them, and each must have this policy's aliases.
    #[schemars(length(min = 1, max = 16))]
    pub from: Vec<Upstream>,

    /// How long a release must have run healthy in each, without a break, such as 2h. 0s by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "duration_or_zero")]
    pub soak: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Upstream {
    /// The ImageUpdatePolicy's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,

    /// By default, this policy's. In another, the upstream must name this policy's namespace in its annotation
    /// landfall.dev/promote-to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub namespace: Option<String>,

    /// For an upstream in another cluster: a Secret with a kubeconfig under the key kubeconfig. That must hold its
    /// token or certificate itself, and may name no program and no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubeconfig_secret_ref: Option<LocalRef>,
}

/// Such as `team/shop-staging (through Secret staging)`.
impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        self.name.fmt(f)?;
        self.kubeconfig_secret_ref
            .iter()
            .try_for_each(|secret| write!(f, " (through Secret {})", secret.name))
    }
}

/// Versions that have run together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    /// Each image that was seen to run.
    pub images: Vec<ImageVersion>,

    /// The longest that they are known to have run healthy without a break. Time under running is added only when
    /// the status changes for another cause.
    #[serde(default)]
    pub healthy_seconds: i64,

    /// Present while they run healthy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running: Option<HealthyRun>,

    /// Why it is no longer promoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HealthyRun {
    /// When it began.
    pub since: Time,

    /// The Application's generation then.
    pub generation: i64,

    /// How many deployments the Application's history has counted. Present if no Pod shows one of the images.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deployments: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImageVersion {
    /// The image's alias.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z0-9][-A-Za-z0-9._]*$"))]
    pub alias: String,

    /// As tag@digest.
    #[schemars(length(max = 264))]
    #[schemars(pattern(r"^[A-Za-z0-9_][-A-Za-z0-9._]{0,127}@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$"))]
    pub version: String,
}
