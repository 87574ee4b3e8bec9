//! The report of `landfall diff`, for a person.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::updates::Update;
use crate::cli::output::{STRONG, styled};
use crate::render::{FieldChange, ObjectChange, ObjectFate, Preview};

const GONE: Style = AnsiColor::Red.on_default();
const NEW: Style = AnsiColor::Green.on_default();

pub fn text(updates: &[Update], preview: &Preview) -> Result<String, fmt::Error> {
    if updates.is_empty() {
        return Ok("No update waits. To try a version, give --image or --chart.\n".into());
    }
    let mut text = String::new();
    for Update { alias, from, to } in updates {
        let change = format!("{} → {to}", from.as_deref().unwrap_or("unknown"));
        writeln!(text, "{}  {}", styled(STRONG, alias), styled(Style::new(), change))?;
    }
    if preview.objects.is_empty() {
        writeln!(text, "\nNothing changes in the manifests.")?;
    }
    for ObjectChange { object, fate, fields } in &preview.objects {
        let fate = match fate {
            ObjectFate::Added => styled(NEW, " is added"),
            ObjectFate::Removed => styled(GONE, " is removed"),
            ObjectFate::Changed => String::new(),
        };
        writeln!(text, "\n{}{fate}", styled(STRONG, object))?;
        fields.iter().try_for_each(|field| write_field(&mut text, field))?;
    }
    if !preview.destructive.is_empty() {
        writeln!(text, "\n{}", styled(GONE.bold(), "Destructive"))?;
    }
    preview.destructive.iter().try_for_each(|change| writeln!(text, "  {}", styled(Style::new(), change)))?;
    Ok(text)
}

/// Of a value with several lines, only those that differ. One that is hidden has no two sides.
fn write_field(text: &mut String, FieldChange { path, before, after }: &FieldChange) -> fmt::Result {
    writeln!(text, "  {}", styled(Style::new(), path))?;
    // Quotes tell 80 from "80".
    let is_quoted =
        matches!((before, after), (Some(one), Some(other)) if one.is_string() != other.is_string());
    let [before, after] = [before, after].map(|value| match value {
        None => String::new(),
        Some(Value::String(own)) if !is_quoted && !own.is_empty() => format!("{own}\n"),
        Some(value) => format!("{value}\n"),
    });
    if before == after {
        return writeln!(text, "    {}", styled(Style::new(), before.trim_end()));
    }
    for line in TextDiff::from_lines(&before, &after).iter_all_changes() {
        let (style, sign) = match line.tag() {
            ChangeTag::Equal => continue,
            ChangeTag::Delete => (GONE, '-'),
            ChangeTag::Insert => (NEW, '+'),
        };
        writeln!(text, "    {}", styled(style, format!("{sign} {}", line.value().trim_end())))?;
    }
    Ok(())
}
