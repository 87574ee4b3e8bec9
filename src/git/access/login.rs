//! A login to a git server or a forge, with all that it trusts.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::HeaderValue;
use russh::keys::PrivateKey;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use secrecy::{ExposeSecret, SecretString};

use super::Fields;
use super::fields::{PASSWORDS, SSH_KEYS};
use super::github_app::GitHubApp;
use crate::argocd::RepoUrl;
use crate::git::error::GitError;
use crate::net::{self, Pools};

/// No Secret can have these keys. They hold what Argo CD's ConfigMaps say.
pub const ARGOCD_HOSTS: &str = "argocd known hosts";
pub const ARGOCD_AUTHORITIES: &str = "argocd authorities";

pub struct Login {
    holder: String,
    kind: Kind,
    pub pools: Pools,
    pub known_hosts: String,
}

enum Kind {
    None,
    Token(Token),
    Ssh(Arc<PrivateKey>),
    App(Box<GitHubApp>),
    /// A login that is of no use over this protocol, and what to do.
    Other(&'static str),
}

#[derive(Clone)]
pub struct Token {
    pub user: Option<String>,
    secret: SecretString,
    /// Whether git itself gets it as a bearer token, and not as a password.
    is_bearer: bool,
}

impl Token {
    pub(super) fn new(user: Option<&str>, secret: &str, is_bearer: bool) -> Self {
        Self { user: user.map(Into::into), secret: secret.into(), is_bearer }
    }

    pub fn as_for_git(&self) -> Option<HeaderValue> {
        if self.is_bearer { self.bearer() } else { self.basic() }
    }

    pub fn basic(&self) -> Option<HeaderValue> {
        net::authorization("Basic", &self.encoded())
    }

    pub fn bearer(&self) -> Option<HeaderValue> {
        net::authorization("Bearer", self.secret.expose_secret())
    }

    fn encoded(&self) -> String {
        // Servers that take a token as the password take any name with it.
        BASE64_STANDARD.encode(format!(
            "{}:{}",
            self.user.as_deref().unwrap_or("x-access-token"),
            self.secret.expose_secret()
        ))
    }

    fn hidden_in(&self, text: &str) -> String {
        let secret =
            Some(self.secret.expose_secret()).filter(|secret| !secret.is_empty()).or(self.user.as_deref());
        secret
            .into_iter()
            .fold(text.replace(&self.encoded(), "***"), |text, secret| text.replace(secret, "***"))
    }
}

/// The error says what is wrong with its Secret.
pub fn ssh_key(text: &str, passphrase: Option<&str>) -> Result<PrivateKey, &'static str> {
    let lines: Vec<&str> = text.trim().lines().map(str::trim).collect();
    russh::keys::decode_secret_key(&(lines.join("\n") + "\n"), passphrase)
        .map_err(|_| "has a private key that cannot be read; check that it is whole, and put its passphrase, if it has one, in passphrase")
}

impl Login {
    pub fn new(holder: String, fields: &Fields, is_ssh: bool, timeout: Duration) -> Result<Self, GitError> {
        let unusable = |problem: &str| GitError::NoLogin { holder: holder.clone(), problem: problem.into() };
        let pools = pools(fields).map_err(|problem| unusable(&problem))?;
        let (user, key) = (fields.get("username").map(str::trim), fields.first_of(&SSH_KEYS));
        let kind = match (
            fields.first_of(&PASSWORDS),
            fields.get("bearerToken"),
            fields.get("githubAppPrivateKey"),
        ) {
            _ if is_ssh => match key {
                Some(key) => Kind::Ssh(Arc::new(ssh_key(key, fields.get("passphrase")).map_err(unusable)?)),
                None if fields.has_login() => {
                    Kind::Other("has no sshPrivateKey; add one, or use the repository's https:// address")
                }
                None => Kind::None,
            },
            (Some(password), ..) => Kind::Token(Token::new(user, password, false)),
            (_, Some(token), _) => Kind::Token(Token::new(None, token.trim(), true)),
            (.., Some(key)) => Kind::App(Box::new(GitHubApp::new(fields, key, timeout).map_err(unusable)?)),
            _ if user.is_some() => Kind::Token(Token::new(user, "", false)),
            _ if key.is_some() => Kind::Other(
                "has only an SSH key, which HTTPS cannot use; give it a password or token, or for a pull request set pullRequest.secretRef",
            ),
            _ if fields
                .first_of(&[
                    "gcpServiceAccountKey",
                    "useAzureWorkloadIdentity",
                    "azureServicePrincipalClientSecret",
                ])
                .is_some() =>
            {
                Kind::Other(
                    "has a cloud identity, which landfall cannot use for git; set writeBack.git.secretRef to a Secret with a token or an SSH key",
                )
            }
            _ => Kind::None,
        };
        let known_hosts = ["knownHosts", "known_hosts", ARGOCD_HOSTS]
            .map(|key| fields.get(key).unwrap_or_default())
            .join("\n");
        Ok(Self { holder, kind, pools, known_hosts })
    }

