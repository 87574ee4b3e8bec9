//! Renders sources as Argo CD does, in tasks beside the reconciler. From the bottom up:
//!
//! - `process` and `stderr`: one run of `helm` or `kustomize` within its limits, and why it failed.
//! - `fetch`: gets the repositories, charts and files that a recipe needs.
//! - `pool`: limits how many renders run at once, and caches their output.
//! - `session`: the renders that answer one query. `applying` makes its writes.
//! - `output`, `manifests`, `images`, `queried_uses`, `uses` and `difference`: what a render holds, and how two differ.
//! - `judge`: whether a write has worked, and done no harm. `destructive`: whether it would lose data, or be refused.
//! - `proof`, `chart_proof`, `discovery` and `rendered_versions`: one for each kind of query. `preview` is for a person.
//! - `prover`: answers each policy's queries in the background. `warm_up` renders ahead of them.
//!
//! An outage, such as a server that does not answer or a full disk, has a variant of its own in each error type
//! here. It ends as `ProofError::Unknown`, and no result that it has touched is reused.

mod applying;
mod cache;
mod chart_proof;
mod destructive;
mod difference;
mod discovery;
mod error;
mod fetch;
mod images;
mod judge;
mod lobby;
mod manifests;
mod object;
mod output;
mod pool;
mod preview;
mod process;
mod proof;
mod prover;
mod queried_uses;
mod rendered_versions;
mod session;
mod stderr;
#[cfg(test)]
mod tests;
mod uses;
mod warm_up;

pub(crate) use discovery::{replaced_by, search_all, undecided};
pub(crate) use pool::RenderPool;
pub(crate) use preview::{FieldChange, ObjectChange, ObjectFate, Preview, preview};
pub(crate) use proof::{NoEffectCause, NotProved, TargetToTry, try_targets};
pub(crate) use prover::Prover;
pub(crate) use session::RenderSession;
