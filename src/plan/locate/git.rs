//! An image's place in git: which repository, branch and file to ask about, and with whose login.

use std::borrow::Cow;

use crate::api::{Finding, GitTarget, GitWriteBack, ImageSpec, ImageUpdatePolicy, Provider, Reason};
use crate::argocd::RepoUrl;
use crate::argocd::files::{self, Location, Request};
use crate::argocd::ownership::Writable;
use crate::plan::commit_style;
use crate::plan::context::Context;
use crate::plan::git::{Access, BaseBranch, FileQuery, HeadBranch, Remote, message};
use crate::plan::image::{Image, invalid, parse_target};
use crate::plan::ledger::Ledger;
use crate::plan::scan::SecretRef;

/// One result for each image of the policy, in order.
pub fn locations<'a>(
    policy: &ImageUpdatePolicy,
    git: &GitWriteBack,
    writable: Writable<'a>,
    argocd_namespace: &str,
) -> Vec<Result<Location<'a>, Finding>> {
    let parsed: Vec<(&ImageSpec, _, _)> =
        policy.spec.images.iter().map(|spec| (spec, settings_for(spec, git), parse_target(spec))).collect();
    let requests: Vec<Result<Request, Finding>> = (parsed.iter())
        .map(|(spec, git, parsed)| {
            let (repository, target) = parsed.as_ref().map_err(Clone::clone)?;
            Ok(Request { git, repository, target, select: &spec.select })
        })
        .collect();
    let all: Vec<Request> = requests.iter().flatten().copied().collect();
    let owned = files::owned_entries(writable.application(), &all);
    let locate = |request: Result<Request, Finding>| {
        let request = request?;
        let others: Vec<Request> =
            all.iter().filter(|other| !std::ptr::eq(other.select, request.select)).copied().collect();
        files::locate(writable, request, &others, &owned, argocd_namespace)
    };
    requests.into_iter().map(locate).collect()
}

pub fn query(
    context: Context<'_>,
    git: &GitWriteBack,
    image: &Image<'_>,
    ledger: &Ledger,
    mut location: Location<'_>,
) -> Result<FileQuery, Finding> {
    let policy = context.facts.policy;
    let namespace = policy.metadata.namespace.clone().unwrap_or_default();
    if let Some(template) = git.commit.as_ref().and_then(|commit| commit.message.as_ref()) {
        message::check(template).map_err(|why| invalid(format!("writeBack.git.commit.message {why}")))?;
    }
    let followed = branch_name(&location.revision);
    let [given, named_side] = [("branch", &git.branch), ("pushBranch", &git.push_branch)]
        .map(|(field, name)| name.as_deref().map(|name| checked_branch(field, name)).transpose());
    let (base, side) = match (given?, named_side?, &git.pull_request) {
        // The Application reads the branch that takes the commits, so no merge is awaited.
        (_, Some(side), None) if side == followed && location.source.is_some() => {
            (BaseBranch::Given(side), None)
        }
        (given, side, request) => {
            let own = || {
                HeadBranch::Own(format!(
                    "{namespace}/{}",
                    policy.metadata.name.as_deref().unwrap_or_default()
                ))
            };
            (
                given.map_or(BaseBranch::Followed(followed.into()), BaseBranch::Given),
                side.map(HeadBranch::Named).or(request.as_ref().map(|_| own())),
            )
        }
    };
    let access = match &git.secret_ref {
        Some(secret) => Access::Secret(SecretRef { namespace, name: secret.name.clone() }),
        None => borrowed_access(context, &mut location, &base, side.as_ref())?,
    };
    let [compared, synced] =
        location.source.map(|index| location.reader.revisions_of(index)).unwrap_or_default();
    // The last sync may be far back, where its commit costs a fetch of its own. A settled image can do without it.
    let is_settled = ledger.landed_at.is_some() && ledger.intent.is_none() && ledger.proposal.is_none();
    let revisions = [compared, synced.filter(|_| !is_settled || !location.reader.has_synced())];
    let author = commit_style::author(context, git).email;
    Ok(FileQuery {
        last_hydration: location.reader.last_hydration.clone(),
        author,
        remote: Remote { url: location.url, access },
        base,
        side,
        target: location.target,
        with_digest: image.query.with_digest,
        revisions: revisions.map(|revision| revision.map(Into::into)),
        created: policy.metadata.creation_timestamp.as_ref().map(|time| time.0),
        selection_hash: image.choice_hash.clone(),
        group: image.group.map(Into::into),
        retry: image.query.retry.clone(),
    })
}

