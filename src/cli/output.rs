//! Standard output: its two forms, and colour where it is a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::api::State;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "table", alias = "yaml")]
    Text,
    Json,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// The form of the output.
    #[arg(
        short = 'o',
        long = "output",
        env = "LANDFALL_OUTPUT",
        value_name = "FORMAT",
        default_value = "text"
    )]
    pub format: Format,
}

impl Output {
    pub fn show(
        self,
        json: &impl Serialize,
        text: impl FnOnce() -> anyhow::Result<String>,
    ) -> anyhow::Result<()> {
        print(&match self.format {
            Format::Text => text()?,
            Format::Json => serde_json::to_string_pretty(json)? + "\n",
        })
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> anyhow::Result<()> {
    print_if_read(text).map(drop)
}

/// Returns whether anyone still reads.
pub fn print_if_read(text: &str) -> anyhow::Result<bool> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        written => Ok(written.is_ok()),
    }
}

pub fn style_of(state: State) -> Style {
    match state {
        State::Applied => AnsiColor::Green,
        State::Pending | State::Held | State::Unverified | State::Later(_) => AnsiColor::Yellow,
        State::Blocked | State::Stalled => AnsiColor::Red,
    }
    .on_default()
}

/// The text in this style, with control characters made spaces: text from a cluster or a chart must not steer
/// the terminal.
pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", text.to_string().replace(char::is_control, " "))
}
