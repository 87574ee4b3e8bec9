//! What all background work stands on: tasks and their supervision, the subscriptions through which policies
//! talk to workers, back-off, turns, a leader's term, and values that several share.

mod backoff;
mod subscriptions;
mod supervisor;
mod task;
mod term;
mod topic;
mod turns;
mod weak_map;

pub use backoff::Backoff;
pub use subscriptions::Subscriptions;
pub use supervisor::Supervisor;
pub use task::Task;
pub use term::Term;
pub use topic::{Subscribers, Subscription, Topic, TopicKind};
pub use turns::{FairQueue, Rank, Turn, Turns};
pub use weak_map::WeakMap;
