//! A message in a chat: its `words`, put into the `markup` of each service, and cut to that service's size.

mod document;
mod markup;
#[cfg(test)]
mod tests;
mod words;

use std::sync::Arc;

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};
use url::Url;

use super::failure::Failure;
use super::http::{self, Http, Reply};
use super::message::Message;
use crate::git::SecretData;
use document::Document;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Slack,
    Teams,
    Discord,
    GoogleChat,
}

pub struct Chat {
    service: Service,
    url: Url,
    /// These two are for Slack's `chat.postMessage`. A webhook needs neither.
    login: HeaderMap,
    channel: Option<String>,
}

impl Chat {
    pub fn new(service: Service, secret: &SecretData) -> Result<Self, Failure> {
        let mut url = http::address("url", http::required(secret, "url")?)?;
        if service == Service::Discord {
            // Without it, Discord says nothing of a message that it has not saved.
            let others: Vec<_> = url.query_pairs().into_owned().filter(|(name, _)| name != "wait").collect();
            url.query_pairs_mut().clear().extend_pairs(others).append_pair("wait", "true");
        }
        let login =
            if service == Service::Slack { http::authorization(secret, "Bearer")? } else { HeaderMap::new() };
        Ok(Self { service, url, login, channel: secret.get("channel").map(|channel| channel.trim().into()) })
    }

    pub async fn post(&self, http: &Http, messages: &[Arc<Message>], dropped: usize) -> Result<(), Failure> {
        let body = self.body(words::of(messages, dropped));
        let request = http.request(Method::POST, self.url.clone()).headers(self.login.clone());
        let reply = http.send(request.json(&body)).await?;
        if self.is_taken(&reply) { Ok(()) } else { Err(http.unconfirmed(&reply)) }
    }

    fn body(&self, document: Document) -> Value {
        // No text has more characters than bytes, however a service counts them.
        let text = |markup: fn(&Document) -> String, bytes: usize| {
            markup(&document.clone().cut_until(|cut| markup(cut).len() <= bytes))
        };
        match self.service {
            Service::Slack => {
                let mut body = json!({ "text": text(markup::slack, 4000), "unfurl_links": false, "unfurl_media": false });
                json_patch::merge(&mut body, &json!({ "channel": self.channel }));
                body
            }
            Service::GoogleChat => json!({ "text": text(markup::google_chat, 4000) }),
            // The flag keeps links from being unfolded.
            Service::Discord => {
                json!({ "content": text(markup::discord, 2000), "allowed_mentions": { "parse": [] }, "flags": 4 })
            }
            // The limit is 28 KB, which Teams counts in UTF-16.
            Service::Teams => {
                markup::teams(&document.cut_until(|cut| markup::teams(cut).to_string().len() <= 13_000))
            }
        }
    }

    fn is_taken(&self, Reply { text, json }: &Reply) -> bool {
        match self.service {
            Service::Slack => text == "ok" || json.get("ok") == Some(&Value::Bool(true)),
            // A workflow says nothing, and a connector `1`.
            Service::Teams => text.is_empty() || text == "1",
            Service::Discord => json.get("id").is_some(),
            Service::GoogleChat => json.get("name").is_some(),
        }
    }
}
