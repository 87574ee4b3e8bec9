//! What must hold for landfall's own parsers, whatever they are given. An input is a parser's name, a space,
//! and the text for it.

use landfall::argocd::key_path::{self, KeyPath, Step};
use landfall::image::{Range, Reference, Repository, Tag};
use landfall::registry::Hint;
use semver::Version;
use serde_json::Value;

/// Panics if something does not hold.
pub fn check(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b' ');
    let (name, bytes) =
        (String::from_utf8_lossy(parts.next().unwrap_or_default()), parts.next().unwrap_or_default());
    match (&*name, str::from_utf8(bytes)) {
        ("reference", Ok(text)) => reference(text),
        ("range", Ok(text)) => range(text),
        ("key", Ok(text)) => key(text),
        (sender, _) => webhook(sender, bytes),
    }
}

/// What is accepted means the same when it is written out, and is safe in a URL and in YAML.
fn reference(text: &str) {
    let Ok(Reference { repository, version }) = text.parse() else { return };
    let written = version.on(repository.spelling());
    assert_eq!(written.parse(), Ok(Reference { repository: repository.clone(), version: version.clone() }));
    assert_eq!(version.to_string().parse(), Ok(version));
    assert_eq!(repository.canonical().parse::<Repository>().as_ref(), Ok(&repository));
    assert!(written.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@[]".contains(&byte)));
    assert!(repository.path().split('/').all(|part| !matches!(part, "" | "." | "..")));
}

/// An alternative only adds versions, and a comparison only takes releases away.
fn range(text: &str) {
    let Ok(range) = text.parse::<Range>() else { return };
    let [wider, narrower] =
        ["|| 7.7.7", ", <2.0.0"].map(|more| format!("{text} {more}").parse::<Range>().expect("a range"));
    let versions = [
        "0.0.0",
        "0.0.3",
        "0.2.0",
        "1.0.0",
        "1.2.3",
        "1.2.4-rc.1",
        "2.0.0",
        "7.7.7",
        "18446744073709551615.0.0",
    ];
    for version in versions.map(|text| Version::parse(text).expect("a version")) {
        let is_in = range.contains(&version);
        assert_eq!(wider.contains(&version), is_in || version.major == 7, "{version}");
        assert!(is_in || !narrower.contains(&version), "{version}");
    }
}

/// A key reads back what it has set, and Helm would see no second setting in it.
fn key(text: &str) {
    // The CRD's limit, which bounds how deep values nest.
    let Some(path) = KeyPath::parse(text).ok().filter(|_| text.len() <= 256) else { return };
    let mut values = Value::Null;
    match key_path::assign(&mut values, path.steps(), "1.10") {
        Ok(()) => assert_eq!(key_path::lookup(&values, path.steps()), Some(&"1.10".into())),
        Err(_) => assert!(path.steps().iter().any(|step| matches!(step, Step::Index(_)))),
    }
    let bare = text.replace(r"\\", "").replace(r"\,", "").replace(r"\=", "");
    assert!(!bare.contains([',', '=']) && !text.contains(char::is_control));
}

/// A hint reaches the leader as it was understood.
fn webhook(sender: &str, body: &[u8]) {
    let hints = landfall::webhook::hints_in(sender, body).unwrap_or_default();
    let relayed = serde_json::to_vec(&hints).expect("JSON");
    assert_eq!(serde_json::from_slice::<Vec<Hint>>(&relayed).ok().as_ref(), Some(&hints));
    assert!(hints.iter().flat_map(|hint| &hint.tags).all(|tag| tag.as_str().parse::<Tag>().is_ok()));
    assert!(relayed.len() <= 8 * body.len() + 1024, "too large to be relayed");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kept_inputs_hold_and_so_do_their_neighbours() {
        let inputs: Vec<String> =
            include_str!("../inputs.txt").lines().map(|line| line.replace("<LF>", "\n")).collect();
        let mut chance = fastrand::Rng::with_seed(1);
        for input in inputs.iter().map(String::as_bytes) {
            let mut input = input.to_vec();
            for _ in 0..20 {
                let outcome = std::panic::catch_unwind(|| check(&input));
                assert!(outcome.is_ok(), "{}", input.escape_ascii());
                let (at, other) = (
                    chance.usize(input.len() / 2..input.len()),
                    inputs[chance.usize(..inputs.len())].as_bytes(),
                );
                let from = chance.usize(..other.len());
                input.splice(
                    at..at + chance.usize(..2),
                    other[from..].iter().take(chance.usize(1..4)).copied(),
                );
            }
        }
    }
}
