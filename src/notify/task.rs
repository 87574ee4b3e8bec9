//! The task of one notifier: it reads the Secret, sends what is due, and keeps the status.

use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;
use kube::core::Selector;
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};

use super::failure::{Failure, FailureReason};
use super::message::Message;
use super::pace::{ChatPace, Turn};
use super::queue::Queue;
use super::receiver::{Delivery, Receiver};
use super::status::{Readiness, StatusNews};
use crate::api::{ImageUpdateNotifier, NotifierTest, PolicyRef, TEST_ANNOTATION};
use crate::git::SecretData;
use crate::image::Digest;
use crate::net::cluster::{self, KubeReadError};
use crate::runtime::Backoff;
use crate::telemetry::metrics;

const RETRY: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(30) };
/// How often the Secret is read while there is something to send or to mend, and otherwise.
const BUSY_RECHECK: Duration = Duration::from_secs(3);
const IDLE_RECHECK: Duration = Duration::from_secs(60);
const BETWEEN_STATUSES: Duration = Duration::from_secs(1);

pub struct NotifierTask {
    kube: kube::Client,
    limit: Duration,
    queue: Arc<Queue>,
    wake: UnboundedSender<PolicyRef>,
    opened: Option<Opened>,
    pace: ChatPace,
    /// How many attempts in a row have failed.
    failures: u32,
    not_before: Instant,
    /// How many were dropped since the last message.
    untold_drops: usize,
    /// The last request for a sample that this task has answered.
    tested: Option<String>,
    news: StatusNews,
    status_at: Instant,
}

/// What the notifier and its Secret have last led to.
struct Opened {
    notifier: Arc<ImageUpdateNotifier>,
    at: Instant,
    /// Of the Secret's data.
    digest: Option<Digest>,
    receiver: Result<Arc<Receiver>, Failure>,
}

impl NotifierTask {
    pub fn new(
        kube: kube::Client,
        limit: Duration,
        queue: Arc<Queue>,
        wake: UnboundedSender<PolicyRef>,
    ) -> Self {
        Self {
            kube,
            limit,
            queue,
            wake,
            opened: None,
            pace: ChatPace::default(),
            failures: 0,
            not_before: Instant::now(),
            untold_drops: 0,
            tested: None,
            news: StatusNews::default(),
            status_at: Instant::now(),
        }
    }

    pub async fn run(mut self) {
        while let Some(notifier) = self.queue.notifier() {
            if let Some((count, last)) = self.queue.take_drops() {
                self.untold_drops += count;
                self.news.add_drops(count, last);
            }
            let receiver = self.open(&notifier).await;
            self.test(&notifier, &receiver).await;
            let send_at = match &receiver {
                Ok(receiver) => self.send_next(&notifier, receiver).await,
                Err(_) => None,
            };
            let is_idle = receiver.is_ok() && send_at.is_none();
            let recheck_at = Instant::now() + if is_idle { IDLE_RECHECK } else { BUSY_RECHECK };
            let status_at = self.store_status(&notifier).await;
            tokio::select! {
                () = sleep_until([send_at, status_at].into_iter().flatten().fold(recheck_at, Instant::min)) => {}
                () = self.queue.changed() => {}
            }
        }
    }

