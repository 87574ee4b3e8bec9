//! Whether another Application's policy would make the same write now, in the same way.
//!
//! Only that policy's own plan knows all that could stop it. So each stores the write that it would make in its claim,
//! and the others read that. This works across shards, and a policy that does not run agrees to nothing new.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use crate::api::{Claim, DueWrite, ImageSpec, ImageUpdatePolicy, Reason, State, Target, WriteRoute};
use crate::argocd::readers::ApplicationName;
use crate::argocd::{RepoUrl, Slot};
use crate::image::Repository;
use crate::plan::choose::{Choice, Motive};
use crate::plan::commit_style;
use crate::plan::context::Context;
use crate::plan::gate::Verdict;
use crate::plan::image::Image;
use crate::plan::image_plan::Decision;
use crate::plan::ledger::Ledger;
use crate::plan::locate::GitFile;
use crate::plan::observe::Observed;
use crate::schedule::{Gate, Schedule};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    Agrees,
    /// It may yet agree, with nothing changed by anyone.
    Undecided,
    /// With the end of a sentence about the policy, such as `is suspended`.
    Differs(String),
}

/// What the image's claim tells other policies from now on.
pub fn due_write(
    Decision { observed, chosen, gated, sharing, withdraws, .. }: &Decision<'_>,
) -> Option<DueWrite> {
    let context = observed.context;
    let before = || {
        let due = observed.ledger.claim.as_ref()?.due.clone();
        due.filter(|due| due.version.parse().is_ok_and(|version| !observed.is_current(&version)))
    };
    match &gated.verdict {
        Verdict::Undecided(_) => return before(),
        Verdict::Stop(cause) if cause.is_awaiting() => return before(),
        Verdict::Proposed if sharing.is_awaited && !sharing.needs_consent => return before(),
        Verdict::Proposed if observed.live_proposal().is_some() && !withdraws => {}
        Verdict::Write(_) => {}
        Verdict::Nothing | Verdict::Stop(_) | Verdict::Proposed => return None,
    }
    let choice = chosen.choice().filter(|_| sharing.needs_consent)?;
    let window = (choice.motive != Motive::Rollback).then(|| context.windows.for_writes());
    window.is_none_or(|window| window.is_open()).then_some(DueWrite {
        version: choice.version.to_string(),
        by: route(observed)?,
        generation: context.facts.policy.metadata.generation.unwrap_or_default(),
        until: window.and_then(|window| window.changes_at()).map(Time),
    })
}

fn route(observed: &Observed<'_>) -> Option<WriteRoute> {
    let settings = observed.context.facts.policy.git_write_back()?;
    Some(commit_style::route(observed.context, &settings, observed.destination.needs_merge()))
}

/// The name and the stance of the reader's policy for this image. `None` if it has none.
pub fn stance(
    observed: &Observed<'_>,
    file: &GitFile<'_>,
    choice: &Choice,
    reader: &ApplicationName,
) -> Option<(String, Stance)> {
    let write = Write { observed, file, choice };
    let images = policies_of(observed.context, reader)
        .flat_map(|policy| policy.spec.images.iter().map(move |image| (policy, image)));
    let stances = images.filter(|(policy, image)| write.concerns(policy, image));
    let (stance, name) =
        stances.map(|(policy, image)| (write.stance_of(policy, image), policy.name_any())).min()?;
    Some((name, stance))
}

pub fn next_window_change(context: Context<'_>, readers: &[ApplicationName]) -> Option<Timestamp> {
    let policies = readers.iter().flat_map(|reader| policies_of(context, reader));
    policies.filter_map(|policy| window(context, policy)?.changes_at()).min()
}

fn policies_of<'a>(
    context: Context<'a>,
    reader: &ApplicationName,
) -> impl Iterator<Item = &'a ImageUpdatePolicy> {
    context.facts.rivals.iter().map(AsRef::as_ref).filter(|policy: &&ImageUpdatePolicy| {
        policy.metadata.namespace.as_deref() == Some(&reader.namespace)
            && policy.spec.application_ref.name == *reader.name
    })
}

fn window(context: Context<'_>, policy: &ImageUpdatePolicy) -> Option<Gate> {
    Some(Schedule::parse(&policy.spec.windows).ok()?.gate(context.facts.now))
}

struct Write<'a> {
    observed: &'a Observed<'a>,
    file: &'a GitFile<'a>,
    choice: &'a Choice,
}

