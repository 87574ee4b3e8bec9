//! Sends patches to Applications.

use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::cache::{argo_resource, to_json};
use crate::argocd::{Application, ApplicationPatch, REFRESH_ANNOTATION};

const MANAGER: &str = "landfall";

/// How often a patch is pinned to a `resourceVersion` that Argo CD's own writes then outrun.
const PINNED_TRIES: usize = 3;

/// Asks Argo CD to hydrate the dry source's newest commit.
const HYDRATE_ANNOTATION: &str = "argocd.argoproj.io/hydrate";

pub enum Sent {
    Made(Box<Application>),
    /// The Application is no longer what the decision was made on. Its watch will bring the change.
    Outdated,
    Refused(String),
}

pub async fn send(kube: &kube::Client, app: &Application, patch: &ApplicationPatch) -> kube::Result<Sent> {
    let api = api(kube, app);
    let mut pinned: Option<String> = None;
    for _ in 0..=PINNED_TRIES {
        let operations =
            pinned.as_deref().map_or_else(|| patch.operations(), |version| patch.operations_at(version));
        let status = match json_patch(&api, app, operations).await {
            Ok(patched) => return Ok(Sent::Made(Box::new(Application::from_json(&to_json(patched))))),
            Err(kube::Error::Api(status)) => status,
            Err(error) => return Err(error),
        };
        // A failed `test` and a refusal look alike, so the Application itself has to tell them apart.
        let Some(now) = api.get_opt(&app.name).await? else { return Ok(Sent::Outdated) };
        let version = now.metadata.resource_version.clone();
        if !patch.still_fits(&Application::from_json(&to_json(now))) {
            return Ok(Sent::Outdated);
        }
        // The API server's `test` compares encoded bytes, so an equal source fails it if it holds `&`, `<`
        // or a float that Go writes another way. A version that is known to fit guards as well.
        if !matches!(status.code, 422 | 500) || version == pinned {
            return Ok(Sent::Refused(status.message));
        }
        pinned = version;
    }
    Ok(Sent::Refused("the Application changes faster than it can be patched".into()))
}

/// Asks Argo CD to compare the Application again. That starts no sync.
pub async fn refresh(kube: &kube::Client, app: &Application) -> kube::Result<()> {
    let asked = [Some(REFRESH_ANNOTATION), app.hydrated.then_some(HYDRATE_ANNOTATION)];
    let annotations: Value = asked.into_iter().flatten().map(|name| (name, "normal")).collect();
    let patch = json!({ "metadata": { "uid": app.uid, "annotations": annotations } });
    api(kube, app).patch(&app.name, &parameters(), &Patch::Merge(patch)).await.map(drop)
}

async fn json_patch(
    api: &Api<DynamicObject>,
    app: &Application,
    operations: Value,
) -> kube::Result<DynamicObject> {
    let operations = serde_json::from_value(operations).map_err(kube::Error::SerdeError)?;
    api.patch(&app.name, &parameters(), &Patch::Json::<()>(operations)).await
}

fn api(kube: &kube::Client, app: &Application) -> Api<DynamicObject> {
    Api::namespaced_with(kube.clone(), &app.namespace, &argo_resource("Application"))
}

fn parameters() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() }
}

pub fn post_parameters() -> PostParams {
    PostParams { field_manager: Some(MANAGER.into()), dry_run: false }
}
