//! `ImageUpdateApproval`. The doc comments here are what `kubectl explain` prints.

#![allow(clippy::duplicated_attributes, reason = "each printer column repeats its type")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ImageUpdatePolicy, ImageVersion};

/// Which versions of which policy are approved or barred, and by whom.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "landfall.dev",
    version = "v1alpha1",
    kind = "ImageUpdateApproval",
    shortname = "iua",
    namespaced,
    doc = "Lets an ImageUpdatePolicy write versions that wait for approval, or bars them. An approval is removed once its versions are written.",
    printcolumn(name = "Policy", type_ = "string", json_path = ".spec.policyRef.name"),
    printcolumn(name = "Decision", type_ = "string", json_path = ".spec.decision"),
    printcolumn(name = "By", type_ = "string", json_path = ".spec.by"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Version", type_ = "string", json_path = ".spec.images[0].version", priority = "1")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self == oldSelf",
    "message": "an approval cannot be changed: delete it, and make another",
}]))]
pub struct ImageUpdateApprovalSpec {
    /// The ImageUpdatePolicy, in the approval's own namespace.
    pub policy_ref: PolicyIdentity,

    /// Approve lets the versions be written. Reject bars their digests for as long as this object exists.
    #[serde(default)]
    pub decision: ApprovalDecision,

    /// The versions. Images that move together need one approval for all of them.
    #[schemars(length(min = 1, max = ImageUpdatePolicy::MOST_IMAGES))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    pub images: Vec<ImageVersion>,

    /// Your user name, as kubectl auth whoami prints it. The chart's admission policy refuses any other.
    #[schemars(length(min = 1, max = 256), pattern(r"^[^\x00-\x1f\x7f]+$"))]
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyIdentity {
    /// Its name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"))]
    pub name: String,

    /// Its metadata.uid. A policy that is made anew has another, and none of the earlier approvals.
    #[schemars(length(min = 1, max = 64), pattern(r"^[-0-9A-Za-z]+$"))]
    pub uid: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ApprovalDecision {
    #[default]
    Approve,
    Reject,
}
