//! Renders a policy's Jinja template inside the operator, so within bounds.
//!
//! Fuel bounds the text that a template makes. It does not bound the stack that a long expression takes, nor
//! the printing or comparing of a list that holds another many times over. So a template must be short, and
//! has no way to put a value into a list twice.

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, Value};
use regex::Regex;

/// For each change, and once more. One unit pays for an instruction, or for 64 bytes. A search in a long text
/// is one instruction, so the time that a template can take grows with the square of its fuel.
const FUEL: u64 = 1_000;
const TOKENS: usize = 500;

/// None of them repeats an item.
const FILTERS: &str = "abs, bool, capitalize, count, d, default, e, escape, first, float, format, indent, int, \
    join, last, length, lines, list, lower, max, min, reject, rejectattr, replace, reverse, round, safe, select, \
    selectattr, sort, split, string, title, trim, unique, upper";

const STRING: &str = r#"'(?:[^'\\]|\\.)*(?:'|\\?\z)|"(?:[^"\\]|\\.)*(?:"|\\?\z)"#;

pub fn render(template: &str, variables: impl Into<Value>, changes: usize) -> Result<String, String> {
    let tags = tags(template);
    if tags.iter().map(Vec::len).sum::<usize>() > TOKENS {
        return Err(format!("its tags hold over {TOKENS} words and signs"));
    }
    tags.iter().try_for_each(|tokens| check(tokens))?;

    let mut environment = Environment::new();
    let functions: Vec<String> = environment.globals().map(|(name, _)| name.into()).collect();
    functions.iter().for_each(|name| environment.remove_global(name));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL.saturating_mul(changes as u64 + 1)));
    environment.render_str(template, variables).map_err(|error| error.to_string())
}

/// The tokens of each `{{ }}` and `{% %}`, even of one that is never closed.
fn tags(template: &str) -> Vec<Vec<&str>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let bare = |name: &str| format!(r"\{{%[-+]?[ \t\n\f\r]*{name}[ \t\n\f\r]*[-+]?%\}}");
        let text = format!(r"\{{#.*?#\}}|{}.*?{}", bare("raw"), bare("endraw"));
        let code = format!(r#"\{{[{{%][-+]?((?:{STRING}|[^'"])*?)(?:[-+]?[}}%]\}}|\z)"#);
        Regex::new(&format!("(?s){text}|{code}")).expect("a valid pattern")
    });
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?s){STRING}|[[:word:]]+|\S")).expect("a valid pattern"));
    let codes = TAG.captures_iter(template).filter_map(|tag| tag.get(1));
    codes.map(|code| TOKEN.find_iter(code.as_str()).map(|token| token.as_str()).collect()).collect()
}

fn check(tokens: &[&str]) -> Result<(), String> {
    let is_constant =
        |token: &str| token.starts_with(['\'', '"']) || token.bytes().all(|byte| byte.is_ascii_digit());
    // For each open bracket, whether it holds the arguments of a filter.
    let mut open = Vec::new();
    for (before, rest) in (0..tokens.len()).filter_map(|at| tokens.split_at_checked(at)) {
        match (before, rest) {
            ([.., "|"], ["map", "(", "attribute", "=", name, ")", ..]) if is_constant(name) => {}
            ([.., "|"] | ["filter"], [name, ..]) if !FILTERS.split(", ").any(|known| known == *name) => {
                return Err(format!(
                    "it has the filter `{name}`, and may have only map(attribute='…'), {FILTERS}"
                ));
            }
            ([.., "|", _], ["(", ..]) => open.push(true),
            (_, ["(" | "[", ..]) => open.push(false),
            (_, [")" | "]", ..]) => drop(open.pop()),
            (_, [",", item, "," | ")" | "]", ..]) if is_constant(item) => {}
            (_, [",", ..]) if open.last() != Some(&true) => {
                return Err("outside a filter's arguments, only a string or a number may follow a `,`".into());
            }
            (_, ["+", ..]) => return Err("it may not have `+` (`~` joins text)".into()),
            (_, [token @ ("*" | "{" | "changed"), ..]) => return Err(format!("it may not have `{token}`")),
            // Jinja needs no space between a number and a word.
            (_, [word, ..]) if word.ends_with("recursive") => {
                return Err("it may not have `recursive`".into());
            }
            _ => {}
        }
    }
    Ok(())
}
