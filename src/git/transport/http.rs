//! git's smart HTTP protocol.

use std::io::{self, Read, Write};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use reqwest::{Response, StatusCode};
use url::Url;

use super::{Operation, Program, WORDS};
use crate::git::error::GitError;
use crate::net;

const REDIRECTS: usize = 5;
/// Some servers speak git's protocol only to a client whose name starts so.
const AGENT: &str = concat!("git/2.0 (landfall/", env!("CARGO_PKG_VERSION"), ")");

#[derive(Clone)]
pub struct Http {
    operation: Arc<Operation>,
    /// Where the repository is, after the listing's redirects.
    base: Arc<Mutex<String>>,
}

impl Http {
    pub fn new(operation: Arc<Operation>) -> Self {
        let base = Arc::new(Mutex::new(operation.wire.url.to_string()));
        Self { operation, base }
    }

    async fn send(&self, service: Service, body: Vec<u8>) -> Result<Response, GitError> {
        let wire = &self.operation.wire;
        let program = Program::of(service);
        let is_listing = matches!(service, Service::UploadPackLs | Service::ReceivePackLs);
        let name = program.name();
        let suffix = if is_listing { format!("/info/refs?service={name}") } else { format!("/{name}") };
        let unreachable = |cause: &str| GitError::unreachable(&wire.url, cause);
        let parse = |text: &str| Url::parse(text).map_err(|_| unreachable("it is no URL"));
        let (origin, mut url) =
            (parse(&wire.url.web_origin())?.origin(), parse(&format!("{}{suffix}", self.base.lock()))?);
        let (authorization, body) = (wire.login.for_git(&wire.url).await?, Bytes::from(body));

        for _ in 0..=REDIRECTS {
            if net::is_link_local(&url) {
                return Err(unreachable(
                    "it leads to a link-local or cloud metadata address, which is refused",
                ));
            }
            let is_own = url.origin() == origin;
            let pool = if is_own { &wire.login.pools.identified } else { &wire.login.pools.anonymous };
            let mut request = match is_listing {
                true => pool.get(url.clone()),
                false => (pool.post(url.clone()).body(body.clone()))
                    .header(CONTENT_TYPE, format!("application/x-{name}-request"))
                    .header(ACCEPT, format!("application/x-{name}-result")),
            };
            if let Some(authorization) = authorization.as_ref().filter(|_| is_own) {
                request = request.header(AUTHORIZATION, authorization);
            }
            let response = net::send(request.header(USER_AGENT, AGENT))
                .await
                .map_err(|cause| GitError::of_http(&wire.url, cause))?;
            let header =
                |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
            match response.status() {
                StatusCode::OK if header(CONTENT_TYPE).starts_with("application/x-git-") => {
                    return Ok(response);
                }
                status if status.is_redirection() && is_listing => {
                    let next = url
                        .join(header(LOCATION))
                        .ok()
                        .filter(|next| next.scheme() == "https" || next.scheme() == url.scheme());
                    url = next.ok_or_else(|| {
                        unreachable("it redirects to an address that is unreadable or not encrypted")
                    })?;
                    let base = url.as_str().strip_suffix(&suffix).ok_or_else(|| {
                        unreachable(
                            "it redirects to a page that is no repository; check the URL and the login",
                        )
                    })?;
                    *self.base.lock() = base.into();
                }
                StatusCode::UNAUTHORIZED if !is_own => {
                    return Err(unreachable(
                        "it redirects to another host, which gets no login; use that address",
                    ));
                }
                _ => return Err(self.refusal(response, program).await),
            }
        }
        Err(unreachable("it redirects in a circle"))
    }

    async fn refusal(&self, mut response: Response, program: Program) -> GitError {
        let (wire, status) = (&self.operation.wire, response.status());
        let is_text = response
            .headers()
            .get(CONTENT_TYPE)
            .is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
        let said = response.chunk().await.ok().flatten().filter(|_| is_text).unwrap_or_default();
        let words =
            format!("{} (HTTP {})", wire.login.quotable(said.get(..WORDS).unwrap_or(&said)), status.as_u16())
                .trim()
                .into();
        match status {
            // Azure DevOps answers 203, with a page to sign in on.
            StatusCode::UNAUTHORIZED | StatusCode::NON_AUTHORITATIVE_INFORMATION => {
                wire.login.refused(&wire.url, words)
            }
            StatusCode::OK => GitError::unreachable(
                &wire.url,
                "it does not answer as a git server; check the URL and the login",
            ),
            _ => program.rejected(&wire.url, words),
        }
    }
}

impl SmartSubtransport for Http {
    fn action(&self, _: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(Exchange {
            http: self.clone(),
            service,
            body: Vec::new(),
            response: None,
            unread: Bytes::new(),
        }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request. It is sent when libgit2 first reads.
struct Exchange {
    http: Http,
    service: Service,
    body: Vec<u8>,
    response: Option<Response>,
    unread: Bytes,
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let operation = &self.http.operation;
        let response = match &mut self.response {
            Some(response) => response,
            none => {
                none.insert(operation.wait(self.http.send(self.service, std::mem::take(&mut self.body)))?)
            }
        };
        while self.unread.is_empty() {
            let next = operation.wait(async {
                let chunk = response
                    .chunk()
                    .await
                    .map_err(|error| GitError::of_http(&operation.wire.url, net::cause(error)))?;
                operation.count(chunk.as_ref().map_or(0, Bytes::len)).map(|()| chunk)
            });
            let Some(chunk) = next? else { return Ok(0) };
            self.unread = chunk;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
