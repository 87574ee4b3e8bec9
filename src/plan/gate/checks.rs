//! The checks that a chosen version must pass. Each returns `None` to let it through.

use kube::ResourceExt;

use super::verdict::Verdict;
use crate::api::{ChartProof, Finding, Reason, Step};
use crate::argocd::rollout::{self, Wait};
use crate::image::{Digest, Version, lines};
use crate::plan::cause::{Cause, how_to_clear};
use crate::plan::choose::{Choice, Motive};
use crate::plan::commit_style;
use crate::plan::input::Input;
use crate::plan::ledger::{Attempt, Fallback};
use crate::plan::locate::discovery::{self, Discovery};
use crate::plan::locate::{Drift, Obstacle};
use crate::plan::observe::{self, LastWrite, Observed};
use crate::plan::proof::ProofError;
use crate::plan::rollback;

/// A version that has been chosen for an image.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub observed: &'a Observed<'a>,
    pub discovery: &'a Discovery,
    pub choice: &'a Choice,
    /// The policy's images that have a destination, this one among them.
    pub all_images: &'a [&'a Observed<'a>],
}

fn stop(reason: Reason, message: String) -> Option<Verdict> {
    Some(Verdict::Stop(Cause::new(reason, message)))
}

pub fn is_asked_for(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    // Just after a wipe the Pods still run the wiped version, which must not pass for settled.
    let is_wiped =
        choice.lost_write(observed).is_some_and(|lost| lost.drift == Drift::Wiped && !observed.has_landed());
    (choice.rank.is_eq() && !is_wiped).then_some(Verdict::Nothing)
}

pub fn was_undone(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    undone(observed, choice.lost_write(observed)?, &choice.version).map(Verdict::Stop)
}

/// landfall does not fight: a wiped value is written once more, and an edited one never.
pub fn undone(observed: &Observed<'_>, lost: &LastWrite, best: &Version) -> Option<Cause> {
    let (destination, written) = (observed.destination, &lost.record.to);
    let what = destination.slot.describe();
    match (lost.drift, lost.record.attempt) {
        (_, Attempt::Cleared) | (Drift::Wiped, Attempt::First) | (Drift::InPlace, _) => None,
        (Drift::Wiped, Attempt::Second) => {
            let (wiper, remedy) = destination.writable.wiper_and_remedy(&destination.slot);
            let message =
                format!("{wiper} wiped {written} from the {what} twice; {remedy}. {}", how_to_clear());
            Some(Cause::new(Reason::Reverted, message))
        }
        (Drift::Edited, _) => {
            let reading = &destination.reading;
            let edit = match reading.entry.clone().or(reading.version.as_ref().map(ToString::to_string)) {
                Some(now) => format!("changed the {what} from {written} to {now:?}"),
                None => format!("removed {written} from the {what}"),
            };
            let message = format!("someone {edit}, so {best} is not written. {}", how_to_clear());
            Some(Cause::new(Reason::EditedElsewhere, message))
        }
    }
}

/// A render has yet to tell where the version goes, or which one it replaces.
pub fn awaits_render(Candidate { observed, discovery, .. }: Candidate<'_>) -> Option<Verdict> {
    if observed.intent.is_some() && observed.destination.writes_in_background() {
        return None;
    }
    let cause = match observed.rendered.render.as_ref().filter(|_| observed.is_rendered_only) {
        _ if discovery.is_awaited() => discovery::searching(),
        Some(Input::Awaited) => observe::rendering(),
        Some(Input::Failed(ProofError::Refused(finding))) => Cause::at(Step::Proof, finding.clone()),
        Some(Input::Ready(()) | Input::Failed(ProofError::Unknown(_))) | None => return None,
    };
    Some(Verdict::Stop(cause))
}

pub fn downgrade(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    let current = observed.current.as_ref().filter(|_| choice.is_unasked_downgrade(observed))?;
    let (best, remedy) = match observed.image.is_promoted() {
        true => ("the upstream's best release", "wait for a newer one"),
        false => ("the best candidate", "widen select"),
    };
    let message = format!(
        "{best}, {}, ranks below the current {current}; {remedy}, or set select.allowDowngrade to go back",
        choice.version
    );
    stop(Reason::WouldDowngrade, message)
}

pub fn overruled(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    choice.is_overruled(observed).then(|| Verdict::Stop(edited(observed, &choice.version)))
}

