//! Windows that allow and deny, a policy's or an AppProject's, and when they next open. No I/O.

mod recurrence;

use jiff::{SignedDuration, Timestamp};

use crate::api::{Window, WindowKind};
use recurrence::Recurrence;

/// How many windows in a row are looked through for an opening.
const STEPS: usize = 3000;

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    allow: Vec<Recurrence>,
    deny: Vec<Recurrence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// It is open at least until then, or for good.
    Open(Option<Timestamp>),
    OpensAt(Timestamp),
    /// It is closed at least until then.
    Closed(Timestamp),
}

impl Schedule {
    /// The error names the window and its fault.
    pub fn parse(windows: &[Window]) -> Result<Self, String> {
        let mut schedule = Self::default();
        for (index, window) in windows.iter().enumerate() {
            let recurrence = Recurrence::parse(window).map_err(|why| format!("windows[{index}].{why}"))?;
            match window.kind {
                WindowKind::Allow => schedule.allow.push(recurrence),
                WindowKind::Deny => schedule.deny.push(recurrence),
            }
        }
        Ok(schedule)
    }

    /// The same, as if each zone had always had the offset that it has at `now`.
    pub fn with_offsets_of(&self, now: Timestamp) -> Self {
        let fixed = |all: &[Recurrence]| all.iter().map(|one| one.with_offset_of(now)).collect();
        Self { allow: fixed(&self.allow), deny: fixed(&self.deny) }
    }

    pub fn gate(&self, now: Timestamp) -> Gate {
        let Some(mut time) = self.closed_until(now) else {
            let denied = self.deny.iter().filter_map(|deny| deny.start_after(now));
            return Gate::Open(denied.chain(last_end(&self.allow, now)).min());
        };
        for _ in 0..STEPS {
            match self.closed_until(time) {
                None => return Gate::OpensAt(time),
                Some(later) if later == time => break,
                Some(later) => time = later,
            }
        }
        Gate::Closed(time)
    }

    /// `None` if it is open at `time`. Otherwise it does not open before the result.
    fn closed_until(&self, time: Timestamp) -> Option<Timestamp> {
        let is_allowed = self.allow.is_empty() || last_end(&self.allow, time).is_some();
        let next = || self.allow.iter().filter_map(|allow| allow.start_after(time)).min();
        last_end(&self.deny, time).max((!is_allowed).then(|| next().unwrap_or(Timestamp::MAX)))
    }
}

impl Gate {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Open(_))
    }

    /// When to look at it again.
    pub fn changes_at(self) -> Option<Timestamp> {
        match self {
            Self::Open(time) => time,
            Self::OpensAt(time) | Self::Closed(time) => Some(time),
        }
    }

    /// For a message. It stays the same while the gate does.
    pub fn until(self) -> String {
        match self {
            Self::OpensAt(time) => format!("until {time}"),
            Self::Open(_) | Self::Closed(_) => "with no opening in sight".into(),
        }
    }
}

/// `None` if no window is on at `time`.
fn last_end(windows: &[Recurrence], time: Timestamp) -> Option<Timestamp> {
    windows.iter().filter_map(|window| window.end(time)).max()
}

/// A duration as Go writes it. The error names `field`.
pub(crate) fn duration(field: &str, text: &str) -> Result<SignedDuration, String> {
    let parsed: Option<kube::core::Duration> =
        text.parse().ok().filter(|d: &kube::core::Duration| !d.is_negative());
    parsed
        .and_then(|parsed| SignedDuration::try_from(std::time::Duration::from(parsed)).ok())
        .filter(|parsed| parsed.as_secs() >= 1)
        .ok_or_else(|| format!("{field} {text:?} is not a duration of at least 1s; write one such as 2m"))
}
