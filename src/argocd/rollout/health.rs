//! What the Application's health means for a version, and which resource is the cause.

use super::evidence::{Rollout, Stop, Wait, stop};
use super::holders::Holders;
use crate::api::{Finding, Reason, Use, UseRole};
use crate::argocd::kinds::{CANARY, KindClass, ROLLOUT};
use crate::argocd::resource::{Resource, ResourceName};
use crate::argocd::{Application, Health};

/// How many resources a message names.
const NAMED: usize = 3;

impl Application {
    /// The resources that are not healthy. From Argo CD 3.0 on, by default the status names none.
    pub(super) fn unhealthy(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.ill_health.is_some())
    }

    /// The end of a sentence about its health, with the resources that are the cause as far as the status tells.
    pub(crate) fn holdups(&self) -> String {
        let describe = |resource: &Resource| {
            let said = Some(&resource.health_message).filter(|said| !said.is_empty());
            let said = said.map(|said| format!(" ({said})")).unwrap_or_default();
            Some(format!("{} is {}{said}", resource.name, resource.ill_health?))
        };
        let mut worst_first: Vec<&Resource> = self.unhealthy().collect();
        worst_first.sort_by_key(|resource| resource.ill_health != self.health);
        let named: Vec<String> = worst_first.into_iter().take(NAMED).filter_map(describe).collect();
        match (&named[..], self.health_message.as_str()) {
            ([], "") => String::new(),
            ([], said) => format!(". Argo CD says: {said}"),
            (named, _) => format!(": {}", named.join(", ")),
        }
    }

    /// The same. Where the status names no cause, it has the workloads among which to look: those with the image, if
    /// `uses` tells them.
    pub(crate) fn holdups_or_suspects(&self, uses: &[Use]) -> String {
        let holdups = self.holdups();
        let is_suspect = |name: &&ResourceName| match uses {
            [] => name.class() != KindClass::Podless,
            uses => uses.iter().any(|object| name.is(object)) || name.is_of_kind(CANARY),
        };
        let current = self.resources.iter().filter(|resource| !resource.is_obsolete);
        match named(current.map(|resource| &resource.name).filter(is_suspect)) {
            Some(suspects) if holdups.is_empty() && self.health != Some(Health::Healthy) => {
                format!(", and its status does not say through which resource; look first at {suspects}")
            }
            _ => holdups,
        }
    }

    /// The end of a sentence about its comparison, with the resources that are `OutOfSync`.
    pub(crate) fn drifted(&self) -> String {
        let drifted = self.resources.iter().filter(|resource| resource.is_out_of_sync);
        named(drifted.map(|resource| &resource.name)).map(|names| format!(": {names}")).unwrap_or_default()
    }
}

/// `None` if there are none.
fn named<'a>(mut resources: impl Iterator<Item = &'a ResourceName>) -> Option<String> {
    let first: Vec<String> = resources.by_ref().take(NAMED).map(ToString::to_string).collect();
    match resources.count() {
        _ if first.is_empty() => None,
        0 => Some(first.join(", ")),
        more => Some(format!("{} and {more} more", first.join(", "))),
    }
}

