//! What can go wrong in a scan, and the reason that each case has in the status.
//!
//! A message holds no text from a registry and no URL's query: those can echo a credential, and they
//! change from one request to the next.

use reqwest::StatusCode;

use crate::api::{Finding, Reason};
use crate::image::{Rejections, Repository};

/// A `holder` is where a login comes from, such as `Secret regcred`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RegistryError {
    #[error("{0} is not in allowedRegistries; correct repository, or add it to landfall's configuration")]
    NotAllowed(String),

    #[error("{0} is a link-local or cloud metadata address, which landfall never asks; correct repository")]
    LinkLocal(String),

    /// A Secret or a file has no usable login. Retrying is of no use until someone changes it.
    #[error("{holder} {problem}")]
    NoLogin { holder: String, problem: String },

    /// A credential helper or a cloud's identity service failed. It may work the next time.
    #[error("{holder} gives no login for {host}: {problem}")]
    Identity { holder: String, host: String, problem: String },

    #[error(
        "the registry refuses anonymous access to {repository}: it is private or does not exist; check \
         repository, or {remedy}"
    )]
    Anonymous { repository: String, remedy: &'static str },

    #[error(
        "the registry refuses the login from {holder} for {repository} (HTTP {status}); check that it is \
         current, that it may pull this repository, and that the repository exists"
    )]
    Refused { repository: String, holder: String, status: u16 },

    #[error("the registry has no repository {0}; check its spelling, and the login if it is private")]
    NotFound(String),

    #[error(
        "cannot read from {host}: {cause}; check the host in repository and that landfall can reach it, or \
         set its url in landfall's configuration"
    )]
    Unavailable { host: String, cause: String },

    #[error("cannot read from {host}: {cause}; {remedy}")]
    Tls { host: String, cause: &'static str, remedy: &'static str },

    #[error("cannot read from {host}: it answers HTTP {status}; check the registry, and any proxy before it")]
    Status { host: String, status: StatusCode },

    #[error(
        "{0} limits landfall's rate (HTTP 429); use a login, raise interval, or lower the host's \
         requestsPerSecond in landfall's configuration"
    )]
    RateLimited(String),

    #[error("{what} of {repository} is over the limit of {limit}; {remedy}")]
    Limit { what: &'static str, repository: String, limit: usize, remedy: &'static str },

    #[error("{repository} has no tag to choose; correct select, or push one. Passed over: {rejections}")]
    NoCandidate { repository: String, rejections: Rejections },

    #[error(
        "{repository} has no tag {tag}; correct select.tag or repository, or push one that the registry lets be pulled"
    )]
    NoSuchTag { repository: String, tag: String },

    /// Of a chart's repository.
    #[error("{}", .0.message)]
    Chart(Finding),
}

impl RegistryError {
    pub fn reason(&self) -> Reason {
        match self {
            Self::NotAllowed(_) | Self::LinkLocal(_) => Reason::InvalidSpec,
            Self::NoLogin { .. } | Self::Identity { .. } | Self::Anonymous { .. } | Self::Refused { .. } => {
                Reason::CredentialsInvalid
            }
            Self::NotFound(_) => Reason::RepositoryNotFound,
            Self::Unavailable { .. } | Self::Tls { .. } | Self::Status { .. } | Self::RateLimited(_) => {
                Reason::RegistryUnavailable
            }
            Self::Limit { .. } => Reason::LimitExceeded,
            Self::NoCandidate { .. } | Self::NoSuchTag { .. } => Reason::NoMatchingTag,
            Self::Chart(finding) => finding.reason,
        }
    }

    pub fn finding(&self) -> Finding {
        Finding::new(self.reason(), self.to_string())
    }

    /// The same, with advice for a chart in place of that for an image's `repository`.
    pub(crate) fn about_chart(self, chart: &Repository) -> Self {
        let place = chart.canonical();
        let (reason, why) = match &self {
            Self::Anonymous { .. }
            | Self::Status { status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, .. } => {
                (Reason::CredentialsInvalid, "it is refused; give Argo CD a login for that repository".into())
            }
            Self::NotFound(_) | Self::Status { status: StatusCode::NOT_FOUND, .. } => (
                Reason::RepositoryNotFound,
                "it is not there; check the chart's name and its repository's URL".into(),
            ),
            Self::Unavailable { cause, .. } => (self.reason(), cause.clone()),
            Self::Tls { cause, .. } => (self.reason(), format!("{cause}; check argocd-tls-certs-cm")),
            _ => return self,
        };
        Self::Chart(Finding::new(reason, format!("cannot list the versions of {place}: {why}")))
    }

    /// Whether it may end by itself, so that the scan is worth trying again before the interval is over.
    pub(super) fn is_outage(&self) -> bool {
        self.reason() == Reason::RegistryUnavailable || matches!(self, Self::Identity { .. })
    }

    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Anonymous { .. } | Self::Refused { .. })
    }
}
