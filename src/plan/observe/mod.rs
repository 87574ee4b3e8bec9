//! The step that says what is there: which version is asked for, which ones run, and what became of the last write.

mod edits;
mod health;
mod last_write;
mod pods;
mod rendered;
mod rollout;
mod timers;
mod uses;

use jiff::Timestamp;

pub use last_write::LastWrite;
pub use pods::versions;
pub use rendered::{RenderedVersions, rendering};
pub use rollout::{Refresh, RolloutState};
pub use uses::left_out;

use super::candidates::Candidates;
use super::context::Context;
use super::image::Image;
use super::ledger::{Ledger, WriteRecord};
use super::locate::{Destination, Drift, Proposal};
use super::scan::ScanResult;
use crate::api::{Overruled, Rejected, State};
use crate::image::Version;
use pods::PodFilter;

/// An image that has a destination, as it stands before anything is decided.
pub struct Observed<'a> {
    pub context: Context<'a>,
    pub image: &'a Image<'a>,
    pub destination: &'a Destination<'a>,
    pub ledger: &'a Ledger,
    /// The registry's answer, if there is one.
    pub found: Option<&'a ScanResult>,

    /// What the destination asks for or, where it does not say, what Pods run or a render has.
    pub current: Option<Version>,
    pub live: Vec<Version>,
    pub rendered: RenderedVersions,
    /// Whether only a render can tell the current version.
    pub is_rendered_only: bool,
    /// Of `current`.
    pub rollout: Option<RolloutState>,
    /// When `current` landed. `None` if it has not.
    pub landed_at: Option<Timestamp>,

    /// The ledger's intent, unless it has been made.
    pub intent: Option<WriteRecord>,
    pub proposal: Option<Proposal>,
    pub last_write: Option<LastWrite>,
    /// Whether the last write has been wiped, even if that no longer matters.
    pub was_wiped: bool,
    pub overruled: Option<Overruled>,
    pub rejected: Vec<Rejected>,
}

pub fn observe<'a>(
    context: Context<'a>,
    image: &'a Image<'a>,
    destination: &'a Destination<'a>,
    ledger: &'a Ledger,
    candidates: &Candidates<'a>,
) -> Observed<'a> {
    // What was written to another target says nothing about this one.
    let nothing = Ledger::default();
    let writes = if ledger.target.as_ref() == Some(destination.slot.target()) { ledger } else { &nothing };
    let last_write = last_write::follow(context, image, destination, writes);
    let intent = last_write::open_intent(destination, writes, last_write.as_ref());

    let rendered = RenderedVersions::new(context, image, destination, ledger.rendered.as_ref());
    let written = last_write.iter().flat_map(|write| write.record.from.iter().chain([&write.record.to]));
    let earlier = written.chain(&ledger.last_good).cloned().collect();
    let pods =
        PodFilter { context, image, reading: &destination.reading, rendered_as: rendered.name(), earlier };
    let live = versions(&destination.app().pod_images, |pod| pods.matches(pod));
    // A digest alone cannot be ranked. The manifests or the source's other files have the tag that it stands for.
    let has_tag = live.iter().any(|version| version.tag().is_some());
    let is_rendered_only = !has_tag && destination.reading.version.is_none();
    let running = match rendered.versions() {
        _ if has_tag => live.clone(),
        in_render if in_render.is_empty() && destination.inherited().is_none() => live.clone(),
        in_render => in_render,
    };
    let current =
        current_version(image, destination, &running, candidates.latest.as_ref(), last_write.as_ref());

    let inputs = rollout::RolloutInputs {
        pods: &pods,
        destination,
        ledger,
        found: candidates.found(),
        live: &live,
        rendered: &rendered,
        last_write: last_write.as_ref(),
    };
    let rollout = current.as_ref().map(|desired| inputs.follow(desired));
    let has_landed = rollout.as_ref().is_some_and(|rollout| rollout.cause.state == State::Applied);
    let landed_at = current.as_ref().filter(|_| has_landed).map(|desired| {
        ledger.landed_at.filter(|_| inputs.is_same_rollout(desired)).unwrap_or(context.time())
    });

    let was_wiped = last_write.as_ref().is_some_and(|write| write.drift == Drift::Wiped);
    let is_own_change = was_wiped || last_write.as_ref().is_some_and(|write| write.is_new);
    let overruled = edits::overruled(image, destination, writes, current.as_ref()).filter(|_| !is_own_change);
    // The entry is gone and its version runs all the same: it has moved into the source's own files.
    let has_moved = |write: &LastWrite| was_wiped && has_landed && current.as_ref() == Some(&write.record.to);
    let last_write = last_write.filter(|write| !has_moved(write)).map(|mut write| {
        if let Some(timers) = rollout.as_ref().and_then(|rollout| rollout.timers.clone()) {
            write.record.timers = timers;
        }
        write
    });

    // No Pod shows a chart. What was last seen to be deployed runs.
    let live = match image.is_chart() {
        true if has_landed || rollout.as_ref().is_some_and(|it| it.soak.is_some()) => {
            Vec::from_iter(current.clone())
        }
        true => ledger.live.clone(),
        false => live,
    };
    let needs_render = is_rendered_only
        || rollout.as_ref().is_some_and(|rollout| rollout.needs_render)
        || (live.is_empty() && ledger.rendered.is_some());
    Observed {
        context,
        image,
        destination,
        ledger,
        found: candidates.found(),
        current,
        live,
        rendered: if needs_render { rendered } else { rendered.name_only() },
        is_rendered_only,
        rollout,
        landed_at,
        intent,
        proposal: destination.proposal(image.alias, writes),
        last_write,
        was_wiped,
        overruled,
        rejected: ledger.rejected.clone(),
    }
}

