//! The images that `init` proposes a policy for: each with a selection, or with why it is left out.

use std::collections::HashSet;

use super::registry::{self, Listing};
use super::selection::{self, Selection};
use crate::api::{ChartSpec, ChartTarget, ImageSpec, Strategy, unique_name};
use crate::argocd::Application;
use crate::argocd::recipe::{Origin, Tool};
use crate::image::{Reference, Repository, Tag};
use crate::plan::proof::QueriedImage;
use crate::registry::Registries;
use crate::render::RenderSession;

#[derive(Clone)]
pub struct DraftImage {
    pub spec: ImageSpec,
    pub found: FoundImage,
    /// Which tags its selection takes, in words.
    pub takes: String,
    /// Why the policy leaves it out, if it does.
    pub obstacle: Option<String>,
}

pub struct DraftChart {
    pub spec: ChartSpec,
    /// Such as `4.2.1 of chart ingress-nginx`.
    pub now: String,
    /// Why the policy leaves it out, if it does.
    pub obstacle: Option<String>,
    pub source: usize,
    pub chart: ChartTarget,
}

#[derive(Clone)]
pub struct FoundImage {
    pub reference: Reference,
    /// Such as `Deployment api`.
    pub object: String,
    /// `None` if only a Pod shows it.
    pub source: Option<(usize, Tool)>,
}

/// All images of the Application, and why each source that could not be rendered has failed.
pub async fn find_images(
    session: &mut RenderSession<'_>,
    app: &Application,
) -> (Vec<FoundImage>, Vec<String>) {
    let mut found = Vec::new();
    let mut errors = Vec::new();
    for index in session.spec().rendered() {
        match session.baseline(&[index]).await {
            Ok(render) => {
                let source = render.recipes.first().map(|(_, recipe)| (index, recipe.tool));
                let fields = render.manifests.image_uses.iter().filter(|image_use| image_use.is_field);
                found.extend(fields.filter_map(|image_use| {
                    Some(FoundImage {
                        reference: image_use.reference.clone()?,
                        object: image_use.object.clone(),
                        source,
                    })
                }));
            }
            Err(error) => errors.push(error.to_string()),
        }
    }
    let rendered: Vec<Reference> = found.iter().map(|image| image.reference.clone()).collect();
    let in_pods = app.pod_images.iter().filter(|pod| !errors.is_empty() && !rendered.contains(pod));
    found.extend(in_pods.map(|pod| FoundImage {
        reference: pod.clone(),
        object: "a Pod".into(),
        source: None,
    }));
    (found, errors)
}

/// One entry for the images that one selection would cover in one source. They have no alias and no target yet.
pub async fn select(
    session: &RenderSession<'_>,
    registries: &Registries,
    found: &[FoundImage],
) -> Vec<DraftImage> {
    let repositories: HashSet<&Repository> = found.iter().map(|image| &image.reference.repository).collect();
    let listings = registry::list(registries, repositories.into_iter()).await;
    let spec = session.spec();
    let git_urls = spec.rendered().filter_map(|index| match spec.origin(index) {
        Origin::Git { url, .. } => Some(url),
        _ => None,
    });
    let git_urls: Vec<String> = git_urls.collect();

    let mut entries: Vec<DraftImage> = Vec::new();
    for image in found {
        let Some(listing) = listings.get(&image.reference.repository) else { continue };
        let kin = found.iter().filter(|other| other.reference.repository == image.reference.repository);
        let entry =
            DraftImage::new(image, listing, kin.filter_map(|it| it.reference.version.tag()), &git_urls);
        let is_same = |other: &DraftImage| {
            other.found.reference.repository == image.reference.repository
                && (&other.spec.select, other.found.source) == (&entry.spec.select, image.source)
        };
        if !entries.iter().any(is_same) {
            entries.push(entry);
        }
    }
    entries
}

/// Names each entry after its repository and, where several share that, after what tells its target from theirs.
pub fn give_aliases(entries: &mut [DraftImage]) {
    let names: Vec<String> = entries.iter().map(|entry| entry.repository().last_segment().into()).collect();
    let mut taken = HashSet::new();
    for (entry, name) in entries.iter_mut().zip(&names) {
        let helm = entry.spec.target.as_ref().and_then(|target| target.helm.as_ref());
        let component =
            helm.filter(|_| names.iter().filter(|other| *other == name).count() > 1).and_then(|helm| {
                let words = helm.suffix.as_deref().or(helm.version_key())?.split(['.', '[']);
                words
                    .map(|word| word.trim_start_matches(['-', '_']))
                    .find(|word| !word.to_lowercase().contains("image"))
            });
        let is_plain = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let component = component.filter(|word| is_plain(word) && !["", "tag", name].contains(word));
        let wanted =
            component.map_or(name.clone(), |component| format!("{name}-{}", component.to_lowercase()));
        entry.spec.alias = unique_name(&wanted, |alias| taken.insert(alias.to_owned()));
    }
}

impl DraftImage {
    /// `kin` are the tags that the Application has of this repository.
    fn new<'a>(
        image: &FoundImage,
        listing: &Listing,
        kin: impl Iterator<Item = &'a Tag>,
        git_urls: &[String],
    ) -> Self {
        let Reference { repository, version } = &image.reference;
        let Selection { mut select, takes } =
            version.tag().map(|tag| selection::propose(tag, &listing.tags)).unwrap_or_default();
        if let Some(tag) = version.tag() {
            selection::set_apart(&mut select, tag, kin);
        }
        let is_moving = select.strategy == Strategy::Digest;
        let obstacle = match version.tag() {
            None => Some("it has only a digest, so no tag tells what to follow; set select".into()),
            Some(tag) if is_moving && listing.is_third_partys(repository, git_urls) => Some(format!(
                "a third party moves the tag {tag}, so following it would roll out whatever they push; give the source an exact version, or take this in if you mean that"
            )),
            Some(_) if image.source.is_none() => {
                Some("no render shows where its version is set; set target".into())
            }
            Some(_) => None,
        };
        let pin_digest = version.digest().is_some() && !is_moving;
        let spec =
            ImageSpec { repository: repository.to_string(), select, pin_digest, ..ImageSpec::default() };
        let takes =
            if listing.needs_login { format!("{takes}. Its registry asks for a login") } else { takes };
        Self { spec, found: image.clone(), takes, obstacle }
    }

    pub fn repository(&self) -> &Repository {
        &self.found.reference.repository
    }

    pub fn writes_digest(&self) -> bool {
        self.spec.pin_digest || self.spec.select.tag.is_some()
    }

    /// `all` may have this entry too.
    pub fn queried(&self, all: &[DraftImage]) -> QueriedImage {
        let others =
            all.iter().filter(|other| other.repository() == self.repository() && other.spec != self.spec);
        let selections = [self].into_iter().chain(others).map(|entry| entry.spec.selection()).collect();
        QueriedImage { repository: self.repository().clone(), selections, is_in_pods: false }
    }
}
