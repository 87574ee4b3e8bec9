//! An image's uses in a render, as the status keeps them: each object, its version, and how that reaches its Pods.

use std::collections::BTreeSet;

use serde_json::Value;

use super::images::ImageUse;
use super::object::identity;
use super::output::Render;
use super::queried_uses::QueriedUses;
use crate::api::{Rendered, Use, UseRole};
use crate::argocd::ignore_rules::IgnoredKinds;
use crate::argocd::kinds::{CANARY, KindClass, ROLLOUT};
use crate::json::{at, text};
use crate::plan::proof::QueriedImage;

/// Past so many, objects that differ only in their names share one entry.
const MOST_NAMED: usize = 16;

pub fn summarize(image: &QueriedImage, render: &Render, ignored: &IgnoredKinds) -> Rendered {
    let found = QueriedUses::of(image, render);
    let references = || found.own.iter().filter_map(|found| found.reference.as_ref());
    let mut uses: BTreeSet<Use> =
        found.all.iter().filter_map(|found| describe(found, render, ignored)).collect();
    if uses.len() > MOST_NAMED {
        uses = uses.into_iter().map(|object| Use { name: String::new(), ..object }).collect();
    }
    let kind = |found: &&ImageUse| Some(text(render.manifests.objects.get(found.index)?, "/kind").to_owned());
    let sorted = |all: BTreeSet<String>| all.into_iter().collect();
    let mut names = references().map(|reference| &reference.repository);
    Rendered {
        chart: None,
        name: names.find(|name| **name != image.repository).map(ToString::to_string),
        versions: sorted(references().map(|reference| reference.version.to_string()).collect()),
        kinds: sorted(found.own.iter().filter_map(kind).collect()),
        uses: uses.into_iter().collect(),
        inputs: String::new(),
    }
}

fn describe(found: &ImageUse, render: &Render, ignored: &IgnoredKinds) -> Option<Use> {
    let [group, kind, _, name] = identity(render.manifests.objects.get(found.index)?);
    let version = found.version()?.to_string();
    Some(Use { role: role(found, render), ignored: ignored.has(&kind), group, kind, name, version })
}

pub fn role(found: &ImageUse, render: &Render) -> UseRole {
    let objects = &render.manifests.objects;
    let object = objects.get(found.index).unwrap_or(&Value::Null);
    let [group, kind, ..] = identity(object);
    let by_kind = KindClass::of(&group, &kind).role();
    let is_unassessed =
        text(object, "/metadata/annotations/argocd.argoproj.io~1ignore-healthcheck") == "true";
    let has_partition = at(object, "/spec/updateStrategy/rollingUpdate/partition").as_i64() > Some(0);
    match (group.as_str(), kind.as_str()) {
        _ if found.is_hook => UseRole::Hook,
        _ if by_kind == UseRole::Batch => by_kind,
        // An image in an argument or a variable is run by someone else.
        _ if !found.is_field || objects.iter().any(|other| rolls_out(other, object)) => UseRole::Unchecked,
        ("apps", _) if has_partition || text(object, "/spec/updateStrategy/type") == "OnDelete" => {
            UseRole::Manual
        }
        _ if is_unassessed && by_kind != UseRole::Manual => UseRole::Unchecked,
        ("apps", "StatefulSet" | "DaemonSet") => UseRole::Rolling,
        _ => by_kind,
    }
}

