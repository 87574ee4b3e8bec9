//! Puts a query to the renderer together, and looks its answer up.

use std::sync::Arc;

use super::facts::Facts;
use super::image::Image;
use super::input::Input;
use super::proof::{ProofError, QueriedImage, RenderInput, RenderPurpose, RenderQuery, RenderResult};
use super::scan::SecretRef;
use crate::api::{ImageSpec, ImageUpdatePolicy, Preflight};
use crate::argocd::Application;
use crate::argocd::recipe::RenderSpec;

pub fn is_enabled(facts: Facts<'_>) -> bool {
    facts.policy.spec.preflight != Preflight::Disabled
}

pub fn query(
    facts: Facts<'_>,
    app: &Application,
    blueprint: RenderSpec,
    image: &Image<'_>,
    topic: RenderPurpose,
) -> RenderQuery {
    let repository = image.repository();
    let other_aliases = (facts.policy.spec.images.iter())
        .filter(|other| other.alias != image.alias && other.repository.parse().as_ref() == Ok(repository))
        .map(ImageSpec::selection);
    let subject = QueriedImage {
        repository: repository.clone(),
        selections: [image.query.select.clone()].into_iter().chain(other_aliases).collect(),
        is_in_pods: app.pod_images.iter().any(|pod| pod.repository == *repository),
    };
    RenderQuery { scene: Arc::new(input(facts.policy, app, blueprint)), subject, topic }
}

pub fn input(policy: &ImageUpdatePolicy, app: &Application, blueprint: RenderSpec) -> RenderInput {
    let secret = (policy.git_write_back())
        .and_then(|git| git.secret_ref)
        .map(|secret| SecretRef { namespace: app.namespace.clone(), name: secret.name });
    RenderInput { blueprint, secret, retry: policy.retry().cloned() }
}

pub fn answer<'a>(facts: Facts<'a>, query: &RenderQuery) -> Input<&'a RenderResult, &'a ProofError> {
    facts.renders.iter().find(|(asked, _)| asked == query).map(|(_, answer)| answer.as_ref()).into()
}
