//! One image of a policy, parsed.

use jiff::SignedDuration;
use serde_json::json;

use super::groups::{self, Unit};
use super::scan::{DetailRequest, ScanOrigin, ScanQuery, ScanRequest, SecretRef};
use crate::api::{Finding, ImageSpec, ImageUpdatePolicy, LocalRef, Reason, Rollback, Strategy};
use crate::argocd::{Application, TargetSpec};
use crate::image::{ChartReader, Digest, Line, Repository, Selector, Tag, Version};
use crate::schedule;

pub struct Image<'a> {
    pub alias: &'a str,
    pub selector: Selector,
    pub query: ScanQuery,
    /// Identifies the repository and `select`. A stored `latest` holds only for these.
    pub selection_hash: String,
    /// Identifies those and the pins of its group. Images with the same one choose the same version.
    pub choice_hash: String,
    pub group: Option<&'a str>,
    pub unit: Option<Unit<'a>>,
    pub pin: Option<Version>,
    /// Whether it, or another of its group, has a pin.
    pub is_pinned: bool,
    pub min_age: Option<SignedDuration>,
    /// Whether `minAge`, a group, a pin, a rollback, promotion or approval may choose another version than the latest.
    pub is_guarded: bool,
    pub rollout_timeout: SignedDuration,
    pub degraded_for: SignedDuration,
    pub healthy_for: SignedDuration,
    interval: SignedDuration,
}

impl<'a> Image<'a> {
    pub fn parse(
        policy: &ImageUpdatePolicy,
        spec: &'a ImageSpec,
        retry: Option<&String>,
    ) -> Result<Self, Finding> {
        let (repository, target) = parse_target(spec)?;
        let select = spec.selection();
        let selector = Selector::new(&select).map_err(invalid)?;
        let pin = spec.pin.as_deref().map(parse_pin).transpose()?;
        let pins: Vec<&String> =
            group(policy, spec)?.into_iter().filter_map(|member| member.pin.as_ref()).collect();
        let with_digest = spec.pin_digest
            || target.needs_digest()
            || selector.followed_tag().is_some()
            || spec.verify.is_some()
            || pin.as_ref().is_some_and(|pin| pin.digest().is_some());
        let with_ranking = spec.select.min_age.is_some() || spec.group.is_some() || policy.needs_approval();
        // Which chart it is becomes known later, and must not make another selection of it.
        let name = spec.chart().map_or_else(|| repository.canonical(), |_| "chart".into());
        let unit = groups::unit(policy, spec);
        let selection = json!([name, spec.select, with_digest]).to_string();
        let secret = |secret: &LocalRef| SecretRef {
            namespace: policy.metadata.namespace.clone().unwrap_or_default(),
            name: secret.name.clone(),
        };
        Ok(Self {
            alias: &spec.alias,
            selector,
            query: ScanQuery {
                origin: ScanOrigin { repository, secret: spec.pull_secret_ref.as_ref().map(secret) },
                select,
                with_digest,
                with_ranking,
                keys: spec.verify.as_ref().map(|verify| secret(&verify.cosign.secret_ref)),
                retry: retry.cloned(),
            },
            selection_hash: Digest::short(&selection),
            choice_hash: Digest::short(&pins.iter().fold(selection, |text, pin| format!("{text} {pin}"))),
            group: spec.group.as_deref(),
            unit,
            pin,
            is_pinned: !pins.is_empty(),
            min_age: spec.select.min_age.as_ref().map(|age| duration("select.minAge", age)).transpose()?,
            is_guarded: with_ranking
                || unit.is_some()
                || !pins.is_empty()
                || policy.spec.rollback == Rollback::OnFailure,
            rollout_timeout: duration("rolloutTimeout", &policy.spec.rollout_timeout)?,
            degraded_for: duration_or("degradedFor", policy.spec.degraded_for.as_deref(), "1m")?,
            healthy_for: duration_or("healthyFor", policy.spec.healthy_for.as_deref(), "0s")?,
            interval: duration("interval", &policy.spec.interval)?,
        })
    }

