//! The repo server's part: from an Application's sources to manifests.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use super::tracking::tracked;
use crate::account::{PASSWORD, USER};
use crate::stand_in::{items, text};
use crate::{Programs, documents};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Rendered {
    /// `{source}` or `{sources}`
    pub sources: Value,
    /// `{revision}` or `{revisions}`
    pub revisions: Value,
    /// `{sourceType}` or `{sourceTypes}`
    pub types: Value,
    pub objects: Result<Vec<Value>, String>,
}

pub struct Renderer {
    pub programs: Programs,
    dir: PathBuf,
}

impl Renderer {
    pub fn new(programs: &Programs, uid: &str) -> Self {
        Self { programs: programs.clone(), dir: programs.dir().join("checkouts").join(uid) }
    }

    /// Renders `sources` at the tips of their branches.
    pub async fn render(&self, app: &Value, sources: Value) -> Rendered {
        let plural = sources["sources"].is_array();
        let list = if plural { items(&sources["sources"]) } else { std::slice::from_ref(&sources["source"]) };
        let (mut revisions, mut types) = (Vec::new(), Vec::new());
        let objects = self
            .render_all(app, list, &mut revisions, &mut types)
            .await
            .map_err(|error| format!("{error:#}"));
        let field = |name: &str, values: &[String]| match values.first() {
            Some(first) if objects.is_ok() && !plural => json!({ name: first }),
            Some(_) if objects.is_ok() => json!({ format!("{name}s"): values }),
            _ => json!({}),
        };
        Rendered {
            revisions: field("revision", &revisions),
            types: field("sourceType", &types),
            sources,
            objects,
        }
    }

    /// The files that differ between two commits of the first source, both of which have been rendered.
    pub async fn changed_files(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let mut git = self.programs.command("git");
        git.current_dir(self.dir.join("0")).args(["diff", "--name-only", from, to]);
        Ok(Programs::run(&mut git).await?.lines().map(PathBuf::from).collect())
    }