    /// A change of the notifier or of its Secret ends every wait that a failure has caused.
    async fn open(&mut self, notifier: &Arc<ImageUpdateNotifier>) -> Result<Arc<Receiver>, Failure> {
        let same = self.opened.take().filter(|opened| Arc::ptr_eq(&opened.notifier, notifier));
        if same.as_ref().is_some_and(|opened| opened.at.elapsed() < BUSY_RECHECK)
            && let Some(opened) = same
        {
            return self.opened.insert(opened).receiver.clone();
        }
        let secret = self.read_secret(notifier).await;
        let digest = secret.as_ref().ok().map(|secret| secret.digest(""));
        let receiver = match same {
            Some(opened) if digest.is_some() && opened.digest == digest => opened.receiver,
            before => {
                let receiver = secret.and_then(|secret| self.receiver(notifier, secret));
                match &receiver {
                    Ok(_) => self.news.readiness = Some(Readiness::Configured),
                    Err(failure) if before.is_some_and(|it| it.receiver.err().as_ref() == Some(failure)) => {}
                    Err(failure) => self.fail(notifier, failure.clone()),
                }
                (self.failures, self.not_before) = (0, Instant::now());
                self.queue.forget_refusals();
                receiver
            }
        };
        self.opened
            .insert(Opened { notifier: notifier.clone(), at: Instant::now(), digest, receiver })
            .receiver
            .clone()
    }

    async fn read_secret(&self, notifier: &ImageUpdateNotifier) -> Result<SecretData, Failure> {
        let (namespace, name) = (notifier.namespace().unwrap_or_default(), &notifier.spec.secret_ref.name);
        let api: Api<Secret> = Api::namespaced(self.kube.clone(), &namespace);
        let problem = match cluster::read(self.limit, || api.get(name)).await {
            Ok(Some(secret)) => return Ok(SecretData::of_secret(&json!(secret))),
            Ok(None) => {
                format!("there is no Secret {name} in namespace {namespace}; create it, with the key url")
            }
            Err(KubeReadError::Forbidden) => {
                format!("landfall may not read Secret {name}; add it to rbac.secretNames")
            }
            Err(KubeReadError::Unanswered) => format!("the API server does not answer for Secret {name}"),
        };
        Err(FailureReason::SecretInvalid.because(problem))
    }

    fn receiver(&self, notifier: &ImageUpdateNotifier, secret: SecretData) -> Result<Arc<Receiver>, Failure> {
        let spec = &notifier.spec;
        if let Some(Err(error)) = spec.selector.clone().map(Selector::try_from) {
            return Err(FailureReason::InvalidSpec.because(format!("the selector matches nothing: {error}")));
        }
        Receiver::new(spec.kind, secret, self.limit).map(Arc::new).map_err(|failure| Failure {
            message: format!("Secret {} {}", spec.secret_ref.name, failure.message),
            ..failure
        })
    }

    /// Sends a sample, once, if the annotation asks for one.
    async fn test(&mut self, notifier: &ImageUpdateNotifier, receiver: &Result<Arc<Receiver>, Failure>) {
        let stored = notifier.status.as_ref().and_then(|status| Some(&status.last_test.as_ref()?.request));
        let asked = notifier.annotations().get(TEST_ANNOTATION);
        let Some(request) = asked.filter(|_| asked != stored && asked != self.tested.as_ref()) else {
            return;
        };
        self.tested = Some(request.clone());
        let sample = Message::sample(&notifier.namespace().unwrap_or_default(), request, Timestamp::now());
        let outcome = match receiver {
            Ok(receiver) => self.attempt(notifier, receiver, &[sample.into()], 0).await,
            Err(failure) => Err(failure.clone()),
        };
        let passed = outcome.is_ok();
        let message = outcome.unwrap_or_else(|failure| failure.message);
        self.news.test = Some(NotifierTest { request: request.clone(), passed, message });
    }

    /// Sends at most one message. Returns when to try the next, if any waits.
    async fn send_next(&mut self, notifier: &ImageUpdateNotifier, receiver: &Receiver) -> Option<Instant> {
        let ((waiting, since), now) = (self.queue.backlog()?, Instant::now());
        let turn = if receiver.is_chat() { self.pace.turn(now, waiting, since) } else { Turn::One };
        let most = match turn {
            _ if now < self.not_before => return Some(self.not_before),
            Turn::At(due) => return Some(due),
            Turn::One => 1,
            Turn::All => usize::MAX,
        };
        let (positions, messages): (Vec<_>, Vec<_>) = match self.queue.oldest(most) {
            Ok(due) => due.into_iter().unzip(),
            Err(later) => return later,
        };
        match (self.attempt(notifier, receiver, &messages, self.untold_drops).await, &positions[..]) {
            (Ok(_), _) => {
                metrics::notified("delivered", messages.len());
                self.untold_drops = 0;
                self.pace.record(Instant::now(), &turn, messages.len());
                for policy in self.queue.record_delivery(&positions) {
                    // The receiver is gone only when the leader is stopping.
                    self.wake.unbounded_send(policy).ok();
                }
            }
            (Err(failure), [only]) if failure.reason == FailureReason::Refused && !receiver.is_chat() => {
                self.queue.set_aside(*only);
            }
            (Err(_), _) => {}
        }
        Some(self.not_before)
    }

