//! Which digests an approval or a rejection names. They come from the policy's status, so that they are those that were
//! proved, and the approver needs no login to a registry.

use std::collections::BTreeMap;

use crate::api::{ApprovalDecision, ImageUpdatePolicy, ImageVersion};
use crate::cli::named_version::{NamedVersion, image_of};
use crate::image::Version;
use crate::plan;

/// The error is for the user.
pub fn resolve(
    policy: &ImageUpdatePolicy,
    named: &[NamedVersion],
    decision: ApprovalDecision,
) -> Result<Vec<ImageVersion>, String> {
    let is_approval = decision == ApprovalDecision::Approve;
    if is_approval
        && !policy.needs_approval()
        && policy.spec.images.iter().all(|image| image.chart().is_none())
    {
        return Err("the policy needs no approval; set its approval to Manual if it should".into());
    }
    let mut all: BTreeMap<&str, String> = BTreeMap::new();
    for NamedVersion { alias, version } in named {
        let alias = &image_of(policy, alias)?.alias;
        if all.insert(alias, exact(policy, alias, version, is_approval)?).is_some() {
            return Err(format!("--image names {alias} twice"));
        }
    }
    // What moves with an image that waits is approved with it.
    for unit in plan::units(policy) {
        let aliases = unit.iter().filter_map(|index| Some(policy.spec.images.get(*index)?.alias.as_str()));
        let waiting: Vec<(&str, &String)> =
            aliases.filter_map(|alias| Some((alias, awaiting(policy, alias)?))).collect();
        let given: Vec<bool> =
            waiting.iter().filter_map(|(alias, version)| Some(all.get(alias)? == *version)).collect();
        if named.is_empty() || (is_approval && !given.is_empty() && !given.contains(&false)) {
            all.extend(waiting.into_iter().map(|(alias, version)| (alias, version.clone())));
        }
    }
    if all.is_empty() {
        let stands =
            policy.current_status().and_then(|status| Some((status.state?, status.reason?, &status.message)));
        let stands =
            stands.map(|(state, reason, message)| format!("; the policy is {state} ({reason}): {message}"));
        return Err(format!("no version waits for approval{}", stands.unwrap_or_default()));
    }
    Ok(all.into_iter().map(|(alias, version)| ImageVersion { alias: alias.into(), version }).collect())
}

fn awaiting<'a>(policy: &'a ImageUpdatePolicy, alias: &str) -> Option<&'a String> {
    policy.current_status()?.image(alias)?.awaiting_approval.as_ref()
}

/// As tag@digest.
fn exact(
    policy: &ImageUpdatePolicy,
    alias: &str,
    given: &Version,
    is_approval: bool,
) -> Result<String, String> {
    if given.tag().is_some() && given.digest().is_some() {
        return Ok(given.to_string());
    }
    let status = policy.status.as_ref();
    let image = status.and_then(|status| status.image(alias));
    let mut known: Vec<String> = Vec::new();
    if !is_approval {
        let released =
            status.into_iter().flat_map(|status| &status.releases).flat_map(|release| &release.images);
        known.extend(released.filter(|it| it.alias == alias).map(|it| it.version.clone()));
        let writes = image
            .into_iter()
            .flat_map(|it| [&it.last_write, &it.proposed_write, &it.pending_write])
            .flatten();
        known.extend(
            writes
                .map(|write| format!("{}@{}", write.to.split('@').next().unwrap_or_default(), write.digest)),
        );
    }
    known.extend(image.into_iter().flat_map(|image| image.offered.clone()));
    let is_it = |text: &String| text.parse().is_ok_and(|version: Version| version.satisfies(given));
    known.into_iter().rfind(is_it).ok_or_else(|| {
        if !is_approval {
            return format!("the policy's status has no digest for {given} of {alias}; write {alias}=TAG@sha256:…");
        }
        let instead = awaiting(policy, alias).map(|other| format!(", and {other} does")).unwrap_or_default();
        format!("{given} of {alias} does not wait for approval{instead}; to name it all the same, write {alias}=TAG@sha256:…")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digests_are_those_of_the_status() {
        use ApprovalDecision::{Approve, Reject};
        let [a, b, c] = ["a", "b", "c"].map(|digit| format!("sha256:{}", digit.repeat(64)));
        let image = |alias: &str, more: &str| {
            format!(
                "{{alias: {alias}, state: Held, reason: AwaitingApproval, message: m, applied: 'True', {more}}}"
            )
        };
        let text = format!(
            "{{metadata: {{}}, spec: {{applicationRef: {{name: shop}}, approval: Manual, images: [
                {{alias: api, repository: api, group: g}}, {{alias: web, repository: web, group: g}}, {{alias: job, repository: job}}]}},
              status: {{images: [{}, {}, {}], releases: [{{images: [{{alias: job, version: '0.9@{c}'}}]}}]}}}}",
            image("api", &format!("awaitingApproval: '1.2@{b}', offered: ['1.1@{a}', '1.2@{b}']")),
            image("web", &format!("awaitingApproval: '1.2@{c}', offered: ['1.2@{c}']")),
            image("job", &format!("awaitingApproval: '3@{a}', offered: ['3@{a}']")),
        );
        let policy = ImageUpdatePolicy::read(&serde_saphyr::from_str(&text).unwrap()).unwrap();
        for (decision, flags, expected) in [
            (Approve, "", Ok("api=1.2@b job=3@a web=1.2@c")),
            (Approve, "api=1.2", Ok("api=1.2@b web=1.2@c")),
            (Approve, "api=1.1", Ok("api=1.1@a")),
            (Approve, &format!("job=4@{b}"), Ok("job=4@b")),
            (Approve, &format!("job={a}"), Ok("job=3@a")),
            (Reject, "api=1.2", Ok("api=1.2@b")),
            (Reject, "job=0.9", Ok("job=0.9@c")),
            (Reject, "job=0.8", Err("the policy's status has no digest for 0.8 of job")),
            (Approve, "job=0.9", Err("0.9 of job does not wait for approval, and 3@")),
            (Approve, "db=1", Err("the policy has no alias db, only api, web, job")),
            (Approve, "api=1.1 api=1.2", Err("--image names api twice")),
        ] {
            let named: Vec<NamedVersion> =
                flags.split_whitespace().map(|flag| flag.parse().unwrap()).collect();
            let short = |it: ImageVersion| {
                format!("{}={}", it.alias, it.version[..it.version.len() - 63].replace("sha256:", ""))
            };
            let found = resolve(&policy, &named, decision)
                .map(|all| all.into_iter().map(short).collect::<Vec<_>>().join(" "));
            match expected {
                Ok(expected) => assert_eq!(found.as_deref(), Ok(expected), "{flags}"),
                Err(start) => assert!(found.as_ref().unwrap_err().starts_with(start), "{flags}: {found:?}"),
            }
        }
    }
}
