//! A chat message, before it has any service's markup.

use url::Url;

use crate::plan::rollback_cause::as_quote;

const LINK_BYTES: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub enum Span {
    /// landfall's own words, and numbers.
    Words(String),
    /// Anyone else's text, on one line and with no backtick. It is shown as code, where no markup applies.
    Quote(String),
    /// With no character that could end a link in any markup.
    Link { label: &'static str, url: String },
}

impl Span {
    pub fn words(text: impl Into<String>) -> Self {
        Self::Words(text.into())
    }

    pub fn quote(text: &str) -> Self {
        Self::Quote(as_quote(text))
    }

    /// `None` unless it is the address of a web page.
    pub fn link(label: &'static str, url: &str) -> Option<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let signs = [('|', "%7C"), ('(', "%28"), (')', "%29"), ('`', "%60"), ('\\', "%5C")];
        let url = signs.into_iter().fold(String::from(url), |url, (sign, code)| url.replace(sign, code));
        (url.len() <= LINK_BYTES).then_some(Self::Link { label, url })
    }
}

pub type Line = Vec<Span>;

#[derive(Clone, Debug, Default)]
pub struct Document {
    pub title: Line,
    /// One for each image, or for each row of a digest. The last go first where there is no room.
    pub items: Vec<Line>,
    pub left_out: usize,
    /// The cause, the command and the links.
    pub notes: Vec<Line>,
}

impl Document {
    /// All lines below the title.
    pub fn body(&self) -> impl Iterator<Item = Line> {
        let more = (self.left_out > 0).then(|| vec![Span::words(format!("… and {} more", self.left_out))]);
        self.items.iter().cloned().chain(more).chain(self.notes.iter().cloned())
    }

    /// The title and the first item go last. Each line is short enough for any service.
    pub fn cut_until(mut self, fits: impl Fn(&Self) -> bool) -> Self {
        while !fits(&self) {
            if self.items.len() <= 1 && self.notes.pop().is_some() {
                continue;
            }
            if self.items.pop().is_none() {
                break;
            }
            self.left_out += 1;
        }
        self
    }
}
