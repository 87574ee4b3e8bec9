//! Fleets, races and faults, with a stand-in for the network before the real Gitea.

use std::time::Duration;

use anyhow::{Result, ensure};
use landfall_e2e::fleet::{self, Member};
use landfall_e2e::git_proxy::{FETCH, Fault, GitProxy, LISTING, PUSH, PUSH_LISTING};
use landfall_e2e::{PASSWORD, Programs, Scenario, USER, eventually};
use serde_json::{Value, json};

use crate::{assert_says, by_git, message, settled, update};

crate::tests![
    case_34_push_race,
    case_44_one_repository,
    case_45_nothing_leaks,
    one_bad_application,
    a_reset_branch_stays_reset,
    a_lost_answer,
    a_long_history,
    limits_and_defaults
];

pub async fn proxy(s: &Scenario) -> Result<GitProxy> {
    let proxy = GitProxy::start(&s.lab.gitea.url).await?;
    s.secret("${NAME}", json!({ "url": proxy.server.url, "username": USER, "password": PASSWORD })).await?;
    Ok(proxy)
}

/// A settled Application and policy, both behind the proxy.
pub async fn behind(s: &Scenario, proxy: &GitProxy) -> Result<()> {
    settled(
        s,
        &format!("source: {{repoURL: '{}', path: chart}}", proxy.url(&s.name)),
        &by_git("secretRef: {name: '${NAME}'}"),
    )
    .await
}

/// Settled, and scanning only when they are told to.
async fn members(s: &Scenario, proxy: &GitProxy, count: usize) -> Result<Vec<Member>> {
    s.commit(&[]).await?;
    s.push("api", "1.0.0").await?;
    let spec = s.yaml("{interval: 1h, writeBack: {method: Git, git: {secretRef: {name: '${NAME}'}}}}")?;
    let member = |index| {
        Member::new(
            format!("{}-{index}", s.name),
            &proxy.url(&s.name),
            vec![s.expand("${IMAGES}/api")],
            spec.clone(),
        )
    };
    let members: Vec<Member> = (0..count).map(member).collect();
    fleet::create(&s.lab, &members).await?;
    fleet::until(&s.lab, &members, "Running").await?;
    Ok(members)
}

async fn release(s: &Scenario, tag: &str) -> Result<()> {
    s.push("api", tag).await?;
    s.lab.operator.hint(&s.lab.certificates.client()?, &s.expand("${IMAGES}/api")).await.map(drop)
}

async fn case_34_push_race(s: Scenario) -> Result<()> {
    let proxy = proxy(&s).await?;
    let members = members(&s, &proxy, 10).await?;
    // Someone else pushes before the server has told landfall where the branch is, and after.
    for (round, (moment, tag)) in [(PUSH_LISTING, "1.1.0"), (PUSH, "1.2.0")].into_iter().enumerate() {
        proxy.set(Fault::Before(moment));
        release(&s, tag).await?;
        proxy.until_held().await?;
        s.repository().commit(&[("outside.txt".into(), tag.into())]).await?;
        proxy.set(Fault::None);
        let pushed = || async {
            let statuses = fleet::until(&s.lab, &members, "AwaitingRefresh").await?;
            ensure!(statuses.iter().all(|status| status["images"][0]["desired"] == tag));
            Ok(())
        };
        eventually(tag, pushed).await?;
        assert_eq!(s.repository().file("main", "outside.txt").await?, tag);
        assert_eq!(s.repository().updates("main").await?.len(), 10 * (round + 1));
    }
    let events = s.sibling("0").events_until("AwaitingRefresh").await?;
    assert!(!events.contains(&"GitFailed".into()), "a race is no failure");
    Ok(())
}

async fn case_44_one_repository(s: Scenario) -> Result<()> {
    let proxy = proxy(&s).await?;
    let members = members(&s, &proxy, 100).await?;
    proxy.set(Fault::Slow(Duration::from_secs(1)));
    let before = proxy.count(LISTING);
    release(&s, "1.1.0").await?;
    fleet::until(&s.lab, &members, "AwaitingRefresh").await?;
    assert_eq!(s.repository().updates("main").await?.len(), 100);
    let (listings, pushes) = (proxy.count(LISTING) - before, proxy.count(PUSH));
    assert!(listings <= 10 && pushes <= 10, "{listings} listings and {pushes} pushes");
    Ok(())
}

