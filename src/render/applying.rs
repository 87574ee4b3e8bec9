//! Makes writes in a copy of the Application and of its repositories, and tells which sources they reach.

use super::error::RenderError;
use super::session::{ChangedInput, RelevantSources, RenderSession};
use crate::api::Finding;
use crate::plan::proof::TrialWrite;

/// The Application and its repositories with the writes made. The finding says why a file takes no such edit.
pub async fn apply(
    session: &mut RenderSession<'_>,
    trials: &[&TrialWrite],
) -> Result<Result<ChangedInput, Finding>, RenderError> {
    let mut changed = session.unchanged();
    for trial in trials {
        let Some((target, source)) = trial.file.clone() else {
            changed.spec = changed.spec.with(&trial.slot, &trial.version);
            continue;
        };
        let origin = changed.spec.origin(source);
        let repository = match changed.edited.remove(&origin) {
            Some(edited) => edited,
            None => session.fetch(&origin).await?,
        };
        let version = trial.version.clone();
        let target = target.following_anchors(trial.slot.is_anchored);
        let edit = move || target.edit(repository.tree(), &version).map(|edits| repository.edited(edits));
        match session.read_files(edit).await? {
            Ok(edited) => changed.edited.insert(origin, edited),
            Err(refusal) => return Ok(Err(refusal)),
        };
    }
    Ok(Ok(changed))
}

/// The `written` sources, those that could replace their objects, and any other that reads an
/// edited file. They are in the Application's order.
pub async fn affected_sources(
    session: &mut RenderSession<'_>,
    written: &[usize],
    changed: &ChangedInput,
) -> RelevantSources {
    let mut affected = RelevantSources::default();
    for source in written {
        let sources = session.with_later_sources(*source).await;
        affected.indexes.extend(sources.indexes);
        affected.outage = affected.outage.or(sources.outage);
    }
    for other in changed.spec.rendered() {
        if changed.edited.is_empty()
            || affected.indexes.contains(&other)
            || !changed.spec.may_read_from_git(other)
        {
            continue;
        }
        match is_changed(session, changed, other).await {
            Ok(true) => affected.indexes.push(other),
            Ok(false) => {}
            Err(error) => affected.skip(error),
        }
    }
    affected.indexes.sort_unstable();
    affected.indexes.dedup();
    affected
}

/// Whether the edits change a source's recipe, or leave it without one.
async fn is_changed(
    session: &mut RenderSession<'_>,
    changed: &ChangedInput,
    source: usize,
) -> Result<bool, RenderError> {
    let before = session.recipe(source).await?;
    match session.prepare(changed, source).await {
        Ok(after) => Ok(after.fingerprint != before.fingerprint),
        Err(outage @ RenderError::Outage(_)) => Err(outage),
        Err(_) => Ok(true),
    }
}
