//! All that works for one term. Nothing of it outlasts the term: the next leader starts from the cluster and git.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::unbounded;
use jiff::Timestamp;

use super::cache::Cache;
use super::environment::Environment;
use super::events::EventPublisher;
use super::patch::{self, PatchReply};
use super::reconcile::Reconciler;
use super::remote::RemoteUpstreams;
use super::replica::Replica;
use super::requeue::Requeue;
use super::settings::Settings;
use super::upstreams::RemoteAnswer;
use super::workers::Workers;
use super::{runner, sets};
use crate::api::{ImageUpdatePolicy, PolicyRef};
use crate::argocd::{Application, ApplicationPatch};
use crate::git::{Git, RepoCredentials};
use crate::notify::{Dispatcher, Outgoing};
use crate::plan::Event;
use crate::plan::builds::{BuildAnswers, BuildQuery};
use crate::plan::clearance::{Approval, RemotePolicy, UpstreamRequest};
use crate::plan::git::{GitAnswers, GitRequests};
use crate::plan::proof::{Baseline, RenderAnswer, RenderQuery, RenderRequests};
use crate::plan::scan::{Scan, ScanRequest};
use crate::registry::{BuildReader, FoundTag, Scanner};
use crate::render::{Prover, RenderPool};
use crate::runtime::{Rank, Term};
use crate::telemetry::{Backlog, Trace};

/// How long a shutdown waits for the Events that are still queued.
const LAST_EVENTS: Duration = Duration::from_secs(2);

struct Leader {
    kube: kube::Client,
    workers: Arc<Workers>,
    events: EventPublisher,
    reconciler: Reconciler,
}

impl Environment for Leader {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn compute<T>(&self, is_heavy: bool, work: impl FnOnce() -> T) -> T {
        if is_heavy { tokio::task::block_in_place(work) } else { work() }
    }

    fn has_backlog(&self, backlog: Backlog) -> bool {
        backlog.exists()
    }

    fn scans(&self, policy: &PolicyRef) -> HashMap<String, Scan> {
        self.workers.scanner.scans(policy)
    }

    fn found_tag(&self, policy: &PolicyRef, alias: &str) -> Option<FoundTag> {
        self.workers.scanner.found_tag(policy, alias)
    }

    fn git_answers(&self, policy: &PolicyRef) -> GitAnswers {
        self.workers.git.answers(policy)
    }

    fn render_answers(&self, policy: &PolicyRef) -> Vec<(RenderQuery, RenderAnswer)> {
        self.workers.prover.answers(policy)
    }

    fn remote_upstreams(&self, policy: &PolicyRef) -> Vec<(RemotePolicy, RemoteAnswer)> {
        self.workers.upstreams.answers(policy)
    }

    fn build_answers(&self, policy: &PolicyRef) -> Option<BuildAnswers> {
        Some(self.workers.builds.answers(policy))
    }

    fn deliveries(&self, policy: &PolicyRef) -> Vec<(String, String)> {
        self.workers.dispatcher.delivered(policy)
    }

    fn request_scans(&self, policy: &PolicyRef, requests: Vec<ScanRequest>) {
        self.workers.scanner.want(policy, requests);
    }

    fn request_git(&self, policy: &PolicyRef, requests: GitRequests, causes: &[Trace]) {
        self.workers.git.want(policy, requests, causes);
    }

    fn request_renders(&self, policy: &PolicyRef, requests: RenderRequests, causes: &[Trace]) {
        let rank = if requests.questions.is_empty() { Rank::LAST } else { self.workers.scanner.rank(policy) };
        self.workers.prover.want(policy, requests, causes, rank);
    }

    fn request_baseline(&self, policy: &PolicyRef, baseline: Option<Baseline>) {
        self.workers.prover.warm_up.want(policy, baseline);
    }

    fn request_upstreams(&self, policy: &PolicyRef, requests: Vec<UpstreamRequest>) {
        self.workers.upstreams.want(policy, requests);
    }

    fn request_builds(&self, policy: &PolicyRef, queries: Vec<BuildQuery>) {
        self.workers.builds.want(policy, queries);
    }

    fn request_deliveries(&self, policy: &PolicyRef, outgoing: Outgoing) {
        self.workers.dispatcher.want(policy, outgoing);
    }

