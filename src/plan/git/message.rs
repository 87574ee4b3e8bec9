//! The words of a commit, and of a pull request.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};
use serde::Serialize;

use super::template;
use crate::api::{Provenance, Reason};
use crate::plan::builds::Labels;
use crate::plan::rollback_cause::RollbackCause;

const BYTES: usize = 64 << 10;
const SUBJECT: usize = 72;
const TITLE: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Names {
    pub application: String,
    pub namespace: String,
    pub policy: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Update {
    pub alias: String,
    pub repository: String,
    /// `UNKNOWN` if no file and no Pod showed one.
    pub from: String,
    pub to: String,
    pub file: String,
}

impl Update {
    pub const UNKNOWN: &str = "unknown";

    /// The words by which a pull request shows that it carries this.
    pub fn mark(&self) -> String {
        format!("`{}` to `{}`", self.alias, self.to)
    }
}

/// All that one commit or pull request tells of.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub names: &'a Names,
    pub updates: &'a [Update],
    /// One for each of `updates` that is a rollback.
    pub rollbacks: &'a [RollbackCause],
    /// Each is one line, with no backtick.
    pub approvers: &'a BTreeSet<&'a str>,
    /// By alias.
    pub builds: &'a BTreeMap<&'a str, &'a Provenance>,
}

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    names: &'a Names,
    /// Whether any change is a rollback.
    rollback: bool,
    changes: Vec<ChangeVariables<'a>>,
}

#[derive(Serialize)]
struct ChangeVariables<'a> {
    #[serde(flatten)]
    update: &'a Update,
    rollback: bool,
    /// What the version in `from` ended with. Empty unless it is a rollback.
    reason: String,
    /// These three are empty unless the image says what it was built from.
    source: String,
    revision: String,
    link: String,
    labels: Value,
}

/// A label that an image lacks is empty. Any other name that a template lacks is an error.
#[derive(Debug)]
struct LabelVariables(Labels);

impl Object for LabelVariables {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        Some(self.0.get(name.as_str()?).map_or("", String::as_str).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(Value::from).collect())
    }
}

/// The error says what is wrong with the template, for an update or for a rollback.
pub fn check(template: &str) -> Result<(), String> {
    let sample = Update { from: "1.0.0".into(), to: "1.1.0".into(), ..Update::default() };
    let cause = RollbackCause {
        alias: sample.alias.clone(),
        version: sample.from.clone(),
        reason: Reason::Degraded,
        message: String::new(),
    };
    let update = Contents {
        names: &Names::default(),
        updates: &[sample],
        rollbacks: &[],
        approvers: &BTreeSet::new(),
        builds: &BTreeMap::new(),
    };
    update.render(template)?;
    Contents { rollbacks: &[cause], ..update }.render(template).map(drop)
}

/// The message of a commit with no rollback. It always has each old and new version.
pub fn commit(template: Option<&str>, names: &Names, updates: &[Update]) -> Result<String, String> {
    Contents { names, updates, rollbacks: &[], approvers: &BTreeSet::new(), builds: &BTreeMap::new() }
        .commit(template)
}

/// The title and the body of a pull request with no rollback.
pub fn request(template: Option<&str>, names: &Names, updates: &[Update]) -> (String, String) {
    Contents { names, updates, rollbacks: &[], approvers: &BTreeSet::new(), builds: &BTreeMap::new() }
        .request(template)
}

