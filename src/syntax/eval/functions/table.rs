//! Each function by its name, with the number of arguments that it takes.

use std::ops::RangeInclusive;

use super::{
    arguments::{Arguments, Outcome},
    collections, encoding, format, networks, patterns, strings, yaml,
};
use crate::syntax::eval::{
    blame::{Cause, Fault},
    numbers,
    value::{Type, Value},
};

type Function = fn(&Arguments) -> Outcome;

const ANY: usize = usize::MAX;

/// How the names of functions begin whose result is a path, time, digest or encoding, and never a setting's word.
const GENERATORS: [&str; 9] =
    ["abspath", "base64", "file", "formatdate", "pathexpand", "textencode", "time", "uuid", "yamlencode"];

pub fn call(name: &str, arguments: &Arguments) -> Outcome {
    let Some((counts, function)) = find(name) else {
        return Err(match name {
            "timestamp" | "plantimestamp" | "uuid" | "bcrypt" => {
                Fault::new(Cause::RunTime, format!("`{name}()` differs from run to run"))
            }
            _ => {
                let is_generated = GENERATORS.iter().any(|start| name.starts_with(start));
                let cause = if is_generated { Cause::Unsupported } else { Cause::UnknownFunction };
                Fault::new(cause, format!("`{name}()` is not evaluated"))
            }
        });
    };
    if counts.contains(&arguments.all().len()) { function(arguments) } else { Err(Arguments::wrong_count()) }
}

fn find(name: &str) -> Option<(RangeInclusive<usize>, Function)> {
    Some(match name {
        "chomp" => (1..=1, strings::chomp),
        "endswith" => (2..=2, |a| Ok(Value::from(a.string(0)?.ends_with(&a.string(1)?)))),
        "format" => (1..=ANY, format::format),
        "formatlist" => (1..=ANY, format::formatlist),
        "indent" => (2..=2, strings::indent),
        "join" => (2..=ANY, strings::join),
        "lower" => (1..=1, strings::lower),
        "regex" => (2..=2, patterns::regex),
        "regexall" => (2..=2, patterns::regexall),
        "replace" => (3..=3, patterns::replace),
        "split" => (2..=2, strings::split),
        "startswith" => (2..=2, |a| Ok(Value::from(a.string(0)?.starts_with(&a.string(1)?)))),
        "strcontains" => (2..=2, |a| Ok(Value::from(a.string(0)?.contains(&a.string(1)?)))),
        "strrev" => (1..=1, strings::strrev),
        "substr" => (3..=3, strings::substr),
        "title" => (1..=1, strings::title),
        "trim" => (2..=2, strings::trim),
        "trimprefix" => (2..=2, strings::trimprefix),
        "trimspace" => (1..=1, strings::trimspace),
        "trimsuffix" => (2..=2, strings::trimsuffix),
        "upper" => (1..=1, strings::upper),

        "basename" => (1..=1, strings::basename),
        "dirname" => (1..=1, strings::dirname),

        "cidrhost" => (2..=2, networks::cidrhost),
        "cidrnetmask" => (1..=1, networks::cidrnetmask),
        "cidrsubnet" => (3..=3, networks::cidrsubnet),
        "cidrsubnets" => (1..=ANY, networks::cidrsubnets),

        "alltrue" => (1..=1, |a| collections::any_is(a, false).map(|found| Value::from(!found))),
        "anytrue" => (1..=1, |a| collections::any_is(a, true).map(Value::from)),
        "chunklist" => (2..=2, collections::chunklist),
        "coalesce" => (1..=ANY, collections::coalesce),
        "coalescelist" => (1..=ANY, collections::coalescelist),
        "compact" => (1..=1, collections::compact),
        "concat" => (1..=ANY, collections::concat),
        "contains" => (2..=2, collections::contains),
        "distinct" => (1..=1, collections::distinct),
        "element" => (2..=2, collections::element),
        "flatten" => (1..=1, collections::flatten),
        "index" => (2..=2, collections::index),
        "keys" => (1..=1, collections::keys),
        "length" => (1..=1, collections::length),
        "lookup" => (2..=3, collections::lookup),
        "merge" => (0..=ANY, collections::merge),
        "one" => (1..=1, collections::one),
        "range" => (1..=3, collections::range),
        "reverse" => (1..=1, collections::reverse),
        "setintersection" => (1..=ANY, |a| collections::keep(a, true)),
        "setproduct" => (2..=ANY, collections::setproduct),
        "setsubtract" => (2..=2, |a| collections::keep(a, false)),
        "setunion" => (1..=ANY, collections::setunion),
        "slice" => (3..=3, collections::slice),
        "sort" => (1..=1, collections::sort),
        "values" => (1..=1, collections::values),
        "zipmap" => (2..=2, collections::zipmap),

        "abs" => (1..=1, |a| Value::from_number(a.get(0)?.number()?.abs())),
        "ceil" => (1..=1, |a| Value::from_number(numbers::for_rounding(a.get(0)?)?.ceil())),
        "floor" => (1..=1, |a| Value::from_number(numbers::for_rounding(a.get(0)?)?.floor())),
        "max" => (1..=ANY, |a| fold(a.all(), f64::max)),
        "min" => (1..=ANY, |a| fold(a.all(), f64::min)),
        "sum" => (1..=1, collections::sum),

        "tobool" => (1..=1, |a| Type::Bool.convert(a.get(0)?, a.budget)),
        "tolist" => (1..=1, |a| Type::any_list().convert(a.get(0)?, a.budget)),
        "tomap" => (1..=1, |a| Type::any_map().convert(a.get(0)?, a.budget)),
        "tonumber" => (1..=1, |a| Type::Number.convert(a.get(0)?, a.budget)),
        "toset" => (1..=1, |a| Type::any_set().convert(a.get(0)?, a.budget)),
        "tostring" => (1..=1, |a| Type::String.convert(a.get(0)?, a.budget)),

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

fn fold(values: &[Value], combine: fn(f64, f64) -> f64) -> Outcome {
    let numbers: Vec<_> = values.iter().map(Value::number).collect::<Result<_, _>>()?;
    Value::from_number(numbers.into_iter().reduce(combine).ok_or_else(|| Fault::invalid("the list is empty"))?)
}
