//! What an image was built from, by its builder's word, and the forge's page for that.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    /// The page of the repository in org.opencontainers.image.source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,

    /// The commit in org.opencontainers.image.revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,

    /// That of the version before, if it has the same source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_revision: Option<String>,

    /// The image's labels, if the commit message's template uses them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

impl Provenance {
    /// For the write that undoes this one.
    pub(crate) fn reversed(&self) -> Self {
        Self {
            source: self.source.clone(),
            revision: self.from_revision.clone(),
            from_revision: self.revision.clone(),
            labels: BTreeMap::new(),
        }
    }

    /// The page with the commits that a write brings or, if it is a rollback, takes away. Where only the newer build's
    /// commit is known, it is the page of that.
    ///
    /// `None` if both builds name one commit, as they do when the label comes from their base image.
    pub(crate) fn link(&self, is_rollback: bool) -> Option<String> {
        let source = self.source.as_deref()?;
        let (older, newer) = match is_rollback {
            false => (&self.from_revision, self.revision.as_ref()?),
            true => (&self.revision, self.from_revision.as_ref()?),
        };
        let host = source.split('/').nth(2)?;
        let pages = if host.contains("gitlab") { format!("{source}/-") } else { source.into() };
        Some(match older {
            Some(older) if older.starts_with(newer) || newer.starts_with(older) => return None,
            Some(older) if host == "bitbucket.org" => format!("{pages}/branches/compare/{newer}%0D{older}"),
            Some(older) if source.contains("/_git/") => {
                format!("{pages}/branchCompare?baseVersion=GC{older}&targetVersion=GC{newer}")
            }
            Some(older) => format!("{pages}/compare/{older}...{newer}"),
            None if host == "bitbucket.org" => format!("{pages}/commits/{newer}"),
            None => format!("{pages}/commit/{newer}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_has_its_forges_form_and_goes_from_the_older_build_to_the_newer() {
        for (source, from, expected) in [
            ("github.com/a/b", Some("111"), Some("/compare/111...222")),
            ("github.com/a/b", None, Some("/commit/222")),
            ("github.com/a/b", Some("222333"), None),
            ("gitlab.example.com/a/b/c", Some("111"), Some("/-/compare/111...222")),
            ("gitlab.com/a/b", None, Some("/-/commit/222")),
            ("bitbucket.org/a/b", Some("111"), Some("/branches/compare/222%0D111")),
            ("bitbucket.org/a/b", None, Some("/commits/222")),
            (
                "dev.azure.com/a/b/_git/c",
                Some("111"),
                Some("/branchCompare?baseVersion=GC111&targetVersion=GC222"),
            ),
        ] {
            let source = format!("https://{source}");
            let update = Provenance {
                source: Some(source.clone()),
                revision: Some("222".into()),
                from_revision: from.map(Into::into),
                ..Provenance::default()
            };
            let expected = expected.map(|page| format!("{source}{page}"));
            assert_eq!((update.link(false), update.reversed().link(true)), (expected.clone(), expected));
        }
    }
}
