//! What a decision takes from the registry's answer, and from the stored status while the registry or git
//! has given none.

use super::Context;
use super::decision::Decision;
use super::image::Image;
use super::scan::{Asks, Found};
use crate::api::{Finding, ImageStatus, Reason, State, Truth, WarningReason};

impl<'a> Decision<'a> {
    /// Takes in the registry's answer. Without one, the `latest` that was last seen stays on show.
    pub(super) fn look(
        &mut self,
        context: Context<'a>,
        image: &Image<'_>,
        previous: &ImageStatus,
    ) -> Option<&'a Found> {
        let policy = context.facts.policy;
        if previous.selection_hash != image.selection_hash {
            (self.status.latest, self.status.rendered) = (None, None);
            self.status.selection_hash.clone_from(&image.selection_hash);
        }
        if policy.spec.suspend {
            self.findings
                .push(Finding::new(Reason::Suspended, "the policy is suspended; remove suspend to resume"));
            return None;
        }
        self.want = Some(image.want(None, Asks::default()));
        let scan = context.facts.scans.get(image.alias).filter(|scan| scan.query == image.query);
        self.scanning = scan.is_none_or(|scan| scan.in_flight || scan.answer.is_none());
        match scan.and_then(|scan| scan.answer.as_ref()) {
            Some(Ok(found)) => {
                self.status.latest = Some(image.version(&found.tag, &found.digest).to_string());
                self.warnings.extend(found.warnings.iter().cloned());
                return Some(found);
            }
            Some(Err(finding)) => {
                self.status.latest.take_if(|_| finding.reason == Reason::NoMatchingTag);
                self.findings.push(finding.clone());
            }
            None if context.is_same_request() => {
                self.resume(image, previous);
                let of_scan = context.previous.warnings.iter().filter(|warning| {
                    warning.alias.as_deref() == Some(image.alias)
                        && matches!(warning.reason, WarningReason::TiedBuildTime | WarningReason::NoBuildTime)
                });
                self.warnings.extend(of_scan.map(|warning| (warning.reason, warning.message.clone())));
            }
            None => self.findings.push(scanning(image)),
        }
        None
    }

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
    fn resume(&mut self, image: &Image<'_>, previous: &ImageStatus) {
        use Reason::*;
        self.is_provisional = true;
        let from_scan = matches!(
            previous.reason,
            Scanning
                | AwaitingWrite
                | DryRun
                | WouldDowngrade
                | InvalidSpec
                | CredentialsInvalid
                | RegistryUnavailable
                | RepositoryNotFound
                | NoMatchingTag
                | WriteRefused
                | GitFailed
                | LimitExceeded
                | Shadowed
                | TouchesOtherImages
                | TouchesOtherFields
                | RenderFailed
                | Proving
                | TooYoung
                | OutsideWindow
                | GroupIncomplete
                | Pinned
                | SignatureInvalid
                | RolledBack
                | EditedElsewhere
                | Reverted
        ) || (previous.state, previous.reason) == (State::Blocked, NoEffect)
            || (image.is_guarded && previous.reason == TargetShared);
        if from_scan && !previous.message.is_empty() {
            self.findings.push(as_stored(previous));
        } else if self.status.latest.is_none() {
            self.findings.push(scanning(image));
        }
    }

    /// While a render is made again for the same spec and version, what the last one led to stays on show.
    pub(super) fn await_render(&mut self, context: Context<'_>, previous: &ImageStatus) {
        use Reason::*;
        let is_same_case = self.is_same_case(context, previous);
        let is_from_render = previous.state != State::Stalled
            && matches!(
                previous.reason,
                TargetUnknown
                    | TargetAmbiguous
                    | NoEffect
                    | Shadowed
                    | TouchesOtherImages
                    | TouchesOtherFields
                    | RenderFailed
                    | LimitExceeded
                    | DryRun
                    | OutsideWindow
                    | GroupIncomplete
            );
        let proving = self.findings.iter_mut().find(|finding| finding.reason == Proving);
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

pub fn scanning(image: &Image<'_>) -> Finding {
    Finding::new(Reason::Scanning, format!("listing {}", image.repository()))
}
