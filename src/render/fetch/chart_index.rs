//! A Helm repository's `index.yaml`, which may be JSON too. It is read as a stream, and little of it is kept.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;

use jiff::Timestamp;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::image::{Digest, SortKey};

/// The most that is kept of one chart's versions. One takes about 200 bytes.
const MOST_LISTING_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
pub struct ChartIndex {
    entries: HashMap<String, Option<Listing>>,
}

#[derive(Debug, PartialEq)]
pub struct ListedVersion {
    pub version: String,
    /// It may be relative to the repository.
    pub url: String,
    /// Of the archive.
    digest: Option<Digest>,
    pub created: Option<Timestamp>,
}

/// A chart's versions, with one line for each field of each. They are compressed.
struct Listing(Box<[u8]>);

#[derive(Deserialize)]
struct Entry {
    version: Option<String>,
    urls: Option<Vec<String>>,
    digest: Option<String>,
    created: Option<String>,
    removed: Option<bool>,
}

impl ListedVersion {
    /// What approvals and releases know it by: its archive's digest or, where the index has none, one of its number.
    pub fn identity(&self) -> Digest {
        self.digest.clone().unwrap_or_else(|| Digest::of(self.version.as_bytes()))
    }

    /// The identity that it would have if the index were right about this archive.
    pub fn identity_with(&self, archive: &[u8]) -> Digest {
        if self.digest.is_some() { Digest::of(archive) } else { self.identity() }
    }
}

impl Entry {
    /// `None` if it cannot be downloaded.
    fn lines(self) -> Option<[String; 4]> {
        let [digest, created] = [self.digest, self.created].map(Option::unwrap_or_default);
        let lines = [self.version?, self.urls?.into_iter().next()?, digest, created];
        let is_broken = lines.iter().any(|line| line.contains(char::is_control));
        (!is_broken && self.removed != Some(true)).then(|| lines.map(|line| line + "\n"))
    }
}

impl ChartIndex {
    /// The error is the line of the fault, if that is known. It has none of the text, which any server may have sent.
    pub fn read(reader: impl Read) -> Result<Self, Option<u64>> {
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! {
                max_reader_input_bytes: None,
                max_events: usize::MAX,
                max_nodes: usize::MAX,
                max_total_scalar_bytes: usize::MAX,
                enforce_alias_anchor_ratio: false,
            },
            // For the last to win, the parser would keep the whole document.
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::FirstWins,
            with_snippet: false,
        };
        serde_saphyr::from_reader_with_options(reader, options)
            .map_err(|error| error.location().map(|at| at.line()))
    }

    /// In the index's order, without those that cannot be downloaded.
    pub fn versions(&self, chart: &str) -> Vec<ListedVersion> {
        let listing = self.entries.get(chart).and_then(Option::as_ref);
        let bytes = listing.and_then(|Listing(packed)| lz4_flex::decompress_size_prepended(packed).ok());
        let text = String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default();
        let mut lines = text.lines().map(String::from);
        let next = || {
            let [version, url, digest, created] =
                [lines.next()?, lines.next()?, lines.next()?, lines.next()?];
            let digest =
                format!("sha256:{}", digest.trim_start_matches("sha256:").to_lowercase()).parse().ok();
            let created = created.parse().ok().filter(|created| SortKey::is_build_time(*created));
            Some(ListedVersion { version, url, digest, created })
        };
        std::iter::from_fn(next).collect()
    }

    pub fn bytes(&self) -> usize {
        let size = |listing: &Option<Listing>| listing.as_ref().map_or(0, |Listing(packed)| packed.len());
        self.entries.iter().map(|(name, listing)| name.len() + size(listing)).sum()
    }
}

impl<'de> Deserialize<'de> for Listing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ListingVisitor)
    }
}

struct ListingVisitor;

impl<'de> Visitor<'de> for ListingVisitor {
    type Value = Listing;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of a chart's versions")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Listing, A::Error> {
        let mut text = String::new();
        while let Some(entry) = entries.next_element::<Option<Entry>>()? {
            text.extend(entry.and_then(Entry::lines).into_iter().flatten());
            if text.len() > MOST_LISTING_BYTES {
                return Err(A::Error::custom("one chart has too many versions"));
            }
        }
        Ok(Listing(lz4_flex::compress_prepend_size(text.as_bytes()).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YAML: &str = "apiVersion: v1
entries:
  empty:
  shop:
  - {version: 1.10, urls: [shop-1.10.tgz, other.tgz], created: 2026-01-01T00:00:00Z, annotations: {a: \"é\\n\"}}
  -
  - {version: 1.3.0}
  - {version: 1.4.0, urls: [a.tgz], removed: true}
  - {version: \"1.2.0\\n9.0.0\", urls: [a.tgz]}
  - {version: 1.1.0+build, urls: ['https://example.com/shop 1.tgz']}
";

    #[test]
    fn an_index_lists_the_same_versions_however_it_is_saved() {
        let json = r#"{"entries": {"shop": [{"version": "1.10", "urls": ["shop-1.10.tgz"]},
            {"version": "1.1.0+build", "urls": ["https:\/\/example.com/shop 1.tgz"]}]}}"#;
        let expected = [("1.10", "shop-1.10.tgz"), ("1.1.0+build", "https://example.com/shop 1.tgz")]
            .map(|(version, url)| (version.to_owned(), url.to_owned()));
        for text in [YAML, json, &format!("\u{feff}---\r\n{}", YAML.replace('\n', "\r\n"))] {
            let index = ChartIndex::read(text.as_bytes()).unwrap();
            let listed = index.versions("shop").into_iter().map(|it| (it.version, it.url));
            assert_eq!(listed.collect::<Vec<_>>(), expected, "{text}");
            assert!(index.versions("empty").is_empty() && index.versions("absent").is_empty());
        }
    }

    #[test]
    fn a_broken_index_is_refused_with_its_line() {
        for (text, line) in
            [("<html>Sign in</html>", 1), ("entries:\n  shop:\n  - {version: 1.0.0, urls: 7}", 3)]
        {
            assert_eq!(ChartIndex::read(text.as_bytes()).err(), Some(Some(line)), "{text}");
        }
        assert!(ChartIndex::read("apiVersion: v1".as_bytes()).is_err());
    }
}
