//! Puts objects into the cache as its watches do, for the simulation.

use serde::Deserialize;
use serde_json::Value;

use super::kinds::{Kind, Parsed, Trimmed};
use super::name::Name;
use super::policies::PackedPolicy;
use super::store::Cache;
use crate::api::ImageUpdateApproval;
use crate::argocd::Application;
use crate::argocd::selection::Labels;
use crate::controller::settings::Settings;

type Policy = Parsed<(PackedPolicy, Labels)>;

impl Cache {
    /// For the one shard that has all policies.
    pub fn empty(argocd_namespace: &str) -> Self {
        Self::new(&Settings {
            argocd_namespace: argocd_namespace.into(),
            watch_namespaces: Vec::new(),
            shard: Default::default(),
            candidacy: None,
            instance: String::new(),
            git_defaults: Default::default(),
            limits: Default::default(),
            scratch: Default::default(),
        })
    }

    pub fn feed_application(&self, application: &Value) {
        let (name, application) = trim(application);
        Application::put(&mut self.0.write(), name, Some(application));
    }

    /// `None` for a deletion.
    pub fn feed_policy(&self, name: Name, policy: Option<&Value>) {
        Policy::put(&mut self.0.write(), name, policy.map(Policy::trim));
    }

    pub fn feed_approval_list(&self, approvals: &[Value]) {
        self.feed_list::<Parsed<ImageUpdateApproval>>(approvals);
    }

    /// All that there is, as after a watch has started anew.
    pub fn feed_application_list(&self, applications: &[Value]) {
        self.feed_list::<Application>(applications);
    }

    pub fn feed_policy_list(&self, policies: &[Value]) {
        self.feed_list::<Policy>(policies);
    }

    fn feed_list<T: Kind>(&self, objects: &[Value]) {
        let content = &mut *self.0.write();
        let listed: Vec<(Name, T)> = objects.iter().map(trim).collect();
        for name in T::names(content) {
            if listed.iter().all(|(other, _)| *other != name) {
                T::put(content, name, None);
            }
        }
        for (name, object) in listed {
            if !object.is_cached(&name, content) {
                T::put(content, name, Some(object));
            }
        }
    }
}

fn trim<T: Kind>(object: &Value) -> (Name, T) {
    Trimmed::deserialize(object).unwrap().into_parts()
}
