//! The parts of an image reference, validated once so that they are plain text everywhere else.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use sha2::{Digest as _, Sha256};

use super::chart::ChartAddress;

pub(crate) const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error(
        "{0:?} is not an image name: write [host[:port]/]path in lower case, with no scheme, tag or digest"
    )]
    Repository(String),
    #[error("{0:?} is not a tag: it takes up to 128 letters, digits, '_', '.' and '-'")]
    Tag(String),
    #[error("{0:?} is not a digest such as sha256:<64 hex digits>")]
    Digest(String),
}

/// An image name. Two are equal if they name one repository; each displays as it was spelled.
#[derive(Clone, Debug)]
pub struct Repository {
    spelling: String,
    host: String,
    path: String,
    chart: Option<Arc<ChartAddress>>,
}

impl Repository {
    /// It equals no image's. In a registry it has the host and the path that a webhook names.
    pub(crate) fn of_chart(address: ChartAddress) -> Self {
        let ChartAddress { url, name, is_artifact, .. } = &address;
        let place = url.rsplit("://").next().unwrap_or_default().trim_matches('/');
        let whole = if *is_artifact { place.into() } else { format!("{place}/{name}") };
        let (authority, path) = whole.split_once('/').unwrap_or_default();
        let host = canonical_host(authority);
        Self { spelling: format!("chart {name}"), host, path: path.into(), chart: Some(address.into()) }
    }

    pub(crate) fn chart(&self) -> Option<&ChartAddress> {
        self.chart.as_deref()
    }

    /// The canonical registry host, with its port.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The name within the registry.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn last_segment(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn spelling(&self) -> &str {
        &self.spelling
    }

    /// Whether this is `original` on a mirror, which keeps its path behind a host and a prefix of its own.
    pub(crate) fn is_mirror_of(&self, original: &Repository) -> bool {
        let path = original.path().strip_prefix("library/").unwrap_or(original.path());
        self.host() != original.host() && self.canonical().ends_with(&format!("/{path}"))
    }

    pub fn canonical(&self) -> String {
        format!("{}/{}", self.host, self.path)
    }

    /// Whether it was spelled with its host.
    pub(crate) fn names_host(&self) -> bool {
        split_host(&self.spelling).is_some()
    }
}

/// The host and the path of a name whose first segment is a host.
fn split_host(name: &str) -> Option<(&str, &str)> {
    name.split_once('/').filter(|(first, _)| first.contains(['.', ':']) || *first == "localhost")
}

/// A registry host in the one spelling that comparisons use.
pub fn canonical_host(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    match host.as_str() {
        "index.docker.io" | "registry-1.docker.io" | "registry.hub.docker.com" => DOCKER_HUB.into(),
        _ => host,
    }
}

impl FromStr for Repository {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        static HOST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?|\[[0-9a-f:]+\])(:[0-9]{1,5})?$")
                .expect("a valid pattern")
        });
        static COMPONENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$").expect("a valid pattern"));

        let (host, path) = match split_host(text) {
            Some((host, path)) => (canonical_host(host), path),
            None => (DOCKER_HUB.to_owned(), text),
        };
        if text.len() > 255 || !HOST.is_match(&host) || !path.split('/').all(|part| COMPONENT.is_match(part))
        {
            return Err(NameError::Repository(text.into()));
        }
        let path =
            if host == DOCKER_HUB && !path.contains('/') { format!("library/{path}") } else { path.into() };
        // Docker's limit is on the name with its host and `library/`.
        if host.len() + 1 + path.len() > 255 {
            return Err(NameError::Repository(text.into()));
        }
        Ok(Self { spelling: text.into(), host, path, chart: None })
    }
}

impl PartialEq for Repository {
    fn eq(&self, other: &Self) -> bool {
        self.host == other.host && self.path == other.path && self.chart == other.chart
    }
}

impl Eq for Repository {}

impl Hash for Repository {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.host, &self.path).hash(state);
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelling.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Tag(Box<str>);

impl TryFrom<String> for Tag {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        text.parse()
    }
}

