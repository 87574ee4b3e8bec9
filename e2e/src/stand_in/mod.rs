//! Stand-ins for what cannot run in the lab, or is too slow to build for every test run. They follow
//! their originals' source and documentation, and use none of landfall's code.

pub mod application_sets;
pub mod argocd;
pub mod collector;
pub mod forges;
pub mod git_proxy;
mod mutual_tls;
pub mod oversized;
pub mod pods;
pub mod receivers;
pub mod workloads;

use std::net::SocketAddr;

use axum::serve::Listener;
use jiff::Timestamp;
use serde_json::Value;
use tokio::net::TcpListener;

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Kubernetes leaves out a number that is zero.
fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

/// The time as Kubernetes writes it, in whole seconds.
fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

fn seconds_since(time: &Value) -> i64 {
    text(time).parse().map_or(i64::MAX, |time: Timestamp| Timestamp::now().as_second() - time.as_second())
}

/// A server on loopback, which stops when this is dropped.
pub struct Server {
    /// `http://127.0.0.1:<port>`
    pub url: String,
    _task: tokio::task::JoinSet<std::io::Result<()>>,
}

impl Server {
    async fn start(routes: axum::Router) -> anyhow::Result<Self> {
        Self::on(Self::bind().await?, routes)
    }

    async fn bind() -> std::io::Result<TcpListener> {
        TcpListener::bind("127.0.0.1:0").await
    }

    fn on(listener: impl Listener<Addr = SocketAddr>, routes: axum::Router) -> anyhow::Result<Self> {
        let (url, mut task) = (format!("http://{}", listener.local_addr()?), tokio::task::JoinSet::new());
        task.spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, _task: task })
    }
}
