//! git's smart HTTP protocol.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::{Buf, Bytes};
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use reqwest::{Response, StatusCode};
use url::Url;

use super::advertisement::Utf8Refs;
use super::operation::{GitProgram, MAX_MESSAGE_BYTES, Operation};
use crate::git::error::GitError;
use crate::net;

const MAX_REDIRECTS: usize = 5;
/// Some servers speak git's protocol only if the `User-Agent` starts with `git/`.
const AGENT: &str = concat!("git/2.0 (landfall/", env!("CARGO_PKG_VERSION"), ")");

#[derive(Clone)]
pub struct HttpTransport {
    operation: Arc<Operation>,
    /// The repository's URL, after any redirects of the request that lists its refs.
    base: Arc<Mutex<String>>,
}

impl HttpTransport {
    pub fn new(operation: Arc<Operation>) -> Self {
        let base = Arc::new(Mutex::new(operation.url.to_string()));
        Self { operation, base }
    }

    async fn send(&self, service: Service, body: Vec<u8>) -> Result<Response, GitError> {
        let operation = &self.operation;
        let program = GitProgram::of(service);
        let is_listing = is_listing(service);
        let name = program.name();
        let suffix = if is_listing { format!("/info/refs?service={name}") } else { format!("/{name}") };
        let unreachable = |cause: &str| GitError::unreachable(&operation.url, cause);
        let parse = |text: &str| Url::parse(text).map_err(|_| unreachable("it is no URL"));
        let origin = parse(&operation.url.web_origin())?.origin();
        let mut url = parse(&format!("{}{suffix}", self.base.lock()))?;
        let authorization = operation.login.for_git(&operation.url).await?;
        let body = Bytes::from(body);

        for _ in 0..=MAX_REDIRECTS {
            if net::is_refused_url(&url) {
                return Err(unreachable(
                    "it leads to a link-local or cloud metadata address, which is refused",
                ));
            }
            let is_same_origin = url.origin() == origin;
            let client = if is_same_origin {
                &operation.login.clients.identified
            } else {
                &operation.login.clients.anonymous
            };
            let mut request = if is_listing {
                client.get(url.clone())
            } else {
                client
                    .post(url.clone())
                    .body(body.clone())
                    .header(CONTENT_TYPE, format!("application/x-{name}-request"))
                    .header(ACCEPT, format!("application/x-{name}-result"))
            };
            if let Some(authorization) = authorization.as_ref().filter(|_| is_same_origin) {
                request = request.header(AUTHORIZATION, authorization);
            }
            let response = net::send(request.header(USER_AGENT, AGENT))
                .await
                .map_err(|error| GitError::of_transport(&operation.url, error))?;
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
                    operation.seen.was_redirected.store(true, Ordering::Relaxed);
                }
                StatusCode::UNAUTHORIZED if !is_same_origin => {
                    return Err(unreachable(
                        "it redirects to another host, which gets no login; use that address",
                    ));
                }
                _ => return Err(self.refusal(response, program).await),
            }
        }
        Err(unreachable("it redirects in a circle"))
    }

    async fn refusal(&self, mut response: Response, program: GitProgram) -> GitError {
        let operation = &self.operation;
        let status = response.status();
        let is_text = response
            .headers()
            .get(CONTENT_TYPE)
            .is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
        let body = response.chunk().await.ok().flatten().filter(|_| is_text).unwrap_or_default();
        let words = format!(
            "{} (HTTP {})",
            operation.login.sanitize(body.get(..MAX_MESSAGE_BYTES).unwrap_or(&body)),
            status.as_u16()
        )
        .trim()
        .into();
        match status {
            // Azure DevOps answers 203, with a page to sign in on.
            StatusCode::UNAUTHORIZED | StatusCode::NON_AUTHORITATIVE_INFORMATION => {
                operation.login.refused(&operation.url, words)
            }
            StatusCode::OK => GitError::unreachable(
                &operation.url,
                "it does not answer as a git server; check the URL and the login",
            ),
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                GitError::ServerFailed { url: operation.url.to_string(), words }
            }
            _ => program.rejected(&operation.url, words),
        }
    }
}

fn is_listing(service: Service) -> bool {
    matches!(service, Service::UploadPackLs | Service::ReceivePackLs)
}

/// The answer to a request that need not be made.
fn local_answer(operation: &Operation, service: Service, body: &[u8]) -> Option<String> {
    const FLUSH: &str = "0000";
    let packet = |line: String| format!("{:04x}{line}", line.len() + FLUSH.len());
    match service {
        // libgit2 first asks only where the history will be cut off. The mirror sees that for itself.
        Service::UploadPack => {
            let last = str::from_utf8(body).ok()?.strip_suffix(FLUSH)?.lines().last()?;
            last.get(FLUSH.len()..)?.starts_with("deepen ").then(|| FLUSH.into())
        }
        Service::ReceivePackLs => {
            let line = |(index, (name, commit)): (usize, &(String, git2::Oid))| {
                packet(format!(
                    "{commit} {name}{}\n",
                    if index == 0 { "\0report-status side-band-64k" } else { "" }
                ))
            };
            let refs: String = operation.assumed_refs.as_ref()?.iter().enumerate().map(line).collect();
            Some([&packet("# service=git-receive-pack\n".into()), FLUSH, &refs, FLUSH].concat())
        }
        Service::UploadPackLs | Service::ReceivePack => None,
    }
}

impl SmartSubtransport for HttpTransport {
    fn action(&self, _: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let stream = HttpStream {
            http: self.clone(),
            service,
            body: Vec::new(),
            response: None,
            is_answered_locally: false,
            unread: Bytes::new(),
        };
        Ok(if is_listing(service) { Box::new(Utf8Refs::new(stream)) } else { Box::new(stream) })
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One HTTP request and its response. libgit2 writes the body, and the request is sent when it first reads.
struct HttpStream {
    http: HttpTransport,
    service: Service,
    body: Vec<u8>,
    response: Option<Response>,
    is_answered_locally: bool,
    unread: Bytes,
}

impl Write for HttpStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for HttpStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let operation = &self.http.operation;
        if self.response.is_none()
            && !self.is_answered_locally
            && let Some(answer) = local_answer(operation, self.service, &self.body)
        {
            (self.unread, self.is_answered_locally) = (answer.into(), true);
        }
        if self.is_answered_locally {
            return (&mut self.unread).reader().read(buffer);
        }
        let response = match &mut self.response {
            Some(response) => response,
            none => {
                none.insert(operation.wait(self.http.send(self.service, std::mem::take(&mut self.body)))?)
            }
        };
        while self.unread.is_empty() {
            let next = operation.wait(async {
                let chunk =
                    response.chunk().await.map_err(|error| GitError::of_transport(&operation.url, error))?;
                operation.count_received(chunk.as_ref().map_or(0, Bytes::len)).map(|()| chunk)
            });
            let Some(chunk) = next? else { return Ok(0) };
            self.unread = chunk;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