/// Why a version that a person has decided against is not written.
pub fn edited(observed: &Observed<'_>, best: &Version) -> Cause {
    let to = observed.current.as_ref().map(|current| format!(" to {current}")).unwrap_or_default();
    let message = format!(
        "someone changed the version{to} while this policy existed, so {best} is not written to the {}. {}",
        observed.destination.slot.describe(),
        how_to_clear()
    );
    Cause::new(Reason::EditedElsewhere, message)
}

/// The digest whose signature must be checked. A rollback restores what ran before, so it needs none.
pub fn to_verify<'a>(Candidate { observed, choice, .. }: Candidate<'a>) -> Option<&'a Digest> {
    choice
        .version
        .digest()
        .filter(|_| observed.image.query.keys.is_some() && choice.motive != Motive::Rollback)
}

pub fn signature(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    let secret = observed.image.query.keys.as_ref().filter(|_| choice.motive != Motive::Rollback)?;
    let version = &choice.version;
    let answer = observed.found.and_then(|found| found.signature.as_ref());
    match answer.filter(|(digest, _)| Some(digest) == version.digest()) {
        Some((_, Ok(()))) => None,
        Some((_, Err(instead))) => stop(
            Reason::SignatureInvalid,
            format!(
                "{version} {instead}; sign it with the key of Secret {}, or push a version that is signed",
                secret.name
            ),
        ),
        None => Some(Verdict::Undecided(Some(Cause::awaiting(
            Step::Registry,
            format!("checking the signature of {version}"),
        )))),
    }
}

/// Without a comparison the Application could be a parent, unless landfall's own write broke it.
pub fn cannot_compare(Candidate { observed, .. }: Candidate<'_>) -> Option<Verdict> {
    let app = observed.destination.app();
    let is_own_doing = !observed.has_landed() && observed.own_write().is_some();
    let error = app.comparison_error().filter(|_| !is_own_doing)?;
    Some(at_gate(rollout::cannot_compare(app, error)))
}

pub fn misfit(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    observed.destination.slot.check_fit(&choice.version).err().map(at_gate)
}

pub fn obstacle(Candidate { observed, .. }: Candidate<'_>) -> Option<Verdict> {
    match observed.destination.obstacle()? {
        Obstacle::Certain(finding) => Some(at_gate(finding)),
        Obstacle::UnlessProved(_) => None,
    }
}

/// An unsigned commit would keep every Application of the project from syncing that branch.
pub fn unsigned(Candidate { observed, .. }: Candidate<'_>) -> Option<Verdict> {
    let (context, file) = (observed.context, observed.destination.file()?);
    let settings = context.facts.policy.git_write_back()?;
    let style = commit_style::style(context, &settings, file.parent, file.source, file.head().is_some());
    let rule = style.signature_rule.filter(|_| style.signing.is_none())?;
    let message = format!(
        "AppProject {} syncs only commits that are signed with OpenPGP; put one of its keys ({}) in a Secret, and \
         name that in writeBack.git.commit.signing",
        rule.project,
        rule.keys.join(", ")
    );
    Some(at_gate(Finding::new(Reason::WriteRefused, message)))
}

/// With no render, the Pods must tell whether a Kustomize entry would move another line of the repository too.
pub fn other_line(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    let (destination, image) = (observed.destination, observed.image);
    destination.slot.kustomize_name().filter(|_| destination.reading.version.is_none())?;
    let pods = destination.app().pod_images.iter().filter(|pod| pod.repository == *image.repository());
    let running: Vec<&Version> = pods.map(|pod| &pod.version).collect();
    let other = lines::of_other_shape(&image.selector, &running, &choice.version)?;
    let message = format!(
        "{} in the {} would also replace {other}, which Pods run; {}",
        choice.version,
        destination.slot.describe(),
        destination.slot.way_to_spare_other_lines()
    );
    Some(at_gate(Finding::new(Reason::TouchesOtherImages, message)))
}

/// Until the push of another version has ended, nothing could tell afterwards whether it was made.
pub fn earlier_push(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    let intent = observed.intent.as_ref().filter(|intent| intent.to != choice.version)?;
    let message = format!("{} waits until the push of {} has ended", choice.version, intent.to);
    stop(Reason::AwaitingWrite, message).filter(|_| observed.destination.may_be_writing(intent))
}

