//! The services that do a leader's slow work beside its reconciles.

use super::remote::RemoteUpstreams;
use crate::git::Git;
use crate::notify::Dispatcher;
use crate::registry::{BuildReader, Scanner};
use crate::render::Prover;

pub struct Workers {
    pub scanner: Scanner,
    pub git: Git,
    pub prover: Prover,
    pub upstreams: RemoteUpstreams,
    pub builds: BuildReader,
    pub dispatcher: Dispatcher,
}
