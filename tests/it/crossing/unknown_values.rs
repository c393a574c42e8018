//! What two releases make of values that only a run knows.

use super::{APP, FIX, call, impact, messages, published, resource, variable};

const OTHERWISE: &str = "changed-default 2: sets `input` of `terraform_data.a` otherwise";

fn release(kind: &str, arguments: &str) -> String {
    variable("x", &format!("type = {kind}")) + &resource("a", arguments) + &resource("b", "") + &resource("c", "")
}

/// Of a call whose `x` comes from a variable with no value.
fn found(kind: &str, old: &str, new: &str) -> Vec<String> {
    impact(&[&release(kind, old), &release(kind, new)], &(call(1, "  x = var.given\n") + &variable("given", "")))
}

#[test]
fn another_expression_is_found_and_another_way_to_write_one_is_not() {
    let input = |old, new| found("string", &format!("input = {old}"), &format!("input = {new}"));
    for (old, new) in [
        ("var.x", "\"${var.x}-2\""),
        ("var.x", "lower(var.x)"),
        ("yamlencode({ a = 1 })", "yamlencode({ b = 1 })"),
        ("cidrsubnet(var.x, 8, 1)", "cidrsubnet(var.x, 4, 1)"),
        ("terraform_data.b.id", "terraform_data.c.id"),
        ("terraform_data.b.id", "\"id/${terraform_data.b.id}\""),
        ("terraform_data.b.id", "upper(terraform_data.b.id)"),
    ] {
        assert_eq!(input(old, new), [OTHERWISE], "{new}");
    }
    for (old, new) in [
        ("format(\"%s-a\", var.x)", "join(\"-\", [var.x, \"a\"])"),
        ("upper(terraform_data.b.id)", "upper(try(terraform_data.b.id, \"\"))"),
        ("var.x", "[var.x][0]"),
    ] {
        assert_eq!(input(old, new), [""; 0], "{new}");
    }
}

#[test]
fn other_keys_for_an_unknown_collection_hold_the_call_unless_blocks_move_them() {
    let [old, new] = ["toset(var.x)", "{ for it in var.x : \"k-${it}\" => it }"].map(|it| format!("for_each = {it}"));
    let rekeyed = "module-drops-resource 2: gives other keys to `terraform_data.a`, with no `moved` block";
    assert_eq!(found("list(string)", &old, &new), [rekeyed]);
    assert_eq!(found("list(string)", &old, "for_each = { for it in var.x : it => it }"), [""; 0]);

    let moved =
        "moved {\n  from = module.app.terraform_data.a[\"b\"]\n  to = module.app.terraform_data.a[\"k-b\"]\n}\n";
    let root = call(1, "  x = var.given\n") + &variable("given", "") + moved;
    assert_eq!(impact(&[&release("list(string)", &old), &release("list(string)", &new)], &root), [""; 0]);
}

#[test]
fn an_unknown_value_has_the_type_that_the_old_release_takes() {
    let root = call(1, "  x = terraform_data.own.id\n") + &resource("own", "");
    let refused = "module-interface 5: does not take `x` as it is: it needs a list, and is given a single value";
    assert_eq!(impact(&[&release("string", ""), &release("list(string)", "")], &root), [refused]);

    let root = call(1, "  x = var.given\n") + &variable("given", "type = object({ a = string })");
    let [old, new] = ["object({ a = string })", "object({ a = string, b = string })"].map(|kind| release(kind, ""));
    assert_eq!(impact(&[&old, &new], &root), ["module-interface 5: does not take `x.b` as it is: it is required"]);
}

#[test]
fn a_file_of_the_release_is_compared_if_it_is_kept_and_else_left_to_the_plan() {
    let found = |name: &str, texts: [&str; 2]| {
        let (sandbox, registry) = published(&[], &[("main.tf", &call(1, ""))]);
        let code = resource("a", &format!("input = templatefile(\"${{path.module}}/{name}\", {{ x = 1 }})"));
        for (version, text) in ["1.0.0", "2.0.0"].into_iter().zip(texts) {
            registry.publish_module(APP, version, &[("main.tf", &code), (name, text)]);
        }
        messages(&sandbox.run("impact --modules --format json"))
    };
    assert_eq!(found("a.tftpl", ["ssl=on ${x}", "ssl=off ${x}"]), [OTHERWISE]);
    assert_eq!(found("a.tftpl", ["ssl=on ${x}", "ssl=on 1"]), [""; 0]);
    let doubt =
        "needs-plan 2: may change the order of a list, or a value that only a plan knows: `terraform_data.a.input`";
    assert_eq!(found("a.rare", ["on", "off"]), [doubt]);
}

#[test]
fn a_default_counts_where_a_unit_may_leave_it() {
    let releases = ["1", "2"].map(|it| variable("x", &format!("default = {it}")) + &resource("a", "input = var.x"));
    let unit = format!(
        "terraform {{\n  source = \"tfr:///{APP}?version=1.0.0\"\n}}\ninputs = jsondecode(run_cmd(\"vars\"))\n"
    );
    let (sandbox, _registry) = published(&[&releases[0], &releases[1]], &[("terragrunt.hcl", &unit)]);
    sandbox.run(FIX).exits(1).says("changes the default of `x`");
}
