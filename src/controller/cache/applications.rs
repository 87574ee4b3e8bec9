//! The cache of Applications and what bears on them, trimmed, with the indexes that ownership needs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::name::{Name, link};
use super::readers::ReaderIndex;
use crate::argocd::image_updater::ImageUpdater;
use crate::argocd::ownership::Relatives;
use crate::argocd::readers::Reader;
use crate::argocd::settings::ArgoCdSettings;
use crate::argocd::{Application, ApplicationSet, Project, instance_name};

/// What Argo CD marks a resource with where it tracks by label.
const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

pub struct Applications {
    argocd_namespace: String,
    pub(super) all: HashMap<Name, Arc<Application>>,
    pub(super) sets: HashMap<Name, Arc<ApplicationSet>>,
    /// Those in Argo CD's namespace.
    pub(super) projects: HashMap<Name, Arc<Project>>,
    pub(super) updaters: HashMap<Name, Arc<ImageUpdater>>,
    /// What each of Argo CD's own objects says, by its rank and its name.
    pub(super) settings_parts: BTreeMap<(usize, Name), ArgoCdSettings>,
    pub settings: ArgoCdSettings,
    /// From an instance name to the Applications whose tracking id has it.
    tracked: HashMap<String, BTreeSet<Name>>,
    /// From an Application to those whose resources list it.
    listed_by: HashMap<Name, BTreeSet<Name>>,
    pub readers: ReaderIndex,
}

impl Applications {
    pub fn new(argocd_namespace: &str) -> Self {
        Self {
            argocd_namespace: argocd_namespace.into(),
            all: HashMap::new(),
            sets: HashMap::new(),
            projects: HashMap::new(),
            updaters: HashMap::new(),
            settings_parts: BTreeMap::new(),
            settings: ArgoCdSettings::default(),
            tracked: HashMap::new(),
            listed_by: HashMap::new(),
            readers: ReaderIndex::default(),
        }
    }

    /// A copy, since reading an Application's sources makes it several times larger.
    pub fn get(&self, name: &Name) -> Option<Application> {
        self.all.get(name).map(|app| Application::clone(app))
    }

    /// The cache's own copy, whose sources must not be read.
    pub fn shared(&self, name: &Name) -> Option<Arc<Application>> {
        self.all.get(name).cloned()
    }

    /// In order of name, each with whether it is a parent.
    pub fn within(&self, namespace: &str) -> Vec<(&Application, bool)> {
        let found = self.all.values().filter(|app| app.namespace == namespace);
        let mut found: Vec<_> = found
            .map(|app| (&**app, app.lists_children() || self.tracked_by(app).next().is_some()))
            .collect();
        found.sort_unstable_by_key(|(app, _)| &app.name);
        found
    }

    fn instance_name(&self, app: &Application) -> String {
        let argocd_namespace = app.controller_namespace.as_deref().unwrap_or(&self.argocd_namespace);
        instance_name(&app.namespace, &app.name, argocd_namespace)
    }

    /// The Applications whose tracking id names this one. Another Argo CD may have an Application of the same name: if
    /// the id names its own holder, or comes with an installation id and this one has been compared without it, it is
    /// that Argo CD's.
    fn tracked_by(&self, app: &Application) -> impl Iterator<Item = &Name> {
        let is_anothers = |child: &Application| {
            (&child.namespace, &child.name) == (&app.namespace, &app.name)
                || (child.has_installation_id && app.is_observed() && app.comparison_error().is_none())
        };
        let tracked = self.tracked.get(&self.instance_name(app)).into_iter().flatten();
        tracked.filter(move |child| self.all.get(child).is_some_and(|child| !is_anothers(child)))
    }

    /// The Application that deploys this one. Others may list one of the same name, in another cluster.
    fn lister(&self, app: &Application) -> Option<&Arc<Application>> {
        let listers = self.listed_by.get(&Name::new(&app.namespace, &app.name))?;
        let listers = || listers.iter().filter_map(|name| self.all.get(name));
        let tracker = app.tracked_by.clone().or_else(|| app.labels().remove(INSTANCE_LABEL));
        let tracking = listers().find(|lister| Some(self.instance_name(lister)) == tracker);
        tracking.or_else(|| listers().find(|lister| lister.deploys_in_cluster()))
    }

    fn project_of(&self, app: &Application) -> Option<Arc<Project>> {
        let named = |name: &str| self.projects.get(&Name::new(&self.argocd_namespace, name));
        let own = named(&app.project)?;
        let global = self.settings.global_projects(&own.name, &own.labels).filter_map(named);
        Some(global.fold(own.clone(), |project, global| project.inheriting(global).into()))
    }

