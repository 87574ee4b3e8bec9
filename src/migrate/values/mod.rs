//! The old controller's settings, as chart values and as what each policy gets.

mod commit;
mod registries;

use std::collections::BTreeSet;
use std::time::Duration;

use kube::core::{Selector, SelectorExt};
use serde_json::{Value, json};

use super::Inventory;
use super::old::controller::Controller;
use super::old::items;
use super::policy::writes_to_git;
use super::report::Section;
use super::secrets::Needs;
use crate::argocd::Application;
use crate::argocd::selection::{Labels, Selection, parse_selector};
use crate::json::text;

/// Settings that landfall has no use for, by how their names start.
const NEEDLESS: &[(&[&str], &str)] = &[
    (
        &["max-concurren", "warmup-cache"],
        "landfall scans each repository once for all policies, at each host's own limits",
    ),
    (
        &[
            "applications-api",
            "argocd-server",
            "argocd-grpc",
            "argocd-insecure",
            "argocd-plain",
            "argocd-auth",
            "disable-kubernetes",
        ],
        "landfall talks only to the API server",
    ),
    (&["leader-election"], "the chart elects a leader by itself"),
    (
        &["metrics-", "health-", "enable-http2"],
        "probes and metrics are served over HTTP at the chart's metrics.port",
    ),
    (&["disable-kube-events"], "landfall always makes Events, on the policy"),
    (&["once"], "landfall runs for good; a pipeline can use landfall wait"),
    (&["git-commit-method"], "landfall always pushes with git, so sign with config.git.commit.signing"),
    (
        &["registries-conf-path", "git-commit-message-path"],
        "if that file is not in the ConfigMap, give it with --filename or --commit-template",
    ),
    (&["disable-tls", "tls"], "webhooks use TLS if the chart's webhook.tls.secretName is set"),
    (&["webhook"], "each sender needs a secret, and scans keep to each host's own limits"),
];

pub struct Defaults {
    pub dry_run: bool,
    pub interval: Option<String>,
    names: Option<Selection>,
    labels: Option<Selector>,
    namespace: Option<String>,
    /// Empty if the old controller's settings do not say.
    watched: Vec<String>,
}

impl Defaults {
    /// The flag by which the old controller did not see the Application.
    pub fn leaves_out(&self, app: &Application) -> Option<&'static str> {
        let flags = [
            (
                "match-application-name",
                self.names.as_ref().is_some_and(|names| !names.has(&app.name, &Labels::new())),
            ),
            (
                "match-application-label",
                self.labels.as_ref().is_some_and(|labels| !labels.matches(&app.labels())),
            ),
            (
                "application-namespace",
                self.namespace.as_ref().is_some_and(|namespace| *namespace != app.namespace),
            ),
            (
                "watch-namespaces",
                !self.watched.is_empty()
                    && !self.watched.iter().any(|name| name == "*" || *name == app.namespace),
            ),
        ];
        flags.into_iter().find_map(|(flag, is_out)| is_out.then_some(flag))
    }
}

pub fn policy_defaults(old: &mut Controller, dry_run: bool) -> Defaults {
    let was_dry = old.take_flag("dry-run");
    if was_dry {
        old.notes.differs("--dry-run is now dryRun in each policy");
    }
    let interval = old.take("interval").and_then(|given| {
        let parsed = given.parse::<kube::core::Duration>().ok().filter(|interval| !interval.is_negative());
        match parsed.map(|interval| Duration::from(interval).as_secs()) {
            Some(seconds @ 1..=999_999) => {
                Some(if seconds % 60 == 0 { format!("{}m", seconds / 60) } else { format!("{seconds}s") })
            }
            _ => {
                old.notes
                    .dropped(format!("the interval {given}, which a policy cannot have; they scan every 2m"));
                None
            }
        }
    });
    let names = old.take("match-application-name").map(|names| Selection::new(&items(&names), &[], None));
    let labels = old.take("match-application-label").map(|labels| parse_selector(&labels));
    let mut unreadable = |why: String| {
        old.notes.broken(format!("--match-application-*: {why}. It leaves no Application out here"))
    };
    let (names, labels) = (
        names.and_then(|names| names.map_err(&mut unreadable).ok()),
        labels.and_then(|labels| labels.map_err(unreadable).ok()),
    );
    Defaults {
        dry_run: dry_run || was_dry,
        interval,
        names,
        labels,
        namespace: old.take("application-namespace"),
        watched: items(&old.take("watch-namespaces").unwrap_or_default()),
    }
}