    /// Returns what the status says of it.
    async fn attempt(
        &mut self,
        notifier: &ImageUpdateNotifier,
        receiver: &Receiver,
        messages: &[Arc<Message>],
        dropped: usize,
    ) -> Result<String, Failure> {
        match receiver.send(messages, dropped).await {
            Ok(delivery) => {
                let (Delivery::Made(what) | Delivery::Skipped(what)) = &delivery;
                let what = what.clone();
                tracing::debug!(namespace = notifier.namespace(), notifier = notifier.name_any(), "{what}");
                if matches!(delivery, Delivery::Made(_)) {
                    (self.failures, self.not_before) = (0, Instant::now() + receiver.spacing());
                }
                self.news.add_delivery(delivery);
                Ok(what)
            }
            Err(failure) => {
                metrics::notified("failed", 1);
                self.failures = self.failures.saturating_add(1);
                let pause = RETRY.after(self.failures).max(failure.pause.unwrap_or_default());
                self.not_before = Instant::now() + pause.max(receiver.spacing());
                self.fail(notifier, failure.clone());
                Err(failure)
            }
        }
    }

    fn fail(&mut self, notifier: &ImageUpdateNotifier, failure: Failure) {
        if self.failures <= 1 {
            let (namespace, notifier) = (notifier.namespace(), notifier.name_any());
            tracing::warn!(namespace, notifier, reason = ?failure.reason, "cannot deliver: {}", failure.message);
        }
        self.news.add_failure(failure);
    }

    /// Returns when to try again, if any news is left.
    async fn store_status(&mut self, notifier: &ImageUpdateNotifier) -> Option<Instant> {
        if self.news == StatusNews::default() {
            return None;
        }
        if Instant::now() < self.status_at {
            return Some(self.status_at);
        }
        let (namespace, name) = (notifier.namespace().unwrap_or_default(), notifier.name_any());
        let api: Api<ImageUpdateNotifier> = Api::namespaced(self.kube.clone(), &namespace);
        let store = async {
            let mut current = api.get(&name).await?;
            let before = current.status.take().unwrap_or_default();
            let after = self.news.added_to(&before, notifier.metadata.generation);
            if after != before {
                let parameters = PostParams { field_manager: Some("landfall".into()), dry_run: false };
                api.replace_status(
                    &name,
                    &parameters,
                    &ImageUpdateNotifier { status: Some(after), ..current },
                )
                .await?;
            }
            Ok(())
        };
        let stored: Result<kube::Result<()>, _> = timeout(self.limit, store).await;
        self.status_at = Instant::now() + BETWEEN_STATUSES;
        match stored.map_err(|late| late.to_string()) {
            Ok(Ok(())) => self.news = StatusNews::default(),
            Ok(Err(kube::Error::Api(status))) if matches!(status.code, 404 | 409) => {}
            failed => {
                let error = failed.map_or_else(Some, |stored| stored.err().map(|error| error.to_string()));
                tracing::warn!(
                    namespace,
                    notifier = name,
                    error,
                    "cannot store a notifier's status; will try again"
                );
                self.status_at += RETRY.longest;
            }
        }
        (self.news != StatusNews::default()).then_some(self.status_at)
    }
}
