//! An image's `select`, parsed: which tags are candidates, and in what order.

use std::collections::BTreeMap;
use std::fmt;

use globset::{Glob, GlobSet};
use jiff::Timestamp;
use regex::{Captures, Regex, RegexBuilder};

use super::strategy::Precedence;
use super::{Digest, NameError, Platform, Range, RangeError, SortKey, Tag, Version, strategy};
use crate::api::{Limit, Select, Strategy};

const REGEX_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SelectorError {
    #[error("select.range {0:?} cannot be read: {1}; write a range such as 1.x, ~1.2 or \">=1.2 <2\"")]
    Range(String, RangeError),
    #[error("select.include {0:?} is not a regular expression: {1}; correct it (globs belong in exclude)")]
    Include(String, String),
    #[error("select.include {0:?} starts with \"regexp:\", which no tag does; remove that prefix")]
    IncludePrefix(String),
    #[error("select.exclude has a bad glob: {0}; write one such as *-debug")]
    Exclude(#[from] globset::Error),
    #[error("select.platforms has {0:?}; write os/architecture, such as linux/arm64")]
    Platform(String),
    #[error("select.tag: {0}")]
    Tag(#[from] NameError),
    #[error("strategy {0:?} needs select.{1}; set it")]
    Missing(Strategy, &'static str),
    #[error("select.{1} has no effect with strategy {0:?}; remove it, or choose another strategy")]
    Unused(Strategy, &'static str),
}

/// A major version and, under the limit `Patch`, a minor one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Line(u64, Option<u64>);

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(major, Some(minor)) => write!(f, "{major}.{minor}.x"),
            Self(major, None) => write!(f, "{major}.x"),
        }
    }
}

#[derive(Debug)]
pub struct Selector {
    spec: Select,
    range: Range,
    /// The line that `limit` keeps to, once the current version is known.
    line: Option<Line>,
    followed: Option<Tag>,
    include: Option<Regex>,
    exclude: GlobSet,
    platforms: Vec<Platform>,
}

impl Selector {
    pub fn new(spec: &Select) -> Result<Self, SelectorError> {
        let followed = match (spec.strategy, &spec.tag, &spec.include) {
            (Strategy::Digest, Some(tag), _) => Some(tag.parse()?),
            (Strategy::Digest, None, _) => return Err(SelectorError::Missing(spec.strategy, "tag")),
            (Strategy::Natural | Strategy::Alphabetical, _, None) => {
                return Err(SelectorError::Missing(spec.strategy, "include"));
            }
            _ => None,
        };
        let is_digest = spec.strategy == Strategy::Digest;
        let unused = [
            ("tag", spec.tag.is_some() && !is_digest),
            ("range", spec.range.is_some() && spec.strategy != Strategy::Semver),
            ("limit", spec.limit.is_some() && spec.strategy != Strategy::Semver),
            ("include", spec.include.is_some() && is_digest),
            ("exclude", !spec.exclude.is_empty() && is_digest),
        ];
        if let Some((field, _)) = unused.into_iter().find(|(_, is_unused)| *is_unused) {
            return Err(SelectorError::Unused(spec.strategy, field));
        }
        let range = match &spec.range {
            Some(text) => text.parse().map_err(|error| SelectorError::Range(text.clone(), error))?,
            None => Range::releases(),
        };
        let globs: Vec<Glob> = spec.exclude.iter().map(|glob| Glob::new(glob)).collect::<Result<_, _>>()?;
        let platforms = spec
            .platforms
            .iter()
            .map(|text| Platform::parse(text).ok_or_else(|| SelectorError::Platform(text.clone())))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            spec: spec.clone(),
            range,
            line: None,
            followed,
            include: spec.include.as_deref().map(compile).transpose()?,
            exclude: GlobSet::new(globs)?,
            platforms,
        })
    }

    pub fn spec(&self) -> &Select {
        &self.spec
    }

    /// The line that `limit` would keep to from this tag. `None` with no limit, or if the tag is no version.
    pub(crate) fn line_of(&self, tag: &Tag) -> Option<Line> {
        let limit = self.spec.limit?;
        let SortKey::Semver(version) = self.key(tag, None)? else { return None };
        Some(Line(version.major, (limit == Limit::Patch).then_some(version.minor)))
    }

    /// This selector, with `limit` applied from the current tag.
    pub fn limited_from(self, current: Option<&Tag>) -> Self {
        Self { line: current.and_then(|tag| self.line_of(tag)), ..self }
    }

    pub(crate) fn line(&self) -> Option<Line> {
        self.line
    }

    /// The one tag that `Digest` follows.
    pub fn followed_tag(&self) -> Option<&Tag> {
        self.followed.as_ref()
    }

    pub fn ranks_by_build_time(&self) -> bool {
        self.spec.strategy == Strategy::NewestBuild
    }

    /// Whether the tag is a candidate, as far as its name can tell.
    pub fn screen(&self, tag: &Tag) -> Result<(), Rejection> {
        let name = tag.as_str();
        if let Some(followed) = &self.followed {
            return if tag == followed { Ok(()) } else { Err(Rejection::NotIncluded) };
        }
        if name == "latest" {
            return Err(Rejection::Latest);
        }
        if is_signature(name) {
            return Err(Rejection::Signature);
        }
        let text = self.compared_text(tag).ok_or(Rejection::NotIncluded)?;
        if self.exclude.is_match(name) {
            return Err(Rejection::Excluded);
        }
        if self.spec.strategy == Strategy::Semver {
            let version = strategy::semver::key(text).ok_or(Rejection::NotAVersion)?;
            if !self.range.contains(&version) || (self.line.is_some() && self.line != self.line_of(tag)) {
                return Err(Rejection::OutOfRange);
            }
        }
        Ok(())
    }

    /// Whether the version's tag is a candidate. It tells apart the aliases of one repository.
    pub(crate) fn could_choose(&self, version: Option<&Version>) -> bool {
        version.and_then(Version::tag).is_some_and(|tag| self.screen(tag).is_ok())
    }

    /// The tag's sort key, or `None` if the strategy cannot rank it. A tag need not be a candidate to have
    /// one: the current version is ranked even where `range` or `exclude` rules it out.
    pub fn key(&self, tag: &Tag, created: Option<Timestamp>) -> Option<SortKey> {
        let text = match (self.compared_text(tag), self.spec.strategy) {
            _ if tag.as_str() == "latest" => return None,
            (Some(text), _) => text,
            // These two would rank any text, so only `include` tells a release from a stray tag.
            (None, Strategy::Natural | Strategy::Alphabetical) => return None,
            (None, _) => tag.as_str(),
        };
        strategy::key(self.spec.strategy, text, created)
    }

    /// What orders two tags: the key, which all builds of a version share, and then the capture `build`.
    pub(crate) fn precedence(&self, tag: &Tag, created: Option<Timestamp>) -> Option<Precedence> {
        let include = self.include.as_ref().filter(|it| it.capture_names().any(|name| name == Some("build")));
        let build = include.and_then(|include| self.captures(include, tag)?.name("build"));
        Some(Precedence::new(self.key(tag, created)?, build.map_or("", |build| build.as_str())))
    }

    /// The same for a version whose build time plays no part, or is not known.
    pub(crate) fn precedence_of(&self, version: &Version) -> Option<Precedence> {
        self.precedence(version.tag()?, None)
    }

    /// The tag that has this image's affixes in the place of `other`'s.
    pub(crate) fn respelled(&self, other: &Selector, tag: &Tag) -> Tag {
        let value = other.spec.affixes.strip(tag.as_str());
        value.and_then(|value| self.spec.affixes.around(value).parse().ok()).unwrap_or_else(|| tag.clone())
    }

    /// Screens and orders tags, best first. `created` is asked only under `NewestBuild`.
    pub fn rank<'a>(
        &self,
        tags: impl IntoIterator<Item = &'a Tag>,
        created: impl Fn(&Tag) -> Option<Timestamp>,
    ) -> (Vec<Tag>, Rejections) {
        let mut rejections = Rejections::default();
        let mut keyed = Vec::new();
        for tag in tags {
            let created = self.ranks_by_build_time().then(|| created(tag)).flatten();
            match self.screen(tag).and_then(|()| self.precedence(tag, created).ok_or(Rejection::NoBuildTime))
            {
                Ok(key) => keyed.push((key, tag)),
                Err(rejection) => rejections.add(rejection, tag),
            }
        }
        keyed.sort_unstable_by(|(key_a, a), (key_b, b)| {
            key_b
                .cmp(key_a)
                .then_with(|| strategy::tie_break(b.as_str()).cmp(&strategy::tie_break(a.as_str())))
        });
        (keyed.into_iter().map(|(_, tag)| tag.clone()).collect(), rejections)
    }

    pub fn wants_platforms(&self) -> bool {
        !self.platforms.is_empty()
    }

    pub fn is_served_by(&self, built_for: &[Platform]) -> bool {
        self.platforms.iter().all(|wanted| built_for.iter().any(|platform| platform.serves(wanted)))
    }

    /// The `key` capture, or else the tag without its affixes. `None` if it lacks those, or `include` does not match.
    fn compared_text<'a>(&self, tag: &'a Tag) -> Option<&'a str> {
        let value = self.spec.affixes.strip(tag.as_str())?;
        let Some(include) = &self.include else { return Some(value) };
        Some(self.captures(include, tag)?.name("key").map_or(value, |key| key.as_str()))
    }

    /// `include` may have been written for the tag that is pulled, or for the value that the chart makes it of.
    fn captures<'a>(&self, include: &Regex, tag: &'a Tag) -> Option<Captures<'a>> {
        let value = || self.spec.affixes.strip(tag.as_str()).filter(|_| !self.spec.affixes.is_empty());
        include.captures(tag.as_str()).or_else(|| include.captures(value()?))
    }
}

