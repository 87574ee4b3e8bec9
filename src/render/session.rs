//! The renders that answer one query. Each source is fetched once, so that all of them see one revision of it.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::error::RenderError;
use super::manifests::Manifests;
use super::output::Render;
use super::pool::{RenderPermit, RenderPool};
use crate::argocd::files::Tree;
use crate::argocd::recipe::{
    self, FetchedSource, FetchedSources, Origin, Probe, RecipeError, RenderRecipe, RenderSpec,
};
use crate::image::Reference;
use crate::plan::proof::RenderInput;
use crate::runtime::Rank;

/// The most repositories, charts and files that are fetched for one Application.
const MOST_FETCHES: usize = 200;

/// What an answer was made from. While that stays the same, so does the answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct SourceFingerprints {
    /// For each source that was read: its index, and its recipe's fingerprint or why it has no recipe.
    recipes: Vec<(usize, Result<String, RenderError>)>,
    /// Whether an outage kept something from being read or rendered. Such an answer is never reused.
    had_outage: bool,
}

pub struct RenderSession<'a> {
    pool: &'a RenderPool,
    input: &'a RenderInput,
    not_before: Instant,
    rank: Rank,
    pub(super) sources: FetchedSources,
    /// The permit is given back while something is fetched, so that a slow server holds up no other render.
    permit: Option<RenderPermit>,
    /// The renders of unchanged sources, by the sources' indexes.
    baselines: HashMap<Vec<usize>, Arc<Render>>,
    pub(super) fingerprints: SourceFingerprints,
}

/// The Application and its repositories as they would be after some change.
#[derive(Clone)]
pub(super) struct ChangedInput {
    pub spec: RenderSpec,
    /// The repositories in which files have been edited.
    pub edited: HashMap<Origin, FetchedSource>,
    pub probe: Probe,
}

/// The sources that a query has to render.
#[derive(Default)]
pub(super) struct RelevantSources {
    pub indexes: Vec<usize>,
    /// The outage that has kept out a source which might belong here. The others can then still show that a
    /// write does harm, but not that it works.
    pub outage: Option<String>,
}

impl RelevantSources {
    /// Leaves out a source that has no recipe. One that landfall can never render, such as a plugin's, does
    /// not count against the result.
    pub fn skip(&mut self, error: RenderError) {
        if let RenderError::Outage(why) = error {
            self.outage.get_or_insert(why);
        }
    }
}

#[derive(Clone, Copy)]
enum Caching {
    Use,
    Bypass,
}

impl<'a> RenderSession<'a> {
    /// Branches and version ranges are resolved as they were at `not_before`, or later.
    pub async fn new(pool: &'a RenderPool, input: &'a RenderInput, not_before: Instant) -> Self {
        let installation = pool.fetcher.installation().await;
        Self {
            pool,
            input,
            not_before,
            rank: Rank::default(),
            sources: FetchedSources {
                by_origin: HashMap::new(),
                installation,
                byte_limit: pool.limits.render_bytes,
            },
            permit: None,
            baselines: HashMap::new(),
            fingerprints: SourceFingerprints::default(),
        }
    }

    pub(super) fn ranked(self, rank: Rank) -> Self {
        Self { rank, ..self }
    }

    /// Leaves the output of an unchanged source in the pool's cache.
    pub(super) async fn warm(&mut self, source: usize) -> Result<(), RenderError> {
        let recipe = self.recipe(source).await?;
        if recipe.tool.program().is_some() && !self.pool.has_output(&recipe, &self.input.retry) {
            self.pool.output(&recipe, &self.input.retry, self.rank).await?;
        }
        Ok(())
    }

