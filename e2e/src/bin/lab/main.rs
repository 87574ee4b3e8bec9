//! `make demo`, `make lab`, `make bench` and `make corpus`.

mod bench;
mod corpus;
mod demo;
mod play;

use anyhow::Result;
use clap::Parser;
use landfall_e2e::{Lab, Programs, Purpose};

#[derive(Parser)]
enum Command {
    /// Show a wrong key being caught, an update landing, and a parent being refused.
    Demo,
    /// Keep a lab up until Ctrl-C.
    Up,
    /// Measure cost and speed.
    Bench(bench::Arguments),
    /// Measure how many images of real charts and repositories `landfall init` keeps up to date.
    Corpus(corpus::Arguments),
}

fn main() -> Result<()> {
    let command = Command::parse();
    landfall_e2e::isolate_real_argocd()?;
    let (programs, _cleanup) = Programs::new()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        let work = async {
            println!("Starting the lab on loopback…");
            match command {
                Command::Demo => demo::run(&Lab::start(programs).await?).await,
                Command::Up => play::run(&Lab::start(programs).await?).await,
                Command::Corpus(arguments) => corpus::run(&Lab::start(programs).await?, arguments).await,
                Command::Bench(arguments) => {
                    bench::run(&Lab::without_argocd(programs, Purpose::Bench).await?, arguments).await
                }
            }
        };
        tokio::select! {
            result = work => result,
            interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
        }
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    result
}
