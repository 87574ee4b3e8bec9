//! Where a git repository sets an image's version: finding the file, reading it and changing it.
//!
//! `location` decides what the Application alone can tell, and gives a [`FileTarget`]. `edit` finds that
//! target among a commit's files, with one module for each `writeBack.git.target`.

mod application_manifest;
mod chart_entry;
mod chart_lock;
mod dry_source;
mod edit;
mod file_target;
mod findings;
mod found;
mod helm_values;
mod image_fields;
mod kustomization;
mod location;
mod manifest;
mod override_file;
pub(crate) mod overrides;
mod read_files;
mod settings;
mod sharing;
mod source_files;
pub(in crate::argocd) mod source_type;
mod tree;

pub(crate) use chart_entry::ChartEntry;
use file_target::CandidateSource;
pub use file_target::FileTarget;
use findings::{several_files, unknown};
use found::FoundTarget;
pub use found::Inspection;
pub use location::{Location, Request, locate, owned_entries};
pub(in crate::argocd) use manifest::is_included;
pub(crate) use read_files::FollowedBranch;
pub(crate) use sharing::{Affected, Footprints};
pub(in crate::argocd) use source_files::expand;
pub(crate) use source_type::KUSTOMIZATIONS;
pub(in crate::argocd) use tree::join;
pub use tree::{Edits, Entry, Tree};