pub fn at_gate(finding: Finding) -> Verdict {
    Verdict::Stop(Cause::at(Step::Gate, finding))
}

pub fn is_proposed(candidate: Candidate<'_>) -> Option<Verdict> {
    let Candidate { observed, choice, .. } = candidate;
    let proposal = observed.proposal.as_ref().filter(|proposal| proposal.settles(&choice.version))?;
    // A request does not stay open for a version whose approval has gone.
    let has_lost_approval =
        observed.image.is_chart() && proposal.write.approved_by.is_some() && choice.approved_by.is_none();
    let is_allowed = !(proposal.is_live() && (choice.lacks_approval(observed) || has_lost_approval));
    dry_run(candidate).or(is_allowed.then_some(Verdict::Proposed))
}

pub fn approval(candidate @ Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    let message = format!("{} waits for approval; run: {}", choice.version, approve_command(candidate));
    stop(Reason::AwaitingApproval, message).filter(|_| choice.lacks_approval(observed))
}

/// It holds a rollback and a pin too.
pub fn destructive(
    candidate @ Candidate { observed, choice, .. }: Candidate<'_>,
    proof: &ChartProof,
) -> Option<Verdict> {
    let [first, more @ ..] = &proof.destructive[..] else { return None };
    let more = if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
    let (policy, version) = (observed.context.facts.policy, &choice.version);
    let message = format!(
        "{version} waits for approval, since {first:.400}{more}; see landfall diff {}, prepare for it, and then run: {}",
        policy.name_any(),
        approve_command(candidate)
    );
    stop(Reason::DestructiveChange, message).filter(|_| choice.approved_by.is_none())
}

fn approve_command(Candidate { observed, choice, .. }: Candidate<'_>) -> String {
    observed.context.facts.policy.approve_command([(observed.image.alias, &*choice.version.to_string())])
}

pub fn dry_run(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    if !observed.context.facts.policy.spec.dry_run {
        return None;
    }
    let from = observed.current.as_ref().map(|current| format!(" in place of {current}")).unwrap_or_default();
    let slot = observed.destination.slot.describe();
    stop(
        Reason::DryRun,
        format!("would write {}{from} to the {slot}; remove dryRun to let it", choice.version),
    )
}

/// A rollback ends a change that a window has let in, so it waits for none.
pub fn window(Candidate { observed, choice, .. }: Candidate<'_>) -> Option<Verdict> {
    let gate = (choice.motive != Motive::Rollback).then(|| observed.context.windows.for_writes());
    let closed = gate.filter(|gate| !gate.is_open())?;
    stop(
        Reason::OutsideWindow,
        format!("{} waits: the policy's windows are closed {}", choice.version, closed.until()),
    )
}

/// Any rollout would start the time of a soak again, so all of the policy's images wait for it.
pub fn soak(Candidate { observed, choice, all_images, .. }: Candidate<'_>) -> Option<Verdict> {
    let soaks = all_images.iter().filter_map(|other| Some((other.rollout.as_ref()?.soak?.until, other)));
    let (until, other) = soaks.max_by_key(|(until, _)| *until)?;
    if choice.motive != Motive::Selection || until <= observed.context.time() {
        return None;
    }
    let soaking = other.current.as_ref()?;
    stop(
        Reason::AwaitingWrite,
        format!("{} waits until {soaking} of {} has soaked, at {until}", choice.version, other.image.alias),
    )
}

/// Health is the whole Application's, so a write that joined a rollout could have another version blamed for it.
pub fn other_rollout(Candidate { observed, choice, all_images, .. }: Candidate<'_>) -> Option<Verdict> {
    let joins_trouble = rollback::fallback(observed, &choice.version) == Fallback::None
        && !observed.destination.app().is_sound();
    // A canary that has yet to start leaves the Application healthy.
    let is_unstarted = |other: &Observed| {
        !rollback::is_undecided(observed)
            && other.rollout.as_ref().is_some_and(|rollout| rollout.wait == Wait::Evidence)
    };
    let is_obstacle =
        |other: &&&Observed| rollback::is_undecided(other) && (joins_trouble || is_unstarted(other));
    let other =
        all_images.iter().find(is_obstacle).filter(|_| choice.motive == Motive::Selection)?.image.alias;
    stop(
        Reason::AwaitingWrite,
        format!(
            "{} waits for the rollout of {other} to end, so that a failure is put down to the right version",
            choice.version
        ),
    )
}
