//! A notice, with what it is about.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::api::{Notice, NoticeEvent, NoticeImage};
use crate::image::{Digest, brief};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    pub namespace: String,
    pub policy: String,
    pub application: String,
    /// Of Argo CD's web interface, if `argocd-cm` has it.
    pub argocd_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub subject: Subject,
    pub notice: Notice,
}

impl Message {
    /// A landing that never was. `request` makes its id.
    pub fn sample(namespace: &str, request: &str, now: Timestamp) -> Self {
        let image = NoticeImage {
            alias: "api".into(),
            repository: "registry.example.com/sample/api".into(),
            from: Some("1.0.0".into()),
            to: Some("1.1.0".into()),
            ..NoticeImage::default()
        };
        let name = String::from("landfall-sample");
        Self {
            subject: Subject {
                namespace: namespace.into(),
                policy: name.clone(),
                application: name,
                argocd_url: None,
            },
            notice: Notice {
                id: format!("sample-{}", Digest::short(request)),
                event: NoticeEvent::Landed,
                time: Time(now),
                notifiers: Vec::new(),
                images: vec![image],
                reason: None,
                message: "This is a test of the notifier. Nothing was updated.".into(),
                command: None,
                commit: None,
                pull_request: None,
                approved_by: None,
            },
        }
    }

    pub fn is_sample(&self) -> bool {
        self.notice.notifiers.is_empty()
    }

    /// Such as `Landed of shop (api 1.0.0 → 1.1.0)`.
    pub fn summary(&self) -> String {
        format!("{} of {} ({})", self.notice.event, self.subject.policy, self.changes())
    }

    /// Those of the first three images.
    pub fn changes(&self) -> String {
        let images = &self.notice.images;
        let named: Vec<String> = images.iter().take(3).map(change).collect();
        match images.len() - named.len() {
            0 => named.join(", "),
            more => format!("{} and {more} more", named.join(", ")),
        }
    }

    /// The Application's page.
    pub fn argocd_link(&self) -> Option<String> {
        let Subject { namespace, application, argocd_url, .. } = &self.subject;
        Some(format!("{}/applications/{namespace}/{application}", argocd_url.as_ref()?.trim_end_matches('/')))
    }
}

/// Such as `api 1.0.0 → 1.1.0`.
pub fn change(NoticeImage { alias, from, to, .. }: &NoticeImage) -> String {
    // An approval names a digest, which says nothing to a reader where the tags differ.
    let tag = |version: &String| version.split('@').next().unwrap_or_default().to_owned();
    match (from, to) {
        (Some(from), Some(to)) if tag(from) == tag(to) => format!("{alias} {} → {}", brief(from), brief(to)),
        (Some(from), Some(to)) => format!("{alias} {} → {}", brief(&tag(from)), brief(&tag(to))),
        (None, Some(to)) => format!("{alias} → {}", brief(to)),
        (_, None) => alias.clone(),
    }
}

/// The page with the change between the image's two builds.
pub fn changes_link(image: &NoticeImage) -> Option<String> {
    image.provenance.as_ref()?.link(image.rollback)
}
