//! The process of landfall that has one environment's policy. It runs only when the cache, the scanner or a timer that it
//! has asked for wakes it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::world::{Change, NAMES, UPSTREAMS, World};
use crate::api::{GitDefaults, ImageUpdatePolicy, PolicyRef};
use crate::argocd::{Application, ApplicationPatch, REFRESH_ANNOTATION};
use crate::controller::cache::{Cache, Name};
use crate::controller::environment::Environment;
use crate::controller::patch::PatchReply;
use crate::controller::reconcile::Reconciler;
use crate::controller::requeue::Requeue;
use crate::controller::simulation::scenario::{NAMESPACE, image_index, tag};
use crate::controller::simulation::workers::scanner::find_best;
use crate::controller::simulation::world::api_server::failure;
use crate::controller::upstreams::RemoteAnswer;
use crate::notify::Outgoing;
use crate::plan::Event;
use crate::plan::builds::{BuildAnswers, BuildQuery};
use crate::plan::clearance::{Approval, RemotePolicy, UpstreamRequest};
use crate::plan::git::{GitAnswers, GitRequests};
use crate::plan::proof::{Baseline, RenderAnswer, RenderQuery, RenderRequests};
use crate::plan::scan::{Scan, ScanRequest};
use crate::registry::FoundTag;
use crate::telemetry::{Backlog, Trace};

pub struct Process {
    stage: usize,
    cache: Arc<Cache>,
    reconciler: Reconciler,
    woken: UnboundedReceiver<PolicyRef>,
    scans: Vec<ScanRequest>,
    pub is_due: bool,
    pub timer: Option<Timestamp>,
}

impl Process {
    pub fn start(stage: usize, world: &World) -> Self {
        let cache = Arc::new(Cache::empty(NAMESPACE));
        let (wake, woken) = unbounded();
        cache.report_to(wake);
        let reconciler = Reconciler::new(cache.clone(), NAMESPACE.into(), GitDefaults::default());
        let mut process =
            Self { stage, cache, reconciler, woken, scans: Vec::new(), is_due: false, timer: None };
        process.watch(&Change::Approvals(world.approvals.clone()));
        for stage in &world.stages {
            process.watch(&Change::Application(stage.application.clone()));
            process.watch(&Change::Policy(json!(stage.policy)));
        }
        process
    }

    pub fn watch(&mut self, change: &Change) {
        let is_read = |object: &Value| {
            UPSTREAMS[self.stage]
                .iter()
                .chain([&self.stage])
                .any(|stage| object["metadata"]["name"] == NAMES[*stage])
        };
        match change {
            // The others would only cost time.
            Change::Application(object) | Change::Policy(object) if !is_read(object) => {}
            Change::Application(application) => self.cache.feed_application(application),
            Change::Policy(policy) => self.cache.feed_policy(
                Name::new(NAMESPACE, policy["metadata"]["name"].as_str().unwrap()),
                Some(policy),
            ),
            Change::Approvals(all) => self.cache.feed_approval_list(all),
        }
        while let Ok(policy) = self.woken.try_recv() {
            self.is_due |= policy.name == NAMES[self.stage];
        }
    }

    pub fn reconcile(&mut self, runtime: &Runtime, world: &mut World) {
        let (now, asked) = (world.now, self.scans.clone());
        let environment = Surroundings {
            stage: self.stage,
            world: RefCell::new(world),
            scans: RefCell::new(&mut self.scans),
        };
        let key = PolicyRef::new(NAMES[self.stage]).within(NAMESPACE);
        self.timer = match runtime.block_on(self.reconciler.reconcile(&environment, &key)) {
            Requeue::After(wait) => Some(now + wait),
            Requeue::Behind | Requeue::PutOff(..) => Some(now),
            Requeue::OnChange | Requeue::Never => None,
        };
        self.is_due = self.scans != asked;
    }
}

/// Its scanner answers at once, and its policies write by patches, with no proof.
struct Surroundings<'a> {
    stage: usize,
    world: RefCell<&'a mut World>,
    scans: RefCell<&'a mut Vec<ScanRequest>>,
}

