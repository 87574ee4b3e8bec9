//! Finds where an image's version is set. The names of keys only suggest what to try: a render decides.

mod affixes;
mod best;
mod chart;
mod helm;
mod keys;
mod kustomize;
mod tester;

use std::sync::Arc;

use best::BestTargets;
pub(super) use tester::TargetTester;

use super::error::RenderError;
use super::images::listed;
use super::output::Render;
use super::queried_uses::QueriedUses;
use super::session::RenderSession;
use crate::api::{Finding, HelmTarget, Reason, SourceRef, Target};
use crate::argocd::recipe::Tool;
use crate::image::{Reference, Version};
use crate::plan::proof::{GUESSED, ProofError, QueriedImage, TargetSearch};

/// Finds the image's target, and returns it with every field filled in.
pub async fn search(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    search: &TargetSearch,
) -> Result<Target, ProofError> {
    if search.given.chart.is_some() {
        let (source, target) = chart::search(session, search).await?;
        return Ok(in_source(session, &target, source));
    }
    if let (Some(_), [source]) = (&search.given.helm, &search.sources[..]) {
        return refine(session, image, *source, search).await;
    }
    let (source, best) = search_all(session, image, search).await?;
    match <[Target; 1]>::try_from(best.targets) {
        Ok([only]) => Ok(only),
        Err(none_or_several) => Err(undecided(session, image, source, &none_or_several).await),
    }
}

/// The source that has the image, and the best targets in it.
pub async fn search_all(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    search: &TargetSearch,
) -> Result<(usize, BestTargets), ProofError> {
    let (source, before) = source_with_image(session, image, &search.sources).await?;
    let given = &search.given;
    let whole = in_source(session, given, source);
    let only = |target| Ok((source, BestTargets { targets: vec![target], ..BestTargets::default() }));
    if given.helm.is_some() {
        return only(refine(session, image, source, search).await?);
    }
    let is_named = given.kustomize.as_ref().is_some_and(|kustomize| kustomize.name.is_some());
    let Some(recipe) = before.recipe(source).filter(|_| !is_named) else { return only(whole) };
    let mut tester =
        TargetTester { session, image, source, before: &before, with_digest: search.with_digest };
    let mut best = match recipe.tool {
        Tool::Helm => helm::best_targets(&mut tester, recipe).await?,
        Tool::Kustomize => BestTargets {
            targets: kustomize::best_targets(&mut tester, recipe).await?,
            ..BestTargets::default()
        },
        Tool::Directory => {
            return Err(ProofError::Unknown(format!("{} holds plain manifests", recipe.details.title)));
        }
    };
    for target in &mut best.targets {
        (target.source, target.file) = (whole.source.clone(), whole.file.clone());
    }
    Ok((source, best))
}

/// The images that a write to the target would replace.
pub async fn replaced_by(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    source: usize,
    target: &Target,
) -> Result<Vec<Reference>, ProofError> {
    let before = session.baseline(&[source]).await?;
    Ok(TargetTester { session, image, source, before: &before, with_digest: false }
        .replaced_by(target)
        .await?)
}

fn in_source(session: &RenderSession<'_>, given: &Target, source: usize) -> Target {
    Target {
        source: session.spec().has_several_sources().then_some(SourceRef::Index(source as i64)),
        ..given.clone()
    }
}

/// The policy's own keys, with what the chart adds to them. If no render can tell that, they stand as they are.
async fn refine(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    source: usize,
    search: &TargetSearch,
) -> Result<Target, ProofError> {
    let given = in_source(session, &search.given, source);
    if given.helm.as_ref().is_some_and(HelmTarget::has_affixes) {
        return Ok(given);
    }
    let forms = async {
        let before = session.baseline(&[source]).await?;
        let mut tester =
            TargetTester { session, image, source, before: &before, with_digest: search.with_digest };
        tester.working_forms(&given, None).await
    };
    match forms.await.as_deref() {
        Ok([(only, _)]) => Ok(only.clone()),
        Err(outage @ RenderError::Outage(_)) => Err(outage.clone().into()),
        Ok(_) | Err(_) => Ok(given),
    }
}

/// Why there is no one target.
pub async fn undecided(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    source: usize,
    targets: &[Target],
) -> ProofError {
    let before = session.baseline(&[source]).await.ok();
    let title =
        before.as_ref().and_then(|before| before.recipe(source)).map_or("", |recipe| &recipe.details.title);
    let repository = &image.repository;
    let (reason, message) = match targets {
        [] => (
            Reason::TargetUnknown,
            format!(
                "no value of {title} that landfall has tried sets the version of {repository}; set target.helm, or give the chart such a value"
            ),
        ),
        several => {
            let several: Vec<String> = several.iter().map(spelled).collect();
            (
                Reason::TargetAmbiguous,
                format!(
                    "several settings of {title} move {repository}; set target to one of these, or give each an alias: {}",
                    several.join(", ")
                ),
            )
        }
    };
    ProofError::Refused(Finding::new(reason, message))
}

/// The one source that has the image, and its render.
async fn source_with_image(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    sources: &[usize],
) -> Result<(usize, Arc<Render>), ProofError> {
    let mut holding = Vec::new();
    let mut others = Vec::new();
    let mut failure = None;
    for source in sources {
        match session.baseline(&[*source]).await {
            Ok(render) => match QueriedUses::of(image, &render).own.first().map(|found| found.is_field) {
                Some(is_field) => holding.push((is_field, *source, render)),
                None => others.push(render),
            },
            // This source may have the image too, so no other can be called the only one.
            Err(outage @ RenderError::Outage(_)) => return Err(outage.into()),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    let has_field = holding.iter().any(|(is_field, ..)| *is_field);
    holding.retain(|(is_field, ..)| *is_field == has_field);
    let repository = &image.repository;
    let (reason, message) = match (&holding[..], failure) {
        ([(_, source, render)], _) => return Ok((*source, render.clone())),
        ([], Some(error)) => return Err(error.into()),
        ([], None) if image.is_in_pods => {
            return Err(ProofError::Unknown(format!("the rendered manifests do not name {repository}")));
        }
        ([], None) if others.iter().any(|render| render.guesses_capabilities()) => {
            return Err(ProofError::Unknown(format!(
                "the rendered manifests do not name {repository}, and {GUESSED}"
            )));
        }
        ([], None) => {
            let image_uses = others
                .iter()
                .flat_map(|render| &render.manifests.image_uses)
                .filter(|image_use| image_use.is_field);
            let instead = match listed(image_uses.map(|image_use| Version::split_off(&image_use.text).0)) {
                none if none.is_empty() => String::new(),
                names => format!(", only {names}"),
            };
            (
                Reason::TargetUnknown,
                format!(
                    "the source renders no image {repository}{instead}; correct repository, or set target to the place that should get it"
                ),
            )
        }
        (several, _) => {
            let indexes: Vec<String> = several.iter().map(|(_, source, _)| source.to_string()).collect();
            (
                Reason::TargetAmbiguous,
                format!(
                    "several sources have {repository}; set target.source to one of: {}",
                    indexes.join(", ")
                ),
            )
        }
    };
    Err(ProofError::Refused(Finding::new(reason, message)))
}

/// A target as a policy would write it, such as `{helm: {tag: image.tag}}`.
pub fn spelled(target: &Target) -> String {
    crate::yaml::flow(&serde_json::json!(target))
}
