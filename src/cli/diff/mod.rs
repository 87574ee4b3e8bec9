//! `landfall diff`

mod text;
mod updates;

use anyhow::anyhow;
use serde::Serialize;

use super::cluster::Place;
use super::named_version::NamedVersion;
use super::output::Output;
use super::renderer::{RenderFlags, Renderer};
use crate::argocd::{Application, ownership};
use crate::plan::what_if;
use crate::render::{self, Preview};
use updates::{NamedChart, Update};

#[derive(clap::Args)]
#[command(
    after_help = "It needs helm and kustomize on PATH. It changes nothing, and hides the values of Secrets."
)]
pub struct Arguments {
    /// The ImageUpdatePolicy.
    policy: String,

    /// A version to try: a tag, or tag@digest. May be repeated [default: all that wait].
    #[arg(long = "image", env = "LANDFALL_IMAGE", value_name = "ALIAS=TAG", value_delimiter = ',')]
    images: Vec<NamedVersion>,

    /// A version to try of a chart that the Application takes from a Helm repository or a registry. May be repeated.
    #[arg(long = "chart", env = "LANDFALL_CHART", value_name = "NAME=VERSION", value_delimiter = ',')]
    charts: Vec<NamedChart>,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    flags: RenderFlags,

    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report {
    updates: Vec<Update>,
    #[serde(flatten)]
    preview: Preview,
}

#[tokio::main]
pub async fn execute(arguments: Arguments) -> anyhow::Result<()> {
    let cluster = arguments.place.connect().await?;
    let policy = cluster.policy(&arguments.policy).await?;
    let app = Application::from_json(&cluster.application(&policy.spec.application_ref.name).await?);
    let argocd_namespace = &arguments.flags.argocd_namespace(&app);
    let relatives = cluster.relatives(&app, &cluster.applications().await?, argocd_namespace).await;
    let writable = ownership::check(&app, &relatives).map_err(|finding| anyhow!(finding.message))?;

    let is_given = !arguments.images.is_empty() || !arguments.charts.is_empty();
    let images = if is_given { arguments.images } else { updates::waiting(&policy) };
    let mut updates = updates::of_images(&policy, &images)?;
    let version_of = |alias: &str| images.iter().find(|it| it.alias == alias).map(|it| &it.version);
    let (input, writes) = what_if::writes(&policy, writable, argocd_namespace, version_of)
        .map_err(|finding| anyhow!(finding.message))?;
    let mut charts = Vec::new();
    for chart in &arguments.charts {
        let (source, update) = chart.find_in(&input.blueprint)?;
        charts.push((source, update.to.clone()));
        updates.push(update);
    }

    let mut renderer = Renderer::new(arguments.flags, &cluster, &app)?;
    renderer.input = input;
    let preview = renderer
        .session(async |session| {
            render::preview(session, &writes, &charts).await.map_err(|error| anyhow!("{error}"))
        })
        .await?;
    let report = Report { updates, preview };
    arguments.output.show(&report, || Ok(text::text(&report)?))
}
