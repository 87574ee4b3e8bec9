//! Reads the build times of many tags beside the worker, which meanwhile serves its repository's other selections.

use std::collections::HashSet;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::oneshot;

use crate::api::Select;
use crate::image::Tag;
use crate::registry::catalog::Catalog;
use crate::registry::error::RegistryError;
use crate::runtime::Task;

/// So many are read within a round.
pub const FEW: usize = 16;

/// The catalog that has read them, and whether it got through.
pub struct Dated {
    pub catalog: Catalog,
    pub outcome: Result<(), RegistryError>,
    /// The selections that have waited for it.
    pub selections: Vec<Select>,
}

struct Job {
    number: u64,
    tags: HashSet<Tag>,
    selections: Vec<Select>,
    _task: Task,
}

type Ending = (u64, Option<(Catalog, Result<(), RegistryError>)>);

#[derive(Default)]
pub struct Dating {
    jobs: Vec<Job>,
    endings: FuturesUnordered<BoxFuture<'static, Ending>>,
    started: u64,
}

impl Dating {
    /// A selection waits for a job that is under way only if that has all its tags, and not many more.
    pub fn start(&mut self, select: &Select, tags: Vec<Tag>, catalog: impl FnOnce() -> Catalog) {
        if self.jobs.iter().any(|job| job.selections.contains(select)) {
            return;
        }
        let covers = |job: &&mut Job| {
            job.tags.len() <= 2 * tags.len() && tags.iter().all(|tag| job.tags.contains(tag))
        };
        if let Some(job) = self.jobs.iter_mut().find(covers) {
            return job.selections.push(select.clone());
        }
        self.started += 1;
        let (number, (end, ended), mut catalog) = (self.started, oneshot::channel(), catalog());
        let wanted = tags.iter().cloned().collect();
        let task = Task::spawn(async move {
            let outcome = catalog.read_builds(&tags).await;
            end.send((catalog, outcome)).ok();
        });
        self.jobs.push(Job { number, tags: wanted, selections: vec![select.clone()], _task: task });
        self.endings.push(ended.map(move |ended| (number, ended.ok())).boxed());
    }

    /// Stops the jobs that nobody waits for.
    pub fn retain(&mut self, is_wanted: impl Fn(&Select) -> bool) {
        self.jobs.retain(|job| job.selections.iter().any(&is_wanted));
    }

    /// It never returns while no job is under way. One that has panicked is started again in the next round.
    pub async fn next(&mut self) -> Dated {
        while let Some((number, ending)) = self.endings.next().await {
            let job = self.jobs.extract_if(.., |job| job.number == number).next();
            if let Some((job, (catalog, outcome))) = job.zip(ending) {
                return Dated { catalog, outcome, selections: job.selections };
            }
        }
        std::future::pending().await
    }
}
