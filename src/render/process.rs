//! Runs a recipe's commands: in a folder of their own, with no plugin, no network and a clean environment,
//! and within limits of time, output and memory.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use futures::FutureExt;
use rustix::process::{Pid, Signal, WaitOptions};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout_at};

use super::error::RenderError;
use super::stderr::{self, ExitCause};
use crate::argocd::recipe::{RenderRecipe, Tool};
use crate::config::Limits;
use crate::runtime::Rank;
use crate::telemetry::Backlog;

/// A proxy that cannot be connected to. Helm would otherwise fetch what a chart's schema refers to.
const NOWHERE: &str = "http://127.0.0.1:0";
/// A fleet's renders leave the cores to landfall itself and to a lone update's.
const BULK_NICENESS: i32 = 7;

pub async fn run(
    recipe: Arc<RenderRecipe>,
    scratch: PathBuf,
    limits: Limits,
    rank: Rank,
) -> Result<Arc<str>, RenderError> {
    let Some(program) = recipe.tool.program() else {
        return Ok(recipe
            .files
            .values()
            .map(|file| String::from_utf8_lossy(file))
            .collect::<String>()
            .into());
    };
    let program = if recipe.tool == Tool::Helm { recipe.helm.name() } else { program };
    let files = recipe.clone();
    let folder = tokio::task::spawn_blocking(move || lay_out(&files, &scratch))
        .await
        .unwrap_or_else(|error| Err(error.into()));
    let folder = folder.map_err(|error| {
        RenderError::Outage(format!(
            "cannot write the source's files ({}); check the space in --scratch-dir",
            error.kind()
        ))
    })?;
    let run = ToolRun {
        program,
        root: folder.path(),
        folder: &recipe.folder,
        limits,
        rank,
        deadline: Instant::now() + limits.render_timeout,
    };
    let mut printed = Vec::new();
    for arguments in &recipe.commands {
        printed = match run.command(arguments).await {
            // Argo CD's Helm may well read that schema, and the templates are still worth proving.
            Err(RenderError::Rejected(words))
                if recipe.tool == Tool::Helm && stderr::cannot_read_schema(&words) =>
            {
                run.command(&[arguments.as_slice(), &["--skip-schema-validation".into()]].concat()).await
            }
            outcome => outcome,
        }?;
    }
    Ok(String::from_utf8_lossy(&printed).into())
}

fn lay_out(recipe: &RenderRecipe, scratch: &Path) -> std::io::Result<TempDir> {
    std::fs::create_dir_all(scratch)?;
    let folder = tempfile::Builder::new().prefix("render-").tempdir_in(scratch.canonicalize()?)?;
    for (path, content) in &recipe.files {
        let path = folder.path().join(path);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, content)?;
    }
    Ok(folder)
}

struct ToolRun<'a> {
    program: &'static str,
    root: &'a Path,
    folder: &'a str,
    limits: Limits,
    rank: Rank,
    deadline: Instant,
}

