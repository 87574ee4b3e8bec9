//! Where the users of other promotion tools have tripped, each as one run.

use jiff::SignedDuration;
use serde_json::json;

use super::run::Run;
use super::world::{PROD, SOAK, Settings};
use crate::api::{PolicyStatus, Reason};
use crate::controller::simulation::kinds::Kind;
use crate::controller::simulation::scenario::{ArgoCdVersion, NAMESPACE, tag};

const DEV: usize = 0;
const STAGING: usize = 1;
const MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// Deployments under Argo CD 3.5, with rollback and no approval, all settled.
fn chain(adjust: impl FnOnce(&mut Settings)) -> Run {
    let mut run = Run::adjusted(0, |settings| {
        settings.scenario.kinds = [(); 3].map(|()| vec![Kind::Deployment]);
        settings.scenario.argocd = ArgoCdVersion::V3_5;
        settings.scenario.rollback = true;
        settings.pin_digest = [false; 4];
        settings.needs_approval = [false; 4];
        settings.holds_for_soak = false;
        adjust(settings);
    });
    run.work_for(MINUTE);
    run
}

impl Run {
    fn status(&self, stage: usize) -> PolicyStatus {
        self.world.stages[stage].policy.status.clone().unwrap()
    }

    fn tags(&self, stage: usize) -> String {
        assert_eq!(self.world.breach, None);
        let [api, web, _] = self.world.asked_for(stage);
        format!("{} {}", tag(&api), tag(&web))
    }

    fn suspend(&mut self, stage: usize, is_suspended: bool) {
        self.world.edit_policy(stage, |policy| policy.spec.suspend = is_suspended);
    }
}

/// Kargo's issue 4586.
#[test]
fn a_soak_ends_on_time_with_nothing_but_a_timer() {
    let mut run = chain(|_| {});
    run.push(0, "1.1.0");
    run.work_for(MINUTE);
    let end = run.world.stages[DEV].stays.last().unwrap().since + SOAK;
    assert!(run.status(STAGING).message.contains(&format!("lasts until {end} (soak)")));
    run.work_for(end.duration_since(run.world.now) - SignedDuration::from_secs(1));
    assert_eq!(run.tags(STAGING), "1.0.0 1.0.0");
    run.work_for(SignedDuration::from_secs(1));
    assert_eq!(run.tags(STAGING), "1.1.0 1.0.0");
}

/// Kargo's issue 5342.
#[test]
fn a_release_that_has_soaked_outlasts_a_burst_of_builds() {
    let mut run = chain(|_| {});
    run.suspend(STAGING, true);
    run.push(0, "1.1.0");
    run.work_for(SOAK * 2);
    for minor in 2..14 {
        run.push(0, &format!("1.{minor}.0"));
        run.work_for(MINUTE);
    }
    run.suspend(STAGING, false);
    run.work_for(MINUTE);
    assert_eq!((run.tags(STAGING), run.status(DEV).releases.len()), ("1.1.0 1.0.0".into(), 8));
}

#[test]
fn an_upstream_that_outruns_the_soak_is_named_and_the_remedy_works() {
    for version in [ArgoCdVersion::V3_5, ArgoCdVersion::V2_12] {
        let mut run = chain(|settings| settings.scenario.argocd = version);
        let builds = |run: &mut Run, minors| {
            for minor in minors {
                run.push(0, &format!("1.{minor}.0"));
                run.work_for(MINUTE * 4);
            }
        };
        builds(&mut run, 1..4);
        let message = run.status(STAGING).message;
        assert!(
            message.ends_with(
                "dev moves faster than soak, and replaced 1.2.0 too early; set healthyFor: 10m there"
            ),
            "{message}"
        );
        run.world.edit_policy(DEV, |policy| policy.spec.healthy_for = Some("10m".into()));
        builds(&mut run, 4..8);
        assert_eq!(run.tags(STAGING), "1.4.0 1.0.0");
    }
}

/// Kargo's issue 3016.
#[test]
fn a_persons_rollback_in_the_follower_stands() {
    let mut run = chain(|_| {});
    run.push(0, "1.1.0");
    run.work_for(SOAK * 3);
    run.push(0, "0.9.0");
    run.world.edit_application(PROD, |app| {
        app["spec"]["source"]["helm"]["parameters"][0]["value"] = "0.9.0".into()
    });
    run.work_for(SOAK);
    assert_eq!(
        (run.tags(PROD), run.status(PROD).reason),
        ("0.9.0 1.0.0".into(), Some(Reason::EditedElsewhere))
    );
}

