//! Which of an Application's sources takes an image.

use serde_json::Value;

use super::TargetSpec;
use crate::api::{Finding, Reason, SourceRef};
use crate::argocd::Application;
use crate::argocd::comparison::cannot_compare;
use crate::argocd::source::SourceType;
use crate::json::text;

struct SourceInfo<'a> {
    index: usize,
    name: &'a str,
    source_type: Option<SourceType>,
}

impl TargetSpec {
    /// The sources in which a render should look for the image. Empty if the policy leaves nothing to find.
    pub fn sources_to_search(&self, app: &Application, is_helm_only: bool) -> Vec<usize> {
        let is_named =
            self.values.is_some() || self.given.kustomize.as_ref().is_some_and(|given| given.name.is_some());
        let types: &[SourceType] = if self.given.plugin.is_some() {
            &[]
        } else if is_helm_only || self.given.helm.is_some() {
            &[SourceType::Helm]
        } else if self.given.kustomize.is_some() {
            &[SourceType::Kustomize]
        } else {
            &[SourceType::Helm, SourceType::Kustomize]
        };
        let sources = possible(app, self, types);
        if is_named && sources.len() < 2 { Vec::new() } else { sources }
    }

    /// The chart that its Helm keys are for, unless it says what that chart adds to them.
    pub(crate) fn chart_that_may_add(&self, app: &Application) -> Option<usize> {
        self.given.helm.as_ref().filter(|helm| !helm.has_affixes())?;
        possible(app, self, &[SourceType::Helm]).first().copied()
    }
}

/// The index of the one source that fits the target.
pub fn choose(app: &Application, target: &TargetSpec) -> Result<usize, Finding> {
    match fitting(app, target, &[target.source_type()])?[..] {
        [only] => Ok(only),
        ref several => Err(ambiguous(app, several)),
    }
}

fn candidates(app: &Application) -> Vec<SourceInfo<'_>> {
    (app.sources.all().iter().zip(&app.source_types).enumerate())
        .map(|(index, (source, source_type)): (usize, (&Value, _))| SourceInfo {
            index,
            name: text(source, "/name"),
            source_type: *source_type,
        })
        .collect()
}

/// The indexes of the sources that `target.source` allows and that have the first of `types` which any of
/// them has. It is never empty.
pub fn fitting(app: &Application, target: &TargetSpec, types: &[SourceType]) -> Result<Vec<usize>, Finding> {
    let all = candidates(app);
    let allowed = allowed(app, target)?;
    let named: Vec<&SourceInfo> = all.iter().filter(|c| allowed.contains(&c.index)).collect();

    // Argo CD does not report the type of a dry source. Its files will tell.
    let fits = |c: &SourceInfo, wanted: &SourceType| c.source_type.map_or(app.hydrated, |is| is == *wanted);
    let of_type = |wanted| named.iter().filter(|c| fits(c, wanted)).map(|c| c.index).collect::<Vec<_>>();
    let found = types.iter().map(of_type).find(|found| !found.is_empty());
    found.ok_or_else(|| none_fits(app, &named, types.first().copied().unwrap_or(target.source_type())))
}

/// The indexes of the sources that the target's `source` allows.
pub fn allowed(app: &Application, target: &TargetSpec) -> Result<Vec<usize>, Finding> {
    let all = candidates(app);
    let field = if target.given.chart.is_some() { "source" } else { "target.source" };
    let named = narrow(&all, target.given.source.as_ref()).map_err(|wanted| {
        let message = format!(
            "Application {} has no source {wanted}; set {field} to one of: {}",
            app.name,
            listed(&all)
        );
        Finding::new(Reason::TargetUnknown, message)
    })?;
    Ok(named.iter().map(|c| c.index).collect())
}

/// The target's sources that have one of these types, or may have.
fn possible(app: &Application, target: &TargetSpec, types: &[SourceType]) -> Vec<usize> {
    let all = candidates(app);
    let fits =
        |c: &&SourceInfo| c.source_type.map_or(app.hydrated && !types.is_empty(), |is| types.contains(&is));
    narrow(&all, target.given.source.as_ref()).into_iter().flatten().filter(fits).map(|c| c.index).collect()
}

pub fn ambiguous(app: &Application, indexes: &[usize]) -> Finding {
    Finding::new(
        Reason::TargetAmbiguous,
        format!(
            "several sources of Application {} could take this image; set target.source to one of: {}",
            app.name,
            listed(candidates(app).iter().filter(|c| indexes.contains(&c.index)))
        ),
    )
}

/// The sources that `target.source` allows. A name wins over an index written as a string.
fn narrow<'a, 'r>(
    all: &'a [SourceInfo<'a>],
    wanted: Option<&'r SourceRef>,
) -> Result<Vec<&'a SourceInfo<'a>>, &'r SourceRef> {
    let Some(wanted) = wanted else { return Ok(all.iter().collect()) };
    let mut found: Vec<&SourceInfo> =
        all.iter().filter(|c| matches!(wanted, SourceRef::Name(name) if name == c.name)).collect();
    if found.is_empty() {
        found.extend(all.iter().find(|c| c.index.to_string() == wanted.to_string()));
    }
    if found.is_empty() { Err(wanted) } else { Ok(found) }
}

fn none_fits(app: &Application, sources: &[&SourceInfo], wanted: SourceType) -> Finding {
    let name = &app.name;
    let has = |source_type: Option<SourceType>| sources.iter().any(|c| c.source_type == source_type);
    let remedy = match app.comparison_error() {
        Some(error) if has(None) => return cannot_compare(app, error),
        None if has(None) => {
            return Finding::new(
                Reason::ApplicationNotObserved,
                format!(
                    "Argo CD has not reported the source type of Application {name} yet; refresh the Application"
                ),
            );
        }
        _ if has(Some(SourceType::Helm)) => {
            "set target.helm to the keys that the chart reads, such as {tag: image.tag}; landfall never guesses them"
        }
        _ if has(Some(SourceType::Plugin)) => "set target.plugin to the variables that the plugin reads",
        _ if has(Some(SourceType::Kustomize)) => "use target.kustomize, or no target",
        _ if has(Some(SourceType::Directory)) => {
            "a plain directory has no image setting; set writeBack to {method: Git, git: {target: Manifest}}, or \
             add a kustomization.yaml to it"
        }
        _ => "a source that only has ref renders nothing; name the one that uses it in target.source",
    };
    let sources = listed(sources.iter().copied());
    Finding::new(
        Reason::TargetUnknown,
        format!(
            "the image has no {wanted:?} source to go to in Application {name}, only {sources}: {remedy}"
        ),
    )
}

/// Such as `0 (api, Helm), 1 (Ref)`.
fn listed<'a>(sources: impl IntoIterator<Item = &'a SourceInfo<'a>>) -> String {
    let describe = |source: &SourceInfo| {
        let kind = source.source_type.map_or("unknown type".into(), |kind| format!("{kind:?}"));
        match source.name {
            "" => format!("{} ({kind})", source.index),
            name => format!("{} ({name}, {kind})", source.index),
        }
    };
    sources.into_iter().map(describe).collect::<Vec<_>>().join(", ")
}
