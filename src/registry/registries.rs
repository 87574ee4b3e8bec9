//! Turns a repository's name into a client, as the configuration says.

use std::collections::HashMap;
use std::sync::Arc;

use url::Url;

use super::connector::{self, Connector};
use super::credentials::{CredentialContext, LoginProviders};
use super::host::RegistryHost;
use super::{Client, PackageAccess, RegistryError};
use crate::config::{Config, Registry};
use crate::image::{HostPattern, Repository};
use crate::net::is_refused_url;
use crate::net::tls::TlsError;
use crate::plan::scan::ScanOrigin;
use crate::runtime::WeakMap;

#[derive(Debug, thiserror::Error)]
pub enum RegistrySetupError {
    #[error("cannot set up connections to registries: {0}")]
    Default(TlsError),
    #[error("cannot set up connections to {0}: {1}")]
    Host(HostPattern, TlsError),
}

pub struct Registries {
    config: Config,
    providers: LoginProviders,
    default_connector: Connector,
    connectors: HashMap<HostPattern, Connector>,
    hosts: WeakMap<String, RegistryHost>,
}

impl Registries {
    /// Reads the certificates that `config` names, so that a wrong path stops the start.
    pub fn new(config: Config, context: CredentialContext) -> Result<Self, RegistrySetupError> {
        let default_connector = connector::new(&Registry::plain(HostPattern::lenient("")))
            .map_err(RegistrySetupError::Default)?;
        let own = |registry: &Registry| match connector::new(registry) {
            Ok(connector) => Ok((registry.host.clone(), connector)),
            Err(error) => Err(RegistrySetupError::Host(registry.host.clone(), error)),
        };
        let special = config.registries.iter().filter(|registry| connector::has_own_settings(registry));
        let connectors = special.map(own).collect::<Result<_, _>>()?;
        let providers = LoginProviders::new(context);
        Ok(Self { config, providers, default_connector, connectors, hosts: WeakMap::default() })
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    /// The client for a repository that is scanned. Making it does no I/O.
    pub fn client(&self, origin: &ScanOrigin) -> Result<Client, RegistryError> {
        if !self.config.allows(&origin.repository) {
            return Err(RegistryError::NotAllowed(origin.repository.canonical()));
        }
        let repository = self.mirrored(&origin.repository)?;
        let plain = Registry::plain(HostPattern::lenient(repository.host()));
        let registry = self.config.registry(repository.host()).unwrap_or(&plain);
        let host = self.host(repository.host(), registry)?;
        let provider = self.providers.choose(origin, &repository, registry);
        Ok(Client::new(host, repository, provider))
    }

    /// The client for a chart or an artifact that an Application names. The configuration's entry for its
    /// host, if there is one, says how to reach it, and gives the login where Argo CD has none.
    pub(crate) fn package_client(
        &self,
        named: &Repository,
        access: &PackageAccess,
    ) -> Result<Client, RegistryError> {
        let repository = self.mirrored(named)?;
        let plain = Registry::plain(HostPattern::lenient(repository.host()));
        let registry = self.config.registry(repository.host());
        let host = match registry {
            Some(registry) => self.host(repository.host(), registry)?,
            None if access.is_plain_http => {
                self.standalone_host(&format!("http://{}", repository.host()), access)?.into()
            }
            None => RegistryHost::new(
                repository.host(),
                &plain,
                self.config.limits,
                connector::fixed(&access.clients),
            )?
            .into(),
        };
        let origin = ScanOrigin { repository: named.clone(), secret: None };
        let provider = self.providers.choose(&origin, &repository, registry.unwrap_or(&plain));
        let login = access.login().filter(|_| repository.host() == named.host());
        Ok(Client::new(host, repository, provider.with_default(login)))
    }

    /// A host for one download. It shares no connection and no rate limit with any registry.
    pub(super) fn standalone_host(
        &self,
        address: &str,
        access: &PackageAccess,
    ) -> Result<RegistryHost, RegistryError> {
        let unusable = |cause: url::ParseError| RegistryError::Unavailable {
            host: "a URL".into(),
            cause: cause.to_string(),
        };
        let url = Url::parse(address).map_err(unusable)?;
        let name = url.origin().ascii_serialization();
        if is_refused_url(&url) {
            return Err(RegistryError::LinkLocal(name));
        }
        let registry = Registry {
            url: Some(name.parse().map_err(unusable)?),
            ..Registry::plain(HostPattern::lenient(""))
        };
        RegistryHost::new(&name, &registry, self.config.limits, connector::fixed(&access.clients))
    }

    fn mirrored(&self, named: &Repository) -> Result<Repository, RegistryError> {
        match self.config.registry(named.host()).and_then(|registry| registry.mirror.as_ref()) {
            Some(mirror) => mirror.join(named.path()).ok_or_else(|| RegistryError::Unavailable {
                host: mirror.host.to_string(),
                cause: "the repository's name on this mirror is too long".into(),
            }),
            None => Ok(named.clone()),
        }
    }

    fn host(&self, name: &str, registry: &Registry) -> Result<Arc<RegistryHost>, RegistryError> {
        let connector = self.connectors.get(&registry.host).unwrap_or(&self.default_connector);
        let host = RegistryHost::new(name, registry, self.config.limits, connector.clone())?;
        Ok(self.hosts.get_or_insert_with(name.into(), || host))
    }
}
