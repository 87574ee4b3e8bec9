//! What `helm` and `kustomize` print when they fail.
//!
//! Both exit with the same code whatever went wrong, so only their words tell a fault in the source from one of
//! the machine. This is the only file that decides anything from those words.

use std::path::Path;

/// What Go's runtime prints when it gets no more memory.
const OUT_OF_MEMORY: [&str; 4] =
    ["runtime: out of memory", "error: out of memory", "cannot allocate memory", "pthread_create failed"];

/// Go's texts for `ENOSPC`, `EDQUOT`, `EROFS`, `EIO`, `EMFILE` and `EAGAIN`, and for a missing program, as when
/// Kustomize cannot start Helm.
const MACHINE_FAULTS: [&str; 7] = [
    "no space left on device",
    "disk quota exceeded",
    "read-only file system",
    "input/output error",
    "too many open files",
    "resource temporarily unavailable",
    "executable file not found",
];

#[derive(Debug, PartialEq)]
pub enum ExitCause {
    OutOfMemory,
    /// Something else has ended the program, such as the kernel when the Pod is out of memory.
    Killed,
    /// The disk is full, say. The same source may render at the next try.
    Machine,
    Source,
}

pub fn exit_cause(stderr: &str, was_signalled: bool) -> ExitCause {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
    if says(&OUT_OF_MEMORY) {
        ExitCause::OutOfMemory
    } else if was_signalled || stderr.trim().is_empty() {
        ExitCause::Killed
    } else if says(&MACHINE_FAULTS) {
        ExitCause::Machine
    } else {
        ExitCause::Source
    }
}

/// Whether Helm could not read a chart's schema, which says nothing about the values. The schema may refer to a URL,
/// behind the proxy that leads nowhere. Or it has a form that only Helm before 3.18.5 takes, such as a list for `items`.
pub fn cannot_read_schema(words: &str) -> bool {
    words.contains("proxyconnect") || words.contains("is not valid against metaschema")
}

/// The error for a message. It lacks the temporary folder `root`, so that each run gives the same text.
pub fn on_one_line(stderr: &str, root: &Path) -> String {
    let error = stderr.split_once("Error: ").map_or(stderr, |(_, error)| error);
    let error = error.get(..error.floor_char_boundary(4096)).unwrap_or_default();
    let error = error
        .replace(&root.join("source").display().to_string(), "")
        .replace(&root.display().to_string(), "");
    let lines = error.lines().filter(|line| !line.starts_with("Use --debug"));
    lines
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || c.is_control()))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_of_the_machine_is_not_blamed_on_the_source() {
        for (stderr, was_signalled, expected) in [
            (
                "Error: execution error at (api/templates/api.yaml:3:4): no such version",
                false,
                ExitCause::Source,
            ),
            ("Error: write kustomization.yaml: no space left on device", false, ExitCause::Machine),
            ("Error: open values.yaml: too many open files", false, ExitCause::Machine),
            ("coalesce.go:237: warning: skipped value for api.image", true, ExitCause::Killed),
            ("", false, ExitCause::Killed),
            (
                "runtime/cgo: pthread_create failed: Resource temporarily unavailable",
                true,
                ExitCause::OutOfMemory,
            ),
        ] {
            assert_eq!(exit_cause(stderr, was_signalled), expected, "{stderr}");
        }
    }
}
