//! `select.limit` starts from the current version. So nothing is chosen without one, or from a scan for another.

use super::chosen::ChoiceOutcome;
use crate::api::Reason;
use crate::plan::candidates::listing;
use crate::plan::cause::Cause;
use crate::plan::observe::{Observed, rendering};

/// Why the scan's answer cannot be used, if so.
pub fn objection(observed: &Observed<'_>) -> Option<ChoiceOutcome> {
    let image = Some(observed.image).filter(|image| image.is_limited())?;
    let Some(line) = image.line_of(observed.current.as_ref()) else { return Some(without_version(observed)) };
    let scanned = observed.found?.current.as_ref().and_then(|(tag, _)| image.selector.line_of(tag));
    (scanned != Some(line)).then(|| ChoiceOutcome::Undecided(Some(listing(image))))
}

fn without_version(observed: &Observed<'_>) -> ChoiceOutcome {
    if observed.is_rendered_only && observed.rendered.is_awaited() {
        return ChoiceOutcome::Undecided(Some(rendering()));
    }
    let problem = match &observed.current {
        Some(current) => format!("{current} is no version to Semver"),
        None => "neither the target, the Pods nor a render has one".into(),
    };
    let message = format!(
        "select.limit starts from the current version, and {problem}; set a version in the {}, or use select.range",
        observed.destination.slot.describe()
    );
    ChoiceOutcome::Refused(Cause::new(Reason::NoCurrentVersion, message))
}
