//! One request to a receiver, and what its answer means. An answer may echo the address, so nothing of it is quoted but
//! an error's code.

use std::time::{Duration, SystemTime};

use reqwest::{Method, RequestBuilder, StatusCode};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use url::Url;

use super::failure::{Failure, FailureReason};
use crate::git::{RateLimit, SecretData};
use crate::net::{self, HttpClients, TransportError};

const REPLY_BYTES: usize = 256 << 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
const AUTHORITIES: &str = "ca.crt";

pub struct Http {
    client: reqwest::Client,
    limit: Duration,
    secret: SecretData,
}

/// One with a status of success.
pub struct Reply {
    pub text: String,
    pub json: Value,
}

impl Http {
    pub fn new(secret: SecretData, limit: Duration) -> Result<Self, Failure> {
        let invalid = || {
            FailureReason::SecretInvalid.because(format!("has no certificate in PEM form in {AUTHORITIES}"))
        };
        let read = |pem: &str| {
            let all: Option<Vec<_>> =
                CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::ok).collect();
            all.filter(|all| !all.is_empty()).ok_or_else(invalid)
        };
        let authorities = secret.get(AUTHORITIES).map(read).transpose()?.unwrap_or_default();
        let clients = HttpClients::new(authorities, None, None).map_err(|_| invalid())?;
        Ok(Self { client: clients.anonymous, limit, secret })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url).timeout(self.limit)
    }

    /// An error in the body is a failure, whatever the status says.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, Failure> {
        let mut response = net::send(request).await.map_err(|error| self.unanswered(error))?;
        let body =
            net::body(&mut response, REPLY_BYTES).await.map_err(|error| self.unanswered(error.into()))?;
        let text = String::from_utf8_lossy(&body.unwrap_or_default()).trim().to_owned();
        let reply = Reply { json: serde_json::from_str(&text).unwrap_or_default(), text };

        let status = response.status();
        let pause = match RateLimit::of_reply(status, response.headers(), &reply.json, SystemTime::now()) {
            Some(RateLimit::Exceeded(pause)) => {
                // Discord's is in its body too, and finer.
                let in_body = reply.json.get("retry_after").and_then(Value::as_f64);
                let pause = pause.max(in_body.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()));
                let message = format!("the receiver answers {status}, and asks for fewer messages");
                let pause = pause.map(|pause| pause.min(LONGEST_PAUSE));
                return Err(Failure { pause, ..FailureReason::RateLimited.because(message) });
            }
            Some(RateLimit::Announced(pause)) => Some(pause.min(LONGEST_PAUSE)),
            None => None,
        };
        let has_error = reply.json.get("ok") == Some(&Value::Bool(false))
            || reply
                .json
                .get("error")
                .is_some_and(|error| error.is_object() || error.as_str().is_some_and(|it| !it.is_empty()));
        let (reason, remedy) = match status {
            _ if status.is_success() && !has_error => return Ok(reply),
            _ if status.is_success() => return Err(self.unconfirmed(&reply)),
            _ if status.is_redirection() => {
                (FailureReason::Refused, "; no redirect is followed, so give the final address")
            }
            _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                (FailureReason::ReceiverUnavailable, "")
            }
            _ => (FailureReason::Refused, "; check the Secret, and the notifier's type"),
        };
        Err(Failure {
            pause,
            ..reason.because(format!("the receiver answers {status}{}{remedy}", self.code(&reply)))
        })
    }

    /// For an answer with a status of success that is not what the service says when it has taken a message.
    pub fn unconfirmed(&self, reply: &Reply) -> Failure {
        FailureReason::Refused.because(format!(
            "the receiver's status says success, and its answer does not{}; check the Secret, and the notifier's type",
            self.code(reply)
        ))
    }

    /// Such as ` (channel_not_found)`. Empty if the answer has no code, or if that could be a part of the Secret.
    fn code(&self, reply: &Reply) -> String {
        let fields = ["/error/status", "/error/code", "/error", "/code"]
            .into_iter()
            .filter_map(|it| reply.json.pointer(it));
        let mut words = fields.map(|value| value.to_string().replace('"', "")).chain([reply.text.clone()]);
        let is_code = |word: &String| {
            let is_word = word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
            let is_number = word.len() <= 6 && word.bytes().all(|byte| byte.is_ascii_digit());
            (1..=40).contains(&word.len()) && (is_word || is_number) && !self.secret.overlaps(word)
        };
        words.find(is_code).map(|code| format!(" ({code})")).unwrap_or_default()
    }

    fn unanswered(&self, error: TransportError) -> Failure {
        let cause = match error {
            TransportError::Handshake(error) => {
                format!("{}; a private authority goes into {AUTHORITIES}", error.message())
            }
            TransportError::Other(cause) if self.secret.overlaps(&cause) => {
                "the connection has failed".into()
            }
            TransportError::Other(cause) => cause,
        };
        FailureReason::ReceiverUnavailable.because(format!("the receiver does not answer: {cause}"))
    }
}

/// The address under a key of the Secret. The error goes on from `Secret NAME`.
pub fn address(key: &str, text: &str) -> Result<Url, Failure> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        FailureReason::SecretInvalid.because(format!("has no http:// or https:// address in {key}"))
    })?;
    if net::is_refused_url(&url) {
        let message = format!("has a link-local or cloud metadata address in {key}, which is refused");
        return Err(FailureReason::AddressRefused.because(message));
    }
    Ok(url)
}

/// The error goes on from `Secret NAME`.
pub fn required<'a>(secret: &'a SecretData, key: &str) -> Result<&'a str, Failure> {
    let value = secret.get(key).map(str::trim).filter(|value| !value.is_empty());
    value.ok_or_else(|| FailureReason::SecretInvalid.because(format!("has no key {key}, or an empty one")))
}

/// The header for the Secret's `token`, if it has one.
pub fn authorization(secret: &SecretData, scheme: &str) -> Result<reqwest::header::HeaderMap, Failure> {
    let header = |token: &str| {
        let value = net::authorization(scheme, token.trim());
        let value =
            value.ok_or_else(|| FailureReason::SecretInvalid.because("has a token that is not one line"))?;
        Ok((reqwest::header::AUTHORIZATION, value))
    };
    secret.get("token").map(header).into_iter().collect()
}
