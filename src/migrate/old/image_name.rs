//! `[host[:port]/]path[:constraint]`

use crate::image::{NameError, Repository};

pub struct ImageName {
    pub repository: Repository,
    /// A range, or under the strategy `digest` a tag.
    pub constraint: Option<String>,
    pub has_digest: bool,
}

pub fn parse(text: &str) -> Result<ImageName, NameError> {
    let before_digest = text.split_once('@').map_or(text, |(before, _)| before);
    let last = before_digest.rsplit('/').next().unwrap_or_default();
    let constraint = last.split_once(':').map(|(_, constraint)| constraint);
    let name = constraint.and_then(|constraint| before_digest.strip_suffix(constraint)?.strip_suffix(':'));
    Ok(ImageName {
        repository: name.unwrap_or(before_digest).trim().parse()?,
        constraint: constraint.map(str::trim).filter(|constraint| !constraint.is_empty()).map(Into::into),
        has_digest: before_digest != text,
    })
}
