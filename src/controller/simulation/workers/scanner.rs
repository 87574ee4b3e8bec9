//! A stand-in for the scanner. It keeps an answer while the query stays the same, and wakes as the real one does.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use crate::api::{Finding, Reason};
use crate::controller::simulation::scenario::{PolicyId, image_index};
use crate::controller::simulation::world::registry::Builds;
use crate::controller::simulation::world::{Outage, World};
use crate::image::{Selector, Version};
use crate::plan::scan::{Scan, ScanRequest, ScanResult, TagDetail};

struct Subscription {
    request: ScanRequest,
    answer: Option<Result<Arc<ScanResult>, Finding>>,
    /// The repository as it was at the last listing.
    listed: Builds,
    is_listing_due: bool,
    /// Whether the policy has asked for more, or has seen a listing in flight. It is then woken by any answer.
    is_awaited: bool,
}

/// By policy and image.
#[derive(Default)]
pub struct Scanner(BTreeMap<(PolicyId, usize), Subscription>);

impl Scanner {
    pub fn request(&mut self, policy: PolicyId, requests: Vec<ScanRequest>) {
        let mut before: BTreeMap<_, _> = self.0.extract_if(.., |key, _| key.0 == policy).collect();
        for request in requests {
            let key = (policy, image_index(&request.alias));
            let subscription = match before.remove(&key).filter(|old| old.request.query == request.query) {
                Some(old) => {
                    let asks_more = old.request != request && !matches!(old.answer, Some(Err(_)));
                    Subscription { request, is_awaited: old.is_awaited || asks_more, ..old }
                }
                None => Subscription {
                    request,
                    answer: None,
                    listed: Builds::default(),
                    is_listing_due: true,
                    is_awaited: true,
                },
            };
            self.0.insert(key, subscription);
        }
    }

    pub fn scans(&mut self, policy: PolicyId) -> HashMap<String, Scan> {
        let scan = |(_, own): (_, &mut Subscription)| {
            own.is_awaited |= own.is_listing_due;
            let scan = Scan {
                query: own.request.query.clone(),
                answer: own.answer.clone(),
                in_flight: own.is_listing_due,
            };
            (own.request.alias.clone(), scan)
        };
        self.0.iter_mut().filter(|(key, _)| key.0 == policy).map(scan).collect()
    }

    /// The builds that the policy's answer for an image was made from.
    pub fn listed(&self, policy: PolicyId, image: usize) -> Option<&Builds> {
        self.0.get(&(policy, image)).map(|subscription| &subscription.listed)
    }

    /// The interval is over for an image's repository.
    pub fn poll(&mut self, image: usize) {
        self.0.iter_mut().filter(|(key, _)| key.1 == image).for_each(|(_, own)| own.is_listing_due = true);
    }

    pub fn has_work(&self) -> bool {
        self.0.values().any(|own| own.is_listing_due || own.is_awaited)
    }

    /// Answers most of what is due, and returns the policies to wake.
    pub fn step(&mut self, world: &mut World) -> Vec<PolicyId> {
        let mut woken = Vec::new();
        for (&(policy, image), own) in &mut self.0 {
            if !(own.is_listing_due || own.is_awaited) || world.one_in(6) {
                continue;
            }
            let answer = if world.is_down(Outage::Registry(image)) {
                Err(Finding::new(Reason::RegistryUnavailable, "the registry answers 503"))
            } else {
                own.listed = world.registry[image].clone();
                let mut found = find_best(&own.listed, &own.request, world.now);
                if let Some(Ok(old)) = &own.answer
                    && (&old.tag, &old.digest) == (&found.tag, &found.digest)
                {
                    found.since = old.since;
                }
                Ok(Arc::new(found))
            };
            if own.is_awaited || own.answer.as_ref() != Some(&answer) {
                woken.push(policy);
            }
            own.answer = Some(answer);
            own.is_listing_due = false;
            own.is_awaited = false;
        }
        woken
    }
}

/// Every range has the first tag, and that is never deleted.
pub fn find_best(builds: &Builds, request: &ScanRequest, now: Timestamp) -> ScanResult {
    let tags = builds.by_tag();
    let selector = Selector::new(&request.query.select).unwrap();
    let (ranking, _) = selector.rank(tags.values().map(|build| &build.tag), |_| None);
    let best = tags[ranking[0].as_str()];
    let mut found = ScanResult::new(best.tag.clone(), best.digest.clone(), now);
    let own = request.query.with_ranking.then(|| Version::tagged(best.tag.clone(), None));
    for version in own.iter().chain(&request.asks.details) {
        let detail = builds
            .find(version)
            .map(|build| TagDetail { digest: build.digest.clone(), created: build.created });
        found.details.insert(version.clone(), detail);
    }
    if request.query.with_ranking {
        found.ranking = ranking.into();
    }
    found.signature = request.asks.signature.clone().map(|digest| {
        let is_signed = builds.present.iter().any(|build| build.digest == digest && build.is_signed);
        (digest, if is_signed { Ok(()) } else { Err("has no cosign signature".into()) })
    });
    found
}
