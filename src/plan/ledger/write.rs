//! Writes a ledger back into an image's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::read::{implied_degraded_since, implied_end, implied_proof};
use super::types::{Attempt, Landed, Ledger, Proof, Shown, WriteRecord};
use crate::api::{ImageStatus, Landing, Write};
use crate::image::Version;
use crate::plan::cause::Cause;

/// What the other fields imply is left out, which keeps most statuses small, and as an earlier release left them.
pub fn to_status(alias: &str, ledger: &Ledger, shown: &Shown) -> ImageStatus {
    let written = ledger.last_write.as_ref().and_then(|write| write.digest.as_ref());
    let is_implied = |landings: &[Landed]| matches!(landings, [only] if Some(only.time) == ledger.landed_at && only.digest.as_ref().is_none_or(|own| Some(own) == written));
    let mut status = ImageStatus {
        alias: alias.into(),
        since: shown.since.map(Time),
        applied: shown.applied,
        target: ledger.target.clone(),
        discovered: ledger.discovered.clone(),
        claim: ledger.claim.clone(),
        selection_hash: ledger.selection_hash.clone(),
        latest: text(ledger.latest.as_ref()),
        seen: ledger.seen.clone(),
        awaiting_approval: ledger.awaiting_approval.clone(),
        offered: ledger.offered.clone(),
        desired: text(ledger.desired.as_ref()),
        live: ledger.live.iter().map(ToString::to_string).collect(),
        rendered: ledger.rendered.clone(),
        overruled: ledger.overruled.clone(),
        pending_write: ledger.intent.as_ref().map(write),
        proposed_write: ledger.proposal.as_ref().map(write),
        last_write: ledger.last_write.as_ref().map(write),
        failed_sync: ledger.failed_sync.clone(),
        healthy_since: ledger.healthy_since.map(Time),
        landed_at: ledger.landed_at.map(Time),
        landings: ledger.landings.iter().filter(|_| !is_implied(&ledger.landings)).map(landing).collect(),
        last_good: text(ledger.last_good.as_ref()),
        rejected: ledger.rejected.clone(),
        ..ImageStatus::default()
    };
    if let Some(Cause { step, finding }) = &shown.cause {
        (status.state, status.reason, status.message) =
            (finding.state, finding.reason, finding.message.clone());
        status.step = Some(*step).filter(|step| *step != status.step());
    }
    status.proof = Some(ledger.proof.clone()).filter(|proof| *proof != implied_proof(&status));
    status.degraded_since =
        ledger.degraded_since.filter(|_| implied_degraded_since(&status).is_none()).map(Time);
    let implied = implied_end(&status);
    status.proposed_write.iter_mut().for_each(|write| _ = write.ended.take_if(|end| Some(*end) == implied));
    status
}

fn text(version: Option<&Version>) -> Option<String> {
    version.map(ToString::to_string)
}

fn landing(landed: &Landed) -> Landing {
    Landing {
        version: landed.version.to_string(),
        digest: landed.digest.as_ref().map(ToString::to_string),
        time: Time(landed.time),
    }
}

fn write(record: &WriteRecord) -> Write {
    let (repo_url, branch) = record.branch.clone().map(|branch| (branch.repo_url, branch.name)).unzip();
    Write {
        repository: record.repository.clone(),
        from: text(record.from.as_ref()),
        to: record.to.to_string(),
        digest: record.digest.as_ref().map(ToString::to_string).unwrap_or_default(),
        built: record.built.map(Time),
        selection_hash: record.choice_hash.clone(),
        time: Time(record.time),
        attempts: match record.attempt {
            Attempt::Cleared => 0,
            Attempt::First => 1,
            Attempt::Second => 2,
        },
        fallback: text(record.good_version()),
        proved: record.proof.is_proved(),
        uses: record.proof.uses().into(),
        doubt: match &record.proof {
            Proof::Proved(_) => None,
            Proof::Unproven(why) => why.clone(),
        },
        replaced: record.replaced.clone(),
        rollout: record.timers.rollout.clone(),
        refreshed_after: record.timers.refreshed_after.map(Time),
        followed: record.timers.followed,
        refreshes: record.timers.fetches.clone(),
        application_generation: record.application_generation,
        repo_url,
        branch,
        commit: record.commit.clone(),
        pull_request: record.pull_request.clone(),
        ended: record.ended,
        approved_by: record.approved_by.clone(),
        summary: record.summary.clone(),
        provenance: record.provenance.clone(),
    }
}
