//! Variables, `discover`, and sets beside other policies.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Change, Facts, Member, RenderedImages, plan_with};
use crate::api::{ImageUpdatePolicy, ImageUpdatePolicySet};
use crate::argocd::Application;
use crate::image::Repository;

/// A namespace with the one Application `shop`, and an API server that does what is planned.
#[derive(Default)]
struct Namespace {
    sets: Vec<ImageUpdatePolicySet>,
    policies: BTreeMap<String, ImageUpdatePolicy>,
    labels: Value,
    pods: &'static str,
    /// `None` if it cannot be rendered.
    render: Option<&'static str>,
    is_rendering: bool,
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

impl Namespace {
    fn set(&mut self, name: &str, spec: &str) -> &mut Self {
        let metadata = json!({ "name": name, "namespace": "argocd", "uid": name });
        let spec = yaml(&format!("{{namePatterns: ['*'], {spec}}}"));
        self.sets.push(serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap());
        self
    }

    fn by_hand(&mut self, name: &str, images: &str) -> &mut Self {
        let spec = yaml(&format!("{{applicationRef: {{name: shop}}, images: [{images}]}}"));
        self.policies
            .insert(name.into(), ImageUpdatePolicy::new(name, serde_json::from_value(spec).unwrap()));
        self
    }

    /// Returns whether it has changed a policy.
    fn step(&mut self) -> bool {
        let status = json!({ "sync": { "comparedTo": { "source": {"repoURL": "git"} } }, "summary": { "images": Vec::from_iter(self.pods.split_whitespace()) } });
        let app = Application::from_json(
            &json!({ "metadata": { "name": "shop", "labels": self.labels }, "status": status }),
        );
        let images: Option<Vec<Repository>> =
            self.render.map(|all| all.split(' ').map(|it| it.parse().unwrap()).collect());
        let rendered = images.as_deref().map_or(RenderedImages::Unknown, RenderedImages::Known);
        let members: Vec<_> =
            self.policies.iter().map(|(name, policy)| (name.clone(), Member::of(policy))).collect();
        let facts = Facts {
            sets: &self.sets.iter().collect::<Vec<_>>(),
            applications: &[(&app, false)],
            policies: &members.iter().map(|(name, member)| (name.as_str(), member)).collect(),
            refusals: &HashMap::new(),
            now: Timestamp::UNIX_EPOCH,
        };
        let plans = plan_with(&facts, |_| if self.is_rendering { RenderedImages::Awaited } else { rendered });
        let has_changes = plans.iter().any(|plan| !plan.changes.is_empty());
        for (set, mut plan) in self.sets.iter_mut().zip(plans) {
            for (name, change) in plan.changes {
                let present = self.policies.remove(&name);
                assert_eq!(present.is_none(), change == Change::Create, "{name}");
                let Some(wanted) = plan.wanted.remove(&name) else { continue };
                let mut made = wanted.made(set, &name, present).unwrap();
                made.metadata.generation =
                    yaml(&made.annotations()["landfall.dev/generated"])["generation"].as_i64();
                self.policies.insert(name, made);
            }
            set.status = Some(plan.status);
        }
        has_changes
    }

    /// Each policy with its aliases, after one round.
    fn settled(&mut self) -> String {
        self.step();
        assert!(!self.step(), "it does not settle");
        let aliases = |policy: &ImageUpdatePolicy| {
            Vec::from_iter(policy.spec.images.iter().map(|it| &*it.alias)).join(",")
        };
        Vec::from_iter(self.policies.iter().map(|(name, policy)| format!("{name}={}", aliases(policy))))
            .join(" ")
    }

