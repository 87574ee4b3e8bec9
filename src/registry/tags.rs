//! Listing a repository's tags, page by page. A listing that fails part-way yields nothing.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::Ordering;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LINK};
use serde::Deserialize;

use super::host::RegistryRequest;
use super::{Client, RegistryError};
use crate::image::Tag;

/// The size in a reply of a tag of the greatest length, with its quotes, its comma and some indentation.
const BYTES_PER_TAG: usize = 140;
/// A registry that filters its pages may send some with no new tag, but not this many in a row.
const MAX_PAGES_WITHOUT_NEWS: usize = 100;
/// A page with fewer tags than `THIN_PAGE_TAGS` is thin. Endless thin pages would keep a listing going for
/// hours before it reached the limit on tags.
const MAX_THIN_PAGES: usize = 1000;
const THIN_PAGE_TAGS: usize = 10;
/// For a registry that refuses larger pages, as some versions of Quay do.
const FALLBACK_PAGE_SIZE: usize = 100;

/// Unlike oci-client's `TagResponse`, it does not fail when a registry leaves out `name`.
#[derive(Deserialize)]
struct TagPage {
    /// `null` on an empty page. The key must be there, or any JSON would pass for an empty listing.
    #[serde(deserialize_with = "Option::deserialize")]
    tags: Option<Vec<String>>,
}

/// The listing after one more page, and how that page ended.
struct AddedPage {
    tags_so_far: BTreeSet<Tag>,
    /// How many names it had, valid tags or not.
    length: usize,
    last: Option<String>,
}

impl Client {
    pub(crate) async fn tags(&self) -> Result<Vec<Tag>, RegistryError> {
        let size = self.smaller_pages.get().copied().unwrap_or(self.host.page_size);
        match self.list(size).await {
            Err(RegistryError::Status { status, .. })
                if size > FALLBACK_PAGE_SIZE && is_bad_request(status) =>
            {
                let tags = self.list(FALLBACK_PAGE_SIZE).await?;
                self.smaller_pages.get_or_init(|| FALLBACK_PAGE_SIZE);
                Ok(tags)
            }
            listed => listed,
        }
    }

    async fn list(&self, size: usize) -> Result<Vec<Tag>, RegistryError> {
        let limit = self.host.limits.tags;
        let too_many = RegistryError::Limit {
            what: "the number of tags",
            repository: self.repository.canonical(),
            limit,
            remedy: "delete old tags, or raise limits.tags in landfall's configuration",
        };
        // Some registries ignore `n` and send all tags at once.
        let bytes = limit.saturating_mul(BYTES_PER_TAG).saturating_add(64 << 10);
        let request = RegistryRequest::get("application/json", Some((bytes, too_many.clone())));

        let mut tags = BTreeSet::new();
        let mut requested = HashSet::new();
        let mut pages_without_news = 0;
        let mut next = Some(format!("n={size}"));
        let mut uses_links = false;
        // Whether we made `next` from the last tag of a full page, because the registry gave no `Link`.
        let mut guessed = false;
        while let Some(query) = next {
            if !requested.insert(query.clone()) || pages_without_news > MAX_PAGES_WITHOUT_NEWS {
                return Err(self.unavailable("its pages of tags go round in a loop"));
            }
            if requested.len() > MAX_THIN_PAGES + tags.len() / size.min(THIN_PAGE_TAGS) {
                return Err(self.unavailable("its pages of tags never end"));
            }
            let reply = match self.fetch(&format!("tags/list?{query}"), &request).await {
                Ok(Some(reply)) => reply,
                Ok(None) if requested.len() == 1 => {
                    return Err(RegistryError::NotFound(self.repository.canonical()));
                }
                Ok(None) => return Err(self.unavailable("a later page of its tags is missing")),
                // ECR takes only its own cursors for `last`, and would have given one if there were more.
                Err(RegistryError::Status { status: StatusCode::METHOD_NOT_ALLOWED, .. }) if guessed => break,
                Err(error) => return Err(error),
            };
            let known = tags.len();
            // A page can have half a million tags, and the async threads must stay free to renew the Lease.
            let body = reply.body;
            let added = tokio::task::spawn_blocking(move || add_page(tags, &body)).await;
            let added = added.map_err(|error| self.unavailable(error))?;
            let page = added.ok_or_else(|| self.unavailable("its reply is not a list of tags"))?;
            tags = page.tags_so_far;
            if tags.len() > limit {
                return Err(too_many);
            }
            self.progress.tags_listed.store(tags.len(), Ordering::Relaxed);
            let grew = tags.len() > known;
            pages_without_news = if grew { 0 } else { pages_without_news + 1 };
            // The specification lets a registry leave out `Link`; then only a short page is the last.
            let linked = next_query(&reply.headers);
            uses_links |= linked.is_some();
            let after = page.last.filter(|_| !uses_links && grew && page.length == size);
            guessed = after.is_some();
            next = linked.or_else(|| after.map(|last| after_query(size, &last)));
        }
        Ok(tags.into_iter().collect())
    }
}

/// `None` if the body is not a list of tags.
fn add_page(mut tags: BTreeSet<Tag>, body: &[u8]) -> Option<AddedPage> {
    let mut names = serde_json::from_slice::<TagPage>(body).ok()?.tags.unwrap_or_default();
    tags.extend(names.iter().filter_map(|name| name.parse::<Tag>().ok()));
    Some(AddedPage { tags_so_far: tags, length: names.len(), last: names.pop() })
}

fn is_bad_request(status: StatusCode) -> bool {
    matches!(status.as_u16(), 400 | 405 | 413 | 422)
}

fn after_query(page_size: usize, last: &str) -> String {
    url::form_urlencoded::Serializer::new(format!("n={page_size}")).append_pair("last", last).finish()
}

/// The query of the `next` link, unchanged. Its host and path are ignored: behind a proxy they are often
/// wrong, and a login must not follow them elsewhere.
pub(super) fn next_query(headers: &HeaderMap) -> Option<String> {
    let values = headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links = values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, parameters)| parameters.to_ascii_lowercase().contains("next"))?;
    Some(target.split_once('?').map_or("", |(_, query)| query).into())
}