impl Rollout<'_> {
    pub(super) fn health(&self) -> Option<Stop> {
        let (app, desired) = (self.app, self.desired);
        if self.is_as_good_as_healthy() {
            return None;
        }
        if let Some(paused) = self.paused().or_else(|| self.canary_yet_to_start()) {
            return Some(paused);
        }
        let Some(health) = app.health else { return Some(self.unassessed()) };
        let is = format!("Application {} is {health} with {desired}{}", app.name, app.holdups());
        Some(match health {
            Health::Degraded => {
                stop(Reason::Degraded, format!("{is}; {}, or push a newer version", self.where_to_look()))
            }
            // A health check that fails says nothing about the version.
            Health::Unknown => stop(Reason::RollingOut, is),
            _ => (Finding::new(Reason::RollingOut, is), Wait::Rollout),
        })
    }

    /// Whether the Application is healthy, or its health is that of something that has no part in this rollout.
    pub fn is_as_good_as_healthy(&self) -> bool {
        let (app, runs_alone) = (self.app, self.other_pods().is_empty());
        match app.health {
            Some(Health::Healthy) => true,
            // Nothing else tells that a chart's Pods have been replaced.
            _ if self.slot.chart().is_some() => false,
            // A rollout that is paused has Pods with the old version. A paused autoscaler or a suspended Job has not.
            Some(Health::Suspended) => {
                runs_alone && (self.is_live() || app.resource_of_kind(ROLLOUT).is_none())
            }
            // Flagger analyses nothing when its target goes back to what serves, and so stays `Failed`.
            Some(Health::Degraded) => runs_alone && self.is_live() && self.has_earlier_canary_failure(),
            _ => false,
        }
    }

    /// A rollout that waits for a person.
    pub(super) fn paused(&self) -> Option<Stop> {
        let (app, desired) = (self.app, self.desired);
        let has = |health: Health| app.unhealthy().any(|resource| resource.ill_health == Some(health));
        let is_suspended = match app.health? {
            Health::Suspended => true,
            Health::Missing => has(Health::Suspended) && !has(Health::Progressing),
            // Argo CD has no health for a Canary that waits at a gate.
            Health::Unknown => {
                let message = format!(
                    "{} is likely to wait at a manual gate with {desired}, since Argo CD cannot tell its health; open the gate",
                    app.resource_of_kind(CANARY)?
                );
                return Some(stop(Reason::RolloutPaused, message));
            }
            Health::Healthy | Health::Progressing | Health::Degraded => false,
        };
        let message = format!(
            "Application {} is Suspended with {desired}{}; resume or promote the rollout",
            app.name,
            app.holdups()
        );
        is_suspended.then(|| stop(Reason::RolloutPaused, message))
    }

    /// A Canary keeps the last version's failure until it starts on this one.
    fn canary_yet_to_start(&self) -> Option<Stop> {
        let canary = self.app.resource_of_kind(CANARY)?;
        let message = format!(
            "Application {} was Degraded before {} was synced, and {canary} has yet to start on it; if this lasts, look at Flagger",
            self.app.name, self.desired
        );
        let is_unstarted =
            self.app.was_degraded_before_sync && self.has_earlier_canary_failure() && !self.is_live();
        is_unstarted.then(|| stop(Reason::RollingOut, message))
    }

    /// Where the status names no cause, a Canary that stays `Failed` hides whether another workload has failed too.
    /// Only Pods that Flagger has promoted are evidence then.
    pub(super) fn behind_failed_canary(&self, holders: &Holders) -> Option<Stop> {
        let app = self.app;
        let is_hidden = app.health == Some(Health::Degraded) && app.unhealthy().next().is_none();
        let canary = app.resource_of_kind(CANARY).filter(|_| is_hidden)?;
        let is_canary = |name: &str| {
            app.resources
                .iter()
                .any(|resource| resource.name.is_of_kind(CANARY) && *resource.name.name == *name)
        };
        let needs_health = |object: &&Use| match object.kind.as_str() {
            "Deployment" => object.role != UseRole::Unchecked && !is_canary(&object.name),
            "Canary" | "CronJob" => false,
            _ => object.role != UseRole::Hook,
        };
        let object = holders.reached().map(|holder| &holder.object).find(needs_health)?;
        let message = format!(
            "{} is synced, but Application {} was Degraded before and still is, and its status does not say whether \
             only through {canary}; check {object} itself",
            self.desired, app.name
        );
        Some(stop(Reason::NotVisibleInPods, message))
    }

    fn has_earlier_canary_failure(&self) -> bool {
        let app = self.app;
        match app.unhealthy().next() {
            Some(_) => app.unhealthy().all(|resource| resource.name.is_of_kind(CANARY)),
            None => app.was_degraded_before_sync && app.resource_of_kind(CANARY).is_some(),
        }
    }

    /// Whether the status shows that all workloads are healthy, and something without Pods is not: a LoadBalancer
    /// with no address, say. No image causes that.
    pub fn is_trouble_elsewhere(&self) -> bool {
        let is_podless = |resource: &Resource| resource.name.class() == KindClass::Podless;
        self.app.unhealthy().next().is_some() && self.app.unhealthy().all(is_podless)
    }

    /// Advice for a rollout that has failed or does not end.
    pub fn where_to_look(&self) -> String {
        let app = self.app;
        let is_syncing = self.own_sync().is_some_and(|sync| sync.finished.is_none());
        match app.unhealthy().next() {
            Some(_) if self.is_trouble_elsewhere() => "mend that resource".into(),
            Some(_) => "look at that resource, its Pods and their events".into(),
            None if is_syncing && app.health == Some(Health::Healthy) => {
                "look at the sync and its hooks".into()
            }
            None if !self.other_pods().is_empty() => "look at its Pods and their events".into(),
            None => format!(
                "see which resource is not healthy with `argocd app get {}`: it can be a workload, or a LoadBalancer \
                 or an Ingress with no address",
                app.name
            ),
        }
    }
}
