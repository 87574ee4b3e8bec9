//! What a chat is told: of one write, or of many in a digest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::document::{Document, Line, Span};
use crate::api::{NoticeEvent, NoticeImage};
use crate::notify::message::{Message, change, changes_link};

/// The most images of a message, or rows of a digest.
const ITEMS: usize = 20;
/// How many Applications a row of a digest names.
const NAMED: usize = 5;
/// A longer command would be cut.
const COMMAND_BYTES: usize = 400;

pub fn of(messages: &[Arc<Message>], dropped: usize) -> Document {
    let mut document = match messages {
        [only] => single(only),
        all => digest(all),
    };
    document.left_out = document.items.len().saturating_sub(ITEMS);
    document.items.truncate(ITEMS);
    if dropped > 0 {
        let words = format!("{dropped} earlier message(s) could not be delivered, and were dropped.");
        document.notes.insert(0, vec![Span::words(words)]);
    }
    document
}

/// Its sign, what a title has before the Application's name, and its word in a digest.
fn names(event: NoticeEvent) -> (&'static str, &'static str, &'static str) {
    match event {
        NoticeEvent::Stalled => ("🔴", "An update has stalled in", "stalled"),
        NoticeEvent::RolledBack => ("⏪", "Rolled back in", "rolled back"),
        NoticeEvent::Blocked => ("⛔", "Updates are blocked in", "blocked"),
        NoticeEvent::AwaitingApproval => ("✋", "Waiting for approval in", "awaiting approval"),
        NoticeEvent::AwaitingMerge => ("🔀", "Waiting for a merge in", "awaiting a merge"),
        NoticeEvent::Landed => ("✅", "Landed in", "landed"),
        NoticeEvent::Written => ("📝", "Written, and not landed yet, in", "written"),
    }
}

fn single(message @ Message { subject, notice }: &Message) -> Document {
    let (sign, words, _) = names(notice.event);
    let item = |image: &NoticeImage| {
        let label = if image.rollback { "what is taken back" } else { "what has changed" };
        joined([
            Some(Span::quote(&change(image))),
            changes_link(image).and_then(|url| Span::link(label, &url)),
        ])
    };
    let cause = notice.reason.map(|reason| Span::quote(&reason.to_string()));
    let explanation = Some(&notice.message).filter(|it| !it.is_empty()).map(|it| Span::quote(it));
    let policy = format!("{} --namespace {}", subject.policy, subject.namespace);
    let command = match (notice.event, &notice.command) {
        (_, Some(command)) if command.len() <= COMMAND_BYTES => Some(("To approve: ", command.clone())),
        (_, Some(_)) => Some(("To approve: ", format!("landfall approve {policy}"))),
        (NoticeEvent::Stalled | NoticeEvent::Blocked, _) => {
            Some(("For more: ", format!("landfall explain {policy}")))
        }
        _ => None,
    };
    let approver = notice.approved_by.clone().map(|name| ("Approved by ", name));
    let labelled = [command, approver].into_iter().flatten();
    let links = joined([
        notice.pull_request.as_ref().and_then(|url| Span::link("Pull request", url)),
        message.argocd_link().and_then(|url| Span::link("Argo CD", &url)),
    ]);
    let notes = [joined([cause, explanation])]
        .into_iter()
        .chain(labelled.map(|(label, text)| vec![Span::words(label), Span::quote(&text)]))
        .chain([links]);
    Document {
        title: vec![Span::words(format!("{sign} {words} ")), Span::quote(&subject.application)],
        items: notice.images.iter().map(item).collect(),
        left_out: 0,
        notes: notes.filter(|line| !line.is_empty()).collect(),
    }
}

/// Trouble comes first. Applications with the same change, or blocked by the same cause, share a row.
fn digest(messages: &[Arc<Message>]) -> Document {
    let mut counts: BTreeMap<NoticeEvent, usize> = BTreeMap::new();
    let mut rows: BTreeMap<(NoticeEvent, String), Vec<&Message>> = BTreeMap::new();
    for message in messages {
        let event = message.notice.event;
        let what = match message.notice.reason {
            Some(reason) if event == NoticeEvent::Blocked => reason.to_string(),
            Some(reason) => format!("{} ({reason})", message.changes()),
            None => message.changes(),
        };
        *counts.entry(event).or_default() += 1;
        rows.entry((event, what)).or_default().push(message);
    }
    let counts: Vec<String> =
        counts.iter().map(|(event, count)| format!("{count} {}", names(*event).2)).collect();
    let namespace = messages.first().map_or("", |message| &message.subject.namespace);
    let sign = rows.keys().next().map_or("", |(event, _)| names(*event).0);
    Document {
        title: vec![
            Span::words(format!("{sign} Updates in ")),
            Span::quote(namespace),
            Span::words(format!(": {}", counts.join(", "))),
        ],
        items: rows.iter().map(|((event, what), all)| row(*event, what, all)).collect(),
        left_out: 0,
        notes: vec![vec![
            Span::words("For all, and for what each waits for: "),
            Span::quote(&format!("landfall status --namespace {namespace}")),
        ]],
    }
}

fn row(event: NoticeEvent, what: &str, messages: &[&Message]) -> Line {
    let (sign, _, word) = names(event);
    let applications: BTreeSet<&str> = messages.iter().map(|message| &*message.subject.application).collect();
    let named: Vec<&str> = applications.iter().copied().take(NAMED).collect();
    let mut line = vec![
        Span::words(format!("{sign} ")),
        Span::quote(what),
        Span::words(format!(" {word} in ")),
        Span::quote(&named.join(", ")),
    ];
    line.extend(
        (applications.len() > NAMED)
            .then(|| Span::words(format!(" and {} more", applications.len() - NAMED))),
    );
    let link = match messages {
        [only] if let Some(url) = &only.notice.pull_request => Span::link("pull request", url),
        [first, ..] if let [image] = &first.notice.images[..] => {
            changes_link(image).and_then(|url| Span::link("changes", &url))
        }
        _ => None,
    };
    line.extend(link.into_iter().flat_map(|link| [Span::words(" · "), link]));
    line
}

fn joined<const N: usize>(spans: [Option<Span>; N]) -> Line {
    spans.into_iter().flatten().flat_map(|span| [Span::words(" · "), span]).skip(1).collect()
}
