//! All cached objects behind one lock, and the wake-ups that their changes cause.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::channel::mpsc::UnboundedSender;
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::Notify;

use super::applications::Applications;
use super::approvals::Approvals;
use super::name::Name;
use super::policies::Policies;
use crate::api::{ImageUpdateNotifier, ImageUpdatePolicySet, PolicyRef};
use crate::controller::settings::Settings;

pub struct Cache(pub(super) RwLock<Objects>);

pub struct Objects {
    pub applications: Applications,
    pub policies: Policies,
    pub approvals: Approvals,
    /// Without those that are being deleted, whose policies are the garbage collector's.
    pub(super) sets: BTreeMap<Name, Arc<ImageUpdatePolicySet>>,
    pub(super) notifiers: BTreeMap<Name, Arc<ImageUpdateNotifier>>,
    pub(super) wake_notifiers: Arc<Notify>,
    wake: Option<UnboundedSender<PolicyRef>>,
    wake_sets: Arc<Notify>,
}

impl Cache {
    pub fn new(settings: &Settings) -> Self {
        let applications = Applications::new(&settings.argocd_namespace);
        let policies = Policies::new(settings.shard.clone());
        Self(
            Objects {
                applications,
                policies,
                approvals: Approvals::default(),
                sets: BTreeMap::new(),
                notifiers: BTreeMap::new(),
                wake_notifiers: Arc::default(),
                wake: None,
                wake_sets: Arc::default(),
            }
            .into(),
        )
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Objects> {
        self.0.read()
    }

    /// Returns when something that a set may depend on has changed since it last did.
    pub async fn sets_concerned(&self) {
        let wake = self.read().wake_sets.clone();
        wake.notified().await;
    }

    /// Returns when a notifier has changed since it last did.
    pub async fn notifiers_changed(&self) {
        let wake = self.read().wake_notifiers.clone();
        wake.notified().await;
    }

    /// Sends all policies of the shard now, and from then on those that a change concerns.
    pub fn report_to(&self, wake: UnboundedSender<PolicyRef>) {
        let mut content = self.0.write();
        content.wake = Some(wake);
        content.wake(content.policies.own());
    }
}

impl Objects {
    pub(super) fn wake(&self, policies: Vec<Name>) {
        let Some(wake) = &self.wake else { return };
        for Name { namespace, name } in policies {
            // The receiver goes with its term.
            wake.unbounded_send(PolicyRef::new(&name).within(&namespace)).ok();
        }
    }

    pub(super) fn wake_sets(&self) {
        if !self.sets.is_empty() {
            self.wake_sets.notify_one();
        }
    }

    pub(super) fn wake_those_of(&self, applications: &[Name]) {
        if !applications.is_empty() {
            self.wake_sets();
        }
        self.wake(
            applications.iter().flat_map(|application| self.policies.own_concerned_by(application)).collect(),
        );
    }
}
