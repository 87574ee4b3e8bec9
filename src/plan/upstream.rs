//! A follower's view of its upstream policies: whether it may follow them, and how far each release has come there.

use globset::Glob;
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::cause::Cause;
use super::clearance::{RemotePolicy, UpstreamCopy, UpstreamRequest};
use super::facts::Facts;
use super::healthy_run;
use super::input::Input;
use crate::api::{ImageUpdatePolicy, PROMOTE_TO_ANNOTATION, Reason, Release, Step, Upstream};
use crate::schedule;

/// How many policies above it a status names.
const ANCESTORS: usize = 256;

pub struct Followed<'a> {
    pub reference: &'a Upstream,
    pub policy: &'a ImageUpdatePolicy,
    pub soak: SignedDuration,
    /// Newest first.
    pub releases: Vec<(&'a Release, SoakProgress)>,
    /// When a copy must be read from the other cluster.
    read_at: Option<Timestamp>,
}

/// From the furthest to the least far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SoakProgress {
    Passed,
    /// The upstream or its Application has changed, and its status does not say yet what follows from that.
    Unconfirmed,
    Soaking {
        since: Timestamp,
        until: Timestamp,
    },
    /// It has stopped running healthy too early.
    CutShort,
    Withdrawn,
}

/// One for each entry of `promotion.from`.
pub struct Upstreams<'a>(Vec<(&'a Upstream, Input<Followed<'a>, Cause>)>);

impl<'a> Upstreams<'a> {
    pub fn new(facts: Facts<'a>, copies: &'a [Input<Option<UpstreamCopy>>]) -> Self {
        let follow = |(index, reference): (usize, &'a Upstream)| {
            let followed = match copies.get(index) {
                Some(Input::Ready(copy)) => Some(Followed::new(facts, reference, copy.as_ref())).into(),
                Some(Input::Failed(finding)) => {
                    let cause = Cause::at(Step::Choice, finding.clone());
                    Input::Failed(
                        cause.reworded(format!("cannot read the upstream {reference}: {}", cause.message)),
                    )
                }
                Some(Input::Awaited) | None => Input::Awaited,
            };
            (reference, followed)
        };
        Self(facts.policy.upstreams().iter().enumerate().map(follow).collect())
    }

    /// The error is that of the first that cannot be followed, or else says which is being read.
    pub fn all(&self) -> Result<Vec<&Followed<'a>>, Cause> {
        let failures = self.0.iter().filter_map(|(_, input)| match input {
            Input::Failed(cause) => Some(cause),
            Input::Ready(_) | Input::Awaited => None,
        });
        if let Some(cause) = failures.min_by_key(|cause| cause.reason != Reason::UpstreamInvalid) {
            return Err(cause.clone());
        }
        let reading = |reference| Cause::awaiting(Step::Choice, format!("reading the upstream {reference}"));
        self.0.iter().map(|(reference, input)| input.ready().ok_or_else(|| reading(reference))).collect()
    }

    pub fn requests(&self, follower: &ImageUpdatePolicy) -> Vec<UpstreamRequest> {
        let request = |(policy, (_, input)): (Option<RemotePolicy>, &(&Upstream, Input<Followed, Cause>))| {
            Some(UpstreamRequest { policy: policy?, read_at: input.ready().and_then(|it| it.read_at) })
        };
        RemotePolicy::all_of(follower).zip(&self.0).filter_map(request).collect()
    }
}

/// The next `status.upstreamUIDs`. While an upstream cannot be read, all that was known stays.
pub fn ancestors(follower: &ImageUpdatePolicy, copies: &[Input<Option<UpstreamCopy>>]) -> Vec<String> {
    let mut all = Vec::new();
    for (reference, copy) in follower.upstreams().iter().zip(copies) {
        let upstream = match copy {
            Input::Ready(Some(copy)) if consents(&copy.policy, reference, follower) => &*copy.policy,
            Input::Ready(_) => continue,
            Input::Awaited | Input::Failed(_) => {
                all.extend(ancestors_of(follower).cloned());
                continue;
            }
        };
        all.extend(ancestors_of(upstream).cloned().chain(upstream.uid()));
    }
    all.sort_unstable();
    all.dedup();
    all.truncate(ANCESTORS);
    all
}

fn ancestors_of(policy: &ImageUpdatePolicy) -> impl Iterator<Item = &String> {
    // A status for an earlier spec may name policies that it no longer follows.
    let status = policy.status.iter().filter(|_| policy.spec.promotion.is_some());
    status.flat_map(|status| &status.upstream_uids)
}

