//! A Helm repository's `index.yaml`, which may be JSON too. It is read as a stream, and little of it is kept.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The most that is kept of one chart's versions. One takes about 100 bytes.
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
}

/// A chart's versions: for each, a line with its number and one with its URL. They are compressed.
struct Listing(Box<[u8]>);

#[derive(Deserialize)]
struct Entry {
    version: Option<String>,
    urls: Option<Vec<String>>,
}

impl ChartIndex {
    /// The error says what is wrong, and where.
    pub fn read(reader: impl Read) -> Result<Self, String> {
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! {
                max_reader_input_bytes: None,
                max_events: usize::MAX,
                max_nodes: usize::MAX,
                max_total_scalar_bytes: usize::MAX,
                enforce_alias_anchor_ratio: false,
            },
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
            with_snippet: false,
        };
        serde_saphyr::from_reader_with_options(reader, options).map_err(|error| error.to_string())
    }

    /// In the index's order, without those that cannot be downloaded.
    pub fn versions(&self, chart: &str) -> Vec<ListedVersion> {
        let listing = self.entries.get(chart).and_then(Option::as_ref);
        let bytes = listing.and_then(|Listing(packed)| lz4_flex::decompress_size_prepended(packed).ok());
        let text = String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default();
        let mut lines = text.lines().map(String::from);
        std::iter::from_fn(|| Some(ListedVersion { version: lines.next()?, url: lines.next()? })).collect()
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
            let fields = entry.and_then(|entry| Some([entry.version?, entry.urls?.into_iter().next()?]));
            let is_usable =
                |fields: &[String; 2]| !fields.iter().any(|field| field.contains(char::is_control));
            text.extend(fields.filter(is_usable).into_iter().flatten().map(|field| field + "\n"));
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
  - {version: \"1.2.0\\n9.0.0\", urls: [a.tgz]}
  - {version: 1.1.0+build, urls: ['https://example.com/shop 1.tgz']}
";

    #[test]
    fn an_index_lists_the_same_versions_however_it_is_saved() {
        let json = r#"{"entries": {"shop": [{"version": "1.10", "urls": ["shop-1.10.tgz"]},
            {"version": "1.1.0+build", "urls": ["https:\/\/example.com/shop 1.tgz"]}]}}"#;
        let expected = [("1.10", "shop-1.10.tgz"), ("1.1.0+build", "https://example.com/shop 1.tgz")]
            .map(|(version, url)| ListedVersion { version: version.into(), url: url.into() });
        for text in [YAML, json, &format!("\u{feff}---\r\n{}", YAML.replace('\n', "\r\n"))] {
            let index = ChartIndex::read(text.as_bytes()).unwrap();
            assert_eq!(index.versions("shop"), expected, "{text}");
            assert!(index.versions("empty").is_empty() && index.versions("absent").is_empty());
        }
    }

    #[test]
    fn a_broken_index_is_refused_with_its_line() {
        for (text, said) in [
            ("<!DOCTYPE html>\n<html>Sign in</html>", "line 1"),
            ("apiVersion: v1", "entries"),
            ("entries:\n  shop:\n  - {version: 1.0.0, urls: [a", "line 3"),
        ] {
            let error = ChartIndex::read(text.as_bytes()).err().unwrap();
            assert!(error.contains(said), "{text}: {error}");
        }
    }
}
