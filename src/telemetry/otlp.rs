//! The exporter of traces, as the standard `OTEL_*` variables ask for it.

use std::path::Path;
use std::time::Duration;

use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use reqwest::blocking::Client;
use reqwest::{Certificate, Identity};

use crate::net::tls;

/// `None` if no variable asks for traces.
pub fn provider() -> Result<Option<SdkTracerProvider>, String> {
    if !is_wanted(|name| std::env::var(name).ok())? {
        return Ok(None);
    }
    // The blocking client cannot be made on a thread of tokio's.
    let client = std::thread::spawn(client).join().map_err(|_| "cannot make an HTTP client")??;
    let exporter = SpanExporter::builder()
        .with_http()
        .with_http_client(client)
        .build()
        .map_err(|error| error.to_string())?;
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let mut resource = Resource::builder().with_attribute(version);
    let given = Resource::builder().build().get(&Key::new("service.name"));
    if given.is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        resource = resource.with_service_name("landfall");
    }
    Ok(Some(
        SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build(),
    ))
}

/// The SDK's own client reads none of the variables for certificates.
fn client() -> Result<Client, String> {
    let setting = |name: &str| {
        of_traces(name, |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()))
    };
    let read = |path: String| tls::read(Path::new(path.trim())).map_err(|error| error.to_string());
    let timeout = setting("TIMEOUT").and_then(|text| text.trim().parse().ok()).map(Duration::from_millis);
    let mut builder = Client::builder().timeout(timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT));
    if let Some(path) = setting("CERTIFICATE") {
        let roots = tls::certificates(Path::new(path.trim())).map_err(|error| error.to_string())?;
        builder = builder.tls_certs_merge(roots.iter().filter_map(|root| Certificate::from_der(root).ok()));
    }
    match (setting("CLIENT_CERTIFICATE"), setting("CLIENT_KEY")) {
        (Some(chain), Some(key)) => {
            let identity = Identity::from_pem(&[read(chain)?, read(key)?].join(&b'\n'));
            builder = builder
                .identity(identity.map_err(|_| "the OTLP client certificate or its key is not in PEM form")?);
        }
        (None, None) => {}
        _ => {
            return Err(
                "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY need each other; set both".into()
            );
        }
    }
    builder.build().map_err(|error| error.to_string())
}

fn of_traces(setting: &str, read: impl Fn(&str) -> Option<String>) -> Option<String> {
    read(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| read(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

/// Whether the variables ask for traces, and in a way that landfall supports. The SDK reads all other
/// variables itself. Left alone, it would send to localhost when no endpoint is set, and use HTTP whatever
/// protocol is asked for.
fn is_wanted(read: impl Fn(&str) -> Option<String>) -> Result<bool, String> {
    let read =
        |name: &str| read(name).map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty());
    let of_traces = |setting: &str| of_traces(setting, read);
    let exporters = read("OTEL_TRACES_EXPORTER");
    let is_asked = exporters.as_ref().map_or(of_traces("ENDPOINT").is_some(), |given| given != "none");
    if !is_asked || read("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
        return Ok(false);
    }
    if let Some(other) = exporters.filter(|given| given.split(',').all(|name| name.trim() != "otlp")) {
        return Err(format!("OTEL_TRACES_EXPORTER is {other}, and landfall has only otlp"));
    }
    match of_traces("PROTOCOL").filter(|protocol| protocol != "http/protobuf") {
        Some(other) => Err(format!(
            "the OTLP protocol is {other}; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, which collectors take on port 4318"
        )),
        None => Ok(true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces_are_sent_only_where_a_variable_asks() {
        for (variables, expected) in [
            ("", Ok(false)),
            ("EXPORTER_OTLP_ENDPOINT=", Ok(false)),
            ("EXPORTER_OTLP_ENDPOINT=a", Ok(true)),
            ("EXPORTER_OTLP_TRACES_ENDPOINT=a", Ok(true)),
            ("TRACES_EXPORTER=console,otlp", Ok(true)),
            ("EXPORTER_OTLP_ENDPOINT=a TRACES_EXPORTER=none", Ok(false)),
            ("EXPORTER_OTLP_ENDPOINT=a SDK_DISABLED=TRUE", Ok(false)),
            ("EXPORTER_OTLP_PROTOCOL=grpc", Ok(false)),
            ("EXPORTER_OTLP_ENDPOINT=a EXPORTER_OTLP_PROTOCOL=grpc", Err(())),
            (
                "EXPORTER_OTLP_ENDPOINT=a EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf",
                Ok(true),
            ),
            ("TRACES_EXPORTER=zipkin", Err(())),
        ] {
            let read = |name: &str| {
                variables
                    .split(' ')
                    .find_map(|pair| Some(pair.strip_prefix(&name[5..])?.strip_prefix('=')?.into()))
            };
            assert_eq!(is_wanted(read).map_err(drop), expected, "{variables}");
        }
    }
}
