//! The real argocd-image-updater, from the binary that `PEER` names.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{Lab, NAMESPACE};

pub const GROUP: &str = "argocd-image-updater.argoproj.io";

pub fn binary() -> Result<Option<PathBuf>> {
    let Some(given) = std::env::var_os("PEER").filter(|path| !path.is_empty()).map(PathBuf::from) else {
        return Ok(None);
    };
    ensure!(given.is_file(), "PEER names {}, which is no file", given.display());
    Ok(Some(std::path::absolute(given)?))
}

/// An `ImageUpdater` with these `applicationRefs`.
pub fn updater(name: &str, entries: Value) -> Value {
    json!({
        "apiVersion": format!("{GROUP}/v1alpha1"), "kind": "ImageUpdater",
        "metadata": { "name": name, "namespace": NAMESPACE }, "spec": { "applicationRefs": entries },
    })
}

/// With every right, so that no audit log or fairness queue slows it, and with no listener. Gitea is its only
/// registry, under the name `host`; `more` is merged into that entry.
pub fn command(lab: &Lab, binary: &Path, host: &str, more: &Value) -> Result<Command> {
    let mut registry =
        json!({ "name": "lab", "prefix": host, "api_url": lab.gitea.url, "default": true, "limit": 100_000 });
    json_patch::merge(&mut registry, more);
    let registries =
        lab.programs.write("peer/registries.conf", json!({ "registries": [registry] }).to_string())?;
    let mut command = lab.programs.command(binary);
    command.args([
        "run",
        "--leader-election=false",
        "--health-probe-bind-address=0",
        "--metrics-bind-address=0",
    ]);
    // It would send one Event for each update, at five a second, and wait for each.
    command.args(["--disable-kube-events", "--registries-conf-path", &registries]);
    command.args(["--argocd-namespace", NAMESPACE, "--watch-namespaces", NAMESPACE]);
    command.env("ARGOCD_ASK_PASS_SOCK", lab.programs.dir().join("peer/ask-pass.sock")).kill_on_drop(true);
    Ok(command)
}
