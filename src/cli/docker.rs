//! What `docker login` has stored for the person who runs a command.

use std::path::PathBuf;

use crate::registry::CredentialContext;

pub fn own_logins() -> CredentialContext {
    let given = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = given.or_else(|| Some(std::env::home_dir()?.join(".docker")));
    let docker_config = folder.map(|folder| folder.join("config.json"));
    CredentialContext { docker_config, ..CredentialContext::of_process() }
}
