//! The environments of a chain, their registry and their approvals, and the record of what has really run.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::api::ImageUpdatePolicy;
use crate::controller::simulation::kinds::Kind;
use crate::controller::simulation::scenario::{
    ALIASES, FIRST_TAG, NAMESPACE, REPOSITORY_URL, Scenario, Versions,
};
use crate::controller::simulation::world::application_status::status;
use crate::controller::simulation::world::argocd::{ArgoCd, Manifests, SyncResult};
use crate::controller::simulation::world::parameter;
use crate::controller::simulation::world::registry::Builds;
use crate::controller::simulation::world::workload::{Health, Images};

pub const NAMES: [&str; 4] = ["dev", "staging-a", "staging-b", "prod"];
pub const UPSTREAMS: [&[usize]; 4] = [&[], &[0], &[0], &[1, 2]];
pub const PROD: usize = 3;
/// The policies have the first two of `ALIASES`.
pub const IMAGES: usize = 2;
pub const SOAK: SignedDuration = SignedDuration::from_secs(600);

/// One for each image.
pub type Digests = [String; IMAGES];

#[derive(Debug)]
pub struct Settings {
    pub scenario: Scenario,
    /// For each environment.
    pub pin_digest: [bool; 4],
    pub needs_approval: [bool; 4],
    /// Whether each upstream has `healthyFor` as long as the soak.
    pub holds_for_soak: bool,
}

/// A time in which versions really ran together and healthy.
pub struct Stay {
    pub digests: Digests,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
}

pub struct Stage {
    pub application: Value,
    pub policy: ImageUpdatePolicy,
    pub argocd: ArgoCd,
    /// The images and tags that crash here.
    pub crashing: BTreeSet<(usize, String)>,
    /// What each version in its Pods stood for when they pulled it.
    pulled: BTreeMap<(usize, String), String>,
    pub stays: Vec<Stay>,
}

/// What a watch brings.
#[derive(Clone)]
pub enum Change {
    Application(Value),
    Policy(Value),
    Approvals(Vec<Value>),
}

pub struct World {
    pub random: Rng,
    pub settings: Settings,
    pub now: Timestamp,
    pub registry: [Builds; 3],
    pub stages: Vec<Stage>,
    pub approvals: Vec<Value>,
    /// Each that has ever been made.
    pub all_approvals: Vec<Value>,
    /// Those that no process has been given yet.
    pub changes: Vec<Change>,
    pub writes: usize,
    pub reasons: BTreeSet<String>,
    pub breach: Option<String>,
    pub story: Vec<String>,
}

impl Settings {
    pub fn draw(random: &mut Rng) -> Self {
        let mut scenario = Scenario::draw(random);
        let second =
            random.choice([Kind::Deployment, Kind::Deployment, Kind::StatefulSet, Kind::OnDelete]).unwrap();
        scenario.kinds = [vec![Kind::Deployment], vec![second], vec![Kind::Deployment]];
        let is_exact = random.bool();
        Self {
            scenario,
            pin_digest: [(); 4].map(|()| is_exact || random.u8(..4) == 0),
            needs_approval: [random.u8(..6) == 0, false, false, random.bool()],
            holds_for_soak: random.u8(..4) == 0,
        }
    }
}

impl World {
    pub fn new(settings: Settings, random: Rng) -> Self {
        let now: Timestamp = "2026-06-01T00:00:00Z".parse().unwrap();
        let before = now - SOAK * 2;
        let mut builds = Builds::default();
        builds.push(FIRST_TAG, Some(before), before, true);
        let registry = ALIASES.map(|_| builds.clone());
        let stages = (0..NAMES.len()).map(|index| Stage::new(index, &settings, &registry, before)).collect();
        let mut world = Self {
            random,
            settings,
            now: before,
            registry,
            stages,
            approvals: Vec::new(),
            all_approvals: Vec::new(),
            changes: Vec::new(),
            writes: 0,
            reasons: BTreeSet::new(),
            breach: None,
            story: Vec::new(),
        };
        (0..NAMES.len()).for_each(|index| world.publish(index));
        Self { now, ..world }
    }

    pub fn tell(&mut self, what: impl std::fmt::Display) {
        if self.breach.is_none() {
            self.story.push(format!("{} {what}", self.now.strftime("%d %T")));
        }
    }

    pub fn require(&mut self, is_kept: bool, breach: impl FnOnce() -> String) {
        if !is_kept {
            self.breach.get_or_insert_with(breach);
        }
    }

    pub fn asked_for(&self, stage: usize) -> Versions {
        std::array::from_fn(|image| {
            parameter(&self.stages[stage].application, image).unwrap_or(FIRST_TAG).into()
        })
    }

    /// What a Pod would get now.
    pub fn digest(&self, image: usize, version: &str) -> String {
        self.registry[image].find(&version.parse().unwrap()).unwrap().digest.to_string()
    }

    pub fn edit_application(&mut self, stage: usize, edit: impl FnOnce(&mut Value)) {
        let application = &mut self.stages[stage].application;
        let before = application.clone();
        edit(application);
        if *application != before {
            application["metadata"]["generation"] =
                (before["metadata"]["generation"].as_i64().unwrap() + 1).into();
            self.changes.push(Change::Application(application.clone()));
        }
    }

