//! Which repository, branch and sources an image's version goes to, from the Application alone.

use std::sync::Arc;

use serde_json::Value;

use super::source_files::SourceInGit;
use super::tree::join;
use super::{CandidateSource, FileTarget, unknown};
use crate::api::{Finding, GitTarget, GitWriteBack, Reason, Select};
use crate::argocd::ownership::Writable;
use crate::argocd::source::SourceType;
use crate::argocd::target::{Form, Slot, TargetSpec, source_choice};
use crate::argocd::{Application, RepoUrl, instance_name};
use crate::image::Repository;
use crate::json::{text, texts};

/// One image of a policy that writes to git.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub git: &'a GitWriteBack,
    pub repository: &'a Repository,
    pub target: &'a TargetSpec,
    pub select: &'a Select,
}

pub struct Location<'a> {
    pub url: RepoUrl,
    /// The Application that reads the file: the policy's own, or its parent.
    pub reader: &'a Application,
    /// The index of the source by which `reader` reads the file, if it is known to read this repository.
    pub source: Option<usize>,
    /// Whether `url` is spelled as one of the reader's, so that Argo CD's credentials may serve it.
    pub is_readers_url: bool,
    /// The `targetRevision` of that source.
    pub revision: String,
    pub target: FileTarget,
    /// The slot in the first source that could hold the image, for conflicts within the Application.
    pub claim: Slot,
}

/// Finds the repository and the target for one image. `others` are the policy's other images, and `owned` is
/// from [`owned_entries`].
pub fn locate<'a>(
    writable: Writable<'a>,
    request: Request<'_>,
    others: &[Request<'_>],
    owned: &Arc<[String]>,
    argocd_namespace: &str,
) -> Result<Location<'a>, Finding> {
    let app = writable.application();
    let git = request.git;
    let kind = git.target.unwrap_or_default();
    let path = request.target.given.file.as_ref().or(git.path.as_ref());
    let given_url = git.repo_url.as_deref().map(|url| parse(url, "writeBack.git.repoURL")).transpose()?;
    let slots = slots(app, request)?;
    let claim =
        slots.first().cloned().ok_or_else(|| unknown(format!("Application {} has no source", app.name)))?;

    let (reader, holders) = match kind {
        GitTarget::ApplicationManifest => {
            let parent = writable.listed_by().ok_or_else(|| no_parent(app, &claim))?;
            (parent, vec![parents_source(parent, given_url.as_ref())?; slots.len()])
        }
        GitTarget::HelmValues => {
            let holders = slots.iter().map(|slot| values_source(app, slot, path, given_url.as_ref()));
            (app, holders.collect::<Result<_, _>>()?)
        }
        _ => (app, slots.iter().map(|slot| slot.index).collect()),
    };
    let source_of = |index: &usize| reader.sources.all().get(*index).unwrap_or(&Value::Null);
    let first = holders.first().copied().unwrap_or_default();
    let place = |index: &usize| ["/repoURL", "/targetRevision"].map(|field| text(source_of(index), field));
    if holders.iter().any(|index| place(index) != place(&first)) {
        return Err(source_choice::ambiguous(app, &slots.iter().map(|slot| slot.index).collect::<Vec<_>>()));
    }

    let is_git = is_git(source_of(&first));
    let own_url = is_git.then(|| parse(text(source_of(&first), "/repoURL"), "the source's repoURL"));
    let url = match (given_url, own_url) {
        (Some(_), None) if kind == GitTarget::OverrideFile => return Err(not_in_git(app)),
        (Some(given), _) => given,
        (None, Some(own)) => own?,
        (None, None) => return Err(not_in_git(app)),
    };
    let argocd_namespace = app.controller_namespace.as_deref().unwrap_or(argocd_namespace);
    let candidate = |(slot, holder): (Slot, &usize)| {
        let source = slot.source(&app.sources).clone();
        let ref_sources = app
            .sources
            .all()
            .iter()
            .filter(|ref_source| !text(ref_source, "/ref").is_empty() && reads(ref_source, &url));
        let in_git = SourceInGit {
            source_type: app.source_types.get(slot.index).copied().flatten(),
            is_in_repository: kind != GitTarget::ApplicationManifest
                && self::is_git(&source)
                && (*holder == slot.index || reads(&source, &url)),
            refs: ref_sources.map(|ref_source| format!("${}", text(ref_source, "/ref"))).collect(),
            instance: instance_name(&app.namespace, &app.name, argocd_namespace),
            source,
        };
        let folder = if is_git { join("", text(source_of(holder), "/path")) } else { String::new() };
        CandidateSource { slot, folder, in_git }
    };
    let same_repository = others.iter().filter(|other| other.repository == request.repository);
    let selection = |image: &Request<'_>| image.select.for_target(Some(&image.target.given));
    let target = FileTarget {
        kind,
        candidates: slots.into_iter().zip(&holders).map(candidate).collect(),
        path: path.cloned(),
        namespace: app.namespace.clone(),
        application: app.name.clone(),
        copy_entries: git.copy_entries,
        confined: false,
        is_named: request.target.given.kustomize.as_ref().is_some_and(|given| given.name.is_some()),
        owned: owned.clone(),
        selections: [&request].into_iter().chain(same_repository).map(selection).collect(),
        follows_anchors: false,
    };
    let is_readers_url = reader.sources.all().iter().any(|source| {
        text(source, "/repoURL").parse::<RepoUrl>().is_ok_and(|own| own.identity() == url.identity())
    });
    Ok(Location {
        source: reads(source_of(&first), &url).then_some(first),
        revision: if is_git { text(source_of(&first), "/targetRevision").into() } else { String::new() },
        is_readers_url,
        url,
        reader,
        target,
        claim,
    })
}

