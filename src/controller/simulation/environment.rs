//! The `Environment` of one simulated reconcile. It shows the oracle each plan that is applied, and each patch.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::operator::Watched;
use super::oracle::Oracle;
use super::oracle::evidence::Evidence;
use super::scenario::{PolicyId, tag};
use super::workers::Workers;
use super::world::api_server::failure;
use super::world::{Outage, World};
use crate::api::{ImageUpdatePolicy, PolicyRef};
use crate::argocd::{Application, ApplicationPatch, REFRESH_ANNOTATION};
use crate::controller::environment::Environment;
use crate::controller::patch::PatchReply;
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

/// When the process is to be killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kill {
    BeforeNextWrite,
    AfterNextWrite,
}

pub struct Surroundings<'a> {
    pub policy: PolicyId,
    pub world: &'a mut World,
    pub oracle: &'a mut Oracle,
    pub workers: &'a mut Workers,
    pub watched: &'a Watched,
    pub kill: Option<Kill>,
    pub is_killed: bool,
    /// The Application as the reply to this reconcile's patch had it.
    pub patched: Option<Value>,
    /// Whether facts have been gathered. Requests before that only withdraw those of a policy that is gone.
    pub has_gathered: bool,
    pub has_applied: bool,
}

pub struct SimulatedEnvironment<'a>(pub RefCell<Surroundings<'a>>);

impl Surroundings<'_> {
    fn application(&self) -> usize {
        self.world.scenario.application_of(self.policy)
    }

    fn reach_api_server(&self) -> kube::Result<()> {
        if self.world.is_down(Outage::ApiServer) { Err(failure(503)) } else { Ok(()) }
    }

    fn show_oracle(&mut self, judge: impl FnOnce(&mut Oracle, &Evidence<'_>)) {
        let evidence = Evidence {
            policy: self.policy,
            spec: &self.watched.policies[&self.policy].spec,
            policies: &self.watched.policies,
            application: self.patched.as_ref().unwrap_or(&self.watched.applications[self.application()]),
            world: self.world,
            workers: self.workers,
        };
        judge(self.oracle, &evidence);
    }

    fn patch(&mut self, patch: &ApplicationPatch) -> kube::Result<PatchReply> {
        let index = self.application();
        let operations: json_patch::Patch = serde_json::from_value(patch.operations()).unwrap();
        let mut patched = self.world.api.applications[index].clone();
        let fits = json_patch::patch(&mut patched, &operations).is_ok();
        if fits {
            self.show_oracle(|oracle, evidence| oracle.judge_patch(evidence, &patched));
        }
        self.reach_api_server()?;
        if !fits {
            return Ok(PatchReply::Outdated);
        }
        if self.world.is_down(Outage::Admission) {
            return Ok(PatchReply::Refused("an admission rule denies it".into()));
        }
        self.is_killed = self.kill.is_some();
        if self.kill != Some(Kill::BeforeNextWrite) {
            let before = self.world.asked_for(index);
            self.world.api.edit_application(index, |app| *app = patched);
            let after = self.world.asked_for(index);
            self.world.tell(format!(
                "  {} PATCHES {:?}",
                self.policy.name(),
                after.each_ref().map(|v| tag(v))
            ));
            self.oracle.note_write(self.policy, &before, &after);
        }
        if self.is_killed {
            return Err(failure(503));
        }
        let reply = self.patched.insert(self.world.api.applications[index].clone());
        Ok(PatchReply::Patched(Box::new(Application::from_json(reply))))
    }
}

