use jiff::Timestamp;

use super::*;
use crate::api::{NoticeEvent, NoticeImage, Provenance, Reason};

const SERVICES: [Service; 4] = [Service::Slack, Service::Teams, Service::Discord, Service::GoogleChat];

fn body(service: Service, messages: Vec<Message>, dropped: usize) -> Value {
    let chat =
        Chat { service, url: "https://example.com".parse().unwrap(), login: HeaderMap::new(), channel: None };
    chat.body(words::of(&messages.into_iter().map(Arc::new).collect::<Vec<_>>(), dropped))
}

fn landing(application: &str) -> Message {
    let mut message = Message::sample("argocd", "", Timestamp::UNIX_EPOCH);
    (message.subject.application, message.subject.policy) = (application.into(), application.into());
    message.subject.argocd_url = Some("https://cd.example.com/".into());
    message.notice.message.clear();
    message.notice.images[0].provenance = Some(Provenance {
        source: Some("https://example.com/shop/api".into()),
        revision: Some("222".into()),
        from_revision: Some("111".into()),
        ..Provenance::default()
    });
    message
}

#[test]
fn a_message_has_the_change_the_cause_and_the_links() {
    let mut message = landing("shop");
    (message.notice.event, message.notice.reason) = (NoticeEvent::Stalled, Some(Reason::Degraded));
    message.notice.message = "Pods crash".into();
    message.notice.approved_by = Some("admin".into());
    message.notice.pull_request = Some("https://example.com/pulls/1?a&b".into());
    let expected = "🔴 An update has stalled in `shop`
`api 1.0.0 → 1.1.0` · <https://example.com/shop/api/compare/111...222|what has changed>
2 earlier message(s) could not be delivered, and were dropped.
`Degraded` · `Pods crash`
For more: `landfall explain shop --namespace argocd`
Approved by `admin`
<https://example.com/pulls/1?a&amp;b|Pull request> · <https://cd.example.com/applications/argocd/shop|Argo CD>";
    assert_eq!(body(Service::Slack, vec![message], 2)["text"], expected);
}

#[test]
fn a_digest_has_trouble_first_and_counts_all() {
    let mut all: Vec<Message> = (0..1000).map(|n| landing(&format!("app-{n:03}"))).collect();
    (all[700].notice.event, all[700].notice.reason) = (NoticeEvent::Stalled, Some(Reason::TimedOut));
    let link = "[changes](https://example.com/shop/api/compare/111...222)";
    let expected = format!(
        "🔴 Updates in `argocd`: 1 stalled, 999 landed
🔴 `api 1.0.0 → 1.1.0 (TimedOut)` stalled in `app-700` · {link}
✅ `api 1.0.0 → 1.1.0` landed in `app-000, app-001, app-002, app-003, app-004` and 994 more · {link}
For all, and for what each waits for: `landfall status --namespace argocd`"
    );
    assert_eq!(body(Service::Discord, all, 0)["content"], expected);
}

#[test]
fn others_text_mentions_nobody_and_ends_no_markup() {
    let mut message = landing("shop");
    message.notice.message = "a`\n<!channel> <users/all> @everyone {{DATE(1)}} &".into();
    message.notice.pull_request = Some("https://example.com/a|b)> <!here>".into());
    message.subject.argocd_url = Some("javascript:alert(1)".into());
    for (service, quote, link) in [
        (
            Service::Slack,
            "`a' &lt;!channel&gt; &lt;users/all&gt; @everyone {{DATE(1)}} &amp;`",
            "|Pull request>",
        ),
        (Service::GoogleChat, "`a' ‹!channel› ‹users/all› @everyone {{DATE(1)}} &`", "|Pull request>"),
        (Service::Discord, "`a' <!channel> <users/all> @everyone {{DATE(1)}} &`", ")"),
        (Service::Teams, "\"a' <!channel> <users/all> @everyone ｛｛DATE(1)}} &\"", "\""),
    ] {
        let text = body(service, vec![message.clone()], 0).to_string();
        let link = format!("https://example.com/a%7Cb%29%3E%20%3C!here%3E{link}");
        assert!(text.contains(quote) && text.contains(&link) && !text.contains("javascript"), "{text}");
    }
}

#[test]
fn the_largest_message_and_digest_fit_each_service_and_say_what_is_left_out() {
    let large = |n: usize| {
        let mut message = landing(&format!("{n:a>253}"));
        let image = NoticeImage {
            alias: "a".repeat(63),
            to: Some(format!("{n:1>128}")),
            ..message.notice.images[0].clone()
        };
        message.notice.images = vec![image; 100];
        (message.notice.message, message.notice.command) = ("&😀".repeat(500), Some("c".repeat(30_000)));
        message
    };
    for (service, bytes) in SERVICES.into_iter().zip([4000, 14_000, 2000, 4000]) {
        for all in [vec![large(0)], (0..500).map(large).collect()] {
            let body = body(service, all, 1);
            let text =
                body["text"].as_str().or(body["content"].as_str()).map_or(body.to_string(), Into::into);
            assert!(
                text.len() <= bytes && text.contains("… and ") && text.contains("111111"),
                "{service:?}: {text}"
            );
        }
    }
}
