//! What a policy's status means for one version: that it has landed, will not, or still may.

use std::str::FromStr;

use serde::Serialize;

use crate::api::{GivesUp, ImageSpec, ImageStatus, ImageUpdatePolicy, Reason, State, Truth};
use crate::cli::named_version::{NamedVersion, image_of};
use crate::image::{Digest, Selector, Version};
use crate::plan::Ledger;

#[derive(Clone)]
pub struct Awaited {
    alias: String,
    /// `None` for whichever is the latest.
    version: Option<Version>,
    /// Whether it has been the best candidate.
    was_chosen: bool,
}

/// The worst of several is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum WaitOutcome {
    Landed,
    Waiting,
    Failed,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct VersionReport {
    /// For a policy of a set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    pub alias: String,
    pub version: Option<String>,
    pub outcome: WaitOutcome,
    /// The image's, where that is about this version.
    pub reason: Option<Reason>,
    pub message: String,
}

impl VersionReport {
    /// Such as `api`, or `shop-eu api`.
    pub fn title(&self) -> String {
        self.policy.as_ref().map_or(self.alias.clone(), |policy| format!("{policy} {}", self.alias))
    }
}

type Judged = (WaitOutcome, Option<Reason>, String);

impl FromStr for Awaited {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let NamedVersion { alias, version } = text.parse()?;
        Ok(Self { version: Some(version), ..Self::latest(&alias) })
    }
}

impl Awaited {
    pub fn latest(alias: &str) -> Self {
        Self { alias: alias.into(), version: None, was_chosen: false }
    }

    pub fn alias(&self) -> &str {
        &self.alias
    }

    /// The error says what is wrong with the flag.
    pub fn check(&self, policy: &ImageUpdatePolicy) -> Result<(), String> {
        let spec = image_of(policy, &self.alias)?;
        match (&spec.select.tag, &self.version) {
            (Some(tag), Some(version)) if version.digest().is_none() => Err(format!(
                "{0} follows the tag {tag}, which an older build has too; give your build's digest, as in {0}={tag}@sha256:…",
                self.alias
            )),
            _ => Ok(()),
        }
    }

    pub fn judge(&mut self, policy: &ImageUpdatePolicy) -> VersionReport {
        let image = policy.current_status().and_then(|status| status.image(&self.alias));
        let (outcome, reason, message) = match (self.spec(policy), image) {
            (None, _) => (WaitOutcome::Failed, None, "the policy no longer has this alias".into()),
            (_, None) => (
                WaitOutcome::Waiting,
                None,
                "landfall has not acted on this version of the policy yet".into(),
            ),
            (Some(spec), Some(image)) => {
                self.was_chosen |= self.is(image, image.latest.as_ref());
                self.landed(image)
                    .or_else(|| self.landed_earlier(policy, spec, image))
                    .or_else(|| self.rolled_back(image))
                    .or_else(|| self.passed_over(policy, spec, image))
                    .unwrap_or_else(|| self.under_way(policy, image))
            }
        };
        // What has landed need not be the latest: a pin may hold it, or the latest may be the same build.
        let own = |image: &ImageStatus| match outcome {
            WaitOutcome::Landed => image.desired.clone(),
            WaitOutcome::Waiting | WaitOutcome::Failed => image.latest.clone(),
        };
        let version = self.version.as_ref().map(ToString::to_string).or_else(|| own(image?));
        VersionReport { policy: None, alias: self.alias.clone(), version, outcome, reason, message }
    }

