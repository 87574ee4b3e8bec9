//! Marks the commit that an image was built from, with a commit status.
//!
//! The image's builder says which commit that is. So a request goes only to a forge that the Secret names, and only for
//! a repository that it names there.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde_json::json;
use url::Url;

use super::failure::{Failure, FailureReason};
use super::http::{self, Http};
use super::message::Message;
use crate::api::{NoticeEvent, NoticeImage, Provider};
use crate::argocd::RepoUrl;
use crate::git::{SecretData, default_api, owner_and_name};

/// GitHub's limit, and the lowest.
const DESCRIPTION: usize = 140;

pub struct Forge {
    provider: Provider,
    login: HeaderMap,
    named: Vec<Named>,
}

/// A repository or, if its last segment is `*`, all those of an owner or a group.
struct Named {
    url: RepoUrl,
    api: Url,
}

impl Named {
    /// The repository of this source, as the Secret spells its forge. Only GitLab has groups within groups.
    fn resolve(&self, source: &RepoUrl, provider: Provider) -> Option<RepoUrl> {
        let segments = self.url.segments();
        let Some(owner) = segments.strip_suffix(&["*"]) else {
            return self.url.is_same_repository(source).then(|| self.url.clone());
        };
        let fits = |below: &&[&str]| below.len() == 1 || (provider == Provider::GitLab && !below.is_empty());
        let below = source.segments().get(owner.len()..).filter(fits)?.join("/");
        let own: RepoUrl = format!("{}/{}/{below}", self.url.web_origin(), owner.join("/")).parse().ok()?;
        own.is_same_repository(source).then_some(own)
    }
}

impl Forge {
    pub fn new(provider: Provider, secret: &SecretData) -> Result<Self, Failure> {
        let named = |text: &str| {
            let url = text.parse().ok().filter(|url: &RepoUrl| url.segments().len() >= 2).ok_or_else(|| {
                FailureReason::SecretInvalid.because(
                    "has something in url that is no repository; write each as https://HOST/OWNER/NAME or https://HOST/OWNER/*",
                )
            })?;
            let api = match secret.get("apiURL") {
                Some(given) => http::address("apiURL", given),
                None => http::address("url", &default_api(provider, &url)),
            };
            Ok(Named { url, api: api? })
        };
        let urls = http::required(secret, "url")?.split(|c: char| c.is_whitespace() || c == ',');
        let named = urls.filter(|text| !text.is_empty()).map(named).collect::<Result<_, Failure>>()?;
        http::required(secret, "token")?;
        let scheme = if provider == Provider::Gitea { "token" } else { "Bearer" };
        Ok(Self { provider, login: http::authorization(secret, scheme)?, named })
    }

    /// GitHub takes 80 writes a minute.
    pub fn spacing(&self) -> Duration {
        if self.provider == Provider::GitHub { Duration::from_secs(1) } else { Duration::ZERO }
    }

    /// The inner error says why there is no commit to mark.
    pub async fn mark(&self, http: &Http, message: &Message) -> Result<Result<(), String>, Failure> {
        let Message { subject, notice } = message;
        let targets: Vec<_> = notice.images.iter().map(|image| self.target(notice.event, image)).collect();
        let (state, outcome) = match (notice.event, self.provider) {
            (NoticeEvent::Landed, _) => ("success", "Runs in"),
            (NoticeEvent::RolledBack, Provider::GitLab) => ("failed", "Rolled back in"),
            (NoticeEvent::RolledBack, _) => ("failure", "Rolled back in"),
            (_, Provider::GitLab) => ("failed", "Has not landed in"),
            _ => ("failure", "Has not landed in"),
        };
        let reason = notice.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        let description = format!("{outcome} {}{reason}: {}", subject.application, message.changes());
        let mut body = json!({
            "state": state,
            "context": format!("{:.200}", format!("landfall/{}/{}", subject.namespace, subject.policy)),
            "description": format!("{description:.DESCRIPTION$}"),
        });
        json_patch::merge(&mut body, &json!({ "target_url": message.argocd_link() }));
        for url in targets.iter().flatten().collect::<BTreeSet<_>>() {
            let request = http.request(Method::POST, url.clone()).headers(self.login.clone());
            let reply = http.send(request.json(&body)).await?;
            reply.json.get("id").ok_or_else(|| http.unconfirmed(&reply))?;
        }
        Ok(targets.into_iter().reduce(Result::or).map_or(Ok(()), |target| target.map(drop)))
    }

