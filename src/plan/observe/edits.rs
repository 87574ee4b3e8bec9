//! What a person has decided against by changing the version, whether or not landfall had written it.

use crate::api::Overruled;
use crate::image::Version;
use crate::plan::image::Image;
use crate::plan::ledger::Ledger;
use crate::plan::locate::Destination;

/// For a plan in which no write of landfall's own has been made or wiped. `ledger` is for this destination.
pub fn overruled(
    image: &Image<'_>,
    destination: &Destination<'_>,
    ledger: &Ledger,
    current: Option<&Version>,
) -> Option<Overruled> {
    let branch = destination.branch().map(|branch| branch.name);
    if ledger.claim.as_ref().is_some_and(|claim| Some(&claim.branch) != branch.as_ref()) {
        return None;
    }
    let earlier = ledger.overruled.as_ref().filter(|earlier| earlier.selection_hash == image.choice_hash);
    let earlier: Option<Version> = earlier.and_then(|earlier| earlier.version.parse().ok());
    let rank = |version: &Version| image.selector.precedence_of(version);
    let version = match (earlier, current.and_then(|current| edited_away(image, ledger, current))) {
        (Some(earlier), Some(new)) if rank(&earlier) > rank(&new) => earlier,
        (earlier, new) => new.or(earlier)?,
    };
    let is_back = current.is_some_and(|current| current.satisfies(&version));
    (!is_back).then(|| Overruled { version: version.to_string(), selection_hash: image.choice_hash.clone() })
}

/// The newest version that a change since the last plan speaks against. A step up within the selection speaks against
/// none. A version from outside it, such as a hotfix, speaks against all that was known.
fn edited_away(image: &Image<'_>, ledger: &Ledger, current: &Version) -> Option<Version> {
    let (before, latest) = ledger.desired.as_ref().zip(ledger.latest.as_ref())?;
    let selector = &image.selector;
    if current.satisfies(before) || before.satisfies(current) {
        return None;
    }
    if let Some(pin) = &image.pin {
        return before.satisfies(pin).then(|| before.clone());
    }
    if current.tag().is_some() && !selector.could_choose(Some(current)) {
        return Some(latest.clone());
    }
    let rank = |version: &Version| selector.precedence_of(version);
    let is_step_up = rank(current) > rank(before) && !selector.spec().allow_downgrade;
    (selector.could_choose(Some(before)) && !is_step_up).then(|| before.clone())
}
