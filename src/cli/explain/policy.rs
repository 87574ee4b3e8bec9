//! What `explain` says of one policy.

use std::fmt::Write;
use std::process::ExitCode;

use anstyle::Style;
use kube::ResourceExt;
use serde::Serialize;

use super::chain::{Chain, LinkState};
use super::leader::Leader;
use crate::api::{ImageSpec, ImageUpdatePolicy, State, Warning};
use crate::cli::cluster::Cluster;
use crate::cli::exit::UNDECIDED;
use crate::cli::output::{FAINT, STRONG, style_of, styled};
use crate::controller::argo_resource;

/// Its fields are the JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    namespace: String,
    policy: String,
    application: String,
    /// Whether the status is for the policy as it is now.
    is_current: bool,
    leader: Leader,
    images: Vec<Chain>,
    warnings: Vec<Warning>,
}

impl Report {
    pub async fn new(cluster: &Cluster, policy: &ImageUpdatePolicy, leader: Leader) -> Self {
        let application = &policy.spec.application_ref.name;
        // Someone who may read only the policy still gets what its status says.
        let app = cluster.get(&argo_resource("Application"), application).await.ok().flatten();
        let status = policy.status.clone().unwrap_or_default();
        let chain =
            |spec: &ImageSpec| Some(Chain::new(policy, spec, status.image(&spec.alias)?, app.as_ref()));
        Self {
            leader,
            namespace: cluster.namespace.clone(),
            policy: policy.name_any(),
            application: application.clone(),
            is_current: policy.current_status().is_some(),
            images: policy.spec.images.iter().filter_map(chain).collect(),
            warnings: status.warnings,
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        let has_stopped = |image: &Chain| matches!(image.state, State::Blocked | State::Stalled);
        let is_fresh = self.is_current && !matches!(self.leader, Leader::Absent(_));
        if self.is_current && self.images.iter().any(has_stopped) {
            ExitCode::FAILURE
        } else if is_fresh && self.images.iter().all(|image| image.state == State::Applied) {
            ExitCode::SUCCESS
        } else {
            UNDECIDED.into()
        }
    }

    pub fn text(&self) -> anyhow::Result<String> {
        let mut text =
            format!("Policy {}/{}, for Application {}\n", self.namespace, self.policy, self.application);
        let caution = |words: &str| styled(style_of(State::Pending), words);
        match &self.leader {
            Leader::Running => {}
            Leader::Absent(why) => {
                let words =
                    format!("No leader is running, so nothing is updated and all below may be stale: {why}.");
                writeln!(text, "{}", styled(style_of(State::Stalled), words))?;
            }
            Leader::Unknown(why) => {
                writeln!(
                    text,
                    "{}",
                    styled(FAINT, format!("It is not known whether landfall is running: {why}."))
                )?;
            }
        }
        if !self.is_current && !matches!(self.leader, Leader::Absent(_)) {
            let advice = format!(
                "landfall has not acted on this version of the policy. If that lasts, check that it runs and watches namespace {}.",
                self.namespace
            );
            writeln!(text, "{}", caution(&advice))?;
        }
        for image in &self.images {
            let style = style_of(image.state);
            writeln!(
                text,
                "\n{}  {}",
                styled(STRONG, &image.alias),
                styled(style, format!("{} ({})", image.state, image.reason))
            )?;
            for link in &image.links {
                let (sign, own, detail) = match link.standing {
                    LinkState::Passed => ("✓", style_of(State::Applied), Style::new()),
                    LinkState::Waiting => ("…", style, STRONG),
                    LinkState::Stopped => ("✗", style, STRONG),
                    LinkState::NotReached => ("·", FAINT, FAINT),
                };
                writeln!(
                    text,
                    "  {} {}",
                    styled(own, sign),
                    styled(detail, format!("{:<11} {}", link.link.to_string(), link.detail))
                )?;
                if matches!(link.standing, LinkState::Waiting | LinkState::Stopped) {
                    writeln!(text, "    {:<11} {}", "", styled(style, format!("↳ {}", image.message)))?;
                }
            }
        }
        for Warning { reason, alias, message } in &self.warnings {
            let about = alias.as_ref().map(|alias| format!("{alias}: ")).unwrap_or_default();
            write!(text, "\n{}", caution(&format!("Warning ({reason}): {about}{message}")))?;
        }
        Ok(if self.warnings.is_empty() { text } else { text + "\n" })
    }
}
