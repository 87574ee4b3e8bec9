//! What others say about a policy's versions: its upstream policies, people by their approvals, and builders.

use std::sync::Arc;

use jiff::Timestamp;

use super::builds::BuildAnswers;
use super::input::Input;
use super::scan::SecretRef;
use crate::api::{ImageUpdateApprovalSpec, ImageUpdatePolicy};
use crate::argocd::Application;

/// The facts beside [`super::Facts`].
#[derive(Default)]
pub struct Clearances {
    /// One for each entry of `promotion.from`, in order. `Ready(None)` if there is no such policy.
    pub upstreams: Vec<Input<Option<UpstreamCopy>>>,
    /// Those that name the policy, newest first.
    pub approvals: Vec<Approval>,
    /// `None` where nothing reads builds, so that no commit waits for one.
    pub builds: Option<BuildAnswers>,
    /// When the patch was made that the plan records.
    pub patched_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UpstreamCopy {
    pub policy: Arc<ImageUpdatePolicy>,
    pub application: Option<Arc<Application>>,
    /// Since when this process has seen the Application have its present health.
    pub health_seen_since: Timestamp,
    /// For another cluster, whose watch could have gone silent: when this copy was last known to be current.
    pub read_at: Option<Timestamp>,
}

/// A policy in another cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemotePolicy {
    pub kubeconfig: SecretRef,
    pub namespace: String,
    pub name: String,
    /// The follower's `landfall.dev/retry`. A new value connects anew.
    pub retry: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UpstreamRequest {
    pub policy: RemotePolicy,
    /// When a soak ends there, which takes a copy that is read at that time or later.
    pub read_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub name: String,
    pub uid: String,
    pub created: Timestamp,
    pub spec: ImageUpdateApprovalSpec,
    /// Whether the admission policy has checked its `by`.
    pub is_verified: bool,
}

impl RemotePolicy {
    /// One for each entry of `promotion.from`, in order. `None` for a policy of this cluster.
    pub fn all_of(follower: &ImageUpdatePolicy) -> impl Iterator<Item = Option<Self>> {
        let own = follower.metadata.namespace.clone().unwrap_or_default();
        follower.upstreams().iter().map(move |upstream| {
            let secret = upstream.kubeconfig_secret_ref.as_ref()?;
            Some(Self {
                kubeconfig: SecretRef { namespace: own.clone(), name: secret.name.clone() },
                namespace: upstream.namespace.clone().unwrap_or(own.clone()),
                name: upstream.name.clone(),
                retry: follower.retry().cloned(),
            })
        })
    }
}
