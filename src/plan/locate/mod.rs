//! The step that says where each image is written: a slot of its own, in the Application or in a file in git, or
//! the reason why it has none.

pub mod claims;
mod destination;
pub mod discovery;
mod file;
mod git;
mod proposal;

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

pub use destination::{Destination, Drift, Obstacle};
pub use file::{GitFile, upkeep_time};
pub use git::reads_through_parent;
pub use proposal::Proposal;

use super::candidates::Candidates;
use super::cause::Cause;
use super::context::Context;
use super::facts::Facts;
use super::git::FileQuery;
use super::image::{Image, parse_target};
use super::input::Input;
use super::ledger::Ledger;
use crate::api::{Claim, Finding, GitWriteBack, ImageSpec, ImageUpdatePolicy, Reason, Step, WarningReason};
use crate::argocd::files::Location;
use crate::argocd::ownership::Writable;
use crate::argocd::{RepoUrl, Slot};
use claims::Claimant;
use discovery::Discovery;

/// How long a new claim on a file waits for an older policy that has yet to read the same repository. That one
/// may be in a shard that does not run.
const WAIT_FOR_OLDER: SignedDuration = SignedDuration::from_secs(10);
const LOOK_FOR_OLDER: SignedDuration = SignedDuration::from_millis(250);

pub struct Located<'a> {
    pub destination: Result<Destination<'a>, Cause>,
    /// What git is asked. It goes on being asked while its answer blocks the image.
    pub file_query: Option<FileQuery>,
    /// Its file, once git has answered. It is there even if an older policy has the place.
    pub file: Option<GitFile<'a>>,
    /// What the image claims in git from now on.
    pub claim: Option<Claim>,
    pub wake_at: Option<Timestamp>,
}

/// What is known of one image before it is located.
pub struct ImageInputs<'a, 'r> {
    pub spec: &'a ImageSpec,
    pub image: Result<&'a Image<'a>, &'a Cause>,
    pub ledger: &'r Ledger,
    pub discovery: &'r Discovery,
    pub candidates: Candidates<'a>,
}

/// A slot as far as the Application alone can tell it. For the method `Git`, with where to look for its file.
type Resolved<'a> = Result<(Slot, Option<Location<'a>>), Finding>;

/// One result for each image of the policy, in order.
pub fn all<'a>(
    context: Context<'a>,
    writable: Result<Writable<'a>, &Cause>,
    images: &[ImageInputs<'a, '_>],
) -> Vec<Located<'a>> {
    let policy = context.facts.policy;
    let writable = match writable {
        Ok(writable) => writable,
        Err(cause) => return images.iter().map(|inputs| unlocated(context, inputs, cause.clone())).collect(),
    };
    let older = claims::older(policy, context.facts.rivals);
    let resolved = resolve(context.facts.argocd_namespace, policy, writable);
    let rivals = older.iter().filter(|rival| claims::is_same_application(rival, policy));
    let mut in_application: Vec<Claimant> = rivals
        .flat_map(|rival| claimants(rival, &resolve(context.facts.argocd_namespace, rival, writable)))
        .collect();
    in_application.extend(claimants(policy, &resolved));
    let mut in_files: Vec<Claimant> = older.iter().flat_map(|rival| Claimant::stored(rival)).collect();
    let undecided = older.iter().copied().find(|rival| claims::is_about_to_claim(rival));

    let locate = |(inputs, resolved): (&ImageInputs<'a, '_>, Resolved<'a>)| {
        let unresolved = resolved.as_ref().err();
        if let Some(cause) = inputs.discovery.objection(unresolved) {
            return Err(cause);
        }
        let (slot, location) = resolved.map_err(|finding| Cause::at(Step::Target, finding))?;
        let claimant = Claimant::in_application(policy, inputs.spec, slot.clone());
        claimant.check_in_application(&in_application).map_err(|finding| Cause::at(Step::Claim, finding))?;
        let Some((settings, location)) = policy.git_write_back().zip(location) else {
            writable.check_slot(&slot)?;
            let destination = Destination::in_application(writable, slot, context.facts.last_patch);
            return Ok(Located {
                destination: Ok(destination),
                file_query: None,
                file: None,
                claim: None,
                wake_at: None,
            });
        };
        let located = in_repository(context, writable, &settings, inputs, location)?;
        Ok(claim_file(context, inputs, located, &mut in_files, undecided))
    };
    let results = images.iter().zip(resolved).map(locate);
    results
        .zip(images)
        .map(|(result, inputs)| result.unwrap_or_else(|cause| unlocated(context, inputs, cause)))
        .collect()
}

