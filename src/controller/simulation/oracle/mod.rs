//! Judges landfall. What is allowed or expected follows from the simulated world and its past alone: a status is
//! only ever the thing that is judged.

pub mod evidence;
mod failures;
mod history;
mod judge;
mod landings;
mod messages;
mod outcome;
pub mod promise;
mod readers;
mod statuses;
pub mod verdicts;
pub mod visibility;
mod writes;

pub use judge::Oracle;
