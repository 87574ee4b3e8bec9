//! Selections for tags with a dotted version, such as `1.4.2`, `v2.0.0-rc.1` and `7.2.4-debian-12-r3`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::pattern::{Varying, is_hash, literal, matching, suffix_pattern, words};
use super::proposal::Selection;
use crate::api::{Limit, Select, Strategy};
use crate::image::{Selector, Tag};

const PRERELEASE: &str = r"-(?:alpha|beta|rc|pre)[.-]?\d*";
/// A first number from here on is a year.
const FIRST_YEAR: u64 = 1990;
/// How many of the latest lines tell a project's habits.
const RECENT_LINES: usize = 5;

struct VersionTag<'a> {
    prefix: &'a str,
    numbers: Vec<u64>,
    is_prerelease: bool,
    suffix: &'a str,
}

/// `None` if the tag has no dotted version.
pub fn propose(tag: &Tag, listed: &[Tag]) -> Option<Selection> {
    let current = VersionTag::parse(tag)?;
    let family: Vec<VersionTag> =
        matching(&current.pattern(Varying::All), listed).into_iter().filter_map(VersionTag::parse).collect();
    let limit = current.limit(&family);
    let varying = current.varying(limit, &family, listed);
    let include = current.pattern(varying);

    let builds = matching(&include, listed).into_iter().filter_map(VersionTag::parse);
    let has_only_hash = words(current.suffix).any(|(word, _)| is_hash(word)) && !include.contains("<build>");
    let (mut select, mut takes) =
        if has_only_hash && builds.filter(|it| it.numbers == current.numbers).count() > 1 {
            let select = Select { strategy: Strategy::NewestBuild, ..Select::default() };
            (select, "the newest build with a tag of this shape".to_owned())
        } else if current.numbers.len() > 3 {
            let select = Select { strategy: Strategy::Natural, ..Select::default() };
            (select, current.describe(Some(Limit::Minor).filter(|_| !current.is_dated())))
        } else {
            let range = current.is_prerelease.then(|| ">=0.0.0-0".into());
            (Select { limit, range, ..Select::default() }, current.describe(limit))
        };
    if varying == Varying::All {
        takes += &format!(", with any numbers in {}", current.suffix);
    }
    let newest = family.iter().filter(|other| !other.is_prerelease).map(|other| &other.numbers).max();
    if let Some(newest) =
        newest.filter(|newest| **newest > current.numbers && !current.shares_line(newest, select.limit))
    {
        let newest: Vec<String> = newest.iter().map(u64::to_string).collect();
        takes += &format!(". For {}, which is there too, widen select", newest.join("."));
    }
    select.include = Some(include.clone()).filter(|_| !current.is_told_by(&select, &include, listed));
    Some(Selection { select, takes })
}

