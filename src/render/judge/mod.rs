//! Whether a write has done what it was for, and nothing else.

mod validity;

use serde_json::Value;

use super::difference::{self, Difference};
use super::images::{self, Mention, Places, listed};
use super::study::Render;
use crate::api::{Finding, Reason};
use crate::image::{Repository, Version};
use crate::plan::proof::{Subject, Trial};

pub type Write<'a> = (&'a Subject, &'a Trial);

#[derive(Debug)]
pub enum Fault {
    /// The new reference does not appear.
    Missed(Miss),
    Harm(Finding),
    /// The render does not name the image, and may do its work all the same.
    Unseen(String),
}

#[derive(Debug)]
pub enum Miss {
    Unchanged,
    /// Only this place changes, or this among others.
    Elsewhere(String),
    /// The image changes, into this.
    Garbled(String),
}

pub struct Comparison<'a> {
    before: &'a Render,
    after: &'a Render,
    /// Without what is random.
    differences: Vec<Difference<'a>>,
    gone: Vec<&'a Mention>,
    new: Vec<&'a Mention>,
}

/// One write, and the places that it is for.
struct Expected<'a> {
    write: Write<'a>,
    places: Places<'a>,
    /// The names under which its version may appear.
    names: Vec<Repository>,
}

impl<'a> Comparison<'a> {
    /// `again` is one more render of `before`'s recipes. What differs between those two is no write's doing.
    pub fn new(before: &'a Render, after: &'a Render, again: Option<&'a Render>) -> Self {
        let mut differences = difference::between(&before.manifests, &after.manifests);
        let (mut gone, mut new) = (lacking(before, after), lacking(after, before));
        if let Some(again) = again {
            let noise = difference::between(&before.manifests, &again.manifests);
            differences.retain(|difference| {
                !noise.iter().any(|random| {
                    difference.lies_in(random) || (difference.before.is_none() && random.before.is_none())
                })
            });
            let random: Vec<Repository> = lacking(before, again)
                .iter()
                .filter_map(|mention| Some(mention.reference.clone()?.repository))
                .collect();
            gone.retain(|mention| !mention.is_of(&random));
            new.retain(|mention| !mention.is_of(&random));
        }
        Self { before, after, differences, gone, new }
    }

    pub fn is_empty(&self) -> bool {
        self.differences.is_empty()
    }

    pub fn judge(&self, writes: &[Write<'_>]) -> Result<(), Fault> {
        let expected: Vec<Expected> = writes.iter().map(|write| self.expected(*write)).collect();
        let missed = expected.iter().find(|expected| !self.has_landed(expected));
        self.other_images(&expected).map_err(Fault::Harm)?;
        let is_in_doubt = |missed: &Expected| {
            missed.places.own.is_empty() && (missed.write.0.is_in_pods || !self.is_empty())
        };
        if let Some(missed) = missed.filter(|missed| !is_in_doubt(missed) || self.garbled(missed).is_some()) {
            return Err(Fault::Missed(self.miss(missed)));
        }
        self.other_fields(writes).map_err(Fault::Harm)?;
        missed.map_or(Ok(()), |missed| {
            Err(Fault::Unseen(format!("the rendered manifests do not name {}", missed.write.0.repository)))
        })
    }

    /// `None` if the write has not moved the image. Otherwise, whether it has at all the image's places, and
    /// whether it has left other images alone.
    pub fn reach(&self, write: Write<'_>) -> Option<(bool, bool)> {
        let expected = self.expected(write);
        let is_whole = Places::of(write.0, self.after).own.iter().all(|place| expected.is_met_by(place));
        self.has_landed(&expected).then(|| (is_whole, self.other_images(&[expected]).is_ok()))
    }

    fn expected<'w>(&self, write: Write<'w>) -> Expected<'w>
    where
        'a: 'w,
    {
        let places = Places::of(write.0, self.before);
        let entry = write.1.slot.kustomize_name().and_then(|name| name.parse().ok());
        let renamed = entry.iter().flat_map(|name| {
            self.before.recipes.iter().flat_map(|(_, recipe)| images::renamed(recipe, name))
        });
        Expected { write, names: places.names.iter().cloned().chain(renamed).collect(), places }
    }

    fn has_landed(&self, expected: &Expected<'_>) -> bool {
        let own = &expected.places.own;
        let needs_field = own.iter().any(|place| place.is_field);
        let count = |render: &Render| {
            render
                .manifests
                .mentions
                .iter()
                .filter(|mention| (mention.is_field || !needs_field) && expected.is_met_by(mention))
                .count()
        };
        // Another alias may be at this version already.
        count(self.after) > count(self.before)
            || (count(self.after) > 0 && own.iter().all(|place| expected.is_met_by(place)))
    }

    fn garbled(&self, expected: &Expected<'_>) -> Option<&Mention> {
        let is_replaced = self.gone.iter().any(|old| old.is_of(&expected.names));
        let has_version =
            |new: &Mention| expected.write.1.version.tag().is_some_and(|tag| new.text.contains(tag.as_str()));
        self.new.iter().copied().find(|new| {
            new.is_of(&expected.names) || (new.reference.is_none() && (is_replaced || has_version(new)))
        })
    }

    fn miss(&self, expected: &Expected<'_>) -> Miss {
        match (self.garbled(expected), self.differences.first()) {
            (Some(new), _) => Miss::Garbled(new.text.clone()),
            (None, Some(difference)) => Miss::Elsewhere(difference.place()),
            (None, None) => Miss::Unchanged,
        }
    }

