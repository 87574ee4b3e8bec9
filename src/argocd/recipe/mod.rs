//! How Argo CD would render a source: which files it reads, and which commands it runs on them.
//!
//! The result is a [`RenderRecipe`]. It holds all its files, with dependencies and remote bases in place and no
//! symbolic link. So `helm` and `kustomize` need no network and no credential, and equal recipes render equally.

mod builder;
mod dependencies;
mod directory;
mod error;
mod fetched;
mod files;
mod helm;
mod installation;
mod kustomizations;
mod kustomize;
mod origin;
mod remote;
mod render_recipe;
mod spec;

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

pub use error::{RecipeError, SourceError};
pub use fetched::{FetchedSource, FetchedSources};
pub(crate) use helm::VALUES_KIND;
pub use installation::{Capabilities, HelmProgram, Installation};
pub use origin::Origin;
pub use render_recipe::{KustomizeImage, Probe, RenderRecipe, SourceDetails, Tool};
pub use spec::RenderSpec;

use super::source::SourceType;
use crate::argocd::files::{Tree, overrides, source_type};
use crate::json::{at, text};
use crate::yaml::typed;
use builder::{ROOT, RecipeBuilder};
use files::RecipeFiles;

const PLUGIN: &str = "a plugin renders this source, and only Argo CD can run it";

/// The recipe for the source at `index`, with `probe`'s changes made.
pub(crate) fn prepare(
    spec: &RenderSpec,
    index: usize,
    sources: &FetchedSources,
    probe: &Probe,
) -> Result<RenderRecipe, RecipeError> {
    let source = spec.source(index);
    let reported = spec.source_type(index);
    if reported == Some(SourceType::Plugin) {
        return Err(PLUGIN.into());
    }
    let fetched = sources.get(&Origin::of(source))?;
    let tree = fetched.tree();
    let home =
        tree.resolve("", if text(source, "/chart").is_empty() { text(source, "/path") } else { "" })?;
    if !tree.is_folder(&home)? {
        return Err(format!("the source has no folder /{home}").into());
    }

    let overrides = parse_overrides(spec, tree, &home)?;
    let contents = || overrides.iter().map(|(_, content)| content);
    let tool = match source_type::detect(source, contents(), reported, tree, &home)? {
        SourceType::Helm => Tool::Helm,
        SourceType::Kustomize => Tool::Kustomize,
        SourceType::Directory | SourceType::Ref => Tool::Directory,
        SourceType::Plugin => return Err(PLUGIN.into()),
    };
    let mut effective = contents().fold(source.clone(), |source, content| overrides::merge(&source, content));
    probe.writes.iter().for_each(|(slot, version)| slot.assign(&mut effective, version));

    let details =
        SourceDetails { title: format!("/{home}"), effective, overrides, ..SourceDetails::default() };
    let files = RecipeFiles::new(sources.byte_limit);
    let mut builder = RecipeBuilder { spec, sources, fetched, home, files, details };
    let commands = match tool {
        Tool::Helm => helm::prepare(&mut builder, probe)?,
        Tool::Kustomize => kustomize::prepare(&mut builder)?,
        Tool::Directory => directory::prepare(&mut builder)?,
    };
    let folder = builder.folder();
    let mut details = builder.details;
    let files = builder.files.into_files();
    let runs_helm =
        tool == Tool::Helm || commands.iter().flatten().any(|argument| argument == "--enable-helm");
    let helm = if runs_helm { sources.installation.helm.clone()? } else { HelmProgram::default() };
    let block = at(&details.effective, if tool == Tool::Helm { "/helm" } else { "/kustomize" });
    details.guesses_capabilities =
        runs_helm && helm::guesses_capabilities(spec, &sources.installation, block, &files);
    let mut hash = Sha256::new_with_prefix(json!([format!("{tool:?}"), folder, commands]).to_string());
    if helm != HelmProgram::default() {
        hash.update(helm.name());
    }
    for (path, content) in &files {
        hash.update(json!([path, content.len()]).to_string());
        hash.update(content);
    }
    let fingerprint = hex::encode(hash.finalize());
    Ok(RenderRecipe { tool, helm, files, folder, commands, fingerprint, details })
}

/// The path and the content of each override file that exists. Argo CD fails on one that holds no map.
fn parse_overrides(
    spec: &RenderSpec,
    tree: Tree<'_>,
    home: &str,
) -> Result<Vec<(String, Value)>, RecipeError> {
    let mut found = Vec::new();
    for file in overrides::read(tree, home, &spec.instance)? {
        let Some(content) = file.content else { continue };
        let path = format!("/{}", file.path);
        let documents =
            typed::documents_of(&content).map_err(|why| format!("{path} is not valid YAML: {why}"))?;
        let first = documents.into_iter().next().filter(Value::is_object);
        let first = first.ok_or_else(|| format!("{path} holds no map"))?;
        found.push((path, first));
    }
    Ok(found)
}
