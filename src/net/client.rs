//! HTTP clients: whom they trust, which certificate they show, and their proxy. They follow no redirect.

use std::cell::Cell;
use std::sync::Arc;

use rustls::client::ResolvesClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::Verifier;

use super::address::Resolver;
use super::handshake::Handshake;
use super::reuse::read_again;
use super::tls::{self, TlsError};

pub const USER_AGENT: &str = concat!("landfall/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub struct Pools {
    /// With the client certificate, if there is one.
    pub identified: reqwest::Client,
    /// For other hosts, to which a server redirects.
    pub anonymous: reqwest::Client,
}

/// A chain of certificates, and its key.
pub type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

impl Pools {
    /// `named` are trusted beside the system's authorities. With no `proxy`, the environment's is used.
    pub fn new(
        named: Vec<CertificateDer<'static>>,
        identity: Option<Identity>,
        proxy: Option<reqwest::Proxy>,
    ) -> Result<Self, TlsError> {
        let trust = Trust { system: Verifier::new_with_extra_roots(named.clone(), tls::provider())?, named };
        let trusting = ClientConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(trust));
        let pool = |config: ClientConfig| {
            let builder = reqwest::Client::builder()
                .user_agent(USER_AGENT)
                .redirect(reqwest::redirect::Policy::none())
                .dns_resolver(Resolver)
                .tls_backend_preconfigured(config);
            let builder = proxy.iter().cloned().fold(builder, reqwest::ClientBuilder::proxy);
            builder.build().map_err(|error| TlsError::Client(error.without_url()))
        };
        let showing = |own| trusting.clone().with_client_cert_resolver(Arc::new(Shown(own)));
        let anonymous = pool(showing(None))?;
        let identified = match identity {
            Some((chain, key)) => {
                pool(showing(Some(CertifiedKey::from_der(chain, key, &tls::provider())?.into())))?
            }
            None => anonymous.clone(),
        };
        Ok(Self { identified, anonymous })
    }
}

tokio::task_local! {
    /// Whether the server has asked the request under way for a client certificate.
    static WAS_ASKED: Cell<bool>;
}

/// The client certificate, if there is one.
#[derive(Debug)]
struct Shown(Option<Arc<CertifiedKey>>);

impl ResolvesClientCert for Shown {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        WAS_ASKED.try_with(|asked| asked.set(true)).ok();
        self.0.clone()
    }

    fn has_certs(&self) -> bool {
        self.0.is_some()
    }
}

/// Sends a request. The error is its [`cause`].
///
/// In TLS 1.3 a server refuses a client's certificate after the client's handshake has ended. Its alert then
/// races with the request, and often all that is left is a closed connection.
pub async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, String> {
    let explain = |error: reqwest::Error| {
        let is_refused = WAS_ASKED.with(Cell::get) && !error.is_timeout();
        let cause = cause(error);
        if is_refused && Handshake::of(&cause).is_none() { "CertificateRequired".into() } else { cause }
    };
    let (client, request) = request.build_split();
    let sent = async {
        let request = request?;
        if !request.method().is_safe() || request.body().is_some() {
            return client.execute(request).await;
        }
        let copy = || {
            request
                .try_clone()
                .unwrap_or_else(|| reqwest::Request::new(request.method().clone(), request.url().clone()))
        };
        let was_cut_off =
            |error: &reqwest::Error| !error.is_connect() && !error.is_timeout() && !WAS_ASKED.with(Cell::get);
        read_again(|| client.execute(copy()), was_cut_off).await
    };
    WAS_ASKED.scope(Cell::new(false), async { sent.await.map_err(explain) }).await
}

/// The system's authorities and the named ones. A server may also show a named certificate as its
/// own: `openssl req -x509` marks one as an authority, which Docker accepts and rustls would not.
#[derive(Debug)]
struct Trust {
    system: Verifier,
    named: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.system.verify_server_cert(own, intermediates, name, ocsp, now) {
            // Dates are checked first, and have errors of their own.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.named.contains(own) =>
            {
                rustls::client::verify_server_name(&own.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}

/// The innermost cause, such as `Connection refused`. The outer ones hold the URL.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| (*cause).source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
