//! The operator ends between commit, push and status.

use anyhow::Result;
use landfall_e2e::Scenario;
use landfall_e2e::git_proxy::{Fault, GitProxy, LISTING};

use crate::git_faults::{behind, proxy};

crate::tests![alone = true; killed_around_the_push, stopped_while_git_hangs];

async fn kill_at(s: &Scenario, proxy: &GitProxy, fault: Fault, tag: &str) -> Result<()> {
    proxy.set(fault);
    s.push("api", tag).await?;
    proxy.until_held().await?;
    s.lab.operator.stop("KILL").await?;
    proxy.set(Fault::None);
    Ok(())
}

async fn killed_around_the_push(s: Scenario) -> Result<()> {
    let (proxy, repository) = (proxy(&s).await?, s.repository());
    behind(&s, &proxy).await?;
    for (count, fault, tag) in [(1, Fault::LosePush, "1.1.0"), (2, Fault::LoseAnswerToPush, "1.2.0")] {
        kill_at(&s, &proxy, fault, tag).await?;
        assert_eq!(repository.updates("main").await?.len(), count - usize::from(count == 1));
        s.lab.operator.start().await?;
        let status =
            s.until(&format!("{{reason: Running, images: [{{live: [{tag}], pendingWrite: null}}]}}")).await?;
        assert_eq!(
            (repository.updates("main").await?.len(), status["history"].as_array().unwrap().len()),
            (count, count)
        );
        assert_eq!(
            status["images"][0]["lastWrite"]["commit"],
            repository.served(&["rev-parse", "main"]).await?.trim()
        );
    }

    // Someone reverts a commit that the status never heard of.
    kill_at(&s, &proxy, Fault::LoseAnswerToPush, "1.3.0").await?;
    repository.change(&[], &[&["revert", "--no-edit", "HEAD"]]).await?;
    s.lab.operator.start().await?;
    s.until("{reason: EditedElsewhere, history: [{}, {}, {to: 1.3.0}]}").await?;
    s.scans("api", 2).await?;
    assert_eq!(repository.updates("main").await?.len(), 3);
    Ok(())
}

async fn stopped_while_git_hangs(s: Scenario) -> Result<()> {
    let proxy = proxy(&s).await?;
    behind(&s, &proxy).await?;
    proxy.set(Fault::Before(LISTING));
    proxy.until_held().await?;
    let ended = s.lab.operator.stop("TERM").await?;
    let is_clean = !s.lab.operator.path_of("/scratch/landfall-mirrors").exists();
    s.lab.operator.start().await?;
    assert!(ended.success() && is_clean && !s.lab.operator.log().contains("panicked"));
    Ok(())
}
