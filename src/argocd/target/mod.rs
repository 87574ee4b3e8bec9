//! Where an Application sets an image's version: finding that setting, reading it and changing it.
//!
//! `spec` parses a policy's `target`, `source_choice` picks the source, and `slot` is the setting found there.
//! `helm`, `kustomize` and `plugin` know each kind of source, and `chart` the place of a chart. `files` does the same for files in git.

mod chart;
mod claim;
pub mod files;
mod helm;
mod inline_values;
pub mod key_path;
mod kustomize;
mod plugin;
mod reading;
mod slot;
mod source_choice;
mod spec;
mod value_key;
mod values;

pub(crate) use chart::ChartSearch;
pub(super) use helm::is_forced;
pub(super) use key_path::KeyPath;
pub use reading::Reading;
use slot::Form;
pub use slot::Slot;
pub use spec::TargetSpec;