fn consents(upstream: &ImageUpdatePolicy, reference: &Upstream, follower: &ImageUpdatePolicy) -> bool {
    let own = follower.metadata.namespace.as_deref().unwrap_or_default();
    let admits = |pattern: &str| Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(own));
    let given = upstream.annotations().get(PROMOTE_TO_ANNOTATION).map_or("", String::as_str);
    reference.namespace.as_ref().is_none_or(|namespace| namespace == own)
        || given.split(|c: char| c == ',' || c.is_whitespace()).any(admits)
}

fn invalid(message: String) -> Cause {
    Cause::new(Reason::UpstreamInvalid, message)
}

impl<'a> Followed<'a> {
    fn new(facts: Facts<'a>, reference: &'a Upstream, copy: Option<&'a UpstreamCopy>) -> Result<Self, Cause> {
        let follower = facts.policy;
        let Some(copy) = copy.filter(|copy| consents(&copy.policy, reference, follower)) else {
            return Err(absent(reference, follower));
        };
        let policy = &*copy.policy;
        let own_uid = follower.metadata.uid.as_ref();
        if ancestors_of(policy).chain(&policy.metadata.uid).any(|uid| Some(uid) == own_uid) {
            return Err(invalid(format!(
                "promotion has a cycle: the upstream {reference} is this policy, or follows it; take one link out of \
                 promotion.from"
            )));
        }
        let given = follower.spec.promotion.as_ref().and_then(|promotion| promotion.soak.as_deref());
        let soak = schedule::duration_or_zero("promotion.soak", given.unwrap_or("0s"))
            .map_err(|error| invalid(error.to_string()))?;
        let releases = policy.status.iter().flat_map(|status| status.releases.iter().rev());
        let releases: Vec<_> = releases.map(|it| (it, progress(it, copy, soak, facts.now))).collect();
        let read_at = releases.iter().find_map(|(_, progress)| match progress {
            SoakProgress::Soaking { until, .. } => Some(*until),
            _ => None,
        });
        Ok(Self { reference, policy, soak, releases, read_at })
    }

    pub fn check_alias(&self, alias: &str) -> Result<(), Cause> {
        let aliases: Vec<&str> = self.policy.spec.images.iter().map(|image| image.alias.as_str()).collect();
        if aliases.contains(&alias) {
            return Ok(());
        }
        Err(invalid(format!(
            "the upstream {} has no alias {alias}, only {}; use the same alias in both, or move this image to a policy \
             with no promotion",
            self.reference,
            aliases.join(", ")
        )))
    }
}

/// It does not tell another namespace which policies there are.
fn absent(reference: &Upstream, follower: &ImageUpdatePolicy) -> Cause {
    let own = follower.metadata.namespace.as_deref().unwrap_or_default();
    invalid(match reference.namespace.as_ref().filter(|namespace| *namespace != own) {
        Some(_) => format!(
            "the upstream {reference} does not exist, is in a namespace that landfall does not watch, or does not consent; \
             give it the annotation {PROMOTE_TO_ANNOTATION}: {own}, or correct promotion.from"
        ),
        None => format!(
            "the upstream {reference} does not exist in namespace {own}; create that ImageUpdatePolicy, or correct \
             promotion.from"
        ),
    })
}

fn progress(release: &Release, copy: &UpstreamCopy, soak: SignedDuration, now: Timestamp) -> SoakProgress {
    let status = match copy.policy.current_status() {
        _ if release.withdrawn.is_some() => return SoakProgress::Withdrawn,
        Some(status) => status,
        None => return SoakProgress::Unconfirmed,
    };
    let has_passed = SignedDuration::from_secs(release.healthy_seconds) >= soak;
    let Some(run) = &release.running else {
        return if has_passed { SoakProgress::Passed } else { SoakProgress::CutShort };
    };
    let app = copy.application.as_deref().filter(|app| healthy_run::has_same_versions(release, status, app));
    let since = match app.and_then(|app| app.good_health()) {
        Some(spell) if healthy_run::began_in(run, spell) => run.since.0,
        // Argo CD before 2.14 does not date its health, so only what this process has seen counts.
        Some(spell) if spell.since.is_none() => run.since.0.max(copy.health_seen_since),
        Some(_) | None => return SoakProgress::Unconfirmed,
    };
    let until = since.checked_add(soak).unwrap_or(Timestamp::MAX);
    if has_passed || soak.is_zero() || until <= copy.read_at.unwrap_or(now) {
        SoakProgress::Passed
    } else {
        SoakProgress::Soaking { since, until }
    }
}
