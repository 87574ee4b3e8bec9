//! The words of a commit, and of a pull request.

use minijinja::value::Serde;
use serde::Serialize;

use super::template;

const BYTES: usize = 64 << 10;
const SUBJECT: usize = 72;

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

#[derive(Serialize)]
struct Variables<'a> {
    #[serde(flatten)]
    names: &'a Names,
    changes: &'a [Update],
}

/// The error says what is wrong with the template.
pub fn check(template: &str) -> Result<(), String> {
    let sample = Update { from: "1.0.0".into(), to: "1.1.0".into(), ..Update::default() };
    render(template, &Names::default(), &[sample]).map(drop)
}

/// It always has each old and new version.
pub fn commit(template: Option<&str>, names: &Names, updates: &[Update]) -> Result<String, String> {
    let own =
        template.map(|template| render(template, names, updates)).transpose()?.filter(|own| !own.is_empty());
    let is_told = |update: &&Update| {
        own.as_ref().is_some_and(|own| own.contains(&update.from) && own.contains(&update.to))
    };
    let line = |Update { alias, repository, from, to, .. }: &Update| {
        format!("- {alias}: {repository} {from} -> {to}\n")
    };
    let lines: String = updates.iter().filter(|update| !is_told(update)).map(line).collect();
    let start = own.unwrap_or_else(|| subject(names, updates));
    Ok(if lines.is_empty() { format!("{start}\n") } else { format!("{start}\n\n{lines}") })
}

/// The title and the body.
pub fn request(template: Option<&str>, names: &Names, updates: &[Update]) -> (String, String) {
    let own =
        template.and_then(|template| render(template, names, updates).ok()).filter(|own| !own.is_empty());
    let own = own.unwrap_or_else(|| subject(names, updates));
    let (title, more) = own.split_once('\n').unwrap_or((&own, ""));
    let line =
        |update: &Update| format!("- {}, from `{}` (`{}`)\n", update.mark(), update.from, update.repository);
    let body = format!(
        "Updates Application `{}`, for ImageUpdatePolicy `{}/{}`:\n\n{}\n{}\n\nIf this is closed unmerged, it is not opened again for these versions.",
        names.application,
        names.namespace,
        names.policy,
        updates.iter().map(line).collect::<String>(),
        more.trim()
    );
    (title.chars().take(200).collect(), body.replace("\n\n\n\n", "\n\n"))
}

fn subject(Names { application, .. }: &Names, updates: &[Update]) -> String {
    let [Update { alias, from, to, .. }] = updates else {
        return format!("Update {} images of {application}", updates.len());
    };
    let whole = format!("Update {alias} of {application} from {from} to {to}");
    if whole.len() <= SUBJECT { whole } else { format!("Update {alias} of {application}") }
}

fn render(template: &str, names: &Names, changes: &[Update]) -> Result<String, String> {
    match template::render(template, Serde(Variables { names, changes }), changes.len()) {
        Ok(text) if text.len() > BYTES => Err(format!("makes a message of over {BYTES} bytes; shorten it")),
        Ok(text) => Ok(text.replace('\0', "").trim().into()),
        Err(error) => Err(format!(
            "cannot be used: {error}; it is a Jinja template with application, namespace, policy and changes, each \
             of which has alias, repository, from, to and file"
        )),
    }
}
