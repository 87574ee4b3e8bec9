//! The proposed policy, as YAML with comments.

use std::fmt::Write;

use serde_json::{Value, json};

use super::route::{GitRoute, Route};
use crate::api::Limit;
use crate::argocd::Application;
use crate::cli::output::{FAINT, styled};
use crate::yaml::flow;

pub fn text(
    app: &Application,
    route: &Route,
    render_errors: &[String],
    policy: &Value,
) -> anyhow::Result<String> {
    let comment = |indent: usize, words: &str| {
        format!(
            "{:indent$}{}\n",
            "",
            styled(FAINT, format!("# {}", words.replace(['\u{2028}', '\u{2029}'], " ")))
        )
    };
    let field = |pointer: &str| flow(policy.pointer(pointer).unwrap_or(&Value::Null));
    let mut text = comment(
        0,
        &format!(
            "Keeps the images of Application {} up to date. Remove those that it should leave alone.",
            app.name
        ),
    );
    text.extend(
        render_errors.iter().map(|error| comment(0, &format!("A source cannot be rendered: {error}"))),
    );
    writeln!(
        text,
        "apiVersion: {}\nkind: {}\nmetadata: {}",
        field("/apiVersion"),
        field("/kind"),
        field("/metadata")
    )?;
    writeln!(text, "spec:\n  applicationRef: {}", field("/spec/applicationRef"))?;
    text += &comment(2, "dryRun: true    # only report what would be written");
    text += &match &route.git {
        Some(GitRoute { why, file, .. }) => {
            comment(2, &format!("Updates are committed, since {why}. Argo CD's login must be able to push."))
                + &file.remark.as_ref().map(|remark| comment(2, remark)).unwrap_or_default()
                + &format!("  writeBack: {}\n", field("/spec/writeBack"))
        }
        None => {
            comment(2, "writeBack: {method: Git}    # commit updates instead of patching the Application")
        }
    };
    if let Some(why) = route.warning {
        text += &comment(
            2,
            &format!("No file in git can take the updates, and {why}. The status will name the remedy."),
        );
    }
    if !app.auto_sync {
        text += &comment(2, "Auto-sync is off, so each update waits until someone syncs.");
    }
    text += &comment(
        2,
        &format!(
            "For a private registry, give an image pullSecretRef: {{name: ...}}, a Secret in namespace {}.",
            app.namespace
        ),
    );
    let charts = route.charts.iter().map(|chart| {
        let takes = if chart.spec.select.limit == Some(Limit::Patch) {
            "patches"
        } else {
            "minor versions and patches"
        };
        (json!(chart.spec), chart.now.clone(), format!("new {takes}"), &chart.obstacle)
    });
    let images = route.entries.iter().map(|entry| {
        let found = format!("{} in {}", entry.found.reference.version, entry.found.object);
        (json!(entry.spec), found, entry.takes.clone(), &entry.obstacle)
    });
    for (name, entries) in [("charts", charts.collect::<Vec<_>>()), ("images", images.collect())] {
        if entries.iter().any(|(.., obstacle)| obstacle.is_none()) {
            writeln!(text, "  {name}:")?;
        } else if !entries.is_empty() {
            text += &comment(2, &format!("{name}:"));
        }
        for (spec, found, takes, obstacle) in entries {
            match obstacle {
                None => {
                    text += &comment(4, &format!("Now {found}. It takes {takes}."));
                    text.extend(lines(spec).map(|line| format!("    {line}\n")));
                }
                Some(obstacle) => {
                    text += &comment(4, &format!("Now {found}. Left out: {obstacle}"));
                    text.extend(lines(spec).map(|line| comment(4, &line)));
                }
            }
        }
    }
    Ok(text)
}

fn lines(spec: Value) -> impl Iterator<Item = String> {
    let line = move |name: &str| {
        Some(format!("{} {name}: {}", if name == "alias" { '-' } else { ' ' }, flow(spec.get(name)?)))
    };
    ["alias", "source", "repository", "select", "pinDigest", "group", "target"].into_iter().filter_map(line)
}
