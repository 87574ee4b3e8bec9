//! Reads the ledgers from a stored status.
//!
//! A status may lack `claim`, `step`, `proof`, `landings`, `ended` and `degradedSince`: release 0.1.0 had none, and `write` leaves
//! out those that the other fields imply. The functions named `implied_…` say what it then means.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::types::{Attempt, Branch, Fallback, Landed, Ledger, Proof, Shown, Timers, WriteRecord};
use crate::api::{
    Claim, Finding, ImageStatus, ImageUpdatePolicy, PolicyStatus, ProofRecord, ProposalEnd, Reason, State,
    Step, Write,
};
use crate::argocd::Application;
use crate::image::Version;
use crate::plan::cause::Cause;

static NO_STATUS: std::sync::LazyLock<PolicyStatus> = std::sync::LazyLock::new(PolicyStatus::default);

/// A policy's last status.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    /// Empty if it was about another Application. The report reads its conditions and history, to carry them on.
    pub status: &'a PolicyStatus,
    /// The value of `landfall.dev/retry`, or the last that it had.
    pub retry: Option<&'a String>,
    /// Whether that value is new.
    is_retried: bool,
    /// Whether it is for this generation of the policy.
    pub is_same_spec: bool,
}

impl<'a> Stored<'a> {
    pub fn new(policy: &'a ImageUpdatePolicy, app: Option<&Application>) -> Self {
        let is_about_app = |status: &&PolicyStatus| {
            status.application_uid.as_ref().zip(app).is_none_or(|(uid, app)| *uid == app.uid)
        };
        let status = policy.status.as_ref().filter(is_about_app).unwrap_or(&NO_STATUS);
        let retry = policy.retry();
        Self {
            status,
            retry: retry.or(status.observed_retry.as_ref()),
            is_retried: retry.is_some() && retry != status.observed_retry.as_ref(),
            is_same_spec: status.observed_generation == policy.metadata.generation,
        }
    }

    /// Whether it answers what the policy asks now: no edit and no retry has come since.
    pub fn is_same_request(&self) -> bool {
        self.is_same_spec && !self.is_retried
    }

    /// With what a new `landfall.dev/retry` clears taken out.
    pub fn ledger(&self, alias: &str) -> Ledger {
        let mut ledger = Ledger::of(self.status, alias);
        if self.is_retried {
            for write in ledger.last_write.iter_mut().chain(&mut ledger.proposal) {
                write.attempt = Attempt::Cleared;
            }
            ledger.rejected.clear();
            ledger.overruled = None;
        }
        ledger
    }

    pub fn shown(&self, alias: &str) -> Shown {
        let Some(image) = self.status.image(alias) else { return Shown::default() };
        let warnings = self.status.warnings.iter().filter(|warning| warning.alias.as_deref() == Some(alias));
        let finding = Finding { state: image.state, reason: image.reason, message: image.message.clone() };
        Shown {
            cause: Some(Cause::at(image.step(), finding)),
            since: image.since.as_ref().map(|time| time.0),
            applied: image.applied,
            warnings: warnings.map(|warning| (warning.reason, warning.message.clone())).collect(),
        }
    }
}

impl Ledger {
    /// The Application's generation after a policy's last patch, or 0. An older copy says nothing about that patch.
    pub fn written_generation(status: &PolicyStatus) -> i64 {
        let writes = status.images.iter().filter_map(|image| image.last_write.as_ref());
        writes.filter_map(|write| write.application_generation).max().unwrap_or_default()
    }

    /// The one part that other policies read.
    pub fn claim_of<'s>(status: &'s PolicyStatus, alias: &str) -> Option<&'s Claim> {
        status.image(alias)?.claim.as_ref()
    }

    pub fn of(status: &PolicyStatus, alias: &str) -> Self {
        let Some(image) = status.image(alias) else { return Self::default() };
        let landings = image.landings.iter().filter_map(|landing| {
            let digest = landing.digest.as_ref().and_then(|digest| digest.parse().ok());
            Some(Landed { version: landing.version.parse().ok()?, digest, time: landing.time.0 })
        });
        let proposal = image.proposed_write.as_ref().and_then(write_record);
        Self {
            target: image.target.clone(),
            discovered: image.discovered.clone(),
            claim: image.claim.clone(),
            is_granted: image.claim.as_ref().map_or(image.step() != Step::Claim, |claim| claim.granted),
            selection_hash: image.selection_hash.clone(),
            latest: version(&image.latest),
            seen: image.seen.clone(),
            awaiting_approval: image.awaiting_approval.clone(),
            offered: image.offered.clone(),
            desired: version(&image.desired),
            live: image.live.iter().filter_map(|version| version.parse().ok()).collect(),
            rendered: image.rendered.clone(),
            overruled: image.overruled.clone(),
            intent: image.pending_write.as_ref().and_then(write_record),
            proposal: proposal
                .map(|write| WriteRecord { ended: write.ended.or(implied_end(image)), ..write }),
            last_write: image.last_write.as_ref().and_then(write_record),
            proof: image.proof.clone().unwrap_or_else(|| implied_proof(image)),
            failed_sync: image.failed_sync.clone(),
            degraded_since: (image.degraded_since.as_ref().map(|time| time.0))
                .or(implied_degraded_since(image)),
            healthy_since: image.healthy_since.as_ref().map(|time| time.0),
            landed_at: image.landed_at.as_ref().map(|time| time.0),
            landings: if image.landings.is_empty() {
                implied_landings(status, image)
            } else {
                landings.collect()
            },
            last_good: version(&image.last_good),
            rejected: image.rejected.clone(),
        }
    }
}

