//! Stand-ins for what a notifier sends to. Each takes a request by the rules in `services`, and can fail on demand.

mod services;

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::Value;

use super::Server;
use crate::eventually;
pub use services::{SIGNING_SECRET, Service, TOKEN};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// It never answers.
    Hang,
    /// It takes the message, and then never answers.
    TakeAndHang,
    Down,
    /// It answers as it does above its rate.
    Limit,
    /// It answers 200, with an error in the body.
    ErrorInSuccess,
    /// It answers 404 with the request's address, as many web frameworks do.
    Echo,
}

#[derive(Default)]
struct Inbox {
    fault: Fault,
    /// The path and the body of each message that it has taken.
    taken: Vec<(String, Value)>,
    last_taken: Option<Instant>,
    /// Why it has refused others, unless that was a fault.
    refusals: Vec<String>,
}

pub struct Receiver {
    pub service: Service,
    pub server: Server,
    inbox: Arc<Mutex<Inbox>>,
}

impl Receiver {
    pub async fn start(service: Service) -> Result<Self> {
        let inbox: Arc<Mutex<Inbox>> = Arc::default();
        let own = inbox.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let answer = own.lock().answer(service, &services::Request { uri, headers, body });
            match answer {
                Some(answer) => answer,
                None => std::future::pending().await,
            }
        };
        Ok(Self { service, server: Server::start(axum::Router::new().fallback(answer)).await?, inbox })
    }

    /// The address for a Secret. It has `TOKEN`.
    pub fn url(&self) -> String {
        format!("{}{}", self.server.url, self.service.path())
    }

    pub fn set(&self, fault: Fault) {
        self.inbox.lock().fault = fault;
    }

    /// It fails if any request has broken the service's rules.
    pub fn taken(&self) -> Result<Vec<(String, Value)>> {
        let inbox = self.inbox.lock();
        ensure!(inbox.refusals.is_empty(), "{:?} has refused: {:?}", self.service, inbox.refusals);
        Ok(inbox.taken.clone())
    }

    /// Waits for a message that has all the `parts`, and returns it.
    pub async fn until(&self, parts: &[&str]) -> Result<Value> {
        let received = || async {
            let all = self.taken()?;
            let found =
                all.iter().find(|(path, body)| parts.iter().all(|it| format!("{path} {body}").contains(it)));
            found.map(|(_, body)| body.clone()).ok_or_else(|| anyhow::anyhow!("it has {all:?}"))
        };
        eventually(&format!("{:?} to get {parts:?}", self.service), received).await
    }
}

impl Inbox {
    fn answer(&mut self, service: Service, request: &services::Request) -> Option<Response> {
        match self.fault {
            Fault::Hang => return None,
            Fault::Down => return Some(StatusCode::SERVICE_UNAVAILABLE.into_response()),
            Fault::Limit => return Some(service.limited()),
            Fault::ErrorInSuccess => return Some(service.error_in_success()),
            Fault::Echo => {
                return Some((StatusCode::NOT_FOUND, format!("Cannot POST {}", request.uri)).into_response());
            }
            Fault::None | Fault::TakeAndHang => {}
        }
        if self.last_taken.is_some_and(|last| last.elapsed() < service.spacing()) {
            return Some(service.limited());
        }
        match service.take(request) {
            Ok((body, answer)) => {
                self.last_taken = Some(Instant::now());
                self.taken.push((request.uri.path().into(), body));
                (self.fault == Fault::None).then_some(answer)
            }
            Err(why) => {
                self.refusals.push(format!("{why:#}"));
                Some((StatusCode::BAD_REQUEST, "invalid_payload").into_response())
            }
        }
    }
}
