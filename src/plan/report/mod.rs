//! The step that puts the ledgers and all causes into words: the status, and the Events that a change of it calls for.

mod applied;
mod approvals;
mod events;
mod history;
mod image;
mod landing;
mod policy;
mod progress;
mod standing;
mod version;
mod warnings;

pub use approvals::spent as spent_approvals;
pub use events::{Event, changes, events};
pub use image::{ImageReport, report as image};
pub use policy::status;
pub use progress::{is_only_preparing, is_only_recording};
