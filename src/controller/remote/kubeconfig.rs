//! Reads a kubeconfig that a policy's author has supplied. It may run no program, and read none of landfall's files.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::ByteString;
use reqwest::header::HeaderValue;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use url::Url;

use crate::json::{at, list, text};
use crate::net::{self, HttpClients};
use crate::yaml::typed;

/// In this order. The last two are Flux's and Cluster API's.
const KEYS: [&str; 4] = ["kubeconfig", "config", "value", "value.yaml"];

/// Each field of a cluster or a user that is refused, and what it would do.
const REFUSED: [(&str, &str); 12] = [
    ("exec", "would run a program"),
    ("auth-provider", "would run a program"),
    ("tokenFile", "would read a file"),
    ("client-certificate", "would read a file"),
    ("client-key", "would read a file"),
    ("certificate-authority", "would read a file"),
    ("proxy-url", "would send the login through a proxy"),
    ("insecure-skip-tls-verify", "would send the login to an unverified server"),
    ("tls-server-name", "would verify another name than the server's"),
    ("username", "is no token and no certificate"),
    ("as", "would impersonate a user"),
    ("as-groups", "would impersonate a group"),
];

pub struct RemoteCluster {
    pub server: Url,
    pub http: reqwest::Client,
    pub authorization: Option<HeaderValue>,
}

impl RemoteCluster {
    /// The error follows the Secret's name in a sentence. It quotes nothing of the content.
    pub fn from_secret(data: &BTreeMap<String, ByteString>) -> Result<Self, String> {
        let only = || data.values().next().filter(|_| data.len() == 1);
        let content =
            KEYS.iter().find_map(|key| data.get(*key)).or_else(only).ok_or("has no key kubeconfig")?;
        let config = typed::documents_of(&content.0).ok().and_then(|all| all.into_iter().next());
        let config = config.ok_or("holds no kubeconfig in YAML or JSON")?;
        let context = entry(&config, "context", text(&config, "/current-context"))?;
        let cluster = entry(&config, "cluster", text(context, "/cluster"))?;
        let user = entry(&config, "user", text(context, "/user"))?;
        let is_set = |value: &Value| !matches!(value, Value::Null | Value::Bool(false)) && value != "";
        let has = |field: &str| [cluster, user].iter().any(|part| part.get(field).is_some_and(is_set));
        if let Some((field, harm)) = REFUSED.iter().find(|(field, _)| has(field)) {
            return Err(format!(
                "has a kubeconfig with {field}, which {harm}; give it certificate-authority-data, and token or \
                 client-certificate-data and client-key-data"
            ));
        }

        let server = Url::parse(text(cluster, "/server").trim()).ok();
        let server = server.filter(|url| url.scheme() == "https" && url.authority().find('@').is_none());
        let server = server.ok_or("has a kubeconfig whose server is no https:// address")?;
        if net::is_refused_url(&server) {
            return Err(
                "has a kubeconfig whose server is a link-local or cloud metadata address, which is refused"
                    .into(),
            );
        }
        let token = Some(text(user, "/token").trim()).filter(|token| !token.is_empty());
        let authorization =
            token.map(|token| net::authorization("Bearer", token).ok_or_else(|| unusable("token")));
        let chain = certificates(user, "client-certificate-data")?;
        let key = || {
            let pem = decoded(user, "client-key-data")?;
            PrivateKeyDer::from_pem_slice(&pem).map_err(|_| unusable("client-key-data"))
        };
        let identity = match (chain.is_empty(), token) {
            (true, None) => {
                return Err("has a kubeconfig with no token and no client-certificate-data".into());
            }
            (true, Some(_)) => None,
            (false, _) => Some((chain, key()?)),
        };
        let clients = HttpClients::new(certificates(cluster, "certificate-authority-data")?, identity, None)
            .map_err(|error| format!("has a kubeconfig in which {error}"))?;
        Ok(Self { server, http: clients.identified, authorization: authorization.transpose()? })
    }
}

/// The context, cluster or user of this name. With no name, the only one.
fn entry<'a>(config: &'a Value, kind: &str, name: &str) -> Result<&'a Value, String> {
    let found = match list(config, &format!("/{kind}s")) {
        [only] if name.is_empty() => Some(only),
        all => all.iter().find(|entry| text(entry, "/name") == name),
    };
    let missing = || format!("has a kubeconfig whose current-context leads to no {kind}");
    found.map(|entry| at(entry, &format!("/{kind}"))).ok_or_else(missing)
}