async fn one_bad_application(s: Scenario) -> Result<()> {
    let proxy = proxy(&s).await?;
    let mut members = members(&s, &proxy, 8).await?;
    let (broken, refused) = (members.remove(2), members.remove(4));
    s.repository()
        .commit(&[(format!("chart/.argocd-source-{}.yaml", broken.name), "helm:\n\tparameters: []\n".into())])
        .await?;
    let hook = format!(
        "read old new _; if git log --format=%s $old..$new | grep -q ' {} '; then echo \"$new is frozen\"; exit 1; fi",
        refused.name
    );
    s.repository().hook(&hook)?;
    release(&s, "1.1.0").await?;

    fleet::until(&s.lab, &members, "AwaitingRefresh").await?;
    let status = &fleet::until(&s.lab, std::slice::from_ref(&broken), "WriteRefused").await?[0];
    assert_says(message(status, "i0"), &[&format!("{}.yaml, line 2", broken.name)]);
    let status = &fleet::until(&s.lab, &[refused], "GitFailed").await?[0];
    assert_says(message(status, "i0"), &["<commit> is frozen"]);
    assert_eq!(s.repository().updates("main").await?.len(), 6);
    Ok(())
}

async fn a_reset_branch_stays_reset(s: Scenario) -> Result<()> {
    let proxy = proxy(&s).await?;
    behind(&s, &proxy).await?;
    s.repository().commit(&[("leaked.txt".into(), "oops".into())]).await?;
    proxy.set(Fault::Before(PUSH_LISTING));
    s.push("api", "1.1.0").await?;
    proxy.until_held().await?;
    s.repository().served(&["update-ref", "refs/heads/main", "main~1"]).await?;
    proxy.set(Fault::None);
    s.until("{reason: Running, history: [{to: 1.1.0}]}").await?;
    assert!(s.repository().file("main", "leaked.txt").await.is_err());
    Ok(())
}

async fn a_lost_answer(s: Scenario) -> Result<()> {
    let proxy = proxy(&s).await?;
    behind(&s, &proxy).await?;
    proxy.set(Fault::LoseAnswerToPush);
    s.push("api", "1.1.0").await?;
    proxy.until_held().await?;
    s.repository().change(&[], &[&["revert", "--no-edit", "HEAD"]]).await?;
    proxy.set(Fault::None);
    s.until("{reason: EditedElsewhere, history: [{to: 1.1.0}]}").await?;
    assert_eq!(proxy.count(PUSH), 1);
    Ok(())
}

/// More commits than the mirror fetches at first, before it starts and while it runs.
async fn a_long_history(s: Scenario) -> Result<()> {
    let (proxy, repository) = (proxy(&s).await?, s.repository());
    let many = [&["commit", "--quiet", "--allow-empty", "--message=Filler"][..]; 70];
    s.push("api", "1.0.0").await?;
    s.deploy(&format!("source: {{repoURL: '{}', path: chart}}", proxy.url(&s.name))).await?;
    repository.change(&[], &many).await?;
    s.policy(&by_git("target: HelmValues, secretRef: {name: '${NAME}'}")).await?;
    s.until("{reason: Running}").await?;
    for tag in ["1.1.0", "1.2.0"] {
        repository.change(&[], &many).await?;
        update(&s, tag).await?;
    }
    let (fetches, listings) = (proxy.count(FETCH), proxy.count(LISTING));
    proxy.until(LISTING, listings + 3).await?;
    assert_eq!(proxy.count(FETCH), fetches, "nothing is fetched while nothing moves");
    repository.served(&["fsck", "--strict"]).await.map(drop)
}

