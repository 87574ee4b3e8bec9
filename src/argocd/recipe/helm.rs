//! `helm template`, with Argo CD's arguments.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::files::{relative_path, within};
use super::{
    Capabilities, FetchedSource, Installation, Origin, Probe, RecipeBuilder, RecipeError, RenderSpec,
    SourceError, dependencies, remote,
};
use crate::argocd::files::{Entry, expand};
use crate::argocd::target::{KeyPath, is_forced};
use crate::json::{at, flag, list, text, texts};

/// The kind of the object that [`Probe::shows_values`] adds. The values are in its field `values`.
pub const VALUES_KIND: &str = "LandfallValues";

/// Linux takes at most 128 KiB in one argument, and a kind's name with its group has under 400 bytes.
const APIS_PER_ARGUMENT: usize = 300;

/// A file that the source names in `valueFiles` or `fileParameters`.
#[derive(Clone)]
struct ValueFile {
    origin: Origin,
    path: String,
    content: Arc<[u8]>,
}

impl ValueFile {
    fn is_same_file(&self, other: &Self) -> bool {
        self.origin == other.origin && self.path == other.path
    }
}

pub fn prepare(builder: &mut RecipeBuilder<'_>, probe: &Probe) -> Result<Vec<Vec<String>>, RecipeError> {
    let folder = builder.folder();
    builder.files.copy(builder.fetched.tree(), &builder.home, &folder)?;
    builder.details.title = dependencies::add(builder)?;
    if probe.shows_values {
        let template = format!(
            "kind: {VALUES_KIND}\napiVersion: v1\nmetadata: {{name: values}}\nvalues: {{{{ toJson .Values }}}}\n"
        );
        builder.files.put(within(&folder, "templates/landfall-values.yaml"), template.as_bytes().into())?;
    }

    let helm = at(&builder.details.effective, "/helm").clone();
    let mut arguments = vec!["template".to_owned(), ".".into()];
    arguments.extend(release_flags(builder, &helm, capabilities(builder, &helm)?));
    arguments.extend(parameters(builder, &helm));
    let mut files = Vec::new();
    for parameter in list(&helm, "/fileParameters") {
        // Helm would take a comma in the name for the start of another setting, and read any file for it.
        let name = text(parameter, "/name");
        let path = text(parameter, "/path");
        KeyPath::parse(name).map_err(|why| format!("the file parameter {name:?} cannot be used: {why}"))?;
        let found = find(builder, path)?.pop().ok_or_else(|| format!("the file {path} does not exist"))?;
        files.push((format!("--set-file={name}="), found.path, found.content));
    }
    let inline = match at(&helm, "/valuesObject") {
        Value::Null => text(&helm, "/values").to_owned(),
        object => object.to_string(),
    };
    let more =
        [Some(inline).filter(|inline| !inline.is_empty()), probe.values.as_ref().map(Value::to_string)];
    let values = (value_files(builder, &helm)?.into_iter().map(|file| (file.path, file.content)))
        .chain(more.into_iter().flatten().map(|text| ("inline".into(), text.as_bytes().into())));
    files.extend(values.map(|(path, content)| ("--values=".into(), path, content)));

    for (number, (flag, path, content)) in files.into_iter().enumerate() {
        // Helm's errors show the name.
        let name = path
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let path = format!("values/{number}-{name:.64}");
        arguments.push(format!("{flag}{}", relative_path(&folder, &path)));
        builder.files.put(path, content)?;
    }
    Ok(vec![arguments])
}

fn release_flags(builder: &RecipeBuilder<'_>, helm: &Value, capabilities: Capabilities) -> Vec<String> {
    let or = |field: &str, default: &str| {
        Some(text(helm, field)).filter(|own| !own.is_empty()).unwrap_or(default).to_owned()
    };
    let Capabilities { kube_version, api_versions } = capabilities;
    let settings = [
        ("name-template", or("/releaseName", &builder.spec.name)),
        ("namespace", or("/namespace", &builder.spec.destination)),
        ("kube-version", kube_version),
    ];
    let api_versions = api_versions.chunks(APIS_PER_ARGUMENT).map(|some| ("api-versions", some.join(",")));
    let switches = [
        ("--include-crds", !flag(helm, "/skipCrds")),
        ("--skip-schema-validation", flag(helm, "/skipSchemaValidation")),
        ("--skip-tests", flag(helm, "/skipTests")),
    ];
    (settings
        .into_iter()
        .chain(api_versions)
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("--{name}={value}")))
    .chain(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.into()))
    .collect()
}

