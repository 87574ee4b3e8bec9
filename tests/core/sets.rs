use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use landfall::api::{ImageUpdatePolicy, ImageUpdatePolicySet, SetStatus};
use landfall::argocd::Application;
use landfall::sets::{self, Attempt, Change, Facts, Member};
use serde_json::{Value, json};

use crate::{merged, yaml};

/// A namespace, with an API server that does what is planned.
#[derive(Default)]
struct Fleet {
    sets: Vec<ImageUpdatePolicySet>,
    apps: Vec<Application>,
    policies: BTreeMap<String, ImageUpdatePolicy>,
    refusals: HashMap<Attempt, String>,
    seconds: i64,
}

fn edited<T: serde::Serialize + serde::de::DeserializeOwned>(object: &T, patch: &str) -> T {
    serde_json::from_value(merged(json!(object), patch)).unwrap()
}

impl Fleet {
    /// The set `one` takes `shop-*`, and has made the policies of `shop-a` and `shop-b`.
    fn new() -> Self {
        let mut fleet = Self::default();
        fleet.app("shop-a", "{}").app("shop-b", "{}").app("other", "{}").set("one", "namePatterns: [shop-*]");
        assert_eq!(fleet.round(), ["one creates shop-a", "one creates shop-b"]);
        fleet
    }

    fn app(&mut self, name: &str, patch: &str) -> &mut Self {
        let app = json!({ "metadata": { "name": name }, "status": { "sync": { "comparedTo": { "source": { "repoURL": "git" } } } } });
        self.apps.retain(|app| app.name != name);
        self.apps.push(Application::from_json(&merged(app, patch)));
        self.apps.sort_by_key(|app| app.name.clone());
        self
    }

    fn set(&mut self, name: &str, spec: &str) -> &mut Self {
        let template = yaml("template: {spec: {images: [{alias: api, repository: a.io/api}]}}");
        let created = Timestamp::from_second(self.sets.len() as i64).unwrap();
        let metadata = json!({ "name": name, "namespace": "argocd", "uid": name, "generation": 1, "creationTimestamp": created });
        self.sets.push(
            serde_json::from_value(json!({ "metadata": metadata, "spec": merged(template, spec) })).unwrap(),
        );
        self
    }

    fn edit_set(&mut self, spec: &str) -> &mut Self {
        self.sets[0] = edited(&self.sets[0], &format!("spec: {{{spec}}}"));
        *self.sets[0].metadata.generation.as_mut().unwrap() += 1;
        self
    }

    fn edit(&mut self, name: &str, patch: &str) -> &mut Self {
        self.store(edited(&self.policies[name], patch))
    }

    fn store(&mut self, mut policy: ImageUpdatePolicy) -> &mut Self {
        let name = policy.metadata.name.clone().unwrap();
        let before = self.policies.get(&name);
        policy.metadata.generation =
            Some(before.map_or(1, |before| {
                before.metadata.generation.unwrap() + i64::from(before.spec != policy.spec)
            }));
        self.policies.insert(name, policy);
        self
    }

    fn report(&mut self, name: &str, state: &str, reason: &str, conditions: [&str; 4]) -> &mut Self {
        let condition = |(name, status)| json!({ "type": name, "status": status, "reason": "", "message": "", "lastTransitionTime": Timestamp::UNIX_EPOCH });
        let conditions: Value = ["Ready", "UpdatePending", "UpdateApplied", "Stalled"]
            .into_iter()
            .zip(conditions)
            .map(condition)
            .collect();
        let generation = self.policies[name].metadata.generation;
        self.edit(name, &json!({ "status": { "observedGeneration": generation, "state": state, "reason": reason, "conditions": conditions } }).to_string())
    }

    /// What is done, after which nothing more may be.
    fn round(&mut self) -> Vec<String> {
        let done = self.step();
        assert_eq!(self.step(), NOTHING, "after {done:?}");
        let settled = self.sets.clone();
        self.step();
        assert_eq!(json!(self.sets), json!(settled), "a status does not stand still");
        done
    }

    fn step(&mut self) -> Vec<String> {
        self.seconds += 1;
        let members: Vec<_> =
            self.policies.iter().map(|(name, policy)| (name.clone(), Member::of(policy))).collect();
        let plans = sets::plan(&Facts {
            sets: &self.sets.iter().collect::<Vec<_>>(),
            applications: &self.apps.iter().map(|app| (app, app.lists_children())).collect::<Vec<_>>(),
            policies: &members.iter().map(|(name, member)| (name.as_str(), member)).collect(),
            refusals: &self.refusals,
            now: Timestamp::from_second(self.seconds).unwrap(),
        });
        let mut done = Vec::new();
        for (index, plan) in plans.into_iter().enumerate() {
            self.sets[index].status = Some(plan.status);
            for (name, change) in plan.changes {
                let verb = match change {
                    Change::Create => "creates",
                    Change::Update(_) => "updates",
                    Change::Delete(_) => "deletes",
                    Change::Release(_) => "releases",
                };
                assert_eq!(self.policies.contains_key(&name), verb != "creates");
                done.push(format!("{} {verb} {name}", self.sets[index].metadata.name.as_ref().unwrap()));
                if verb == "deletes" {
                    self.policies.remove(&name);
                } else if verb == "releases" {
                    self.store(sets::released(self.policies[&name].clone()));
                } else {
                    self.store(
                        sets::made(&self.sets[index], &name, self.policies.get(&name).cloned()).unwrap(),
                    );
                }
            }
        }
        done
    }

