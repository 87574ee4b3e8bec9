//! What a command's argument names: a policy, or a set with its policies.

use anyhow::Context;
use kube::ResourceExt;
use kube::api::{ApiResource, ListParams};

use super::cluster::{Cluster, Missing, cause, read_policy};
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet};
use crate::controller::to_json;
use crate::sets::SET_LABEL;

pub enum Subject {
    Policy(Box<ImageUpdatePolicy>),
    Set(Box<ImageUpdatePolicySet>),
}

impl Subject {
    /// A plain name is a policy's if there is one. `iups/NAME` is always a set's, and `iup/NAME` a policy's.
    pub async fn find(cluster: &Cluster, given: &str) -> anyhow::Result<Self> {
        let sets = &ApiResource::erase::<ImageUpdatePolicySet>(&());
        let set = match given.split_once('/') {
            Some(("iups" | "set", name)) => cluster.existing(sets, name).await?,
            Some(("iup" | "policy", name)) => return Ok(Self::Policy(cluster.policy(name).await?.into())),
            _ => match cluster.policy(given).await {
                Ok(policy) => return Ok(Self::Policy(policy.into())),
                Err(error) if error.is::<Missing>() => {
                    cluster.get(sets, given).await.ok().flatten().ok_or(error)?
                }
                Err(error) => return Err(error),
            },
        };
        Ok(Self::Set(read_set(set)?.into()))
    }
}

pub fn read_set(set: serde_json::Value) -> anyhow::Result<ImageUpdatePolicySet> {
    serde_json::from_value(set).context("cannot read the set; is the operator newer than this command?")
}

/// The label selector of a set's policies.
pub fn members_selector(set: &ImageUpdatePolicySet) -> String {
    format!("{SET_LABEL}={}", set.name_any())
}

pub async fn members(
    cluster: &Cluster,
    set: &ImageUpdatePolicySet,
) -> anyhow::Result<Vec<ImageUpdatePolicy>> {
    let api = cluster.api(&ApiResource::erase::<ImageUpdatePolicy>(&()));
    let listed = api.list(&ListParams::default().labels(&members_selector(set))).await;
    let listed = listed.map_err(cause).context("cannot list the set's policies")?;
    listed
        .into_iter()
        .map(|policy| (policy.name_any(), to_json(policy)))
        .map(|(name, it)| read_policy(&it, &name))
        .collect()
}
