//! `ImageUpdatePolicySet`. The doc comments here are what `kubectl explain` prints.

#![allow(clippy::duplicated_attributes, reason = "each printer column repeats its type")]

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use kube::CustomResource;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{ImageSpec, ImageUpdatePolicySpec, Reason, State};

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
}, {
    "rule": "has(self.discover) || (has(self.template.spec) && (has(self.template.spec.images) || has(self.template.spec.charts)))",
    "message": "say which images are meant: set template.spec.images or discover, or else template.spec.charts",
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

    /// Each Application's policy gets an entry for every image of its render that one of these matches. The first
    /// that matches decides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "discover_entries")]
    pub discover: Vec<Map<String, Value>>,

    /// Each policy, which is named after its Application. Its text may have ${app.name}, ${app.namespace},
    /// ${app.project}, ${app.labels.KEY}, ${app.annotations.KEY}, ${app.destination.name} and
    /// ${app.destination.namespace}.
    #[serde(default)]
    pub template: PolicyTemplate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyTemplate {
    /// What each policy gets beside the label landfall.dev/set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<TemplateMetadata>,

    /// The spec of an ImageUpdatePolicy, without applicationRef.
    #[serde(default)]
    #[schemars(schema_with = "spec_without_application")]
    pub spec: Map<String, Value>,
}

impl PolicyTemplate {
    pub fn spec_for(&self, application: &str) -> serde_json::Result<ImageUpdatePolicySpec> {
        let mut spec = self.spec.clone();
        spec.entry("images").or_insert(json!([]));
        spec.insert("applicationRef".into(), json!({ "name": application }));
        serde_json::from_value(spec.into())
    }
}

fn spec_without_application(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = ImageUpdatePolicySpec::json_schema(generator);
    remove_field(&mut schema, "applicationRef");
    schema.remove("required");
    // With `discover` it needs no image. An alias may be a variable, so each policy is checked when it is made.
    schema.remove("x-kubernetes-validations");
    admit_variables(schema)
}

fn discover_entries(generator: &mut SchemaGenerator) -> Schema {
    let mut entry = ImageSpec::json_schema(generator);
    remove_field(&mut entry, "alias");
    if let Some(repository) = entry.pointer_mut("/properties/repository") {
        let description = "A glob for the images' names, such as registry.example.com/shop/*.";
        *repository =
            json!({ "type": "string", "minLength": 1, "maxLength": 255, "description": description });
    }
    json_schema!({ "type": "array", "minItems": 1, "maxItems": 32, "items": admit_variables(entry) })
}

fn remove_field(schema: &mut Schema, field: &str) {
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.remove(field);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name != field);
    }
}

/// Lets any text with a variable pass. The API server checks what it becomes, in each policy.
fn admit_variables(mut schema: Schema) -> Schema {
    let admit = |schema: &mut Schema| {
        if schema.pointer("/type").is_none_or(|types| !types.to_string().contains("string")) {
            return;
        }
        if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
            pattern.push_str(r"|[$][{]app[.]");
        }
        if let Some(length) = schema.get_mut("maxLength").filter(|length| length.as_u64() < Some(128)) {
            *length = 128.into();
        }
        let rules = schema.get_mut("x-kubernetes-validations").and_then(Value::as_array_mut);
        for rule in rules.into_iter().flatten().filter_map(|validation| validation.get_mut("rule")) {
            *rule = format!("self.contains('${{app.') || ({})", rule.as_str().unwrap_or_default()).into();
        }
    };
    RecursiveTransform(admit).transform(&mut schema);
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

    /// How many of its policies have yet to be made, or to get the present template.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub outdated: i32,

    /// The state of the policy that most needs attention. It is Held if all are Applied and an Application is skipped.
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

    /// ParentApplication, PolicyConflict, EditedElsewhere, InvalidSpec or LimitExceeded.
    #[schemars(with = "String")]
    pub reason: Reason,

    /// Why, and what to do.
    pub message: String,
}

fn is_zero(count: &i32) -> bool {
    *count == 0
}
