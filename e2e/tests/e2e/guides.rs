//! The manual's guides, followed with their own YAML and commands.

use anyhow::{Result, ensure};
use landfall_e2e::{PASSWORD, Programs, Scenario, USER, eventually, project};

use crate::chart_steps::publish;
use crate::pull_requests::{merge, requests};
use crate::rollback::{IMPATIENT, push_failing};
use crate::{API, HELM, assert_says, settled};

crate::tests![guide_pull_requests, guide_app_of_apps, guide_incident];

/// A page's blocks in one language, with this scenario's names and a scan each second.
pub fn blocks(s: &Scenario, page: &str, language: &str) -> Result<Vec<String>> {
    let page = std::fs::read_to_string(project(&format!("docs/{page}.md")))?;
    let for_the_lab = |block: &str| {
        let text = block.split("```").next().unwrap().replace("registry.example.com/shop", "${IMAGES}");
        let text = text.replace("https://git.example.com/shop.git", "${GIT}").replace("shop", "${NAME}");
        s.expand(&text.replace("  applicationRef:", "  interval: 1s\n  applicationRef:"))
    };
    Ok(page.split(&format!("```{language}\n")).skip(1).map(for_the_lab).collect())
}

async fn run(s: &Scenario, commands: &str) -> Result<String> {
    let binary = s.lab.operator.as_user()?.as_std().get_program().to_owned();
    let script = format!("landfall() {{ \"$0\" \"$@\"; }}\n{commands}");
    Programs::run(s.lab.programs.command("sh").args(["-e", "-c", &script]).arg(binary)).await
}

async fn until_row(s: &Scenario, command: &str, parts: &[&str]) -> Result<()> {
    let is_shown = || async {
        let table = run(s, command).await?;
        ensure!(table.lines().any(|row| parts.iter().all(|part| row.contains(part))), "it is {table}");
        Ok(())
    };
    eventually(command, is_shown).await
}

async fn guide_pull_requests(s: Scenario) -> Result<()> {
    let page = "guide-pull-requests";
    let [secret, diff, write, wait] = &blocks(&s, page, "sh")?[..] else { panic!("it has other steps") };
    s.push("api", "1.0.0").await?;
    s.deploy(HELM).await?;
    s.lab.programs.write("token.txt", format!("{PASSWORD}\n"))?;
    run(&s, &secret.replace("=bot", &format!("={USER}"))).await?;
    s.apply(&blocks(&s, page, "yaml")?[0]).await?;
    s.push("api", "1.1.0").await?;
    s.until("reason: DryRun").await?;
    assert_says(&run(&s, diff).await?, &["api  1.0.0 → 1.1.0", "Deployment api"]);
    assert!(requests(&s).await?.is_empty());

    run(&s, write).await?;
    s.until("{reason: AwaitingMerge, pullRequest: {}}").await?;
    until_row(&s, "landfall status -n argocd", &[&format!("{}/pulls/1", s.name)]).await?;
    merge(&s, 1, "squash").await?;
    run(&s, wait).await?;
    assert_says(&s.repository().file("main", "chart/values.yaml").await?, &["tag: 1.1.0"]);
    Ok(())
}

async fn guide_app_of_apps(s: Scenario) -> Result<()> {
    let (page, charts) = ("guide-app-of-apps", publish(&s, "1.0.0", &[]).await?);
    s.push("api", "1.0.0").await?;
    let mut manifests = blocks(&s, page, "yaml")?;
    let parent = manifests.pop().unwrap();
    let file = |text: &String| {
        (text.lines().next().unwrap()[2..].to_owned(), text.replace("https://charts.example.com", &charts))
    };
    let files: Vec<(String, String)> = manifests.iter().map(file).collect();
    s.repository().commit(&files).await?;
    s.apply(&parent).await?;
    s.until("reason: Running").await?;

    s.push("api", "1.1.0").await?;
    run(&s, &blocks(&s, page, "sh")?[0]).await?;
    s.until_running("api", &[&s.expand("${IMAGES}/api:1.1.0")]).await?;
    assert_eq!(s.repository().file("main", &files[0].0).await?, files[0].1.replace("1.0.0", "1.1.0"));
    assert_eq!(s.repository().updates("main").await?.len(), 1);
    ensure!(s.patches().is_empty() && s.sibling("root").writes("applications").is_empty());
    // It would deploy the policy again.
    s.lab.cluster.kubectl(&["delete", "application", &s.sibling("root").name]).await.map(drop)
}

async fn guide_incident(s: Scenario) -> Result<()> {
    let steps = blocks(&s, "guide-incident", "sh")?;
    let [status, history, reject, pin, unpin, wait] = &steps[..] else { panic!("it has other steps") };
    settled(&s, IMPATIENT, &format!("{{degradedFor: 1s, {API}}}")).await?;
    push_failing(&s, "1.1.0").await?;
    s.until("reason: Degraded").await?;
    until_row(&s, status, &[&s.name, "Stalled", "Degraded", "landfall explain"]).await?;
    assert_says(&run(&s, history).await?, &["FROM", "1.0.0"]);

    // On the way back, Argo CD can say `Degraded` for a moment. The default lets that pass.
    s.patch_policy("spec: {degradedFor: null}").await?;
    run(&s, reject).await?;
    run(&s, pin).await?;
    s.until_running("api", &[&s.expand("${IMAGES}/api:1.0.0")]).await?;
    run(&s, unpin).await?;
    s.until("{reason: Barred, images: [{desired: 1.0.0}]}").await?;
    s.push("api", "1.1.1").await?;
    run(&s, wait).await?;
    s.until("history: [{to: 1.1.0}, {to: 1.0.0}, {to: 1.1.1}]").await.map(drop)
}