    fn spec<'a>(&self, policy: &'a ImageUpdatePolicy) -> Option<&'a ImageSpec> {
        policy.spec.images.iter().find(|image| image.alias == self.alias)
    }

    /// Whether a version of the status is the awaited one. A write knows the digest that its tag had.
    fn is(&self, image: &ImageStatus, written: Option<&String>) -> bool {
        let Some(awaited) = &self.version else {
            return written.is_some() && written == image.latest.as_ref();
        };
        let Some(version) = written.and_then(|written| written.parse::<Version>().ok()) else { return false };
        let mut writes =
            [&image.pending_write, &image.proposed_write, &image.last_write].into_iter().flatten();
        let resolved =
            writes.find(|write| Some(&write.to) == written).and_then(|write| write.digest.parse().ok());
        is_same(awaited, &version, resolved.as_ref())
    }

    fn landed(&self, image: &ImageStatus) -> Option<Judged> {
        let is_settled = image.applied == Truth::True && image.state == State::Applied;
        let has_landed = image.landed_at.is_some() && self.is(image, image.desired.as_ref());
        (has_landed || (self.version.is_none() && is_settled)).then(|| match image.state {
            State::Applied => (WaitOutcome::Landed, Some(image.reason), image.message.clone()),
            _ => (WaitOutcome::Landed, None, "it runs".into()),
        })
    }

    /// It counts if it has run, has only made way for a later write, and is not on its way back.
    fn landed_earlier(
        &self,
        policy: &ImageUpdatePolicy,
        spec: &ImageSpec,
        image: &ImageStatus,
    ) -> Option<Judged> {
        let (awaited, ledger) = (self.version.as_ref()?, Ledger::of(policy.status.as_ref()?, &self.alias));
        let landing = ledger
            .landings
            .iter()
            .rfind(|landed| is_same(awaited, &landed.version, landed.digest.as_ref()))?;
        let follower = ledger.last_write.filter(|write| write.time >= landing.time)?.to;
        let writes = [&image.pending_write, &image.proposed_write, &image.last_write].into_iter().flatten();
        let mut wanted = writes.map(|write| &write.to).chain(&spec.pin).chain(&image.latest);
        let message = format!("it landed at {}, and {follower} has followed it", landing.time);
        (!wanted.any(|version| self.is(image, Some(version)))).then_some((WaitOutcome::Landed, None, message))
    }

    fn rolled_back(&self, image: &ImageStatus) -> Option<Judged> {
        let rejected = image.rejected.iter().find(|rejected| self.is(image, Some(&rejected.version)))?;
        let message = format!("it ended {}, so it is rolled back", rejected.reason);
        Some((WaitOutcome::Failed, Some(Reason::RolledBack), message))
    }

    fn passed_over(
        &self,
        policy: &ImageUpdatePolicy,
        spec: &ImageSpec,
        image: &ImageStatus,
    ) -> Option<Judged> {
        let awaited = self.version.as_ref()?;
        let found = image.discovered.as_ref().map(|found| &found.target);
        let desired: Option<Version> = image.desired.as_ref().and_then(|desired| desired.parse().ok());
        let selector = Selector::new(&spec.select.for_target(found.or(spec.target.as_ref()))).ok()?;
        let selector = selector.limited_from(desired.as_ref().and_then(Version::tag));
        // With a part of the spec missing, this command cannot tell what the policy chooses.
        if policy.unreadable_field().is_some()
            || self.is(image, image.desired.as_ref())
            || self.is(image, image.latest.as_ref())
        {
            return None;
        }
        if let Some(pin) = &spec.pin {
            let is_other = !self.is(image, Some(pin));
            return is_other.then(|| {
                (WaitOutcome::Failed, Some(Reason::Pinned), format!("pin holds the image at {pin}"))
            });
        }
        if let Some(Err(rejection)) = awaited.tag().map(|tag| selector.screen(tag)) {
            let limit = selector.line().map(|line| format!(" (select.limit keeps to {line})"));
            let message = format!("the policy never chooses it{}: {rejection}", limit.unwrap_or_default());
            return Some((WaitOutcome::Failed, None, message));
        }
        // Where guards choose, a version below the latest may yet have its turn.
        let may_wait = spec.select.min_age.is_some()
            || spec.group.is_some()
            || policy.spec.promotion.is_some()
            || policy.needs_approval();
        let latest = if may_wait { image.desired.as_ref()? } else { image.latest.as_ref()? };
        let rank = |version: &Version| selector.precedence_of(version);
        let is_outranked = latest
            .parse()
            .ok()
            .and_then(|latest| rank(&latest))
            .zip(rank(awaited))
            .is_some_and(|(latest, own)| latest > own);
        let was_written = (image.last_write.as_ref())
            .is_some_and(|write| self.is(image, Some(&write.to)) || self.is(image, write.from.as_ref()));
        (is_outranked || was_written || (self.was_chosen && !may_wait))
            .then(|| (WaitOutcome::Failed, None, format!("the policy chooses {latest} instead")))
    }

    fn under_way(&self, policy: &ImageUpdatePolicy, image: &ImageStatus) -> Judged {
        let is_latest = self.is(image, image.latest.as_ref());
        let is_desired = self.is(image, image.desired.as_ref());
        let gives_up = match image.reason.properties(image.state).gives_up {
            _ if matches!(image.state, State::Later(_)) => false,
            GivesUp::Never => false,
            GivesUp::Always => true,
            GivesUp::IfLatest => is_latest,
            GivesUp::IfDesired => is_desired,
            GivesUp::UnlessDesired => !is_desired,
        };
        if gives_up {
            (WaitOutcome::Failed, Some(image.reason), image.message.clone())
        } else if policy.spec.dry_run && !is_desired && !is_latest {
            (WaitOutcome::Failed, Some(Reason::DryRun), "the policy has dryRun, so it writes nothing".into())
        } else if is_latest || is_desired || matches!(image.state, State::Blocked | State::Held) {
            (WaitOutcome::Waiting, Some(image.reason), image.message.clone())
        } else {
            let message = format!(
                "landfall has not seen it in the registry yet; it looks every {}",
                policy.spec.interval
            );
            (WaitOutcome::Waiting, None, message)
        }
    }
}

