//! What is known of one repository, and the choice of a version from it.
//!
//! A round is one scan of the repository. Within it, the tag list and each tag's digest are read at most
//! once, however many policies select from them. Build times, platforms and the chosen tags' digests are kept
//! from round to round, so that a scan which finds nothing new costs only the tag list.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::manifest::BuildInfo;
use super::{Client, RegistryError, VersionSource};
use crate::api::WarningReason;
use crate::image::{Digest, Rejection, Rejections, Selector, Tag, Version};
use crate::plan::scan::{ScanResult, TagDetail};

const PARALLEL_READS: usize = 8;
/// A tag that lacks a platform may be pushed again with it. This many of the best tags are checked for that
/// in each round.
pub(super) const RECHECKED: usize = 5;
/// How many candidates a result lists, from the best down. A guard that holds back the best can only fall
/// back on these.
const MAX_RANKING: usize = 1000;

pub struct Catalog {
    pub(super) source: VersionSource,
    builds: HashMap<Tag, (Digest, BuildInfo)>,
    /// The tags that were chosen in the last round, with their digests.
    last_winners: HashMap<Tag, Digest>,
    round: RoundCache,
}

/// What to do when the best tag is one that was chosen in the last round too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviousWinner {
    /// Assume that its digest is unchanged, which saves a request.
    Trust,
    /// Ask whether it has been pushed again.
    Recheck,
}

/// One tag, and why a selection passes over it, if it does.
#[derive(Clone, Debug, PartialEq)]
pub struct TagStatus {
    pub tag: Tag,
    pub created: Option<Timestamp>,
    /// `None` for a candidate.
    pub rejection: Option<Rejection>,
}

/// What has been read in the current round.
#[derive(Default)]
struct RoundCache {
    listing: Option<Result<Arc<[Tag]>, RegistryError>>,
    /// `None` for a tag without a manifest.
    digests: HashMap<Tag, Option<Digest>>,
    /// Set once the registry is found to be down, so that the other selections fail at once.
    outage: Option<RegistryError>,
    /// Tags that were asked for by name, such as the one that runs. Their builds are kept even if the tag
    /// list lacks them.
    dated: HashSet<Tag>,
    /// For digests that were asked for directly: whether the registry has the manifest.
    present: HashMap<Digest, bool>,
    winners: HashMap<Tag, Digest>,
}

impl Catalog {
    pub fn new(client: Client) -> Self {
        Self::of(VersionSource::Registry(client.into()))
    }

    pub(super) fn of(source: VersionSource) -> Self {
        Self { source, builds: HashMap::new(), last_winners: HashMap::new(), round: RoundCache::default() }
    }

    /// Whether this round's tag list lacks a tag. Case is ignored, because some webhooks send tags in lower
    /// case.
    pub(super) fn lacks(&self, name: &str) -> bool {
        let listed = self.round.listing.as_ref().and_then(|listing| listing.as_ref().ok());
        listed.is_some_and(|listed| !listed.iter().any(|tag| tag.as_str().eq_ignore_ascii_case(name)))
    }

    /// Starts a round: forgets all that may have changed, and the builds of tags that are gone.
    pub fn next_round(&mut self) {
        let ended = std::mem::take(&mut self.round);
        if let Some(Ok(listed)) = &ended.listing {
            self.builds.retain(|tag, _| listed.binary_search(tag).is_ok() || ended.dated.contains(tag));
        }
        self.last_winners = ended.winners;
        if let VersionSource::Registry(client) = &mut self.source {
            client.next_round();
        }
    }

    /// The best candidate whose manifest exists.
    pub async fn choose(
        &mut self,
        selector: &Arc<Selector>,
        winner: PreviousWinner,
    ) -> Result<ScanResult, RegistryError> {
        if let Some(outage) = &self.round.outage {
            return Err(outage.clone());
        }
        // A followed tag is not listed, so its digest is all there is to learn.
        let winner = if selector.followed_tag().is_some() { PreviousWinner::Recheck } else { winner };
        let found = self.search(selector, winner).await;
        self.round.winners.extend(found.iter().map(|found| (found.tag.clone(), found.digest.clone())));
        self.round.outage = found.as_ref().err().filter(|error| error.is_outage()).cloned();
        found
    }

