//! Judges what a notifier would be told. The outbox is worked out beside each stored status, and is not stored.

use jiff::Timestamp;

use super::history::WriteName;
use super::judge::Oracle;
use super::promise::Promise;
use crate::api::{ImageStatus, ImageUpdatePolicy, NoticeEvent, PolicyStatus, Reason, State};
use crate::controller::simulation::scenario::{PolicyId, image_index, tag};
use crate::notices::{self, Facts, Recipient};

fn write_name(policy: &ImageUpdatePolicy, image: &ImageStatus) -> Option<WriteName> {
    let write = image.last_write.as_ref()?;
    let name = format!("{} {:?} {:?}", write.to, write.commit, write.application_generation);
    Some((policy.metadata.uid.clone(), image.alias.clone(), name))
}

impl Oracle {
    pub fn note_status(&mut self, before: &ImageUpdatePolicy, status: &PolicyStatus, now: Timestamp) {
        let mut policy = before.clone();
        let outbox = self.messages.outboxes.remove(&policy.metadata.uid).flatten();
        policy.status.iter_mut().for_each(|status| status.outbox = outbox.clone());
        let spec = "{type: Webhook, secretRef: {name: a}, events: [Written, Landed, Stalled, RolledBack]}";
        let recipients = &[Recipient { name: "all".into(), spec: serde_saphyr::from_str(spec).ok() }];
        let facts = Facts { policy: &policy, status, recipients, delivered: &[], builds: &[], now };
        let mut outbox = notices::next(facts).outbox;

        for notice in outbox.iter_mut().flat_map(|outbox| outbox.notices.drain(..)) {
            self.reasons.insert(format!("Told{}", notice.event));
            let event =
                if notice.event == NoticeEvent::RolledBack { NoticeEvent::Landed } else { notice.event };
            for image in notice.images {
                let has_it =
                    |it: &&ImageStatus| it.last_write.as_ref().map(|write| &write.to) == image.to.as_ref();
                let statuses = [Some(status), before.status.as_ref()].into_iter().flatten();
                let own = statuses.filter_map(|status| status.image(&image.alias)).find(has_it);
                let name = own.and_then(|own| write_name(before, own)).unwrap();
                let is_first =
                    self.messages.told.insert((name.clone(), event)) || event == NoticeEvent::Stalled;
                self.require(is_first, Promise::EachOutcomeIsToldOnce, || format!("{event} again: {name:?}"));
                let landed = image.to.filter(|_| event == NoticeEvent::Landed);
                self.messages.unjudged.extend(landed.map(|to| (image_index(&image.alias), to)));
            }
        }
        self.messages.outboxes.insert(policy.metadata.uid.clone(), outbox);

        for image in &status.images {
            let is_written = |name: &WriteName| {
                name.2.starts_with(&format!("{} ", image.desired.as_deref().unwrap_or("-")))
            };
            let Some(name) = write_name(before, image).filter(is_written) else { continue };
            let owed = match image.state {
                _ if status.state == Some(State::Applied) => NoticeEvent::Landed,
                State::Stalled if image.reason != Reason::RolledBack => NoticeEvent::Stalled,
                _ => NoticeEvent::Written,
            };
            let is_told = self.messages.told.contains(&(name.clone(), owed));
            self.require(is_told, Promise::EachOutcomeIsToldOnce, || format!("{owed} is untold: {name:?}"));
        }
    }

    /// To be called once the plan has been judged.
    pub fn judge_messages(&mut self, policy: PolicyId) {
        for (image, version) in std::mem::take(&mut self.messages.unjudged) {
            let is_it = |landed: &String| tag(landed) == tag(&version);
            let has_landed = self.image(policy, image).ever_landed.iter().any(is_it)
                || self.failures.landed_unseen.iter().any(|(own, landed)| *own == image && is_it(landed));
            self.require(has_landed, Promise::AppliedHasLanded, || format!("{version} is told as landed"));
        }
    }
}
