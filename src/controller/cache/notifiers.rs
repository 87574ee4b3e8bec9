//! The `ImageUpdateNotifier`s, and which of them a policy concerns.

use std::sync::Arc;

use kube::ResourceExt;
use kube::api::ApiResource;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::kinds::{Kind, Parsed, readable};
use super::{Name, Objects};
use crate::api::{ImageUpdateNotifier, ImageUpdatePolicy, TEST_ANNOTATION};
use crate::argocd::Application;
use crate::controller::watch::Importance;
use crate::notices::Recipient;

impl Objects {
    pub fn notifiers(&self) -> Vec<Arc<ImageUpdateNotifier>> {
        self.notifiers.values().cloned().collect()
    }

    /// A selector sees the Application's labels, with the policy's own over them.
    pub fn recipients(&self, policy: &ImageUpdatePolicy, app: Option<&Application>) -> Vec<Recipient> {
        let namespace = policy.metadata.namespace.as_deref().unwrap_or_default();
        let labels = std::cell::LazyCell::new(|| {
            app.map(Application::labels)
                .unwrap_or_default()
                .into_iter()
                .chain(policy.labels().clone())
                .collect()
        });
        let own = self.notifiers.range(Name::new(namespace, "")..);
        let recipient = |(name, notifier): (&Name, &Arc<ImageUpdateNotifier>)| {
            let selector = notifier.spec.selector.clone().map(Selector::try_from);
            let selects =
                selector.is_none_or(|selector| selector.is_ok_and(|selector| selector.matches(&labels)));
            Recipient { name: name.name.to_string(), spec: selects.then(|| notifier.spec.clone()) }
        };
        own.take_while(|(name, _)| *name.namespace == *namespace).map(recipient).collect()
    }
}

impl Kind for Parsed<ImageUpdateNotifier> {
    const NAME: &str = "ImageUpdateNotifier";
    const IMPORTANCE: Importance = Importance::IfInstalled("no message is sent");

    fn resource() -> ApiResource {
        ApiResource::erase::<ImageUpdateNotifier>(&())
    }
    fn trim(object: &Value) -> Self {
        ImageUpdateNotifier::deserialize(object).map_err(|error| error.to_string())
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.notifiers.keys().cloned().collect()
    }
    /// Its status is its task's own.
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        let identity = |it: &ImageUpdateNotifier| {
            (it.uid(), it.metadata.generation, it.annotations().get(TEST_ANNOTATION).cloned())
        };
        self.as_ref()
            .is_ok_and(|new| cache.notifiers.get(name).is_some_and(|old| identity(old) == identity(new)))
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        if object.as_ref().is_some_and(|object| object.is_cached(&name, cache)) {
            return;
        }
        let mut concerned = cache.policies.own();
        concerned.retain(|policy| policy.namespace == name.namespace);
        match readable(Self::NAME, &name, object) {
            Some(notifier) => cache.notifiers.insert(name, notifier.into()),
            None => cache.notifiers.remove(&name),
        };
        cache.wake(concerned);
        cache.wake_notifiers.notify_one();
    }
}
