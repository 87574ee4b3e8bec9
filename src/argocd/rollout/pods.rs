//! Whether the objects that have a version run it. Argo CD lists the images of all of an Application's Pods, and
//! not whose each is, so a Pod with another version counts against those objects that could still be running it.

use super::evidence::{Rollout, Stop, Wait, listed, stop};
use super::holders::{Held, Holder, Holders};
use crate::api::{Finding, Reason, UseRole};
use crate::argocd::kinds::{KindClass, ROLLOUT};
use crate::argocd::operation::Operation;
use crate::image::Version;

impl Rollout<'_> {
    /// A write that has not reached what it was for, whatever the Application's health.
    pub(super) fn no_effect(&self, sync: Option<&Operation>, holders: &Holders) -> Option<Stop> {
        if let Some(hook) = self.only_hook(holders).filter(|_| !self.is_wholly_synced(sync)) {
            let message = format!(
                "only the hook {hook} has {}, and Argo CD starts no sync for a hook alone; sync Application {}",
                self.desired, self.app.name
            );
            return Some(stop(Reason::AwaitingManualSync, message));
        }
        let others = self.other_pods();
        let is_anothers_render = self.written_at.is_none() && self.is_in_render() == Some(true);
        if sync.is_some() || self.is_live() || others.is_empty() || is_anothers_render {
            return self.batch_alone(holders).filter(|(finding, _)| finding.reason == Reason::NoEffect);
        }
        let has_hook =
            !holders.are_rendered && holders.all.iter().any(|holder| holder.object.role == UseRole::Hook);
        let message = format!(
            "{} in the {} changed nothing: Argo CD found nothing to sync, and Pods run {}; {}{}",
            self.desired,
            self.slot.describe(),
            listed(&others),
            if has_hook { "if only a hook has this image, sync the Application. Otherwise " } else { "" },
            self.likely_faults()
        );
        Some(stop(Reason::NoEffect, message))
    }

    /// For an Application that is synced and healthy.
    pub(super) fn pods(&self, sync: Option<&Operation>, holders: &Holders) -> Stop {
        let objection = (self.batch_alone(holders))
            .or_else(|| self.hook_not_run(sync, holders))
            .or_else(|| self.unreplaced(holders))
            .or_else(|| self.behind_failed_canary(holders));
        let others = self.other_pods();
        let finding = match objection {
            Some(objection) => return objection,
            None if self.is_live() && others.is_empty() => self.running(),
            None if self.is_live() => self.beside_other_pods(holders, &others),
            None if self.is_deployed(sync, holders) && self.are_leftovers(holders) => self.rendered(holders),
            None if !others.is_empty() => self.doubt(format!("Pods run {}", listed(&others))),
            None => self.without_pods(holders),
        };
        (finding, Wait::Other)
    }

    pub(super) fn running(&self) -> Finding {
        let message = match self.slot.chart() {
            Some(chart) => format!("chart {} {} is deployed", chart.name, chart.spelled(self.desired)),
            None => format!("Pods run {}", self.desired),
        };
        Finding::new(Reason::Running, message)
    }

    pub(super) fn rendered(&self, holders: &Holders) -> Finding {
        let mut kinds: Vec<&str> = holders.with_desired().map(|holder| holder.object.kind.as_str()).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let place = if kinds.is_empty() { String::new() } else { format!(" in a {}", kinds.join(" and a ")) };
        Finding::new(Reason::Rendered, format!("{} is synced{place}; no Pod shows it", self.desired))
    }

    /// Only a Job or a hook has the version, while a workload stays where they all were.
    pub(super) fn batch_alone(&self, holders: &Holders) -> Option<Stop> {
        let batch = holders.with_desired().next().filter(|_| !holders.with_desired().any(Holder::serves))?;
        let unclaimed = holders.left().filter(|(_, version)| !(self.aliases_for)(version).other);
        let (workload, version) = { unclaimed }.find(|(_, version)| {
            self.may_have_replaced(version) || (!holders.are_rendered && self.may_be_from_the_start(version))
        })?;
        let what = format!("only {} got it, and {workload} still has {version}", batch.object);
        Some(match self.replaced.filter(|_| self.may_have_replaced(version)) {
            Some(_) => stop(
                Reason::NoEffect,
                format!("{} is synced, but {what}; {}", self.desired, self.likely_faults()),
            ),
            None => (self.doubt(what), Wait::Other),
        })
    }

    /// Pods have another version, and Argo CD's health does not tell whether they still serve.
    pub(super) fn unreplaced(&self, holders: &Holders) -> Option<Stop> {
        let is_left = |version: &Version| holders.left().any(|(_, left)| left == version);
        let mut others = self.other_pods();
        others.retain(|version| {
            !is_left(version) || self.may_have_replaced(version) || self.may_be_from_the_start(version)
        });
        let is_unstarted = |holder: &&Holder| {
            !self.is_live()
                && holder.has == Held::Unknown
                && (&*holder.object.group, &*holder.object.kind) == ROLLOUT
        };
        let with_role = |role: UseRole| holders.reached().find(|holder| holder.object.role == role);
        let holder = (with_role(UseRole::Manual).filter(|holder| holder.has_desired()))
            .or_else(|| with_role(UseRole::Unchecked))
            .or_else(|| with_role(UseRole::Manual))
            .or_else(|| holders.reached().find(is_unstarted))
            .filter(|_| !others.is_empty())?;
        let (desired, object, old) = (self.desired, &holder.object, listed(&others));

        if self.is_live() && others.iter().all(|version| is_left(version)) {
            let (workload, _) = holders.left().next()?;
            let message = format!(
                "{desired} is synced, but nothing tells whether the Pods with {old} are only those of {workload}, or \
                 those of {object} too; check {object} itself"
            );
            return Some(stop(Reason::NotVisibleInPods, message));
        }
        if object.role == UseRole::Manual && holder.has_desired() {
            let message = format!(
                "{object} has {desired}, and leaves Pods with {old} until someone acts; delete those Pods, or lower \
                 its partition"
            );
            return Some((Finding::new(Reason::RolloutPaused, message), Wait::Replacement));
        }
        let unknown = match holders.are_rendered {
            true => format!("the health of {object} does not tell whether they will be replaced"),
            false => format!("with no render, nothing tells whether {object} still runs them"),
        };
        let message = format!(
            "{desired} is synced, but Pods still have {old}, and {unknown}; if this lasts, look at its controller, or \
             delete those Pods"
        );
        Some((Finding::new(Reason::RollingOut, message), Wait::Evidence))
    }

    /// Whether any Pods with another version can be those of a finished Job, or of a workload that was left out.
    pub(super) fn are_leftovers(&self, holders: &Holders) -> bool {
        let has_old_job = (self.app.resources.iter()).any(|resource| {
            resource.is_obsolete && resource.name.class() == KindClass::Workload(UseRole::Batch)
        });
        has_old_job
            || holders.all.iter().any(|holder| !holder.serves() && holder.has != Held::Unknown)
            || self.other_pods().iter().all(|version| holders.left().any(|(_, left)| left == *version))
    }

    /// Where it is not known, the version before may have been any that the policy could choose.
    fn may_have_replaced(&self, version: &Version) -> bool {
        let is_it = |before: &Version| version.satisfies(before) || before.satisfies(version);
        self.replaced.map_or((self.aliases_for)(version).own, is_it) || self.landed_before.is_some_and(is_it)
    }

    /// Until some version has been seen to land, earlier writes may have left any that the policy could choose.
    fn may_be_from_the_start(&self, version: &Version) -> bool {
        !self.has_landed && self.landed_before.is_none() && (self.aliases_for)(version).own
    }

    /// The hook's name, if no other object has the image. With no render, an earlier sync tells.
    fn only_hook(&self, holders: &Holders) -> Option<String> {
        let last = self.app.operation.as_ref()?;
        if holders.are_rendered {
            let hook = holders.with_desired().next()?;
            let is_alone = holders.with_desired().all(|holder| holder.object.role == UseRole::Hook);
            return (is_alone && self.batch_alone(holders).is_none()).then(|| hook.object.to_string());
        }
        let with_image =
            || last.applied.iter().filter(|resource| self.versions_in(resource).next().is_some());
        let is_alone = !self.is_live() && with_image().all(|resource| resource.is_hook);
        with_image().next().filter(|_| is_alone).map(|hook| hook.name.to_string())
    }

    fn hook_not_run(&self, sync: Option<&Operation>, holders: &Holders) -> Option<Stop> {
        let hook = holders.with_desired().find(|holder| holder.object.role == UseRole::Hook)?;
        let message = format!(
            "the hook {} has not run with {}, since only selected resources were synced; sync all of Application {}",
            hook.object, self.desired, self.app.name
        );
        let is_skipped = sync.is_some() && self.written_at.is_some() && !self.is_wholly_synced(sync);
        is_skipped.then(|| stop(Reason::AwaitingManualSync, message))
    }

    /// Some Pods have the version, and each workload that could have it has rolled out. But a Job's Pod alone
    /// does not show that a workload has it.
    fn beside_other_pods(&self, holders: &Holders, others: &[&Version]) -> Finding {
        let is_sure = |holder: &Holder| match holder.has {
            Held::Applied => true,
            Held::Rendered => !self.may_be_hidden(holder),
            Held::Other(_) | Held::Unknown => false,
        };
        let workload = holders.reached().find(|holder| holder.serves());
        let batch = holders.reached().find(|holder| !holder.serves());
        match workload.zip(batch) {
            _ if holders.reached().next().is_none() && !holders.all.is_empty() => {
                self.doubt(format!("no object has it, and Pods run {} too", listed(others)))
            }
            Some((workload, batch))
                if !holders.reached().any(|holder| holder.serves() && is_sure(holder)) =>
            {
                let why = match holders.are_rendered {
                    true => "Argo CD may not see a change of its image",
                    false => "there is no render",
                };
                self.unverified(format!(
                    "Pods run {} too, and nothing tells whether {} has it or only {}, since {why}; check the workload itself",
                    listed(others),
                    workload.object,
                    batch.object
                ))
            }
            _ => self.running(),
        }
    }

    /// Whether the cluster has what the manifests have. A write that changed them must have led to a sync.
    fn is_deployed(&self, sync: Option<&Operation>, holders: &Holders) -> bool {
        let is_rendered = self.is_in_render() == Some(true) && (self.written_at.is_none() || sync.is_some());
        let is_sure =
            |holder: &Holder| holder.has == Held::Applied || (is_rendered && !self.may_be_hidden(holder));
        holders.with_desired().next().is_some() && holders.with_desired().all(is_sure)
    }

    /// Whether the object could be `Synced` without the version that our render gives it.
    fn may_be_hidden(&self, holder: &Holder) -> bool {
        holder.object.ignored
            || self.app.ignored_kinds.has(&holder.object.kind)
            || self.overlooked_file().is_some()
    }

    fn without_pods(&self, holders: &Holders) -> Finding {
        let others = holders.all.iter().filter_map(|holder| match &holder.has {
            Held::Other(version) => Some(version),
            Held::Rendered | Held::Applied | Held::Unknown => None,
        });
        let mut others: Vec<&Version> = others.collect();
        others.dedup();
        match holders.with_desired().find(|holder| self.may_be_hidden(holder)) {
            Some(hidden) => {
                self.doubt(format!("no Pod shows this image, and Argo CD may not see a change of it in {}", hidden.object))
            }
            None if holders.with_desired().next().is_none() && !others.is_empty() => {
                self.doubt(format!("no Pod shows this image, and the manifests have {}", listed(&others)))
            }
            None => self.unverified(
                "no Pod shows this image (a custom resource, a CronJob, zero replicas or another name); check the \
                 workload itself"
                    .into(),
            ),
        }
    }

    fn unverified(&self, what: String) -> Finding {
        Finding::new(Reason::NotVisibleInPods, format!("{} is synced, but {what}", self.desired))
    }

    pub(super) fn doubt(&self, what: String) -> Finding {
        self.unverified(format!("{what}; {}", self.likely_faults()))
    }

    fn likely_faults(&self) -> String {
        self.overlooked_file()
            .map_or_else(|| self.slot.likely_faults(), |file| self.app.outside_generate_paths(file))
    }

    /// The file that has the version, if Argo CD renders no change of it.
    pub(super) fn overlooked_file(&self) -> Option<&str> {
        let file = self.slot.target().file.as_deref();
        file.filter(|file| self.git.is_some_and(|git| git.parent.is_none()) && self.app.overlooks(file))
    }
}
