//! A Helm chart of a policy. The doc comments here are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::duration;
use super::target::int_or_string;
use super::{Limit, SourceRef};

/// One Helm chart. Its name and its repository come from the Application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChartSpec {
    /// A name for this chart, which no other chart or image of the policy has. The status uses it.
    #[schemars(length(max = 63), pattern(r"^[A-Za-z0-9][-A-Za-z0-9._]*$"))]
    pub alias: String,

    /// The name of an entry of spec.sources, or its index from 0. Needed only where several have a chart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "int_or_string")]
    pub source: Option<SourceRef>,

    /// The name or alias of a dependency in Chart.yaml, or the name or releaseName of an entry in a kustomization's
    /// helmCharts. Needed only where there are several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub dependency: Option<String>,

    /// For writeBack.method Git: the file with the Application's manifest, where landfall cannot find that itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub file: Option<String>,

    /// How to choose the version. By default, the highest that is no pre-release.
    #[serde(default)]
    pub select: ChartSelect,

    /// Hold the chart at this version. It may be an older one, or one that select rules out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(r"^v?[0-9]+\.[0-9]+[-+A-Za-z0-9._]*$"))]
    pub pin: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChartSelect {
    /// The allowed versions, as in Helm: 4.x, ~4.2, ">=4.2 <6". A pre-release matches only where the range names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub range: Option<String>,

    /// How far to go from the current version. From 4.2.1, Patch takes any 4.2.x and Minor any 4.x.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,

    /// Globs, such as 4.3.*, for versions that are never chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 256)))]
    pub exclude: Vec<String>,

    /// Write the best version even when it ranks below the current one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_downgrade: bool,

    /// Take a version only once it is this old, such as 72h. Age counts from when the repository says that it was
    /// published or, where it does not, from when landfall first saw it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "duration")]
    pub min_age: Option<String>,
}
