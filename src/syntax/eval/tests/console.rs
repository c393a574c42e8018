//! Holds the evaluator against `terraform console`, on random expressions from a fixed seed.

use std::{env, path::Path, process::Command};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::Value as Json;

use super::support::value_with;
use crate::syntax::eval::{Data, Type, Value};

/// For each sort of value, its letter, its literals, and the forms that give one. `@N` in a form stands for any number,
/// and so on. The sorts only make errors rarer: one in 16 parts is of any sort.
#[rustfmt::skip]
const SORTS: [(char, &[&str], &[&str]); 6] = [
    (
        'N',
        &["0", "1", "2", "3", "-1", "10", "0.1", "0.2", "0.5", "1.5", "-2.75", "1000000", "123456789", "0.00001", "1e3", "\"2\""],
        &[
            "(@N + @N)", "(@N - @N)", "(@N * @N)", "(@N / @N)", "(@N % @N)", "(@N + @N * @N - @N)", "-(@N)", "abs(@N)",
            "ceil(@N)", "floor(@N / @N)", "max(@N, @N)", "min([@N, @N]...)", "sum([@N, @N, @N])", "length(@S)",
            "length(@L)", "length(@M)", "index(@L, @A)", "tonumber(@A)", "(@B ? @N : @N)",
        ],
    ),
    (
        'S',
        &[
            r#""""#, r#""a""#, r#""b""#, r#""a,b""#, r#"" A b ""#, r#""1""#, r#""true""#, r#""straße""#, r#""ΟΔΟΣ""#,
            r#""İ""#, r#""x\r\n""#, r#""👍🏽""#, r#""a/b/../c""#, r#""<&>""#,
        ],
        &[
            r#""${@A}-${@N}""#, r#""%{ if @B }a%{ else } b %{~ endif }""#, r#""%{ for k, v in @L }${k}${v}%{ endfor }""#,
            "upper(@S)", "lower(@S)", "title(@S)", "trimspace(@S)", "chomp(@S)", "strrev(@S)", "trim(@S, @S)",
            "trimprefix(@S, @S)", "trimsuffix(@S, @S)", "substr(@S, @N, @N)", "replace(@S, @S, @S)", "indent(2, @S)",
            r#"replace(@S, "/[a-z]+/", "<$0>")"#, r#"regex("[a-z]", @S)"#, "join(@S, @L)", "basename(@S)", "dirname(@S)",
            r#"format("%v", @A)"#, r#"format("%v", @N)"#, r#"format("%s|%5s|%-4.1s", @A, @S, @S)"#, r#"format("%03d", @N)"#,
            r#"format("%.1f|%f", @N, @N)"#, r#"format("%q %t", @S, @B)"#, r#"format("%#v", @A)"#, "tostring(@A)",
            "jsonencode(@A)", "base64encode(@S)", "urlencode(@S)", "md5(@S)", "coalesce(@S, @A)", "(@B ? @S : @N)",
            "(@B ? @B : @S)",
        ],
    ),
    (
        'B',
        &["true", "false"],
        &[
            "(@A == @A)", "(@L == @L)", "(@M != @M)", "(@N == @N)", "(@N < @N)", "(@N >= @N)", "!(@B)", "(@B && @B)",
            "(@B || @B && @B)", "(@A == null)", "(@L == [])", "contains(@L, @A)", "can(@A)", "alltrue([@B, @A])",
            "anytrue([@B, @B])", "startswith(@S, @S)", "strcontains(@S, @S)", "tobool(@A)",
        ],
    ),
    (
        'L',
        &["[]", "[1]", r#"["a"]"#, r#"["b", "a", "b"]"#, r#"[1, "a"]"#, "[2, 10, 1]", r#"["", null]"#, "tolist([])", "[[1], []]"],
        &[
            "[@A]", "[@A, @A]", "[@S, @S]", "[@M, @M]", "tolist(@L)", "toset(@L)", "concat(@L, @L)", "distinct(@L)",
            "compact(@L)", "flatten(@L)", "reverse(@L)", "sort(@L)", "slice(@L, 0, 1)", "chunklist(@L, 2)", "keys(@M)",
            "values(@M)", "split(@S, @S)", "range(@N)", "range(@N, @N, @N)", "coalescelist(@L, @L)", "setunion(@L, @L)",
            "setintersection(@L, @L)", "setsubtract(@L, @L)", "setproduct(@L, @L)", r#"formatlist("%v-%s", @L, @S)"#,
            r#"regexall("[a-z]", @S)"#, "[for v in @L : v if @B]", "[for k, v in @M : [k, v]]", "[for k, v in @L : k]",
            "(@A)[*]", "([@M, @M][*].a)", "([@M].*.a)", "(@B ? @L : @L)", "(@B ? @L : [])",
        ],
    ),
    (
        'M',
        &["{}", "{ a = 1 }", r#"{ a = "x", b = 2 }"#, "{ a = null }", "{ b = [1] }", "tomap({})"],
        &[
            "{ a = @A }", "{ a = @A, (@S) = @A }", "tomap(@M)", "merge(@M, @M)", "merge(@M, null)", "zipmap(@L, @L)",
            "{ for v in @L : v => v... }", "{ for k, v in @M : k => @A }", "(@B ? @M : @M)", "(@B ? @M : {})",
        ],
    ),
    (
        'A',
        &["null", "tostring(null)"],
        &[
            "@N", "@S", "@B", "@L", "@M", "@N", "@S", "@B", "@L", "@M", "(@L)[0]", "(@L)[@N]", "(@M).a", "(@M)[@S]",
            "try(@A, @A)", r#"lookup(@M, "a", @A)"#, "element(@L, @N)", "one(@L)", "coalesce(@A, @A)", "(@B ? @A : @A)",
            "(@B ? @A : null)", "jsondecode(jsonencode(@A))",
        ],
    ),
];

/// Each was once evaluated otherwise, and has to be known.
const KNOWN_DIFFERENCES: [&str; 8] = [
    r#"true ? 1 : "a""#,
    r#"true ? [1] : ["a", "b"]"#,
    r#"true ? { a = 1 } : { b = "x" }"#,
    "tolist([]) == []",
    r#"format("%v", 12345678)"#,
    "0.1 + 0.2",
    "0.1 + 0.2 == 0.3",
    r#"upper("ß")"#,
];

/// An expression, and the same with some of its literals unknown.
fn expression(random: &mut StdRng, sort: char, depth: usize) -> (String, String) {
    let sort = if random.gen_ratio(1, 16) { 'A' } else { sort };
    let (_, literals, forms) = SORTS.iter().find(|(letter, ..)| *letter == sort).unwrap();
    let is_leaf = if sort == 'A' { random.gen_ratio(1, 12) } else { depth == 0 || random.gen_ratio(1, 5) };
    if is_leaf {
        let literal = literals.choose(random).unwrap().to_string();
        let hidden = match random.gen_range(0..8) {
            0 => format!("data.x.y{}", random.r#gen::<u32>()),
            1 => format!("[{literal}, {}][data.x.y{}]", literals.choose(random).unwrap(), random.r#gen::<u32>()),
            _ => literal.clone(),
        };
        return (literal, hidden);
    }
    let forms = if sort == 'A' && depth == 0 { &forms[..5] } else { forms };
    let mut pieces = forms.choose(random).unwrap().split('@');
    let mut text = pieces.next().unwrap().to_owned();
    let mut hidden = text.clone();
    for piece in pieces {
        let inner = expression(random, piece.chars().next().unwrap(), depth.saturating_sub(1));
        text += &(inner.0 + &piece[1..]);
        hidden += &(inner.1 + &piece[1..]);
    }
    (text, hidden)
}

/// The JSON of each expression, or `None` where the engine reports an error.
fn ask_console(expressions: &[String]) -> Vec<Option<String>> {
    let dir = tempfile::tempdir().unwrap();
    let lines: String = expressions.iter().map(|it| format!("try(jsonencode({it}), null),\n")).collect();
    std::fs::write(dir.path().join("main.tf"), format!("locals {{\nall = [\n{lines}]\n}}\n")).unwrap();
    std::fs::write(dir.path().join("question"), "base64encode(jsonencode(local.all))\n").unwrap();
    let output = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(".engines/terraform-1.15.5/bin/terraform"))
        .arg("console")
        .current_dir(dir.path())
        .env_clear()
        .env("HOME", dir.path())
        .env("CHECKPOINT_DISABLE", "1")
        .stdin(std::fs::File::open(dir.path().join("question")).unwrap())
        .output()
        .expect("scripts/install-engines installs it");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let answer = value_with(&[], &format!("base64decode({})", String::from_utf8_lossy(&output.stdout).trim()));
    serde_json::from_str(&answer.string().unwrap()).unwrap()
}

/// Whether the engine's answer is among what `value` may be. An unknown result of a conditional may turn the other into a
/// string, so scalars are compared as text.
fn admits(value: &Value, answer: &Json) -> bool {
    let elements: Vec<_> = answer
        .as_array()
        .into_iter()
        .flatten()
        .chain(answer.as_object().into_iter().flat_map(|it| it.values()))
        .collect();
    match &value.data {
        _ if value.is_choice() => value.alternatives().iter().any(|case| admits(case, answer)),
        _ if answer.is_null() => value.may_be_null(),
        Data::Unknown(unknown) => {
            let fits = match answer {
                Json::Array(_) => unknown.kind.is_sequence(),
                Json::Object(_) => unknown.kind.is_mapping(),
                _ => unknown.kind.is_primitive(),
            };
            (fits || unknown.kind == Type::Any)
                && value.parts().all(|any| elements.iter().all(|element| admits(any, element)))
        }
        Data::List(list) => {
            answer.is_array()
                && list.items.len() == elements.len()
                && list.items.iter().zip(elements).all(|(item, element)| admits(item, element))
        }
        Data::Object(object) => {
            object.entries.iter().all(|(key, value)| answer.get(key).is_some_and(|it| admits(value, it)))
        }
        Data::Number(number) if answer.is_number() => answer.as_f64() == Some(*number),
        Data::Text(text) if text.known().is_err() => answer.is_string(),
        _ => value.string().ok() == Some(answer.as_str().map_or_else(|| answer.to_string(), String::from)),
    }
}

/// `PROVUP_SEED` chooses other expressions.
#[test]
#[ignore = "needs scripts/install-engines"]
fn random_expressions_give_what_terraform_console_gives() {
    let mut random = StdRng::seed_from_u64(env::var("PROVUP_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut cases = KNOWN_DIFFERENCES.map(|text| (text.to_owned(), text.to_owned())).to_vec();
    cases.extend((0..4000).map(|number| expression(&mut random, SORTS[number % 6].0, 1 + number / 6 % 3)));
    let answers = ask_console(&Vec::from_iter(cases.iter().map(|(text, _)| text.clone())));

    let mut wrong = Vec::new();
    let mut known = 0;
    for (number, ((text, hidden), answer)) in cases.iter().zip(&answers).enumerate() {
        let value = value_with(&[], &format!("try(jsonencode({text}), null)"));
        let is_known = value.known().is_ok();
        known += usize::from(is_known);
        if (is_known || number < KNOWN_DIFFERENCES.len()) && value.string().ok() != *answer {
            wrong.push(format!("{text}\n    ours {:?}, the engine's {answer:?}", value.string().ok()));
        }
        if let Some(answer) = answer.as_ref().filter(|_| hidden != text && is_known)
            && !admits(&value_with(&[], hidden), &serde_json::from_str(answer).unwrap())
        {
            wrong.push(format!("{hidden}\n    rules out {answer}, which is {text}"));
        }
    }
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
    let valid = answers.iter().flatten().count();
    assert!(valid > 2000 && known > 3700, "of {}, only {valid} were valid and {known} known", cases.len());
}
