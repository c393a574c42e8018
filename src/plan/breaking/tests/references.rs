//! References follow a resource out of its module.

use super::support::{Upgrade, call, pool, row, variable};

fn rename() -> Upgrade {
    row("breaking", "rename = { old = 'new' }")
}

fn output(value: &str) -> String {
    format!("output \"it\" {{\n  value = {value}\n}}\n")
}

#[test]
fn through_outputs_objects_and_merge() {
    for (given, read) in [
        ("cloud_pool.main", "module.m.it.old"),
        ("{ pool = cloud_pool.main }", "module.m.it.pool.old"),
        ("merge({ a = cloud_pool.main }, { b = 1 })", "module.m.it.a.old"),
    ] {
        let root = call("./app", "") + &output(read);
        let outcome = rename().run(&[("main.tf", &root), ("app/main.tf", &(pool("") + &output(given)))]);
        assert_eq!(outcome.argument("main.tf", "value"), read.replace("old", "new"));
    }
}

#[test]
fn through_an_input_that_gets_nothing_else() {
    let child = output("var.pool.old") + &variable("pool", "");
    let root = pool("") + &call("./app", "pool = cloud_pool.main");
    assert_eq!(
        rename().run(&[("main.tf", &root), ("app/main.tf", &child)]).argument("app/main.tf", "value"),
        "var.pool.new"
    );

    let other = call("../app", "pool = { old = 1 }");
    let outcome = rename().run(&[("main.tf", &root), ("other/main.tf", &other), ("app/main.tf", &child)]);
    assert_eq!(outcome.places(), ["breaking-change app/main.tf:2"]);
    assert_eq!(outcome.scene.read("app/main.tf"), child);
}

#[test]
fn into_a_test_file_with_the_type_too() {
    let test = "run \"a\" {\n  assert {\n    condition = cloud_pool.main.old != 1\n  }\n}\n";
    let mut upgrade = rename();
    upgrade.recipes[1] = "[[breaking]]\nin = 'cloud_pool'\nretype = 'cloud_group'\nmoved = true\n".to_owned();
    let outcome = upgrade.run(&[("main.tf", &pool("")), ("tests/a.tftest.hcl", test)]);
    assert_eq!(outcome.argument("tests/a.tftest.hcl", "condition"), "cloud_group.main.new != 1");

    let silenced = test.replace("!= 1", "!= 1 # provup:ignore breaking-change");
    assert_eq!(rename().run(&[("main.tf", &pool("")), ("tests/a.tftest.hcl", &silenced)]).places(), [""; 0]);
}

#[test]
fn a_type_of_the_same_name_from_another_provider_is_left_alone() {
    let theirs = pool("").replace("acme/", "other/") + &output("cloud_pool.main");
    let root = pool("") + &call("./app", "") + &output("module.m.it.old");
    let outcome = rename().run(&[("main.tf", &root), ("app/main.tf", &theirs)]);
    assert_eq!(outcome.places(), [""; 0]);
}

#[test]
fn what_became_sensitive_is_reported_only_where_the_engine_refuses_that() {
    let found = |code: String| {
        row("breaking", "path = 'tier'\nonly = 'shown'").run(&[("main.tf", &(pool("") + &code))]).places()
    };
    assert_eq!(found(output("upper(cloud_pool.main.tier)")).len(), 1);
    assert_eq!(found(output("nonsensitive(cloud_pool.main.tier)")), [""; 0]);
    assert_eq!(found(output("cloud_pool.main.tier\n  sensitive = true")), [""; 0]);
    let locals = "locals {\n  a = cloud_pool.main.tier\n  b = { tier = local.a, other = 1 }\n}\n".to_owned();
    for (value, count) in [("1", 0), ("local.a", 1), ("local.b", 1), ("local.b.other", 0), ("nonsensitive(local.a)", 0)]
    {
        assert_eq!(found(locals.clone() + &output(value)).len(), count, "{value}");
    }
    assert_eq!(found(locals + "resource \"other\" \"a\" {\n  for_each = local.b\n}\n"), [""; 0]);
}
