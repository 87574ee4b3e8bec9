//! landfall keeps the container images of Argo CD Applications up to date. It never calls an update done
//! until it has landed, and never touches what it was not asked to.
//!
//! `api`, `image`, `yaml`, `schedule`, `argocd` and `plan` decide, and do no I/O. `registry`, `git`, `render`,
//! `webhook` and `controller` do the I/O.

pub mod api;
pub mod argocd;
pub mod cli;
pub mod config;
pub mod controller;
mod git;
pub mod image;
pub mod migrate;
mod net;
pub mod plan;
pub mod registry;
pub mod render;
pub mod schedule;
pub mod sets;
mod task;
mod telemetry;
mod term;
mod weak_map;
pub mod webhook;
pub mod yaml;
