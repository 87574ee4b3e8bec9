//! `landfall tags`

mod progress;
mod report;

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::Output;
use crate::api::{Limit, Select, Strategy};
use crate::config::{Config, CredentialSource};
use crate::image::{Repository, Selector, Tag};
use crate::plan::scan::ScanOrigin;
use crate::registry::{Catalog, CredentialContext, PreviousWinner, Registries, RegistryError};
use report::Report;

const STRATEGIES: [(&str, Strategy); 5] = [
    ("Semver", Strategy::Semver),
    ("Natural", Strategy::Natural),
    ("Alphabetical", Strategy::Alphabetical),
    ("NewestBuild", Strategy::NewestBuild),
    ("Digest", Strategy::Digest),
];

const LIMITS: [(&str, Limit); 2] = [("Patch", Limit::Patch), ("Minor", Limit::Minor)];

#[derive(clap::Args)]
#[command(after_help = "The flags of the selection are the fields of a policy's select. The exit code is 0 \
                        if a tag wins, 1 if none does or the registry cannot be read, and 2 for a wrong flag.")]
pub struct Arguments {
    /// The repository, with no tag: nginx, or ghcr.io/team/app.
    #[arg(value_name = "IMAGE")]
    repository: Repository,

    /// How to rank tags.
    #[arg(long, env = "LANDFALL_STRATEGY", default_value = "Semver", ignore_case = true, value_parser = one_of(&STRATEGIES))]
    strategy: Strategy,

    /// For Semver: the versions to take, such as 1.x or ">=1.2 <2".
    #[arg(long, env = "LANDFALL_RANGE")]
    range: Option<String>,

    /// For Semver: how far to go from --current.
    #[arg(long, env = "LANDFALL_LIMIT", ignore_case = true, value_parser = one_of(&LIMITS), requires = "current")]
    limit: Option<Limit>,

    /// The version that --limit starts from.
    #[arg(long, env = "LANDFALL_CURRENT", value_name = "TAG", requires = "limit")]
    current: Option<Tag>,

    /// For Digest: the tag to follow.
    #[arg(long, env = "LANDFALL_TAG")]
    tag: Option<String>,

    /// Take only tags that match. A capture named key is what gets compared.
    #[arg(long, env = "LANDFALL_INCLUDE", value_name = "REGEX")]
    include: Option<String>,

    /// Pass over tags that match. May be repeated.
    #[arg(long, env = "LANDFALL_EXCLUDE", value_name = "GLOB", allow_hyphen_values = true)]
    exclude: Vec<String>,

    /// Take only images that are built for all of these, such as linux/arm64.
    #[arg(
        long,
        alias = "platform",
        env = "LANDFALL_PLATFORMS",
        value_name = "OS/ARCH",
        value_delimiter = ','
    )]
    platforms: Vec<String>,

    /// The operator's configuration file, for a registry's address, certificates or cloud identity.
    #[arg(long, env = "LANDFALL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    /// Where a Secret that the configuration names is.
    #[arg(long, env = "LANDFALL_ARGOCD_NAMESPACE", value_name = "NAMESPACE", default_value = "argocd")]
    argocd_namespace: String,

    /// Show every tag in the table, however many there are. JSON always has all.
    #[arg(long, env = "LANDFALL_ALL")]
    all: bool,

    #[command(flatten)]
    output: Output,
}

fn one_of<T: Copy + Send + Sync>(all: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|(name, _)| name)).try_map(|given| {
        let named = all.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
        named.map(|(_, value)| *value).ok_or("it is none of the possible values")
    })
}

#[tokio::main]
pub async fn execute(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { repository, strategy, range, limit, tag, include, exclude, platforms, .. } = arguments;
    let select = Select { strategy, range, limit, tag, include, exclude, platforms, ..Select::default() };
    let selector = Selector::new(&select)
        .unwrap_or_else(|error| super::refuse_flag(&error.to_string().replace("select.", "--")));
    let selector = Arc::new(selector.limited_from(arguments.current.as_ref()));
    if let Some(current) = arguments.current.filter(|_| selector.line().is_none()) {
        super::refuse_flag(&format!("--current {current} is no version to Semver; give one such as 1.4.2"));
    }
    let config = arguments.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let credential_context = credential_context(&config, arguments.argocd_namespace).await;
    let client = Registries::new(config, credential_context)?
        .client(&ScanOrigin { repository: repository.clone(), secret: None })?;

    let progress = client.progress.clone();
    let mut catalog = Catalog::new(client);
    let found = match progress::shown(&progress, catalog.choose(&selector, PreviousWinner::Recheck)).await {
        Ok(found) => Some(found),
        Err(RegistryError::NoCandidate { .. }) => None,
        Err(error) => return Err(error.into()),
    };
    let report = Report::new(&repository, &selector, found.as_ref(), catalog.tag_statuses(&selector).await?);
    arguments.output.show(&report, || report.table(arguments.all))?;
    anyhow::ensure!(found.is_some(), "{} has no tag to choose", repository.canonical());
    Ok(())
}

/// A cluster is looked for only if the configuration names a Secret: a kubeconfig may start a login.
async fn credential_context(config: &Config, namespace: String) -> CredentialContext {
    let mut credentials = config.registries.iter().flat_map(|registry| &registry.credentials);
    let needs_cluster = credentials.any(|entry| matches!(entry.source, CredentialSource::Secret { .. }));
    let kube = if needs_cluster { kube::Client::try_default().await.ok() } else { None };
    CredentialContext { kube, namespace, ..super::docker::own_logins() }
}