    pub fn edit_policy(&mut self, stage: usize, edit: impl FnOnce(&mut ImageUpdatePolicy)) {
        let policy = &mut self.stages[stage].policy;
        let before = policy.clone();
        edit(policy);
        if *policy != before {
            let version: u64 = before.metadata.resource_version.unwrap().parse().unwrap();
            policy.metadata.resource_version = Some((version + 1).to_string());
            policy.metadata.generation =
                before.metadata.generation.map(|it| it + i64::from(policy.spec != before.spec));
            self.changes.push(Change::Policy(json!(policy)));
        }
    }

    pub fn edit_approvals(&mut self, edit: impl FnOnce(&mut Vec<Value>)) {
        edit(&mut self.approvals);
        self.changes.push(Change::Approvals(self.approvals.clone()));
    }

    /// Argo CD's next step or, with none, a person's help. Returns whether there was either.
    pub fn step_argocd(&mut self, index: usize) -> bool {
        let source = self.stages[index].application["spec"]["source"].clone();
        let wanted = Manifests { source, commit: 0, versions: self.asked_for(index) };
        let Stage { argocd, crashing, application, .. } = &mut self.stages[index];
        let images = Images { registry: &self.registry, crashing };
        let is_asked = application["metadata"]["annotations"] != json!({});
        let done = argocd.step(wanted, SyncResult::Succeeds, images, &mut self.random, self.now);
        let Some(done) =
            done.or(is_asked.then(|| "refreshes".into())).or_else(|| argocd.get_help(images, self.now))
        else {
            return false;
        };
        self.tell(format!("  Argo CD, for {}, {done}: {}", NAMES[index], self.stages[index].argocd));
        self.publish(index);
        true
    }

    /// Writes the Application's status, and notes what really runs.
    pub fn publish(&mut self, index: usize) {
        self.stages[index].argocd.assess(self.now);
        let mut pulled = BTreeMap::new();
        for image in 0..IMAGES {
            for version in self.stages[index].argocd.in_pods(image) {
                let known = self.stages[index].pulled.get(&(image, version.clone())).cloned();
                pulled
                    .insert((image, version.clone()), known.unwrap_or_else(|| self.digest(image, &version)));
            }
        }
        let Stage { argocd, stays, .. } = &mut self.stages[index];
        let running = |image: usize| {
            let all: Vec<&String> =
                argocd.workloads_of(image).flat_map(|workload| workload.serving()).collect();
            all.iter().all(|version| *version == all[0]).then(|| pulled[&(image, all[0].clone())].clone())
        };
        let digests =
            (argocd.health() == Health::Healthy).then(|| Some([running(0)?, running(1)?])).flatten();
        let open = stays.last_mut().filter(|stay| stay.until.is_none());
        if open.as_ref().map(|stay| &stay.digests) != digests.as_ref() {
            open.into_iter().for_each(|stay| stay.until = Some(self.now));
            stays.extend(digests.map(|digests| Stay { digests, since: self.now, until: None }));
        }
        let status = status(argocd, self.settings.scenario.argocd, self.now);
        self.stages[index].pulled = pulled;
        self.edit_application(index, |app| {
            (app["status"], app["metadata"]["annotations"]) = (status, json!({}))
        });
    }
}

impl Stage {
    fn new(index: usize, settings: &Settings, registry: &[Builds; 3], before: Timestamp) -> Self {
        let name = NAMES[index];
        let metadata = json!({ "name": name, "namespace": NAMESPACE, "uid": name, "generation": 1, "resourceVersion": "1" });
        let source = json!({ "repoURL": REPOSITORY_URL, "path": "chart" });
        let image = |alias: &&str| {
            let target = json!({ "helm": { "tag": format!("{alias}.tag") } });
            json!({ "alias": alias, "repository": format!("example.com/{alias}"), "target": target, "pinDigest": settings.pin_digest[index] })
        };
        let from: Vec<Value> =
            UPSTREAMS[index].iter().map(|upstream| json!({ "name": NAMES[*upstream] })).collect();
        let soak = format!("{}s", SOAK.as_secs());
        let spec = json!({
            "applicationRef": { "name": name },
            "preflight": "Disabled",
            "rollback": if settings.scenario.rollback { "OnFailure" } else { "Never" },
            "images": ALIASES[..IMAGES].iter().map(image).collect::<Vec<_>>(),
            "healthyFor": (settings.holds_for_soak && index != PROD).then_some(&soak),
            "promotion": (!from.is_empty()).then(|| json!({ "from": from, "soak": soak })),
            "approval": settings.needs_approval[index].then_some("Manual"),
        });
        let manifests =
            Manifests { source: source.clone(), commit: 0, versions: ALIASES.map(|_| FIRST_TAG.into()) };
        let crashing = BTreeSet::new();
        Self {
            application: json!({ "metadata": metadata, "spec": { "source": source, "syncPolicy": { "automated": {} } } }),
            policy: serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap(),
            argocd: ArgoCd::synced(
                &settings.scenario,
                manifests,
                Images { registry, crashing: &crashing },
                before,
            ),
            crashing,
            pulled: BTreeMap::new(),
            stays: Vec::new(),
        }
    }
}