    async fn render_all(
        &self,
        app: &Value,
        sources: &[Value],
        revisions: &mut Vec<String>,
        types: &mut Vec<String>,
    ) -> Result<Vec<Value>> {
        let mut refs = HashMap::new();
        for (index, source) in sources.iter().enumerate() {
            let checkout = self.dir.join(index.to_string());
            revisions.push(self.check_out(source, &checkout).await?);
            refs.insert(format!("${}", text(&source["ref"])), checkout);
        }
        let mut objects = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            if text(&source["path"]).is_empty() && text(&source["chart"]).is_empty() {
                types.push(String::new());
                continue;
            }
            let dir = self
                .dir
                .join(index.to_string())
                .join(text(&source["path"]))
                .join(chart_name(source).unwrap_or_default());
            ensure!(dir.is_dir(), "{}: app path does not exist", text(&source["path"]));
            let source = with_overrides(source, &dir, text(&app["metadata"]["name"]))?;
            let source_type = source_type(&source, &dir)?;
            let yaml = match source_type {
                "Helm" => self.helm(app, &source["helm"], &dir, &refs).await?,
                "Kustomize" => self.kustomize(&source["kustomize"], &dir).await?,
                "Plugin" => self.plugin(&source["plugin"], &dir).await?,
                _ => directory(&dir, source["directory"]["recurse"] == true)?,
            };
            types.push(source_type.into());
            objects.extend(documents(&yaml)?.into_iter().map(|object| tracked(object, app)));
        }
        Ok(objects)
    }

    async fn check_out(&self, source: &Value, checkout: &Path) -> Result<String> {
        fs::create_dir_all(checkout)?;
        let revision =
            source["targetRevision"].as_str().filter(|revision| !revision.is_empty()).unwrap_or("HEAD");
        if let Some(chart) = chart_name(source) {
            fs::remove_dir_all(checkout.join(chart)).ok();
            let url = text(&source["repoURL"]);
            let mut helm = self.offline("helm");
            match url.split_once("://") {
                Some(("oci", _)) => helm.args(["pull", url, "--plain-http"]),
                Some(_) => helm.args(["pull", chart, "--repo", url]),
                None => helm.args(["pull", &format!("oci://{url}/{chart}"), "--plain-http"]),
            };
            helm.args(["--version", revision, "--untar", "--username", USER, "--password", PASSWORD]);
            Programs::run(helm.current_dir(checkout)).await?;
            let pulled = documents(&fs::read_to_string(checkout.join(chart).join("Chart.yaml"))?)?;
            return Ok(pulled.first().map_or(revision, |chart| text(&chart["version"])).into());
        }
        let steps: [&[&str]; 5] = [
            &["init", "--quiet"],
            &["fetch", "--quiet", text(&source["repoURL"]), revision],
            &["checkout", "--quiet", "--force", "FETCH_HEAD"],
            &["clean", "--quiet", "-ffdx"],
            &["rev-parse", "HEAD"],
        ];
        let mut output = String::new();
        for step in steps {
            output = Programs::run(self.programs.command("git").current_dir(checkout).args(step)).await?;
        }
        Ok(output.trim().into())
    }

    async fn helm(
        &self,
        app: &Value,
        helm: &Value,
        dir: &Path,
        refs: &HashMap<String, PathBuf>,
    ) -> Result<String> {
        let mut command = self.offline("helm");
        let release = helm["releaseName"].as_str().unwrap_or(text(&app["metadata"]["name"]));
        command.current_dir(dir).args(["template", ".", "--name-template", release, "--include-crds"]);
        command.args(["--namespace", text(&app["spec"]["destination"]["namespace"])]);
        command.args((helm["skipSchemaValidation"] == true).then_some("--skip-schema-validation"));
        for parameter in items(&helm["parameters"]) {
            let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
            command.args([
                flag,
                &format!("{}={}", text(&parameter["name"]), text(&parameter["value"]).replace(',', "\\,")),
            ]);
        }
        for file in items(&helm["valueFiles"]).iter().map(text) {
            let lent = file.split_once('/').and_then(|(name, path)| Some(refs.get(name)?.join(path)));
            let path = dir.join(lent.unwrap_or(file.into()));
            if path.exists() || helm["ignoreMissingValueFiles"] != true {
                command.arg("--values").arg(path);
            }
        }
        let inline = if helm["valuesObject"].is_null() {
            text(&helm["values"]).into()
        } else {
            helm["valuesObject"].to_string()
        };
        fs::write(self.dir.join("values.yaml"), inline)?;
        match Programs::run(command.arg("--values").arg(self.dir.join("values.yaml"))).await {
            Err(error) if error.to_string().contains("missing in charts/") => {
                self.build_dependencies("helm", dir).await?;
                Programs::run(&mut command).await
            }
            rendered => rendered,
        }
    }

    /// `helm dependency build`, after each Helm repository has been added. Argo CD has the URL of an `@name` in a Secret,
    /// and this takes it from the lock.
    pub async fn build_dependencies(&self, helm: &str, dir: &Path) -> Result<()> {
        let read = |file: &str| documents(&fs::read_to_string(dir.join(file)).ok()?).ok()?.pop();
        let [chart, lock] = ["Chart.yaml", "Chart.lock"].map(|file| read(file).unwrap_or_default());
        for (index, dependency) in items(&chart["dependencies"]).iter().enumerate() {
            let (name, url) = match text(&dependency["repository"]).strip_prefix('@') {
                Some(name) => (name.into(), text(&lock["dependencies"][index]["repository"])),
                None => (format!("r{index}"), text(&dependency["repository"])),
            };
            if url.starts_with("http") {
                Programs::run(self.offline(helm).args(["repo", "add", "--force-update", &name, url])).await?;
            }
        }
        Programs::run(self.offline(helm).args(["dependency", "build"]).current_dir(dir)).await.map(drop)
    }

    /// A chart, or its schema, may refer to a URL. The lab reaches none but loopback, for which Go uses no proxy.
    fn offline(&self, program: &str) -> Command {
        let mut command = self.programs.command(program);
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, "http://127.0.0.1:0")));
        command.envs(["HELM_CONFIG_HOME", "HELM_CACHE_HOME"].map(|name| (name, self.dir.join("helm"))));
        command
    }

    async fn kustomize(&self, kustomize: &Value, dir: &Path) -> Result<String> {
        let images: Vec<&str> = items(&kustomize["images"]).iter().map(text).collect();
        if !images.is_empty() {
            Programs::run(
                self.programs
                    .command("kustomize")
                    .current_dir(dir)
                    .args(["edit", "set", "image"])
                    .args(images),
            )
            .await?;
        }
        Programs::run(self.offline("kustomize").args(["build", "--enable-helm"]).arg(dir)).await
    }

    /// The lab has one plugin, which `fixtures/plugin.yaml` defines for the real Argo CD.
    async fn plugin(&self, plugin: &Value, dir: &Path) -> Result<String> {
        let env = items(&plugin["env"])
            .iter()
            .map(|entry| (format!("ARGOCD_ENV_{}", text(&entry["name"])), text(&entry["value"])));
        Programs::run(self.programs.command("sh").current_dir(dir).envs(env).arg("render.sh")).await
    }
}

fn chart_name(source: &Value) -> Option<&str> {
    let artifact = text(&source["repoURL"]).strip_prefix("oci://").and_then(|path| path.rsplit('/').next());
    artifact.or(source["chart"].as_str())
}

fn with_overrides(source: &Value, dir: &Path, name: &str) -> Result<Value> {
    let mut merged = source.clone();
    for file in [".argocd-source.yaml".into(), format!(".argocd-source-{name}.yaml")] {
        if let Ok(yaml) = fs::read_to_string(dir.join(&file)) {
            json_patch::merge(
                &mut merged,
                documents(&yaml)?.first().with_context(|| format!("{file} is empty"))?,
            );
        }
    }
    Ok(merged)
}

fn source_type(source: &Value, dir: &Path) -> Result<&'static str> {
    let stated: Vec<&str> = ["Helm", "Kustomize", "Directory", "Plugin"]
        .into_iter()
        .filter(|name| source[name.to_lowercase()].is_object())
        .collect();
    Ok(match stated[..] {
        [only] => only,
        [] if dir.join("render.sh").exists() => "Plugin",
        [] if KUSTOMIZATIONS.iter().any(|name| dir.join(name).exists()) => "Kustomize",
        [] if dir.join("Chart.yaml").exists() => "Helm",
        [] => "Directory",
        _ => bail!("multiple application sources defined: {}", stated.join(",")),
    })
}

fn directory(dir: &Path, recurse: bool) -> Result<String> {
    let mut paths: Vec<PathBuf> = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    let mut yaml = String::new();
    for path in paths {
        if path.is_dir() && recurse {
            yaml += &directory(&path, recurse)?;
        } else if path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml") {
            yaml += &format!("\n---\n{}", fs::read_to_string(path)?);
        }
    }
    Ok(yaml)
}
