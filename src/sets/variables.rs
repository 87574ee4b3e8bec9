//! The variables of a set's template, such as `${app.name}`.
//!
//! Whoever may label an Application need not be allowed to write policies. So a value goes into one field as text, and
//! changes no pattern, key, template or path around it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::api::PROMOTE_TO_ANNOTATION;
use crate::argocd::Application;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{app\.([^{}]*)\}?").expect("a valid pattern"));

enum Variable<'a> {
    Name,
    Namespace,
    Project,
    Label(&'a str),
    Annotation(&'a str),
    Cluster,
    Destination,
}

/// What a field's text means, and so what a value could do to it.
#[derive(Clone, Copy)]
enum Syntax {
    Text,
    Regex,
    Glob,
    Jinja,
    HelmKey,
    Path,
    /// A URL or an image's name, which begins with a host.
    Address,
    /// A range, or a list of namespaces.
    Words,
}

/// Whether the template has any variable. The error names one that does not exist.
pub fn check(template: &Value) -> Result<bool, String> {
    let mut has_any = false;
    visit(&mut template.clone(), &mut Vec::new(), &mut |text, _| {
        for found in VARIABLE.find_iter(text) {
            Variable::parse(found.as_str())?;
            has_any = true;
        }
        Ok(())
    })?;
    Ok(has_any)
}

/// The error says which value the Application lacks, or which cannot stand in its field.
pub fn fill(mut template: Value, app: &Application) -> Result<Value, String> {
    visit(&mut template, &mut Vec::new(), &mut |text, keys| {
        let (mut filled, mut done) = (String::new(), 0);
        for found in VARIABLE.find_iter(text) {
            let value = Variable::parse(found.as_str())?.value(app)?;
            let before = text.get(..found.start()).unwrap_or_default();
            let placed =
                Syntax::of(keys).place(&value, before, found.len() == text.len()).ok_or_else(|| {
                    format!(
                        "{} is {value:?}, which would change the structure of {}; correct it",
                        found.as_str(),
                        keys.join(".")
                    )
                })?;
            filled.extend([before.get(done..).unwrap_or_default(), &placed]);
            done = found.end();
        }
        *text = filled + text.get(done..).unwrap_or_default();
        Ok(())
    })?;
    Ok(template)
}

type Visitor<'v> = dyn FnMut(&mut String, &[&str]) -> Result<(), String> + 'v;

/// Each text, with the keys that lead to it.
fn visit<'a>(value: &'a mut Value, keys: &mut Vec<&'a str>, each: &mut Visitor<'_>) -> Result<(), String> {
    match value {
        Value::String(text) => each(text, keys),
        Value::Array(items) => items.iter_mut().try_for_each(|item| visit(item, keys, each)),
        Value::Object(fields) => fields.iter_mut().try_for_each(|(key, field)| {
            keys.push(key);
            visit(field, keys, each)?;
            keys.pop();
            Ok(())
        }),
        Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
    }
}

impl<'a> Variable<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let name = text.strip_prefix("${app.").and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
        Ok(match (name, name.split_once('.')) {
            ("name", _) => Self::Name,
            ("namespace", _) => Self::Namespace,
            ("project", _) => Self::Project,
            ("destination.name", _) => Self::Cluster,
            ("destination.namespace", _) => Self::Destination,
            (_, Some(("labels", key))) if !key.is_empty() => Self::Label(key),
            (_, Some(("annotations", key))) if !key.is_empty() => Self::Annotation(key),
            _ => {
                return Err(format!(
                    "{text} is no variable; after app. write name, namespace, project, labels.KEY, annotations.KEY, \
                     destination.name or destination.namespace"
                ));
            }
        })
    }

    fn value(&self, app: &Application) -> Result<String, String> {
        let (value, what) = match self {
            Self::Name => (Some(app.name.clone()), "name".into()),
            Self::Namespace => (Some(app.namespace.clone()), "namespace".into()),
            Self::Project => (Some(app.project.clone()), "project".into()),
            Self::Label(key) => (app.labels().remove(*key), format!("label {key}")),
            Self::Annotation(key) => {
                (app.annotation(key), format!("annotation {key} of at most 1,024 bytes"))
            }
            Self::Cluster => (app.cluster_name().map(Into::into), "destination.name".into()),
            Self::Destination => (Some(app.destination.clone()), "destination.namespace".into()),
        };
        let value = value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        value.ok_or_else(|| {
            format!("it has no {what}, which the set needs; give it one, or leave it out of the set")
        })
    }
}

