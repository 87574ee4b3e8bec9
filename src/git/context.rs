//! What all of git's tasks use.

use std::sync::Arc;

use super::access::RepoCredentials;
use super::mirror::Mirrors;
use crate::runtime::Term;

pub struct GitContext {
    pub credentials: Arc<RepoCredentials>,
    pub mirrors: Arc<Mirrors>,
    pub term: Term,
}
