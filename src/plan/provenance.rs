//! Which builds an image asks about, and the provenance that its writes get from the answers.
//!
//! A commit waits for the answer, which always comes within seconds. A patch does not, and gets it afterwards.

use super::builds::BuildQuery;
use super::choose::Motive;
use super::commit_style;
use super::gate::Verdict;
use super::image_plan::{Decision, ImagePlan};
use super::input::Input;
use super::ledger::{Fallback, WriteRecord};
use super::observe::Observed;
use crate::api::{Provenance, Reason};
use crate::image::{Digest, Version};

/// A version whose build has been asked about.
#[derive(Clone, Debug)]
pub struct Build {
    pub alias: String,
    pub version: Version,
    pub query: BuildQuery,
    /// `Ready(None)` if the image says nothing of its build.
    pub provenance: Input<Option<Provenance>, ()>,
}

/// For the version that is on its way, and for a write that has neither landed nor got its provenance.
pub fn builds(plan: &ImagePlan<'_>) -> Vec<Build> {
    let Some(decision @ Decision { observed, .. }) = plan.decision else { return Vec::new() };
    let is_new = observed.last_write.as_ref().is_some_and(|write| write.is_new);
    let is_open = is_new || observed.ledger.last_write_landed_at().is_none();
    let written = observed.own_write().filter(|write| is_open && lacks_it(write));
    of_choice(decision).into_iter().chain(written.and_then(|write| of_write(observed, write))).collect()
}

/// Whether a commit that is due waits for its provenance.
pub fn is_awaited(plan: &ImagePlan<'_>) -> bool {
    let in_git = plan.decision.filter(|it| plan.due().is_some() && it.observed.destination.file().is_some());
    in_git.and_then(of_choice).is_some_and(|build| build.provenance.is_awaited())
}

/// Gives a write what is known by now. A rollback asks nothing of a registry, and reverses the write that it undoes.
pub fn with_known(observed: &Observed<'_>, write: WriteRecord) -> WriteRecord {
    let undone = observed.last_write.as_ref().map(|last| &last.record).filter(|last| {
        write.fallback == Fallback::IsRollback && write.from.as_ref().is_some_and(|from| from.is(&last.to))
    });
    let known = match undone {
        _ if write.provenance.is_some() => return write,
        Some(undone) => undone.provenance.as_ref().map(|it| match &undone.from {
            Some(from) if write.to.satisfies(from) => it.reversed(),
            _ => Provenance { revision: None, ..it.reversed() },
        }),
        None => of_write(observed, &write).and_then(|build| build.provenance.ready()?.clone()),
    };
    WriteRecord { provenance: known, ..write }
}

fn lacks_it(write: &WriteRecord) -> bool {
    write.provenance.is_none() && write.fallback != Fallback::IsRollback
}

fn of_choice(Decision { observed, chosen, gated, .. }: &Decision<'_>) -> Option<Build> {
    let is_on_its_way = match &gated.verdict {
        Verdict::Write(_) => true,
        Verdict::Stop(cause) => cause.reason == Reason::Proving || cause.reason.awaits_approval(),
        Verdict::Nothing | Verdict::Undecided(_) | Verdict::Proposed => false,
    };
    let choice = chosen.choice().filter(|choice| is_on_its_way && choice.motive != Motive::Rollback)?;
    if observed.intent.as_ref().is_some_and(|intent| intent.to == choice.version && !lacks_it(intent)) {
        return None;
    }
    let from = observed.current.as_ref().filter(|current| !current.is(&choice.version));
    build(observed, from, &choice.version, choice.digest.as_ref())
}

fn of_write(observed: &Observed<'_>, write: &WriteRecord) -> Option<Build> {
    build(observed, write.from.as_ref(), &write.to, write.digest.as_ref())
}

/// `None` for a chart, and where nothing reads builds.
fn build(
    observed: &Observed<'_>,
    from: Option<&Version>,
    to: &Version,
    digest: Option<&Digest>,
) -> Option<Build> {
    let answers = observed.context.clearances.builds.as_ref().filter(|_| !observed.image.is_chart())?;
    let exact = |version: &Version, digest: Option<&Digest>| {
        Version::from_parts(None, version.digest().or(digest).cloned()).unwrap_or_else(|| version.clone())
    };
    let landed =
        |from: &Version| observed.ledger.landings.iter().rfind(|it| it.version.is(from))?.digest.as_ref();
    let query = BuildQuery {
        origin: observed.image.query.origin.clone(),
        to: exact(to, digest),
        from: from.map(|from| exact(from, landed(from))),
        is_urgent: observed.destination.file().is_some(),
    };
    let provenance = match answers.iter().find(|(asked, _)| *asked == query) {
        Some((_, found)) => Input::Ready(to_store(observed, found)),
        None => Input::Awaited,
    };
    Some(Build { alias: observed.image.alias.into(), version: to.clone(), query, provenance })
}

fn to_store(observed: &Observed<'_>, found: &Provenance) -> Option<Provenance> {
    let settings = observed.context.facts.policy.git_write_back();
    let template =
        settings.and_then(|it| commit_style::style(observed.context, &it, None, None, true).template);
    let mut kept = found.clone();
    if !template.is_some_and(|template| template.contains("labels")) {
        kept.labels.clear();
    }
    Some(kept).filter(|kept| *kept != Provenance::default())
}