/// With an operator of its own, so that only this work shows in it.
async fn case_45_nothing_leaks(s: Scenario) -> Result<()> {
    let (gitea, hanging) = (s.lab.tls_gitea().await?, GitProxy::start(&s.lab.gitea.url).await?);
    hanging.set(Fault::Before(LISTING));
    let repository = gitea.repository(&s.name);
    repository.commit(&[("chart/Chart.yaml".into(), "name: a\n".into())]).await?;
    s.push("api", "1.0.0").await?;
    let operator = s.lab.operator.spawn_for(&s.name, &json!({ "limits": { "gitTimeout": "3s" } }))?;

    let down = format!("https://127.0.0.1:{}/shop/a.git", s.lab.programs.free_port());
    let mut members = Vec::new();
    for (index, url) in [hanging.url("a"), hanging.url("b"), down]
        .into_iter()
        .chain(vec![gitea.git_url(&s.name); 12])
        .enumerate()
    {
        // Each has a login of its own, and so a listing of its own.
        let (name, data) =
            (format!("m{index}"), json!({ "url": url, "username": USER, "password": PASSWORD }));
        s.apply(&json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name, "namespace": s.name }, "stringData": data }).to_string()).await?;
        let spec: Value = json!({ "interval": "1s", "writeBack": { "method": "Git", "git": { "secretRef": { "name": name } } } });
        members.push(Member {
            namespace: s.name.clone(),
            ..Member::new(name, &url, vec![s.expand("${IMAGES}/api")], spec)
        });
    }
    fleet::create(&s.lab, &members).await?;
    let failed = fleet::until(&s.lab, &members[..3], "GitFailed").await?;
    assert_says(message(&failed[0], "i0"), &["no end within 3s"]);

    let process = format!("/proc/{}", operator.id().unwrap());
    let listings = || gitea.requests(&format!("/shop/{}.git/info/refs", s.name));
    let mut open_files = Vec::new();
    for round in 1..=6 {
        repository.commit(&[("round".into(), round.to_string())]).await?;
        let wanted = listings() + 50;
        eventually("more listings", || async {
            (listings() >= wanted).then_some(()).ok_or(anyhow::anyhow!("too few"))
        })
        .await?;
        open_files.push(std::fs::read_dir(format!("{process}/fd"))?.count());
    }
    let threads = std::fs::read_dir(format!("{process}/task"))?.flatten();
    assert_eq!(
        threads
            .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
            .collect::<String>(),
        ""
    );
    assert!(open_files[5] <= open_files[0] + 15, "{open_files:?}");

    s.lab.cluster.kubectl(&["delete", "iup", "--all", "--namespace", &s.name]).await?;
    let mirrors = s.lab.programs.dir().join(&s.name).join("landfall-mirrors");
    let removed = || async {
        ensure!(std::fs::read_dir(&mirrors)?.count() == 0, "some are left");
        Ok(())
    };
    eventually("the mirrors to go with their policies", removed).await
}

/// With an operator of its own, for its configuration.
async fn limits_and_defaults(s: Scenario) -> Result<()> {
    let repository = s.repository();
    s.commit(&[("chart/.argocd-source.yaml", &"#".repeat(2001))]).await?;
    s.push("api", "1.1.0").await?;
    let commit = json!({ "author": { "name": "Fleet", "email": "fleet@example.com" }, "signOff": true });
    let config =
        json!({ "limits": { "fileBytes": 2000, "mirrorBytes": 100_000 }, "git": { "commit": commit } });
    let _operator = s.lab.operator.spawn_for(&s.name, &config)?;
    let data = json!({ "url": "${GIT}", "username": USER, "password": PASSWORD });
    let metadata = json!({ "name": "git", "namespace": s.name });
    s.apply(
        &json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data })
            .to_string(),
    )
    .await?;
    let spec = s.yaml(
        "{interval: 1s, writeBack: {method: Git, git: {secretRef: {name: git}, commit: {signOff: false}}}}",
    )?;
    let member = Member::new("shop".into(), &s.expand("${GIT}"), vec![s.expand("${IMAGES}/api")], spec);
    let members = [Member { namespace: s.name.clone(), ..member }];
    fleet::create(&s.lab, &members).await?;
    assert_says(
        message(&fleet::until(&s.lab, &members, "LimitExceeded").await?[0], "i0"),
        &["limits.fileBytes"],
    );

    repository.commit(&[("chart/.argocd-source.yaml".into(), "#".repeat(2000))]).await?;
    fleet::until(&s.lab, &members, "AwaitingRefresh").await?;
    let last = repository.served(&["show", "--no-patch", "--format=%an%(trailers)", "main"]).await?;
    assert_eq!(last.trim(), "Fleet", "the policy's own field wins, and the others are the fleet's");

    let noise = Programs::run(s.lab.programs.command("openssl").args(["rand", "-base64", "200000"])).await?;
    repository.commit(&[("noise".into(), noise)]).await?;
    let is_refused = || async {
        let status = &fleet::until(&s.lab, &members, "AwaitingRefresh").await?[0];
        ensure!(
            status["conditions"][0]["message"].as_str().unwrap().contains("limits.mirrorBytes"),
            "{status}"
        );
        Ok(())
    };
    eventually("the limit", is_refused).await
}
