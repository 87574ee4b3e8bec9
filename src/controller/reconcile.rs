//! One reconcile of a policy: `gather` the facts, `plan`, and `apply` the plan.
//!
//! It waits for the API server and for nothing else. Scans, git and renders are requested from workers, which
//! wake the policy when they have an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::Instrument;

use super::cache::{Cache, Name};
use super::deferral::{self, LONGEST_DELAY, MadePatch};
use super::environment::Environment;
use super::outgoing;
use super::patch::PatchReply;
use super::refusal::RefusedPatch;
use super::requeue::Requeue;
use super::updates::{self, Rollouts};
use super::upstreams::HealthSightings;
use crate::api::{GitDefaults, ImageUpdatePolicy, PolicyRef, PolicyStatus, Reason};
use crate::argocd::ownership::Relatives;
use crate::argocd::{Application, ApplicationPatch};
use crate::plan::clearance::Clearances;
use crate::plan::git::GitAnswers;
use crate::plan::proof::{RenderAnswer, RenderQuery};
use crate::plan::scan::Scan;
use crate::plan::{self, Facts, PatchOutcome, Plan};
use crate::telemetry::{Backlog, Trace, Traced, metrics};

/// A reconcile that the API server has not answered by then is given up and tried again.
const DEADLINE: Duration = Duration::from_secs(60);
const AFTER_ERROR: Duration = Duration::from_secs(5);
/// A plan for sources of this size, or after one that took this long, is made beside the shared threads.
const HEAVY_BYTES: usize = 16 << 10;
const HEAVY_TIME: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
enum ReconcileError {
    #[error("cannot store the status: {0}")]
    Status(kube::Error),
    #[error("cannot patch the Application: {0}")]
    Patch(kube::Error),
    #[error("cannot remove a spent approval: {0}")]
    Approval(kube::Error),
    #[error("the API server did not answer in time")]
    Deadline,
}

/// Reconciles the policies for one term of a leader.
pub(super) struct Reconciler {
    cache: Arc<Cache>,
    argocd_namespace: String,
    git_defaults: GitDefaults,
    states: Mutex<HashMap<PolicyRef, ReconcileState>>,
}

/// What is kept between reconciles of a policy. Losing it costs a request or two and a span. Before Argo CD 2.14, it
/// starts an upstream's soak again too.
#[derive(Default)]
struct ReconcileState {
    uid: Option<String>,
    /// The `resourceVersion`s that the last reconcile's status writes replaced. While the cache has one of
    /// them, it is behind.
    replaced_versions: Vec<String>,
    refused_patch: Option<Box<RefusedPatch>>,
    unrecorded: Option<MadePatch>,
    /// Since when its status has been put off.
    put_off_since: Option<Timestamp>,
    /// Whether its last plan took long.
    is_heavy: bool,
    rollouts: Rollouts,
    upstreams: HealthSightings,
}

impl Reconciler {
    pub fn new(cache: Arc<Cache>, argocd_namespace: String, git_defaults: GitDefaults) -> Self {
        Self { cache, argocd_namespace, git_defaults, states: Mutex::default() }
    }

    /// Two reconciles of one policy must not run at once.
    pub async fn reconcile(&self, env: &impl Environment, key: &PolicyRef) -> Requeue {
        let policy = self.cache.read().policies.get(&Name::of(key));
        let uid = policy.as_ref().and_then(ResourceExt::uid);
        let state = self.states.lock().remove(key).filter(|state| state.uid == uid);
        let mut state = state.unwrap_or_else(|| {
            withdraw_requests(env, key);
            self.cache.read().applications.readers.forget(&Name::of(key));
            ReconcileState { uid, ..ReconcileState::default() }
        });
        let Some(policy) = policy else { return Requeue::Never };
        if policy.resource_version().is_some_and(|version| state.replaced_versions.contains(&version)) {
            self.states.lock().insert(key.clone(), state);
            return Requeue::OnChange;
        }
        state.replaced_versions = Vec::new();
        state.refused_patch.take_if(|refused| !refused.is_for(&policy));

        let started = Instant::now();
        let mut run = PolicyRun { reconciler: self, env, key, policy, state, causes: vec![], events: vec![] };
        let result =
            tokio::time::timeout(DEADLINE, run.converge()).await.unwrap_or(Err(ReconcileError::Deadline));
        metrics::reconciled(result.is_ok(), started.elapsed());
        env.publish_events(&run.policy, run.events, run.causes.first()).await;
        self.states.lock().insert(key.clone(), run.state);
        result.unwrap_or_else(|error| {
            tracing::warn!(namespace = key.namespace, policy = key.name, %error, "will try again");
            Requeue::After(AFTER_ERROR)
        })
    }
}

