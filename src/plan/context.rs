//! What all images of a policy share during one plan.

use std::time::Duration;

use jiff::Timestamp;

use super::cause::Cause;
use super::clearance::Clearances;
use super::clock;
use super::facts::Facts;
use super::image::Image;
use super::ledger::Ledger;
use super::upstream::Upstreams;
use super::windows::Windows;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Its policy has the targets that renders have found, as if the user had given them.
    pub facts: Facts<'a>,
    /// One for each image of the spec, in order.
    pub images: &'a [Result<Image<'a>, Cause>],
    /// The same, as they were stored.
    pub ledgers: &'a [Ledger],
    pub windows: &'a Windows<'a>,
    pub clearances: &'a Clearances,
    pub upstreams: &'a Upstreams<'a>,
}

impl Context<'_> {
    /// Now, as the status will hold it.
    pub fn time(&self) -> Timestamp {
        clock::stored(self.facts.now)
    }

    /// The policy's `interval`. `None` if no image can be parsed.
    pub fn interval(&self) -> Option<Duration> {
        self.images.iter().flatten().map(Image::interval).next()
    }

    /// False while the policy is suspended, or a dry run.
    pub fn may_write(&self) -> bool {
        !self.facts.policy.spec.suspend && !self.facts.policy.spec.dry_run
    }
}
