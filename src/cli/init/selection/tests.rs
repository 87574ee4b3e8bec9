use super::*;
use crate::api::Strategy::{self, *};

/// The current tag, the registry's others, the strategy, the tags that would replace it, and some that would not.
type Case = (&'static str, &'static str, Strategy, &'static str, &'static str);

fn tags(text: &str) -> Vec<Tag> {
    text.split_whitespace().map(|tag| tag.parse().unwrap()).collect()
}

fn check(cases: &[Case]) {
    let is_wrong = |(current, others, strategy, taken, left): &&Case| {
        let listed = if others.is_empty() { Vec::new() } else { tags(&format!("{current} {others}")) };
        let current: Tag = current.parse().unwrap();
        let Selection { select, .. } = propose(&current, &listed);
        let selector = Selector::new(&select).unwrap().limited_from(Some(&current));
        let rank = |tag: &Tag| selector.precedence(tag, None);
        let replaces =
            |tag: &Tag| selector.screen(tag).is_ok() && (rank(tag).is_none() || rank(tag) > rank(&current));
        let is_right = select.strategy == *strategy
            && selector.screen(&current).is_ok()
            && tags(taken).iter().all(replaces)
            && !tags(left).iter().any(replaces);
        if !is_right {
            println!("{current}: {}", serde_json::json!(select));
        }
        !is_right
    };
    assert_eq!(cases.iter().filter(is_wrong).collect::<Vec<_>>(), Vec::<&Case>::new());
}

#[test]
fn from_one_tag_it_takes_the_next_of_kin_only() {
    check(&[
        ("1.4.2", "", Semver, "1.4.10", "1.5.0 1.4.3-rc.1"),
        ("v0.2.0", "", Semver, "v0.2.1", "v0.3.0"),
        ("15.3", "", Semver, "15.4", "16.0 15.4.1"),
        ("release-1.4.2", "", Semver, "release-1.4.3", "1.4.3 release-2.0.0"),
        ("1.25.3-alpine3.19", "", Semver, "1.25.4-alpine3.19", "1.25.4 1.25.4-alpine3.20 1.25.4-alpine3x19"),
        (
            "7.2.4-debian-12-r9",
            "",
            Semver,
            "7.2.5-debian-12-r0 7.2.4-debian-12-r10",
            "7.2.5-debian-13-r0 7.2.5",
        ),
        ("v1.11.1-eksbuild.4", "", Semver, "v1.11.1-eksbuild.10 v1.11.3-eksbuild.1", "v1.12.0-eksbuild.1"),
        ("16.4-7", "", Semver, "16.4-12 16.5-1", "17.0-1 16.5"),
        ("3.0.2.Final", "", Semver, "3.0.3.Final", "3.0.3.CR1"),
        ("2.0.0-rc.1", "", Semver, "2.0.0-rc.2 2.0.0 2.0.1", "2.0.0-beta.9 2.0.1-debug 2.1.0-rc.1"),
        ("2.0.0-rc1-alpine", "", Semver, "2.0.0-rc2-alpine 2.0.0-alpine", "2.0.0"),
        ("v2.5.1-g1a2b3c4", "", Semver, "v2.5.2-gabcdef01", "v2.5.2"),
        ("2026.01.5", "", Semver, "2026.01.6 2026.02.0 2027.1.0", "2026.02 2026.02.0-beta"),
        ("1.2.3.4", "", Natural, "1.2.3.10 1.3.0.1", "1.2.4 2.0.0.0"),
        ("4.0.9.2421-ls255", "", Natural, "4.0.9.2421-ls256 4.0.10.2544-ls257", "4.0.10.2544"),
        ("1.40.2.8395-c67dce28e", "", Natural, "1.41.0.8992-8463ad060", "1.9.7.4460-ff9b5d4a1"),
        ("f00dfee", "", NewestBuild, "1234567 f00dfee1", "latest f00d"),
        ("main-0000000", "", NewestBuild, "main-abcdef0", "pr-abcdef0"),
        ("build-9", "", Natural, "build-10", "test-10"),
        ("20260101", "", Natural, "20260102", "nightly"),
        (
            "RELEASE.2024-01-31T20-20-33Z",
            "",
            Natural,
            "RELEASE.2024-02-04T22-36-13Z",
            "RELEASE.2024-02-04T22-36-13Z.fips",
        ),
        ("16-3.4", "", Semver, "16-3.5", "17-3.5"),
        ("pg17-0.112.0", "", Semver, "pg17-0.112.1", "pg18-0.112.1 pg17-1.0.0"),
        ("12-debian-12-r50", "", Natural, "12-debian-12-r51", "13-debian-13-r0 12-debian-13-r0"),
        ("prod", "", Digest, "prod", "staging"),
        ("latest", "", Digest, "latest", "1.0.0"),
        ("16-alpine", "", Digest, "16-alpine", "17-alpine"),
        ("16-alpine3.19", "", Digest, "16-alpine3.19", "17-alpine3.19"),
    ]);
}

#[test]
fn the_registrys_tags_tell_what_the_next_release_looks_like() {
    check(&[
        ("1.0.0", "1.0.1 1.1.0", Semver, "1.0.1", "1.1.0"),
        ("1.4.0", "1.2.0 1.2.1 1.3.0 1.3.2", Semver, "1.4.1", "1.5.0"),
        ("2.3.0", "2.0.0 2.1.0 2.2.0", Semver, "2.3.1 2.4.0", "3.0.0 2.4"),
        ("9.0.0", "6.0.0 7.0.0 8.0.0", Semver, "10.0.0", "10.0.0-rc.1"),
        ("1.4.2", "1.4.1 1.4.1_arm64 v1.4.1", Semver, "1.4.3", "1.4.3_arm64 v1.4.3"),
        ("1.25.3-alpine3.18", "1.25.4-alpine3.19", Semver, "1.25.4-alpine3.19 1.25.5-alpine3.20", "1.25.4"),
        ("2.4.1-jdk17", "2.4.0-jdk17 2.4.2-jdk17 2.4.2-jdk21", Semver, "2.4.2-jdk17", "2.4.2-jdk21"),
        ("1.4.2-ci103", "1.4.0-ci87 1.4.1-ci95", Semver, "1.4.2-ci104 1.4.3-ci110", "1.4.3"),
        ("1.0.0-f00dfee", "1.0.0-abcdef0", NewestBuild, "1.0.0-0a1b2c3", "1.0.0"),
        ("1.0.1-f00dfee", "1.0.0-abcdef0", Semver, "1.0.2-0a1b2c3", "1.0.0-abcdef0"),
        ("42", "40 41", Natural, "43", "latest"),
        ("16", "14 15 15.8 16.3 16.4", Digest, "16", "17"),
        ("115", "115.1 115.2", Digest, "115", "116"),
        ("12345678", "abcdef01 0a1b2c3d", NewestBuild, "f00dfee1", "latest"),
        ("1000002", "1000000 1000001", Natural, "1000003", "f00dfee"),
    ]);
}

#[test]
fn two_lines_of_one_repository_get_a_range_each() {
    for (current, other, expected) in
        [("6.2.1", "7.0.1", Some("6.2.x")), ("6.2.1", "6.2.0", None), ("6.2.1", "7.0.1-alpine", None)]
    {
        let (current, others) = (current.parse().unwrap(), tags(other));
        let mut select = propose(&current, &[]).select;
        set_apart(&mut select, &current, others.iter());
        assert_eq!((select.range.as_deref(), select.limit.is_some()), (expected, expected.is_none()));
    }
}
