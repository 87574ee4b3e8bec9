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
use updates::Update;

#[derive(clap::Args)]
#[command(
    after_help = "It needs helm and kustomize on PATH. It changes nothing, and hides the values of Secrets."
)]
pub struct Arguments {
    /// The ImageUpdatePolicy.
    policy: String,

    /// A version to try: a tag, tag@digest, or a chart's version. May be repeated [default: all that wait].
    #[arg(
        long = "image",
        visible_alias = "chart",
        env = "LANDFALL_IMAGE",
        value_name = "ALIAS=TAG",
        value_delimiter = ','
    )]
    images: Vec<NamedVersion>,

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

    let images = if arguments.images.is_empty() { updates::waiting(&policy) } else { arguments.images };
    let updates = updates::of_images(&policy, &images)?;
    let version_of = |alias: &str| images.iter().find(|it| it.alias == alias).map(|it| &it.version);
    let (input, writes) = what_if::writes(&policy, writable, argocd_namespace, version_of)
        .map_err(|finding| anyhow!(finding.message))?;

    let mut renderer = Renderer::new(arguments.flags, &cluster, &app)?;
    renderer.input = input;
    let preview = renderer
        .session(async |session| render::preview(session, &writes).await.map_err(|error| anyhow!("{error}")))
        .await?;
    let report = Report { updates, preview };
    arguments.output.show(&report, || Ok(text::text(&report.updates, &report.preview)?))
}
