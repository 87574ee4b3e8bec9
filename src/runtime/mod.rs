//! How long things last: a task, a leader's term, and a value that several share.

mod task;
mod term;
mod weak_map;

pub use task::Task;
pub use term::Term;
pub use weak_map::WeakMap;
