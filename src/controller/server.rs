//! The metrics port: `/metrics`, `/healthz`, `/readyz`, and the hints that other replicas relay.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use jiff::Timestamp;
use tokio::net::TcpListener;

use super::relay;
use super::replica::Replica;
use crate::registry::Hint;
use crate::runtime::Supervisor;
use crate::telemetry::metrics::{self, FleetGauges};
use crate::telemetry::{Trace, Traced};

pub async fn serve(listener: TcpListener, replica: Arc<Replica>) {
    let routes = Router::new()
        .route("/healthz", get(health).with_state(replica.supervisor.clone()))
        .route("/readyz", get(readiness))
        .route("/metrics", get(scrape))
        .route(relay::ROUTE, post(hints));
    axum::serve(listener, routes.with_state(replica)).await.ok();
}

/// Fails only for what a restart of the process might mend: a task that panics whenever it is started again.
async fn health(State(supervisor): State<Supervisor>) -> (StatusCode, String) {
    let kinds = supervisor.crash_looping();
    if kinds.is_empty() {
        return (StatusCode::OK, "ok\n".into());
    }
    (
        StatusCode::SERVICE_UNAVAILABLE,
        format!("tasks keep panicking: {}; the log says why\n", kinds.join(", ")),
    )
}

/// A standby is ready too: it takes webhooks. An outage of a registry is reported on the policies that use it.
async fn readiness(State(replica): State<Arc<Replica>>) -> (StatusCode, &'static str) {
    if replica.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "Applications, policies or the Lease have not been read yet; the log says why\n",
        )
    }
}

async fn scrape(State(replica): State<Arc<Replica>>) -> impl IntoResponse {
    // It takes locks that the workers hold, and so must not take the Lease's thread.
    let text = tokio::task::spawn_blocking(move || {
        let workers = replica.workers.read().clone();
        metrics::scrape(workers.map(|workers| {
            let images = replica.cache.read().policies.census(Timestamp::now());
            FleetGauges { images, owed_to_git: workers.git.unpushed() }
        }))
    });
    ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text.await.unwrap_or_default())
}

async fn hints(State(replica): State<Arc<Replica>>, request: Request) -> Result<Json<usize>, StatusCode> {
    let (head, body) = request.into_parts();
    let header =
        |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !header(AUTHORIZATION.as_str())
        .strip_prefix("Bearer ")
        .is_some_and(|token| replica.relay.admits(token))
    {
        return Err(StatusCode::UNAUTHORIZED);
    }
    // One event can be a hint for several hosts.
    let most = replica.settings.limits.webhook_bytes.saturating_mul(8).max(1 << 20);
    let body = axum::body::to_bytes(body, most).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let hints: Vec<Hint> = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    let span = tracing::info_span!("relay", otel.kind = "server")
        .caused_by(&Trace::from_header(header(Trace::HEADER)));
    Ok(Json(span.in_scope(|| replica.apply_hints(&hints))))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn healthz_names_a_task_that_keeps_panicking_until_it_is_no_longer_wanted() {
        let supervisor = Supervisor::default();
        let health_later = async || {
            tokio::time::sleep(Duration::from_secs(10)).await;
            health(State(supervisor.clone())).await
        };
        let task = supervisor.spawn("git repository", || async { panic!("on purpose") });
        let failing = "tasks keep panicking: git repository; the log says why\n";
        assert_eq!(health_later().await, (StatusCode::SERVICE_UNAVAILABLE, failing.into()));
        drop(task);
        assert_eq!(health_later().await, (StatusCode::OK, "ok\n".into()));
    }
}
