//! What a search has found in one source.

use crate::api::Target;

/// The targets that work best for an image in one source. There may be none.
#[derive(Default)]
pub struct BestTargets {
    pub targets: Vec<Target>,
    /// Whether each moves every use of the image. If not, it takes all of them together.
    pub is_each_whole: bool,
    /// Whether they move other images too.
    pub moves_others: bool,
}