    /// The build time of a tag, listed or not.
    pub async fn date(&mut self, tag: &Tag) -> Result<Option<Timestamp>, RegistryError> {
        self.round.dated.insert(tag.clone());
        self.read_builds(std::slice::from_ref(tag)).await?;
        Ok(self.created(tag))
    }

    /// The digest and build time of a version, whether it is in the tag list or not. `None` if it is missing
    /// or lacks a platform. Unless `recheck`, what is known of a tag is assumed to be still true.
    pub(super) async fn detail(
        &mut self,
        selector: &Selector,
        version: &Version,
        recheck: bool,
    ) -> Result<Option<TagDetail>, RegistryError> {
        if let Some(digest) = version.digest() {
            if !self.round.present.contains_key(digest) {
                let is_present = self.source.has(digest).await?;
                self.round.present.insert(digest.clone(), is_present);
            }
            let detail = TagDetail { digest: digest.clone(), created: None };
            return Ok((self.round.present.get(digest) == Some(&true)).then_some(detail));
        }
        let Some(tag) = version.tag() else { return Ok(None) };
        self.round.dated.insert(tag.clone());
        if recheck || !self.builds.contains_key(tag) {
            let Ok(digest) = self.resolve(selector, tag, recheck).await? else { return Ok(None) };
            if selector.spec().min_age.is_none() && !self.builds.contains_key(tag) {
                return Ok(Some(TagDetail { digest, created: None }));
            }
            self.read_builds(std::slice::from_ref(tag)).await?;
        }
        let known = self.builds.get(tag).filter(|_| !self.lacks_platform(selector, tag));
        Ok(known.map(|(digest, build)| TagDetail { digest: digest.clone(), created: build.created }))
    }

    /// Every tag with the reason why it was passed over, as far as this round's `choose` has found one. The
    /// candidates come first, from the best down.
    pub(crate) async fn tag_statuses(
        &mut self,
        selector: &Arc<Selector>,
    ) -> Result<Vec<TagStatus>, RegistryError> {
        let (ranked, _) = self.rank(selector).await?;
        let listed = if selector.followed_tag().is_some() { Arc::default() } else { self.listing().await? };
        let is_ranked: HashSet<&Tag> = ranked.iter().collect();
        let status = |tag: &Tag| {
            let rejection = match selector.screen(tag) {
                Err(rejection) => Some(rejection),
                Ok(()) if self.round.digests.get(tag) == Some(&None) => Some(Rejection::NoManifest),
                Ok(()) if self.lacks_platform(selector, tag) => Some(Rejection::MissingPlatform),
                Ok(()) => (!is_ranked.contains(tag)).then_some(Rejection::NoBuildTime),
            };
            TagStatus { tag: tag.clone(), created: self.created(tag), rejection }
        };
        let mut others: Vec<TagStatus> =
            listed.iter().rev().filter(|tag| !is_ranked.contains(tag)).map(status).collect();
        others.sort_by_key(|status| status.rejection);
        Ok(ranked.iter().map(status).chain(others).collect())
    }

    async fn search(
        &mut self,
        selector: &Arc<Selector>,
        winner: PreviousWinner,
    ) -> Result<ScanResult, RegistryError> {
        let repository = self.source.name();
        let (mut ranked, mut rejections) = self.rank(selector).await?;
        let mut passed = 0;
        while let Some(tag) = ranked.get(passed).cloned() {
            let created = self.created(&tag);
            let resolved = match self.last_winners.get(&tag) {
                Some(digest) if winner == PreviousWinner::Trust && self.is_settled(selector, &tag) => {
                    Ok(digest.clone())
                }
                _ => self.resolve(selector, &tag, passed < RECHECKED).await?,
            };
            if selector.ranks_by_build_time() && resolved.is_ok() && created != self.created(&tag) {
                // The tag was pushed again and has a new build time, so rank again. That happens at most once
                // for each tag in a round.
                (ranked, rejections) = self.rank(selector).await?;
                passed = 0;
                continue;
            }
            match resolved {
                Ok(digest) => {
                    let created = self.created(&tag);
                    let rest = ranked.iter().skip(passed + 1);
                    let warnings = self.warnings(selector, &tag, rest, &rejections);
                    let created = created.filter(|_| selector.ranks_by_build_time());
                    let ranking = ranked.into_iter().skip(passed).take(MAX_RANKING).collect();
                    return Ok(ScanResult {
                        created,
                        warnings,
                        ranking,
                        ..ScanResult::new(tag, digest, Timestamp::now())
                    });
                }
                Err(Rejection::NoManifest) if selector.followed_tag().is_some() => {
                    // Only a listing tells a mistyped repository from a mistyped tag.
                    return Err(match self.listing().await {
                        Err(missing @ RegistryError::NotFound(_)) => missing,
                        _ => RegistryError::NoSuchTag { repository, tag: tag.to_string() },
                    });
                }
                Err(rejection) => rejections.add(rejection, &tag),
            }
            passed += 1;
        }
        Err(RegistryError::NoCandidate { repository, rejections })
    }

