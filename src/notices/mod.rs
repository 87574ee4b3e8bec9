//! Which messages a policy owes to its notifiers: from one status and the next to the outbox that is stored with the
//! next. No I/O.

mod news;
mod outbox;
#[cfg(test)]
mod tests;

pub use outbox::{Dropped, Facts, Recipient, next};
