//! The Events that a change of status calls for: one for each change of state, one for a sync that has begun to
//! fail, and none otherwise. A version that ran already is no news, so its return to `Applied` is only logged.

use crate::api::{Finding, ImageStatus, PolicyStatus, Reason, State, Warning, WarningReason};
use crate::plan::rollback_cause::RollbackCause;

/// An Event about more images than this gives their number, and not their aliases.
const NAMED: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub is_warning: bool,
    pub finding: Finding,
    /// The aliases that it is about, each with its version if one is known.
    pub(crate) images: Vec<(String, String)>,
    pub(crate) is_only_logged: bool,
}

/// An Event about one image, whose message does not name it yet.
#[derive(PartialEq)]
struct Notice {
    is_warning: bool,
    state: State,
    reason: Reason,
    message: String,
    is_only_logged: bool,
}

pub fn events(before: Option<&PolicyStatus>, after: &PolicyStatus) -> Vec<Event> {
    changes(before, after).into_iter().filter(|event| !event.is_only_logged).collect()
}

/// The Events, and the changes that are only logged.
pub fn changes(before: Option<&PolicyStatus>, after: &PolicyStatus) -> Vec<Event> {
    let changes = after.images.iter().filter_map(|image| {
        Some((image, change(before.and_then(|before| before.image(&image.alias)), image)?))
    });
    let retries = after.images.iter().filter_map(|image| Some((image, new_retry(before, after, image)?)));

    // Images that change for one cause, such as a missing Application, share an Event.
    let mut groups: Vec<(Notice, Vec<&ImageStatus>)> = Vec::new();
    for (image, notice) in retries.chain(changes) {
        match groups.iter_mut().find(|(other, _)| *other == notice) {
            Some((_, images)) => images.push(image),
            None => groups.push((notice, vec![image])),
        }
    }
    let event = |(notice, images): (Notice, Vec<&ImageStatus>)| {
        let Notice { is_warning, state, reason, message, is_only_logged } = notice;
        let aliases: Vec<&str> = images.iter().map(|image| image.alias.as_str()).collect();
        let who =
            if aliases.len() > NAMED { format!("{} images", aliases.len()) } else { aliases.join(", ") };
        let named =
            |image: &&ImageStatus| (image.alias.clone(), image.concerned().unwrap_or_default().into());
        Event {
            is_warning,
            finding: Finding { state, ..Finding::new(reason, format!("{who}: {message}")) },
            images: images.iter().map(named).collect(),
            is_only_logged,
        }
    };
    groups.into_iter().map(event).collect()
}

/// Whether what is `Applied` now is not what had landed before, nor what ran when the policy was made.
fn has_just_landed(before: Option<&ImageStatus>, image: &ImageStatus) -> bool {
    let Some(before) = before else { return false };
    let was_rolling_out = before.last_write.is_some() && before.last_good != before.desired;
    let is_other = before.last_good.is_some() && before.last_good != image.last_good;
    was_rolling_out || is_other || image.is_written_since(Some(before))
}

/// `None` if the image has the reason that it had, and has not been written.
fn change(before: Option<&ImageStatus>, image: &ImageStatus) -> Option<Notice> {
    let ImageStatus { state, reason, message, .. } = image;
    let written = image.last_write.as_ref().filter(|_| image.is_written_since(before));
    let is_only_logged = *state == State::Applied && !has_just_landed(before, image);
    if written.is_none() && before.is_some_and(|before| (before.state, before.reason) == (*state, *reason)) {
        return None;
    }
    let rollback = written.and_then(|write| RollbackCause::of_write(image, write));
    let message = match (written.map(|write| (&write.to, &write.from)), &rollback) {
        (Some((to, _)), Some(cause)) => format!("rolled back to {to}, since {cause}. {message}"),
        (Some((to, Some(from))), None) => format!("wrote {to} in place of {from}. {message}"),
        (Some((to, None)), None) => format!("wrote {to}. {message}"),
        (None, _) => message.clone(),
    };
    let is_warning = rollback.is_some() || matches!(state, State::Blocked | State::Stalled);
    Some(Notice { is_warning, state: *state, reason: *reason, message, is_only_logged })
}

/// `None` unless the image has only now got the warning `SyncRetrying`. Its message may change with each retry.
fn new_retry(before: Option<&PolicyStatus>, after: &PolicyStatus, image: &ImageStatus) -> Option<Notice> {
    let is_it = |warning: &&Warning| {
        warning.reason == WarningReason::SyncRetrying && warning.alias.as_ref() == Some(&image.alias)
    };
    let warning = after.warnings.iter().find(is_it)?;
    let is_known = before.is_some_and(|before| before.warnings.iter().any(|warning| is_it(&warning)));
    (!is_known).then(|| Notice {
        is_warning: true,
        state: image.state,
        // The Event is named after the warning, which is no reason of an image.
        reason: Reason::Later(warning.reason.to_string().into()),
        message: warning.message.clone(),
        is_only_logged: false,
    })
}
