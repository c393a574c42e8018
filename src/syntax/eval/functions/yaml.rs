//! `yamldecode`, with the engine's reading of plain scalars. An alias shares its value and copies nothing.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::{
    arguments::{Arguments, Outcome},
    encoding::DECODE_COST,
};
use crate::syntax::eval::{
    blame::{Cause, Fault},
    budget::Budget,
    value::{Entries, Value},
};

pub fn yamldecode(arguments: &Arguments) -> Outcome {
    let text = arguments.string(0)?;
    arguments.budget.spend(text.len().saturating_mul(DECODE_COST))?;
    let parser = Parser::new_from_str(text.strip_prefix('\u{feff}').unwrap_or(&text));
    let mut decoder = Decoder { parser, anchors: HashMap::new(), budget: arguments.budget };
    let value = decoder.next()?.ok_or_else(|| Fault::invalid("the text has no YAML document"))?;
    match decoder.next()? {
        None => Ok(value),
        Some(_) => Err(Fault::invalid("the text has more than one YAML document")),
    }
}

/// Parsers of YAML differ at the edges, so a refusal here need not be the engine's.
fn unreadable() -> Fault {
    Fault::new(Cause::Unsupported, "the text is not valid YAML, or of a form that is not evaluated")
}

struct Decoder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    budget: &'a Budget,
}

impl Decoder<'_> {
    /// The next node, or `None` at the end of a collection or of the text.
    fn next(&mut self) -> Result<Option<Value>, Fault> {
        loop {
            let Some((event, _)) = self.parser.next().transpose().map_err(|_| unreadable())? else { return Ok(None) };
            let (value, anchor) = match event {
                Event::Nothing | Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => continue,
                Event::StreamEnd | Event::SequenceEnd | Event::MappingEnd => return Ok(None),
                Event::Alias(anchor) => return self.anchors.get(&anchor).cloned().map(Some).ok_or_else(unreadable),
                Event::Scalar(text, ScalarStyle::Plain, anchor, None) => (plain(&text)?, anchor),
                Event::Scalar(text, _, anchor, None) => (Value::from(&*text), anchor),
                Event::Scalar(text, _, anchor, Some(tag)) if tag.suffix == "str" => (Value::from(&*text), anchor),
                Event::SequenceStart(anchor, None) => (self.budget.step(|| self.sequence())?, anchor),
                Event::MappingStart(anchor, None) => (self.budget.step(|| self.mapping())?, anchor),
                Event::Scalar(..) | Event::SequenceStart(..) | Event::MappingStart(..) => return Err(unreadable()),
            };
            self.anchors.insert(anchor, value.clone());
            return Ok(Some(value));
        }
    }

    fn sequence(&mut self) -> Outcome {
        Value::from_list(std::iter::from_fn(|| self.next().transpose()).collect::<Result<_, _>>()?)
    }

    fn mapping(&mut self) -> Outcome {
        let mut entries = Entries::new();
        while let Some(key) = self.next()? {
            self.budget.spend(key.size())?;
            let key = key.string()?;
            let value = self.next()?.ok_or_else(unreadable)?;
            if key == "<<" {
                self.budget.spend(value.size())?;
                entries.extend(value.entries().map_err(|_| unreadable())?.clone());
            } else {
                entries.insert(key, value);
            }
        }
        Value::from_entries(entries)
    }
}

fn plain(text: &str) -> Outcome {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Ok(Value::NULL),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            return Ok(Value::from(true));
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            return Ok(Value::from(false));
        }
        _ => {}
    }
    let in_radix = |prefix: &str, radix: u32| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let is_decimal = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'+' | b'-' | b'e' | b'E'));
    let whole = in_radix("0x", 16).or_else(|| in_radix("0o", 8)).map(|whole| whole as f64);
    if let Some(number) = whole.or_else(|| text.parse().ok().filter(|_| is_decimal)) {
        return Value::from_number(number);
    }
    // A date becomes a timestamp.
    let midnight = format!("{text}T00:00:00Z");
    Ok(if text.len() == 10 && humantime::parse_rfc3339(&midnight).is_ok() { midnight.into() } else { text.into() })
}
