//! What each service takes and answers, after its documentation. A webhook is read by the CloudEvents SDK and checked
//! by the Standard Webhooks library.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use cloudevents::AttributesReader;
use serde_json::{Value, json};

use crate::stand_in::{items, text};

/// The secret part of each address, and the forges' token.
pub const TOKEN: &str = "lab-marker-receiver";
pub const SIGNING_SECRET: &str = "whsec_bGFiLW1hcmtlci1zaWduaW5nLXNlY3JldA==";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Slack,
    Teams,
    Discord,
    GoogleChat,
    Webhook,
    GitHub,
    GitLab,
}

pub struct Request {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

impl Service {
    /// For a forge, that of its API.
    pub(super) fn path(self) -> String {
        match self {
            Self::Slack => format!("/services/T0/B0/{TOKEN}"),
            Self::Teams => format!("/workflows/0/triggers/manual/paths/invoke?api-version=1&sig={TOKEN}"),
            Self::Discord => format!("/api/webhooks/1/{TOKEN}"),
            Self::GoogleChat => format!("/v1/spaces/A/messages?key=k&token={TOKEN}"),
            Self::Webhook => format!("/hooks/{TOKEN}"),
            Self::GitHub => "/api/v3".into(),
            Self::GitLab => "/api/v4".into(),
        }
    }

    /// The least time between two messages.
    pub(super) fn spacing(self) -> Duration {
        Duration::from_millis(match self {
            Self::Slack | Self::GoogleChat => 1000,
            Self::GitHub => 750,
            Self::Discord => 400,
            Self::Teams => 250,
            Self::Webhook | Self::GitLab => 0,
        })
    }

    pub(super) fn limited(self) -> Response {
        let status = StatusCode::TOO_MANY_REQUESTS;
        match self {
            Self::Discord => (
                status,
                Json(
                    json!({ "message": "You are being rate limited.", "retry_after": 1.5, "global": false }),
                ),
            )
                .into_response(),
            Self::GoogleChat => {
                (status, Json(json!({ "error": { "code": 429, "status": "RESOURCE_EXHAUSTED" } })))
                    .into_response()
            }
            Self::GitHub => (
                StatusCode::FORBIDDEN,
                [("retry-after", "1")],
                Json(json!({ "message": "secondary rate limit" })),
            )
                .into_response(),
            _ => (status, [("retry-after", "1")], "rate_limited").into_response(),
        }
    }

    pub(super) fn error_in_success(self) -> Response {
        match self {
            Self::Teams => "Microsoft Teams endpoint returned HTTP error 429".into_response(),
            Self::Slack | Self::Webhook => {
                Json(json!({ "ok": false, "error": "channel_not_found" })).into_response()
            }
            _ => "<html>Sign in to the proxy</html>".into_response(),
        }
    }

    /// The message, and the answer to it.
    pub(super) fn take(self, request: &Request) -> Result<(Value, Response)> {
        let body: Value = serde_json::from_slice(&request.body)?;
        let length = |field: &str| text(&body[field]).encode_utf16().count();
        let json = if self == Self::Webhook { "application/cloudevents+json" } else { "application/json" };
        ensure!(request.header("content-type").starts_with(json), "its type is not {json}");
        ensure!(request.uri.to_string().starts_with(&self.path()), "its address is {}", request.uri);
        let answer = match self {
            Self::Slack => {
                ensure!((1..=40_000).contains(&length("text")), "no_text");
                ensure!(
                    !["<!", "<@", "<#"].iter().any(|start| text(&body["text"]).contains(start)),
                    "it mentions"
                );
                "ok".into_response()
            }
            Self::Teams => {
                ensure!(
                    std::str::from_utf8(&request.body)?.encode_utf16().count() * 2 <= 28 << 10,
                    "it is too large"
                );
                adaptive_card(&body)?;
                StatusCode::ACCEPTED.into_response()
            }
            Self::Discord => {
                ensure!((1..=2000).contains(&length("content")), "content must be 1 to 2000 in length");
                ensure!(body["allowed_mentions"]["parse"] == json!([]), "it may mention");
                match request
                    .uri
                    .query()
                    .is_some_and(|query| query.split('&').any(|pair| pair == "wait=true"))
                {
                    true => Json(json!({ "id": "1" })).into_response(),
                    false => StatusCode::NO_CONTENT.into_response(),
                }
            }
            Self::GoogleChat => {
                ensure!(length("text") > 0 && request.body.len() <= 32_000, "INVALID_ARGUMENT");
                ensure!(!text(&body["text"]).contains("<users/"), "it mentions");
                Json(json!({ "name": "spaces/A/messages/1" })).into_response()
            }
            Self::Webhook => {
                standardwebhooks::Webhook::new(SIGNING_SECRET)?.verify(&request.body, &request.headers)?;
                let event: cloudevents::Event = serde_json::from_slice(&request.body)?;
                ensure!(
                    event.id() == request.header("webhook-id") && event.data().is_some(),
                    "it is {event}"
                );
                StatusCode::NO_CONTENT.into_response()
            }
            Self::GitHub | Self::GitLab => {
                let (states, longest) = match self {
                    Self::GitHub => (["error", "failure", "pending", "success"], 140),
                    _ => (["canceled", "failed", "running", "success"], 255),
                };
                ensure!(request.header("authorization") == format!("Bearer {TOKEN}"), "bad credentials");
                ensure!(
                    states.contains(&text(&body["state"])) && length("description") <= longest,
                    "it is {body}"
                );
                (StatusCode::CREATED, Json(json!({ "id": 1 }))).into_response()
            }
        };
        Ok((body, answer))
    }
}

fn adaptive_card(body: &Value) -> Result<()> {
    let attachment = items(&body["attachments"]).first().context("it has no attachment")?;
    let card = &attachment["content"];
    ensure!(
        body["type"] == "message" && attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    );
    ensure!(card["type"] == "AdaptiveCard" && ("1.2"..="1.5").contains(&text(&card["version"])));
    for block in items(&card["body"]) {
        let is_run = |run: &Value| run["type"] == "TextRun" && run["text"].is_string();
        ensure!(
            block["type"] == "RichTextBlock" && items(&block["inlines"]).iter().all(is_run),
            "it has {block}"
        );
    }
    Ok(())
}
