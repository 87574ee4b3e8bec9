//! The renderer's answer about a chart's version, which travels in a `Rendered`.

use super::WarningReason;

/// What the renders before and after a chart's new version have shown. It is never stored.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChartProof {
    /// Each change that needs an approval.
    pub(crate) destructive: Vec<String>,
    pub(crate) warnings: Vec<(WarningReason, String)>,
    /// What changes, in a few lines.
    pub(crate) summary: Vec<String>,
}
