//! A CloudEvent in structured mode, with the headers of Standard Webhooks.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use jiff::Timestamp;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::{Value, json};
use url::Url;

use super::failure::{Failure, FailureReason};
use super::http::{self, Http};
use super::message::{Message, changes_link};
use crate::api::NoticeImage;
use crate::git::SecretData;

pub struct Webhook {
    url: Url,
    login: HeaderMap,
    key: Option<hmac::Key>,
}

impl Webhook {
    pub fn new(secret: &SecretData) -> Result<Self, Failure> {
        let key = |text: &str| {
            let encoded = text.trim().trim_start_matches("whsec_").trim_end_matches('=');
            let bytes = BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|bytes| !bytes.is_empty());
            bytes.map(|bytes| hmac::Key::new(hmac::HMAC_SHA256, &bytes)).ok_or_else(|| {
                FailureReason::SecretInvalid.because(
                    "has a secret that is not base64; make one with: echo whsec_$(openssl rand -base64 32)",
                )
            })
        };
        Ok(Self {
            url: http::address("url", http::required(secret, "url")?)?,
            login: http::authorization(secret, "Bearer")?,
            key: secret.get("secret").map(key).transpose()?,
        })
    }

    /// Each attempt has the same id, and a signature for its own time.
    pub async fn post(&self, http: &Http, message: &Message, now: Timestamp) -> Result<(), Failure> {
        let (id, time, body) = (&message.notice.id, now.as_second(), cloud_event(message).to_string());
        let mut request = (http.request(Method::POST, self.url.clone()).headers(self.login.clone()))
            .header(CONTENT_TYPE, "application/cloudevents+json; charset=utf-8")
            .header("webhook-id", id)
            .header("webhook-timestamp", time);
        if let Some(key) = &self.key {
            let signature = hmac::sign(key, format!("{id}.{time}.{body}").as_bytes());
            request =
                request.header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        }
        http.send(request.body(body)).await.map(drop)
    }
}

fn cloud_event(message @ Message { subject, notice }: &Message) -> Value {
    let image = |image: &NoticeImage| {
        let provenance = image.provenance.clone().unwrap_or_default();
        without_nulls(json!({
            "alias": image.alias,
            "repository": Some(&image.repository).filter(|it| !it.is_empty()),
            "from": image.from,
            "to": image.to,
            "rollback": image.rollback,
            "source": provenance.source,
            "revision": provenance.revision,
            "fromRevision": provenance.from_revision,
            "changesURL": changes_link(image),
        }))
    };
    let kind = if message.is_sample() { "Sample".into() } else { notice.event.to_string() };
    json!({
        "specversion": "1.0",
        "id": notice.id,
        "source": format!("/apis/landfall.dev/v1alpha1/namespaces/{}/imageupdatepolicies/{}", subject.namespace, subject.policy),
        "type": format!("dev.landfall.{}", kind.to_lowercase()),
        "subject": subject.application,
        "time": notice.time,
        "datacontenttype": "application/json",
        "data": without_nulls(json!({
            "event": kind,
            "namespace": subject.namespace,
            "policy": subject.policy,
            "application": subject.application,
            "images": notice.images.iter().map(image).collect::<Vec<_>>(),
            "reason": notice.reason,
            "message": Some(&notice.message).filter(|it| !it.is_empty()),
            "command": notice.command,
            "commit": notice.commit,
            "approvedBy": notice.approved_by,
            "pullRequestURL": notice.pull_request,
            "argocdURL": message.argocd_link(),
        })),
    })
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
