//! How the render after some writes differs from the render before them.

use crate::api::Select;
use crate::image::{Reference, Repository, Selector, Version};
use crate::plan::proof::{QueriedImage, TrialWrite};
use crate::render::difference::{self, Difference};
use crate::render::images::ImageUse;
use crate::render::output::Render;
use crate::render::queried_uses::{QueriedUses, renamed};
use crate::render::uses;

pub type Write<'a> = (&'a QueriedImage, &'a TrialWrite);

/// What a write has changed, when it has not moved its image.
#[derive(Debug)]
pub enum Miss {
    Unchanged,
    /// This field changes, and perhaps others, such as `spec.replicas of Deployment api`.
    Elsewhere(String),
    /// The image changes, but into this wrong reference.
    Garbled(String),
    /// Only a Job or a hook moves, such as `Job migrate`, and this workload keeps the version that both had.
    LeftBehind {
        batch: String,
        workload: String,
        version: String,
    },
}

pub struct RenderDiff<'a> {
    pub(super) before: &'a Render,
    pub(super) after: &'a Render,
    /// All differences, except those that are random.
    pub(super) differences: Vec<Difference<'a>>,
    /// The image fields that only `before` has.
    pub(super) gone: Vec<&'a ImageUse>,
    /// The image fields that only `after` has.
    pub(super) new: Vec<&'a ImageUse>,
}

/// One write, and the uses of the image that it should move.
pub(super) struct ExpectedChange<'a> {
    pub(super) image: &'a QueriedImage,
    pub(super) trial: &'a TrialWrite,
    pub(super) uses: QueriedUses<'a>,
    /// The names under which its version may appear.
    pub(super) names: Vec<Repository>,
}

impl<'a> RenderDiff<'a> {
    /// `again` is one more render of `before`'s recipes. What differs between those two is no write's doing.
    pub fn new(before: &'a Render, after: &'a Render, again: Option<&'a Render>) -> Self {
        let mut differences = difference::between(&before.manifests, &after.manifests);
        let mut gone = lacking(before, after);
        let mut new = lacking(after, before);
        if let Some(again) = again {
            let noise = difference::between(&before.manifests, &again.manifests);
            differences.retain(|difference| {
                !noise.iter().any(|random| {
                    difference.lies_in(random) || (difference.before.is_none() && random.before.is_none())
                })
            });
            let random: Vec<Repository> = lacking(before, again)
                .iter()
                .filter_map(|image_use| Some(image_use.reference.clone()?.repository))
                .collect();
            gone.retain(|image_use| !image_use.is_of(&random));
            new.retain(|image_use| !image_use.is_of(&random));
        }
        Self { before, after, differences, gone, new }
    }

    pub fn is_empty(&self) -> bool {
        self.differences.is_empty()
    }

    pub fn differences(&self) -> &[Difference<'a>] {
        &self.differences
    }

    pub fn new_images(&self) -> Vec<String> {
        self.new.iter().map(|image| image.text.clone()).collect()
    }

    pub fn replaced(&self) -> Vec<Reference> {
        self.gone.iter().filter_map(|old| old.reference.clone()).collect()
    }

    pub(super) fn expected<'w>(&self, (image, trial): Write<'w>) -> ExpectedChange<'w>
    where
        'a: 'w,
    {
        let uses = QueriedUses::of(image, self.before);
        let entry = trial.slot.kustomize_name().and_then(|name| name.parse().ok());
        let new_names = entry
            .iter()
            .flat_map(|name| self.before.recipes.iter().flat_map(|(_, recipe)| renamed(recipe, name)));
        ExpectedChange { image, trial, names: uses.names.iter().cloned().chain(new_names).collect(), uses }
    }

    pub(super) fn has_moved(&self, expected: &ExpectedChange<'_>) -> bool {
        let own = &expected.uses.own;
        let needs_field = own.iter().any(|found| found.is_field);
        let count = |render: &Render| {
            render
                .manifests
                .image_uses
                .iter()
                .filter(|image_use| (image_use.is_field || !needs_field) && expected.is_met_by(image_use))
                .count()
        };
        // Another alias may be at this version already.
        count(self.after) > count(self.before)
            || (count(self.after) > 0 && own.iter().all(|found| expected.is_met_by(found)))
    }

    /// The workload that stays where it is, if the write moves only Jobs and hooks from that same version.
    pub(super) fn left_behind(&self, expected: &ExpectedChange<'_>, writes: &[Write<'_>]) -> Option<Miss> {
        let after = QueriedUses::of(expected.image, self.after).all;
        let (serving, batch): (Vec<&ImageUse>, Vec<_>) =
            after.into_iter().partition(|found| uses::role(found, self.after).serves());
        let batch = batch.into_iter().find(|found| expected.is_met_by(found))?;
        if serving.iter().any(|found| expected.is_met_by(found)) {
            return None;
        }
        // An alias that is not being written may have the workload's own key.
        let is_claimed = |version: &Version| {
            let could_choose =
                |select: &&Select| Selector::new(select).is_ok_and(|it| it.could_choose(Some(version)));
            let written = writes.iter().filter(|(image, _)| image.repository == expected.image.repository);
            let written =
                written.filter(|(image, _)| image.selections.first().is_some_and(|own| could_choose(&own)));
            expected.image.selections.iter().filter(could_choose).count() > written.count()
        };
        let was_shared = |found: &&ImageUse| self.gone.iter().any(|old| old.reference == found.reference);
        serving.into_iter().filter(was_shared).find_map(|workload| {
            let version = workload.version().filter(|version| !is_claimed(version))?.to_string();
            Some(Miss::LeftBehind { batch: batch.object.clone(), workload: workload.object.clone(), version })
        })
    }

    pub(super) fn garbled(&self, expected: &ExpectedChange<'_>) -> Option<&ImageUse> {
        let is_replaced = self.gone.iter().any(|old| old.is_of(&expected.names));
        let has_version =
            |new: &ImageUse| expected.trial.version.tag().is_some_and(|tag| new.text.contains(tag.as_str()));
        self.new.iter().copied().find(|new| {
            new.is_of(&expected.names) || (new.reference.is_none() && (is_replaced || has_version(new)))
        })
    }

    pub(super) fn miss(&self, expected: &ExpectedChange<'_>) -> Miss {
        match (self.garbled(expected), self.differences.first()) {
            (Some(new), _) => Miss::Garbled(new.text.clone()),
            (None, Some(difference)) => Miss::Elsewhere(difference.place()),
            (None, None) => Miss::Unchanged,
        }
    }
}

impl ExpectedChange<'_> {
    pub(super) fn is_met_by(&self, image_use: &ImageUse) -> bool {
        let TrialWrite { version, digest, .. } = self.trial;
        image_use.is_of(&self.names)
            && image_use.version().is_some_and(|found| found.runs(version, digest.as_ref()))
    }
}

/// The image fields of one render that the other does not have as often.
fn lacking<'a>(one: &'a Render, other: &Render) -> Vec<&'a ImageUse> {
    let fields = |image_use: &&ImageUse| image_use.is_field;
    let mut left: Vec<&ImageUse> = other.manifests.image_uses.iter().filter(fields).collect();
    let mut lacking: Vec<&ImageUse> = one.manifests.image_uses.iter().filter(fields).collect();
    // Uses in the same object are matched first, so that a message names the object that really changes.
    for is_exact in [true, false] {
        lacking.retain(|image_use| {
            let same = left.iter().position(|other| {
                other.text == image_use.text && (!is_exact || other.object == image_use.object)
            });
            same.map(|index| left.swap_remove(index)).is_none()
        });
    }
    lacking
}
