//! What a plan asks about the builds of a write's two versions, and what it makes of their labels.
//!
//! A builder controls all of that text. So a source and a revision are taken only in a form that is safe in any link,
//! and a label loses each sign by which a forge would mention someone or act.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::rollback_cause::as_quote;
use super::scan::ScanOrigin;
use crate::api::Provenance;
use crate::argocd::RepoUrl;
use crate::image::Version;

const SOURCE: &str = "org.opencontainers.image.source";
const REVISION: &str = "org.opencontainers.image.revision";
const SOURCE_BYTES: usize = 200;
/// Of all names and values together. Labels are stored in the status.
const LABEL_BYTES: usize = 4096;

pub type Labels = BTreeMap<String, String>;

/// Each version is its digest alone, where that is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildQuery {
    pub origin: ScanOrigin,
    pub to: Version,
    pub from: Option<Version>,
    /// Whether a commit waits for the answer.
    pub is_urgent: bool,
}

/// The answers so far. One is empty if the image says nothing of its build, or the registry has not told in time.
pub type BuildAnswers = Vec<(BuildQuery, Arc<Provenance>)>;

/// `levels` are an image's index annotations, manifest annotations and config labels, in that order. A source and its
/// revision come from one level, since labels may be the base image's.
pub fn of_image(levels: &[Labels]) -> Provenance {
    let with = |keys: &[&str]| levels.iter().find(|level| keys.iter().all(|key| level.contains_key(*key)));
    let level = with(&[SOURCE, REVISION]).or(with(&[SOURCE])).or(with(&[REVISION]));
    let get = |key: &str| Some(level?.get(key)?.trim());
    let is_commit =
        |text: &&str| (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());

    let mut all: Vec<(&String, &String)> = levels.iter().flatten().collect();
    all.sort_by_key(|(name, value)| (!name.starts_with("org.opencontainers."), value.len() > 200));
    let mut labels = Labels::new();
    let mut bytes = 0;
    for (name, value) in all {
        let (name, value) = (inert(name), inert(value));
        if bytes + name.len() + value.len() <= LABEL_BYTES && !labels.contains_key(&name) {
            bytes += name.len() + value.len();
            labels.insert(name, value);
        }
    }
    Provenance {
        source: get(SOURCE).and_then(repository_page),
        revision: get(REVISION).filter(is_commit).map(str::to_lowercase),
        from_revision: None,
        labels,
    }
}

/// The build `to`, as it follows the build `from`.
pub fn between(from: Option<&Provenance>, to: &Provenance) -> Provenance {
    let from = from.filter(|from| from.source.is_some() && from.source == to.source);
    Provenance { from_revision: from.and_then(|from| from.revision.clone()), ..to.clone() }
}

/// From any address of the repository, or of a folder in it.
pub fn repository_page(source: &str) -> Option<String> {
    let url: RepoUrl = source.strip_prefix("git+").unwrap_or(source).parse().ok()?;
    let segments = url.segments();
    let is_inside = |at: usize, segment: &str| at >= 2 && ["-", "tree", "blob"].contains(&segment);
    let own = segments.iter().enumerate().take_while(|(at, segment)| !is_inside(*at, segment));
    let own: Vec<&str> = own.map(|(_, segment)| *segment).collect();
    let is_plain = |text: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        text.replace("%20", "").bytes().all(is_plain) && !text.trim_matches('.').is_empty()
    };
    let page = format!("{}/{}", url.web_origin(), own.join("/"));
    let is_safe = own.len() >= 2 && is_plain(&url.host) && own.iter().all(|segment| is_plain(segment));
    Some(page).filter(|page| is_safe && page.len() <= SOURCE_BYTES)
}

