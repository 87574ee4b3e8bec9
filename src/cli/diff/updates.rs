//! Which versions `landfall diff` tries.

use anyhow::{anyhow, ensure};
use serde::Serialize;

use crate::api::{ImageStatus, ImageUpdatePolicy, State};
use crate::cli::named_version::{NamedVersion, image_of};

#[derive(Serialize)]
pub struct Update {
    pub alias: String,
    pub from: Option<String>,
    pub to: String,
}

/// The versions that the policy has found, and has not written to what Argo CD reads.
pub fn waiting(policy: &ImageUpdatePolicy) -> Vec<NamedVersion> {
    let waiting = |image: &ImageStatus| {
        let held = image.awaiting_approval.as_ref().filter(|_| policy.is_chart(&image.alias));
        let held = held.and_then(|exact| Some(exact.split_once('@')?.0.to_owned()));
        let proposed = held.as_ref().or(image.proposed_write.as_ref().map(|write| &write.to));
        let found = image.latest.as_ref().filter(|_| image.state != State::Applied);
        let version = proposed.or(found).filter(|version| Some(*version) != image.desired.as_ref())?;
        Some(NamedVersion { alias: image.alias.clone(), version: version.parse().ok()? })
    };
    policy.current_status().into_iter().flat_map(|status| &status.images).filter_map(waiting).collect()
}

pub fn of_images(policy: &ImageUpdatePolicy, images: &[NamedVersion]) -> anyhow::Result<Vec<Update>> {
    let mut updates: Vec<Update> = Vec::new();
    for NamedVersion { alias, version } in images {
        image_of(policy, alias).map_err(|why| anyhow!(why))?;
        ensure!(updates.iter().all(|update| update.alias != *alias), "--image names {alias} twice");
        let from = policy.status.as_ref().and_then(|status| status.image(alias)?.desired.clone());
        updates.push(Update { alias: alias.clone(), from, to: version.to_string() });
    }
    Ok(updates)
}
