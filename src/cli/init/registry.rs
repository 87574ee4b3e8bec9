//! What the registries say about an Application's images, and whose those images are.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use crate::api::Reason;
use crate::image::{Repository, Tag};
use crate::plan::scan::ScanOrigin;
use crate::registry::Registries;

/// For all listings together. A policy can be proposed without them.
const PATIENCE: Duration = Duration::from_secs(20);
const PARALLEL_LISTINGS: usize = 8;
/// The hosts on which projects publish images for everyone.
const PUBLIC_HOSTS: [&str; 10] = [
    "docker.io",
    "ghcr.io",
    "quay.io",
    "gcr.io",
    "cgr.dev",
    "lscr.io",
    "registry.k8s.io",
    "public.ecr.aws",
    "mcr.microsoft.com",
    "docker.elastic.co",
];

#[derive(Default)]
pub struct Listing {
    /// Empty if they could not be listed.
    pub tags: Vec<Tag>,
    pub needs_login: bool,
}

pub async fn list<'a>(
    registries: &Registries,
    repositories: impl Iterator<Item = &'a Repository>,
) -> HashMap<Repository, Listing> {
    let deadline = Instant::now() + PATIENCE;
    let one = async |repository: &Repository| {
        let origin = ScanOrigin { repository: repository.clone(), secret: None };
        let listing = match timeout_at(deadline, async { registries.client(&origin)?.tags().await }).await {
            Ok(Ok(tags)) => Listing { tags, needs_login: false },
            Ok(Err(error)) => {
                Listing { tags: Vec::new(), needs_login: error.reason() == Reason::CredentialsInvalid }
            }
            Err(_) => Listing::default(),
        };
        (origin.repository, listing)
    };
    stream::iter(repositories).map(one).buffer_unordered(PARALLEL_LISTINGS).collect().await
}

impl Listing {
    /// Whether it is a public image, of an owner who has none of the Application's git repositories.
    pub fn is_third_partys(&self, repository: &Repository, git_urls: &[String]) -> bool {
        let owner = repository.path().split('/').next().unwrap_or_default();
        let is_owners =
            |url: &String| url.split(['/', ':']).any(|segment| segment.eq_ignore_ascii_case(owner));
        let is_public = PUBLIC_HOSTS.contains(&repository.host()) && !self.needs_login;
        let is_official = repository.canonical().starts_with("docker.io/library/");
        is_official || (is_public && !git_urls.iter().any(is_owners))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_89_a_public_image_of_another_owner_is_a_third_partys() {
        for (repository, needs_login, expected) in [
            ("mongo", false, true),
            ("quay.io/prometheus/busybox", false, true),
            ("ghcr.io/shop/api", false, false),
            ("ghcr.io/builds/api", true, false),
            ("registry.example.com/builds/api", false, false),
        ] {
            let listing = Listing { tags: Vec::new(), needs_login };
            let urls = ["git@git.example.com:Shop/deploy.git".to_owned()];
            assert_eq!(
                listing.is_third_partys(&repository.parse().unwrap(), &urls),
                expected,
                "{repository}"
            );
        }
    }
}
