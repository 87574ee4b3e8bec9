//! The cluster as it was last seen. It tells the leader which policies each change concerns.

mod applications;
mod approval_kinds;
mod approvals;
mod argocd_settings;
#[cfg(test)]
mod feed;
mod file_claims;
mod kinds;
mod name;
mod notifiers;
mod policies;
mod readers;
mod sets;
mod store;
mod watches;

pub use applications::relatives_among;
pub use kinds::{argo_resource, image_updater_resource, to_json};
pub use name::Name;
pub use store::Cache;
use store::Objects;
pub use watches::watch_all;
