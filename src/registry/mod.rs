//! Reading registries, from the bottom up:
//!
//! - `connector`: connections, as the configuration describes them.
//! - `host` and `throttle`: one request to a host, within its limits.
//! - `challenge` and `credentials`: what a registry asks for, and where logins come from.
//! - `session`: requests with one login, and their token.
//! - `client`, `tags` and `manifest`: what can be asked of one repository, and which login to try next.
//! - `registries`: from a repository's name to its client.
//! - `packages`, `package_access` and `spool`: downloads of the charts and other files that a render needs.
//! - `version_source` and `catalog`: what is known of a repository, and the choice of a version.
//! - `signature`: whether cosign has signed a digest with a given key.
//! - `scanner`: one task for each repository and credential, shared among policies.
//! - `builds`: what the images that are written say of their builds.
//!
//! Manifests are read into `oci-client`'s types. The requests are our own, because its client caps no body,
//! takes no resolver that could refuse an address, and ignores `Link` and `Retry-After`.

mod builds;
mod catalog;
mod challenge;
mod client;
mod connector;
mod credentials;
mod error;
mod host;
mod manifest;
mod package_access;
mod packages;
mod registries;
mod scanner;
mod session;
mod signature;
mod spool;
mod tags;
mod throttle;
mod version_source;

pub(crate) use builds::BuildReader;
pub(crate) use catalog::TagStatus;
pub use catalog::{Catalog, PreviousWinner};
pub use client::Client;
pub(crate) use client::ScanProgress;
pub use credentials::{CredentialContext, DockerConfig, Login};
pub use error::RegistryError;
pub(crate) use package_access::PackageAccess;
pub use registries::{Registries, RegistrySetupError};
pub(crate) use scanner::FoundTag;
pub use scanner::{Hint, HintHost, Scanner};
pub use signature::{CosignKeys, CosignVerifier};
pub(crate) use spool::{Conditions, Spool};
pub(crate) use version_source::{OpenChart, VersionSource};

deprecated_names!(registry);