fn version(text: &Option<String>) -> Option<Version> {
    text.as_ref()?.parse().ok()
}

fn write_record(write: &Write) -> Option<WriteRecord> {
    let to: Version = write.to.parse().ok()?;
    Some(WriteRecord {
        repository: write.repository.clone(),
        from: version(&write.from),
        digest: write.digest.parse().ok(),
        built: write.built.as_ref().map(|time| time.0),
        choice_hash: write.selection_hash.clone(),
        time: write.time.0,
        attempt: match write.attempts {
            ..=0 => Attempt::Cleared,
            1 => Attempt::First,
            2.. => Attempt::Second,
        },
        fallback: Fallback::new(version(&write.fallback), &to),
        proof: if write.proved {
            Proof::Proved(write.uses.clone())
        } else {
            Proof::Unproven(write.doubt.clone())
        },
        replaced: write.replaced.clone(),
        timers: Timers {
            rollout: write.rollout.clone(),
            refreshed_after: write.refreshed_after.as_ref().map(|time| time.0),
            fetches: write.refreshes.clone(),
            followed: write.followed,
        },
        application_generation: write.application_generation,
        branch: write
            .repo_url
            .clone()
            .zip(write.branch.clone())
            .map(|(repo_url, name)| Branch { repo_url, name }),
        commit: write.commit.clone(),
        pull_request: write.pull_request.clone(),
        ended: write.ended,
        approved_by: write.approved_by.clone(),
        summary: write.summary.clone(),
        provenance: write.provenance.clone(),
        to,
    })
}

pub(super) fn implied_proof(image: &ImageStatus) -> ProofRecord {
    use Reason::*;
    let is_refused = image.state == State::Blocked
        && image.step() == Step::Proof
        && matches!(image.reason, NoEffect | Shadowed | TouchesOtherImages | TouchesOtherFields);
    let has_rendered = is_refused
        || image.discovered.is_some()
        || image.rendered.as_ref().is_some_and(|rendered| !rendered.versions.is_empty())
        || [&image.last_write, &image.proposed_write].into_iter().flatten().any(|write| write.proved);
    ProofRecord { source: has_rendered.then(|| Ledger::ANY_SOURCE.into()), refusal: None }
}

/// The version has failed already, however long ago that was.
pub(super) fn implied_degraded_since(image: &ImageStatus) -> Option<Timestamp> {
    (image.reason == Reason::Degraded).then_some(Ledger::LONG_AGO)
}

pub(super) fn implied_end(image: &ImageStatus) -> Option<ProposalEnd> {
    match (image.reason, &image.proposed_write.as_ref()?.pull_request) {
        (Reason::PullRequestClosed, _) => Some(ProposalEnd::Closed),
        (Reason::EditedElsewhere, Some(_)) => Some(ProposalEnd::Undone),
        _ => None,
    }
}

/// The writes in the history that landed, and then the desired version if it has.
fn implied_landings(status: &PolicyStatus, image: &ImageStatus) -> Vec<Landed> {
    let landed = |version: &String, time: &Option<Time>| {
        let write = image.last_write.as_ref().filter(|write| write.to == *version);
        let digest = write.and_then(|write| write.digest.parse().ok());
        Some(Landed { version: version.parse().ok()?, digest, time: time.as_ref()?.0 })
    };
    let written = status.history.iter().filter(|entry| entry.alias == image.alias);
    let mut all: Vec<Landed> = written.filter_map(|entry| landed(&entry.to, &entry.applied_at)).collect();
    all.extend(image.desired.as_ref().and_then(|desired| landed(desired, &image.landed_at)));
    all.dedup_by(|later, earlier| later.version.is(&earlier.version));
    all
}