    async fn rank(&mut self, selector: &Arc<Selector>) -> Result<(Vec<Tag>, Rejections), RegistryError> {
        if let Some(tag) = selector.followed_tag() {
            return Ok((vec![tag.clone()], Rejections::default()));
        }
        let tags = self.listing().await?;
        let mut dates = HashMap::new();
        if selector.ranks_by_build_time() {
            let candidates: Vec<Tag> =
                tags.iter().filter(|tag| selector.screen(tag).is_ok()).cloned().collect();
            self.read_builds(&candidates).await?;
            dates.extend(
                candidates.into_iter().filter_map(|tag| self.created(&tag).map(|created| (tag, created))),
            );
        }
        // Ranking half a million tags takes long enough to hold up other tasks.
        let selector = selector.clone();
        tokio::task::spawn_blocking(move || selector.rank(tags.iter(), |tag| dates.get(tag).copied()))
            .await
            .map_err(|error| RegistryError::Unavailable {
                host: self.source.name(),
                cause: error.to_string(),
            })
    }

    /// The tag's digest, or why it cannot be used. A tag that is known to lack a platform is read again only
    /// with `recheck`.
    async fn resolve(
        &mut self,
        selector: &Selector,
        tag: &Tag,
        recheck: bool,
    ) -> Result<Result<Digest, Rejection>, RegistryError> {
        if !recheck && self.lacks_platform(selector, tag) {
            return Ok(Err(Rejection::MissingPlatform));
        }
        if !self.round.digests.contains_key(tag) {
            let digest = self.source.digest(tag).await?;
            if self.builds.get(tag).is_some_and(|(known, _)| Some(known) != digest.as_ref()) {
                self.builds.remove(tag);
            }
            self.round.digests.insert(tag.clone(), digest);
        }
        if selector.wants_platforms() || selector.ranks_by_build_time() {
            self.read_builds(std::slice::from_ref(tag)).await?;
        }
        Ok(match self.round.digests.get(tag).cloned().flatten() {
            None => Err(Rejection::NoManifest),
            Some(_) if self.lacks_platform(selector, tag) => Err(Rejection::MissingPlatform),
            Some(digest) => Ok(digest),
        })
    }

    fn lacks_platform(&self, selector: &Selector, tag: &Tag) -> bool {
        self.builds.get(tag).is_some_and(|(_, build)| !selector.is_served_by(&build.platforms))
    }

    /// Whether the tag has not been read in this round, and what is known from earlier rounds is enough for
    /// `selector`.
    fn is_settled(&self, selector: &Selector, tag: &Tag) -> bool {
        let platforms = self.builds.get(tag).map_or(&[][..], |(_, build)| &build.platforms);
        !self.round.digests.contains_key(tag) && selector.is_served_by(platforms)
    }

    async fn listing(&mut self) -> Result<Arc<[Tag]>, RegistryError> {
        let listing = match self.round.listing.take() {
            Some(listing) => listing,
            None => self.source.tags().await.map(Into::into),
        };
        self.round.listing.insert(listing).clone()
    }