impl Environment for SimulatedEnvironment<'_> {
    fn now(&self) -> Timestamp {
        self.0.borrow().world.now
    }

    fn scans(&self, policy: &PolicyRef) -> HashMap<String, Scan> {
        let own = &mut *self.0.borrow_mut();
        own.has_gathered = true;
        own.workers.scanner.scans(PolicyId::of(policy))
    }

    /// Only traces and metrics use it.
    fn found_tag(&self, _: &PolicyRef, _: &str) -> Option<FoundTag> {
        None
    }

    fn git_answers(&self, policy: &PolicyRef) -> GitAnswers {
        let own = self.0.borrow();
        let policy = PolicyId::of(policy);
        GitAnswers {
            files: own.workers.git.answers(policy),
            requests: own.workers.pull_requests.answers(policy),
            notes: own.workers.git.notes(policy),
            request_notes: own.workers.pull_requests.notes(policy, own.world),
        }
    }

    fn render_answers(&self, policy: &PolicyRef) -> Vec<(RenderQuery, RenderAnswer)> {
        let own = self.0.borrow();
        let renders = own.workers.renderer.renders(PolicyId::of(policy));
        renders.iter().filter_map(|render| Some((render.query.clone(), render.answer.clone()?))).collect()
    }

    /// Promotion and approval are played in `chains`.
    fn remote_upstreams(&self, _: &PolicyRef) -> Vec<(RemotePolicy, RemoteAnswer)> {
        Vec::new()
    }

    fn build_answers(&self, _: &PolicyRef) -> Option<BuildAnswers> {
        None
    }

    fn compute<T>(&self, _: bool, work: impl FnOnce() -> T) -> T {
        work()
    }

    fn has_backlog(&self, _: Backlog) -> bool {
        self.0.borrow_mut().world.one_in(3)
    }

    fn request_baseline(&self, _: &PolicyRef, _: Option<Baseline>) {}

    fn request_builds(&self, _: &PolicyRef, _: Vec<BuildQuery>) {}

    fn deliveries(&self, _: &PolicyRef) -> Vec<(String, String)> {
        Vec::new()
    }

    fn request_deliveries(&self, _: &PolicyRef, _: Outgoing) {}

    fn request_upstreams(&self, _: &PolicyRef, requests: Vec<UpstreamRequest>) {
        assert_eq!(requests, []);
    }

    async fn delete_approval(&self, _: &str, _: &Approval) -> kube::Result<()> {
        Err(failure(404))
    }

    fn request_scans(&self, policy: &PolicyRef, requests: Vec<ScanRequest>) {
        self.0.borrow_mut().workers.scanner.request(PolicyId::of(policy), requests);
    }

    /// A reconcile calls it once the status of its plan is stored, so this is where a plan counts as applied.
    fn request_git(&self, policy: &PolicyRef, requests: GitRequests, _: &[Trace]) {
        let own = &mut *self.0.borrow_mut();
        let policy = PolicyId::of(policy);
        if own.has_gathered {
            own.show_oracle(|oracle, evidence| oracle.judge_plan(evidence, &requests.files));
            own.oracle.judge_messages(policy);
        }
        own.workers.git.request(policy, &requests.files);
        own.workers.pull_requests.request(policy, &requests, &mut own.world.forge);
        own.has_applied = own.has_gathered;
    }

    fn request_renders(&self, policy: &PolicyRef, requests: RenderRequests, _: &[Trace]) {
        let own = &mut *self.0.borrow_mut();
        own.workers.renderer.request(PolicyId::of(policy), requests.questions, own.world);
    }

    async fn replace_status(&self, policy: &ImageUpdatePolicy) -> kube::Result<ImageUpdatePolicy> {
        let own = &mut *self.0.borrow_mut();
        own.reach_api_server()?;
        let before = own.world.api.policies.get(&own.policy).cloned();
        let stored = own.world.api.replace_status(own.policy, policy)?;
        if let Some((before, status)) = before.as_ref().zip(stored.status.as_ref()) {
            own.oracle.note_status(before, status, own.world.now);
        }
        if stored.metadata.resource_version != policy.metadata.resource_version {
            let images = stored.status.iter().flat_map(|status| &status.images);
            let shown: Vec<String> = images
                .map(|image| format!("{} {}", image.reason, image.desired.as_deref().map_or("-", tag)))
                .collect();
            own.world.tell(format!("    {}: {}", own.policy.name(), shown.join(", ")));
        }
        Ok(stored)
    }

    async fn patch_application(&self, _: &Application, patch: &ApplicationPatch) -> kube::Result<PatchReply> {
        self.0.borrow_mut().patch(patch)
    }

    async fn refresh_application(&self, _: &Application) -> kube::Result<()> {
        let own = &mut *self.0.borrow_mut();
        own.reach_api_server()?;
        let index = own.application();
        own.world.api.edit_application(index, |app| {
            app["metadata"]["annotations"][REFRESH_ANNOTATION] = "normal".into()
        });
        Ok(())
    }

    async fn publish_events(&self, _: &ImageUpdatePolicy, events: Vec<Event>, _: Option<&Trace>) {
        self.0
            .borrow_mut()
            .oracle
            .reasons
            .extend(events.iter().map(|event| event.finding.reason.to_string()));
    }
}
