//! The fixes that two releases prove by themselves.

use super::{FIX, call, messages, output, published, resource, variable};

/// The root after a bump that exits 0, and that a second one leaves alone.
#[track_caller]
fn fixed(releases: &[&str], root: &str) -> String {
    let (sandbox, _registry) = published(releases, &[("main.tf", root)]);
    sandbox.run(FIX).exits(0);
    let after = sandbox.read("main.tf");
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("main.tf"), after);
    after
}

fn labelled(input: &str, name: &str) -> String {
    variable(input, "")
        + &resource("a", &format!("input = \"${{var.{input}}}-db\""))
        + &output(name, "terraform_data.a.id")
}

#[test]
fn renames_follow_through_each_major_version_with_comments_in_any_line_ending() {
    let root = |major, input: &str, name: &str| {
        call(major, &format!("  {input} = \"shop\" # why\n")) + &output("id", &format!("module.app.{name}"))
    };
    let releases = [&*labelled("a", "x"), &labelled("b", "y"), &labelled("c", "z")];
    assert_eq!(fixed(&releases, &root(1, "a", "x")), root(3, "c", "z"));
    let saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(fixed(&releases, &saved(root(1, "a", "x"))), saved(root(3, "c", "z")));
    let json = |major, input| {
        format!(r#"{{"module": {{"app": {{"source": "acme/app/aws", "version": "{major}.0.0", "{input}": "shop"}}}}}}"#)
    };
    let (sandbox, _registry) = published(&releases, &[("main.tf.json", &json(1, "a"))]);
    sandbox.run(FIX).exits(0);
    assert_eq!(sandbox.read("main.tf.json"), json(3, "c"));
}

#[test]
fn a_rename_is_proven_where_it_was_made_and_anything_weaker_is_a_hint() {
    let later = labelled("b", "y").replace("\"${var.b}-db\"", "format(\"%s-db\", var.b)");
    let (sandbox, registry) = published(&[&labelled("a", "x"), &later], &[("main.tf", &call(1, "  a = \"shop\"\n"))]);
    let run = sandbox.run(&format!("{FIX} --format json")).exits(1).says("its likely successor is `b`");
    assert_eq!(messages(&run), ["module-interface 2: requires the input `b`", "module-interface 5: has no input `a`"]);

    registry.publish_module("acme/app/aws", "2.0.0", &[("main.tf", &labelled("b", "y"))]);
    registry.publish_module("acme/app/aws", "2.1.0", &[("main.tf", &later)]);
    sandbox.remove("../home/.cache");
    sandbox.run(FIX).exits(0);
    assert!(sandbox.read("main.tf").contains("b = \"shop\""));
}

#[test]
fn an_old_default_brings_the_next_into_reach() {
    let code = |is_on, size| {
        variable("a_size", &format!("default = {size}"))
            + &variable("cache", &format!("default = {is_on}"))
            + &resource("cache", "count = var.cache ? 1 : 0\ninput = var.a_size")
    };
    let after = fixed(&[&code(true, 1), &code(false, 2)], &call(1, ""));
    assert!(after.contains("cache   = true") && after.contains("a_size  = 1"), "{after}");
}

fn pools(size: u32) -> String {
    variable("pools", &format!("type = map(object({{ name = string, size = optional(number, {size}) }}))"))
        + &resource("a", "for_each = var.pools\ninput = each.value")
}

#[test]
fn a_nested_default_goes_where_the_object_is_written_if_nothing_else_reads_that() {
    let locals = |extra: &str| {
        format!(
            "locals {{\n  pools = {{\n    a = {{\n      name = \"a\"\n{extra}    }}\n    b = {{ name = \"b\", size = 7 }}\n  }}\n}}\n"
        )
    };
    let (releases, argument) = ([&*pools(1), &pools(2)], "  pools = local.pools\n");
    assert_eq!(fixed(&releases, &(locals("") + &call(1, argument))), locals("      size = 1\n") + &call(2, argument));

    let shared = locals("") + &output("all", "local.pools");
    let merged = "  pools = { for key, item in local.pools : key => merge({ size = 1 }, item) }\n";
    assert_eq!(fixed(&releases, &(shared.clone() + &call(1, argument))), shared + &call(2, merged));
}

#[test]
fn a_nested_default_goes_into_variable_files_that_take_any_keys() {
    let root = variable("pools", "") + &call(1, "  pools = var.pools\n");
    let files = [("main.tf", &*root), ("terraform.tfvars", "pools = { a = { name = \"secret\" } }\n")];
    let (sandbox, _registry) = published(&[&pools(1), &pools(2)], &files);
    sandbox.run(FIX).exits(0).never_says("secret");
    assert_eq!(sandbox.read("terraform.tfvars"), "pools = { a = { name = \"secret\", size = 1 } }\n");
    assert_eq!(sandbox.read("main.tf"), root.replace("1.0.0", "2.0.0"));
}

#[test]
fn a_default_that_the_old_code_fell_back_on_is_found_too() {
    let old = variable("pools", "")
        + &resource("a", "for_each = var.pools\ninput = { name = each.value.name, size = try(each.value.size, 1) }");
    let after = fixed(&[&old, &pools(2)], &call(1, "  pools = { a = { name = \"a\" } }\n"));
    assert_eq!(after, call(2, "  pools = { a = { name = \"a\", size = 1 } }\n"));
}

#[test]
fn two_calls_that_read_each_other_are_fixed_together() {
    let root = |major, input: &str, name: &str| {
        call(major, &format!("  {input} = 1\n"))
            + &call(major, &format!("  {input} = module.app.{name}\n")).replace("\"app\"", "\"next\"")
    };
    assert_eq!(fixed(&[&labelled("a", "x"), &labelled("b", "y")], &root(1, "a", "x")), root(2, "b", "y"));
}

#[test]
fn an_old_default_takes_the_place_of_null_where_it_did_so() {
    let root = variable("size", "default = null") + &call(1, "  pools = { a = { name = \"a\", size = var.size } }\n");
    let after = fixed(&[&pools(1), &pools(2)], &root);
    assert!(after.contains("size = var.size != null ? var.size : 1 }"), "{after}");

    let code = |nullable, default| {
        variable("x", &format!("nullable = {nullable}\ndefault = {default}")) + &resource("a", "input = var.x")
    };
    assert_eq!(fixed(&[&code(false, 1), &code(false, 2)], &call(1, "  x = null\n")), call(2, "  x = 1\n"));
    assert_eq!(fixed(&[&code(true, 1), &code(true, 2)], &call(1, "  x = null\n")), call(2, "  x = null\n"));
}