impl Tag {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Tag {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let valid = (1..=128).contains(&text.len())
            && !text.starts_with(['.', '-'])
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        if valid { Ok(Self(text.into())) } else { Err(NameError::Tag(text.into())) }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Digest(Box<str>);

impl Digest {
    pub fn of(content: &[u8]) -> Self {
        Self(format!("sha256:{}", hex::encode(Sha256::digest(content))).into())
    }

    /// The first 12 hex digits of a text's SHA-256: enough to tell it from others in a status.
    pub fn short(text: &str) -> String {
        hex::encode(Sha256::digest(text)).chars().take(12).collect()
    }
}

impl FromStr for Digest {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let valid = text.split_once(':').is_some_and(|(algorithm, hex)| {
            matches!((algorithm, hex.len()), ("sha256", 64) | ("sha512", 128))
                && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        });
        if valid { Ok(Self(text.into())) } else { Err(NameError::Digest(text.into())) }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What follows the name in a reference: `tag`, `tag@digest`, or a digest alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    tag: Option<Tag>,
    digest: Option<Digest>,
}

impl Version {
    pub fn tagged(tag: Tag, digest: Option<Digest>) -> Self {
        Self { tag: Some(tag), digest }
    }

    pub fn from_parts(tag: Option<Tag>, digest: Option<Digest>) -> Option<Self> {
        (tag.is_some() || digest.is_some()).then_some(Self { tag, digest })
    }

    pub fn tag(&self) -> Option<&Tag> {
        self.tag.as_ref()
    }

    pub fn digest(&self) -> Option<&Digest> {
        self.digest.as_ref()
    }

    /// Whether a container with this version is what `wanted` asks for. A digest decides where one is
    /// wanted, as it does for the container runtime.
    pub fn satisfies(&self, wanted: &Version) -> bool {
        match &wanted.digest {
            Some(digest) => self.digest.as_ref() == Some(digest),
            None => self.tag == wanted.tag,
        }
    }

    /// Like [`Self::satisfies`], but also checks this version's digest against `resolved`, the digest that
    /// `wanted` resolves to. An old digest left beside a new tag still decides what runs.
    pub fn runs(&self, wanted: &Version, resolved: Option<&Digest>) -> bool {
        self.satisfies(wanted) && self.digest().zip(resolved).is_none_or(|(own, meant)| own == meant)
    }

    /// Whether this is `other` as it reads back after a write. A target that holds only the digest loses the
    /// tag, so a missing tag is no difference.
    pub fn is(&self, other: &Version) -> bool {
        self.digest == other.digest && (self.tag.is_none() || self.tag == other.tag)
    }

    /// The whole reference, for an image of this name.
    pub fn on(&self, name: &str) -> String {
        let separator = if self.tag.is_some() { ':' } else { '@' };
        format!("{name}{separator}{self}")
    }

    /// Splits `name[:tag][@digest]` before its version, without judging either part.
    pub fn split_off(reference: &str) -> (&str, Option<&str>) {
        let before_digest = reference.split_once('@').map_or(reference, |(before, _)| before);
        let name = match before_digest.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => name,
            _ => before_digest,
        };
        (name, reference.get(name.len() + 1..))
    }
}

impl FromStr for Version {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        match text.split_once('@') {
            Some((tag, digest)) => Ok(Self::tagged(tag.parse()?, Some(digest.parse()?))),
            None if text.contains(':') => Ok(Self { tag: None, digest: Some(text.parse()?) }),
            None => Ok(Self::tagged(text.parse()?, None)),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.tag, &self.digest) {
            (Some(tag), Some(digest)) => write!(f, "{tag}@{digest}"),
            (Some(tag), None) => tag.fmt(f),
            (None, Some(digest)) => digest.fmt(f),
            (None, None) => Ok(()),
        }
    }
}

/// An image as a container names it. Without a version it means `latest`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub repository: Repository,
    pub version: Version,
}

impl FromStr for Reference {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let (name, version) = Version::split_off(text);
        Ok(Self { repository: name.parse()?, version: version.unwrap_or("latest").parse()? })
    }
}

/// A version for a table or a message, with eight digits of its digest: `1.4.2@5d41402a`.
pub fn brief(version: &str) -> String {
    match version.split_once(':') {
        Some((start, digits)) => format!("{}@{digits:.8}", start.split_once('@').map_or("", |(tag, _)| tag)),
        None => version.into(),
    }
}
