//! `landfall init`: finds the images (`draft`) and charts (`charts`), where each is set (`targets`), and how to write there (`route`).

mod charts;
mod draft;
mod own_file;
mod registry;
mod route;
mod selection;
mod targets;
mod text;

use anstyle::Style;
use anyhow::anyhow;
use serde_json::{Value, json};

use super::cluster::Place;
use super::output::{Format, Output, styled};
use super::renderer::{RenderFlags, Renderer};
use crate::api::{ImageUpdatePolicy, manifest};
use crate::argocd::{Application, ownership};
use route::{GitRoute, Route, RouteFinder};

const IMAGES: usize = ImageUpdatePolicy::MOST_IMAGES;

#[derive(clap::Args)]
#[command(
    after_help = "It renders the source, so it needs helm and kustomize on PATH, and for a private repository the right \
                        to list Argo CD's Secrets. It lists each image's tags, with what docker login has stored. It changes nothing. The exit code is 1 if no image can be kept up to date."
)]
pub struct Arguments {
    /// The Argo CD Application.
    application: String,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    flags: RenderFlags,

    #[command(flatten)]
    output: Output,
}

#[tokio::main]
pub async fn execute(arguments: Arguments) -> anyhow::Result<()> {
    let cluster = arguments.place.connect().await?;
    let app = Application::from_json(&cluster.application(&arguments.application).await?);
    let argocd_namespace = &arguments.flags.argocd_namespace(&app);
    let applications = &cluster.applications().await?;
    let relatives = cluster.relatives(&app, applications, argocd_namespace).await;
    let writable = ownership::check(&app, &relatives).map_err(|finding| anyhow!(finding.message))?;
    let renderer = Renderer::new(arguments.flags, &cluster, &app)?;
    let (mut route, render_errors) = renderer
        .session(async |session| {
            let (found, render_errors) = draft::find_images(session, &app).await;
            let mut entries = draft::select(session, &renderer.registries, &found).await;
            let charts = charts::find(session, &app, &mut entries).await;
            let entries = targets::find(session, &entries).await;
            let mut finder = RouteFinder { session, writable, applications, argocd_namespace };
            let mut route = finder.best(&entries).await;
            finder.add_charts(&mut route, charts).await;
            Ok((route, render_errors))
        })
        .await?;
    for entry in route.entries.iter_mut().filter(|entry| entry.obstacle.is_none()).skip(IMAGES) {
        entry.obstacle = Some(format!("a policy has at most {IMAGES} images; give it another"));
    }

    let works = route.entries.iter().any(|entry| entry.obstacle.is_none())
        || route.charts.iter().any(|chart| chart.obstacle.is_none());
    if !works || arguments.output.format == Format::Json {
        remarks(&route, &render_errors)
            .for_each(|remark| anstream::eprintln!("landfall: {}", styled(Style::new(), remark)));
    }
    anyhow::ensure!(
        works,
        "Application {} has no image that a policy could keep up to date as it is",
        app.name
    );
    let policy = policy(&app, &route);
    arguments.output.show(&policy, || text::text(&app, &route, &render_errors, &policy))
}

/// What the comments would say, for where none are printed.
fn remarks<'a>(route: &'a Route, render_errors: &'a [String]) -> impl Iterator<Item = String> + 'a {
    let left_out = route.entries.iter().filter_map(|entry| {
        Some(format!("{} is left out: {}", entry.spec.repository, entry.obstacle.as_ref()?))
    });
    let charts = route
        .charts
        .iter()
        .filter_map(|it| Some(format!("{} is left out: {}", it.now, it.obstacle.as_ref()?)));
    let sharing = route.git.iter().filter_map(|git| git.file.remark.clone());
    let errors = render_errors.iter().map(|error| format!("a source cannot be rendered: {error}"));
    errors.chain(left_out).chain(charts).chain(sharing).chain(route.warning.map(Into::into))
}

fn policy(app: &Application, route: &Route) -> Value {
    let images: Vec<_> =
        route.entries.iter().filter(|entry| entry.obstacle.is_none()).map(|entry| &entry.spec).collect();
    let write_back = route.git.as_ref().map(|GitRoute { target, file, .. }| {
        json!({ "method": "Git", "git": { "target": target, "path": file.path } })
    });
    let charts: Vec<_> = route.charts.iter().filter(|it| it.obstacle.is_none()).map(|it| &it.spec).collect();
    let [images, charts] = [json!(images), json!(charts)].map(|list| (list != json!([])).then_some(list));
    let spec = json!({ "applicationRef": { "name": app.name }, "writeBack": write_back, "images": images, "charts": charts });
    manifest::<ImageUpdatePolicy>(&app.namespace, &app.name, spec)
}