/// `resolved` is the digest that `version` had when it was written. Two tags of one build are not the same.
fn is_same(awaited: &Version, version: &Version, resolved: Option<&Digest>) -> bool {
    let tags = awaited.tag().zip(version.tag()).map(|(awaited, own)| awaited == own);
    let digests = awaited.digest().zip(version.digest().or(resolved)).map(|(awaited, own)| awaited == own);
    tags.or(digests) == Some(true) && digests != Some(false)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::WaitOutcome::{Failed, Landed, Waiting};
    use super::*;

    #[test]
    fn a_wait_ends_only_on_what_is_about_its_own_version() {
        let landed = "landedAt: '2026-01-01T00:00:00Z'";
        let rejected =
            "rejected: [{repository: api, version: 1.1.0, reason: Degraded, time: '2026-01-01T00:00:00Z'}]";
        for (awaited, image, landings, expected) in [
            ("1.1.0", format!("reason: Running, latest: 1.1.0, desired: 1.1.0, {landed}"), "", Landed),
            ("1.1.0", format!("reason: Running, latest: 1.0.0, desired: 1.0.0, {landed}"), "", Waiting),
            ("1.1.0", "reason: RollingOut, latest: 1.1.0, desired: 1.1.0".into(), "", Waiting),
            ("1.1.0", "reason: Soaking, latest: 1.1.0, desired: 1.1.0".into(), "", Waiting),
            ("1.1.0@A", format!("reason: Running, latest: 1.1.0@A, desired: 1.1.0@A, {landed}"), "", Landed),
            ("1.1.0@A", format!("reason: Running, latest: 1.0.0@A, desired: 1.0.0@A, {landed}"), "", Waiting),
            ("1.1.0@B", format!("reason: Running, latest: 1.1.0@A, desired: 1.1.0@A, {landed}"), "", Waiting),
            ("1.1.0", "reason: AwaitingManualSync, latest: 1.2.0, desired: 1.1.0".into(), "", Waiting),
            ("1.1.0", "reason: Degraded, latest: 1.1.0, desired: 1.1.0".into(), "", Failed),
            ("1.1.0", "reason: Degraded, latest: 1.0.0, desired: 1.0.0".into(), "", Waiting),
            ("1.1.0", "reason: NotVisibleInPods, latest: 1.1.0, desired: 1.1.0".into(), "", Failed),
            ("1.1.0", "reason: Shadowed, latest: 1.1.0, desired: 1.0.0".into(), "", Failed),
            ("1.1.0", "reason: RenderFailed, latest: 1.0.5, desired: 1.0.0".into(), "", Waiting),
            ("1.1.0", "reason: WouldDowngrade, latest: 1.1.0, desired: 2.0.0".into(), "", Failed),
            ("1.1.0", "reason: RegistryUnavailable, latest: 1.0.0".into(), "", Waiting),
            ("1.1.0", "reason: RepositoryNotFound".into(), "", Waiting),
            ("1.1.0", "reason: ParentApplication".into(), "", Failed),
            ("1.1.0", "reason: TooYoung, latest: 1.1.0, desired: 1.0.0".into(), "", Waiting),
            ("1.1.0", "reason: OutsideWindow, latest: 1.1.0, desired: 1.0.0".into(), "", Waiting),
            ("1.1.0", "reason: SignatureInvalid, latest: 1.1.0, desired: 1.0.0".into(), "", Failed),
            ("1.1.0", format!("reason: RollingOut, latest: 1.1.0, desired: 1.0.0, {rejected}"), "", Failed),
            ("1.2.0", format!("reason: RolledBack, latest: 1.1.0, desired: 1.0.0, {rejected}"), "", Waiting),
            ("1.1.0", "reason: Suspended, desired: 1.0.0".into(), "", Failed),
            ("1.1.0", "reason: SomethingNew, latest: 1.1.0, desired: 1.0.0".into(), "", Waiting),
            (
                "1.1.0",
                "reason: RollingOut, latest: 1.3.0, desired: 1.3.0".into(),
                "1.1.0 1.2.0 1.3.0",
                Landed,
            ),
            ("1.1.0", "reason: AwaitingWrite, latest: 1.1.0, desired: 1.2.0".into(), "1.1.0 1.2.0", Waiting),
            ("2.0.0", "reason: Scanning".into(), "", Failed),
            ("1.1.0", "reason: RollingOut, latest: 1.2.0, desired: 1.2.0".into(), "", Failed),
            ("1.1.0", "reason: RollingOut, latest: 1.2.0, desired: 1.2.0".into(), "1.1.0 1.2.0", Landed),
            ("1.1.0", "reason: EditedElsewhere, latest: 1.1.0, desired: 1.0.0".into(), "1.0.0 1.1.0", Failed),
        ] {
            let [awaited, image] = [awaited, &image].map(|text| {
                let digest = |digit: &str| format!("@sha256:{}", digit.repeat(64));
                text.replace("@A", &digest("a")).replace("@B", &digest("b"))
            });
            let mut status: Value =
                serde_saphyr::from_str(&format!("{{alias: api, message: m, applied: Unknown, {image}}}"))
                    .unwrap();
            status["state"] =
                json!(serde_json::from_value::<Reason>(status["reason"].clone()).unwrap().state());
            let time = "2026-01-01T00:00:00Z";
            status["landings"] = landings
                .split_whitespace()
                .map(|version| json!({ "version": version, "time": time }))
                .collect();
            if let Some(to) = landings.split_whitespace().last() {
                status["lastWrite"] = json!({ "repository": "api", "to": to, "digest": "", "time": time, "attempts": 1, "selectionHash": "" });
            }
            let spec = json!({ "applicationRef": { "name": "shop" }, "images": [{ "alias": "api", "repository": "api", "select": { "range": "1.x" } }] });
            let policy = json!({ "metadata": {}, "spec": spec, "status": { "images": [status] } });
            let verdict = format!("api={awaited}")
                .parse::<Awaited>()
                .unwrap()
                .judge(&serde_json::from_value(policy).unwrap());
            assert_eq!(verdict.outcome, expected, "{awaited} with {image}: {}", verdict.message);
        }
    }

    #[test]
    fn with_no_version_given_it_names_the_one_that_has_landed() {
        let policy =
            "{metadata: {}, spec: {applicationRef: {name: shop}, images: [{alias: api, repository: api}]},
            status: {images: [{alias: api, state: Applied, reason: Running, message: m, applied: 'True',
                               latest: 1.2.0, desired: 1.1.0}]}}";
        let report = Awaited::latest("api").judge(&serde_saphyr::from_str(policy).unwrap());
        assert_eq!((report.outcome, report.version.as_deref()), (Landed, Some("1.1.0")));
    }
}
