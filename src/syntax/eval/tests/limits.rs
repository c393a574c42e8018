//! Hostile input ends in an unknown value, soon, and on a small stack.

use proptest::prelude::*;

use super::support::{argument, value_with, with_root};
use crate::syntax::eval::Cause;

fn cause(files: &[(&str, &str)], expression: &str) -> Option<Cause> {
    std::thread::scope(|scope| {
        let work = || value_with(files, expression).unknown().map(|blame| blame.cause);
        std::thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

/// Locals `l0` to `lN`, in each of which `@` stands for the one before.
fn chain(first: &str, next: &str, length: usize) -> String {
    let line = |index: usize| format!("l{} = {}\n", index + 1, next.replace('@', &format!("local.l{index}")));
    format!("locals {{\nl0 = {first}\n{}}}\n", (0..length).map(line).collect::<String>())
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn a_cycle_is_noticed_and_not_caught() {
    assert_eq!(cause(&[("a.tf", "locals {\na = local.b\nb = try(local.a, 1)\n}")], "local.a"), Some(Cause::Cycle));
    assert_eq!(cause(&[("t", "${templatefile(\"t\", {})}")], "templatefile(\"t\", {})"), Some(Cause::Limit));
}

#[test]
fn values_that_double_meet_a_limit() {
    for (first, next) in [("\"ab\"", "\"${@}${@}\""), ("1", "[@, @]"), ("[1]", "concat(@, @)"), ("1", "{ a = @ }")] {
        assert_eq!(cause(&[("a.tf", &chain(first, next, 100))], "local.l100"), Some(Cause::Limit), "{next}");
    }
    assert_eq!(cause(&[("a.tf", &chain("1", "@ + 1", 5000))], "local.l5000"), None);
    assert_eq!(cause(&[("a.tf", &chain("1", "@", 10_000))], "local.l10000"), Some(Cause::Limit));
    assert_eq!(cause(&[("a.tf", &chain("1", "@ - @", 100))], "local.l100"), None);
}

#[test]
fn functions_and_loops_that_multiply_meet_a_limit() {
    let aliases: String = (0..40).map(|n| format!("a{}: &a{} [*a{n}, *a{n}]\\n", n + 1, n + 1)).collect();
    for expression in [
        &nest("[for x in range(1000) : ", "0", "]", 4),
        &format!("\"{}\"", nest("%{for x in range(1000)}", "", "%{endfor}", 4)),
        &format!("yamldecode(\"a0: &a0 x\\n{aliases}\")"),
        "setproduct(range(1000), range(1000), range(1000))",
        "format(\"%99999999999s\", 1)",
        "indent(99999999999, \"\\n\")",
        "replace(format(\"%99999s\", 1), \" \", format(\"%99999s\", 1))",
        "regexall(\".*x| \", format(\"%99999s\", 1))",
    ] {
        assert_eq!(cause(&[], expression), Some(Cause::Limit), "{expression}");
    }
}

#[test]
fn deep_nesting_is_evaluated_or_refused() {
    for (open, close) in [("abs(", ")"), ("[for x in ", " : x]"), ("-", ""), ("true ? 1 : ", ""), ("1 + ", "")] {
        cause(&[], &nest(open, "1", close, 60));
        assert!(cause(&[], &nest(open, "1", close, 200)).is_some(), "{open}");
    }
    assert_eq!(cause(&[], &nest("\"${", "1", "}\"", 200)), None);
    assert!(cause(&[], &nest("{ a = ", "1", " }", 200)).is_some());
    assert!(cause(&[], &format!("1{}", "[*]".repeat(10_000))).is_some());
    assert!(cause(&[], &format!("\"{}\"", nest("%{if true}", "", "%{endif}", 10_000))).is_some());
    assert!(cause(&[], &format!("yamldecode(\"{}\")", "- ".repeat(10_000))).is_some());
    assert!(cause(&[], &format!("jsondecode(\"{}\")", "[".repeat(10_000))).is_some());
}

#[test]
fn chains_that_the_parser_would_try_again_and_again_are_refused() {
    assert!(cause(&[], &nest("1 + 1 + abs(", "a.99999999999999999999999", ")", 60)).is_some());
}

#[test]
fn numbers_at_the_edge_do_not_panic() {
    for expression in ["18446744073709551615 + 1", "-9223372036854775808", "-18446744073709551615", "1 / 0", "1e999"] {
        assert!(cause(&[], expression).is_some(), "{expression}");
    }
}

#[test]
fn an_expression_that_is_not_needed_is_not_parsed() {
    let unreadable = format!("locals {{\nbad = {}\ngood = 1\n}}", nest("abs(", "1", ")", 200));
    assert_eq!(cause(&[("a.tf", &unreadable)], "local.good"), None);
}

proptest! {
    #[test]
    fn any_template_is_answered(
        text in r#"(\$\{|%\{|\}|~|\$|%|\\n|\\|"|é| |\n|\r\n|if true|else|endif|for x in \[1\]|endfor|x|1|<<-E\n|E\n){0,12}"#
    ) {
        let main = format!("module \"m\" {{\nsource = <<-E\n{text}\nE\nversion = templatefile(\"t\", {{}})\n}}");
        let quoted = format!("module \"q\" {{\nsource = format(\"{text}\", 1)\n}}");
        with_root(&[("a.tf", &main), ("b.tf", &quoted), ("t", &text)], None, |root| {
            drop((argument(root, "m", "source"), argument(root, "m", "version"), argument(root, "q", "source")));
        });
    }
}
