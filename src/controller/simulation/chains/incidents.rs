//! What happens to a chain during a run, and the quiet end in which a good release must reach prod.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::process::Process;
use super::run::Run;
use super::world::{IMAGES, NAMES, PROD, SOAK};
use crate::api::{RETRY_ANNOTATION, State};
use crate::controller::simulation::scenario::{ALIASES, NAMESPACE, tag};

const INCIDENTS: usize = 16;

const ALL: [fn(&mut Run); 13] = [
    Run::release,
    Run::release,
    Run::release,
    Run::crashing_release,
    Run::push_again,
    Run::flap,
    Run::revert,
    Run::stop_or_start,
    Run::stop_or_start,
    Run::restart,
    Run::approve,
    Run::approve,
    Run::reject,
];

impl Run {
    pub fn play(&mut self) {
        self.work_for(SignedDuration::ZERO);
        for _ in 0..INCIDENTS {
            self.world.random.choice(ALL).unwrap()(self);
            match self
                .world
                .random
                .choice([None, Some(0), Some(300), Some(300), Some(700), Some(1500)])
                .unwrap()
            {
                Some(seconds) => self.work_for(SignedDuration::from_secs(seconds)),
                None => (0..self.world.random.u8(..12)).for_each(|_| _ = self.step()),
            }
        }
        self.become_quiet();
    }

    fn become_quiet(&mut self) {
        self.world.tell("all obstacles are removed");
        self.world.edit_approvals(Vec::clear);
        for stage in 0..NAMES.len() {
            let retry = [(RETRY_ANNOTATION.to_owned(), "now".to_owned())];
            self.world.edit_policy(stage, |policy| policy.metadata.annotations = Some(retry.into()));
            self.start(stage);
        }
        let last = self.next_tag();
        (0..IMAGES).for_each(|image| self.push(image, &last));
        for _ in 0..12 {
            self.work_for(SOAK * 2);
            self.approve();
        }
        let has_landed = self.world.asked_for(PROD)[..IMAGES].iter().all(|version| tag(version) == last);
        let status = self.world.stages[PROD].policy.status.clone().unwrap_or_default();
        self.world.require(has_landed && status.state == Some(State::Applied), || {
            format!("prod stays at: {}", status.message)
        });

        let writes = self.world.writes;
        self.world.now += SignedDuration::from_hours(100);
        self.wake_all();
        self.work_for(SOAK);
        let is_settled =
            self.world.writes == writes && self.next_timer().is_none() && self.world.approvals.is_empty();
        self.world.require(is_settled, || "the settled chain writes, wakes or keeps an approval".into());
    }

    fn some_stage(&mut self) -> usize {
        self.world.random.usize(..NAMES.len())
    }

    fn next_tag(&mut self) -> String {
        self.releases += 1;
        format!("1.{}.0", self.releases)
    }

    pub fn push(&mut self, image: usize, tag: &str) {
        self.world.tell(format!("{}:{tag} is pushed", ALIASES[image]));
        self.world.registry[image].push(tag, None, self.world.now, true);
        self.wake_all();
    }

    fn release(&mut self) {
        let tag = self.next_tag();
        let skipped = self.world.random.usize(..2 * IMAGES);
        (0..IMAGES).filter(|image| *image != skipped).for_each(|image| self.push(image, &tag));
    }

    fn crashing_release(&mut self) {
        self.release();
        let (stage, image) = (self.some_stage(), self.world.random.usize(..IMAGES));
        self.world.tell(format!("that version of {} crashes in {}", ALIASES[image], NAMES[stage]));
        self.world.stages[stage].crashing.insert((image, format!("1.{}.0", self.releases)));
    }

    fn pushed_tag(&mut self, image: usize) -> String {
        let builds = &self.world.registry[image].present;
        self.world.random.choice(&builds[builds.len().saturating_sub(3)..]).unwrap().tag.to_string()
    }

    /// Which build a tag alone has run can be told only if landfall sees the registry while it rolls out.
    fn push_again(&mut self) {
        let is_exact = self.world.settings.pin_digest == [true; 4];
        if is_exact || self.processes.iter().all(Option::is_some) {
            self.work_for(SignedDuration::ZERO);
            let image = self.world.random.usize(..IMAGES);
            let tag = self.pushed_tag(image);
            self.push(image, &tag);
        }
    }

    fn flap(&mut self) {
        let stage = self.some_stage();
        for is_ailing in [true, false] {
            self.world.tell(format!("{} is degraded: {is_ailing}", NAMES[stage]));
            self.world.stages[stage].argocd.is_ailing = is_ailing;
            self.world.publish(stage);
            // Half the time, no reconcile sees it.
            match self.world.random.choice([0, 30, 700, 0]).unwrap() {
                0 => self.world.now += SignedDuration::from_secs(2),
                seconds => self.work_for(SignedDuration::from_secs(seconds)),
            }
        }
    }

    fn revert(&mut self) {
        let (stage, image) = (self.world.random.usize(..PROD), self.world.random.usize(..IMAGES));
        let mut versions = self.world.asked_for(stage);
        versions[image] = self.pushed_tag(image);
        if self.world.settings.pin_digest[stage] {
            versions[image] = format!("{}@{}", versions[image], self.world.digest(image, &versions[image]));
        }
        self.world.tell(format!(
            "someone asks for {}:{} in {}",
            ALIASES[image],
            tag(&versions[image]),
            NAMES[stage]
        ));
        let parameter = |(alias, value)| json!({ "name": format!("{alias}.tag"), "value": value });
        let parameters = ALIASES.iter().zip(&versions).map(parameter).collect();
        self.world.edit_application(stage, |app| app["spec"]["source"]["helm"]["parameters"] = parameters);
    }

    pub fn start(&mut self, stage: usize) {
        self.deliver_changes();
        self.world.tell(format!("the landfall of {} starts", NAMES[stage]));
        self.processes[stage] = Some(Process::start(stage, &self.world));
    }

    fn restart(&mut self) {
        let stage = self.some_stage();
        self.start(stage);
    }

    fn stop_or_start(&mut self) {
        match self.processes.iter().position(Option::is_none) {
            Some(stage) => self.start(stage),
            None => {
                let stage = self.some_stage();
                self.world.tell(format!("the landfall of {} is killed", NAMES[stage]));
                self.processes[stage] = None;
            }
        }
    }

    fn approve(&mut self) {
        self.decide("Approve");
    }

    fn reject(&mut self) {
        self.decide("Reject");
    }

    /// For all that waits, as the command does. Now and then an image is forgotten.
    fn decide(&mut self, decision: &str) {
        for (stage, name) in NAMES.iter().enumerate() {
            let status = self.world.stages[stage].policy.status.clone().unwrap_or_default();
            let waiting = status.images.iter().filter_map(|it| {
                Some(json!({ "alias": it.alias, "version": it.awaiting_approval.as_ref()? }))
            });
            let images: Vec<Value> = waiting.skip(usize::from(self.world.random.u8(..8) == 0)).collect();
            if images.is_empty() {
                continue;
            }
            let uid = self.world.all_approvals.len().to_string();
            let created = Timestamp::from_second(self.world.now.as_second()).unwrap();
            let approval = json!({
                "metadata": { "name": uid, "namespace": NAMESPACE, "uid": uid, "creationTimestamp": created },
                "spec": { "policyRef": { "name": name, "uid": name }, "decision": decision, "images": images, "by": "approver" },
            });
            self.world.tell(format!("{decision} in {name}: {}", approval["spec"]["images"]));
            self.world.all_approvals.push(approval.clone());
            self.world.edit_approvals(|all| all.push(approval));
        }
    }
}