/// What the destination asks for. Where it does not say, the highest of `running` that is not `latest` itself: so
/// nothing is downgraded, and a write is spared only if all Pods run `latest`.
fn current_version(
    image: &Image<'_>,
    destination: &Destination<'_>,
    running: &[Version],
    latest: Option<&Version>,
    last_write: Option<&LastWrite>,
) -> Option<Version> {
    // Pods go on running a version for a while after someone has taken it out of git.
    let removed = last_write.filter(|write| write.drift == Drift::Edited && write.record.branch.is_some());
    let meant =
        running.iter().filter(|version| removed.is_none_or(|removed| !version.is(&removed.record.to)));
    let rank = |version: &&Version| {
        let is_latest = latest.is_some_and(|latest| version.satisfies(latest));
        (!is_latest, image.selector.precedence_of(version))
    };
    destination
        .reading
        .version
        .as_ref()
        .or_else(|| meant.max_by_key(rank))
        .or(destination.inherited())
        .cloned()
}

impl Observed<'_> {
    /// The last write, while it is what the destination asks for.
    pub fn own_write(&self) -> Option<&WriteRecord> {
        self.last_write.as_ref().filter(|write| write.drift == Drift::InPlace).map(|write| &write.record)
    }

    pub fn is_current(&self, version: &Version) -> bool {
        self.current.as_ref().is_some_and(|current| current.is(version))
    }

    pub fn has_landed(&self) -> bool {
        self.landed_at.is_some()
    }

    pub fn is_rollout_in(&self, state: State) -> bool {
        self.rollout.as_ref().is_some_and(|rollout| rollout.cause.state == state)
    }

    /// The current version, if a Pod has only a digest and it is not known to be that version's.
    pub fn unresolved(&self) -> Option<&Version> {
        let is_open = self.live.iter().any(|version| version.tag().is_none()) && !self.has_landed();
        self.current.as_ref().filter(|current| is_open && current.digest().is_none())
    }

    pub fn live_proposal(&self) -> Option<&Proposal> {
        self.proposal.as_ref().filter(|proposal| proposal.is_live())
    }
}
