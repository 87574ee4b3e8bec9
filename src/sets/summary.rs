//! Sums a set's policies up into its status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::api::{
    Finding, ImageUpdatePolicy, ImageUpdatePolicySet, Reason, SetStatus, Skipped, State, Truth,
    transition_time,
};

const SKIPPED: usize = 50;
const NAMED: usize = 5;

/// Each, with the value that one policy decides for the whole set.
const CONDITIONS: [(&str, bool); 4] =
    [("Ready", false), ("UpdatePending", true), ("UpdateApplied", false), ("Stalled", true)];

/// Where one policy stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    state: State,
    reason: Reason,
    /// In the order of `CONDITIONS`.
    conditions: [Truth; 4],
}

impl Standing {
    pub fn of(policy: &ImageUpdatePolicy) -> Self {
        let Some(status) = policy.current_status() else { return Self::pending(Reason::Scanning) };
        let truth = |(name, _): (&str, bool)| match status
            .conditions
            .iter()
            .find(|condition| condition.type_ == name)
            .map(|found| found.status.as_str())
        {
            Some("True") => Truth::True,
            Some("False") => Truth::False,
            _ => Truth::Unknown,
        };
        Self {
            state: status.state.unwrap_or_default(),
            reason: status.reason.unwrap_or_default(),
            conditions: CONDITIONS.map(truth),
        }
    }

    pub fn pending(reason: Reason) -> Self {
        Self {
            state: State::Pending,
            reason,
            conditions: [Truth::Unknown, Truth::True, Truth::Unknown, Truth::False],
        }
    }

    fn blocked(reason: Reason) -> Self {
        Self {
            state: State::Blocked,
            reason,
            conditions: [Truth::False, Truth::False, Truth::Unknown, Truth::False],
        }
    }
}

#[derive(Default)]
pub struct Tally {
    pub matched: i32,
    outdated: i32,
    policies: Vec<(String, Standing)>,
    skipped: Vec<Skipped>,
    /// The first policy whose write was refused, with the API server's words.
    refusal: Option<String>,
}

impl Tally {
    pub fn count(&mut self, policy: &str, standing: Standing) {
        self.policies.push((policy.into(), standing));
    }

    /// For one that has yet to be made or changed.
    pub fn count_outdated(&mut self, policy: &str, reason: Reason) {
        self.outdated += 1;
        self.count(policy, Standing::pending(reason));
    }

    pub fn skip(&mut self, application: &str, reason: Reason, message: impl FnOnce() -> String) {
        if self.skipped.len() < SKIPPED {
            self.skipped.push(Skipped { application: application.into(), reason, message: message() });
        }
    }

    pub fn refuse(&mut self, policy: &str, words: &str) {
        self.outdated += 1;
        self.count(policy, Standing::blocked(Reason::WriteRefused));
        self.refusal.get_or_insert_with(|| {
            format!("the API server refuses to write policy {policy}, which is tried again: {words}")
        });
    }

    pub fn status(
        mut self,
        set: &ImageUpdatePolicySet,
        invalid: Option<Finding>,
        now: Timestamp,
    ) -> SetStatus {
        let mut states = BTreeMap::new();
        self.policies
            .iter()
            .for_each(|(_, standing)| *states.entry(standing.state.to_string()).or_default() += 1);
        let applied = self
            .policies
            .iter()
            .filter(|(_, Standing { conditions: [_, _, applied, _], .. })| *applied == Truth::True);
        let applied = format!("{}/{}", applied.count(), self.policies.len());

        self.policies.sort_by_key(|(_, standing)| standing.reason.precedence(standing.state));
        let refusal = self.refusal.take().map(|message| Finding::new(Reason::WriteRefused, message));
        let first = invalid.or(refusal).unwrap_or_else(|| self.first());
        let before = set.status.as_ref().map(|status| status.conditions.as_slice()).unwrap_or_default();
        let condition = |(index, (name, decisive)): (usize, (&str, bool))| {
            let truth = |standing: &Standing| standing.conditions.get(index).copied().unwrap_or_default();
            let with = |wanted: Truth| {
                let found = self.describe(|standing| truth(standing) == wanted)?;
                Some((wanted, found.0.reason, found.1))
            };
            let (status, reason, message) =
                with(decisive.into()).or_else(|| with(Truth::Unknown)).unwrap_or_else(|| {
                    if self.policies.is_empty() {
                        (truth(&Standing::blocked(first.reason)), first.reason, first.message.clone())
                    } else {
                        (
                            (!decisive).into(),
                            first.reason,
                            format!("it is {} for every policy", Truth::from(!decisive)),
                        )
                    }
                });
            let status = status.to_string();
            Condition {
                type_: name.into(),
                last_transition_time: transition_time(before, name, &status, Time(now)),
                observed_generation: set.metadata.generation,
                reason: reason.to_string(),
                status,
                message,
            }
        };
        SetStatus {
            conditions: CONDITIONS.into_iter().enumerate().map(condition).collect(),
            observed_generation: set.metadata.generation,
            matched: self.matched,
            outdated: self.outdated,
            state: Some(first.state),
            reason: Some(first.reason),
            message: first.message,
            skipped: self.skipped,
            applied,
            states,
        }
    }

    /// What most needs attention.
    fn first(&self) -> Finding {
        let worst = self.policies.first().map(|(_, standing)| (standing.state, standing.reason));
        match (
            self.describe(|standing| Some((standing.state, standing.reason)) == worst),
            self.skipped.first(),
        ) {
            (Some((standing, _)), Some(Skipped { application, reason, message }))
                if standing.state == State::Applied =>
            {
                let message = format!("its policies are applied, but it skips {application}: {message}");
                Finding { state: State::Held, ..Finding::new(*reason, message) }
            }
            (Some((standing, message)), _) => {
                Finding { state: standing.state, ..Finding::new(standing.reason, message) }
            }
            (None, Some(Skipped { application, reason, message })) => Finding::new(
                *reason,
                format!("every Application that it selects is skipped. {application}: {message}"),
            ),
            (None, None) => Finding::new(
                Reason::ApplicationNotFound,
                "it selects no Application of its namespace; check selector, namePatterns and discover",
            ),
        }
    }

    /// The first of some policies, and a text such as `2 of 12 policies: shop-eu, shop-us`.
    fn describe(&self, test: impl Fn(&Standing) -> bool) -> Option<(Standing, String)> {
        let those: Vec<_> = self.policies.iter().filter(|(_, standing)| test(standing)).collect();
        let names: Vec<&str> = those.iter().take(NAMED).map(|(name, _)| name.as_str()).collect();
        let more = if those.len() > NAMED { ", …" } else { "" };
        Some((
            those.first()?.1,
            format!("{} of {} policies: {}{more}", those.len(), self.policies.len(), names.join(", ")),
        ))
    }
}
