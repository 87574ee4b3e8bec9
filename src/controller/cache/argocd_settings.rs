//! The objects of Argo CD's own installation that are watched.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ApiResource;
use kube::runtime::watcher::Config;
use serde_json::Value;

use super::kinds::Kind;
use super::{Name, Objects};
use crate::argocd::settings::{self, ArgoCdSettings};
use crate::controller::watch::Importance;
use crate::json::at;

/// Each needs a watch of its own, since RBAC allows only these names. A later one outranks an earlier.
pub const MAIN_CONFIG_MAP: usize = 0;
pub const PARAMETERS_CONFIG_MAP: usize = 1;
pub const SET_CONTROLLER: usize = 2;

#[derive(Clone, Debug)]
pub struct SettingsPart<const PART: usize>(ArgoCdSettings);

impl<const PART: usize> Kind for SettingsPart<PART> {
    const NAME: &str = if PART == SET_CONTROLLER { "Deployment" } else { "ConfigMap" };
    const IMPORTANCE: Importance = Importance::Wanted(match PART {
        MAIN_CONFIG_MAP => "a global project's sync window is not recognised",
        _ => "the ApplicationSet controller is taken to have its default policy",
    });

    fn resource() -> ApiResource {
        match PART {
            SET_CONTROLLER => ApiResource::erase::<Deployment>(&()),
            _ => ApiResource::erase::<ConfigMap>(&()),
        }
    }
    fn narrow(all: Config) -> Config {
        match PART {
            MAIN_CONFIG_MAP => all.fields(&format!("metadata.name={}", settings::MAIN_CONFIG_MAP)),
            PARAMETERS_CONFIG_MAP => {
                all.fields(&format!("metadata.name={}", settings::PARAMETERS_CONFIG_MAP))
            }
            _ => all.labels(settings::SET_CONTROLLER),
        }
    }
    fn trim(object: &Value) -> Self {
        Self(match PART {
            SET_CONTROLLER => ArgoCdSettings::of_set_controller(object),
            _ => ArgoCdSettings::of_config_map(at(object, "/data")),
        })
    }
    fn names(cache: &Objects) -> Vec<Name> {
        let own = cache.applications.settings_parts.keys().filter(|(part, _)| *part == PART);
        own.map(|(_, name)| name.clone()).collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        cache.applications.settings_parts.get(&(PART, name.clone())) == Some(&self.0)
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let changed = cache.applications.put_settings((PART, name), object.map(|part| part.0));
        cache.wake_those_of(&changed);
    }
}
