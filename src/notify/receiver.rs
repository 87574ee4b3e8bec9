//! What a notifier's type and Secret lead to.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::chat::{Chat, Service};
use super::failure::Failure;
use super::forge::Forge;
use super::http::Http;
use super::message::Message;
use super::webhook::Webhook;
use crate::api::{NotifierType, Provider};
use crate::git::SecretData;

pub struct Receiver {
    http: Http,
    kind: Kind,
}

enum Kind {
    Chat(Chat),
    Webhook(Webhook),
    Forge(Forge),
}

/// Each with what to say of it in the status.
#[derive(Debug, PartialEq)]
pub enum Delivery {
    Made(String),
    /// There was nothing that the receiver could be told.
    Skipped(String),
}

impl Receiver {
    /// It makes no request. The error's message goes on from `Secret NAME`.
    pub fn new(kind: NotifierType, secret: SecretData, limit: Duration) -> Result<Self, Failure> {
        let chat = |service| Chat::new(service, &secret).map(Kind::Chat);
        let forge = |provider| Forge::new(provider, &secret).map(Kind::Forge);
        let kind = match kind {
            NotifierType::Slack => chat(Service::Slack),
            NotifierType::Teams => chat(Service::Teams),
            NotifierType::Discord => chat(Service::Discord),
            NotifierType::GoogleChat => chat(Service::GoogleChat),
            NotifierType::Webhook => Webhook::new(&secret).map(Kind::Webhook),
            NotifierType::GitHub => forge(Provider::GitHub),
            NotifierType::GitLab => forge(Provider::GitLab),
            NotifierType::Gitea => forge(Provider::Gitea),
        }?;
        Ok(Self { http: Http::new(secret, limit)?, kind })
    }

    /// People read it, so a burst becomes a digest. A program gets each message.
    pub fn is_chat(&self) -> bool {
        matches!(self.kind, Kind::Chat(_))
    }

    /// How long to wait after each request, by the service's own limit.
    pub fn spacing(&self) -> Duration {
        match &self.kind {
            Kind::Chat(_) => Duration::from_millis(1100),
            Kind::Webhook(_) => Duration::ZERO,
            Kind::Forge(forge) => forge.spacing(),
        }
    }

    /// Only a chat is given several. It also tells how many were `dropped` since its last message.
    pub async fn send(&self, messages: &[Arc<Message>], dropped: usize) -> Result<Delivery, Failure> {
        let what = match messages {
            [only] => only.summary(),
            _ => format!("a digest of {} messages", messages.len()),
        };
        match (&self.kind, messages) {
            (Kind::Chat(chat), _) => chat.post(&self.http, messages, dropped).await?,
            (Kind::Webhook(webhook), [message, ..]) => {
                webhook.post(&self.http, message, Timestamp::now()).await?
            }
            (Kind::Forge(forge), [message, ..]) if message.is_sample() => {
                forge.try_token(&self.http).await?;
                return Ok(Delivery::Made("the forge accepts the token; no commit was marked".into()));
            }
            (Kind::Forge(forge), [message, ..]) => {
                if let Err(why) = forge.mark(&self.http, message).await? {
                    return Ok(Delivery::Skipped(format!("{what}: {why}")));
                }
            }
            (_, []) => {}
        }
        Ok(Delivery::Made(format!("sent {what}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::notify::failure::FailureReason::*;

    /// Nothing is sent: a receiver is only made.
    #[test]
    fn a_secret_that_cannot_be_used_is_named_and_never_quoted() {
        use NotifierType::*;
        for (kind, keys, expected) in [
            (Slack, "url=\u{feff} https://example.com/hush \r\n", None),
            (Slack, "address=https://example.com/hush", Some((SecretInvalid, "no key url"))),
            (Slack, "url=example.com/hush", Some((SecretInvalid, "no http:// or https:// address in url"))),
            (Slack, "url=file:///hush", Some((SecretInvalid, "no http:// or https:// address in url"))),
            (Teams, "url=http://169.254.0.1/hush", Some((AddressRefused, "in url"))),
            (Webhook, "url=http://[fe80::1]/hush", Some((AddressRefused, "in url"))),
            (Webhook, "url=https://example.com|secret=whsec_aHVzaA==\n", None),
            (Webhook, "url=https://example.com|secret=hush hush", Some((SecretInvalid, "not base64"))),
            (Webhook, "url=https://example.com|token=hush\nhush", Some((SecretInvalid, "not one line"))),
            (Discord, "url=https://example.com|ca.crt=hush", Some((SecretInvalid, "in ca.crt"))),
            (Gitea, "url=https://example.com/hush/api", Some((SecretInvalid, "no key token"))),
            (GitHub, "url=https://hush.example.com|token=hush", Some((SecretInvalid, "no repository"))),
            (GitLab, "url=http://169.254.0.1/hush/api|token=hush", Some((AddressRefused, "in url"))),
            (
                GitHub,
                "url=https://a.io/b/c|token=hush|apiURL=http://169.254.0.1",
                Some((AddressRefused, "in apiURL")),
            ),
        ] {
            let mut secret = SecretData::default();
            keys.split('|')
                .filter_map(|pair| pair.split_once('='))
                .for_each(|(key, value)| secret.set(key, value));
            let failure = Receiver::new(kind, secret, Duration::ZERO).err();
            assert_eq!(failure.as_ref().map(|it| it.reason), expected.map(|it| it.0), "{keys}");
            for (Failure { message, .. }, (_, part)) in failure.into_iter().zip(expected) {
                assert!(
                    message.contains(part) && !message.contains("hush") && !message.contains("169"),
                    "{message}"
                );
            }
        }
    }
}
