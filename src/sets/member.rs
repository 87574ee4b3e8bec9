//! A policy as a set sees it, and as a set makes it.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};

use super::claims::{Claims, hash};
use super::discover::Discovered;
use super::summary::Standing;
use crate::api::{
    ImageUpdatePolicy, ImageUpdatePolicySet, ImageUpdatePolicySpec, PolicyTemplate, TemplateMetadata,
};

/// The name of the set that has made a policy.
pub(crate) const SET_LABEL: &str = "landfall.dev/set";
const RECORD: &str = "landfall.dev/generated";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What a set last wrote, in the policy's annotation. The generation tells a person's edit from a new
/// template, and unlike a digest of the spec it does not depend on the fields that a release has.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    generation: i64,
    #[serde(flatten)]
    metadata: TemplateMetadata,
    #[serde(default, skip_serializing_if = "Discovered::is_empty")]
    discovered: Discovered,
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
        let mut spec = spec.clone();
        spec.application_ref.name.clear();
        Self { spec: hash(&serde_json::to_vec(&spec).ok()), metadata: hash(metadata) }
    }
}

/// A policy as a set would make it, for whichever Application.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub(super) spec: ImageUpdatePolicySpec,
    metadata: TemplateMetadata,
    pub(super) discovered: Discovered,
}

impl Wanted {
    pub(super) fn of(template: &PolicyTemplate) -> serde_json::Result<Self> {
        let metadata = template.metadata.clone().unwrap_or_default();
        Ok(Self { spec: template.spec_for("")?, metadata, discovered: Discovered::new() })
    }

    pub(super) fn print(&self) -> Print {
        Print::new(&self.spec, &self.metadata)
    }

    pub(super) fn for_application(mut self, name: &str) -> Self {
        self.spec.application_ref.name = name.into();
        self
    }

    /// The policy of this name. Of `present`, all stays that no template has given it.
    pub fn made(
        self,
        set: &ImageUpdatePolicySet,
        name: &str,
        present: Option<ImageUpdatePolicy>,
    ) -> serde_json::Result<ImageUpdatePolicy> {
        let Self { spec, metadata, discovered } = self;
        let generation = present.as_ref().map_or(1, |present| {
            present.metadata.generation.unwrap_or_default() + i64::from(present.spec != spec)
        });
        let before = present.as_ref().map(Record::of).unwrap_or_default().metadata;
        let mut policy = present.map_or_else(|| ImageUpdatePolicy::new(name, spec.clone()), released);
        follow(policy.labels_mut(), &before.labels, &metadata.labels);
        follow(policy.annotations_mut(), &before.annotations, &metadata.annotations);
        policy.labels_mut().insert(SET_LABEL.into(), set.name_any());
        policy
            .annotations_mut()
            .insert(RECORD.into(), serde_json::to_string(&Record { generation, metadata, discovered })?);
        policy.owner_references_mut().extend(set.controller_owner_ref(&()));
        (policy.metadata.namespace, policy.spec) = (set.namespace(), spec);
        Ok(policy)
    }
}

/// It is small, since every cached policy has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    application: Box<str>,
    owned: Option<Box<Owned>>,
    pub(super) standing: Standing,
    pub(super) claims: Claims,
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
    discovered: Discovered,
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
                        discovered: record.discovered,
                    })
                },
            );
        Self {
            application: policy.spec.application_ref.name.as_str().into(),
            owned,
            standing: Standing::of(policy),
            claims: policy.unreadable_field().map_or_else(|| Claims::of(&policy.spec), |_| Claims::default()),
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

    pub(super) fn discovered(&self) -> Option<&Discovered> {
        self.owned.as_ref().map(|owned| &owned.discovered)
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

/// The policy of a set with no variables and no `discover`. Of `present`, all stays that no template has given it.
pub fn made(
    set: &ImageUpdatePolicySet,
    application: &str,
    present: Option<ImageUpdatePolicy>,
) -> serde_json::Result<ImageUpdatePolicy> {
    Wanted::of(&set.spec.template)?.for_application(application).made(set, application, present)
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
