//! A watch of Applications, which is searched and not parsed, so that it takes little from what is measured.

use std::collections::{HashMap, HashSet};
use std::pin::Pin;

use anyhow::{Context, Result};
use futures::{AsyncBufRead, AsyncBufReadExt};
use jiff::Timestamp;
use kube::api::{ListParams, WatchParams};
use kube::core::Request;
use landfall_e2e::Lab;
use landfall_e2e::fleet::Member;
use memchr::memmem::{find, find_iter};

use super::wait::PATIENCE;
use super::workload::APPLICATIONS;

type Lines = Pin<Box<dyn AsyncBufRead>>;

pub struct Patches {
    client: kube::Client,
    params: WatchParams,
    lines: Lines,
    /// Of the last event.
    version: String,
}

impl Patches {
    /// Of all Applications, from now on.
    pub async fn watch(lab: &Lab) -> Result<Self> {
        Self::new(lab, WatchParams::default()).await
    }

    pub async fn of(lab: &Lab, member: &Member) -> Result<Self> {
        Self::new(lab, WatchParams::default().fields(&format!("metadata.name={}", member.name))).await
    }

    async fn new(lab: &Lab, params: WatchParams) -> Result<Self> {
        let first = lab.cluster.applications().list_metadata(&ListParams::default().limit(1)).await?;
        let (client, version) =
            (lab.cluster.client.clone(), first.metadata.resource_version.context("no version")?);
        Ok(Self { lines: open(&client, &params, &version).await?, client, params, version })
    }

    /// Until each member's spec has `value` once for each of its images. Returns when each was seen to.
    pub async fn until(&mut self, members: &[Member], value: &str) -> Result<HashMap<String, Timestamp>> {
        let mut left: HashSet<&[u8]> = members.iter().map(|member| member.name.as_bytes()).collect();
        let (value, count) = (format!(r#""value":"{value}""#), members[0].images.len());
        let (mut line, mut times) = (Vec::new(), HashMap::new());
        while !left.is_empty() {
            line.clear();
            let read = tokio::time::timeout(PATIENCE, self.lines.read_until(b'\n', &mut line)).await?;
            if read.is_err() || !line.ends_with(b"\n") {
                // The API server ends a watch that falls behind.
                self.lines = open(&self.client, &self.params, &self.version).await?;
                continue;
            }
            let version = between(&line, r#""resourceVersion":""#, "\"");
            let version =
                version.with_context(|| format!("the watch says {}", String::from_utf8_lossy(&line)))?;
            self.version = String::from_utf8_lossy(version).into();
            let spec = between(&line, r#""spec":{"#, r#""status":{"#).unwrap_or_default();
            // It deploys to the namespace of its name.
            let name = between(spec, r#""namespace":""#, "\"").unwrap_or_default();
            if find_iter(spec, &value).count() == count && left.remove(name) {
                times.insert(String::from_utf8_lossy(name).into(), Timestamp::now());
            }
        }
        Ok(times)
    }
}

async fn open(client: &kube::Client, params: &WatchParams, version: &str) -> Result<Lines> {
    // kube allows no watch of over five minutes.
    let (mut head, body) = Request::new(APPLICATIONS).watch(params, version)?.into_parts();
    head.uri = head.uri.to_string().replace("timeoutSeconds=290", "timeoutSeconds=3600").parse()?;
    Ok(Box::pin(client.request_stream(axum::http::Request::from_parts(head, body)).await?))
}

fn between<'a>(text: &'a [u8], start: &str, end: &str) -> Option<&'a [u8]> {
    let rest = &text[find(text, start.as_bytes())? + start.len()..];
    Some(&rest[..find(rest, end.as_bytes())?])
}
