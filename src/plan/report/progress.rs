//! Whether a status only tells how far an update has come. Such a one may be put off: no write, message or other policy
//! goes by it, and the next plan finds all of it again.

use crate::api::{ImageStatus, PolicyStatus, Reason, Release};

/// Whether nothing has changed but that a version is being proved, or waits for the policy's others.
pub fn is_only_preparing(before: &PolicyStatus, after: &PolicyStatus) -> bool {
    let without_preparation = |(before, after): (&ImageStatus, &ImageStatus)| {
        if !is_preparing(after) {
            return after.clone();
        }
        let ImageStatus { latest, state, reason, message, step, since, applied, pending_write, .. } =
            before.clone();
        // What a render has shown is stored with the intent, and so before any write.
        let proof = after.pending_write.as_ref().map_or(&after.proof, |_| &before.proof).clone();
        ImageStatus {
            latest,
            state,
            reason,
            message,
            step,
            since,
            applied,
            pending_write,
            proof,
            ..after.clone()
        }
    };
    let unbooked = |release: &Release| Release { healthy_seconds: 0, ..release.clone() };
    is_same_request(before, after)
        && before.images.iter().zip(&after.images).map(without_preparation).eq(before.images.iter().cloned())
        && before.releases.iter().map(unbooked).eq(after.releases.iter().map(unbooked))
        && (&before.warnings, &before.outbox, &before.history, &before.upstream_uids)
            == (&after.warnings, &after.outbox, &after.history, &after.upstream_uids)
}

/// For the status that follows a patch: whether it has no reason beside those of the update.
pub fn is_only_recording(before: &PolicyStatus, after: &PolicyStatus) -> bool {
    let is_routine = |(before, after): (&ImageStatus, &ImageStatus)| {
        after.reason == before.reason || after.reason == Reason::AwaitingRefresh || is_preparing(after)
    };
    is_same_request(before, after) && before.images.iter().zip(&after.images).all(is_routine)
}

fn is_preparing(image: &ImageStatus) -> bool {
    matches!(image.reason, Reason::Proving | Reason::AwaitingWrite)
}

fn is_same_request(before: &PolicyStatus, after: &PolicyStatus) -> bool {
    (before.observed_generation, &before.observed_retry, &before.application_uid, before.images.len())
        == (after.observed_generation, &after.observed_retry, &after.application_uid, after.images.len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn status(image: Value, rest: Value) -> PolicyStatus {
        let mut first = json!({ "alias": "api", "state": "Applied", "reason": "Running", "message": "m", "applied": "True",
            "latest": "1.0.0", "desired": "1.0.0", "live": ["1.0.0"] });
        json_patch::merge(&mut first, &image);
        let mut all = json!({ "observedGeneration": 1, "images": [first], "releases": [{ "images": [], "healthySeconds": 5 }] });
        json_patch::merge(&mut all, &rest);
        serde_json::from_value(all).unwrap()
    }

    #[test]
    fn only_progress_may_be_put_off() {
        let before = status(json!({}), json!({}));
        let proving = |more: Value| {
            let mut image = json!({ "state": "Pending", "reason": "Proving", "message": "n", "applied": "False", "latest": "1.1.0" });
            json_patch::merge(&mut image, &more);
            image
        };
        let booked = json!({ "releases": [{ "images": [], "healthySeconds": 9 }] });
        let withdrawn = json!({ "releases": [{ "images": [], "withdrawn": "it failed" }] });
        for (image, rest, expected) in [
            (json!({}), booked, (true, true)),
            (json!({}), withdrawn, (false, true)),
            (json!({}), json!({ "observedGeneration": 2 }), (false, false)),
            (json!({}), json!({ "observedRetry": "1" }), (false, false)),
            (json!({ "desired": "0.9.0" }), json!({}), (false, true)),
            (json!({ "live": ["0.9.0"] }), json!({}), (false, true)),
            (json!({ "reason": "AwaitingRefresh" }), json!({}), (false, true)),
            (json!({ "state": "Blocked", "reason": "NoEffect" }), json!({}), (false, false)),
        ] {
            let after = status(proving(image), rest);
            assert_eq!(
                (is_only_preparing(&before, &after), is_only_recording(&before, &after)),
                expected,
                "{after:?}"
            );
        }
    }
}
