//! `format` and `formatlist`, with the verbs that are used to build names and addresses.

use unicode_segmentation::UnicodeSegmentation;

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
        value::{Data, Type, Value},
    },
};

pub fn format(arguments: &Arguments) -> Outcome {
    render(&arguments.text(0)?, &arguments.all()[1..], arguments.budget)
}

pub fn formatlist(arguments: &Arguments) -> Outcome {
    let template = arguments.text(0)?;
    let values = &arguments.all()[1..];
    if let Some(unknown) = values.iter().find_map(Value::as_unknown) {
        return Err((&unknown.blame).into());
    }
    let lengths: Vec<_> = values.iter().filter_map(|value| Some(value.items().ok()?.len())).collect();
    let rows = lengths.first().copied().unwrap_or(1);
    if lengths.iter().any(|&length| length != rows) {
        return Err(Fault::invalid("the lists differ in length"));
    }
    let row = |index: usize| {
        arguments.budget.spend_steps(values.len())?;
        let cell = |value: &Value| value.as_list().map_or(value, |list| &list.items[index]).clone();
        render(&template, &values.iter().map(cell).collect::<Vec<_>>(), arguments.budget)
    };
    Value::sequence((0..rows).map(row).collect::<Result<_, _>>()?, Some(Type::String), false)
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
    Ok(Value::from(result.finish()))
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
        let text = match (self.letter, self.precision, &value.data) {
            _ if self.flags.contains(['+', ' ']) => return Err(unsupported()),
            ('v', None, _) if self.flags.contains('#') => encoding::json(value, budget)?,
            _ if self.flags.contains('#') => return Err(unsupported()),
            ('v', None, Data::Null(_) | Data::List(_) | Data::Object(_)) => encoding::json(value, budget)?,
            ('v', None, Data::Number(number)) => compact(*number).into(),
            ('s' | 'v', None, _) => value.text()?,
            ('s', Some(most @ 1..), _) => value.string()?.graphemes(true).take(most).collect::<String>().into(),
            ('q', None, _) => encoding::json(&Value::from(value.text()?), budget)?,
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
        let padding = fill.repeat(self.width.saturating_sub(text.graphemes(true).count()));
        Ok(Text::from(match text.strip_prefix('-') {
            _ if self.flags.contains('-') && fill == "0" => return Err(unsupported()),
            _ if self.flags.contains('-') => format!("{text}{padding}"),
            Some(digits) if fill == "0" && matches!(self.letter, 'd' | 'f') => format!("-{padding}{digits}"),
            _ => format!("{padding}{text}"),
        }))
    }
}

/// As Go's `%g`, which has an exponent of two digits or more below 0.0001 and from a million on.
fn compact(number: f64) -> String {
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    match parts {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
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