    /// A chart is listed with the logins that Argo CD has for this Application.
    pub fn read_for(mut self, spec: &ImageSpec, app: Option<&Application>, argocd_namespace: &str) -> Self {
        if let Some((chart, app)) = spec.chart().filter(|chart| chart.place.is_some()).zip(app) {
            let tenant = (app.namespace != argocd_namespace).then(|| app.namespace.clone());
            let reader =
                ChartReader { project: app.project.clone(), tenant, is_own_source: chart.is_in_source() };
            self.query.origin.repository = chart.repository(Some(reader));
        }
        self
    }

    pub fn is_chart(&self) -> bool {
        self.repository().chart().is_some()
    }

    /// Whether it takes the releases of upstream policies.
    pub fn is_promoted(&self) -> bool {
        self.unit == Some(Unit::Release)
    }

    pub fn moves_with(&self, other: &Image<'_>) -> bool {
        self.alias == other.alias || (self.unit.is_some() && self.unit == other.unit)
    }

    pub fn repository(&self) -> &Repository {
        &self.query.origin.repository
    }

    /// A candidate as it would be written.
    pub fn version(&self, tag: &Tag, digest: &Digest) -> Version {
        Version::tagged(tag.clone(), self.query.with_digest.then(|| digest.clone()))
    }

    pub fn interval(&self) -> std::time::Duration {
        self.interval.unsigned_abs()
    }

    /// Whether its candidates depend on the current version. A pin may cross a limit.
    pub fn is_limited(&self) -> bool {
        self.query.select.limit.is_some() && !self.is_pinned
    }

    /// The line that `select.limit` keeps to from this version.
    pub fn line_of(&self, current: Option<&Version>) -> Option<Line> {
        self.selector.line_of(current?.tag()?)
    }

    /// `None` while a limit has no version to start from, or a chart has not been found.
    pub fn scan_request(&self, current: Option<&Version>, asks: DetailRequest) -> Option<ScanRequest> {
        let has_line = self.line_of(current).is_some();
        let needs_current = has_line || self.selector.ranks_by_build_time();
        let is_found = self.repository().chart().is_none_or(|chart| chart.reader.is_some());
        (is_found && (has_line || !self.is_limited())).then(|| ScanRequest {
            alias: self.alias.into(),
            query: self.query.clone(),
            interval: self.interval(),
            current: current.and_then(Version::tag).filter(|_| needs_current).cloned(),
            asks,
        })
    }
}

/// The fields that say where an image is written. They count even while its other fields are mistyped.
pub fn parse_target(spec: &ImageSpec) -> Result<(Repository, TargetSpec), Finding> {
    let repository = match spec.chart() {
        Some(chart) => chart.repository(None),
        None => spec.repository.parse().map_err(|error| invalid(format!("repository {error}")))?,
    };
    Ok((repository, TargetSpec::parse(spec.target.as_ref())?))
}

fn duration(field: &str, text: &str) -> Result<SignedDuration, Finding> {
    schedule::duration(field, text).map_err(invalid)
}

fn duration_or(field: &str, text: Option<&str>, default: &str) -> Result<SignedDuration, Finding> {
    schedule::duration_or_zero(field, text.unwrap_or(default)).map_err(invalid)
}

/// The images of its group, if they can share a version.
fn group<'p>(policy: &'p ImageUpdatePolicy, spec: &ImageSpec) -> Result<Vec<&'p ImageSpec>, Finding> {
    let members = groups::members(policy, &spec.alias);
    let (strategy, name) = (spec.select.strategy, spec.group.as_deref().unwrap_or_default());
    match members.iter().find(|other| other.select.strategy != strategy) {
        Some(other) => Err(invalid(format!(
            "{} has the strategy {strategy:?} and {} has {:?}, so the group {name} has no best version; give them one strategy",
            spec.alias, other.alias, other.select.strategy
        ))),
        None if spec.group.is_some() && strategy == Strategy::Digest => {
            Err(invalid("strategy Digest has no version that a group could share; remove group"))
        }
        None => Ok(members),
    }
}

fn parse_pin(text: &str) -> Result<Version, Finding> {
    let pin = text.parse().ok().filter(|pin: &Version| pin.tag().is_some());
    pin.ok_or_else(|| invalid(format!("pin {text:?} is no tag, and no tag@digest; write one such as 1.4.2")))
}

pub fn invalid(message: impl ToString) -> Finding {
    Finding::new(Reason::InvalidSpec, message.to_string())
}