/// The capabilities that a `helm` or `kustomize` block gives, or else the cluster's. The Kubernetes version is
/// cut down to its numbers.
pub fn capabilities(builder: &RecipeBuilder<'_>, block: &Value) -> Result<Capabilities, SourceError> {
    let cluster = || builder.sources.installation.capabilities.as_ref().map_err(Clone::clone);
    let version = match text(block, "/kubeVersion") {
        "" => &cluster()?.kube_version,
        own => own,
    };
    let numbers = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit() && c != '.').next();
    let own: Vec<String> = texts(block, "/apiVersions").map(Into::into).collect();
    Ok(Capabilities {
        kube_version: numbers.unwrap_or_default().into(),
        api_versions: if own.is_empty() { cluster()?.api_versions.clone() } else { own },
    })
}

/// Whether one of the files may ask for APIs, of which Argo CD would tell it others than landfall does.
pub fn guesses_capabilities(
    spec: &RenderSpec,
    installation: &Installation,
    block: &Value,
    files: &BTreeMap<String, Arc<[u8]>>,
) -> bool {
    let is_untold = installation.capabilities.as_ref().is_ok_and(|known| known.api_versions.is_empty());
    let may_ask = |(path, content): (&String, &Arc<[u8]>)| {
        path.ends_with(".tgz") || str::from_utf8(content).is_ok_and(|text| text.contains(".Capabilities"))
    };
    (spec.is_remote() || is_untold) && list(block, "/apiVersions").is_empty() && files.iter().any(may_ask)
}

/// The `--set` and `--set-string` flags. Of several parameters with one name and one flag, the last counts.
fn parameters(builder: &RecipeBuilder<'_>, helm: &Value) -> Vec<String> {
    let last: BTreeMap<(bool, &str), &str> = list(helm, "/parameters")
        .iter()
        .map(|entry| ((is_forced(entry), text(entry, "/name")), text(entry, "/value")))
        .collect();
    let argument = |((is_forced, name), value): ((bool, &str), &str)| {
        let value = builder.substituted(value);
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
        format!("--set{}={name}={value}", if is_forced { "-string" } else { "" })
    };
    last.into_iter().map(argument).collect()
}

/// The value files, in Argo CD's order. A file that is named outright stands at that position, even if an
/// earlier glob matches it. One that is named twice stands at the first.
fn value_files(builder: &RecipeBuilder<'_>, helm: &Value) -> Result<Vec<ValueFile>, RecipeError> {
    let mut listed = Vec::new();
    for written in texts(helm, "/valueFiles") {
        let found = find(builder, written)?;
        if found.is_empty() && !flag(helm, "/ignoreMissingValueFiles") {
            return Err(format!("the value file {written} does not exist").into());
        }
        listed.extend(found.into_iter().map(|file| (written.contains(['*', '?', '[']), file)));
    }
    let mut files: Vec<ValueFile> = Vec::new();
    for (is_matched, file) in &listed {
        let is_named = listed.iter().any(|(is_matched, other)| !is_matched && other.is_same_file(file));
        let has_other_place = (*is_matched && is_named) || files.iter().any(|other| other.is_same_file(file));
        if !has_other_place {
            files.push(file.clone());
        }
    }
    Ok(files)
}

/// The files that a path, a glob, a `$ref` or a URL stands for.
fn find(builder: &RecipeBuilder<'_>, written: &str) -> Result<Vec<ValueFile>, RecipeError> {
    let sources = builder.spec.sources.all();
    let referenced =
        written.strip_prefix('$').and_then(|rest| rest.split_once('/')).and_then(|(name, path)| {
            Some((Origin::of(sources.iter().find(|source| text(source, "/ref") == name)?), path))
        });
    let path = builder.substituted(referenced.as_ref().map_or(written, |(_, path)| path));
    if remote::is_url(&path) {
        let origin = Origin::File(path);
        let content = builder.sources.get(&origin)?.bytes.clone().unwrap_or_default();
        return Ok(vec![ValueFile { origin, path: "downloaded".into(), content }]);
    }
    if let Some((scheme, _)) = path.split_once("://") {
        return Err(
            format!("a Helm plugin reads the {scheme}:// value file, and only Argo CD can run it").into()
        );
    }
    let (origin, fetched, folder): (_, &FetchedSource, &str) = match referenced {
        Some((origin, _)) => (origin.clone(), builder.sources.get(&origin)?, ""),
        None => (Origin::of(&builder.details.effective), builder.fetched, &builder.home),
    };
    let mut found = Vec::new();
    for path in expand(fetched.tree(), folder, &path)? {
        match fetched.tree().entry(&path)? {
            Entry::File(content) => found.push(ValueFile { origin: origin.clone(), path, content }),
            Entry::Missing => {}
            _ => return Err(format!("/{path} is no file, or is over limits.fileBytes").into()),
        }
    }
    Ok(found)
}
