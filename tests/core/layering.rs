mod imports;

use std::path::Path;

/// Each module may import only those before it.
const CORE: [&str; 10] =
    ["json", "yaml", "api", "image", "schedule", "argocd", "plan", "notices", "sets", "migrate"];
const OUTER: [&str; 11] = [
    "runtime",
    "net",
    "config",
    "telemetry",
    "registry",
    "webhook",
    "git",
    "render",
    "notify",
    "controller",
    "cli",
];

fn sources(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return std::fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let path = path.with_extension("rs");
    vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())]
}

#[test]
fn the_core_does_no_io_and_reads_no_clock() {
    let forbidden = [
        "tokio",
        "reqwest",
        "git2",
        "std::fs",
        "std::io",
        "std::net",
        "std::env",
        "std::process",
        "std::thread",
        "kube::Api",
        "kube::{Api",
        "kube::Client",
        "::now()",
        "async ",
        "println!",
        "tracing::",
    ];
    for (path, text) in CORE.iter().flat_map(|module| sources(&Path::new("src").join(module))) {
        assert_eq!(forbidden.iter().find(|name| text.contains(**name)), None, "{path}");
    }
}

#[test]
fn imports_point_one_way() {
    let order: Vec<&str> = CORE.into_iter().chain(OUTER).collect();
    for entry in std::fs::read_dir("src").unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main", "deprecated"].contains(&module) {
            continue;
        }
        let allowed = &order[..=order.iter().position(|known| *known == module).expect(module)];
        for (file, text) in sources(&path) {
            for path in text.split("crate::").skip(1) {
                let names = path
                    .strip_prefix('{')
                    .map_or(path.split(|c: char| !c.is_alphabetic() && c != '_').next(), |list| {
                        list.split('}').next()
                    });
                assert_eq!(names.unwrap().split(", ").find(|name| !allowed.contains(name)), None, "{file}");
            }
        }
    }
}

#[test]
fn no_two_files_import_each_other() {
    let below_src = |(path, text): (String, String)| Some((path.strip_prefix("src/")?.to_owned(), text));
    let mut files: Vec<_> = sources(Path::new("src")).into_iter().filter_map(below_src).collect();
    // The binary is a crate of its own.
    files.retain(|(path, _)| path != "main.rs");
    let circles = imports::circles(&files);
    assert!(circles.is_empty(), "{} import circles:\n\n{}\n", circles.len(), circles.join("\n\n"));
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let both_ways = Some("a/b.rs -> a/mod.rs (A)\na/mod.rs -> a/b.rs (B)");
    for (parent, child, expected) in [
        ("use b::B;", "use super::A;", both_ways),
        ("use self::b::{B as Other};", "use crate::a::{self}; fn f(_: a::A) {}", both_ways),
        ("fn f() { b::B::new(); }", "fn f() { vec![crate::a::A]; }", both_ways),
        ("pub use b::B; fn f(_: B) {}", "use super::*; fn f(_: A) {}", both_ways),
        ("use b::B;", "use crate::Exported;", both_ways),
        (
            "use b::B;",
            "use crate::c::C;",
            Some("a/b.rs -> c.rs (C)\nc.rs -> a/mod.rs (A)\na/mod.rs -> a/b.rs (B)"),
        ),
        ("", "use super::A;", None),
        ("pub use b::B;", "use super::A;", None),
        ("use b::B;", "#[cfg(test)] mod tests { use crate::a::A; }", None),
        ("use b::B;", "use other_crate::A;", None),
    ] {
        let files = [
            ("lib.rs", "mod a; mod c; pub use a::A as Exported;".into()),
            ("a/mod.rs", format!("mod b; pub struct A; {parent}")),
            ("a/b.rs", format!("pub struct B; {child}")),
            ("c.rs", "pub struct C(crate::a::A);".into()),
        ];
        let circles = imports::circles(&files.map(|(path, text)| (path.to_owned(), text)));
        assert_eq!(circles, Vec::from_iter(expected), "{parent} and {child}");
    }
}
