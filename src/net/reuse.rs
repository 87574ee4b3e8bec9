//! A server may close an idle connection just as a request starts on it. The API server does so after 90 s,
//! which is a multiple of many an interval. That is no outage, so a read is sent again.

use std::time::Duration;

/// Connections that have been idle together are closed together, and that takes a moment to show.
const PAUSES: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(200)];

pub async fn read_again<T, E, F: Future<Output = Result<T, E>>>(
    read: impl Fn() -> F,
    was_cut_off: impl Fn(&E) -> bool,
) -> Result<T, E> {
    for pause in PAUSES {
        match read().await {
            Err(error) if was_cut_off(&error) => tokio::time::sleep(pause).await,
            outcome => return outcome,
        }
    }
    read().await
}
