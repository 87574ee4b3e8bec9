//! All that is outside landfall, and outlasts its restarts.

pub mod api_server;
pub mod application_status;
pub mod argocd;
pub mod forge;
pub mod registry;
pub mod repository;
pub mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::scenario::{
    ALIASES, APPLICATIONS, FIRST_TAG, MIN_AGE_SECONDS, NAMESPACE, PolicyId, REPOSITORY_URL, Scenario,
    Versions,
};
use crate::argocd::REFRESH_ANNOTATION;
use api_server::{ApiServer, generation};
use argocd::{ArgoCd, Manifests, SyncResult};
use forge::Forge;
use registry::Builds;
use repository::Repository;
use workload::Images;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    /// Of one image.
    Registry(usize),
    Git,
    Forge,
    Renderer,
    ApiServer,
    /// That watch brings nothing, while writes go through.
    ApplicationWatch,
    PolicyWatch,
    /// An admission rule refuses each patch.
    Admission,
}

pub struct World {
    pub random: Rng,
    pub scenario: Scenario,
    /// The wall clock, which can be set.
    pub now: Timestamp,
    /// What timers go by.
    pub elapsed: Duration,
    pub outages: BTreeSet<Outage>,
    /// Set while no process of landfall runs.
    pub is_landfall_down: bool,
    pub api: ApiServer,
    /// For each image.
    pub registry: [Builds; 3],
    /// The images and tags whose Pods never get ready.
    pub crashing: BTreeSet<(usize, String)>,
    pub repository: Repository,
    pub forge: Forge,
    /// For each Application.
    pub argocd: Vec<ArgoCd>,
    /// How it really stood, by Application and by the generation that first showed that.
    argocd_history: BTreeMap<(usize, i64), ArgoCd>,
    /// What has happened, for the reader of a failure.
    pub story: Vec<String>,
}

/// The version that an Application's own parameter gives an image.
pub fn parameter(application: &Value, image: usize) -> Option<&str> {
    let name = format!("{}.tag", ALIASES[image]);
    let parameters = application["spec"]["source"]["helm"]["parameters"].as_array()?;
    parameters.iter().find(|parameter| parameter["name"] == name)?["value"].as_str()
}

impl World {
    /// Each image has had its first tag for long, and that has landed.
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let scenario = Scenario::draw(&mut random);
        let now: Timestamp = "2026-06-01T00:00:00Z".parse().unwrap();
        let before = now - SignedDuration::from_secs(MIN_AGE_SECONDS);
        let mut builds = Builds::default();
        builds.push(FIRST_TAG, Some(before), before, true);
        let mut world = Self {
            random,
            scenario: scenario.clone(),
            now,
            elapsed: Duration::ZERO,
            outages: BTreeSet::new(),
            is_landfall_down: false,
            api: ApiServer::default(),
            registry: ALIASES.map(|_| builds.clone()),
            crashing: BTreeSet::new(),
            repository: Repository::new(before),
            forge: Forge::default(),
            argocd: Vec::new(),
            argocd_history: BTreeMap::new(),
            story: Vec::new(),
        };
        for (index, name) in APPLICATIONS[..=scenario.application_of(PolicyId::Peer)].iter().enumerate() {
            world.api.applications.push(json!({
                "metadata": { "name": name, "namespace": NAMESPACE, "uid": name, "generation": 1, "annotations": {} },
                "spec": { "source": { "repoURL": REPOSITORY_URL, "path": "chart" }, "syncPolicy": { "automated": {} } },
            }));
            let images = Images { registry: &world.registry, crashing: &world.crashing };
            world.argocd.push(ArgoCd::synced(&scenario, world.manifests(index), images, before));
            world.publish_argocd(index);
        }
        world.api.put_policy(PolicyId::Main, scenario.policy(PolicyId::Main));
        if scenario.peer.is_some() {
            world.api.put_policy(PolicyId::Peer, scenario.policy(PolicyId::Peer));
        }
        if scenario.older() == Some(PolicyId::Rival) {
            let mut rival = scenario.policy(PolicyId::Rival);
            rival.spec.suspend = world.one_in(4);
            world.api.put_policy(PolicyId::Rival, rival);
        }
        world
    }

    pub fn one_in(&mut self, n: u8) -> bool {
        self.random.u8(..n) == 0
    }

    pub fn tell(&mut self, what: impl std::fmt::Display) {
        self.story.push(format!("{} {what}", self.now.strftime("%d %T")));
    }

    pub fn pass(&mut self, time: Duration) {
        self.elapsed += time;
        self.now += time;
    }

    pub fn is_down(&self, outage: Outage) -> bool {
        self.outages.contains(&outage)
    }

    /// What an Application asks for: by its parameters, or else by the values in git.
    pub fn asked_for(&self, application: usize) -> Versions {
        let in_git = self.repository.versions();
        std::array::from_fn(|image| {
            parameter(&self.api.applications[application], image).unwrap_or(&in_git[image]).into()
        })
    }

    /// How Argo CD and the Pods stood when an Application had this generation.
    pub fn argocd_at(&self, application: usize, generation: i64) -> &ArgoCd {
        self.argocd_history.range(..=(application, generation)).next_back().unwrap().1
    }

    /// Returns whether Argo CD had anything to do. A sync, if one is due, has this result.
    pub fn step_argocd(&mut self, application: usize, result: SyncResult) -> bool {
        let wanted = self.manifests(application);
        let images = Images { registry: &self.registry, crashing: &self.crashing };
        let done = self.argocd[application].step(wanted, result, images, &mut self.random, self.now);
        let annotations = &self.api.applications[application]["metadata"]["annotations"];
        let done = done.or(annotations.get(REFRESH_ANNOTATION).map(|_| "refreshes".into()));
        let Some(done) = done else { return false };
        self.tell(format!(
            "Argo CD, for {}, {done}: {}",
            APPLICATIONS[application], self.argocd[application]
        ));
        self.publish_argocd(application);
        self.pass(Duration::from_secs(2));
        true
    }

    /// For what happens beside Argo CD's own steps. `change` is also given the time.
    pub fn change_argocd<T>(
        &mut self,
        application: usize,
        change: impl FnOnce(&mut ArgoCd, Images<'_>, Timestamp) -> T,
    ) -> T {
        let before = self.argocd[application].clone();
        let images = Images { registry: &self.registry, crashing: &self.crashing };
        let result = change(&mut self.argocd[application], images, self.now);
        if self.argocd[application] != before {
            self.publish_argocd(application);
        }
        result
    }

    /// Writes the Application's status, which also answers a request for a refresh.
    fn publish_argocd(&mut self, application: usize) {
        self.argocd[application].assess(self.now);
        let argocd = &self.argocd[application];
        self.api.edit_application(application, |app| {
            app["status"] = application_status::status(argocd, self.scenario.argocd, self.now);
            app["metadata"]["annotations"] = json!({});
        });
        let generation = generation(&self.api.applications[application]);
        self.argocd_history.insert((application, generation), argocd.clone());
    }

    fn manifests(&self, application: usize) -> Manifests {
        Manifests {
            source: self.api.applications[application]["spec"]["source"].clone(),
            commit: self.repository.tips.base,
            versions: self.asked_for(application),
        }
    }
}