    pub fn relatives(&self, app: &Application) -> Relatives {
        let updaters = self
            .updaters
            .iter()
            .filter(|(name, updater)| *name.namespace == app.namespace && updater.manages(app));
        let updaters: BTreeSet<String> = updaters.map(|(name, _)| name.name.to_string()).collect();
        let lister = self.lister(app);
        let set = app.application_set.as_ref().and_then(|set| self.sets.get(&Name::new(&app.namespace, set)));
        Relatives {
            image_updaters: updaters.into_iter().collect(),
            tracked: self.tracked_by(app).map(|child| child.name.to_string()).collect(),
            parent: app.tracked_by.clone().or_else(|| lister.map(|parent| parent.name.to_string())),
            listed_by: lister.map(|parent| Arc::new(Application::clone(parent))),
            application_set: set.map(|set| set.under(&self.settings)),
            project: self.project_of(app),
            parents_project: lister.and_then(|parent| self.project_of(parent)),
            readers: Vec::new(),
        }
    }

    /// Stores or removes an Application. Returns those about which something that matters has changed.
    pub fn put(&mut self, name: Name, new: Option<Application>) -> Vec<Name> {
        let new = new.map(|new| Arc::new(new.following(self.all.get(&name).map(Arc::as_ref))));
        let old = match &new {
            Some(new) => self.all.insert(name.clone(), new.clone()),
            None => self.all.remove(&name),
        };
        let [before, after] = [&old, &new].map(|app| Some(Reader::of(app.as_ref()?, &self.argocd_namespace)));
        self.readers.put(&name, before, after);
        let mut changed = Vec::new();
        match (&old, &new) {
            (Some(old), Some(new)) if !old.differs_from(new) => return changed,
            (Some(old), Some(new)) if old.tracked_by == new.tracked_by && old.children == new.children => {}
            _ => {
                for (app, is_present) in [(old, false), (new, true)] {
                    changed.extend(app.map(|app| self.index(&name, &app, is_present)).unwrap_or_default());
                }
            }
        }
        // A write to a child's manifest is followed through its parent's status.
        let children = self.all.get(&name).into_iter().flat_map(|app| &app.children);
        changed.extend(
            children.filter(|child| !child.is_set).map(|child| Name::new(&child.namespace, &child.name)),
        );
        changed.push(name);
        changed
    }

    /// Stores or removes an ApplicationSet. Returns its Applications if something that matters has changed.
    pub fn put_set(&mut self, name: Name, new: Option<ApplicationSet>) -> Vec<Name> {
        let is_owned = |app: &Application| {
            *app.namespace == *name.namespace && app.application_set.as_deref() == Some(&name.name)
        };
        if replace(&mut self.sets, &name, new) { self.those(is_owned) } else { Vec::new() }
    }

    /// Stores or removes an AppProject. Returns its Applications and their children if it has changed.
    pub fn put_project(&mut self, name: Name, new: Option<Project>) -> Vec<Name> {
        if replace(&mut self.projects, &name, new) {
            let is_global = self.settings.is_global_project(&name.name);
            let is_in_it = |app: &Application| is_global || *app.project == *name.name;
            self.those(|app| is_in_it(app) || self.lister(app).is_some_and(|parent| is_in_it(parent)))
        } else {
            Vec::new()
        }
    }

    /// Stores or removes what one of Argo CD's own objects says. Returns all Applications if that changes anything.
    pub fn put_settings(&mut self, part: (usize, Name), new: Option<ArgoCdSettings>) -> Vec<Name> {
        match new {
            Some(new) => self.settings_parts.insert(part, new),
            None => self.settings_parts.remove(&part),
        };
        let settings = self.settings_parts.values().fold(ArgoCdSettings::default(), ArgoCdSettings::overlaid);
        let has_changed = std::mem::replace(&mut self.settings, settings) != self.settings;
        self.those(|_| has_changed)
    }

    /// Stores or removes an ImageUpdater. Returns the Applications of its namespace if it has changed.
    pub fn put_updater(&mut self, name: Name, new: Option<ImageUpdater>) -> Vec<Name> {
        if replace(&mut self.updaters, &name, new) {
            self.those(|app| *app.namespace == *name.namespace)
        } else {
            Vec::new()
        }
    }

    fn those(&self, test: impl Fn(&Application) -> bool) -> Vec<Name> {
        self.all.iter().filter(|(_, app)| test(app)).map(|(name, _)| name.clone()).collect()
    }

    /// Enters an Application's relations or takes them out. Returns the relatives concerned.
    fn index(&mut self, name: &Name, app: &Application, is_present: bool) -> Vec<Name> {
        let children = app.children.iter().filter(|child| !child.is_set);
        let mut relatives: Vec<Name> =
            children.map(|child| Name::new(&child.namespace, &child.name)).collect();
        for child in &relatives {
            link(&mut self.listed_by, child.clone(), name, is_present);
        }
        if let Some(parent) = &app.tracked_by {
            link(&mut self.tracked, parent.clone(), name, is_present);
            let argocd_namespace = app.controller_namespace.as_deref().unwrap_or(&self.argocd_namespace);
            let (namespace, parent) = parent.split_once('_').unwrap_or((argocd_namespace, parent));
            relatives.push(Name::new(namespace, parent));
        }
        relatives
    }
}

