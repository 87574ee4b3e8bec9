//! A commit template, from Go's `text/template` to Jinja.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::report::Notes;
use crate::plan::git::message;

/// A string, a parenthesis or a pipe, an assignment, or a word.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|`[^`]*`|\)[.\w]*|[(|,]|:=|[^\s()|,:]+|\S"#).ok());

type Tokens<'a> = std::iter::Peekable<std::vec::IntoIter<&'a str>>;

/// The error names what has no translation.
pub fn translate(template: &str, notes: &mut Notes) -> Result<String, String> {
    let mut writer = JinjaWriter { jinja: String::new(), blocks: Vec::new(), notes };
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("{{") {
        let (action, after) = after.split_once("}}").ok_or("has a {{ that is not closed")?;
        let opened = action.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace));
        writer.text(if opened.is_some() { before.trim_end() } else { before });
        let action = opened.unwrap_or(action);
        let closed = action.strip_suffix('-').filter(|rest| rest.ends_with(char::is_whitespace));
        let action = closed.unwrap_or(action).trim();
        writer
            .action(action)
            .ok_or_else(|| format!("has {{{{ {action} }}}}, for which there is no translation"))?;
        rest = if closed.is_some() { after.trim_start() } else { after };
    }
    writer.text(rest);
    message::check(&writer.jinja).map(|()| writer.jinja)
}

struct JinjaWriter<'a> {
    jinja: String,
    /// The open blocks: the Jinja statement that closes each, and what Go's `.` means inside it.
    blocks: Vec<(&'static str, Option<String>)>,
    notes: &'a mut Notes,
}

