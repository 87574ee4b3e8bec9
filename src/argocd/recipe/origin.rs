//! Where a source, or something that it needs, is fetched from.

use serde_json::Value;

use crate::api::ChartTarget;
use crate::image::Version;
use crate::json::text;

/// A git repository, a chart, an OCI artifact or a file. A `revision` is as it was written: a branch, a tag,
/// a version or a range.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Git {
        url: String,
        revision: String,
    },
    /// `repository` is a URL, an OCI repository with or without `oci://`, or `@` and the name that Argo CD has for one.
    Chart {
        repository: String,
        name: String,
        revision: String,
    },
    /// Any OCI artifact, taken for a folder.
    Artifact {
        url: String,
        revision: String,
    },
    /// One file, by its URL.
    File(String),
}

impl Origin {
    pub(super) fn of(source: &Value) -> Self {
        let [url, name, revision] =
            ["/repoURL", "/chart", "/targetRevision"].map(|field| text(source, field).to_owned());
        if url.starts_with("oci://") {
            Self::Artifact { url, revision }
        } else if name.is_empty() {
            Self::Git { url, revision }
        } else {
            Self::Chart { repository: url, name, revision }
        }
    }

    /// One version of a chart.
    pub(crate) fn of_chart(chart: &ChartTarget, version: &Version) -> Self {
        let (url, revision) = (chart.repo_url.clone(), chart.spelled(version));
        match chart.is_artifact() {
            true => Self::Artifact { url, revision },
            false => Self::Chart { repository: url, name: chart.name.clone(), revision },
        }
    }

    /// The same origin at another revision.
    pub(super) fn at(&self, pinned: &str) -> Self {
        let mut origin = self.clone();
        if let Self::Git { revision, .. } | Self::Chart { revision, .. } | Self::Artifact { revision, .. } =
            &mut origin
        {
            *revision = pinned.into();
        }
        origin
    }
}
