//! Chooses the newest release that has passed all upstream policies, and says what a newer one waits for.

use jiff::SignedDuration;

use super::chosen::{ChoiceOutcome, Chosen};
use super::group::GroupMember;
use super::offer::{self, Offer};
use super::walk::{Retry, Walk};
use crate::api::{Reason, Release};
use crate::image::Version;
use crate::plan::cause::Cause;
use crate::plan::clock::earliest;
use crate::plan::exact::ExactVersion;
use crate::plan::observe::Observed;
use crate::plan::upstream::{Followed, SoakProgress};

/// The releases of the first upstream, as far as they concern these images, down to the one that they have.
pub struct Releases<'a> {
    members: &'a [GroupMember<'a>],
    upstreams: &'a [&'a Followed<'a>],
    /// Newest first.
    all: Vec<(Offer, Option<Obstacle<'a>>)>,
}

/// What keeps a release from being taken.
enum Obstacle<'a> {
    /// The upstream in which it has come least far. It has no entry there if it has never run.
    Upstream(&'a Followed<'a>, Option<(&'a Release, SoakProgress)>),
    /// The version that `select` does not admit, and why.
    Select(String),
}

/// The upstreams of these images, if each has all of their aliases.
pub fn upstreams<'a>(images: &[&Observed<'a>]) -> Result<Vec<&'a Followed<'a>>, Cause> {
    let Some(first) = images.first() else { return Ok(Vec::new()) };
    let all = first.context.upstreams.all()?;
    for upstream in &all {
        images.iter().try_for_each(|observed| upstream.check_alias(observed.image.alias))?;
    }
    Ok(all)
}

impl<'a> Releases<'a> {
    pub fn new(members: &'a [GroupMember<'a>], upstreams: &'a [&'a Followed<'a>]) -> Self {
        let mut found = Self { members, upstreams, all: Vec::new() };
        let mut is_best = true;
        for (release, _) in upstreams.first().into_iter().flat_map(|first| &first.releases) {
            let Some(versions) = found.versions_in(release) else { continue };
            let offer = Offer { versions, is_best };
            let is_current = offer.is_current(members);
            let obstacle = found.obstacle(&offer).filter(|_| !is_current);
            is_best &= matches!(
                obstacle,
                Some(Obstacle::Select(_) | Obstacle::Upstream(_, Some((_, SoakProgress::Withdrawn))))
            );
            found.all.push((offer, obstacle));
            if is_current {
                break;
            }
        }
        found
    }

    pub fn passed(&self) -> impl Iterator<Item = &Offer> {
        self.all.iter().filter(|(_, obstacle)| obstacle.is_none()).map(|(offer, _)| offer)
    }

    pub fn choose(&self, retry: Retry) -> Vec<Chosen> {
        if let Some(cause) = self.unconfirmed() {
            return vec![ChoiceOutcome::Refused(cause).into(); self.members.len()];
        }
        let mut walk = Walk::new(self.members, retry);
        let end = offer::run(&mut walk, self.passed());
        let mut all = walk.finish(&end);
        let ends =
            self.upstreams.iter().flat_map(|upstream| &upstream.releases).map(
                |(_, progress)| match progress {
                    SoakProgress::Soaking { until, .. } => Some(*until),
                    _ => None,
                },
            );
        let now = self.members.first().map(|member| member.observed.context.facts.now);
        let wake_at = earliest(ends.filter(|end| *end > now));
        for (index, (member, chosen)) in self.members.iter().zip(&mut all).enumerate() {
            chosen.wake_at = earliest([chosen.wake_at, wake_at]);
            if chosen.holds.is_empty() && !matches!(chosen.outcome, ChoiceOutcome::Undecided(_)) {
                let taken =
                    chosen.choice().map(|choice| &choice.version).or(member.observed.current.as_ref());
                let message = self.awaited(index, member, taken);
                chosen.holds.extend(message.map(|message| Cause::new(Reason::AwaitingUpstream, message)));
            }
        }
        all
    }

    /// `None` unless it has all of the images.
    fn versions_in(&self, release: &Release) -> Option<Vec<ExactVersion>> {
        self.members
            .iter()
            .map(|member| ExactVersion::among(&release.images, member.observed.image.alias))
            .collect()
    }

    fn obstacle(&self, offer: &Offer) -> Option<Obstacle<'a>> {
        let mut moving =
            self.members.iter().zip(&offer.versions).filter(|(it, version)| !offer::is_current(it, version));
        if let Some(why) = moving.find_map(|(member, version)| not_admitted(member.observed, version)) {
            return Some(Obstacle::Select(why));
        }
        let is_it = |release: &Release| {
            let versions = self.versions_in(release).unwrap_or_default();
            versions.iter().map(|it| &it.digest).eq(offer.versions.iter().map(|it| &it.digest))
        };
        let furthest = |upstream: &'a Followed<'a>| {
            let same = upstream.releases.iter().filter(|(release, _)| is_it(release));
            (upstream, same.min_by_key(|(_, progress)| *progress).copied())
        };
        let distance =
            |entry: &Option<(&Release, SoakProgress)>| entry.map_or(SoakProgress::CutShort, |(_, it)| it);
        let (upstream, entry) =
            self.upstreams.iter().copied().map(furthest).max_by_key(|(_, it)| distance(it))?;
        (distance(&entry) != SoakProgress::Passed).then_some(Obstacle::Upstream(upstream, entry))
    }

    /// It usually lasts a moment, so what has been proposed stays, and no older release is taken in the meantime.
    fn unconfirmed(&self) -> Option<Cause> {
        let upstream = self.all.iter().find_map(|(_, obstacle)| match obstacle {
            Some(Obstacle::Upstream(upstream, Some((_, SoakProgress::Unconfirmed)))) => {
                Some(upstream.reference)
            }
            _ => None,
        })?;
        let message = format!(
            "the upstream {upstream} or its Application has changed, and its status does not show that yet; if this \
             lasts, check that its landfall runs"
        );
        Some(Cause::new(Reason::AwaitingUpstream, message))
    }

    /// What keeps the image from a version beyond `taken`: one that has run upstream, one that is on its way there, or
    /// one that is only in the registry.
    fn awaited(&self, index: usize, member: &GroupMember<'_>, taken: Option<&Version>) -> Option<String> {
        let selector = &member.observed.image.selector;
        let is_beyond = |version: &Version| {
            let ranks =
                taken.and_then(|taken| selector.precedence_of(taken)).zip(selector.precedence_of(version));
            taken.is_none_or(|taken| !version.satisfies(taken) && !taken.satisfies(version))
                && ranks.is_none_or(|(taken, other)| taken <= other)
        };
        let held = self
            .all
            .iter()
            .map_while(|(offer, obstacle)| Some((offer.versions.get(index)?, obstacle.as_ref()?)));
        let mut held = held.filter(|(version, _)| is_beyond(&version.version()));
        let first = self.upstreams.first()?;
        let alias = member.observed.image.alias;
        let desired = first
            .policy
            .status
            .as_ref()
            .and_then(|status| status.image(alias)?.desired.as_ref()?.parse().ok());
        let desired = desired.filter(|desired| is_beyond(desired) && selector.could_choose(Some(desired)));
        let newest = held.next();
        let waits = match (newest, &desired) {
            (Some((version, obstacle)), _) if desired.as_ref().is_none_or(|it| version.is_meant_by(it)) => {
                describe(version, obstacle, alias)
            }
            (_, Some(desired)) => not_running(desired, first, alias),
            (_, None) => {
                let latest = member.observed.image.version(&member.found.tag, &member.found.digest);
                not_running(Some(&latest).filter(|latest| is_beyond(latest))?, first, alias)
            }
        };
        // One that the upstream still asks for has not been replaced.
        let is_replaced =
            |version: &ExactVersion| desired.as_ref().is_some_and(|it| !version.is_meant_by(it));
        let outrun = newest.into_iter().chain(held).find_map(|(version, obstacle)| match obstacle {
            Obstacle::Upstream(upstream, Some((_, SoakProgress::CutShort))) if is_replaced(version) => {
                Some(format!(
                    ". {} moves faster than soak, and replaced {} too early; set healthyFor: {} there",
                    upstream.reference,
                    version.tag,
                    compact(upstream.soak)
                ))
            }
            _ => None,
        });
        Some(waits + &outrun.unwrap_or_default())
    }
}

