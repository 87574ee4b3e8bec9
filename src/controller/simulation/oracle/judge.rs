//! The oracle, and the notes that it takes of what happens.

use std::collections::{BTreeMap, BTreeSet};

use super::failures::Failures;
use super::history::{ImageHistory, Messages};
use super::promise::{Breach, Promise};
use super::verdicts::Verdicts;
use crate::controller::simulation::scenario::{ALIASES, PolicyId, Versions, minor};
use crate::controller::simulation::world::{World, parameter};

/// A run that has more to tell is in a loop.
const LONGEST_STORY: usize = 800;

#[derive(Default)]
pub struct Oracle {
    /// The first promise that was broken. It ends the run.
    pub breach: Option<Breach>,
    /// The reasons that landfall has published.
    pub reasons: BTreeSet<String>,
    /// Set during a disturbance.
    pub verdicts: Option<Verdicts>,
    pub is_rival_deleted: bool,
    pub(super) images: BTreeMap<(PolicyId, usize), ImageHistory>,
    pub(super) failures: Failures,
    pub(super) messages: Messages,
    /// The policies whose source has been rendered.
    pub(super) has_rendered: BTreeSet<PolicyId>,
    /// What landfall's writes have replaced.
    pub(super) replaced: Vec<Versions>,
    /// The images and versions that someone else has moved up to. landfall may have been about to write the same,
    /// and cannot tell then whose write it was.
    pub(super) raised_by_others: BTreeSet<(usize, String)>,
    /// Whether the older rival has been planned with its place in git known.
    pub(super) has_older_claimed: bool,
    /// Whether the watch has brought the status of that plan.
    pub(super) is_claim_cached: bool,
}

fn changed<'a>(before: &'a Versions, after: &'a Versions) -> impl Iterator<Item = usize> + use<'a> {
    (0..ALIASES.len()).filter(|image| before[*image] != after[*image])
}

impl Oracle {
    pub fn require(&mut self, is_kept: bool, promise: Promise, detail: impl FnOnce() -> String) {
        if !is_kept && self.breach.is_none() {
            self.breach = Some(Breach { promise, detail: detail() });
        }
    }

    pub(super) fn image(&mut self, policy: PolicyId, image: usize) -> &mut ImageHistory {
        self.images.entry((policy, image)).or_default()
    }

    /// To be called after each change of the world.
    pub fn observe(&mut self, world: &World) {
        self.failures.observe(world);
        self.require(world.story.len() < LONGEST_STORY, Promise::ComesToRest, || {
            "things happen without end".into()
        });
        self.is_claim_cached |= self.has_older_claimed && world.api.policy_events.is_empty();
    }

    /// A patch or a push has gone through.
    pub fn note_write(&mut self, policy: PolicyId, before: &Versions, after: &Versions) {
        self.replaced.push(before.clone());
        self.note_change(Some(policy), before, after);
    }

    pub fn note_merge(&mut self, head_branch: &str, before: &Versions, after: &Versions) {
        self.note_write(PolicyId::of_branch(head_branch), before, after);
    }

    pub fn note_edit(&mut self, before: &Versions, after: &Versions) {
        self.note_change(None, before, after);
    }

    /// landfall has seen each image at its present version, and will see the edit that follows.
    pub fn note_step_down(&mut self, image: usize, from: &str) {
        PolicyId::ALL
            .into_iter()
            .for_each(|policy| self.image(policy, image).stepped_down_from = Some(from.into()));
    }

    /// A person has changed a policy, or asked for a retry.
    pub fn forget_step_downs(&mut self) {
        self.images.values_mut().for_each(|history| history.stepped_down_from = None);
    }

    pub fn note_closed_pull_request(&mut self, head_branch: &str) {
        for policy in
            PolicyId::ALL.into_iter().filter(|id| id.is_allied_with(PolicyId::of_branch(head_branch)))
        {
            (0..ALIASES.len()).for_each(|image| self.note_undone(policy, image));
        }
    }

    /// A value that is wiped must be written once more, but not twice.
    pub fn note_wipe(&mut self, world: &World) {
        for image in
            (0..ALIASES.len()).filter(|image| parameter(&world.api.applications[0], *image).is_some())
        {
            for policy in PolicyId::ALL {
                self.image(policy, image).raised_to = None;
                self.image(policy, image).stepped_down_from = None;
                self.image(policy, image).wipes += 1;
                if self.image(policy, image).wipes > 1 {
                    self.note_undone(policy, image);
                }
            }
        }
    }

    /// `writer` is `None` for a person.
    fn note_change(&mut self, writer: Option<PolicyId>, before: &Versions, after: &Versions) {
        for image in changed(before, after) {
            let is_by = |policy: PolicyId| writer.is_some_and(|writer| writer.is_allied_with(policy));
            if !is_by(PolicyId::Main) && minor(&after[image]) > minor(&before[image]) {
                self.raised_by_others.insert((image, after[image].clone()));
            }
            self.failures.landed_unseen.remove(&(image, after[image].clone()));
            for policy in PolicyId::ALL {
                let has_raised = is_by(policy) && minor(&after[image]) > minor(&before[image]);
                self.image(policy, image).raised_to = has_raised.then(|| after[image].clone());
                self.image(policy, image).stepped_down_from = None;
                if !is_by(policy) {
                    self.note_undone(policy, image);
                    let history = self.image(policy, image);
                    history.undone_up_to = history.undone_up_to.max(Some(minor(&before[image])));
                }
            }
        }
    }

    fn note_undone(&mut self, policy: PolicyId, image: usize) {
        let history = self.image(policy, image);
        history.undone_up_to =
            history.attempted.iter().map(|version| minor(version)).max().max(history.undone_up_to);
    }
}
