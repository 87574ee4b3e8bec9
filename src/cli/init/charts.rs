//! The packaged charts that `init` proposes. For third-party software the chart is the update, and not its images.

use std::collections::HashSet;

use super::draft::{DraftChart, DraftImage};
use super::own_file;
use super::route::{GitRoute, Route, RouteFinder};
use crate::api::{
    ChartSelect, ChartSpec, ChartTarget, GitTarget, GitWriteBack, Limit, SourceRef, Target, unique_name,
};
use crate::argocd::files::{self, Request};
use crate::argocd::recipe::Origin;
use crate::argocd::{Application, Slot, TargetSpec};
use crate::image::Version;
use crate::json::text;
use crate::render::RenderSession;

/// One for each source that is a chart. An image that is as its chart has it is left to that.
pub async fn find(
    session: &mut RenderSession<'_>,
    app: &Application,
    images: &mut [DraftImage],
) -> Vec<DraftChart> {
    let mut charts = Vec::new();
    for (index, (source, _)) in app.typed_sources().enumerate() {
        let Some(chart) = ChartTarget::of_source(source) else { continue };
        let package = session.spec().origin(index);
        let Ok(true) = session.read_tree(&package, |tree| tree.is_chart()).await else { continue };
        let defaults = session.default_images(&package).await.unwrap_or_default();
        let is_own = |image: &&mut DraftImage| {
            image.found.source.is_some_and(|(own, _)| own == index)
                && defaults.contains(&image.found.reference)
        };
        for image in images.iter_mut().filter(is_own) {
            image.obstacle = Some(format!("it comes with the chart {}, and moves with that", chart.name));
        }
        let revision = text(source, "/targetRevision");
        let limit =
            if revision.trim_start_matches('v').starts_with("0.") { Limit::Patch } else { Limit::Minor };
        let spec = ChartSpec {
            source: app.has_several_sources().then_some(SourceRef::Index(index as i64)),
            select: ChartSelect { limit: Some(limit), ..ChartSelect::default() },
            ..ChartSpec::default()
        };
        let now = format!("{revision} of chart {}", chart.name);
        charts.push(DraftChart { spec, now, obstacle: None, source: index, chart });
    }
    charts
}

impl RouteFinder<'_, '_> {
    /// Names the charts, and leaves out those that the route does not serve. With no image on it, it may change.
    pub async fn add_charts(&mut self, route: &mut Route, mut charts: Vec<DraftChart>) {
        let served = || route.entries.iter().filter(|entry| entry.obstacle.is_none());
        let mut taken: HashSet<String> = served().map(|entry| entry.spec.alias.clone()).collect();
        if served().next().is_none() && !charts.is_empty() {
            let (target, why) =
                (GitTarget::ApplicationManifest, "its parent would undo a patch of targetRevision");
            let file = own_file::pick(self.writable.application(), target, Vec::new(), self.applications);
            route.git = self.writable.listed_by().map(|_| GitRoute { target, file, why });
            route.warning = None;
        }
        for chart in &mut charts {
            let name = &chart.chart.name;
            let wanted = if taken.contains(name) { format!("{name}-chart") } else { name.clone() };
            chart.spec.alias = unique_name(&wanted, |alias| taken.insert(alias.to_owned()));
            chart.obstacle = self.try_chart(chart, route.git.is_some()).await.err();
        }
        route.charts = charts;
    }

    async fn try_chart(&mut self, draft: &DraftChart, is_git: bool) -> Result<(), String> {
        let source = Some(SourceRef::Index(draft.source as i64));
        let chart = Some(draft.chart.checked().map_err(|finding| finding.message)?);
        let target = Target { chart, source, ..Target::default() };
        let target = &TargetSpec::parse(Some(&target)).map_err(|finding| finding.message)?;
        let (app, repository) = (self.writable.application(), &draft.chart.repository(None));
        let slot = Slot::resolve(app, repository, target).map_err(|finding| finding.message)?;
        if !is_git {
            let undone =
                "its parent would undo a patch; give it a policy of its own, with writeBack.method Git";
            self.writable.listed_by().map_or(Ok(()), |_| Err(undone))?;
            return self.writable.check_slot(&slot).map_err(|finding| finding.message);
        }
        let git = &GitWriteBack { target: Some(GitTarget::ApplicationManifest), ..GitWriteBack::default() };
        let request = Request { git, repository, target, select: &Default::default() };
        let location = files::locate(self.writable, request, &[], &Default::default(), self.argocd_namespace)
            .map_err(|finding| finding.message)?;
        let origin = Origin::Git { url: location.url.to_string(), revision: location.revision };
        let version = Version::of_chart("97.531.642").ok_or("no version can be made up")?;
        let edit =
            self.session.read_tree(&origin, move |tree| location.target.try_edit(tree, &version)).await;
        edit.map_err(|error| error.to_string())?.map_err(|finding| finding.message)
    }
}
