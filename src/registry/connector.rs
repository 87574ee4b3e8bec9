//! The connections to a registry, as its configuration describes them.

use std::sync::Arc;

use crate::config::Registry;
use crate::net::tls::{self, FromFiles, TlsError};
use crate::net::{Handshake, Pools};

pub type Connector = Arc<FromFiles<Pools>>;

pub fn needs_its_own(registry: &Registry) -> bool {
    registry.ca_file.is_some() || registry.client_cert_file.is_some() || registry.proxy.is_some()
}

pub fn new(registry: &Registry) -> Result<Connector, TlsError> {
    let files = [&registry.ca_file, &registry.client_cert_file, &registry.client_key_file];
    let settings = registry.clone();
    FromFiles::new(files.into_iter().flatten().cloned().collect(), move || pools(&settings))
}

pub fn fixed(pools: &Pools) -> Connector {
    FromFiles::fixed(pools.clone())
}

fn pools(registry: &Registry) -> Result<Pools, TlsError> {
    let named = registry.ca_file.as_deref().map(tls::certificates).transpose()?.unwrap_or_default();
    let identity = match (&registry.client_cert_file, &registry.client_key_file) {
        (Some(chain), Some(key)) => Some((tls::certificates(chain)?, tls::private_key(key)?)),
        _ => None,
    };
    let proxy = registry.proxy.clone().map(reqwest::Proxy::all).transpose();
    Pools::new(named, identity, proxy.map_err(|error| TlsError::Client(error.without_url()))?)
}

/// The cause and the remedy of a failed handshake.
pub fn explain_handshake(cause: &str) -> Option<(&'static str, &'static str)> {
    let failure = Handshake::of(cause)?;
    let remedy = match failure {
        Handshake::UnknownAuthority => "set the host's caFile in landfall's configuration",
        Handshake::Expired => "renew the registry's certificate",
        Handshake::OtherName => "correct repository, or the host's url",
        Handshake::NeedsCertificate => {
            "set the host's clientCertFile and clientKeyFile in landfall's configuration"
        }
        Handshake::NoTls => "give the host an http:// url in landfall's configuration",
    };
    Some((failure.cause(), remedy))
}