    /// Reads each repository that is named, or the token's user for a pattern.
    pub async fn try_token(&self, http: &Http) -> Result<(), Failure> {
        for Named { url, api } in &self.named {
            let url = match url.segments().last() {
                Some(&"*") => below(api, &["user"]),
                _ => self.repository(api, url),
            };
            let reply = http.send(http.request(Method::GET, url).headers(self.login.clone())).await?;
            reply.json.get("id").ok_or_else(|| http.unconfirmed(&reply))?;
        }
        Ok(())
    }

    /// Where the status is posted. A rollback marks the commit that has failed.
    fn target(&self, event: NoticeEvent, image: &NoticeImage) -> Result<Url, String> {
        let provenance = image.provenance.clone().unwrap_or_default();
        let revision =
            if event == NoticeEvent::RolledBack { provenance.from_revision } else { provenance.revision };
        let (source, commit) = (provenance.source.zip(revision.filter(|it| [40, 64].contains(&it.len())))).ok_or(
            "the image lacks org.opencontainers.image.source, or a whole commit hash in org.opencontainers.image.revision",
        )?;
        let found = source.parse().ok().and_then(|source: RepoUrl| {
            self.named
                .iter()
                .find_map(|named| Some(self.repository(&named.api, &named.resolve(&source, self.provider)?)))
        });
        let repository =
            found.ok_or_else(|| format!("the Secret's url does not name the image's source, {source}"))?;
        Ok(below(&repository, &["statuses", &commit]))
    }

    fn repository(&self, api: &Url, url: &RepoUrl) -> Url {
        if self.provider == Provider::GitLab {
            return below(api, &["projects", &url.segments().join("/")]);
        }
        below(&below(api, &["repos"]), &owner_and_name(url).split('/').collect::<Vec<_>>())
    }
}

/// Each segment is percent-encoded.
fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Provenance;

    #[test]
    fn a_commit_is_marked_only_in_a_repository_that_the_secret_names() {
        let commit = "a".repeat(40);
        let (hub, lab) = (Provider::GitHub, Provider::GitLab);
        for (provider, named, source, expected) in [
            (
                hub,
                "git@github.com:Shop/API.git",
                "github.com/shop/api",
                Some("api.github.com/repos/Shop/API"),
            ),
            (
                hub,
                "https://github.com/a/b,\r\n https://github.com/shop/*",
                "github.com/shop/api",
                Some("api.github.com/repos/shop/api"),
            ),
            (hub, "https://github.com/shop/api", "github.com/shop/api-two", None),
            (hub, "https://github.com/shop/*", "github.com/shopping/api", None),
            (hub, "https://github.com/shop/*", "github.com.example.com/shop/api", None),
            (hub, "https://github.com/shop/*", "github.com:8443/shop/api", None),
            (hub, "https://github.com/shop/*", "github.com/shop/other/api", None),
            (hub, "https://a.io/shop/*", "a.io/shop/api", Some("a.io/api/v3/repos/shop/api")),
            (
                lab,
                "https://a.io/shop/*",
                "a.io/shop/team/api",
                Some("a.io/api/v4/projects/shop%2Fteam%2Fapi"),
            ),
            (
                Provider::Gitea,
                "https://a.io/git/shop/*",
                "a.io/git/shop/api",
                Some("a.io/git/api/v1/repos/shop/api"),
            ),
        ] {
            let mut secret = SecretData::default();
            secret.set("url", named);
            secret.set("token", "t");
            let image = |revision: &str| NoticeImage {
                provenance: Some(Provenance {
                    source: Some(format!("https://{source}")),
                    revision: Some(revision.into()),
                    ..Provenance::default()
                }),
                ..NoticeImage::default()
            };
            let forge = Forge::new(provider, &secret).unwrap();
            let target =
                |revision| forge.target(NoticeEvent::Landed, &image(revision)).ok().map(String::from);
            assert_eq!(
                target(&commit),
                expected.map(|it| format!("https://{it}/statuses/{commit}")),
                "{source}"
            );
            assert_eq!(target("aaaaaaa"), None);
        }
    }
}