/// `objects` are the policies and sets.
pub fn chart_values(
    mut old: Controller,
    inventory: &Inventory,
    defaults: &Defaults,
    objects: &[Value],
    needs: &mut Needs<'_>,
) -> (Value, Option<Section>) {
    let mut namespaces: BTreeSet<String> =
        objects.iter().map(|object| text(object, "/metadata/namespace").into()).collect();
    let reported = inventory
        .applications
        .values()
        .map(|app| text(app, "/status/controllerNamespace"))
        .find(|name| !name.is_empty());
    let only = namespaces.first().filter(|_| namespaces.len() == 1).cloned();
    let argocd =
        old.take("argocd-namespace").or(reported.map(Into::into)).or(only).unwrap_or("argocd".into());
    namespaces.extend(defaults.watched.iter().cloned());
    namespaces.retain(|namespace| *namespace != argocd);
    if namespaces.contains("*") {
        namespaces = ["*".into()].into();
    }

    let mut values = json!({});
    let mut set = |more: Value| json_patch::merge(&mut values, &more);
    set(json!({
        "argocdNamespace": (argocd != "argocd").then_some(&argocd),
        "applicationNamespaces": (!namespaces.is_empty()).then_some(&namespaces),
        "log": log_level(&mut old),
        "logFormat": old.take("logformat").filter(|format| ["text", "json"].contains(&format.as_str())),
        "webhook": webhook(&mut old),
    }));
    set(registries::values(&mut old, inventory, &argocd, needs));
    set(commit::values(&mut old, inventory, &argocd, writes_to_git(objects), needs));

    let mut notes = old.notes.clone();
    for name in old.rest() {
        let reason = NEEDLESS.iter().find(|(starts, _)| starts.iter().any(|start| name.starts_with(start)));
        notes.dropped(format!(
            "{name}: {}",
            reason.map_or(
                "landfall has no such setting; for a variable, the chart has extraEnv",
                |(_, why)| why
            )
        ));
    }
    if !objects.is_empty() && !inventory.has_controller() && inventory.registries.is_none() {
        notes.dropped("the input has neither its ConfigMap nor its Deployment, so its registries, its interval and its settings for commits are unknown");
    }
    (values, notes.section("The old controller", None))
}

fn log_level(old: &mut Controller) -> Option<String> {
    let level = old.take("loglevel")?.to_ascii_lowercase();
    match level.as_str() {
        "info" => None,
        // Its libraries have far more to say than landfall.
        "trace" | "debug" => Some(format!("warn,landfall={level}")),
        "warn" | "error" => Some(level),
        _ => {
            old.notes.broken(format!("there is no log level {level:?}"));
            None
        }
    }
}

fn webhook(old: &mut Controller) -> Option<Value> {
    let (is_on, port) = (old.take_flag("enable-webhook"), old.take("webhook-port"));
    if !is_on {
        return None;
    }
    let secret = old.webhook_secret.take().unwrap_or("argocd-image-updater-secret".into());
    old.notes.differs(format!(
        "webhooks arrive at landfall's Service, under the same paths and with TLS only if you set webhook.tls.secretName. A sender is on only if Secret {secret} has its secret. That must be in the release's namespace, and outlast the old tool"
    ));
    let port = port.and_then(|port| port.parse::<u16>().ok()).filter(|port| *port > 1024 && *port != 8080);
    Some(json!({ "enabled": true, "secretName": secret, "port": port }))
}
