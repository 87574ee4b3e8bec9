//! How an image's version is chosen. The doc comments here are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::duration;
use super::{Affixes, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "self.strategy != 'Digest' || has(self.tag)",
        "message": "strategy Digest follows one tag: set tag",
    },
    {
        "rule": "self.strategy == 'Digest' || !has(self.tag)",
        "message": "tag works only with strategy Digest: set that strategy, or use range or include",
    },
    {
        "rule": "self.strategy == 'Semver' || !has(self.range)",
        "message": "range works only with strategy Semver: remove it, or use include",
    },
    {
        "rule": "self.strategy == 'Semver' || !has(self.limit)",
        "message": "limit works only with strategy Semver: remove it, or use include",
    },
    {
        "rule": "!(self.strategy in ['Natural', 'Alphabetical']) || has(self.include)",
        "message": "strategies Natural and Alphabetical rank any text: set include to say which tags are releases",
    },
    {
        "rule": "self.strategy != 'Digest' || !(has(self.include) || has(self.exclude))",
        "message": "strategy Digest follows one tag: remove include and exclude",
    },
]))]
pub struct Select {
    /// Semver takes the highest version in range. Natural takes the last tag with runs of digits
    /// compared as numbers, and Alphabetical the last in byte order; both need include. NewestBuild
    /// takes the latest creation time. Digest follows the digest of one tag.
    #[serde(default)]
    pub strategy: Strategy,

    /// For Semver: the allowed versions, as in Helm: 1.x, ~1.2, ^0.2, ">=1.2 <2", "1.2 - 1.4",
    /// "1.x || 2.x". A pre-release matches only where the range names one, as in 1.x-0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub range: Option<String>,

    /// For Semver: how far to go from the current version. From 1.4.2, Patch takes any 1.4.x and Minor
    /// any 1.x. While the current version is not known, nothing is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,

    /// For Digest: the tag to follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*$')",
        "message": "must be one tag, such as prod: letters, digits, '-', '.' and '_'",
    }]))]
    pub tag: Option<String>,

    /// A regular expression that a tag must match; anchor it with ^ and $. A capture named key is what
    /// gets compared, as in ^(?<key>.+)-alpine$. One named build orders the tags whose key is equal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 1024))]
    pub include: Option<String>,

    /// Globs, such as *-debug, for tags that are never chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), inner(length(min = 1, max = 256)))]
    pub exclude: Vec<String>,

    /// Platforms, such as linux/arm64 or linux/arm/v7. A tag is chosen only if it has all of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(max = 64), pattern(r"^[a-z0-9]+/[a-z0-9_]+(/[a-z0-9.]+)?$")))]
    pub platforms: Vec<String>,

    /// Write the best version even when it ranks below the current one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_downgrade: bool,

    /// Take a version only once it is this old, such as 30m or 72h. Age counts from its build time or,
    /// where it has none, from when landfall first saw it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "duration")]
    pub min_age: Option<String>,

    /// What each candidate must start and end with. No policy gives it: it comes from the image's target.
    #[doc(hidden)]
    #[serde(skip_deserializing, skip_serializing_if = "Affixes::is_empty")]
    #[schemars(skip)]
    pub affixes: Affixes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Strategy {
    #[default]
    Semver,
    Natural,
    Alphabetical,
    NewestBuild,
    Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Limit {
    Patch,
    Minor,
}

impl Select {
    pub(crate) fn for_target(&self, target: Option<&Target>) -> Self {
        Self { affixes: target.map(Target::tag_affixes).unwrap_or_default(), ..self.clone() }
    }
}
