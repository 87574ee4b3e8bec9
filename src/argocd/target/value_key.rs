//! One Helm key or plugin variable of a target, and the part of the image that it holds.

use super::key_path::KeyPath;
use crate::api::Affixes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Image,
    Tag,
    Digest,
    Repository,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueKey {
    pub(super) role: Role,
    pub name: String,
    pub path: KeyPath,
    /// What the chart puts around its value.
    pub(super) affixes: Affixes,
}
