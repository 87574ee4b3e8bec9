//! Every metric. No label holds the name of a policy or a repository, so a larger fleet has no more series.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Metric, Registry};

use crate::api::{Reason, State, WriteMethod};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Any policy can name a new registry, so the label has a limit. Hosts after this many are counted as
/// `other`.
const MAX_HOST_LABELS: usize = 32;
const WORK_SECONDS: [f64; 10] = [0.01, 0.03, 0.1, 0.3, 1., 3., 10., 30., 60., 120.];
const UPDATE_SECONDS: [f64; 13] =
    [1., 3., 10., 30., 60., 120., 300., 600., 1200., 3600., 14_400., 86_400., 604_800.];

static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels = Vec<(&'static str, String)>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

struct Metrics {
    /// Locked for a scrape, which first sets the gauges of the fleet.
    registry: Mutex<Registry>,
    hosts: Mutex<HashSet<String>>,
    leader: Gauge,
    images: Family<Labels, Gauge>,
    oldest: Family<Labels, Gauge>,
    queues: Family<Labels, Gauge>,
    writes: Family<Labels, Counter>,
    webhooks: Family<Labels, Counter>,
    relays: Family<Labels, Counter>,
    notifications: Family<Labels, Counter>,
    updates: Histograms,
    reconciles: Histograms,
    requests: Histograms,
    git: Histograms,
    renders: Histograms,
}

impl Metrics {
    fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let work = || Histograms::new_with_constructor(|| Histogram::new(WORK_SECONDS));
        let long = Histograms::new_with_constructor(|| Histogram::new(UPDATE_SECONDS));
        let mut registry = Registry::with_prefix("landfall");
        let all = &mut registry;
        all.register(
            "build",
            "The version that runs",
            Info::new(vec![("version", env!("CARGO_PKG_VERSION"))]),
        );
        let metrics = Self {
            leader: add(all, "leader", "Whether this replica does the work of its shard", Gauge::default()),
            images: add(all, "images", "Images, by state and reason", Family::default()),
            oldest: add(
                all,
                "image_oldest_seconds",
                "The longest that an image has had its reason",
                Family::default(),
            ),
            queues: add(all, "queue_depth", "Work that waits for its turn", Family::default()),
            writes: add(all, "writes", "Versions written", Family::default()),
            webhooks: add(all, "webhooks", "Webhooks received", Family::default()),
            relays: add(all, "webhook_relays", "Webhooks passed on to a leader", Family::default()),
            notifications: add(
                all,
                "notifications",
                "Messages delivered or dropped, and attempts that failed",
                Family::default(),
            ),
            updates: add(all, "update_seconds", "From finding a version until it has landed", long),
            reconciles: add(
                all,
                "reconcile_seconds",
                "Reconciles, with their requests to the API server",
                work(),
            ),
            requests: add(all, "registry_request_seconds", "Requests to registries", work()),
            git: add(all, "git_operation_seconds", "Fetches, pushes and requests to forges", work()),
            renders: add(all, "render_seconds", "Renders", work()),
            hosts: Mutex::default(),
            registry: registry.into(),
        };
        // Prometheus's `rate` misses a series' first increase unless it has seen the series at zero.
        for method in [WriteMethod::Application, WriteMethod::Git] {
            drop((
                metrics.writes.get_or_create(&method_label(method)),
                metrics.updates.get_or_create(&method_label(method)),
            ));
        }
        for outcome in ["delivered", "failed", "dropped"] {
            drop(metrics.notifications.get_or_create(&labels([("outcome", outcome)])));
        }
        metrics
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

fn method_label(method: WriteMethod) -> Labels {
    vec![("method", format!("{method:?}"))]
}

fn outcome(has_succeeded: bool) -> (&'static str, &'static str) {
    ("outcome", if has_succeeded { "ok" } else { "failed" })
}

#[derive(Clone, Copy)]
pub enum Queue {
    Reconcile,
    Status,
    Event,
    Registry,
    Git,
    Render,
    WarmUp,
}

/// Counts as one item in a queue's depth until it is dropped.
pub struct QueuedItem(Gauge);

impl Queue {
    const ALL: [Self; 7] =
        [Self::Reconcile, Self::Status, Self::Event, Self::Registry, Self::Git, Self::Render, Self::WarmUp];

    pub fn depth(self) -> usize {
        self.gauge().get().try_into().unwrap_or_default()
    }

    pub fn enter(self) -> QueuedItem {
        let gauge = self.gauge();
        gauge.inc();
        QueuedItem(gauge)
    }

    fn gauge(self) -> Gauge {
        let name = match self {
            Self::Reconcile => "reconcile",
            Self::Status => "status",
            Self::Event => "event",
            Self::Registry => "registry",
            Self::Git => "git",
            Self::Render => "render",
            Self::WarmUp => "warm_up",
        };
        METRICS.queues.get_or_create_owned(&labels([("queue", name)]))
    }
}

impl Drop for QueuedItem {
    fn drop(&mut self) {
        self.0.dec();
    }
}

pub fn written(method: WriteMethod) {
    METRICS.writes.get_or_create(&method_label(method)).inc();
}

pub fn landed(method: WriteMethod, after: Duration) {
    METRICS.updates.get_or_create(&method_label(method)).observe(after.as_secs_f64());
}

pub fn webhook(sender: &'static str, status: u16) {
    METRICS.webhooks.get_or_create(&labels([("sender", sender), ("code", &status.to_string())])).inc();
}

pub fn relayed(has_succeeded: bool) {
    METRICS.relays.get_or_create(&labels([outcome(has_succeeded)])).inc();
}

pub fn notified(outcome: &'static str, count: usize) {
    METRICS.notifications.get_or_create(&labels([("outcome", outcome)])).inc_by(count as u64);
}

pub fn reconciled(has_succeeded: bool, took: Duration) {
    METRICS.reconciles.get_or_create(&labels([outcome(has_succeeded)])).observe(took.as_secs_f64());
}

/// `status` is `None` if there was no answer.
pub fn registry_request(host: &str, status: Option<u16>, took: Duration) {
    let mut hosts = METRICS.hosts.lock();
    let is_named = hosts.contains(host) || (hosts.len() < MAX_HOST_LABELS && hosts.insert(host.into()));
    let outcome = match status {
        // A challenge and a missing signature are part of the protocol.
        Some(..=399 | 401 | 404) => "ok",
        Some(429) => "limited",
        Some(_) => "failed",
        None => "unanswered",
    };
    let labels = labels([("registry", if is_named { host } else { "other" }), ("outcome", outcome)]);
    METRICS.requests.get_or_create(&labels).observe(took.as_secs_f64());
}

pub fn git_operation(operation: &'static str, has_succeeded: bool, took: Duration) {
    METRICS
        .git
        .get_or_create(&labels([("operation", operation), outcome(has_succeeded)]))
        .observe(took.as_secs_f64());
}

pub fn rendered(tool: &'static str, has_succeeded: bool, took: Duration) {
    METRICS
        .renders
        .get_or_create(&labels([("tool", tool), outcome(has_succeeded)]))
        .observe(took.as_secs_f64());
}

/// The gauges that only a leader reports. A standby reports no images, so that none is counted twice.
pub struct FleetGauges {
    /// For each state and reason: how many images have it, and for how many seconds the oldest has.
    pub images: Vec<(State, Reason, i64, i64)>,
    /// How many changes have not been pushed yet.
    pub owed_to_git: usize,
}

/// The text of `/metrics`. `fleet` is `None` on a standby.
pub fn scrape(fleet: Option<FleetGauges>) -> String {
    let Metrics { registry, leader, images, oldest, .. } = &*METRICS;
    let registry = registry.lock();
    leader.set(fleet.is_some().into());
    images.clear();
    oldest.clear();
    Queue::ALL.into_iter().for_each(|queue| drop(queue.gauge()));
    Queue::Git
        .gauge()
        .set(fleet.as_ref().map_or(0, |fleet| fleet.owed_to_git).try_into().unwrap_or(i64::MAX));
    for (state, reason, count, seconds) in fleet.into_iter().flat_map(|fleet| fleet.images) {
        let labels = vec![("state", state.to_string()), ("reason", reason.to_string())];
        images.get_or_create(&labels).set(count);
        oldest.get_or_create(&labels).set(seconds);
    }
    let mut text = String::new();
    // Writing to a string cannot fail.
    prometheus_client::encoding::text::encode(&mut text, &registry).ok();
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn policies_cannot_add_series_without_end() {
        (0..1000)
            .for_each(|index| registry_request(&format!("{index}.example.com"), Some(200), Duration::ZERO));
        let text = scrape(None);
        // Other tests of this process may have asked hosts of their own.
        let counts = text.lines().filter(|line| line.starts_with("landfall_registry_request_seconds_count"));
        let named = counts.clone().filter(|line| line.contains(".example.com")).count();
        assert_eq!(METRICS.hosts.lock().len(), MAX_HOST_LABELS);
        let others =
            counts.filter(|line| line.contains("\"other\"")).filter_map(|line| line.rsplit(' ').next());
        assert!(
            named <= MAX_HOST_LABELS && named + others.flat_map(str::parse::<usize>).sum::<usize>() >= 1000,
            "{text}"
        );
    }
}
