//! The last write of an image, and what has become of it.

use crate::plan::clock;
use crate::plan::context::Context;
use crate::plan::image::Image;
use crate::plan::ledger::{Ledger, WriteRecord};
use crate::plan::locate::{Destination, Drift};

pub struct LastWrite {
    pub record: WriteRecord,
    pub drift: Drift,
    /// Whether it has only now been seen to be made. The ledger has it as its intent or its proposal.
    pub is_new: bool,
}

pub fn follow(
    context: Context<'_>,
    image: &Image<'_>,
    destination: &Destination<'_>,
    ledger: &Ledger,
) -> Option<LastWrite> {
    let with_drift = |write: &Option<WriteRecord>| {
        let write = write.as_ref().filter(|write| write.repository == image.repository().canonical())?;
        Some((write.clone(), destination.drift(write)?))
    };
    // An intent has been made if the server said so or, after a restart, if it is there.
    let is_confirmed = |intent| !destination.needs_merge() && destination.outcome(intent).ready().is_some();
    let made = with_drift(&ledger.intent)
        .filter(|(_, drift)| *drift == Drift::InPlace || ledger.intent.as_ref().is_some_and(is_confirmed));
    let merged = || with_drift(&ledger.proposal).filter(|(_, drift)| *drift == Drift::InPlace);
    if let Some((write, drift)) = made.or_else(merged) {
        let time = clock::stored(context.clearances.patched_at.unwrap_or(context.facts.now));
        let record = WriteRecord { time, ..destination.with_revision(write).with_retry_used() };
        return Some(LastWrite { record, drift, is_new: true });
    }
    let (write, drift) = with_drift(&ledger.last_write)?;
    let record = if drift == Drift::InPlace { write.with_retry_used() } else { write };
    Some(LastWrite { record, drift, is_new: false })
}

/// The intent, unless it has been made since: as the last write, or on another branch.
pub fn open_intent(
    destination: &Destination<'_>,
    ledger: &Ledger,
    last: Option<&LastWrite>,
) -> Option<WriteRecord> {
    let is_made = |intent: &WriteRecord| {
        last.is_some_and(|last| last.is_new && last.record.to == intent.to)
            || destination.outcome(intent).ready().is_some()
    };
    ledger.intent.clone().filter(|intent| !is_made(intent))
}
