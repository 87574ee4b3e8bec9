//! What all who speak over the network share: connections, their certificates, and where none may go.

mod address;
mod client;
pub mod cluster;
mod handshake;
mod message;
mod reuse;
pub mod tls;

pub use address::{is_link_local, resolve};
pub use client::{Pools, USER_AGENT, cause, send};
pub use handshake::Handshake;
pub use message::{authorization, body};
