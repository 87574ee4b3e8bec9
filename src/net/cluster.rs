//! One read from the API server, for an object that a login is made from.

use std::time::Duration;

use super::reuse::read_again;

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Forbidden,
    Unanswered,
}

/// `None` if there is no such object.
pub async fn read<T, F: Future<Output = kube::Result<T>>>(
    limit: Duration,
    request: impl Fn() -> F,
) -> Result<Option<T>, Failure> {
    let was_cut_off = |error: &_| matches!(error, kube::Error::Service(_) | kube::Error::HyperError(_));
    match tokio::time::timeout(limit, read_again(request, was_cut_off)).await {
        Ok(Ok(found)) => Ok(Some(found)),
        Ok(Err(kube::Error::Api(status))) if status.code == 404 => Ok(None),
        Ok(Err(kube::Error::Api(status))) if status.code == 403 => Err(Failure::Forbidden),
        Ok(Err(_)) | Err(_) => Err(Failure::Unanswered),
    }
}