    pub fn spec(&self) -> &'a RenderSpec {
        &self.input.blueprint
    }

    /// The policy's `landfall.dev/retry` annotation.
    pub(super) fn retry(&self) -> Option<&'a str> {
        self.input.retry.as_deref()
    }

    /// Renders these sources unchanged.
    pub async fn baseline(&mut self, sources: &[usize]) -> Result<Arc<Render>, RenderError> {
        if let Some(known) = self.baselines.get(sources) {
            return Ok(known.clone());
        }
        let mut recipes = Vec::new();
        for index in sources {
            recipes.push((*index, self.recipe(*index).await?));
        }
        let render = Arc::new(self.run(recipes, Caching::Use).await?);
        self.baselines.insert(sources.into(), render.clone());
        Ok(render)
    }

    /// Runs a render's recipes again, past the cache. Whatever then differs is random, such as a generated key.
    pub(super) async fn repeat(&mut self, render: &Render) -> Result<Render, RenderError> {
        self.run(render.recipes.clone(), Caching::Bypass).await
    }

    pub(super) fn unchanged(&self) -> ChangedInput {
        ChangedInput { spec: self.spec().clone(), edited: HashMap::new(), probe: Probe::default() }
    }

    pub(super) async fn render(
        &mut self,
        changed: &ChangedInput,
        sources: &[usize],
    ) -> Result<Render, RenderError> {
        let mut recipes = Vec::new();
        for index in sources {
            recipes.push((*index, self.prepare(changed, *index).await?));
        }
        self.run(recipes, Caching::Use).await
    }

    pub(super) async fn probe(&mut self, source: usize, probe: Probe) -> Result<Render, RenderError> {
        self.render(&ChangedInput { probe, ..self.unchanged() }, &[source]).await
    }

    /// The images that a packaged chart has with its own values.
    pub async fn default_images(&mut self, package: &Origin) -> Result<Vec<Reference>, RenderError> {
        let alone = ChangedInput { spec: self.spec().of_package(package), ..self.unchanged() };
        // That source may spell the repository in another way.
        let fetched = self.fetch(package).await;
        let alone = ChangedInput { edited: [(alone.spec.origin(0), fetched?)].into(), ..alone };
        Ok(self.render(&alone, &[0]).await?.images().cloned().collect())
    }

    /// The recipe of an unchanged source. Its fingerprint is recorded.
    pub(super) async fn recipe(&mut self, source: usize) -> Result<Arc<RenderRecipe>, RenderError> {
        let recipe = self.prepare(&self.unchanged(), source).await;
        let recorded = &mut self.fingerprints.recipes;
        if !recorded.iter().any(|(index, _)| *index == source) {
            recorded.push((source, recipe.clone().map(|recipe| recipe.fingerprint.clone())));
        }
        recipe
    }

    /// A source, and the later ones that could replace its objects: of two sources with one object, Argo CD
    /// takes the last.
    pub(super) async fn with_later_sources(&mut self, source: usize) -> RelevantSources {
        let spec = self.spec();
        let mut sources = RelevantSources { indexes: vec![source], outage: None };
        for later in spec.rendered().filter(|index| spec.has_repeats && *index > source) {
            match self.recipe(later).await {
                Ok(_) => sources.indexes.push(later),
                Err(error) => sources.skip(error),
            }
        }
        sources
    }

    /// Whether the sources are still what an earlier answer was made from.
    pub(super) async fn sources_match(&mut self, earlier: &SourceFingerprints) -> bool {
        if earlier.had_outage {
            return false;
        }
        for (source, _) in &earlier.recipes {
            self.recipe(*source).await.ok();
        }
        self.fingerprints == *earlier
    }

    pub(super) async fn fetch(&mut self, origin: &Origin) -> Result<FetchedSource, RenderError> {
        let fetched = match self.sources.by_origin.get(origin) {
            Some(known) => known.clone(),
            None if self.sources.by_origin.len() >= MOST_FETCHES => {
                let why = format!("the source needs over {MOST_FETCHES} repositories, charts and files");
                return Err(RenderError::Unrenderable(why));
            }
            None => {
                self.permit = None;
                let fetched = self.pool.fetcher.fetch(self.input, origin, self.not_before).await;
                self.sources.by_origin.insert(origin.clone(), fetched.clone());
                fetched
            }
        };
        self.note_outage(fetched.map_err(Into::into))
    }

    /// Fetches one origin, and reads its files.
    pub async fn read_tree<T: Send + 'static>(
        &mut self,
        origin: &Origin,
        read: impl FnOnce(Tree<'_>) -> T + Send + 'static,
    ) -> Result<T, RenderError> {
        let fetched = self.fetch(origin).await?;
        self.read_files(move || read(fetched.tree())).await
    }

    /// Runs `read`, which reads from fetched sources, on a thread that may block. If a mirror could not be
    /// read meanwhile, that is the error, whatever `read` has made of it.
    pub(super) async fn read_files<T: Send + 'static>(
        &mut self,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, RenderError> {
        let result = spawn_blocking(read).await.map_err(RenderError::from);
        let result = self.sources.check_reads().map_err(RenderError::from).and(result);
        self.note_outage(result)
    }

    /// Makes a source's recipe, and fetches whatever that turns out to need.
    pub(super) async fn prepare(
        &mut self,
        changed: &ChangedInput,
        source: usize,
    ) -> Result<Arc<RenderRecipe>, RenderError> {
        loop {
            // While nothing has been fetched, a try only tells what to fetch, and needs no permit.
            if !self.sources.by_origin.is_empty() {
                self.hold_permit(source).await;
            }
            let ChangedInput { spec, edited, probe } = changed.clone();
            let mut sources = self.sources.clone();
            sources.by_origin.extend(edited.into_iter().map(|(origin, fetched)| (origin, Ok(fetched))));
            match self.read_files(move || recipe::prepare(&spec, source, &sources, &probe)).await? {
                Ok(recipe) => return Ok(recipe.into()),
                Err(RecipeError::NeedsFetch(origin)) => drop(self.fetch(&origin).await?),
                Err(RecipeError::Failed(error)) => return self.note_outage(Err(error.into())),
            }
        }
    }

    async fn hold_permit(&mut self, source: usize) {
        if self.permit.is_none() {
            self.permit = Some(self.pool.permit(self.spec().place(source), self.rank).await);
        }
    }

    async fn run(
        &mut self,
        recipes: Vec<(usize, Arc<RenderRecipe>)>,
        caching: Caching,
    ) -> Result<Render, RenderError> {
        let mut outputs = Vec::new();
        for (source, recipe) in &recipes {
            self.hold_permit(*source).await;
            let output = match caching {
                Caching::Use => self.pool.output(recipe, &self.input.retry, self.rank).await,
                Caching::Bypass => self.pool.fresh_output(recipe, self.rank).await,
            };
            outputs.push(self.note_outage(output)?);
        }
        let printed = outputs.clone();
        let manifests = spawn_blocking(move || Manifests::parse(&printed)).await??;
        Ok(Render { recipes, outputs, manifests })
    }

    fn note_outage<T>(&mut self, result: Result<T, RenderError>) -> Result<T, RenderError> {
        self.fingerprints.had_outage |= matches!(result, Err(RenderError::Outage(_)));
        result
    }
}
