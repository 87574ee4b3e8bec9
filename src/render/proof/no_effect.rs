//! Why a write has not moved its image, and what would.

use crate::api::{Finding, HelmTarget, Reason, Target};
use crate::argocd::recipe::{RenderRecipe, SourceDetails, Tool};
use crate::image::Repository;
use crate::plan::proof::{ProofError, QueriedImage, TargetSearch, TrialWrite};
use crate::render::discovery::{self, TargetTester, spelled};
use crate::render::judge::{Miss, Write};
use crate::render::output::Render;
use crate::render::session::RenderSession;

pub struct NoEffect {
    pub cause: NoEffectCause,
    /// What the render shows, such as `api.tag is not read by chart api-1.4.0`.
    symptom: String,
}

pub enum NoEffectCause {
    /// A list in an override file replaces the Application's, and so drops the write.
    OverrideFile { list: &'static str, file: String },
    /// The target is right, but a later source has the same object.
    LaterSource,
    /// The target is right, but fields of this kustomization, such as `replacements`, set the image afterwards.
    KustomizeRewriters { fields: Vec<String>, kustomization: String },
    /// The target is right, but the written file is not read, or is overridden.
    FileNotRead,
    /// The target is the best that there is, and still does not reach the image.
    OutOfReach,
    /// The target is the best that there is, and reaches a Job but not the workload.
    WrittenOut,
    /// Another target moves the image. `origin` says where the version comes from.
    WrongTarget { origin: String, right: Box<Target> },
    /// The search for a better target has found none, for this reason if it could tell.
    NoTargetFound(Option<Finding>),
}

impl NoEffect {
    /// The only place where a cause is put into words.
    pub fn finding(&self) -> Finding {
        let symptom = &self.symptom;
        let (reason, why) = match &self.cause {
            NoEffectCause::OverrideFile { list, file } => {
                let message = format!(
                    "{list} in {file} replaces the Application's, so {symptom}; remove that list from the file, or set writeBack.method to Git"
                );
                return Finding::new(Reason::Shadowed, message);
            }
            NoEffectCause::LaterSource => (
                Reason::Shadowed,
                "a later source has the same object, and wins; remove it from one of them".into(),
            ),
            NoEffectCause::KustomizeRewriters { fields, kustomization } => (
                Reason::Shadowed,
                format!(
                    "{} in {kustomization} set the image after that; take it out of them",
                    fields.join(" and ")
                ),
            ),
            NoEffectCause::FileNotRead => (
                Reason::NoEffect,
                "the source does not read that file, or overrides it; correct writeBack.git.path".into(),
            ),
            NoEffectCause::OutOfReach => (
                Reason::NoEffect,
                "the source overrides it, or has the image in a field that no setting reaches".into(),
            ),
            NoEffectCause::WrittenOut => {
                (Reason::NoEffect, "make that workload take its version from the same place".into())
            }
            NoEffectCause::WrongTarget { origin, right } => {
                (Reason::NoEffect, format!("{origin}. Set target to {}", spelled(right)))
            }
            NoEffectCause::NoTargetFound(Some(finding)) => (Reason::NoEffect, finding.message.clone()),
            NoEffectCause::NoTargetFound(None) => (Reason::NoEffect, "correct target".into()),
        };
        Finding::new(reason, format!("{symptom}; {why}")).blocking()
    }
}

/// `after` is the render with the write. It has shown that the write has no effect, so that stands even if an
/// outage cuts short the search for a better target.
pub async fn explain(
    session: &mut RenderSession<'_>,
    (image, trial): Write<'_>,
    miss: Miss,
    after: &Render,
) -> NoEffect {
    let slot = trial.slot.describe();
    let Some(recipe) = after.recipe(trial.slot.index()) else {
        return NoEffect { cause: NoEffectCause::OutOfReach, symptom: format!("the {slot} changes nothing") };
    };
    if let Some(cause) = shadowing_override_file(trial, &recipe.details) {
        return NoEffect { cause, symptom: format!("the {slot} would change nothing") };
    }
    let search = TargetSearch {
        sources: session.spec().rendered().collect(),
        given: Target::default(),
        with_digest: trial.version.digest().is_some(),
    };
    let found = discovery::search(session, image, &search).await;
    let own = trial.slot.target();
    // A search never names the repository's key, which matters only if it garbles the image.
    let keys = own.helm.clone().map(|helm| match miss {
        Miss::Garbled(_) => helm,
        _ => HelmTarget { repository: None, ..helm },
    });
    let is_best = found.as_ref().is_ok_and(|found| {
        (&found.helm, &found.kustomize, &found.source) == (&keys, &own.kustomize, &own.source)
    });
    // It may be one of several good ones, and only the file may be wrong.
    let may_be_file = trial.file.is_some() && matches!(miss, Miss::Unchanged | Miss::Elsewhere(_));
    let is_right_target = is_best || (may_be_file && works_in_application(session, image, trial).await);

    let title = &recipe.details.title;
    let key = own.helm.as_ref().and_then(HelmTarget::version_key);
    let is_left_behind = matches!(miss, Miss::LeftBehind { .. });
    let symptom = match (key, miss) {
        (_, Miss::Garbled(reference)) => format!("{} renders the image {reference}", trial.describe()),
        (_, Miss::LeftBehind { batch, workload, version }) => {
            format!("the {slot} moves only {batch}, and {workload} would stay at {version}")
        }
        (Some(key), Miss::Elsewhere(place)) => {
            format!("{key} changes {place}, but not the image, in {title}")
        }
        (Some(key), Miss::Unchanged) if !is_right_target => format!("{key} is not read by {title}"),
        _ => format!("the {slot} does not change the image"),
    };
    let cause = match found {
        _ if is_right_target && is_left_behind => NoEffectCause::WrittenOut,
        _ if is_right_target => what_overrules(trial, recipe, after.recipes.len()),
        Ok(right) => NoEffectCause::WrongTarget {
            origin: origin_of_version(&image.repository, &right, &recipe.details),
            right: right.into(),
        },
        Err(ProofError::Refused(finding)) => NoEffectCause::NoTargetFound(Some(finding)),
        Err(ProofError::Unknown(_)) => NoEffectCause::NoTargetFound(None),
    };
    NoEffect { cause, symptom }
}

async fn works_in_application(
    session: &mut RenderSession<'_>,
    image: &QueriedImage,
    trial: &TrialWrite,
) -> bool {
    let (source, target) = (trial.slot.index(), trial.slot.target());
    let Ok(before) = session.baseline(&[source]).await else { return false };
    let mut tester = TargetTester { session, image, source, before: &before, with_digest: false };
    target.helm.is_some() && tester.score(target, None).await.is_ok_and(|score| score.is_some())
}

/// The override file whose list replaces the one that the write to the Application goes into.
fn shadowing_override_file(trial: &TrialWrite, details: &SourceDetails) -> Option<NoEffectCause> {
    if trial.file.is_some() || trial.slot.read_source(&details.effective).asks_for(&trial.version) {
        return None;
    }
    let list = if trial.slot.target().helm.is_some() { "helm.parameters" } else { "kustomize.images" };
    let pointer = format!("/{}", list.replace('.', "/"));
    let (file, _) = details.overrides.iter().rfind(|(_, content)| content.pointer(&pointer).is_some())?;
    Some(NoEffectCause::OverrideFile { list, file: file.clone() })
}

/// What sets the image after a write to the right target. `sources` is how many sources were rendered.
fn what_overrules(trial: &TrialWrite, recipe: &RenderRecipe, sources: usize) -> NoEffectCause {
    let SourceDetails { rewriters, title, .. } = &recipe.details;
    if sources > 1 && trial.file.is_none() {
        NoEffectCause::LaterSource
    } else if recipe.tool == Tool::Kustomize && !rewriters.is_empty() {
        NoEffectCause::KustomizeRewriters { fields: rewriters.clone(), kustomization: title.clone() }
    } else if trial.file.is_some() {
        NoEffectCause::FileNotRead
    } else {
        NoEffectCause::OutOfReach
    }
}

/// Such as `the tag of example.com/api comes from api.image.tag`.
fn origin_of_version(repository: &Repository, target: &Target, details: &SourceDetails) -> String {
    if let Some(helm) = &target.helm {
        return match (&helm.image, &helm.tag, &helm.digest) {
            (Some(image), ..) => format!("the whole reference of {repository} comes from {image}"),
            (_, Some(tag), Some(digest)) => {
                format!("the tag of {repository} comes from {tag}, and its digest from {digest}")
            }
            (_, tag, _) => {
                format!("the tag of {repository} comes from {}", tag.as_deref().unwrap_or_default())
            }
        };
    }
    let Some(name) = target.kustomize.as_ref().and_then(|kustomize| kustomize.name.as_deref()) else {
        return "another source has it".into();
    };
    match details.kustomize_images.iter().find(|entry| entry.name == name && !entry.new_name.is_empty()) {
        Some(entry) => format!(
            "the manifests call it {name}, and newName in {} renames that to {}",
            entry.file, entry.new_name
        ),
        None => format!("the manifests call it {name}"),
    }
}
