//! Judges each patch against what has really run, and what people have really approved.

use jiff::SignedDuration;
use serde_json::Value;

use super::world::{IMAGES, NAMES, SOAK, Stay, UPSTREAMS, World};
use crate::controller::simulation::scenario::{ALIASES, Versions, minor, tag};

/// Times in a status are in whole seconds.
const ROUNDING: SignedDuration = SignedDuration::from_secs(1);

impl World {
    /// The Application of `stage` has just been patched.
    pub fn judge_patch(&mut self, stage: usize, before: &Versions) {
        let after = self.asked_for(stage);
        let moved: Vec<usize> = (0..IMAGES).filter(|image| before[*image] != after[*image]).collect();
        let status = self.stages[stage].policy.status.clone().unwrap_or_default();
        let is_rollback = moved.iter().all(|image| {
            let rejected = status.image(ALIASES[*image]).map_or(&[][..], |image| &image.rejected);
            rejected
                .iter()
                .any(|it| it.version == before[*image] && it.fallback.as_ref() == Some(&after[*image]))
        });
        let images = &self.stages[stage].policy.spec.images;
        if is_rollback || moved.iter().all(|image| images[*image].pin.is_some()) {
            return;
        }
        let digests: Vec<String> = (0..IMAGES).map(|image| self.digest(image, &after[image])).collect();
        // Of a tag that stays, nothing says which build it is. Any will do that the tag has had.
        let is_it = |stay: &&Stay| {
            (0..IMAGES).all(|image| {
                let had = |digest: &String| {
                    let mut builds = self.registry[image].present.iter();
                    builds.any(|build| {
                        build.digest.to_string() == *digest && build.tag.as_str() == after[image]
                    })
                };
                stay.digests[image] == digests[image]
                    || (!moved.contains(&image) && had(&stay.digests[image]))
            })
        };
        let lasted = |stay: &Stay| stay.until.unwrap_or(self.now).duration_since(stay.since);
        let longest = |upstream: &usize| self.stages[*upstream].stays.iter().filter(is_it).map(lasted).max();
        let short = UPSTREAMS[stage]
            .iter()
            .map(|it| (NAMES[*it], longest(it)))
            .find(|(_, it)| *it < Some(SOAK - ROUNDING));
        let tags = [tag(&after[0]), tag(&after[1])];
        self.require(short.is_none(), || {
            format!("{} gets {tags:?}, which has run for {short:?}", NAMES[stage])
        });

        let names = |approval: &Value, image: &usize| {
            let mut images = approval["spec"]["images"].as_array().unwrap().iter();
            approval["spec"]["policyRef"]["name"] == NAMES[stage]
                && images.any(|it| {
                    it["alias"] == ALIASES[*image]
                        && it["version"].as_str().unwrap().ends_with(&digests[*image])
                })
        };
        let approvals =
            || self.all_approvals.iter().filter(|approval| approval["spec"]["decision"] == "Approve");
        let is_approved = match UPSTREAMS[stage] {
            [] => moved.iter().all(|image| approvals().any(|approval| names(approval, image))),
            _ => approvals().any(|approval| moved.iter().all(|image| names(approval, image))),
        };
        let mut rejections =
            self.approvals.iter().filter(|approval| approval["spec"]["decision"] == "Reject");
        let is_barred = rejections.any(|rejection| moved.iter().any(|image| names(rejection, image)));
        let is_allowed = !is_barred && (is_approved || !self.settings.needs_approval[stage]);
        self.require(is_allowed, || {
            format!("{} gets {tags:?} without approval; barred: {is_barred}", NAMES[stage])
        });

        let has_turned_away = |upstream: &&usize| {
            let status = self.stages[**upstream].policy.status.clone().unwrap_or_default();
            moved.iter().any(|image| {
                let asked_for = &self.asked_for(**upstream)[*image];
                let is_seen =
                    status.image(ALIASES[*image]).is_some_and(|it| it.desired.as_ref() == Some(asked_for));
                is_seen && minor(asked_for) < minor(&after[*image])
            })
        };
        let reverted = UPSTREAMS[stage].iter().find(has_turned_away).map(|upstream| NAMES[*upstream]);
        self.require(reverted.is_none(), || {
            format!("{} gets {tags:?}, which {reverted:?} has gone back from", NAMES[stage])
        });
    }
}
