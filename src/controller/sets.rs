//! Keeps the policies of each `ImageUpdatePolicySet`, and its status, in rounds.
//!
//! A set is concerned by every change of a policy in its namespace. Rounds bound what a large update costs it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::api::{DeleteParams, Preconditions};
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep, timeout};

use super::cache::Name;
use super::patch::post_parameters;
use super::replica::Replica;
use super::set_renders::SetRenders;
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet};
use crate::render::RenderPool;
use crate::sets::{self, Attempt, Change, Member, Plan, Wanted};

const BETWEEN_ROUNDS: Duration = Duration::from_secs(1);
/// How long a refusal stands before its write is tried again.
const AFTER_REFUSAL: Duration = Duration::from_secs(30);
const DEADLINE: Duration = Duration::from_secs(30);
const CONCURRENCY: usize = 8;

/// Never ends. To cut it off loses nothing.
pub async fn run(replica: Arc<Replica>, pool: Arc<RenderPool>) {
    let mut renders = SetRenders::new(pool, replica.settings.argocd_namespace.clone());
    let mut refusals = HashMap::new();
    let mut refusals_end = Instant::now();
    loop {
        if Instant::now() >= refusals_end {
            refusals.clear();
        }
        renders.collect();
        let plans = replica.cache.read().plan_sets(&refusals, |app| renders.images(app), Timestamp::now());
        let to_render = plans.iter().flat_map(|(set, plan)| {
            plan.to_render
                .iter()
                .map(|app| Name::new(set.metadata.namespace.as_deref().unwrap_or_default(), app))
        });
        renders.want(&replica.cache, &to_render.collect());
        // After any write the next round shows what became of it.
        let mut is_settled = true;
        for (set, Plan { changes, status, wanted, .. }) in plans {
            is_settled &= changes.is_empty();
            let refused = change_all(&replica, &set, changes, &wanted).await;
            if refusals.is_empty() {
                refusals_end = Instant::now() + AFTER_REFUSAL;
            }
            if !refused.is_empty() {
                refusals.extend(refused);
            } else if set.status.as_ref() != Some(&status) {
                is_settled &=
                    store(&replica, ImageUpdatePolicySet { status: Some(status), ..(*set).clone() }).await;
            }
        }
        sleep(BETWEEN_ROUNDS).await;
        if is_settled {
            tokio::select! {
                () = replica.cache.sets_concerned() => {}
                () = renders.changed() => {}
                () = tokio::time::sleep_until(refusals_end), if !refusals.is_empty() => {}
            }
        }
    }
}

/// Makes a set's changes, and returns those that the API server has refused.
async fn change_all(
    replica: &Replica,
    set: &ImageUpdatePolicySet,
    changes: Vec<(String, Change)>,
    wanted: &HashMap<String, Wanted>,
) -> Vec<(Attempt, String)> {
    let namespace = &set.namespace().unwrap_or_default();
    let api = &Api::namespaced(replica.kube.clone(), namespace);
    let name = &Name::new(namespace, &set.name_any());
    let make = move |(policy, change): (String, Change)| async move {
        // A round over thousands takes a while, and whoever changes the set meanwhile may be in a hurry.
        if !replica.cache.read().is_current_set(name, set) {
            return None;
        }
        let error = match timeout(DEADLINE, apply(api, set, &policy, change, wanted.get(&policy))).await {
            Ok(Ok(())) => return None,
            // The cache is behind, and its watch will bring the change.
            Ok(Err(kube::Error::Api(status))) if status.code == 409 || status.is_not_found() => return None,
            Ok(Err(kube::Error::Api(status))) => status.message,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it did not answer in time".into(),
        };
        tracing::warn!(namespace, set = &*name.name, policy, error, "cannot write a set's policy");
        Some((sets::attempt(set, &policy), error))
    };
    stream::iter(changes)
        .map(make)
        .buffer_unordered(CONCURRENCY)
        .filter_map(std::future::ready)
        .collect()
        .await
}

/// Each write is conditional on the policy that was planned for, so none can overwrite a person's edit.
async fn apply(
    api: &Api<ImageUpdatePolicy>,
    set: &ImageUpdatePolicySet,
    name: &str,
    change: Change,
    wanted: Option<&Wanted>,
) -> kube::Result<()> {
    let present = match &change {
        Change::Create => None,
        Change::Update(planned) | Change::Delete(planned) | Change::Release(planned) => {
            match api.get(name).await? {
                present if Member::of(&present).is_like(planned) => Some(present),
                _ => return Ok(()),
            }
        }
    };
    let made =
        |wanted: &Wanted, present| wanted.clone().made(set, name, present).map_err(kube::Error::SerdeError);
    let parameters = post_parameters();
    let done = match (change, present, wanted) {
        (Change::Delete(_), Some(present), _) => {
            let conditions =
                Preconditions { uid: present.uid(), resource_version: present.resource_version() };
            api.delete(name, &DeleteParams::default().preconditions(conditions)).await.map(|_| "removed")
        }
        (Change::Release(_), Some(present), _) => {
            api.replace(name, &parameters, &sets::released(present)).await.map(|_| "let go of")
        }
        (_, None, Some(wanted)) => api.create(&parameters, &made(wanted, None)?).await.map(|_| "created"),
        (_, present, Some(wanted)) => {
            api.replace(name, &parameters, &made(wanted, present)?).await.map(|_| "updated")
        }
        (.., None) => return Ok(()),
    }?;
    tracing::info!(namespace = set.namespace(), set = set.name_any(), policy = name, "{done} a set's policy");
    Ok(())
}

/// Returns whether it is stored.
async fn store(replica: &Replica, set: ImageUpdatePolicySet) -> bool {
    let namespace = set.namespace().unwrap_or_default();
    let name = set.name_any();
    let api: Api<ImageUpdatePolicySet> = Api::namespaced(replica.kube.clone(), &namespace);
    let error = match timeout(DEADLINE, api.replace_status(&name, &post_parameters(), &set)).await {
        Ok(Ok(_)) => return true,
        Ok(Err(kube::Error::Api(status))) if matches!(status.code, 404 | 409) => return false,
        Ok(Err(error)) => error.to_string(),
        Err(late) => late.to_string(),
    };
    tracing::warn!(namespace, set = name, error, "cannot store a set's status; will try again");
    false
}
