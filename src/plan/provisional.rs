//! Until the registry, git or a render has answered, as after a restart, an image stands on its stored status.

use super::Context;
use super::decision::Decision;
use super::image::Image;
use super::sight::scanning;
use crate::api::{Finding, ImageStatus, Reason, State, Truth};

/// The answers without which a reason cannot be found again.
enum Basis {
    Scan,
    Render,
    Both,
    Neither,
}

/// It names every reason, so that a new one cannot be forgotten here.
fn basis(reason: Reason) -> Basis {
    use Reason::*;
    match reason {
        Scanning | Proving | AwaitingWrite | WouldDowngrade | EditedElsewhere | TooYoung | Pinned
        | InvalidSpec | CredentialsInvalid | RegistryUnavailable | RepositoryNotFound | NoMatchingTag
        | SignatureInvalid | WriteRefused | GitFailed | Reverted | RolledBack => Basis::Scan,
        TargetUnknown | TargetAmbiguous | NoEffect => Basis::Render,
        DryRun | OutsideWindow | GroupIncomplete | LimitExceeded | Shadowed | TouchesOtherImages
        | TouchesOtherFields | RenderFailed => Basis::Both,
        Running
        | Rendered
        | ApplicationNotObserved
        | AwaitingMerge
        | AwaitingRefresh
        | AwaitingSync
        | AwaitingManualSync
        | RollingOut
        | RolloutPaused
        | Suspended
        | PullRequestClosed
        | ApplicationNotFound
        | ApplicationInvalid
        | ParentApplication
        | OwnedByApplicationSet
        | PolicyConflict
        | TargetShared
        | ComparisonFailed
        | SyncFailed
        | Degraded
        | TimedOut
        | NotVisibleInPods => Basis::Neither,
    }
}

fn stands_without_scan(previous: &ImageStatus, image: &Image<'_>) -> bool {
    match previous.reason {
        // Before a write, it comes from the proof of a version that a scan has found.
        Reason::NoEffect => previous.state == State::Blocked,
        // A group's versions can clash in one key.
        Reason::TargetShared => image.is_guarded,
        reason => matches!(basis(reason), Basis::Scan | Basis::Both),
    }
}

impl Decision<'_> {
    /// The registry has answered, but not all that the guards need. `reading` says what is missing.
    pub(super) fn await_details(
        &mut self,
        context: Context<'_>,
        image: &Image<'_>,
        reading: Option<Finding>,
        previous: &ImageStatus,
    ) {
        self.scanning |= reading.is_some();
        match reading {
            Some(_) if self.is_same_case(context, previous) => self.resume(image, previous),
            // It has the latest version itself, and what holds its group cannot be told yet.
            None if self.findings.is_empty()
                && previous.reason == Reason::GroupIncomplete
                && self.is_same_case(context, previous) =>
            {
                self.resume(image, previous);
            }
            reading => self.findings.extend(reading),
        }
    }

    fn is_same_case(&self, context: Context<'_>, previous: &ImageStatus) -> bool {
        context.is_same_request() && self.status.latest == previous.latest
    }

    /// After a restart, what the last scan led to stands until the next one has ended.
    pub(super) fn resume(&mut self, image: &Image<'_>, previous: &ImageStatus) {
        self.is_provisional = true;
        if stands_without_scan(previous, image) && !previous.message.is_empty() {
            self.findings.push(as_stored(previous));
        } else if self.status.latest.is_none() {
            self.findings.push(scanning(image));
        }
    }

    /// While a render is made again for the same spec and version, what the last one led to stays on show.
    pub(super) fn await_render(&mut self, context: Context<'_>, previous: &ImageStatus) {
        let is_same_case = self.is_same_case(context, previous);
        let is_from_render =
            previous.state != State::Stalled && matches!(basis(previous.reason), Basis::Render | Basis::Both);
        let proving = self.findings.iter_mut().find(|finding| finding.reason == Reason::Proving);
        if let Some(finding) = proving.filter(|_| is_same_case && is_from_render) {
            *finding = as_stored(previous);
            self.is_provisional = true;
            self.status.applied = previous.applied;
        }
    }

    /// Until git has answered, the image stands where it stood, unless there is news since.
    pub(super) fn await_git(&mut self, context: Context<'_>, previous: &ImageStatus) {
        use Reason::*;
        if context.facts.policy.spec.suspend {
            return;
        }
        self.scanning = true;
        let is_outdated = !context.is_same_request()
            || previous.message.is_empty()
            || matches!(
                previous.reason,
                ApplicationNotFound | ApplicationNotObserved | ApplicationInvalid | ParentApplication
            );
        let has_news = self.status.latest != previous.latest && self.status.latest != self.status.desired;
        if has_news && self.status.desired.is_some() {
            self.status.applied = Truth::False;
        }
        if is_outdated || (has_news && previous.reason != Scanning) {
            self.findings.push(Finding::new(Scanning, "reading the git repository"));
            return;
        }
        self.is_provisional = true;
        self.findings.insert(0, as_stored(previous));
        let own = context
            .previous
            .warnings
            .iter()
            .filter(|warning| warning.alias.as_ref() == Some(&previous.alias));
        self.warnings = own.map(|warning| (warning.reason, warning.message.clone())).collect();
    }
}

pub fn as_stored(image: &ImageStatus) -> Finding {
    Finding { state: image.state, reason: image.reason, message: image.message.clone() }
}
