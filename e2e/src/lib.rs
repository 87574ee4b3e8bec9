//! The lab: a Kubernetes control plane, Gitea, Argo CD and landfall, all on loopback.
//!
//! Everything is the real program, except what `stand_in` holds. These variables change it:
//!
//! - `ARGOCD`: the path of an `argocd` binary, to run in place of its stand-in.
//! - `ARGOCD_CRDS`: a folder with Argo CD's own CRDs, to install in place of minimal ones.
//! - `CHART`: the chart under test, such as a packaged one.
//! - `LAB_PATIENCE`: the seconds after which a wait fails.
//! - `LANDFALL`: the binary under test, by default the one that cargo built.
//! - `PEER`: the path of an `argocd-image-updater` binary, to run in place of its record.
//! - `RELEASED`: the path of the released `landfall` binary, to run in place of its record.

mod account;
mod argocd;
mod certificates;
mod cluster;
pub mod cosign;
mod distribution;
pub mod fleet;
mod gitea;
mod images;
mod lab;
mod monorepo;
pub mod neighbours;
mod operator;
pub mod peer;
mod pod;
mod process;
mod project;
mod release;
mod repository;
mod scenario;
mod stand_in;
mod startup;
mod usage;
mod wait;
mod yaml;

pub use account::{PASSWORD, USER};
pub use argocd::{
    crds as argocd_crds, isolate_real_argocd, real as real_argocd, versions as argocd_versions,
};
pub use certificates::{Certificates, Pair};
pub use cluster::{Cluster, NAMESPACE};
pub use distribution::Distribution;
pub use gitea::{Gitea, ssh_key};
pub use images::{Image, Pusher, REGISTRY};
pub use lab::{Lab, Purpose};
pub use operator::{Operator, WEBHOOK_SECRET, plain_http};
pub use process::{Cleanup, Programs, lines_with};
pub use project::project;
pub use release::Release;
pub use repository::{Commit, Repository};
pub use scenario::{Scenario, has};
pub use stand_in::argocd::Version as ArgoCdVersion;
pub use stand_in::argocd::render::Renderer;
pub use stand_in::pods::Failing;
pub use stand_in::{collector, forges, git_proxy, oversized, receivers};
pub use usage::Usage;
pub use wait::eventually;
pub use yaml::documents;
