//! The cluster as it was last seen. It tells the leader which policies each change concerns.

mod applications;
mod kinds;
mod policies;
mod watches;

use futures::channel::mpsc::UnboundedSender;
use parking_lot::{RwLock, RwLockReadGuard};

use super::{PolicyRef, Settings};
use applications::Applications;
pub use kinds::{argo_resource, to_json};
use policies::Policies;
pub use watches::{events, watch_all};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub namespace: Box<str>,
    pub name: Box<str>,
}

impl Name {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(policy: &PolicyRef) -> Self {
        Self::new(policy.namespace.as_deref().unwrap_or_default(), &policy.name)
    }
}

pub struct Cache(RwLock<Content>);

pub struct Content {
    pub applications: Applications,
    pub policies: Policies,
    wake: Option<UnboundedSender<PolicyRef>>,
}

impl Cache {
    pub fn new(settings: &Settings) -> Self {
        let applications = Applications::new(&settings.argocd_namespace);
        Self(Content { applications, policies: Policies::new(settings.shard.clone()), wake: None }.into())
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Content> {
        self.0.read()
    }

    /// Sends all policies of the shard now, and from then on those that a change concerns.
    pub fn report_to(&self, wake: UnboundedSender<PolicyRef>) {
        let mut content = self.0.write();
        content.wake = Some(wake);
        content.wake(content.policies.own());
    }
}

impl Content {
    fn wake(&self, policies: Vec<Name>) {
        let Some(wake) = &self.wake else { return };
        for Name { namespace, name } in policies {
            // The receiver goes with its term.
            wake.unbounded_send(PolicyRef::new(&name).within(&namespace)).ok();
        }
    }

    fn wake_those_of(&self, applications: &[Name]) {
        self.wake(
            applications.iter().flat_map(|application| self.policies.own_naming(application)).collect(),
        );
    }
}
