//! What a process has used, without its children.

use std::time::Duration;

use anyhow::{Context, Result};

/// `/proc` counts time in hundredths of a second on every architecture that Go and Rust share.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub struct Usage {
    /// Resident, in MiB.
    pub memory: f64,
    pub peak_memory: f64,
    pub cpu: Duration,
}

impl Usage {
    pub fn of(process: u32) -> Result<Self> {
        let read = |file: &str| std::fs::read_to_string(format!("/proc/{process}/{file}"));
        let (status, stat) = (read("status")?, read("stat")?);
        let mebibytes = |field: &str| {
            let kibibytes =
                status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
            anyhow::Ok(kibibytes.with_context(|| format!("no {field}"))?.parse::<f64>()? / 1024.0)
        };
        // utime and stime, counted from after the program's name.
        let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
        let ticks = times.map(str::parse::<u32>).sum::<Result<u32, _>>()?;
        Ok(Self { memory: mebibytes("VmRSS:")?, peak_memory: mebibytes("VmHWM:")?, cpu: TICK * ticks })
    }
}
