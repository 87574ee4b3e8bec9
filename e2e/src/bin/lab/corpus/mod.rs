//! Runs `landfall init` on each chart and repository of a folder, pushes the next version of each image, and checks with
//! plain `helm` and `kustomize` what has changed. None of landfall's code takes part in that check.

mod images;
mod judge;
mod trial;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use landfall_e2e::{Lab, Scenario, documents};
use serde_json::{Value, json};

use judge::{Outcome, Verdict};

const PARALLEL_TRIALS: usize = 2;
/// In an entry's folder: a list of Applications' sources. Without it, the folder itself is the one source.
const SOURCES: &str = "corpus.yaml";
/// The share of images that must be updated.
const TARGET: f64 = 0.97;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with one folder for each chart or repository.
    folder: PathBuf,

    /// Only the entries of these names.
    #[arg(long, env = "ONLY", value_delimiter = ',')]
    only: Vec<String>,

    /// Print each policy too.
    #[arg(long)]
    policies: bool,
}

pub async fn run(lab: &Arc<Lab>, arguments: Arguments) -> Result<()> {
    let listed = std::fs::read_dir(&arguments.folder)
        .with_context(|| format!("reading {}", arguments.folder.display()))?;
    let mut folders: Vec<PathBuf> =
        listed.map(|entry| Ok(entry?.path().canonicalize()?)).collect::<Result<_>>()?;
    folders.retain(|folder| {
        folder.is_dir() && (arguments.only.is_empty() || arguments.only.contains(&name(folder)))
    });
    folders.sort();
    let mut sources = Vec::new();
    for folder in &folders {
        sources.extend(sources_in(folder)?.into_iter().map(|source| (folder, source)));
    }

    let measure = async |(number, (folder, source)): (usize, &(&PathBuf, Value))| {
        let title = format!("{} {}", name(folder), source["path"].as_str().unwrap_or_default());
        let mut scenario = Scenario::new(lab, &format!("corpus{number}")).await?;
        let measured = trial::run(&mut scenario, folder, source).await;
        scenario.end(&[]).await?;
        let (policy, outcome) = measured.with_context(|| title.clone())?;
        println!("{title}: {outcome}");
        if arguments.policies {
            println!("{policy}");
        }
        Ok(outcome)
    };
    let outcomes = stream::iter(sources.iter().enumerate()).map(measure).buffer_unordered(PARALLEL_TRIALS);
    let outcomes: Vec<Result<Outcome>> = outcomes
        .inspect(|outcome| outcome.as_ref().err().into_iter().for_each(|error| println!("{error:#}")))
        .collect()
        .await;
    report(folders.len(), outcomes)
}

fn report(entries: usize, outcomes: Vec<Result<Outcome>>) -> Result<()> {
    let applications = outcomes.len();
    let outcomes: Vec<Outcome> = outcomes.into_iter().flatten().collect();
    let count = |wanted: Verdict| outcomes.iter().map(|outcome| outcome.count(wanted)).sum::<usize>();
    let [updated, missed, moving] = [Verdict::Updated, Verdict::Missed, Verdict::Moving].map(count);
    let wrong: usize = outcomes.iter().map(|outcome| outcome.wrong.len()).sum();
    let share = updated as f64 / (updated + missed).max(1) as f64;
    println!(
        "\n{entries} charts and repositories, {applications} Applications, {} images: {updated} updated ({:.1}%), \
         {missed} missed, {wrong} wrong changes. Not counted: {moving} with no version in their tag, and left alone.",
        updated + missed,
        share * 100.0
    );
    ensure!(outcomes.len() == applications, "{} could not be measured", applications - outcomes.len());
    ensure!(wrong == 0 && share >= TARGET, "the target is {}% and no wrong change", TARGET * 100.0);
    Ok(())
}

fn sources_in(folder: &Path) -> Result<Vec<Value>> {
    let path = folder.join(SOURCES);
    if !path.exists() {
        return Ok(vec![json!({ "path": "." })]);
    }
    let listed = documents(&std::fs::read_to_string(&path)?)?.pop().unwrap_or_default();
    serde_json::from_value(listed).with_context(|| format!("{} is no list of sources", path.display()))
}

fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into()
}
