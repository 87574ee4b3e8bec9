//! Whether the keys and entries that policies write for images still work with a chart's new version.

use crate::api::{Finding, Reason};
use crate::argocd::Slot;
use crate::argocd::recipe::Probe;
use crate::image::{Digest, Version};
use crate::plan::proof::{ProofError, TrialWrite};
use crate::render::error::RenderError;
use crate::render::session::{ChangedInput, RenderSession};

const MADE_UP: &str = "97.531.642";

pub(super) async fn check(
    session: &mut RenderSession<'_>,
    name: &str,
    trial: &TrialWrite,
    changed: &ChangedInput,
) -> Result<(), ProofError> {
    for slot in &trial.slot.dependents {
        if !works(session, changed, slot).await? && works(session, &session.unchanged(), slot).await? {
            let message = format!(
                "with {name}, the {} would stop working, and a policy writes that; take that image out of its policy, \
                 and put it back after this update",
                slot.describe()
            );
            return Err(ProofError::Refused(Finding::new(Reason::NoEffect, message).blocking()));
        }
    }
    Ok(())
}

/// Whether a made-up version in the slot reaches an image.
async fn works(
    session: &mut RenderSession<'_>,
    input: &ChangedInput,
    slot: &Slot,
) -> Result<bool, RenderError> {
    let target = slot.target();
    let digest =
        target.helm.as_ref().and_then(|helm| helm.digest.as_ref()).map(|_| Digest::of(MADE_UP.as_bytes()));
    let mark = digest.as_ref().map_or(MADE_UP.into(), ToString::to_string);
    let Ok(tag) = target.tag_affixes().around(MADE_UP).parse() else { return Ok(false) };
    let probe = Probe { writes: vec![(slot.clone(), Version::tagged(tag, digest))], ..Probe::default() };
    match session.render(&ChangedInput { probe, ..input.clone() }, &[slot.index()]).await {
        Ok(render) => Ok(render.manifests.image_uses.iter().any(|image| image.text.contains(&mark))),
        Err(RenderError::Rejected(_)) => Ok(false),
        Err(error) => Err(error),
    }
}
