//! One try of some writes together.

use crate::api::{Finding, Reason};
use crate::argocd::ignore_rules::IgnoredKinds;
use crate::plan::proof::{ProofError, QueriedImage, RenderAnswer, TrialOutcome};
use crate::render::error::RenderError;
use crate::render::judge::{RenderDiff, Write, WriteFault};
use crate::render::output::Render;
use crate::render::session::{ChangedInput, RelevantSources, RenderSession};
use crate::render::uses;

/// The writes work, and do no harm, in all the sources that could be rendered.
pub struct Passed {
    /// The outage that has kept another source from being checked.
    outage: Option<String>,
    after: Box<Render>,
    ignored: IgnoredKinds,
}

impl Passed {
    /// An error if a source that was not checked might still undo the writes, or be harmed by them.
    pub fn confirmed(&self) -> Result<(), ProofError> {
        self.outage.clone().map_or(Ok(()), |why| Err(ProofError::Unknown(why)))
    }

    /// The answer for the write of one of the images.
    pub fn answer(&self, image: &QueriedImage) -> RenderAnswer {
        self.confirmed()
            .map(|()| TrialOutcome::Proved(uses::summarize(image, &self.after, &self.ignored).uses).into())
    }
}

pub enum AttemptError {
    /// There is no render to judge, and the writes are not to blame.
    Render(RenderError),
    /// A write cannot be made, or the source does not render with it.
    Refused(Finding),
    /// The source renders with the writes and not without them, so there is nothing to compare.
    NoBaseline(RenderError),
    /// The render after the writes shows a fault.
    Fault(WriteFault, Box<Render>),
}

impl From<RenderError> for AttemptError {
    fn from(error: RenderError) -> Self {
        Self::Render(error)
    }
}

pub async fn attempt(session: &mut RenderSession<'_>, writes: &[Write<'_>]) -> Result<Passed, AttemptError> {
    let changed = apply(session, writes).await?;
    let sources = affected_sources(session, writes, &changed).await;
    let before = match session.baseline(&sources.indexes).await {
        Err(broken @ RenderError::Rejected(_)) => {
            session.render(&changed, &sources.indexes).await?;
            return Err(AttemptError::NoBaseline(broken));
        }
        before => before?,
    };
    let after = match (session.render(&changed, &sources.indexes).await, writes.first()) {
        (Err(RenderError::Rejected(words)), Some((_, trial))) => {
            let message = format!(
                "the source does not render with {}; correct the source or the target, or exclude that version. {words}",
                trial.describe()
            );
            return Err(AttemptError::Refused(Finding::new(Reason::RenderFailed, message)));
        }
        (after, _) => after?,
    };
    let diff = RenderDiff::new(&before, &after, None);
    let mut judged = diff.judge(writes);
    // The fault may lie only in what is random. A second render of the unchanged sources shows what that is.
    if judged.is_err() && !diff.is_empty() {
        let again = session.repeat(&before).await?;
        judged = RenderDiff::new(&before, &after, Some(&again)).judge(writes);
    }
    match judged {
        Ok(()) => {
            let ignored =
                session.sources.installation.ignored_kinds.clone().unwrap_or_else(|_| IgnoredKinds::all());
            Ok(Passed { outage: sources.outage, after: after.into(), ignored })
        }
        Err(fault) => Err(AttemptError::Fault(fault, after.into())),
    }
}

/// The Application and its repositories with the writes made.
async fn apply(session: &mut RenderSession<'_>, writes: &[Write<'_>]) -> Result<ChangedInput, AttemptError> {
    let mut changed = session.unchanged();
    for (_, trial) in writes {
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
        let edited = session.read_files(edit).await?.map_err(AttemptError::Refused)?;
        changed.edited.insert(origin, edited);
    }
    Ok(changed)
}

/// The sources that the writes are for, those that could replace their objects, and any other that reads an
/// edited file. They are in the Application's order.
async fn affected_sources(
    session: &mut RenderSession<'_>,
    writes: &[Write<'_>],
    changed: &ChangedInput,
) -> RelevantSources {
    let mut affected = RelevantSources::default();
    for (_, trial) in writes {
        let sources = session.with_later_sources(trial.slot.index()).await;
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
