//! Waits for the versions of one policy.

use futures::TryStreamExt;
use kube::ResourceExt;
use kube::api::ApiResource;

use super::verdict::{Awaited, VersionReport, WaitOutcome};
use crate::api::ImageUpdatePolicy;
use crate::cli::changes::{Seen, changes, named};
use crate::cli::cluster::{Cluster, read_policy};
use crate::cli::output::{FAINT, styled};

pub struct Waiter {
    awaited: Vec<Awaited>,
    /// Whether each report names its policy.
    is_of_set: bool,
    pub images: Vec<VersionReport>,
}

/// The worst of them.
pub fn outcome<'a>(images: impl IntoIterator<Item = &'a VersionReport>) -> WaitOutcome {
    images.into_iter().map(|verdict| verdict.outcome).max().unwrap_or(WaitOutcome::Landed)
}

impl Waiter {
    pub fn new(policy: &ImageUpdatePolicy, awaited: Vec<Awaited>, is_of_set: bool) -> Self {
        let mut waiter = Self { awaited, is_of_set, images: Vec::new() };
        waiter.see(policy);
        waiter
    }

    pub async fn follow(&mut self, cluster: &Cluster, name: &str) -> anyhow::Result<()> {
        let mut changes = changes(cluster.api(&ApiResource::erase::<ImageUpdatePolicy>(&())), named(name));
        while outcome(&self.images) == WaitOutcome::Waiting {
            let Some(policy) = changes.try_next().await?.and_then(Seen::only) else {
                anyhow::bail!("the policy {name} has been deleted")
            };
            self.see(&read_policy(&policy, name)?);
        }
        Ok(())
    }

    /// Progress goes to standard error, so that the output is the outcome alone.
    pub fn see(&mut self, policy: &ImageUpdatePolicy) {
        let name = self.is_of_set.then(|| policy.name_any());
        let judge = |awaited: &mut Awaited| VersionReport { policy: name.clone(), ..awaited.judge(policy) };
        let images: Vec<VersionReport> = self.awaited.iter_mut().map(judge).collect();
        for verdict in
            images.iter().filter(|it| it.outcome == WaitOutcome::Waiting && !self.images.contains(it))
        {
            anstream::eprintln!("{}", styled(FAINT, format!("{}: {}", verdict.title(), verdict.message)));
        }
        self.images = images;
    }
}
