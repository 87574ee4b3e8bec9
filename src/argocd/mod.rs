//! An Argo CD Application: its sources, who owns it, and how far a rollout has come. No I/O.

mod annotations;
mod application;
mod application_set;
mod comparison;
mod generate_paths;
pub(crate) mod health_log;
mod hydrator;
pub(crate) mod ignore_rules;
pub(crate) mod image_updater;
pub(crate) mod kinds;
mod named_files;
mod operation;
pub mod ownership;
mod patch;
mod project;
pub(crate) mod readers;
pub(crate) mod recipe;
pub(crate) mod repo_scope;
pub mod repo_url;
mod resource;
pub(crate) mod rollout;
pub(crate) mod selection;
pub(crate) mod settings;
mod signatures;
mod source;
mod target;

pub use annotations::REFRESH_ANNOTATION;
pub use application::{Application, instance_name};
pub use application_set::ApplicationSet;
pub use patch::ApplicationPatch;
pub use project::Project;
pub use repo_url::RepoUrl;
pub(crate) use resource::Health;
pub(crate) use signatures::SignatureRule;
pub use source::SourceType;
pub use target::{Reading, Slot, TargetSpec, files, key_path};
