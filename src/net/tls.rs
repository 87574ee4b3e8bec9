//! Certificates and keys from files. They are read again when they change, as mounted Secrets do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, std::io::Error),
    #[error("{0} holds no {1} in PEM form")]
    Content(PathBuf, &'static str),
    #[error("a certificate or key cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
    #[error("cannot make an HTTP client: {}", .0.to_string())]
    Client(reqwest::Error),
}

pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

pub fn read(path: &Path) -> Result<Vec<u8>, TlsError> {
    let bytes = std::fs::read(path).map_err(|error| TlsError::Read(path.into(), error))?;
    Ok(without_byte_order_mark(&bytes).into())
}

pub fn without_byte_order_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(path)?).map(Result::ok).collect();
    all.filter(|all| !all.is_empty()).ok_or_else(|| TlsError::Content(path.into(), "certificate"))
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, TlsError> {
    PrivateKeyDer::from_pem_slice(&read(path)?)
        .map_err(|_| TlsError::Content(path.into(), "unencrypted private key"))
}

/// A value that is built from certificate files, and built again when they change.
pub struct Reloading<T> {
    files: Vec<PathBuf>,
    build: Box<dyn Fn() -> Result<T, TlsError> + Send + Sync>,
    /// The files' content when a build was last tried, and the last value that could be built.
    state: Mutex<(Vec<Option<Vec<u8>>>, T)>,
}

impl<T: Clone + Send + 'static> Reloading<T> {
    pub fn new(
        files: Vec<PathBuf>,
        build: impl Fn() -> Result<T, TlsError> + Send + Sync + 'static,
    ) -> Result<Arc<Self>, TlsError> {
        let state = Mutex::new((contents(&files), build()?));
        Ok(Arc::new(Self { files, build: Box::new(build), state }))
    }

    /// A value that has no files, and so never changes.
    pub fn fixed(value: T) -> Arc<Self>
    where
        T: Sync,
    {
        let state = Mutex::new((Vec::new(), value.clone()));
        Arc::new(Self { files: Vec::new(), build: Box::new(move || Ok(value.clone())), state })
    }

    pub fn get(&self) -> T {
        self.state.lock().1.clone()
    }

    /// Builds the value again if a file has changed. If the new files cannot be used, the old value stays.
    pub async fn refresh(self: &Arc<Self>) {
        if !self.files.is_empty() {
            let this = self.clone();
            tokio::task::spawn_blocking(move || this.rebuild()).await.ok();
        }
    }

    fn rebuild(&self) {
        let now = contents(&self.files);
        if self.state.lock().0 == now {
            return;
        }
        let built = (self.build)();
        let mut state = self.state.lock();
        state.0 = now;
        match built {
            Ok(built) => state.1 = built,
            Err(error) => tracing::warn!(%error, "keeping the certificates that were read before"),
        }
    }
}

fn contents(files: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    files.iter().map(|path| std::fs::read(path).ok()).collect()
}
