//! `select.limit`, and what a chart adds to a key.

use crate::guards::{deploy, image, pair, restart};
use crate::world::World;

fn world(fields: &str, running: &str, tags: &str) -> World {
    let mut world = World::new(&image("api", fields));
    world.roll_out(running).push("api", tags, None);
    world
}

#[test]
fn a_limit_keeps_to_the_current_versions_line() {
    let tags = "1.4.2 1.4.3 1.4.4-rc.1 1.5.0 1.6.0 2.0.0";
    for (select, expected) in
        [("limit: Patch", "1.4.3"), ("limit: Minor", "1.6.0"), ("limit: Minor, range: '<1.6'", "1.5.0")]
    {
        let mut world = world(&format!("select: {{{select}}}"), "example.com/api:1.4.2", tags);
        assert_eq!((deploy(&mut world).as_str(), world.desired().as_str()), ("Applied/Running", expected));
        restart(&mut world);
    }
}

#[test]
fn with_no_current_version_a_limit_writes_nothing_and_a_pin_does() {
    for (running, says) in [("example.com/api:latest", "latest is no version"), ("", "nor a render has one")]
    {
        let mut world = world("select: {limit: Minor}", running, "1.4.3 2.0.0");
        assert_eq!((world.reconcile().as_str(), world.patches.len()), ("Blocked/NoCurrentVersion", 0));
        assert!(world.image().message.contains(says), "{}", world.image().message);
        world.edit_policy(&format!(
            "spec: {{images: [{}]}}",
            image("api", "select: {limit: Minor}, pin: 1.4.3")
        ));
        world.reconcile();
        assert_eq!(world.desired(), "1.4.3");
    }
}

#[test]
fn a_scan_for_another_line_is_not_used() {
    let mut world = world("select: {limit: Patch, allowDowngrade: true}", "example.com/api:2.0.0", "2.0.0");
    world.offer("api", "1.4.3");
    world.answers.get_mut("api").unwrap().as_mut().unwrap().current = Some(("1.4.2".parse().unwrap(), None));
    world.reconcile();
    assert_eq!(world.patches.len(), 0);
}

#[test]
fn case_84_the_target_says_what_the_chart_adds_and_the_pulled_tag_counts() {
    let api = "{alias: api, repository: example.com/api, target: {helm: {tag: image.tag, prefix: v, suffix: -slim}}}";
    let mut world = World::new(api);
    world.set_tag("1.0.0").roll_out("example.com/api:v1.0.0-slim").push(
        "api",
        "v1.0.0-slim 1.2.0 v1.2.0",
        None,
    );
    assert_eq!((world.reconcile().as_str(), world.patches.len()), ("Applied/Running", 0));
    world.push("api", "v1.1.0-slim", None).reconcile();
    assert_eq!(world.app["spec"]["source"]["helm"]["parameters"][0]["value"], "1.1.0");
    assert_eq!(world.roll_out("example.com/api:v1.1.0-slim").reconcile(), "Applied/Running");

    world
        .edit_policy(&format!("spec: {{images: [{}]}}", api.replace("alias: api", "alias: api, pin: 1.2.0")));
    assert_eq!((world.reconcile().as_str(), world.patches.len()), ("Blocked/NoEffect", 1));
}

#[test]
fn case_84_a_group_shares_one_key_whatever_each_adds_to_it() {
    let member = |name: &str, more: &str| {
        format!(
            "{{alias: {name}, repository: example.com/demo, group: all, target: {{helm: {{tag: tag, suffix: -{name}}}}}, {more}}}"
        )
    };
    let mut world = pair("", "");
    world.edit_policy(&format!("spec: {{images: [{}, {}]}}", member("api", ""), member("web", "")));
    world.pods("Healthy", "example.com/demo:1.0.0-api, example.com/demo:1.0.0-web");
    world
        .push("api", "1.1.0-api 1.2.0-api 1.1.0-web", None)
        .push("web", "1.1.0-api 1.2.0-api 1.1.0-web", None)
        .reconcile();
    assert_eq!(world.desired(), "1.1.0-api 1.1.0-web");

    // The pinned version need not be a candidate.
    let pinned = member("api", "pin: 0.9.0-api, select: {range: 1.x}");
    world.edit_policy(&format!("spec: {{images: [{pinned}, {}]}}", member("web", "select: {range: 1.x}")));
    world.push("api", "0.9.0-api", None).push("web", "0.9.0-web", None).reconcile();
    assert_eq!(world.desired(), "0.9.0-api 0.9.0-web");
}
