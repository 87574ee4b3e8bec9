//! A stand-in for a faulty network before the real Gitea, its registry included. Its faults hit only landfall's requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Server;
use crate::{PASSWORD, USER, eventually};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// A request that starts so waits until the fault changes, and then goes on.
    Before(&'static str),
    /// The server gets the push, and landfall never hears its answer.
    LoseAnswerToPush,
    /// A request with another login than the lab's waits likewise.
    Strangers,
    /// The server never gets the push.
    LosePush,
    Slow(Duration),
    Redirect(String),
    /// It is answered in the server's place.
    Status(u16),
    /// The connection breaks.
    Reset,
}

pub const PUSH: &str = "POST git-receive-pack";
pub const PUSH_LISTING: &str = "GET refs?service=git-receive-pack";
pub const LISTING: &str = "GET refs?service=git-upload-pack";
pub const FETCH: &str = "POST git-upload-pack";

pub struct GitProxy {
    pub server: Server,
    fault: watch::Sender<Fault>,
    /// landfall's requests, each with whether it had a login. `held` stands for one that a fault has caught.
    seen: Arc<Mutex<Vec<(String, bool)>>>,
    bytes: Arc<AtomicUsize>,
}

impl GitProxy {
    pub async fn start(gitea: &str) -> Result<Self> {
        let ((fault, faults), seen) = (watch::channel(Fault::None), Arc::new(Mutex::new(Vec::new())));
        let (gitea, log, http) = (
            gitea.to_owned(),
            seen.clone(),
            reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?,
        );
        let own_login = format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}")));
        let bytes = Arc::new(AtomicUsize::new(0));
        let counted = bytes.clone();
        let relay = async move |method: Method, uri: Uri, mut headers: HeaderMap, body: Bytes| -> Response {
            let is_landfall = headers
                .get("user-agent")
                .is_some_and(|agent| agent.to_str().is_ok_and(|agent| agent.contains("landfall/")));
            let what = format!("{method} {}", uri.to_string().rsplit('/').next().unwrap_or_default());
            let fault = if is_landfall { faults.borrow().clone() } else { Fault::None };
            log.lock().extend(is_landfall.then(|| (what.clone(), headers.contains_key("authorization"))));
            let caught = || log.lock().push(("held".into(), false));
            let hold = async || {
                caught();
                faults.clone().wait_for(|now| *now != fault).await.ok();
            };
            match &fault {
                Fault::Before(request) if what == *request => hold().await,
                Fault::Strangers if headers.get("authorization").is_some_and(|it| *it != own_login) => {
                    hold().await
                }
                Fault::LosePush if what == PUSH => {
                    hold().await;
                    return StatusCode::BAD_GATEWAY.into_response();
                }
                Fault::Slow(delay) => {
                    caught();
                    tokio::time::sleep(*delay).await;
                }
                Fault::Status(code) => {
                    caught();
                    return (StatusCode::from_u16(*code).unwrap_or_default(), [("retry-after", "1")])
                        .into_response();
                }
                Fault::Reset => {
                    caught();
                    let broken = futures::stream::iter([std::io::Result::<Bytes>::Err(
                        std::io::ErrorKind::Other.into(),
                    )]);
                    return Body::from_stream(broken).into_response();
                }
                Fault::Redirect(to) => {
                    return (StatusCode::FOUND, [("location", format!("{to}{uri}"))]).into_response();
                }
                _ => {}
            }
            headers.remove("host");
            headers.remove("transfer-encoding");
            let relayed = async {
                let reply =
                    http.request(method, format!("{gitea}{uri}")).headers(headers).body(body).send().await?;
                let (status, mut headers) = (reply.status(), reply.headers().clone());
                headers.remove("transfer-encoding");
                let body = reply.bytes().await?;
                counted.fetch_add(if is_landfall { body.len() } else { 0 }, Ordering::Relaxed);
                reqwest::Result::Ok((status, headers, body).into_response())
            };
            match relayed.await {
                Ok(_) if fault == Fault::LoseAnswerToPush && what == PUSH => {
                    hold().await;
                    StatusCode::BAD_GATEWAY.into_response()
                }
                relayed => relayed.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response()),
            }
        };
        // A connection that does not linger is closed by a reset.
        let now = fault.subscribe();
        let listener = Server::bind().await?.tap_io(move |stream| {
            if *now.borrow() == Fault::Reset {
                stream.set_zero_linger().ok();
            }
        });
        let routes = axum::Router::new().fallback(relay).layer(axum::extract::DefaultBodyLimit::disable());
        Ok(Self { server: Server::on(listener, routes)?, fault, seen, bytes })
    }

    pub fn url(&self, name: &str) -> String {
        format!("{}/shop/{name}.git", self.server.url)
    }

    pub fn set(&self, fault: Fault) {
        self.seen.lock().retain(|(what, _)| what != "held");
        self.fault.send_replace(fault);
    }

    pub fn count(&self, request: &str) -> usize {
        self.seen.lock().iter().filter(|(what, _)| what == request).count()
    }

    /// Of the answers that landfall has got.
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    pub fn has_seen_a_login(&self) -> bool {
        self.seen.lock().iter().any(|(_, has_login)| *has_login)
    }

    pub async fn until_held(&self) -> Result<()> {
        self.until("held", 1).await
    }

    pub async fn until(&self, request: &str, count: usize) -> Result<()> {
        let reached = || async {
            ensure!(self.count(request) >= count, "there have been {}", self.count(request));
            Ok(())
        };
        eventually(&format!("{count} of {request}"), reached).await
    }
}
