//! Which of a policy's images move together: those of a group and, under `promotion`, all that no pin holds.

use crate::api::{ImageSpec, ImageUpdatePolicy};

/// What an image moves with. One that moves alone has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit<'a> {
    Group(&'a str),
    Release,
}

/// Whether two images with these values of `group` are in one.
pub fn is_one_group(own: &Option<String>, other: &Option<String>) -> bool {
    own.is_some() && own == other
}

/// The images of its group, itself among them.
pub fn members<'p>(policy: &'p ImageUpdatePolicy, alias: &str) -> Vec<&'p ImageSpec> {
    let images = &policy.spec.images;
    let Some(own) = images.iter().find(|image| image.alias == alias) else { return Vec::new() };
    images.iter().filter(|other| other.alias == alias || is_one_group(&own.group, &other.group)).collect()
}

pub fn unit<'a>(policy: &ImageUpdatePolicy, image: &'a ImageSpec) -> Option<Unit<'a>> {
    let is_pinned = || members(policy, &image.alias).iter().any(|member| member.pin.is_some());
    match policy.spec.promotion {
        Some(_) if !is_pinned() => Some(Unit::Release),
        _ => image.group.as_deref().map(Unit::Group),
    }
}

/// The indexes of the images that move together, for each unit and each image that moves alone.
pub fn divide(policy: &ImageUpdatePolicy) -> Vec<Vec<usize>> {
    let mut units: Vec<(Option<Unit>, Vec<usize>)> = Vec::new();
    for (index, image) in policy.spec.images.iter().enumerate() {
        let own = unit(policy, image);
        match units.iter_mut().find(|(other, _)| own.is_some() && own == *other) {
            Some((_, members)) => members.push(index),
            None => units.push((own, vec![index])),
        }
    }
    units.into_iter().map(|(_, members)| members).collect()
}
