//! `status.version`, the column that says what runs.

use crate::api::ImageStatus;
use crate::image::brief;

/// It is that of `first`, the image that most needs attention. Where others have other versions, it has that image's
/// alias and their number: `api=1.4.2,+2`.
pub fn column<'a>(first: &ImageStatus, all: impl Iterator<Item = &'a ImageStatus>) -> String {
    let own = of_image(first);
    match all.filter(|image| of_image(image) != own).count() {
        _ if own.is_empty() => own,
        0 => own,
        others => format!("{}={own},+{others}", first.alias),
    }
}

/// A version that is asked for and has not landed stands behind an arrow: `1.4.1->1.4.2`.
fn of_image(image: &ImageStatus) -> String {
    let running = image.running().map(brief).unwrap_or_default();
    match image.desired.as_deref().filter(|desired| Some(*desired) != image.running()).map(brief) {
        Some(desired) if desired != running => format!("{running}->{desired}"),
        _ => running,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_has_not_landed_is_never_shown_alone() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        let landed = "landedAt: '2026-01-01T00:00:00Z'";
        for (images, expected) in [
            (format!("desired: 1.1.0, lastGood: 1.1.0, live: [1.0.0, 1.1.0], {landed}"), "1.1.0"),
            ("desired: 1.1.0, lastGood: 1.0.0, live: [1.1.0]".into(), "1.0.0->1.1.0"),
            ("desired: 1.1.0, live: [1.0.0, 1.1.0]".into(), "1.0.0->1.1.0"),
            ("desired: 1.1.0".into(), "->1.1.0"),
            ("desired: 1.0.0, lastGood: 1.0.0, live: [1.1.0]".into(), "1.1.0->1.0.0"),
            ("live: [1.0.0]".into(), "1.0.0"),
            ("live: []".into(), ""),
            (format!("desired: 'prod@{digest}', {landed}"), "prod@abababab"),
            (format!("desired: 1.1.0, {landed}|desired: 1.1.0, {landed}"), "1.1.0"),
            (format!("desired: 1.1.0, {landed}|desired: 2.0.0, {landed}"), "api=1.1.0,+1"),
        ] {
            let image = |fields| {
                let usual = "alias: api, state: Pending, reason: RollingOut, message: m, applied: 'False'";
                serde_saphyr::from_str(&format!("{{{usual}, {fields}}}")).unwrap()
            };
            let all: Vec<ImageStatus> = images.split('|').map(image).collect();
            assert_eq!(column(&all[0], all.iter()), expected, "{images}");
        }
    }
}
