//! All that a plan is made from.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::git::GitAnswers;
use super::proof::RenderAnswers;
use super::scan::Scan;
use crate::api::{GitDefaults, ImageUpdatePolicy};
use crate::argocd::Application;
use crate::argocd::ownership::Relatives;

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// With the status that was last stored.
    pub policy: &'a ImageUpdatePolicy,
    pub application: Option<&'a Application>,
    pub relatives: &'a Relatives,
    /// The policies that could claim the same place: those that name the same Application, those that claim a file
    /// in git that this one has found, and an older one that has yet to read the same repository.
    pub rivals: &'a [Arc<ImageUpdatePolicy>],
    /// By alias.
    pub scans: &'a HashMap<String, Scan>,
    pub git: &'a GitAnswers,
    pub renders: &'a RenderAnswers,
    pub last_patch: Option<&'a PatchOutcome>,
    pub argocd_namespace: &'a str,
    pub git_defaults: &'a GitDefaults,
    pub now: Timestamp,
}

/// What became of the patch for the status's pending writes.
#[derive(Clone, Debug, PartialEq)]
pub enum PatchOutcome {
    /// `Facts::application` is the API server's reply to it.
    Made,
    Refused {
        message: String,
        retry_at: Timestamp,
    },
}
