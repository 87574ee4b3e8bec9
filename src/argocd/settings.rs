//! What Argo CD's own ConfigMaps and Deployments say about how it treats Applications.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::selection::Labels;
use crate::image::Reference;
use crate::json::{at, list, text, texts};

pub const MAIN_CONFIG_MAP: &str = "argocd-cm";
pub const PARAMETERS_CONFIG_MAP: &str = "argocd-cmd-params-cm";
/// The labels of these two Deployments, in Argo CD's manifests, its chart and its operator.
pub const SET_CONTROLLER: &str = "app.kubernetes.io/component=applicationset-controller";
pub const REPO_SERVER: &str = "app.kubernetes.io/component=repo-server";

/// What one object says, or several together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArgoCdSettings {
    global_projects: Vec<GlobalProject>,
    /// Of its web interface.
    pub(crate) url: Option<String>,
    /// The ApplicationSet controller's policy, as its flag and as its variable give it.
    set_policy_flag: Option<String>,
    set_policy_variable: Option<String>,
    /// Whether a set's own `applicationsSync` counts.
    allows_override: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GlobalProject {
    project_name: String,
    label_selector: LabelSelector,
}

impl ArgoCdSettings {
    /// `data` is that of either ConfigMap.
    pub fn of_config_map(data: &Value) -> Self {
        Self {
            global_projects: serde_saphyr::from_str(text(data, "/globalProjects")).unwrap_or_default(),
            url: given(text(data, "/url")),
            set_policy_flag: None,
            set_policy_variable: given(text(data, "/applicationsetcontroller.policy")),
            allows_override: boolean(text(data, "/applicationsetcontroller.enable.policy.override")),
        }
    }

    pub fn of_set_controller(deployment: &Value) -> Self {
        let container = at(deployment, "/spec/template/spec/containers/0");
        let words =
            texts(container, "/command").chain(texts(container, "/args")).flat_map(str::split_whitespace);
        let words: Vec<&str> = words.collect();
        let assigned =
            |flag: &str| words.iter().rev().find_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
        let following = words.iter().skip_while(|word| **word != "--policy").nth(1).copied();
        let variable = |name: &str| {
            let name = format!("ARGOCD_APPLICATIONSET_CONTROLLER_{name}");
            list(container, "/env")
                .iter()
                .rfind(|it| text(it, "/name") == name)
                .map_or("", |it| text(it, "/value"))
        };
        let switch = "--enable-policy-override";
        let switch = assigned(switch).or(words.contains(&switch).then_some("true"));
        Self {
            global_projects: Vec::new(),
            url: None,
            set_policy_flag: assigned("--policy").or(following).and_then(given),
            set_policy_variable: given(variable("POLICY")),
            allows_override: boolean(switch.unwrap_or(variable("ENABLE_POLICY_OVERRIDE"))),
        }
    }

    /// These settings, with what `stronger` gives in their place.
    pub fn overlaid(self, stronger: &Self) -> Self {
        Self {
            global_projects: [self.global_projects, stronger.global_projects.clone()].concat(),
            url: stronger.url.clone().or(self.url),
            set_policy_flag: stronger.set_policy_flag.clone().or(self.set_policy_flag),
            set_policy_variable: stronger.set_policy_variable.clone().or(self.set_policy_variable),
            allows_override: stronger.allows_override.or(self.allows_override),
        }
    }

