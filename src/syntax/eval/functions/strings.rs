//! Functions of strings and of paths as text. Those that only cut or join keep where each part is written.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::arguments::{Arguments, Outcome};
use crate::{
    model::edit::Span,
    syntax::eval::{
        blame::Fault,
        text::{Text, TextBuilder},
        value::{Type, Value},
    },
};

/// `text` without what `trim_start` and `trim_end` take off.
fn trimmed(
    arguments: &Arguments,
    text: &Text,
    trim_start: impl Fn(&str) -> &str,
    trim_end: impl Fn(&str) -> &str,
) -> Outcome {
    let whole = text.known()?;
    let rest = trim_start(whole);
    let start = whole.len() - rest.len();
    let mut result = TextBuilder::new(arguments.budget);
    result.push_slice(text, Span::new(start, start + trim_end(rest).len()))?;
    Ok(Value::from(result.finish()))
}

/// A text with unknown parts is given back as it is. What is read from such a text does not hang on its blanks.
fn respaced(text: Text, change: impl FnOnce(&Text) -> Outcome) -> Outcome {
    if text.known().is_ok() { change(&text) } else { Ok(Value::from(text)) }
}

pub fn trimspace(arguments: &Arguments) -> Outcome {
    respaced(arguments.text(0)?, |text| trimmed(arguments, text, str::trim_start, str::trim_end))
}

pub fn chomp(arguments: &Arguments) -> Outcome {
    respaced(arguments.text(0)?, |text| trimmed(arguments, text, |all| all, |all| all.trim_end_matches(['\r', '\n'])))
}

pub fn indent(arguments: &Arguments) -> Outcome {
    let width = arguments.count(0)?;
    arguments.budget.spend(width)?;
    let line_end = format!("\n{}", " ".repeat(width));
    respaced(arguments.text(1)?, |text| replaced(arguments, text, "\n", &line_end.into()))
}

pub fn trim(arguments: &Arguments) -> Outcome {
    let set: HashSet<_> = arguments.string(1)?.chars().collect();
    let is_cut = |c: char| set.contains(&c);
    trimmed(arguments, &arguments.text(0)?, |all| all.trim_start_matches(is_cut), |all| all.trim_end_matches(is_cut))
}

pub fn trimprefix(arguments: &Arguments) -> Outcome {
    let prefix = arguments.string(1)?;
    trimmed(arguments, &arguments.text(0)?, |all| all.strip_prefix(&prefix).unwrap_or(all), |all| all)
}

pub fn trimsuffix(arguments: &Arguments) -> Outcome {
    let suffix = arguments.string(1)?;
    trimmed(arguments, &arguments.text(0)?, |all| all, |all| all.strip_suffix(&suffix).unwrap_or(all))
}

pub fn replaced(arguments: &Arguments, text: &Text, old: &str, new: &Text) -> Outcome {
    let whole = text.known()?;
    let mut result = TextBuilder::new(arguments.budget);
    let mut done = 0;
    for (start, _) in whole.match_indices(old) {
        arguments.budget.spend_steps(1)?;
        result.push_slice(text, Span::new(done, start))?;
        result.push(new)?;
        done = start + old.len();
    }
    result.push_slice(text, Span::new(done, whole.len()))?;
    Ok(Value::from(result.finish()))
}

pub fn join(arguments: &Arguments) -> Outcome {
    let separator = arguments.text(0)?;
    let strings = |list| Type::List(Type::String.into()).convert(list, arguments.budget);
    let lists: Vec<_> = arguments.all()[1..].iter().map(strings).collect::<Result<_, _>>()?;
    let lists: Vec<_> = lists.iter().map(Value::items).collect::<Result<_, _>>()?;
    let mut result = TextBuilder::new(arguments.budget);
    for (index, item) in lists.into_iter().flatten().enumerate() {
        if index > 0 {
            result.push(&separator)?;
        }
        result.push_value(item.text())?;
    }
    Ok(Value::from(result.finish()))
}

pub fn split(arguments: &Arguments) -> Outcome {
    let separator = arguments.string(0)?;
    let whole = arguments.string(1)?;
    let pieces = whole.split(&separator).filter(|piece| !separator.is_empty() || !piece.is_empty());
    let piece = |piece: &str| arguments.budget.spend_steps(1).map(|()| piece.into());
    Value::sequence(pieces.map(piece).collect::<Result<_, Fault>>()?, Some(Type::String), false)
}

pub fn substr(arguments: &Arguments) -> Outcome {
    let whole = arguments.string(0)?;
    let offset = arguments.integer(1)?;
    let start = if offset < 0 { whole.graphemes(true).count() as i64 + offset } else { offset };
    // With a negative offset, the engine takes a length of 0 for the rest.
    let length = usize::try_from(arguments.integer(2)?).ok().filter(|&length| length > 0 || offset >= 0);
    let rest = whole.graphemes(true).skip(usize::try_from(start).unwrap_or(0));
    Ok(rest.take(length.unwrap_or(usize::MAX)).collect::<String>().into())
}

pub fn strrev(arguments: &Arguments) -> Outcome {
    Ok(arguments.string(0)?.graphemes(true).rev().collect::<String>().into())
}

/// The engine changes each character by itself into one other, so `ß` stays.
fn capital(c: char) -> char {
    let mut upper = c.to_uppercase();
    upper.next().filter(|_| upper.len() == 0).unwrap_or(c)
}

pub fn upper(arguments: &Arguments) -> Outcome {
    Ok(arguments.string(0)?.chars().map(capital).collect::<String>().into())
}

pub fn lower(arguments: &Arguments) -> Outcome {
    Ok(arguments.string(0)?.chars().filter_map(|c| c.to_lowercase().next()).collect::<String>().into())
}

pub fn title(arguments: &Arguments) -> Outcome {
    let mut result = String::new();
    let mut begins_word = true;
    for c in arguments.string(0)?.chars() {
        result.push(if begins_word { capital(c) } else { c });
        begins_word = c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_');
    }
    Ok(result.into())
}

fn with_slashes(path: String) -> String {
    if cfg!(windows) { path.replace('\\', "/") } else { path }
}

pub fn basename(arguments: &Arguments) -> Outcome {
    let path = with_slashes(arguments.string(0)?);
    let none = if path.is_empty() { "." } else { "/" };
    Ok(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(none).into())
}

/// All before the last slash, in its shortest form.
pub fn dirname(arguments: &Arguments) -> Outcome {
    let path = with_slashes(arguments.string(0)?);
    let is_absolute = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.rsplit_once('/').map_or("", |(dir, _)| dir).split('/') {
        match name {
            "" | "." => {}
            ".." if is_absolute || names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    Ok(match (is_absolute, names.is_empty()) {
        (true, _) => format!("/{}", names.join("/")).into(),
        (false, true) => ".".into(),
        (false, false) => names.join("/").into(),
    })
}
