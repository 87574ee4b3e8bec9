//! Gives each image a slot that is its own, in the Application or in git, or the reason why it has none.

use kube::ResourceExt;

use super::git::FileQuery;
use super::git::place::{self as in_git, GitPlace};
use super::image::{Image, parse_place};
use super::proof::discovery::Discovery;
use super::{Context, membership};
use crate::api::{Finding, GitWriteBack, ImageUpdatePolicy, Reason};
use crate::argocd::files::Location;
use crate::argocd::ownership::Writable;
use crate::argocd::{Reading, Slot};

pub struct Place<'a> {
    pub writable: Writable<'a>,
    pub slot: Slot,
    pub git: Option<GitPlace<'a>>,
}

pub enum Unplaced {
    Blocked(Finding),
    /// git has not answered yet, or is not asked.
    Unanswered,
}

pub struct Placing<'a> {
    pub place: Result<Place<'a>, Unplaced>,
    /// What git is asked. It goes on being asked while its answer blocks the image.
    pub query: Option<FileQuery>,
}

type Claims<'p> = Vec<(&'p str, Result<Slot, Finding>)>;

impl Place<'_> {
    pub fn read(&self) -> Reading {
        match &self.git {
            Some(git) => git.sight.inspection.reading.clone(),
            None => self.slot.read(self.writable.application()),
        }
    }

    /// Why a write could not work, or would cost the user a setting.
    pub fn obstacle(&self) -> Option<Finding> {
        match &self.git {
            Some(git) => git.sight.obstacle.clone(),
            None => self.slot.check_harmless(self.writable.application()).err(),
        }
    }
}

impl Placing<'_> {
    fn after(self, discovery: &Discovery) -> Self {
        let obstacle = match (&self.place, &self.query) {
            // What git has to say is not about the target.
            (Err(Unplaced::Blocked(_)), Some(_)) => None,
            (Err(Unplaced::Blocked(finding)), None) => discovery.obstacle(Some(finding)),
            _ => discovery.obstacle(None),
        };
        obstacle.map_or(self, Placing::from)
    }
}

impl From<Finding> for Placing<'_> {
    fn from(finding: Finding) -> Self {
        Self { place: Err(Unplaced::Blocked(finding)), query: None }
    }
}

/// One result for each image of the policy, in order.
pub fn all<'a>(context: Context<'a>, writable: &Result<Writable<'a>, Finding>) -> Vec<Placing<'a>> {
    let policy = context.facts.policy;
    let writable = match writable {
        Ok(writable) => *writable,
        Err(finding) => return policy.spec.images.iter().map(|_| finding.clone().into()).collect(),
    };
    let (own, locations) = claims(context, policy, writable);
    let mut older: Vec<&ImageUpdatePolicy> = context
        .facts
        .rivals
        .iter()
        .map(AsRef::as_ref)
        .filter(|rival| seniority(rival) < seniority(policy))
        .collect();
    older.sort_by_key(|rival| seniority(rival));
    let claimed: Vec<_> =
        older.into_iter().map(|rival| (rival, claims(context, rival, writable).0)).collect();

    let unshared = |(alias, slot): &(&str, Result<Slot, Finding>)| {
        let slot = slot.clone()?;
        let group = membership::members(policy, alias);
        let may_share = |other: &str, theirs: &Slot| {
            group.iter().any(|member| member.alias == other) && slot.shares_only_tag(theirs)
        };
        let strangers = own.iter().filter(|(other, theirs)| {
            other != alias && !theirs.as_ref().is_ok_and(|theirs| may_share(other, theirs))
        });
        if let Some((other, what)) = collision(&slot, strangers) {
            let message = format!(
                "the aliases {alias} and {other} would both write the {what}; give each its own target or, for one key of the tag, both one group"
            );
            return Err(Finding::new(Reason::TargetShared, message));
        }
        for (rival, slots) in &claimed {
            if let Some((other, what)) = collision(&slot, slots) {
                let message = format!(
                    "the older policy {} has the {what} of Application {} (as {other}); remove the image from one of the two",
                    rival.name_any(),
                    writable.application().name
                );
                return Err(Finding::new(Reason::PolicyConflict, message));
            }
        }
        Ok(slot)
    };
    let (settings, mut locations) = (in_git::settings(policy), locations.into_iter());
    let place = |(claim, image): (_, &Result<Image<'_>, Finding>)| {
        let location = locations.next().flatten();
        let slot = unshared(claim)?;
        if let Some((settings, location)) = settings.as_ref().zip(location) {
            return in_repository(
                context,
                writable,
                settings,
                image.as_ref().map_err(Clone::clone)?,
                location,
            );
        }
        writable.check_slot(&slot)?;
        Ok(Placing { place: Ok(Place { writable, slot, git: None }), query: None })
    };
    let placings =
        own.iter().zip(context.images).map(place).map(|placing| placing.unwrap_or_else(Placing::from));
    placings.zip(context.discoveries).map(|(placing, discovery)| placing.after(discovery)).collect()
}

fn in_repository<'a>(
    context: Context<'a>,
    writable: Writable<'a>,
    settings: &GitWriteBack,
    image: &Image<'_>,
    location: Location<'a>,
) -> Result<Placing<'a>, Finding> {
    let parent = in_git::reads_through_parent(settings).then_some(location.reader);
    let source = location.source;
    let provider = in_git::provider(context, settings, &location.url)?;
    let query = Some(in_git::query(context, settings, image, location)?)
        .filter(|_| !context.facts.policy.spec.suspend);
    let answer =
        context.facts.git.files.get(image.alias).filter(|answer| Some(&answer.query) == query.as_ref());
    let place = answer.ok_or(Unplaced::Unanswered).and_then(|answer| {
        let sight = answer.sight.as_ref().map_err(|finding| Unplaced::Blocked(finding.clone()))?;
        Ok(Place {
            writable,
            slot: sight.inspection.slot.clone(),
            git: Some(GitPlace { answer, sight, parent, source, provider }),
        })
    });
    Ok(Placing { place, query })
}

/// Creation times are in whole seconds, so the name settles a tie.
fn seniority(policy: &ImageUpdatePolicy) -> impl Ord + use<'_> {
    (&policy.metadata.creation_timestamp, &policy.metadata.name)
}

/// An image claims its slot even while its `select` is mistyped, so that a typo hands nothing over. For the
/// method `Git`, each image's location comes with it.
fn claims<'p, 'a>(
    context: Context<'_>,
    policy: &'p ImageUpdatePolicy,
    writable: Writable<'a>,
) -> (Claims<'p>, Vec<Option<Location<'a>>>) {
    let aliases = policy.spec.images.iter().map(|spec| spec.alias.as_str());
    let Some(settings) = in_git::settings(policy) else {
        let resolve = |spec| {
            writable.check_spec()?;
            parse_place(spec)
                .and_then(|(repository, target)| Slot::resolve(writable.application(), &repository, &target))
        };
        return (aliases.zip(policy.spec.images.iter().map(resolve)).collect(), Vec::new());
    };
    let locations = in_git::locate(policy, &settings, writable, context.facts.argocd_namespace);
    let slots = locations
        .iter()
        .map(|location| location.as_ref().map(|location| location.claim.clone()).map_err(Clone::clone));
    (aliases.zip(slots).collect(), locations.into_iter().map(Result::ok).collect())
}

fn collision<'s>(
    slot: &Slot,
    others: impl IntoIterator<Item = &'s (&'s str, Result<Slot, Finding>)>,
) -> Option<(&'s str, String)> {
    others.into_iter().find_map(|(alias, other)| Some((*alias, slot.overlap(other.as_ref().ok()?)?)))
}
