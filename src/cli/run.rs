//! `landfall run`

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use anyhow::Context;
use tokio::runtime::{Builder, Handle};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use super::listen::Listen;
use crate::config::Config;
use crate::controller::{self, Candidacy, Settings, Shard, Threads};
use crate::git::Scratch;
use crate::registry::{CredentialContext, Registries};
use crate::telemetry::{LogFormat, Telemetry};
use crate::webhook;

/// The most worker threads. Each costs memory, and a node may have a hundred cores. Renders and git run on
/// other threads.
const THREADS: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// A YAML file with registries, credentials and limits.
    #[arg(long, env = "LANDFALL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    /// The namespace that Argo CD runs in.
    #[arg(long, env = "LANDFALL_ARGOCD_NAMESPACE", value_name = "NAMESPACE", default_value = "argocd")]
    argocd_namespace: String,

    /// Watch policies and Applications in these namespaces only, with commas between [default: all namespaces].
    #[arg(long, env = "LANDFALL_WATCH_NAMESPACE", value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    watch_namespace: Vec<String>,

    /// Work only on the policies with these labels, such as landfall.dev/shard=a [default: all policies].
    #[arg(long, env = "LANDFALL_SELECTOR", value_name = "SELECTOR")]
    selector: Option<Shard>,

    /// Write only while holding a Lease, so that several replicas can run.
    #[arg(long, env = "LANDFALL_LEADER_ELECT", num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", value_name = "BOOL", hide_possible_values = true, action = clap::ArgAction::Set)]
    leader_elect: bool,

    /// The Lease's name [default: landfall, with a hash of the selector if there is one].
    #[arg(long, env = "LANDFALL_LEASE_NAME", value_name = "NAME")]
    lease_name: Option<String>,

    /// The Lease's namespace. All shards need the same [default: that of the Pod or the context].
    #[arg(long, env = "LANDFALL_LEASE_NAMESPACE", value_name = "NAMESPACE", value_parser = namespace)]
    lease_namespace: Option<String>,

    /// How long a standby waits for a leader that has fallen silent.
    #[arg(long, env = "LANDFALL_LEASE_SECONDS", value_name = "SECONDS", default_value = "15", value_parser = clap::value_parser!(u16).range(3..))]
    lease_seconds: u16,

    /// This replica's name in the Lease. No other process may have it [default: the host's name, and a random part].
    #[arg(long, env = "LANDFALL_IDENTITY", value_name = "NAME")]
    identity: Option<String>,

    /// The IP address at which other replicas reach the metrics port, to pass webhooks on [default: that of --metrics-listen].
    #[arg(long, env = "LANDFALL_ADVERTISE_ADDRESS", value_name = "IP")]
    advertise_address: Option<IpAddr>,

    /// Where to serve /metrics, /healthz and /readyz: ip:port, or :port for all addresses.
    #[arg(long, env = "LANDFALL_METRICS_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    metrics_listen: Listen,

    /// Where to receive webhooks: ip:port, or :port for all addresses [default: nowhere].
    #[arg(long, env = "LANDFALL_WEBHOOK_LISTEN", value_name = "ADDR", requires = "webhook_secret_dir")]
    webhook_listen: Option<Listen>,

    /// A folder with one file for each webhook sender that is on, which holds its secret.
    #[arg(long, env = "LANDFALL_WEBHOOK_SECRET_DIR", value_name = "DIR")]
    webhook_secret_dir: Option<PathBuf>,

    /// Receive webhooks over TLS, with this certificate chain in PEM form.
    #[arg(long, env = "LANDFALL_WEBHOOK_TLS_CERT", value_name = "FILE", requires = "webhook_tls_key")]
    webhook_tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM form.
    #[arg(long, env = "LANDFALL_WEBHOOK_TLS_KEY", value_name = "FILE", requires = "webhook_tls_cert")]
    webhook_tls_key: Option<PathBuf>,

    /// Where to keep the mirrors of git repositories. No other landfall may use it [default: a new temporary folder].
    #[arg(long, env = "LANDFALL_SCRATCH_DIR", value_name = "DIR")]
    scratch_dir: Option<PathBuf>,

    /// What to log: a level such as debug, or a filter such as info,landfall=debug.
    #[arg(
        long,
        env = "LANDFALL_LOG",
        value_name = "FILTER",
        default_value = "info,kube=off,russh=off,pgp=off,rustls_platform_verifier=off"
    )]
    log: String,

    /// How to log.
    #[arg(long, env = "LANDFALL_LOG_FORMAT", value_name = "FORMAT", default_value = "auto")]
    log_format: LogFormat,
}

