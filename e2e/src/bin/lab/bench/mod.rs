//! `make bench`: landfall on a fleet that grows to 5,000 Applications, and argocd-image-updater on the same.
//! Argo CD does not run, so that only the updater's work is measured. `docs/performance.md` has the method.

mod git;
mod index;
mod latency;
mod patches;
mod peer;
mod plot;
mod proof;
mod scale;
mod table;
mod wait;
mod workload;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use landfall_e2e::Lab;

use peer::Peer;
use table::Table;
use workload::Workload;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these parts.
    #[arg(long, env = "ONLY", value_delimiter = ',', default_values = ["sizes", "large", "proof", "latency", "git", "idle", "index"])]
    only: Vec<Part>,

    /// Where to write the plot of cost against fleet size.
    #[arg(long, env = "PLOT")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// An update of the whole fleet, at each size.
    Sizes,
    /// Grow past 1,000.
    Large,
    /// Repeat each other part with proof on.
    Proof,
    Latency,
    Git,
    Idle,
    /// A large Helm repository. It needs no fleet.
    Index,
}

pub async fn run(lab: &Lab, arguments: Arguments) -> Result<()> {
    let mut table = Table::default();
    if arguments.only.contains(&Part::Index) {
        index::measure(lab, &mut table).await?;
    }
    if arguments.only != [Part::Index] {
        on_a_fleet(lab, &arguments, &mut table).await?;
    }
    println!("\n{table}");
    ensure!(table.holds(), "a target is missed");
    Ok(())
}

async fn on_a_fleet(lab: &Lab, arguments: &Arguments, table: &mut Table) -> Result<()> {
    let has = |part: Part| arguments.only.contains(&part);
    let peer = match landfall_e2e::peer::binary()? {
        Some(binary) => Some(Peer::install(lab, binary).await?),
        None => None,
    };
    let (mut fleet, mut points) = (Workload::new(lab).await?, Vec::new());
    for size in [500, 1000, 5000].into_iter().filter(|size| *size <= 1000 || has(Part::Large)) {
        fleet.grow(size).await?;
        for is_proved in [false, true].into_iter().filter(|is_proved| !is_proved || has(Part::Proof)) {
            fleet.prove(is_proved).await?;
            if has(Part::Sizes) {
                points.push(scale::update(&mut fleet).await?);
            }
            if size == 5000 && has(Part::Latency) {
                latency::under_churn(&fleet, table).await?;
            }
            if size == 5000 && has(Part::Idle) {
                scale::idle(&fleet, table).await?;
            }
        }
        if size == 1000 {
            fleet.prove(false).await?;
            if has(Part::Sizes) {
                scale::compare(&mut fleet, &points, peer.as_ref(), table).await?;
            }
            if has(Part::Latency) {
                latency::beside_a_bare_patch(&fleet, table).await?;
                proof::measure(&fleet, table).await?;
            }
            if has(Part::Git) {
                git::measure(&fleet, peer.as_ref(), has(Part::Proof), table).await?;
            }
        }
    }
    scale::growth(&points, table);
    if let Some(path) = &arguments.plot {
        std::fs::write(path, plot::draw(&points))?;
    }
    Ok(())
}
