//! Sending one request to a registry: its throttling, its redirects, its deadline and the size of its reply.

use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, DATE, HeaderMap, HeaderValue, LOCATION, RETRY_AFTER,
};
use reqwest::{Method, Response, StatusCode};
use url::{Origin, Url};

use super::RegistryError;
use super::connector::{self, Connector};
use super::spool::{Spool, SpoolError};
use super::throttle::{AccountId, MAX_WAIT, Throttle};
use crate::config::{Limits, Registry};
use crate::net::{self, TransportError};
use crate::telemetry::metrics;

const MAX_REDIRECTS: usize = 5;
/// After a 429 that names no time. ECR Public takes one anonymous request a second.
const UNSTATED_PAUSE: Duration = Duration::from_secs(1);
/// The largest page of tags that ECR accepts.
const DEFAULT_PAGE_SIZE: usize = 1000;

/// What all repositories of a host share. It lives for as long as one of them is scanned.
pub struct RegistryHost {
    /// The host as it is written in image names, such as `docker.io`.
    pub name: String,
    /// The URL up to `v2/`, with a slash at its end.
    pub base: Url,
    pub limits: Limits,
    pub page_size: usize,
    pub connector: Connector,
    pub throttle: Throttle,
}

pub struct RegistryRequest<'a> {
    pub method: Method,
    pub accept: &'a str,
    /// An encoded form. It holds a credential, so it follows no redirect.
    pub form: Option<String>,
    /// The most bytes to read, and the error for a reply that has more. `None` reads no body.
    pub limit: Option<(usize, RegistryError)>,
    /// Where the body goes, in place of the reply.
    pub spool: Option<Spool<'a>>,
}

impl<'a> RegistryRequest<'a> {
    pub fn get(accept: &'a str, limit: Option<(usize, RegistryError)>) -> Self {
        Self { method: Method::GET, accept, form: None, limit, spool: None }
    }
}

pub struct RegistryReply {
    pub status: StatusCode,
    /// Where it came from, after any redirects.
    pub url: Url,
    pub headers: HeaderMap,
    /// Empty unless the status is 200.
    pub body: Vec<u8>,
}

/// An `Authorization` header, and the one origin that may see it.
pub type Authorization<'a> = Option<(&'a HeaderValue, &'a Origin)>;

impl RegistryHost {
    pub fn new(
        name: &str,
        registry: &Registry,
        limits: Limits,
        connector: Connector,
    ) -> Result<Self, RegistryError> {
        let address = match &registry.url {
            Some(url) => url.as_str().trim_end_matches('/').trim_end_matches("/v2").into(),
            None if name == "docker.io" => "https://registry-1.docker.io".into(),
            None => format!("https://{name}"),
        };
        let base = Url::parse(&format!("{address}/"))
            .map_err(|error| RegistryError::Unavailable { host: name.into(), cause: error.to_string() })?;
        if registry.url.is_none() && net::is_refused_url(&base) {
            return Err(RegistryError::LinkLocal(name.into()));
        }
        let page_size = registry.page_size.map_or(DEFAULT_PAGE_SIZE, Into::into);
        Ok(Self { name: name.into(), base, limits, page_size, connector, throttle: Throttle::new(registry) })
    }

    pub fn url(&self, path: &str) -> Result<Url, RegistryError> {
        self.base.join(path).map_err(|error| self.unavailable(error))
    }

    pub fn unavailable(&self, cause: impl ToString) -> RegistryError {
        RegistryError::Unavailable { host: self.name.clone(), cause: cause.to_string() }
    }

    pub fn failure(&self, status: StatusCode) -> RegistryError {
        match status {
            StatusCode::TOO_MANY_REQUESTS => RegistryError::RateLimited(self.name.clone()),
            _ => RegistryError::Status { host: self.name.clone(), status },
        }
    }

    /// Resolves a redirect or a token realm against the URL that sent it. It may lead neither from HTTPS to
    /// HTTP, nor to a cloud's metadata.
    pub fn follow(&self, from: &Url, to: &str) -> Result<Url, RegistryError> {
        match from.join(to).ok().filter(|url| url.scheme() == "https" || url.scheme() == from.scheme()) {
            Some(url) if net::is_refused_url(&url) && url.origin() != self.base.origin() => {
                Err(self.unavailable("it points to a link-local or cloud metadata address, which is refused"))
            }
            Some(url) => Ok(url),
            None => Err(self.unavailable("it points to an address that is unreadable or not encrypted")),
        }
    }