impl Write<'_> {
    fn concerns(&self, policy: &ImageUpdatePolicy, image: &ImageSpec) -> bool {
        let is_same_image =
            image.repository.parse::<Repository>().is_ok_and(|it| it == *self.observed.image.repository());
        let has_other_keys =
            image.target.as_ref().is_some_and(|it| are_apart(it, self.observed.destination.slot.target()));
        (is_same_image && !has_other_keys)
            || claim(policy, image).is_some_and(|claim| self.is_at(image, claim))
    }

    fn is_at(&self, image: &ImageSpec, claim: &Claim) -> bool {
        let slot = Slot::claimed(image, &claim.target);
        claim.branch == self.file.state.branch
            && claim.repo_url.parse::<RepoUrl>().is_ok_and(|url| url.is_same_repository(self.file.url()))
            && slot.is_some_and(|slot| slot.overlaps_in_file(&self.observed.destination.slot, false))
    }

    fn stance_of(&self, policy: &ImageUpdatePolicy, spec: &ImageSpec) -> Stance {
        let context = self.observed.context;
        let claim = claim(policy, spec).filter(|claim| self.is_at(spec, claim));
        let due = claim.and_then(|claim| claim.due.as_ref()).filter(|due| {
            Some(due.generation) == policy.metadata.generation
                && due.until.as_ref().is_none_or(|until| context.facts.now < until.0)
        });
        if let Some(why) = self.differs_by_spec(policy, spec) {
            return Stance::Differs(why);
        }
        if let Some(due) = due.filter(|due| due.version == self.choice.version.to_string()) {
            return match due.by {
                by if Some(by) == route(self.observed) => Stance::Agrees,
                WriteRoute::Commit => Stance::Differs("commits with no pull request".into()),
                WriteRoute::Merge => Stance::Differs("waits for a person's merge".into()),
                WriteRoute::AutoMerge => Stance::Differs("has its pull request merged automatically".into()),
            };
        }
        let Some(status) = policy.current_status().and_then(|status| status.image(&spec.alias)) else {
            return Stance::Undecided;
        };
        if let Some(elsewhere) = status.claim.as_ref().filter(|_| claim.is_none()) {
            let file = elsewhere.target.file.as_deref().unwrap_or_default();
            return Stance::Differs(format!("writes to {file} on the branch {}", elsewhere.branch));
        }
        // One goes back and the other on. Neither would ever come round if each waited for the other.
        let is_rollback =
            |due: &DueWrite| status.rejected.iter().any(|it| it.fallback.as_ref() == Some(&due.version));
        if let Some(due) = due.filter(|due| self.choice.motive == Motive::Rollback || is_rollback(due)) {
            return Stance::Differs(format!("would write {}", due.version));
        }
        if self.choice.motive == Motive::Rollback && status.state == State::Applied {
            return Stance::Differs("has seen the present version land, and does not go back".into());
        }
        // Any of these may be waiting for this very policy, or end by itself.
        let passes = matches!(status.state, State::Pending | State::Applied | State::Unverified)
            || matches!(status.reason, Reason::GroupIncomplete | Reason::OutsideWindow | Reason::TooYoung)
            || matches!(status.reason, Reason::RegistryUnavailable | Reason::GitFailed)
            || (status.reason == Reason::PolicyConflict && claim.is_some_and(|claim| claim.granted));
        let has_seen_it = status.latest == self.observed.ledger.latest.as_ref().map(ToString::to_string);
        match passes || (status.state != State::Blocked && !has_seen_it) {
            true => Stance::Undecided,
            false => Stance::Differs(format!("would not write it, and is {}", status.reason)),
        }
    }

    fn differs_by_spec(&self, policy: &ImageUpdatePolicy, spec: &ImageSpec) -> Option<String> {
        let (context, own) = (self.observed.context, self.observed.image);
        let Some(image) =
            Image::parse(policy, spec, None).ok().filter(|_| policy.unreadable_field().is_none())
        else {
            return Some("is invalid".into());
        };
        let window = window(context, policy);
        // Where both windows are closed, only a pull request that is open already comes this far, and may stay.
        let heeds_window = self.choice.motive != Motive::Rollback && context.windows.for_writes().is_open();
        Some(match (&image.pin, window.filter(|window| heeds_window && !window.is_open())) {
            _ if policy.spec.suspend => "is suspended".into(),
            _ if policy.spec.dry_run => "is a dry run".into(),
            _ if policy.git_write_back().is_none() => "patches its Application".into(),
            (Some(pin), _) if image.pin != own.pin => format!("is pinned to {pin}"),
            _ if image.choice_hash != own.choice_hash => {
                "chooses by another repository, select or pin".into()
            }
            (_, Some(closed)) => format!("has its windows closed {}", closed.until()),
            (_, None) => return None,
        })
    }
}

fn claim<'p>(policy: &'p ImageUpdatePolicy, image: &ImageSpec) -> Option<&'p Claim> {
    Ledger::claim_of(policy.status.as_ref()?, &image.alias)
}

/// Whether the other Application's chart takes the image's version from other keys. Under a chart that contains this
/// one, the same key has more before it.
fn are_apart(theirs: &Target, own: &Target) -> bool {
    let keys = |target: &Target| {
        let helm = target.helm.clone()?;
        Some([helm.image, helm.tag, helm.digest].into_iter().flatten().collect::<Vec<_>>())
    };
    let is_same = |theirs: &String, own: &String| theirs == own || theirs.ends_with(&format!(".{own}"));
    keys(theirs)
        .zip(keys(own))
        .is_some_and(|(theirs, own)| !theirs.iter().any(|a| own.iter().any(|b| is_same(a, b))))
}
