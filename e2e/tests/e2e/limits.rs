//! Each default limit from just under and just over, on one operator whose memory is capped.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::git_proxy::{Fault, GitProxy};
use landfall_e2e::{PASSWORD, Scenario, USER, WEBHOOK_SECRET, eventually, oversized};
use serde_json::json;

use crate::{assert_says, message};

crate::tests![under_and_over];

const HOST: &str = "oversized.example.com";
const MIB: usize = 1 << 20;
/// For the operator's heap and stacks. It is what the chart's limit leaves beside three renderers.
const CAP: usize = 512 * MIB;
const WRITTEN: (&str, &str) = ("AwaitingRefresh", "");

/// A member, and the reason and words that it must come to.
type Case = (Member, (&'static str, &'static str));

fn member(s: &Scenario, name: &str, repository: &str, spec: &str) -> Result<Member> {
    let mut spec = s.yaml(spec)?;
    spec["interval"] = "1h".into();
    let member =
        Member::new(s.sibling(name).name, &s.expand("${GIT}"), vec![format!("{HOST}/{repository}")], spec);
    Ok(Member { labels: s.labels.clone(), ..member })
}

fn of_registry(s: &Scenario) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (kind, under, over, refusal) in [
        ("tags", 500_000, 500_001, ("LimitExceeded", "limits.tags")),
        ("manifest", 4 * MIB, 4 * MIB + 1, ("LimitExceeded", "limits.manifestBytes")),
        ("config", 4 * MIB, 4 * MIB + 1, ("LimitExceeded", "limits.manifestBytes")),
        ("slow", 25, 31, ("RegistryUnavailable", "no answer within 30s")),
    ] {
        for (size, expected) in [(under, WRITTEN), (over, refusal)] {
            let name = format!("{kind}-{size}");
            // The platform is in the config blob.
            let image = json!({ "select": { "platforms": ["linux/amd64"] } });
            cases.push((Member { image, ..member(s, &name, &name, "{}")? }, expected));
        }
    }
    let many = Member { images: vec![format!("{HOST}/plain"); 100], ..member(s, "images", "plain", "{}")? };
    cases.push((many, WRITTEN));
    Ok(cases)
}

/// A Deployment whose manifest has this many bytes once it has the new tag.
fn chart(name: &str, bytes: usize) -> [(String, String); 2] {
    let head = "---\n# Source: big/templates/api.yaml\n";
    let manifest = format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: api}}, spec: {{template: {{spec: {{containers: [{{name: api, image: '{HOST}/plain:TAG..'}}]}}}}}}}}\n#"
    );
    let padding = bytes.saturating_sub(head.len() + manifest.len() + 1);
    let template = manifest.replace("TAG..", "{{ .Values.i0.tag }}")
        + &format!(r#"{{{{ if eq .Values.i0.tag "1.1.0" }}}}{{{{ repeat {padding} "x" }}}}{{{{ end }}}}"#);
    [
        (format!("{name}/Chart.yaml"), "{apiVersion: v2, name: big, version: 1.0.0}".into()),
        (format!("{name}/templates/api.yaml"), template),
    ]
}

async fn of_renders(s: &Scenario) -> Result<Vec<Case>> {
    let (mut cases, mut files) = (Vec::new(), Vec::new());
    for (name, bytes, expected) in [
        ("prints-under", 64 * MIB, WRITTEN),
        ("prints-over", 64 * MIB + 1, ("LimitExceeded", "limits.renderBytes")),
        ("sleeps-54", 0, WRITTEN),
        ("sleeps-61", 0, ("LimitExceeded", "limits.renderTimeout")),
    ] {
        files.extend(chart(name, bytes));
        cases.push((
            Member { path: name.into(), ..member(s, name, "plain", "preflight: Required")? },
            expected,
        ));
    }
    s.repository().commit(&files).await?;
    Ok(cases)
}