    fn status(&self) -> &SetStatus {
        self.sets[0].status.as_ref().unwrap()
    }

    fn skipped(&self) -> Vec<String> {
        self.status()
            .skipped
            .iter()
            .map(|skipped| format!("{} {}", skipped.application, skipped.reason))
            .collect()
    }

    fn summary(&self) -> String {
        let status = self.status();
        let conditions: Vec<&str> =
            status.conditions.iter().map(|condition| condition.status.as_str()).collect();
        format!(
            "{} {} {} {}",
            status.applied,
            status.state.unwrap(),
            status.reason.unwrap(),
            conditions.join(",")
        )
    }
}

const NOTHING: [&str; 0] = [];

#[test]
fn names_and_labels_must_both_fit() {
    let mut fleet = Fleet::new();
    fleet
        .app("shop-a", "metadata: {labels: {tier: front, a.io/b: ''}}")
        .app("other", "metadata: {labels: {tier: front}}");
    assert_eq!(fleet.edit_set("selector: {matchLabels: {tier: front}}").round(), ["one deletes shop-b"]);
    assert_eq!(fleet.edit_set("namePatterns: null").round(), ["one creates other"]);
    assert_eq!(
        fleet.edit_set("selector: {matchExpressions: [{key: a.io/b, operator: Exists}]}").round(),
        ["one deletes other"]
    );
    assert_eq!(fleet.edit_set("excludeNamePatterns: ['*-a']").round(), ["one deletes shop-a"]);
    assert_eq!(fleet.summary(), "0/0 Blocked ApplicationNotFound False,False,Unknown,False");
}

#[test]
fn a_parent_or_what_could_be_one_gets_no_policy() {
    let mut fleet = Fleet::new();
    fleet
        .app("shop-a", "status: {resources: [{group: argoproj.io, kind: Application, name: child}]}")
        .app("shop-new", "status: null");
    assert_eq!(fleet.round(), ["one deletes shop-a"]);
    assert_eq!((fleet.status().matched, fleet.skipped()), (3, vec!["shop-a ParentApplication".into()]));
    assert_eq!(fleet.app("shop-new", "{}").app("shop-b", "status: null").round(), ["one creates shop-new"]);
}

#[test]
fn a_persons_policy_is_never_touched() {
    let mut fleet = Fleet::new();
    let own = |name: &str, application: &str| {
        edited(
            &fleet.policies["shop-a"],
            &format!(
                "{{metadata: {{name: {name}, ownerReferences: null}}, spec: {{applicationRef: {{name: {application}}}}}}}"
            ),
        )
    };
    let (same_name, same_application, orphan) =
        (own("shop-c", "other"), own("mine", "shop-b"), own("shop-a", "shop-a"));
    fleet
        .store(same_name)
        .store(same_application)
        .store(orphan)
        .app("shop-c", "{}")
        .edit_set("template: {spec: {dryRun: true}}");
    assert_eq!(fleet.round(), ["one deletes shop-b"]);
    assert_eq!(fleet.skipped(), ["shop-a PolicyConflict", "shop-b PolicyConflict", "shop-c PolicyConflict"]);
    assert_eq!(fleet.edit_set("namePatterns: [none]").round(), NOTHING);
}

#[test]
fn a_manifest_applied_over_a_policy_makes_it_a_persons() {
    let mut fleet = Fleet::new();
    fleet.edit("shop-a", "metadata: {managedFields: [{operation: Apply, fieldsV1: {'f:metadata': {}}}, {operation: Update, fieldsV1: {'f:spec': {}}}]}");
    assert_eq!(fleet.round(), NOTHING);
    fleet.edit("shop-a", "metadata: {managedFields: [{operation: Apply, fieldsV1: {'f:spec': {}}}]}");
    fleet.edit("shop-b", "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}}");
    assert_eq!(
        fleet.edit_set("excludeNamePatterns: [shop-b]").round(),
        ["one releases shop-a", "one releases shop-b"]
    );
    assert_eq!(
        (fleet.skipped(), json!(fleet.policies["shop-a"].metadata.owner_references)),
        (vec!["shop-a PolicyConflict".into()], json!([]))
    );
}

