//! The cluster that a person's command reads, found as `kubectl` finds it.

use std::sync::Arc;

use anyhow::Context;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::config::KubeConfigOptions;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use crate::api::ImageUpdatePolicy;
use crate::argocd::ownership::Relatives;
use crate::argocd::settings::{self, ArgoCdSettings};
use crate::argocd::{Application, ApplicationSet};
use crate::controller::{argo_resource, relatives_among, to_json};

#[derive(clap::Args)]
pub struct Place {
    /// The namespace [default: that of the context].
    #[arg(short, long, env = "LANDFALL_NAMESPACE")]
    pub namespace: Option<String>,

    /// The context of the kubeconfig [default: the current one].
    #[arg(long, env = "LANDFALL_CONTEXT")]
    context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Missing(String);

pub struct Cluster {
    pub kube: kube::Client,
    pub namespace: String,
}

impl Place {
    pub async fn connect(self) -> anyhow::Result<Cluster> {
        let config = match self.context {
            Some(name) => {
                let options =
                    KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
                kube::Config::from_kubeconfig(&options)
                    .await
                    .with_context(|| format!("cannot use the context {name}"))?
            }
            None => kube::Config::infer().await.context("cannot find a cluster; set KUBECONFIG")?,
        };
        let namespace = self.namespace.unwrap_or_else(|| config.default_namespace.clone());
        anyhow::ensure!(is_name(&namespace), "{namespace:?} cannot be the name of a namespace");
        Ok(Cluster { kube: config.try_into()?, namespace })
    }
}

impl Cluster {
    pub async fn policy(&self, name: &str) -> anyhow::Result<ImageUpdatePolicy> {
        read_policy(&self.existing(&ApiResource::erase::<ImageUpdatePolicy>(&()), name).await?, name)
    }

    pub async fn application(&self, name: &str) -> anyhow::Result<Value> {
        self.existing(&argo_resource("Application"), name).await
    }

    /// Those of all namespaces, as far as the user may list them.
    pub async fn applications(&self) -> anyhow::Result<Vec<Application>> {
        let resource = argo_resource("Application");
        for api in [Api::all_with(self.kube.clone(), &resource), self.api(&resource)] {
            match api.list(&ListParams::default()).await {
                Ok(all) => {
                    return Ok(all.into_iter().map(|app| Application::from_json(&to_json(app))).collect());
                }
                Err(kube::Error::Api(status)) if status.code == 403 => {}
                Err(error) => return Err(cause(error).context("cannot list the Applications")),
            }
        }
        Ok(Vec::new())
    }

    /// Its parent and its ApplicationSet, as far as `all` has them and the user may read them.
    pub async fn relatives(
        &self,
        app: &Application,
        all: &[Application],
        argocd_namespace: &str,
    ) -> Relatives {
        let application_set = async {
            let set =
                self.get(&argo_resource("ApplicationSet"), app.application_set.as_ref()?).await.ok()??;
            let settings = self.set_controller_settings(argocd_namespace).await;
            Some(Arc::new(ApplicationSet::from_json(&set)).under(&settings))
        };
        Relatives { application_set: application_set.await, ..relatives_among(app, all, argocd_namespace) }
    }

    /// As far as the user may read them.
    pub async fn set_controller_settings(&self, argocd_namespace: &str) -> ArgoCdSettings {
        let config_maps: Api<ConfigMap> = Api::namespaced(self.kube.clone(), argocd_namespace);
        let deployments: Api<Deployment> = Api::namespaced(self.kube.clone(), argocd_namespace);
        let parameters = config_maps.get(settings::PARAMETERS_CONFIG_MAP).await.ok().and_then(|map| map.data);
        let controllers = deployments.list(&ListParams::default().labels(settings::SET_CONTROLLER)).await;
        let controller = controllers.ok().and_then(|list| list.items.into_iter().next());
        ArgoCdSettings::of_config_map(&json!(parameters))
            .overlaid(&ArgoCdSettings::of_set_controller(&json!(controller)))
    }

    pub async fn get(&self, resource: &ApiResource, name: &str) -> anyhow::Result<Option<Value>> {
        let kind = &resource.kind;
        anyhow::ensure!(
            is_name(name),
            "{name:?} cannot be the name of an {kind}; give a namespace with --namespace"
        );
        let found = self.api(resource).get_opt(name).await.map_err(cause);
        Ok(found
            .with_context(|| format!("cannot read {kind} {name} in namespace {}", self.namespace))?
            .map(to_json))
    }

    pub async fn existing(&self, resource: &ApiResource, name: &str) -> anyhow::Result<Value> {
        if let Some(found) = self.get(resource, name).await? {
            return Ok(found);
        }
        let listed = self.api(resource).list_metadata(&ListParams::default().limit(10)).await;
        let names: Vec<String> = listed.iter().flatten().map(ResourceExt::name_any).collect();
        let advice = if names.is_empty() {
            "give its namespace with --namespace".into()
        } else {
            format!("some that are there: {}", names.join(", "))
        };
        Err(Missing(format!(
            "there is no {} {name} in namespace {}; {advice}",
            resource.kind, self.namespace
        ))
        .into())
    }

    pub fn api(&self, resource: &ApiResource) -> Api<DynamicObject> {
        Api::namespaced_with(self.kube.clone(), &self.namespace, resource)
    }
}

pub fn read_policy(policy: &Value, name: &str) -> anyhow::Result<ImageUpdatePolicy> {
    ImageUpdatePolicy::read(policy)
        .map(ImageUpdatePolicy::folded)
        .with_context(|| format!("cannot read the policy {name}; is the operator newer than this command?"))
}

/// The API server's own words, without the structure around them.
pub fn cause(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!(status.message),
        error => anyhow::anyhow!(anyhow::Error::from(error).root_cause().to_string()),
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}
