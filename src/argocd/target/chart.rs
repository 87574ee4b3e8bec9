//! Which of an Application's sources has a chart, and how a source's `targetRevision` holds its version.

use serde_json::{Value, json};

use super::source_choice;
use super::{Reading, TargetSpec};
use crate::api::{ChartPlace, ChartTarget, Finding, Reason, SourceRef, Target};
use crate::argocd::Application;
use crate::image::{ChartAddress, ChartReader, Repository, Version};
use crate::json::text;

/// How far the Application alone tells which chart is meant.
pub enum ChartSearch {
    Found(Box<Target>),
    /// It is a dependency or an entry of `helmCharts`, in the files of one of these sources.
    InFiles(Vec<usize>),
}

impl ChartTarget {
    /// The chart of a source that is a package.
    pub(crate) fn of_source(source: &Value) -> Option<Self> {
        let url = text(source, "/repoURL");
        let name = match url.strip_prefix("oci://") {
            Some(path) => path.trim_end_matches('/').rsplit('/').next()?,
            None => Some(text(source, "/chart")).filter(|name| !name.is_empty())?,
        };
        let place = Some(ChartPlace::TargetRevision);
        Some(Self { place, name: name.into(), repo_url: url.into(), dependency: None })
    }

    /// Refuses a URL with a login in it, since the status would show that.
    pub(crate) fn checked(&self) -> Result<Self, Finding> {
        let authority = self.repo_url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        if !authority.is_some_and(|authority| authority.contains('@')) {
            return Ok(self.clone());
        }
        let message = format!(
            "the URL of chart {} holds a login; move that to a repository Secret of Argo CD's",
            self.name
        );
        Err(Finding::new(Reason::InvalidSpec, message))
    }

    pub(crate) fn is_in_source(&self) -> bool {
        self.place == Some(ChartPlace::TargetRevision)
    }

    pub(crate) fn is_artifact(&self) -> bool {
        self.is_in_source() && self.repo_url.starts_with("oci://")
    }

    /// The version as its place spells it. An `oci://` source takes the tag itself.
    pub(crate) fn spelled(&self, version: &Version) -> String {
        if self.is_artifact() { version.to_string() } else { version.for_helm() }
    }

    pub(crate) fn repository(&self, reader: Option<ChartReader>) -> Repository {
        let (url, name) = (self.repo_url.clone(), self.name.clone());
        Repository::of_chart(ChartAddress { url, name, is_artifact: self.is_artifact(), reader })
    }

    pub(super) fn describe(&self) -> String {
        let entry = self.dependency.as_ref().unwrap_or(&self.name);
        match self.place {
            Some(ChartPlace::Dependency) => format!("version of dependency {entry}"),
            Some(ChartPlace::HelmCharts) => format!("version of helmCharts entry {entry}"),
            Some(ChartPlace::TargetRevision) | None => format!("targetRevision of chart {entry}"),
        }
    }

    pub(super) fn read(&self, source: &Value) -> Reading {
        let entry = Some(text(source, "/targetRevision")).filter(|_| self.is_in_source());
        Reading { entry: entry.map(Into::into), version: entry.and_then(Version::of_chart), mirror: None }
    }

    pub(super) fn assign(&self, source: &mut Value, version: &Version) {
        if self.is_in_source() {
            json_patch::merge(source, &json!({ "targetRevision": self.spelled(version) }));
        }
    }

    /// The refusal of a range. `exact` is what that stands for now, if that is known.
    pub(super) fn refuse_range(&self, written: &str, exact: Option<Version>) -> Finding {
        let exact = exact.map(|version| format!(", {}", self.spelled(&version))).unwrap_or_default();
        let message = format!(
            "the {} is {written:?}, and with no exact version Argo CD moves past every guard; put the version that \
             runs there{exact}, and the range in select.range",
            self.describe()
        );
        Finding::new(Reason::InvalidSpec, message)
    }
}

impl TargetSpec {
    /// Of several charts, the one whose name is `alias` is meant.
    pub(crate) fn search_chart(&self, app: &Application, alias: &str) -> Result<ChartSearch, Finding> {
        let allowed = source_choice::allowed(app, self)?;
        let source = |index: &usize| app.sources.all().get(*index).unwrap_or(&Value::Null);
        let names_dependency = self.given.chart.as_ref().is_some_and(|chart| chart.dependency.is_some());
        let packaged =
            allowed.iter().filter_map(|index| Some((*index, ChartTarget::of_source(source(index))?)));
        let mut packaged: Vec<_> = packaged.filter(|_| !names_dependency).collect();
        if packaged.iter().any(|(_, chart)| chart.name == alias) {
            packaged.retain(|(_, chart)| chart.name == alias);
        }
        let has_files = |index: &usize| {
            ChartTarget::of_source(source(index)).is_none() && !text(source(index), "/path").is_empty()
        };
        match &packaged[..] {
            [] => Ok(ChartSearch::InFiles(allowed.into_iter().filter(has_files).collect())),
            [(index, chart)] => {
                let source = app.has_several_sources().then_some(SourceRef::Index(*index as i64));
                Ok(ChartSearch::Found(
                    Target { chart: Some(chart.checked()?), source, ..self.given.clone() }.into(),
                ))
            }
            several => {
                let listed: Vec<String> =
                    several.iter().map(|(index, chart)| format!("{index} ({})", chart.name)).collect();
                let message = format!(
                    "several sources of Application {} are charts; set source to one of: {}",
                    app.name,
                    listed.join(", ")
                );
                Err(Finding::new(Reason::TargetAmbiguous, message))
            }
        }
    }
}
