//! What the API server refuses is held against a real one, by the end-to-end test `diffs::verdicts`.

use super::*;

fn found(renders: [&str; 3]) -> Vec<String> {
    find(renders.map(|text| Manifests::parse(&[text]).unwrap()).each_ref(), "shop")
}

#[test]
fn only_what_holds_data_may_not_go() {
    let claim =
        |metadata: &str| format!("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{{metadata}}}}}");
    let (data, hook) = (&claim("name: data"), &claim("name: data, annotations: {helm.sh/hook: pre-install}"));
    let gone = ["PersistentVolumeClaim data is removed or renamed"];
    assert_eq!(found([data, data, ""]), gone);
    assert_eq!(found([data, data, &claim("name: data-2")]), gone);
    assert_eq!(found([data, data, &claim("name: data, namespace: other")]), gone);
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: data}}";
    for renders in [[&**data, data, &claim("name: data, namespace: shop")], [hook, hook, ""], [map, map, ""]]
    {
        assert!(found(renders).is_empty(), "{renders:?}");
    }
}

#[test]
fn what_is_random_or_made_anew_is_not_refused() {
    let job = |annotations: &str, image: &str| {
        format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: a, annotations: {{{annotations}}}}}, spec: {{template: {image}}}}}"
        )
    };
    let (one, two) = (&job("", "one"), &job("", "two"));
    assert_eq!(found([one, one, two]), ["Kubernetes refuses the new spec.template of Job a"]);
    assert!(found([one, two, &job("", "three")]).is_empty());
    for annotations in
        ["argocd.argoproj.io/hook: Sync", "argocd.argoproj.io/sync-options: 'Force=true,Replace=true'"]
    {
        assert!(found([one, one, &job(annotations, "two")]).is_empty(), "{annotations}");
    }
}
