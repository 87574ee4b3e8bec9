//! Chooses how the policy writes, by trying a write of each image: a patch where that works, or else a file in git.

use std::sync::Arc;

use super::draft::{DraftChart, DraftImage};
use super::own_file::{self, GitPath};
use super::targets;
use crate::api::{GitTarget, GitWriteBack, Target};
use crate::argocd::files::{self, Request};
use crate::argocd::ownership::Writable;
use crate::argocd::recipe::{Origin, Tool};
use crate::argocd::{Application, TargetSpec};
use crate::plan::is_one_group;
use crate::plan::proof::ProofError;
use crate::render::{self, NoEffectCause, NotProved, RenderSession, TargetToTry};

/// A way to write, and the entries as they fare by it.
pub struct Route {
    /// `None` for a patch.
    pub git: Option<GitRoute>,
    pub entries: Vec<DraftImage>,
    pub charts: Vec<DraftChart>,
    /// Why writes by this route may not last.
    pub warning: Option<&'static str>,
}

pub struct GitRoute {
    pub target: GitTarget,
    pub file: GitPath,
    /// Why the Application itself cannot take the writes.
    pub why: &'static str,
}

pub struct RouteFinder<'a, 's> {
    pub session: &'a mut RenderSession<'s>,
    pub writable: Writable<'a>,
    /// All that could be listed.
    pub applications: &'a [Application],
    pub argocd_namespace: &'a str,
}

struct Refusal {
    message: String,
    /// Set if a write to git would not meet it.
    why_git: Option<&'static str>,
}

const WIPED_BY_PARENT: &str = "the next sync of its parent would wipe a patch of spec.sources";

impl RouteFinder<'_, '_> {
    /// The first route that serves most images.
    pub async fn best(&mut self, entries: &[DraftImage]) -> Route {
        let (patched, why_git) = self.try_route(None, entries).await;
        let is_wiped = self.writable.parent().is_some() && self.writable.application().has_several_sources();
        let warning = is_wiped.then_some(WIPED_BY_PARENT);
        let mut most = if is_wiped { 0 } else { served(&patched) };
        let mut best = Route { git: None, entries: patched, charts: Vec::new(), warning };
        let Some(why) = warning.or(why_git) else { return best };

        let sources: Vec<(usize, Tool)> = entries.iter().filter_map(|entry| entry.found.source).collect();
        let has = |tool: Tool| sources.iter().any(|(_, own)| *own == tool);
        for (target, applies) in [
            (GitTarget::OverrideFile, has(Tool::Helm) || has(Tool::Kustomize)),
            (GitTarget::HelmValues, has(Tool::Helm)),
            (GitTarget::Kustomization, has(Tool::Kustomize)),
            (GitTarget::Manifest, has(Tool::Directory) || has(Tool::Kustomize)),
            (GitTarget::ApplicationManifest, self.writable.listed_by().is_some()),
        ] {
            if !applies || most == served(entries) {
                continue;
            }
            let indexes = sources.iter().map(|(index, _)| *index).collect();
            let file = own_file::pick(self.writable.application(), target, indexes, self.applications);
            let git =
                GitWriteBack { target: Some(target), path: file.path.clone(), ..GitWriteBack::default() };
            let (entries, _) = self.try_route(Some(&git), entries).await;
            if served(&entries) > most {
                most = served(&entries);
                best = Route { git: Some(GitRoute { target, file, why }), entries, warning: None, ..best };
            }
        }
        best
    }

    /// The entries with their obstacles on this route, and why git might serve one of those.
    async fn try_route(
        &mut self,
        git: Option<&GitWriteBack>,
        entries: &[DraftImage],
    ) -> (Vec<DraftImage>, Option<&'static str>) {
        let mut entries = entries.to_vec();
        if git.is_some_and(|git| git.target == Some(GitTarget::Manifest)) {
            for entry in &mut entries {
                let in_source =
                    entry.found.source.map(|(source, _)| targets::in_source(self.session, source));
                entry.spec.target = in_source.filter(|target| *target != Target::default());
            }
        }
        let all = entries.clone();
        let is_with = |one: &DraftImage, other: &DraftImage| {
            one.spec.alias == other.spec.alias || is_one_group(&one.spec.group, &other.spec.group)
        };
        let mut why_git = None;
        for first in all.iter().filter(|entry| entry.obstacle.is_none()) {
            let group: Vec<&DraftImage> = all.iter().filter(|other| is_with(first, other)).collect();
            if group.first().is_some_and(|leader| leader.spec.alias == first.spec.alias)
                && let Err(refusal) = self.try_group(git, &group, &all).await
            {
                why_git = why_git.or(refusal.why_git);
                let members = entries.iter_mut().filter(|entry| is_with(first, entry));
                members.for_each(|entry| entry.obstacle = Some(refusal.message.clone()));
            }
        }
        (entries, why_git)
    }

