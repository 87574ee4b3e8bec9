//! Where an image's version is written. The doc comments here are what `kubectl explain` prints.

use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// For a Helm source: the value keys to set, written as for helm --set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub helm: Option<HelmTarget>,

    /// For a Kustomize source: the image to set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kustomize: Option<KustomizeTarget>,

    /// For a plugin source: the names in plugin.env to set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<PluginTarget>,

    /// Only in status.charts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chart: Option<ChartTarget>,

    /// The name of an entry of spec.sources, or its index from 0. Needed only where several sources
    /// could take the image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "int_or_string")]
    pub source: Option<SourceRef>,

    /// For writeBack.method Git: this image's file, in place of writeBack.git.path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub file: Option<String>,
}

pub(super) fn int_or_string(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "x-kubernetes-int-or-string": true })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SourceRef {
    Index(i64),
    Name(String),
}

impl fmt::Display for SourceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HelmTarget {
    /// The key of the tag, such as image.tag. It gets tag@digest if a digest is written and has no key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub tag: Option<String>,

    /// The key of the repository. It is written only if the Application uses another repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub repository: Option<String>,

    /// The key of the digest, for a chart that has one. Naming it implies pinDigest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub digest: Option<String>,

    /// The key of the whole reference, for a chart with a single image value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub image: Option<String>,

    /// What the chart puts before the value of tag, such as v, or before that of image, such as
    /// registry.example.com/. By default, a render finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255), pattern(r"^[-A-Za-z0-9._/:]+$"))]
    pub prefix: Option<String>,

    /// What the chart puts after the value of tag or image, such as -slim. By default, a render finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 127), pattern(r"^[-A-Za-z0-9._]+$"))]
    pub suffix: Option<String>,

    /// sha256: if the chart puts that before the value of digest. By default, a render finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^sha256:$"))]
    pub digest_prefix: Option<String>,
}

impl HelmTarget {
    /// The key that decides the version.
    pub(crate) fn version_key(&self) -> Option<&str> {
        self.image.as_deref().or(self.tag.as_deref()).or(self.digest.as_deref())
    }

    /// Whether it says that the chart adds anything to a key's value.
    pub(crate) fn has_affixes(&self) -> bool {
        self.prefix.is_some() || self.suffix.is_some() || self.digest_prefix.is_some()
    }

    /// What each tag that it can hold starts and ends with.
    pub(crate) fn tag_affixes(&self) -> Affixes {
        Affixes::new(if self.image.is_some() { &None } else { &self.prefix }, &self.suffix)
    }
}

impl Target {
    pub(crate) fn tag_affixes(&self) -> Affixes {
        self.helm.as_ref().map(HelmTarget::tag_affixes).unwrap_or_default()
    }
}

/// What a chart puts around a value.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Affixes {
    pub(crate) prefix: String,
    pub(crate) suffix: String,
}

impl Affixes {
    pub(crate) fn new(prefix: &Option<String>, suffix: &Option<String>) -> Self {
        Self { prefix: prefix.clone().unwrap_or_default(), suffix: suffix.clone().unwrap_or_default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.prefix.is_empty() && self.suffix.is_empty()
    }

    /// What the chart makes of the value.
    pub(crate) fn around(&self, value: &str) -> String {
        format!("{}{value}{}", self.prefix, self.suffix)
    }

    /// The value of which the chart makes `text`, if there is one.
    pub(crate) fn strip<'a>(&self, text: &'a str) -> Option<&'a str> {
        text.strip_prefix(&self.prefix)?.strip_suffix(&self.suffix).filter(|value| !value.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KustomizeTarget {
    /// The image's name exactly as the manifests spell it. By default, the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 255))]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginTarget {
    /// The variable for the tag. The plugin receives it with the prefix ARGOCD_ENV_.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub tag: Option<String>,

    /// The variable for the repository. It is written only if the Application uses another repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub repository: Option<String>,

    /// The variable for the whole reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub image: Option<String>,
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
