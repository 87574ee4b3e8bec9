//! argocd-image-updater's configuration, as policies and chart values. No I/O.
//!
//! `old` reads the old tool's formats. `assignment` finds which of its settings held for each Application,
//! and `policy` translates those. `values` does the same for the controller's settings. Whatever is not
//! carried over as it was goes into the `report`.

mod assignment;
mod inventory;
mod old;
mod policy;
mod report;
mod secrets;
mod template;
mod values;

use serde_json::Value;

pub use inventory::{Inventory, Name};
pub use report::{Command, Note, Report, Section, Verdict};

use old::controller::Controller;

pub struct Migration {
    /// Policies come before sets, so that a set finds them there.
    pub objects: Vec<Value>,
    pub chart_values: Value,
    pub report: Report,
    /// The Secrets that the settings name. The report says more if the inventory has them.
    pub secrets: Vec<Name>,
}

/// With `dry_run`, the policies write nothing.
pub fn migrate(inventory: &Inventory, dry_run: bool) -> Migration {
    let mut controller = Controller::of(inventory);
    let mut needs = secrets::Needs::new(inventory);
    let defaults = values::policy_defaults(&mut controller, dry_run);
    let (objects, mut sections) = assignment::all(inventory, &defaults, &mut needs);
    let (chart_values, settings) =
        values::chart_values(controller, inventory, &defaults, &objects, &mut needs);
    if !objects.is_empty() {
        sections.push(policy::always_different(&objects));
    }
    sections.extend(settings);
    sections.extend(inventory.remarks.clone().section("The input", None));
    let (commands, unmet) = needs.commands();
    sections.extend(unmet.section("Secrets", None));
    Migration { objects, chart_values, secrets: needs.names(), report: Report { sections, commands } }
}