impl JinjaWriter<'_> {
    fn text(&mut self, text: &str) {
        self.jinja += &text.replace('{', "{{ '{' }}");
    }

    fn action(&mut self, action: &str) -> Option<()> {
        if action.starts_with("/*") {
            return Some(());
        }
        let words: Vec<&str> = TOKEN.as_ref()?.find_iter(action).map(|word| word.as_str()).collect();
        let statement = match words.as_slice() {
            ["end"] => self.blocks.pop()?.0.into(),
            ["else"] => "else".into(),
            ["else", "if", rest @ ..] => format!("elif {}", self.pipeline(rest)?),
            ["if", rest @ ..] => {
                let condition = self.pipeline(rest)?;
                self.blocks.push(("endif", None));
                format!("if {condition}")
            }
            ["with", rest @ ..] => {
                let value = self.pipeline(rest)?;
                self.blocks.push(("endif", Some(format!("({value})"))));
                format!("if {value}")
            }
            ["range", rest @ ..] => {
                let (index, item, list) = match rest {
                    [index, ",", item, ":=", list @ ..] => (Some(variable(index)?), variable(item)?, list),
                    [item, ":=", list @ ..] => (None, variable(item)?, list),
                    list => (None, "change".into(), list),
                };
                let list = self.pipeline(list)?;
                // Go gives a map's names and values, and Jinja its names.
                if list.ends_with(".labels") {
                    let name = index.unwrap_or("label".into());
                    self.jinja += &format!("{{% for {name} in {list} %}}{{% set {item} = {list}[{name}] %}}");
                    self.blocks.push(("endfor", Some(item)));
                    return Some(());
                }
                self.blocks.push(("endfor", Some(item.clone())));
                format!(
                    "for {item} in {list}{}",
                    index.map(|index| format!(" %}}{{% set {index} = loop.index0")).unwrap_or_default()
                )
            }
            [name, ":=", rest @ ..] => format!("set {} = {}", variable(name)?, self.pipeline(rest)?),
            words => {
                let value = self.pipeline(words)?;
                self.jinja += &format!("{{{{ {value} }}}}");
                return Some(());
            }
        };
        self.jinja += &format!("{{% {statement} %}}");
        Some(())
    }

    fn pipeline(&mut self, words: &[&str]) -> Option<String> {
        let mut tokens = Vec::from(words).into_iter().peekable();
        self.call(&mut tokens).filter(|_| tokens.next().is_none())
    }

    fn call(&mut self, tokens: &mut Tokens<'_>) -> Option<String> {
        let Some(function) = tokens.next_if(|word| word.starts_with(char::is_alphabetic)) else {
            return self.operand(tokens);
        };
        let mut arguments = Vec::new();
        while tokens.peek().is_some_and(|word| !word.starts_with(')')) {
            arguments.push(self.operand(tokens)?);
        }
        let signs = [("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
        Some(match (function, arguments.as_slice()) {
            ("index", [list, index]) => format!("{list}[{index}]"),
            ("len", [value]) => format!("{value}|length"),
            ("not", [value]) => format!("not {value}"),
            ("and" | "or", [_, ..]) => arguments.join(&format!(" {function} ")),
            (_, [a, b]) => format!("{a} {} {b}", signs.iter().find(|(name, _)| *name == function)?.1),
            _ => return None,
        })
    }

    fn operand(&mut self, tokens: &mut Tokens<'_>) -> Option<String> {
        let word = tokens.next()?;
        let (start, fields) = word.split_at(word.find('.').unwrap_or(word.len()));
        match word.chars().next()? {
            '(' => {
                let inner = format!("({})", self.call(tokens)?);
                self.fields(Some(inner), tokens.next()?.strip_prefix(')')?)
            }
            '"' => Some(word.into()),
            '`' => Some(Value::from(word.trim_matches('`')).to_string()),
            '.' => self.fields(self.blocks.iter().rev().find_map(|(_, dot)| dot.clone()), word),
            '$' if start == "$" => self.fields(None, fields),
            '$' => self.fields(Some(variable(start)?), fields),
            _ => word.parse::<u32>().ok().map(|number| number.to_string()),
        }
    }

    /// Translates a field access such as `.NewTag` on the expression `holder`, which is `None` for the
    /// template's top-level data.
    fn fields(&mut self, holder: Option<String>, fields: &str) -> Option<String> {
        Some(match (holder, fields) {
            (None, ".AppName") => "application".into(),
            (None, ".AppChanges") => "changes".into(),
            (Some(holder), "" | ".") => holder,
            (Some(change), ".OldTag") => format!("{change}.from"),
            (Some(change), ".NewTag") => format!("{change}.to"),
            (Some(change), ".Image") => {
                self.notes
                    .differs("in a commit message, an image's name has its host, and a digest has its tag");
                format!("{change}.repository")
            }
            (Some(change), ".Labels") => format!("{change}.labels"),
            (Some(change), _) if let Some(name) = fields.strip_prefix(".Labels.") => {
                format!("{change}.labels[{}]", Value::from(name))
            }
            _ => return None,
        })
    }
}

/// The Jinja name for a Go variable. It gets a prefix, so that it hides none of landfall's variables.
fn variable(word: &str) -> Option<String> {
    let name = word
        .strip_prefix('$')
        .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))?;
    Some(format!("v_{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Provenance;
    use crate::plan::git::message::{Contents, Names, Update};

    /// Each expected text is what Go's `text/template` prints.
    #[test]
    fn an_images_labels_say_the_same_in_jinja() {
        let labels = [("a.b/url".into(), "U".into()), ("team".into(), "T".into())].into();
        let build = Provenance { labels, ..Provenance::default() };
        let update = |alias: &str| Update { alias: alias.into(), ..Update::default() };
        let contents = Contents {
            names: &Names::default(),
            updates: &[update("with"), update("without")],
            rollbacks: &[],
            approvers: &Default::default(),
            builds: &[("with", &build)].into(),
        };
        for (go, expected) in [
            (r#"{{ index .Labels "a.b/url" }}{{ index .Labels "none" }}"#, "U;;"),
            ("{{ if .Labels }}{{ .Labels.team }}{{ len .Labels }}{{ else }}none{{ end }}", "T2;none;"),
            ("{{ range $name, $value := .Labels }}{{ $name }}={{ $value }},{{ end }}", "a.b/url=U,team=T,;;"),
            ("{{ range .Labels }}{{ . }}{{ end }}", "UT;;"),
        ] {
            let jinja =
                translate(&format!("{{{{ range .AppChanges }}}}{go};{{{{ end }}}}"), &mut Notes::default());
            assert_eq!(contents.commit(Some(&jinja.unwrap())).unwrap().trim_end(), expected, "{go}");
        }
    }
}
