//! Proofs during outages. The sources are plain manifests, so that no test here needs `helm` or `kustomize`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::Instant;

use super::discovery::search;
use super::proof::prove;
use super::{RenderPool, RenderSession};
use crate::api::{Finding, GitTarget, GitWriteBack, Reason, Select, Target};
use crate::argocd::files::{self, Entry, Request};
use crate::argocd::ownership::{self, Relatives};
use crate::argocd::recipe::{FetchedSource, RenderSpec};
use crate::argocd::{Application, TargetSpec};
use crate::config::Config;
use crate::git::RepoCredentials;
use crate::plan::proof::{
    ProofError, QueriedImage, RenderInput, RenderResult, TargetSearch, TrialOutcome, TrialWrite,
};
use crate::registry::{CredentialContext, Registries};

const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: api}, spec: {image: 'example.com/api:1.0.0'}}";

/// An Application whose first source has [`POD`], and whose second is on a server that only gives errors.
struct Shop {
    pool: RenderPool,
    input: RenderInput,
    image: QueriedImage,
    /// Sets the image to 1.1.0 in the first source's manifest.
    trial: TrialWrite,
    _scratch: TempDir,
}

impl Shop {
    /// One stand-in serves as both the API server and the second source's server. It answers each with a status.
    async fn new(api_status: u16, source_status: u16, mut second: Value) -> Self {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        let answer = async move |uri: Uri| {
            let code = if uri.path().starts_with("/second") { source_status } else { api_status };
            let status = json!({ "kind": "Status", "status": "Failure", "code": code });
            (StatusCode::from_u16(code).unwrap(), axum::Json(status))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

        second["repoURL"] = format!("{url}/second").into();
        let sources = json!([{ "repoURL": format!("{url}/first"), "path": "app" }, second]);
        let app = Application::from_json(&json!({
            "metadata": { "name": "shop", "namespace": "argocd" },
            "spec": { "sources": sources },
            "status": {
                "sourceTypes": ["Directory", if second["chart"].is_null() { "Kustomize" } else { "Helm" }],
                "sync": { "status": "Synced", "comparedTo": { "sources": sources } },
                "reconciledAt": "2026-01-01T00:00:00Z",
            },
        }));
        let repository = "example.com/api".parse().unwrap();
        let request = Request {
            git: &GitWriteBack { target: Some(GitTarget::Manifest), ..GitWriteBack::default() },
            repository: &repository,
            target: &TargetSpec::parse(None).unwrap(),
            select: &Select::default(),
        };
        let relatives = Relatives::default();
        let writable = ownership::check(&app, &relatives).unwrap();
        let location = files::locate(writable, request, &[], &Arc::default(), "argocd").unwrap();
        let trial = TrialWrite {
            slot: location.claim,
            version: "1.1.0".parse().unwrap(),
            digest: None,
            group: None,
            file: Some((location.target, 0)),
            is_strict: false,
        };

        let mut kube = kube::Config::new(url.parse().unwrap());
        kube.default_retry = false;
        let kube = kube::Client::try_from(kube).unwrap();
        let limits = Config::default().limits;
        let credentials = RepoCredentials::new(kube.clone(), "argocd", limits.request_timeout);
        let registries = Registries::new(Config::default(), CredentialContext::default()).unwrap();
        let scratch = TempDir::new().unwrap();
        Self {
            pool: RenderPool::new(kube, credentials.into(), registries.into(), scratch.path(), limits),
            input: RenderInput { blueprint: RenderSpec::of(&app, "argocd"), secret: None, retry: None },
            image: QueriedImage { repository, selections: vec![Select::default()], is_in_pods: true },
            trial,
            _scratch: scratch,
        }
    }

    /// A session in which the first source has been fetched already.
    async fn session(&self, first: FetchedSource) -> RenderSession<'_> {
        let mut session = RenderSession::new(&self.pool, &self.input, Instant::now()).await;
        session.sources.by_origin.insert(self.input.blueprint.origin(0), Ok(first));
        session
    }

    async fn prove(&self, first: FetchedSource) -> Result<RenderResult, ProofError> {
        prove(&mut self.session(first).await, &[(&self.image, &self.trial)]).await.remove(0)
    }
}

fn repository(files: &[(&str, Entry)]) -> FetchedSource {
    let files: BTreeMap<String, Entry> =
        files.iter().map(|(path, entry)| (path.to_string(), entry.clone())).collect();
    FetchedSource::package(String::new(), [].into(), |_| Ok(files))
}

fn with_pod() -> FetchedSource {
    repository(&[("app/pod.yaml", Entry::File(POD.as_bytes().into()))])
}

