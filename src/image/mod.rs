//! Image names, versions, and the choice among them. No I/O.

pub(crate) mod alias;
mod chart;
mod chart_version;
pub(crate) mod fields;
pub(crate) mod lines;
mod pattern;
mod platform;
mod range;
mod reference;
pub(crate) mod registry_url;
mod selector;
mod strategy;

pub(crate) use chart::{ChartAddress, ChartReader};
pub use pattern::{HostPattern, PathPrefix, PatternError, Scope};
pub use platform::Platform;
pub use range::{Range, RangeError};
pub(crate) use reference::DOCKER_HUB;
pub use reference::{Digest, NameError, Reference, Repository, Tag, Version, canonical_host};
pub(crate) use selector::Line;
pub use selector::{Rejection, Rejections, Selector, SelectorError};
pub use strategy::SortKey;

deprecated_names!(image);
pub(crate) use reference::brief;
