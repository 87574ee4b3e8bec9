//! All that a reconcile needs from outside, the cache aside: the clock, the workers and the API server.
//!
//! The leader is the real one. The simulation has another, so that it runs the very same reconcile.

use std::collections::HashMap;

use jiff::Timestamp;

use super::patch::PatchReply;
use super::upstreams::RemoteAnswer;
use crate::api::{ImageUpdatePolicy, PolicyRef};
use crate::argocd::{Application, ApplicationPatch};
use crate::notify::Outgoing;
use crate::plan::Event;
use crate::plan::builds::{BuildAnswers, BuildQuery};
use crate::plan::clearance::{Approval, RemotePolicy, UpstreamRequest};
use crate::plan::git::{GitAnswers, GitRequests};
use crate::plan::proof::{Baseline, RenderAnswer, RenderQuery, RenderRequests};
use crate::plan::scan::{Scan, ScanRequest};
use crate::registry::FoundTag;
use crate::telemetry::{Backlog, Trace};

/// No call to a worker waits. A request replaces the policy's last one, and the worker wakes the policy when it
/// has another answer. `causes` are the traces that the work continues.
pub(super) trait Environment {
    fn now(&self) -> Timestamp;
    /// Runs `work`. If that `is_heavy`, no other policy waits for it.
    fn compute<T>(&self, is_heavy: bool, work: impl FnOnce() -> T) -> T;
    fn has_backlog(&self, backlog: Backlog) -> bool;

    /// By alias.
    fn scans(&self, policy: &PolicyRef) -> HashMap<String, Scan>;
    /// When the image's best tag was found, and by which scan.
    fn found_tag(&self, policy: &PolicyRef, alias: &str) -> Option<FoundTag>;
    fn git_answers(&self, policy: &PolicyRef) -> GitAnswers;
    fn render_answers(&self, policy: &PolicyRef) -> Vec<(RenderQuery, RenderAnswer)>;
    fn remote_upstreams(&self, policy: &PolicyRef) -> Vec<(RemotePolicy, RemoteAnswer)>;
    /// `None` if nothing reads builds.
    fn build_answers(&self, policy: &PolicyRef) -> Option<BuildAnswers>;
    /// The notices of its outbox that have been delivered, each as a notifier's name and an id.
    fn deliveries(&self, policy: &PolicyRef) -> Vec<(String, String)>;

    fn request_scans(&self, policy: &PolicyRef, requests: Vec<ScanRequest>);
    fn request_git(&self, policy: &PolicyRef, requests: GitRequests, causes: &[Trace]);
    fn request_renders(&self, policy: &PolicyRef, requests: RenderRequests, causes: &[Trace]);
    fn request_upstreams(&self, policy: &PolicyRef, requests: Vec<UpstreamRequest>);
    fn request_builds(&self, policy: &PolicyRef, queries: Vec<BuildQuery>);
    fn request_baseline(&self, policy: &PolicyRef, baseline: Option<Baseline>);
    fn request_deliveries(&self, policy: &PolicyRef, outgoing: Outgoing);

    /// Returns the policy as stored. It fails with 409 unless the policy's `resourceVersion` is current.
    async fn replace_status(&self, policy: &ImageUpdatePolicy) -> kube::Result<ImageUpdatePolicy>;
    async fn patch_application(
        &self,
        app: &Application,
        patch: &ApplicationPatch,
    ) -> kube::Result<PatchReply>;
    /// Asks Argo CD to compare the Application again.
    async fn refresh_application(&self, app: &Application) -> kube::Result<()>;
    /// One that is gone already is no error.
    async fn delete_approval(&self, namespace: &str, approval: &Approval) -> kube::Result<()>;
    async fn publish_events(&self, policy: &ImageUpdatePolicy, events: Vec<Event>, cause: Option<&Trace>);
}