    /// Sends the request. If the reply asks for a short pause, it is sent again after that time.
    pub async fn send(
        &self,
        account: AccountId,
        url: &Url,
        request: &RegistryRequest<'_>,
        authorization: Authorization<'_>,
    ) -> Result<RegistryReply, RegistryError> {
        let mut reply = self.send_once(account, url, request, authorization).await?;
        let mut waited = Duration::ZERO;
        while let Some(pause) = retry_after(&reply) {
            waited = waited.saturating_add(pause.max(UNSTATED_PAUSE));
            if waited > MAX_WAIT {
                break;
            }
            // The throttle holds it back until the pause is over.
            reply = self.send_once(account, url, request, authorization).await?;
        }
        Ok(reply)
    }

    /// Waits for the throttle, sends the request, and tells the throttle of any `Retry-After` in the reply.
    async fn send_once(
        &self,
        account: AccountId,
        url: &Url,
        request: &RegistryRequest<'_>,
        authorization: Authorization<'_>,
    ) -> Result<RegistryReply, RegistryError> {
        let limit = self.limits.request_timeout;
        let mut started = None;
        let exchange = async {
            started = Some(Instant::now());
            self.follow_redirects(url, request, authorization).await
        };
        let reply = self.throttle.run(account, limit, exchange).await?;
        if let Some(started) = started {
            let status = reply.as_ref().and_then(|reply| Some(reply.as_ref().ok()?.status.as_u16()));
            metrics::registry_request(&self.name, status, started.elapsed());
        }
        let reply = reply.ok_or_else(|| self.unavailable(format!("no answer within {limit:?}")))??;
        if let Some(pause) = retry_after(&reply) {
            self.throttle.pause(account, pause, self.failure(reply.status));
        }
        Ok(reply)
    }

    async fn follow_redirects(
        &self,
        first: &Url,
        request: &RegistryRequest<'_>,
        authorization: Authorization<'_>,
    ) -> Result<RegistryReply, RegistryError> {
        let clients = self.connector.get();
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let client =
                if url.origin() == first.origin() { &clients.identified } else { &clients.anonymous };
            let mut builder =
                client.request(request.method.clone(), url.clone()).header(ACCEPT, request.accept);
            if let Some((value, _)) = authorization.filter(|(_, origin)| **origin == url.origin()) {
                builder = builder.header(AUTHORIZATION, value);
            }
            if let Some(form) = &request.form {
                builder =
                    builder.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.clone());
            }
            if let Some(spool) = &request.spool {
                builder = builder.headers(spool.conditions.0.clone());
            }
            let mut response = net::send(builder).await.map_err(|error| self.transport_error(error))?;
            let (status, headers) = (response.status(), response.headers().clone());
            let redirects = status.is_redirection() && request.form.is_none();
            if let Some(location) = headers.get(LOCATION).filter(|_| redirects) {
                url = self.follow(&url, location.to_str().unwrap_or_default())?;
                continue;
            }
            let body = self.read_body(&mut response, request).await?;
            return Ok(RegistryReply { status, url, headers, body });
        }
        Err(self.unavailable("it redirects without end"))
    }

    async fn read_body(
        &self,
        response: &mut Response,
        request: &RegistryRequest<'_>,
    ) -> Result<Vec<u8>, RegistryError> {
        let (StatusCode::OK, Some((max_bytes, too_large))) = (response.status(), &request.limit) else {
            return Ok(Vec::new());
        };
        let Some(spool) = &request.spool else {
            let body = net::body(response, *max_bytes).await;
            return body
                .map_err(|error| self.transport_error(error.into()))?
                .ok_or_else(|| too_large.clone());
        };
        spool.fill(response, *max_bytes).await.map(|()| Vec::new()).map_err(|error| match error {
            SpoolError::TooLarge => too_large.clone(),
            SpoolError::Transport(error) => self.transport_error(error.into()),
            SpoolError::Disk(error) => self.unavailable(format!("the scratch disk fails: {error}")),
        })
    }

    fn transport_error(&self, error: TransportError) -> RegistryError {
        match error {
            TransportError::Handshake(failure) => RegistryError::Tls {
                host: self.name.clone(),
                cause: failure.message(),
                remedy: connector::handshake_remedy(failure),
            },
            TransportError::Other(cause) => self.unavailable(cause),
        }
    }
}

/// Reads `Retry-After`, which is in seconds or a date. A date is compared with the reply's own `Date`, since
/// clocks differ.
fn retry_after(reply: &RegistryReply) -> Option<Duration> {
    if !matches!(reply.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        return None;
    }
    let text = |name| reply.headers.get(name)?.to_str().ok().map(str::trim);
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let stated = || match text(RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok(),
    };
    stated().or((reply.status == StatusCode::TOO_MANY_REQUESTS).then_some(UNSTATED_PAUSE))
}
