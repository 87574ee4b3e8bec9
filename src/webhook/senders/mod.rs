//! The senders: how each proves itself, and where its body names the repository.
//!
//! An event that is understood but is no push gives no hint and no error. On errors, Quay turns the hook
//! off and Distribution's queue backs up.

mod acr;
mod aliyun;
mod artifactory;
mod cloudevents;
mod distribution;
mod dockerhub;
mod ecr;
mod generic;
mod ghcr;
mod gitea;
mod google;
mod harbor;
mod nexus;
mod quay;

use serde_json::Value;

pub use google::SENDER as GOOGLE;

use super::auth::Secret;
use super::delivery::Delivery;
use super::refusal::Refusal;
use crate::image::{Repository, Version};
use crate::registry::{Hint, HintHost};

pub const ALL: &[&Sender] = &[
    &generic::SENDER,
    &acr::SENDER,
    &aliyun::SENDER,
    &artifactory::SENDER,
    &cloudevents::SENDER,
    &distribution::SENDER,
    &dockerhub::SENDER,
    &ecr::SENDER,
    &gitea::FORGEJO,
    &ghcr::SENDER,
    &gitea::SENDER,
    &distribution::GITLAB,
    &google::SENDER,
    &harbor::SENDER,
    &nexus::SENDER,
    &quay::SENDER,
];

type Hints = Result<Vec<Hint>, Refusal>;

pub struct Sender {
    /// In the route, and of the secret's file.
    pub name: &'static str,
    /// Its `type` for argocd-image-updater, and its key in that tool's Secret.
    pub updater: Option<(&'static str, &'static str)>,
    pub is_authentic: fn(&Delivery, &Secret) -> bool,
    /// From the body as a JSON object.
    pub hints: fn(&Delivery, &Value) -> Hints,
}

impl Sender {
    /// The names that its secret's file may have.
    pub fn files(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.updater.into_iter().flat_map(|(kind, key)| [kind, key]))
    }
}

pub fn named(name: &str) -> Option<&'static Sender> {
    ALL.iter()
        .copied()
        .find(|sender| sender.name == name || sender.updater.is_some_and(|(kind, _)| kind == name))
}

pub fn names() -> String {
    ALL.iter().map(|sender| sender.name).collect::<Vec<_>>().join(", ")
}

/// The text at a JSON pointer, unless it is empty.
fn text<'a>(body: &'a Value, pointer: &str) -> Option<&'a str> {
    body.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
}

fn required<'a>(body: &'a Value, pointer: &str) -> Result<&'a str, Refusal> {
    text(body, pointer).ok_or_else(|| missing(pointer))
}

fn missing(pointer: &str) -> Refusal {
    let field = pointer.trim_start_matches('/').replace('/', ".");
    Refusal::Malformed(format!("the body has no {field}; check that the URL names the right sender"))
}

/// Some senders put a digest where the tag would be. That is no tag.
fn hint(host: HintHost, path: &str, tag: Option<&str>) -> Hint {
    Hint { host, path: path.into(), tags: tag.and_then(|tag| tag.parse().ok()).into_iter().collect() }
}

/// One hint for all of them, if there are any. One for each would let a body with a long name and many tags
/// take gigabytes.
fn hint_of_tags<'a>(host: HintHost, path: &str, tags: impl Iterator<Item = Option<&'a str>>) -> Option<Hint> {
    let mut tags = tags.peekable();
    tags.peek()?;
    Some(Hint { host, path: path.into(), tags: tags.filter_map(|tag| tag?.parse().ok()).collect() })
}

/// From a whole name, with or without a version.
fn hint_of_reference(reference: &str) -> Result<Hint, Refusal> {
    let (name, version) = Version::split_off(reference);
    let repository: Repository = (name.to_ascii_lowercase().parse()).map_err(|_| {
        Refusal::Malformed("the repository is not an image name such as host/team/app".into())
    })?;
    let tag = version.and_then(|version| version.split('@').next());
    Ok(hint(HintHost::Exactly(repository.host().into()), repository.path(), tag))
}

/// The host of a URL or reference, with or without a scheme.
fn host_of(address: &str) -> &str {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    address.split_once('/').map_or(address, |(host, _)| host)
}

/// For an address by which a registry knows itself.
fn likely(address: Option<&str>) -> HintHost {
    HintHost::Likely(address.map(host_of).unwrap_or_default().into())
}