    async fn replace_status(&self, policy: &ImageUpdatePolicy) -> kube::Result<ImageUpdatePolicy> {
        patch::replace_status(&self.kube, policy).await
    }

    async fn patch_application(
        &self,
        app: &Application,
        patch: &ApplicationPatch,
    ) -> kube::Result<PatchReply> {
        patch::patch_application(&self.kube, app, patch).await
    }

    async fn refresh_application(&self, app: &Application) -> kube::Result<()> {
        patch::refresh_application(&self.kube, app).await
    }

    async fn delete_approval(&self, namespace: &str, approval: &Approval) -> kube::Result<()> {
        patch::delete_approval(&self.kube, namespace, approval).await
    }

    async fn publish_events(&self, policy: &ImageUpdatePolicy, events: Vec<Event>, cause: Option<&Trace>) {
        self.events.publish(policy, events, cause).await;
    }
}

/// Works until `shutdown`. The term ends with it, also if it is dropped.
pub async fn lead(replica: &Arc<Replica>, term: Term, shutdown: impl Future<Output = ()>) {
    let Replica { kube, settings, registries, cache, supervisor, .. } = &**replica;
    let Settings { limits, scratch, argocd_namespace, git_defaults, instance, .. } = settings;
    let (wake, woken) = unbounded();
    let credentials = Arc::new(RepoCredentials::new(kube.clone(), argocd_namespace, limits.request_timeout));
    let render_pool =
        Arc::new(RenderPool::new(kube.clone(), credentials.clone(), registries.clone(), scratch, *limits));
    let workers = Arc::new(Workers {
        scanner: Scanner::supervised(
            registries.clone(),
            Some(render_pool.chart_opener()),
            wake.clone(),
            supervisor.clone(),
        ),
        git: Git::new(credentials, render_pool.mirrors(), wake.clone(), term.clone(), supervisor.clone()),
        prover: Prover::new(
            render_pool.clone(),
            registries.config().warm_up_after,
            wake.clone(),
            supervisor.clone(),
        ),
        upstreams: RemoteUpstreams::new(
            kube.clone(),
            limits.request_timeout,
            wake.clone(),
            supervisor.clone(),
        ),
        builds: BuildReader::new(registries.clone(), wake.clone(), supervisor.clone()),
        dispatcher: Dispatcher::new(
            kube.clone(),
            limits.request_timeout,
            wake.clone(),
            term.clone(),
            supervisor.clone(),
        ),
    });
    let _notifiers = supervisor.spawn("notifiers", {
        let (workers, cache) = (workers.clone(), cache.clone());
        move || serve_notifiers(workers.clone(), cache.clone())
    });
    let leader = Arc::new(Leader {
        kube: kube.clone(),
        workers: workers.clone(),
        events: EventPublisher::new(kube.clone(), instance.clone(), term.clone(), supervisor),
        reconciler: Reconciler::new(cache.clone(), argocd_namespace.clone(), git_defaults.clone()),
    });
    *replica.workers.write() = Some(workers);
    let _guard = LeaderGuard { replica, term: &term };
    cache.report_to(wake);

    let _sets = supervisor.spawn("policy sets", {
        let replica = replica.clone();
        let term = term.clone();
        move || term.clone().run(sets::run(replica.clone(), render_pool.clone()))
    });
    let reconcile = |policy: PolicyRef| {
        let leader = leader.clone();
        let term = term.clone();
        async move { term.within(leader.reconciler.reconcile(&*leader, &policy)).await.unwrap_or(Requeue::Never) }
    };
    let workers = leader.workers.clone();
    runner::run(woken, move |policy| workers.scanner.rank(policy), reconcile, shutdown).await;
    tokio::time::timeout(LAST_EVENTS, leader.events.flushed()).await.ok();
}

async fn serve_notifiers(workers: Arc<Workers>, cache: Arc<Cache>) {
    loop {
        workers.dispatcher.serve(|| cache.read().notifiers());
        cache.notifiers_changed().await;
    }
}

/// When dropped, it ends the term and takes the workers from the replica.
struct LeaderGuard<'a> {
    replica: &'a Replica,
    term: &'a Term,
}

impl Drop for LeaderGuard<'_> {
    fn drop(&mut self) {
        self.term.end();
        *self.replica.workers.write() = None;
    }
}
