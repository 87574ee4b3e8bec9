use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::argocd::files::{Request, locate};
use crate::argocd::{Application, TargetSpec, ownership};

const URL: &str = "https://git.example.com/shop/deploy.git";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Case {
    name: String,
    files: BTreeMap<String, String>,
    /// The source of `dev`, which writes.
    source: Value,
    git: Value,
    target: Option<crate::api::Target>,
    /// A source, or a list of them, for each other Application. The name says what is expected of it: it starts with
    /// `yes` or `no`.
    others: BTreeMap<String, Value>,
    own_file: Option<String>,
    error: Option<String>,
}

fn application(name: &str, source: &Value) -> Application {
    let located = |source: &Value| {
        let mut whole = json!({ "repoURL": URL, "targetRevision": "main" });
        json_patch::merge(&mut whole, source);
        whole
    };
    let spec = match source.as_array() {
        Some(sources) => json!({ "sources": sources.iter().map(located).collect::<Vec<_>>() }),
        None => json!({ "source": located(source) }),
    };
    let status = json!({ "sync": { "comparedTo": spec }, "sourceType": source["type"] });
    Application::from_json(
        &json!({ "metadata": { "name": name, "namespace": "argocd" }, "spec": spec, "status": status }),
    )
}

fn affected(case: &Case) -> Result<Affected, Finding> {
    let entry = |path: &str| {
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        let inside = case.files.keys().filter_map(|file| file.strip_prefix(&prefix)?.split('/').next());
        let names: BTreeSet<String> = inside.map(Into::into).collect();
        Ok(match case.files.get(path) {
            Some(content) => Entry::File(content.as_bytes().into()),
            None if names.is_empty() => Entry::Missing,
            None => Entry::Folder(names.into_iter().collect()),
        })
    };
    let (dev, relatives) = (application("dev", &case.source), ownership::Relatives::default());
    let request = Request {
        git: &serde_json::from_value(case.git.clone()).unwrap(),
        repository: &"example.com/web".parse().unwrap(),
        target: &TargetSpec::parse(case.target.as_ref()).unwrap(),
        select: &Default::default(),
    };
    let location =
        locate(ownership::check(&dev, &relatives).unwrap(), request, &[], &Arc::default(), "argocd").unwrap();
    let others: BTreeMap<ApplicationName, Arc<Reader>> = (case.others.iter())
        .map(|(name, source)| {
            (ApplicationName::new("argocd", name), Reader::of(&application(name, source), "argocd").into())
        })
        .collect();
    let (tree, version) = (Tree::new(&entry), "1.1.0".parse().unwrap());
    location.target.following_anchors(true).edit(tree, &version).unwrap();
    let branch = FollowedBranch { url: &location.url, name: "main", is_default: true };
    location.target.affected(tree, branch, &version, others.iter(), &mut Footprints::default())
}

#[test]
fn a_write_affects_those_that_read_its_file_and_have_no_stronger_setting() {
    for case in
        serde_saphyr::from_str::<Vec<Case>>(include_str!("../../../../../tests/core/sharing.yaml")).unwrap()
    {
        match (affected(&case), &case.error) {
            (Ok(found), None) => {
                let names: Vec<&str> = found.applications.iter().map(|it| &*it.name).collect();
                let expected: Vec<&str> =
                    case.others.keys().map(String::as_str).filter(|it| it.starts_with("yes")).collect();
                assert_eq!(
                    (names, found.own_file.map(|(_, path)| path)),
                    (expected, case.own_file),
                    "{}",
                    case.name
                );
            }
            (Err(finding), Some(words)) => {
                assert!(finding.message.contains(words), "{}: {finding:?}", case.name)
            }
            (found, _) => panic!("{}: {found:?}", case.name),
        }
    }
}
