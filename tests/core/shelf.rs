//! A stand-in for a repository and its scanner.

use std::collections::HashMap;

use jiff::Timestamp;
use landfall::api::{Finding, Reason};
use landfall::image::{Digest, Selector, Tag, Version};
use landfall::plan::scan::{ScanRequest, ScanResult, TagDetail};

#[derive(Clone, Debug)]
pub struct Build {
    pub tag: Tag,
    pub digest: Digest,
    pub created: Option<Timestamp>,
    pub pushed: Timestamp,
    pub is_signed: bool,
}

/// Oldest first. A tag stands for the last build that has it.
#[derive(Clone, Debug, Default)]
pub struct Shelf(pub Vec<Build>);

impl Shelf {
    pub fn push(&mut self, tag: &str, created: Option<Timestamp>, pushed: Timestamp) -> &mut Build {
        let digest = Digest::of(format!("{tag} {pushed} {}", self.0.len()).as_bytes());
        self.0.push(Build { tag: tag.parse().unwrap(), digest, created, pushed, is_signed: true });
        self.0.last_mut().unwrap()
    }

    pub fn find(&self, version: &Version) -> Option<&Build> {
        self.0
            .iter()
            .rfind(|build| Version::tagged(build.tag.clone(), Some(build.digest.clone())).satisfies(version))
    }

    pub fn answer(&self, want: &ScanRequest) -> Result<ScanResult, Finding> {
        let selector = Selector::new(&want.query.select).unwrap().limited_from(want.current.as_ref());
        let tags: HashMap<&Tag, &Build> = self.0.iter().map(|build| (&build.tag, build)).collect();
        let created = |tag: &Tag| tags.get(tag).and_then(|build| build.created);
        let ranking = match selector.followed_tag() {
            Some(tag) => vec![tag.clone()],
            None => selector.rank(tags.keys().copied(), created).0,
        };
        let best = ranking
            .first()
            .and_then(|tag| tags.get(tag))
            .ok_or(Finding::new(Reason::NoMatchingTag, "none"))?;
        let mut found = ScanResult::new(best.tag.clone(), best.digest.clone(), best.pushed);
        found.created = best.created.filter(|_| selector.ranks_by_build_time());
        found.current = want.current.clone().map(|tag| (tag.clone(), created(&tag)));
        let own = want.query.with_ranking.then(|| Version::tagged(best.tag.clone(), None));
        for version in own.iter().chain(&want.asks.details) {
            let detail = self
                .find(version)
                .map(|build| TagDetail { digest: build.digest.clone(), created: build.created });
            found.details.insert(version.clone(), detail);
        }
        if want.query.with_ranking {
            found.ranking = ranking.into();
        }
        found.signature = want.asks.signature.clone().map(|digest| {
            let is_signed = self.0.iter().any(|build| build.digest == digest && build.is_signed);
            (digest, if is_signed { Ok(()) } else { Err("has no cosign signature".into()) })
        });
        Ok(found)
    }
}