    /// Reads the builds of those tags that are not known yet. What was read before a failure is kept for the
    /// next round.
    pub(super) async fn read_builds(&mut self, tags: &[Tag]) -> Result<(), RegistryError> {
        let unknown: Vec<Tag> = tags.iter().filter(|tag| self.is_unread(tag)).cloned().collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let client = match &self.source {
            VersionSource::Registry(client) => client,
            VersionSource::Index(_, versions) => {
                for (tag, detail) in unknown.iter().filter_map(|tag| versions.get_key_value(tag)) {
                    let build = BuildInfo { platforms: Vec::new(), created: detail.created };
                    self.builds.insert(tag.clone(), (detail.digest.clone(), build));
                }
                return Ok(());
            }
        };
        client.progress.builds_to_read.fetch_add(unknown.len(), Ordering::Relaxed);
        // Several tags may point to one image. Its config is then read only once.
        let known = |(digest, build): &(Digest, BuildInfo)| {
            (digest.clone(), Arc::new(OnceCell::from(Some(build.clone()))))
        };
        let by_digest: Mutex<HashMap<_, _>> = Mutex::new(self.builds.values().map(known).collect());
        let by_digest = &by_digest;
        let read = |tag: Tag| async move {
            let Some((digest, manifest)) = client.manifest(&tag).await? else { return Ok((tag, None)) };
            let shared = by_digest.lock().entry(digest.clone()).or_default().clone();
            let build = shared.get_or_try_init(|| client.build(&manifest)).await?.clone();
            Ok((tag, build.map(|build| (digest, build))))
        };
        let mut reads = stream::iter(unknown).map(read).buffer_unordered(PARALLEL_READS);
        while let Some((tag, read)) = reads.next().await.transpose()? {
            client.progress.builds_read.fetch_add(1, Ordering::Relaxed);
            self.round.digests.insert(tag.clone(), read.as_ref().map(|(digest, _)| digest.clone()));
            self.builds.extend(read.map(|read| (tag, read)));
        }
        Ok(())
    }

    fn is_unread(&self, tag: &Tag) -> bool {
        !self.builds.contains_key(tag) && self.round.digests.get(tag) != Some(&None)
    }

    /// The tags whose builds must be read before the selector can rank. None if the listing has failed.
    pub(super) async fn undated(&mut self, selector: &Selector) -> Vec<Tag> {
        if !selector.ranks_by_build_time() || self.round.outage.is_some() {
            return Vec::new();
        }
        let tags = self.listing().await.unwrap_or_default();
        tags.iter().filter(|tag| self.is_unread(tag) && selector.screen(tag).is_ok()).cloned().collect()
    }

    /// Another catalog of the same repository, which knows the same builds.
    pub(super) fn beside(&self, client: Client) -> Self {
        Self { builds: self.builds.clone(), ..Self::new(client) }
    }

    /// Takes over what such a catalog has read.
    pub(super) fn adopt(&mut self, other: Self) {
        let missing = other.round.digests.into_iter().filter(|(_, digest)| digest.is_none());
        self.round.digests.extend(missing);
        for (tag, build) in other.builds {
            self.builds.entry(tag).or_insert(build);
        }
    }

    fn created(&self, tag: &Tag) -> Option<Timestamp> {
        self.builds.get(tag)?.1.created
    }

    fn warnings<'a>(
        &self,
        selector: &Selector,
        winner: &Tag,
        runners_up: impl Iterator<Item = &'a Tag>,
        rejections: &Rejections,
    ) -> Vec<(WarningReason, String)> {
        let Some((digest, build)) = self.builds.get(winner).filter(|_| selector.ranks_by_build_time()) else {
            return Vec::new();
        };
        // Several tags of one image are no tie.
        let tied = runners_up
            .take_while(|tag| self.created(tag) == build.created)
            .find(|tag| self.builds.get(*tag).is_some_and(|(other, _)| other != digest));
        let tie = tied.map(|other| {
            let message = format!(
                "{winner} and {other} are different images tied at one build time; use Natural or Semver"
            );
            (WarningReason::TiedBuildTime, message)
        });
        let undated = rejections.describe(Rejection::NoBuildTime);
        tie.into_iter()
            .chain(undated.map(|tags| (WarningReason::NoBuildTime, format!("passed over {tags}"))))
            .collect()
    }
}
