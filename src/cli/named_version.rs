//! The value of `--image`.

use std::str::FromStr;

use crate::api::{ImageSpec, ImageUpdatePolicy};
use crate::image::Version;

#[derive(Clone)]
pub struct NamedVersion {
    pub alias: String,
    pub version: Version,
}

impl FromStr for NamedVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (alias, version) = text.split_once('=').ok_or("write an alias and a tag, such as api=1.4.2")?;
        // A chart has `+` where its tag has `_`.
        let version = version
            .replace('+', "_")
            .parse()
            .map_err(|_| format!("{version:?} is no tag, tag@digest or digest; leave the repository out"))?;
        Ok(Self { alias: alias.into(), version })
    }
}

/// The error names the aliases that there are.
pub fn image_of<'a>(policy: &'a ImageUpdatePolicy, alias: &str) -> Result<&'a ImageSpec, String> {
    policy.spec.images.iter().find(|image| image.alias == alias).ok_or_else(|| {
        let aliases: Vec<&str> = policy.spec.images.iter().map(|image| image.alias.as_str()).collect();
        format!("the policy has no alias {alias}, only {}", aliases.join(", "))
    })
}
