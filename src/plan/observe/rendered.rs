//! What a render of the source that Argo CD compared says about an image, for where Pods do not say enough.

use crate::api::{Rendered, Step, Use};
use crate::argocd::kinds::KindClass;
use crate::argocd::recipe::RenderSpec;
use crate::image::{Repository, Version};
use crate::plan::cause::Cause;
use crate::plan::context::Context;
use crate::plan::image::Image;
use crate::plan::input::Input;
use crate::plan::locate::Destination;
use crate::plan::proof::{ProofError, RenderPurpose, RenderQuery, RenderResult};
use crate::plan::render_queries;

#[derive(Default)]
pub struct RenderedVersions {
    /// `None` if no render may be asked for.
    pub query: Option<RenderQuery>,
    /// How the query fares.
    pub render: Option<Input<(), ProofError>>,
    /// Its answer or, until there is one, the one before.
    pub rendered: Option<Rendered>,
}

impl RenderedVersions {
    pub fn new(
        context: Context<'_>,
        image: &Image<'_>,
        destination: &Destination<'_>,
        earlier: Option<&Rendered>,
    ) -> Self {
        let (facts, app) = (context.facts, destination.app());
        if !render_queries::is_enabled(facts) || image.is_chart() {
            return Self::default();
        }
        if facts.policy.spec.suspend || app.comparison_error().is_some() {
            return Self { rendered: earlier.cloned(), ..Self::default() };
        }
        let purpose = RenderPurpose::Look { source: destination.slot.index() };
        let query = render_queries::query(
            facts,
            app,
            RenderSpec::compared(app, facts.argocd_namespace),
            image,
            purpose,
        );
        let (render, rendered) = match render_queries::answer(facts, &query) {
            Input::Ready(RenderResult::Shown(rendered)) => (Input::Ready(()), Some(rendered)),
            Input::Ready(_) | Input::Awaited => (Input::Awaited, earlier),
            Input::Failed(error) => (Input::Failed(error.clone()), earlier),
        };
        Self { query: Some(query), render: Some(render), rendered: rendered.cloned() }
    }

    pub fn is_current(&self) -> bool {
        matches!(self.render, Some(Input::Ready(())))
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self.render, Some(Input::Awaited))
    }

    /// Whether it fails now, and has shown uses before.
    pub fn is_lost(&self) -> bool {
        matches!(self.render, Some(Input::Failed(_))) && !self.uses().is_empty()
    }

    pub fn name(&self) -> Option<Repository> {
        self.rendered.as_ref()?.name.as_ref()?.parse().ok()
    }

    pub fn versions(&self) -> Vec<Version> {
        let versions = self.rendered.iter().flat_map(|rendered| &rendered.versions);
        versions.filter_map(|version| version.parse().ok()).collect()
    }

    /// A status of release 0.1.0 has only their kinds.
    pub fn uses(&self) -> Vec<Use> {
        let Some(Rendered { uses, kinds, versions, .. }) = &self.rendered else { return Vec::new() };
        let of_kind = |kind: &String| {
            let group = match kind.as_str() {
                "Job" | "CronJob" => "batch",
                "Deployment" => "apps",
                _ => "",
            };
            Use { role: KindClass::of(group, kind).role(), kind: kind.clone(), ..Use::default() }
        };
        let implied = kinds.iter().map(of_kind).flat_map(|object| {
            versions.iter().map(move |version| Use { version: version.clone(), ..object.clone() })
        });
        if uses.is_empty() { implied.collect() } else { uses.clone() }
    }

    /// For where Pods are evidence enough: nothing is asked, and only the name that they go by is kept.
    pub fn name_only(self) -> Self {
        let name = self.rendered.and_then(|rendered| rendered.name);
        Self {
            rendered: name.map(|name| Rendered { name: Some(name), ..Rendered::default() }),
            ..Self::default()
        }
    }
}

pub fn rendering() -> Cause {
    Cause::awaiting(
        Step::Render,
        "the Pods do not tell enough; rendering the source, to see which objects have which version of this image",
    )
}