    fn skipped(&self, set: usize) -> String {
        let skipped = &self.sets[set].status.as_ref().unwrap().skipped;
        skipped.iter().map(|it| format!("{} {}", it.reason, it.message)).collect()
    }
}

#[test]
fn an_image_keeps_its_alias_and_goes_only_when_a_render_lacks_it() {
    let mut space =
        Namespace { is_rendering: true, pods: "a.io/z/api:1 a.io/injected:1", ..Namespace::default() };
    assert_eq!(space.set("all", "discover: [{repository: 'a.io/*'}, {repository: redis}]").settled(), "");
    (space.is_rendering, space.render) = (false, Some("a.io/z/api b.io/other docker.io/library/redis"));
    assert_eq!(space.settled(), "shop=api,redis");
    space.render = Some("a.io/a/api a.io/z/api redis");
    assert_eq!(space.settled(), "shop=api,api-41f67f,redis");
    assert_eq!(space.policies["shop"].spec.images[0].repository, "a.io/z/api");
    (space.pods, space.is_rendering) = ("", true);
    assert_eq!(space.settled(), "shop=api,api-41f67f,redis");
    (space.pods, space.is_rendering, space.render) = ("a.io/web:1", false, None);
    assert_eq!(space.settled(), "shop=api,api-41f67f,redis,web");
    space.render = Some("a.io/a/api");
    assert_eq!(space.settled(), "shop=api-41f67f");
    space.render = Some("b.io/other");
    assert_eq!((space.settled(), space.sets[0].status.as_ref().unwrap().matched), (String::new(), 0));
}

#[test]
fn a_set_yields_what_another_policy_claims() {
    let discover = "discover: [{repository: 'a.io/*'}]";
    let given = |images: &str| format!("template: {{spec: {{images: [{images}]}}}}");
    let (api, proxy) = ("{alias: api, repository: a.io/api}", "{alias: proxy, repository: a.io/proxy}");
    for (spec, name, own, expected) in [
        (discover.into(), "shop", api, "shop=api shop-all=proxy"),
        (discover.into(), "team", api, "shop=proxy team=api"),
        (discover.into(), "shop", &*format!("{api}, {proxy}"), "shop=api,proxy"),
        (given(proxy), "shop", api, "shop=api shop-all=proxy"),
        (given(&format!("{api}, {proxy}")), "shop", api, "shop=api"),
        (given(api), "shop", "{alias: api, repository: mirror.io/api}", "shop=api"),
        (given(proxy), "shop", "", "shop="),
    ] {
        let mut space = Namespace { render: Some("a.io/api a.io/proxy"), ..Namespace::default() };
        assert_eq!(space.set("all", &spec).by_hand(name, own).settled(), expected, "{spec} beside {own}");
        assert_eq!(
            space.skipped(0).starts_with("PolicyConflict"),
            !expected.contains(' '),
            "{spec} beside {own}"
        );
    }
}

#[test]
fn two_sets_divide_an_application_and_each_keeps_its_policy() {
    let mut space = Namespace { render: Some("a.io/api a.io/proxy"), ..Namespace::default() };
    assert_eq!(space.set("all", "discover: [{repository: 'a.io/*'}]").settled(), "shop=api,proxy");
    assert_eq!(
        space.set("mesh", "priority: 1, discover: [{repository: '*/proxy'}]").settled(),
        "shop=api shop-mesh=proxy"
    );
    space.render = Some("a.io/proxy");
    assert_eq!(space.settled(), "shop-mesh=proxy");
}

#[test]
fn an_application_that_lacks_a_value_keeps_its_policy_and_goes_to_no_weaker_set() {
    let images = "images: [{alias: api, repository: a.io/api}]";
    let promoted = format!(
        "priority: 1, template: {{spec: {{promotion: {{from: [{{name: '${{app.labels.service}}-staging'}}]}}, {images}}}}}"
    );
    let mut space = Namespace::default();
    assert_eq!(
        space.set("prod", &promoted).set("all", &format!("template: {{spec: {{{images}}}}}")).settled(),
        ""
    );
    assert!(space.skipped(0).starts_with("InvalidSpec it has no label service"));
    for labels in ["service: cart", "{}"] {
        space.labels = yaml(labels);
        assert_eq!(space.settled(), "shop=api");
        assert_eq!(space.policies["shop"].upstreams()[0].name, "cart-staging");
    }
}
