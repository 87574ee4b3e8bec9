//! Fills in the targets that a policy leaves open, from a render. The rest of the plan takes them as if the policy
//! had given them.

use std::borrow::Cow;

use serde_json::json;

use crate::api::{Discovered, Finding, GitTarget, ImageSpec, ImageUpdatePolicy, Reason, Refusal, Step};
use crate::argocd::recipe::RenderSpec;
use crate::argocd::{Application, ChartSearch};
use crate::image::{Digest, Repository, Tag};
use crate::json::{at, text};
use crate::plan::cause::Cause;
use crate::plan::facts::Facts;
use crate::plan::image::{Image, parse_target};
use crate::plan::input::Input;
use crate::plan::ledger::{Ledger, Stored};
use crate::plan::proof::{ProofError, RenderPurpose, RenderQuery, RenderResult, TargetSearch};
use crate::plan::render_queries;

pub struct Discovery {
    /// Until `search` has succeeded this is from before. It is still claimed, and nothing may be written to it.
    pub found: Option<Discovered>,
    /// The search that `found` needs. `None` if there is nothing to find, or what was found earlier still holds.
    pub search: Option<Input<(), ProofError>>,
    /// It is also asked when the target that was found stops working.
    pub query: Option<RenderQuery>,
    /// Whether the policy gives a whole target, so that a search can only tell what the chart adds to its keys. If
    /// that search fails, the target stands as it is.
    is_refinement: bool,
    /// Whether the image has never had a destination.
    is_new: bool,
    /// Identifies all that a refusal of this image rests on, but for the sources' files: see [`Refusal::basis`].
    pub refusal_basis: String,
}

/// `app` is `None` while it may not be written to.
pub fn discover(
    facts: Facts<'_>,
    stored: Stored<'_>,
    app: Option<&Application>,
    spec: &ImageSpec,
    ledger: &Ledger,
) -> Discovery {
    let found =
        ledger.discovered.clone().filter(|_| render_queries::is_enabled(facts) || spec.chart().is_some());
    let refusal_basis = app.map(|app| refusal_basis(facts.policy, app, spec)).unwrap_or_default();
    let is_new = ledger.target.is_none();
    let unasked =
        Discovery { found: None, search: None, query: None, is_refinement: false, is_new, refusal_basis };
    let chart = spec.chart().and(app).map(|app| parse_target(spec)?.1.search_chart(app, &spec.alias));
    // Argo CD reports no source's type while it cannot compare.
    let can_search = |app: &&Application| chart.is_some() || app.comparison_error().is_none();
    let (app, sources) = match (app.filter(can_search).filter(|_| !facts.policy.spec.suspend), chart) {
        (_, Some(Ok(ChartSearch::Found(target)))) => {
            return Discovery {
                found: Some(Discovered { target: *target, basis: String::new() }),
                ..unasked
            };
        }
        (_, Some(Err(finding))) => {
            return Discovery { search: Some(Input::Failed(ProofError::Refused(finding))), ..unasked };
        }
        (Some(app), Some(Ok(ChartSearch::InFiles(sources)))) => (app, Some((sources, false))),
        (Some(app), None) => (app, sources(facts, app, spec, ledger)),
        (None, _) => {
            let is_kept = stored.is_same_spec || spec.target.is_none() || spec.chart().is_some();
            return Discovery { found: found.filter(|_| is_kept), ..unasked };
        }
    };
    let Some((sources, is_refinement)) = sources else { return unasked };
    let Some((query, basis)) = query(facts, app, spec, sources, stored.retry) else { return unasked };

    let holds = found.as_ref().is_some_and(|found| found.basis == basis);
    if is_refinement && !holds && !needs_refinement(app, spec, ledger) {
        return unasked;
    }
    let found = found.filter(|_| holds || !is_refinement);
    let (found, search) = match render_queries::answer(facts, &query) {
        Input::Ready(RenderResult::Target(target)) => {
            (Some(Discovered { target: *target.clone(), basis }), Some(Input::Ready(())))
        }
        _ if holds => (found, None),
        Input::Ready(_) | Input::Awaited => (found, Some(Input::Awaited)),
        Input::Failed(error) if is_refinement => (None, Some(Input::Failed(error.clone()))),
        Input::Failed(error) => {
            let earlier = ledger.proof.refusal.as_ref();
            let earlier =
                earlier.filter(|refusal| refusal.version.is_none() && refusal.basis == unasked.refusal_basis);
            let error = match (error, earlier) {
                (ProofError::Unknown(_), Some(Refusal { reason, message, .. })) => {
                    ProofError::Refused(Finding::new(*reason, message).blocking())
                }
                _ => error.clone(),
            };
            (found.filter(|_| matches!(error, ProofError::Unknown(_))), Some(Input::Failed(error)))
        }
    };
    Discovery { found, search, query: Some(query), is_refinement, ..unasked }
}

/// The sources to search, and whether that is a refinement. `None` if there is nothing to find.
fn sources(
    facts: Facts<'_>,
    app: &Application,
    spec: &ImageSpec,
    ledger: &Ledger,
) -> Option<(Vec<usize>, bool)> {
    let kind = facts.policy.git_write_back().map(|git| git.target.unwrap_or_default());
    // These two find their place in their own files.
    if !render_queries::is_enabled(facts)
        || matches!(kind, Some(GitTarget::Manifest | GitTarget::Kustomization))
    {
        return None;
    }
    let (_, target) = parse_target(spec).ok()?;
    match target.sources_to_search(app, kind == Some(GitTarget::HelmValues)) {
        open if !open.is_empty() => Some((open, false)),
        _ if ledger.discovered.is_none() && !needs_refinement(app, spec, ledger) => None,
        _ => Some((vec![target.chart_that_may_add(app)?], true)),
    }
}