    fn other_images(&self, expected: &[Expected<'_>]) -> Result<(), Finding> {
        let Some(Expected { write: (_, first), .. }) = expected.first() else { return Ok(()) };
        let what = first.describe();
        let is_new = |name: &Repository| self.new.iter().any(|new| new.is_of(std::slice::from_ref(name)));
        for (expected, old) in
            expected.iter().flat_map(|expected| self.gone.iter().map(move |old| (expected, old)))
        {
            let (repository, name) =
                (&expected.write.0.repository, old.reference.as_ref().map(|old| &old.repository));
            let entry = expected.write.1.slot.kustomize_name();
            if let Some((entry, mirror)) = entry.zip(name.filter(|name| {
                *name != repository && expected.names.contains(name) && !is_new(name) && is_new(repository)
            })) {
                return Err(Finding::new(
                    Reason::TouchesOtherFields,
                    format!(
                        "{what} would rename {mirror} to {repository}; to keep that name, add {entry}={} to kustomize.images of the Application",
                        old.text
                    ),
                ));
            }
        }

        // An image that goes with its whole container is a lost field.
        let has_loss = self.differences.iter().any(Difference::is_loss);
        let moved = self
            .gone
            .iter()
            .filter(|old| !has_loss && !expected.iter().any(|expected| expected.may_replace(old)));
        let added = self.new.iter().filter(|new| {
            new.reference.is_some() && !expected.iter().any(|expected| new.is_of(&expected.names))
        });
        let Some(other) = moved.chain(added).next() else { return Ok(()) };
        Err(Finding::new(
            Reason::TouchesOtherImages,
            format!(
                "{what} would also change {} in {}; correct target, or give that image a setting of its own",
                other.text, other.object
            ),
        ))
    }

    fn other_fields(&self, writes: &[Write<'_>]) -> Result<(), Finding> {
        let Some((_, first)) = writes.first() else { return Ok(()) };
        let what = first.describe();
        let lost: Vec<String> = self
            .differences
            .iter()
            .filter(|difference| difference.is_loss())
            .map(Difference::place)
            .collect();
        if !lost.is_empty() {
            let lost = listed(lost.iter().map(String::as_str));
            let message = format!(
                "{what} would remove {lost}; correct target or the source, or set the version by hand if that is meant"
            );
            return Err(Finding::new(Reason::TouchesOtherFields, message));
        }
        if let Some((difference, why)) =
            self.differences.iter().find_map(|difference| Some((difference, validity::fault(difference)?)))
        {
            let is_helm = first
                .slot
                .target()
                .helm
                .as_ref()
                .is_some_and(|helm| helm.digest.is_none() && helm.image.is_none());
            let remedy = match difference.after {
                Some(Value::String(_)) if is_helm && first.version.digest().is_some() => {
                    "set target.helm.digest to the chart's key for the digest, so that the tag stays plain"
                }
                Some(Value::String(_)) => "make the source shorten and clean it there, or exclude such tags",
                _ => "quote it in the template",
            };
            return Err(Finding::new(
                Reason::RenderFailed,
                format!("{what} would make {} {why}; {remedy}", difference.place()),
            ));
        }
        let is_explained = |difference: &&Difference| {
            writes.iter().any(|(_, trial)| validity::follows_from(difference, &trial.version))
        };
        match self
            .differences
            .iter()
            .find(|difference| writes.iter().any(|(_, trial)| trial.is_strict) && !is_explained(difference))
        {
            Some(other) => Err(Finding::new(
                Reason::TouchesOtherFields,
                format!("{what} would also change {}", other.place()),
            )),
            None => Ok(()),
        }
    }
}

impl Expected<'_> {
    fn is_met_by(&self, mention: &Mention) -> bool {
        let Trial { version, digest, .. } = self.write.1;
        mention.is_of(&self.names)
            && mention.version().is_some_and(|found| found.runs(version, digest.as_ref()))
    }

    fn may_replace(&self, old: &Mention) -> bool {
        let target = self.write.1.slot.target();
        let is_entry = self.write.1.slot.kustomize_name() == Some(Version::split_off(&old.text).0);
        // A target that names the repository's place asks for whatever stands there to be replaced.
        let sets_name =
            target.helm.as_ref().is_some_and(|helm| helm.image.is_some() || helm.repository.is_some());
        let is_own = old.is_of(&self.names) && !self.places.of_other_aliases.contains(&old);
        is_own
            || (!old.is_of(&self.names)
                && (is_entry || old.reference.is_none() || (sets_name && self.places.own.is_empty())))
    }
}

/// The image fields of one render that the other does not have as often.
fn lacking<'a>(one: &'a Render, other: &Render) -> Vec<&'a Mention> {
    let fields = |mention: &&Mention| mention.is_field;
    let mut left: Vec<&Mention> = other.manifests.mentions.iter().filter(fields).collect();
    let mut lacking: Vec<&Mention> = one.manifests.mentions.iter().filter(fields).collect();
    // Those in the same object first, so that the object which is named is the one that changes.
    for is_exact in [true, false] {
        lacking.retain(|mention| {
            let same = left.iter().position(|other| {
                other.text == mention.text && (!is_exact || other.object == mention.object)
            });
            same.map(|index| left.swap_remove(index)).is_none()
        });
    }
    lacking
}
