//! `format` and `formatlist`, with the verbs that are used to build names and addresses.

use super::{
    arguments::{Arguments, Outcome},
    encoding,
};
use crate::{
    model::edit::Span,
    syntax::eval::{
        blame::{Cause, Fault},
        budget::Budget,
        text::{Text, TextBuilder},
        value::Value,
    },
};

pub fn format(arguments: &Arguments) -> Outcome {
    render(&arguments.text(0)?, &arguments.all()[1..], arguments.budget)
}

pub fn formatlist(arguments: &Arguments) -> Outcome {
    let template = arguments.text(0)?;
    let values = &arguments.all()[1..];
    if let Some(Value::Unknown(blame)) = values.iter().find(|value| matches!(value, Value::Unknown(_))) {
        return Err(blame.into());
    }
    let lengths: Vec<_> = values.iter().filter_map(|value| Some(value.items().ok()?.len())).collect();
    let rows = lengths.first().copied().unwrap_or(1);
    if lengths.iter().any(|&length| length != rows) {
        return Err(Fault::invalid("the lists differ in length"));
    }
    let row = |index: usize| {
        arguments.budget.spend_steps(values.len())?;
        let cell =
            |value: &Value| if let Value::List(list) = value { list.items[index].clone() } else { value.clone() };
        render(&template, &values.iter().map(cell).collect::<Vec<_>>(), arguments.budget)
    };
    Value::from_list((0..rows).map(row).collect::<Result<_, _>>()?)
}

fn render(template: &Text, values: &[Value], budget: &Budget) -> Outcome {
    let whole = template.known()?;
    budget.spend(whole.len())?;
    let mut result = TextBuilder::new(budget);
    let mut done = 0;
    let mut next = 0;
    let mut used = 0;
    while let Some(found) = whole[done..].find('%') {
        budget.spend_steps(1)?;
        result.push_slice(template, Span::new(done, done + found))?;
        let mut rest = &whole[done + found + 1..];
        let verb = Verb::parse(&mut rest).ok_or_else(|| Fault::invalid("the format is not valid"))?;
        done = whole.len() - rest.len();
        if verb.letter == '%' {
            result.push_str("%")?;
            continue;
        }
        let index = verb.index.unwrap_or(next);
        let value = values.get(index).ok_or_else(Arguments::wrong_count)?;
        result.push_value(verb.apply(value, budget))?;
        next = index + 1;
        used = used.max(next);
    }
    if used < values.len() {
        return Err(Arguments::wrong_count());
    }
    result.push_slice(template, Span::new(done, whole.len()))?;
    Ok(Value::Text(result.finish()))
}

/// `%[flags][width][.precision][[index]]letter`
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    index: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        let flags = take(rest, "0#-+ ");
        let width = number(rest).unwrap_or(0);
        let precision = (take(rest, ".") == ".").then(|| number(rest).unwrap_or(0));
        let index = if take(rest, "[") == "[" { Some(number(rest)?.checked_sub(1)?) } else { None };
        take(rest, "]");
        let letter = rest.chars().next()?;
        *rest = &rest[letter.len_utf8()..];
        Some(Self { flags, width, precision, index, letter })
    }

    fn apply(&self, value: &Value, budget: &Budget) -> Result<Text, Fault> {
        let unsupported = || Fault::new(Cause::Unsupported, "the format has a verb that is not evaluated");
        let text = match (self.letter, self.precision, value) {
            _ if self.flags.contains(['+', ' ']) => return Err(unsupported()),
            ('v', None, _) if self.flags.contains('#') => encoding::json(value, budget)?,
            _ if self.flags.contains('#') => return Err(unsupported()),
            ('v', None, Value::Null | Value::List(_) | Value::Object(_)) => encoding::json(value, budget)?,
            ('s' | 'v', None, _) => value.text()?,
            ('s', Some(most @ 1..), _) => value.string()?.chars().take(most).collect::<String>().into(),
            ('q', None, _) => encoding::json(&Value::Text(value.text()?), budget)?,
            ('t', None, _) => value.bool()?.to_string().into(),
            ('d', None, _) => value.integer()?.to_string().into(),
            ('x', None, _) if value.integer()? >= 0 => format!("{:x}", value.integer()?).into(),
            ('f', None | Some(0..=15), _) => format!("{:.*}", self.precision.unwrap_or(6), value.number()?).into(),
            _ => return Err(unsupported()),
        };
        budget.spend(value.size())?;
        if self.width == 0 {
            return Ok(text);
        }
        budget.spend(self.width)?;
        let text = text.known()?;
        let fill = if self.flags.contains('0') { "0" } else { " " };
        let padding = fill.repeat(self.width.saturating_sub(text.chars().count()));
        Ok(Text::from(match text.strip_prefix('-') {
            _ if self.flags.contains('-') && fill == "0" => return Err(unsupported()),
            _ if self.flags.contains('-') => format!("{text}{padding}"),
            Some(digits) if fill == "0" && matches!(self.letter, 'd' | 'f') => format!("-{padding}{digits}"),
            _ => format!("{padding}{text}"),
        }))
    }
}

fn take<'a>(rest: &mut &'a str, characters: &str) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !characters.contains(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn number(rest: &mut &str) -> Option<usize> {
    take(rest, "0123456789").parse().ok()
}