impl Environment for Surroundings<'_> {
    fn now(&self) -> Timestamp {
        self.world.borrow().now
    }

    fn scans(&self, _: &PolicyRef) -> HashMap<String, Scan> {
        let scan = |request: &ScanRequest| {
            let found = find_best(
                &self.world.borrow().registry[image_index(&request.alias)],
                request,
                Timestamp::UNIX_EPOCH,
            );
            (
                request.alias.clone(),
                Scan { query: request.query.clone(), answer: Some(Ok(found.into())), in_flight: false },
            )
        };
        self.scans.borrow().iter().map(scan).collect()
    }

    fn found_tag(&self, _: &PolicyRef, _: &str) -> Option<FoundTag> {
        None
    }

    fn git_answers(&self, _: &PolicyRef) -> GitAnswers {
        GitAnswers::default()
    }

    fn render_answers(&self, _: &PolicyRef) -> Vec<(RenderQuery, RenderAnswer)> {
        Vec::new()
    }

    fn remote_upstreams(&self, _: &PolicyRef) -> Vec<(RemotePolicy, RemoteAnswer)> {
        Vec::new()
    }

    fn request_scans(&self, _: &PolicyRef, requests: Vec<ScanRequest>) {
        **self.scans.borrow_mut() = requests;
    }

    fn request_git(&self, _: &PolicyRef, _: GitRequests, _: &[Trace]) {}

    fn request_renders(&self, _: &PolicyRef, _: RenderRequests, _: &[Trace]) {}

    fn build_answers(&self, _: &PolicyRef) -> Option<BuildAnswers> {
        None
    }

    fn compute<T>(&self, _: bool, work: impl FnOnce() -> T) -> T {
        work()
    }

    fn has_backlog(&self, _: Backlog) -> bool {
        false
    }

    fn request_baseline(&self, _: &PolicyRef, _: Option<Baseline>) {}

    fn request_builds(&self, _: &PolicyRef, _: Vec<BuildQuery>) {}

    fn deliveries(&self, _: &PolicyRef) -> Vec<(String, String)> {
        Vec::new()
    }

    fn request_deliveries(&self, _: &PolicyRef, _: Outgoing) {}

    fn request_upstreams(&self, _: &PolicyRef, _: Vec<UpstreamRequest>) {}

    async fn replace_status(&self, sent: &ImageUpdatePolicy) -> kube::Result<ImageUpdatePolicy> {
        let world = &mut **self.world.borrow_mut();
        if world.stages[self.stage].policy.metadata.resource_version != sent.metadata.resource_version {
            return Err(failure(409));
        }
        world.writes += 1;
        world.edit_policy(self.stage, |policy| {
            policy.status = serde_json::from_value(json!(sent.status)).unwrap()
        });
        let status = sent.status.as_ref().unwrap();
        let seconds: Vec<_> =
            status.releases.iter().map(|it| (it.healthy_seconds, it.running.is_some())).collect();
        world.tell(format!("    {}: {} {seconds:?}", NAMES[self.stage], status.message));
        Ok(world.stages[self.stage].policy.clone())
    }

    async fn patch_application(&self, _: &Application, patch: &ApplicationPatch) -> kube::Result<PatchReply> {
        let world = &mut **self.world.borrow_mut();
        let operations: json_patch::Patch = serde_json::from_value(patch.operations()).unwrap();
        let before = world.asked_for(self.stage);
        world
            .edit_application(self.stage, |application| json_patch::patch(application, &operations).unwrap());
        let after = world.asked_for(self.stage);
        world.tell(format!(
            "  {} PATCHES {:?}",
            NAMES[self.stage],
            after.each_ref().map(|version| tag(version))
        ));
        world.judge_patch(self.stage, &before);
        Ok(PatchReply::Patched(Application::from_json(&world.stages[self.stage].application).into()))
    }

    async fn refresh_application(&self, _: &Application) -> kube::Result<()> {
        let refresh = |app: &mut Value| app["metadata"]["annotations"][REFRESH_ANNOTATION] = "normal".into();
        self.world.borrow_mut().edit_application(self.stage, refresh);
        Ok(())
    }

    async fn delete_approval(&self, _: &str, approval: &Approval) -> kube::Result<()> {
        self.world.borrow_mut().edit_approvals(|all| all.retain(|it| it["metadata"]["uid"] != approval.uid));
        Ok(())
    }

    async fn publish_events(&self, _: &ImageUpdatePolicy, events: Vec<Event>, _: Option<&Trace>) {
        self.world.borrow_mut().reasons.extend(events.iter().map(|event| event.finding.reason.to_string()));
    }
}
