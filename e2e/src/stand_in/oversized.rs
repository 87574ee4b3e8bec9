//! A stand-in for a registry with more in it than a test could push, after the OCI distribution specification.
//!
//! Each repository has `1.1.0`, and its name says what is large: `tags-<count>`, `manifest-<bytes>`,
//! `config-<bytes>` or `slow-<seconds>`.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};

use super::Server;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub async fn start() -> Result<Server> {
    Server::start(axum::Router::new().route("/v2/{name}/{kind}/{reference}", get(serve))).await
}

async fn serve(Path((name, kind, _)): Path<(String, String, String)>) -> Response {
    let size = |of: &str| name.strip_prefix(of).and_then(|number| number.parse::<usize>().ok()).unwrap_or(0);
    if kind == "tags" {
        tokio::time::sleep(Duration::from_secs(size("slow-") as u64)).await;
        let mut tags = String::from(r#"{"tags":["1.1.0""#);
        (1..size("tags-")).for_each(|index| write!(tags, r#","0.0.{index}""#).unwrap_or_default());
        return (tags + "]}").into_response();
    }
    let config = padded(
        &json!({ "os": "linux", "architecture": "amd64", "created": "2026-01-01T00:00:00Z" }),
        size("config-"),
    );
    if kind == "blobs" {
        return config.into_response();
    }
    let descriptor = json!({ "mediaType": "application/vnd.oci.image.config.v1+json", "digest": digest_of(&config), "size": config.len() });
    let manifest = padded(
        &json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": descriptor, "layers": [] }),
        size("manifest-"),
    );
    ([("content-type", MANIFEST), ("docker-content-digest", &digest_of(&manifest))], manifest.clone())
        .into_response()
}

fn padded(document: &Value, size: usize) -> String {
    let text = document.to_string();
    " ".repeat(size.saturating_sub(text.len())) + &text
}

fn digest_of(text: &str) -> String {
    digest(&SHA256, text.as_bytes())
        .as_ref()
        .iter()
        .fold("sha256:".into(), |hex, byte| format!("{hex}{byte:02x}"))
}
