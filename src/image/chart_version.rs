//! A Helm chart's version, in the terms of images.

use super::strategy::semver;
use super::{Tag, Version};

impl Version {
    /// As the tag that it has in a registry. `None` for a range, and for whatever else is no exact version.
    pub(crate) fn of_chart(text: &str) -> Option<Self> {
        let tag: Tag = text.trim().replace('+', "_").parse().ok()?;
        semver::key(tag.as_str()).map(|_| Self::tagged(tag, None))
    }

    /// As Helm spells it.
    pub(crate) fn for_helm(&self) -> String {
        self.tag().map(|tag| tag.as_str().replace('_', "+")).unwrap_or_default()
    }

    /// Whether both are semantic versions, and this is the lower.
    pub(crate) fn is_below(&self, other: &Version) -> bool {
        // What follows a hyphen in an image's tag is more often a variant than a pre-release.
        let numbers =
            |version: &Version| semver::key(version.tag()?.as_str()).map(|it| (it.major, it.minor, it.patch));
        numbers(self).zip(numbers(other)).is_some_and(|(own, other)| own < other)
    }
}