/// What `all` say about one of them, for a command that has no cache.
pub fn relatives_among(app: &Application, all: &[Application], argocd_namespace: &str) -> Relatives {
    let mut cache = Applications::new(argocd_namespace);
    for other in all {
        cache.put(Name::new(&other.namespace, &other.name), Some(other.clone()));
    }
    cache.relatives(app)
}

/// Returns whether that is a change.
fn replace<T: PartialEq>(all: &mut HashMap<Name, Arc<T>>, name: &Name, new: Option<T>) -> bool {
    let old = match new {
        Some(new) => all.insert(name.clone(), new.into()),
        None => all.remove(name),
    };
    old.as_ref() != all.get(name)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const HERE: &str = "https://kubernetes.default.svc";

    fn cache(all: &[(&str, Value)]) -> Applications {
        let mut cache = Applications::new("argocd");
        for (name, more) in all {
            let compared = json!({ "source": { "repoURL": "https://git.example.com/shop.git" } });
            let mut app = json!({ "metadata": { "namespace": "argocd", "name": name }, "status": { "sync": { "comparedTo": compared } } });
            json_patch::merge(&mut app, more);
            cache.put(Name::new("argocd", name), Some(Application::from_json(&app)));
        }
        cache
    }

    fn relatives(cache: &Applications, name: &str) -> Relatives {
        cache.relatives(&cache.get(&Name::new("argocd", name)).unwrap())
    }

    fn tracked_by(parent: &str, installation: Option<&str>) -> Value {
        let id = format!("{parent}:argoproj.io/Application:argocd/web");
        let annotations = json!({ "argocd.argoproj.io/tracking-id": id, "argocd.argoproj.io/installation-id": installation });
        json!({ "metadata": { "annotations": annotations } })
    }

    #[test]
    fn case_78_an_application_that_deploys_a_namesake_to_another_cluster_is_no_parent_of_this_one() {
        let lister = |server: &str| {
            let web = json!({ "group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": "web" });
            json!({ "spec": { "destination": { "server": server } }, "status": { "resources": [web] } })
        };
        let by_label = json!({ "metadata": { "labels": { INSTANCE_LABEL: "hub" } } });
        for (web, hubs_server, expected) in [
            (tracked_by("hub", None), "https://hub.example.com", Some("hub")),
            (by_label, "https://hub.example.com", Some("hub")),
            (json!({}), HERE, Some("hub")),
            (json!({}), "https://hub.example.com", None),
        ] {
            let cache = cache(&[
                ("eu-prod", lister("https://eu.example.com")),
                ("hub", lister(hubs_server)),
                ("web", web),
            ]);
            assert_eq!(
                relatives(&cache, "web").listed_by.as_ref().map(|parent| parent.name.as_str()),
                expected
            );
        }
    }

    #[test]
    fn case_93_a_project_has_the_sync_windows_of_its_global_projects() {
        let mut cache = cache(&[("web", json!({}))]);
        let always =
            json!({ "kind": "deny", "schedule": "* * * * *", "duration": "24h", "applications": ["*"] });
        for (name, windows) in [("default", json!([])), ("all", json!([always]))] {
            let project = json!({ "metadata": { "name": name, "labels": { "tier": "team" } }, "spec": { "syncWindows": windows } });
            cache.put_project(Name::new("argocd", name), Some(Project::from_json(&project)));
        }
        let web = Name::new("argocd", "web");
        for (tier, is_open) in [("other", true), ("team", false)] {
            let globals = format!("[{{projectName: all, labelSelector: {{matchLabels: {{tier: {tier}}}}}}}]");
            let settings = ArgoCdSettings::of_config_map(&json!({ "globalProjects": globals }));
            assert_eq!(
                cache.put_settings((0, Name::new("argocd", "argocd-cm")), Some(settings)),
                std::slice::from_ref(&web)
            );
            let gate = relatives(&cache, "web")
                .project
                .unwrap()
                .gate(&cache.get(&web).unwrap(), "2026-01-01T00:00:00Z".parse().unwrap());
            assert_eq!(gate.unwrap().is_open(), is_open);
        }
    }

    #[test]
    fn case_78_another_argo_cds_tracking_id_makes_no_parent() {
        for (named, installation, is_parent) in
            [("web", None, false), ("apps", Some("hub"), false), ("apps", None, true)]
        {
            let cache = cache(&[("apps", json!({})), ("web", tracked_by(named, installation))]);
            assert_eq!(!relatives(&cache, named).tracked.is_empty(), is_parent, "{named} {installation:?}");
        }
    }
}
