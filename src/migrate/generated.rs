//! The annotations in an ApplicationSet's template, as a set with variables.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::defaults::Defaults;
use super::old::annotations::Annotations;
use super::policy::{self, PolicySubject, Translated};
use super::report::Notes;
use super::secrets::SecretNeeds;
use super::{Inventory, ObjectName};
use crate::api::{ImageUpdatePolicySet, manifest};
use crate::argocd::Application;
use crate::argocd::image_updater::GROUP;
use crate::argocd::selection::Selection;
use crate::json::{at, text};
use crate::sets::variables;

/// For an ApplicationSet whose Applications nothing else tells from others.
const OWN_LABEL: &str = "landfall.dev/application-set";

static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{-?(.*?)-?\}\}").expect("a valid pattern"));

pub struct GeneratedSet {
    /// The fields of the set's spec that choose its Applications.
    chooser: Value,
    selection: Selection,
    /// The template's spec.
    spec: Value,
}

impl GeneratedSet {
    /// Whether it would give the Application this very spec.
    pub fn gives(&self, app: &Application, spec: &Value) -> bool {
        self.selection.has(&app.name, &app.labels())
            && variables::fill(self.spec.clone(), app).as_ref() == Ok(spec)
    }

    /// `others` are the Applications that it must leave alone.
    pub fn manifest<'a>(self, name: &ObjectName, others: impl Iterator<Item = &'a Application>) -> Value {
        let selected = others.filter(|app| self.selection.has(&app.name, &app.labels()));
        let excluded: Vec<&String> = selected.map(|app| &app.name).collect();
        let rest = json!({ "excludeNamePatterns": (!excluded.is_empty()).then_some(excluded), "template": { "spec": self.spec } });
        let mut spec = self.chooser;
        json_patch::merge(&mut spec, &rest);
        manifest::<ImageUpdatePolicySet>(&name.namespace, &name.name, spec)
    }
}

/// The notes are empty if its template has none of the old tool's annotations.
pub fn translate(
    inventory: &Inventory,
    name: &ObjectName,
    defaults: &Defaults,
    needs: &mut SecretNeeds<'_>,
) -> (Option<GeneratedSet>, Notes) {
    let mut notes = Notes::default();
    let set = inventory
        .application_sets
        .get(name)
        .filter(|set| Annotations::of(at(set, "/spec/template")).is_some());
    let Some(set) = set else { return (None, notes) };
    let template = at(set, "/spec/template");
    if let Some(why) = obstacle(inventory, template) {
        notes.dropped(format!(
            "the annotations of its template, since {why}: only those of its Applications that are listed here get a policy. For later ones, make one of those policies the template of an ImageUpdatePolicySet"
        ));
        return (None, notes);
    }

    // Each expression becomes a word that every field takes, and later the variable that has its value.
    let mut expressions: Vec<String> = Vec::new();
    let mut sample = map_texts(template, &mut |text| {
        let word = |found: &Captures| {
            let expression = expression(found);
            let known = expressions.iter().position(|known| *known == expression);
            stand_in(known.unwrap_or_else(|| {
                expressions.push(expression);
                expressions.len() - 1
            }))
        };
        EXPRESSION.replace_all(text, word).into()
    });
    let owned =
        inventory.applications.iter().filter(|(own, _)| own.namespace == name.namespace).map(|(_, app)| app);
    let sibling = owned
        .into_iter()
        .find(|app| Application::from_json(app).application_set.as_ref() == Some(&name.name));
    let types = ["sourceType", "sourceTypes"]
        .map(|field| (field, sibling.and_then(|app| app.get("status")?.get(field))));
    let owner = json!([{ "kind": "ApplicationSet", "name": name.name }]);
    let more = json!({ "metadata": { "namespace": name.namespace, "ownerReferences": owner }, "status": BTreeMap::from(types) });
    json_patch::merge(&mut sample, &more);

    let app = Application::from_json(&sample);
    let subject = PolicySubject {
        namespace: &name.namespace,
        app: Some(&app),
        application_set: Some(set),
        ..PolicySubject::default()
    };
    let settings = Annotations::of(&sample).map(Annotations::settings).unwrap_or_default();
    let Translated { spec, notes: said } = policy::translate(&subject, settings, defaults, needs);
    let restore = |text: &str, to: &mut dyn FnMut(&str) -> String| {
        let mut text = text.to_owned();
        for (index, expression) in expressions.iter().enumerate() {
            if text.contains(&stand_in(index)) {
                text = text.replace(&stand_in(index), &to(expression));
            }
        }
        text
    };
    notes.extend(said.reworded(|text| restore(text, &mut |expression| format!("{{{{{expression}}}}}"))));
    let Some(spec) = spec else { return (None, notes) };
    let spec = map_texts(&spec, &mut |text| restore(text, &mut |it| variable(template, it, &mut notes)));
    let chooser = chooser(template, name, &mut notes);
    let patterns: Vec<String> =
        serde_json::from_value(at(&chooser, "/namePatterns").clone()).unwrap_or_default();
    let selector = serde_json::from_value(at(&chooser, "/selector").clone()).ok();
    let selection = Selection::new(&patterns, &[], selector.as_ref()).ok();
    (selection.map(|selection| GeneratedSet { chooser, selection, spec }), notes)
}

