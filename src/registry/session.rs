//! Requests to one repository with one login, and the token that they share.

use std::sync::Arc;

use reqwest::header::HeaderValue;
use reqwest::{Method, StatusCode};
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::form_urlencoded::Serializer;
use url::{Origin, Url};

use super::RegistryError;
use super::challenge::{self, BearerChallenge, MAX_TOKEN_BYTES};
use super::credentials::{Login, bearer};
use super::host::{RegistryHost, RegistryReply, RegistryRequest};
use super::throttle::{ANONYMOUS, AccountId};
use crate::image::Repository;

pub struct Session {
    host: Arc<RegistryHost>,
    repository: Repository,
    pub login: Option<Login>,
    pub account: AccountId,
    /// The advice to give if anonymous access is refused.
    remedy: &'static str,
    state: Mutex<AuthState>,
}

#[derive(Default)]
struct AuthState {
    /// Whether `/v2/` has been asked how to log in.
    has_pinged: bool,
    auth: Option<Arc<AuthHeader>>,
}

/// The value that is sent as `Authorization`: a token, or the login itself.
struct AuthHeader {
    value: HeaderValue,
    /// The server that asked for it, and the only one that gets it.
    origin: Origin,
    /// The challenge that the token answers. `None` where the login itself is sent.
    challenge: Option<BearerChallenge>,
    obtained: Instant,
    expires: Option<Instant>,
}

impl Session {
    pub fn new(
        host: Arc<RegistryHost>,
        repository: Repository,
        login: Option<Login>,
        remedy: &'static str,
    ) -> Self {
        let account = login.as_ref().map_or(ANONYMOUS, Login::account);
        Self { host, repository, login, account, remedy, state: Mutex::default() }
    }

    /// Sends the request, and once more with a new token if the registry asks for one. `None` for a 404.
    pub async fn fetch(
        &self,
        url: &Url,
        request: &RegistryRequest<'_>,
    ) -> Result<Option<RegistryReply>, RegistryError> {
        let started = Instant::now();
        let auth = self.current_auth().await?;
        let mut reply = self.send(url, request, auth.as_deref()).await?;
        if let Some(renewed) = self.renew(&reply, auth, started).await? {
            reply = self.send(url, request, Some(&renewed)).await?;
        }
        match reply.status {
            StatusCode::OK => Ok(Some(reply)),
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.is_registry(&reply.url.origin()) => {
                Err(self.refusal(reply.status))
            }
            status => Err(self.host.failure(status)),
        }
    }

    async fn send(
        &self,
        url: &Url,
        request: &RegistryRequest<'_>,
        auth: Option<&AuthHeader>,
    ) -> Result<RegistryReply, RegistryError> {
        self.host.send(self.account, url, request, auth.map(|auth| (&auth.value, &auth.origin))).await
    }

    fn is_registry(&self, origin: &Origin) -> bool {
        *origin == self.host.base.origin()
    }

