//! Reading registries, from the bottom up:
//!
//! - `connector` and `address`: connections, and where none may go.
//! - `host` and `throttle`: one request to a host, within its limits.
//! - `session` and `challenge`: requests with one login, and their tokens.
//! - `credentials`: where logins come from, and which to try next.
//! - `client`, `tags` and `manifest`: what can be asked of one repository.
//! - `packages`: charts and other files that a render needs.
//! - `catalog`: what is known of it, and the choice of a version.
//! - `signature`: whether cosign has signed a digest with a given key.
//! - `scanner`: one task for each repository and credential, shared among policies.

mod catalog;
mod challenge;
mod client;
mod connector;
mod credentials;
mod error;
mod host;
mod manifest;
mod packages;
mod registries;
mod scanner;
mod session;
mod signature;
mod tags;
mod throttle;

pub use crate::net::is_link_local;
pub use catalog::{Catalog, Standing, Winner};
pub use client::{Client, Progress};
pub use credentials::{DockerConfig, Login, Surroundings};
pub use error::RegistryError;
pub use packages::PackageAccess;
pub use registries::{Registries, SetupError};
pub use scanner::{Hint, HintHost, Scanner, Sighting};
pub use signature::{Keys, Verifier};
