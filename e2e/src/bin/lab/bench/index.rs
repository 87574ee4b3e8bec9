//! A Helm repository with a large index, which many policies share: memory, time and requests.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use landfall_e2e::Lab;
use landfall_e2e::fleet::{self, Member};
use serde_json::json;

use super::table::{Row, Table};

const BYTES: usize = 150_000_000;
const VERSIONS: usize = 500;
const POLICIES: usize = 100;
const CHARTS: usize = 20;
const INTERVAL: Duration = Duration::from_secs(5);
const INTERVALS: u32 = 4;

pub async fn measure(lab: &Lab, table: &mut Table) -> Result<()> {
    println!("Reading an index of {} MB…", BYTES / 1_000_000);
    let (body, requests) = (Bytes::from(index()?), Arc::new(AtomicUsize::new(0)));
    let counted = requests.clone();
    // A stand-in for a web server with one file, which never changes.
    let answer = async move |headers: HeaderMap| {
        counted.fetch_add(1, Ordering::Relaxed);
        let status =
            if headers.contains_key("if-none-match") { StatusCode::NOT_MODIFIED } else { StatusCode::OK };
        (status, [("etag", "\"1\"")], body.clone())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let server = tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

    let spec =
        json!({ "interval": format!("{}s", INTERVAL.as_secs()), "dryRun": true, "preflight": "Disabled" });
    let members: Vec<Member> =
        (0..POLICIES).map(|it| Member::new(format!("chart-{it}"), &url, Vec::new(), spec.clone())).collect();
    let (before, started) = (lab.operator.usage().await?, Instant::now());
    for (number, member) in members.iter().enumerate() {
        let source = json!({ "repoURL": url, "chart": format!("chart{}", number % CHARTS), "targetRevision": "1.0.0" });
        let (mut application, mut policy) = (member.application(), member.policy());
        application["spec"]["source"] = source.clone();
        application["status"]["sync"]["comparedTo"]["source"] = source;
        json_patch::merge(&mut policy["spec"], &json!({ "images": null, "charts": [{ "alias": "chart" }] }));
        lab.cluster.apply(&format!("{application}\n---\n{policy}")).await?;
    }
    fleet::until(lab, &members, "DryRun").await?;
    let (took, asked) = (started.elapsed(), requests.load(Ordering::Relaxed));
    tokio::time::sleep(INTERVAL * INTERVALS).await;
    let rate = (requests.load(Ordering::Relaxed) - asked) as f64 / f64::from(INTERVALS);
    let more = lab.operator.usage().await?.peak_memory - before.peak_memory;
    table.add(Row {
        work: format!(
            "An index of {} MB, for {POLICIES} policies on {CHARTS} of its charts",
            BYTES / 1_000_000
        ),
        measured: format!(
            "{:.0} s, {more:.0} MiB more at the peak, then {rate:.1} conditional requests per interval",
            took.as_secs_f64()
        ),
        target: "under 50 MiB more, and about one request",
        holds: Some(more < 50.0 && rate < 1.5),
        ..Row::default()
    });
    server.abort();
    lab.cluster.kubectl(&["delete", "iup,applications", "--all", "--wait=false"]).await?;
    // Its peak must not count for the other parts.
    lab.operator.restart().await
}

/// Each entry has about 1.4 kB, as in large public repositories.
fn index() -> Result<String> {
    let mut text = String::from("apiVersion: v1\nentries:\n");
    let images: String = (0..8).map(|it| format!("        - name: part{it}\n          image: registry.example.com/shop/part{it}:1.2.3-debian-12-r4\n")).collect();
    for chart in (0..).map(|number| format!("chart{number}")) {
        if text.len() >= BYTES {
            break;
        }
        writeln!(text, "  {chart}:")?;
        for version in (0..VERSIONS).map(|minor| format!("1.{minor}.0")) {
            let hash: String = digest(&SHA256, format!("{chart}{version}").as_bytes())
                .as_ref()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            write!(
                text,
                "  - annotations:\n      category: Database\n      images: |\n{images}    apiVersion: v2\n    appVersion: {version}\n    \
                 created: \"2026-01-01T00:00:00.123456789Z\"\n    dependencies:\n    - name: common\n      repository: oci://registry.example.com/charts\n      \
                 version: 2.x.x\n    description: A chart that stands in for a real one, with a description of the usual length.\n    \
                 digest: {hash}\n    home: https://example.com\n    keywords:\n    - one\n    - two\n    maintainers:\n    - name: Example\n      \
                 url: https://example.com/charts\n    name: {chart}\n    sources:\n    - https://example.com/charts/{chart}\n    urls:\n    \
                 - https://charts.example.com/stable/{chart}-{version}.tgz\n    version: {version}\n"
            )?;
        }
    }
    Ok(text)
}