    /// The names of the projects from which this one inherits its sources and its sync windows.
    pub fn global_projects<'a>(
        &'a self,
        project: &'a str,
        labels: &'a Labels,
    ) -> impl Iterator<Item = &'a str> {
        let applies = move |global: &&GlobalProject| {
            let selector = Selector::try_from(global.label_selector.clone());
            global.project_name != project && selector.is_ok_and(|selector| selector.matches(labels))
        };
        self.global_projects.iter().filter(applies).map(|global| global.project_name.as_str())
    }

    pub fn is_global_project(&self, project: &str) -> bool {
        self.global_projects.iter().any(|global| global.project_name == project)
    }

    /// The policy in force for an ApplicationSet that asks for `own`, which may be empty.
    pub(super) fn set_policy<'a>(&'a self, own: &'a str) -> &'a str {
        // The default of the override is worked out before the flags are read.
        let allows_override = self.allows_override.unwrap_or(self.set_policy_variable.is_none());
        let controller = self.set_policy_flag.as_deref().or(self.set_policy_variable.as_deref());
        if allows_override && !own.is_empty() { own } else { controller.unwrap_or_default() }
    }
}

fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn boolean(text: &str) -> Option<bool> {
    text.trim().to_ascii_lowercase().parse().ok()
}

/// Whether the repo server in this list of Deployments is of a release before 3.5, which brought Helm 4. The tag of an
/// image with another name may be anyone's numbering, so the chart's label is asked then.
pub fn has_helm_3(repo_servers: &Value) -> bool {
    let deployment = at(repo_servers, "/items/0");
    let image = text(deployment, "/spec/template/spec/containers/0/image").parse::<Reference>().ok();
    let image = image.filter(|image| ["argocd", "argo-cd"].contains(&image.repository.last_segment()));
    let release = |version: &str| {
        let mut numbers = version.trim_start_matches('v').split(['.', '-']).map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    let in_image = image.and_then(|image| release(image.version.tag()?.as_str()));
    let release =
        in_image.or_else(|| release(text(deployment, "/metadata/labels/app.kubernetes.io~1version")));
    release.is_some_and(|release| release < (3, 5))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deployment(container: &str) -> Value {
        let container: Value = serde_saphyr::from_str(container).unwrap();
        json!({ "spec": { "template": { "spec": { "containers": [container] } } } })
    }

    #[test]
    fn case_91_helm_3_is_told_from_the_repo_servers_release() {
        for (image, label, expected) in [
            ("quay.io/argoproj/argocd:v3.4.5", "", true),
            ("quay.io/argoproj/argocd:v2.12.0", "v3.5.1", true),
            ("quay.io/argoproj/argocd:v3.5.0-rc1", "", false),
            ("quay.io/argoproj/argocd:v3.10.0", "", false),
            ("quay.io/argoproj/argocd:latest", "", false),
            ("example.com/with-plugins:1.0.0", "", false),
            ("example.com/with-plugins:9.0.0", "v3.1.0", true),
        ] {
            let mut server = deployment(&format!("image: '{image}'"));
            server["metadata"] = json!({ "labels": { "app.kubernetes.io/version": label } });
            assert_eq!(has_helm_3(&json!({ "items": [server] })), expected, "{image} {label}");
        }
        assert!(!has_helm_3(&Value::Null));
    }

    #[test]
    fn case_93_the_controllers_policy_counts_as_in_argo_cd() {
        let variable = "env: [{name: ARGOCD_APPLICATIONSET_CONTROLLER_POLICY, value: create-only}]";
        for (parameter, container, own, expected) in [
            ("", "{}", "", ""),
            ("", "{}", "create-only", "create-only"),
            ("create-only", "{}", "", "create-only"),
            ("sync", "{}", "create-only", "sync"),
            ("sync", "args: [--enable-policy-override]", "create-only", "create-only"),
            ("sync", variable, "sync", "create-only"),
            ("", "args: [--policy, create-only]", "", "create-only"),
            ("", "command: [sh, -c, 'controller --policy=create-only']", "sync", "sync"),
            ("", "args: [--policy=create-only, --enable-policy-override=false]", "sync", "create-only"),
        ] {
            let settings =
                ArgoCdSettings::of_config_map(&json!({ "applicationsetcontroller.policy": parameter }))
                    .overlaid(&ArgoCdSettings::of_set_controller(&deployment(container)));
            assert_eq!(settings.set_policy(own), expected, "{parameter} {container} {own}");
        }
    }
}