impl Contents<'_> {
    /// It always has each old and new version, the cause of each rollback, and who has approved.
    pub fn commit(self, template: Option<&str>) -> Result<String, String> {
        let own = template.map(|template| self.render(template)).transpose()?.filter(|own| !own.is_empty());
        let is_told = |update: &&Update| {
            own.as_ref().is_some_and(|own| own.contains(&update.from) && own.contains(&update.to))
        };
        let line = |Update { alias, repository, from, to, .. }: &Update| {
            format!("- {alias}: {repository} {from} -> {to}")
        };
        let lines: Vec<String> = self.updates.iter().filter(|update| !is_told(update)).map(line).collect();
        let link = |update: &Update| {
            let link = self.link(update).filter(|link| own.as_ref().is_none_or(|own| !own.contains(link)))?;
            Some(format!("Changes in {}: {link}", update.alias))
        };
        let links: Vec<String> = self.updates.iter().filter_map(link).collect();
        let start = own.unwrap_or_else(|| self.subject());
        let trailers: Vec<String> =
            self.approvers.iter().map(|name| format!("Approved-by: {name}")).collect();
        Ok(paragraphs([start, self.causes(), lines.join("\n"), links.join("\n"), trailers.join("\n")]) + "\n")
    }

    /// The title and the body.
    pub fn request(self, template: Option<&str>) -> (String, String) {
        let render = |contents: Self| contents.render(template?).ok().filter(|own| !own.is_empty());
        let own = render(self).unwrap_or_else(|| self.subject());
        let (title, more) = own.split_once('\n').unwrap_or((&own, ""));
        // A template that has the same title for an update does not tell of the rollback itself.
        let is_untold =
            render(Self { rollbacks: &[], ..self }).is_some_and(|own| own.lines().next() == Some(title));
        let suffix = match self.rollbacks.first().filter(|_| is_untold) {
            Some(cause) => format!(" (rollback: {})", cause.reason),
            None => String::new(),
        };
        let title: String = title.chars().take(TITLE.saturating_sub(suffix.len())).collect();

        let Names { application, namespace, policy } = self.names;
        let verb = if self.is_all_rollback() { "Rolls back" } else { "Updates" };
        let line = |update: &Update| {
            let link = self.link(update).map(|link| format!(": [changes]({link})")).unwrap_or_default();
            format!("- {}, from `{}` (`{}`){link}", update.mark(), update.from, update.repository)
        };
        let body = paragraphs([
            format!("{verb} Application `{application}`, for ImageUpdatePolicy `{namespace}/{policy}`:"),
            self.updates.iter().map(line).collect::<Vec<_>>().join("\n"),
            self.causes(),
            paragraphs(self.approvers.iter().map(|name| format!("Approved by `{name}`."))),
            more.trim().into(),
            "If this is closed unmerged, it is not opened again for these versions.".into(),
        ]);
        (title + &suffix, body)
    }

    /// The page with the change between the update's two builds.
    fn link(self, update: &Update) -> Option<String> {
        let is_rollback = self.rollbacks.iter().any(|cause| cause.alias == update.alias);
        self.builds.get(&*update.alias)?.link(is_rollback)
    }

    fn is_all_rollback(self) -> bool {
        !self.rollbacks.is_empty() && self.rollbacks.len() == self.updates.len()
    }

    fn subject(self) -> String {
        let application = &self.names.application;
        let (verb, why) = match self.rollbacks.first() {
            None => ("Update", String::new()),
            Some(cause) if self.is_all_rollback() => ("Roll back", format!(" ({})", cause.reason)),
            Some(cause) => ("Update or roll back", format!(" ({})", cause.reason)),
        };
        let [Update { alias, from, to, .. }] = self.updates else {
            return format!("{verb} {} images of {application}{why}", self.updates.len());
        };
        let whole = format!("{verb} {alias} of {application} from {from} to {to}{why}");
        if whole.len() <= SUBJECT { whole } else { format!("{verb} {alias} of {application}{why}") }
    }

    /// One paragraph for each rollback.
    fn causes(self) -> String {
        paragraphs(
            self.rollbacks.iter().map(|cause| format!("This rolls {} back, since {cause}.", cause.alias)),
        )
    }

    fn render(self, template: &str) -> Result<String, String> {
        let changes = self.updates.iter().map(|update| {
            let cause = self.rollbacks.iter().find(|cause| cause.alias == update.alias);
            let reason = cause.map(|cause| cause.reason.to_string()).unwrap_or_default();
            let build = self.builds.get(&*update.alias).copied().cloned().unwrap_or_default();
            ChangeVariables {
                update,
                rollback: cause.is_some(),
                reason,
                source: build.source.unwrap_or_default(),
                revision: build.revision.unwrap_or_default(),
                link: self.link(update).unwrap_or_default(),
                labels: Value::from_object(LabelVariables(build.labels)),
            }
        });
        let changes = changes.collect();
        let variables = Variables { names: self.names, rollback: !self.rollbacks.is_empty(), changes };
        match template::render(template, Serde(variables), self.updates.len()) {
            Ok(text) if text.len() > BYTES => {
                Err(format!("makes a message of over {BYTES} bytes; shorten it"))
            }
            Ok(text) => Ok(text.replace('\0', "").trim().into()),
            Err(error) => Err(format!(
                "cannot be used: {error}; it is a Jinja template with application, namespace, policy, rollback and \
                 changes, each of which has alias, repository, from, to, file, source, revision, link, labels, rollback and reason"
            )),
        }
    }
}

/// Leaves out those that are empty.
fn paragraphs(all: impl IntoIterator<Item = String>) -> String {
    all.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}
