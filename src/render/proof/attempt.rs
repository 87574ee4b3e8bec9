//! One try of some writes together.

use crate::api::{Finding, Reason};
use crate::argocd::ignore_rules::IgnoredKinds;
use crate::plan::proof::{ProofError, QueriedImage, RenderAnswer, TrialOutcome, TrialWrite};
use crate::render::error::RenderError;
use crate::render::judge::{RenderDiff, Write, WriteFault};
use crate::render::output::Render;
use crate::render::session::RenderSession;
use crate::render::{applying, uses};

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
    let trials: Vec<&TrialWrite> = writes.iter().map(|(_, trial)| *trial).collect();
    let changed = applying::apply(session, &trials).await?.map_err(AttemptError::Refused)?;
    let written: Vec<usize> = trials.iter().map(|trial| trial.slot.index()).collect();
    let sources = applying::affected_sources(session, &written, &changed).await;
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
