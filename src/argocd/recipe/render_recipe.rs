//! A finished recipe, and the changes that can be tried in one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::installation::HelmProgram;
use crate::argocd::Slot;
use crate::image::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Helm,
    Kustomize,
    /// Plain manifests. No program runs: the recipe's one file is the result.
    Directory,
}

impl Tool {
    pub(crate) fn program(self) -> Option<&'static str> {
        match self {
            Self::Helm => Some("helm"),
            Self::Kustomize => Some("kustomize"),
            Self::Directory => None,
        }
    }
}

/// All that it takes to render one source: the files, and the commands to run on them.
#[derive(Debug)]
pub struct RenderRecipe {
    pub tool: Tool,
    pub helm: HelmProgram,
    pub files: BTreeMap<String, Arc<[u8]>>,
    /// Where the commands run.
    pub folder: String,
    /// The arguments of each run of the tool. The last run prints the manifests.
    pub commands: Vec<Vec<String>>,
    /// A hash of the files and the commands. Recipes with equal fingerprints render equally.
    pub fingerprint: String,
    pub details: SourceDetails,
}

/// What was learnt about a source on the way to its recipe. It explains a render in messages.
#[derive(Debug, Default)]
pub struct SourceDetails {
    /// Such as `chart api-1.4.0`.
    pub title: String,
    /// The source, with its override files merged in.
    pub effective: Value,
    /// The path and the content of each override file, the weakest first.
    pub overrides: Vec<(String, Value)>,
    /// The `images` entries of kustomizations, the outermost first.
    pub kustomize_images: Vec<KustomizeImage>,
    /// What runs after the outermost kustomization's `images`, such as `replacements`.
    pub rewriters: Vec<String>,
    /// Whether a chart may ask for APIs, and has not been given those of the cluster that it is deployed to.
    pub guesses_capabilities: bool,
}

/// An entry of a kustomization file's `images`.
#[derive(Debug)]
pub struct KustomizeImage {
    pub name: String,
    /// Empty if the entry only sets a version.
    pub new_name: String,
    pub file: String,
    pub is_outermost: bool,
}

/// Trial changes that show how a source responds. They are made after the override files are merged in, so
/// that none of those can hide them.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    pub writes: Vec<(Slot, Version)>,
    /// One more file of Helm values.
    pub values: Option<Value>,
    /// Adds an object of the kind [`super::VALUES_KIND`] to the output, with the values of the chart and of
    /// all its subcharts.
    pub shows_values: bool,
}
