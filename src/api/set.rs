//! `ImageUpdatePolicySet`. The doc comments here are what `kubectl explain` prints.

#![allow(clippy::duplicated_attributes, reason = "each printer column repeats its type")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{ImageUpdatePolicySpec, Reason, State};

/// Which Applications of the set's namespace get a policy, and which policy.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "landfall.dev",
    version = "v1alpha1",
    kind = "ImageUpdatePolicySet",
    shortname = "iups",
    namespaced,
    status = "SetStatus",
    doc = "Makes one ImageUpdatePolicy for each Argo CD Application that it selects, and sums up their states.",
    validation = kube::core::Rule::new("self.metadata.name.size() <= 63")
        .message("the name is a label of its policies: give it at most 63 characters"),
    printcolumn(name = "Matched", type_ = "integer", json_path = ".status.matched"),
    printcolumn(name = "Applied", type_ = "string", json_path = ".status.applied"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = "1")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.namePatterns) || (has(self.selector) && ((has(self.selector.matchLabels) && self.selector.matchLabels.size() > 0) || (has(self.selector.matchExpressions) && self.selector.matchExpressions.size() > 0)))",
    "message": "say which Applications are meant: set selector or namePatterns; namePatterns ['*'] is all of them",
}]))]
pub struct ImageUpdatePolicySetSpec {
    /// The labels that an Application must have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,

    /// Globs, such as shop-*, of which an Application's name must match one. By default, any name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 1000), inner(length(min = 1, max = 253)))]
    pub name_patterns: Vec<String>,

    /// Globs for the names of Applications that are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10000), inner(length(min = 1, max = 253)))]
    pub exclude_name_patterns: Vec<String>,

    /// Of several sets that select one Application, that with the highest gets it, and of equals the older.
    /// 0 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,

    /// Each policy, which is named after its Application.
    pub template: PolicyTemplate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyTemplate {
    /// What each policy gets beside the label landfall.dev/set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<TemplateMetadata>,

    /// The spec of an ImageUpdatePolicy, without applicationRef.
    #[schemars(schema_with = "spec_without_application")]
    pub spec: Map<String, Value>,
}

impl PolicyTemplate {
    pub fn spec_for(&self, application: &str) -> serde_json::Result<ImageUpdatePolicySpec> {
        let mut spec = self.spec.clone();
        spec.insert("applicationRef".into(), json!({ "name": application }));
        serde_json::from_value(spec.into())
    }
}

fn spec_without_application(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = ImageUpdatePolicySpec::json_schema(generator);
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.remove("applicationRef");
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name != "applicationRef");
    }
    schema
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TemplateMetadata {
    /// Labels, such as that of a shard.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,

    /// Annotations. A new value in landfall.dev/retry retries all the policies.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

/// Where the set's policies stand, in sum.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetStatus {
    /// The generation of the set that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// How many Applications it selects, the skipped ones included.
    #[serde(default)]
    pub matched: i32,

    /// How many of its policies have all their images applied, such as 11/12.
    #[serde(default)]
    pub applied: String,

    /// How many of its policies are in each state.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub states: BTreeMap<String, i32>,

    /// The state of the policy that most needs attention.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub state: Option<State>,

    /// The reason of the policy that most needs attention.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,

    /// Which policies those are.
    #[serde(default)]
    pub message: String,

    /// Ready and UpdateApplied: that of every policy is True. UpdatePending and Stalled: that of some policy is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// The first 50 Applications that it selects and does not apply its template to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// The Application's name.
    pub application: String,

    /// ParentApplication, PolicyConflict or EditedElsewhere.
    #[schemars(with = "String")]
    pub reason: Reason,

    /// Why, and what to do.
    pub message: String,
}
