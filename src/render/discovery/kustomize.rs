//! The name that a Kustomize entry must have: the image's as it stands when the outermost `images` run.

use super::Prober;
use crate::api::{KustomizeTarget, Target};
use crate::argocd::recipe::Recipe;
use crate::image::Version;
use crate::json::texts;
use crate::render::images::Places;

/// At least one: where none works, the proof of a write tells why.
pub(super) async fn fitting(prober: &mut Prober<'_, '_>, recipe: &Recipe) -> Vec<Target> {
    let places = Places::of(prober.subject, prober.before);
    let is_this =
        |name: &str| Version::split_off(name).0.parse().is_ok_and(|name| places.names.contains(&name));
    let in_source = texts(&recipe.about.effective, "/kustomize/images")
        .map(|entry| entry.split_once('=').unwrap_or((Version::split_off(entry).0, "")));
    let in_file = recipe
        .about
        .renames
        .iter()
        .filter(|rename| rename.is_outermost)
        .map(|rename| (rename.name.as_str(), rename.new_name.as_str()));
    let entries: Vec<(&str, &str)> =
        in_source.chain(in_file).filter(|(name, new_name)| is_this(name) || is_this(new_name)).collect();
    // An entry under a name that another entry gives works only by the luck of their order.
    let is_given = |name: &&str| entries.iter().any(|(_, new_name)| Version::split_off(new_name).0 == *name);
    let rendered =
        places.own.iter().map(|place| Version::split_off(&place.text).0).filter(|name| !is_given(name));
    let mut names: Vec<&str> = Vec::new();
    for name in entries.iter().map(|(name, _)| *name).chain(rendered) {
        names.extend((!names.contains(&name)).then_some(name));
    }

    let target = |name: &str| Target {
        kustomize: Some(KustomizeTarget { name: Some(name.into()) }),
        ..Target::default()
    };
    let mut working = Vec::new();
    for name in names.iter().filter(|_| names.len() > 1) {
        working.extend(prober.fit(&target(name), None).await.map(|_| *name));
    }
    let own = prober.subject.repository.spelling();
    match working[..] {
        [] => vec![target(names.first().unwrap_or(&own))],
        // The repository is the name that a policy gives by giving none.
        _ if working.contains(&own) => vec![target(own)],
        _ => working.into_iter().map(target).collect(),
    }
}