fn expression(found: &Captures<'_>) -> String {
    found.get(1).map_or("", |inner| inner.as_str()).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn stand_in(index: usize) -> String {
    format!("variable{index}x")
}

/// Why no set can stand for the template.
fn obstacle(inventory: &Inventory, template: &Value) -> Option<String> {
    let mut entries = inventory.updaters.values().flat_map(|updater| &updater.spec.application_refs);
    if !inventory.updaters.is_empty() && !entries.any(|entry| entry.use_annotations) {
        return Some("no ImageUpdater reads annotations".into());
    }
    if text(template, "/metadata/name").is_empty() {
        return Some("that has no name".into());
    }
    let annotations = at(template, "/metadata/annotations").as_object().into_iter().flatten();
    annotations
        .filter_map(|(key, value)| Some((key.strip_prefix(GROUP)?.strip_prefix('/')?, value.as_str()?)))
        .find_map(|(key, value)| {
            let mut all = EXPRESSION.captures_iter(value).map(|found| expression(&found));
            let is_logic =
                all.any(|it| ["if", "range", "with"].contains(&it.split(' ').next().unwrap_or_default()));
            // These have a meaning of their own in the old tool, which a variable cannot have.
            let is_choice = ["update-strategy", "write-back-method", "force-update", "platforms"]
                .iter()
                .any(|it| key.ends_with(it));
            let is_whole =
                whole_expression(value).is_some() && !key.contains("helm.") && !key.contains("git-");
            (is_logic || is_whole || (is_choice && EXPRESSION.is_match(value)))
                .then(|| format!("{key} is not known before the template is filled in"))
        })
}

fn whole_expression(text: &str) -> Option<String> {
    let found = EXPRESSION.captures(text.trim())?;
    (found.get_match().len() == text.trim().len()).then(|| expression(&found))
}

/// The variable that has the expression's value. If the template puts that nowhere, it must be given a place.
fn variable(template: &Value, expression: &str, notes: &mut Notes) -> String {
    let field = |name: &str, pointer: &str| (name.to_owned(), text(template, pointer));
    let entries = |kind: &'static str| {
        let all = at(template, "/metadata").get(kind).and_then(Value::as_object).into_iter().flatten();
        let all = all.filter(|(key, _)| !key.starts_with(GROUP) && !EXPRESSION.is_match(key));
        all.map(move |(key, value)| (format!("{kind}.{key}"), value.as_str().unwrap_or_default()))
    };
    let mut places = [field("name", "/metadata/name")]
        .into_iter()
        .chain(entries("labels"))
        .chain(entries("annotations"))
        .chain([
            field("destination.namespace", "/spec/destination/namespace"),
            field("destination.name", "/spec/destination/name"),
            field("project", "/spec/project"),
        ]);
    if let Some((name, _)) = places.find(|(_, text)| whole_expression(text).as_deref() == Some(expression)) {
        return format!("${{app.{name}}}");
    }
    let words: Vec<&str> =
        expression.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let key = format!("landfall.dev/{}", format!("{:.63}", words.join("-")).trim_end_matches('-'));
    notes.differs(format!(
        "the set skips each Application until the template has the annotation {key}: {}",
        json!(format!("{{{{{expression}}}}}"))
    ));
    format!("${{app.annotations.{key}}}")
}

/// A set cannot choose by owner. So it goes by all that the template fixes of the name and the labels.
fn chooser(template: &Value, name: &ObjectName, notes: &mut Notes) -> Value {
    let pattern =
        EXPRESSION.split(text(template, "/metadata/name")).collect::<Vec<_>>().join("*").replace("**", "*");
    let labels = at(template, "/metadata/labels").as_object().into_iter().flatten();
    let labels = labels.filter(|(key, _)| !EXPRESSION.is_match(key));
    let (varying, fixed): (Vec<_>, Vec<_>) =
        labels.partition(|(_, value)| EXPRESSION.is_match(&value.to_string()));
    let mut fixed: Map<String, Value> =
        fixed.into_iter().map(|(key, value)| (key.clone(), value.clone())).collect();
    if fixed.is_empty() && !pattern.contains(|c: char| c.is_ascii_alphanumeric()) {
        let own = format!("{:.63}", name.name);
        notes.differs(format!("the set selects nothing until the template has the label {OWN_LABEL}: {own}"));
        fixed.insert(OWN_LABEL.into(), own.into());
    } else {
        notes.differs("the set goes by the template's name and labels, so a later Application that has the same gets a policy too");
    }
    let exists: Vec<Value> =
        varying.iter().map(|(key, _)| json!({ "key": key, "operator": "Exists" })).collect();
    let selector = (!fixed.is_empty() || !exists.is_empty()).then(|| {
        json!({ "matchLabels": (!fixed.is_empty()).then_some(&fixed), "matchExpressions": (!exists.is_empty()).then_some(&exists) })
    });
    let mut chooser = json!({});
    json_patch::merge(&mut chooser, &json!({ "namePatterns": [pattern], "selector": selector }));
    chooser
}

/// Keys too.
fn map_texts(value: &Value, change: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (change(key), map_texts(field, change))).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}