impl Syntax {
    fn of(keys: &[&str]) -> Self {
        match keys {
            [.., "annotations", PROMOTE_TO_ANNOTATION] | [.., "select", "range"] => Self::Words,
            [.., "annotations" | "labels", _] => Self::Text,
            [.., "select", "include"] => Self::Regex,
            [.., "select", "exclude"] | ["discover", "repository"] => Self::Glob,
            [.., "commit", "message"] => Self::Jinja,
            [.., "helm", "tag" | "image" | "repository" | "digest"] => Self::HelmKey,
            [.., "path" | "file" | "branch" | "pushBranch"] => Self::Path,
            [.., "images", "repository"] | [.., "repoURL" | "apiURL"] => Self::Address,
            _ => Self::Text,
        }
    }

    /// The value as it must be written after `before`. `None` if it cannot be. Where it is the whole field, the
    /// template's author has left the key, the range or the address to it.
    fn place(self, value: &str, before: &str, is_whole: bool) -> Option<String> {
        let is_plain = |c: char, signs: &str| c.is_ascii_alphanumeric() || signs.contains(c);
        let only = |signs: &str| value.chars().all(|c| is_plain(c, signs));
        let escaped = |signs: &str| {
            value.chars().flat_map(|c| (!is_plain(c, signs)).then_some('\\').into_iter().chain([c])).collect()
        };
        let climbs = value.split('/').any(|part| matches!(part, "." | ".."));
        let is_past_host = before.rsplit("://").next().is_some_and(|rest| rest.contains('/'));
        let is_safe = match self {
            Self::Regex => return Some(regex::escape(value)),
            Self::Glob => return Some(escaped("-_./:")),
            Self::HelmKey if !is_whole => return Some(escaped("-_/")),
            Self::Jinja if value.contains(['{', '}', '%', '#', '"', '\'', '\\']) => {
                return is_jinja_text(before).then(|| format!("{{{{ {} }}}}", Value::from(value)));
            }
            Self::Text | Self::HelmKey | Self::Jinja => true,
            Self::Path => !climbs && only("-_./+@"),
            Self::Address if is_whole => !climbs && only("-_./:@~"),
            Self::Address => !climbs && only(if is_past_host { "-_./" } else { "-_." }),
            Self::Words => is_whole || only("-_.+"),
        };
        is_safe.then(|| value.into())
    }
}

