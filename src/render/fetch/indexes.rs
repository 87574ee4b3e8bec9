//! The indexes of Helm repositories. One download serves all charts of a repository and all who have the same login.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use super::chart_index::ChartIndex;
use crate::api::{Finding, Reason};
use crate::image::Digest;
use crate::registry::{Conditions, PackageAccess, Registries, RegistryError, Spool};
use crate::render::cache::Cache;
use crate::runtime::WeakMap;

const CACHED_BYTES: usize = 24 << 20;
/// How many times larger than another download an index may be. It is never in memory.
const LIMIT_FACTOR: usize = 4;

/// The index's URL, and a digest of the login that fetches it.
type IndexKey = (Url, Digest);
type Outcome = Result<Arc<ChartIndex>, RegistryError>;

#[derive(Clone)]
struct Known {
    /// What the file was the last time that it came, and how to ask whether it still is.
    file: Option<(Outcome, Conditions)>,
    /// Of the last request, which may have failed.
    outcome: Outcome,
}

pub struct Indexes {
    registries: Arc<Registries>,
    scratch: PathBuf,
    limit: usize,
    cache: Cache<IndexKey, Known>,
    under_way: WeakMap<IndexKey, Mutex<()>>,
}

impl Indexes {
    /// `limit` is that of other downloads.
    pub fn new(registries: Arc<Registries>, scratch: &Path, limit: usize) -> Self {
        Self {
            registries,
            scratch: scratch.into(),
            limit: limit.saturating_mul(LIMIT_FACTOR),
            cache: Cache::new(CACHED_BYTES),
            under_way: WeakMap::default(),
        }
    }

    /// The index as it was at `not_before`, or later.
    pub async fn get(&self, url: Url, access: &PackageAccess, not_before: Instant) -> Outcome {
        let key = (url.clone(), access.identity.clone());
        let lock = self.under_way.get_or_insert_with(key.clone(), Mutex::default);
        let _downloading = lock.lock().await;
        let earlier = match self.cache.get(&key) {
            Some((at, known)) if at >= not_before => return known.outcome,
            known => known.and_then(|(_, known)| known.file),
        };
        let started = Instant::now();
        let known = match self.download(&url, access, earlier.as_ref()).await {
            Ok(file) => Known { outcome: file.0.clone(), file: Some(file) },
            Err(error) => Known { outcome: Err(error), file: earlier },
        };
        let size = known.file.iter().flat_map(|(index, _)| index).map(|index| index.bytes()).sum();
        self.cache.put(key, started, known.clone(), size);
        known.outcome
    }

    async fn download(
        &self,
        url: &Url,
        access: &PackageAccess,
        earlier: Option<&(Outcome, Conditions)>,
    ) -> Result<(Outcome, Conditions), RegistryError> {
        let outage =
            |cause: String| RegistryError::Unavailable { host: url.origin().ascii_serialization(), cause };
        let file = std::fs::create_dir_all(&self.scratch).and_then(|()| tempfile::tempfile_in(&self.scratch));
        let file = file.map_err(|error| outage(format!("the scratch disk fails: {error}")))?;
        let conditions = &earlier.map(|(_, conditions)| conditions.clone()).unwrap_or_default();
        let reply =
            self.registries.download_if_changed(url, access, self.limit, Spool { conditions, file: &file });
        let Some(conditions) = reply.await? else {
            return earlier.cloned().ok_or_else(|| outage("it answers 304 to a plain request".into()));
        };
        let index = tokio::task::spawn_blocking(|| ChartIndex::read(std::io::BufReader::new(file))).await;
        let index = index.map_err(|error| outage(error.to_string()))?;
        let invalid = |line: Option<u64>| {
            let line = line.map(|line| format!(", at line {line}")).unwrap_or_default();
            let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
            let message = format!("{place} is no valid index of charts{line}; check the repository's URL");
            RegistryError::Chart(Finding::new(Reason::RepositoryNotFound, message))
        };
        Ok((index.map(Arc::new).map_err(invalid), conditions))
    }
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, StatusCode};
    use axum::response::IntoResponse;
    use parking_lot::Mutex;

    use super::*;
    use crate::config::Config;
    use crate::net::HttpClients;
    use crate::registry::CredentialContext;

    #[tokio::test]
    async fn an_index_is_shared_and_asked_for_only_if_it_has_changed() {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        // A stand-in for a web server: what it serves, and the status of each answer.
        let state = Arc::new(Mutex::new((String::new(), Vec::new())));
        let served = state.clone();
        let answer = async move |headers: HeaderMap| {
            let (body, answers) = &mut *served.lock();
            let tag = format!("\"{}\"", Digest::of(body.as_bytes()));
            let status = match headers.get("if-none-match") {
                _ if body.is_empty() => StatusCode::BAD_GATEWAY,
                Some(known) if *known == tag => StatusCode::NOT_MODIFIED,
                _ => StatusCode::OK,
            };
            answers.push(status.as_u16());
            (status, [("etag", tag)], body.clone()).into_response()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

        let scratch = tempfile::TempDir::new().unwrap();
        let registries = Registries::new(Config::default(), CredentialContext::default()).unwrap();
        let indexes = Indexes::new(registries.into(), scratch.path(), 25);
        let access = PackageAccess {
            address: address.clone(),
            is_oci: false,
            is_plain_http: true,
            identity: Digest::of(b""),
            holder: String::new(),
            password: None,
            clients: HttpClients { identified: reqwest::Client::new(), anonymous: reqwest::Client::new() },
        };
        let listing = |version: &str| format!("entries: {{shop: [{{version: {version}, urls: [a]}}]}}");
        for (body, expected) in [
            (listing("1.0.0"), "1.0.0"),
            (listing("1.0.0"), "1.0.0"),
            (String::new(), "HTTP 502"),
            (listing("1.0.0"), "1.0.0"),
            ("<html>".into(), "no valid index of charts"),
            (" ".repeat(101), "over the limit of 100"),
            (listing("1.1.0"), "1.1.0"),
        ] {
            state.lock().0 = body;
            let now = Instant::now();
            let get = || indexes.get(address.parse().unwrap(), &access, now);
            for outcome in futures::future::join_all([get(), get(), get()]).await {
                let said = format!(
                    "{:?}",
                    outcome.map(|index| index.versions("shop")).map_err(|error| error.to_string())
                );
                assert!(said.contains(expected), "{said}");
            }
        }
        assert_eq!(state.lock().1, [200, 304, 502, 304, 200, 200, 200]);
    }
}