fn compile(pattern: &str) -> Result<Regex, SelectorError> {
    if pattern.starts_with("regexp:") {
        return Err(SelectorError::IncludePrefix(pattern.into()));
    }
    RegexBuilder::new(pattern).size_limit(REGEX_BYTES).build().map_err(|error| {
        // The lines before the last only draw the pattern.
        let text = error.to_string();
        let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
        SelectorError::Include(pattern.into(), cause.into())
    })
}

/// `sha256-<digest>`, bare or with a suffix such as `.sig`, `.att` or `.sbom`.
fn is_signature(tag: &str) -> bool {
    let subject = tag.split_once('.').map_or(tag, |(subject, _)| subject);
    subject.strip_prefix("sha256-").is_some_and(|hex| format!("sha256:{hex}").parse::<Digest>().is_ok())
}

/// Why a tag is no candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Rejection {
    NoManifest,
    MissingPlatform,
    NoBuildTime,
    OutOfRange,
    NotAVersion,
    Excluded,
    NotIncluded,
    Latest,
    Signature,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoManifest => "with no readable manifest",
            Self::MissingPlatform => "lacking one of select.platforms",
            Self::NoBuildTime => {
                "tied at a zero build time, with no org.opencontainers.image.created annotation or label"
            }
            Self::OutOfRange => "outside select.range, or a pre-release that it does not name",
            Self::NotAVersion => "not a version",
            Self::Excluded => "matching select.exclude",
            Self::NotIncluded => "not matching select.include",
            Self::Latest => "usable only with strategy Digest",
            Self::Signature => "a signature or attestation",
        })
    }
}

