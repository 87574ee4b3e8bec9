//! What a chart puts around a key's value, as a render with a made-up version shows it.

use crate::api::HelmTarget;
use crate::image::{Repository, Tag, Version};
use crate::render::images::ImageUse;
use crate::render::queried_uses::QueriedUses;

/// `keys` with each set of affixes that would explain one of the image's own uses. `written` went into the keys as it
/// is, and `after` are the uses that came of that.
pub fn learned(
    keys: &HelmTarget,
    repository: &Repository,
    written: &Version,
    before: &QueriedUses<'_>,
    after: &[ImageUse],
) -> Vec<HelmTarget> {
    let mut found: Vec<HelmTarget> = Vec::new();
    for own in &before.own {
        let current = own.version().and_then(Version::tag);
        let in_object = after.iter().filter(|new| new.index == own.index && new.is_field == own.is_field);
        let explained =
            in_object.filter_map(|new| explain(keys, repository, written, &before.names, &new.text));
        // Of `-proxy` and `-frontend-proxy`, the longer is this use's.
        let best = explained
            .filter(|target| fits(target, current))
            .max_by_key(|target| target.suffix.clone().map(|it| it.len()));
        found.extend(best.filter(|target| target.has_affixes() && !found.contains(target)));
    }
    found
}

fn explain(
    keys: &HelmTarget,
    repository: &Repository,
    written: &Version,
    names: &[Repository],
    rendered: &str,
) -> Option<HelmTarget> {
    let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let digest = written.digest().map(ToString::to_string).unwrap_or_default();
    let doubled = format!("@sha256:{digest}");
    let digest_prefix = (keys.digest.is_some() && rendered.ends_with(&doubled)).then(|| "sha256:".to_owned());
    let rendered = rendered.replace(&format!("@{digest}"), "");
    let rendered = rendered.split_once('@').map_or(&*rendered, |(before, _)| before);
    let is_own = |name: &str| name.parse().is_ok_and(|name| names.contains(&name));

    let tag = written.tag()?.as_str();
    let (prefix, suffix) = if keys.image.is_some() {
        let (prefix, suffix) = rendered.split_once(&format!("{repository}:{tag}"))?;
        let is_start =
            [repository.spelling(), &repository.canonical()].iter().any(|name| name.starts_with(prefix));
        is_start.then_some((prefix, suffix))?
    } else {
        let (name, rendered_tag) = Version::split_off(rendered);
        let around = rendered_tag.and_then(|rendered| rendered.split_once(tag));
        around.or(digest_prefix.as_ref().map(|_| ("", ""))).filter(|_| is_own(name))?
    };
    let is_tag = format!("0{suffix}").parse::<Tag>().is_ok();
    is_tag.then(|| HelmTarget { prefix: some(prefix), suffix: some(suffix), digest_prefix, ..keys.clone() })
}

/// Whether the chart can have made the current tag so, of a value that has its version. A key for the variant, as in
/// `1.4.2-{{ variant }}`, reaches the tag too.
fn fits(target: &HelmTarget, current: Option<&Tag>) -> bool {
    let Some(current) = current.map(Tag::as_str) else { return true };
    let affixes = target.tag_affixes();
    let numbers =
        |text: &str| text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).count();
    affixes.strip(current).is_some_and(|value| numbers(value) >= numbers(&affixes.prefix))
}
