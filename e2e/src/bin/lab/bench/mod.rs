//! `make bench`: landfall on a fleet that grows to 5,000 Applications, and argocd-image-updater on the same.
//! Argo CD does not run, so that only the updater's work is measured. `docs/performance.md` has the method.

mod git;
mod idle;
mod index;
mod latency;
mod messages;
mod monorepo;
mod neighbours;
mod patches;
mod peer;
mod plot;
mod promotion;
mod scale;
mod table;
mod wait;
mod workload;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use landfall_e2e::Lab;

use peer::Peer;
use table::Table;
use workload::Workload;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these parts.
    #[arg(long, env = "ONLY", value_delimiter = ',')]
    only: Vec<Part>,

    /// Where to write the plot of cost against fleet size.
    #[arg(long, env = "PLOT")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// An update of 1,000 Applications, with proof and without.
    Fleet,
    /// Webhooks for others during such an update, and the chat messages for it.
    Latency,
    Git,
    /// From 500 Applications to 5,000.
    Large,
    Neighbours,
    Monorepo,
    Promotion,
    /// A large Helm repository.
    Index,
}

impl Arguments {
    fn has(&self, part: Part) -> bool {
        self.only.is_empty() || self.only.contains(&part)
    }
}

pub async fn run(lab: &Lab, arguments: Arguments) -> Result<()> {
    let (mut fleet, mut table, mut later) = (Workload::new(lab).await?, Table::default(), Table::default());
    // These run while the fleet is empty.
    if arguments.has(Part::Index) {
        index::measure(lab, &mut later).await?;
    }
    if arguments.has(Part::Neighbours) {
        neighbours::measure(&fleet, &mut later).await?;
    }
    if arguments.has(Part::Monorepo) {
        monorepo::measure(&fleet, &mut later).await?;
    }
    if arguments.has(Part::Promotion) {
        promotion::measure(&fleet, &mut later).await?;
    }
    on_a_fleet(&mut fleet, &arguments, &mut table).await?;
    table.append(later);
    println!("\n{table}");
    ensure!(table.holds(), "a target is missed");
    Ok(())
}

async fn on_a_fleet(fleet: &mut Workload<'_>, arguments: &Arguments, table: &mut Table) -> Result<()> {
    let peer = match landfall_e2e::peer::binary()? {
        Some(binary) => Some(Peer::install(fleet.lab, binary).await?),
        None => None,
    };
    let (mut points, mut later) = (Vec::new(), Table::default());
    if arguments.has(Part::Large) {
        points.push(scale::grow_and_update(fleet, 500).await?);
    }
    if arguments.has(Part::Fleet) || arguments.has(Part::Latency) {
        points.push(scale::grow_and_update(fleet, 1000).await?);
    }
    if arguments.has(Part::Latency) {
        latency::during_an_update(fleet, &mut later).await?;
        messages::measure(fleet, &mut later).await?;
    }
    if arguments.has(Part::Git) {
        git::measure(fleet, peer.as_ref(), &mut later).await?;
    }
    if let Some(proved) = points.last().filter(|_| arguments.has(Part::Fleet)) {
        scale::compare(fleet, proved, peer.as_ref(), table).await?;
    }
    table.append(later);
    if arguments.has(Part::Large) {
        points.push(scale::grow_and_update(fleet, 5000).await?);
        scale::growth(&points, table);
        idle::measure(fleet, table).await?;
        latency::under_churn(fleet, table).await?;
    }
    if let Some(path) = &arguments.plot {
        std::fs::write(path, plot::draw(&points))?;
    }
    Ok(())
}
