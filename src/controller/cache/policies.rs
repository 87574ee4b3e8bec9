//! The policies of all shards, and which of them name which Application.
//!
//! They are kept as compressed JSON, a kilobyte or two each, and parsed for each reconcile.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use kube::api::ObjectMeta;

use super::applications::Applications;
use super::file_claims::{FileClaimIndex, FileClaims};
use super::name::{Name, link};
use super::readers;
use crate::api::{ImageUpdatePolicy, Reason, State};
use crate::argocd::selection::Labels;
use crate::controller::shard::Shard;
use crate::plan::git::GitAnswers;
use crate::plan::{self, Ledger};
use crate::sets::Member;

#[derive(Clone, Debug, PartialEq)]
pub struct PackedPolicy {
    /// Folded, and without the metadata that no reconcile reads.
    json: Box<[u8]>,
    member: Member,
    /// The hash of all that the other policies of its Application go by.
    claim: u64,
    file_claims: Option<Box<FileClaims>>,
    /// The policies of this cluster that it promotes from.
    upstreams: Box<[Name]>,
    /// The Application's generation after its last patch.
    written_generation: i64,
    /// Each image's state and reason, and since when.
    images: Box<[(State, Reason, Option<Timestamp>)]>,
}

impl PackedPolicy {
    /// `labels` are the policy's, which have been taken out of it.
    pub fn new(policy: ImageUpdatePolicy, labels: &Labels) -> serde_json::Result<Self> {
        let member = Member::of(&policy);
        let mut policy = policy.folded();
        policy.trim_annotations();
        let ObjectMeta {
            name,
            namespace,
            uid,
            resource_version,
            generation,
            creation_timestamp,
            annotations,
            ..
        } = std::mem::take(&mut policy.metadata);
        let mut claim = DefaultHasher::new();
        serde_json::to_vec(&(&creation_timestamp, &plan::as_last_planned(&policy).spec))?.hash(&mut claim);
        policy.metadata = ObjectMeta {
            name,
            namespace,
            uid,
            resource_version,
            generation,
            creation_timestamp,
            annotations,
            labels: (!labels.is_empty()).then(|| labels.clone()),
            ..ObjectMeta::default()
        };
        let images = policy.status.iter().flat_map(|status| &status.images);
        Ok(Self {
            upstreams: policy
                .upstreams()
                .iter()
                .filter_map(|upstream| Name::of_upstream(&policy, upstream))
                .collect(),
            file_claims: FileClaims::of(&policy).map(Box::new),
            written_generation: policy.status.as_ref().map_or(0, Ledger::written_generation),
            json: lz4_flex::compress_prepend_size(&serde_json::to_vec(&policy)?).as_slice().into(),
            member,
            claim: claim.finish(),
            images: images
                .map(|image| (image.state, image.reason, image.since.as_ref().map(|since| since.0)))
                .collect(),
        })
    }

    fn unpack(&self) -> Option<ImageUpdatePolicy> {
        serde_json::from_slice(&lz4_flex::decompress_size_prepended(&self.json).ok()?).ok()
    }
}

pub struct Policies {
    pub(super) shard: Shard,
    /// Each with whether it is in the shard.
    all: HashMap<Name, (PackedPolicy, bool)>,
    /// The names of the policies of each Application. They are in its namespace.
    by_application: HashMap<Name, Vec<Box<str>>>,
    file_claims: FileClaimIndex,
    /// From a policy, which need not exist, to those that promote from it.
    followers: HashMap<Name, BTreeSet<Name>>,
}

impl Policies {
    pub fn new(shard: Shard) -> Self {
        Self {
            shard,
            all: HashMap::new(),
            by_application: HashMap::new(),
            file_claims: FileClaimIndex::default(),
            followers: HashMap::new(),
        }
    }

    pub fn names(&self) -> Vec<Name> {
        self.all.keys().cloned().collect()
    }

    pub fn has(&self, name: &Name, packed: &PackedPolicy) -> bool {
        self.all.get(name).is_some_and(|(cached, _)| cached.json == packed.json)
    }

    /// `None` unless it is in the shard.
    pub fn get(&self, name: &Name) -> Option<ImageUpdatePolicy> {
        self.all.get(name).filter(|(_, is_own)| *is_own)?.0.unpack()
    }

    /// Of any shard.
    pub fn upstream(&self, name: &Name) -> Option<ImageUpdatePolicy> {
        self.all.get(name)?.0.unpack()
    }

    /// Those that name the Application, and those that promote from any policy that does.
    pub fn own_concerned_by(&self, application: &Name) -> Vec<Name> {
        let followers = self.naming(application).flat_map(|policy| self.own_followers(&policy));
        followers.chain(self.own_naming(application)).collect()
    }

    pub fn own(&self) -> Vec<Name> {
        self.all.keys().filter(|name| self.is_own(name)).cloned().collect()
    }

    fn own_naming(&self, application: &Name) -> Vec<Name> {
        self.naming(application).filter(|name| self.is_own(name)).collect()
    }