    async fn try_group(
        &mut self,
        git: Option<&GitWriteBack>,
        group: &[&DraftImage],
        all: &[DraftImage],
    ) -> Result<(), Refusal> {
        let mut writes = Vec::new();
        for entry in group {
            let Some((source, tool)) = entry.found.source else { continue };
            let target = entry.spec.target.clone().unwrap_or_default();
            let write = TargetToTry {
                image: entry.queried(all),
                source,
                target,
                with_digest: entry.writes_digest(),
                file: None,
            };
            writes.push(match git {
                None => self.check_patch(&write, tool).map(|()| write)?,
                Some(git) => self
                    .in_git(git, write, entry, all)
                    .await
                    .map_err(|message| Refusal { message, why_git: None })?,
            });
        }
        render::try_targets(self.session, &writes).await.map_err(|error| {
            let is_kustomize =
                group.iter().any(|entry| matches!(entry.found.source, Some((_, Tool::Kustomize))));
            let why_git = match &error {
                NotProved::NoEffect(no_effect)
                    if matches!(no_effect.cause, NoEffectCause::OverrideFile { .. }) =>
                {
                    Some("an override file there replaces the Application's own settings")
                }
                _ => is_kustomize.then_some("Kustomize's images setting cannot move each of these alone"),
            };
            Refusal { message: format!("a trial write is refused: {}", ProofError::from(error)), why_git }
        })
    }

    fn check_patch(&self, write: &TargetToTry, tool: Tool) -> Result<(), Refusal> {
        let refuse = |message: String, why| Refusal { message, why_git: Some(why) };
        if tool == Tool::Directory {
            let message =
                "it is in plain manifests; give it a policy of its own, with the git target Manifest";
            return Err(refuse(message.into(), "a folder of plain manifests has no setting for an image"));
        }
        let why = "sourceHydrator reads its images from the dry source's repository";
        self.writable.check_spec().map_err(|finding| refuse(finding.message, why))?;
        let slot = self.session.spec().slot(write.source, &write.image.repository, &write.target);
        let why = "its ApplicationSet would undo a patch of the Application";
        slot.and_then(|slot| self.writable.check_slot(&slot)).map_err(|finding| refuse(finding.message, why))
    }

    /// The write, made in the file that a policy with these settings would edit.
    async fn in_git(
        &mut self,
        git: &GitWriteBack,
        write: TargetToTry,
        entry: &DraftImage,
        all: &[DraftImage],
    ) -> Result<TargetToTry, String> {
        let parse = |entry: &DraftImage| {
            TargetSpec::parse(entry.spec.target.as_ref()).map_err(|finding| finding.message)
        };
        let own = parse(entry)?;
        let others: Vec<(&DraftImage, TargetSpec)> = all
            .iter()
            .filter(|other| other.obstacle.is_none() && other.spec.alias != entry.spec.alias)
            .filter_map(|other| Some((other, parse(other).ok()?)))
            .collect();
        let others: Vec<Request> = others.iter().map(|(other, target)| request(git, other, target)).collect();
        let request = request(git, entry, &own);
        let owned: Arc<[String]> =
            files::owned_entries(self.writable.application(), &[&[request], &others[..]].concat());
        let location = files::locate(self.writable, request, &others, &owned, self.argocd_namespace)
            .map_err(|finding| finding.message)?;
        let reader = location.source.ok_or("the Application does not read that repository")?;
        if git.target != Some(GitTarget::ApplicationManifest) {
            return Ok(TargetToTry { file: Some((location.claim, location.target, reader)), ..write });
        }
        // A child's manifest becomes its spec. So that file must take an edit, and the write is tried as a patch.
        let origin = Origin::Git { url: location.url.to_string(), revision: location.revision };
        let version = entry.found.reference.version.clone();
        let edit =
            self.session.read_tree(&origin, move |tree| location.target.try_edit(tree, &version)).await;
        edit.map_err(|error| error.to_string())?.map_err(|finding| finding.message)?;
        Ok(write)
    }
}

fn request<'a>(git: &'a GitWriteBack, entry: &'a DraftImage, target: &'a TargetSpec) -> Request<'a> {
    Request { git, repository: entry.repository(), target, select: &entry.spec.select }
}

fn served(entries: &[DraftImage]) -> usize {
    entries.iter().filter(|entry| entry.obstacle.is_none()).count()
}