/// Stops all work for a policy that is gone, has been made anew, or is in another shard.
fn withdraw_requests(env: &impl Environment, key: &PolicyRef) {
    env.request_scans(key, Vec::new());
    env.request_renders(key, Default::default(), &[]);
    env.request_git(key, Default::default(), &[]);
    env.request_upstreams(key, Vec::new());
    env.request_builds(key, Vec::new());
    env.request_baseline(key, None);
    env.request_deliveries(key, Default::default());
}

fn pending_versions(status: &PolicyStatus) -> impl Iterator<Item = &String> {
    status.images.iter().filter_map(|image| Some(&image.pending_write.as_ref()?.to))
}

/// One reconcile of one policy.
struct PolicyRun<'a, E> {
    reconciler: &'a Reconciler,
    env: &'a E,
    key: &'a PolicyRef,
    /// As last stored.
    policy: ImageUpdatePolicy,
    state: ReconcileState,
    /// The scans that found the versions which are on their way.
    causes: Vec<Trace>,
    /// Published last, so that they delay no write.
    events: Vec<plan::Event>,
}

/// What the cache and the workers know about a policy.
struct Gathered {
    relatives: Relatives,
    rivals: Vec<Arc<ImageUpdatePolicy>>,
    scans: HashMap<String, Scan>,
    git: GitAnswers,
    renders: Vec<(RenderQuery, RenderAnswer)>,
    clearances: Clearances,
}

/// The Application that a plan is made for.
enum Basis {
    Cached(Option<Arc<Application>>),
    Patched(MadePatch),
}

/// What follows once a plan has been applied.
enum NextStep {
    Finish(Requeue),
    /// The Application has been patched, and is now this. The status must record that.
    RecordPatch(Box<Application>),
    /// The API server has refused the patch with this message. The status must say so.
    RecordRefusal(String),
}