    /// Those whose last patch gave the Application a generation above `after`, and at most `up_to`.
    pub fn own_patched_between(&self, application: &Name, after: i64, up_to: i64) -> Vec<Name> {
        let is_between = |name: &Name| {
            let cached = self.all.get(name).filter(|(_, is_own)| *is_own);
            cached.is_some_and(|(packed, _)| {
                after < packed.written_generation && packed.written_generation <= up_to
            })
        };
        self.naming(application).filter(is_between).collect()
    }

    /// Of all shards.
    pub fn within(&self, namespace: &str) -> BTreeMap<&str, &Member> {
        let found = self.all.iter().filter(|(name, _)| *name.namespace == *namespace);
        found.map(|(name, (packed, _))| (&*name.name, &packed.member)).collect()
    }

    /// The other policies of any shard that name the Application, could claim a file that git has named, or name an
    /// Application that a write would change too. They have the targets that renders have found.
    pub fn rivals(&self, policy: &Name, application: &Name, git: &GitAnswers) -> Vec<Arc<ImageUpdatePolicy>> {
        let mut others = self.file_claims.rivals(policy, git);
        others.extend(self.naming(application).filter(|name| name != policy));
        for affected in readers::affected(git) {
            others.extend(self.naming(&affected).filter(|name| name != policy));
        }
        let others = others.iter().filter_map(|name| self.all.get(name)?.0.unpack());
        others.map(|rival| plan::as_last_planned(&rival).into_owned().into()).collect()
    }

    /// Stores or removes a policy. Returns those that this concerns, of the shard or just gone from it.
    pub fn put(
        &mut self,
        name: Name,
        new: Option<(PackedPolicy, Labels)>,
        applications: &Applications,
    ) -> Vec<Name> {
        let packed = new.as_ref().map(|(packed, _)| packed);
        let application = || applications.get(&Name::new(&name.namespace, packed?.member.application()));
        let mut concerned =
            self.file_claims.put(&name, packed.and_then(|packed| packed.file_claims.as_deref()), application);
        concerned.retain(|other| self.is_own(other));
        concerned.extend(self.own_followers(&name));
        for (version, is_present) in [(self.all.get(&name).map(|(old, _)| old), false), (packed, true)] {
            for upstream in version.into_iter().flat_map(|packed| &packed.upstreams) {
                link(&mut self.followers, upstream.clone(), &name, is_present);
            }
        }

        let new = new.map(|(packed, labels)| (packed, self.shard.has(&labels)));
        let claim = |(packed, _): &(PackedPolicy, bool)| {
            (packed.claim, Name::new(&name.namespace, packed.member.application()))
        };
        let (was_own, before, after) =
            (self.is_own(&name), self.all.get(&name).map(claim), new.as_ref().map(claim));
        match new {
            Some(new) => self.all.insert(name.clone(), new),
            None => self.all.remove(&name),
        };
        concerned.extend((was_own || self.is_own(&name)).then(|| name.clone()));
        for (_, application) in before.iter().chain(&after) {
            concerned.extend(applications.readers.concerned_by_policies_of(application.clone()));
        }
        if before == after {
            return concerned;
        }
        if let Some((_, application)) = before {
            let names = self.by_application.entry(application.clone()).or_default();
            names.retain(|other| *other != name.name);
            if names.is_empty() {
                self.by_application.remove(&application);
            }
            concerned.extend(self.own_naming(&application));
        }
        if let Some((_, application)) = after {
            concerned.extend(self.own_naming(&application));
            self.by_application.entry(application).or_insert_with(|| Vec::with_capacity(1)).push(name.name);
        }
        concerned
    }

    /// For each state and reason in the shard: how many images have it, and for how many seconds the oldest has.
    pub fn census(&self, now: Timestamp) -> Vec<(State, Reason, i64, i64)> {
        let mut census: Vec<(State, Reason, i64, i64)> = Vec::new();
        let own = self.all.values().filter(|(_, is_own)| *is_own);
        for &(state, reason, since) in own.flat_map(|(packed, _)| &packed.images) {
            let age = since.map_or(0, |since| now.duration_since(since).as_secs().max(0));
            match census.iter_mut().find(|row| (row.0, row.1) == (state, reason)) {
                Some((.., count, oldest)) => (*count, *oldest) = (*count + 1, age.max(*oldest)),
                None => census.push((state, reason, 1, age)),
            }
        }
        census
    }

    fn own_followers(&self, policy: &Name) -> Vec<Name> {
        self.followers.get(policy).into_iter().flatten().filter(|name| self.is_own(name)).cloned().collect()
    }

    fn is_own(&self, name: &Name) -> bool {
        self.all.get(name).is_some_and(|(_, is_own)| *is_own)
    }

    fn naming(&self, application: &Name) -> impl Iterator<Item = Name> {
        let names = self.by_application.get(application).into_iter().flatten();
        names.map(|name| Name::new(&application.namespace, name))
    }
}
