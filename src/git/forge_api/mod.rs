//! The REST API of a forge: where it is, a client for it, and the budget of each login. Pull requests use it, and
//! so does the login of a GitHub App.

mod address;
mod budget;
mod client;
mod error;
mod rate_limit;
mod reply_cache;

pub use address::{api_host, default_api, owner_and_name};
pub use budget::{Budget, Budgets, Pacing};
pub use client::{ForgeClient, IsWanted};
pub use error::ForgeError;
pub use rate_limit::RateLimit;
pub use reply_cache::ReplyCache;