impl ToolRun<'_> {
    async fn command(&self, arguments: &[String]) -> Result<Vec<u8>, RenderError> {
        let program = self.program;
        let Limits { render_timeout, render_bytes, render_memory_bytes, .. } = self.limits;
        let limit = |what: String, name: &str| {
            RenderError::Limit(format!(
                "{program} {what}, and was stopped; mend the source, or raise limits.{name} in landfall's configuration"
            ))
        };
        let mut group = self.spawn(arguments).map_err(|error| {
            RenderError::Outage(format!("cannot run {program} ({}); is it on PATH?", error.kind()))
        })?;
        let lost = |error: std::io::Error| {
            RenderError::Outage(format!("cannot read what {program} has printed ({})", error.kind()))
        };
        let within_limit = |read: std::io::Result<Vec<u8>>| match read.map_err(lost)? {
            bytes if bytes.len() <= render_bytes => Ok(bytes),
            _ => Err(limit(format!("has printed over {render_bytes} bytes"), "renderBytes")),
        };
        let Some(child) = &mut group.0 else { return Err(lost(std::io::ErrorKind::NotFound.into())) };
        let output = child.stdout.take();
        let errors = child.stderr.take();
        let work = async {
            let (output, errors) = tokio::try_join!(
                read(output, render_bytes).map(within_limit),
                read(errors, render_bytes).map(within_limit)
            )?;
            Ok::<_, RenderError>((child.wait().await.map_err(lost)?, output, errors))
        };
        let outcome = timeout_at(self.deadline, work).await;
        group.end().await;
        let (status, output, errors) = outcome
            .map_err(|_| limit(format!("has not ended within {render_timeout:?}"), "renderTimeout"))??;
        if status.success() {
            return Ok(output);
        }
        let errors = String::from_utf8_lossy(&errors);
        let words = stderr::on_one_line(&errors, self.root);
        Err(match stderr::exit_cause(&errors, status.signal().is_some()) {
            ExitCause::OutOfMemory => {
                limit(format!("needs over {render_memory_bytes} bytes of memory"), "renderMemoryBytes")
            }
            ExitCause::Killed => {
                RenderError::Outage(format!("{program} was killed; check the Pod's memory limit"))
            }
            ExitCause::Machine => RenderError::Outage(format!(
                "{program} could not do its work; check the space in --scratch-dir, and the Pod's limits. It says: {words}"
            )),
            ExitCause::Source => RenderError::Rejected(format!("{program} says: {words}")),
        })
    }

    fn spawn(&self, arguments: &[String]) -> std::io::Result<ProcessGroup> {
        // With a bare name and a PATH of its own, `spawn` would fork, at a cost that grows with landfall's memory.
        let path = which::which(self.program).or(Err(std::io::ErrorKind::NotFound))?;
        let mut command = Command::new(path);
        command.args(arguments).current_dir(self.root.join(self.folder)).env_clear();
        command
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", self.root), ("TMPDIR", self.root)]);
        command.envs([
            ("HELM_NO_PLUGINS", "1"),
            ("HELM_PLUGINS", "/dev/null"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("HTTP_PROXY", NOWHERE),
            ("HTTPS_PROXY", NOWHERE),
        ]);
        // Each thread's stack counts towards the limit of memory, and Go should collect before it is reached.
        command.env("GOMAXPROCS", "2").env("GOMEMLIMIT", (self.limits.render_memory_bytes / 2).to_string());
        // At its default, Go's collector takes over a quarter of a short run.
        command.env("GOGC", "400");
        let group = ProcessGroup(Some(
            command
                .process_group(0)
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?,
        ));
        if let Some(id) = group.id().filter(|_| self.rank.is_bulk() && Backlog::ReconcilesOrRenders.exists())
        {
            rustix::process::setpriority_pgrp(Some(id), BULK_NICENESS).ok();
        }
        #[cfg(target_os = "linux")]
        if let Some(id) = group.id() {
            use rustix::process::{Resource, Rlimit, prlimit};
            // The limit of time ends it even if landfall is killed first.
            let seconds = self.limits.render_timeout.as_secs().saturating_mul(2).saturating_add(5);
            for (resource, most) in [
                (Resource::Data, self.limits.render_memory_bytes),
                (Resource::Cpu, seconds),
                (Resource::Core, 0),
            ] {
                prlimit(Some(id), resource, Rlimit { current: Some(most), maximum: Some(most) }).ok();
            }
        }
        Ok(group)
    }
}

/// Reads up to one byte more than `limit`, so that the caller can tell when there is too much.
async fn read(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// A `helm` or `kustomize` process, and all that it has started. They are killed when this is dropped.
struct ProcessGroup(Option<Child>);

impl ProcessGroup {
    /// The group's id. `None` once the program has ended by itself.
    fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.0.as_ref()?.id()?.try_into().ok()?)
    }

    /// Kills the processes. The returned future ends when they are gone.
    fn end(&mut self) -> impl Future<Output = ()> + use<> {
        let running = self.id().zip(self.0.take());
        if let Some((id, _)) = running {
            rustix::process::kill_process_group(id, Signal::KILL).ok();
        }
        async move {
            let Some((id, mut child)) = running else { return };
            child.wait().await.ok();
            // As a container's first process, landfall inherits the renderer's children.
            tokio::task::spawn_blocking(
                move || while rustix::process::waitpgid(id, WaitOptions::empty()).is_ok() {},
            )
            .await
            .ok();
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.0.is_some() {
            let ended = self.end();
            tokio::runtime::Handle::try_current().ok().map(|runtime| runtime.spawn(ended));
        }
    }
}
