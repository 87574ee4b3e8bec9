//! What Argo CD takes from its cluster and its own settings when it renders.

use super::error::SourceError;
use crate::argocd::ignore_rules::IgnoredKinds;

/// A part that could not be read is an error, which fails only the recipes that need that part.
#[derive(Clone, Debug)]
pub struct Installation {
    pub helm: Result<HelmProgram, SourceError>,
    pub capabilities: Result<Capabilities, SourceError>,
    /// `kustomize.buildOptions` of `argocd-cm`.
    pub kustomize_options: Result<String, SourceError>,
    pub ignored_kinds: Result<IgnoredKinds, SourceError>,
}

/// The name that Helm is run by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HelmProgram {
    #[default]
    Helm,
    /// For an Argo CD that has Helm 3, where that is installed beside a later one.
    Helm3,
}

impl HelmProgram {
    pub fn name(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Helm3 => "helm3",
        }
    }
}

/// What a chart sees as `.Capabilities`. It is empty if the cluster does not tell.
#[derive(Clone, Debug, Default)]
pub struct Capabilities {
    pub kube_version: String,
    pub api_versions: Vec<String>,
}
