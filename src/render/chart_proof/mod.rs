//! Proves a chart's new version. Images may move and fields may go in it, so other things count than for an image.

mod dependents;
mod summary;
mod values;

use serde_json::Value;

use super::error::RenderError;
use super::judge::RenderDiff;
use super::object::{identity, title};
use super::output::Render;
use super::session::RenderSession;
use super::{applying, destructive};
use crate::api::{ChartProof, ChartTarget, Finding, Reason};
use crate::argocd::recipe::Origin;
use crate::plan::proof::{ProofError, TrialWrite};
use values::Upgrade;

pub async fn prove(
    session: &mut RenderSession<'_>,
    trial: &TrialWrite,
    chart: &ChartTarget,
) -> Result<ChartProof, ProofError> {
    let name = &format!("chart {} {}", chart.name, chart.spelled(&trial.version));
    let package = Origin::of_chart(chart, &trial.version);
    let digest = session.fetch(&package).await?.digest;
    if let Some((listed, found)) =
        trial.digest.as_ref().zip(digest).filter(|(listed, found)| *listed != found)
    {
        let why = format!("{name} is listed with the digest {listed}, and its download has {found}");
        return Err(ProofError::Unknown(why));
    }
    let changed = &applying::apply(session, &[trial]).await?.map_err(ProofError::Refused)?;
    let sources = applying::affected_sources(session, &[trial.slot.index()], changed).await;
    sources.outage.map_or(Ok(()), |why| Err(RenderError::Outage(why)))?;
    let after = &session.render(changed, &sources.indexes).await.map_err(|error| match error {
        RenderError::Rejected(words) => {
            let message = format!("{name} does not render with the Application's values; correct those, or exclude that version. {words}");
            ProofError::Refused(Finding::new(Reason::RenderFailed, message))
        }
        error => error.into(),
    })?;
    check_no_parent(name, after).map_err(ProofError::Refused)?;
    let before = match session.baseline(&sources.indexes).await {
        Err(RenderError::Rejected(why) | RenderError::Unrenderable(why)) => {
            let doubt =
                format!("nothing tells what it removes, since the present version does not render: {why}");
            return Ok(ChartProof { destructive: vec![doubt], ..ChartProof::default() });
        }
        before => before?,
    };
    dependents::check(session, name, trial, changed).await?;

    let again = &session.repeat(&before).await?;
    let destructive =
        destructive::find([&*before, again, after].map(|it| &it.manifests), changed.spec.destination());
    let upgrade = Upgrade { name, chart, source: trial.slot.index(), package: &package, changed, after };
    let warnings = upgrade.warnings(session).await?;
    let mut summary = summary::of(&RenderDiff::new(&before, after, Some(again)));
    summary.extend(destructive.iter().take(summary::NAMED).map(|change| format!("Destructive: {change}")));
    summary.extend(warnings.iter().map(|(reason, message)| format!("{reason}: {message}")));
    Ok(ChartProof { destructive, warnings, summary })
}

fn check_no_parent(name: &str, after: &Render) -> Result<(), Finding> {
    let is_child = |object: &&Value| {
        let [group, kind, ..] = identity(object);
        group == "argoproj.io" && ["Application", "ApplicationSet"].contains(&&*kind)
    };
    after.manifests.objects.iter().find(is_child).map_or(Ok(()), |child| {
        let message = format!(
            "{name} deploys {}, and landfall never writes to a parent; turn that off in the values, or exclude that version",
            title(child)
        );
        Err(Finding::new(Reason::ParentApplication, message))
    })
}