/// The slots of the images that this policy and the Application's others write in one source.
pub fn image_slots(context: Context<'_>, writable: Writable<'_>, source: usize) -> Vec<Slot> {
    let Facts { policy, rivals, argocd_namespace, .. } = context.facts;
    let others = rivals.iter().filter(|rival| claims::is_same_application(rival, policy));
    let policies = others.map(|rival| discovery::as_last_planned(rival)).chain([Cow::Borrowed(policy)]);
    let resolved = policies.flat_map(|policy| resolve(argocd_namespace, &policy, writable)).flatten();
    let mut slots: Vec<Slot> = Vec::new();
    for (slot, _) in resolved.filter(|(slot, _)| slot.index() == source && slot.chart().is_none()) {
        if slots.iter().all(|other| other.target() != slot.target()) {
            slots.push(slot);
        }
    }
    slots
}

/// Warns of a method whose writes would not last.
pub fn warning(policy: &ImageUpdatePolicy, writable: Writable<'_>) -> Option<(WarningReason, String)> {
    let app = writable.application();
    let parent =
        writable.parent().filter(|_| policy.git_write_back().is_none() && app.has_several_sources())?;
    let message = format!(
        "the next sync of the parent, Application {parent}, replaces spec.sources of {} and wipes what landfall \
         writes there; set writeBack.method to Git, or use a single spec.source",
        app.name
    );
    Some((WarningReason::ChildSources, message))
}

/// An image's `select` plays no part, so that a typo in it hands the slot to nobody else.
pub fn resolve<'a>(
    argocd_namespace: &str,
    policy: &ImageUpdatePolicy,
    writable: Writable<'a>,
) -> Vec<Resolved<'a>> {
    let Some(settings) = policy.git_write_back() else {
        let in_application = |spec| {
            writable.check_spec()?;
            let (repository, target) = parse_target(spec)?;
            Ok((Slot::resolve(writable.application(), &repository, &target)?, None))
        };
        return policy.spec.images.iter().map(in_application).collect();
    };
    let locations = git::locations(policy, &settings, writable, argocd_namespace);
    locations
        .into_iter()
        .map(|location| location.map(|location| (location.claim.clone(), Some(location))))
        .collect()
}

fn claimants<'p>(policy: &'p ImageUpdatePolicy, resolved: &[Resolved<'_>]) -> Vec<Claimant<'p>> {
    let claimant = |(image, resolved): (&'p ImageSpec, &Resolved<'_>)| {
        Some(Claimant::in_application(policy, image, resolved.as_ref().ok()?.0.clone()))
    };
    policy.spec.images.iter().zip(resolved).filter_map(claimant).collect()
}

/// An image without a destination keeps its claim, for as long as it could come back to it.
fn unlocated<'a>(context: Context<'_>, inputs: &ImageInputs<'_, '_>, cause: Cause) -> Located<'a> {
    let policy = context.facts.policy;
    let may_write_to_git = policy.git_write_back().is_some() || policy.unreadable_field().is_some();
    let kept =
        inputs.ledger.claim.clone().filter(|_| may_write_to_git && context.facts.application.is_some());
    let claim = kept.map(|claim| match inputs.image {
        Ok(image) => Claim { selection_hash: image.choice_hash.clone(), ..claim },
        Err(_) => claim,
    });
    Located { destination: Err(cause), file_query: None, file: None, claim, wake_at: None }
}

