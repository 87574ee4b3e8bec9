//! A version as promotion and approval know it: by its digest, with the tag that it went by.

use std::fmt;

use crate::api::ImageVersion;
use crate::image::{Digest, Tag, Version};

#[derive(Clone, Debug, PartialEq)]
pub struct ExactVersion {
    pub tag: Tag,
    pub digest: Digest,
}

impl ExactVersion {
    pub fn parse(text: &str) -> Option<Self> {
        let (tag, digest) = text.split_once('@')?;
        Some(Self { tag: tag.parse().ok()?, digest: digest.parse().ok()? })
    }

    /// The version of one alias in a release or an approval.
    pub fn among(images: &[ImageVersion], alias: &str) -> Option<Self> {
        Self::parse(&images.iter().find(|image| image.alias == alias)?.version)
    }

    pub fn version(&self) -> Version {
        Version::tagged(self.tag.clone(), Some(self.digest.clone()))
    }

    /// Whether a target that holds `written` asks for it. A tag alone does, as far as it can.
    pub fn is_meant_by(&self, written: &Version) -> bool {
        self.version().satisfies(written)
    }
}

impl fmt::Display for ExactVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.tag, self.digest)
    }
}