impl Location<'_> {
    /// From now on, only files that the Application reads may be written.
    pub fn confine(&mut self) {
        self.target.confined = true;
    }
}

fn parse(url: &str, field: &str) -> Result<RepoUrl, Finding> {
    url.parse().map_err(|why| {
        Finding::new(Reason::InvalidSpec, format!("{field} {why}; set writeBack.git.repoURL to one"))
    })
}

fn is_git(source: &Value) -> bool {
    text(source, "/chart").is_empty() && !text(source, "/repoURL").starts_with("oci://")
}

fn reads(source: &Value, url: &RepoUrl) -> bool {
    is_git(source) && text(source, "/repoURL").parse::<RepoUrl>().is_ok_and(|own| own.is_same_repository(url))
}

/// The image's slot in each source that could take it.
fn slots(
    app: &Application,
    Request { git, repository, target, .. }: Request<'_>,
) -> Result<Vec<Slot>, Finding> {
    use SourceType::{Directory, Helm, Kustomize, Plugin};
    let kind = git.target.unwrap_or_default();
    let given = &target.given;
    if let Some(chart) = &given.chart {
        return Ok(vec![Slot::of_chart(app, chart, target)?]);
    }
    let needs =
        |what: &str| Err(Finding::new(Reason::InvalidSpec, format!("writeBack.git.target {kind:?} {what}")));
    let types: &[SourceType] = match (kind, target.source_type()) {
        (GitTarget::HelmValues, _) if given.helm.is_none() => {
            return Err(unknown(
                "set target.helm to the keys that the chart reads, such as {tag: image.tag}; landfall never guesses them".into(),
            ));
        }
        (GitTarget::Kustomization, Helm | Plugin) => {
            return needs("takes target.kustomize, or no target; correct one of them");
        }
        (GitTarget::Manifest, _) if target.values.is_some() || given.kustomize.is_some() => {
            return needs(
                "finds image fields by repository; remove target.helm, target.kustomize and target.plugin",
            );
        }
        // A plugin may run Helm or Kustomize on these files.
        (GitTarget::HelmValues, _) => &[Helm, Plugin, Kustomize],
        (GitTarget::Kustomization, _) => &[Kustomize, Plugin],
        (GitTarget::Manifest, _) => &[Directory, Kustomize, Plugin, Helm],
        (_, own) => &[own],
    };
    let slot = |index: usize| {
        let mut slot = Slot::at(app, index, repository, target)?;
        if kind == GitTarget::Manifest {
            (slot.form, slot.shown.kustomize) = (Form::Fields, None);
        }
        Ok(slot)
    };
    let fitting = source_choice::fitting(app, target, types)?;
    // Only a render could tell which chart reads a key.
    if fitting.len() > 1 && (target.values.is_some() || kind == GitTarget::ApplicationManifest) {
        return Err(source_choice::ambiguous(app, &fitting));
    }
    fitting.into_iter().map(slot).collect()
}

