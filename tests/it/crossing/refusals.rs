//! What the engine would refuse in a new release, beyond the names and types of its inputs.

use super::{APP, FIX, call, impact, messages, output, published, resource, variable};

fn condition(kind: &str, condition: &str) -> String {
    format!("{kind} {{\ncondition = {condition}\nerror_message = \"No.\"\n}}")
}

#[test]
fn conditions_and_expressions_that_fail_on_the_calls_values() {
    let found = |given: &str, new: &str| impact(&[&variable("x", ""), new], &call(1, &format!("  x = {given}\n")));
    let validated = |test| variable("x", &condition("validation", test));
    let refused = ["module-interface 5: has a `validation` that refuses the value of `x`"];
    assert_eq!(found("\"10.0.0.1\"", &validated("can(cidrhost(var.x, 0))")), refused);
    assert_eq!(found("null", &validated("length(var.x) > 2")), refused);
    assert_eq!(found("null", &validated("var.x == null || length(var.x) > 2")), [""; 0]);

    let refused = ["module-interface 5: has a type or `nullable` that refuses the value of `x`"];
    assert_eq!(found("null", &variable("x", "nullable = false")), refused);
    assert_eq!(found("{ a = 1, b = [] }", &variable("x", "type = map(any)")), refused);

    let checked =
        variable("x", "") + &format!("output \"o\" {{\nvalue = 1\n{}\n}}\n", condition("precondition", "var.x > 1"));
    let unmet = "module-interface 2: has a `precondition` in `output.o` that the call does not meet";
    assert_eq!(found("1", &checked), [unmet]);
    assert_eq!(found("2", &checked), [""; 0]);
    let failing = variable("x", "") + "locals {\n  name = \"${var.x}-a\"\n}\n";
    assert_eq!(
        found("null", &failing),
        ["module-interface 2: fails in `local.name`: it has null where a string is needed"]
    );
}

#[test]
fn a_read_that_the_new_output_no_longer_allows() {
    let found =
        |old: &str, new: &str, read: &str| impact(&[&output("o", old), &output("o", new)], &(call(1, "") + read));
    let key = output("a", "module.app.o.a");
    assert_eq!(found("{ a = 1 }", "{ b = 1 }", &key), ["module-interface 6: has no `a` in the output `o`"]);
    assert_eq!(found("{ a = 1 }", "{ a = 1, b = 1 }", &key), [""; 0]);

    let [shown, used] = [output("a", "module.app.o"), resource("a", "input = module.app.o")];
    assert_eq!(found("1", "1\nsensitive = true", &shown), ["module-interface 6: makes the output `o` sensitive"]);
    assert_eq!(found("1", "1\nsensitive = true", &used), ["changed-default 6: makes the output `o` sensitive"]);
    assert_eq!(found("1", "1\nephemeral = true", &used), ["module-interface 6: makes the output `o` ephemeral"]);
}

#[test]
fn what_the_code_around_the_call_names() {
    let aliases = "terraform {\nrequired_providers {\nterraform = {\nsource = \"terraform.io/builtin/terraform\"\nconfiguration_aliases = [terraform.b]\n}\n}\n}\n";
    assert_eq!(
        impact(&["", aliases], &call(1, "")),
        ["module-interface 2: needs `terraform.b` among the call's `providers`"]
    );
    assert_eq!(impact(&["", aliases], &call(1, "  providers = { terraform.b = terraform }\n")), [""; 0]);

    let [none, off] = [String::new(), resource("a", "count = 0")];
    let import = call(1, "") + "import {\n  to = module.app.terraform_data.a\n  id = \"a\"\n}\n";
    assert_eq!(impact(&[&off, &format!("{off}# more\n")], &import), [""; 0]);
    let gone = "module-interface 2: no longer has `terraform_data.a`, which an `import` block beside the call names";
    assert_eq!(impact(&[&off, &none], &import), [gone]);
    let removed = call(1, "") + "removed {\n  from = module.app.terraform_data.a\n}\n";
    let back = "module-interface 2: has `terraform_data.a`, which a `removed` block beside the call names";
    assert_eq!(impact(&[&none, &off], &removed), [back]);

    let unit = format!("terraform {{\n  source = \"tfr:///{APP}?version=1.0.0\"\n}}\n");
    let (sandbox, _registry) = published(
        &[&variable("x", "default = 1"), ""],
        &[("terragrunt.hcl", &unit), ("own.tf", &output("x", "var.x"))],
    );
    let read = "module-interface 2: no longer has `var.x`, which this file of its unit reads";
    assert_eq!(messages(&sandbox.run("impact --modules --format json")), [read]);
}

#[test]
fn a_moved_block_joins_the_chain_of_the_release_which_also_proves_a_rename() {
    let moved = |from, to| format!("moved {{\n  from = terraform_data.{from}\n  to   = terraform_data.{to}\n}}\n");
    let [first, second, third] = [resource("r", ""), resource("q", ""), resource("s", "") + &moved("q", "s")];
    let (sandbox, _registry) = published(&[&first, &second, &third], &[("main.tf", &call(1, ""))]);
    sandbox.run(&format!("{FIX} --unsafe-fixes")).exits(0);
    assert_eq!(
        sandbox.read("main.tf"),
        format!("{}\n{}", call(3, ""), moved("r", "q").replace("= t", "= module.app.t"))
    );

    let old = variable("x", "") + &resource("r", "input = var.x");
    let new = variable("y", "") + &resource("q", "input = var.y") + &moved("r", "q");
    let (sandbox, _registry) = published(&[&old, &new], &[("main.tf", &call(1, "  x = 1\n"))]);
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("main.tf"), call(2, "  y = 1\n"));
}
