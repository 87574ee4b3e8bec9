//! A reconcile's writes to the API server: a policy's status, a patch of an Application, a refresh, and the removal of
//! an approval.

use http::header::{ACCEPT, HeaderValue};
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{ObjectMeta, PartialObjectMeta};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};

use super::cache::{argo_resource, to_json};
use crate::api::{ImageUpdateApproval, ImageUpdatePolicy};
use crate::argocd::{Application, ApplicationPatch, REFRESH_ANNOTATION};
use crate::plan::clearance::Approval;

const FIELD_MANAGER: &str = "landfall";
const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

/// How often a patch is tried with a test of the `resourceVersion`. Any write of Argo CD's in between fails that test.
const PINNED_TRIES: usize = 3;

/// Asks Argo CD to hydrate the dry source's newest commit.
const HYDRATE_ANNOTATION: &str = "argocd.argoproj.io/hydrate";

/// What the API server made of a patch.
pub enum PatchReply {
    /// With the Application as it is now.
    Patched(Box<Application>),
    /// The Application is no longer what the decision was made on. Its watch will bring the change.
    Outdated,
    /// By RBAC or an admission rule, say. With the API server's message.
    Refused(String),
}

pub async fn replace_status(
    kube: &kube::Client,
    policy: &ImageUpdatePolicy,
) -> kube::Result<ImageUpdatePolicy> {
    let status = policy.status.clone().map(|status| policy.unfolded(status));
    let body = serde_json::to_vec(&ImageUpdatePolicy { status, ..policy.clone() })
        .map_err(kube::Error::SerdeError)?;
    let mut request =
        kube::core::Request::new(ImageUpdatePolicy::url_path(&(), policy.metadata.namespace.as_deref()))
            .replace_subresource("status", &policy.name_any(), &post_parameters(), body)
            .map_err(kube::Error::BuildRequest)?;
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static(ONLY_METADATA));
    let stored: PartialObjectMeta<ImageUpdatePolicy> = kube.request(request).await?;
    let metadata =
        ObjectMeta { resource_version: stored.metadata.resource_version, ..policy.metadata.clone() };
    Ok(ImageUpdatePolicy { metadata, ..policy.clone() })
}

/// The patch takes effect only while the Application has the sources that it was planned for.
pub async fn patch_application(
    kube: &kube::Client,
    app: &Application,
    patch: &ApplicationPatch,
) -> kube::Result<PatchReply> {
    let api = application_api(kube, app);
    let mut pinned_version: Option<String> = None;
    for _ in 0..=PINNED_TRIES {
        let operations = pinned_version
            .as_deref()
            .map_or_else(|| patch.operations(), |version| patch.operations_at(version));
        let status = match json_patch(&api, app, operations).await {
            Ok(patched) => {
                return Ok(PatchReply::Patched(Box::new(Application::from_json(&to_json(patched)))));
            }
            Err(kube::Error::Api(status)) => status,
            Err(error) => return Err(error),
        };
        // A failed `test` and a refusal look alike, so the Application itself has to tell them apart.
        let Some(current) = api.get_opt(&app.name).await? else { return Ok(PatchReply::Outdated) };
        let version = current.metadata.resource_version.clone();
        if !patch.still_fits(&Application::from_json(&to_json(current))) {
            return Ok(PatchReply::Outdated);
        }
        // The API server's `test` compares encoded bytes, so an equal source fails it if it holds `&`, `<`
        // or a float that Go writes another way. So the next try tests the `resourceVersion` that was just read
        // and found to fit, which is as safe.
        if !matches!(status.code, 422 | 500) || version == pinned_version {
            return Ok(PatchReply::Refused(status.message));
        }
        pinned_version = version;
    }
    Ok(PatchReply::Refused("the Application changes faster than it can be patched".into()))
}

/// Asks Argo CD to compare the Application again. That starts no sync.
pub async fn refresh_application(kube: &kube::Client, app: &Application) -> kube::Result<()> {
    let names = [Some(REFRESH_ANNOTATION), app.hydrated.then_some(HYDRATE_ANNOTATION)];
    let annotations: Value = names.into_iter().flatten().map(|name| (name, "normal")).collect();
    let patch = json!({ "metadata": { "uid": app.uid, "annotations": annotations } });
    application_api(kube, app).patch(&app.name, &patch_parameters(), &Patch::Merge(patch)).await.map(drop)
}

pub async fn delete_approval(kube: &kube::Client, namespace: &str, approval: &Approval) -> kube::Result<()> {
    let api: Api<ImageUpdateApproval> = Api::namespaced(kube.clone(), namespace);
    let same = Preconditions { uid: Some(approval.uid.clone()), resource_version: None };
    match api.delete(&approval.name, &DeleteParams::default().preconditions(same)).await {
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
        deleted => deleted.map(drop),
    }
}

async fn json_patch(
    api: &Api<DynamicObject>,
    app: &Application,
    operations: Value,
) -> kube::Result<DynamicObject> {
    let operations = serde_json::from_value(operations).map_err(kube::Error::SerdeError)?;
    api.patch(&app.name, &patch_parameters(), &Patch::Json::<()>(operations)).await
}

fn application_api(kube: &kube::Client, app: &Application) -> Api<DynamicObject> {
    Api::namespaced_with(kube.clone(), &app.namespace, &argo_resource("Application"))
}

fn patch_parameters() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

pub fn post_parameters() -> PostParams {
    PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false }
}