/// One line, with look-alikes for the signs of mentions, references, markup and GitLab's quick actions.
fn inert(text: &str) -> String {
    let line = as_quote(text).replace("/issues/", "/issues／");
    let has_entity = line.contains(';');
    let signs = line.char_indices().map(|(at, sign)| match sign {
        '@' => '＠',
        '#' => '＃',
        '!' => '！',
        '[' => '［',
        ']' => '］',
        '<' => '＜',
        '>' => '＞',
        '&' if has_entity => '＆',
        '/' if at == 0 => '／',
        other => other,
    });
    signs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(yaml: &str) -> Vec<Labels> {
        serde_saphyr::from_str(&yaml.replace("SOURCE", SOURCE).replace("REVISION", REVISION)).unwrap()
    }

    #[test]
    fn a_source_becomes_the_page_of_its_repository_or_nothing() {
        for (source, expected) in [
            ("https://github.com/shop/api", Some("https://github.com/shop/api")),
            ("https://x:token@GitHub.com/shop/api.git/", Some("https://github.com/shop/api")),
            ("git@github.com:shop/api.git", Some("https://github.com/shop/api")),
            ("git+ssh://git@example.com:2222/shop/api", Some("https://example.com/shop/api")),
            ("https://github.com/shop/api.git#0a1b2c3:7.4/debian", Some("https://github.com/shop/api")),
            ("https://github.com/shop/all/tree/main/api", Some("https://github.com/shop/all")),
            ("https://gitlab.com/a/b/c/-/tree/main", Some("https://gitlab.com/a/b/c")),
            ("http://127.0.0.1:3000/shop/api", Some("http://127.0.0.1:3000/shop/api")),
            ("https://example.com", None),
            ("https://github.com/shop/api) @team (", None),
            ("https://github.com/shop/api|<!channel>", None),
            ("git@github.com:shop/../../admin", None),
            ("https://github.com/shop/a%2F..%2Fb", None),
            ("javascript:alert(1)//a/b", None),
        ] {
            assert_eq!(repository_page(source).as_deref(), expected, "{source}");
        }
    }

    #[test]
    fn a_source_and_its_revision_come_from_one_level() {
        let base = "{SOURCE: 'https://a.io/base/os', REVISION: BBBBBBB}";
        for (all, source, revision) in [
            (
                format!("[{{SOURCE: 'https://a.io/shop/api', REVISION: aaaaaaa}}, {base}]"),
                "shop/api",
                Some("aaaaaaa"),
            ),
            (format!("[{{REVISION: aaaaaaa}}, {base}]"), "base/os", Some("bbbbbbb")),
            ("[{SOURCE: ' https://a.io/shop/api ', REVISION: 'main @all'}]".into(), "shop/api", None),
        ] {
            let found = of_image(&levels(&all));
            assert_eq!(
                (found.source, found.revision.as_deref()),
                (Some(format!("https://a.io/{source}")), revision)
            );
        }
        let [own, other] = ["[{SOURCE: 'https://a.io/shop/api', REVISION: aaaaaaa}]", &format!("[{base}]")]
            .map(|all| of_image(&levels(all)));
        assert_eq!(between(Some(&other), &own).from_revision, None);
        assert_eq!(between(Some(&own), &own).from_revision, own.revision);
    }

    #[test]
    fn a_label_is_one_line_that_mentions_nobody_and_all_are_bounded() {
        for (given, expected) in [
            ("https://a.io/b?c=1&d=2", "https://a.io/b?c=1&d=2"),
            ("by @team, fixes #1 [skip ci]", "by ＠team, fixes ＃1 ［skip ci］"),
            ("/merge\n\nApproved-by: `me` &commat;all <b>", "／merge Approved-by: 'me' ＆commat;all ＜b＞"),
        ] {
            assert_eq!(of_image(&[[("a".into(), given.into())].into()]).labels["a"], expected);
        }
        let mut many: Labels = (0..1000).map(|n| (format!("a{n}"), "x".repeat(100))).collect();
        many.insert(REVISION.into(), "aaaaaaa".into());
        let kept = of_image(&[many]).labels;
        assert!(kept.len() < 50 && kept.contains_key(REVISION), "{}", kept.len());
    }
}
