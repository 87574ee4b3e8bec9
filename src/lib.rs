//! landfall keeps the container images of Argo CD Applications up to date. It never calls an update done
//! until it has landed, and never touches what it was not asked to.
//!
//! Each group of modules imports only from itself and those above it. `docs/architecture.md` has the whole order.

#[macro_use]
mod deprecated;

// These decide, and do no I/O.
pub mod api;
pub mod argocd;
pub mod image;
mod json;
pub mod migrate;
mod notices;
pub mod plan;
pub mod schedule;
pub mod sets;
pub mod yaml;

// What all I/O stands on.
pub mod config;
mod net;
mod runtime;
mod telemetry;

// The outside world.
mod git;
mod notify;
pub mod registry;
mod render;
pub mod webhook;

// The operator and the commands.
pub mod cli;
mod controller;