/// The error is for an image about which git is not asked.
fn in_repository<'a>(
    context: Context<'a>,
    writable: Writable<'a>,
    settings: &GitWriteBack,
    inputs: &ImageInputs<'a, '_>,
    location: Location<'a>,
) -> Result<Located<'a>, Cause> {
    let (facts, image) = (context.facts, inputs.image.map_err(Clone::clone)?);
    let at_target = |finding| Cause::at(Step::Target, finding);
    let parent = git::reads_through_parent(inputs.spec, settings).then_some(location.reader);
    let source = location.source;
    let provider = git::provider(context, settings, &location.url).map_err(at_target)?;
    let query = git::query(context, settings, image, inputs.ledger, location).map_err(at_target)?;
    let suspended = match &inputs.candidates.scan {
        Input::Failed(cause) if cause.reason == Reason::Suspended => Some(cause.clone()),
        Input::Ready(_) | Input::Awaited | Input::Failed(_) => None,
    };
    // A push that has left must still be recorded, and a pull request's automatic merge called off.
    let is_proposing = inputs.ledger.proposal.as_ref().is_some_and(|proposal| proposal.ended.is_none());
    if let Some(suspended) = suspended.clone().filter(|_| inputs.ledger.intent.is_none() && !is_proposing) {
        return Err(suspended);
    }
    let answer = facts.git.files.get(image.alias).filter(|answer| answer.query == query);
    let state = answer.map(|answer| answer.sight.as_deref().map(|state| (answer, state)));
    let unread = |cause: Cause| unlocated(context, inputs, suspended.unwrap_or(cause));
    let mut located = match Input::from(state) {
        Input::Ready((answer, state)) => {
            let notes = facts.git.notes.get(image.alias);
            let file = GitFile { answer, state, notes, parent, source, provider, git: facts.git };
            Located {
                destination: Ok(Destination::in_git(writable, file)),
                file_query: None,
                file: Some(file),
                claim: None,
                wake_at: None,
            }
        }
        Input::Awaited => unread(Cause::awaiting(Step::Git, "reading the git repository")),
        Input::Failed(finding) => unread(Cause::at(Step::Git, finding.clone())),
    };
    let is_here = |claim: &Claim| {
        claim.repo_url.parse::<RepoUrl>().is_ok_and(|url| url.is_same_repository(&query.remote.url))
    };
    located.claim.take_if(|claim| !is_here(claim));
    Ok(Located { file_query: Some(query), ..located })
}

/// Claims the file that git has named, and joins `older`, which the policy's later aliases must respect too.
fn claim_file<'a>(
    context: Context<'a>,
    inputs: &ImageInputs<'a, '_>,
    located: Located<'a>,
    older: &mut Vec<Claimant<'a>>,
    undecided: Option<&ImageUpdatePolicy>,
) -> Located<'a> {
    let (Ok(destination), Ok(image)) = (&located.destination, inputs.image) else { return located };
    let Some(branch) = destination.branch() else { return located };
    let claim = Claim {
        repo_url: branch.repo_url,
        branch: branch.name,
        target: destination.slot.target().clone(),
        selection_hash: image.choice_hash.clone(),
        granted: false,
        due: None,
    };
    let Some(claimant) = Claimant::in_file(context.facts.policy, inputs.spec, claim.clone()) else {
        return located;
    };
    let checked = claimant.check_in_file(older);
    older.push(claimant);

    let now = context.facts.now;
    let awaited =
        undecided.filter(|_| !inputs.ledger.has_been_granted(&claim) && now < patience(context, inputs));
    let (destination, wake_at) = match (checked, awaited) {
        (Err(conflict), _) => (Err(Cause::at(Step::Claim, conflict)), None),
        (Ok(()), Some(older)) => {
            let message =
                format!("waiting for the older policy {} to read the same repository", older.name_any());
            (Err(Cause::awaiting(Step::Claim, message)), now.checked_add(LOOK_FOR_OLDER).ok())
        }
        (Ok(()), None) => (located.destination, None),
    };
    Located { claim: Some(Claim { granted: destination.is_ok(), ..claim }), destination, wake_at, ..located }
}

/// Until when a new claim waits for an older policy. The time runs from when there could first be a write.
fn patience(context: Context<'_>, inputs: &ImageInputs<'_, '_>) -> Timestamp {
    let created =
        context.facts.policy.metadata.creation_timestamp.as_ref().map_or(Timestamp::MIN, |time| time.0);
    let start = match &inputs.candidates.scan {
        Input::Ready(found) => found.since.max(created),
        Input::Awaited => context.facts.now,
        Input::Failed(_) => created,
    };
    start.checked_add(WAIT_FOR_OLDER).unwrap_or(start)
}
