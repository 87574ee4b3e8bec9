//! One image or chart of one policy.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;

use crate::api::{ImageSpec, ImageStatus, ImageUpdatePolicy, Reason, State};

/// Its fields are the JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub namespace: String,
    pub policy: String,
    pub application: String,
    pub alias: String,
    pub is_chart: bool,
    pub repository: String,
    /// With `--by image`: the repository, or the chart's alias, in the first of its environments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    pub running: Option<String>,
    pub desired: Option<String>,
    pub newest: Option<String>,
    /// `None` until landfall has acted on this image.
    pub state: Option<State>,
    pub reason: Option<Reason>,
    pub since: Option<Timestamp>,
    pub message: String,
    /// The page or the command that it waits for.
    pub waits_for: Option<String>,
    /// Whether the status is for the policy as it is now.
    pub is_current: bool,
    /// In a watch, for a row that is gone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
    /// The policies of this cluster that it promotes from, each as a namespace and a name.
    #[serde(skip)]
    pub upstreams: Vec<(String, String)>,
    /// How many policies it follows, directly or not.
    #[serde(skip)]
    pub ancestors: usize,
}

impl Row {
    pub fn all(policy: &ImageUpdatePolicy) -> impl Iterator<Item = Self> {
        policy.spec.images.iter().map(|spec| Self::new(policy, spec))
    }

    fn new(policy: &ImageUpdatePolicy, spec: &ImageSpec) -> Self {
        let namespace = policy.namespace().unwrap_or_default();
        let image = policy.status.as_ref().and_then(|status| status.image(&spec.alias));
        let chart = image.and_then(|image| image.target.as_ref()?.chart.as_ref());
        let local = policy.upstreams().iter().filter(|upstream| upstream.kubeconfig_secret_ref.is_none());
        Self {
            policy: policy.name_any(),
            application: policy.spec.application_ref.name.clone(),
            alias: spec.alias.clone(),
            is_chart: spec.chart().is_some(),
            repository: chart
                .map_or_else(|| spec.repository.clone(), |chart| chart.repository(None).canonical()),
            running: image.and_then(ImageStatus::running).map(Into::into),
            desired: image.and_then(|image| image.desired.clone()),
            newest: image.and_then(|image| image.latest.clone()),
            state: image.map(|image| image.state),
            reason: image.map(|image| image.reason),
            since: image.and_then(|image| Some(image.since.as_ref()?.0)),
            message: image.map(|image| image.message.clone()).unwrap_or_default(),
            waits_for: image.and_then(|image| waits_for(policy, image)),
            is_current: policy.current_status().is_some(),
            upstreams: local
                .map(|it| (it.namespace.as_ref().unwrap_or(&namespace).clone(), it.name.clone()))
                .collect(),
            ancestors: policy
                .status
                .as_ref()
                .map_or(0, |it| it.upstream_uids.len())
                .max(policy.upstreams().len()),
            namespace,
            ..Self::default()
        }
    }

    /// Trouble comes first, and then what waits for a person.
    pub fn urgency(&self) -> u8 {
        match self.state {
            Some(State::Stalled) => 0,
            Some(State::Blocked) => 1,
            _ if self.waits_for.is_some() => 2,
            Some(State::Pending | State::Later(_)) | None => 3,
            _ if !self.is_current => 3,
            Some(State::Held) => 4,
            Some(State::Unverified) => 5,
            Some(State::Applied) => 6,
        }
    }

    pub fn order(&self) -> (u8, (&str, &str, &str)) {
        (self.urgency(), self.name())
    }

    pub fn name(&self) -> (&str, &str, &str) {
        (&self.namespace, &self.policy, &self.alias)
    }

    pub fn is_called(&self, name: &str) -> bool {
        let ends_in_it = |repository: &String| {
            repository.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        self.alias == name || ends_in_it(&self.repository) || self.service.as_ref().is_some_and(ends_in_it)
    }

    /// The rows that are new or differ, and then those that are gone.
    pub fn changes(before: &[Self], after: &[Self]) -> Vec<Self> {
        let mut unseen: HashMap<_, &Self> = before.iter().map(|row| (row.name(), row)).collect();
        let mut changes: Vec<Self> =
            after.iter().filter(|row| unseen.remove(&row.name()) != Some(row)).cloned().collect();
        let gone = before.iter().filter(|row| unseen.contains_key(&row.name()));
        changes.extend(gone.map(|row| Self { deleted: true, ..row.clone() }));
        changes
    }
}

fn waits_for(policy: &ImageUpdatePolicy, image: &ImageStatus) -> Option<String> {
    let (name, namespace) = (policy.name_any(), policy.namespace().unwrap_or_default());
    let explain = || Some(format!("landfall explain {name} --namespace {namespace}"));
    let request = image.proposed_write.as_ref().and_then(|write| write.pull_request.clone());
    match image.reason {
        reason if reason.awaits_approval() => {
            let version = image.awaiting_approval.as_deref()?;
            Some(policy.approve_command([(&*image.alias, version.split('@').next()?)]))
        }
        Reason::AwaitingMerge | Reason::PullRequestClosed => request.or_else(explain),
        Reason::AwaitingManualSync => {
            Some(format!("argocd app sync {namespace}/{}", policy.spec.application_ref.name))
        }
        Reason::RolloutPaused | Reason::EditedElsewhere => explain(),
        _ if matches!(image.state, State::Blocked | State::Stalled) => explain(),
        _ => None,
    }
}
