//! Logs, metrics and traces. Logs are made of events alone and traces of spans alone, so a log level adds
//! nothing to a trace.

mod backlog;
pub mod metrics;
mod otlp;
mod trace;

use std::io::IsTerminal;

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::filter::{FilterExt, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

pub use backlog::Backlog;
pub use trace::{Trace, Traced};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    /// Text on a terminal, and JSON elsewhere.
    Auto,
    Json,
    Text,
}

/// Sends the last spans when dropped.
pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Call it once, outside any async runtime.
    pub fn start(filter: EnvFilter, format: LogFormat) -> Self {
        let is_terminal = std::io::stderr().is_terminal();
        // A full disk or a closed pipe must not be reported to the same place, which would panic.
        let lines = fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
        let logs = match (format, is_terminal) {
            (LogFormat::Text, _) | (LogFormat::Auto, true) => lines.with_ansi(is_terminal).boxed(),
            (LogFormat::Json, _) | (LogFormat::Auto, false) => lines.json().flatten_event(true).boxed(),
        };
        let provider = otlp::provider();
        let traces = provider.as_ref().ok().and_then(Option::as_ref).map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("landfall"));
            let layer = layer.with_location(false).with_threads(false).with_tracked_inactivity(false);
            // Libraries' spans hold whole URLs.
            layer.with_filter(filter_fn(|site| site.is_span() && site.target().starts_with("landfall")))
        });
        let logs = logs.with_filter(filter.and(filter_fn(|site| !site.is_span())));
        tracing_subscriber::registry().with(logs).with(traces).init();
        Self(provider.inspect_err(|error| tracing::error!(error, "no traces will be sent")).ok().flatten())
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.take().map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "cannot send the last spans");
        }
    }
}