#[tokio::test]
async fn a_write_is_not_proved_while_a_source_that_might_read_the_file_is_down() {
    let git = json!({ "path": "overlay" });
    let chart = json!({ "chart": "db", "targetRevision": "1.0.0" });
    let chart_with_ref =
        json!({ "chart": "db", "targetRevision": "1.0.0", "helm": { "valueFiles": ["$a/b.yaml"] } });
    for (api_status, source_status, second, is_proved) in [
        (404, 503, &git, false),
        (404, 429, &git, false),
        // The Secret with its login might be in the list that cannot be read.
        (500, 401, &git, false),
        (500, 401, &chart_with_ref, false),
        // With no login, it will never be rendered.
        (404, 401, &git, true),
        (404, 404, &git, true),
        (403, 401, &git, true),
        // It reads nothing from git.
        (500, 401, &chart, true),
    ] {
        let answer = Shop::new(api_status, source_status, second.clone()).await.prove(with_pod()).await;
        let is_right = match answer {
            Ok(_) => is_proved,
            Err(ProofError::Unknown(_)) => !is_proved,
            Err(ProofError::Refused(_)) => false,
        };
        assert!(is_right, "API {api_status}, source {source_status}, {second}: {answer:?}");
    }
}

#[tokio::test]
async fn a_write_with_no_effect_is_refused_while_another_source_is_down_and_is_asked_about_again() {
    let shop = Shop::new(404, 503, json!({ "path": "overlay" })).await;
    // A later file has the same Pod with another image, and wins.
    let other = POD.replace("api:1.0.0", "other:1.0.0");
    let first = || {
        repository(&[
            ("app/a.yaml", Entry::File(POD.as_bytes().into())),
            ("app/b.yaml", Entry::File(other.as_bytes().into())),
        ])
    };
    let image = QueriedImage { is_in_pods: false, ..shop.image.clone() };
    let mut session = shop.session(first()).await;
    let answer = prove(&mut session, &[(&image, &shop.trial)]).await.remove(0);
    assert!(matches!(answer, Err(ProofError::Refused(_))), "{answer:?}");
    assert!(!shop.session(first()).await.sources_match(&session.fingerprints).await);
}

#[tokio::test]
async fn a_mirror_that_fails_at_any_read_gives_no_verdict() {
    let shop = Shop::new(404, 401, json!({ "path": "overlay" })).await;
    for failing in 0.. {
        let reads = Arc::new(AtomicUsize::new(0));
        let counter = reads.clone();
        let mirror = FetchedSource::new(String::new(), move |path| match path {
            _ if counter.fetch_add(1, Ordering::Relaxed) == failing => {
                Err(Finding::new(Reason::GitFailed, "disk"))
            }
            "app" => Ok(Entry::Folder(["pod.yaml".into()].into())),
            "app/pod.yaml" => Ok(Entry::File(POD.as_bytes().into())),
            _ => Ok(Entry::Missing),
        });
        let answer = shop.prove(mirror).await;
        if reads.load(Ordering::Relaxed) <= failing {
            assert!(
                matches!(TrialOutcome::of(&answer.unwrap()), TrialOutcome::Proved(uses) if uses.len() == 1)
            );
            break;
        }
        assert_eq!(answer, Err(ProofError::Unknown("disk".into())), "read {failing}");
    }
}

#[tokio::test]
async fn no_source_is_called_the_only_one_with_the_image_while_another_is_down() {
    let given: Target = serde_json::from_value(json!({ "kustomize": { "name": "api" } })).unwrap();
    let query = TargetSearch { sources: vec![0, 1], given, with_digest: false };
    for (source_status, is_found) in [(503, false), (401, true)] {
        let shop = Shop::new(404, source_status, json!({ "path": "overlay" })).await;
        let found = search(&mut shop.session(with_pod()).await, &shop.image, &query).await;
        assert!(!matches!(found, Err(ProofError::Refused(_))), "{found:?}");
        assert_eq!(found.is_ok(), is_found, "{source_status}: {found:?}");
    }
}

#[tokio::test]
async fn a_recipe_does_not_guess_at_settings_that_the_api_server_failed_to_give() {
    for (file, api_status, has_recipe) in [
        ("app/Chart.yaml", 500, false),
        ("app/Chart.yaml", 403, true),
        ("app/kustomization.yaml", 500, false),
        ("app/kustomization.yaml", 403, true),
    ] {
        let shop = Shop::new(api_status, 401, json!({ "path": "overlay" })).await;
        let block = if file == "app/Chart.yaml" { "helm: {}" } else { "kustomize: {}" };
        let first = repository(&[
            (file, Entry::File(b"{}".as_slice().into())),
            ("app/.argocd-source.yaml", Entry::File(block.as_bytes().into())),
        ]);
        let recipe = shop.session(first).await.recipe(0).await.map(drop);
        assert_eq!(recipe.is_ok(), has_recipe, "{file}, {api_status}: {recipe:?}");
    }
}

#[tokio::test]
async fn an_override_file_that_is_too_large_is_not_passed_over() {
    let shop = Shop::new(404, 401, json!({ "path": "overlay" })).await;
    let first = repository(&[("app/.argocd-source.yaml", Entry::TooLarge(1))]);
    let error = shop.session(first).await.recipe(0).await.unwrap_err();
    assert!(error.to_string().contains("is over the limit of 1 bytes"), "{error}");
}