/// Each has a repository of its own, and a network before it.
async fn of_git(s: &Scenario) -> Result<(Vec<Case>, Vec<GitProxy>)> {
    let (mut cases, mut proxies) = (Vec::new(), Vec::new());
    for (name, bytes, seconds, expected) in [
        ("git-112", 0, 112, WRITTEN),
        ("git-121", 0, 121, ("GitFailed", "no end within 120s")),
        ("file-under", 10 * MIB, 0, WRITTEN),
        ("file-over", 10 * MIB + 1, 0, ("LimitExceeded", "limits.fileBytes")),
    ] {
        let (own, proxy, values) =
            (s.sibling(name), GitProxy::start(&s.lab.gitea.url).await?, "i0:\n  tag: 1.0.0\n#");
        let values = format!("{values}{}\n", "x".repeat(bytes.saturating_sub(values.len() + 1)));
        own.repository()
            .commit(&[("chart/Chart.yaml".into(), "name: a\n".into()), ("chart/values.yaml".into(), values)])
            .await?;
        own.secret(&own.name, json!({ "url": proxy.server.url, "username": USER, "password": PASSWORD }))
            .await?;
        proxy.set(Fault::Slow(Duration::from_secs(seconds)));
        let spec = format!(
            "writeBack: {{method: Git, git: {{target: HelmValues, secretRef: {{name: {}}}}}}}",
            own.name
        );
        let member = Member {
            repo_url: proxy.url(&own.name),
            has_parameters: false,
            ..member(s, name, "plain", &spec)?
        };
        cases.push((member, expected));
        proxies.push(proxy);
    }
    Ok((cases, proxies))
}

async fn under_and_over(mut s: Scenario) -> Result<()> {
    let registry = oversized::start().await?;
    let config =
        json!({ "registries": [{ "host": HOST, "url": registry.url }], "allowedRegistries": [HOST] });
    // A new term would start each slow request anew, so no load on the machine may cost the Lease.
    let values = json!({ "config": config, "leaderElection": { "leaseSeconds": 3600 } });
    let [mut pod] = s.own_release(&values.to_string()).await?.pods(Some("own")).await?;
    // A stand-in for a slow chart, which costs no CPU.
    let sleep = r#"case "$*" in *-sleeps-*1.1.0*) name=${3#*-sleeps-}; sleep "$name" ;; esac"#;
    s.lab.programs.script("sleepy/helm", &format!("{sleep}\nPATH=${{PATH#*:}} exec helm \"$@\""))?;
    let sleepy = s.lab.programs.dir().join("sleepy");
    pod.wrapper =
        Some(format!(r#"ulimit -S -d {} && PATH={}:$PATH exec "$@""#, CAP / 1024, sleepy.display()));
    pod.start().await?;

    let (mut cases, proxies) = of_git(&s).await?;
    let members = |cases: &[Case]| cases.iter().map(|(member, _)| member.clone()).collect::<Vec<_>>();
    fleet::create(&s.lab, &members(&cases)).await?;
    proxies[0].until_held().await?;
    proxies[1].until_held().await?;
    proxies[0].set(Fault::None);
    let slowest = tokio::time::sleep(Duration::from_secs(112));

    // Before the operator is busy, since a webhook has only seconds to arrive.
    let too_many =
        Member { images: vec![format!("{HOST}/plain"); 101], ..member(&s, "too-many", "plain", "{}")? };
    assert_says(&s.apply(&too_many.policy().to_string()).await.unwrap_err().to_string(), &["at most 100"]);
    let (http, body) =
        (s.lab.certificates.client()?, json!({ "repository": format!("{HOST}/other") }).to_string());
    for (bytes, status) in [(MIB, 200), (MIB + 1, 413)] {
        let request = http.post(format!("{}/generic", pod.webhooks)).bearer_auth(WEBHOOK_SECRET);
        assert_eq!(request.body(" ".repeat(bytes - body.len()) + &body).send().await?.status(), status);
    }

    let more = [of_registry(&s)?, of_renders(&s).await?].concat();
    fleet::create(&s.lab, &members(&more)).await?;
    cases.extend(more);

    slowest.await;
    for (member, (reason, words)) in cases {
        let is_said = || async {
            let status = fleet::until(&s.lab, std::slice::from_ref(&member), reason).await?.remove(0);
            ensure!(message(&status, "i0").contains(words), "it is {status}");
            Ok(())
        };
        eventually(words, is_said).await.with_context(|| s.lab.programs.last_words(&pod.name))?;
    }
    assert_eq!(s.sibling("images").patches().len(), 1);
    pod.id().await.map(drop)
}