/// Argo CD's credentials serve only what the Application reads.
fn borrowed_access(
    context: Context<'_>,
    location: &mut Location<'_>,
    base: &BaseBranch,
    side: Option<&HeadBranch>,
) -> Result<Access, Finding> {
    let refuse = |why: String| {
        Err(Finding::new(Reason::CredentialsInvalid, format!("{why}; set writeBack.git.secretRef")))
    };
    let reader = location.reader;
    if !location.is_readers_url {
        return refuse(format!(
            "{} is no source of Application {}, so Argo CD's credentials are not used for it",
            location.url, reader.name
        ));
    }
    let is_tenant = |namespace: &str| namespace != context.facts.argocd_namespace;
    if is_tenant(context.facts.policy.metadata.namespace.as_deref().unwrap_or_default()) {
        let reads_base = location.source.is_some()
            && !matches!(base, BaseBranch::Given(name) if name != branch_name(&location.revision));
        if !reads_base || matches!(side, Some(HeadBranch::Named(_))) {
            return refuse(format!(
                "outside its own namespace, Argo CD's credentials serve only the branch that Application {} follows, and pull requests into it",
                reader.name
            ));
        }
        location.confine();
    }
    Ok(Access::ArgoCd {
        project: reader.project.clone(),
        tenant: is_tenant(&reader.namespace).then(|| reader.namespace.clone()),
    })
}

/// A chart's place decides its file. The policy's `target` and `path` are for its images.
fn settings_for<'a>(spec: &ImageSpec, git: &'a GitWriteBack) -> Cow<'a, GitWriteBack> {
    let Some(chart) = spec.chart() else { return Cow::Borrowed(git) };
    let target =
        Some(if chart.is_in_source() { GitTarget::ApplicationManifest } else { GitTarget::Manifest });
    let path = git.path.clone().filter(|_| chart.is_in_source() && git.target == target);
    Cow::Owned(GitWriteBack { target, path, ..git.clone() })
}

pub fn reads_through_parent(spec: &ImageSpec, git: &GitWriteBack) -> bool {
    settings_for(spec, git).target == Some(GitTarget::ApplicationManifest)
}

/// `None` if the policy asks for no pull request.
pub fn provider(
    context: Context<'_>,
    git: &GitWriteBack,
    url: &RepoUrl,
) -> Result<Option<Provider>, Finding> {
    let Some(request) = &git.pull_request else { return Ok(None) };
    let known = match url.host.as_str() {
        "github.com" | "ssh.github.com" => Some(Provider::GitHub),
        "gitlab.com" | "altssh.gitlab.com" => Some(Provider::GitLab),
        "gitea.com" | "codeberg.org" => Some(Provider::Gitea),
        "bitbucket.org" | "altssh.bitbucket.org" => Some(Provider::Bitbucket),
        "dev.azure.com" | "ssh.dev.azure.com" => Some(Provider::AzureDevOps),
        host => host.ends_with(".visualstudio.com").then_some(Provider::AzureDevOps),
    };
    let provider = request.provider.or(known).or(context.facts.git_defaults.pull_request.provider);
    provider.map(Some).ok_or_else(|| {
        invalid(format!(
            "landfall cannot tell what runs at {}; set writeBack.git.pullRequest.provider to GitHub, GitLab, Gitea, Forgejo, \
             Bitbucket, BitbucketDataCenter or AzureDevOps",
            url.host
        ))
    })
}

fn branch_name(revision: &str) -> &str {
    revision.strip_prefix("refs/heads/").unwrap_or(revision)
}

/// git's own rules for the name of a branch.
fn checked_branch(field: &str, name: &str) -> Result<String, Finding> {
    let name = branch_name(name);
    let is_bad_part = |part: &str| {
        part.is_empty() || part.starts_with(['.', '-']) || part.ends_with('.') || part.ends_with(".lock")
    };
    let has_bad_sign = name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        || name.contains("..")
        || name.contains("@{");
    if has_bad_sign
        || name.split('/').any(is_bad_part)
        || name == "@"
        || (name == "HEAD" && field != "branch")
    {
        return Err(invalid(format!(
            "writeBack.git.{field} {name:?} cannot be the name of a branch; correct it"
        )));
    }
    Ok(name.into())
}
