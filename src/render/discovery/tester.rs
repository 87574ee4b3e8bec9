//! Tries a target by writing a made-up version to it, and rendering the source.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::affixes;
use crate::api::Target;
use crate::argocd::recipe::Probe;
use crate::image::{Digest, Reference, Tag, Version};
use crate::plan::proof::{QueriedImage, TrialWrite};
use crate::render::error::RenderError;
use crate::render::judge::{RenderDiff, TargetScore};
use crate::render::output::Render;
use crate::render::queried_uses::QueriedUses;
use crate::render::session::RenderSession;

pub struct TargetTester<'a, 's> {
    pub session: &'a mut RenderSession<'s>,
    pub image: &'a QueriedImage,
    pub source: usize,
    /// The render of the unchanged source.
    pub before: &'a Render,
    pub with_digest: bool,
}

impl TargetTester<'_, '_> {
    /// A write of a made-up version, which is another for each `number`. It is near the current version, such
    /// as `1.4.9000` for `1.4.2`, since charts compare versions and refuse some.
    pub fn trial(&self, target: &Target, number: usize) -> Option<TrialWrite> {
        static LAST_NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(v?\d+\.(?:\d+\.)?)\d+").expect("a valid pattern"));
        let uses = QueriedUses::of(self.image, self.before).own;
        let current = uses.first().and_then(|found| found.version()?.tag()).map_or("latest", Tag::as_str);
        let affixes = target.tag_affixes();
        let current = affixes.strip(current).unwrap_or(current);
        let number = 9000 + number;
        let tag = affixes.around(&match LAST_NUMBER.replace(current, format!("${{1}}{number}")) {
            same if same == current => format!("{current:.100}-{number}"),
            near => near.into(),
        });
        let digest = Digest::of(tag.as_bytes());
        let has_digest_key = target.helm.as_ref().is_some_and(|helm| helm.digest.is_some());
        let version =
            Version::tagged(tag.parse().ok()?, (self.with_digest || has_digest_key).then(|| digest.clone()));
        let slot = self.session.spec().slot(self.source, &self.image.repository, target).ok()?;
        Some(TrialWrite { slot, version, digest: Some(digest), group: None, file: None, is_strict: false })
    }

    /// `None` if the target does not move the image. `values` are Helm values that its key needs around it,
    /// such as the list that it lies in.
    pub async fn score(
        &mut self,
        target: &Target,
        values: Option<Value>,
    ) -> Result<Option<TargetScore>, RenderError> {
        let tried = self.try_write(target, values).await?;
        Ok(tried.and_then(|(trial, after)| self.judge(&trial, &after)))
    }

    /// The target, if it moves the image as it is. Otherwise the same keys with each set of affixes by which they do.
    pub async fn working_forms(
        &mut self,
        target: &Target,
        values: Option<Value>,
    ) -> Result<Vec<(Target, TargetScore)>, RenderError> {
        let Some((trial, after)) = self.try_write(target, values.clone()).await? else {
            return Ok(Vec::new());
        };
        if let Some(score) = self.judge(&trial, &after) {
            return Ok(vec![(target.clone(), score)]);
        }
        let before = QueriedUses::of(self.image, self.before);
        let learn = |keys| {
            affixes::learned(
                keys,
                &self.image.repository,
                &trial.version,
                &before,
                &after.manifests.image_uses,
            )
        };
        let mut working = Vec::new();
        for keys in target.helm.as_ref().map(learn).unwrap_or_default() {
            let form = Target { helm: Some(keys), ..target.clone() };
            working.extend(self.score(&form, values.clone()).await?.map(|score| (form, score)));
        }
        Ok(working)
    }

    /// The images that a write to the target replaces, this one among them.
    pub async fn replaced_by(&mut self, target: &Target) -> Result<Vec<Reference>, RenderError> {
        let tried = self.try_write(target, None).await?;
        Ok(tried.map(|(_, after)| RenderDiff::new(self.before, &after, None).replaced()).unwrap_or_default())
    }

    async fn try_write(
        &mut self,
        target: &Target,
        values: Option<Value>,
    ) -> Result<Option<(TrialWrite, Render)>, RenderError> {
        let Some(trial) = self.trial(target, 0) else { return Ok(None) };
        let probe =
            Probe { writes: vec![(trial.slot.clone(), trial.version.clone())], values, ..Probe::default() };
        Ok(self.render(probe).await?.map(|after| (trial, after)))
    }

    fn judge(&self, trial: &TrialWrite, after: &Render) -> Option<TargetScore> {
        RenderDiff::new(self.before, after, None).score((self.image, trial))
    }

    /// `None` if the probe breaks the source. An outage or a limit says nothing about the probe, and is an error.
    pub async fn render(&mut self, probe: Probe) -> Result<Option<Render>, RenderError> {
        match self.session.probe(self.source, probe).await {
            Ok(render) => Ok(Some(render)),
            Err(RenderError::Rejected(_) | RenderError::Unrenderable(_)) => Ok(None),
            Err(error @ (RenderError::Outage(_) | RenderError::Limit(_))) => Err(error),
        }
    }
}