/// The names of the list entries that these images write.
pub fn owned_entries(app: &Application, images: &[Request<'_>]) -> Arc<[String]> {
    let names = |slot: Slot| match slot.form {
        Form::Values(values) => values.keys().iter().map(|key| key.name.clone()).collect(),
        Form::Kustomize { name } => vec![name],
        Form::Fields | Form::Chart(_) => Vec::new(),
    };
    images.iter().flat_map(|image| slots(app, *image)).flatten().flat_map(names).collect()
}

/// The source whose repository has the values file: the chart's own, or one that lends it files.
fn values_source(
    app: &Application,
    slot: &Slot,
    path: Option<&String>,
    url: Option<&RepoUrl>,
) -> Result<usize, Finding> {
    let all = app.sources.all();
    let chart = slot.source(&app.sources);
    let ref_source = |file: &str| {
        let (name, rest) = file.strip_prefix('$')?.split_once('/')?;
        Some((all.iter().position(|source| text(source, "/ref") == name)?, rest.to_owned()))
    };
    if let Some((index, _)) = path.and_then(|path| ref_source(path)) {
        return Ok(index);
    }
    let own = |file: &str| {
        (is_git(chart) && !file.contains("://")).then(|| (slot.index, join(text(chart, "/path"), file)))
    };
    let mut files: Vec<(usize, String)> =
        texts(chart, "/helm/valueFiles").filter_map(|file| ref_source(file).or_else(|| own(file))).collect();
    let source = |index: usize| all.get(index).unwrap_or(&Value::Null);
    files.retain(|(index, _)| url.is_none_or(|url| reads(source(*index), url)));
    if let Some(path) = path {
        let named =
            files.iter().rfind(|(index, file)| join("", file) == join(text(source(*index), "/path"), path));
        match named {
            Some((index, _)) => return Ok(*index),
            None if is_git(chart) && url.is_none_or(|url| reads(chart, url)) => return Ok(slot.index),
            None => {}
        }
    }
    let repository = |index: usize| text(source(index), "/repoURL");
    match files.last() {
        None => Ok(slot.index),
        Some((last, _)) if files.iter().all(|(index, _)| repository(*index) == repository(*last)) => {
            Ok(*last)
        }
        Some(_) => {
            let files: Vec<&str> = texts(chart, "/helm/valueFiles").collect();
            let message = format!(
                "the value files are in several repositories; set writeBack.git.path to one of: {}",
                files.join(", ")
            );
            Err(Finding::new(Reason::TargetAmbiguous, message))
        }
    }
}

/// The parent's source whose files hold its children.
fn parents_source(parent: &Application, url: Option<&RepoUrl>) -> Result<usize, Finding> {
    let rendered = parent
        .sources
        .all()
        .iter()
        .enumerate()
        .filter(|(_, source)| is_git(source) && !text(source, "/path").is_empty());
    let mut sources: Vec<(usize, &Value)> = rendered.collect();
    if let Some(url) = url.filter(|url| sources.iter().any(|(_, source)| reads(source, url))) {
        sources.retain(|(_, source)| reads(source, url));
    }
    let name = &parent.name;
    match sources.first() {
        None => Err(unknown(format!(
            "the parent, Application {name}, has no source in git; choose another writeBack.git.target"
        ))),
        Some((index, first))
            if sources.iter().all(|(_, other)| text(other, "/repoURL") == text(first, "/repoURL")) =>
        {
            Ok(*index)
        }
        Some(_) => Err(Finding::new(
            Reason::TargetAmbiguous,
            format!(
                "the parent, Application {name}, reads several repositories; set writeBack.git.repoURL to the one that holds the child"
            ),
        )),
    }
}

fn no_parent(app: &Application, slot: &Slot) -> Finding {
    let remedy = match slot.chart() {
        Some(_) => "give the chart a policy of its own with no writeBack",
        None => "choose another writeBack.git.target",
    };
    unknown(format!(
        "no Application deploys Application {}, so landfall cannot tell where its manifest is; {remedy}, or wait until \
         the parent has synced",
        app.name
    ))
}

fn not_in_git(app: &Application) -> Finding {
    unknown(format!(
        "the source of Application {} is a packaged chart or artifact, which has no file in git to write to; set \
         writeBack.git.target to HelmValues, with a $values source, or to ApplicationManifest if a parent deploys it",
        app.name
    ))
}