impl<'a> VersionTag<'a> {
    fn parse(tag: &'a Tag) -> Option<Self> {
        static PARTS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(
                r"^([A-Za-z][-A-Za-z._]*|(?:[A-Za-z]*\d{{0,3}}[-_])+v?)?(\d{{1,9}}(?:\.\d{{1,9}})+)({PRERELEASE})?([-_.].+)?$"
            ))
            .expect("a valid pattern")
        });
        let parts = PARTS.captures(tag.as_str())?;
        let part = |index: usize| parts.get(index).map_or("", |part| part.as_str());
        let numbers = part(2).split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Self { prefix: part(1), numbers, is_prerelease: !part(3).is_empty(), suffix: part(4) })
    }

    fn number(&self, index: usize) -> u64 {
        self.numbers.get(index).copied().unwrap_or_default()
    }

    fn is_dated(&self) -> bool {
        self.number(0) >= FIRST_YEAR
    }

    fn shares_line(&self, other: &[u64], limit: Option<Limit>) -> bool {
        self.numbers.get(..kept_numbers(limit)) == other.get(..kept_numbers(limit))
    }

    /// The narrowest limit within which this project is in the habit of making releases.
    fn limit(&self, family: &[VersionTag<'_>]) -> Option<Limit> {
        let has_releases = |limit: &Limit| {
            let kept = kept_numbers(Some(*limit));
            let mut goes_on: BTreeMap<&[u64], bool> = BTreeMap::new();
            for tag in family.iter().chain([self]) {
                let (line, rest) = tag.numbers.split_at_checked(kept).unwrap_or_default();
                *goes_on.entry(line).or_default() |= rest.iter().any(|number| *number > 0);
            }
            let is_own_going =
                goes_on.iter().any(|(line, goes_on)| *goes_on && self.numbers.starts_with(line));
            let recent: Vec<bool> = goes_on.into_values().rev().take(RECENT_LINES).collect();
            let is_habit = recent.len() < 3 || 2 * recent.iter().filter(|it| **it).count() >= recent.len();
            self.numbers.len() > kept && (is_own_going || is_habit)
        };
        [Limit::Patch, Limit::Minor].into_iter().find(has_releases).filter(|_| !self.is_dated())
    }

    /// All vary if the newest release has left this suffix behind, or if no two releases have had the same.
    fn varying(&self, limit: Option<Limit>, family: &[VersionTag<'_>], listed: &[Tag]) -> Varying {
        let pattern = self.pattern(Varying::Counters);
        let kept: Vec<VersionTag> =
            matching(&pattern, listed).into_iter().filter_map(VersionTag::parse).collect();
        let newest = |tags: &[VersionTag<'_>]| {
            let on_line = tags.iter().filter(|other| self.shares_line(&other.numbers, limit));
            on_line.map(|other| other.numbers.clone()).chain([self.numbers.clone()]).max()
        };
        let versions: BTreeSet<_> = family.iter().map(|tag| &tag.numbers).collect();
        let suffixes: BTreeSet<_> = family.iter().map(|tag| tag.suffix).collect();
        let counts = versions.len() > 2 && suffixes.len() == family.len() && kept.len() < family.len();
        if counts || newest(&kept) < newest(family) { Varying::All } else { Varying::Counters }
    }

    fn pattern(&self, varying: Varying) -> String {
        let mut numbers = vec![r"\d+".to_owned(); self.numbers.len()];
        // `Natural` has no limit.
        if let Some(major) = numbers.first_mut().filter(|_| self.numbers.len() > 3 && !self.is_dated()) {
            *major = self.number(0).to_string();
        }
        let prerelease = if self.is_prerelease { format!("(?:{PRERELEASE})?") } else { String::new() };
        let version = numbers.join(r"\.") + &prerelease;
        match (self.prefix, self.suffix) {
            ("" | "v", "") => format!("^{}{version}$", self.prefix),
            ("v", suffix) => format!("^(?<key>v{version}){}$", suffix_pattern(suffix, varying)),
            (prefix, suffix) => {
                format!("^{}(?<key>{version}){}$", literal(prefix), suffix_pattern(suffix, varying))
            }
        }
    }

    /// Whether `select` needs no `include`: it takes this tag, and none of another shape.
    fn is_told_by(&self, select: &Select, include: &str, listed: &[Tag]) -> bool {
        let is_plain = ["", "v"].contains(&self.prefix) && self.suffix.is_empty() && !self.is_prerelease;
        let Ok(selector) = Selector::new(select) else { return false };
        let taken = listed.iter().filter(|tag| selector.screen(tag).is_ok()).count();
        is_plain
            && self.numbers.len() == 3
            && select.limit == Some(Limit::Patch)
            && taken == matching(include, listed).len()
    }

    fn describe(&self, limit: Option<Limit>) -> String {
        let prereleases = if self.is_prerelease { ", and their pre-releases" } else { "" };
        match limit {
            Some(Limit::Patch) => {
                format!("new patches of {}.{}{prereleases}", self.number(0), self.number(1))
            }
            Some(Limit::Minor) => format!("new minor versions of {}{prereleases}", self.number(0)),
            None => format!("each new version{prereleases}"),
        }
    }
}

/// How many of a version's numbers a limit keeps.
fn kept_numbers(limit: Option<Limit>) -> usize {
    match limit {
        Some(Limit::Patch) => 2,
        Some(Limit::Minor) => 1,
        None => 0,
    }
}
