//! Each service's markup. In none can a quote mention anyone, or end early.

use serde_json::{Value, json};

use super::document::{Document, Line, Span};

/// Slack reads `<…>` even in code, and has these three escapes.
pub fn slack(document: &Document) -> String {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text(document, |span| match span {
        Span::Words(words) => escaped(words),
        Span::Quote(quote) => format!("`{}`", escaped(quote)),
        Span::Link { label, url } => format!("<{}|{label}>", escaped(url)),
    })
}

/// Google Chat has no escape for `<users/all>`, so a quote gets look-alikes.
pub fn google_chat(document: &Document) -> String {
    text(document, |span| match span {
        Span::Words(words) => words.clone(),
        Span::Quote(quote) => format!("`{}`", quote.replace('<', "‹").replace('>', "›")),
        Span::Link { label, url } => format!("<{url}|{label}>"),
    })
}

pub fn discord(document: &Document) -> String {
    text(document, |span| match span {
        Span::Words(words) => words.clone(),
        Span::Quote(quote) => format!("`{quote}`"),
        Span::Link { label, url } => format!("[{label}]({url})"),
    })
}

/// An Adaptive Card. A `TextRun` knows no Markdown, but has functions such as `{{DATE(…)}}`.
pub fn teams(document: &Document) -> Value {
    let block = |line: &Line, weight: &str| {
        let run = |span: &Span| match span {
            Span::Words(words) => json!({ "type": "TextRun", "text": words, "weight": weight }),
            Span::Quote(quote) => {
                json!({ "type": "TextRun", "text": quote.replace('{', "｛"), "fontType": "Monospace", "weight": weight })
            }
            Span::Link { label, url } => {
                json!({ "type": "TextRun", "text": label, "selectAction": { "type": "Action.OpenUrl", "url": url } })
            }
        };
        json!({ "type": "RichTextBlock", "spacing": "Small", "inlines": line.iter().map(run).collect::<Vec<_>>() })
    };
    let lines = document.body().map(|line| block(&line, "Default"));
    let body: Vec<Value> = [block(&document.title, "Bolder")].into_iter().chain(lines).collect();
    let card = json!({
        "type": "AdaptiveCard",
        "version": "1.4",
        "msteams": { "width": "Full" },
        "body": body,
    });
    json!({ "type": "message", "attachments": [{ "contentType": "application/vnd.microsoft.card.adaptive", "content": card }] })
}

fn text(document: &Document, markup: impl Fn(&Span) -> String) -> String {
    let lines = [document.title.clone()].into_iter().chain(document.body());
    lines.map(|line| line.iter().map(&markup).collect::<String>()).collect::<Vec<_>>().join("\n")
}