    /// The header for the next request. An expired token is replaced before the registry can refuse it. With
    /// a login, the first request asks `/v2/` how to use it, as Docker does: some registries answer an
    /// anonymous request with 403 or 404, and no challenge.
    async fn current_auth(&self) -> Result<Option<Arc<AuthHeader>>, RegistryError> {
        let mut state = self.state.lock().await;
        if self.login.is_some() && !state.has_pinged {
            let request = RegistryRequest::get("*/*", None);
            let reply = self.send(&self.host.url("v2/")?, &request, None).await?;
            match reply.status {
                StatusCode::UNAUTHORIZED => {
                    // The root is no repository, so a scope there is a placeholder, as GHCR's `user/image` is.
                    let scopes = [self.pull_scope()].into();
                    let challenge = self.challenge(&reply)?.map(|root| BearerChallenge { scopes, ..root });
                    state.auth = self.obtain(reply.url.origin(), challenge).await?;
                }
                status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    return Err(self.host.failure(status));
                }
                _ => {}
            }
            state.has_pinged = true;
        }
        let expired = state.auth.clone().filter(|auth| auth.expires.is_some_and(|end| end <= Instant::now()));
        if let Some(expired) = expired {
            state.auth = self.obtain(expired.origin.clone(), expired.challenge.clone()).await?;
        }
        Ok(state.auth.clone())
    }

    /// A new header, if `reply` calls for one. Of several requests that were refused together, only the first
    /// asks for a token.
    async fn renew(
        &self,
        reply: &RegistryReply,
        sent: Option<Arc<AuthHeader>>,
        started: Instant,
    ) -> Result<Option<Arc<AuthHeader>>, RegistryError> {
        let origin = reply.url.origin();
        let refused = sent.as_ref().filter(|sent| sent.origin == origin);
        let before = refused.and_then(|refused| refused.challenge.as_ref());
        let challenge = match reply.status {
            StatusCode::UNAUTHORIZED => {
                self.challenge(reply)?.map(|challenge| challenge.with_scopes_of(before))
            }
            // Some registries answer an expired token with 403, and no challenge.
            StatusCode::FORBIDDEN if before.is_some() => before.cloned(),
            _ => return Ok(None),
        };
        let is_new = |refused: &Arc<AuthHeader>| refused.challenge.is_none() || refused.obtained >= started;
        if refused.is_some_and(|refused| is_new(refused) && refused.challenge == challenge) {
            return Ok(None);
        }
        let mut state = self.state.lock().await;
        let is_other = |held: &&Arc<AuthHeader>| sent.as_ref().is_none_or(|sent| !Arc::ptr_eq(held, sent));
        if let Some(held) = state.auth.as_ref().filter(is_other).filter(|held| held.origin == origin) {
            return Ok(Some(held.clone()));
        }
        let renewed = self.obtain(origin, challenge).await?;
        state.auth = renewed.clone().or(state.auth.take());
        Ok(renewed)
    }

    /// The reply's challenge, with its realm resolved and checked. If it names no scope, it gets that of
    /// pulling this repository.
    fn challenge(&self, reply: &RegistryReply) -> Result<Option<BearerChallenge>, RegistryError> {
        let Some(mut challenge) = BearerChallenge::read(&reply.headers) else { return Ok(None) };
        challenge.realm = self.host.follow(&reply.url, &challenge.realm)?.into();
        if challenge.scopes.is_empty() {
            challenge.scopes.insert(self.pull_scope());
        }
        Ok(Some(challenge))
    }

    fn pull_scope(&self) -> String {
        format!("repository:{}:pull", self.repository.path())
    }

    /// Answers a challenge from `origin`. The login is used only for the registry's own challenge: a host
    /// that it redirects to gets no more than an anonymous token.
    async fn obtain(
        &self,
        origin: Origin,
        challenge: Option<BearerChallenge>,
    ) -> Result<Option<Arc<AuthHeader>>, RegistryError> {
        let login = self.login.as_ref().filter(|_| self.is_registry(&origin));
        let obtained = Instant::now();
        let (value, challenge, expires) = match (login.and_then(Login::registry_token), challenge) {
            (Some(given), _) => (Some(given), None, None),
            (None, None) => (login.and_then(Login::basic), None, None),
            (None, Some(challenge)) => {
                let reply = self.request_token(&challenge, login).await?;
                let (token, life) = challenge::parse_token(&reply.body).ok_or_else(|| self.no_token())?;
                (
                    Some(bearer(&token).ok_or_else(|| self.no_token())?),
                    Some(challenge),
                    life.map(|life| obtained + life),
                )
            }
        };
        Ok(value.map(|value| Arc::new(AuthHeader { value, origin, challenge, obtained, expires })))
    }

    async fn request_token(
        &self,
        challenge: &BearerChallenge,
        login: Option<&Login>,
    ) -> Result<RegistryReply, RegistryError> {
        let mut url = Url::parse(&challenge.realm).map_err(|error| self.host.unavailable(error))?;
        let service = challenge.service.as_deref().map(|service| ("service", service));
        let scopes: Vec<&str> = challenge.scopes.iter().map(String::as_str).collect();
        let form = login.and_then(Login::identity_token).map(|refresh_token| {
            Serializer::new(String::new())
                .extend_pairs([("grant_type", "refresh_token"), ("client_id", "landfall")])
                .extend_pairs(service)
                .extend_pairs([("scope", scopes.join(" ").as_str()), ("refresh_token", refresh_token)])
                .finish()
        });
        let is_oauth = form.is_some();
        if !is_oauth {
            url.query_pairs_mut()
                .extend_pairs(service)
                .extend_pairs(scopes.iter().map(|scope| ("scope", scope)));
        }
        let method = if is_oauth { Method::POST } else { Method::GET };
        let limit = Some((MAX_TOKEN_BYTES, self.no_token()));
        let request = RegistryRequest { method, form, ..RegistryRequest::get("application/json", limit) };
        let basic = login.and_then(Login::basic);
        let origin = url.origin();
        let reply = self
            .host
            .send(self.account, &url, &request, basic.as_ref().map(|basic| (basic, &origin)))
            .await?;
        match reply.status {
            StatusCode::OK => Ok(reply),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(self.refusal(reply.status)),
            StatusCode::BAD_REQUEST if is_oauth => Err(self.refusal(reply.status)),
            StatusCode::TOO_MANY_REQUESTS => Err(self.host.failure(reply.status)),
            status => Err(self.host.unavailable(format!("its token service answers HTTP {status}"))),
        }
    }

    fn no_token(&self) -> RegistryError {
        self.host.unavailable("its token service gives no token")
    }

    fn refusal(&self, status: StatusCode) -> RegistryError {
        let repository = self.repository.canonical();
        match &self.login {
            Some(login) => {
                RegistryError::Refused { repository, holder: login.holder().into(), status: status.as_u16() }
            }
            None => RegistryError::Anonymous { repository, remedy: self.remedy },
        }
    }
}
