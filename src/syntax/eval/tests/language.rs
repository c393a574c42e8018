//! Expressions, functions, unknown values, and where text is written.

use super::support::{json, value_with};
use crate::{
    model::edit::Span,
    syntax::eval::{Cause, Origin},
};

/// Each case is an expression, and on the next line what both engines' `console` gives for its `jsonencode`.
#[test]
fn expressions_give_what_the_engines_give() {
    let lines: Vec<_> = include_str!("expressions.txt").lines().filter(|line| !line.is_empty()).collect();
    let wrong = lines.chunks(2).map(|case| (case, json(case[0]))).filter(|(case, got)| got.as_deref() != Ok(case[1]));
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn heredocs_lose_the_indentation_that_the_engines_take_off() {
    for (heredoc, expected) in [
        ("<<-E\n    a\n      ${\"b\"}\n\n   ${\"\"} c\n  E", " a\n   b\n\n c\n"),
        (
            "<<-E\n    x\n    %{ for v in [1, 2] ~}\n      - ${v}\n    %{ endfor ~}\n    y\n    E",
            "x\n      - 1\n      - 2\n    y\n",
        ),
        ("<<E\n  a\\n $${b}\nE.\n  ${~ \"c\" }\nE", "  a\\n ${b}\nE.\nc\n"),
        ("<<-E\n    a\n${\"b\"}\n  E", "    a\nb\n"),
        ("<<-E\r\n  a\r\n  E", "a\r\n"),
        ("<<E\nE", ""),
        ("lower(<<E\nA\nE\n)", "a\n"),
    ] {
        assert_eq!(value_with(&[], heredoc).string().unwrap(), expected);
    }
}

#[test]
fn comments_and_line_ends_inside_brackets_are_blanks() {
    assert_eq!(json("[for\r\n x in [1 + # one\n 2] : x /* it */ if(true)]").unwrap(), "[3]");
}

#[test]
fn an_unknown_spreads_only_as_far_as_it_must() {
    for (expression, expected) in [
        ("{ a = 1, b = data.x.y }.a", "1"),
        ("true ? 1 : data.x.y", "1"),
        ("length([data.x.y, 2])", "2"),
        ("keys({ a = data.x.y })", r#"["a"]"#),
        ("merge(data.x.y, { a = 1 }).a", "1"),
        ("lookup({ a = 1 }, \"a\", data.x.y)", "1"),
        ("data.x.y && false", "false"),
        ("coalesce(\"a\", data.x.y)", r#""a""#),
        ("contains([data.x.y, 1], 1)", "true"),
        ("[for x in [data.x.y, 1] : x][1]", "1"),
        ("try(1, data.x.y)", "1"),
        ("\"a${data.x.y}\" == null", "false"),
    ] {
        assert_eq!(json(expression).as_deref(), Ok(expected), "{expression}");
    }
}

#[test]
fn an_unknown_names_the_expression_to_blame() {
    for expression in [
        "upper(\"a${data.x.y}\")",
        "data.x.y ? 1 : 2",
        "try(data.x.y, 1)",
        "try([data.x.y + 1, 2][1], 3)",
        "can(data.x.y)",
        "merge({ a = 1 }, data.x.y).a",
        "lookup(merge(data.x.y, {}), \"a\", 1)",
        "{ a = 1, (data.x.y) = 2 }.a",
        "[for x in [1] : x if data.x.y]",
        "flatten([data.x.y])",
        "[data.x.y] == [1]",
    ] {
        assert_eq!(json(expression), Err((Cause::RunTime, "data.x.y".into())), "{expression}");
    }
    assert_eq!(json("try(timeadd(\"a\", 1), 2)"), Err((Cause::Unsupported, "timeadd(\"a\", 1)".into())));
    assert_eq!(json("1 + \"one\""), Err((Cause::Invalid, "1 + \"one\"".into())));
}

#[test]
fn a_description_holds_no_value() {
    for expression in ["{}[\"s3cret\"]", "tonumber(\"s3cret\")", "file(\"s3cret\")", "regex(\"(s3cret\", \"\")"] {
        assert!(!value_with(&[], expression).unknown().unwrap().description.contains("s3cret"));
    }
}

#[test]
fn text_remembers_the_bytes_that_spell_it() {
    let files = [
        ("main.tf", "locals {\n  v = \"\\\"~> 1.0\"\n  h = <<-E\n    a\n    b = ~> 1.0\n    E\n}\n"),
        ("more.tf.json", r#"{"locals": {"j": "\n~> 1.0"}}"#),
        ("plain", "$${ ~> 1.0"),
        ("template", "$${ ${x} ~> 1.0"),
    ];
    for (expression, file_name) in [
        ("\"x ${local.v}\"", "main.tf"),
        ("join(\"\", [data.x.y, indent(2, trimspace(local.h))])", "main.tf"),
        ("format(\"%s %s\", 1, replace(local.j, \"\\n\", \"\"))", "more.tf.json"),
        ("file(\"plain\")", "plain"),
        ("templatefile(\"template\", { x = data.x.y })", "template"),
    ] {
        let text = value_with(&files, expression).text().unwrap();
        let start = text.known_parts().find("~> 1.0").unwrap();
        let part = text.parts().iter().find(|part| part.range.end > start).unwrap();
        let Origin::Written { file, literal, offset } = &part.origin else { panic!("{expression}") };
        let start = offset + start - part.range.start;
        assert_eq!(&file.text()[literal.spelled_at(Span::new(start, start + 6))], b"~> 1.0");
        assert!(file.path().ends_with(file_name));
    }
}

#[test]
fn a_file_outside_the_given_directories_is_not_read() {
    let value = value_with(&[("../secret", "x")], "try(file(\"../secret\"), \"\")");
    assert_eq!(value.unknown().unwrap().cause, Cause::Unsupported);
}