/// Kargo's issue 6151.
#[test]
fn a_version_that_is_rejected_upstream_after_its_soak_goes_no_further() {
    let mut run = chain(|_| {});
    run.suspend(STAGING, true);
    run.push(0, "1.1.0");
    run.work_for(SOAK * 2);
    let images = [json!({ "alias": "api", "version": format!("1.1.0@{}", run.world.digest(0, "1.1.0")) })];
    let spec = json!({ "policyRef": { "name": "dev", "uid": "dev" }, "decision": "Reject", "images": images, "by": "tester" });
    run.world.edit_approvals(|all| {
        all.push(json!({ "metadata": { "name": "a", "namespace": NAMESPACE }, "spec": spec }))
    });
    run.work_for(MINUTE);
    run.suspend(STAGING, false);
    run.work_for(SOAK);
    assert!(run.status(STAGING).message.contains("in dev tester (unverified) has rejected 1.1.0"));
    assert_eq!(run.tags(STAGING), "1.0.0 1.0.0");
}

/// Pull request 1319 of gitops-promoter.
#[test]
fn an_upstream_that_nobody_watches_is_no_evidence() {
    for version in [ArgoCdVersion::V3_5, ArgoCdVersion::V2_12] {
        let mut run = chain(|settings| settings.scenario.argocd = version);
        run.push(0, "1.1.0");
        run.work_for(MINUTE * 5);
        run.processes[DEV] = None;
        for is_ailing in [true, false] {
            run.world.stages[DEV].argocd.is_ailing = is_ailing;
            run.world.publish(DEV);
            run.work_for(MINUTE);
        }
        run.work_for(MINUTE * 6);
        assert_eq!(run.tags(STAGING), "1.0.0 1.0.0");
        run.start(DEV);
        run.work_for(SOAK + MINUTE);
        assert_eq!(run.tags(STAGING), "1.1.0 1.0.0");
    }
}

#[test]
fn a_break_between_two_reconciles_starts_a_soak_again_on_any_argo_cd() {
    for version in [ArgoCdVersion::V3_5, ArgoCdVersion::V2_12] {
        let mut run = chain(|settings| (settings.scenario.argocd, settings.holds_for_soak) = (version, true));
        run.push(0, "1.1.0");
        run.work_for(MINUTE * 5);
        for is_ailing in [true, false] {
            run.world.stages[DEV].argocd.is_ailing = is_ailing;
            run.world.publish(DEV);
        }
        run.work_for(MINUTE * 9);
        assert_eq!(
            (run.tags(STAGING), run.status(DEV).reason),
            ("1.0.0 1.0.0".into(), Some(Reason::Soaking))
        );
    }
}

#[test]
fn a_release_that_fails_in_the_follower_goes_back_whole_and_its_mended_successor_is_taken() {
    let mut run = chain(|_| {});
    run.world.stages[STAGING].crashing.insert((0, "1.1.0".into()));
    run.push(0, "1.1.0");
    run.push(1, "1.1.0");
    run.work_for(SOAK * 3);
    assert_eq!(
        (run.tags(STAGING), run.status(STAGING).reason),
        ("1.0.0 1.0.0".into(), Some(Reason::RolledBack))
    );
    assert_eq!((run.status(STAGING).history.len(), run.tags(PROD)), (4, "1.0.0 1.0.0".into()));
    run.push(0, "1.2.0");
    run.work_for(SOAK * 3);
    assert_eq!(run.tags(PROD), "1.2.0 1.1.0");
}

#[test]
fn a_pin_is_the_way_past_a_soak_and_an_approval() {
    let mut run = chain(|settings| settings.needs_approval[PROD] = true);
    run.push(0, "1.1.0");
    run.world.edit_policy(PROD, |policy| policy.spec.images[0].pin = Some("1.1.0".into()));
    run.work_for(MINUTE);
    assert_eq!(run.tags(PROD), "1.1.0 1.0.0");
}

#[test]
fn a_follower_takes_only_what_its_own_select_admits() {
    let mut run = chain(|_| {});
    run.world
        .edit_policy(STAGING, |policy| policy.spec.images[0].select.range = Some("~1.1 || 1.0.x".into()));
    for tag in ["1.1.0", "1.2.0"] {
        run.push(0, tag);
        run.work_for(SOAK * 2);
    }
    assert_eq!(run.tags(STAGING), "1.1.0 1.0.0");
    assert!(run.status(STAGING).message.contains("1.2.0 of api is no candidate here"));
}
