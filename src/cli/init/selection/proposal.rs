//! A selection as `init` proposes it.

use crate::api::Select;

#[derive(Default)]
pub struct Selection {
    pub select: Select,
    /// The tags that it takes, such as `new patches of 1.4`.
    pub takes: String,
}
