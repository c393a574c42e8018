//! What is known of a function's result where its arguments are not: its type, and what it may be or hold.

use std::sync::Arc;

use crate::syntax::eval::{
    blame::Blame,
    value::{Type, Value},
};

/// Whether the result is made of parts of the arguments, and has only the marks of those.
pub fn only_selects(name: &str) -> bool {
    matches!(name, "lookup" | "merge" | "concat" | "values" | "tolist" | "tomap")
}

/// `arguments` is empty if only the type is wanted.
pub fn unknown_result(name: &str, arguments: &[Value], blame: &Arc<Blame>) -> Value {
    let elements = |of: &[Value]| of.iter().flat_map(Value::elements).collect::<Vec<_>>();
    let first = &arguments[..arguments.len().min(1)];
    let non_null = |values: &[Value]| values.iter().flat_map(Value::non_null_alternatives).collect::<Vec<_>>();
    match name {
        "element" => Value::one_of(blame, elements(first)),
        "one" if !first.is_empty() => Value::one_of(blame, [elements(first), vec![Value::NULL]].concat()),
        "lookup" => Value::one_of(blame, [elements(first), arguments.iter().skip(2).cloned().collect()].concat()),
        "coalesce" | "coalescelist" if !first.is_empty() => {
            let is_passed_over = |value: &Value| value.string().is_ok_and(|text| text.is_empty());
            Value::one_of(blame, non_null(arguments).into_iter().filter(|value| !is_passed_over(value)).collect())
        }
        "concat" => Value::collection(blame, Type::any_list(), elements(arguments)),
        "distinct" | "reverse" | "slice" | "sort" | "values" => {
            Value::collection(blame, Type::any_list(), elements(first))
        }
        "compact" => Value::collection(blame, Type::any_list(), non_null(&elements(first))),
        "flatten" => Value::collection(blame, Type::any_list(), flattened(elements(first))),
        "setunion" => Value::collection(blame, Type::any_set(), elements(arguments)),
        "setintersection" | "setsubtract" => Value::collection(blame, Type::any_set(), Vec::new()),
        "merge" => Value::collection(blame, Type::any_map(), elements(arguments)),
        "zipmap" => Value::collection(blame, Type::any_map(), elements(arguments.get(1..).unwrap_or_default())),
        _ => result_type(name).map_or_else(|| blame.clone().into(), |kind| Value::of_type(blame, &kind, false)),
    }
}

fn flattened(values: Vec<Value>) -> Vec<Value> {
    let flat = |value: Value| if value.kind().is_sequence() { flattened(value.elements()) } else { vec![value] };
    values.iter().flat_map(Value::alternatives).flat_map(flat).collect()
}

/// `None` if the result may be null.
fn result_type(name: &str) -> Option<Type> {
    Some(match name {
        "abspath" | "basename" | "bcrypt" | "chomp" | "cidrhost" | "cidrnetmask" | "cidrsubnet" | "dirname"
        | "format" | "formatdate" | "indent" | "join" | "jsonencode" | "lower" | "md5" | "pathexpand"
        | "plantimestamp" | "replace" | "strrev" | "substr" | "timeadd" | "timestamp" | "title" | "upper"
        | "urlencode" | "uuid" | "uuidv5" | "yamlencode" => Type::String,
        "abs" | "ceil" | "floor" | "index" | "length" | "log" | "max" | "min" | "parseint" | "pow" | "signum"
        | "sum" | "timecmp" => Type::Number,
        "alltrue" | "anytrue" | "contains" | "endswith" | "fileexists" | "issensitive" | "startswith"
        | "strcontains" => Type::Bool,
        "cidrsubnets" | "formatlist" | "keys" | "split" => Type::List(Type::String.into()),
        "chunklist" | "csvdecode" | "matchkeys" | "range" | "regexall" => Type::any_list(),
        "fileset" => Type::Set(Type::String.into()),
        "transpose" => Type::any_map(),
        "templatefile" | "templatestring" => Type::String,
        "coalesce" | "coalescelist" | "regex" | "setproduct" => Type::Any,
        _ if ["base64", "file", "sha", "text", "trim"].iter().any(|start| name.starts_with(start)) => Type::String,
        _ => return None,
    })
}