/// Whether what follows is outside all tags, comments and raw blocks.
fn is_jinja_text(before: &str) -> bool {
    let last = |marks: [&str; 3]| marks.iter().filter_map(|mark| before.rfind(mark)).max();
    last(["{{", "{%", "{#"]) <= last(["}}", "%}", "#}"])
        && before.matches("raw").count() == 2 * before.matches("endraw").count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::git::message::{self, Names};

    /// The field at `path`, with the annotation `a` for `$A`.
    fn filled(path: &str, text: &str, value: &str) -> Result<String, String> {
        let metadata = json!({ "name": "shop-eu", "namespace": "argocd", "labels": { "a.io/b.c": "x.y" }, "annotations": { "a": value } });
        let spec = json!({ "project": "retail", "destination": { "server": "https://eu.example.com", "namespace": "shop" } });
        let app = Application::from_json(&json!({ "metadata": metadata, "spec": spec }));
        let text = text.replace("$A", "${app.annotations.a}");
        let template = path.rsplit('.').fold(json!(text), |inner, key| json!({ key: inner }));
        check(&template)?;
        let whole = fill(template, &app)?;
        Ok(path.split('.').fold(&whole, |outer, key| &outer[key]).as_str().unwrap().into())
    }

    #[test]
    fn a_value_stays_text_in_its_field() {
        for (path, text, value, expected) in [
            (
                "name",
                "${app.name} ${app.namespace} ${app.project} ${app.destination.namespace}",
                "-",
                "shop-eu argocd retail shop",
            ),
            ("name", "${app.labels.a.io/b.c}-staging", "-", "x.y-staging"),
            (
                "name",
                "$app.name ${HOME} {{app.name}} ${application} $A",
                " a\"\nb: ${app.name}\n",
                "$app.name ${HOME} {{app.name}} ${application} a\"\nb: ${app.name}",
            ),
            ("select.include", "^$A-(?<key>.+)$", "a.b|.*", r"^a\.b\|\.\*-(?<key>.+)$"),
            ("select.exclude", "{$A,b}-*", "*,[a]", r"{\*\,\[a\],b}-*"),
            ("discover.repository", "a.io/$A/*", "*", r"a.io/\*/*"),
            ("helm.tag", "services.$A.tag", "a.b[0]", r"services.a\.b\[0\].tag"),
            ("helm.tag", "$A", "image.tag", "image.tag"),
            ("select.range", "$A", ">=1.2 <2", ">=1.2 <2"),
            ("git.path", "/envs/$A/values.yaml", "eu/prod", "/envs/eu/prod/values.yaml"),
            ("images.repository", "a.io/$A", "team/api", "a.io/team/api"),
            ("images.repository", "$A", "a.io:5000/api", "a.io:5000/api"),
        ] {
            assert_eq!(filled(path, text, value).as_deref(), Ok(expected), "{path}");
        }
    }

    #[test]
    fn what_is_unknown_or_missing_or_would_change_a_structure_is_an_error() {
        for (path, text, value, expected) in [
            ("name", "${app.label.team}", "-", "${app.label.team} is no variable"),
            ("name", "${app.name", "-", "${app.name is no variable"),
            ("name", "${app.labels.team}", "-", "it has no label team"),
            ("name", "${app.destination.name}", "-", "it has no destination.name"),
            ("name", "$A", " ", "it has no annotation a"),
            ("git.path", "envs/$A/values.yaml", "../../other", "would change the structure of git.path"),
            ("target.file", "$A$A/values.yaml", ".", "would change the structure"),
            (
                "git.repoURL",
                "https://git.example.com/team/$A.git",
                "%2e%2e/other",
                "would change the structure",
            ),
            (
                "git.repoURL",
                "https://$A.example.com/a.git",
                "other.example.org/",
                "would change the structure",
            ),
            ("images.repository", "a.io/team/$A", "../other", "would change the structure"),
            ("select.range", "~$A", "1 || *", "would change the structure"),
            ("commit.message", "{{ '$A' }}", "' ~ policy ~ '", "would change the structure"),
            ("commit.message", "{% raw %}$A{% endraw %}", "{% endraw %}", "would change the structure"),
        ] {
            let error = filled(path, text, value).unwrap_err();
            assert!(error.contains(expected), "{path}: {error}");
        }
    }

    #[test]
    fn a_commit_message_has_the_value_as_it_is() {
        for value in ["{{ 7 * 7 }}", "{% if", "a \"b\" \\ {# c", "#1 }}"] {
            let template = filled("commit.message", "{{ policy }}: $A for {{ policy }}", value).unwrap();
            let names = Names { policy: "p".into(), ..Names::default() };
            assert_eq!(message::commit(Some(&template), &names, &[]), Ok(format!("p: {value} for p\n")));
        }
    }
}