fn unusable(field: &str) -> String {
    format!("has a kubeconfig whose {field} cannot be read")
}

fn decoded(part: &Value, field: &str) -> Result<Vec<u8>, String> {
    let encoded: String = text(part, &format!("/{field}")).split_whitespace().collect();
    let pem = BASE64_STANDARD.decode(encoded).map_err(|_| unusable(field))?;
    Ok(net::tls::without_byte_order_mark(&pem).into())
}

/// Empty if the field is absent.
fn certificates(part: &Value, field: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let pem = decoded(part, field)?;
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(&pem).map(Result::ok).collect();
    all.filter(|all| pem.is_empty() || !all.is_empty()).ok_or_else(|| unusable(field))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(key: &str, text: &str) -> Result<String, String> {
        let data = BTreeMap::from([
            (key.to_owned(), ByteString(text.into())),
            ("note".into(), ByteString::default()),
        ]);
        let cluster = RemoteCluster::from_secret(&data)?;
        Ok(format!("{} {}", cluster.server, cluster.authorization.unwrap().to_str().unwrap()))
    }

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: b\ncontexts:\n- {{name: a, context: {{cluster: c, user: tool}}}}\n- name: b\n  context: {{cluster: c, user: u}}\n\
             clusters:\n- name: c\n  cluster: {{{cluster}}}\nusers:\n- {{name: tool, user: {{exec: {{command: never}}}}}}\n- name: u\n  user: {{{user}}}\n"
        )
    }

    const SERVER: &str = "server: 'https://127.0.0.1:6443/k8s'";

    #[test]
    fn a_kubeconfig_is_read_however_it_was_saved() {
        let plain = kubeconfig(
            &format!("{SERVER}, insecure-skip-tls-verify: false"),
            "token: \"s3cret\\n\", exec: null",
        );
        let json = typed::documents_of(plain.as_bytes()).unwrap()[0].to_string();
        for (key, text) in [
            ("kubeconfig", plain.clone()),
            ("value", format!("\u{feff}{}", plain.replace('\n', "\r\n"))),
            ("config", format!("# staging\n---\n{plain}")),
            ("value.yaml", json),
        ] {
            assert_eq!(read(key, &text).as_deref(), Ok("https://127.0.0.1:6443/k8s Bearer s3cret"), "{key}");
        }
    }

    #[test]
    fn what_could_run_read_or_leak_anything_is_refused_and_not_quoted() {
        let with = |more: &str| format!("{SERVER}, {more}");
        for (cluster, user, expected) in [
            (SERVER.into(), "token: s3cret, exec: {command: s3cret}", "exec, which would run a program"),
            (SERVER.into(), "auth-provider: {name: gcp}", "auth-provider, which would run a program"),
            (SERVER.into(), "tokenFile: /s3cret", "tokenFile, which would read a file"),
            (SERVER.into(), "client-key: /s3cret", "client-key, which would read a file"),
            (with("certificate-authority: /s3cret"), "token: a", "certificate-authority, which would read"),
            (with("proxy-url: 'http://127.0.0.1:1'"), "token: a", "proxy-url"),
            (with("insecure-skip-tls-verify: true"), "token: a", "unverified server"),
            (
                with("certificate-authority-data: czNjcmV0"),
                "token: a",
                "certificate-authority-data cannot be read",
            ),
            ("server: 'http://127.0.0.1'".into(), "token: a", "no https:// address"),
            ("server: 'https://a:s3cret@127.0.0.1'".into(), "token: a", "no https:// address"),
            ("server: 'https://169.254.0.1'".into(), "token: a", "link-local"),
            (SERVER.into(), "", "no token"),
            (SERVER.into(), "token: \"s3cret\\nX: y\"", "token cannot be read"),
            ("s3cret: [".into(), "", "no kubeconfig in YAML"),
        ] {
            let error = read("kubeconfig", &kubeconfig(&cluster, user)).unwrap_err();
            assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
        }
        assert_eq!(read("other", "{}").unwrap_err(), "has no key kubeconfig");
    }
}