/// Whether `driver` runs the Pods of `workload`, which is then healthy before any has been replaced.
fn rolls_out(driver: &Value, workload: &Value) -> bool {
    let [group, kind, ..] = identity(driver);
    let target = match (group.as_str(), kind.as_str()) {
        CANARY => at(driver, "/spec/targetRef"),
        ROLLOUT => at(driver, "/spec/workloadRef"),
        _ => return false,
    };
    text(target, "/kind") == text(workload, "/kind")
        && text(target, "/name") == text(workload, "/metadata/name")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Select;
    use crate::render::manifests::Manifests;

    const POD: &str = "template: {spec: {containers: [{name: api, image: 'example.com/api:1.0.0'}]}}";

    /// `POD` stands for a Pod's template with the image.
    fn uses(objects: &str, ignored: &IgnoredKinds) -> Vec<Use> {
        let manifests = Manifests::parse(&[objects.replace("POD", POD)]).unwrap();
        let render = Render { recipes: Vec::new(), outputs: Vec::new(), manifests };
        let repository = "example.com/api".parse().unwrap();
        let image = QueriedImage { repository, selections: vec![Select::default()], is_in_pods: true };
        summarize(&image, &render, ignored).uses
    }

    fn object(kind: &str, annotations: &str, spec: &str) -> String {
        let (version, kind) = kind.rsplit_once('/').unwrap();
        let metadata = format!("{{name: api, annotations: {{{annotations}}}}}");
        format!("---\n{{apiVersion: {version}, kind: {kind}, metadata: {metadata}, spec: {{{spec}}}}}\n")
    }

    #[test]
    fn a_uses_role_says_whether_argo_cds_health_waits_for_its_pods() {
        use UseRole::*;
        let hook = "argocd.argoproj.io/hook: PreSync";
        let unassessed = "argocd.argoproj.io/ignore-healthcheck: 'true'";
        let canary = object("flagger.app/v1beta1/Canary", "", "targetRef: {kind: Deployment, name: api}");
        let rollout =
            object("argoproj.io/v1alpha1/Rollout", "", "workloadRef: {kind: Deployment, name: api}");
        let other_canary = canary.replace("Deployment, name: api", "Deployment, name: web");
        for (kind, annotations, spec, beside, expected) in [
            ("apps/v1/Deployment", "", "POD", "", Rolling),
            ("apps/v1/Deployment", unassessed, "POD", "", Unchecked),
            ("apps/v1/Deployment", "", "POD", &canary, Unchecked),
            ("apps/v1/Deployment", "", "POD", &rollout, Unchecked),
            ("apps/v1/Deployment", "", "POD", &other_canary, Rolling),
            (
                "apps/v1/Deployment",
                "",
                "template: {spec: {containers: [{args: ['example.com/api:1.0.0']}]}}",
                "",
                Unchecked,
            ),
            ("apps/v1/StatefulSet", "", "POD", "", Rolling),
            ("apps/v1/StatefulSet", "", "POD, updateStrategy: {rollingUpdate: {partition: 0}}", "", Rolling),
            ("apps/v1/StatefulSet", "", "POD, updateStrategy: {rollingUpdate: {partition: 2}}", "", Manual),
            ("apps/v1/DaemonSet", "", "POD", "", Rolling),
            ("apps/v1/DaemonSet", "", "POD, updateStrategy: {type: OnDelete}", "", Manual),
            ("apps/v1/ReplicaSet", "", "POD", "", Manual),
            ("argoproj.io/v1alpha1/Rollout", "", "POD", "", Rolling),
            ("serving.knative.dev/v1/Service", "", "POD", "", Unchecked),
            ("example.com/v1/Cache", "", "image: 'example.com/api:1.0.0'", "", Unchecked),
            ("batch/v1/Job", "", "POD", "", Batch),
            ("batch/v1/CronJob", "", "jobTemplate: {spec: {POD}}", "", Batch),
            ("batch/v1/Job", hook, "POD", "", Hook),
            ("batch/v1/Job", "helm.sh/hook: pre-upgrade", "POD", "", Hook),
        ] {
            let found = uses(&(object(kind, annotations, spec) + beside), &IgnoredKinds::default());
            let roles: Vec<UseRole> = found.iter().map(|object| object.role).collect();
            assert_eq!(roles, [expected], "{kind} {annotations} {spec} {beside}");
        }
    }

    #[test]
    fn many_objects_share_an_entry() {
        let many = |count: usize| -> String {
            let one = object("apps/v1/Deployment", "", "POD");
            (0..count).map(|index| one.replacen("name: api", &format!("name: api-{index}"), 1)).collect()
        };
        let counts =
            [MOST_NAMED, MOST_NAMED + 1].map(|count| uses(&many(count), &IgnoredKinds::default()).len());
        assert_eq!(counts, [MOST_NAMED, 1]);
    }

    #[test]
    fn a_rule_in_argocd_cm_marks_the_uses_whose_image_it_may_hide() {
        let image = "jqPathExpressions: ['.spec.template.spec.containers[].image']";
        let older = format!("apps/Deployment:\n  ignoreDifferences: |\n    {image}");
        for (key, rule, expected) in [
            (".ignoreDifferences.apps_Deployment", image, true),
            (".ignoreDifferences.all", image, true),
            ("", &older, true),
            (".ignoreDifferences.apps_StatefulSet", image, false),
            (".ignoreDifferences.apps_Deployment", "jsonPointers: [/spec/replicas]", false),
        ] {
            let settings = serde_json::json!({ format!("resource.customizations{key}"): rule });
            let found =
                uses(&object("apps/v1/Deployment", "", "POD"), &IgnoredKinds::of_installation(&settings));
            assert_eq!(found[0].ignored, expected, "{key}: {rule}");
        }
    }
}
