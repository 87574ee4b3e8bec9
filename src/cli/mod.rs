//! The command line: one file for each command.

mod approve;
mod changes;
mod cluster;
mod completions;
mod crd;
mod diff;
mod docker;
mod exit;
mod explain;
mod history;
mod init;
mod listen;
mod migrate;
mod named_version;
mod notify;
mod output;
mod render;
mod renderer;
mod run;
mod status;
mod subject;
mod table;
mod tags;
mod wait;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::api::ApprovalDecision;
use exit::{UNDECIDED, refuse_flag};
use output::print;

/// Keeps the container images of Argo CD Applications up to date, and says when they have landed.
#[derive(Parser)]
#[command(name = "landfall", version)]
pub enum Command {
    /// Run the operator, in the cluster of its Pod or of KUBECONFIG.
    Run(Box<run::Arguments>),
    /// Print a policy for an Application, with its images, their targets and a cautious selection for each.
    Init(init::Arguments),
    /// Show each image and chart: what runs, what is newest, and what it waits for. Trouble comes first.
    Status(status::Arguments),
    /// Show what a policy has written, when, and who approved it.
    History(history::Arguments),
    /// Follow each image of a policy from the registry to the Pods, and show where it stops.
    Explain(explain::Arguments),
    /// Wait until a version has landed, and fail as soon as it is clear that it will not.
    Wait(wait::Arguments),
    /// Print what a waiting update changes in the manifests.
    Diff(diff::Arguments),
    /// Show the versions that wait for approval, and approve them.
    Approve(approve::Arguments),
    /// Bar the versions that wait for approval, or others, by their digests.
    Reject(approve::Arguments),
    /// Have a notifier send a sample.
    Notify(notify::Arguments),
    /// Print the policies and chart values that take the place of argocd-image-updater's configuration.
    Migrate(migrate::Arguments),
    /// Rank a repository's tags as a policy would, with your Docker login, and say why each loser lost.
    Tags(tags::Arguments),
    /// Print an Application's manifests, as landfall renders them for a proof.
    Render(render::Arguments),
    /// Print the CustomResourceDefinitions.
    Crd(crd::Arguments),
    /// Print the completions for a shell.
    Completions(completions::Arguments),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        // It fails only if a provider is installed already.
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        match self {
            Self::Explain(arguments) => return explain::execute(arguments),
            Self::Wait(arguments) => return wait::execute(arguments),
            Self::Run(arguments) => run::execute(*arguments),
            Self::Status(arguments) => status::execute(arguments),
            Self::History(arguments) => history::execute(arguments),
            Self::Notify(arguments) => notify::execute(arguments),
            Self::Diff(arguments) => diff::execute(arguments),
            Self::Init(arguments) => init::execute(arguments),
            Self::Approve(arguments) => approve::execute(arguments, ApprovalDecision::Approve),
            Self::Reject(arguments) => approve::execute(arguments, ApprovalDecision::Reject),
            Self::Migrate(arguments) => migrate::execute(arguments),
            Self::Tags(arguments) => tags::execute(arguments),
            Self::Render(arguments) => render::execute(arguments),
            Self::Crd(arguments) => crd::execute(arguments),
            Self::Completions(arguments) => completions::execute(arguments, Self::command()),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
