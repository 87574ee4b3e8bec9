//! A Helm chart of a policy. The doc comments here are what `kubectl explain` prints.
//!
//! A chart goes through the same steps as an image. So a policy that has been read is *folded*: each chart becomes an
//! entry of `spec.images` whose target has `chart`, and its status one of `status.images`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::duration;
use super::target::int_or_string;
use super::{ImageSpec, ImageUpdatePolicy, Limit, PolicyStatus, Select, SourceRef, Target, WarningReason};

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

/// Which chart an entry of status.charts is, and where its version is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChartTarget {
    /// TargetRevision, Dependency or HelmCharts. Absent until the chart has been found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub place: Option<ChartPlace>,

    /// The chart's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,

    /// Its Helm repository or registry.
    #[serde(default, rename = "repoURL", skip_serializing_if = "String::is_empty")]
    pub repo_url: String,

    /// What its entry in Chart.yaml or in helmCharts goes by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependency: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChartPlace {
    TargetRevision,
    Dependency,
    HelmCharts,
}

/// What the renders before and after a chart's new version have shown. It is never stored.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChartProof {
    /// Each change that needs an approval.
    pub(crate) destructive: Vec<String>,
    pub(crate) warnings: Vec<(WarningReason, String)>,
    /// What changes, in a few lines.
    pub(crate) summary: Vec<String>,
}

impl ChartSpec {
    pub(crate) fn as_image(&self) -> ImageSpec {
        let ChartSelect { range, limit, exclude, allow_downgrade, min_age } = self.select.clone();
        // A version is kept as the tag that it has in a registry.
        let as_tag = |version: &String| version.replace('+', "_");
        let exclude = exclude.iter().map(as_tag).collect();
        let chart = Some(ChartTarget { dependency: self.dependency.clone(), ..ChartTarget::default() });
        ImageSpec {
            alias: self.alias.clone(),
            select: Select { range, limit, exclude, allow_downgrade, min_age, ..Select::default() },
            target: Some(Target {
                chart,
                source: self.source.clone(),
                file: self.file.clone(),
                ..Target::default()
            }),
            pin: self.pin.as_ref().map(as_tag),
            ..ImageSpec::default()
        }
    }
}

impl ImageSpec {
    /// `Some` if it stands for a chart.
    pub(crate) fn chart(&self) -> Option<&ChartTarget> {
        self.target.as_ref()?.chart.as_ref()
    }
}

impl ImageUpdatePolicy {
    pub(crate) fn folded(mut self) -> Self {
        self.spec.images.extend(std::mem::take(&mut self.spec.charts).iter().map(ChartSpec::as_image));
        if let Some(status) = &mut self.status {
            status.images.append(&mut status.charts);
        }
        self
    }

    /// For a folded policy.
    pub(crate) fn is_chart(&self, alias: &str) -> bool {
        self.spec.images.iter().any(|image| image.alias == alias && image.chart().is_some())
    }

    /// A status of this folded policy, as it is stored.
    pub(crate) fn unfolded(&self, status: PolicyStatus) -> PolicyStatus {
        let (charts, images) = status.images.into_iter().partition(|entry| self.is_chart(&entry.alias));
        PolicyStatus { images, charts, ..status }
    }
}
