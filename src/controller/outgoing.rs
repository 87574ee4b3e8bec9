//! Joins a plan to the notifiers: its status gets the next outbox, which is delivered once that status is stored.

use super::cache::Cache;
use super::environment::Environment;
use crate::api::{ImageUpdatePolicy, PolicyRef};
use crate::argocd::Application;
use crate::notices::{self, Facts};
use crate::notify::{Outgoing, Subject};
use crate::plan::Plan;

/// `policy` has the status that was last stored.
pub fn add(
    env: &impl Environment,
    cache: &Cache,
    key: &PolicyRef,
    policy: &ImageUpdatePolicy,
    app: Option<&Application>,
    plan: &mut Plan,
) -> Outgoing {
    let (recipients, argocd_url) = {
        let cache = cache.read();
        (cache.recipients(policy, app), cache.applications.settings.url.clone())
    };
    let outcome = notices::next(Facts {
        policy,
        status: &plan.status,
        recipients: &recipients,
        delivered: &env.deliveries(key),
        builds: &plan.builds,
        now: env.now(),
    });
    plan.wake_at = plan.wake_at.into_iter().chain(outcome.wake_at).min();
    plan.status.outbox = outcome.outbox;
    Outgoing {
        subject: Subject {
            namespace: key.namespace.clone().unwrap_or_default(),
            policy: key.name.clone(),
            application: policy.spec.application_ref.name.clone(),
            argocd_url,
        },
        notices: plan.status.outbox.iter().flat_map(|outbox| outbox.notices.clone()).collect(),
        is_held: plan.builds.iter().any(|build| build.provenance.is_awaited()),
        dropped: outcome.dropped,
    }
}
