//! The one table that the benchmark prints.

use std::fmt;

#[derive(Default)]
pub struct Table(Vec<Row>);

#[derive(Default)]
pub struct Row {
    pub work: String,
    pub measured: String,
    pub peer: Option<String>,
    pub target: &'static str,
    /// `None` where there is no target, or no peer to hold it against.
    pub holds: Option<bool>,
}

impl Table {
    pub fn add(&mut self, row: Row) {
        println!("  {}: {} {}", row.work, row.measured, row.peer.as_deref().unwrap_or_default());
        self.0.push(row);
    }

    /// Puts the rows of `other` after its own.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn holds(&self) -> bool {
        self.0.iter().all(|row| row.holds != Some(false))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | landfall | Peer | Target | Holds |\n| --- | --- | --- | --- | --- |")?;
        for Row { work, measured, peer, target, holds } in &self.0 {
            let holds = holds.map_or("", |holds| if holds { "yes" } else { "**no**" });
            writeln!(
                f,
                "| {work} | {measured} | {} | {target} | {holds} |",
                peer.as_deref().unwrap_or_default()
            )?;
        }
        Ok(())
    }
}
