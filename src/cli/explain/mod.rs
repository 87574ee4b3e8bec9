//! `landfall explain`

mod chain;
mod leader;
mod policy;
mod set;

use std::process::ExitCode;

use super::cluster::Place;
use super::output::Output;
use super::subject::Subject;
use policy::Report;
use set::SetReport;

#[derive(clap::Args)]
#[command(
    after_help = "The exit code is 0 if every image is Applied, 1 if one is Blocked or Stalled or the policy cannot be \
                        read, and 3 otherwise. It is never 0 while no leader is running."
)]
pub struct Arguments {
    /// The ImageUpdatePolicy, or an ImageUpdatePolicySet. Write iups/NAME for a set that has a policy's name.
    policy: String,

    /// Where landfall's Leases are [default: any namespace, or the policy's without the right to list all].
    #[arg(long, env = "LANDFALL_LEASE_NAMESPACE", value_name = "NAMESPACE")]
    lease_namespace: Option<String>,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    output: Output,
}

#[tokio::main]
pub async fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let cluster = arguments.place.connect().await?;
    let lease_namespace = arguments.lease_namespace.as_deref();
    match Subject::find(&cluster, &arguments.policy).await? {
        Subject::Policy(policy) => {
            let leader = leader::find(&cluster, lease_namespace, &policy).await;
            let report = Report::new(&cluster, &policy, leader).await;
            arguments.output.show(&report, || report.text())?;
            Ok(report.exit_code())
        }
        Subject::Set(set) => {
            let report = SetReport::new(&cluster, &set, lease_namespace).await?;
            arguments.output.show(&report, || report.text())?;
            Ok(report.exit_code())
        }
    }
}
