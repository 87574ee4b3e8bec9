//! Tries a chart's keys: those beside the image's repository one by one, and all others in bulk.

use super::best::BestTargets;
use super::keys::{self, CandidateKey};
use super::tester::TargetTester;
use crate::api::Target;
use crate::argocd::recipe::{Probe, RenderRecipe, VALUES_KIND};
use crate::image::Version;
use crate::json::{at, text};
use crate::plan::proof::ProofError;
use crate::render::error::RenderError;
use crate::render::judge::TargetScore;
use crate::render::queried_uses::QueriedUses;

/// The most keys that are tried one by one, and the most renders for trying keys in bulk.
const RENDERS: usize = 24;

/// The targets with the best score. If there are several, the image's target is ambiguous.
pub(super) async fn best_targets(
    tester: &mut TargetTester<'_, '_>,
    recipe: &RenderRecipe,
) -> Result<BestTargets, ProofError> {
    let shown = tester.session.probe(tester.source, Probe { shows_values: true, ..Probe::default() }).await?;
    let values = shown
        .manifests
        .objects
        .iter()
        .find(|object| text(object, "/kind") == VALUES_KIND)
        .map(|object| at(object, "/values"));
    let values = values.ok_or_else(|| {
        ProofError::Unknown(format!("the values of {} cannot be read", recipe.details.title))
    })?;
    let uses = QueriedUses::of(tester.image, tester.before);
    let (near, far): (Vec<CandidateKey>, _) =
        keys::candidates(values, &uses, recipe).into_iter().partition(|candidate| candidate.is_near);

    let mut scored = score_each(tester, near).await?;
    if !scored.iter().any(|scored| scored.score.is_whole && scored.score.spares_others) {
        let screened = screen(tester, far).await?;
        scored.extend(score_each(tester, screened).await?);
    }
    let best = scored.iter().map(ScoredTarget::rank).max();
    scored.retain(|scored| Some(scored.rank()) == best);
    Ok(BestTargets {
        is_each_whole: scored.iter().all(|scored| scored.score.is_whole),
        moves_others: scored.iter().any(|scored| !scored.score.spares_others),
        targets: scored.into_iter().map(|scored| scored.target).collect(),
    })
}

struct ScoredTarget {
    target: Target,
    score: TargetScore,
    /// Whether its key holds the current version.
    holds_version: bool,
    is_digest: bool,
}

impl ScoredTarget {
    /// Of several keys that each move every use, the one that holds the version now is where that comes from.
    /// But a digest alone cannot be ranked, so a target with a tag beside it is better. And in `1.4.2-alpine3.19`,
    /// the version is what comes first.
    fn rank(&self) -> [bool; 5] {
        let TargetScore { spares_others, is_whole, .. } = self.score;
        let is_first = !self.target.tag_affixes().prefix.contains(|c: char| c.is_ascii_digit());
        [spares_others, is_whole, !self.is_digest, is_first, is_whole && self.holds_version]
    }
}

/// The best target for each key that moves the image.
async fn score_each(
    tester: &mut TargetTester<'_, '_>,
    candidates: Vec<CandidateKey>,
) -> Result<Vec<ScoredTarget>, RenderError> {
    let mut scored = Vec::new();
    for candidate in candidates.into_iter().take(RENDERS) {
        let mut best: Vec<(Target, TargetScore)> = Vec::new();
        let top = |forms: &[(Target, TargetScore)]| forms.iter().map(|(_, score)| *score).max();
        for target in candidate.forms(tester.with_digest) {
            let working = tester.working_forms(&target, candidate.list.clone()).await?;
            if top(&working) > top(&best) {
                best = working;
            }
            if top(&best).is_some_and(|score| score.is_harmless) {
                break;
            }
        }
        let CandidateKey { holds_version, is_digest, .. } = candidate;
        scored.extend(best.into_iter().map(|(target, score)| ScoredTarget {
            target,
            score,
            holds_version,
            is_digest,
        }));
    }
    Ok(scored)
}

/// Gives each key a tag of its own, and keeps those whose tag reaches the image. A key can hide a weaker one,
/// so the rest are tried again; and one can break the render, so a batch that fails is halved.
async fn screen(
    tester: &mut TargetTester<'_, '_>,
    candidates: Vec<CandidateKey>,
) -> Result<Vec<CandidateKey>, RenderError> {
    let mut batches = vec![candidates];
    let mut kept = Vec::new();
    let names = QueriedUses::of(tester.image, tester.before).names;
    for _ in 0..RENDERS {
        batches.retain(|batch| !batch.is_empty());
        let Some(mut batch) = batches.pop() else { break };
        let trials: Vec<_> = batch
            .iter()
            .enumerate()
            .map(|(number, candidate)| tester.trial(&candidate.plain(), number + 1))
            .collect();
        let mut probe = Probe {
            writes: trials
                .iter()
                .flatten()
                .map(|trial| (trial.slot.clone(), trial.version.clone()))
                .collect(),
            ..Probe::default()
        };
        for list in batch.iter().filter_map(|candidate| candidate.list.as_ref()) {
            json_patch::merge(probe.values.get_or_insert_default(), list);
        }
        let Some(after) = tester.render(probe).await? else {
            if batch.len() > 1 {
                batches.push(batch.split_off(batch.len() / 2));
                batches.push(batch);
            }
            continue;
        };
        let own = after.manifests.image_uses.iter().filter_map(|image_use| {
            let (name, version) = Version::split_off(&image_use.text);
            version.filter(|_| name.parse().is_ok_and(|name| names.contains(&name)))
        });
        let versions: Vec<&str> = own.collect();
        let (reaching, rest): (Vec<_>, Vec<_>) = batch.into_iter().zip(trials).partition(|(_, trial)| {
            let tag = trial.as_ref().and_then(|trial| trial.version.tag());
            tag.is_some_and(|tag| versions.iter().any(|version| version.contains(tag.as_str())))
        });
        if !reaching.is_empty() {
            batches.push(rest.into_iter().map(|(candidate, _)| candidate).collect());
        }
        kept.extend(reaching.into_iter().map(|(candidate, _)| candidate));
    }
    Ok(kept)
}