/// How many tags lost for each reason, with a few of them by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rejections(BTreeMap<Rejection, (usize, Vec<Tag>)>);

impl Rejections {
    const EXAMPLES: usize = 3;

    pub fn add(&mut self, rejection: Rejection, tag: &Tag) {
        let (count, examples) = self.0.entry(rejection).or_default();
        *count += 1;
        // The examples are the greatest tags by name, so that the order of a listing does not change the
        // message.
        let place = examples.partition_point(|example| example > tag);
        if place < Self::EXAMPLES {
            examples.insert(place, tag.clone());
            examples.truncate(Self::EXAMPLES);
        }
    }

    /// Such as `2 tags (abc, def): not a version`.
    pub fn describe(&self, rejection: Rejection) -> Option<String> {
        let (count, examples) = self.0.get(&rejection)?;
        let names: Vec<&str> = examples.iter().map(Tag::as_str).collect();
        let plural = if *count == 1 { "" } else { "s" };
        let more = if *count > names.len() { ", …" } else { "" };
        Some(format!("{count} tag{plural} ({}{more}): {rejection}", names.join(", ")))
    }
}

impl fmt::Display for Rejections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self.0.keys().filter_map(|rejection| self.describe(*rejection)).collect();
        if parts.is_empty() { f.write_str("it has no tags") } else { f.write_str(&parts.join("; ")) }
    }
}