#[test]
fn a_new_template_reaches_all_but_an_edited_policy() {
    let mut fleet = Fleet::new();
    assert_eq!(fleet.edit("shop-a", "spec: {suspend: true}").round(), NOTHING);
    assert_eq!(fleet.edit_set("template: {spec: {interval: 5m}}").round(), ["one updates shop-b"]);
    assert_eq!(fleet.skipped(), ["shop-a EditedElsewhere"]);
    assert_eq!(fleet.edit("shop-a", "spec: {suspend: false, interval: 5m}").round(), ["one updates shop-a"]);
    assert_eq!(
        fleet.edit_set("template: {spec: {interval: 6m}}").round(),
        ["one updates shop-a", "one updates shop-b"]
    );
    assert_eq!((fleet.policies["shop-a"].spec.interval.as_str(), fleet.skipped().len()), ("6m", 0));
}

/// Policies in clusters have this form, so a later release must read it.
#[test]
fn the_record_of_a_sets_write_keeps_its_form() {
    let mut fleet = Fleet::new();
    fleet
        .edit_set("template: {metadata: {labels: {a: b}, annotations: {c: d}}, spec: {suspend: true}}")
        .round();
    let record = &fleet.policies["shop-a"].metadata.annotations.as_ref().unwrap()["landfall.dev/generated"];
    assert_eq!(record, r#"{"generation":2,"labels":{"a":"b"},"annotations":{"c":"d"}}"#);
}

#[test]
fn labels_follow_the_template_and_keep_a_persons() {
    let mut fleet = Fleet::new();
    fleet.edit_set("template: {metadata: {labels: {gone: a, changed: a, kept: a}}}").round();
    assert_eq!(fleet.edit("shop-a", "metadata: {labels: {kept: mine, own: mine}}").round(), NOTHING);
    fleet.edit_set("template: {metadata: {labels: {gone: null, changed: b}}}").round();
    assert_eq!(
        json!(fleet.policies["shop-a"].metadata.labels),
        yaml("{changed: b, kept: mine, own: mine, landfall.dev/set: one}")
    );
}

#[test]
fn an_application_goes_to_one_set_and_keeps_its_policy() {
    let mut fleet = Fleet::new();
    assert_eq!(fleet.set("a-younger", "namePatterns: ['*']").round(), ["a-younger creates other"]);
    assert_eq!(
        fleet.set("strong", "{namePatterns: [shop-b], priority: 1}").round(),
        ["strong updates shop-b"]
    );
    assert_eq!(fleet.skipped(), ["shop-b PolicyConflict"]);
    assert_eq!(json!(fleet.policies["shop-b"].metadata.owner_references).as_array().unwrap().len(), 1);
    assert_eq!(fleet.edit_set("namePatterns: [none]").round(), ["a-younger updates shop-a"]);
}

#[test]
fn an_invalid_set_loses_no_policy() {
    for mistake in [
        "namePatterns: ['shop-[']",
        "selector: {matchExpressions: [{key: a, operator: Is}]}",
        "template: {spec: {preflight: Later}}",
    ] {
        let mut fleet = Fleet::new();
        assert_eq!(
            fleet.edit_set(mistake).set("next", "namePatterns: [shop-*]").round(),
            NOTHING,
            "{mistake}"
        );
        assert_eq!(fleet.summary(), "0/0 Blocked InvalidSpec False,False,Unknown,False");
    }
}

#[test]
fn the_status_sums_the_policies_up() {
    let (mut fleet, landed) = (Fleet::new(), ["True", "False", "True", "False"]);
    fleet.report("shop-a", "Applied", "Running", landed).round();
    assert_eq!(fleet.summary(), "1/2 Pending Scanning Unknown,True,Unknown,False");
    fleet.report("shop-b", "Stalled", "Degraded", ["True", "False", "False", "True"]).round();
    assert_eq!(fleet.summary(), "1/2 Stalled Degraded True,False,False,True");
    assert_eq!(
        (fleet.status().message.as_str(), json!(fleet.status().states)),
        ("1 of 2 policies: shop-b", yaml("{Applied: 1, Stalled: 1}"))
    );
    fleet.report("shop-b", "Applied", "Running", landed).round();
    assert_eq!(fleet.summary(), "2/2 Applied Running True,False,True,False");

    // What was applied under the last template says nothing of this one.
    fleet.edit_set("template: {spec: {interval: 5m}}").step();
    assert_eq!(fleet.summary(), "0/2 Pending AwaitingWrite Unknown,True,Unknown,False");
    fleet.round();
    assert_eq!(fleet.summary(), "0/2 Pending Scanning Unknown,True,Unknown,False");

    fleet.refusals.insert(sets::attempt(&fleet.sets[0], "shop-c"), "over quota".into());
    assert_eq!(fleet.app("shop-c", "{}").app("shop-d", "{}").round(), ["one creates shop-d"]);
    assert_eq!(fleet.summary(), "0/4 Blocked WriteRefused False,True,Unknown,False");
    assert!(fleet.status().message.contains("shop-c, which is tried again: over quota"));
}
