//! Finds a chart among the dependencies and `helmCharts` of the sources' files.

use crate::api::{Finding, Reason, Target};
use crate::argocd::files::ChartEntry;
use crate::plan::proof::{ProofError, TargetSearch};
use crate::render::session::RenderSession;

/// The source that has the chart, and its target. Where the search's chart names no `dependency`, its `name` is the one
/// to prefer.
pub(super) async fn search(
    session: &mut RenderSession<'_>,
    search: &TargetSearch,
) -> Result<(usize, Target), ProofError> {
    let (spec, given) = (session.spec(), search.given.chart.clone().unwrap_or_default());
    let mut all = Vec::new();
    for source in &search.sources {
        let folder = spec.path(*source).to_owned();
        let entries =
            session.read_tree(&spec.origin(*source), move |tree| ChartEntry::all(tree, &folder)).await?;
        all.extend(entries.map_err(ProofError::Refused)?.into_iter().map(|entry| (*source, entry.chart)));
    }
    let wanted = given.dependency.as_ref().unwrap_or(&given.name);
    let by_entry: Vec<_> =
        all.iter().filter(|(_, chart)| chart.dependency.as_ref() == Some(wanted)).collect();
    let by_name = all.iter().filter(|(_, chart)| chart.name == *wanted).collect();
    let any = all.iter().filter(|_| given.dependency.is_none()).collect();
    let fitting =
        [by_entry, by_name, any].into_iter().find(|fitting| !fitting.is_empty()).unwrap_or_default();
    let names =
        all.iter().filter_map(|(_, chart)| chart.dependency.as_deref()).collect::<Vec<_>>().join(", ");
    let (reason, problem) = match fitting[..] {
        [(source, chart)] => return Ok((*source, Target { chart: Some(chart.checked().map_err(ProofError::Refused)?), ..search.given.clone() })),
        [] if all.is_empty() => (
            Reason::TargetUnknown,
            "takes no chart from a Helm repository or a registry: not as a source, as a dependency or in helmCharts".into(),
        ),
        [] => (Reason::TargetUnknown, format!("has no chart {wanted}; set dependency to one of: {names}")),
        _ => (Reason::TargetAmbiguous, format!("has several charts; set source, or dependency to one of: {names}")),
    };
    Err(ProofError::Refused(Finding::new(reason, format!("Application {} {problem}", spec.name))))
}
