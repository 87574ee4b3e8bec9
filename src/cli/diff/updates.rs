//! Which versions `landfall diff` tries.

use std::str::FromStr;

use anyhow::{anyhow, bail, ensure};
use serde::Serialize;

use crate::api::{ImageStatus, ImageUpdatePolicy, State};
use crate::argocd::recipe::{Origin, RenderSpec};
use crate::cli::named_version::{NamedVersion, image_of};

#[derive(Serialize)]
pub struct Update {
    /// An image's alias, or a chart's name.
    pub name: String,
    pub from: Option<String>,
    pub to: String,
}

#[derive(Clone)]
pub struct NamedChart {
    name: String,
    version: String,
}

impl FromStr for NamedChart {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(_, version)| !version.is_empty());
        let (name, version) = parts.ok_or("write a chart's name and a version, such as redis=21.2.0")?;
        Ok(Self { name: name.into(), version: version.into() })
    }
}

impl NamedChart {
    /// The index of the one source that has the chart.
    pub fn find_in(&self, spec: &RenderSpec) -> anyhow::Result<(usize, Update)> {
        let revision = |index: usize| match spec.origin(index) {
            Origin::Chart { name, revision, .. } if name == self.name => Some((index, revision)),
            Origin::Artifact { url, revision } if url.rsplit('/').next() == Some(&self.name) => {
                Some((index, revision))
            }
            _ => None,
        };
        let (application, name) = (&spec.name, &self.name);
        match &spec.rendered().filter_map(revision).collect::<Vec<_>>()[..] {
            [(index, from)] => Ok((
                *index,
                Update { name: name.clone(), from: Some(from.clone()), to: self.version.clone() },
            )),
            [] => {
                bail!("Application {application} takes no chart {name} from a Helm repository or a registry")
            }
            _ => bail!("several sources of Application {application} have the chart {name}"),
        }
    }
}

/// The versions that the policy has found, and has not written to what Argo CD reads.
pub fn waiting(policy: &ImageUpdatePolicy) -> Vec<NamedVersion> {
    let waiting = |image: &ImageStatus| {
        let proposed = image.proposed_write.as_ref().map(|write| &write.to);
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
        ensure!(updates.iter().all(|update| update.name != *alias), "--image names {alias} twice");
        let from = policy.status.as_ref().and_then(|status| status.image(alias)?.desired.clone());
        updates.push(Update { name: alias.clone(), from, to: version.to_string() });
    }
    Ok(updates)
}
