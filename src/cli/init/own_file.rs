//! Picks a file in git that no other Application reads.

use crate::api::GitTarget;
use crate::argocd::Application;
use crate::argocd::readers::ApplicationName;

#[derive(Default)]
pub struct GitPath {
    pub path: Option<String>,
    /// Why there is none, if other Applications read all that could be written.
    pub remark: Option<String>,
}

/// `all` are the Applications that could be listed. A shared file is not named, since naming one lets a write reach
/// Applications that have no policy.
pub fn pick(app: &Application, target: GitTarget, mut sources: Vec<usize>, all: &[Application]) -> GitPath {
    sources.sort_unstable();
    sources.dedup();
    // The strongest value file comes first. An override file is the Application's own.
    let choices = match (target, &sources[..]) {
        (GitTarget::Manifest, _) => vec!["."],
        (GitTarget::HelmValues, [source]) => app.value_files(*source).into_iter().rev().collect(),
        _ => Vec::new(),
    };
    let mut shared_with = None;
    for choice in
        choices.into_iter().filter(|choice| !choice.contains(['*', '?', '[']) && !choice.contains("://"))
    {
        let named: Vec<_> = sources.iter().filter_map(|source| app.named_path(*source, choice)).collect();
        let others: Vec<ApplicationName> = named.iter().flat_map(|path| app.sharing(path, all)).collect();
        if others.is_empty() && !named.is_empty() {
            return GitPath { path: Some(choice.into()), remark: None };
        }
        shared_with = shared_with.or(Some(others).filter(|others| !others.is_empty()));
    }
    let remark = shared_with.map(|others| {
        format!(
            "It shares its files with {}. Give it a file of its own, or give each the same policy.",
            ApplicationName::listed(&others)
        )
    });
    GitPath { path: None, remark }
}