    /// `None` for anonymous access.
    pub async fn token(&self, repository: &RepoUrl) -> Result<Option<Token>, GitError> {
        match &self.kind {
            Kind::Token(token) => Ok(Some(token.clone())),
            Kind::App(app) => app.token(&self.holder, &self.pools.identified, repository).await.map(Some),
            Kind::Other(problem) => {
                Err(GitError::NoLogin { holder: self.holder.clone(), problem: (*problem).into() })
            }
            Kind::None | Kind::Ssh(_) => Ok(None),
        }
    }

    pub async fn for_git(&self, repository: &RepoUrl) -> Result<Option<HeaderValue>, GitError> {
        Ok(self.token(repository).await?.and_then(|token| token.as_for_git()))
    }

    pub fn for_ssh(&self, url: &RepoUrl) -> Result<Arc<PrivateKey>, GitError> {
        match &self.kind {
            Kind::Ssh(key) => Ok(key.clone()),
            Kind::Other(problem) => {
                Err(GitError::NoLogin { holder: self.holder.clone(), problem: (*problem).into() })
            }
            _ => Err(self.refused(url, String::new())),
        }
    }

    /// The error for a server's refusal. A token that was issued to it is not used again.
    pub fn refused(&self, url: &impl ToString, words: String) -> GitError {
        let (url, holder) = (url.to_string(), self.holder.clone());
        match &self.kind {
            Kind::None if holder.starts_with("Secret") => GitError::NoLogin {
                holder,
                problem:
                    "holds no login; give it username and password, sshPrivateKey, or a GitHub App's keys"
                        .into(),
            },
            Kind::None => GitError::Anonymous { url },
            kind => {
                if let Kind::App(app) = kind {
                    app.forget_tokens();
                }
                GitError::Refused { url, holder, words }
            }
        }
    }

    /// What a server has said, on one line, with no colours and no secret.
    pub fn quotable(&self, said: &[u8]) -> String {
        let tokens = match &self.kind {
            Kind::Token(token) => vec![token.clone()],
            Kind::App(app) => app.tokens(),
            _ => Vec::new(),
        };
        let text = tokens
            .iter()
            .fold(String::from_utf8_lossy(said).into_owned(), |text, token| token.hidden_in(&text));
        let mut parts = text.split("\u{1b}[");
        let first = parts.next().unwrap_or_default();
        let plain: String = [first]
            .into_iter()
            .chain(parts.map(|part| {
                part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').get(1..).unwrap_or_default()
            }))
            .collect();
        // A line that ends in a carriage return is a progress meter.
        let lines =
            plain.lines().filter_map(|line| line.rsplit('\r').next()).filter(|line| !line.contains("% ("));
        lines
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || c.is_control()))
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn pools(fields: &Fields) -> Result<Pools, String> {
    let certificates = |key: &str| {
        let found: Option<Vec<_>> =
            CertificateDer::pem_slice_iter(fields.get(key).unwrap_or_default().as_bytes())
                .map(Result::ok)
                .collect();
        found
            .filter(|found| !found.is_empty() || fields.get(key).is_none())
            .ok_or(format!("has a {key} that is no certificate in PEM form; correct it"))
    };
    let named = [certificates("ca.crt")?, certificates(ARGOCD_AUTHORITIES).unwrap_or_default()].concat();
    let identity = match fields
        .get("tlsClientCertKey")
        .map(|key| PrivateKeyDer::from_pem_slice(key.as_bytes()))
    {
        Some(Ok(key)) => Some((certificates("tlsClientCertData")?, key)),
        Some(Err(_)) => {
            return Err("has a tlsClientCertKey that is no unencrypted key in PEM form; correct it".into());
        }
        None => None,
    };
    let proxy = fields
        .get("proxy")
        .map(reqwest::Proxy::all)
        .transpose()
        .map_err(|_| "has a proxy that is no URL; correct it")?;
    let proxy =
        proxy.map(|proxy| proxy.no_proxy(fields.get("noProxy").and_then(reqwest::NoProxy::from_string)));
    Pools::new(named, identity, proxy).map_err(|error| format!("cannot be used: {error}"))
}
