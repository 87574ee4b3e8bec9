//! The writes that a policy would make for given versions, as far as they can be told with no plan.

use super::locate::{self, discovery::as_last_planned};
use super::proof::{RenderInput, TrialWrite};
use super::render_queries;
use crate::api::{Finding, ImageUpdatePolicy, Reason};
use crate::argocd::ownership::Writable;
use crate::argocd::recipe::RenderSpec;
use crate::image::Version;

/// What to render, and the writes. `version_of` gives an alias's version, or `None` to leave it as it is.
pub fn writes<'v>(
    policy: &ImageUpdatePolicy,
    writable: Writable<'_>,
    argocd_namespace: &str,
    version_of: impl Fn(&str) -> Option<&'v Version>,
) -> Result<(RenderInput, Vec<TrialWrite>), Finding> {
    let (policy, app) = (&*as_last_planned(policy), writable.application());
    let mut spec = RenderSpec::of(app, argocd_namespace);
    let mut writes = Vec::new();
    for (image, resolved) in
        policy.spec.images.iter().zip(locate::resolve(argocd_namespace, policy, writable))
    {
        let Some(version) = version_of(&image.alias) else { continue };
        let (mut slot, location) = resolved?;
        let mut file = None;
        // A child's manifest becomes its spec, so that write is rendered as a patch is.
        let git = policy.git_write_back().filter(|git| !locate::reads_through_parent(image, git));
        if let Some((git, location)) = git.zip(location) {
            let source = location.source.ok_or_else(|| {
                let why = format!("{} is no source of Application {}", location.url, app.name);
                Finding::new(Reason::RenderFailed, why)
            })?;
            spec = git.branch.iter().fold(spec, |spec, branch| spec.on_branch(source, branch));
            (file, slot.is_anchored) = (Some((location.target, source)), true);
        }
        slot.check_fit(version)?;
        writes.push(TrialWrite {
            slot,
            version: version.clone(),
            digest: None,
            group: None,
            file,
            is_strict: false,
        });
    }
    Ok((render_queries::input(policy, app, spec), writes))
}
