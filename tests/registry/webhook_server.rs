//! What the webhook server does for all senders alike.

use landfall::config::Config;
use landfall::registry::Hint;
use landfall::webhook::Server;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub const SECRET: &str = "sample-word";
const BODY: &str = r#"{"repository": "team/app"}"#;

pub struct Listening {
    address: String,
    secrets: tempfile::TempDir,
    http: reqwest::Client,
}

impl Listening {
    pub async fn start(
        files: &[(&str, &str)],
        config: &str,
        on_hint: impl Fn(&Hint) -> usize + Send + Sync + 'static,
    ) -> Self {
        rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        let (listener, secrets) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), tempfile::tempdir().unwrap());
        let address = listener.local_addr().unwrap().to_string();
        for (name, content) in files {
            std::fs::write(secrets.path().join(name), content).unwrap();
        }
        let config = Config::parse(config.as_bytes()).unwrap();
        let on_hints = move |hints: Vec<Hint>| std::future::ready(hints.iter().map(&on_hint).sum());
        tokio::spawn(Server::new(listener, secrets.path(), None, &config).unwrap().serve(on_hints));
        Self {
            address,
            secrets,
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    pub fn post(&self, url: &str) -> reqwest::RequestBuilder {
        self.http.post(format!("http://{}{url}", self.address))
    }

    pub async fn send(request: reqwest::RequestBuilder) -> (u16, Value) {
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    async fn generic(&self, secret: &str, body: impl Into<reqwest::Body>) -> u16 {
        Self::send(self.post("/webhook/generic").bearer_auth(secret).body(body)).await.0
    }

    /// Sends the start of a request, and leaves it open.
    async fn begin(&self, rest: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).await.unwrap();
        stream
            .write_all(format!("POST /webhook/generic HTTP/1.1\r\nhost: a\r\n{rest}").as_bytes())
            .await
            .unwrap();
        stream
    }
}

async fn answer(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.map_or("closed".into(), |_| String::from_utf8_lossy(&line[9..]).into())
}

#[tokio::test]
async fn a_secret_is_read_however_it_was_saved_and_changes_with_no_restart() {
    let server = Listening::start(&[], "", |_| 1).await;
    assert_eq!(server.generic(SECRET, BODY).await, 401);
    for (content, status) in [("sample-word\n", 200), ("\u{feff} sample-word\r\n", 200), ("another", 401)] {
        std::fs::write(server.secrets.path().join("generic"), content).unwrap();
        assert_eq!(server.generic(SECRET, BODY).await, status, "{content:?}");
    }
}

#[tokio::test]
async fn a_secret_in_a_url_may_be_encoded_or_not() {
    let server = Listening::start(&[("dockerhub", "a+b/c=")], "", |_| 1).await;
    for (given, status) in [("a+b/c=", 200), ("a%2Bb%2Fc%3D", 200), ("a%20b/c=", 401)] {
        let request = server.post(&format!("/webhook/dockerhub?secret={given}"));
        assert_eq!(Listening::send(request.body(r#"{"repository": {"repo_name": "a/b"}}"#)).await.0, status);
    }
}

/// The example in GitHub's documentation. Its body is no JSON, which is noticed only once it is authentic.
#[tokio::test]
async fn githubs_published_signature_is_accepted() {
    let server = Listening::start(&[("ghcr", "It's a Secret to Everybody")], "", |_| 1).await;
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    for (body, status) in [("Hello, World!", 400), ("Hello, World?", 401)] {
        let request = server.post("/webhook/ghcr").header("x-hub-signature-256", signature);
        assert_eq!(Listening::send(request.body(body)).await.0, status);
    }
}

#[tokio::test]
async fn the_limit_on_a_body_holds_exactly() {
    for (config, limit) in [("", 1 << 20), ("limits: {webhookBytes: 100}", 100)] {
        let server = Listening::start(&[("generic", SECRET)], config, |_| 1).await;
        for (size, status) in [(limit, 200), (limit + 1, 413), (limit + (8 << 20), 413)] {
            assert_eq!(
                server.generic(SECRET, BODY.to_owned() + &" ".repeat(size - BODY.len())).await,
                status,
                "{size}"
            );
        }
    }
}

#[tokio::test]
async fn an_oversized_body_is_refused_before_it_ends() {
    let server = Listening::start(&[("generic", SECRET)], "limits: {webhookBytes: 100}", |_| 1).await;
    let chunked = format!("transfer-encoding: chunked\r\n\r\n65\r\n{}\r\n", " ".repeat(101));
    for rest in ["content-length: 101\r\n\r\n", &chunked] {
        assert_eq!(answer(&mut server.begin(rest).await).await, "413");
    }
}

#[tokio::test]
async fn stalled_senders_hold_up_no_other_and_are_cut_off() {
    let server = Listening::start(&[("generic", SECRET)], "", |_| 1).await;
    let mut in_head = server.begin("").await;
    let mut in_body = Vec::new();
    for _ in 0..100 {
        in_body.push(server.begin("content-length: 1000000\r\n\r\n{").await);
    }
    assert_eq!(server.generic(SECRET, BODY).await, 200);
    crate::stand_in::later(11).await;
    assert_eq!([answer(&mut in_body[0]).await, answer(&mut in_head).await], ["408", "closed"]);
}

#[tokio::test]
async fn senders_that_share_a_secret_are_told_apart_by_their_bodies() {
    let server =
        Listening::start(&[("dockerhub", SECRET), ("quay", SECRET), ("cloudevents", SECRET)], "", |_| 1)
            .await;
    for body in [r#"{"repository": {"repo_name": "a/b"}}"#, r#"{"repository": "a/b", "updated_tags": ["1"]}"#]
    {
        let (status, reply) = Listening::send(server.post("/webhook?secret=sample-word").body(body)).await;
        assert_eq!((status, &reply["scans"]), (200, &1.into()));
    }
}

#[tokio::test]
async fn only_post_delivers_and_a_load_balancer_can_check_health() {
    let server = Listening::start(&[("generic", SECRET)], "", |_| 1).await;
    for (path, status) in [("/webhook/generic", 405), ("/healthz", 200), ("/readyz", 404)] {
        assert_eq!(
            Listening::send(server.http.get(format!("http://{}{path}", server.address))).await.0,
            status
        );
    }
}
