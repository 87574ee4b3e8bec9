//! `landfall wait`

mod set;
mod verdict;
mod waiter;

use std::process::ExitCode;
use std::time::Duration;

use anstyle::Style;
use kube::ResourceExt;
use serde::Serialize;
use tokio::time::timeout;

use super::cluster::Place;
use super::output::{Output, STRONG, style_of, styled};
use super::subject::Subject;
use super::{UNDECIDED, refuse_flag};
use crate::api::State;
use set::SetWaiter;
use verdict::{Awaited, VersionReport, WaitOutcome};
use waiter::Waiter;

#[derive(clap::Args)]
#[command(
    after_help = "The exit code is 0 once all have landed, 1 as soon as one will not, 2 for a wrong flag, and 3 if the \
                        time runs out."
)]
pub struct Arguments {
    /// The ImageUpdatePolicy, or an ImageUpdatePolicySet. Write iups/NAME for a set that has a policy's name.
    policy: String,

    /// The version to wait for: a tag, tag@digest or a digest. May be repeated [default: each image's latest].
    #[arg(
        long = "image",
        visible_alias = "chart",
        env = "LANDFALL_IMAGE",
        value_name = "ALIAS=TAG",
        value_delimiter = ','
    )]
    images: Vec<Awaited>,

    /// How long to wait, such as 90s or 1h.
    #[arg(long, env = "LANDFALL_TIMEOUT", default_value = "15m", value_parser = duration)]
    timeout: Duration,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    output: Output,
}

/// Its fields are the JSON.
#[derive(Serialize)]
struct Report {
    outcome: WaitOutcome,
    images: Vec<VersionReport>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|parsed| !parsed.is_negative());
    parsed.map(Into::into).ok_or("write a duration such as 90s or 1h")
}

#[tokio::main]
pub async fn execute(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let cluster = arguments.place.connect().await?;
    let report = match Subject::find(&cluster, &arguments.policy).await? {
        Subject::Policy(policy) => {
            let mut awaited = arguments.images;
            if awaited.is_empty() {
                awaited.extend(policy.spec.images.iter().map(|image| Awaited::latest(&image.alias)));
            }
            awaited
                .iter()
                .try_for_each(|awaited| awaited.check(&policy))
                .unwrap_or_else(|why| refuse_flag(&why));
            let mut waiter = Waiter::new(&policy, awaited, false);
            timeout(arguments.timeout, waiter.follow(&cluster, &policy.name_any()))
                .await
                .unwrap_or(Ok(()))?;
            Report { outcome: waiter::outcome(&waiter.images), images: waiter.images }
        }
        Subject::Set(set) => {
            let mut waiter = SetWaiter::new(*set, arguments.images);
            timeout(arguments.timeout, waiter.follow(&cluster)).await.unwrap_or(Ok(()))?;
            Report { outcome: waiter.outcome(), images: waiter.images().cloned().collect() }
        }
    };
    arguments.output.show(&report, || Ok(report.images.iter().map(line).collect()))?;
    Ok(match report.outcome {
        WaitOutcome::Landed => ExitCode::SUCCESS,
        WaitOutcome::Failed => ExitCode::FAILURE,
        WaitOutcome::Waiting => {
            eprintln!("landfall: not landed within {:?}", arguments.timeout);
            UNDECIDED.into()
        }
    })
}

fn line(verdict: &VersionReport) -> String {
    let (state, words) = match verdict.outcome {
        WaitOutcome::Landed => (State::Applied, "has landed"),
        WaitOutcome::Waiting => (State::Pending, "has not landed yet"),
        WaitOutcome::Failed => (State::Stalled, "will not land"),
    };
    let what = styled(
        STRONG,
        format!("{} {}", verdict.title(), verdict.version.as_deref().unwrap_or_default()).trim_end(),
    );
    let reason = verdict.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!(
        "{what} {}: {}\n",
        styled(style_of(state), format!("{words}{reason}")),
        styled(Style::new(), &verdict.message)
    )
}