impl<E: Environment> PolicyRun<'_, E> {
    async fn converge(&mut self) -> Result<Requeue, ReconcileError> {
        let cached = self.reconciler.cache.read().applications.shared(&self.application_name());
        let is_own = |made: &MadePatch| made.application.name == self.policy.spec.application_ref.name;
        let Some(mut made) = self.state.unrecorded.take().filter(is_own) else {
            return self.converge_from(Basis::Cached(cached), true).await;
        };
        made.share(cached.as_ref());
        let has_changed = made.is_followed_by(cached.as_deref());
        Ok(match self.converge_from(Basis::Patched(made), !has_changed).await? {
            // That change has woken this very reconcile.
            Requeue::After(_) | Requeue::OnChange if has_changed => Requeue::After(Duration::ZERO),
            requeue => requeue,
        })
    }

    /// A patch is followed by a second round, which records what became of it.
    async fn converge_from(&mut self, mut basis: Basis, may_wait: bool) -> Result<Requeue, ReconcileError> {
        loop {
            // Reading its sources makes a copy several times larger, so the shared one is not read.
            let (app, patched_at) = match &basis {
                Basis::Cached(app) => (app.as_deref().cloned(), None),
                Basis::Patched(made) => (Some(Application::clone(&made.application)), Some(made.time)),
            };
            let refusal = self.state.refused_patch.as_ref().map(|refused| refused.outcome.clone());
            let last_patch = refusal.or(patched_at.map(|_| PatchOutcome::Made));
            let has_patched = last_patch == Some(PatchOutcome::Made);
            let gathered = self.gather(app.as_ref(), patched_at.filter(|_| has_patched));
            let started = Instant::now();
            let is_heavy =
                self.state.is_heavy || app.as_ref().is_some_and(|app| app.source_bytes() > HEAVY_BYTES);
            let plan = self.env.compute(is_heavy, || self.plan(gathered, app.as_ref(), last_patch.as_ref()));
            self.state.is_heavy = started.elapsed() > HEAVY_TIME;
            let Some(plan) = plan else {
                // The cached Application is from before landfall's last patch. Its watch will bring the newer one.
                return Ok(Requeue::OnChange);
            };
            match self.apply(plan, app.as_ref(), has_patched, may_wait).await? {
                NextStep::Finish(requeue) => {
                    if let (Requeue::PutOff(..), Basis::Patched(made), true) = (requeue, basis, has_patched) {
                        self.state.unrecorded = Some(made);
                    }
                    return Ok(requeue);
                }
                NextStep::RecordPatch(patched) => {
                    self.state.refused_patch = None;
                    let made = MadePatch { application: Arc::from(patched), time: self.env.now() };
                    if self.env.has_backlog(Backlog::ReconcilesOrRenders) {
                        // That state is over, and the Event of the write will say as much.
                        let over =
                            self.events.iter_mut().filter(|it| it.finding.reason == Reason::AwaitingWrite);
                        over.for_each(|event| event.is_only_logged = true);
                        self.state.unrecorded = Some(made);
                        return Ok(Requeue::Behind);
                    }
                    basis = Basis::Patched(made);
                }
                NextStep::RecordRefusal(message) => {
                    let earlier = self.state.refused_patch.take();
                    self.state.refused_patch =
                        Some(RefusedPatch::new(earlier, &self.policy, message, self.env.now()));
                }
            }
        }
    }

    fn gather(&mut self, app: Option<&Application>, patched_at: Option<Timestamp>) -> Gathered {
        let scans = self.env.scans(self.key);
        let git = self.env.git_answers(self.key);
        let renders = self.env.render_answers(self.key);
        let remote = self.env.remote_upstreams(self.key);
        let upstreams =
            self.state.upstreams.gather(&self.policy, &self.reconciler.cache, &remote, self.env.now());
        let builds = self.env.build_answers(self.key);
        let cache = self.reconciler.cache.read();
        let clearances =
            Clearances { upstreams, approvals: cache.approvals.of(&Name::of(self.key)), builds, patched_at };
        let mut relatives = app.map(|app| cache.applications.relatives(app)).unwrap_or_default();
        relatives.readers = cache.applications.readers.follow(&Name::of(self.key), &git);
        let rivals = cache.policies.rivals(&Name::of(self.key), &self.application_name(), &git);
        Gathered { relatives, rivals, scans, git, renders, clearances }
    }

    fn plan(
        &self,
        gathered: Gathered,
        application: Option<&Application>,
        last_patch: Option<&PatchOutcome>,
    ) -> Option<Plan> {
        let facts = Facts {
            policy: &self.policy,
            application,
            relatives: &gathered.relatives,
            rivals: &gathered.rivals,
            scans: &gathered.scans,
            git: &gathered.git,
            renders: &gathered.renders,
            last_patch,
            argocd_namespace: &self.reconciler.argocd_namespace,
            git_defaults: &self.reconciler.git_defaults,
            now: self.env.now(),
        };
        plan::plan_with(facts, &gathered.clearances)
    }

    /// The status is stored before anything is written to git or the Application, so that a kill loses no write.
    async fn apply(
        &mut self,
        mut plan: Plan,
        app: Option<&Application>,
        has_patched: bool,
        may_wait: bool,
    ) -> Result<NextStep, ReconcileError> {
        // A refusal says nothing about a patch with other versions.
        let is_same_patch =
            self.policy.status.iter().flat_map(pending_versions).eq(pending_versions(&plan.status));
        if !is_same_patch {
            self.state.refused_patch = None;
        }
        if !has_patched {
            self.causes = updates::causes(&plan.status, |alias| self.env.found_tag(self.key, alias));
        }
        let outgoing =
            outgoing::add(self.env, &self.reconciler.cache, self.key, &self.policy, app, &mut plan);
        // Before a patch the status is stored even if it is unchanged: that proves the cached policy current.
        let must_store = plan.patch.is_some() || self.policy.status.as_ref() != Some(&plan.status);
        let put_off = self.put_off(must_store && may_wait, &plan, has_patched);
        self.env.request_builds(self.key, plan.builds.into_iter().map(|build| build.query).collect());
        self.env.request_scans(self.key, plan.wants);
        self.env.request_renders(self.key, plan.renders, &self.causes);
        self.env.request_baseline(self.key, plan.baseline);
        self.env.request_upstreams(self.key, plan.upstreams);

        if let Some(requeue) = put_off {
            return Ok(NextStep::Finish(requeue));
        }
        if must_store && !self.store_status(plan.status).await? {
            return Ok(NextStep::Finish(Requeue::OnChange));
        }
        self.env.request_git(self.key, plan.git, &self.causes);
        self.env.request_deliveries(self.key, outgoing);
        match (app, plan.patch) {
            (Some(app), Some(patch)) => return self.send_patch(app, &patch).await,
            (Some(app), None) => self.refresh(app, plan.refresh, plan.refresh_parent).await?,
            (None, _) => {}
        }
        for approval in &plan.spent_approvals {
            let namespace = self.key.namespace.as_deref().unwrap_or_default();
            self.env.delete_approval(namespace, approval).await.map_err(ReconcileError::Approval)?;
        }
        let wait = plan.wake_at.map(|time| self.time_until(time));
        Ok(NextStep::Finish(wait.map_or(Requeue::OnChange, Requeue::After)))
    }

    /// `None` if the plan's status is not put off.
    fn put_off(&mut self, may_wait: bool, plan: &Plan, has_patched: bool) -> Option<Requeue> {
        let now = self.env.now();
        let since = self.state.put_off_since.take().unwrap_or(now);
        if !may_wait || now.duration_since(since).abs() >= LONGEST_DELAY {
            return None;
        }
        let backlog =
            deferral::may_wait(&self.policy, plan, has_patched).filter(|it| self.env.has_backlog(*it))?;
        self.state.put_off_since = Some(since);
        let until = plan.wake_at.unwrap_or(Timestamp::MAX).min(since + LONGEST_DELAY);
        Some(Requeue::PutOff(backlog, self.time_until(until)))
    }

    fn time_until(&self, time: Timestamp) -> Duration {
        time.duration_since(self.env.now()).try_into().unwrap_or_default()
    }

    fn application_name(&self) -> Name {
        Name::new(self.key.namespace.as_deref().unwrap_or_default(), &self.policy.spec.application_ref.name)
    }

    /// Returns `false` if the policy has changed or gone, in which case its watch will bring the change.
    async fn store_status(&mut self, status: PolicyStatus) -> Result<bool, ReconcileError> {
        let events = plan::changes(self.policy.status.as_ref(), &status);
        // The API server takes only the status, and keeps the metadata that the cache has left out.
        let updated = ImageUpdatePolicy {
            metadata: self.policy.metadata.clone(),
            spec: self.policy.spec.clone(),
            status: Some(status),
        };
        let stored = match self.env.replace_status(&updated).await {
            Ok(stored) => stored,
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => return Ok(false),
            Err(error) => return Err(ReconcileError::Status(error)),
        };
        if stored.resource_version() != updated.resource_version() {
            self.state.replaced_versions.extend(updated.resource_version());
        }
        let found_tag = |alias: &str| self.env.found_tag(self.key, alias);
        self.state.rollouts.follow(self.policy.status.as_ref(), &stored, found_tag);
        self.events.extend(events);
        self.policy = stored;
        Ok(true)
    }

    async fn send_patch(
        &self,
        app: &Application,
        patch: &ApplicationPatch,
    ) -> Result<NextStep, ReconcileError> {
        let span = tracing::info_span!(
            "write",
            namespace = app.namespace,
            policy = self.key.name,
            application = app.name,
            method = "Application"
        )
        .caused_by(&self.causes);
        match self.env.patch_application(app, patch).instrument(span.clone()).await {
            Ok(PatchReply::Patched(patched)) => Ok(NextStep::RecordPatch(patched)),
            Ok(PatchReply::Outdated) => Ok(NextStep::Finish(Requeue::After(AFTER_ERROR))),
            Ok(PatchReply::Refused(message)) => {
                span.fail(&message);
                Ok(NextStep::RecordRefusal(message))
            }
            Err(error) => {
                span.fail(&error);
                Err(ReconcileError::Patch(error))
            }
        }
    }

    async fn refresh(&self, app: &Application, itself: bool, its_parent: bool) -> Result<(), ReconcileError> {
        if itself {
            self.env.refresh_application(app).await.map_err(ReconcileError::Patch)?;
        }
        let parent = its_parent.then(|| self.reconciler.cache.read().applications.relatives(app).listed_by);
        if let Some(parent) = parent.flatten() {
            self.env.refresh_application(&parent).await.map_err(ReconcileError::Patch)?;
        }
        Ok(())
    }
}
