//! What successive copies of an Application have shown of its health, which one copy alone cannot.

use jiff::Timestamp;

use super::resource::Health;

/// One health, from a change to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct HealthSpell {
    /// The generation from which every copy has been seen, and has had this health.
    pub seen_from: i64,
    /// When it began. Argo CD says so from 2.14 on.
    pub since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HealthLog {
    /// [`HealthSpell::seen_from`] of the present health.
    pub seen_from: i64,
    /// The last good health that was seen to end, and when it did, if Argo CD says so.
    pub ended: Option<Box<(HealthSpell, Option<Timestamp>)>>,
}

/// A copy's health, and since when it has it.
pub(super) type HealthReading = (Option<Health>, Option<Timestamp>);

impl HealthLog {
    /// After the very next copy.
    pub(super) fn next(&self, before: HealthReading, now: HealthReading, generation: i64) -> Self {
        if before == now {
            return self.clone();
        }
        let spell = HealthSpell { seen_from: self.seen_from, since: before.1 };
        let ended = if is_good(before.0) { Some((spell, now.1).into()) } else { self.ended.clone() };
        Self { seen_from: generation, ended }
    }
}

/// For versions that have landed. A paused autoscaler or a suspended Job makes an Application `Suspended` for good.
pub(super) fn is_good(health: Option<Health>) -> bool {
    matches!(health, Some(Health::Healthy | Health::Suspended))
}
