//! What the oracle remembers of one image of one policy.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{NoticeEvent, Outbox};

use jiff::Timestamp;

#[derive(Default)]
pub struct ImageHistory {
    /// The versions that the policy has set out to write.
    pub attempted: BTreeSet<String>,
    /// The version that is asked for, if this policy has raised the image to it.
    pub raised_to: Option<String>,
    /// The versions that a render has proved.
    pub proved: BTreeSet<String>,
    /// The versions that a render has refused in a plan, each with the revision of the chart.
    pub refused: BTreeMap<String, u32>,
    /// The versions that a plan could see landed, until a plan could see that end. Each has the versions that Pods
    /// had then.
    pub seen_landed: BTreeMap<String, BTreeSet<String>>,
    pub ever_landed: BTreeSet<String>,
    /// The version that the last plan could see running healthy, and since when no plan has seen otherwise.
    pub seen_running_since: Option<(String, Timestamp)>,
    /// The highest minor version that the policy need not write again, since someone has undone its write.
    pub undone_up_to: Option<u32>,
    /// The version that a person has stepped down from while landfall was at rest, until anything else changes.
    pub stepped_down_from: Option<String>,
    pub wipes: u32,
}

/// A policy's UID, an alias, and that image's last write.
pub type WriteName = (Option<String>, String, String);

/// What a notifier would have been told.
#[derive(Default)]
pub struct Messages {
    pub outboxes: BTreeMap<Option<String>, Option<Outbox>>,
    pub told: BTreeSet<(WriteName, NoticeEvent)>,
    /// The images and versions that have just been told as landed.
    pub unjudged: Vec<(usize, String)>,
}