/// As a policy takes it, such as `1h30m`.
fn compact(duration: SignedDuration) -> String {
    format!("{duration:#}").replace(' ', "")
}

fn not_admitted(observed: &Observed<'_>, version: &ExactVersion) -> Option<String> {
    let image = observed.image;
    let line = image
        .line_of(observed.current.as_ref())
        .filter(|line| Some(*line) != image.selector.line_of(&version.tag));
    let why = match image.selector.screen(&version.tag) {
        Err(rejection) => rejection.to_string(),
        Ok(()) => format!("select.limit keeps to {}", line?),
    };
    Some(format!("{} of {} is no candidate here ({why})", version.tag, image.alias))
}

fn describe(version: &ExactVersion, obstacle: &Obstacle<'_>, alias: &str) -> String {
    let tag = &version.tag;
    let (upstream, entry) = match obstacle {
        Obstacle::Upstream(upstream, entry) => (upstream, entry),
        Obstacle::Select(why) => {
            return format!(
                "{tag} has run upstream in a release that is not taken, since {why}; widen select to take it"
            );
        }
    };
    let (name, soak) = (upstream.reference, compact(upstream.soak));
    match entry {
        Some((_, SoakProgress::Soaking { since, until })) => {
            format!(
                "{tag} has been healthy in {name} since {since}, and is promoted if that lasts until {until} (soak)"
            )
        }
        Some((Release { withdrawn: Some(why), .. }, _)) => {
            format!("{tag} is not promoted, since in {name} {why}; push a newer version, or set pin")
        }
        Some((release, _)) => format!(
            "{tag} has been healthy in {name} for only {} of {soak} (soak), and is not now; mend it there, or set pin",
            compact(SignedDuration::from_secs(release.healthy_seconds))
        ),
        None => not_running(&Version::tagged(tag.clone(), None), upstream, alias),
    }
}

fn not_running(version: &Version, upstream: &Followed<'_>, alias: &str) -> String {
    let image = upstream.policy.status.as_ref().and_then(|status| status.image(alias));
    let stands = image.map_or("has no status yet".into(), |image| {
        let desired = image.desired.as_deref().unwrap_or("no known version");
        format!("is {} ({}) with {desired}", image.state, image.reason)
    });
    format!(
        "{version} waits until this build has run healthy for {} in {}, with the other images of a release; there it \
         {stands}. To go past that, set pin",
        compact(upstream.soak),
        upstream.reference
    )
}
