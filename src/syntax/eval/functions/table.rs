//! Each function by its name, with the number of arguments that it takes.

use std::ops::RangeInclusive;

use super::{
    arguments::{Arguments, Outcome},
    collections, encoding, format, patterns, strings, yaml,
};
use crate::syntax::eval::{
    blame::{Cause, Fault},
    value::Value,
};

type Function = fn(&Arguments) -> Outcome;

const ANY: usize = usize::MAX;

pub fn call(name: &str, arguments: &Arguments) -> Outcome {
    let Some((counts, function)) = find(name) else {
        return Err(match name {
            "timestamp" | "plantimestamp" | "uuid" | "bcrypt" => {
                Fault::new(Cause::RunTime, format!("`{name}()` differs from run to run"))
            }
            _ => Fault::new(Cause::Unsupported, format!("`{name}()` is not evaluated")),
        });
    };
    if counts.contains(&arguments.all().len()) { function(arguments) } else { Err(Arguments::wrong_count()) }
}

fn find(name: &str) -> Option<(RangeInclusive<usize>, Function)> {
    Some(match name {
        "chomp" => (1..=1, strings::chomp),
        "endswith" => (2..=2, |a| Ok(Value::Bool(a.string(0)?.ends_with(&a.string(1)?)))),
        "format" => (1..=ANY, format::format),
        "formatlist" => (1..=ANY, format::formatlist),
        "indent" => (2..=2, strings::indent),
        "join" => (2..=ANY, strings::join),
        "lower" => (1..=1, |a| Ok(a.string(0)?.to_lowercase().into())),
        "regex" => (2..=2, patterns::regex),
        "regexall" => (2..=2, patterns::regexall),
        "replace" => (3..=3, patterns::replace),
        "split" => (2..=2, strings::split),
        "startswith" => (2..=2, |a| Ok(Value::Bool(a.string(0)?.starts_with(&a.string(1)?)))),
        "strcontains" => (2..=2, |a| Ok(Value::Bool(a.string(0)?.contains(&a.string(1)?)))),
        "strrev" => (1..=1, |a| Ok(a.string(0)?.chars().rev().collect::<String>().into())),
        "substr" => (3..=3, strings::substr),
        "title" => (1..=1, strings::title),
        "trim" => (2..=2, strings::trim),
        "trimprefix" => (2..=2, strings::trimprefix),
        "trimspace" => (1..=1, strings::trimspace),
        "trimsuffix" => (2..=2, strings::trimsuffix),
        "upper" => (1..=1, |a| Ok(a.string(0)?.to_uppercase().into())),

        "basename" => (1..=1, strings::basename),
        "dirname" => (1..=1, strings::dirname),

        "alltrue" => (1..=1, |a| collections::any_is(a, false).map(|found| Value::Bool(!found))),
        "anytrue" => (1..=1, |a| collections::any_is(a, true).map(Value::Bool)),
        "chunklist" => (2..=2, collections::chunklist),
        "coalesce" => (1..=ANY, collections::coalesce),
        "coalescelist" => (1..=ANY, collections::coalescelist),
        "compact" => (1..=1, collections::compact),
        "concat" => (1..=ANY, |a| Value::from_list(collections::joined(a.all())?)),
        "contains" => (2..=2, collections::contains),
        "distinct" => (1..=1, collections::distinct),
        "element" => (2..=2, collections::element),
        "flatten" => (1..=1, collections::flatten),
        "index" => (2..=2, collections::index),
        "keys" => (1..=1, |a| Value::from_list(a.get(0)?.entries()?.keys().map(|key| key.as_str().into()).collect())),
        "length" => (1..=1, collections::length),
        "lookup" => (2..=3, |a| a.get(0)?.get(&a.string(1)?)?.map_or_else(|| a.get(2), Ok).cloned()),
        "merge" => (0..=ANY, collections::merge),
        "one" => (1..=1, collections::one),
        "range" => (1..=3, collections::range),
        "reverse" => (1..=1, |a| Value::from_list(a.items(0)?.iter().rev().cloned().collect())),
        "setintersection" => (1..=ANY, |a| collections::keep(a, true)),
        "setproduct" => (2..=ANY, collections::setproduct),
        "setsubtract" => (2..=2, |a| collections::keep(a, false)),
        "setunion" => (1..=ANY, |a| Value::from_set(collections::unified(&collections::joined(a.all())?))),
        "slice" => (3..=3, collections::slice),
        "sort" => (1..=1, collections::sort),
        "values" => (1..=1, |a| Value::from_list(a.get(0)?.entries()?.values().cloned().collect())),
        "zipmap" => (2..=2, collections::zipmap),

        "abs" => (1..=1, |a| Value::from_number(a.get(0)?.number()?.abs())),
        "ceil" => (1..=1, |a| Value::from_number(a.get(0)?.number()?.ceil())),
        "floor" => (1..=1, |a| Value::from_number(a.get(0)?.number()?.floor())),
        "max" => (1..=ANY, |a| fold(a.all(), f64::max)),
        "min" => (1..=ANY, |a| fold(a.all(), f64::min)),
        "sum" => (1..=1, |a| fold(a.items(0)?, |sum, number| sum + number)),

        "nonsensitive" | "sensitive" => (1..=1, |a| a.get(0).cloned()),
        "tobool" => (1..=1, |a| unless_null(a, |value| value.bool().map(Value::Bool))),
        "tolist" => (1..=1, |a| unless_null(a, |value| Value::from_list(collections::unified(value.items()?)))),
        "tomap" => (1..=1, |a| unless_null(a, collections::to_map)),
        "tonumber" => (1..=1, |a| unless_null(a, |value| value.number().map(Value::Number))),
        "toset" => (1..=1, |a| unless_null(a, |value| Value::from_set(collections::unified(value.items()?)))),
        "tostring" => (1..=1, |a| unless_null(a, |value| value.text().map(Value::Text))),

        "base64decode" => (1..=1, encoding::base64decode),
        "base64encode" => (1..=1, encoding::base64encode),
        "jsondecode" => (1..=1, encoding::jsondecode),
        "jsonencode" => (1..=1, encoding::jsonencode),
        "md5" => (1..=1, encoding::md5),
        "sha1" => (1..=1, |a| encoding::sha(a, &ring::digest::SHA1_FOR_LEGACY_USE_ONLY)),
        "sha256" => (1..=1, |a| encoding::sha(a, &ring::digest::SHA256)),
        "sha512" => (1..=1, |a| encoding::sha(a, &ring::digest::SHA512)),
        "urlencode" => (1..=1, encoding::urlencode),
        "yamldecode" => (1..=1, yaml::yamldecode),
        _ => return None,
    })
}

fn unless_null(arguments: &Arguments, convert: fn(&Value) -> Outcome) -> Outcome {
    match arguments.get(0)? {
        Value::Null => Ok(Value::Null),
        value => convert(value),
    }
}

fn fold(values: &[Value], combine: fn(f64, f64) -> f64) -> Outcome {
    let numbers: Vec<_> = values.iter().map(Value::number).collect::<Result<_, _>>()?;
    Value::from_number(numbers.into_iter().reduce(combine).ok_or_else(|| Fault::invalid("the list is empty"))?)
}
