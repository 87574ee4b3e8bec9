//! An AppProject, trimmed to its sync windows and the signatures that it asks for. Argo CD does not report that a
//! window keeps a sync from starting.

use globset::Glob;
use jiff::Timestamp;
use serde_json::Value;

use super::Application;
use super::selection::{Labels, PackedLabels};
use super::signatures::{self, SignatureRule};
use crate::api::{Window, WindowKind};
use crate::json::{at, flag, list, text, texts};
use crate::schedule::{Gate, Schedule};

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub name: String,
    pub(crate) labels: Labels,
    windows: Vec<Value>,
    signature_policies: Vec<Value>,
}

impl Project {
    pub fn from_json(project: &Value) -> Self {
        Self {
            name: text(project, "/metadata/name").into(),
            labels: PackedLabels::new(at(project, "/metadata/labels")).unpack(),
            windows: list(project, "/spec/syncWindows").to_vec(),
            signature_policies: signatures::policies(project),
        }
    }

    /// This project, with the sync windows of a global one too.
    pub(crate) fn inheriting(&self, global: &Self) -> Self {
        Self { windows: [&self.windows[..], &global.windows].concat(), ..self.clone() }
    }

    /// What the commits of one of the Application's sources need, if anything.
    pub(crate) fn signature_rule(&self, app: &Application, source: usize) -> Option<SignatureRule> {
        signatures::rule(
            &self.name,
            &self.signature_policies,
            text(app.sources.all().get(source)?, "/repoURL"),
        )
    }

    /// Whether Argo CD may start an automatic sync. `None` if the windows cannot be read.
    pub fn gate(&self, app: &Application, now: Timestamp) -> Option<Gate> {
        let own = self.windows.iter().filter(|window| concerns(window, app));
        let schedule = Schedule::parse(&own.filter_map(window).collect::<Vec<_>>()).ok()?;
        // Argo CD uses only the zone's present UTC offset, so its answer decides whether the gate is open
        // now. The real zone gives the better time for the next change, where the two agree.
        let present = schedule.with_offsets_of(now).gate(now);
        let zoned = schedule.gate(now);
        Some(if present.is_open() == zoned.is_open() { zoned } else { present })
    }
}

fn window(window: &Value) -> Option<Window> {
    Some(Window {
        kind: match text(window, "/kind") {
            "allow" => WindowKind::Allow,
            "deny" => WindowKind::Deny,
            _ => return None,
        },
        schedule: text(window, "/schedule").into(),
        duration: text(window, "/duration").into(),
        time_zone: Some(text(window, "/timeZone")).filter(|zone| !zone.is_empty()).map(Into::into),
    })
}

fn concerns(window: &Value, app: &Application) -> bool {
    let clusters: Vec<&str> = app.clusters.iter().map(String::as_str).collect();
    let criteria = [
        ("/applications", &[app.name.as_str()][..]),
        ("/clusters", &clusters),
        ("/namespaces", &[&app.destination]),
    ];
    let given = criteria.into_iter().filter(|(field, _)| !list(window, field).is_empty());
    let met: Vec<bool> = given
        .map(|(field, names)| {
            let globs = texts(window, field).filter_map(|pattern| Glob::new(pattern).ok());
            globs.map(|glob| glob.compile_matcher()).any(|glob| names.iter().any(|name| glob.is_match(name)))
        })
        .collect();
    met.contains(&true) && !(flag(window, "/andOperator") && met.contains(&false))
}