/// Checks a namespace's name. An empty one is accepted, and means that none is given.
fn namespace(text: &str) -> Result<String, &'static str> {
    let is_valid =
        text.trim().bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    is_valid
        .then(|| text.trim().into())
        .ok_or("a namespace has only lower-case letters, digits and '-', and is no pattern")
}

pub fn execute(arguments: Arguments) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&arguments.log).context("cannot read --log")?;
    let _telemetry = Telemetry::start(filter, arguments.log_format);
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREADS);
    let work = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    Builder::new_current_thread().enable_all().build()?.block_on(operate(arguments, work.handle().clone()))
}

async fn operate(arguments: Arguments, work: Handle) -> anyhow::Result<()> {
    let config = arguments.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let webhooks = webhook_server(&arguments, &config).await?;
    let missing = "cannot find a cluster; run in a Pod, or set KUBECONFIG";
    let control_client = kube::Client::try_default().await.context(missing)?;
    let kube = work.spawn(kube::Client::try_default()).await?.context(missing)?;
    let credential_context = CredentialContext {
        kube: Some(kube.clone()),
        namespace: arguments.argocd_namespace.clone(),
        ..CredentialContext::of_process()
    };
    let git_defaults = config.git.clone();
    let limits = config.limits;
    let scratch = Scratch::new(arguments.scratch_dir.as_deref());
    let registries = Registries::new(config, credential_context)?;
    let address = &arguments.metrics_listen;
    let probes =
        address.bind().await.with_context(|| format!("cannot listen on {address} (--metrics-listen)"))?;
    let instance = std::env::var("HOSTNAME").unwrap_or_else(|_| "landfall".into());
    let namespaces: BTreeSet<&String> =
        arguments.watch_namespace.iter().filter(|name| !name.is_empty()).collect();
    let settings = Settings {
        candidacy: candidacy(&arguments, &kube, &instance, probes.local_addr()?),
        watch_namespaces: namespaces.into_iter().cloned().collect(),
        argocd_namespace: arguments.argocd_namespace,
        shard: arguments.selector.unwrap_or_default(),
        instance,
        git_defaults,
        limits,
        scratch: scratch.path().into(),
    };

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let shutdown = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), probes = %probes.local_addr()?, "starting");
    let threads = Threads { control_client, work, work_client: kube };
    Ok(controller::run(threads, registries, settings, probes, webhooks, shutdown).await?)
}

fn candidacy(
    arguments: &Arguments,
    kube: &kube::Client,
    host: &str,
    probes: SocketAddr,
) -> Option<Candidacy> {
    let given = |flag: &Option<String>| flag.clone().filter(|text| !text.is_empty());
    let ip = arguments.advertise_address.or(Some(probes.ip())).filter(|ip| !ip.is_unspecified());
    arguments.leader_elect.then(|| Candidacy {
        namespace: given(&arguments.lease_namespace).unwrap_or_else(|| kube.default_namespace().into()),
        lease: given(&arguments.lease_name)
            .unwrap_or_else(|| arguments.selector.clone().unwrap_or_default().lease()),
        identity: given(&arguments.identity).unwrap_or_else(|| format!("{host}_{:08x}", fastrand::u32(..))),
        seconds: arguments.lease_seconds,
        address: ip.map(|ip| (ip, probes.port()).into()),
    })
}

async fn webhook_server(arguments: &Arguments, config: &Config) -> anyhow::Result<Option<webhook::Server>> {
    let (Some(address), Some(secret_dir)) = (&arguments.webhook_listen, &arguments.webhook_secret_dir) else {
        return Ok(None);
    };
    let listener =
        address.bind().await.with_context(|| format!("cannot listen on {address} (--webhook-listen)"))?;
    let tls = arguments.webhook_tls_cert.clone().zip(arguments.webhook_tls_key.clone());
    Ok(Some(webhook::Server::new(listener, secret_dir, tls, config).context("cannot receive webhooks")?))
}