/// Whether it is worth a render to learn what the chart adds to the policy's keys. It is not while the image is up to
/// date, or its tag is only numbers.
fn needs_refinement(app: &Application, spec: &ImageSpec, ledger: &Ledger) -> bool {
    let Some(helm) = spec.target.as_ref().and_then(|target| target.helm.as_ref()) else { return false };
    if ledger.landed_at.is_some() && ledger.latest == ledger.desired {
        return false;
    }
    let repository = spec.repository.parse::<Repository>().ok();
    let pods = app.pod_images.iter().filter(|pod| Some(&pod.repository) == repository.as_ref());
    let rendered = ledger.rendered.iter().flat_map(|rendered| &rendered.versions);
    let mut versions =
        pods.map(|pod| pod.version.clone()).chain(rendered.filter_map(|text| text.parse().ok()));
    let has_words = |tag: &Tag| tag.as_str().contains(|c: char| !c.is_ascii_digit() && c != '.');
    helm.image.is_some()
        || helm.digest.is_some()
        || versions.any(|version| version.tag().is_some_and(has_words))
}

/// With a hash of what its answer depends on, the sources' files aside.
fn query(
    facts: Facts<'_>,
    app: &Application,
    spec: &ImageSpec,
    sources: Vec<usize>,
    retry: Option<&String>,
) -> Option<(RenderQuery, String)> {
    let image = Image::parse(facts.policy, spec, retry).ok()?;
    let render = RenderSpec::of(app, facts.argocd_namespace);
    let places: Vec<_> = sources.iter().map(|index| (index, render.place(*index))).collect();
    let basis = Digest::short(&json!([image.selection_hash, spec.target, places, retry]).to_string());
    let mut given = spec.target.clone().unwrap_or_default();
    given.chart.iter_mut().for_each(|chart| chart.name.clone_from(&spec.alias));
    let search = TargetSearch { sources, given, with_digest: image.query.with_digest };
    Some((render_queries::query(facts, app, render, &image, RenderPurpose::Search(search.into())), basis))
}

/// Identifies one source's files, at whatever revision, and whether a plugin renders them.
pub fn source_identity(app: &Application, index: usize) -> String {
    let identity = app.typed_sources().nth(index).map(|(source, _)| {
        (["/repoURL", "/path", "/chart"].map(|field| text(source, field)), at(source, "/plugin").is_null())
    });
    Digest::short(&json!(identity).to_string())
}

fn refusal_basis(policy: &ImageUpdatePolicy, app: &Application, spec: &ImageSpec) -> String {
    let sources: Vec<String> =
        (0..app.typed_sources().count()).map(|index| source_identity(app, index)).collect();
    let file = policy.git_write_back().map(|git| (git.target.unwrap_or_default(), git.path));
    Digest::short(&json!([sources, spec.repository, spec.target, file]).to_string())
}

/// The policy with these targets, one for each image, in the place of its own.
pub fn with_targets<'p, 'f>(
    policy: &'p ImageUpdatePolicy,
    found: impl Iterator<Item = Option<&'f Discovered>>,
) -> Cow<'p, ImageUpdatePolicy> {
    let mut filled = Cow::Borrowed(policy);
    for (index, found) in found.enumerate() {
        if let Some(found) = found
            && let Some(image) = filled.to_mut().spec.images.get_mut(index)
        {
            image.target = Some(found.target.clone());
        }
    }
    filled
}

/// The policy with the targets that its last plan had found. That is what it claims of an Application.
pub fn as_last_planned(policy: &ImageUpdatePolicy) -> Cow<'_, ImageUpdatePolicy> {
    let status = policy.status.as_ref();
    with_targets(
        policy,
        policy.spec.images.iter().map(|image| status?.image(&image.alias)?.discovered.as_ref()),
    )
}

impl Discovery {
    /// The target to plan with.
    pub fn target(&self) -> Option<&Discovered> {
        self.found.as_ref().filter(|_| !matches!(self.search, Some(Input::Failed(_))))
    }

    pub fn is_awaited(&self) -> bool {
        self.search.as_ref().is_some_and(Input::is_awaited)
    }

    /// Overrules the target that the policy and the Application alone give, or the reason why they give none.
    pub fn objection(&self, unresolved: Option<&Finding>) -> Option<Cause> {
        let open = unresolved
            .filter(|finding| matches!(finding.reason, Reason::TargetUnknown | Reason::TargetAmbiguous));
        match (self.search.as_ref()?, open) {
            (_, None) if unresolved.is_some() => None,
            // Until then, the key's value could pass for a version that does not run.
            (Input::Awaited, _) if self.is_refinement && self.is_new => Some(searching()),
            _ if self.is_refinement => None,
            (Input::Failed(ProofError::Refused(finding)), _) => {
                Some(Cause::at(Step::Target, finding.clone()))
            }
            (Input::Failed(ProofError::Unknown(why)), Some(open)) => {
                Some(Cause::new(open.reason, format!("{}. No render could find it: {why}", open.message)))
            }
            (Input::Awaited, Some(_)) => Some(searching()),
            _ => None,
        }
    }
}

pub fn searching() -> Cause {
    Cause::awaiting(Step::Target, "rendering the source, to find where the version is written")
}
