//! What `explain` says of a set: its sum, whom it skips, and the chains of the policies that most need attention.

use std::fmt::Write;
use std::process::ExitCode;

use anstyle::Style;
use kube::ResourceExt;
use serde::Serialize;

use super::leader;
use super::policy::Report;
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet, SetStatus, Skipped, State};
use crate::cli::cluster::Cluster;
use crate::cli::exit::UNDECIDED;
use crate::cli::output::{style_of, styled};
use crate::cli::subject;

const SHOWN: usize = 10;

/// Its fields are the JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetReport {
    namespace: String,
    set: String,
    /// Whether the status is for the set as it is now.
    is_current: bool,
    status: SetStatus,
    /// The worst first.
    policies: Vec<Report>,
    /// How many policies are left out.
    more: usize,
}

impl SetReport {
    pub async fn new(
        cluster: &Cluster,
        set: &ImageUpdatePolicySet,
        lease_namespace: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut members = subject::members(cluster, set).await?;
        let urgency = |policy: &ImageUpdatePolicy| {
            let status = policy.current_status()?;
            Some(status.reason?.precedence(status.state?))
        };
        members.sort_by_key(urgency);
        let mut policies = Vec::new();
        for policy in members.iter().take(SHOWN) {
            policies.push(
                Report::new(cluster, policy, leader::find(cluster, lease_namespace, policy).await).await,
            );
        }
        let status = set.status.clone().unwrap_or_default();
        Ok(Self {
            namespace: cluster.namespace.clone(),
            set: set.name_any(),
            is_current: status.observed_generation == set.metadata.generation,
            more: members.len() - policies.len(),
            status,
            policies,
        })
    }

    pub fn exit_code(&self) -> ExitCode {
        let codes: Vec<ExitCode> = self.policies.iter().map(Report::exit_code).collect();
        match self.status.state.filter(|_| self.is_current) {
            Some(State::Blocked | State::Stalled) => ExitCode::FAILURE,
            _ if codes.contains(&ExitCode::FAILURE) => ExitCode::FAILURE,
            Some(State::Applied) if codes.iter().all(|code| *code == ExitCode::SUCCESS) => ExitCode::SUCCESS,
            _ => UNDECIDED.into(),
        }
    }

    pub fn text(&self) -> anyhow::Result<String> {
        let SetStatus { matched, applied, state, reason, message, skipped, .. } = &self.status;
        let mut text = format!("Set {}/{}\n", self.namespace, self.set);
        match state.zip(*reason).filter(|_| self.is_current) {
            Some((state, reason)) => {
                let sum = format!("It selects {matched} Applications, and {applied} policies are applied.");
                let standing = styled(style_of(state), format!("{state} ({reason})"));
                writeln!(text, "{standing}: {}\n{sum}", styled(Style::new(), message))?;
            }
            None => writeln!(
                text,
                "landfall has not acted on this version of the set. If that lasts, check that it runs."
            )?,
        }
        for Skipped { application, reason, message } in skipped {
            writeln!(
                text,
                "{}",
                styled(style_of(State::Held), format!("Skipped ({reason}): {application}: {message}"))
            )?;
        }
        for policy in &self.policies {
            write!(text, "\n{}", policy.text()?)?;
        }
        if self.more > 0 {
            writeln!(text, "\n{} more policies stand no worse.", self.more)?;
        }
        Ok(text)
    }
}
