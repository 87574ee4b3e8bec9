//! A policy as a set sees it, and as a set makes it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};

use super::summary::Standing;
use crate::api::{
    ImageUpdatePolicy, ImageUpdatePolicySet, ImageUpdatePolicySpec, PolicyTemplate, TemplateMetadata,
};

/// The name of the set that has made a policy.
const SET_LABEL: &str = "landfall.dev/set";
const RECORD: &str = "landfall.dev/generated";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What a set last wrote, in the policy's annotation. The generation tells a person's edit from a new
/// template, and unlike a digest of the spec it does not depend on the fields that a release has.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    generation: i64,
    #[serde(flatten)]
    metadata: TemplateMetadata,
}

impl Record {
    fn of(policy: &ImageUpdatePolicy) -> Self {
        policy.annotations().get(RECORD).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

/// Hashes of what a template gives. They are compared within one process only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Print {
    spec: u64,
    metadata: u64,
}

impl Print {
    fn new(spec: &ImageUpdatePolicySpec, metadata: &TemplateMetadata) -> Self {
        fn hash(value: &impl Hash) -> u64 {
            let mut hasher = DefaultHasher::new();
            value.hash(&mut hasher);
            hasher.finish()
        }
        let mut spec = spec.clone();
        spec.application_ref.name.clear();
        Self { spec: hash(&serde_json::to_vec(&spec).ok()), metadata: hash(metadata) }
    }

    pub fn of_template(template: &PolicyTemplate) -> Result<Self, String> {
        let spec = template.spec_for("").map_err(|error| {
            format!("template.spec cannot be read: {error}; is the CRD newer than landfall?")
        })?;
        Ok(Self::new(&spec, &template.metadata.clone().unwrap_or_default()))
    }
}

/// It is small, since every cached policy has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    application: Box<str>,
    owned: Option<Box<Owned>>,
    pub(super) standing: Standing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Owned {
    /// The set's UID.
    by: Box<str>,
    print: Print,
    /// Whether the spec has changed since the set wrote it.
    is_edited: bool,
    /// Whether someone has applied a manifest of their own over it.
    is_declared: bool,
}

impl Member {
    pub fn of(policy: &ImageUpdatePolicy) -> Self {
        let owned =
            policy.owner_references().iter().find(|owner| is_set(&owner.api_version, &owner.kind)).map(
                |owner| {
                    let record = Record::of(policy);
                    Box::new(Owned {
                        by: owner.uid.as_str().into(),
                        print: Print::new(&policy.spec, &record.metadata),
                        is_edited: policy.metadata.generation != Some(record.generation),
                        is_declared: is_declared(policy, &record),
                    })
                },
            );
        Self {
            application: policy.spec.application_ref.name.as_str().into(),
            owned,
            standing: Standing::of(policy),
        }
    }

    pub fn application(&self) -> &str {
        &self.application
    }

    /// Whether a change that was planned for one holds for the other.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.application, &self.owned) == (&other.application, &other.owned)
    }

    pub(super) fn owner(&self) -> Option<&str> {
        self.owned.as_ref().map(|owned| &*owned.by)
    }

    pub(super) fn is_declared(&self) -> bool {
        self.owned.as_ref().is_some_and(|owned| owned.is_declared)
    }

    pub(super) fn is_made_from(&self, template: &Print) -> bool {
        self.owned.as_ref().is_some_and(|owned| !owned.is_edited && owned.print == *template)
    }

    /// An edit that has been undone is none.
    pub(super) fn is_edited_away_from(&self, template: &Print, application: &str) -> bool {
        let differs = |owned: &Owned| owned.print.spec != template.spec || *self.application != *application;
        self.owned.as_ref().is_some_and(|owned| owned.is_edited && differs(owned))
    }
}

/// By `kubectl apply` or a tool like it, on the client or on the server.
fn is_declared(policy: &ImageUpdatePolicy, record: &Record) -> bool {
    let applies_spec = |entry: &ManagedFieldsEntry| {
        entry.operation.as_deref() == Some("Apply")
            && entry.fields_v1.as_ref().is_some_and(|fields| fields.0.get("f:spec").is_some())
    };
    policy
        .annotations()
        .get(LAST_APPLIED)
        .is_some_and(|applied| record.metadata.annotations.get(LAST_APPLIED) != Some(applied))
        || policy.managed_fields().iter().any(applies_spec)
}

/// The policy, without all that makes it a set's.
pub fn released(mut policy: ImageUpdatePolicy) -> ImageUpdatePolicy {
    policy.labels_mut().remove(SET_LABEL);
    policy.annotations_mut().remove(RECORD);
    policy.owner_references_mut().retain(|owner| !is_set(&owner.api_version, &owner.kind));
    policy
}

fn is_set(api_version: &str, kind: &str) -> bool {
    kind == ImageUpdatePolicySet::kind(&())
        && api_version.split('/').next() == Some(&ImageUpdatePolicySet::group(&()))
}

/// The set's policy for an Application. Of `present`, all stays that no template has given it.
pub fn made(
    set: &ImageUpdatePolicySet,
    application: &str,
    present: Option<ImageUpdatePolicy>,
) -> serde_json::Result<ImageUpdatePolicy> {
    let spec = set.spec.template.spec_for(application)?;
    let metadata = set.spec.template.metadata.clone().unwrap_or_default();
    let generation = present.as_ref().map_or(1, |present| {
        present.metadata.generation.unwrap_or_default() + i64::from(present.spec != spec)
    });
    let before = present.as_ref().map(Record::of).unwrap_or_default().metadata;
    let mut policy = present.map_or_else(|| ImageUpdatePolicy::new(application, spec.clone()), released);
    follow(policy.labels_mut(), &before.labels, &metadata.labels);
    follow(policy.annotations_mut(), &before.annotations, &metadata.annotations);
    policy.labels_mut().insert(SET_LABEL.into(), set.name_any());
    policy.annotations_mut().insert(RECORD.into(), serde_json::to_string(&Record { generation, metadata })?);
    policy.owner_references_mut().extend(set.controller_owner_ref(&()));
    (policy.metadata.namespace, policy.spec) = (set.namespace(), spec);
    Ok(policy)
}

/// Makes the changes that the template has had. A value that a person has given one policy stays until then.
fn follow(
    own: &mut BTreeMap<String, String>,
    before: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
) {
    own.retain(|key, value| now.contains_key(key) || before.get(key) != Some(value));
    own.extend(now.clone().into_iter().filter(|(key, value)| before.get(key) != Some(value)));
}
