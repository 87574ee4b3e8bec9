//! The real Distribution registry. All of a lab's instances serve the same images.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::process::Child;

use crate::{Programs, Pusher, USER, eventually};

/// bcrypt, of `PASSWORD`.
const PASSWORD_HASH: &str = "$2b$04$mKYRWt8CVWuMCfNMlbFR7.8vnYUNMjUFccM6FF6In/TdEHmrX9JRC";

/// It stops when dropped.
pub struct Distribution {
    /// `127.0.0.1:<port>`
    pub address: String,
    authority: Vec<u8>,
    storage: PathBuf,
    _process: Child,
}

impl Distribution {
    /// It asks for `USER` and `PASSWORD`. `settings` are merged into its configuration.
    pub async fn start(programs: &Programs, port: u16, settings: &Value) -> Result<Self> {
        let (name, address) = (format!("distribution-{port}"), format!("127.0.0.1:{port}"));
        let logins = programs.write(&format!("{name}/htpasswd"), format!("{USER}:{PASSWORD_HASH}\n"))?;
        let storage = programs.dir().join("distribution");
        let mut config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": storage } },
            "http": { "addr": address },
            "auth": { "htpasswd": { "realm": "lab", "path": logins } },
        });
        json_patch::merge(&mut config, settings);
        let config = programs.write(&format!("{name}/config.yaml"), config.to_string())?;
        let mut command = programs.command("docker-registry");
        command.args(["serve", &config]).env("SSL_CERT_FILE", programs.dir().join("tls/authority.crt"));
        // Version 3 sends traces to a fixed port unless it is told not to.
        command.env("OTEL_TRACES_EXPORTER", "none").kill_on_drop(true);
        let process = programs.spawn(&name, &mut command)?;
        let listening = || async { Ok(TcpStream::connect(&address).await?) };
        eventually("Distribution", listening).await.with_context(|| programs.last_words(&name))?;
        Ok(Self {
            address,
            storage,
            authority: programs.read("tls/authority.crt")?.into(),
            _process: process,
        })
    }

    /// Gives an image so many more tags, `build-<number>`. They are written to the storage, which is far quicker than pushing.
    pub fn add_tags(&self, path: &str, from: &str, count: usize) -> Result<()> {
        let tags = self.storage.join(format!("docker/registry/v2/repositories/{path}/_manifests/tags"));
        for number in 0..count {
            let folder = tags.join(format!("build-{number}/current"));
            std::fs::create_dir_all(&folder)?;
            std::fs::hard_link(tags.join(from).join("current/link"), folder.join("link"))?;
        }
        Ok(())
    }

    /// For an instance without TLS.
    pub fn pusher(&self) -> Pusher {
        Pusher { address: self.address.clone(), is_tls: false, authority: self.authority.clone() }
    }
}
