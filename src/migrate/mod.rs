//! argocd-image-updater's configuration, as policies and chart values. No I/O.
//!
//! `old` reads the old tool's formats. `assignment` finds which of its settings applied to each Application,
//! and `policy` translates those. `defaults` and `values` translate the controller's own settings. Whatever
//! is not carried over as it was goes into the `report`.

mod assignment;
mod defaults;
mod generated;
mod inventory;
mod object_name;
mod old;
mod policy;
mod report;
mod secrets;
mod sharing;
mod template;
mod values;

use serde_json::Value;

pub use inventory::Inventory;
pub use object_name::ObjectName;
pub use report::{Command, Note, NoteKind, Report, Section};

use old::controller::Controller;

pub struct Migration {
    /// Policies come before sets, so that a set finds them there.
    pub objects: Vec<Value>,
    pub chart_values: Value,
    pub report: Report,
    /// The Secrets that the settings name. The report says more if the inventory has them.
    pub secrets: Vec<ObjectName>,
}

/// With `dry_run`, the policies write nothing.
pub fn migrate(inventory: &Inventory, dry_run: bool) -> Migration {
    let mut controller = Controller::of(inventory);
    let mut needs = secrets::SecretNeeds::new(inventory);
    let defaults = defaults::policy_defaults(&mut controller, dry_run);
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

deprecated_names!(migrate);
