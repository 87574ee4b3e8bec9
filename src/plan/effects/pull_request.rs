//! What a plan asks of the forge: to open, reword, merge or close a pull request.

use super::contents::{names, rollback_cause, update};
use crate::api::{GitWriteBack, WriteRoute};
use crate::plan::commit_style;
use crate::plan::context::Context;
use crate::plan::git::message::{Contents, Update};
use crate::plan::git::{Access, PullRequestQuery, PullRequestText, Remote};
use crate::plan::head_branch::{BranchPlan, ImageInGit};
use crate::plan::ledger::{Attempt, WriteRecord};
use crate::plan::rollback_cause::RollbackCause;

/// `None` while the policy has nothing to do with a pull request, so that an idle one costs the forge nothing.
pub fn query(
    context: Context<'_>,
    settings: &GitWriteBack,
    branch: &BranchPlan<'_>,
) -> Option<PullRequestQuery> {
    let (file, images) = (branch.file, &branch.images);
    let (given, defaults) = (settings.pull_request.as_ref()?, &context.facts.git_defaults.pull_request);
    let (provider, head) = (file.provider?, file.head()?);
    let due: Vec<String> = images.iter().filter_map(|image| Some(update(image, image.due?).mark())).collect();
    let proposals = images.iter().filter_map(|image| {
        image.kept.or(image.withdrawn).or(image.plan.proposal().map(|proposal| &proposal.write))
    });
    let known = proposals
        .map(|write| (write.ended.is_none(), write.pull_request.clone()))
        .max_by_key(|(is_live, url)| (url.is_some(), *is_live, url.clone()));
    let close = branch.is_spent().then(|| closing_comment(context));
    if due.is_empty() && known.is_none() && close.is_none() {
        return None;
    }

    let remote = &file.answer.query.remote;
    let access = commit_style::secret(context, given.secret_ref.as_ref(), defaults.secret_ref.as_ref())
        .map_or_else(|| remote.access.clone(), Access::Secret);
    let default_api =
        defaults.api_url.clone().filter(|_| defaults.provider.is_none_or(|default| default == provider));
    let auto_merge = commit_style::route(context, settings, true) == WriteRoute::AutoMerge;
    let state = file.head_state();
    Some(PullRequestQuery {
        remote: Remote { url: remote.url.clone(), access },
        provider,
        api_url: given.api_url.clone().or(default_api),
        base: file.state.branch.clone(),
        head: head.into(),
        labels: given.labels.clone().or(defaults.labels.clone()).unwrap_or_default(),
        auto_merge,
        due,
        content: text(context, settings, branch),
        known: known.and_then(|(_, url)| url),
        retry: file.answer.query.retry.clone(),
        generation: context.facts.policy.metadata.generation,
        merge: branch.merge_order(auto_merge),
        merge_method: commit_style::merge_method(context, settings),
        head_commit: state.map(|state| state.tip.clone()),
        is_behind: state.is_some_and(|state| state.is_behind),
        has_ci_files: state.is_some_and(|state| state.has_ci_files),
        close,
    })
}

/// It names a withdrawn version for as long as the branch has that.
fn text(context: Context<'_>, settings: &GitWriteBack, branch: &BranchPlan<'_>) -> Option<PullRequestText> {
    if !branch.has_kept() || !context.may_write() {
        return None;
    }
    let on_branch =
        || branch.images.iter().filter_map(|image| Some((image, image.kept.or(image.withdrawn)?)));
    let updates: Vec<Update> = on_branch().map(|(image, write)| update(image, write)).collect();
    let rollbacks: Vec<RollbackCause> =
        on_branch().filter_map(|(image, write)| rollback_cause(image, write)).collect();
    let unopened = || on_branch().filter(|(_, write)| write.ended.is_none() && write.pull_request.is_none());
    let template = commit_style::style(context, settings, None, None, true).template;
    let approvers = &on_branch().filter_map(|(_, write)| write.approved_by.as_deref()).collect();
    let builds = &on_branch()
        .filter_map(|(image, write)| Some((image.plan.alias, write.provenance.as_ref()?)))
        .collect();
    let (title, body) =
        Contents { names: &names(context), updates: &updates, rollbacks: &rollbacks, approvers, builds }
            .request(template.as_deref());
    let summary = |(image, write): (&ImageInGit<'_>, &WriteRecord)| {
        let lines: String = write.summary.iter().map(|line| format!("\n- `{line}`")).collect();
        (!lines.is_empty()).then(|| format!("\n\nWhat `{}` changes:\n{lines}", image.plan.alias))
    };
    Some(PullRequestText {
        title,
        body: [body].into_iter().chain(on_branch().filter_map(summary)).collect(),
        marks: updates.iter().map(Update::mark).collect(),
        unopened: unopened().map(|(image, write)| update(image, write).mark()).collect(),
        again: unopened().any(|(_, write)| write.attempt == Attempt::Second),
    })
}

fn closing_comment(context: Context<'_>) -> String {
    let names = names(context);
    format!(
        "Nothing is left to merge: the base has these versions, or ImageUpdatePolicy `{}/{}` no longer wants them. Its \
         status says which. The next update gets a new request.",
        names.namespace, names.policy
    )
}
