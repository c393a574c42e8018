//! JSON, Base64, URL escapes and hashes.

use base64::{Engine, engine::general_purpose::STANDARD};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::arguments::{Arguments, Outcome};
use crate::syntax::eval::{
    blame::{Cause, Fault},
    budget::Budget,
    text::{Origin, Text, TextBuilder},
    value::{Data, Value},
};

/// Decoding a byte can take as much memory as this many.
pub const DECODE_COST: usize = 32;

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn base64encode(arguments: &Arguments) -> Outcome {
    Ok(STANDARD.encode(arguments.string(0)?).into())
}

pub fn base64decode(arguments: &Arguments) -> Outcome {
    let bytes = STANDARD.decode(arguments.string(0)?.replace(['\r', '\n'], "")).ok();
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(text.ok_or_else(|| Fault::invalid("it is not UTF-8 text in Base64"))?.into())
}

pub fn urlencode(arguments: &Arguments) -> Outcome {
    Ok(utf8_percent_encode(&arguments.string(0)?, ESCAPED_IN_QUERY).to_string().replace("%20", "+").into())
}

fn hex(bytes: &[u8]) -> Value {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}

pub fn md5(arguments: &Arguments) -> Outcome {
    Ok(hex(&Md5::digest(arguments.string(0)?)))
}

pub fn sha(arguments: &Arguments, algorithm: &'static ring::digest::Algorithm) -> Outcome {
    Ok(hex(ring::digest::digest(algorithm, arguments.string(0)?.as_bytes()).as_ref()))
}

pub fn jsondecode(arguments: &Arguments) -> Outcome {
    let text = arguments.string(0)?;
    arguments.budget.spend(text.len().saturating_mul(DECODE_COST))?;
    from_json(serde_json::from_str(&text).map_err(|_| Fault::invalid("the text is not valid JSON"))?)
}

fn from_json(json: serde_json::Value) -> Outcome {
    use serde_json::Value as Json;
    match json {
        Json::Null => Ok(Value::NULL),
        Json::Bool(bool) => Ok(Value::from(bool)),
        Json::Number(number) => Value::parse_number(&number.to_string()),
        Json::String(string) => Ok(string.into()),
        Json::Array(items) => Value::from_list(items.into_iter().map(from_json).collect::<Result<_, _>>()?),
        Json::Object(entries) => {
            let entries = entries.into_iter().map(|(key, value)| Ok((key, from_json(value)?)));
            Value::from_entries(entries.collect::<Result<_, Fault>>()?)
        }
    }
}

pub fn jsonencode(arguments: &Arguments) -> Outcome {
    json(arguments.get(0)?, arguments.budget).map(Value::from)
}

/// An unknown value inside leaves an unknown part in the text.
pub fn json(value: &Value, budget: &Budget) -> Result<Text, Fault> {
    let mut text = TextBuilder::new(budget);
    write(value, &mut text)?;
    Ok(text.finish())
}

fn write(value: &Value, out: &mut TextBuilder) -> Result<(), Fault> {
    match &value.data {
        Data::Null(_) => out.push_str("null"),
        Data::Bool(_) | Data::Number(_) => out.push_str(&value.string()?),
        Data::Text(text) if text.known().is_ok() => out.push_str(&quoted(text.known_parts())),
        Data::List(list) => {
            out.push_str("[")?;
            for (index, item) in list.items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" })?;
                write(item, out)?;
            }
            out.push_str("]")
        }
        Data::Object(object) if object.others.is_none() => {
            out.push_str("{")?;
            for (index, (key, value)) in object.entries.iter().enumerate() {
                out.push_str(&format!("{}{}:", if index > 0 { "," } else { "" }, quoted(key)))?;
                write(value, out)?;
            }
            out.push_str("}")
        }
        _ => match value.unknown() {
            Some(blame) => out.push_part("", Origin::Unknown(blame.clone())),
            None => Err(Fault::new(Cause::Unsupported, "the value cannot be encoded")),
        },
    }
}

/// The engine escapes what would mean something in HTML.
fn quoted(string: &str) -> String {
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(serde_json::Value::from(string).to_string(), escape)
}
