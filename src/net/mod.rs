//! What the clients of registries, git servers and forges share.

mod address;
mod client;
mod reuse;

pub use address::{is_link_local, resolve};
pub use client::{Handshake, Pools, USER_AGENT, cause, send};
pub use reuse::ask_cluster;
