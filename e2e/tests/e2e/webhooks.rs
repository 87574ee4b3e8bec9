//! Real deliveries. Each policy scans once an hour, so only a webhook can bring the next tag.

use anyhow::{Result, ensure};
use landfall_e2e::{
    Distribution, Image, Operator, PASSWORD, REGISTRY, Scenario, USER, WEBHOOK_SECRET, eventually,
};
use serde_json::{Value, json};

use crate::{HELM, settled};

crate::tests![from_gitea, from_distribution, from_a_pipeline, a_sender_is_turned_on_while_running];

fn hourly(repository: &str, more: &str) -> String {
    let target = "{helm: {tag: api.image.tag, repository: api.image.repository}}";
    format!(
        "{{interval: 1h, images: [{{alias: api, repository: '{repository}', target: {target}, {more}}}]}}"
    )
}

async fn until_live(s: &Scenario, tag: &str) -> Result<()> {
    s.until(&format!("{{reason: Running, images: [{{live: ['{tag}']}}]}}")).await.map(drop)
}

async fn deliver(s: &Scenario, route: &str, authorization: &str, body: &Value) -> Result<(u16, Value)> {
    let request = s.lab.certificates.client()?.post(format!("{}{route}", s.lab.operator.webhooks));
    let reply = request.header("authorization", authorization).json(body).send().await?;
    Ok((reply.status().as_u16(), reply.json().await?))
}

async fn from_gitea(s: Scenario) -> Result<()> {
    // The hooks of an organisation are called for its packages. Its capitals are not in image names.
    let gitea = &s.lab.gitea;
    gitea.post("orgs", json!({ "username": "Hooked" })).await?;
    gitea.push("hooked/api", "1.0.1", &Image::default()).await?;
    s.deploy(HELM).await?;
    s.policy(&hourly(&format!("{REGISTRY}/hooked/api"), "")).await?;
    until_live(&s, "1.0.1").await?;

    for (content_type, tag) in [("json", "1.1.0"), ("form", "1.2.0")] {
        let url = format!("{}/gitea", s.lab.operator.webhooks);
        let config = json!({ "url": url, "content_type": content_type, "secret": WEBHOOK_SECRET });
        let hook = json!({ "type": "gitea", "active": true, "events": ["package"], "config": config });
        let hook = gitea.post("orgs/Hooked/hooks", hook).await?;
        gitea.push("hooked/api", tag, &Image::default()).await?;
        until_live(&s, tag).await?;
        gitea.api(reqwest::Method::DELETE, &format!("orgs/Hooked/hooks/{}", hook["id"]), json!({})).await?;
    }
    Ok(())
}

/// Images are pushed to one instance, which notifies, and read from another: over TLS, with a private
/// authority, a client certificate and a login.
async fn from_distribution(s: Scenario) -> Result<()> {
    let (programs, certificates) = (&s.lab.programs, &s.lab.certificates);
    let endpoint = json!({
        "name": "landfall",
        "url": format!("{}/distribution", s.lab.operator.webhooks),
        "headers": { "Authorization": [format!("Bearer {WEBHOOK_SECRET}")] },
        "timeout": "5s",
    });
    let notifying = json!({ "notifications": { "endpoints": [endpoint] } });
    let writer = Distribution::start(programs, programs.free_port(), &notifying).await?;
    let mut settings = crate::tls::serving(&certificates.server);
    settings["http"]["tls"]["clientcas"] = json!([certificates.authority.certificate]);
    let _reader = Distribution::start(programs, s.lab.distribution_port, &settings).await?;

    writer.pusher().push("team/api", "1.0.1", &Image::default()).await?;
    s.deploy(HELM).await?;
    let login = json!({ "username": USER, "password": PASSWORD, "url": "distribution.example.com" });
    s.secret("${NAME}", login).await?;
    s.policy(&hourly("distribution.example.com/team/api", "pullSecretRef: {name: '${NAME}'}")).await?;
    until_live(&s, "1.0.1").await?;

    let both = Image { platforms: vec!["linux/amd64", "linux/arm64"], ..Image::default() };
    writer.pusher().push("team/api", "1.1.0", &both).await?;
    until_live(&s, "1.1.0").await
}

async fn from_a_pipeline(s: Scenario) -> Result<()> {
    settled(&s, HELM, &hourly("${IMAGES}/api", "")).await?;
    s.push("api", "1.1.0").await?;
    let listings = || s.lab.gitea.requests(&format!("/v2/shop/{}/api/tags/list", s.name));
    let (before, body) = (listings(), json!({ "repository": s.expand("${IMAGES}/api") }));
    let right = format!("Bearer {WEBHOOK_SECRET}");
    for (route, authorization, body, status) in [
        ("/generic", "Bearer wrong", &body, 401),
        ("/generic", "", &body, 401),
        ("/quay", &right, &body, 401),
        ("/generic", &right, &json!({ "image": "a" }), 400),
    ] {
        assert_eq!(deliver(&s, route, authorization, body).await?.0, status, "{route} {authorization}");
    }
    Operator::probe(&format!("{}/readyz", s.lab.operator.probes), 200).await?;
    assert_eq!((listings(), s.patches().len()), (before, 0));

    assert_eq!(deliver(&s, "/generic", &right, &body).await?, (200, json!({ "scans": 1 })));
    until_live(&s, "1.1.0").await?;
    assert!(!s.lab.operator.log().contains(WEBHOOK_SECRET));
    Ok(())
}

/// With argocd-image-updater's URL, and its name for the secret.
async fn a_sender_is_turned_on_while_running(s: Scenario) -> Result<()> {
    settled(&s, HELM, &hourly("${IMAGES}/api", "")).await?;
    s.push("api", "1.1.0").await?;
    let body = s.yaml(
        "{type: PUSH_ARTIFACT, event_data: {repository: {repo_full_name: 'shop/${NAME}/api'},
          resources: [{tag: 1.1.0, resource_url: '${IMAGES}/api:1.1.0'}]}}",
    )?;
    assert_eq!(deliver(&s, "?type=harbor", "sample-word", &body).await?.0, 401);

    let patch = r#"--patch={"stringData": {"webhook.harbor-secret": "sample-word\n"}}"#;
    s.lab.cluster.kubectl(&["patch", "secret", "landfall-webhook", "--namespace=landfall", patch]).await?;
    s.lab.operator.mount(&s.lab.cluster).await?;
    let accepted = || async {
        let reply = deliver(&s, "?type=harbor", "sample-word", &body).await?;
        ensure!(reply == (200, json!({ "scans": 1 })), "{reply:?}");
        Ok(())
    };
    eventually("the new secret", accepted).await?;
    until_live(&s, "1.1.0").await
}
